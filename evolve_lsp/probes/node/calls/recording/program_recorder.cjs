"use strict";
// Samples the calls that a program makes, as `python/program_recorder.py` does.

const { isProxy } = require("node:util").types;
const { JsCallRecorder } = require("./call_recorder.cjs");
const {
  CALLS,
  LATER_CALLS,
  LATER_SECONDS,
  SLOTS,
  JsCallSample,
  classOf,
  seconds,
} = require("./call_sample.cjs");

const MOST_STEPS = 3_000;
/** This many calls must leave their arguments alone, if capturing them again is this quick. */
const [CHECKS, QUICK_CAPTURES] = [3, 0.3];
const FIRST = ["entry", "new", "static"];

/**
 * @typedef {import("./call_sample.cjs").SampledCase} SampledCase
 * @typedef {[how: string, name: string, self: any, args: any[]]} Made
 */

class JsProgramRecorder extends JsCallRecorder {
  /** @param {EntryFacts} facts @param {string} folder */
  constructor(facts, folder) {
    super(facts, folder);
    this.folder = folder;
    /** @type {JsCallSample | undefined} */
    this.sample = undefined;
    /** @type {number[]} */
    this.bySize = [];
    /** @type {Map<unknown, SampledCase>} The sampled case that made each object. */
    this.cases = new Map();
    this.checksLeft = CHECKS;
    this.changesArguments = false;
  }

  /** The end of this call is not seen. @param {any} self @param {any[]} args @returns {void} */
  note(self, args) {
    if (!this.depth) this.first(["entry", "", self, args], undefined);
  }

  /** @param {any} instance @param {any[]} args @returns {() => void} */
  constructing(instance, args) {
    const [, sampled] = this.first(["entry", "", undefined, args], undefined);
    return () => {
      this.made = sampled?.made ?? new Map();
      if (!sampled?.file) return;
      this.made.set(instance, [1, null]);
      this.cases.set(instance, sampled);
    };
  }

  /** @param {string} how @param {string} name @param {any} self @param {any[]} args @param {() => any} run @returns {any} */
  enter(how, name, self, args, run) {
    if (this.depth) return run();
    /** @type {Made} */
    const made = [how, name, self, args];
    const [result, sampled] = FIRST.includes(how) ? this.first(made, run) : this.later(made, run);
    if (!sampled?.file || how === "result") return result;
    this.made = sampled.made;
    const followed = this.follow(result, sampled.steps, how);
    for (const each of sampled.made.keys()) this.cases.set(each, sampled);
    return followed;
  }

  /** Makes a call that starts a case. @param {Made} made @param {(() => any) | undefined} run @returns {[any, SampledCase | undefined]} */
  first(made, run) {
    const sample = (this.sample ??= new JsCallSample(this.folder));
    const [priority, size] = [sample.draw(), sizeOf(made[3])];
    const seen = (this.bySize[size] = (this.bySize[size] ?? 0) + 1);
    const isEarly = priority * seen < SLOTS && sample.hasTime(seen === 1);
    const before = isEarly ? this.changedVariables() : [];
    let call = isEarly ? this.timedCapture(sample, made, 1, new Map(), before) : undefined;
    let result, sampled;
    let hasRaised = true;
    sample.tally[CALLS]++;
    this.depth++;
    const started = seconds();
    try {
      result = run?.();
      hasRaised = false;
    } finally {
      const ended = seconds();
      const stratum = sample.count(size, ended - started);
      if (call && run) this.checkArguments(sample, made, call, before);
      if (priority < sample.bars[stratum]) {
        const isIntact = !(this.checksLeft || this.changesArguments || hasRaised);
        if (!call && isIntact && sizeOf(made[3]) === size && sample.hasTime(!sample.kept[stratum]))
          call = this.timedCapture(sample, made, 1, new Map(), this.changedVariables());
        if (call) {
          sampled = { priority, file: "", steps: 1, made: new Map() };
          const dropped = sample.keep(stratum, sampled, { ...call, has_raised: hasRaised });
          for (const each of dropped?.made.keys() ?? []) this.cases.delete(each);
        }
      }
      sample.tick(ended);
      this.depth--;
    }
    return [result, sampled];
  }

  /**
   * Finds out whether a call could as well have been captured after it ended.
   * @param {JsCallSample} sample @param {Made} made @param {RecordedCall} call @param {string[]} before
   * @returns {void}
   */
  checkArguments(sample, made, call, before) {
    for (const each of this.changedVariables())
      if (!before.includes(each)) this.changedByTarget.add(each);
    if (this.changesArguments || !this.checksLeft) return;
    const isQuick = sample.spent < QUICK_CAPTURES && call.is_portable;
    const after = isQuick ? this.timedCapture(sample, made, 1, new Map(), before) : undefined;
    this.changesArguments = JSON.stringify(after?.case) !== JSON.stringify(call.case);
    this.checksLeft--;
  }

  /** Makes a call of an object or a closure, which joins the case that made it. @param {Made} made @param {() => any} run @returns {[any, SampledCase | undefined]} */
  later(made, run) {
    const sample = (this.sample ??= new JsCallSample(this.folder));
    const sampled = this.cases.get(made[2]);
    let call;
    if (sampled?.file && sampled.steps < MOST_STEPS) {
      sampled.steps++;
      if (sample.hasTime(false))
        call = this.timedCapture(sample, made, sampled.steps, sampled.made, []);
      if (call) sample.extend(sampled, call);
      else sampled.steps = MOST_STEPS; // With a call left out, the rest would never have run.
    }
    sample.tally[CALLS]++;
    sample.tally[LATER_CALLS]++;
    this.depth++;
    const started = seconds();
    try {
      return [run(), call && sampled];
    } finally {
      const ended = seconds();
      sample.tally[LATER_SECONDS] += ended - started;
      sample.tick(ended);
      this.depth--;
    }
  }

  /**
   * @param {JsCallSample} sample @param {Made} made @param {number} step
   * @param {SampledCase["made"]} objects @param {string[]} changed @returns {RecordedCall | undefined}
   */
  timedCapture(sample, [how, name, self, args], step, objects, changed) {
    const started = seconds();
    this.made = objects;
    const call = this.captured(how, name, self, args, step, changed);
    sample.spent += seconds() - started;
    return call;
  }
}

/** Classes a call by its arguments' lengths, without running any of the project's code. @param {any[]} args @returns {number} */
function sizeOf(args) {
  let total = 0;
  for (let at = 0; at < args.length; at++) {
    const each = args[at];
    if (typeof each === "number") total += 32 - Math.clz32(Math.abs(each));
    else if (typeof each === "string" || (Array.isArray(each) && !isProxy(each)))
      total += each.length;
  }
  return classOf(total);
}

module.exports = { JsProgramRecorder };
