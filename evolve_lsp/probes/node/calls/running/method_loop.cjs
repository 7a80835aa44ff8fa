"use strict";
// Calls methods from a loop that is compiled for them, so that each costs what a caller pays.
// A general dispatcher takes longer than a lookup in a set does, and would hide most of such a gain.

const { compileFunction } = require("node:vm");
const { JsEarlierResult } = require("../values/build.cjs");

/** @typedef {(calls: unknown[], from: number, isDone: (result: unknown) => boolean) => number} Loop */
/** @type {Map<string, Loop>} */
const loops = new Map();

/**
 * Whether the step calls a method of an earlier result, with arguments that are ready.
 * @param {Step} step @returns {boolean}
 */
function fitsLoop({ how, name, args }) {
  const isMethod = how === "method" && name !== "[Symbol.iterator]";
  return isMethod && args.findLastIndex((each) => each instanceof JsEarlierResult) === 0;
}

/**
 * @param {Step[]} steps @param {unknown[]} made The results of earlier steps.
 * @returns {(from: number, isDone: (result: unknown) => boolean) => number} Makes the calls from a
 * position on. It stops after a result that is not done, and gives the position at which to go on,
 * or -1 at the end.
 */
function methodLoop(steps, made) {
  const width = 1 + steps.reduce((most, { args }) => Math.max(most, args.length), 0);
  /** @type {Map<string, number>} */
  const expressions = new Map();
  /** @type {unknown[]} */
  const calls = [];
  for (const { name, args } of steps) {
    const values = args.slice(1).map((_, at) => `calls[at + ${at + 2}]`);
    const expression = `calls[at + 1][${JSON.stringify(name)}](${values})`;
    if (!expressions.has(expression)) expressions.set(expression, expressions.size);
    calls.push(expressions.get(expression), made[args[0].step]);
    for (let at = 1; at < width - 1; at++) calls.push(args[at]);
  }
  const loop = compiled([...expressions.keys()], width);
  return (from, isDone) => loop(calls, from, isDone);
}

/** @param {string[]} expressions @param {number} width @returns {Loop} */
function compiled(expressions, width) {
  const cases = expressions.map((each, number) => `case ${number}: result = ${each}; break;`);
  const source = `
    for (let at = from, result; at < calls.length; at += ${width}) {
      try {
        switch (calls[at]) { ${cases.join(" ")} }
        if (!isDone(result)) return at + ${width};
      } catch {} // The comparison judges what it throws.
    }
    return -1;`;
  const loop = loops.get(source) ?? compileFunction(source, ["calls", "from", "isDone"]);
  loops.set(source, /** @type {Loop} */ (loop));
  return /** @type {Loop} */ (loop);
}

module.exports = { fitsLoop, methodLoop };
