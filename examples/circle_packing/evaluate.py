"""Scores a packing by the sum of its radii.

The program runs in a process of its own and hands over only numbers, so it cannot reach this code.
"""

import argparse
import itertools
import json
import math
import subprocess
import sys

COUNT = 26
SLACK = 1e-12
"""For rounding. Radii are shrunk by it before they are added up, so it earns nothing."""


def circles_of(program):
    done = subprocess.run([sys.executable, program], capture_output=True, text=True)
    if done.returncode:
        raise ValueError(f"The program failed:\n{done.stderr[-1000:]}")
    circles = [tuple(map(float, line.split())) for line in done.stdout.splitlines()]
    if len(circles) != COUNT or any(len(circle) != 3 for circle in circles):
        raise ValueError(f"It must print {COUNT} lines of x, y and radius, and nothing else.")
    return circles


def check(circles):
    for number, (x, y, radius) in enumerate(circles):
        if not (all(map(math.isfinite, (x, y, radius))) and radius > 0):
            raise ValueError(f"Circle {number} needs a finite centre and a radius above 0.")
        if (excess := radius - min(x, y, 1 - x, 1 - y)) > SLACK:
            raise ValueError(f"Circle {number} leaves the square by {excess:.3g}.")
    for (first, a), (second, b) in itertools.combinations(enumerate(circles), 2):
        if (overlap := a[2] + b[2] - math.dist(a[:2], b[:2])) > SLACK:
            raise ValueError(f"Circles {first} and {second} overlap by {overlap:.3g}.")


def evaluate(program):
    try:
        circles = circles_of(program)
        check(circles)
    except ValueError as error:
        return {"combined_score": 0.0, "correct": False, "error": str(error)}
    radii = [radius - SLACK for _, _, radius in circles]
    metrics = {
        "smallest_radius": min(radii),
        "largest_radius": max(radii),
        "area_covered": math.pi * sum(radius**2 for radius in radii),
    }
    return {"combined_score": math.fsum(radii), "correct": True, "metrics": metrics}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program_path", required=True)
    print(json.dumps(evaluate(parser.parse_args().program_path), indent=2))
