"use strict";
// What the instrumented module tells about itself while it loads.

const { JsNameResolver, attempt } = require("./values/names.cjs");
const { JsStateSnapshot } = require("./values/state.cjs");

/**
 * @typedef {object} Variable
 * @property {string} name
 * @property {"imported" | "unused" | "used" | "added"} role `added` if the original lacks it.
 * @property {() => any} get
 * @property {((value: any) => void) | undefined} set
 */

class ModuleRegistry {
  /** @param {EntryFacts} facts */
  constructor(facts) {
    this.facts = facts;
    /** @type {any} */
    this.target = undefined;
    /** @type {unknown} The entry's object, as a rewrite may use `this` where the original does not. */
    this.holder = undefined;
    /** @type {Variable[]} */
    this.variables = [];
    /** @type {Map<string, any>} */
    this.classes = new Map();
    /** @type {Map<object, Record<string, (instance: any) => unknown>>} The readers of private fields, by prototype. */
    this.privates = new Map();
    /** @type {Map<Function, number>} */
    this.places = new Map();
    this.names = new JsNameResolver([]);
    this.state = new JsStateSnapshot([]);
  }

  /** @param {[string, Variable["role"], Variable["get"], Variable["set"]][]} rows @returns {void} */
  scope(rows) {
    for (const [name, role, get, set] of rows) {
      this.variables = this.variables.filter((each) => each.name !== name);
      this.variables.push({ name, role, get, set });
    }
  }

  /** @param {Function} target @returns {void} */
  entry(target) {
    this.target = target;
  }

  /** Registers an entry that is an expression. @param {Function} target @param {object} [self] @returns {Function} */
  wrap(target, self) {
    if (!self) this.target = target;
    return target;
  }

  /** Registers an entry that is a method or an accessor. @template T @param {T} holder @param {PropertyKey} key @returns {T} */
  member(holder, key) {
    const own = /** @type {any} */ (Object.getOwnPropertyDescriptor(holder, key));
    this.holder = holder;
    this.target = own?.value ?? own?.[this.facts.form];
    return holder;
  }

  /**
   * @param {any} kind A class of the module.
   * @param {Record<string, (instance: any) => unknown>} privates
   * @param {boolean} holdsEntry
   * @param {number} place Where the class starts in the file.
   * @returns {void}
   */
  own(kind, privates, holdsEntry, place) {
    this.places.set(kind, place);
    this.classes.set(kind.name, kind);
    if (Object.keys(privates).length) this.privates.set(kind.prototype, privates);
    if (holdsEntry && this.facts.is_class) this.target = kind;
  }

  /** @returns {void} */
  loaded() {
    this.names = new JsNameResolver(this.variables);
    this.keepState();
  }

  /** Makes the present state the one that is restored after each call. @param {Variable[]} others @returns {void} */
  keepState(others = []) {
    const stateful = this.variables.filter(({ role }) => role === "used" || role === "added");
    this.state = new JsStateSnapshot([...stateful, ...others]);
  }

  /** @param {object} instance @returns {Record<string, unknown>} */
  privatesOf(instance) {
    /** @type {Record<string, unknown>} */
    const fields = {};
    for (const [prototype, readers] of this.privates) {
      if (!Object.prototype.isPrototypeOf.call(prototype, instance)) continue;
      for (const [name, read] of Object.entries(readers))
        fields[name] = attempt(() => read(instance));
    }
    return fields;
  }

  /** Finds a class, or makes an empty stand-in for one that only a test defines. @param {string} name @returns {any} */
  classNamed(name) {
    if (!this.classes.has(name)) {
      const known = [...this.names.paths.keys(), /** @type {any} */ (globalThis)[name]];
      const found = known.find((each) => typeof each === "function" && each.name === name);
      this.classes.set(name, found ?? { [name]: class {} }[name]);
    }
    return this.classes.get(name);
  }
}

module.exports = { ModuleRegistry };
