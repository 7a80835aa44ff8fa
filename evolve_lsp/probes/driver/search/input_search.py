"""The state of the search for an input on which two versions differ, within one case set."""

from __future__ import annotations

import random
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from ...inputs import sequences
from ...inputs.options import without_option
from ...values import nodes
from ...values.nodes import Node, is_direct, kind_of, type_of
from .. import recordings, verdicts
from ..coverage import Coverage
from ..examiner import Examiner
from ..findings import ENDLESS
from ..frozen_state import project_texts, settings_of
from ..trial_runner import PairedTrial, TrialLimits
from .corpus import Corpus, CorpusEntry

BATCH = 64
_LARGEST_SEED, _SHORTENED = 400, 12
_FEWEST_STEPS, _MOST_STEPS = 20_000, 50_000
_STEP_SECONDS = 3e-6
_FEWEST_OF_A_STAGE, _MOST_CONSTRUCTED = 8, 4
_WRITTEN = ("statement", "arm", "true")
"""The kinds of site that have code written for them. A condition that is merely false has none."""


class Effort(NamedTuple):
    """The budgets of a search. All are counts, so that a seed gives one verdict on any machine."""

    is_thorough: bool
    stage_inputs: int
    """How many inputs a systematic stage may try."""
    stage_cost: int
    patience: int
    """How many inputs in a row may turn up nothing new before the search stops."""
    cost: int
    """What the guided search may cost. It gets more while changed code is untested."""


QUICK = Effort(False, 200, 150_000, 90, 300_000)
THOROUGH = Effort(True, 700, 600_000, 900, 3_000_000)
FURTHER = Effort(True, 300, 300_000, 300, 1_000_000)
"""The effort for each case set after the first."""


class InputSearch:
    def __init__(self, examiner: Examiner, effort: Effort, coverage: Coverage | None) -> None:
        self.examiner, self.effort = examiner, effort
        self.backend, self.case_set = backend, case_set = examiner.backend, examiner.case_set
        self.runner, self.domain = examiner.runner, examiner.domain
        self.rng = random.Random(backend.request["seed"])
        known = case_set.hints.constants
        self.new_constants = [each for each in backend.rewrite_constants() if each not in known]
        """The constants that only the rewrite has."""
        constants = [*self.new_constants, *known]
        self.mutator = examiner.findings.mutator(backend, self.domain, constants, self.rng)
        self.coverage = coverage or Coverage(backend)
        texts = " ".join(site["text"] for site in self.coverage.sites["original"] if site["is_own"])
        self.words = {word.strip("_") for word in re.findall(r"\w+", texts)}
        """The names that the original uses, without the marks of private ones."""
        self.corpus = Corpus(self.coverage, self.rng)
        self.limits = TrialLimits(1.0)
        """What the original may take on a small case."""
        self.seeds: list[Node] = []
        """Small, cheap recorded cases."""
        self.callers: list[Node] = []
        """The calls of other functions that lead to the target."""
        declared = (each for each in case_set.evidence.values if each["origin"] == "default")
        given = {
            each["column"]: nodes.unpack(each["case"]).children[0].items[0] for each in declared
        }
        self.defaults = {name: given[name] for name in case_set.evidence.options if name in given}
        self.unread: list[CorpusEntry] = []
        """The entries whose operands have not been looked at."""
        self.other_types: dict[str, object] = {}
        """An example of each type that the code has asked about."""
        self.openings: dict[str, Node] = {}
        """For each field that the code asks for and no test has, a case that has it."""
        self.guessed: set[str] = set()
        """The parameters of other methods for which the project shows no value."""
        self.tried = self.last_news = 0
        self._is_lazy = self.returns_functions = False
        self._seen: set[bytes] = set()

    @cached_property
    def settings(self) -> list[str]:
        """The attributes of the target's object that its callers assign."""
        owner = self.backend.entry_name.rpartition(".")[0]
        return settings_of(owner, project_texts(self.examiner.findings.callers))

    def start(self) -> None:
        """Traces the recorded cases, and sets the limits by the cheapest of them."""
        case_set, quickest = self.case_set, min(seed.seconds for seed in self.case_set.seeds)
        for seed in case_set.seeds:
            self.domain.admit(seed.case())
        recorded = [self._shortened(seed.case()) for seed in case_set.seeds]
        cases = [*recorded, *map(nodes.unpack, case_set.evidence.callers)]
        slack = 0.1 + 20 * quickest
        limits = TrialLimits(slack + _MOST_STEPS * _STEP_SECONDS, _MOST_STEPS)
        traced = [trial for trial in self.compare(cases, limits) if "sites" in trial.before]
        if traced:
            steps = _FEWEST_STEPS + 2 * max(trial.before["steps"] for trial in traced)
            self.limits = TrialLimits(slack + steps * _STEP_SECONDS, steps)
        if not traced or quickest > _MOST_STEPS * 1e-6:
            # Steps miss this work, or would slow it too much, so each call is charged by time.
            self.runner.call_cost += 2 ** max(_MOST_STEPS, int(quickest * 1e6)).bit_length()
        if not traced:
            self.limits = TrialLimits(slack)
            self.forget_inputs()
            traced = self.compare(cases[:_FEWEST_OF_A_STAGE])
        ended = [trial.before for trial in traced if "outcome" in trial.before]
        results = [verdicts.results_of(report)[0] for report in ended[:_FEWEST_OF_A_STAGE]]
        self._is_lazy = "iter" in map(kind_of, results)
        self.returns_functions = "function" in map(type_of, results)
        direct = [trial for trial in traced if is_direct(trial.case)]
        self.callers = [trial.case for trial in traced if trial not in direct]
        usual = [trial for trial in direct if trial.before["status"] == "ok"] or direct or traced
        self.seeds = recordings.varied([trial.case for trial in usual])
        self.seeds[:0] = self._constructed(self.seeds)

    def _constructed(self, seeds: list[Node]) -> list[Node]:
        """Makes each copied `self` anew by its constructor, whose options can be varied."""
        made = (case for seed in seeds[:_MOST_CONSTRUCTED] for case in sequences.constructed(seed))
        cases = list(made)
        for case in cases:
            self.domain.admit(case, is_pooled=True)
        return [trial.case for trial in self.compare(cases) if trial.before["status"] == "ok"]

    def _shortened(self, case: Node) -> Node:
        if nodes.size(case) > _LARGEST_SEED:
            del case.items[3 * _SHORTENED :]
            for place in self.domain.places(case):
                if place.is_collection and not place.is_sealed:
                    place.node.select(list(range(min(_SHORTENED, len(place.node.items)))))
            self.domain.repair(case)
        return case

    def compare(
        self,
        cases: Iterable[Node | None],
        limits: TrialLimits | None = None,
        *,
        circumstance: str | None = None,
        keeps: bool = True,
    ) -> list[PairedTrial]:
        """Compares the cases that are new, and with `keeps` offers them to the corpus."""
        limits, fresh, jobs = limits or self.limits, [], []
        for case in filter(None, cases):
            job = self.runner.job(case, limits)
            self.tried += 1
            self.runner.spent += len(job["case"]) // 3
            if job["case"] not in self._seen:
                self._seen.add(job["case"])
                fresh.append(case)
                jobs.append(job)
        trials = self.examiner.examine(fresh, jobs, limits, circumstance=circumstance)
        if self._is_lazy and limits is self.limits and not circumstance:
            trials = self._read_in_part_if_endless(trials)
        for trial in trials:
            if self.examiner.is_inside(trial):
                self.coverage.add(trial)
            elif (trial.before["status"], trial.after["status"]) == ("crashed", "raised"):
                # A new `raise` needs no other test than an input on which the original fails too.
                self.coverage.reached["rewrite"].update(trial.after.get("sites", ()))
            elif (
                trial.before["status"] == "crashed"
                and trial.before["error"] == trial.after["error"]
            ):
                self.coverage.add_ways_round(trial)
            if keeps and "sites" in trial.before and self.corpus.has_new_features(trial):
                self.keep(trial)
        if limits is self.limits:
            self.mutator.avoid(
                [t.case for t in trials if t.before["status"] in ("timeout", "large")]
            )
        return trials

    def _read_in_part_if_endless(self, trials: list[PairedTrial]) -> list[PairedTrial]:
        cases = [t.case for t in trials if t.before["status"] == "timeout" and not t.case.tag]
        for case in cases:
            case.tag = ENDLESS
        jobs = [self.runner.job(case, self.limits) for case in cases]
        again = {id(t.case): t for t in self.examiner.examine(cases, jobs, self.limits)}
        return [again.get(id(trial.case), trial) for trial in trials]

    def keep(self, trial: PairedTrial) -> None:
        is_inside = self.examiner.is_inside(trial)
        if is_inside and self.domain.excuse(trial.case):
            self._admit_heeded_options(trial)
            self._drop_checked_rules(trial)
            is_inside = not self.domain.excuse(trial.case)
        known = len(self.corpus.usual_spots)
        if entry := self.corpus.add(trial, is_inside):
            self.unread.append(entry)
            # Only a new site earns the search all its patience again.
            is_major = len(self.corpus.usual_spots) > known
            self.last_news = (
                self.tried if is_major else min(self.tried, self.last_news + BATCH // 4)
            )

    def _admit_heeded_options(self, trial: PairedTrial) -> None:
        """Takes a branch that only an option reaches as evidence that callers give the option."""
        types = self.domain.types
        new = {
            at for at in trial.before["sites"] if ("original", at) not in self.corpus.usual_spots
        }
        given = (p for p in self.domain.places(trial.case) if new and p.column in types.unfilled)
        for column in [place.column for place in given if types.holds(place.column, place.value)]:
            if column in self.guessed:
                own = {at for at in new if self.coverage.sites["original"][at]["is_own"]}
                is_heeded = bool(own) and not self.serves_as_list(trial, column, own)
            elif plain := without_option(trial.case, column):
                [report] = self.runner.alone("original", [self.runner.job(plain, self.limits)])
                is_heeded = bool(new - report.get("sites", new))
            else:
                continue
            if is_heeded:
                types.unfilled.discard(column)
                if column in self.guessed and not self.domain.excuse(trial.case):
                    self.domain.admit(trial.case, is_pooled=True)
                self.examiner.reconsider(column)

    def _drop_checked_rules(self, trial: PairedTrial) -> None:
        """Takes code that only a breach of a documented rule reaches as evidence of breaches."""
        sites, usual = self.coverage.sites["original"], self.corpus.usual_spots
        new = (at for at in trial.before["sites"] if ("original", at) not in usual)
        if trial.before["status"] == "raised" or any(sites[at]["kind"] in _WRITTEN for at in new):
            stated, places = self.domain.stated, self.domain.places(trial.case)
            for column in {place.column: None for place in places if stated.breach(place)}:
                stated.drop(column)
                self.examiner.reconsider(column)

    def serves_as_list(self, trial: PairedTrial, column: str, sites: set[int]) -> bool:
        """Whether the column's text reaches sites that a list that holds it reaches too."""
        case = nodes.copy(trial.case)
        texts = [p for p in self.domain.places(case) if p.column == column and type(p.value) is str]
        for place in texts:
            place.put(Node("list", None, None, [place.value, *str(place.value)]))
        reports = (
            self.runner.alone("original", [self.runner.job(case, self.limits)]) if texts else []
        )
        return any(each["status"] == "ok" and sites & each.get("sites", set()) for each in reports)

    def admit(self, column: str, trials: list[PairedTrial]) -> None:
        """Takes the trials' values in that column as evidence, and searches on from them."""
        self.domain.types.unfilled.discard(column)
        for trial in trials:
            self.domain.admit(trial.case, is_pooled=True)
        self.examiner.reconsider(column)
        for trial in trials:
            if "sites" in trial.before:
                self.keep(trial)

    def admit_needed_types(self) -> bool:
        """Takes code that only another type reaches as evidence of that type, if any does."""
        corpus, domain, sites = self.corpus, self.domain, self.coverage.sites["original"]
        has_grown = False
        for entry in [each for each in corpus.entries if not each.is_inside]:
            new = {at for v, at in entry.path - corpus.usual_spots if v == "original"}
            is_needed = any(sites[at]["kind"] in _WRITTEN for at in new)
            is_meant = entry.trial.before["status"] in ("ok", "raised")
            if is_needed and is_meant and not domain.repair(nodes.copy(entry.case)):
                places = domain.places(entry.case)
                for column in {p.column: None for p in places if domain.types.departure(p)}:
                    if self.serves_as_list(entry.trial, column, new):
                        break
                    self.admit(column, [entry.trial])
                    has_grown = True
        return has_grown

    def compare_some(
        self,
        cases: Iterator[Node | None],
        share: float = 1.0,
        *,
        ends_when_slow: bool = False,
        keeps: bool = True,
        circumstance: str | None = None,
    ) -> None:
        """Compares the cases of a systematic stage, as far as its share of the budget goes."""
        most, budget = self.effort.stage_inputs * share, self.effort.stage_cost * share
        tried, spent = self.tried, self.runner.spent
        size = min(_FEWEST_OF_A_STAGE, self.usual_batch_size)
        cases = filter(None, cases)
        while self.tried - tried < most and self.runner.spent - spent < budget:
            if not (batch := list(islice(cases, size))):
                break
            trials = self.compare(batch, keeps=keeps, circumstance=circumstance)
            if ends_when_slow and any(trial.before["status"] == "timeout" for trial in trials):
                break
            size = self.batch_size(self.runner.spent - spent, self.tried - tried)

    @property
    def usual_batch_size(self) -> int:
        tried = max(1, self.tried)
        return self.batch_size(max(self.runner.spent, self.runner.call_cost * tried), tried)

    def batch_size(self, cost: int, count: int) -> int:
        """Returns a number of inputs that will not overrun a stage's budget by much."""
        return max(2, min(BATCH, self.effort.stage_cost * count // (3 * cost + 1)))

    def forget_inputs(self) -> None:
        """Lets every input be tried again, on workers that have been replaced."""
        self._seen.clear()

    def best_cases(self, count: int) -> list[Node]:
        """Picks calls of the target that between them run the most, changed code first."""
        entries = [
            e for e in self.corpus.entries if e.is_inside and e.trial.before["status"] == "ok"
        ]
        entries = [e for e in entries if is_direct(e.case)]
        entries = [e for e in entries if len(e.case.items) == 1] or entries
        changed = self.coverage.changed
        chosen: list[CorpusEntry] = []
        wanted = {spot for entry in entries for spot in entry.spots}
        while entries and len(chosen) < count:
            gains = [sum(1 + 3 * (at in changed[v]) for v, at in e.spots & wanted) for e in entries]
            chosen.append(entries.pop(gains.index(max(gains))))
            wanted -= chosen[-1].spots
        return [entry.case for entry in chosen] or self.seeds[:count]
