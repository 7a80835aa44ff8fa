"use strict";
// Notes how an object came to be, so that other states can be reached the same way.
// Varying its fields instead would give states that its class never allows.

const { JsCapture } = require("../values/capture.cjs");
const { attempt } = require("../values/names.cjs");
const { JsArgumentCapture } = require("./argument_capture.cjs");

const [MOST_CALLS, MOST_OBJECTS, LARGEST_STATE] = [100, 300, 2_000];
const MOST_NANOSECONDS = 1_500_000_000n;
const now = process.hrtime.bigint;

/**
 * All modules share this map, since an object may be made in one and given to another.
 * @type {Map<unknown, {calls: Row[][], state?: string, isBusy: boolean}>}
 */
const histories = new Map();

class JsHistoryRecorder {
  /** @param {ModuleRegistry} registry */
  constructor(registry) {
    this.registry = registry;
    this.constructions = 0;
    this.spent = 0n;
    /** @param {unknown} instance @returns {Row[][] | undefined} The constructor's call comes first. */
    this.of = (instance) => {
      const calls = histories.get(instance)?.calls;
      return calls?.length ? [...calls] : undefined;
    };
  }

  /** @param {object} instance @param {string[]} names @param {any[]} args @returns {() => void} The function to call when the object is made. */
  start(instance, names, args) {
    if (this.constructions++ < MOST_OBJECTS) histories.set(instance, { calls: [], isBusy: false });
    return this.begin(instance, "__init__", names, args);
  }

  /**
   * @param {object} instance @param {string} method @param {string[]} names @param {any[]} args
   * @returns {() => void} The function to call when the call is over.
   */
  begin(instance, method, names, args) {
    const history = histories.get(instance);
    if (!history || history.isBusy) return () => {};
    history.isBusy = true;
    const capture = new JsArgumentCapture(this.registry, this.of);
    const call = this.timed(() => capture.call(["method", method, 0], names, args));
    return () => {
      const state = this.timed(() => this.stateOf(instance));
      if (!call || capture.obstacle || history.calls.length === MOST_CALLS)
        histories.delete(instance);
      else if (!state || state !== history.state) history.calls.push(call);
      Object.assign(history, { state, isBusy: false });
    };
  }

  /** Does the work unless time has run out, which ends each history at its next call. @template T @param {() => T} work @returns {T | undefined} */
  timed(work) {
    if (this.spent > MOST_NANOSECONDS) return undefined;
    const [started, result] = [now(), attempt(work)];
    this.spent += now() - started;
    return result;
  }

  /** @param {object} instance @returns {string} */
  stateOf(instance) {
    const capture = new JsCapture(this.registry, LARGEST_STATE);
    return JSON.stringify(capture.table(capture.row("list", null, null, [instance])));
  }
}

module.exports = { JsHistoryRecorder };
