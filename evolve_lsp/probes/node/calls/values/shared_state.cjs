"use strict";
// State that lies outside the target's variables: in other modules, and in closures.

const { closedOver, sourceOf } = require("./inspection.cjs");
const { attempt } = require("./names.cjs");
const { JsStateSnapshot, isMemo } = require("./state.cjs");
const { BARE, classNameOf, isObject } = require("./table.cjs");

const DATA = ["Object", BARE, "Array", "Map", "Set"];
const [MOST_MEMBERS, MOST_FUNCTIONS] = [2_000, 6];
const PRIVATE = /(^|\.)_/;

/** The variables through which another module of the project shows its state. */
class ImportedState {
  /** @param {string} file @param {import("../registry.cjs").Variable[]} variables */
  constructor(file, variables) {
    this.file = file;
    this.variables = variables;
    const { parts } = new JsStateSnapshot(variables, MOST_MEMBERS, isForeign);
    const shown = parts.filter(({ path }) => !isMemo(path) && !PRIVATE.test(path));
    this.before = new Map(shown.map((part) => [part, part.now()]));
  }

  /** @returns {import("./state.cjs").Part[]} */
  changes() {
    const changed = [...this.before].filter(([part]) => part.hasChanged());
    return changed.filter(([part, before]) => !isSetUp(before, part.now())).map(([part]) => part);
  }
}

/** Whether an object is a library's. The project's own classes have hooks. @param {any} value @returns {boolean} */
function isForeign(value) {
  if (typeof value === "function") return true;
  return !DATA.includes(classNameOf(value)) && !sourceOf(value.constructor).includes("__evolve");
}

/** Whether a change only builds what is needed, or keeps a private note. @param {any} before @param {any} after @returns {boolean} */
function isSetUp(before, after) {
  if (before === null || before === undefined) return isObject(after);
  if (!isObject(after) || [before, after].some((each) => classNameOf(each) !== "Object"))
    return false;
  return Object.keys({ ...before, ...after }).every(
    (key) =>
      Object.is(before[key], after[key]) ||
      PRIVATE.test(key) ||
      isMemo(key) ||
      (key in before && (before[key] ?? null) === null && isObject(after[key])),
  );
}

/**
 * Finds the collections that wrapped functions close over, so that they can be emptied.
 * @param {unknown[]} wrapped @param {Map<unknown, string>} named What the module's own names lead to.
 * @returns {import("../registry.cjs").Variable[]}
 */
function closureVariables(wrapped, named) {
  const functions = wrapped.filter((each) => typeof each === "function");
  /** @type {import("../registry.cjs").Variable[]} */
  const found = [];
  for (const each of functions) {
    const held = attempt(() => closedOver(each, new Set(sourceOf(each).match(/[\w$]+/g))));
    for (const [name, value] of Object.entries(held ?? {})) {
      if (!isObject(value) || named.has(value)) continue;
      if (typeof value === "function") {
        if (functions.length < MOST_FUNCTIONS) functions.push(value);
      } else if (!Object.values(value).some((member) => typeof member === "function")) {
        found.push({
          name: `a closure's cache (${name})`,
          role: "added",
          get: () => value,
          set: undefined,
        });
      }
    }
  }
  return found;
}

module.exports = { ImportedState, closureVariables };
