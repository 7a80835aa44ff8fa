"""Small projects with rewrites of one target, read from the text files in `cases/`.

`=== NAME TARGET [setting=value ...]` starts a project, and `--- FILE` one of its files. The
target is in the one named `lib.*`. A rewrite starts with `>>> VERDICT: what it is`, and each
`| text` line below must be in what is said of it, and a `| !text` must not. A rewrite of
more than the target gives its definitions for each file under `+++ FILE`.
The verdict is `better`, `same` (it passes every check), `no-gain`, `inconclusive` (its evidence
has a gap), `trade-off`, `no-workload`, or a reason for a discard.
"""

import json
import re
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from evolve_lsp.app import targets
from evolve_lsp.app.runs.plan import make_plan
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import Discard
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.syntax import change_sets
from evolve_lsp.syntax.splice import verbatim
from tests.support import write
from tests.support.evaluators import function_evaluator

CASES = Path(__file__).parent / "cases"

_TIMED = "while it is timed"
_FILE = re.compile(r"(?m)^\+\+\+ (.*)\n")
_MEASURED = ("better", "no-gain", "trade-off", "no-workload")


@dataclass
class Rewrite:
    verdict: str
    about: str
    says: list[str]
    code: str


@dataclass
class Project:
    name: str
    target: str
    settings: dict
    files: dict[str, str]
    rewrites: list[Rewrite]


def read(name, folder=CASES):
    text = (folder / name).read_text()
    return [_project(block) for block in re.split(r"(?m)^=== ", text)[1:]]


def each_project(name, folder=CASES):
    return pytest.mark.parametrize("project", read(name, folder), ids=lambda project: project.name)


def _project(block):
    head, *parts = re.split(r"(?m)^(?=--- |>>> )", block)
    name, target, *settings = head.split()
    files, rewrites = {}, []
    for part in parts:
        title, _, body = part[4:].partition("\n")
        if part.startswith("---"):
            files[title] = body
        else:
            says = re.findall(r"(?m)^\| (.*)\n", body)
            rewrites.append(Rewrite(*title.split(": ", 1), says, re.sub(r"(?m)^\| .*\n", "", body)))
    given = {key: json.loads(value) for key, value in (each.split("=") for each in settings)}
    if "check.py" in files:
        given["test"] = "python check.py"
    if script := next((each for each in ("check.js", "check.mjs") if each in files), None):
        given["test"] = f"node {script}"
    return Project(name, target, {"python": sys.executable, "seed": 1, **given}, files, rewrites)


def _changes(scope, code):
    target, (own, *sections) = scope.target, _FILE.split(code)
    if not sections:
        return ChangeSet({target.path: verbatim(scope.original(target.path), target, own.encode())})
    changes = ChangeSet()
    for path, definitions in zip(sections[::2], sections[1::2], strict=True):
        changes = change_sets.merged(scope, changes, path, definitions.encode())
    return changes


@asynccontextmanager
async def evaluating(project, root, events=None):
    """Yields a function from a rewrite's code to its verdict and all that is said of it."""
    file = next(name for name in project.files if name.startswith("lib."))
    marker = {"pyproject.toml": ""} if file == "lib.py" else {"package.json": "{}"}
    write(root, {**marker, **project.files})
    snapshot, path, name = targets.snapshot_for(f"{file}::{project.target}", root)
    target = targets.find_target(snapshot, path, name)
    plan = make_plan(snapshot, target, RawSettings(project.settings))
    plan = plan.with_files(sorted({n for r in project.rewrites for n in _FILE.findall(r.code)}))
    emit = ([] if events is None else events).append
    async with function_evaluator(plan, emit) as evaluator:
        await evaluator.prepare()

        async def judge(code, *, is_measured=True, is_only_timed=False):
            try:
                changes = _changes(plan.scope, code)
                if is_only_timed:  # The comparison would find the fault before the timing could.
                    await evaluator.scorer.measure(changes, thorough=True)
                checked = await evaluator.verify(changes)
                found = await evaluator.measure(changes, checked) if is_measured else checked
            except Discard as discard:
                return discard.reason, "\n".join(filter(None, (discard.note, discard.test)))
            verdict = "same" if not is_measured else "better" if found.is_gain else "no-gain"
            said = [*found.evidence, *found.notes, *found.behaviour.assumptions]
            if gap := checked.behaviour.gap:
                verdict, said = "inconclusive", [*said, gap.reason, gap.next_step]
            elif is_measured and (gap := found.behaviour.gap):
                verdict, said = gap.kind, [*said, gap.reason, gap.next_step]
            return verdict, "\n".join(said)

        yield judge


async def mistakes(project, root):
    found = []
    async with evaluating(project, root) as judge:
        for rewrite in project.rewrites:
            is_measured, is_timed = rewrite.verdict in _MEASURED, _TIMED in rewrite.says
            verdict, said = await judge(
                rewrite.code, is_measured=is_measured, is_only_timed=is_timed
            )
            print(f"{project.name}, {rewrite.about}: {verdict}\n{said}\n")
            is_said = all(
                each[1:] not in said if each[0] == "!" else each in said for each in rewrite.says
            )
            if verdict != rewrite.verdict or not is_said:
                found.append(f"{rewrite.about}: {verdict}, not {rewrite.verdict}\n{said}")
    return found
