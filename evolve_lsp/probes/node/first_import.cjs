"use strict";
// Imports one module first in this fresh process, and reports what the import did.
// The argument is a file that holds a `NodeImportConfig`.

const { readFileSync, realpathSync, writeFileSync } = require("node:fs");
const path = require("node:path");
const { JsEffectMonitor } = require("./calls/running/effects.cjs");
const { standInForOutside } = require("./calls/running/outside_files.cjs");
const log = require("./loading/import_log.cjs");
const { importFile, importFrom, load } = require("./loading/load.cjs");
const { isOwn, readText } = require("./loading/project.cjs");

/** @type {any} Node's hooks for `require` have no types. */
const Module = require("node:module");

/** @type {NodeImportConfig} */
const config = JSON.parse(readFileSync(process.argv.splice(2)[0], "utf8"));
const target = realpathSync(config.file);
const watch = { log: `${config.report}.log`, unavailable: config.unavailable };
const exit = process.exit.bind(process);

/**
 * @typedef {object} EarlyImport A `require` of a module that was still loading.
 * @property {NodeJS.Module} owner
 * @property {object} exported What the module had exported by then.
 * @property {Set<string>} lacking The names that were read from that, and were undefined.
 */

/** @type {EarlyImport[]} */
const earlyImports = [];

/** @param {string} request @param {string} importer @returns {string} */
function resolved(request, importer) {
  try {
    const file = Module.createRequire(importer).resolve(request);
    return path.isAbsolute(file) ? file : "";
  } catch {
    return "";
  }
}

/** @returns {void} */
function watchRequire() {
  const usual = Module._load;
  /** @param {string} request @param {{filename?: string}} parent @param {unknown[]} rest */
  Module._load = function (request, parent, ...rest) {
    const importer = parent?.filename ?? "";
    if (importer.startsWith(__dirname + path.sep))
      return usual.call(this, request, parent, ...rest);
    const file = isOwn(importer) ? resolved(request, importer) : "";
    log.logImport(watch, importer, request, file);
    log.refuseUnavailable(watch, request, "MODULE_NOT_FOUND");
    const exported = usual.call(this, request, parent, ...rest);
    const owner = isOwn(file) ? require.cache[file] : undefined;
    return owner && !owner.loaded && Object(exported) === exported ? watched(owner) : exported;
  };
}

/** Notes what is read from a module that is still loading. @param {NodeJS.Module} owner @returns {object} */
function watched(owner) {
  const early = { owner, exported: owner.exports, lacking: new Set() };
  earlyImports.push(early);
  return new Proxy(early.exported, {
    get(exported, name) {
      const value = exported[name];
      if (value === undefined && typeof name === "string") early.lacking.add(name);
      return value;
    },
  });
}

/** @returns {[string, string][]} */
function usedTooEarly() {
  return earlyImports.flatMap(({ owner, exported, lacking }) => {
    const names = [...lacking].filter((name) => owner.exports?.[name] !== undefined);
    // Whoever holds exports that were then replaced never sees the real ones.
    if (!names.length && owner.exports !== exported) names.push("");
    return names.map((name) => /** @type {[string, string]} */ ([owner.filename, name]));
  });
}

/** @param {string[]} modules @returns {Promise<number>} The seconds of processor time and sleep. */
async function timeImports(modules) {
  let slept = 0;
  Atomics.wait = new Proxy(Atomics.wait, {
    apply(wait, self, args) {
      const result = Reflect.apply(wait, self, args);
      if (result === "timed-out") slept += args[3] / 1e3;
      return result;
    },
  });
  const start = process.cpuUsage();
  for (const name of modules) {
    await (path.isAbsolute(name) ? importFile(name) : importFrom(target, name)).catch(() => {});
  }
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1e6 + slept;
}

/** @returns {Promise<void>} */
async function main() {
  // What a module leaves running is no part of its import.
  process.on("uncaughtException", () => {});
  standInForOutside(new JsEffectMonitor(), config);
  watchRequire();
  const { root, file, source, transpile_cache: cache, first } = config;
  const texts = Object.entries(config.others).map(([at, held]) => [at, readText(held)]);
  let error = null;
  try {
    await load({ root, file, source, cache, watch, first, others: Object.fromEntries(texts) });
  } catch (thrown) {
    error = thrown instanceof Error ? thrown.constructor.name : "an error";
  }
  const [edges, too_early] = [log.loggedImports(watch), usedTooEarly()];
  const deferred = config.deferred.map((each) => log.moduleName(each, resolved(each, target)));
  await timeImports(config.untimed);
  const seconds = await timeImports(config.timed);
  /** @type {ImportReport} */
  const report = { target, error, edges, too_early, deferred, alike: [], seconds };
  writeFileSync(config.report, JSON.stringify(report));
  exit(0);
}

main();
