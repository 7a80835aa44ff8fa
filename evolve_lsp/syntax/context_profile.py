"""What a command's profile says about a target: the code that runs under it, and its figures."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from evolve_lsp.core import units
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.profiles import HotFunction, Profile, percent
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, lines, one_line
from evolve_lsp.syntax.language import Callee, Piece
from evolve_lsp.syntax.outline import Outline

_LEAST_PART = 0.02
"""A callee or a line is left out below this part of the target's own share."""
_MOST_CALLEES, _MOST_LINES, _MOST_LIBRARIES = 12, 4, 5
_MOST_CALLERS, _CALLER_LEVELS = 6, 3
_LONGEST_LINE = 200


class _Running(NamedTuple):
    figures: HotFunction
    definition: Target
    share: float
    """The function's time under the target, which may be less than its time in all."""


class TargetProfile:
    def __init__(self, snapshot: Snapshot, target: Target, profile: Profile) -> None:
        self._snapshot, self._target, self._profile = snapshot, target, profile
        self._own = profile.find(target.path, target.name)
        below = profile.below(target.path, target.name)
        whole = self._own.share if self._own else max(below.values(), default=0)
        self._least = _LEAST_PART * whole
        self._below = {name: share for name, share in below.items() if share >= self._least}
        self._running = list(self._located(self._below))[:_MOST_CALLEES]
        self._callers = list(self._located(self._above()))[:_MOST_CALLERS]
        self._libraries = {
            name.strip("[]"): share for name, share in self._below.items() if name.startswith("[")
        }

    def _above(self) -> dict[str, float]:
        """The target's time under each of its nearest callers, those that matter most first."""
        frames, shares, near = self._profile.frames, dict[str, float](), dict[str, float]()
        label = f"{self._target.path}::{self._target.name}"
        for stack in self._profile.stacks:
            names = [frames[frame] for frame in stack.frames]
            outer = names[: names.index(label)] if label in names else []
            for level, name in enumerate(dict.fromkeys(reversed(outer))):
                shares[name] = shares.get(name, 0) + stack.share
                near[name] = near.get(name, 0) + stack.share * (level < _CALLER_LEVELS)
        ranked = sorted(near, key=lambda name: -near[name])
        return {name: shares[name] for name in ranked if near[name] > self._least}

    def _located(self, shares: Mapping[str, float]) -> Iterator[_Running]:
        """Those of the functions that are public and still in the project."""
        for label, share in shares.items():
            path, _, name = label.partition("::")
            if figures := self._profile.find(path, name):
                with suppress(BadInput, OSError, ValueError):
                    found = Outline(path, self._snapshot.read(path).text).named(name)
                    nearest = min(found, key=lambda one: abs(one.lines[0] - figures.line))
                    yield _Running(figures, nearest, share)

    @property
    def callees(self) -> list[Callee]:
        return [Callee(one.definition, one.share) for one in self._running]

    @property
    def callers(self) -> list[Target]:
        return [one.definition for one in self._callers]

    def figures(self) -> Iterator[Piece]:
        """The piece that says where the target's time goes, line by line and callee by callee."""
        target, profile = self._target, self._profile
        parts = [_Running(self._own, target, self._own.share)] if self._own else []
        if not (parts := parts + self._running):
            return
        rows = [
            f"`{one_line(profile.command, 200)}` takes {units.duration(profile.seconds)}. "
            "Each share is of that time."
        ]
        rows += (row for part in parts for row in self._rows(part))
        libraries = list(self._libraries.items())[:_MOST_LIBRARIES]
        if shares := ", ".join(f"{name} {percent(share)}" for name, share in libraries):
            rows.append(f"Outside the project, under the target: {shares}")
        if self._callers:
            rows.append("The target's time under its nearest callers:")
            rows += (f"  {percent(one.share):>4}  {one.figures.label}" for one in self._callers)
        yield Piece("profile", target.path, target.lines[0], "\n".join([*rows, *profile.notes]))

    def _rows(self, running: _Running) -> Iterator[str]:
        figures, definition, share = running
        facts = [f"{percent(share)} under the target"] * (definition is not self._target)
        facts += [f"{percent(figures.share)} in all", f"{percent(figures.self_share)} its own"]
        facts += [units.count(figures.calls, "call")] if figures.calls else []
        yield f"{figures.label}: {', '.join(facts)}"
        source = lines(self._snapshot.read(definition.path).text)
        first, last = definition.lines
        for hot in figures.lines[:_MOST_LINES]:
            # An earlier change further up the file may have moved the function.
            line = hot.line + first - figures.line
            if hot.share >= self._least and first <= line <= last:
                code = decode(source[line - 1]).strip()
                # A line is never cut, since the mask would not know the first part of a secret.
                shown = code if len(code) <= _LONGEST_LINE else f"(line {line})"
                yield f"  {percent(hot.share):>4}  {shown}"

    def versions(self, imported: set[str]) -> Iterator[Piece]:
        """The piece for the libraries that the target uses or may use."""
        wanted = imported | self._libraries.keys()
        found = (one for one in self._profile.libraries if one.name in wanted)
        if text := "\n".join(f"{one.name} {one.version}" for one in found):
            yield Piece("versions", self._target.path, self._target.lines[0], text)
