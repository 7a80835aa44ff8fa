"""Holds two outcomes of one case against each other, and says how they differ."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import NamedTuple

from ..protocol.commands import RejectedReply, RejectionReason
from ..protocol.table import PackedTable
from ..protocol.worker import JobReport
from ..values import compare, dialect, nodes
from ..values.compare import Comparison, Difference, Origin, Trail
from ..values.names import is_memo
from ..values.nodes import Node, kind_of
from ..values.withholding import admit
from . import wording

_MEMO = "It leaves a cache of the original's with other contents"
# What is left of a float after cancellation, as a share of the largest one that went in.
_CANCELLATION = 1e-13
_UNREAD = 100
_LEAST_SLEEP = 5e-4
_LOSSES = {
    "timeout": "does not finish",
    "died": "ends the process",
    "large": "gives a far larger result",
    "unbuildable": "cannot be given these arguments",
}


class Rejected(Exception):
    def __init__(
        self,
        reason: RejectionReason,
        note: str,
        counterexample: str | None = None,
        test: str | None = None,
    ) -> None:
        super().__init__(note)
        self.reply = RejectedReply(
            status="rejected",
            reason=reason,
            note=note,
            counterexample=counterexample,
            test=test,
            learned=[],
        )


class Mismatch(NamedTuple):
    reason: RejectionReason
    text: str
    """What differs. Its first line stands alone."""
    is_alias: bool = False
    """Whether only sharing differs, which is harder to see than any other difference."""
    private: str = ""
    """The private attribute that holds the difference, if one does."""
    difference: Difference | None = None


class Judgement(NamedTuple):
    mismatch: Mismatch | None
    remarks: set[str]
    """Differences that reject nothing, but that a reviewer should see."""


class ComparisonRules(NamedTuple):
    state_paths: Collection[str] = ()
    """The paths of the state that the original keeps between calls."""
    allow_cache: bool = False
    allow_change: bool = False
    any_order: bool = False
    hidden: Collection[str] = ()
    """The private attributes that are not compared."""
    reshaped: Collection[str] = ()
    """The classes whose objects may have other attributes in the rewrite."""


class _OutcomeParts(NamedTuple):
    results: Node
    arguments: Node
    """The arguments of each step, as the call left them."""
    state: Node
    effects: Node


def _parts(report: JobReport) -> _OutcomeParts:
    return _OutcomeParts(*nodes.unpack(report["outcome"]).children)


def results_of(report: JobReport) -> list[object]:
    """Returns what each step returned or raised."""
    return _parts(report).results.items


def agree(first: JobReport, second: JobReport) -> bool:
    if "outcome" not in first or "outcome" not in second:
        return first["status"] == second["status"]
    second = {**second, "slept": 0.0}  # Only a rewrite is held to the original's sleep.
    return judge(Node("case"), first, second, ComparisonRules(allow_cache=True)).mismatch is None


def repeats(once: JobReport, twice: JobReport) -> bool:
    """Whether a second call gives what the first gave, and leaves the arguments as they were."""
    if "outcome" not in once or "outcome" not in twice:
        return False
    first, both = _parts(once), _parts(twice)
    pairs = ((first.results, both.results), (first.arguments, both.arguments))
    return not any(Comparison().difference(old.items[0], new.items[1]) for old, new in pairs)


def leaves_alike(first: JobReport, longer: JobReport, hidden: Collection[str]) -> bool:
    """Whether the further calls of a longer case leave all objects as the first report has them."""
    old, new = _parts(first), _parts(longer)
    pairs = (
        *zip(old.results.items, new.results.items),
        *zip(old.arguments.items, new.arguments.items),
    )
    comparison = Comparison()
    comparison.hidden = hidden
    return not any(comparison.difference(*pair) for pair in pairs)


def first_argument(report: JobReport) -> object:
    """Returns the first call's first argument, as the calls left it."""
    return _parts(report).arguments.children[0].items[0]


def new_failure(before: JobReport, after: JobReport) -> str | None:
    """Words what the rewrite raises where the original does not."""
    if "outcome" not in after or after["error"] in (None, before["error"]):
        return None
    raised = (node for node in nodes.walk(_parts(after).results) if node.kind == "raised")
    return next(map(wording.gives, raised), None)


def objects_in(report: JobReport) -> list[Node]:
    """Lists the objects among the results and the arguments, outermost first."""
    parts = _parts(report)
    found = nodes.walk(Node("list", None, None, [parts.results, parts.arguments]))
    return [node for node in found if node.kind == "object"]


def same_results(case: Node, watched: JobReport, timed: PackedTable | None) -> bool:
    if timed is None:
        return False
    comparison = Comparison(_floor(case), new_attributes=True)
    # Objects that hash by their address come out of a set in another order on each call.
    comparison.any_order = True
    return comparison.difference(_parts(watched).results, nodes.unpack(timed)) is None


def same_returns(first: JobReport, second: JobReport) -> bool:
    if "outcome" not in first or "outcome" not in second:
        return False
    return Comparison().difference(_parts(first).results, _parts(second).results) is None


def same_answers(first: JobReport, second: JobReport) -> bool:
    """Whether two calls return the same, and leave their own object the same."""
    if not same_returns(first, second):
        return False
    steps = (_parts(each).arguments.children[0] for each in (first, second))
    old, new = (step.field("self") or step.field("this") for step in steps)
    return Comparison().difference(old, new) is None


def _floor(case: Node) -> float:
    has_ints = dialect.current().has_one_number_type
    values = (value for node in nodes.walk(case) for value in node.items)
    numbers = (v for v in values if type(v) is float or (has_ints and type(v) is int))
    return _CANCELLATION * min(1e12, max((abs(v) for v in numbers if v == v), default=0.0))


def sleeps_longer(one: JobReport, other: JobReport) -> bool:
    """Whether the first call's own code sleeps longer, by amounts that no clock or draw sets."""
    is_set = not (one.get("uses_chance") or other.get("uses_chance"))
    return is_set and one.get("slept", 0.0) > 1.05 * other.get("slept", math.inf) + _LEAST_SLEEP


def judge(case: Node, before: JobReport, after: JobReport, rules: ComparisonRules) -> Judgement:
    """Says what is wrong with the report `after`."""
    if after["status"] == "blocked":
        text = f"The rewrite {after['error']}. The original does not."
        return Judgement(Mismatch("unsafe", text), set())
    if "outcome" not in after:
        text = f"The rewrite {_LOSSES[after['status']]}."
        loss = Mismatch("timeout" if after["status"] == "timeout" else "behaviour", text)
        return Judgement(None if rules.allow_change else loss, set())
    if sleeps_longer(after, before) and not rules.allow_change:
        old, new = before["slept"], after["slept"]
        text = f"The original sleeps for {old:g} s. The rewrite sleeps for {new:g} s."
        return Judgement(Mismatch("behaviour", text), set())
    if before["outcome"] == after["outcome"]:
        return Judgement(None, set())
    outcomes = _OutcomeComparison(case, before, after, rules)
    return Judgement(outcomes.mismatch(), outcomes.comparison.remarks)


class _OutcomeComparison:
    def __init__(
        self, case: Node, before: JobReport, after: JobReport, rules: ComparisonRules
    ) -> None:
        admit(case)
        self._case = case
        self._rules = rules
        self._old, self._new = _parts(before), _parts(after)
        self._floor = _floor(case)
        self.comparison = self._new_comparison()

    def _new_comparison(self) -> Comparison:
        comparison = Comparison(self._floor, new_attributes=self._rules.allow_cache)
        comparison.any_order, comparison.hidden = self._rules.any_order, self._rules.hidden
        comparison.reshaped = self._rules.reshaped
        return comparison

    def mismatch(self) -> Mismatch | None:
        found = self._new_state() or self._new_files()
        if found or self._rules.allow_change:
            return found
        results = list(zip(self._old.results.items, self._new.results.items))
        if len(results) == 1 and _raises_on_call(*results[0]):
            self.comparison.remarks.add(compare.EARLIER)
            return None
        found = self._results(results) or self._reading() or self._arguments()
        return found or self._state() or self._effects()

    def _reading(self) -> Mismatch | None:
        """Finds a lazy function turned eager, which would never return on an endless iterator."""
        if self._case.tag is None or kind_of(self._old.results.items[0]) != "iter":
            return None
        first, second = (each.arguments.children[0] for each in (self._old, self._new))
        for at, (name, old, new) in enumerate(zip(first.names, first.items, second.items)):
            if _left_in(old) >= _UNREAD and _left_in(new) == 0:
                text = f"The rewrite reads `{name}` to its end before it gives its first items."
                found = Difference("value", Trail(old, new, Origin("argument", 0, at, name)))
                text += "\nThe original reads only what it needs."
                return Mismatch("behaviour", text, difference=found)
        return None

    def _new_state(self) -> Mismatch | None:
        old, new = self._old.state, self._new.state
        added = [path for path in new.names if path not in (*old.names, *self._rules.state_paths)]
        if patched := [path for path in added if path.startswith(("builtins.", "time."))]:
            return Mismatch("unsafe", f"The rewrite patches `{patched[0]}`.")
        if added and not self._rules.allow_cache:
            return _keeps_state(f"`{added[0]}`")
        new.select([at for at, path in enumerate(new.names) if path not in added])
        return None

    def _new_files(self) -> Mismatch | None:
        old, new = (each.effects.field("writes") for each in (self._old, self._new))
        if new and not old:
            what = new.names[0] if type(new) is Node else "a file"
            return Mismatch("unsafe", f"The rewrite writes {what}. The original does not.")
        return None

    def _differs(self, difference: Difference) -> Mismatch:
        text, is_alias = wording.said(self._case, difference), difference.kind == "alias"
        return Mismatch("behaviour", text, is_alias, difference.private, difference)

    def _results(self, results: list[tuple[object, object]]) -> Mismatch | None:
        for at, (old, new) in enumerate(results):
            if difference := self.comparison.difference(old, new, Origin("result", at)):
                return self._differs(difference)
        return None

    def _arguments(self) -> Mismatch | None:
        steps = self._case.children
        pairs = zip(self._old.arguments.children, self._new.arguments.children)
        for step, (first, second) in enumerate(pairs):
            is_held = bool(steps) and steps[step % len(steps)].call.how == "hold"
            for at, (name, old, new) in enumerate(zip(first.names, first.items, second.items)):
                # A held collection counts by its contents, and not by who else still has it.
                comparison = self._new_comparison() if is_held else self.comparison
                if found := comparison.difference(old, new, Origin("argument", step, at, name)):
                    if found.kind == "attribute":
                        place = wording.place(self._case, found.trail)
                        return _keeps_state(f"a new attribute of {place}")
                    return self._differs(found)
        return None

    def _state(self) -> Mismatch | None:
        old, new = self._old.state, self._new.state
        for path in dict.fromkeys([*old.names, *new.names]):
            values = old.field(path), new.field(path)
            is_in_both, origin = path in old.names and path in new.names, Origin("state", name=path)
            found = self.comparison.difference(*values, origin) if is_in_both else None
            if is_in_both and not found:
                continue
            is_table = "dict" in map(kind_of, values) or path.startswith("the cache of")
            is_default = path.startswith("a default") and path not in new.names
            if is_table and (is_memo(path) or is_default):
                self.comparison.remarks.add(_MEMO)
                continue
            if found:
                return self._differs(found)._replace(is_alias=False, private="")
            text = wording.changed_by_one(path, values, is_by_original=path in old.names)
            return Mismatch(
                "behaviour", text, difference=Difference("value", Trail(*values, origin))
            )
        return None

    def _effects(self) -> Mismatch | None:
        old, new = self._old.effects, self._new.effects
        for verb in dict.fromkeys([*old.names, *new.names]):
            values = old.field(verb), new.field(verb)
            if verb == "overlaps":
                self.comparison.remarks.update([] if all(values) else [compare.OVERLAP])
            elif found := self.comparison.difference(*values, Origin("effect", name=verb)):
                return self._differs(found)._replace(is_alias=False, private="")
        return None


def _left_in(argument: object) -> int:
    """Counts the items that a call has left in an iterator. Anything else gives -1."""
    count = argument.items[0] if type(argument) is Node and argument.kind == "rest" else None
    return count if type(count) is int else -1


def _raises_on_call(old: object, new: object) -> bool:
    """Whether the original's iterator raises later what the rewrite raises at once."""
    end = old.extra if type(old) is Node and old.kind == "iter" else None
    if type(end) is not Node or type(new) is not Node:
        return False
    return end.kind == new.kind == "raised" and bool(new.tag == end.tag)


def _keeps_state(where: str) -> Mismatch:
    text = f"The rewrite keeps state that outlives a call, in {where}."
    return Mismatch("unsafe", f"{text} Only `allow-cache` permits that.")
