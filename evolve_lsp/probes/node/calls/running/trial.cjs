"use strict";
// Runs one case under watch, and reports what it returned and did, or what state it leaves.

const { JsTooLarge } = require("../values/capture.cjs");
const { Awaited, MORE, endOf, failures, perform } = require("./calling.cjs");
const { DeadlinePassed, finish, startClock, within } = require("./deadline.cjs");
const { JsRaised } = require("./errors.cjs");
const { JsOperandLog } = require("./operands.cjs");
const { JsOutcomeCapture } = require("./outcome_capture.cjs");

/** @typedef {ReturnType<JsLoadedTarget["build"]> & {results: unknown[], seconds: number, work: number}} CaseRun */

const LARGEST_OUTCOME = 4_000_000;
const [MOST_WARMING_CALLS, WARMING_MILLISECONDS] = [30, 8];
const [MOST_TRIES, MOST_SLOWDOWN, LONGEST_RETRIED] = [3, 8, 5];
const [LARGEST_HARMLESS_NUMBER, MOST_REPEATED_WORK] = [10_000, 1_000_000];
const now = performance.now.bind(performance);

/** @param {JsLoadedTarget} version @param {TrialJob} job @returns {Promise<JobReport>} */
async function trial(version, job) {
  const parts = job.case.reduce((sum, row) => sum + 1 + row[3].length, 0);
  const seconds =
    (job.seconds + parts * 3e-6) * (job.times ?? 1) + (job.wants === "time" ? 0.03 : 0);
  for (let tries = 1, slowdown = 1; ; tries++) {
    const before = process.resourceUsage();
    const report = await attempted(version, job, seconds * slowdown);
    const { isSpent } = version.trace;
    version.trace.start({}); // A workload may call the module, and must meet no limit or fault.
    if (report.status !== "timeout" || isSpent) return report;
    // On a busy machine, the time may have gone to other processes.
    const after = process.resourceUsage();
    const used =
      (after.userCPUTime + after.systemCPUTime - before.userCPUTime - before.systemCPUTime) / 1e6;
    const wasWaiting = used < seconds / 50;
    const isLast = tries >= MOST_TRIES - +wasWaiting || seconds > LONGEST_RETRIED;
    if (used > 0.7 * seconds || isLast) return report;
    slowdown = wasWaiting ? 2 : Math.min(MOST_SLOWDOWN, (slowdown * seconds) / used);
  }
}

/**
 * Decides how many stretches between awaits get a guard, each of which starts a thread.
 * @param {JsLoadedTarget} version @param {TrialJob} job @returns {number | undefined}
 */
function guardsFor({ config }, job) {
  if (job.wants === "time") return 1; // A guard after an await would be timed with the call.
  // A job under other conditions repeats one that has come to its end.
  const isBounded = job.wants === "trace" || job.conditions;
  if (!isBounded || !job.steps || config.has_hung) return undefined;
  // The limit on steps ends a loop, but not what a built-in function does with a large number.
  /** @param {any} item @returns {boolean} */
  const isLarge = (item) =>
    typeof item === "number"
      ? Math.abs(item) > LARGEST_HARMLESS_NUMBER
      : Array.isArray(item) && ["number", "digits"].includes(item[0]);
  return job.case.some((row) => row[3].some(isLarge)) ? undefined : 0;
}

/** @param {JsLoadedTarget} version @param {TrialJob} job @param {number} seconds @returns {Promise<JobReport>} */
async function attempted(version, job, seconds) {
  /** @type {JobReport} */
  let report;
  const isFaulty = job.fault !== undefined;
  version.effects.listen();
  if (isFaulty) version.reset();
  try {
    report = await within(watched(version, job), seconds, guardsFor(version, job));
  } catch (error) {
    if (error instanceof DeadlinePassed) report = { status: "timeout", error: null };
    else if (error instanceof JsTooLarge) report = { status: "large", error: null };
    else report = { status: "unbuildable", error: String(error) };
  }
  version.conditions.stop();
  if (version.trace.isSpent) report = { status: "timeout", error: null };
  if (isFaulty || report.status === "timeout") version.recover();
  // A cache that is allowed stays filled, so that a stale answer shows.
  else version.reset(job.resets);
  return version.effects.blocked ? { status: "blocked", error: version.effects.blocked } : report;
}

/** @param {JsLoadedTarget} version @param {TrialJob} job @returns {Work<JobReport>} */
function* watched(version, job) {
  const { trace, conditions } = version;
  const isCompared = job.wants === "outcome" || job.wants === "trace";
  /** @type {CaseRun[]} */
  const runs = [];
  const started = now();
  // One cold call says little of what a call costs once it is compiled.
  const isCold = () => runs.length < MOST_WARMING_CALLS && now() - started < WARMING_MILLISECONDS;
  if (isCompared) conditions.start(job.conditions ?? 0);
  trace.start(job, job.logs_operands ? new JsOperandLog(version, job.case.length) : null);
  do {
    if (job.wants === "time") version.reset();
    runs.push(yield* run(version, job));
  } while (runs.length < (job.times ?? 1) || (job.wants === "time" && isCold()));
  const results = runs.flatMap((each) => each.results);
  const seconds = Math.max(1e-8, Math.min(...runs.map((each) => each.seconds)));
  /** @type {JobReport} */
  const report = { ...statusOf(results), seconds };
  const [missing] = failures(results).filter(({ error }) => error instanceof ReferenceError);
  if (missing && /^\s+at (\S+ \()?eval\b/.test(String(missing.error.stack).split("\n")[1])) {
    throw missing.error; // A callback of the tests' lacks one of the runner's globals.
  }
  if (!isCompared || trace.isSpent) return { ...report, ...trace.findings(job) };
  return { ...report, ...(yield* observe(version, job, runs)) };
}

/**
 * Lets the work that the calls have left come to its end, and then captures all that they did.
 * @param {JsLoadedTarget} version @param {TrialJob} job @param {CaseRun[]} runs
 * @returns {Work<Partial<JobReport>>}
 */
function* observe(version, job, runs) {
  const { trace, conditions, config } = version;
  const [builders, steps] = [runs.map((each) => each.builder), runs.flatMap((each) => each.steps)];
  const results = runs.flatMap((each) => each.results);
  /** @param {Record<string, unknown>} more @param {Record<string, unknown>} [state] @returns {Row[]} */
  const captured = (more, state) => {
    const heard = Object.entries(version.effects.heard);
    const printed = heard.map(([verb, text]) => [verb, job.mutes ? "something" : text]);
    const effects = { ...Object.fromEntries(printed), ...version.importedChanges(), ...more };
    const capture = new JsOutcomeCapture(version, builders, job.take, job.limit ?? LARGEST_OUTCOME);
    capture.allowsCache = Boolean(job.resets);
    return capture.outcome(steps, results, effects, state);
  };
  /** @type {Record<string, unknown>} */
  const effects = {};
  /** @type {NonNullable<JobReport["unseen"]>} */
  const unseen = [];
  const isAwaited = results.some((each) => each instanceof Awaited);
  const overlaps = trace.hasOverlap || (conditions.hasOverlap && isAwaited);
  if (overlaps || builders.some((each) => each.hasOverlap)) effects.overlaps = "calls";
  const waited = conditions.waited / 1000;
  let outcome = captured(effects);
  if (config.defers || isAwaited || conditions.timers.size) {
    yield conditions.idle();
    if (conditions.errors.length) effects["throws in a timer"] = new JsRaised(conditions.errors[0]);
    const hasGoneOn = JSON.stringify(outcome) !== JSON.stringify((outcome = captured(effects)));
    // How much is done by the time of a promise's result depends on every `await` before it.
    if (hasGoneOn && isAwaited) unseen.push("tasks");
    else if (hasGoneOn) outcome = captured(Object.assign(effects, { defers: "part of its work" }));
  }
  const found = {
    ...trace.findings(job),
    outcome,
    waited,
    unseen,
    uses_chance: conditions.wereUsed,
  };
  if (trace.log) found.operands = trace.log.table();
  if (!job.is_recorded || trace.isSpent) return found;
  found.native_calls = nativeCalls(version);
  if (builders.some((each) => each.passesExtras)) unseen.push("indexes");
  const isRepeated = runs[0].work > 0 && runs[0].work < MOST_REPEATED_WORK;
  if (!isRepeated) return found;
  const remembered = job.resets ? outcome : captured(effects, { "a closure's cache": {} });
  if (yield* remembers(version, job, runs[0].work)) {
    found.outcome = remembered;
    if (job.resets) unseen.push("caches");
  }
  return found;
}

/** Names the calls, of those that only this version makes, that may lead into an addon. @param {JsLoadedTarget} version @returns {string[]} */
function nativeCalls({ config, effects: { natives }, variables }) {
  const imported = variables.filter(({ role }) => role === "imported").map(({ name }) => name);
  return (natives.size ? config.own_callees : []).filter((callee) => {
    const parts = callee.split(".");
    return imported.includes(parts[0]) || natives.has(parts[parts.length - 1]);
  });
}

/** @param {JsLoadedTarget} version @param {TrialJob} job @returns {Work<CaseRun>} */
function* run(version, job) {
  const built = version.build(job);
  version.enter(built.steps);
  const elapsed = startClock();
  const results = yield* perform(version, built.steps, job.take);
  const seconds = elapsed();
  return { ...built, results, seconds, work: version.trace.total() };
}

/**
 * Whether a repeated call does less work, which shows state that no variable leads to.
 * @param {JsLoadedTarget} version @param {TrialJob} job @param {number} first The first call's work.
 * @returns {Work<boolean>}
 */
function* remembers(version, job, first) {
  const work = [first];
  while (work.length < 4 && (work.length === 1 || work[1] < work[0])) {
    version.reset();
    version.conditions.start(job.conditions ?? 0);
    version.trace.start(job);
    work.push((yield* run(version, job)).work);
  }
  return work[1] < work[0] && work[1] === work[2] && work[2] === work[3];
}

/** @param {unknown[]} results @returns {JobReport} */
function statusOf(results) {
  const raised = failures(results);
  const accident = raised.find((each) => each.isAccident);
  return {
    status: accident ? "crashed" : raised.length ? "raised" : "ok",
    error: (accident ?? raised[0])?.name ?? null,
    is_cut: results.some((result) => endOf(result) === MORE),
  };
}

/** @param {JsLoadedTarget} version @param {FirstCall} call @returns {Promise<number>} */
async function makeFirstCall(version, { job, keeps_state }) {
  const { steps } = version.build(job);
  version.enter(steps);
  version.effects.listen();
  const elapsed = startClock();
  await finish(perform(version, steps, job.take));
  const seconds = elapsed();
  if (keeps_state) version.keepState();
  else version.reset();
  return seconds;
}

/**
 * Finds whether a call leaves state. It takes no times, as a first call also pays for compiling.
 * @param {JsLoadedTarget} version @param {TrialJob} job
 * @returns {Promise<SetUpSurvey>}
 */
async function surveySetUp(version, job) {
  const untimed = { cold_seconds: 0, warm_seconds: 0 };
  try {
    const { steps } = version.build(job);
    version.enter(steps);
    version.effects.listen();
    // The variables that come with the case are no state that it leaves.
    const given = version.state.changes();
    await within(perform(version, steps, job.take), job.seconds);
    const hasState = version.state.changes().some((part) => !given.includes(part));
    return { status: hasState ? "stateful" : "stateless", ...untimed };
  } catch {
    return { status: "unusable", ...untimed };
  } finally {
    version.reset();
  }
}

module.exports = { makeFirstCall, surveySetUp, trial };
