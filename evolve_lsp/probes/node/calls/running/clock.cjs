"use strict";
// The time that a stretch of code takes, without what went to other processes meanwhile.

const now = process.hrtime.bigint;
const { resourceUsage } = process;

/** @returns {() => number} Gives the seconds since. */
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

module.exports = { startClock };
