"use strict";
// Notes the calls that the tests make.

const { JsHistoryRecorder } = require("./histories.cjs");
const { CallLog, JsArgumentCapture, fitted, recordedCall } = require("./argument_capture.cjs");
const { ModuleRegistry } = require("../registry.cjs");
const { attempt } = require("../values/names.cjs");
const { isMemo } = require("../values/state.cjs");
const { classNameOf, isObject } = require("../values/table.cjs");

const [ALWAYS, MOST_CALLS, MOST_STEPS] = [300, 2_000, 300];
const MOST_NANOSECONDS = 3_000_000_000n;
const now = process.hrtime.bigint;

class JsCallRecorder extends ModuleRegistry {
  /** @param {EntryFacts} facts @param {string} folder */
  constructor(facts, folder) {
    super(facts);
    this.log = new CallLog(folder);
    this.histories = new JsHistoryRecorder(this);
    this.depth = this.calls = this.recorded = 0;
    this.spent = 0n;
    /** @type {Map<unknown, [number, number | null]>} The step that made each object. */
    this.made = new Map();
    /** @type {Map<unknown, number>} */
    this.stepsOn = new Map();
    /** @type {Set<string>} Variables that the target itself changes. */
    this.changedByTarget = new Set();
    /** @type {WeakMap<object, () => void>} */
    this.constructions = new WeakMap();
    /** @type {(() => void)[]} */
    this.whenLoaded = [];
  }

  /**
   * Registers a constructor function after the module loads, when its prototype is complete.
   * @param {() => Function} read @param {number} place @returns {void}
   */
  ownLater(read, place) {
    this.whenLoaded.push(() => this.own(read(), {}, false, place));
  }

  /** @returns {void} */
  loaded() {
    this.whenLoaded.forEach(attempt);
    super.loaded();
  }

  /** Whether a declared function must hand its call to `call`. @returns {boolean} */
  intercepts() {
    return !this.depth;
  }

  /** @param {Function} target @param {any} self @param {any[]} args @param {Function} [newTarget] @returns {any} */
  call(target, self, args, newTarget) {
    if (newTarget)
      return this.enter("new", "", undefined, args, () => target.apply(self, args) ?? self);
    return this.enter("entry", "", self, args, () => target.apply(self, args));
  }

  /** Records a call of an entry that cannot be wrapped. @param {any} self @param {any[]} args @returns {void} */
  note(self, args) {
    if (!this.depth) this.record("entry", "", self, args);
  }

  /** @param {Function} target @param {object} [self] @returns {Function} */
  wrap(target, self) {
    return this.watched(target, "entry", "", self);
  }

  /** @template T @param {T} holder @param {PropertyKey} key @returns {T} */
  member(holder, key) {
    const part = ["get", "set"].includes(this.facts.form) ? this.facts.form : "value";
    replace(holder, key, part, (target) => this.watched(target, "entry", ""));
    return holder;
  }

  /** @param {any} kind @param {any} privates @param {boolean} holdsEntry @param {number} place @returns {void} */
  own(kind, privates, holdsEntry, place) {
    super.own(kind, privates, holdsEntry, place);
    const isTarget = kind === this.target;
    for (const name of Object.getOwnPropertyNames(kind.prototype)) {
      if (name === "constructor" || name[0] === "_") continue;
      for (const part of isTarget ? ["value", "get", "set"] : ["value", "set"]) {
        replace(kind.prototype, name, part, (method) =>
          isTarget
            ? this.watched(method, part === "value" ? "method" : part, name)
            : this.withHistory(method, part === "set" ? `set ${name}` : name),
        );
      }
    }
    if (!isTarget) return;
    replace(kind.prototype, Symbol.iterator, "value", (method) =>
      this.watched(method, "method", "[Symbol.iterator]"),
    );
    for (const name of Object.getOwnPropertyNames(kind).filter((each) => each[0] !== "_")) {
      replace(kind, name, "value", (each) => this.watched(each, "static", name));
    }
  }

  /**
   * Instrumented code calls this at the start of a constructor.
   * @param {any} instance @param {number} place The constructor's class. @param {any[]} args @param {string[]} names The constructor's parameters.
   * @returns {void}
   */
  born(instance, place, args, names) {
    const kind = instance?.constructor;
    if (this.places.get(kind) !== place) return;
    if (kind !== this.target) {
      this.constructions.set(instance, this.histories.start(instance, names, [...args]));
    } else if (!this.depth) {
      this.constructions.set(instance, this.constructing(instance, args));
    }
  }

  /** @param {any} instance @param {any[]} args @returns {() => void} The function to call when the target's object is made. */
  constructing(instance, args) {
    const number = this.record("entry", "", undefined, args);
    return () => number && this.made.set(instance, [number, null]);
  }

  /** Instrumented code calls this at the end of a constructor. @param {any} instance @param {number} place @returns {void} */
  grown(instance, place) {
    if (this.places.get(instance?.constructor) !== place) return;
    this.constructions.get(instance)?.();
    for (const key of this.made.has(instance) ? this.facts.bound_methods : []) {
      replace(instance, key, "value", (method) => this.watched(method, "method", key, instance));
    }
  }

  /** @param {Function} method @param {string} name @returns {Function} */
  withHistory(method, name) {
    return new Proxy(method, {
      apply: (_, self, args) => {
        const end = this.histories.begin(self, name, this.namesFor(name), args);
        try {
          return method.apply(self, args);
        } finally {
          end();
        }
      },
    });
  }

  /** @param {Function} target @param {string} how @param {string} name @param {object} [bound] @returns {Function} */
  watched(target, how, name, bound) {
    /** @type {Function} */
    const proxy = new Proxy(target, {
      apply: (_, self, args) => {
        const owner = how === "result" ? proxy : (bound ?? self);
        return this.enter(how, name, owner, args, () => target.apply(self, args));
      },
      construct: (_, args, newTarget) =>
        this.enter("new", name, undefined, args, () => Reflect.construct(target, args, newTarget)),
    });
    return proxy;
  }

  /** @param {string} how @param {string} name @param {any} self @param {any[]} args @param {() => any} run @returns {any} */
  enter(how, name, self, args, run) {
    if (this.depth) return run();
    const before = this.changedVariables();
    const number = this.record(how, name, self, args, before);
    this.depth++;
    try {
      const result = run();
      return number && how !== "result" ? this.follow(result, number, how) : result;
    } finally {
      this.depth--;
      for (const each of this.changedVariables())
        if (!before.includes(each)) this.changedByTarget.add(each);
    }
  }

  /**
   * Watches what a factory returns, so that calls of it join the case.
   * @param {any} result @param {number} number @param {string} how @returns {any}
   */
  follow(result, number, how) {
    if (!isObject(result) || this.made.has(result) || this.names.paths.has(result)) return result;
    if (this.facts.is_class) {
      if (result instanceof this.target) this.made.set(result, [number, null]);
      return result;
    }
    if (how !== "entry" && how !== "new") return result;
    if (typeof result === "function") {
      const watched = this.watched(result, "result", "");
      this.made.set(watched, [number, null]);
      return watched;
    }
    // An iterator is drained instead.
    if (!this.facts.has_closures || Array.isArray(result) || "next" in result) return result;
    for (const key of Object.keys(result)) {
      replace(result, key, "value", (method) => {
        this.made.set(result, [number, null]);
        return this.watched(method, "method", key, result);
      });
    }
    return result;
  }

  /** @returns {string[]} */
  changedVariables() {
    if (this.calls > ALWAYS || this.spent > MOST_NANOSECONDS) return [];
    const started = now();
    const roots = this.state.changes().map(({ path }) => path.split(/[.[]/)[0]);
    this.spent += now() - started;
    return roots;
  }

  /** @param {string} method @returns {string[]} */
  namesFor(method) {
    return Object.hasOwn(this.facts.signatures, method) ? this.facts.signatures[method] : [];
  }

  /** @param {string} how @param {any} self @returns {boolean} */
  isWanted(how, self) {
    if (this.recorded >= MOST_CALLS || this.spent > MOST_NANOSECONDS) return false;
    if (["entry", "new", "static"].includes(how)) {
      // All of the first calls are taken, then ever fewer, so that a hot target stays quick.
      const stride = 2 ** Math.max(0, 26 - Math.clz32(++this.calls));
      return this.calls <= ALWAYS || this.calls % stride === 0;
    }
    if (!this.made.has(self)) return false;
    this.stepsOn.set(self, (this.stepsOn.get(self) ?? 0) + 1);
    return (this.stepsOn.get(self) ?? 0) <= MOST_STEPS;
  }

  /**
   * @param {string} how @param {string} name @param {any} self @param {any[]} args
   * @param {string[]} [changed] @returns {number | undefined} The step's number, if it was recorded.
   */
  record(how, name, self, args, changed = []) {
    if (!this.isWanted(how, self)) return undefined;
    const [started, step] = [now(), ++this.recorded];
    const call = this.captured(how, name, self, args, step, changed);
    if (call) attempt(() => this.log.append(call));
    this.spent += now() - started;
    return call && step;
  }

  /**
   * @param {string} how @param {string} name @param {any} self @param {any[]} args
   * @param {number} step @param {string[]} changed @returns {RecordedCall | undefined}
   */
  captured(how, name, self, args, step, changed) {
    const isEntry = how === "entry" || how === "new";
    const usesThis = how === "entry" && this.facts.uses_this && self?.globalThis !== self;
    const hasThis = usesThis || (!isEntry && how !== "static");
    const names = isEntry ? this.facts.parameters : this.namesFor(name);
    const setByTests = changed.filter((each) => !this.changedByTarget.has(each) && !isMemo(each));
    const variables = this.variables.filter((each) => setByTests.includes(each.name));
    const scope = variables.map((each) => [each.name, each.get()]);
    this.depth++;
    // The tests go on, whatever becomes of the recording.
    const call = attempt(() => {
      const [capture, rows] = fitted(
        () => new JsArgumentCapture(this, this.histories.of, this.made),
        (each) =>
          each.call(
            [isEntry ? "entry" : how, how === "new" ? "new" : name, step],
            hasThis ? ["this", ...names] : names,
            hasThis ? [self, ...args] : [...args],
            Object.fromEntries(scope),
          ),
      );
      const calls = hasThis && isEntry ? this.histories.of(self) : undefined;
      const history = calls ? { module: "", name: classNameOf(self), calls } : null;
      return recordedCall(rows, capture.obstacle, history, capture.longest < Infinity);
    });
    this.depth--;
    return call;
  }
}

/** @param {any} holder @param {PropertyKey} key @param {string} part @param {(old: Function) => Function} wrap @returns {void} */
function replace(holder, key, part, wrap) {
  /** @type {any} */
  const own = Object.getOwnPropertyDescriptor(holder, key);
  if (typeof own?.[part] !== "function" || !own.configurable) return;
  Object.defineProperty(holder, key, { ...own, [part]: wrap(own[part]) });
}

module.exports = { JsCallRecorder };
