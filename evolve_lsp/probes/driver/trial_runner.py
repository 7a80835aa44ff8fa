"""Runs cases on both versions, and counts what that costs.

Cost is counted in steps and not in seconds, so that a seed gives the same search on a busy machine.
"""

from __future__ import annotations

from contextlib import ExitStack
from typing import NamedTuple

from ..protocol.worker import JobReport, TrialBatch, TrialJob
from ..values.nodes import Node
from .backend import UNCHANGED, VERSIONS, Backend, Variant, VersionName
from .findings import CaseSet, StudyFindings
from .worker_process import WorkerProcess

_MOST_TIMEOUTS = 2
_UNFINISHED = ("timeout", "skipped", "large")
_TRIAL_COST, _FORK_COST, _TIMEOUT_COST = 500, 12_000, 50_000
"""What is charged besides a call's own steps. A step takes about a microsecond."""


class TrialLimits(NamedTuple):
    seconds: float
    """The processor time of the original. Where steps are counted, it only ends a hang in C."""
    steps: int = 0
    """The steps of the original, or 0 if they are not counted."""
    is_traced: bool = True


class PairedTrial(NamedTuple):
    """One case, with the original's report and the rewrite's."""

    case: Node
    job: TrialJob
    before: JobReport
    after: JobReport

    def report(self, version: VersionName) -> JobReport:
        return self.before if version == "original" else self.after

    @property
    def patient_job(self) -> TrialJob:
        """The job, with room for a rewrite to be much slower before that is held against it."""
        seconds, limit = 1.0 + 30 * self.before["seconds"], 4 * self.job["limit"]
        return {**self.job, "wants": "outcome", "seconds": seconds, "limit": limit}

    @property
    def cost(self) -> int:
        return max(cost_of(self.job, self.before), cost_of(self.job, self.after))

    @property
    def is_cheap(self) -> bool:
        return "steps" in self.job and self.cost < 20_000


def cost_of(job: TrialJob, report: JobReport) -> int:
    if "outcome" not in report:
        is_lost = report["status"] in ("died", "blocked")
        return _TRIAL_COST + _FORK_COST * is_lost + _TIMEOUT_COST * (report["status"] == "timeout")
    work = report.get("steps", 0) + report.get("library_calls", 0)
    return _TRIAL_COST + work + (len(job["case"]) + len(report["outcome"])) // 3


class PairRunner:
    def __init__(
        self, backend: Backend, findings: StudyFindings, case_set: CaseSet, stack: ExitStack
    ) -> None:
        self._backend = backend
        self._case_set = case_set
        self._stack = stack
        self._hash_seed = backend.hash_seed()
        self._resets = sorted(findings.state_paths) if backend.request["allow_cache"] else None
        self._takes_turns = case_set.forks_per_call
        self.workers = {version: self.start(version, UNCHANGED) for version in VERSIONS}
        self.variants = dict.fromkeys(VERSIONS, UNCHANGED)
        self.call_cost = len(findings.state_paths) // 2
        """What each call is charged for work that no step counts, such as resetting state."""
        self.may_vary_by_process = case_set.varies
        self._twins: dict[Variant, WorkerProcess] = {}
        self.spent = 0
        """The cost of all trials so far. Unlike time, it is the same on a busy machine."""

    def start(self, version: VersionName, variant: Variant) -> WorkerProcess:
        held_at = self._case_set.held_at
        worker = self._backend.start_worker(version, held_at, self._hash_seed, variant)
        self._stack.enter_context(worker)
        if held_at:
            worker.ready()  # Two runs of the tests may not be able to overlap.
        return worker

    def use_variant(self, version: VersionName, variant: Variant) -> None:
        self.workers[version], self.variants[version] = self.start(version, variant), variant

    def job(self, case: Node, limits: TrialLimits, is_recorded: bool = False) -> TrialJob:
        job = self._case_set.job(case, "trace" if limits.is_traced else "outcome", limits.seconds)
        job["is_recorded"] = is_recorded
        job["limit"] = 20_000 + 20 * len(job["case"]) + (limits.steps or int(limits.seconds * 1e6))
        if limits.steps:
            job["steps"] = limits.steps
        if self._resets is not None:
            job["times"] = 1 if self._case_set.held_at else 2
            job["resets"] = self._resets
        return job

    def run(
        self, cases: list[Node], jobs: list[TrialJob], limits: TrialLimits
    ) -> list[PairedTrial]:
        """Returns a trial for each case. One that the original cannot finish has no outcome."""
        rewrites: list[TrialJob] = jobs
        if limits.steps:
            rewrites = [{**job, "steps": 4 * job["steps"]} for job in jobs]
        trials = list(map(PairedTrial, cases, jobs, *self._on_both(jobs, rewrites)))
        # The rewrite had little more than the original's time. It gets more before that counts.
        late = [at for at, trial in enumerate(trials) if _is_late(trial)]
        again = self.alone("rewrite", [trials[at].patient_job for at in late], losses=1)
        for at, report in zip(late, again):
            trials[at] = trials[at]._replace(after=report)
        self.spent += sum(trial.cost for trial in trials) + self._fork_cost(len(jobs))
        return trials

    def alone(
        self, version: VersionName, jobs: list[TrialJob], losses: int = _MOST_TIMEOUTS
    ) -> list[JobReport]:
        """Runs jobs on one version."""
        reports = self.workers[version].trials(jobs, self._case_set.is_alone, losses)
        self.spent += sum(map(cost_of, jobs, reports)) + self._fork_cost(len(jobs))
        return reports

    def afresh(self, version: VersionName, jobs: list[TrialJob]) -> list[JobReport]:
        """Runs each job where no earlier one can have left state."""
        self.spent += _FORK_COST * len(jobs)
        return self.workers[version].trials(jobs, is_alone=True)

    def in_another_process(self, jobs: list[TrialJob]) -> list[JobReport]:
        """Runs jobs on a second original, if its process may matter."""
        if not (jobs and self.may_vary_by_process):
            return []
        variant = self.variants["original"]
        if variant not in self._twins:
            self._twins[variant] = self.start("original", variant)
        reports = self._twins[variant].trials(jobs, self._case_set.is_alone, _MOST_TIMEOUTS)
        self.spent += sum(map(cost_of, jobs, reports)) + self._fork_cost(len(jobs))
        return reports

    def _fork_cost(self, count: int) -> int:
        is_alone = self._case_set.is_alone or self._case_set.forks_per_call
        return _FORK_COST * (count if is_alone else min(count, 1)) + count * self.call_cost

    def _on_both(
        self, originals: list[TrialJob], rewrites: list[TrialJob]
    ) -> list[list[JobReport]]:
        """Runs the jobs on both versions at the same time, unless they could meet in a file."""
        if not originals:
            return [[], []]
        batches: list[TrialBatch] = [
            {"jobs": each, "is_alone": self._case_set.is_alone, "losses": _MOST_TIMEOUTS}
            for each in (originals, rewrites)
        ]
        work = [(self.workers[version], batch) for version, batch in zip(VERSIONS, batches)]
        waits = [] if self._takes_turns else [worker.start_trials(batch) for worker, batch in work]
        found = [wait() for wait in waits]
        self._takes_turns |= any(each.get("writes_files") for reports in found for each in reports)
        return [worker.run_trials(batch) for worker, batch in work] if self._takes_turns else found


def _is_late(trial: PairedTrial) -> bool:
    return trial.before["status"] in ("ok", "raised") and trial.after["status"] in _UNFINISHED
