"use strict";
// Decides as what a project's file runs, and with which text.

const path = require("node:path");
const vm = require("node:vm");
const { isOwn, packageOf, readText } = require("./project.cjs");
const { PLAIN, TYPED } = require("./resolve.cjs");
const { isModule, transpile } = require("./transpile.cjs");

/**
 * @typedef {import("./transpile.cjs").Format} Format
 * @typedef {object} Setting
 * @property {string} file The module whose text is replaced.
 * @property {string} source The file that holds that text.
 * @property {Record<string, string>} [others] The text of other files that is replaced.
 * @property {string} cache
 * @property {Int32Array} forced Shared with the hooks' thread: an index into `FORCED`.
 * @property {import("./import_log.cjs").ImportWatch} [watch] Where `import` is logged, if it is.
 */

/** @type {(Format | undefined)[]} */
const FORCED = [undefined, "commonjs", "module"];
const WRAPPER = ["exports", "require", "module", "__filename", "__dirname"];
const MAYBE_NOT_STANDARD = /<\/[\w.]*>|\/>|@flow|^\s*@\w/m;

/** @param {string} file @param {Setting} setting @returns {boolean} */
function isHandled(file, setting) {
  if (file === setting.file) return true;
  return isOwn(file) && [...PLAIN, ...TYPED].includes(path.extname(file));
}

/** @param {string} file @param {Setting} setting @returns {string} */
function textOf(file, setting) {
  return setting.others?.[file] ?? readText(file === setting.file ? setting.source : file);
}

/** Returns the error that keeps the text from being a CommonJS script, if any. @param {string} text @returns {unknown} */
function scriptError(text) {
  try {
    vm.compileFunction(text.replace(/^#!/, "//"), WRAPPER);
    return undefined;
  } catch (error) {
    return error;
  }
}

/** @param {string} file @param {Setting} setting @returns {Format} */
function formatOf(file, setting) {
  const text = textOf(file, setting);
  const isDeclared = /\.m[jt]s$/.test(file) || packageOf(path.dirname(file)).type === "module";
  if (/\.c[jt]s$/.test(file)) return "commonjs";
  if (!isModule(text) || !scriptError(text)) {
    const isScript = /\bmodule\.exports\b|\bexports\.\w+\s*=|^export\s*=/m.test(text);
    if (isScript || !isDeclared) return "commonjs";
  }
  if (/\bimport\.meta\b/.test(text)) return "module";
  return FORCED[setting.forced[0]] ?? (isDeclared ? "module" : "commonjs");
}

/** @param {string} file @param {Format} format @param {Setting} setting @returns {string} */
function codeOf(file, format, setting) {
  const text = textOf(file, setting);
  if (/\.([cm]?ts|[jt]sx)$/.test(file)) return transpile(text, file, format, setting);
  if (format === "commonjs") {
    const error = scriptError(text);
    if (error && !isModule(text) && !MAYBE_NOT_STANDARD.test(text)) return text;
    return error ? transpile(text, file, format, setting) : text;
  }
  try {
    return MAYBE_NOT_STANDARD.test(text) ? transpile(text, file, format, setting) : text;
  } catch {
    return text; // Node then decides whether the text is valid.
  }
}

module.exports = { FORCED, MAYBE_NOT_STANDARD, codeOf, formatOf, isHandled, scriptError, textOf };
