"""Reads the output of `node --test`, jest, vitest and mocha."""

import re

from evolve_lsp.core.text import tail
from evolve_lsp.toolchains.runner_output import without_colour

_PREFIX = re.compile(r"^\S+[ :]test(:\S+)?:( |$)", re.MULTILINE)
"""Matches what pnpm or turbo puts before each line of a package's output."""
_PASSED = re.compile(
    r"^(?:[#\u2139] pass +(\d+)$| +(\d+) passing\b| *(\d+) tests? passed$"
    r"|(?:Tests:| +Tests) +(?:\d+ [a-z ]+[,|] )*?(\d+) passed\b)",
    re.MULTILINE,
)
_NONE_PASSED = re.compile(
    r"^No test(s| files) found|^Error: No test files found|^(Tests:| +Tests) +(\d+ |no tests)",
    re.MULTILINE,
)
_FIRST_FAILURE = tuple(
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^ *● (?!Console).*",  # jest
        r"^ *FAIL +\S.*",  # vitest
        r"(?<= failing\n)\s*1\) ",  # mocha
        r"(?<=failing tests:\n)",  # node's spec reporter
        r"^ *not ok \d+",  # TAP
        r"^ *✖ ",
    )
)
_NEXT_FAILURE = re.compile(r" *(● |2\) |\.\.\.$|⎯|Test Suites: |test at |FAIL )")
_NOISE = re.compile(
    r" *($|npm warn |at .*:\d+|at .*\)$|---$|\d* *\||.*\(?node:[\w/]+:\d+"
    r"|(duration_ms|type|failureType|location|code|name|stack|operator|generatedMessage): "
    r"|.* \(\S+:\d+:\d+\)$)"
)
_DURATION = re.compile(r" \(\d[\d.]* ?m?s\)")
_FAILING_FILE = re.compile(r"^ *FAIL +(?:\|\S+\| +)?(\S+\.[cm]?[jt]sx?)\b", re.MULTILINE)
_MOCHA_FRAME = re.compile(r"^ +at Context\.\S+ \((?:file://)?(\w[^:()]*):\d+:\d+\)$", re.MULTILINE)
_MOST_LINES = 16


def _plain(output: str) -> str:
    return _PREFIX.sub("", without_colour(output))


def count_passed(output: str) -> int | None:
    """Returns how many tests passed, or None for an unknown runner."""
    output = _plain(output)
    counts = [int("".join(groups)) for groups in _PASSED.findall(output)]
    return sum(counts) if counts or _NONE_PASSED.search(output) else None


def failing_files(output: str) -> list[str]:
    output = _plain(output)
    return list(dict.fromkeys(_FAILING_FILE.findall(output) or _MOCHA_FRAME.findall(output)))


def failure_note(output: str) -> str:
    """Returns the first failing test and its assertion if found, else the output's end."""
    output = _DURATION.sub("", _plain(output))
    start = next(filter(None, (pattern.search(output) for pattern in _FIRST_FAILURE)), None)
    failure = output[start.start() :] if start else output
    rows = [row for row in failure.split("\n") if not _NOISE.match(row)]
    if not start:
        return tail("\n".join(rows))
    # vitest lists all the tests that share an error above it.
    ends = (at for at in range(2, len(rows)) if _NEXT_FAILURE.match(rows[at]))
    end = next((at for at in ends if "FAIL " not in rows[at - 1]), len(rows))
    return tail("\n".join(rows[: min(end, _MOST_LINES)]))
