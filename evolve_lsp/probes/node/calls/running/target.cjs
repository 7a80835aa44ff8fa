"use strict";
// One loaded version of the target. Instrumented code knows it as `__evolve`.

const { ModuleRegistry } = require("../registry.cjs");
const { JsCaseBuilder } = require("../values/build.cjs");
const { membersOf, refill } = require("../values/state.cjs");
const { isObject } = require("../values/table.cjs");
const { JsEffectMonitor } = require("./effects.cjs");
const { standInForOutside } = require("./outside_files.cjs");
const { Tracer } = require("./tracer.cjs");

class JsLoadedTarget extends ModuleRegistry {
  /** @param {NodeConfig} config */
  constructor(config) {
    super(config.entry);
    this.config = config;
    this.effects = new JsEffectMonitor();
    standInForOutside(this.effects, config);
    this.trace = new Tracer(config.counters, config.usual_slips, config.lowered);
    this.importSeconds = 0;
    /** @type {Set<string>} */
    this.globals = new Set();
  }

  /**
   * Instrumented code calls this round the target's statement and each that the rewrite adds.
   * @param {1 | -1} sign -1 before the statement, and 1 after it. @returns {void}
   */
  clock(sign) {
    const { user, system } = process.cpuUsage();
    this.importSeconds += (sign * (user + system)) / 1e6;
  }

  /** @returns {void} */
  loaded() {
    super.loaded();
    this.globals = new Set(Object.keys(globalThis));
  }

  /** @param {TrialJob} job @returns {{builder: JsCaseBuilder, steps: Step[]}} */
  build(job) {
    const isWatched = job.wants === "outcome" || job.wants === "trace";
    const builder = new JsCaseBuilder(job.case, this, isWatched);
    return { builder, steps: builder.steps() };
  }

  /** Sets the variables that the tests had changed. @param {Step[]} steps @returns {void} */
  enter([{ scope }]) {
    if (!scope) return;
    for (const { name, get, set } of this.variables) {
      if (!Object.hasOwn(scope, name)) continue;
      if (set) set(scope[name]);
      else if (isObject(get()) && isObject(scope[name])) refill(get(), membersOf(scope[name]));
    }
  }

  /** Undoes changes to these parts of the state, or to all. @param {string[]} [paths] @returns {void} */
  reset(paths) {
    this.state.restore(paths && ((path) => paths.includes(path)));
    for (const name of paths ? [] : Object.keys(globalThis)) {
      if (!this.globals.has(name)) Reflect.deleteProperty(globalThis, name);
    }
  }
}

module.exports = { JsLoadedTarget };
