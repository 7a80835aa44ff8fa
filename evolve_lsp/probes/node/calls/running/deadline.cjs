"use strict";
// Runs work to its end, times it, and stops it when its time is up.

const vm = require("node:vm");

const { setTimeout, clearTimeout } = globalThis;
const { resourceUsage } = process;
const now = process.hrtime.bigint;
const milliseconds = performance.now.bind(performance);
const context = vm.createContext({ resume: null });
const script = new vm.Script("resume()");

class DeadlinePassed extends Error {}

/**
 * @template T @param {Work<T>} work
 * @param {(resume: () => any) => any} [guarded] Runs each stretch between two awaits.
 * @returns {Promise<T>}
 */
async function finish(work, guarded = (resume) => resume()) {
  let state = guarded(() => work.next());
  while (!state.done) {
    let resume;
    try {
      const value = await state.value;
      resume = () => work.next(value);
    } catch (error) {
      resume = () => work.throw(error);
    }
    state = guarded(resume);
  }
  return state.value;
}

/**
 * Runs work within a deadline. A loop that is not guarded is left for the driver to end.
 * @template T @param {Work<T>} work @param {number} seconds
 * @param {number} [guards] How many stretches between awaits can be stopped.
 * @returns {Promise<T>} Rejects with `DeadlinePassed`.
 */
function within(work, seconds, guards = 3) {
  const timeout = Math.ceil(seconds * 1000) + 1;
  let [stretches, isOver] = [0, false];
  return new Promise((resolve, reject) => {
    /** @type {NodeJS.Timeout | undefined} */
    let timer;
    const deadline = milliseconds() + timeout;
    /** @param {() => any} resume @returns {any} */
    const guarded = (resume) => {
      if (isOver || (stretches && milliseconds() > deadline)) throw new DeadlinePassed();
      timer ??= setTimeout(() => ((isOver = true), reject(new DeadlinePassed())), timeout);
      // Each guard starts a thread, which is too slow for every item of an async iterator.
      if (stretches++ >= guards) return resume();
      context.resume = resume;
      try {
        return script.runInContext(context, { timeout });
      } catch (error) {
        const isLate = /** @type {any} */ (error)?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
        throw isLate ? new DeadlinePassed() : error;
      }
    };
    finish(work, guarded)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}

/**
 * Starts a clock that leaves out the time that goes to other processes.
 * @returns {() => number} Gives the seconds since.
 */
function startClock() {
  const before = resourceUsage();
  const started = now();
  return () => {
    const seconds = Number(now() - started) / 1e9;
    const after = resourceUsage();
    /** @param {keyof NodeJS.ResourceUsage} name @returns {number} */
    const added = (name) => after[name] - before[name];
    // The processor's time is coarser, and leaves out what the code itself waits for.
    if (!added("involuntaryContextSwitches") || added("voluntaryContextSwitches")) return seconds;
    const used = (added("userCPUTime") + added("systemCPUTime")) / 1e6;
    return used > 0 ? Math.min(seconds, used) : seconds;
  };
}

module.exports = { DeadlinePassed, finish, startClock, within };
