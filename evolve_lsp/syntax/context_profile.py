"""What a command's profile says about a target: the code that runs under it, and its figures."""

from collections.abc import Iterator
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
        self._running = list(self._located())[:_MOST_CALLEES]
        self._libraries = {
            name.strip("[]"): share for name, share in self._below.items() if name.startswith("[")
        }

    def _located(self) -> Iterator[_Running]:
        """The functions under the target that are still in the project, the slowest first."""
        for label, share in self._below.items():
            path, _, name = label.partition("::")
            if figures := self._profile.find(path, name):
                with suppress(BadInput, OSError, ValueError):
                    found = Outline(path, self._snapshot.read(path).text).named(name)
                    nearest = min(found, key=lambda one: abs(one.lines[0] - figures.line))
                    yield _Running(figures, nearest, share)

    @property
    def callees(self) -> list[Callee]:
        return [Callee(one.definition, one.share) for one in self._running]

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
        """The piece for the interpreter, and the libraries that the target uses or may use."""
        wanted = imported | self._libraries.keys()
        found = [
            f"{one.name} {one.version}" for one in self._profile.libraries if one.name in wanted
        ]
        if text := "\n".join(filter(None, [self._profile.tools, *found])):
            yield Piece("versions", self._target.path, self._target.lines[0], text)
