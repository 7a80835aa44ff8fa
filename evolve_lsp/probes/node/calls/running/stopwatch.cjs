"use strict";
// Times slices of calls. Every call gets new objects, and the state that the first one had.

const { State } = require("../values/state.cjs");
const { failures, isPending, perform, settle } = require("./calling.cjs");
const { startClock } = require("./clock.cjs");
const { finish } = require("./deadline.cjs");
const { Observation } = require("./observation.cjs");

/** @typedef {import("./subject.cjs").Job} Job */
/** @typedef {import("../values/build.cjs").Step} Step */
/** @template T @typedef {import("./calling.cjs").Work<T>} Work */

/** For each input: so much time in calls, unless building them takes too long. */
const [WARM_SECONDS, MOST_WARMING_SECONDS, FEWEST_WARMING_SLICES] = [0.02, 0.06, 3];
/** @type {any} */
const collect = globalThis.gc;
/** Results go here, so that the compiler cannot leave out the work for them. */
const sink = { result: /** @type {unknown} */ (null), codes: 0 };

class Stopwatch {
  /** @param {import("./subject.cjs").Subject} subject @param {Job[]} jobs */
  constructor(subject, jobs) {
    this.subject = subject;
    this.jobs = jobs;
    this.texts = jobs.map((job) => JSON.stringify(job.case));
    this.hasState = false;
  }

  /**
   * Lets the engine compile the target for all the inputs.
   * @param {Job | null} first What this call sets up for good is no part of the timing.
   * @returns {Promise<boolean>} Whether state must be undone between calls.
   */
  async warmUp(first) {
    const { subject } = this;
    if (first) {
      await finish(this.one(subject.build(first).steps, first.take));
      this.hasState = subject.state.changes().length > 0;
      if (this.hasState && !first.is_timed) subject.state = new State(subject.stateful());
    }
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
        // By the processor's time, so that a busy machine warms it no less.
        each.inCalls += Math.min(seconds, (user + system) / 1e6);
        each.inAll += Math.max(1e-4, (user + system) / 1e6);
        isCold = true;
      }
    }
    return this.hasState;
  }

  /** @param {number} index @param {boolean} isCold @returns {Promise<number>} The seconds for one call. */
  async slice(index, isCold) {
    const [job, { subject }] = [this.jobs[index], this];
    // Parsed anew, since a string that was used before has its hash ready.
    const fresh = () => subject.build({ ...job, case: JSON.parse(this.texts[index]) }).steps;
    const cases = Array.from({ length: job.calls }, fresh);
    const [[first, second]] = cases;
    subject.effects.listen();
    // Twice, which moves the arguments out of the space that the calls will fill.
    collect({ type: "minor" });
    collect({ type: "minor" });
    let total = 0;
    if (this.hasState || second || first.scope || first.name || subject.facts.is_class) {
      for (const steps of cases) {
        if (isCold) subject.reset();
        total += await finish(this.one(steps, job.take));
      }
    } else {
      total = await finish(
        inARow(
          subject.target,
          cases.map(([step]) => step),
          job.take,
        ),
      );
      this.hasState = subject.state.changes().length > 0;
    }
    return total / cases.length;
  }

  /** @param {Step[]} steps @param {number} take @returns {Work<number>} */
  *one(steps, take) {
    this.subject.enter(steps);
    const elapsed = startClock();
    const results = yield* perform(this.subject, steps, take);
    results.forEach(consume);
    const seconds = elapsed();
    if (steps.length === 1) rethrow(results);
    return seconds;
  }

  /** What one more call gives, in the state in which it was timed. @param {number} index @returns {Promise<unknown>} */
  async outcome(index) {
    const [job, { subject }] = [this.jobs[index], this];
    subject.reset();
    const { builder, steps } = subject.build(job);
    subject.enter(steps);
    const results = await finish(perform(subject, steps, job.take));
    const observation = new Observation(subject, [builder], job.take, Infinity);
    return observation.table(observation.row("results", null, null, results));
  }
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

/** @param {Function} target @param {Step[]} steps @param {number} at @returns {number} Where it stopped. */
function untilPending(target, steps, at) {
  for (; at < steps.length; at++) {
    consume(target.apply(steps[at].self, steps[at].args));
    if (isPending(sink.result)) break;
  }
  return at;
}

/** A string that was added up is only put together when it is read. @param {unknown} result @returns {void} */
function consume(result) {
  sink.result = result;
  if (typeof result === "string" && result) sink.codes ^= result.charCodeAt(result.length >> 1);
}

/** @param {unknown[]} results @returns {void} */
function rethrow(results) {
  for (const { error } of failures(results)) throw error;
}

module.exports = { Stopwatch };
