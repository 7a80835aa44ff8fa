"use strict";
// Gives compared calls a virtual clock and seeded random numbers, the same for both versions.
// Waiting costs no real time. Outside such a call, each stand-in hands over to the real function.

const crypto = require("node:crypto");
const { syncBuiltinESMExports } = require("node:module");
const timers = require("node:timers");
const timerPromises = require("node:timers/promises");

/** The milliseconds that each reading adds to the clock. */
const TICK = 2 ** -7;
const PACES = [1, 3, 0.25, 9, 1.5];
const SHIFTS = [0, 1250, -1250, 375, -625, 875, -125];
const [SEED, FREE_READINGS] = [20_011, 100_000];
const [MOST_LATE_TIMERS, MOST_LATE_TURNS] = [20, 200];
const REAL_WORK = /^(FS|FileHandle|CloseReq|Immediate)/;
const { setImmediate } = timers;
const RealDate = Date;

/** @param {number} seed @returns {() => number} A function like `Math.random`. */
function seededRandom(seed) {
  let state = seed >>> 0;
  return () => {
    state = (state + 0x9e3779b9) >>> 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    const again = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((again ^ (again >>> 16)) >>> 0) / 2 ** 32;
  };
}

/** What `setTimeout` returns during a compared call. */
class VirtualTimeout {
  /** @param {() => void} restart */
  constructor(restart) {
    Object.defineProperty(this, "refresh", { value: () => (restart(), this) });
  }
  ref() {
    return this;
  }
  unref() {
    return this;
  }
  hasRef() {
    return true;
  }
}

class JsFixedConditions {
  /** It is made once, before the project can import what it patches. @param {NodeConfig} config */
  constructor({ clock, is_timed }) {
    this.wall = 1000 * clock[0];
    this.monotonic = 1000 * clock[1];
    this.isOn = this.isLoading = this.wereUsed = this.isTurning = this.hasOverlap = false;
    this.number = this.ticks = this.waited = this.daysLater = 0;
    this.draw = seededRandom(SEED);
    /** @type {Map<unknown, {due: number, run: () => void}>} */
    this.timers = new Map();
    /** @type {unknown[]} What the timers' callbacks threw. */
    this.errors = [];
    /** @type {{timers: number, turns: number, end: () => void} | null} What may still run after the result. */
    this.ending = null;
    this.Date = new Proxy(RealDate, {
      apply: () => String(new RealDate(RealDate.now())),
      construct: (kind, args, made) =>
        Reflect.construct(kind, args.length ? args : [kind.now()], made),
    });
    // A proxy would slow down the dates of timed calls.
    this.keepsDate = !is_timed;
    if (this.keepsDate) useDate(this.Date);
    this.patchClocks();
    this.patchRandomness();
    this.patchTimers();
    syncBuiltinESMExports();
  }

  /** @param {number} number Each number has its own instant, pace and seed. @returns {void} */
  start(number) {
    [this.isOn, this.wereUsed, this.hasOverlap] = [true, false, false];
    [this.number, this.ticks, this.waited, this.errors] = [number, 0, 0, []];
    this.daysLater = 0;
    this.draw = seededRandom(SEED + 7919 * number);
    if (!this.keepsDate) useDate(this.Date);
  }

  /**
   * Makes what a module draws or reads as it loads, such as a token, the same in every process.
   * Timers stay real, and the clock stands still, since a transpiler may read it in one process.
   * @param {number} stage Tells the start of the target's file from that of the whole import.
   * @returns {void}
   */
  startLoading(stage) {
    this.start(0);
    this.draw = seededRandom(SEED - 1 - stage);
    [this.isLoading, this.ticks] = [true, -TICK * FREE_READINGS];
  }

  /** @returns {void} */
  stop() {
    this.isLoading = false;
    if (this.isOn && !this.keepsDate) useDate(RealDate);
    [this.isOn, this.ending] = [false, null];
    this.timers.clear();
  }

  /** @param {any} holder @param {string} name @param {(real: Function, ...args: any[]) => unknown} fixed @returns {void} */
  patch(holder, name, fixed) {
    const real = holder[name];
    const bound = real.bind(holder);
    /** @param {unknown[]} args @returns {unknown} */
    const standIn = (...args) => (this.isOn ? fixed(bound, ...args) : bound(...args));
    holder[name] = Object.defineProperties(standIn, Object.getOwnPropertyDescriptors(real));
  }

  /** @param {number} start @returns {number} */
  read(start) {
    this.wereUsed = true;
    const elapsed = Math.max(0, (this.ticks += TICK)) + this.waited;
    const shift = 86_400_000 * this.daysLater + SHIFTS[this.number % SHIFTS.length];
    return start + shift + PACES[this.number % PACES.length] * elapsed;
  }

  /** @returns {number} */
  random() {
    this.wereUsed = true;
    return this.draw();
  }

  /** @returns {void} */
  patchClocks() {
    this.patch(RealDate, "now", () => Math.floor(this.read(this.wall)));
    this.patch(performance, "now", () => this.read(this.monotonic));
    this.patch(process.hrtime, "bigint", () => BigInt(Math.floor(1e6 * this.read(this.monotonic))));
    this.patch(process, "hrtime", (_, [seconds, nanoseconds] = [0, 0]) => {
      const since = Math.floor(1e6 * this.read(this.monotonic)) - 1e9 * seconds - nanoseconds;
      return [Math.floor(since / 1e9), since % 1e9];
    });
  }

  /** @returns {void} */
  patchRandomness() {
    /** @param {any} view @param {number} start @param {number} size @returns {any} */
    const filled = (view, start = 0, size = Infinity) => {
      const bytes = new Uint8Array(view.buffer ?? view, view.byteOffset, view.byteLength);
      const end = Math.min(bytes.length, start + size);
      for (let at = start; at < end; at++) bytes[at] = 256 * this.random();
      return view;
    };
    const digit = () => Math.floor(16 * this.random()).toString(16);
    const uuid = () => "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, digit);
    this.patch(Math, "random", () => this.random());
    this.patch(crypto, "randomUUID", uuid);
    this.patch(crypto.webcrypto, "randomUUID", uuid);
    this.patch(crypto.webcrypto, "getRandomValues", (real, view) => filled(real(view)));
    this.patch(crypto, "randomFillSync", (real, view, ...part) =>
      filled(real(view, ...part), ...part),
    );
    this.patch(crypto, "randomBytes", (real, size, done) => {
      const bytes = filled(real(size));
      return done ? queueMicrotask(() => done(null, bytes)) : bytes;
    });
    this.patch(crypto, "randomInt", (real, ...args) => {
      const checked = real(...args);
      const [low, high] = args.length > 1 ? args : [0, ...args];
      return checked === undefined ? checked : low + Math.floor(this.random() * (high - low));
    });
  }

  /** @returns {void} */
  patchTimers() {
    for (const holder of [globalThis, timers]) {
      for (const kind of ["Timeout", "Interval"]) {
        this.patch(holder, `set${kind}`, (real, callback, delay, ...args) =>
          typeof callback === "function" && !this.isLoading
            ? this.schedule(() => callback(...args), delay, kind === "Interval")
            : real(callback, delay, ...args),
        );
        this.patch(
          holder,
          `clear${kind}`,
          (real, timer) => void (this.timers.delete(timer) || real(timer)),
        );
      }
    }
    this.patch(timerPromises, "setTimeout", (real, delay, value, options) =>
      options?.signal || this.isLoading
        ? real(delay, value, options)
        : new Promise((resolve) => this.schedule(() => resolve(value), delay, false)),
    );
  }

  /** @param {() => void} callback @param {unknown} delay @param {boolean} repeats @returns {VirtualTimeout} */
  schedule(callback, delay, repeats) {
    const wait = Number(delay) >= 1 && Number(delay) < 2 ** 31 ? Number(delay) : 1;
    const run = () => (repeats && restart(), callback());
    const restart = () => {
      this.timers.set(timer, { due: this.waited + wait, run });
      this.hasOverlap ||= this.timers.size > 1;
      this.turnSoon();
    };
    const timer = new VirtualTimeout(restart);
    restart();
    return timer;
  }

  /** @returns {void} */
  turnSoon() {
    if (!this.isTurning) setImmediate(() => ((this.isTurning = false), this.turn()));
    this.isTurning = true;
  }

  /** Jumps to the next timer, once nothing else is left to run. @returns {void} */
  turn() {
    const { ending } = this;
    if (!this.isOn || !(ending || this.timers.size)) return;
    if (ending && ending.turns-- < 0) return ending.end();
    const isBusy = process.getActiveResourcesInfo().some((name) => REAL_WORK.test(name));
    if (ending && !isBusy && (!this.timers.size || ending.timers-- < 0)) return ending.end();
    this.turnSoon();
    if (isBusy) return;
    let [next] = this.timers;
    for (const each of this.timers) {
      if (next[1].due <= this.waited) break; // None can be due earlier.
      if (each[1].due < next[1].due) next = each;
    }
    const [timer, { due, run }] = next;
    this.timers.delete(timer);
    this.waited = due;
    try {
      run();
    } catch (error) {
      this.errors.push(error);
    }
  }

  /** Lets the work that a call has left run to its end, or for a while. @returns {Promise<void>} */
  idle() {
    return new Promise((end) => {
      this.ending = { timers: MOST_LATE_TIMERS, turns: MOST_LATE_TURNS, end };
      this.turnSoon();
    });
  }
}

/** @param {DateConstructor} kind @returns {void} */
function useDate(kind) {
  globalThis.Date = RealDate.prototype.constructor = kind;
}

module.exports = { JsFixedConditions, seededRandom };
