"use strict";
// Captures a call so that another process can make it again, or says what prevents that.

// These functions are taken at once, before a test can replace them.
const { appendFileSync } = require("node:fs");
const { randomUUID } = require("node:crypto");
const now = process.hrtime.bigint;

const path = require("node:path");
const { JsCapture, JsTooLarge, unlistedProperties } = require("../values/capture.cjs");
const { builtInPath } = require("../values/names.cjs");
const { isObject } = require("../values/table.cjs");
const { closedOver, hasPrivateMembers, sourceOf } = require("../values/inspection.cjs");

const [LARGEST, MOST_FUNCTIONS] = [400_000, 25];
const [CUTS, CHARACTERS] = [[Infinity, 2_000, 200, 20], 10];
const WORD = /(?<![\w$])[A-Za-z_$][\w$]*/g;
const VARIABLE = /(?<![\w$]|[^.]\.)[A-Za-z_$][\w$]*/g;
const CONSTRUCTOR = /(?:\bconstructor|^function[^(]*)\s*\(([^]*?)\)\s*\{/;
const NATIVE = /\{\s*\[native code\]\s*\}$/;
/** How `mockResolvedValue` and `mockRejectedValue` reach `Promise`. */
const JEST_GLOBAL = /\bthis\._environmentGlobal\./g;
const SPY = "(...args) => void calls.push(args)";

class JsArgumentCapture extends JsCapture {
  /**
   * @param {ModuleRegistry} registry
   * @param {(instance: object) => Row[][] | undefined} [historyOf]
   * @param {Map<unknown, [number, number | null]>} [made] The results of earlier steps.
   */
  constructor(registry, historyOf = () => undefined, made = new Map()) {
    super(registry, LARGEST);
    this.historyOf = historyOf;
    this.made = made;
    this.functions = 0;
    /** How many entries of a collection are kept. */
    this.longest = Infinity;
    /** @type {string | null} Names the first value that has no copy. */
    this.obstacle = null;
  }

  /**
   * @param {[how: string, name: string, number: number]} tag
   * @param {string[]} names @param {any[]} values @param {Record<string, unknown>} [scope]
   * @returns {Row[]} A case of one step.
   */
  call([how, name, number], names, values, scope = {}) {
    const keys = values.map((_, at) => names[at] ?? `argument${at + 1}`);
    const step = this.row("step", [how, name, values.length, number], keys, values);
    if (Object.keys(scope).length) {
      // The values are copied, since the variable's own object would be written as its name.
      const items = Object.values(scope).map((value) =>
        this.registry.names.paths.has(value) && typeof value === "object"
          ? this.append(super.describe(value))
          : this.add(value),
      );
      step[4] = this.append(["object", ["", "{}", "record", []], Object.keys(scope), items, null]);
    }
    return this.table(["case", null, null, [this.append(step)], null]);
  }

  /** @param {any} value @returns {any} */
  add(value) {
    const most = Math.max(CHARACTERS * this.longest, 1_000);
    const isText = typeof value === "string" || Buffer.isBuffer(value);
    if (!isText || value.length <= most) return super.add(value);
    return super.add(value.slice(0, value.lastIndexOf("\n", most) + 1 || most));
  }

  /**
   * @param {string} kind @param {any} tag @param {any[] | null} [keys]
   * @param {ArrayLike<any>} [items] @param {object} [extra] @returns {Row}
   */
  row(kind, tag, keys = null, items = [], extra = undefined) {
    const isLong = ["list", "set", "dict"].includes(kind) && items.length > this.longest;
    if (!isLong) return super.row(kind, tag, keys, items, extra);
    const start = Array.prototype.slice.call(items, 0, this.longest);
    return super.row(kind, tag, keys && keys.slice(0, this.longest), start, extra);
  }

  /** @param {any} value @returns {Row} */
  describe(value) {
    const [made, name] = [this.made.get(value), this.registry.names.paths.get(value)];
    if (made) return this.row("made", made);
    return name ? this.ref(name) : super.describe(value);
  }

  /** @param {any[]} members @param {string} name @returns {Row} */
  set(members, name) {
    return this.row("set", name === "Set" ? null : ["", name], null, members);
  }

  /** @param {any} value @param {string} name @returns {Row} */
  instance(value, name) {
    // Node's own objects, and a DOM's, keep their workings under symbols.
    if (Object.getOwnPropertySymbols(value).some((key) => isObject(value[key]))) {
      return this.uncopyable(value, name);
    }
    const [isPrivate, history] = [hasPrivateMembers(value), this.historyOf(value)];
    if (history && (isPrivate || Object.values(value).some(isBound))) {
      return this.byHistory(name, history);
    }
    if (isPrivate) return this.uncopyable(value, `${name} with private members`);
    const keys = Object.keys(value);
    /** @type {string[]} */
    const parameters = CONSTRUCTOR.exec(sourceOf(value.constructor))?.[1].match(WORD) ?? [];
    const free = keys.filter((key) => parameters.includes(key.replace(/^_/, "")));
    const tag = ["", name, free.length === keys.length ? "record" : "", free];
    return this.withUnlisted(this.keyed("object", tag, value, keys), value);
  }

  /** @param {any} value @param {string[] | null} tag @returns {Row} */
  record(value, tag) {
    return this.withUnlisted(super.record(value, tag), value);
  }

  /** Puts the properties that are not listed into the row's extra, where no search varies them. @param {Row} row @param {object} value @returns {Row} */
  withUnlisted(row, value) {
    const found = unlistedProperties(value).filter((each) => typeof each.value !== "function");
    if (!found.length) return row;
    const [keys, items] = [found.map((each) => each.key), found.map((each) => each.value)];
    row[4] = this.append(
      this.row(
        "unlisted",
        found.map((each) => each.enumerable),
        keys,
        items,
      ),
    );
    return row;
  }

  /** @param {string} name @param {Row[][]} history @returns {Row} */
  byHistory(name, history) {
    const [first, ...rest] = history.map((rows) => this.grafted(rows));
    const calls = this.append(["list", null, null, rest, null]);
    return ["history", ["", name], ["made", "calls"], [first, calls], null];
  }

  /** Takes in another table's one step, as a call. @param {Row[]} rows @returns {[number]} */
  grafted(rows) {
    const offset = this.spend(rows.length, this.rows.length - 1);
    /** @param {any} item @returns {any} */
    const moved = (item) => (Array.isArray(item) && item.length === 1 ? [item[0] + offset] : item);
    for (const [kind, tag, keys, items, extra] of rows.slice(1)) {
      /** @type {[string, any]} */
      const head = kind === "step" ? ["call", tag.slice(1, 3)] : [kind, tag];
      this.append([...head, keys && keys.map(moved), items.map(moved), moved(extra)]);
    }
    return moved(rows[0][3][0]);
  }

  /** @param {any} value @returns {Row} */
  callable(value) {
    if (value._isMockFunction) {
      const answer = value.getMockImplementation();
      return answer ? this.callable(answer) : this.row("function", [SPY], ["calls"], [[]]);
    }
    const source = sourceOf(value).replace(JEST_GLOBAL, "");
    if (NATIVE.test(source)) {
      const name = builtInPath(value);
      return name ? this.ref(name) : this.uncopyable(value, "bound or mocked function");
    }
    if (++this.functions > MOST_FUNCTIONS)
      return this.uncopyable(value, "callback that uses much other code");
    const held = closedOver(value, new Set(source.match(VARIABLE)));
    const words = new Set(source.match(WORD));
    const values = Object.values(held).map((each) => narrowed(each, words));
    return this.row("function", [source], Object.keys(held), values);
  }

  /** @param {any} value @param {string} name @returns {Row} */
  uncopyable(value, name) {
    this.obstacle ??= `${/^[AEIOU]/i.test(name) ? "an" : "a"} ${name}`;
    return super.uncopyable(value, name);
  }
}

/** Whether a function is tied to its object, as only a constructor can do. @param {unknown} value @returns {boolean} */
function isBound(value) {
  return NATIVE.test(sourceOf(value)) || /\b_?this\b/.test(sourceOf(value));
}

/** Narrows an imported module to what a callback names. @param {any} value @param {Set<string>} words @returns {unknown} */
function narrowed(value, words) {
  if (!isObject(value) || !(value.__esModule || value[Symbol.toStringTag] === "Module"))
    return value;
  const used = Object.keys(value).filter((key) => words.has(key));
  return Object.fromEntries(used.map((key) => [key, value[key]]));
}

/**
 * Captures a call whole if it fits, and otherwise with ever shorter collections and texts.
 * @param {() => JsArgumentCapture} start @param {(capture: JsArgumentCapture) => Row[]} capturing
 * @returns {[JsArgumentCapture, Row[]]}
 */
function fitted(start, capturing) {
  for (const longest of CUTS) {
    const capture = Object.assign(start(), { longest });
    try {
      return [capture, capturing(capture)];
    } catch (error) {
      if (!(error instanceof JsTooLarge)) throw error;
    }
  }
  throw new JsTooLarge();
}

/** The file in which one module's calls are left for the driver. */
class CallLog {
  /** @param {string} folder */
  constructor(folder) {
    this.file = path.join(folder, `${now()}-${randomUUID()}`);
  }

  /** @param {RecordedCall} call @returns {void} */
  append(call) {
    appendFileSync(this.file, `${JSON.stringify(call)}\n`);
  }
}

/**
 * @param {Row[]} rows @param {string | null} uncopyable
 * @param {ObjectHistory | null} history @param {boolean} isCut @returns {RecordedCall}
 */
function recordedCall(rows, uncopyable = null, history = null, isCut = false) {
  return {
    case: rows,
    call_id: { test: "", number: 0 },
    history,
    is_portable: !uncopyable,
    uncopyable,
    module: null,
    import_path: [],
    is_cut: isCut,
  };
}

module.exports = { CallLog, JsArgumentCapture, fitted, recordedCall };
