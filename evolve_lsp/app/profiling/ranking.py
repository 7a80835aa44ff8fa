"""Ranks the project's functions by what a rewrite of each could win.

A function can win its own time, with that of the libraries that it calls. One that loops can also
call a slow function less often, which is less certain. So it gets half the credit of the callee
that it could gain most by, the next such caller a quarter, and so on.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from evolve_lsp.app.profiling.attribution import ProjectStack
from evolve_lsp.app.profiling.recording import Recording
from evolve_lsp.core import limits
from evolve_lsp.core.profiles import HotFunction, HotLine
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.syntax.languages import index_of, named
from evolve_lsp.syntax.repetition import repeats

_CALLERS_CREDIT = 0.5
_IMPORT_CREDIT = 0.25
"""An import happens once, so its time does not grow with the program's real input."""
_LEAST_SHARE, _LEAST_SAMPLES = 0.01, 3
_THIN = 0.1
"""A function that only hands work on is a wrapper, if its own time is below this part of it."""
_FORWARDS = re.compile(r"\*\w+.*\*\*\w+|\.\.\.\w+")
"""The signature of a decorator or a dispatcher, which knows nothing of the work that it passes."""
_MOST_TARGETS, _MOST_OTHERS, _MOST_LINES = 40, 160, 6


@dataclass
class _Tally:
    function: Target
    share: float = 0.0
    self_share: float = 0.0
    lines: dict[int, float] = field(default_factory=lambda: defaultdict(float))

    def hot(self, calls: int | None) -> HotFunction:
        function = self.function
        first, last = function.lines
        lines = sorted(self.lines.items(), key=lambda item: -item[1])
        hottest = [HotLine(line, _rounded(share)) for line, share in lines if first <= line <= last]
        figures = (_rounded(self.share), _rounded(self.self_share), calls)
        return HotFunction(function.path, function.name, first, *figures, (*hottest[:_MOST_LINES],))


def rank(
    stacks: Sequence[ProjectStack],
    recording: Recording,
    calls: Mapping[str, int],
    snapshot: Snapshot,
    scripts: Collection[str],
) -> tuple[tuple[HotFunction, ...], tuple[HotFunction, ...]]:
    """Returns the targets, the most promising first, and then the other functions by share."""
    tallies = _tallies(stacks, recording.whole)
    least = max(_LEAST_SHARE, _LEAST_SAMPLES / recording.rate / recording.whole)
    seen = {label: one for label, one in tallies.items() if one.share >= least}
    allowed = {
        label: one for label, one in seen.items() if _is_allowed(one.function, snapshot, scripts)
    }
    looping = {label for label, one in allowed.items() if _directs_work(one.function, snapshot)}
    working = {label for label, one in allowed.items() if one.self_share >= _THIN * one.share}
    eligible, credit = looping | working, _credit(stacks, looping)
    targets = sorted(eligible, key=lambda label: (-credit[label], label))[:_MOST_TARGETS]
    others = sorted(tallies.keys() - targets, key=lambda label: (-tallies[label].share, label))
    hot = {label: tally.hot(calls.get(label)) for label, tally in tallies.items()}
    return tuple(hot[one] for one in targets), tuple(hot[one] for one in others[:_MOST_OTHERS])


def _tallies(stacks: Sequence[ProjectStack], whole: float) -> dict[str, _Tally]:
    tallies: dict[str, _Tally] = {}
    for stack in stacks:
        share = stack.seconds / whole
        # Of a function that is on the stack twice, only the innermost call counts.
        for label, call in {call.label: call for call in stack.calls}.items():
            if call.function:
                tally = tallies.setdefault(label, _Tally(call.function))
                tally.share += share
                tally.self_share += share * (call is stack.calls[-1])
                tally.lines[call.line] += share
    return tallies


def _is_allowed(function: Target, snapshot: Snapshot, scripts: Collection[str]) -> bool:
    is_too_long = function.lines[1] - function.lines[0] >= limits.TARGET_LINES
    if function.name == "main" or is_too_long:
        return False
    index = index_of(named(function.language), snapshot)
    # A slow script may be kept among the tests without being one.
    is_test = index.is_test_file if function.path in scripts else index.is_test_support
    return not is_test(function.path)


def _directs_work(function: Target, snapshot: Snapshot) -> bool:
    text = snapshot.read(function.path).text
    return not _FORWARDS.search(function.signature) and repeats(text, function)


def _credit(stacks: Sequence[ProjectStack], looping: Collection[str]) -> dict[str, float]:
    own: dict[str, float] = defaultdict(float)
    by_callee: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for stack in filter(lambda one: one.calls, stacks):
        credit = stack.seconds * (_IMPORT_CREDIT if stack.is_import else 1)
        callee, *callers = dict.fromkeys(call.label for call in reversed(stack.calls))
        own[callee] += credit
        for caller in filter(looping.__contains__, callers):
            credit *= _CALLERS_CREDIT
            by_callee[caller][callee] += credit
            callee = caller
    for caller, parts in by_callee.items():
        own[caller] += max(parts.values())
    return own


def _rounded(share: float) -> float:
    return round(min(1.0, share), 4)
