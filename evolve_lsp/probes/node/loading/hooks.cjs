"use strict";
// Hooks for `import`. Before Node 22.15 they run in a thread of their own.

const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { logImport, refuseUnavailable } = require("./import_log.cjs");
const { isOwn, packageOf, readText } = require("./project.cjs");
const { lastResort, preferred } = require("./resolve.cjs");
const { codeOf, formatOf, isHandled, textOf } = require("./sources.cjs");
const { isModule } = require("./transpile.cjs");

const BRIDGE = "evolve-commonjs";
/** The form in which `importFrom` gives an importer's URL with a request. */
const ON_BEHALF = /^evolve-from:(\S+) (.*)/;
const NAMED_IMPORT = /\b(?:import|export)\s*(?:[\w$]+\s*,\s*)?\{([^}]*)\}\s*from\s*["']([^"']+)/g;
const WHOLE_IMPORT = /\bimport\s*\*\s*as\s+([\w$]+)\s+from\s*["']([^"']+)/g;
const MEMBER = /([\w$]+)\.([\w$]+)/g;
const EXPORTED = /\bexports\.([\w$]+)\s*=|\bexports,\s*["']([\w$]+)|^\s+([\w$]+): \(\) => /gm;

/** @type {import("./sources.cjs").Setting} */
let setting;

/** @param {import("./sources.cjs").Setting} given @returns {void} */
function initialize(given) {
  setting = given;
}

/** @param {string | undefined} url @returns {string} The path, which is empty if the URL names no file. */
function fileOf(url) {
  return url?.startsWith("file:") ? fileURLToPath(url) : "";
}

/** The names that a file takes from an import. @param {string} text @param {string} request */
function namesTaken(text, request) {
  /** @param {RegExp} pattern */
  const clauses = (pattern) => [...text.matchAll(pattern)].filter((match) => match[2] === request);
  const named = clauses(NAMED_IMPORT).flatMap((match) => match[1].match(/[\w$]+/g) ?? []);
  const members = clauses(WHOLE_IMPORT).flatMap(([, whole]) =>
    [...text.matchAll(MEMBER)].filter((use) => use[1] === whole).map((use) => use[2]),
  );
  return [...named, ...members];
}

/** @param {string} file @param {string[]} names @returns {boolean} */
function needsBridge(file, names) {
  if (file.endsWith(".json")) return true;
  if (isHandled(file, setting)) return formatOf(file, setting) === "commonjs";
  const isScript = file.endsWith(".js") && packageOf(path.dirname(file)).type !== "module";
  return names.length > 0 && (file.endsWith(".cjs") || (isScript && !isModule(readText(file))));
}

/**
 * Node guesses a CommonJS module's names from its text on disk, which misses many, so such a
 * module is reached through a bridge that has the names which its importer asks for.
 * @param {{url: string}} found @param {string} request @param {string} importer
 * @returns {object}
 */
function bridged(found, request, importer) {
  const file = fileOf(found.url);
  const names = file ? namesTaken(textOf(importer, setting), request) : [];
  if (!file || !needsBridge(file, names)) return { ...found, shortCircuit: true };
  const url = `${pathToFileURL(file)}?${BRIDGE}=${[...new Set(names)]}`;
  return { url, format: "module", importAttributes: {}, importAssertions: {}, shortCircuit: true };
}

/** @param {string} file @param {string[]} taken @returns {string} */
function bridge(file, taken) {
  const code = isHandled(file, setting) ? codeOf(file, "commonjs", setting) : "";
  const listed = /\bmodule\.exports\s*=\s*\{([^}]*)/.exec(code)?.[1].match(/[\w$]+/g) ?? [];
  const assigned = [...code.matchAll(EXPORTED)].map((match) => match[1] ?? match[2] ?? match[3]);
  const found = new Set([...taken, ...listed, ...assigned]);
  const names = [...found].filter((name) => name && name !== "default");
  const quoted = JSON.stringify(file);
  return [
    'import { createRequire } from "node:module";',
    `const all = createRequire(${quoted})(${quoted});`,
    `export default ${isOwn(file) ? "all?.__esModule ? all.default : all" : "all"};`,
    ...names.map((name, at) => `const _${at} = all["${name}"]; export { _${at} as "${name}" };`),
  ].join("\n");
}

/**
 * @param {string} request
 * @param {{parentURL?: string, conditions: string[]}} context
 * @param {Function} next Gives a promise in the hooks' thread.
 * @returns {object}
 */
function resolve(request, context, next) {
  const { watch } = setting;
  const isImport = [...context.conditions].includes("import");
  const onBehalf = ON_BEHALF.exec(request);
  if (onBehalf) return resolve(onBehalf[2], { ...context, parentURL: onBehalf[1] }, next);
  if (!watch || !isImport) return locate(request, context, next);
  /** @param {any} found */
  const logged = (found) => {
    logImport(watch, fileOf(context.parentURL), request, fileOf(found.url));
    return found;
  };
  refuseUnavailable(watch, request, "ERR_MODULE_NOT_FOUND");
  const found = locate(request, context, next);
  return found instanceof Promise ? found.then(logged) : logged(found);
}

/** @type {typeof resolve} */
function locate(request, context, next) {
  const importer = fileOf(context.parentURL);
  const isImport = [...context.conditions].includes("import");
  if (!isImport || !isHandled(importer, setting)) return next(request, context);
  /** @param {string} file */
  const at = (file) => bridged({ url: pathToFileURL(file).href }, request, importer);
  /** @param {{url: string}} found */
  const accept = (found) => bridged(found, request, importer);
  /** @param {unknown} error */
  const recover = (error) => {
    const file = lastResort(request, importer);
    if (!file) throw error;
    return at(file);
  };
  const file = preferred(request, importer);
  if (file) return at(file);
  try {
    const found = next(request, context);
    return found instanceof Promise ? found.then(accept, recover) : accept(found);
  } catch (error) {
    return recover(error);
  }
}

/** @param {string} url @param {{conditions: string[]}} context @param {Function} next */
function load(url, context, next) {
  const file = fileOf(url);
  const names = file ? new URL(url).searchParams.get(BRIDGE) : null;
  if (names !== null) {
    return { format: "module", source: bridge(file, names.split(",")), shortCircuit: true };
  }
  if (!isHandled(file, setting) || formatOf(file, setting) !== "module") return next(url, context);
  return { format: "module", source: withRunnerNames(file), shortCircuit: true };
}

/** Test runners give an ES module these names too. @param {string} file @returns {string} */
function withRunnerNames(file) {
  const code = codeOf(file, "module", setting);
  const lines = Object.entries({ __dirname: path.dirname(file), __filename: file })
    .filter(([name]) => code.includes(name))
    .filter(([name]) => !new RegExp(`${name}\\s*[=}]|typeof ${name}`).test(code))
    .map(([name, value]) => `var ${name} = ${JSON.stringify(value)};`);
  if (code.includes("import.meta.env")) lines.push("import.meta.env = process.env;");
  return lines.join("") + code.replace(/^#!/, "//");
}

exports.initialize = initialize;
exports.load = load;
exports.resolve = resolve;
