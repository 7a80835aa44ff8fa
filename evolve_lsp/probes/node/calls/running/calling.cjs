"use strict";
// Makes a case's calls, and takes each result to its end. These are generators that yield what
// must be awaited, so that code which awaits nothing runs in one piece.

const { JsEarlierResult } = require("../values/build.cjs");
const { isObject } = require("../values/table.cjs");
const { JsRaised } = require("./errors.cjs");

const MORE = Symbol("more");

/** An iterator's items, and how it ended: well, with `JsRaised`, or with `MORE` to come. */
class JsDrained {
  /** @param {boolean} isAsync */
  constructor(isAsync) {
    this.isAsync = isAsync;
    /** @type {unknown[]} */
    this.items = [];
    /** @type {JsRaised | typeof MORE | undefined} */
    this.end = undefined;
  }
}

/** A promise's value, or what it was rejected with as `JsRaised`. */
class Awaited {
  /** @param {unknown} value */
  constructor(value) {
    this.value = value;
  }
}

/** @param {any} value @returns {boolean} */
function isIterator(value) {
  const isIterable = Symbol.iterator in value || Symbol.asyncIterator in value;
  return isIterable && typeof value.next === "function";
}

/** @param {any} value @returns {boolean} */
function isPending(value) {
  return isObject(value) && (typeof value.then === "function" || isIterator(value));
}

/**
 * Whether a result is left as it is. An instance of the target may be an iterator, and is not drained.
 * @param {ModuleRegistry} registry @param {unknown} result @returns {boolean}
 */
function isSettled({ target, facts }, result) {
  return !isPending(result) || (facts.is_class && result instanceof target);
}

/** @param {any} iterator @param {number} take @returns {Work<JsDrained>} */
function* drain(iterator, take) {
  const drained = new JsDrained(!(Symbol.iterator in iterator));
  try {
    while (drained.items.length < take) {
      const next = drained.isAsync ? yield iterator.next() : iterator.next();
      if (next.done) return drained;
      drained.items.push(next.value);
    }
    drained.end = MORE;
  } catch (error) {
    drained.end = new JsRaised(error);
  }
  return drained;
}

/** @param {any} result @param {number} take @returns {Work<unknown>} */
function* settle(result, take) {
  if (!isPending(result)) return result;
  if (typeof result.then !== "function") return yield* drain(result, take);
  try {
    return new Awaited(yield* settle(yield result, take));
  } catch (error) {
    return new Awaited(new JsRaised(error));
  }
}

/**
 * @param {ModuleRegistry} registry @param {Step[]} steps @param {number} take
 * @param {unknown[]} made The results of earlier steps.
 * @returns {Work<unknown[]>} Each step's result, or what it `JsRaised`.
 */
function* perform(registry, steps, take, made = []) {
  const { target, facts } = registry;
  const results = [];
  for (const step of steps) {
    try {
      const result = (made[step.number] = call(target, facts.is_class, step, made));
      results.push(isSettled(registry, result) ? result : yield* settle(result, take));
    } catch (error) {
      results.push(new JsRaised(error));
    }
  }
  return results;
}

/** @param {any} target @param {boolean} isClass @param {Step} step @param {any[]} made @returns {any} */
function call(target, isClass, { how, name, self, args }, made) {
  const given = made.length
    ? args.map((each) => (each instanceof JsEarlierResult ? made[each.step] : each))
    : args;
  if (how === "entry") return isClass || name ? new target(...given) : target.apply(self, given);
  if (how === "hold") return undefined;
  if (how === "static") return target[name](...given);
  const [owner, ...rest] = given;
  if (how === "get") return owner[name];
  if (how === "set") return void (owner[name] = rest[0]);
  if (name === "[Symbol.iterator]") return elementsOf(owner);
  return how === "result" ? owner(...rest) : owner[name](...rest);
}

/** @param {Iterable<unknown>} iterable @returns {Generator<unknown>} */
function* elementsOf(iterable) {
  yield* iterable;
}

/** @param {unknown} result @returns {unknown} How the result ended, once awaited or drained. */
function endOf(result) {
  if (result instanceof Awaited) return endOf(result.value);
  return result instanceof JsDrained ? result.end : result;
}

/** @param {unknown[]} results @returns {JsRaised[]} */
function failures(results) {
  return results.map(endOf).filter((end) => end instanceof JsRaised);
}

module.exports = {
  Awaited,
  JsDrained,
  MORE,
  drain,
  endOf,
  failures,
  isPending,
  isSettled,
  perform,
  settle,
};
