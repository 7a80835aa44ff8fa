"use strict";
// Keeps a bounded sample of one thread's calls on disk, and counts all of them.
// `python/call_sample.py` explains the method, and `protocol/program.py` the files.

// These functions are taken at once, before the program can replace them.
const { appendFileSync, existsSync, mkdtempSync, readdirSync } = require("node:fs");
const { rmSync, statSync, writeFileSync } = require("node:fs");
const clock = performance.now.bind(performance);

const path = require("node:path");
const { attempt } = require("../values/names.cjs");

const [FIXED_SEATS, SHARED_SEATS, CLASSES, SLOTS] = [8, 8, 12, 24];
const [CALLS, LATER_CALLS, LATER_SECONDS, STRATA] = [0, 1, 2, 5];
const [FREE_SECONDS, SHARE, MOST_SECONDS] = [0.4, 0.3, 8];
const SAVING_SECONDS = 0.05;

/**
 * A call, with the later calls of what it made.
 * @typedef {object} SampledCase
 * @property {number} priority
 * @property {string} file Its file, for as long as it is in the sample.
 * @property {number} steps
 * @property {Map<unknown, [number, number | null]>} made
 */

/** @returns {number} */
const seconds = () => clock() / 1e3;

class JsCallSample {
  /** @param {string} folder */
  constructor(folder) {
    const counter = path.join(folder, "processes");
    const number = attempt(() => (appendFileSync(counter, "."), statSync(counter).size)) ?? 0;
    this.state = Math.imul(number + 1, 0x9e3779b9);
    this.folder = attempt(() => takeSeat(folder, number, this.draw())) ?? "";
    this.tally = new Float64Array(STRATA + 2 * CLASSES * CLASSES);
    /** The seconds that capturing has taken. */
    this.spent = this.savedAt = 0;
    this.started = seconds();
    /** @type {SampledCase[][]} */
    this.kept = [];
    /** The priority that a call must be under to enter each stratum. */
    this.bars = new Float64Array(CLASSES * CLASSES).fill(1);
    process.on("exit", () => this.save());
  }

  /** Draws from a generator of its own, since the program may have seeded `Math.random`. @returns {number} */
  draw() {
    let bits = (this.state = (this.state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  /** @param {boolean} isNovel The first call of its kind has a larger allowance. @returns {boolean} */
  hasTime(isNovel) {
    const usual = FREE_SECONDS + SHARE * (seconds() - this.started);
    return Boolean(this.folder) && this.spent < MOST_SECONDS && (this.spent < usual || isNovel);
  }

  /** @param {number} size @param {number} taken @returns {number} The call's stratum. */
  count(size, taken) {
    const stratum = size * CLASSES + classOf(taken * 5e5);
    this.tally[STRATA + 2 * stratum]++;
    this.tally[STRATA + 2 * stratum + 1] += taken;
    return stratum;
  }

  /** Saves the counts now and then, since a process may be killed. @param {number} now @returns {void} */
  tick(now) {
    if (now - this.savedAt < SAVING_SECONDS) return;
    this.savedAt = now;
    this.save();
  }

  /** @returns {void} */
  save() {
    if (this.folder) attempt(() => writeFileSync(path.join(this.folder, "tally"), this.tally));
  }

  /** @param {number} stratum @param {SampledCase} added @param {RecordedCall} call @returns {SampledCase | undefined} The case that made room. */
  keep(stratum, added, call) {
    const kept = (this.kept[stratum] ??= []);
    added.file = path.join(this.folder, `${stratum}-${kept.length}`);
    const dropped = kept.length === SLOTS ? kept.pop() : undefined;
    if (dropped) [added.file, dropped.file] = [dropped.file, ""];
    kept.push(added);
    kept.sort((one, other) => one.priority - other.priority);
    if (kept.length === SLOTS) this.bars[stratum] = kept[SLOTS - 1].priority;
    attempt(() => writeFileSync(added.file, `${JSON.stringify(call)}\n`));
    this.save();
    return dropped;
  }

  /** @param {SampledCase} kept @param {RecordedCall} call @returns {void} */
  extend(kept, call) {
    attempt(() => appendFileSync(kept.file, `${JSON.stringify(call)}\n`));
  }
}

/** @param {number} amount @returns {number} */
function classOf(amount) {
  return Math.min((33 - Math.clz32(Math.min(amount, 2 ** 30))) >> 1, CLASSES - 1);
}

/** @param {string} folder @param {number} number @param {number} chance @returns {string} This thread's folder, if it is sampled. */
function takeSeat(folder, number, chance) {
  const seats = FIXED_SEATS + SHARED_SEATS;
  const isLate = number > seats;
  const seat = isLate ? FIXED_SEATS + 1 + Math.floor(chance * (number - FIXED_SEATS)) : number;
  if (!seat || seat > seats) return "";
  for (const name of isLate ? readdirSync(folder) : []) {
    if (name.startsWith(`${seat}-`)) rmSync(path.join(folder, name), { recursive: true });
  }
  return mkdtempSync(path.join(folder, `${seat}-`));
}

/** @param {string} calls The folder of the tests' calls. @returns {string | null} The program's, if that is what runs. */
function programFolder(calls) {
  const folder = path.join(calls, "..", "program");
  return existsSync(path.join(folder, "recording")) ? folder : null;
}

module.exports = {
  CALLS,
  LATER_CALLS,
  LATER_SECONDS,
  SLOTS,
  JsCallSample,
  classOf,
  programFolder,
  seconds,
};
