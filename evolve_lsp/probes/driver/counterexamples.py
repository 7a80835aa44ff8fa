"""Shrinks a difference until a person can read it, words it, and keeps it for later candidates."""

from __future__ import annotations

import os
import pickle
from contextlib import suppress
from itertools import islice

from ..inputs.shrinking import smaller
from ..protocol.table import PackedTable
from ..values import dialect, nodes
from ..values.nodes import Node
from ..values.render import show_case
from . import verdicts
from .backend import UNCHANGED, VERSIONS
from .examiner import Examiner, Finding
from .trial_runner import PairedTrial, TrialLimits
from .verdicts import Rejected

SHRINKING_COST = 1_000_000
_MOST_KEPT, _LARGEST_KEPT = 30, 200_000


def shrunk(examiner: Examiner, finding: Finding, cost: int) -> Finding:
    """Shrinks within a cost. The case leaves the domain in no other way than it did."""
    runner, domain = examiner.runner, examiner.domain
    most, excuses = runner.spent + cost, (None, domain.excuse(finding.trial.case))
    limits = TrialLimits(finding.trial.job["seconds"], traces_rewrite=False)
    options = smaller(finding.trial.case, domain)
    while runner.spent < most and finding.mismatch.reason == "behaviour":
        packed = finding.trial.job["case"]
        if not (batch := list(islice(options, max(1, min(12, 50_000 // len(packed)))))):
            break
        fresh = [each for each in batch if nodes.pack(each) != packed]
        runner.spent += len(packed)
        for trial in runner.run(fresh, [runner.job(each, limits) for each in fresh], limits):
            is_suspect = examiner.is_inside(trial) and examiner.is_suspect(trial)
            if not is_suspect or domain.excuse(trial.case) not in excuses:
                continue
            found = examiner.finding(trial)
            if found and _is_as_plain(found, finding):
                finding, options = found, smaller(found.trial.case, domain)
                break
    return finding


def _is_as_plain(new: Finding, old: Finding) -> bool:
    is_obscure = new.mismatch.is_alias > old.mismatch.is_alias
    is_hidden = bool(new.mismatch.private) > bool(old.mismatch.private)
    is_longer = len(new.trial.case.items) > len(old.trial.case.items)
    return new.mismatch.reason == "behaviour" and not (is_obscure or is_hidden or is_longer)


def rejection(examiner: Examiner, finding: Finding, lead: str) -> Rejected:
    trial, mismatch = shrunk(examiner, finding, SHRINKING_COST)
    if set(examiner.runner.variants.values()) == {UNCHANGED}:
        _keep(examiner, trial.job["case"])
    lines = [show_case(trial.case, examiner.backend.entry_name), mismatch.text]
    if mismatch.reason == "behaviour" and _is_about_identity(examiner, trial):
        lines.append("This happens only when equal values are distinct objects.")
    text = lead + "\n".join(lines)
    return Rejected(mismatch.reason, text, text)


def _is_about_identity(examiner: Examiner, trial: PairedTrial) -> bool:
    if not dialect.current().has_distinct_atoms or examiner.rules.allow_cache:
        return False
    job = trial.patient_job
    job["shares_atoms"] = True
    [before], [after] = (examiner.runner.alone(version, [job]) for version in VERSIONS)
    if "outcome" not in before or "outcome" not in after:
        return False
    return verdicts.judge(trial.case, before, after, examiner.rules).mismatch is None


def earlier(examiner: Examiner) -> list[Node]:
    """Returns the cases that have rejected other candidates of this run, the latest first."""
    return list(map(nodes.unpack, _kept(examiner)))


def _path(examiner: Examiner) -> str:
    number = examiner.findings.case_sets.index(examiner.case_set)
    return os.path.join(examiner.backend.request["folder"], f"counterexamples-{number}")


def _kept(examiner: Examiner) -> list[PackedTable]:
    with suppress(FileNotFoundError, EOFError), open(_path(examiner), "rb") as file:
        return list(pickle.load(file))
    return []


def _keep(examiner: Examiner, case: PackedTable) -> None:
    cases = [each for each in (case, *_kept(examiner)) if len(each) < _LARGEST_KEPT]
    with open(_path(examiner) + ".new", "wb") as file:
        pickle.dump(list(dict.fromkeys(cases))[:_MOST_KEPT], file)
    os.replace(_path(examiner) + ".new", _path(examiner))
