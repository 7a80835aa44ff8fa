"use strict";
// Preloaded into each process and worker of a profiled command. It runs V8's sampling profiler,
// and keeps the seconds of each distinct stack in a file beside itself.

const { readFileSync, renameSync, writeFileSync } = require("node:fs");
const { SourceMap } = require("node:module");
const { dirname, join, resolve } = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { isMainThread, MessagePort } = require("node:worker_threads");

/** @typedef {import("node:inspector").Profiler.Profile} Profile */
/** @typedef {import("node:inspector").Runtime.CallFrame} CallFrame */
/** @typedef {[file: string, name: string, start: number, line: number]} Frame */
/** @typedef {{ map: SourceMap, folder: string }} Mapping */

const SAVE_EVERY_MS = 2000;
const LEAST_MS_BETWEEN_SAVES = 30;
const DEEPEST = 200;
const now = () => Number(hrtime()) / 1e6;
const hrtime = process.hrtime.bigint; // A test may replace the clocks.

/** @param {string} url @returns {string} */
function pathOf(url) {
  return url.startsWith("file:///") ? fileURLToPath(url) : url;
}

/** @param {string} script @param {string} url @returns {Mapping | null} */
function readMapping(script, url) {
  try {
    const isInline = url.startsWith("data:");
    const file = isInline ? script : fileURLToPath(new URL(url, pathToFileURL(script)));
    const inline = () => Buffer.from(url.slice(url.indexOf(",") + 1), "base64");
    const payload = JSON.parse(String(isInline ? inline() : readFileSync(file)));
    const folder = resolve(dirname(file), pathOf(payload.sourceRoot ?? ""));
    return { map: new SourceMap(payload), folder };
  } catch {
    return null;
  }
}

class Sampler {
  /** @param {number} interval In microseconds. */
  constructor(interval) {
    this.file = join(__dirname, `${process.pid}-${hrtime()}.samples`);
    /** @type {Map<string, number>} */
    this.seconds = new Map();
    /** @type {Map<string, Mapping | null>} */
    this.mappings = new Map();
    this.nextSave = 0;
    this.session = new (require("node:inspector").Session)();
    this.session.connect();
    this.session.post("Profiler.enable");
    this.session.post("Profiler.setSamplingInterval", { interval });
    this.session.post("Profiler.start");
  }

  /** Saves, unless that would take more than a small part of the time. */
  saveIfDue() {
    const began = now();
    if (began < this.nextSave) return;
    this.save();
    this.session.post("Profiler.start");
    this.nextSave = now() + Math.max(LEAST_MS_BETWEEN_SAVES, 3 * (now() - began));
  }

  save() {
    this.session.post("Profiler.stop", (error, result) => error || this.add(result.profile));
    const rows = [...this.seconds].map(([stack, seconds]) => `[${stack},${seconds}]`);
    writeFileSync(`${this.file}.part`, `[${rows.join(",")}]`);
    renameSync(`${this.file}.part`, this.file);
  }

  /** The debugger knows each script's source map, whichever loader compiled it.
   * @param {Profile} profile */
  findMappings(profile) {
    const wanted = new Set();
    for (const { callFrame } of profile.nodes) {
      const { url, scriptId } = callFrame;
      const isOwn = pathOf(url).startsWith("/") && !url.includes("/node_modules/");
      if (isOwn && !this.mappings.has(scriptId)) wanted.add(scriptId);
    }
    if (!wanted.size) return;
    for (const id of wanted) this.mappings.set(id, null);
    this.session.on("Debugger.scriptParsed", ({ params: { scriptId, url, sourceMapURL } }) => {
      if (wanted.has(scriptId) && sourceMapURL) {
        this.mappings.set(scriptId, readMapping(pathOf(url), sourceMapURL));
      }
    });
    this.session.post("Debugger.enable");
    this.session.post("Debugger.disable");
    this.session.removeAllListeners("Debugger.scriptParsed");
  }

  /** @param {CallFrame} call @returns {Frame} */
  frameOf({ url, scriptId, functionName, lineNumber, columnNumber }) {
    const isModule = !functionName && lineNumber <= 0 && columnNumber <= 0;
    const name = isModule && url ? "<module>" : functionName;
    const mapping = this.mappings.get(scriptId);
    const entry = mapping?.map.findEntry(lineNumber, columnNumber);
    if (!mapping || !entry || !("originalSource" in entry) || !entry.originalSource) {
      return [pathOf(url), mapping ? "<module>" : name, lineNumber + 1, 0];
    }
    return [resolve(mapping.folder, pathOf(entry.originalSource)), name, entry.originalLine + 1, 0];
  }

  /** @param {Profile} profile */
  add(profile) {
    this.findMappings(profile);
    const nodes = new Map(profile.nodes.map((node) => [node.id, node]));
    const tick = (profile.endTime - profile.startTime) / 1e6 / (profile.samples?.length || 1);
    /** @type {[number, Frame[]][]} */
    const pending = (profile.nodes[0].children ?? []).map((id) => [id, []]);
    for (let next; (next = pending.pop());) {
      const node = nodes.get(next[0]);
      if (!node || pathOf(node.callFrame.url) === __filename) continue;
      const callers = next[1].slice(-DEEPEST);
      const frame = this.frameOf(node.callFrame);
      // The ticks of a line have no column, by which a source map could place them.
      const lines = this.mappings.get(node.callFrame.scriptId) ? undefined : node.positionTicks;
      for (const { line, ticks } of lines ?? [{ line: 0, ticks: node.hitCount ?? 0 }]) {
        const key = JSON.stringify([...callers, [...frame.slice(0, 3), line]]);
        if (ticks) this.seconds.set(key, (this.seconds.get(key) ?? 0) + ticks * tick);
      }
      for (const id of node.children ?? []) pending.push([id, [...callers, frame]]);
    }
  }
}

/** @param {any} holder @param {string} name @param {() => void} action @returns {void} */
function before(holder, name, action) {
  const original = holder[name];
  if (!original) return;
  holder[name] = function (/** @type {unknown[]} */ ...given) {
    action();
    return original.apply(this, given);
  };
}

try {
  const sampler = new Sampler(Number(process.env.EVOLVE_SAMPLE_MICROSECONDS));
  const saveIfDue = () => sampler.saveIfDue();
  process.on("exit", () => sampler.save());
  setInterval(saveIfDue, SAVE_EVERY_MS).unref();
  // A worker or a child is often ended, with no event, as soon as it has reported its result.
  before(process, "send", saveIfDue);
  if (!isMainThread) before(MessagePort.prototype, "postMessage", saveIfDue);
} catch {
  // A Node without an inspector: the command must still run.
}
