"use strict";
// Calls that no test made: from a workload's `make_inputs`, and from type annotations.

const { createRequire } = require("node:module");
const path = require("node:path");
const { importFile } = require("../../loading/load.cjs");
const { CallLog, JsArgumentCapture, recordedCall } = require("../recording/argument_capture.cjs");
const { attempt } = require("../values/names.cjs");
const { seededRandom } = require("./conditions.cjs");
const { DeadlinePassed, within } = require("./deadline.cjs");

const IMPORT = /^[ \t]*import\s+(?!type\b)([^'";]+?)\s+from\s*(['"][^'"]+['"]);?/gm;
const EXPORT =
  /^([ \t]*)export\s+(?:default\s+)?(?=function|const|let|var|class|async)|^[ \t]*export\s*\{[^}]*\};?/gm;
/** @type {Map<string, Function>} */
const generators = new Map();

/** Makes a seeded generator that is callable like `Math.random`. @param {number} seed @returns {Function} */
function randomOf(seed) {
  const random = seededRandom(seed);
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
  const version = `(await importFrom$(${module}))`;
  const [named, whole] = [/\{[^}]*\}/.exec(clause)?.[0], /\*\s*as\s+([\w$]+)/.exec(clause)?.[1]];
  const usual = /^[\w$]+/.exec(clause)?.[0];
  return [
    named && `const ${named.replace(/\s+as\s+/g, ": ")} = ${version};`,
    whole && `const ${whole} = ${version};`,
    usual && `const ${usual} = ${version}.default ?? ${version};`,
  ].join(" ");
}

/**
 * Loads a workload, which may be CommonJS or an ES module. It sees the names of the target's file, and its paths
 * start from that file's folder or else from the project's.
 * @param {JsLoadedTarget} version @param {string} source @returns {Promise<Function>}
 */
async function generatorOf(version, source) {
  const { root, file } = version.config;
  const [near, far] = [file, path.join(root, "workload.js")].map(createRequire);
  /** @param {string} name @returns {any} */
  const required = (name) => (attempt(() => near.resolve(name)) ? near : far)(name);
  /** @param {string} name @returns {Promise<any>} */
  const importFrom = async (name) => {
    const found = attempt(() => near.resolve(name)) ?? attempt(() => far.resolve(name));
    return found && path.isAbsolute(found) ? importFile(found) : required(name);
  };
  const known = Object.fromEntries(version.variables.map(({ name, get }) => [name, attempt(get)]));
  const body = source.replace(IMPORT, asDeclarations).replace(EXPORT, "$1");
  const spellings = ["make_inputs", "makeInputs"];
  const own = spellings.map((name) => `typeof ${name} === "function" && ${name}`);
  const text = `with (known$) { return (async (require, module, exports) => { ${body}\n; return [${own}]; })(...host$); }`;
  /** @type {{exports: any}} */
  const module = { exports: {} };
  const run = new Function("known$", "importFrom$", "host$", text);
  const declared = await run(known, importFrom, [required, module, module.exports]);
  const { exports } = module;
  const offered = [exports?.make_inputs, exports?.makeInputs, ...declared, exports];
  const generator = offered.find((each) => typeof each === "function");
  if (!generator) throw new Error("it defines no make_inputs");
  return generator;
}

/** @param {JsLoadedTarget} version @param {any[]} values @returns {Row[]} */
function caseOf(version, values) {
  const { uses_this, parameters } = version.facts;
  const capture = new JsArgumentCapture(version);
  capture.room = Infinity;
  const names = uses_this ? ["this", ...parameters] : parameters;
  const rows = capture.call(["entry", "", 0], names, values);
  if (capture.obstacle) throw new Error(`it gives ${capture.obstacle}, which cannot be copied`);
  return rows;
}

/** @param {JsLoadedTarget} version @param {GeneratorCall} call @returns {Promise<GeneratedCase>} */
async function generateCase(version, { source, size, seed, seconds }) {
  version.effects.listen();
  /** @param {Function} generator @returns {Work<Row[]>} */
  function* made(generator) {
    const values = yield Promise.resolve(generator(randomOf(seed), size));
    if (!Array.isArray(values))
      throw new Error("make_inputs does not return an array of arguments");
    return caseOf(version, values);
  }
  try {
    const generator = generators.get(source) ?? (await generatorOf(version, source));
    generators.set(source, generator);
    return { case: await within(made(generator), seconds), error: null };
  } catch (error) {
    return { case: null, error: error instanceof DeadlinePassed ? null : String(error) };
  } finally {
    version.reset();
  }
}

/** @param {JsLoadedTarget} version @param {ExampleSource} source @returns {void} */
function recordExamples(version, source) {
  for (const text of source.arguments) {
    const log = new CallLog(version.config.calls_folder);
    log.append(recordedCall(caseOf(version, new Function("tuple$", `return ${text}`)(Array.from))));
  }
}

module.exports = { generateCase, recordExamples };
