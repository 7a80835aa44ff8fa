"use strict";
// Counts what runs in a version that has counters, and notices where the original slips.
//
// A slip is where another language would have stopped: JavaScript goes on with `undefined`, NaN
// or a method of Object.prototype. Unless the tests' calls slip there too, no caller means that.

const OPERAND = "computes with `undefined` or NaN";
const INHERITED = "takes a key such as `constructor` for one of its own";

class Tracer {
  /** @param {number[]} lines @param {number[]} usualSlips @param {[number, number][]} lowered */
  constructor(lines, usualSlips, lowered) {
    this.lowered = new Map(lowered);
    this.lines = lines;
    this.usualSlips = new Set(usualSlips);
    this.hits = new Float64Array(lines.length);
    /** @type {Float64Array | null} The time of each counter, while a profile is taken. */
    this.milliseconds = null;
    this.last = this.since = 0;
    /** @type {Map<number, string>} */
    this.slips = new Map();
    /** @type {any[]} */
    this.halves = [];
  }

  /** @param {boolean} isProfiled @returns {void} */
  start(isProfiled) {
    this.hits.fill(0);
    this.slips.clear();
    this.halves.length = 0;
    this.milliseconds = isProfiled ? new Float64Array(this.lines.length) : null;
    this.since = performance.now();
  }

  /** @param {number} counter @returns {void} */
  hit(counter) {
    this.hits[counter]++;
    if (!this.milliseconds || !this.lines[counter]) return;
    this.milliseconds[this.last] += performance.now() - this.since;
    [this.last, this.since] = [counter, performance.now()];
  }

  /** @param {number} size @returns {number} */
  size(size) {
    return this.lowered.get(size) ?? size;
  }

  /** @template T @param {number} site @param {T} value @returns {T} */
  operand(site, value) {
    if (value === undefined || value !== value) this.slips.set(site, OPERAND);
    return value;
  }

  /** Remembers the first half of `holder[key]` or `key in holder`. @template T @param {T} value @returns {T} */
  held(value) {
    this.halves.push(value);
    return value;
  }

  /** @template T @param {number} site @param {boolean} isStored @param {T} key @returns {T} */
  key(site, isStored, key) {
    const holder = this.halves.pop();
    if (!isStored || key === "__proto__") this.lookUp(site, holder, key);
    return key;
  }

  /** @template T @param {number} site @param {T} holder @returns {T} */
  searched(site, holder) {
    this.lookUp(site, holder, this.halves.pop());
    return holder;
  }

  /** @param {number} site @param {unknown} holder @param {unknown} key @returns {void} */
  lookUp(site, holder, key) {
    if (typeof key !== "string" || !(key in Object.prototype)) return;
    if (holder instanceof Object && !Object.hasOwn(holder, key)) this.slips.set(site, INHERITED);
  }

  /** @returns {number} */
  total() {
    return this.hits.reduce((sum, hits) => sum + hits, 0);
  }

  /** @param {TrialJob} job @returns {Partial<JobReport>} */
  findings({ wants, is_recorded }) {
    const unusual = [...this.slips.keys()].filter((site) => !this.usualSlips.has(site));
    const branches = [...this.hits.keys()].filter((counter) => this.hits[counter]);
    /** @type {Partial<JobReport>} */
    const found = {};
    if (is_recorded) {
      for (const site of unusual) this.usualSlips.add(site);
      found.usual_slips = unusual;
    } else if (unusual.length && wants !== "profile") {
      [found.status, found.error, found.slip] = ["crashed", "a slip", this.slips.get(unusual[0])];
    }
    if (wants === "trace") {
      const often = (/** @type {number} */ at) => Math.min(5, 32 - Math.clz32(this.hits[at]));
      [found.sites, found.steps] = [branches, this.total()];
      found.features = branches.map((at) => 8 * at + often(at));
    }
    if (wants === "profile") found.profile = this.profile(branches);
    return found;
  }

  /** @param {number[]} counters @returns {LineCost[]} */
  profile(counters) {
    /** @type {Map<number, number[]>} */
    const totals = new Map();
    for (const counter of counters.filter((each) => this.lines[each])) {
      const [hits, seconds] = totals.get(this.lines[counter]) ?? [0, 0];
      const more = (this.milliseconds?.[counter] ?? 0) / 1000;
      totals.set(this.lines[counter], [Math.max(hits, this.hits[counter]), seconds + more]);
    }
    return [...totals].map(([line, [hits, seconds]]) => ({ line, hits, seconds }));
  }
}

module.exports = { Tracer };
