"use strict";
// Notes how an object came to be, so that other states can be reached the same way.
// Varying its fields instead would give states that its class never allows.

const { Capture } = require("../values/capture.cjs");
const { attempt } = require("../values/names.cjs");
const { Portable } = require("./portable.cjs");

/** @typedef {import("../values/table.cjs").Row} Row */

const [MOST_CALLS, MOST_OBJECTS, LARGEST_STATE] = [100, 300, 2_000];

/**
 * One for all modules, since an object may be made in one and given to another.
 * @type {Map<unknown, {calls: Row[][], state?: string, isBusy: boolean}>}
 */
const lives = new Map();

class Historian {
  /** @param {import("../registry.cjs").Registry} registry */
  constructor(registry) {
    this.registry = registry;
    this.births = 0;
    /** @param {unknown} instance @returns {Row[][] | undefined} The constructor's call comes first. */
    this.of = (instance) => {
      const calls = lives.get(instance)?.calls;
      return calls?.length ? [...calls] : undefined;
    };
  }

  /** @param {object} instance @param {string[]} names @param {any[]} args @returns {() => void} For when it is made. */
  born(instance, names, args) {
    if (this.births++ < MOST_OBJECTS) lives.set(instance, { calls: [], isBusy: false });
    return this.begin(instance, "__init__", names, args);
  }

  /**
   * @param {object} instance @param {string} method @param {string[]} names @param {any[]} args
   * @returns {() => void} For when the call is over.
   */
  begin(instance, method, names, args) {
    const life = lives.get(instance);
    if (!life || life.isBusy) return () => {};
    life.isBusy = true;
    const capture = new Portable(this.registry, this.of);
    const call = attempt(() => capture.call(["method", method, 0], names, args));
    return () => {
      const state = attempt(() => this.stateOf(instance));
      if (!call || capture.obstacle || life.calls.length === MOST_CALLS) lives.delete(instance);
      else if (!state || state !== life.state) life.calls.push(call);
      Object.assign(life, { state, isBusy: false });
    };
  }

  /** @param {object} instance @returns {string} */
  stateOf(instance) {
    const capture = new Capture(this.registry, LARGEST_STATE);
    return JSON.stringify(capture.table(capture.row("list", null, null, [instance])));
  }
}

module.exports = { Historian };
