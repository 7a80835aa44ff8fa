"use strict";
// Hears what a call prints, and stops what could do harm or could not be undone. It sees only what
// goes through Node's own modules. The kernel stops the rest.

const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const path = require("node:path");

const CHANGES = `appendFile chmod chown copyFile cp lchown link lutimes mkdir mkdtemp rename rm
  rmdir symlink truncate unlink utimes writeFile`.split(/\s+/);
const WRITES = "writes or removes files";
const SPAWNS = "starts or signals a process";
const CONNECTS = "uses the network";
const WRITE_FLAGS = fs.constants.O_WRONLY | fs.constants.O_RDWR | fs.constants.O_CREAT;
const STREAMS = { prints: process.stdout, "prints to stderr": process.stderr };

/** Watches a call's effects. It is made once, before the project can import what it patches. */
class JsEffectMonitor {
  constructor() {
    this.isListening = false;
    /** @type {string | null} What the call tried to do, also if it caught the error. */
    this.blocked = null;
    /** @type {Record<string, string>} What the call printed, under the verb that names the stream. */
    this.heard = {};
    /** @type {Set<string>} The functions of native addons that the call has run. */
    this.natives = new Set();
    const changes = [...withSync(...CHANGES), "createWriteStream"];
    for (const holder of [fs, fs.promises]) {
      this.forbid(holder, changes, WRITES);
      this.forbid(holder, withSync("open"), WRITES, isForWriting);
    }
    const children = require("node:child_process");
    this.forbid(children, keysLike(children, /^[a-z]/), SPAWNS);
    this.forbid(children.ChildProcess.prototype, ["spawn"], SPAWNS);
    this.forbid(require("node:worker_threads"), ["Worker"], "starts a thread");
    this.forbid(process, ["kill"], SPAWNS);
    this.forbid(process, ["exit", "abort"], "ends the process");
    this.forbid(process, ["chdir"], "changes the process's folder");
    const [net, dns] = [require("node:net"), require("node:dns")];
    this.forbid(net.Socket.prototype, ["connect"], CONNECTS);
    this.forbid(net.Socket.prototype, ["write", "end"], "writes to a connection or a process");
    this.forbid(net.Server.prototype, ["listen"], CONNECTS);
    this.forbid(require("node:dgram").Socket.prototype, ["bind", "connect", "send"], CONNECTS);
    for (const holder of [dns, dns.promises].flatMap((each) => [each, each.Resolver.prototype])) {
      this.forbid(holder, keysLike(holder, /^(lookup|re[sv])/), CONNECTS);
    }
    this.forbid(globalThis, ["fetch"], CONNECTS);
    syncBuiltinESMExports();
    for (const [verb, stream] of Object.entries(STREAMS)) this.hear(stream, verb);
  }

  /**
   * @param {any} holder @param {string[]} names @param {string} what
   * @param {(args: any[], self: any) => boolean} [isHarmful] @returns {void}
   */
  forbid(holder, names, what, isHarmful = () => true) {
    /** @param {any[]} args @param {unknown} [self] @returns {any[]} */
    const checked = (args, self) => {
      if (!this.isListening || !isHarmful(args, self) || isOurs()) return args;
      this.blocked = what;
      throw new Error(`Stopped, since it ${what}`);
    };
    for (const name of names.filter((each) => typeof holder[each] === "function")) {
      holder[name] = new Proxy(holder[name], {
        apply: (target, self, args) => Reflect.apply(target, self, checked(args, self)),
        construct: (target, args, kind) => Reflect.construct(target, checked(args), kind),
      });
    }
  }

  /** @param {NodeJS.WriteStream} stream @param {string} verb @returns {void} */
  hear(stream, verb) {
    /** @param {string | Uint8Array} text @param {any[]} rest @returns {boolean} */
    stream.write = (text, ...rest) => {
      const before = this.heard[verb] ?? "";
      if (before.length < 1_000_000) this.heard[verb] = before + Buffer.from(text).toString();
      rest.find((each) => typeof each === "function")?.();
      return true;
    };
  }

  /** Starts listening afresh. It never stops, since a call may leave a timer behind. @returns {void} */
  listen() {
    [this.isListening, this.blocked, this.heard] = [true, null, {}];
    this.natives.clear();
  }
}

/** @param {object} holder @param {RegExp} pattern @returns {string[]} */
function keysLike(holder, pattern) {
  return Object.keys(holder).filter((name) => pattern.test(name));
}

/** @param {string[]} names @returns {string[]} */
function withSync(...names) {
  return names.flatMap((name) => [name, `${name}Sync`]);
}

/** @param {any[]} args @returns {boolean} */
function isForWriting([, flags]) {
  if (typeof flags === "number") return (flags & WRITE_FLAGS) !== 0;
  return typeof flags === "string" && /[wa+]/.test(flags);
}

/** Whether the caller is our loader, which may write its cache in the middle of a call. @returns {boolean} */
function isOurs() {
  const frames = String(new Error().stack).split("\n");
  const caller = frames.find((line) => /\(?\/|file:/.test(line) && !line.includes(__dirname));
  return caller?.includes(path.join(__dirname, "../../loading/")) ?? false;
}

module.exports = { JsEffectMonitor, isForWriting, withSync };
