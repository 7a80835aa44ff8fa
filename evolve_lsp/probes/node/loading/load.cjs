"use strict";
// Imports a project's modules in a plain Node process, one of them with another text.
// All the work is done while modules load, so calls cost what they do in the project.

const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { nearest } = require("./project.cjs");
const { PLAIN, TYPED, lastResort, preferred } = require("./resolve.cjs");
const { FORCED, codeOf, formatOf, isHandled } = require("./sources.cjs");

/** @type {any} Node's hooks for `require` have no types. */
const Module = require("node:module");

const NEEDS_MODULES = [
  "NO_TRANSPILER",
  "ERR_REQUIRE_ESM",
  "ERR_REQUIRE_ASYNC_MODULE",
  "ERR_PACKAGE_PATH_NOT_EXPORTED",
];

/** @type {import("./sources.cjs").Setting} */
let setting;
let hooksImport = false;

/** @returns {void} */
function hookRequire() {
  const resolveFilename = Module._resolveFilename;
  /** @param {string} request @param {{filename?: string}} parent @param {unknown[]} rest */
  Module._resolveFilename = function (request, parent, ...rest) {
    const importer = parent?.filename ?? "";
    const usual = () => resolveFilename.call(this, request, parent, ...rest);
    if (!isProjects(importer)) return usual();
    try {
      return preferred(request, importer) ?? usual();
    } catch (error) {
      const found = lastResort(request, importer);
      if (!found) throw error;
      return found;
    }
  };
  const usual = Module._extensions[".js"];
  // Node hands a file with an unknown extension to this one too.
  /** @param {{_compile: Function}} module @param {string} file */
  Module._extensions[".js"] = (module, file) => {
    if (!isProjects(file)) return usual(module, file);
    try {
      return module._compile(codeOf(file, "commonjs", setting), file, "commonjs");
    } catch (error) {
      const isNative = file.endsWith(".mjs") && file !== setting.file;
      const lacksTranspiler = /** @type {any} */ (error)?.code === "NO_TRANSPILER";
      if (isNative && lacksTranspiler) return usual(module, file);
      throw error;
    }
  };
}

/** @param {string} file @returns {boolean} */
function isProjects(file) {
  return isHandled(file, setting) && !file.startsWith(path.dirname(__dirname) + path.sep);
}

/** @returns {void} */
function hookImport() {
  if (hooksImport) return;
  hooksImport = true;
  const hooks = path.join(__dirname, "hooks.cjs");
  if (Module.registerHooks) {
    const { initialize, load, resolve } = require(hooks);
    initialize(setting);
    Module.registerHooks({ load, resolve });
  } else if (Module.register) {
    Module.register(pathToFileURL(hooks), { data: setting });
  } else {
    throw new Error(`ES modules need Node 18.19, 20.6 or newer, and this is ${process.version}`);
  }
}

/**
 * Imports any file as the project would. `load` comes first.
 * @param {string} file @returns {Promise<any>} `module.exports`, or the module's namespace.
 */
async function importFile(file) {
  const real = fs.existsSync(file) ? fs.realpathSync(file) : file;
  const isCode = [...PLAIN, ...TYPED].includes(path.extname(real));
  if (!isCode || formatOf(real, setting) === "commonjs") return unawaited(require(real));
  hookImport();
  const namespace = await import(pathToFileURL(real).href);
  // So that `require` does not make a second instance.
  require.cache[real] ??= Object.assign(new Module(real), { exports: namespace, loaded: true });
  return namespace;
}

/**
 * Imports a package as a file of the project would.
 * @param {string} importer @param {string} request @returns {Promise<unknown>}
 */
async function importFrom(importer, request) {
  try {
    return unawaited(Module.createRequire(importer)(request));
  } catch {
    hookImport();
    return import(`evolve-from:${pathToFileURL(importer)} ${request}`);
  }
}

/** Hides an export named `then`, which a promise would call. @param {any} exported @returns {any} */
function unawaited(exported) {
  return typeof exported?.then === "function" ? { ...exported, then: undefined } : exported;
}

/**
 * Suggests the other module format, if the failure may come from the present one.
 * @param {any} error @returns {import("./transpile.cjs").Format | undefined}
 */
function remedyFor(error) {
  const isSyntax = error instanceof SyntaxError;
  if (formatOf(setting.file, setting) === "commonjs") {
    return isSyntax || NEEDS_MODULES.includes(error?.code) ? "module" : undefined;
  }
  return isSyntax || /\brequire is not defined/.test(error?.message) ? "commonjs" : undefined;
}

/**
 * Imports the module `file` as if its text were that of `source`. Whatever imports `file`
 * afterwards gets the same module, so only the first call may give another text.
 * @param {object} options
 * @param {string} options.root @param {string} options.file @param {string} options.source
 * @param {string} options.cache A writable folder for transpiled text.
 * @param {import("./import_log.cjs").ImportWatch} [options.watch]
 * @param {Record<string, string>} [options.others] The text of other files that is replaced.
 * @param {string | null} [options.first] A file to import in place of `file`.
 * @returns {Promise<any>} `module.exports`, or the module's namespace.
 */
async function load({ root, file, source, cache, watch, first, others }) {
  if (setting && source === file) return importFile(file);
  if (setting) throw new Error("A process can load only one version of the target.");
  const named = path.resolve(root, file);
  const real = fs.existsSync(named) ? fs.realpathSync(named) : named;
  const forced = new Int32Array(new SharedArrayBuffer(4));
  setting = { file: real, source, cache, forced, watch, others };
  const plugAndPlay = nearest(path.dirname(real), [".pnp.cjs"]);
  if (plugAndPlay) require(plugAndPlay).setup();
  hookRequire();
  if (watch) hookImport();
  try {
    return await importFile(first ?? real);
  } catch (error) {
    const format = remedyFor(error);
    setting.forced[0] = FORCED.indexOf(format);
    if (formatOf(real, setting) !== format) throw error;
    return importFile(first ?? real).catch((second) => {
      throw /** @type {any} */ (error).code === "NO_TRANSPILER" ? second : error;
    });
  }
}

module.exports = { importFile, importFrom, load };
