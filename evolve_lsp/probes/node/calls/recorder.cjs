"use strict";
// Starts the recording of calls. Node loads it ahead of the test runner, so it stays outside the
// runner's sandbox, with the real clock and the real file system.

const { JsCallRecorder } = require("./recording/call_recorder.cjs");
const { JsProgramRecorder } = require("./recording/program_recorder.cjs");
const { programFolder } = require("./recording/call_sample.cjs");
const { watchReads } = require("./recording/outside_reads.cjs");

/** @param {EntryFacts} facts @param {string} folder @returns {JsCallRecorder} */
function start(facts, folder) {
  const program = programFolder(folder);
  return program ? new JsProgramRecorder(facts, program) : new JsCallRecorder(facts, folder);
}

if (process.env.EVOLVE_READS) watchReads(JSON.parse(process.env.EVOLVE_READS));
// A runner gives each test file a copy of `process`, with what it holds.
Object.assign(process, { __evolve: start });
module.exports = start;
