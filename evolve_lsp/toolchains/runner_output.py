"""Reads the output of the test runners that we recognise."""

import re

from evolve_lsp.core.text import tail

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_VARYING = re.compile(r" at 0x[0-9a-fA-F]+| in \d+\.\d+s\b")
"""Matches what differs from run to run, and would make the next prompt differ too."""
_PYTEST_SUMMARY = re.compile(
    r"^[= ]*((?:\d+ [a-z ]+(?:, )?)+|no tests ran) in \d[\d.]*(?:s| seconds)", re.MULTILINE
)
_PYTEST_PROGRESS = re.compile(r"^([.sxXFE]+) +\[ *\d+%\]$", re.MULTILINE)
_UNITTEST_SUMMARY = re.compile(r"^Ran (\d+) tests? in \S+\s+(.*)", re.MULTILINE)
_NOT_PASSED = re.compile(r"(?:skipped|errors|(?<!expected )failures)=(\d+)")


def without_colour(output: str) -> str:
    return _COLOUR.sub("", output)


def count_passed(output: str) -> int | None:
    """Returns how many tests passed, or None for an unknown runner."""
    output = without_colour(output)
    counts = [_number(r"(\d+) passed", summary) for summary in _PYTEST_SUMMARY.findall(output)]
    counts += [
        max(0, int(ran) - sum(map(int, _NOT_PASSED.findall(verdict))))
        for ran, verdict in _UNITTEST_SUMMARY.findall(output)
    ]
    # With -qq, pytest prints the dots alone.
    counts = counts or [dots.count(".") for dots in _PYTEST_PROGRESS.findall(output)]
    return sum(counts) if counts else None


def _number(pattern: str, text: str) -> int:
    match = re.search(pattern, text)
    return int(match[1]) if match else 0


def failure_note(output: str) -> str:
    """Returns the failing test and its assertion if they can be found, else the output's end."""
    output = _VARYING.sub("", without_colour(output))
    failed = re.findall(r"^(?:FAILED|ERROR) \S+\.py\S*", output, re.MULTILINE)
    details = re.findall(r"^(?:E  |>  ).*", output, re.MULTILINE)
    return tail("\n".join(failed[:3] + details[:12]) if failed and details else output)
