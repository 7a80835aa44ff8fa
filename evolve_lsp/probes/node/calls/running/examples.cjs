"use strict";
// Calls that no test made: from a workload's `make_inputs`, and from type annotations.

const { createRequire } = require("node:module");
const path = require("node:path");
const { importFile } = require("../../loading/load.cjs");
const { Journal } = require("../recording/journal.cjs");
const { Portable } = require("../recording/portable.cjs");
const { attempt } = require("../values/names.cjs");
const { Late, within } = require("./deadline.cjs");

/** @typedef {import("./subject.cjs").Subject} Subject */

const IMPORT = /^[ \t]*import\s+(?!type\b)([^'";]+?)\s+from\s*(['"][^'"]+['"]);?/gm;
const EXPORT =
  /^([ \t]*)export\s+(?:default\s+)?(?=function|const|let|var|class|async)|^[ \t]*export\s*\{[^}]*\};?/gm;
/** @type {Map<string, Function>} */
const generators = new Map();

/** Seeded, and callable like `Math.random`. @param {number} seed @returns {Function} */
function randomOf(seed) {
  let state = seed >>> 0;
  /** @returns {number} */
  const random = () => {
    state = (state + 0x9e3779b9) >>> 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    const again = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((again ^ (again >>> 16)) >>> 0) / 2 ** 32;
  };
  /** @param {number} low @param {number} high Included. @returns {number} */
  const int = (low, high) => low + Math.floor(random() * (high - low + 1));
  /** @template T @param {ArrayLike<T>} items @returns {T} */
  const choice = (items) => items[int(0, items.length - 1)];
  /** @template T @param {T[]} items @returns {T[]} */
  const shuffle = (items) => {
    for (let at = items.length - 1; at > 0; at--) {
      const other = int(0, at);
      [items[at], items[other]] = [items[other], items[at]];
    }
    return items;
  };
  return Object.assign(random, { random, int, choice, shuffle });
}

/** @param {string} _ @param {string} clause @param {string} module @returns {string} */
function asDeclarations(_, clause, module) {
  const loaded = `(await importFrom$(${module}))`;
  const [named, whole] = [/\{[^}]*\}/.exec(clause)?.[0], /\*\s*as\s+([\w$]+)/.exec(clause)?.[1]];
  const usual = /^[\w$]+/.exec(clause)?.[0];
  return [
    named && `const ${named.replace(/\s+as\s+/g, ": ")} = ${loaded};`,
    whole && `const ${whole} = ${loaded};`,
    usual && `const ${usual} = ${loaded}.default ?? ${loaded};`,
  ].join(" ");
}

/**
 * It may be CommonJS or an ES module. It sees the names of the target's file, and its paths
 * start from that file's folder or else from the project's.
 * @param {Subject} subject @param {string} source @returns {Promise<Function>}
 */
async function generatorOf(subject, source) {
  const { root, file } = subject.config.load;
  /** @param {string} name @returns {any} */
  const required = (name) => {
    const [near, far] = [file, path.join(root, "workload.js")].map(createRequire);
    return (attempt(() => near.resolve(name)) ? near : far)(name);
  };
  /** @param {string} name @returns {Promise<any>} */
  const importFrom = async (name) => {
    const bases = [file, path.join(root, "workload.js")];
    const found = bases
      .map((base) => attempt(() => createRequire(base).resolve(name)))
      .find(Boolean);
    return found && path.isAbsolute(found) ? importFile(found) : required(name);
  };
  const known = Object.fromEntries(subject.variables.map(({ name, get }) => [name, attempt(get)]));
  const body = source.replace(IMPORT, asDeclarations).replace(EXPORT, "$1");
  const own = ["make_inputs", "makeInputs"].map(
    (name) => `typeof ${name} === "function" && ${name}`,
  );
  const text = `with (known$) { return (async (require, module, exports) => { ${body}\n; return [${own}]; })(...host$); }`;
  /** @type {{exports: any}} */
  const module = { exports: {} };
  const run = new Function("known$", "importFrom$", "host$", text);
  const declared = await run(known, importFrom, [required, module, module.exports]);
  const offered = [
    module.exports?.make_inputs,
    module.exports?.makeInputs,
    ...declared,
    module.exports,
  ];
  const generator = offered.find((each) => typeof each === "function");
  if (!generator) throw new Error("it defines no make_inputs");
  return generator;
}

/** @param {Subject} subject @param {any[]} values @returns {import("../values/table.cjs").Row[]} */
function caseOf(subject, values) {
  const { uses_this, parameters } = subject.facts;
  const capture = new Portable(subject);
  capture.room = Infinity;
  const rows = capture.call(
    ["entry", "", 0],
    uses_this ? ["this", ...parameters] : parameters,
    values,
  );
  if (capture.obstacle) throw new Error(`it gives ${capture.obstacle}, which cannot be copied`);
  return rows;
}

/**
 * @param {Subject} subject @param {{source: string, size: number, seed: number, seconds: number}} job
 * @returns {Promise<object>} One call that `make_inputs` gives, or why there is none.
 */
async function fromWorkload(subject, { source, size, seed, seconds }) {
  subject.effects.listen();
  /** @param {Function} generator @returns {import("./calling.cjs").Work<unknown>} */
  function* made(generator) {
    const values = yield Promise.resolve(generator(randomOf(seed), size));
    if (!Array.isArray(values))
      throw new Error("make_inputs does not return an array of arguments");
    return caseOf(subject, values);
  }
  try {
    const generator = generators.get(source) ?? (await generatorOf(subject, source));
    generators.set(source, generator);
    return { case: await within(made(generator), seconds) };
  } catch (error) {
    return error instanceof Late ? {} : { error: String(error) };
  } finally {
    subject.reset();
  }
}

/** @param {Subject} subject @param {{calls: string, examples: string[]}} job Each is an array's text. @returns {object} */
function exercise(subject, { calls, examples }) {
  for (const example of examples) {
    new Journal(calls).write(caseOf(subject, new Function(`return ${example}`)()));
  }
  return {};
}

module.exports = { exercise, fromWorkload };
