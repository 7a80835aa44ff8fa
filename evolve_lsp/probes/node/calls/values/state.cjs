"use strict";
// What outlives a call: the module's variables, and all that hangs from them.

const { types } = require("node:util");
const { attempt } = require("./names.cjs");
const { define, isObject } = require("./table.cjs");

/**
 * @typedef {object} Part
 * @property {string} path
 * @property {() => boolean} hasChanged
 * @property {() => unknown} now A copy, unless it is a variable's value.
 * @property {() => void} undo
 */

const [MOST_OBJECTS, MOST_MEMBERS] = [3_000, 300_000];

/** A copy of the module's state, against which changes are found and undone. */
class JsStateSnapshot {
  /**
   * @param {import("../registry.cjs").Variable[]} variables @param {number} room How many members are watched.
   * @param {(value: object) => boolean} isLeftOut
   */
  constructor(variables, room = MOST_MEMBERS, isLeftOut = () => false) {
    /** @type {Map<RegExp, number>} Where each pattern goes on, which an aborted call leaves changed. */
    this.patterns = new Map();
    /** @type {Part[]} */
    this.parts = [];
    /** @type {Map<unknown, string>} Every object that a result could share with the state. */
    this.paths = new Map();
    /** @type {[string, any][]} */
    const pending = variables.map(({ name, get }) => [name, attempt(get)]);
    for (const { name, get, set } of variables) {
      const before = attempt(get);
      const [now, hasChanged] = [() => attempt(get), () => !Object.is(attempt(get), before)];
      if (set) this.parts.push({ path: name, hasChanged, now, undo: () => set(before) });
    }
    for (const [path, value] of pending) {
      if (types.isRegExp(value)) this.patterns.set(value, value.lastIndex);
      if (!isObject(value) || this.paths.has(value) || isOutside(value) || isLeftOut(value))
        continue;
      if (this.paths.size === MOST_OBJECTS || room < 0) break;
      this.paths.set(value, path);
      const members = attempt(() => this.watch(path, value)) ?? [];
      room -= members.length;
      members.forEach((member, at) => {
        if (!isObject(member)) return;
        const key = at % 2 ? members[at - 1] : undefined;
        pending.push([typeof key === "string" ? `${path}.${key}` : `${path}[…]`, member]);
      });
    }
  }

  /** @param {string} path @param {any} value @returns {any[]} The value's members. */
  watch(path, value) {
    if (types.isWeakMap(value) || types.isWeakSet(value)) {
      this.parts.push(weakPart(path, value));
      return [];
    }
    const before = membersOf(value);
    const hasChanged = () => !areSame(before, isIndexed(value) ? value : membersOf(value));
    const undo = () => refill(value, before);
    this.parts.push({ path, hasChanged, now: () => copyOf(value), undo });
    return before;
  }

  /** @returns {Part[]} */
  changes() {
    return this.parts.filter((part) => part.hasChanged());
  }

  /** @param {(path: string) => boolean} [isChosen] @returns {void} */
  restore(isChosen = () => true) {
    for (const part of this.changes()) if (isChosen(part.path)) attempt(part.undo);
  }
}

/** @param {any} value @returns {boolean} */
function isOutside(value) {
  const isHost =
    value === globalThis || value === process || value === console || value === process.env;
  return isHost || types.isRegExp(value) || types.isModuleNamespaceObject(value);
}

/** @param {unknown} value @returns {boolean} */
function isIndexed(value) {
  return Array.isArray(value) || types.isTypedArray(value);
}

/** Lists a value's elements, or its keys and values in turn. @param {any} value @returns {any} */
function membersOf(value) {
  if (isIndexed(value)) return Array.prototype.slice.call(value);
  if (types.isSet(value)) return [...value];
  /** @type {any[]} */
  const members = [];
  if (types.isMap(value)) {
    value.forEach((item, key) => members.push(key, item));
    return members;
  }
  for (const key of Object.keys(value)) {
    const own = Object.getOwnPropertyDescriptor(value, key);
    if (own && "value" in own) members.push(key, own.value);
  }
  return members;
}

/** @param {any[]} first @param {any[]} second @returns {boolean} */
function areSame(first, second) {
  if (first.length !== second.length) return false;
  for (let at = 0; at < first.length; at++) if (!Object.is(first[at], second[at])) return false;
  return true;
}

/** @param {any} value @returns {unknown} */
function copyOf(value) {
  if (isIndexed(value)) return membersOf(value);
  if (types.isSet(value)) return new Set(value);
  return types.isMap(value) ? new Map(value) : { ...value };
}

/** @param {any} value @param {any[]} members @returns {void} */
function refill(value, members) {
  if (types.isTypedArray(value)) return value.set(members);
  if (Array.isArray(value)) {
    value.length = 0;
    members.forEach((member, at) => (value[at] = member));
    value.length = members.length;
  } else if (types.isSet(value)) {
    value.clear();
    for (const member of members) value.add(member);
  } else if (types.isMap(value)) {
    value.clear();
    for (let at = 0; at < members.length; at += 2) value.set(members[at], members[at + 1]);
  } else {
    const kept = new Set(members.filter((_, at) => at % 2 === 0));
    const now = membersOf(value);
    for (let at = 0; at < now.length; at += 2) if (!kept.has(now[at])) delete value[now[at]];
    for (let at = 0; at < members.length; at += 2) {
      if (!Object.hasOwn(value, members[at])) define(value, members[at], members[at + 1]);
      else if (!Object.is(value[members[at]], members[at + 1]))
        value[members[at]] = members[at + 1];
    }
  }
}

/** Watches a weak collection by noting keys as they go in, since none can be listed. @param {string} path @param {any} weak @returns {Part} */
function weakPart(path, weak) {
  /** @type {object[]} */
  const added = [];
  const name = types.isWeakMap(weak) ? "set" : "add";
  const put = weak[name];
  /** @param {object} key @param {unknown} item @returns {unknown} */
  const value = (key, item) => (added.push(key), put.call(weak, key, item));
  Object.defineProperty(weak, name, { value, configurable: true });
  const undo = () => added.splice(0).forEach((key) => weak.delete(key));
  return { path, hasChanged: () => added.length > 0, now: () => ({ size: added.length }), undo };
}

/** @param {string} path @returns {boolean} */
function isMemo(path) {
  return /cache|memo/i.test(path);
}

module.exports = { JsStateSnapshot, isMemo, membersOf, refill };
