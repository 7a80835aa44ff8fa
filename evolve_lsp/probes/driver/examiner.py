"""Puts cases to both versions, and decides whether a difference rejects the rewrite.

A difference is made sure of first. It is an assumption if its input lies outside the domain.
"""

from __future__ import annotations

from contextlib import ExitStack
from typing import NamedTuple

from ..protocol.worker import JobReport, TrialJob
from ..values import compare, nodes
from ..values.nodes import Node
from . import verdicts
from .backend import Backend
from .blind_spots import blind_spots
from .findings import CaseSet, StudyFindings
from .private_state import PrivateState
from .trial_runner import PairedTrial, PairRunner, TrialLimits
from .verdicts import ComparisonRules, Mismatch
from .volatility import steady_parts, under_other_conditions
from .worker_process import WorkerProcess

_REPEATS, _DRAWS, _SHUFFLES = 8, 16, 16
_MOST_OUTSIDERS, _MOST_LEFT_OUT = 5, 3
_IDENTIFIED = ("object", "history", "made", "function", "ref", "reduced", "mock", "file")
_LARGEST_SIFTED = 100_000
_UNSIFTED = "Parts of its outcome vary, so on the largest inputs only its exceptions are compared"
_REARRANGED = "Assumes that only its class's methods read `{}`, which is arranged in another way"
_VOLATILE = "The comparison leaves out what varies with time, chance or the process in"


class Finding(NamedTuple):
    trial: PairedTrial
    mismatch: Mismatch


class Differs(Exception):
    """Ends the search at a difference inside the domain."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding
        self.lead = ""
        """What a reader must know before the counterexample."""


class Examiner:
    def __init__(
        self, backend: Backend, findings: StudyFindings, case_set: CaseSet, stack: ExitStack
    ) -> None:
        self.backend, self.findings, self.case_set = backend, findings, case_set
        self.runner = PairRunner(backend, findings, case_set, stack)
        usual = [seed.case() for seed in case_set.usual_seeds or case_set.seeds]
        callers = list(map(nodes.unpack, case_set.evidence.callers))
        self.domain = case_set.domain_of([*usual, *callers], case_set.evidence.unfilled)
        """The domain, which grows as the search finds evidence."""
        self.compares = case_set.is_steady and not backend.request["allow_change"]
        """Whether results count. If not, only new state and new effects reject a rewrite."""
        allow_cache = backend.request["allow_cache"]
        rules = ComparisonRules(findings.state_paths, allow_cache, not self.compares)
        self.rules = rules._replace(reshaped=backend.request["reshaped"])
        self._private = PrivateState(backend, findings, case_set, self.runner, self.domain)
        self._shuffled: dict[object, WorkerProcess] = {}
        self._is_threaded = findings.is_threaded or backend.takes_lock()
        self._has_volatile_parts = case_set.varies
        self._left_out: set[str] = set()
        self.compared: set[int] = set()
        self.remarks: dict[str, Node] = {}
        """What differs harmlessly or was left out, each with the smallest case that shows it."""
        self.circumstances: set[str | None] = set()
        self.outside: dict[str, Finding] = {}
        """A difference for each way of leaving the domain."""

    def is_inside(self, trial: PairedTrial) -> bool:
        """Whether the original ends as it is meant to, so that the rewrite must do the same."""
        before = trial.before
        is_expected = trial.job["is_recorded"] or before["error"] in self.findings.expected_errors
        is_finished = "outcome" in before and trial.after["status"] != "skipped"
        is_late = "outcome" not in trial.after and before["status"] == "crashed"
        return is_finished and not is_late and (is_expected or before["status"] != "crashed")

    def examine(
        self,
        cases: list[Node],
        jobs: list[TrialJob],
        limits: TrialLimits,
        *,
        is_trusted: bool = False,
        circumstance: str | None = None,
    ) -> list[PairedTrial]:
        """Compares the cases, or raises `Differs`.

        Trusted cases count whatever the domain says. With a `circumstance`, none does.
        """
        self.circumstances.add(circumstance)
        trials = self.runner.run(cases, jobs, limits)
        self._compare_failures([trial for trial in trials if not self.is_inside(trial)])
        obscure: Finding | None = None
        inside = list(filter(self.is_inside, trials))
        for trial in inside:
            self.compared.add(hash(trial.job["case"]))
            self._note_blind_spots(trial)
        for trial in self._with_steady_differences(list(filter(self.is_suspect, inside))):
            excuse = circumstance or (None if is_trusted else self.domain.excuse(trial.case))
            if excuse in self.outside or not (finding := self.finding(trial)):
                continue
            if excuse:
                self.outside[excuse] = finding
            elif finding.mismatch.is_alias:
                obscure = obscure or finding
            else:
                raise Differs(finding)
        if obscure:
            raise Differs(obscure)
        return trials

    def reconsider(self, column: str) -> None:
        """Rejects for an earlier difference that new evidence about the column lets in."""
        name = f"`{column.replace('__init__.', '')}`"
        for excuse, finding in self.outside.items():
            if excuse.startswith(name) and not self.domain.excuse(finding.trial.case):
                raise Differs(finding)

    def disregard(self, trials: list[PairedTrial]) -> None:
        """Forgets the differences on these trials, whose inputs no caller would give."""
        cases = {id(trial.case) for trial in trials}
        self.outside = {k: v for k, v in self.outside.items() if id(v.trial.case) not in cases}

    def _note_blind_spots(self, trial: PairedTrial) -> None:
        if not self.compares or trial.before["status"] != "ok" or trial.after["status"] != "ok":
            return
        for text in blind_spots(trial, self._is_threaded):
            if text not in self.remarks and not self.domain.excuse(trial.case):
                self._remark(text, trial.case)

    def _compare_failures(self, trials: list[PairedTrial]) -> None:
        """Notes, without rejecting, what becomes of the inputs on which the original fails."""
        for case, _, before, _ in trials:
            if before["status"] == "blocked":
                self._remark(f"Inputs were left out on which the original {before['error']}", case)
        crashed = [trial for trial in trials if trial.before["status"] == "crashed"]
        for case, _, before, after in crashed[:_MOST_OUTSIDERS] if self.compares else ():
            if after["status"] == "ok" and after["outcome"] != before["outcome"]:
                text = f"It returns a value where the original fails with {before['error']}"
                if before.get("slip"):
                    text = f"It gives another result where the original {before['slip']}"
                if self._is_plainer(text, case) and not self.domain.excuse(case):
                    self._remark(text, case)
            elif after["error"] == before["error"] and compare.EARLIER not in self.remarks:
                remarks = verdicts.judge(case, before, after, self.rules).remarks
                if compare.EARLIER in remarks:
                    self._remark(compare.EARLIER, case)

    def is_suspect(self, trial: PairedTrial) -> bool:
        """Whether the outcomes differ at first sight."""
        case, _, before, after = trial
        mismatch, remarks = verdicts.judge(case, before, after, self._private.rules(self.rules))
        for remark in () if mismatch else sorted(remarks):
            if self._is_plainer(remark, case) and not self.domain.excuse(case):
                self._remark(remark, case)
        return mismatch is not None

    def finding(self, trial: PairedTrial) -> Finding | None:
        """Returns the trial's difference, if it is the rewrite's doing and a caller can see it."""
        if (mismatch := self._mismatch(trial)) is None or self._is_impossible(trial):
            return None
        if mismatch.reason != "behaviour" or "outcome" not in trial.after:
            return Finding(trial, mismatch)
        steady = self._steady(trial)
        if steady is None or (mismatch := self._mismatch(steady)) is None:
            return None
        if self._hangs_on_set_order(trial, steady):
            self._remark(compare.SET_ORDER, trial.case)
            return None
        if not mismatch.private:
            return Finding(steady, mismatch)
        shown = self._private.shown(steady, self.rules)
        for name, case in self._private.rearranged.items():
            self._remark(_REARRANGED.format(name), case)
        return Finding(*shown) if shown else None

    def _mismatch(self, trial: PairedTrial) -> Mismatch | None:
        case, _, before, after = trial
        return verdicts.judge(case, before, after, self._private.rules(self.rules)).mismatch

    def _steady(self, trial: PairedTrial) -> PairedTrial | None:
        """Returns the trial without its volatile parts, or None if only those differ."""
        runner, job = self.runner, trial.patient_job
        if self._is_too_large_to_sift(trial):
            return None
        jobs = under_other_conditions(job, range(1, 1 + (_REPEATS if trial.is_cheap else 2)))
        others = runner.afresh("original", jobs)
        if not any("outcome" in each for each in others):
            self._remark("The original disagrees with itself, so this was left out", trial.case)
            return None
        # The tests' calls may show no address or path, and a made-up call still can.
        runner.may_vary_by_process |= bool(self.case_set.held_at) or _has_identities(trial)
        originals = [trial.before, *others, *runner.in_another_process([job])]
        if len({each.get("slept") for each in originals}) > 1:  # It reads a clock that is not ours.
            trial = trial._replace(after={**trial.after, "slept": 0.0})
        is_steady = all(verdicts.agree(trial.before, each) for each in originals)
        if is_steady and not trial.before.get("uses_chance"):
            # Another function may keep state that is not undone, and that earlier trials have left.
            again = runner.afresh("rewrite", [] if nodes.is_direct(trial.case) else [job])
            return trial if all(verdicts.agree(trial.after, each) for each in again) else None
        if not self._without_volatile(trial, originals, [trial.after]):
            return None
        # A rare event may befall one version only, if they draw their numbers in another order.
        jobs = under_other_conditions(job, range(1 + len(jobs), 1 + len(jobs) + _DRAWS))
        originals += runner.alone("original", jobs)
        rewrites = [trial.after, *runner.alone("rewrite", jobs)]
        return self._without_volatile(trial, originals, rewrites)

    def _is_too_large_to_sift(self, trial: PairedTrial) -> bool:
        """Whether both versions end alike on a case whose volatile parts are too many to find."""
        before, after = trial.before, trial.after
        is_alike = before["error"] == after["error"] and "outcome" in after
        is_grown = len(trial.job["case"]) > 2 * max(len(each.data) for each in self.case_set.seeds)
        is_large = is_alike and min(len(before["outcome"]), len(after["outcome"])) > _LARGEST_SIFTED
        if found := is_large and is_grown and self._has_volatile_parts:
            self._remark(_UNSIFTED, trial.case)
        return found

    def _without_volatile(
        self, trial: PairedTrial, originals: list[JobReport], rewrites: list[JobReport]
    ) -> PairedTrial | None:
        pair = steady_parts(originals, rewrites)
        steady = trial._replace(before=pair.before, after=pair.after)
        if self._mismatch(steady):
            return steady
        self._has_volatile_parts = True
        for part in () if self.domain.excuse(trial.case) else pair.left_out:
            if len(self._left_out) < _MOST_LEFT_OUT or part in self._left_out:
                self._left_out.add(part)
                self._remark(f"{_VOLATILE} {part}", trial.case)
        return None

    def _with_steady_differences(self, suspects: list[PairedTrial]) -> list[PairedTrial]:
        """Sifts a whole batch at once, since most of its trials may differ by chance alone."""
        if not self._has_volatile_parts:
            return suspects
        suspects = [each for each in suspects if not self._is_too_large_to_sift(each)]
        sifted = [each for each in suspects if "outcome" in each.after]
        jobs = [each.patient_job for each in sifted]
        others = [job for each in jobs for job in under_other_conditions(each, (1, 2))]
        reports = self.runner.alone("original", others) if others else []
        elsewhere = self.runner.in_another_process(jobs)
        by_chance = set()
        for at, trial in enumerate(sifted):
            originals = [trial.before, *reports[2 * at : 2 * at + 2], *elsewhere[at : at + 1]]
            if not self._without_volatile(trial, originals, [trial.after]):
                by_chance.add(id(trial))
        return [each for each in suspects if id(each) not in by_chance]

    def _is_impossible(self, trial: PairedTrial) -> bool:
        """Whether the case holds an object that a constructor would refuse, or build otherwise."""
        if not self.backend.suits_both(trial.case):
            return True
        checked = self.case_set.constructible
        if not any(n.kind == "object" and n.class_name in checked for n in nodes.walk(trial.case)):
            return False
        [invalid] = self.runner.workers["original"].find_invalid_classes([trial.patient_job])
        return not checked.isdisjoint(invalid or ())

    def _hangs_on_set_order(self, trial: PairedTrial, steady: PairedTrial) -> bool:
        """Whether the original's own outcome changes with the order of its sets.

        A set of numbers has one order everywhere, so it excuses a new order and nothing else.
        """
        case, _, before, after = steady
        has_sets = any(node.kind in nodes.SETS for node in nodes.walk(case))
        if self.case_set.held_at or not (has_sets or self.case_set.hints.makes_sets):
            return False
        variant = self.runner.variants["original"]._replace(shuffles_sets=True)
        if variant not in self._shuffled:
            self._shuffled[variant] = self.runner.start("original", variant)
        rules = self.rules._replace(any_order=True)
        spares_numbers = verdicts.judge(case, before, after, rules).mismatch is not None
        jobs: list[TrialJob] = [
            {**trial.patient_job, "shuffle": {"seed": seed, "spares_numbers": spares_numbers}}
            for seed in range(_SHUFFLES if trial.is_cheap else 2)
        ]
        self.runner.spent += len(jobs) * trial.cost
        control, *others = self._shuffled[variant].trials([trial.patient_job, *jobs], losses=1)
        others = [each for each in others if each["status"] == "ok"]
        pairs = [(control, each) for each in others]
        if self.case_set.varies and "outcome" in control:
            pairs = [steady_parts([control, trial.before], [each])[:2] for each in others]
        elif not verdicts.agree(trial.before, control):
            return False
        # Sets that only reorder the arguments or the state do not excuse another result.
        is_of_result = _is_of_result(self._mismatch(steady))
        # Nor does a mere reordering excuse other contents.
        rules = rules if spares_numbers else self.rules
        found = filter(None, (verdicts.judge(case, *pair, rules).mismatch for pair in pairs))
        return any(_is_of_result(each) or not is_of_result for each in found)

    def _is_plainer(self, text: str, case: Node) -> bool:
        return text not in self.remarks or nodes.size(case) < nodes.size(self.remarks[text])

    def _remark(self, text: str, case: Node) -> None:
        if self._is_plainer(text, case):
            self.remarks[text] = case


def _has_identities(trial: PairedTrial) -> bool:
    """Whether a made-up case holds what a process knows by an address or a path of its own."""
    has_any = any(node.kind in _IDENTIFIED for node in nodes.walk(trial.case))
    return not trial.job["is_recorded"] and (has_any or not nodes.is_direct(trial.case))


def _is_of_result(mismatch: Mismatch | None) -> bool:
    return bool(
        mismatch and mismatch.difference and mismatch.difference.trail.origin.part == "result"
    )
