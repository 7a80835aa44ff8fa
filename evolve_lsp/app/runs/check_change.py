"""Judges everything that differs between a revision and the work tree."""

import asyncio
import random
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from evolve_lsp.app.evaluators.function import open_comparisons
from evolve_lsp.app.evaluators.screening import Screen, reporting_full_disk
from evolve_lsp.app.evaluators.whole_change import WholeChangeJudge
from evolve_lsp.app.runs.check import Planner, WarningLog, check_target_against
from evolve_lsp.app.runs.context import survey_privacy
from evolve_lsp.app.runs.revision import Revision, revision_of
from evolve_lsp.app.runs.verdicts import Check, DefinitionCheck
from evolve_lsp.core.changes import Scope
from evolve_lsp.core.errors import BadInput, Discard, Reason, TestsFail
from evolve_lsp.core.events import Emit, Warned
from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.evaluate.comparisons import Checked
from evolve_lsp.evaluate.private_data import OutputFilter
from evolve_lsp.settings.layers import resolve
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.syntax.boundary import Boundary, boundary_of
from evolve_lsp.syntax.differences import file_differences, target_of
from evolve_lsp.syntax.generic.tokens import words_in
from evolve_lsp.syntax.languages import for_path, is_prose, related_suffixes
from evolve_lsp.syntax.project_texts import source_texts
from evolve_lsp.syntax.stale_state import stale_risks


@dataclass(frozen=True)
class _Change:
    """A commit's files, sorted by how they can be judged."""

    scope: Scope | None
    """The source files of its main language, or None if it changes none of their definitions."""
    boundary: Boundary
    unjudged: tuple[str, ...]
    """A sentence for each part that was not judged, and alters no code that was there."""


async def check_against(
    snapshot: Snapshot,
    target: Target | None,
    ref: str,
    given: RawSettings,
    planner: Planner,
    emit: Emit,
) -> Check:
    """Takes the revision as the original, and the work tree as the rewrite."""
    root = snapshot.root
    folders = [(root / target.path).parent] if target else []
    settings = resolve(root, given.layers(root), folders).settings
    revision = await revision_of(snapshot, ref, settings)
    if target:
        return await check_target_against(revision, target, planner, settings.bench, emit)
    return await _check_change(revision, planner, settings.bench, emit)


async def _check_change(
    revision: Revision, planner: Planner, bench: str | None, emit: Emit
) -> Check:
    log, workload = WarningLog(emit), revision.workload(bench)
    change = await asyncio.to_thread(_sorted, revision, workload)
    boundary = change.boundary
    removed = [_removal(each) for each in boundary.removed]
    if change.scope and boundary.subjects:
        try:
            found = await _judge(revision, workload | revision.tests, change, planner, log)
        except TestsFail:
            if not revision.tests - workload:
                raise
            log(Warned(f"Today's tests fail on {revision.ref}, so each version runs its own."))
            found = await _judge(revision, workload, change, planner, log)
    else:
        behaviour = Checked.of_open_ends(boundary.open_ends).behaviour
        found = Check(
            Metric.TIME, behaviour=behaviour, remark="It changes no function that was there."
        )
    if removed and not found.discard:
        found = Check(found.metric, discard=removed[0].check.discard, targets=found.targets)
    unjudged = (*boundary.open_ends, *change.unjudged)
    targets = (*(found.targets or ()), *removed)
    return replace(found, targets=targets, unjudged=unjudged, warnings=tuple(log.told))


def _removal(target: Target) -> DefinitionCheck:
    discard = Discard(Reason.BEHAVIOUR, f"{target.name} is gone, and other code may use it.")
    return DefinitionCheck(target.label, (), Check(Metric.TIME, discard=discard))


def _sorted(revision: Revision, workload: set[str]) -> _Change:
    paths = [p for p in revision.before if p not in workload | revision.tests and not is_prose(p)]
    code = [path for path in paths if for_path(path)]
    anchors = [target for path in code for target in _changed_in(revision, path)]
    counts = Counter(related_suffixes(each.language) for each in anchors)
    suffixes = max(counts, key=counts.__getitem__, default=())
    own = [path for path in code if path.lower().endswith(suffixes) and revision.before[path]]
    added = [path for path in code if revision.before[path] is None]
    foreign = [path for path in code if path not in own + added and _changes_code(revision, path)]
    unjudged = [
        f"{path} is new, and was run only as far as changed code calls it." for path in added
    ]
    unjudged += [f"{path} changed, and is not code." for path in paths if path not in code]
    unjudged += [f"{path} changed, and is the same in both copies." for path in revision.unread]
    open_ends = tuple(f"{path} changed, and was not compared." for path in foreign)
    if not anchors:
        return _Change(None, Boundary((), (), open_ends, ()), tuple(unjudged))
    snapshot = revision.original(workload)
    first = next(each for each in anchors if each.path in own)
    scope = Scope((first,), {path: snapshot.read(path) for path in (first.path, *own)})
    boundary = boundary_of(scope, revision.changes(own), snapshot)
    unjudged += [f"{title} is used by no code that was there." for title in boundary.idle]
    open_ends += stale_risks(scope, revision.changes(own), snapshot)
    removed = tuple(each for each in boundary.removed if not _goes_unseen(revision, each))
    boundary = replace(boundary, open_ends=boundary.open_ends + open_ends, removed=removed)
    return _Change(scope, boundary, tuple(unjudged))


def _goes_unseen(revision: Revision, removed: Target) -> bool:
    """Whether a definition's private module was only renamed, or deleted with no user left."""
    stem = PurePosixPath(removed.path).stem
    if revision.after[removed.path] or not stem.startswith("_") or stem.endswith("__"):
        return False
    texts = source_texts(revision.snapshot, removed.language).values()
    words = {word for text in texts for word in words_in(text)}
    is_renamed = revision.before[removed.path] in revision.after.values()
    return stem not in words and (is_renamed or removed.name.partition(".")[0] not in words)


def _changes_code(revision: Revision, path: str) -> bool:
    old, new = revision.before[path], revision.after[path]
    return not (old and new) or bool(file_differences(path, old.text, new.text).found)


def _changed_in(revision: Revision, path: str) -> list[Target]:
    """The file's changed definitions, or else any one of them if something else in it changed."""
    old, new = revision.before[path], revision.after[path]
    if old is None:
        return []
    file = file_differences(path, old.text, new.text if new else b"")
    functions = [each for each in file.before.values() if each.kind == "function"]
    changed = [each.old for each in file.found if each.old in functions and each.old]
    return [target_of(path, each) for each in changed or functions[: bool(file.found)]]


async def _judge(
    revision: Revision, as_now: set[str], change: _Change, planner: Planner, log: WarningLog
) -> Check:
    assert change.scope is not None
    plan = await asyncio.to_thread(
        planner, revision.original(as_now), change.boundary.subjects[0].target
    )
    plan = plan.with_files(list(change.scope.sources))
    plan = replace(plan, needs_every_test=bool(as_now & revision.tests))
    if not plan.job.metric.is_ratio:
        raise BadInput("A whole change is judged by time or memory. Drop `eval` and `metric`.")
    for warning in plan.warnings:
        log(Warned(warning))
    privacy = await survey_privacy(plan.snapshot, plan.target.path, plan.settings)
    output_filter, rng = OutputFilter(privacy), random.Random(plan.settings.seed)
    screen = Screen(output_filter, plan, log)
    changes = revision.changes(revision.before.keys() - as_now)
    with reporting_full_disk():
        async with open_comparisons(plan, (), output_filter, screen.emit, rng) as comparisons:
            judge = WholeChangeJudge(plan, changes, change.boundary, comparisons, screen, rng)
            return await judge.verdict()
