"use strict";
// One loaded version of the target. Instrumented code knows it as `__evolve`.

const { ModuleRegistry } = require("../registry.cjs");
const { JsCaseBuilder } = require("../values/build.cjs");
const { membersOf, refill } = require("../values/state.cjs");
const { attempt } = require("../values/names.cjs");
const { ImportedState, closureVariables } = require("../values/shared_state.cjs");
const { isObject } = require("../values/table.cjs");
const { JsFixedConditions } = require("./conditions.cjs");
const { JsEffectMonitor } = require("./effects.cjs");
const { standInForOutside } = require("./outside_files.cjs");
const { Tracer } = require("./tracer.cjs");

const ENVIRONMENT = "process.env.";

class JsLoadedTarget extends ModuleRegistry {
  /** @param {NodeConfig} config */
  constructor(config) {
    super(config.entry);
    this.config = config;
    this.conditions = new JsFixedConditions(config);
    this.effects = new JsEffectMonitor();
    standInForOutside(this.effects, config);
    this.trace = new Tracer(config);
    /** @type {ImportedState[]} */
    this.imported = [];
    this.importSeconds = 0;
    /** @type {Set<string>} */
    this.globals = new Set();
    /** @type {Map<string, string | undefined>} What the variables that a case has set held before. */
    this.environment = new Map();
  }

  /**
   * Instrumented code calls this round the target's statement and each that the rewrite adds.
   * @param {1 | -1} sign -1 before the statement, and 1 after it. @returns {void}
   */
  clock(sign) {
    const { user, system } = process.cpuUsage();
    this.importSeconds += (sign * (user + system)) / 1e6;
  }

  /**
   * Another module with hooks calls this at its end.
   * @param {string} file @param {Parameters<ModuleRegistry["scope"]>[0]} rows @returns {void}
   */
  share(file, rows) {
    const variables = rows.map(([name, role, get, set]) => ({ name, role, get, set }));
    this.imported.push(new ImportedState(file, variables));
  }

  /** @param {Parameters<ModuleRegistry["scope"]>[0]} rows @returns {void} */
  scope(rows) {
    if (this.conditions.isLoading && !this.variables.length) this.conditions.startLoading(1);
    super.scope(rows);
  }

  /** @returns {void} */
  loaded() {
    this.conditions.stop();
    super.loaded();
    this.globals = new Set(Object.keys(globalThis));
    this.trace.preloaded = this.config.added_sites.filter((site) => this.trace.hits[site]);
  }

  /** @returns {void} */
  keepState() {
    const wrappers = this.variables.filter(({ name }) => this.config.wrappers.includes(name));
    super.keepState(
      closureVariables(
        wrappers.map(({ get }) => attempt(get)),
        this.names.paths,
      ),
    );
    this.imported = this.imported.map(({ file, variables }) => new ImportedState(file, variables));
  }

  /** What the calls have changed in other modules, under the verb that names each. @returns {Record<string, unknown>} */
  importedChanges() {
    const changed = this.imported.map((each) => ({
      verb: `in ${each.file} changes`,
      parts: each.changes(),
    }));
    const told = changed.filter(({ parts }) => parts.length);
    return Object.fromEntries(
      told.map(({ verb, parts }) => [
        verb,
        Object.fromEntries(parts.map(({ path, now }) => [path, now()])),
      ]),
    );
  }

  /** @param {TrialJob} job @returns {{builder: JsCaseBuilder, steps: Step[]}} */
  build(job) {
    const isWatched = job.wants === "outcome" || job.wants === "trace";
    const builder = new JsCaseBuilder(job.case, this, isWatched, job.is_recorded);
    return { builder, steps: builder.steps() };
  }

  /** Sets the variables that the tests had changed, and the surroundings. @param {Step[]} steps @returns {void} */
  enter([{ scope }]) {
    if (!scope) return;
    this.conditions.daysLater = scope.days_since_import ?? 0;
    for (const key of Object.keys(scope).filter((each) => each.startsWith(ENVIRONMENT))) {
      const name = key.slice(ENVIRONMENT.length);
      if (!this.environment.has(name)) this.environment.set(name, process.env[name]);
      process.env[name] = scope[key];
    }
    for (const { name, get, set } of this.variables) {
      if (!Object.hasOwn(scope, name)) continue;
      if (set) set(scope[name]);
      else if (isObject(get()) && isObject(scope[name])) refill(get(), membersOf(scope[name]));
    }
  }

  /** Undoes changes to these parts of the state, or to all. @param {string[]} [paths] @returns {void} */
  reset(paths) {
    for (const [name, value] of this.environment) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
    this.environment.clear();
    this.state.restore(paths && ((path) => paths.includes(path)));
    for (const part of this.imported.flatMap((each) => each.changes())) attempt(part.undo);
    for (const name of paths ? [] : Object.keys(globalThis)) {
      if (!this.globals.has(name)) Reflect.deleteProperty(globalThis, name);
    }
  }

  /** Undoes all that a call which was stopped, or had a fault, may have left wrong. @returns {void} */
  recover() {
    this.reset();
    for (const [pattern, at] of this.state.patterns) attempt(() => (pattern.lastIndex = at));
  }
}

module.exports = { JsLoadedTarget };
