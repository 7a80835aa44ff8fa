"use strict";
// Answers the driver's requests about one version of the target, in lines of JSON.
// Its arguments are the two descriptors, and the first line is its configuration.

const { readSync, writeSync } = require("node:fs");
const { importFile, load } = require("../loading/load.cjs");
const { watchErrors } = require("./running/errors.cjs");
const { exercise, fromWorkload } = require("./running/examples.cjs");
const { Stopwatch } = require("./running/stopwatch.cjs");
const { Subject } = require("./running/subject.cjs");
const { trial } = require("./running/trial.cjs");

/** @typedef {import("./running/subject.cjs").Job} Job */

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

/** @param {unknown} message @returns {void} */
function send(message) {
  const data = Buffer.from(`${JSON.stringify(message)}\n`);
  for (let done = 0; done < data.length;) done += writeSync(replies, data, done);
}

/** @param {unknown} error @returns {string} */
function firstLine(error) {
  return String(error).split("\n")[0];
}

/** @param {Subject} subject @returns {Promise<number>} The seconds that the module's own code took. */
async function loadInto(subject) {
  const { config } = subject;
  await load({ ...config.load, source: config.source });
  subject.loaded();
  if (typeof subject.target !== "function") throw "importing its file does not define it";
  for (const file of config.modules) {
    const exported = await importFile(file).catch(() => ({}));
    for (const each of [exported, ...Object.values(exported ?? {})]) {
      if (typeof each === "function" && !subject.classes.has(each.name))
        subject.classes.set(each.name, each);
    }
  }
  return subject.importSeconds;
}

/** Each report is sent at once, so that the driver knows which job ended the process.
 * @param {Subject} subject @param {Job[]} jobs @param {number} losses @returns {Promise<void>} */
async function sendTrials(subject, jobs, losses) {
  for (const job of jobs) {
    const report = await trial(subject, job);
    send(report);
    if (report.status === "timeout" && --losses <= 0) return;
  }
}

/** @param {Subject} subject @returns {Record<string, (...args: any[]) => unknown>} */
function answersOf(subject) {
  /** @type {Stopwatch} */
  let stopwatch;
  const { defaults, optional, parameters } = subject.facts;
  return {
    describe: () => ({
      defaults,
      optional,
      positions: parameters,
      paths: subject.state.parts.map(({ path }) => path),
    }),
    exercise: (job) => exercise(subject, job),
    from_workload: (job) => fromWorkload(subject, job),
    prepare_timing: (jobs, first) => (stopwatch = new Stopwatch(subject, jobs)).warmUp(first),
    time_singly: () => Object.assign(stopwatch, { hasState: true }).warmUp(null),
    slice: (index, isCold) => stopwatch.slice(index, isCold),
    timed_outcome: (index) => stopwatch.outcome(index),
  };
}

/** @returns {Promise<void>} */
async function main() {
  // What a call leaves behind must not end the process in the middle of another.
  process.on("uncaughtException", () => {});
  watchErrors();
  const subject = new Subject(receive());
  Object.defineProperty(globalThis, "__evolve", { value: subject });
  try {
    send([true, await loadInto(subject)]);
  } catch (error) {
    send([false, firstLine(error)]);
    exit(1);
  }
  const answers = answersOf(subject);
  for (;;) {
    const [name, ...args] = receive();
    if (name === "trials") {
      await sendTrials(subject, args[0], args[1]);
      continue;
    }
    try {
      send([true, (await answers[name](...args)) ?? null]);
    } catch (error) {
      send([false, firstLine(error)]);
    }
  }
}

main();
