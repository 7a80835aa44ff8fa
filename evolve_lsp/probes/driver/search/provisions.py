"""Tries values of other types, and widens the domain by those that the original provides for.

It provides for one if a test of type then takes a branch that no input in the domain has taken.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice, zip_longest

from ...inputs.hints import rounded_in
from ...inputs.options import call_taking, with_value
from ...inputs.other_types import OfferedValue, is_replaceable, offers
from ...inputs.value_types import type_class
from ...protocol.worker import JobReport, TrialJob
from ...values.nodes import Node, is_direct, kind_of
from .. import verdicts
from ..backend import VERSIONS
from ..trial_runner import PairedTrial
from .corpus import CorpusEntry
from .input_search import InputSearch

_MOST_COLUMNS, _MOST_PLACES, _BASES = 30, 300, 3
_FRONTIER_ROUNDS = 2
_FOR_OTHER_TYPES = re.compile(r"except\b.*\b(AttributeError|TypeError)\b")
_Base = tuple[Node, int]
"""A case, and the number of one of its places."""


class Provisions:
    def __init__(self, search: InputSearch) -> None:
        self._search = search
        self._domain = search.domain
        self._tried: set[tuple[str, str]] = set()
        self._refusals: set[int] = set()
        """The branches by which the original refuses a type. They count for every such type."""
        self._reports: dict[bytes, JobReport] = {}
        own = (site["text"] for site in search.coverage.sites["original"] if site["is_own"])
        self._rounded = rounded_in("\n".join(own))
        self._near: set[CorpusEntry] = set()

    def explore(self) -> bool:
        """Tries what has not been tried, and returns whether the domain has grown."""
        search, has_grown = self._search, False
        tried, spent, effort = search.tried, search.runner.spent, search.effort
        for column, bases in islice(self._columns().items(), _MOST_COLUMNS):
            has_grown |= self._explore_column(column, bases)
            is_spent = search.runner.spent - spent > 3 * effort.stage_cost
            if is_spent or search.tried - tried > effort.stage_inputs:
                break
        return has_grown

    def explore_frontier(self) -> bool:
        """Tries other types in the cases that come nearest to code which no input has run."""
        search, corpus = self._search, self._search.corpus
        for _ in range(_FRONTIER_ROUNDS if search.coverage.is_weak() else 0):
            aims = search.coverage.frontier() | set(search.coverage.survivors())
            near = [each for each in corpus.entries[::-1] if each.spots & aims]
            near.sort(key=lambda each: (-len(each.spots & aims), each.trial.cost))
            fresh = [each.case for each in near if each not in self._near][:_BASES]
            self._near.update(near)
            turns = zip_longest(*map(self._with_other_types, fresh))
            known = set(search.examiner.outside)
            search.compare_some(case for turn in turns for case in turn)
            has_grown = search.admit_needed_types()
            # Nothing speaks for the other values, so a difference on them is not worth stating.
            for excuse in search.examiner.outside.keys() - known:
                del search.examiner.outside[excuse]
            if has_grown:
                return True
        return search.admit_needed_types()

    def _with_other_types(self, case: Node) -> Iterator[Node]:
        """Gives each column, and each option, the values that the code asks about, then others."""
        search, domain, rounds = self._search, self._domain, []
        options = search.case_set.evidence.options
        made = (with_value(case, domain, c, search.defaults.get(c), True) for c in options)
        for base, only in ((case, None), *zip(made, options)):
            found = enumerate(islice(domain.places(base), _MOST_PLACES)) if base else ()
            firsts = {p.column: (at, p) for at, p in list(found)[::-1] if is_replaceable(p)}
            for at, place in sorted(firsts.values())[:_MOST_COLUMNS]:
                if base and only in (None, place.column):
                    values = offers(place, domain, search.other_types.values()).values()
                    puts = [each.put for each in values]
                    rounds.append(map(partial(domain.changed, base, at), puts))
        return (case for turn in zip_longest(*rounds) for case in turn if case)

    def _columns(self) -> dict[str, list[_Base]]:
        """Finds a few places in each column: arguments first, and of those the untyped ones."""
        found: dict[str, list[_Base]] = {}
        arguments: set[str] = set()
        for case, only in self._bases():
            numbered = list(enumerate(islice(self._domain.places(case), _MOST_PLACES)))
            firsts = {place.column: at for at, place in numbered[::-1] if is_replaceable(place)}
            arguments.update(p.column for _, p in numbered if p.holder.kind in ("step", "call"))
            for column in sorted(firsts, key=firsts.__getitem__):
                if only in (None, column):
                    found.setdefault(column, []).append((case, firsts[column]))
        is_untyped = self._domain.types.is_untyped
        order = sorted(found, key=lambda each: (each not in arguments, not is_untyped(each)))
        return {column: found[column][:_BASES] for column in order}

    def _bases(self) -> Iterator[tuple[Node, str | None]]:
        """Yields cases to change, each with the one column for which it was made, if any."""
        search, domain = self._search, self._domain
        cases = search.best_cases(2 * _BASES)
        yield from ((case, None) for case in cases)
        yield from ((case, column) for column, case in search.openings.items())
        for column in search.case_set.evidence.options:
            domain.types.open(column)
            default = search.defaults.get(column)
            takers = [case for case in (*cases, *search.callers) if call_taking(case, column)]
            made = (with_value(case, domain, column, default, True) for case in takers[:_BASES])
            yield from ((case, column) for case in made if case)
        for base in cases[:_BASES]:
            yield from self._with_first_entries(base)
        yield from ((case, None) for case in search.callers[:1])

    def _with_first_entries(self, base: Node) -> Iterator[tuple[Node, str]]:
        """Gives an entry to each collection that no test fills."""
        domain = self._domain
        for at, place in enumerate(islice(domain.places(base), _MOST_PLACES)):
            # What an object keeps in a mapping of its own follows rules that only it knows.
            kinds = ("list", "set", "dict") if place.holder.kind == "step" else ("list", "set")
            is_empty = kind_of(place.value) in kinds and not place.node.items
            if is_empty and is_replaceable(place) and domain.types.is_untyped(place.column + "[]"):
                domain.types.open(place.column + "[]")
                case, twin = domain.copy_at(base, at)
                twin.node.items.append(None)
                twin.node.keys = ["x"] if twin.node.kind == "dict" else None
                yield case, place.column + "[]"

    def _explore_column(self, column: str, bases: list[_Base]) -> bool:
        search, domain = self._search, self._domain
        is_untyped = domain.types.is_untyped(column)
        is_asked = is_untyped or self._has_open_questions()
        is_callback = domain.types.has_any(column, ["callable"])
        groups: dict[str, tuple[OfferedValue, list[tuple[Node, Node]]]] = {}
        for base, at in bases[: _BASES if is_asked or is_callback else 1]:
            place = next(islice(domain.places(base), at, None))
            for name, offer in offers(place, domain, search.other_types.values()).items():
                is_wanted = (
                    is_asked or offer.is_foreseen or (offer.is_likely and search.effort.is_thorough)
                )
                if is_wanted and (column, name) not in self._tried:
                    groups.setdefault(name, (offer, []))[1].append(
                        (domain.changed(base, at, offer.put), base)
                    )
        self._tried.update((column, name) for name in groups)
        cases = [case for _, pairs in groups.values() for case, _ in pairs]
        trials = {id(trial.case): trial for trial in search.compare(cases)}
        has_grown = False
        for offer, pairs in groups.values():
            found = [(trials[id(case)], base) for case, base in pairs if id(case) in trials]
            ended = [pair for pair in found if self._ends_well(pair[0], offer)]
            is_handled = 2 * len(ended) > len(found) or (offer.is_foreseen and ended)
            if is_handled and self._is_evidence(column, offer, ended, is_untyped):
                search.admit(column, [trial for trial, _ in ended])
                has_grown = True
            elif not offer.is_likely:
                search.examiner.disregard([trial for trial, _ in found])
            elif (
                ended and kind_of(offer.value) == "ref" and domain.types.holds(column, offer.value)
            ):
                domain.pools.setdefault(column, []).append(offer.value)
        return has_grown

    def _ends_well(self, trial: PairedTrial, offer: OfferedValue) -> bool:
        is_passed_on = kind_of(offer.value) == "failing" and self._search.examiner.is_inside(trial)
        return is_passed_on or trial.before["status"] in ("ok", "raised")

    def _has_open_questions(self) -> bool:
        """Whether another type might reach code that the domain's inputs have not."""
        search = self._search
        sites, usual = enumerate(search.coverage.sites["original"]), search.corpus.usual_spots
        untried = (site["tests_type"] and ("original", at) not in usual for at, site in sites)
        is_asking = bool(search.other_types or self._refusals or search.case_set.hints.caught)
        is_asking |= bool(self._rounded)
        return is_asking or any(untried) or bool(search.coverage.untested())

    def _is_evidence(
        self,
        column: str,
        offer: OfferedValue,
        ended: list[tuple[PairedTrial, Node]],
        was_untyped: bool,
    ) -> bool:
        search, types = self._search, self._domain.types
        if kind_of(offer.value) == "iter" and not self._returns_alike(*ended[0]):
            return False
        first, ran = ended[0][0], ended[0][0].before.get("sites", set())
        if column in search.guessed and search.serves_as_list(first, column, ran):
            return False
        if type_class(offer.value) == "float" and self._is_rounded(column):
            return True
        if offer.is_foreseen or any(self._takes_new_branch(t, was_untyped) for t, _ in ended):
            return True
        if all(self._is_caught(*pair) for pair in ended):
            return True
        if offer.is_asked_for and self._is_named_by_helper(*ended[0]):
            return True
        is_taken = all(trial.before["status"] == "ok" for trial, _ in ended)
        if was_untyped and is_taken and self._report(ended[0][1])["status"] == "raised":
            return True  # The original checks the type, and lets this one through.
        # An option that the project speaks of needs no branch, since it may be passed on.
        is_option = column in search.case_set.evidence.options and column not in types.unfilled
        is_heeded = is_option and is_taken and types.is_untyped(column)
        reports = ((trial.before, self._report(base)) for trial, base in ended)
        return is_heeded and not all(verdicts.same_answers(*pair) for pair in reports)

    def _is_caught(self, trial: PairedTrial, base: Node) -> bool:
        """Whether the value leads into a handler that the original has for other types."""
        sites = self._search.coverage.sites["original"]
        ran = (at for at in trial.before.get("sites", ()) if sites[at]["is_own"])
        handlers = {at for at in ran if _FOR_OTHER_TYPES.match(sites[at]["text"])}
        is_taken = handlers and trial.before["status"] == "ok"
        return bool(is_taken and handlers - self._report(base).get("sites", handlers))

    def _is_named_by_helper(self, trial: PairedTrial, base: Node) -> bool:
        """Whether a helper that the rewrite no longer calls has a case for the value's type."""
        search = self._search
        if trial.before["status"] != "ok" or not search.coverage.changed["original"]:
            return False
        jobs = [search.runner.job(each, search.limits) for each in (trial.case, base)]
        logged: list[TrialJob] = [{**job, "logs_operands": True} for job in jobs]
        reports = (each for version in VERSIONS for each in search.runner.alone(version, logged))
        found, *others = (each.get("classes", set()) for each in reports)
        return bool(found.difference(*others))

    def _is_rounded(self, column: str) -> bool:
        """Whether the original rounds the column's values, and no annotation gives their type."""
        declared = (
            each for each in self._search.case_set.evidence.values if each["origin"] == "type"
        )
        if any(column.startswith(each["column"]) for each in declared):
            return False
        # A variable that is no parameter most likely stands for each item of a collection.
        has_items = any("." not in n and not self._domain.types.is_known(n) for n in self._rounded)
        names = {each.rpartition(".")[2] for each in self._rounded}
        return column.rpartition(".")[2] in names or (has_items and column.endswith("[]"))

    def _takes_new_branch(self, trial: PairedTrial, is_any_branch: bool) -> bool:
        corpus, sites = self._search.corpus, self._search.coverage.sites["original"]
        reached = trial.before.get("sites", ())
        new = [at for at in reached if ("original", at) not in corpus.usual_spots]
        if trial.before["status"] == "raised":
            self._refusals.update(at for at in new if sites[at]["tests_type"])
            if not self._refusals.isdisjoint(reached):
                return True
        is_named = not corpus.usual_classes.issuperset(trial.before.get("classes", ()))
        is_of_caller = not is_direct(trial.case)
        is_news = is_any_branch and is_of_caller and corpus.has_new_features(trial)
        return is_named or is_news or any(is_any_branch or sites[at]["tests_type"] for at in new)

    def _returns_alike(self, trial: PairedTrial, base: Node) -> bool:
        return verdicts.same_returns(trial.before, self._report(base))

    def _report(self, case: Node) -> JobReport:
        runner = self._search.runner
        job = runner.job(case, self._search.limits)
        if job["case"] not in self._reports:
            [self._reports[job["case"]]] = runner.alone("original", [job])
        return self._reports[job["case"]]
