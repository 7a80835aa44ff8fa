"""Shrinks a difference until a person can read it, words it, and keeps it for later candidates."""

from __future__ import annotations

import os
import pickle
import re
from contextlib import suppress
from itertools import islice

from ..inputs.shrinking import smaller
from ..protocol.table import PackedTable
from ..values import dialect, nodes
from ..values.case_text import show_case
from ..values.nodes import Node, atoms
from ..values.render import show
from . import verdicts
from .backend import UNCHANGED, VERSIONS
from .examiner import Examiner, Finding
from .printed_tests import printed_test
from .trial_runner import PairedTrial, TrialLimits
from .verdicts import Rejected

SHRINKING_COST = 1_000_000
_MOST_KEPT, _LARGEST_KEPT = 30, 200_000
_MOST_SCREENED = 300
_TRY_COST = SHRINKING_COST // 5
"""The most that one try is charged, so that a large case gets its few boldest cuts."""


def shrunk(examiner: Examiner, finding: Finding, cost: int) -> Finding:
    """Shrinks within a cost. The case leaves the domain in no other way than it did."""
    runner, domain, columns = examiner.runner, examiner.domain, examiner.case_set.evidence.options
    left, excuses = cost, (None, domain.excuse(finding.trial.case))
    limits = TrialLimits(finding.trial.job["seconds"], is_traced=False)
    options = smaller(finding.trial.case, domain, columns)
    while left > 0 and finding.mismatch.reason == "behaviour":
        packed, spent = finding.trial.job["case"], runner.spent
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
                finding, options = found, smaller(found.trial.case, domain, columns)
                break
        # Halving makes every later try cheaper, so it earns back a failed try as well.
        is_halved = len(finding.trial.job["case"]) < 0.6 * len(packed)
        charge = min(runner.spent - spent, _TRY_COST)
        left = min(cost, left + charge) if is_halved else left - charge
    return finding


def _is_as_plain(new: Finding, old: Finding) -> bool:
    is_obscure = new.mismatch.is_alias > old.mismatch.is_alias
    is_hidden = bool(new.mismatch.private) > bool(old.mismatch.private)
    is_longer = len(new.trial.case.items) > len(old.trial.case.items)
    return new.mismatch.reason == "behaviour" and not (is_obscure or is_hidden or is_longer)


def rejection(examiner: Examiner, finding: Finding, lead: str) -> Rejected:
    """Words a finding: what differs, then the call on the second line, then any details."""
    trial, mismatch = smallest = shrunk(examiner, finding, SHRINKING_COST)
    is_unchanged = set(examiner.runner.variants.values()) == {UNCHANGED}
    if is_unchanged:
        _keep(examiner, trial.job["case"])
    matters = _words_that_matter(examiner, finding.trial, mismatch.text)
    headline, *details = mismatch.text.split("\n")
    call = show_case(trial.case, examiner.backend.entry_name, matters)
    lines = [f"{lead.strip()} {headline}".strip(), call.replace("\n", " "), *details]
    if mismatch.reason == "behaviour" and _is_about_identity(examiner, trial):
        lines.append("This happens only when equal values are distinct objects.")
    if mismatch.difference:
        top = mismatch.difference.trail.from_top()[0]
        examiner.backend.learned.update(dict.fromkeys(_texts(top.before) + _texts(top.after)))
    test = printed_test(examiner, smallest, matters) if is_unchanged else None
    text = "\n".join(lines)
    return Rejected(mismatch.reason, text, text, test)


def _words_that_matter(examiner: Examiner, trial: PairedTrial, said: str) -> set[str]:
    """Collects the words of the difference, of the target, and of the lines that the case ran."""
    texts = [said]
    for version in VERSIONS:
        lines, ran = examiner.backend.source(version).lines, trial.report(version).get("sites", ())
        sites = enumerate(examiner.backend.sites(version))
        texts += [lines[site["line"] - 1] for at, site in sites if site["is_own"] or at in ran]
    return set(re.findall(r"\w+", "\n".join(texts)))


def _texts(value: object) -> list[str]:
    """Gives all of a value to the search for secrets, since the part shown may be made of one."""
    found = (each for each in atoms(Node("list", None, None, [value])) if type(each) is str)
    return [show(value), *islice(found, _MOST_SCREENED)]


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
