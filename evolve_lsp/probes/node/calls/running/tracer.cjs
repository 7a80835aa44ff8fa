"use strict";
// Receives the hooks of compared code: it counts what runs, plants faults, and notices slips.
//
// A slip is where another language would have stopped: JavaScript goes on with `undefined`, NaN
// or a method of Object.prototype. Unless the tests' calls slip there too, no caller means that.

const { types } = require("node:util");

const OPERAND = "computes with `undefined` or NaN";
const INHERITED = "takes a key such as `constructor` for one of its own";
const MOST_HOOKS = 100_000;
/** So many hooks cost about what one step of Python does, by which the budgets are set. */
const HOOKS_IN_A_STEP = 16;
const MOST_BUCKETS = 5;
const OUT_OF_STEPS = new Error("The call has taken too many steps");
const now = performance.now.bind(performance);

class Tracer {
  /** @param {NodeConfig} config */
  constructor({ counters, usual_slips, lowered }) {
    this.lowered = new Map(lowered);
    /** The line of each site of the target's file. Other modules' sites have larger numbers. */
    this.lines = counters;
    this.usualSlips = new Set(usual_slips);
    this.hits = new Uint32Array(MOST_HOOKS);
    /** @type {number[]} */
    this.reached = [];
    /** @type {number[]} The sites that count as reached by every call. */
    this.preloaded = [];
    /** For each site and each slot, a bit for every `signOf` that was seen there. */
    this.signs = new Uint8Array(2 * MOST_HOOKS);
    /** @type {number[]} */
    this.signed = [];
    /** @type {any[]} The first operand in each slot. */
    this.firsts = new Array(MOST_HOOKS).fill(null);
    /** @type {Map<number, string>} */
    this.slips = new Map();
    /** @type {Set<string>} */
    this.classes = new Set();
    /** @type {import("./operands.cjs").JsOperandLog | null} */
    this.log = null;
    /** @type {Float64Array | null} The time of each site, while a profile is taken. */
    this.milliseconds = null;
    this.last = this.since = this.taken = this.pending = 0;
    this.allowed = Infinity;
    this.fault = -1;
    this.isTraced = this.hasOverlap = false;
  }

  /** @param {Partial<TrialJob>} job @param {Tracer["log"]} log @returns {void} */
  start({ wants, steps, fault }, log = null) {
    for (const site of this.reached.splice(0)) this.hits[site] = 0;
    for (const place of this.signed.splice(0)) this.signs[place] = 0;
    this.slips.clear();
    this.classes.clear();
    this.isTraced = wants === "trace";
    this.allowed = this.isTraced && steps ? steps * HOOKS_IN_A_STEP : Infinity;
    this.fault = this.isTraced ? (fault ?? -1) : -1;
    [this.log, this.taken, this.pending, this.hasOverlap] = [log, 0, 0, false];
    this.milliseconds = wants === "profile" ? new Float64Array(this.lines.length) : null;
    this.since = now();
  }

  /** Whether the call was stopped, also if it caught the error. @returns {boolean} */
  get isSpent() {
    return this.taken > this.allowed;
  }

  /** @param {number} site @returns {void} */
  hit(site) {
    if (++this.taken > this.allowed) throw OUT_OF_STEPS;
    if (this.hits[site]++ === 0) this.reached.push(site);
    if (!this.milliseconds || !this.lines[site]) return;
    this.milliseconds[this.last] += now() - this.since;
    [this.last, this.since] = [site, now()];
  }

  /** @param {number} site @returns {boolean} Whether the statement is to run. */
  runs(site) {
    this.hit(site);
    return site !== this.fault;
  }

  /** @param {number} site That of the condition's being true. The next is that of its being false. @param {unknown} value */
  test(site, value) {
    const outcome = value ? site : site + 1;
    return this.runs(outcome) ? value : !value;
  }

  /** @template T @param {number} site @param {T} holder What stands before `?.`. @returns {T} */
  optional(site, holder) {
    if (holder === null || holder === undefined) this.hit(site);
    return holder;
  }

  /** @param {number} site @param {number} step @param {unknown} value @returns {unknown} */
  number(site, step, value) {
    if (!this.isTraced || typeof value !== "number") return value;
    if (this.hits[site]++ === 0) this.reached.push(site);
    this.noteSign(2 * site, value);
    return site === this.fault ? value + step : value;
  }

  /** @param {number} site @param {unknown} subject The object of a method that tidies it. @returns {unknown} */
  tidied(site, subject) {
    return this.runs(site) ? subject : new Proxy({}, { get: () => () => subject });
  }

  /** @param {number} site @param {unknown} tidy A function that tidies its argument. @returns {unknown} */
  tidier(site, tidy) {
    return this.runs(site) ? tidy : (/** @type {unknown} */ value) => value;
  }

  /** Counts a built-in function's work on a collection, which no hook sees. @template T @param {T} value @returns {T} */
  scanned(value) {
    if (!this.isTraced) return value;
    if (Array.isArray(value)) this.taken += value.length;
    else if (value instanceof Set || value instanceof Map) this.taken += value.size;
    return value;
  }

  /** @param {number} place @param {number} value @returns {void} */
  noteSign(place, value) {
    if (this.signs[place] === 0) this.signed.push(place);
    this.signs[place] |= 1 << signOf(value);
  }

  /** @param {number} size @returns {number} */
  size(size) {
    return this.lowered.size ? (this.lowered.get(size) ?? size) : size;
  }

  /** @template T @param {number} slot @param {T} value @returns {T} */
  first(slot, value) {
    if (this.isTraced || typeof value !== "number") this.firsts[slot] = value;
    return value;
  }

  /** Pairs an operand with the first of its slot. @param {number} slot @param {string} use @param {any} value @returns {any} */
  second(slot, use, value) {
    if (!this.isTraced) return value;
    const other = this.firsts[slot];
    if (use === "compare" && typeof value === "number" && typeof other === "number") {
      this.noteSign(2 * slot + 1, other - value);
    } else if (use === "instanceof" && this.notesClasses(slot) && isInstance(other, value)) {
      this.classes.add(value.name);
    }
    if (use === "typeof" && other === value && this.log) this.classes.add(value);
    this.log?.add(slot, use, other, value);
    return value;
  }

  /** @template T @param {number} slot @param {string} name @param {T} holder @returns {T} */
  asked(slot, name, holder) {
    this.log?.add(slot, "property", holder, name);
    return holder;
  }

  /** @template T @param {number} slot @param {string} name The class that is tested for. @param {T} value @returns {T} */
  typed(slot, name, value) {
    this.log?.add(slot, "typeof", name, name);
    if (this.log && isInstance(value, Reflect.get(globalThis, name))) this.classes.add(name);
    return value;
  }

  /** Other modules' tests of type count only while operands are logged. @param {number} slot @returns {boolean} */
  notesClasses(slot) {
    return slot < MOST_HOOKS / 2 || this.log !== null;
  }

  /** @template T @param {T} result What an imported function returned. @returns {T} */
  started(result) {
    if (types.isPromise(result)) {
      const settled = () => this.pending--;
      this.hasOverlap ||= this.pending > 0;
      this.pending++;
      result.then(settled, settled);
    }
    return result;
  }

  /** @param {unknown} callback An import that is handed to `map`. @returns {unknown} */
  starting(callback) {
    if (typeof callback !== "function") return callback;
    return new Proxy(callback, { apply: (...call) => this.started(Reflect.apply(...call)) });
  }

  /** @template T @param {number} slot @param {T} value @returns {T} */
  operand(slot, value) {
    if (value === undefined || value !== value) this.slips.set(slot, OPERAND);
    return value;
  }

  /** @template T @param {number} slot @param {boolean} isStored @param {T} key @returns {T} */
  key(slot, isStored, key) {
    if (!isStored || key === "__proto__") this.lookUp(slot, this.firsts[slot], key);
    return key;
  }

  /** @template T @param {number} slot @param {T} holder @returns {T} */
  searched(slot, holder) {
    this.lookUp(slot, holder, this.firsts[slot]);
    return holder;
  }

  /** @param {number} slot @param {unknown} holder @param {unknown} key @returns {void} */
  lookUp(slot, holder, key) {
    if (typeof key !== "string" || !(key in Object.prototype)) return;
    if (holder instanceof Object && !Object.hasOwn(holder, key)) this.slips.set(slot, INHERITED);
  }

  /** The sites of the target's file that have run. @returns {number[]} */
  sites() {
    return this.reached.filter((site) => site < this.lines.length);
  }

  /** The work done in the target's file. @returns {number} */
  total() {
    return this.sites().reduce((sum, site) => sum + this.hits[site], 0);
  }

  /** @param {TrialJob} job @returns {Partial<JobReport>} */
  findings({ wants, is_recorded }) {
    const unusual = [...this.slips.keys()].filter((slot) => !this.usualSlips.has(slot));
    /** @type {Partial<JobReport>} */
    const found = {};
    if (is_recorded) {
      for (const slot of unusual) this.usualSlips.add(slot);
      found.usual_slips = unusual;
    } else if (unusual.length && wants !== "profile") {
      [found.status, found.error, found.slip] = ["crashed", "a slip", this.slips.get(unusual[0])];
    }
    if (wants === "trace") {
      found.sites = [...this.preloaded, ...this.sites()];
      found.steps = Math.ceil(this.taken / HOOKS_IN_A_STEP);
      [found.features, found.classes] = [this.features(), [...this.classes]];
    }
    if (wants === "profile") found.profile = this.profile();
    return found;
  }

  /** @returns {number[]} */
  features() {
    /** @param {number} site @returns {number} */
    const bucket = (site) => Math.min(MOST_BUCKETS, 32 - Math.clz32(this.hits[site]));
    const found = this.reached.map((site) => 8 * site + bucket(site));
    for (const place of this.signed) {
      for (let sign = 0; sign < 8; sign++) {
        if (this.signs[place] & (1 << sign)) found.push(8 * (MOST_HOOKS + place) + sign);
      }
    }
    return found;
  }

  /** @returns {LineCost[]} */
  profile() {
    /** @type {Map<number, number[]>} */
    const totals = new Map();
    for (const site of this.sites().filter((each) => this.lines[each])) {
      const [hits, seconds] = totals.get(this.lines[site]) ?? [0, 0];
      const more = (this.milliseconds?.[site] ?? 0) / 1000;
      totals.set(this.lines[site], [Math.max(hits, this.hits[site]), seconds + more]);
    }
    return [...totals].map(([line, [hits, seconds]]) => ({ line, hits, seconds }));
  }
}

/** Tells 0, 1 and -1 apart from what lies beyond them, by a number from 0 to 4. @param {number} value @returns {number} */
function signOf(value) {
  return 2 + +(value > 0) + +(value > 1) - +(value < 0) - +(value < -1);
}

/** Tests for a class without running any of its code. @param {any} value @param {any} kind @returns {boolean} */
function isInstance(value, kind) {
  const prototype = typeof kind === "function" && kind.prototype;
  return prototype ? Object.prototype.isPrototypeOf.call(prototype, value) : false;
}

module.exports = { Tracer };
