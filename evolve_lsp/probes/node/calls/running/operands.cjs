"use strict";
// Logs the values that a call compares, looks up and matches, so that inputs can take them.

const { types } = require("node:util");
const { JsArgumentCapture } = require("../recording/argument_capture.cjs");
const { attempt } = require("../values/names.cjs");
const { BARE, classNameOf, isObject } = require("../values/table.cjs");
const { seededRandom } = require("./conditions.cjs");

const [MOST_OF_A_SLOT, MOST_OPERANDS, MOST_CONSTANTS] = [4, 200, 150];
const [MOST_KEYS, MOST_READ] = [12, 500];
const [LONGEST_TEXT, LONGEST_PATTERN, LONGEST_WORD, SHORTEST_SECRET] = [300, 4_000, 40, 6];
const CLASS_TAG = /^\[object (\w+)\]$/;
/** An example of each type that code may ask about, by its name in lower case. */
const EXAMPLES = new Map(
  Object.entries({
    ...{ string: "x", number: 2, boolean: true, bigint: 2n, object: { x: 1 }, array: [1] },
    ...{ date: new Date(1e12), regexp: /x/, error: new Error("x"), symbol: Symbol("x") },
    ...{ map: new Map([["x", 1]]), set: new Set([1]), buffer: Buffer.from("x") },
    ...{ uint8array: Uint8Array.of(1), function: new Function("return (x) => x")() },
  }),
);

class JsOperandLog {
  /** @param {JsLoadedTarget} version @param {number} salt Picks the keys that stand for a large table. */
  constructor(version, salt) {
    this.version = version;
    this.random = seededRandom(salt);
    this.settings = Object.values(process.env).map(String);
    /** @type {Map<number, number>} */
    this.counts = new Map();
    /** @type {[use: string, first: unknown, second: unknown][]} */
    this.rows = [];
    /** @type {Set<string>} The names of the types that were asked about. */
    this.types = new Set();
  }

  /** @param {number} slot @param {string} use The hook's word for the operation. @param {any} first @param {any} second @returns {void} */
  add(slot, use, first, second) {
    const count = this.counts.get(slot) ?? 0;
    if (count >= MOST_OF_A_SLOT || this.rows.length > MOST_OPERANDS) return;
    this.counts.set(slot, count + 1);
    if (use === "compare") this.addComparison(first, second);
    else if (use === "typeof") this.types.add(first).add(second);
    else if (use === "instanceof") this.types.add(second?.name);
    else if (use === "in") this.addLookup(second, first);
    else if (use === "property") this.addProperty(first, second);
    else if (use === "lookup" || isRecord(first)) this.addLookup(first, second);
  }

  /** @param {unknown} first @param {unknown} second @returns {void} */
  addComparison(first, second) {
    const [one, other] = [first, second].map(
      (each) => typeof each === "string" && CLASS_TAG.exec(each),
    );
    if (one && other) return void this.types.add(one[1]).add(other[1]);
    this.rows.push(["equal", first, second]);
    if (this.version.config.reads_characters && isCode(first) && isCode(second)) {
      this.rows.push(["equal", String.fromCharCode(first), String.fromCharCode(second)]);
    }
  }

  /** @param {unknown} holder @param {string} name @returns {void} */
  addProperty(holder, name) {
    const keys = isRecord(holder) && !(name in holder) ? keysOf(holder) : null;
    if (keys && keys.length <= MOST_KEYS) this.rows.push(["key", name, keys]);
  }

  /** @param {unknown} holder @param {unknown} key @returns {void} */
  addLookup(holder, key) {
    if (types.isRegExp(holder)) this.rows.push(["pattern", key, holder.source]);
    else if (types.isRegExp(key)) this.rows.push(["pattern", holder, key.source]);
    else if (typeof holder === "string") {
      if (typeof key === "string") this.rows.push(["part", holder, key]);
      if (!this.isSetting(holder))
        this.rows.push(["member", key, this.some([...holder.slice(0, MOST_READ)])]);
    } else {
      const keys = keysOf(holder);
      if (keys) this.rows.push(["member", key, this.some(keys)]);
      if (keys && keys.length <= MOST_KEYS) this.rows.push(["key", key, keys]);
    }
  }

  /** @param {unknown[]} keys @returns {unknown[]} */
  some(keys) {
    if (keys.length <= MOST_KEYS) return keys;
    return Array.from({ length: MOST_KEYS }, () => keys[Math.floor(this.random() * keys.length)]);
  }

  /** Lists what the module's tables and patterns hold, though no call may have consulted them. @returns {JsOperandLog["rows"]} */
  constants() {
    /** @type {JsOperandLog["rows"]} */
    const found = [];
    for (const { role, get } of this.version.variables) {
      const value = role === "used" || role === "added" ? attempt(get) : undefined;
      if (types.isRegExp(value)) found.push(["pattern", null, value.source]);
      for (const each of this.some(keysOf(value) ?? [value])) {
        const isWord = typeof each === "string" && each.length <= LONGEST_WORD;
        if (isWord || Number.isSafeInteger(each)) found.push(["constant", null, each]);
      }
    }
    return found.slice(0, MOST_CONSTANTS);
  }

  /** Returns the value if an input can take it, and null if not. @param {unknown} value @param {number} longest @returns {unknown} */
  kept(value, longest = LONGEST_TEXT) {
    if (typeof value === "string")
      return value.length > longest || this.isSetting(value) ? null : value;
    if (typeof value === "number") return Number.isFinite(value) ? value : null;
    const isNamed = !isRecord(value) && this.version.names.paths.has(value);
    return typeof value === "boolean" || types.isDate(value) || isNamed ? value : null;
  }

  /** Whether the text may hold a setting of the user's, which no input may show. @param {string} text @returns {boolean} */
  isSetting(text) {
    /** @param {string} each @returns {boolean} */
    const overlaps = (each) =>
      each.includes(text) || (each.length >= SHORTEST_SECRET && text.includes(each));
    if (text.length < SHORTEST_SECRET) return text.length > 1 && this.settings.includes(text);
    return this.settings.some(overlaps);
  }

  /** @returns {Row[]} */
  table() {
    this.settings.push(...Object.values(process.env).map(String)); // The call may have loaded some.
    const capture = new JsArgumentCapture(this.version);
    /** @param {string} use @param {unknown[]} pair @returns {[number]} */
    const link = (use, ...pair) => capture.append(capture.row("operands", use, null, pair));
    const links = [...this.rows, ...this.constants()].map(([use, first, second]) => {
      const isListed = (use === "member" || use === "key") && Array.isArray(second);
      const longest = use === "pattern" ? LONGEST_PATTERN : LONGEST_TEXT;
      const other = isListed ? second.map((each) => this.kept(each)) : this.kept(second, longest);
      return link(use, this.kept(first), other);
    });
    for (const name of this.types) {
      const example = typeof name === "string" ? EXAMPLES.get(name.toLowerCase()) : undefined;
      if (example !== undefined) links.push(link("type", null, example));
    }
    return capture.table(["list", null, null, links, null]);
  }
}

/** @param {unknown} value @returns {value is Record<string, unknown>} */
function isRecord(value) {
  const isPlain = isObject(value) && !types.isProxy(value) && value !== process.env;
  return isPlain && ["Object", BARE].includes(classNameOf(value));
}

/** @param {unknown} value @returns {value is number} */
function isCode(value) {
  return typeof value === "number" && Number.isInteger(value) && value >= 9 && value < 0xd800;
}

/** Lists a collection's keys without running any of its code. @param {unknown} holder @returns {unknown[] | null} */
function keysOf(holder) {
  if (isRecord(holder)) return Object.keys(holder).slice(0, MOST_READ);
  if (types.isProxy(holder)) return null;
  if (Array.isArray(holder))
    return Array.from({ length: Math.min(holder.length, MOST_READ) }, (_, at) => holder[at]);
  const kind = types.isMap(holder) ? Map : types.isSet(holder) ? Set : null;
  const keys = [];
  for (const key of kind?.prototype.keys.call(holder) ?? [])
    if (keys.push(key) === MOST_READ) break;
  return kind && keys;
}

module.exports = { JsOperandLog };
