"use strict";
// Times slices of calls. Every call gets new objects, and the state that the first one had.

const { JsEarlierResult } = require("../values/build.cjs");
const { failures, isPending, isSettled, perform, settle } = require("./calling.cjs");
const { finish, startClock } = require("./deadline.cjs");
const { fitsLoop, methodLoop } = require("./method_loop.cjs");
const { JsOutcomeCapture } = require("./outcome_capture.cjs");

/** Each input is warmed for so much time in calls, unless building them takes too long. */
const [WARM_SECONDS, MOST_WARMING_SECONDS, FEWEST_WARMING_SLICES] = [0.02, 0.06, 3];
/** @type {any} */
const collect = globalThis.gc;
/** Results go here, so that the compiler cannot leave out the work for them. */
const sink = { result: /** @type {unknown} */ (null), codes: 0 };

class JsStopwatch {
  /** @param {JsLoadedTarget} version @param {TimedJob[]} jobs */
  constructor(version, jobs) {
    this.version = version;
    this.jobs = jobs;
    this.texts = jobs.map(({ job }) => JSON.stringify(job.case));
    this.timesSingly = false;
  }

  /**
   * Lets the engine compile the target for all the inputs.
   * @returns {Promise<boolean>} Whether state must be undone between calls.
   */
  async warmUp() {
    const spent = this.jobs.map(() => ({ inCalls: 0, inAll: 0 }));
    for (let round = 0, isCold = true; isCold; round++) {
      isCold = false;
      for (const [index, each] of spent.entries()) {
        const isShort = round < FEWEST_WARMING_SLICES && each.inCalls < 10 * WARM_SECONDS;
        if (!isShort && (each.inCalls > WARM_SECONDS || each.inAll > MOST_WARMING_SECONDS))
          continue;
        const used = process.cpuUsage();
        const seconds = (await this.slice(index, true)) * this.jobs[index].calls;
        const { user, system } = process.cpuUsage(used);
        // Warming counts the processor's time, so that a busy machine warms it no less.
        each.inCalls += Math.min(seconds, (user + system) / 1e6);
        each.inAll += Math.max(1e-4, (user + system) / 1e6);
        isCold = true;
      }
    }
    return this.timesSingly;
  }

  /** @param {number} index @param {boolean} isCold @returns {Promise<number>} The seconds for one call. */
  async slice(index, isCold) {
    const [{ job, calls }, { version }] = [this.jobs[index], this];
    // The case is parsed anew, since a string that was used before has its hash ready.
    const fresh = () => version.build({ ...job, case: JSON.parse(this.texts[index]) }).steps;
    const cases = Array.from({ length: calls }, fresh);
    const [[first, second]] = cases;
    version.effects.listen();
    // Collecting twice moves the arguments out of the space that the calls will fill.
    collect({ type: "minor" });
    collect({ type: "minor" });
    let total = 0;
    if (this.timesSingly || second || first.scope || first.name || version.facts.is_class) {
      for (const steps of cases) {
        if (isCold) version.reset();
        total += await finish(this.one(steps, job.take));
      }
    } else {
      const steps = cases.map(([step]) => step);
      total = await finish(inARow(version.target, steps, job.take));
      this.timesSingly = version.state.changes().length > 0;
    }
    return total / cases.length;
  }

  /** @param {Step[]} steps @param {number} take @returns {Work<number>} */
  *one(steps, take) {
    this.version.enter(steps);
    if (steps.length > 1) return yield* inTurn(this.version, steps, take);
    const elapsed = startClock();
    const results = yield* perform(this.version, steps, take);
    results.forEach(consume);
    const seconds = elapsed();
    rethrow(results);
    return seconds;
  }

  /**
   * What one more call gives, in the state in which it was timed. It has the real clock, like the
   * timed ones, unless it depends on time or chance.
   * @param {number} index @returns {Promise<Row[]>}
   */
  async outcome(index) {
    const [{ job }, { conditions }] = [this.jobs[index], this.version];
    conditions.start(0);
    const fixed = await this.results(job).finally(() => conditions.stop());
    return conditions.wereUsed || conditions.waited ? fixed : this.results(job);
  }

  /** @param {TrialJob} job @returns {Promise<Row[]>} */
  async results(job) {
    const { version } = this;
    version.reset();
    const { builder, steps } = version.build(job);
    version.enter(steps);
    const results = await finish(perform(version, steps, job.take));
    const observation = new JsOutcomeCapture(version, [builder], job.take, Infinity);
    return observation.table(observation.row("results", null, null, results));
  }
}

/**
 * Times a sequence of calls, most of them in a tight loop, since a method may be very quick.
 * @param {JsLoadedTarget} version @param {Step[]} steps @param {number} take @returns {Work<number>}
 */
function* inTurn(version, steps, take) {
  const values = steps.flatMap((step) => step.args);
  const needed = new Set(values.filter((v) => v instanceof JsEarlierResult).map((v) => v.step));
  const fit = steps.map((step) => !needed.has(step.number) && fitsLoop(step));
  /** @param {unknown} result @returns {boolean} */
  const isDone = (result) => {
    consume(result);
    return isSettled(version, result);
  };
  /** @type {unknown[]} */
  const made = [];
  let seconds = 0;
  for (let start = 0, end = 0; start < steps.length; start = end) {
    while (fit[end] === fit[start]) end++;
    const group = steps.slice(start, end);
    const callFrom = fit[start] && methodLoop(group, made);
    const elapsed = startClock();
    if (!callFrom) (yield* perform(version, group, take, made)).forEach(consume);
    else for (let at = 0; (at = callFrom(at, isDone)) >= 0;) yield* settle(sink.result, take);
    seconds += elapsed();
  }
  return seconds;
}

/** @param {Function} target @param {Step[]} steps @param {number} take @returns {Work<number>} */
function* inARow(target, steps, take) {
  const elapsed = startClock();
  for (let at = 0; at < steps.length; at++) {
    at = untilPending(target, steps, at);
    if (at < steps.length) rethrow([yield* settle(sink.result, take)]);
  }
  return elapsed();
}

/** @param {Function} target @param {Step[]} steps @param {number} at @returns {number} The step at which a result was pending. */
function untilPending(target, steps, at) {
  for (; at < steps.length; at++) {
    consume(target.apply(steps[at].self, steps[at].args));
    if (isPending(sink.result)) break;
  }
  return at;
}

/** Reads a result, since a concatenated string is only built when it is read. @param {unknown} result @returns {void} */
function consume(result) {
  sink.result = result;
  if (typeof result === "string" && result) sink.codes ^= result.charCodeAt(result.length >> 1);
}

/** @param {unknown[]} results @returns {void} */
function rethrow(results) {
  for (const { error } of failures(results)) throw error;
}

module.exports = { JsStopwatch };
