"use strict";
// Runs one case under watch, and reports what it returned and did, or what state it leaves.

const { JsTooLarge } = require("../values/capture.cjs");
const { MORE, endOf, failures, perform } = require("./calling.cjs");
const { DeadlinePassed, finish, startClock, within } = require("./deadline.cjs");
const { JsOutcomeCapture } = require("./outcome_capture.cjs");

const LARGEST_OUTCOME = 4_000_000;
const [MOST_WARMING_CALLS, WARMING_MILLISECONDS] = [30, 8];
const now = performance.now.bind(performance);

/** @param {JsLoadedTarget} version @param {TrialJob} job @returns {Promise<JobReport>} */
async function trial(version, job) {
  const parts = job.case.reduce((sum, row) => sum + 1 + row[3].length, 0);
  const seconds =
    (job.seconds + parts * 3e-6) * (job.times ?? 1) + (job.wants === "time" ? 0.03 : 0);
  for (let tries = 1; ; tries++) {
    const [started, used] = [now(), process.cpuUsage()];
    const report = await attempted(version, job, seconds * tries);
    const { user, system } = process.cpuUsage(used);
    // On a busy machine, the time may have gone to other processes.
    const wasStarved = (user + system) / 1000 < (now() - started) / 2 && seconds < 5;
    if (report.status !== "timeout" || !wasStarved || tries === 2) return report;
  }
}

/** @param {JsLoadedTarget} version @param {TrialJob} job @param {number} seconds @returns {Promise<JobReport>} */
async function attempted(version, job, seconds) {
  /** @type {JobReport} */
  let report;
  version.effects.listen();
  try {
    // A guard after an await would be timed with the call.
    report = await within(watched(version, job), seconds, job.wants === "time" ? 1 : undefined);
  } catch (error) {
    if (error instanceof DeadlinePassed) report = { status: "timeout", error: null };
    else if (error instanceof JsTooLarge) report = { status: "large", error: null };
    else report = { status: "unbuildable", error: String(error) };
  }
  // A cache that is allowed stays filled, so that a stale answer shows.
  version.reset(job.resets);
  return version.effects.blocked ? { status: "blocked", error: version.effects.blocked } : report;
}

/** @param {JsLoadedTarget} version @param {TrialJob} job @returns {Work<JobReport>} */
function* watched(version, job) {
  const runs = [];
  version.trace.start(job.wants === "profile");
  const started = now();
  // One cold call says little of what a call costs once it is compiled.
  const isCold = () => runs.length < MOST_WARMING_CALLS && now() - started < WARMING_MILLISECONDS;
  do {
    if (job.wants === "time") version.reset();
    runs.push(yield* run(version, job));
  } while (runs.length < (job.times ?? 1) || (job.wants === "time" && isCold()));
  const results = runs.flatMap((each) => each.results);
  const seconds = Math.max(1e-8, Math.min(...runs.map((each) => each.seconds)));
  /** @type {JobReport} */
  const report = { ...statusOf(results), seconds, ...version.trace.findings(job) };
  const [missing] = failures(results).filter(({ error }) => error instanceof ReferenceError);
  if (missing && /^\s+at (\S+ \()?eval\b/.test(String(missing.error.stack).split("\n")[1])) {
    throw missing.error; // A callback of the tests' lacks one of the runner's globals.
  }
  if (job.wants !== "outcome" && job.wants !== "trace") return report;
  const [builders, steps] = [runs.map((each) => each.builder), runs.flatMap((each) => each.steps)];
  const effects = { ...version.effects.heard };
  if (job.mutes) for (const verb of Object.keys(effects)) effects[verb] = "something";
  if (builders.some((each) => each.hasOverlap)) effects.overlaps = "calls";
  const limit = job.limit ?? LARGEST_OUTCOME;
  const capture = () => new JsOutcomeCapture(version, builders, job.take, limit);
  report.outcome = capture().outcome(steps, results, effects);
  if (job.is_recorded && !job.resets && seconds < 0.01 && (yield* remembers(version, job))) {
    report.outcome = capture().outcome(steps, results, effects, { "a closure's cache": {} });
  }
  return report;
}

/** @param {JsLoadedTarget} version @param {TrialJob} job @returns {Work<ReturnType<JsLoadedTarget["build"]> & {results: unknown[], seconds: number}>} */
function* run(version, job) {
  const built = version.build(job);
  version.enter(built.steps);
  const elapsed = startClock();
  const results = yield* perform(version, built.steps, job.take);
  const seconds = elapsed();
  return { ...built, results, seconds };
}

/**
 * Whether a repeated call does less work, which shows state that no variable leads to.
 * @param {JsLoadedTarget} version @param {TrialJob} job @returns {Work<boolean>}
 */
function* remembers(version, job) {
  const [work, random] = [[version.trace.total()], Math.random];
  let isRandom = false;
  Math.random = () => ((isRandom = true), random());
  try {
    while (work.length < 4 && (work.length === 1 || work[1] < work[0])) {
      version.reset();
      version.trace.start(false);
      yield* run(version, job);
      work.push(version.trace.total());
    }
  } finally {
    Math.random = random;
  }
  return !isRandom && work[1] < work[0] && work[1] === work[2] && work[2] === work[3];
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
