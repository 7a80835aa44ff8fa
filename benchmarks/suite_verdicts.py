"""How often a search against a simulated, drifting suite reports a gain.

python -m benchmarks.suite_verdicts [FIRST:END]

The agent's pass rate swings by up to 15 points either way, and one trial in fifty is invalid. Each
search has ten candidates, of which nine change nothing. Most `mixed` tasks nearly always pass or
nearly always fail, and `toss_ups` all pass 30% to 70% of the time.
"""

import asyncio
import sys

from benchmarks import simulated_suite as simulated

_REPORTED_SEEDS = "1000000:1000100"
"""Tuning uses seeds below 1,000."""
PLANTS = {
    "no gain": simulated.useless,
    "15 points on every task": simulated.even,
    "60 points on 50 tasks": simulated.concentrated(50),
    "100 points on 30 tasks": simulated.concentrated(30),
    "every visible task memorised": simulated.memorised,
}


async def main(seeds: range) -> None:
    print("| Planted | Tasks | It is the finalist | It is the best | Another is the best |")
    for name, plant in PLANTS.items():
        for background in (simulated.mixed, simulated.toss_ups):
            ends = [await simulated.search(background, plant, seed) for seed in seeds]
            finalist = sum(text == simulated.PLANTED for text, _ in ends)
            bests = [text for text, final in ends if final and final.is_gain]
            found = bests.count(simulated.PLANTED)
            cells = (name, background.__name__, finalist, found, len(bests) - found)
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    first, end = (sys.argv[1:] or [_REPORTED_SEEDS])[0].split(":")
    asyncio.run(main(range(int(first), int(end))))
