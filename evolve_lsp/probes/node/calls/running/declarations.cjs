"use strict";
// What the project declares about inputs: defaults, types, literals, methods and subclasses.

const { EventEmitter } = require("node:events");
const { importFile } = require("../../loading/load.cjs");
const { JsArgumentCapture } = require("../recording/argument_capture.cjs");
const { sourceOf } = require("../values/inspection.cjs");
const { attempt } = require("../values/names.cjs");
const { classNameOf, isObject } = require("../values/table.cjs");

const LARGEST = 5_000;
const PARAMETERS = /^[^(]*\(([^)]*)/;
const NATIVE = /\[native code\]\s*\}$/;

class DeclarationCapture extends JsArgumentCapture {
  /** @param {JsLoadedTarget} version */
  constructor(version) {
    super(version);
    this.room = LARGEST;
    /** @type {Set<unknown>} */
    this.tuples = new Set();
  }

  /** @param {any} value @returns {Row} */
  describe(value) {
    if (this.tuples.has(value)) return this.row("tuple", null, null, value);
    // The search can vary the copy of a constant, but not its name.
    const isRecord = isObject(value) && classNameOf(value) === "Object";
    return super.describe(isRecord ? { ...value } : value);
  }
}

/** @param {JsLoadedTarget} version @param {DeclarationQuery} query @returns {DeclaredValue[]} */
function declaredValues(version, { expressions }) {
  const known = Object.fromEntries(version.variables.map(({ name, get }) => [name, attempt(get)]));
  /** @type {[string, DeclaredValue["origin"], string][]} */
  const sources = [...version.config.declared];
  for (const [column, texts] of Object.entries(expressions)) {
    for (const text of texts) sources.push([column, "example", text]);
  }
  version.effects.listen();
  return sources.flatMap(([column, origin, text]) => {
    const capture = new DeclarationCapture(version);
    /** @param {unknown[]} items @returns {unknown[]} */
    const tuple = (items) => (capture.tuples.add(items), items);
    const rows = attempt(() => {
      const scope = origin === "default" ? known : {};
      const make = new Function("known$", "tuple$", `with (known$) return (${text});`);
      return capture.call(["entry", "", 0], [], [make(scope, tuple)]);
    });
    return rows && !capture.obstacle ? [{ column, origin, case: rows }] : [];
  });
}

/** Makes the classes that these files export known by name. @param {JsLoadedTarget} version @param {string[]} files @returns {Promise<void>} */
async function importClasses(version, files) {
  for (const file of files) {
    const exported = await importFile(file).catch(() => ({}));
    for (const each of [exported, ...Object.values(exported ?? {})]) {
      if (typeof each === "function" && !version.classes.has(each.name))
        version.classes.set(each.name, each);
    }
  }
}

/** @param {JsLoadedTarget} version @param {ClassQuery} query @returns {Promise<ClassDescription[]>} */
async function describeClasses(version, { classes, files }) {
  await importClasses(version, files);
  const known = new Set([...version.classes.values(), ...version.names.paths.keys()]);
  return classes.map(([, name]) => {
    const kind = version.classNamed(name);
    const below = [...known].filter((each) => overrides(each, kind));
    /** @param {Function} each @returns {[string, string]} */
    const place = (each) => ["", each.name];
    const inheriting = below.filter((each) => !setsUpItself(each, kind));
    // An object with a history is made by its constructor, which must take the same arguments.
    const alike = below.filter((each) => !/\bconstructor\s*\(/.test(sourceOf(each)));
    return {
      methods: methodsOf(version, kind),
      subclasses: alike.map(place),
      inheriting: inheriting.map(place),
      ready_made: below.filter((each) => !alike.includes(each) && !each.length).map(place),
    };
  });
}

/** Lists the prototypes from a class's own up to the first that is Node's or `last`. @param {any} kind @param {unknown} [last] @returns {any[]} */
function prototypesOf(kind, last = EventEmitter.prototype) {
  const found = [];
  for (let at = kind?.prototype; at && at !== last; at = Object.getPrototypeOf(at)) {
    if (!NATIVE.test(sourceOf(at.constructor))) found.push(at);
  }
  return found;
}

/** @param {any} below @param {any} kind @returns {boolean} */
function overrides(below, kind) {
  if (
    typeof below !== "function" ||
    !Object.prototype.isPrototypeOf.call(kind.prototype, below.prototype)
  )
    return false;
  const names = prototypesOf(below, kind.prototype).flatMap(Object.getOwnPropertyNames);
  return names.some((name) => name !== "constructor" && name in kind.prototype);
}

/** Whether a subclass gives its objects more than the class does. @param {any} below @param {any} kind @returns {boolean} */
function setsUpItself(below, kind) {
  return prototypesOf(below, kind.prototype).some((prototype) => {
    const members = Object.values(Object.getOwnPropertyDescriptors(prototype));
    const methods = members.flatMap(({ value, get, set }) => [value, get, set]);
    const texts = methods.filter((each) => each !== prototype.constructor).map(sourceOf);
    const rest = texts.reduce(
      (text, each) => text.replace(each, ""),
      sourceOf(prototype.constructor),
    );
    return /\bconstructor\b|=|#/.test(rest) || !rest.startsWith("class");
  });
}

/** @param {JsLoadedTarget} version @param {any} kind @returns {ClassDescription["methods"]} */
function methodsOf({ config }, kind) {
  const members = prototypesOf(kind).reverse().map(Object.getOwnPropertyDescriptors);
  /** @type {ClassDescription["methods"]} */
  const found = [];
  for (const [name, { value, get }] of Object.entries(Object.assign({}, ...members))) {
    if (name === "constructor" || name[0] === "_" || config.hidden_members.includes(name)) continue;
    if (get) found.push(["get", name, []]);
    if (typeof value !== "function") continue;
    const written = PARAMETERS.exec(sourceOf(value))?.[1].split(",") ?? [];
    found.push(["method", name, written.slice(0, value.length).map((each) => each.trim())]);
  }
  if (Symbol.iterator in (kind.prototype ?? {})) found.push(["method", "[Symbol.iterator]", []]);
  return found;
}

module.exports = { declaredValues, describeClasses, importClasses };
