"use strict";
// Captures all that a case returned and did, for comparison. It never refuses a value.

const { types } = require("node:util");
const { JsEarlierResult } = require("../values/build.cjs");
const { JsCapture, unlistedProperties } = require("../values/capture.cjs");
const { hasPrivateMembers, privateFields } = require("../values/inspection.cjs");
const { attempt } = require("../values/names.cjs");
const { isMemo } = require("../values/state.cjs");
const { Awaited, JsDrained, MORE, drain, isPending } = require("./calling.cjs");
const { JsRaised } = require("./errors.cjs");

const MOST_INSPECTIONS = 12;
/** @type {WeakMap<object, unknown>} What each iterator gave, since an outcome may be captured twice. */
const drained = new WeakMap();

class JsOutcomeCapture extends JsCapture {
  /**
   * @param {JsLoadedTarget} version
   * @param {import("../values/build.cjs").JsCaseBuilder[]} builders
   * @param {number} take @param {number} limit
   */
  constructor(version, builders, take, limit) {
    super(version, limit);
    this.watched = version.config.watched;
    this.take = take;
    this.inspections = 0;
    this.callbacks = new Map(builders.flatMap((builder) => [...builder.callbacks]));
    this.refs = new Map(builders.flatMap((builder) => [...builder.refs]));
    this.iterators = new Map(builders.flatMap((builder) => [...builder.iterators]));
    /** Whether the rewrite may keep a cache under a symbol of its own. */
    this.allowsCache = false;
  }

  /**
   * @param {Step[]} steps @param {unknown[]} results
   * @param {Record<string, unknown>} effects @param {Record<string, unknown>} [hiddenState]
   * @returns {Row[]} A table of the results, the arguments afterwards, the state and the effects.
   */
  outcome(steps, results, effects, hiddenState = {}) {
    const parts = [this.append(this.row("results", null, null, results))];
    this.flush();
    const given = steps.map(({ keys, values }) =>
      this.append(this.row("arguments", null, keys, values)),
    );
    parts.push(this.append(["steps", null, null, given, null]));
    const state = { ...hiddenState };
    for (const { path, now } of this.registry.state.changes()) {
      state[path] = isMemo(path) ? { contents: now() } : now();
    }
    for (const [kind, fields] of Object.entries({ state, effects })) {
      parts.push(this.append(this.keyed(kind, null, fields)));
    }
    return this.table(["outcome", null, null, parts, null]);
  }

  /** @param {any} value @returns {Row} */
  describe(value) {
    const path = typeof value === "object" && this.registry.state.paths.get(value);
    if (path) return this.row("shared", path);
    if (this.iterators.has(value))
      return this.row("rest", null, null, [this.iterators.get(value)?.()]);
    if (value === MORE) return this.row("opaque", "more");
    if (value instanceof JsEarlierResult) return this.row("made", [value.step, value.part]);
    if (value instanceof Awaited) return this.row("promise", null, null, [value.value]);
    if (value instanceof JsDrained) {
      const end = /** @type {any} */ (value.end);
      return this.row("iter", value.isAsync ? "async iterator" : null, null, value.items, end);
    }
    if (!(value instanceof JsRaised)) return super.describe(value);
    const isError = types.isNativeError(value.error) || value.error instanceof Error;
    if (isError) return this.error("raised", value.error);
    return this.row("raised", [value.name], null, [value.error]);
  }

  /** @param {any} value @param {string} name @returns {Row} */
  instance(value, name) {
    const { facts, target } = this.registry;
    if (!facts.is_class || !(value instanceof target)) return super.instance(value, name);
    // A rewritten class may keep its state in any form, so only what others read counts.
    const view = this.watched.map((key) => attempt(() => value[key]));
    return this.row("object", ["", name, ""], this.watched, view);
  }

  /** @param {any} value @returns {Record<string, any>} */
  fieldsOf(value) {
    const fields = { ...super.fieldsOf(value), ...this.unlisted(value) };
    const isRead = Object.keys(fields).some((key) => key[0] === "#");
    // A class from another file has no readers, and the inspector is slow.
    if (isRead || !hasPrivateMembers(value) || ++this.inspections > MOST_INSPECTIONS) return fields;
    return { ...fields, ...attempt(() => privateFields(value)) };
  }

  /** @param {any} value @param {string[] | null} tag @returns {Row} */
  record(value, tag) {
    const unlisted = this.unlisted(value);
    return super.record(unlisted ? { ...value, ...unlisted } : value, tag);
  }

  /** Names the properties that `Object.keys` leaves out. @param {object} value @returns {Record<string, unknown> | null} */
  unlisted(value) {
    const { variables } = this.registry;
    const entries = unlistedProperties(value).flatMap(({ key, value: item }) => {
      const added = this.allowsCache ? variables.filter(({ role }) => role === "added") : [];
      if (added.some(({ get }) => attempt(get) === key)) return [];
      const name = String(key);
      return [
        [
          typeof key === "symbol"
            ? `[${name}]`
            : name[0] === "_"
              ? name
              : `${name} (not enumerable)`,
          item,
        ],
      ];
    });
    return entries.length ? Object.fromEntries(entries) : null;
  }

  /** @param {Function} value @returns {Row} */
  callable(value) {
    const given = this.callbacks.get(value);
    // A callback's effects show in the variables that it holds.
    if (given) return this.keyed("function", [given.source], given.held());
    // The versions may have different names for a function, so one that was given keeps that name.
    const givenAs = this.refs.get(value);
    if (givenAs) return this.ref(givenAs);
    const path = this.registry.names.paths.get(value);
    const variable = this.registry.variables.find(({ name }) => name === path);
    return path && variable?.role !== "added" ? this.ref(path) : super.callable(value);
  }

  /** @param {any} value @param {string} name @returns {Row} */
  uncopyable(value, name) {
    if (types.isBoxedPrimitive(value)) return this.row("printed", [name, value.toString()]);
    if (!(Symbol.iterator in value && isPending(value))) return super.uncopyable(value, name);
    if (!drained.has(value)) drained.set(value, drain(value, this.take).next().value);
    return this.describe(drained.get(value));
  }
}

module.exports = { JsOutcomeCapture };
