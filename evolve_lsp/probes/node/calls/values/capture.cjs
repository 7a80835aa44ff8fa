"use strict";
// Turns values into a table. It copes with cycles, and with values from another realm.

const { types } = require("node:util");
const { BARE, HOLE, classNameOf, numberAtom } = require("./table.cjs");

/** How Node quotes the call of a hook in an error's message. */
const HOOK = /__evolve\.trace\.\w+\(\.\.\.\)/g;
const [FIRST_DATE, LAST_DATE] = [-62e12, 25e13];
const OPAQUE_TAG = / (Iterator|Helper)$|Generator$|^(WeakRef|DataView|Intl\..*)$/;
/** Node's own objects keep their workings under symbols that are named so. */
const NODES_SYMBOL = /^k[A-Z]|^(nodejs|events|async|trigger|shapeMode|refed|handle|state|owner)/;
const PRINTED = ["URL", "URLSearchParams"];

class JsTooLarge extends Error {}

/** A subclass says what becomes of functions, instances, and things with no copy. */
class JsCapture {
  /** @param {ModuleRegistry} registry @param {number} limit */
  constructor(registry, limit) {
    this.registry = registry;
    this.room = limit;
    /** @type {any[]} */
    this.rows = [null];
    /** @type {Map<unknown, [number]>} */
    this.links = new Map();
    /** @type {[number, unknown][]} */
    this.queue = [];
  }

  /** @param {Row} root @returns {Row[]} */
  table(root) {
    this.flush();
    this.rows[0] = root;
    return this.rows;
  }

  /** Describes what was added, as it is now. @returns {void} */
  flush() {
    for (const [index, value] of this.queue) this.rows[index] = this.describe(value);
    this.queue = [];
  }

  /** @param {any} value @returns {any} An atom or a link. */
  add(value) {
    if (typeof value === "number") return numberAtom(value);
    if (typeof value === "string") return this.spend(value.length >> 4, value);
    if (value === null || typeof value === "boolean") return value;
    if (value === undefined || value === HOLE) return [value ? "hole" : "undefined", null];
    if (typeof value === "bigint") {
      return this.append(["bigint", null, null, [["digits", value.toString(16)]], null]);
    }
    if (types.isDate(value) && +value > FIRST_DATE && +value < LAST_DATE) return ["date", +value];
    if (Buffer.isBuffer(value)) {
      return this.spend(value.length >> 4, ["bytes", value.toString("latin1")]);
    }
    let link = this.links.get(value);
    if (!link) {
      this.links.set(value, (link = this.append(null)));
      this.queue.push([link[0], value]);
    }
    return link;
  }

  /** @template T @param {number} amount @param {T} result @returns {T} */
  spend(amount, result) {
    this.room -= amount;
    if (this.room < 0) throw new JsTooLarge();
    return result;
  }

  /** @param {Row | null} row @returns {[number]} */
  append(row) {
    return [this.rows.push(row) - 1];
  }

  /**
   * @param {string} kind @param {any} tag @param {any[] | null} [keys]
   * @param {ArrayLike<any>} [items] @param {object} [extra] @returns {Row}
   */
  row(kind, tag, keys = null, items = [], extra = undefined) {
    this.spend(items.length + 1, null);
    const added = [];
    for (let at = 0; at < items.length; at++) added.push(this.add(at in items ? items[at] : HOLE));
    return [kind, tag, keys && keys.map((key) => this.add(key)), added, this.add(extra ?? null)];
  }

  /** @param {string} kind @param {any} tag @param {Record<string, any>} fields @returns {Row} */
  keyed(kind, tag, fields, keys = Object.keys(fields)) {
    const items = keys.map((key) => fields[key]);
    return this.row(kind, tag, keys, items);
  }

  /** @param {string} path @returns {Row} */
  ref(path) {
    return this.row("ref", ["", path, []]);
  }

  /** @param {any} value @returns {Row} */
  describe(value) {
    if (typeof value === "symbol") {
      return this.row("symbol", [value.description ?? "", Symbol.keyFor(value) !== undefined]);
    }
    if (typeof value === "function") return this.callable(value);
    const name = classNameOf(value);
    /** @param {string} usual @returns {string[] | null} */
    const tag = (usual) => (name === usual ? null : ["", name]);
    if (Array.isArray(value)) {
      return this.row("list", tag("Array"), null, value, namedProperties(value));
    }
    if (types.isTypedArray(value)) return this.row("list", ["", name], null, value);
    if (types.isAnyArrayBuffer(value))
      return this.row("list", ["", name], null, new Uint8Array(value));
    if (types.isMap(value)) {
      const [keys, items] = [Map.prototype.keys.call(value), Map.prototype.values.call(value)];
      return this.row("dict", ["", name], [...keys], [...items], ownProperties(value));
    }
    if (types.isSet(value)) return this.set([...Set.prototype.values.call(value)], name);
    if (types.isRegExp(value)) return this.row("regexp", [value.source, value.flags]);
    if (types.isDate(value)) return this.row("printed", ["Date", value.toJSON() ?? "invalid"]);
    if (PRINTED.includes(name)) return this.row("printed", [name, String(value)]);
    if (types.isNativeError(value)) return this.error("error", value);
    if (hasHiddenContents(value)) return this.uncopyable(value, name);
    if (name !== "Object" && name !== BARE) return this.instance(value, name);
    return this.record(value, tag("Object"));
  }

  /** @param {any} value A plain object. @param {string[] | null} tag @returns {Row} */
  record(value, tag) {
    return this.keyed("dict", tag, value);
  }

  /** Leaves out an error's fields that hold text, which are as free as its message. @param {string} kind @param {any} error @returns {Row} */
  error(kind, error) {
    const fields = Object.entries(error).filter(
      ([key, value]) => key === "code" || (key[0] !== "_" && typeof value !== "string"),
    );
    const extra = fields.length ? Object.fromEntries(fields) : undefined;
    const message = String(error.message).replace(HOOK, "(intermediate value)").slice(0, 300);
    return this.row(kind, [classNameOf(error)], null, [message], extra);
  }

  /** Reads an object's fields, and its private ones where that is possible. @param {any} value @returns {Record<string, any>} */
  fieldsOf(value) {
    return { ...Object.fromEntries(Object.entries(value)), ...this.registry.privatesOf(value) };
  }

  /** @param {any[]} members @param {string} name @returns {Row} */
  set(members, name) {
    return this.row("list", ["", name], null, members);
  }

  /** @param {any} value @param {string} name @returns {Row} */
  instance(value, name) {
    return this.keyed("object", ["", name, ""], this.fieldsOf(value));
  }

  /** @param {Function} _value @returns {Row} */
  callable(_value) {
    return this.row("opaque", "function");
  }

  /** @param {any} _value @param {string} name @returns {Row} */
  uncopyable(_value, name) {
    return this.row("opaque", name);
  }
}

/** @param {any} value @returns {boolean} */
function hasHiddenContents(value) {
  const isWeak = types.isWeakMap(value) || types.isWeakSet(value);
  const isBuiltIn = OPAQUE_TAG.test(String(value[Symbol.toStringTag]));
  return isWeak || isBuiltIn || types.isPromise(value) || types.isBoxedPrimitive(value);
}

/** @param {object} value @returns {object | undefined} */
function ownProperties(value) {
  return Object.keys(value).length ? { ...value } : undefined;
}

/**
 * Reads a short array's properties that are not elements, but not what a match adds to its result.
 * @param {any[]} array @returns {object | undefined}
 */
function namedProperties(array) {
  const keys = array.length > 64 || "input" in array ? [] : Object.keys(array);
  if (!keys.length || /^\d+$/.test(keys[keys.length - 1])) return undefined;
  return Object.fromEntries(Object.entries(array).filter(([key]) => !/^\d+$/.test(key)));
}

/**
 * Lists the data that `Object.keys` leaves out: under symbols, or not enumerable.
 * @param {object} value @returns {{key: string | symbol, value: unknown, enumerable?: boolean}[]}
 */
function unlistedProperties(value) {
  const keys = Reflect.ownKeys(value);
  if (keys.length === Object.keys(value).length || types.isModuleNamespaceObject(value)) return [];
  const isPlain = ["Object", BARE].includes(classNameOf(value));
  return keys
    .map((key) => ({ value: undefined, ...Object.getOwnPropertyDescriptor(value, key), key }))
    .filter(({ key, enumerable }) =>
      typeof key === "string"
        ? !enumerable
        : isPlain || !NODES_SYMBOL.test(String(key.description)),
    )
    .filter((each) => "writable" in each);
}

module.exports = { JsCapture, JsTooLarge, unlistedProperties };
