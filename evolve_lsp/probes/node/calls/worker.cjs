"use strict";
// Node's implementation of the worker protocol, in lines of JSON.
// The arguments are the two descriptors, and the first line read is a `NodeConfig`.

const { readSync, realpathSync, writeSync } = require("node:fs");
const { resolve } = require("node:path");
const { load } = require("../loading/load.cjs");
const { declaredValues, describeClasses, importClasses } = require("./running/declarations.cjs");
const { watchErrors } = require("./running/errors.cjs");
const { generateCase, recordExamples } = require("./running/examples.cjs");
const { JsStopwatch } = require("./running/stopwatch.cjs");
const { JsLoadedTarget } = require("./running/target.cjs");
const { makeFirstCall, surveySetUp, trial } = require("./running/trial.cjs");

const [requests, replies] = process.argv.splice(2).map(Number);
const chunk = Buffer.alloc(1 << 16);
const exit = process.exit.bind(process);
const NEWLINE = 10;
let unread = Buffer.alloc(0);

/** @returns {any} */
function receive() {
  const parts = [];
  while (!unread.includes(NEWLINE)) {
    parts.push(unread);
    unread = Buffer.from(chunk.subarray(0, readSync(requests, chunk)));
    if (!unread.length) exit(0);
  }
  const end = unread.indexOf(NEWLINE);
  parts.push(unread.subarray(0, end));
  unread = unread.subarray(end + 1);
  return JSON.parse(Buffer.concat(parts).toString());
}

/** @param {WorkerReply} message @returns {void} */
function send(message) {
  const data = Buffer.from(`${JSON.stringify(message)}\n`);
  for (let done = 0; done < data.length;) done += writeSync(replies, data, done);
}

/** @param {unknown} error @returns {string} */
function firstLine(error) {
  return String(error).split("\n")[0];
}

/** @param {JsLoadedTarget} version @returns {Promise<ImportCost>} */
async function loadInto(version) {
  const { root, file, source, transpile_cache, class_files, first_call } = version.config;
  const { changed_modules, traced_modules } = version.config;
  const texts = Object.entries({ ...changed_modules, ...traced_modules });
  const others = Object.fromEntries(
    texts.map(([path, text]) => [resolve(realpathSync(root), path), text]),
  );
  version.conditions.startLoading(0);
  await load({ root, file, source, cache: transpile_cache, others });
  await importClasses(version, class_files);
  version.loaded();
  if (typeof version.target !== "function") throw "importing its file does not define it";
  if (first_call) await makeFirstCall(version, first_call);
  return { seconds: version.importSeconds, kept_bytes: 0 };
}

/** @param {JsLoadedTarget} version @returns {WorkerInterface} */
function operationsOf(version) {
  /** @type {JsStopwatch} */
  let stopwatch;
  const { defaults, optional, parameters, rest } = version.facts;
  return {
    describe: async () => ({
      defaults,
      optional,
      positional: parameters,
      rest,
      forks_per_call: false,
      state_paths: version.state.parts.map(({ path }) => path),
    }),
    declared_values: async (query) => declaredValues(version, query),
    describe_classes: (query) => describeClasses(version, query),
    record_examples: async (source) => recordExamples(version, source),
    generate_case: (call) => generateCase(version, call),
    async *run_trials({ jobs, losses }) {
      for (const job of jobs) {
        const report = await trial(version, job);
        yield report;
        if (report.status === "timeout" && --losses <= 0) return;
      }
    },
    survey_set_up: (job) => surveySetUp(version, job),
    make_first_call: (call) => makeFirstCall(version, call),
    prepare_timing: (jobs) => (stopwatch = new JsStopwatch(version, jobs)).warmUp(),
    async time_singly() {
      stopwatch.timesSingly = true;
      await stopwatch.warmUp();
    },
    time_slice: async ({ index, is_cold }) => ({
      status: "ok",
      seconds: await stopwatch.slice(index, is_cold),
    }),
    timed_outcome: async ({ index }) => ({ outcome: await stopwatch.outcome(index) }),
  };
}

/** @returns {Promise<void>} */
async function main() {
  // What a call leaves behind must not end the process in the middle of another.
  process.on("uncaughtException", () => {});
  watchErrors();
  const version = new JsLoadedTarget(receive());
  Object.defineProperty(globalThis, "__evolve", { value: version });
  try {
    send({ status: "ok", result: await loadInto(version) });
  } catch (error) {
    send({ status: "failed", problem: `cannot be loaded: ${firstLine(error)}` });
    exit(1);
  }
  const operations = operationsOf(version);
  for (;;) {
    /** @type {{operation: keyof typeof operations, argument: never}} */
    const { operation, argument } = receive();
    if (operation === "run_trials") {
      for await (const result of operations.run_trials(argument)) send({ status: "ok", result });
      continue;
    }
    try {
      send({ status: "ok", result: (await operations[operation](argument)) ?? null });
    } catch (error) {
      send({ status: "failed", problem: `throws ${firstLine(error)}` });
    }
  }
}

main();
