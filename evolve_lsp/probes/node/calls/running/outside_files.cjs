"use strict";
// Lets a module load although it opens a file outside the copy, and stops a call that uses the file.

const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { devNull, tmpdir } = require("node:os");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { isForWriting, withSync } = require("./effects.cjs");

const WRITES_OUTSIDE = "writes outside the project";
const ON_DESCRIPTORS = withSync("write", "writev", "ftruncate");
const ON_HANDLES = ["write", "writev", "writeFile", "appendFile", "truncate", "createWriteStream"];
const BY_PATH = withSync("writeFile", "appendFile");
const REMOVALS = withSync("rm", "rmdir", "unlink", "rename", "truncate");
const TRANSPILERS = /node_modules\/@?(swc|rolldown|oxc)/;
const REFUSAL = /EACCES|EPERM|read-?only|permission denied|not permitted|unable to open/i;
const { fstatSync, realpathSync } = fs;

/**
 * @param {import("./effects.cjs").JsEffectMonitor} effects
 * @param {NodeConfig | NodeImportConfig} config @returns {void}
 */
function standInForOutside(effects, { own_folders, is_confined }) {
  /** @param {unknown} file @returns {boolean} */
  const isOutside = (file) =>
    (typeof file === "string" || file instanceof URL || Buffer.isBuffer(file)) &&
    !own_folders.some((folder) => realPath(file).startsWith(folder + path.sep));
  /** @param {any} holder @param {string} name @param {(args: any[]) => boolean} writes */
  const redirect = (holder, name, writes, standIn = () => devNull) => {
    holder[name] &&= new Proxy(holder[name], {
      apply(target, self, args) {
        if (effects.isListening || !writes(args) || !isOutside(args[0])) {
          return Reflect.apply(target, self, args);
        }
        const result = Reflect.apply(target, self, [standIn(), ...args.slice(1)]);
        return holder === fs.promises && name === "open" ? result.then(watched) : result;
      },
    });
  };
  /** @param {import("node:fs/promises").FileHandle} handle @returns {unknown} */
  const watched = (handle) => (effects.forbid(handle, ON_HANDLES, WRITES_OUTSIDE), handle);

  for (const holder of [fs, fs.promises]) {
    for (const name of withSync("open")) redirect(holder, name, isForWriting);
    for (const name of BY_PATH) redirect(holder, name, () => true);
    for (const name of withSync("mkdir")) redirect(holder, name, () => true, newFolder);
  }
  effects.forbid(fs, ON_DESCRIPTORS, WRITES_OUTSIDE, ([descriptor]) => isStandIn(descriptor));
  effects.forbid(fs.WriteStream.prototype, ["write", "end"], WRITES_OUTSIDE, (_, stream) =>
    isOutside(stream.path),
  );
  if (is_confined) hearRefusals(effects);
  else {
    refuseAddons();
    refuseRemovals(isOutside);
  }
  syncBuiltinESMExports();
}

/** Resolves links, also for a file that is yet to be made. @param {string | URL | Buffer} file @returns {string} */
function realPath(file) {
  const named = path.resolve(file instanceof URL ? fileURLToPath(file) : String(file));
  try {
    return realpathSync(named);
  } catch {
    return path.join(realPath(path.dirname(named)), path.basename(named));
  }
}

/** @returns {string} */
function newFolder() {
  return path.join(tmpdir(), randomUUID());
}

/** @param {number} descriptor @returns {boolean} */
function isStandIn(descriptor) {
  return descriptor > 2 && fstatSync(descriptor).isCharacterDevice();
}

/**
 * Notes when the kernel refuses an addon, since a call could swallow that error.
 * @param {import("./effects.cjs").JsEffectMonitor} effects @returns {void}
 */
function hearRefusals(effects) {
  /** @param {any} holder @returns {void} */
  const watch = (holder) => {
    const members = Object.entries(Object.getOwnPropertyDescriptors(holder ?? {}));
    for (const [name, { value, writable }] of members) {
      if (typeof value !== "function" || name === "constructor" || !writable) continue;
      watch(value.prototype);
      holder[name] = new Proxy(value, {
        apply: (...call) => heard(name, () => Reflect.apply(...call)),
        construct: (...call) => heard(name, () => Reflect.construct(...call)),
      });
    }
  };
  /** @param {string} name @param {() => any} call @returns {any} */
  const heard = (name, call) => {
    effects.natives.add(name);
    try {
      return call();
    } catch (error) {
      if (REFUSAL.test(String(error))) effects.blocked = WRITES_OUTSIDE;
      throw error;
    }
  };
  process.dlopen = new Proxy(process.dlopen, {
    apply(target, self, args) {
      Reflect.apply(target, self, args);
      if (!TRANSPILERS.test(args[1])) watch(args[0].exports);
    },
  });
}

/** Keeps the import from removing files outside. A call may remove none at all. @param {(file: unknown) => boolean} isOutside */
function refuseRemovals(isOutside) {
  for (const holder of /** @type {any[]} */ ([fs, fs.promises])) {
    for (const name of REMOVALS) {
      holder[name] &&= new Proxy(holder[name], {
        apply(target, self, args) {
          if (!isOutside(args[0])) return Reflect.apply(target, self, args);
          throw new Error(`it removes or changes ${args[0]}, outside the project`);
        },
      });
    }
  }
}

/** Refuses native addons, since nothing here would see what they write. @returns {void} */
function refuseAddons() {
  process.dlopen = new Proxy(process.dlopen, {
    apply(target, self, args) {
      if (TRANSPILERS.test(args[1])) return Reflect.apply(target, self, args);
      throw new Error(`${path.basename(args[1])} is native code, which this kernel cannot confine`);
    },
  });
  const sqlite = /** @type {any} */ (process).getBuiltinModule?.("node:sqlite");
  if (!sqlite) return;
  sqlite.DatabaseSync = new Proxy(sqlite.DatabaseSync, {
    construct(target, args, kind) {
      if (args[0] === ":memory:") return Reflect.construct(target, args, kind);
      throw new Error("it opens a database, which this kernel cannot confine");
    },
  });
}

module.exports = { standInForOutside };
