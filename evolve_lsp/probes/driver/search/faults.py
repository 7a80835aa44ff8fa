"""Plants small faults in changed and dropped code, and aims the search at those that survive.

Inputs that cannot tell the code from a faulty copy of it say little about the rewrite.
"""

from __future__ import annotations

from ...protocol.worker import TrialJob
from .. import verdicts
from ..backend import VERSIONS
from ..coverage import Spot
from ..trial_runner import PairedTrial
from .guided import GuidedSearch
from .input_search import InputSearch

_MOST_FAULTS = 16
"""How many faults are planted in each version."""
_FIRST_TRIES, _LATER_TRIES, _ROUNDS = 2, 14, 12
_ORDER = ("filter", "true", "false", "number", "call", "statement")


def expose_faults(search: InputSearch, guided: GuidedSearch) -> None:
    coverage, runner = search.coverage, search.runner
    coverage.faults = {**dict.fromkeys(_planted(search), False), **coverage.faults}
    most = runner.spent + 3 * search.effort.stage_cost
    for count in (_FIRST_TRIES, _LATER_TRIES):
        _try_faults(search, {spot: _richest(search, spot)[:count] for spot in coverage.survivors()})
    for _ in range(_ROUNDS):
        if not (survivors := coverage.survivors()) or runner.spent > most:
            break
        trials = list(filter(search.examiner.is_inside, guided.step(set(survivors))))
        _try_faults(search, {spot: _reaching(trials, spot)[:_LATER_TRIES] for spot in survivors})


def _planted(search: InputSearch) -> list[Spot]:
    coverage, found = search.coverage, []
    for version in VERSIONS:
        sites = coverage.sites[version]
        reached = sorted(coverage.new[version] & coverage.reached[version])
        usable = sorted(
            (at for at in reached if sites[at]["has_fault"]),
            key=lambda at: _ORDER.index(sites[at]["kind"]),
        )
        found += [(version, at) for at in usable[:_MOST_FAULTS]]
    return found


def _richest(search: InputSearch, spot: Spot) -> list[PairedTrial]:
    trials = (entry.trial for entry in search.corpus.reaching(spot))
    return sorted(trials, key=lambda trial: -len(trial.before["features"]))


def _reaching(trials: list[PairedTrial], spot: Spot) -> list[PairedTrial]:
    return [trial for trial in trials if spot[1] in trial.report(spot[0]).get("sites", ())]


def _try_faults(search: InputSearch, trials: dict[Spot, list[PairedTrial]]) -> None:
    for version in VERSIONS:
        pairs = [(spot, trial) for spot in trials if spot[0] == version for trial in trials[spot]]
        jobs = [_faulty(trial, spot) for spot, trial in pairs]
        # A faulty call may leave state that is not undone, but its fork ends with the batch.
        for (spot, trial), faulty in zip(pairs, search.runner.alone(version, jobs, losses=3)):
            if faulty["status"] != "skipped" and not search.coverage.faults[spot]:
                search.coverage.faults[spot] = not verdicts.agree(trial.report(version), faulty)


def _faulty(trial: PairedTrial, spot: Spot) -> TrialJob:
    version, at = spot
    job: TrialJob = {**trial.job, "fault": at}
    if "steps" in job:
        job["steps"] = 1_000 + 10 * trial.report(version).get("steps", 0)
    return job
