"use strict";
// Logs the imports of a project's files, and makes chosen packages unavailable.
// The log is a file, since the hooks for `import` may run in a thread of their own.

const { appendFileSync, existsSync, readFileSync } = require("node:fs");
const { isBuiltin } = require("node:module");
const { isOwn } = require("./project.cjs");

/** @typedef {{log: string, unavailable: string[]}} ImportWatch */

/** The package that a request names, unless it is a path. @param {string} request @returns {string | null} */
function packageIn(request) {
  if (isBuiltin(request)) return null;
  return /^(?:@[^/]+\/)?\w[^/:]*(?=\/|$)/.exec(request)?.[0] ?? null;
}

/** @param {string} request @param {string} file Where it leads, if that is known. @returns {string} */
function moduleName(request, file) {
  return isOwn(file) ? file : request;
}

/** @param {ImportWatch} watch @param {string} request @param {string} code @returns {void} */
function refuseUnavailable(watch, request, code) {
  if (!watch.unavailable.includes(packageIn(request) ?? request)) return;
  throw Object.assign(new Error(`Cannot find module '${request}'`), { code });
}

/**
 * @param {ImportWatch} watch @param {string} importer @param {string} request
 * @param {string} file Where the request leads. It is empty if that is no file. @returns {void}
 */
function logImport(watch, importer, request, file) {
  if (!isOwn(importer) || importer === file) return;
  const addon = file.endsWith(".node") ? request : null;
  /** @type {ImportEdge} */
  const edge = {
    importer,
    module: moduleName(request, file),
    package: isOwn(file) ? addon : packageIn(request),
    is_standard: isBuiltin(request),
  };
  appendFileSync(watch.log, `${JSON.stringify(edge)}\n`);
}

/** @param {ImportWatch} watch @returns {ImportEdge[]} */
function loggedImports({ log }) {
  const lines = existsSync(log) ? readFileSync(log, "utf8").split("\n") : [];
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

module.exports = { logImport, loggedImports, moduleName, refuseUnavailable };
