"""Rejects a rewrite that breaks an import, or that loads an optional or slow module at the start.

Only modules that the rewrite's own import loads are ever imported, so no other script or test runs.
"""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from ..protocol.commands import ImportsCommand
from ..protocol.first_import import ImportEdge, ImportReport
from .backend import Backend, VersionName
from .findings import StudyFindings
from .importer import ImportUnfinished, importer_for
from .verdicts import Rejected

_MOST_FIRST_IMPORTS, _MOST_PACKAGES = 12, 6
_SLOW_SECONDS = 0.03
"""The processor time from which an import is slow. A small module takes a tenth of it."""
_TIMINGS = 3


def check_imports(backend: Backend, command: ImportsCommand) -> None:
    is_compared = bool(StudyFindings.load(backend).case_sets)
    # An import that gives no report either way shows nothing here, and the tests then judge it.
    with contextlib.suppress(ImportUnfinished):
        _ImportCheck(backend, command).run(is_compared)


class _ImportCheck:
    def __init__(self, backend: Backend, command: ImportsCommand) -> None:
        self._command = command
        self._importer = importer_for(backend, command["deferred"])
        self._rewrite = report = self._importer.run("rewrite")
        self._target = report["target"]
        self._hoisted = [each for each in _modules(report["edges"]) if each in report["deferred"]]
        """The modules that the original imports only when it needs them, and the rewrite loads."""

    @cached_property
    def _original(self) -> ImportReport:
        return self._importer.run("original")

    def run(self, is_compared: bool) -> None:
        rewrite, cycle = self._rewrite, self._cycle()
        # The comparison describes any other failure to load, with the error's message.
        if _is_faulty(rewrite) and (cycle or self._hoisted or not is_compared):
            self._compare(self._target, self._original, rewrite)
        others = [each for each in cycle if each != self._target and each not in rewrite["alike"]]
        for module in others[:_MOST_FIRST_IMPORTS]:
            self._import_first(module)
        if self._hoisted and not rewrite["error"]:
            self._check_optional()
            self._check_slow()

    def _cycle(self) -> list[str]:
        """Lists the loaded modules that lead back to the target's, the nearest first."""
        edges = self._rewrite["edges"]
        backwards = [(each["module"], each["importer"]) for each in edges]
        forwards = [(each["importer"], each["module"]) for each in edges]
        loaded = _reached([self._target], forwards)
        return [each for each in _reached([self._target], backwards) if each in loaded]

    def _import_first(self, module: str) -> None:
        try:
            after = self._importer.run("rewrite", module)
        except ImportUnfinished as unfinished:
            if not self._importer.run("original", module)["error"]:
                raise self._broken(module, str(unfinished)) from None
        else:
            if _is_faulty(after):
                self._compare(module, self._importer.run("original", module), after)

    def _compare(self, module: str, before: ImportReport, after: ImportReport) -> None:
        if before["error"]:
            return
        early = [each for each in after["too_early"] if each not in before["too_early"]]
        cause = ""
        for owner, member in early[:1]:
            what = f"`{member}`" if member else "its exports"
            name = self._importer.name(owner)
            cause = f" In a cycle of imports, {name} is used before it has defined {what}."
        if after["error"]:
            raise self._broken(module, f"{self._importer.raises} {after['error']}", cause)
        if early:
            raise self._broken(module, "leaves an imported name undefined", cause)

    def _broken(self, module: str, outcome: str, cause: str = "") -> Rejected:
        statement = self._importer.statement(module)
        text = f"`{statement}` works with the original, and {outcome} with the rewrite.{cause}"
        return Rejected("behaviour", text, text)

    def _check_optional(self) -> None:
        edges = self._rewrite["edges"]
        inner = [(e["importer"], e["module"]) for e in edges if e["importer"] != self._target]
        loaded = {*self._hoisted, *_reached(self._hoisted, inner)}
        found = [each["package"] for each in edges if each["module"] in loaded]
        # A test of the platform would pass here, so only the source shows that there is none.
        unguarded = (each.partition(".")[0] for each in self._command["unconditional"])
        found += (each for each in unguarded if each in loaded & self._importer.platform_modules)
        packages = list(dict.fromkeys(filter(None, found)))
        if len(packages) > 1 and self._imports_without("rewrite", packages):
            return
        for package in packages[:_MOST_PACKAGES]:
            is_needed = not self._imports_without("rewrite", [package])
            if is_needed and self._imports_without("original", [package]):
                text = (
                    f"Where `{package}` is not available, "
                    f"`{self._importer.statement(self._target)}` works with the original, and "
                    "fails with the rewrite. Keep that import where the original has it."
                )
                raise Rejected("behaviour", text, text)

    def _imports_without(self, version: VersionName, packages: Sequence[str]) -> bool:
        return not self._importer.run(version, unavailable=packages)["error"]

    def _check_slow(self) -> None:
        # Most programs load the standard modules anyway, so they count for nothing.
        standard = _modules(each for each in self._rewrite["edges"] if each["is_standard"])
        timed = [each for each in self._hoisted if each not in standard]
        if not timed:
            return
        seconds = float("inf")
        for _ in range(_TIMINGS):
            report = self._importer.run("original", untimed=standard, timed=timed)
            seconds = min(seconds, report["seconds"])
            if report["error"] or seconds < _SLOW_SECONDS:
                return
        known = _modules(report["edges"])
        new = [each for each in timed if each not in known] or timed
        innermost = [each for each in new if not any(x.startswith(f"{each}.") for x in new)]
        names = [f"`{self._importer.name(each)}`" for each in innermost]
        raise Rejected(
            "behaviour",
            f"It makes every `{self._importer.statement(self._target)}` about "
            f"{seconds * 1000:,.0f} ms slower, by loading {', '.join(names[:3])} at the start. "
            "The original loads that only when it is needed, so keep the import where it was.",
        )


def _is_faulty(report: ImportReport) -> bool:
    return bool(report["error"] or report["too_early"])


def _modules(edges: Iterable[ImportEdge]) -> list[str]:
    return list(dict.fromkeys(each["module"] for each in edges))


def _reached(starts: Sequence[str], links: Collection[tuple[str, str]]) -> list[str]:
    """Lists what one or more links lead to from the starts, the nearest first."""
    following: dict[str, list[str]] = {}
    for source, destination in links:
        following.setdefault(source, []).append(destination)
    pending = list(starts)
    for module in pending:
        pending += following.pop(module, ())
    return list(dict.fromkeys(pending[len(starts) :]))
