"use strict";
// Makes a case's values from its table, laid out as a program's own would be:
// arrays are packed, and records of one kind share a shape.

const { types } = require("node:util");
const { BARE, HOLE, define, valueOfAtom } = require("./table.cjs");

const [WIDEST_RECORD, MOST_SHAPES] = [40, 200];
const ASYNC = /\basync\b|\bPromise\b|__awaiter/;
/** @type {Map<string, Function>} */
const makers = new Map();
/** @type {Map<string, Function>} */
const callbackMakers = new Map();
/** @type {Map<string, symbol>} */
const symbols = new Map();

/** The result of an earlier step. */
class JsEarlierResult {
  /** @param {number} step @param {number | null} part */
  constructor(step, part) {
    this.step = step;
    this.part = part;
  }
}

class JsCaseBuilder {
  /**
   * @param {Row[]} rows @param {ModuleRegistry} registry
   * @param {boolean} isWatched False for a call that is timed.
   * @param {boolean} countsArguments Whether to set `passesExtras`, which slows every callback.
   */
  constructor(rows, registry, isWatched, countsArguments = false) {
    this.isWatched = isWatched;
    this.countsArguments = countsArguments;
    /** Whether a callback was given more arguments than it names, as `map` gives an index. */
    this.passesExtras = false;
    /** @type {Map<unknown, () => number>} How many items each iterator has left. */
    this.iterators = new Map();
    /** Whether a callback was called while its earlier call was pending. */
    this.hasOverlap = false;
    this.rows = rows;
    this.registry = registry;
    /** @type {any[]} */
    this.values = new Array(rows.length);
    /** @type {number[]} Rows whose objects exist, and are yet to be filled. */
    this.unfilled = [];
    /** @type {Map<Function, {source: string, held: () => Record<string, any>}>} */
    this.callbacks = new Map();
    /** @type {Map<unknown, string>} The path by which the case gives each shared value. */
    this.refs = new Map();
  }

  /** @returns {Step[]} */
  steps() {
    return this.rows[0][3].map(([at]) => {
      const [, [how, name, positional, number], named, items, extra] = this.rows[at];
      const [keys, values] = [named ?? [], this.complete(items)];
      const hasThis = how === "entry" && keys[0] === "this";
      const args = inPosition(keys, values, [+hasThis, positional], this.registry.facts.parameters);
      const [scope] = this.complete([extra]);
      const self = hasThis ? values[0] : this.registry.holder;
      return { how, name, number, self, args, keys, values, scope };
    });
  }

  /** Builds values without recursion, since a linked list may be long. @param {any[]} items @returns {any[]} */
  complete(items) {
    const outer = this.unfilled;
    this.unfilled = [];
    const values = items.map((item) => this.value(item));
    for (const at of this.unfilled) this.fill(this.values[at], this.rows[at]);
    this.unfilled = outer;
    return values;
  }

  /** @param {any} item @returns {any} */
  value(item) {
    if (typeof item !== "object" || item === null) return item;
    if (item.length > 1) return valueOfAtom(item);
    return (this.values[item[0]] ??= this.create(item[0]));
  }

  /** @param {number} at @returns {any} */
  create(at) {
    const [kind, tag, keys, items] = this.rows[at];
    if (kind === "ref") {
      const found = this.registry.names.find(tag[1]);
      this.refs.set(found, tag[1]);
      return found;
    }
    if (kind === "made") return new JsEarlierResult(tag[0], tag[1]);
    if (kind === "bigint") return BigInt(this.value(items[0]));
    if (kind === "regexp") return new RegExp(tag[0], tag[1]);
    if (kind === "printed") return new (this.registry.classNamed(tag[0]))(tag[1]);
    if (kind === "symbol" && tag[0].startsWith("Symbol.")) return this.registry.names.find(tag[0]);
    if (kind === "symbol") return tag[1] ? Symbol.for(tag[0]) : once(symbols, tag[0], Symbol);
    if (kind === "history") return this.byHistory(tag[1], items);
    if (kind === "iter") return this.iterator(this.complete(items));
    if (kind === "function") return this.callback(tag[0], keys ?? [], at);
    if (kind === "list" && /\dArray$|ClampedArray$|ArrayBuffer$/.test(tag?.[1])) {
      const elements = items.map((item) => this.value(item));
      if (tag[1].endsWith("Buffer")) return Uint8Array.from(elements).buffer;
      return this.registry.classNamed(tag[1]).from(elements);
    }
    this.unfilled.push(at);
    const made = this.shell(this.rows[at]);
    const name = kind === "error" ? tag[0] : tag?.[1];
    if (!name || name[0] === "{") return made;
    const prototype = name === BARE ? null : this.registry.classNamed(name).prototype;
    return Object.setPrototypeOf(made, prototype);
  }

  /** @param {Row} row @returns {any} */
  shell([kind, tag, keys, items]) {
    if (kind === "list" || kind === "tuple") return items.slice();
    if (kind === "set") return new Set();
    if (kind === "error") return new Error(items[0]);
    if (kind === "dict" && tag && tag[1] !== BARE) return new Map();
    if (kind !== "dict" && kind !== "object") throw new Error(`a value of the kind ${kind}`);
    return record(keys ?? [], items);
  }

  /** @param {any} made @param {Row} row @returns {void} */
  fill(made, [kind, , keys, items, extra]) {
    if (kind === "function") {
      /** @type {any} */ (this.callbacks.get(made)).hold(items.map((item) => this.value(item)));
    } else if (kind === "set") {
      for (const item of items) Set.prototype.add.call(made, this.value(item));
    } else if (kind === "dict" && made instanceof Map) {
      const { set } = Map.prototype;
      keys?.forEach((key, at) => set.call(made, this.value(key), this.value(items[at])));
    } else if (kind !== "error") {
      for (let at = 0; at < items.length; at++) {
        if (typeof items[at] !== "object" || items[at] === null) continue;
        const [key, value] = [keys ? keys[at] : at, this.value(items[at])];
        if (value === HOLE) delete made[key];
        else made[key] = value;
      }
    }
    if (extra && this.rows[extra[0]][0] === "unlisted") this.defineAll(made, this.rows[extra[0]]);
    else if (extra) Object.assign(made, this.complete([extra])[0]);
  }

  /** @param {object} made @param {Row} row Properties that `Object.keys` leaves out. @returns {void} */
  defineAll(made, [, enumerables, keys, items]) {
    keys?.forEach((key, at) => {
      const [value, enumerable] = [this.value(items[at]), enumerables[at]];
      Object.defineProperty(made, this.value(key), {
        value,
        enumerable,
        writable: true,
        configurable: true,
      });
    });
  }

  /** @param {unknown[]} items @returns {Generator<unknown>} */
  iterator(items) {
    let read = 0;
    const made = (function* () {
      while (read < items.length) yield items[read++];
    })();
    this.iterators.set(made, () => items.length - read);
    return made;
  }

  /** Builds an object by the calls that made it. @param {string} name @param {[number][]} parts @returns {any} */
  byHistory(name, [[first], [rest]]) {
    const [, [, positional], keys, given] = this.rows[first];
    const { signatures } = this.registry.facts;
    const names = Object.hasOwn(signatures, "constructor") ? signatures["constructor"] : [];
    const options = inPosition(keys ?? [], this.complete(given), [0, positional], names);
    const made = new (this.registry.classNamed(name))(...options);
    for (const [at] of this.rows[rest][3]) {
      const [, [method], , items] = this.rows[at];
      const args = this.complete(items);
      if (method.startsWith("set ")) made[method.slice(4)] = args[0];
      else made[method](...args);
    }
    return made;
  }

  /** @param {string} source @param {string[]} names The variables that it closes over. @param {number} at @returns {Function} */
  callback(source, names, at) {
    const make = once(callbackMakers, `${names} ${source}`, () => callbackMaker(source, names));
    const [plain, held, hold] = make();
    const isWatched = this.countsArguments || (this.isWatched && ASYNC.test(source));
    const callback = isWatched ? this.watched(plain) : plain;
    this.callbacks.set(callback, /** @type {any} */ ({ source, held, hold }));
    this.unfilled.push(at);
    return callback;
  }

  /** @param {Function} callback @returns {Function} */
  watched(callback) {
    let pending = 0;
    const settled = () => pending--;
    return new Proxy(callback, {
      apply: (target, self, args) => {
        this.passesExtras ||= args.length > Math.max(1, target.length);
        const result = Reflect.apply(target, self, args);
        if (types.isPromise(result)) {
          if (pending++) this.hasOverlap = true;
          result.then(settled, settled);
        }
        return result;
      },
    });
  }
}

/**
 * Lists a call's arguments, with each one after the positional ones at the place of its name.
 * @param {string[]} keys @param {any[]} values @param {number[]} positional Their start and end.
 * @param {string[]} parameters @returns {any[]}
 */
function inPosition(keys, values, [start, end], parameters) {
  const args = values.slice(start, end);
  for (let at = end; at < keys.length; at++) args[parameters.indexOf(keys[at])] = values[at];
  return args;
}

/** @param {string} source @param {string[]} names @returns {Function} */
function callbackMaker(source, names) {
  const head = names.length ? `let ${names};` : "";
  const accessors = `() => ({${names}}), (all$) => ([${names}] = all$)`;
  /** @param {string} expression @returns {Function} */
  const maker = (expression) => new Function(`${head} return [${expression}, ${accessors}]`);
  try {
    return maker(source);
  } catch {
    return maker(`Object.values({${source}})[0]`); // The text of a method.
  }
}

/** Makes a plain object. Links are left as they are, to be filled in. @param {any[]} keys @param {any[]} items @returns {object} */
function record(keys, items) {
  const shape = keys.length > WIDEST_RECORD ? "" : keys.join("\0");
  let make = makers.get(shape);
  if (!make && shape && makers.size < MOST_SHAPES && keys.every(isFieldName)) {
    const fields = keys.map((key, at) => `${key}: items[${at}]`);
    makers.set(shape, (make = new Function("items", `return {${fields}}`)));
  }
  if (make) return make(items);
  /** @type {Record<string, any>} */
  const made = {};
  keys.forEach((key, at) => {
    if (key === "__proto__") define(made, key, items[at]);
    else made[key] = items[at];
  });
  return made;
}

/** @param {unknown} key @returns {boolean} */
function isFieldName(key) {
  return typeof key === "string" && /^[A-Za-z_$][\w$]*$/.test(key) && key !== "__proto__";
}

/** @template T @param {Map<string, T>} known @param {string} key @param {(key: string) => T} make @returns {T} */
function once(known, key, make) {
  if (!known.has(key)) known.set(key, make(key));
  return /** @type {T} */ (known.get(key));
}

module.exports = { JsCaseBuilder, JsEarlierResult };
