"""The only code that leads to a change in a user's files."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from evolve_lsp.app.apply import decision_lock, drift, presence
from evolve_lsp.app.apply.atomic_write import Replacement, replace_files
from evolve_lsp.app.evaluators import open_evaluator
from evolve_lsp.app.present import results, suite_results
from evolve_lsp.app.runs import history
from evolve_lsp.app.runs.context import survey_privacy
from evolve_lsp.app.runs.history import StoredCandidate
from evolve_lsp.app.runs.plan import Plan, make_plan
from evolve_lsp.app.runs.run import Agree
from evolve_lsp.core.changes import ChangeSet, FileChange
from evolve_lsp.core.errors import BadInput, Conflict, Discard
from evolve_lsp.core.events import Emit, Warned
from evolve_lsp.core.measurements import BehaviourEvidence, GapKind
from evolve_lsp.core.records import Decision, RunRecord
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import one_line
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.syntax.change_sets import changed_targets, rebased
from evolve_lsp.syntax.context import gather
from evolve_lsp.syntax.differences import is_narrow
from evolve_lsp.syntax.locate import find_again
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.reach import is_undisturbed
from evolve_lsp.syntax.splice import fingerprint


@dataclass(frozen=True)
class ClearedCandidate(StoredCandidate):
    """A candidate that may be applied, as long as the files stay like those that were checked."""

    checked: Sequence[FileChange]
    is_inconclusive: bool = False
    """Whether the check that cleared it found a gap, which only a choice by number overrules."""
    warnings: Sequence[str] = ()
    """The gap that this check found, and the assumptions that the run has not stated."""


async def clear(
    record: RunRecord,
    number: int | None,
    snapshot: Snapshot,
    given: RawSettings,
    emit: Emit,
    agree: Agree | None = None,
) -> ClearedCandidate:
    """Returns the candidate if it may be applied.

    It is first checked in full, unless it is the best and nothing that it may rest on has changed.
    """
    chosen = history.candidate(record, number)
    iteration = chosen.iteration
    _refuse_if_rejected(record)
    if not iteration.kept:
        raise Conflict(
            f"Iteration {iteration.number} was discarded ({iteration.reason}), so it can be viewed "
            f"but not applied: {one_line(iteration.note, 300)}"
        )
    files = await asyncio.to_thread(_rebase, record, chosen, _sources(record, snapshot))
    cleared = ClearedCandidate(**vars(chosen), checked=files)
    if record.best and record.best.iteration == iteration.number:
        change = await _change_since(record, cleared, snapshot, given)
        if change is None:
            return cleared
        why = f"{change} changed since iteration {iteration.number} was confirmed"
        emit(Warned(f"{why}, so it is checked again. Its gain is not measured again."))
    else:
        why = f"Iteration {iteration.number} is not the confirmed best"
        if (final := suite_results.final_of(record, iteration.number)) and not final.is_gain:
            emit(Warned(f"Iteration {iteration.number} has {suite_results.verdict_text(final)}."))
    now = {file.path: file.original for file in files}
    first = next(iter(changed_targets(chosen.scope, chosen.changes)), record.target)
    outline = Outline(first.path, now[first.path].text)
    target = find_again(outline, first, chosen.scope.original(first.path))
    try:
        plan = _plan(record, snapshot, now, target, given)
        if agree and plan.needs_consent():
            if not await agree(plan):
                raise Conflict(f"{why}, and its checks were not agreed to.")
            plan.remember_consent()
        changes = ChangeSet({one.path: one.modified for one in files if one.is_changed})
        found = await _check(record, plan, changes, emit)
    except Discard as discard:
        raise Conflict(
            f"Iteration {iteration.number} fails its full check ({discard.reason}), so it was "
            f"not applied. {discard.note}"
        ) from None
    except BadInput as error:
        raise Conflict(
            f"{why}, and it cannot be checked now, so it was not applied. `evolve-lsp diff "
            f"{record.id} --iteration {iteration.number}` gives it as a patch. {error}"
        ) from None
    if found.gap and number is None:
        raise Conflict(
            f"{why}, and its evidence is now inconclusive, so it was not applied. "
            f"{found.gap.reason} {found.gap.next_step} To apply it all the same, name iteration "
            f"{iteration.number}."
        )
    warnings = _warnings(record, iteration.number, found)
    for warning in warnings:
        emit(Warned(warning))
    return replace(cleared, is_inconclusive=bool(found.gap), warnings=warnings)


def _warnings(record: RunRecord, number: int, found: BehaviourEvidence) -> list[str]:
    offer, gap = record.offer(number), found.gap or found.accepted_gap
    stated = offer.measurement.behaviour.assumptions if offer else ()
    new = (one for one in found.assumptions if one not in stated)
    untested = [f"Iteration {number} is partly untested. {gap.reason}"] if gap else []
    held = offer.measurement.behaviour.gap if offer else None
    if held and held.kind is not GapKind.UNTESTED:
        untested.append(f"Iteration {number} is unconfirmed. {held.reason}")
    return untested + [f"Iteration {number} rests on an assumption. {one}" for one in new]


def edits(record: RunRecord, chosen: ClearedCandidate, snapshot: Snapshot) -> list[FileChange]:
    """What applying does to the files as they are now. Raises `Conflict` if it would do nothing."""
    current = _sources(record, snapshot)
    files = _rebase(record, chosen, current)
    if path := _disturbed(chosen, chosen.checked, files):
        raise changed_meanwhile(path)
    changes = (replace(file, original=current[file.path]) for file in files)
    if not (needed := [change for change in changes if change.is_changed]):
        raise Conflict(f"Run {record.id} was already applied.")
    return needed


async def apply_on_disk(record: RunRecord, chosen: ClearedCandidate) -> RunRecord:
    """Writes a cleared candidate and records that, unless the run was rejected meanwhile."""
    async with decision_lock.locked(record) as now:
        write_files(replace(record, decision=now.decision, applied=now.applied), chosen)
        # The files have changed, so the run must say so even if the caller is cancelled now.
        return await asyncio.shield(history.mark_applied(record, chosen, chosen.warnings))


def write_files(record: RunRecord, chosen: ClearedCandidate) -> None:
    _refuse_if_rejected(record)
    replacements = []
    for file in edits(record, chosen, Snapshot(record.root)):
        path, as_saved = (record.root / file.path).resolve(), file.original.on_disk
        replacements.append(Replacement(path, as_saved(), as_saved(file.modified)))
    replace_files(replacements, record.folder)


def changed_meanwhile(name: str) -> Conflict:
    problem = f"{name} changed while the candidate was checked"
    return Conflict(f"{problem}, so it was not applied. Apply again.")


def _refuse_if_rejected(record: RunRecord) -> None:
    if record.decision is Decision.REJECTED:
        raise Conflict(
            f"Run {record.id} was rejected. Restore it in your editor to have it offered again. "
            f"In a terminal, `{results.resume_command(record)}` does that."
        )


def _sources(record: RunRecord, snapshot: Snapshot) -> dict[str, Source]:
    for path in record.paths:
        if not snapshot.exists(path):
            raise Conflict(
                f"{path} was moved or deleted. Put it back to apply; the candidate is "
                f"kept in {record.folder}."
            )
    return {path: snapshot.read(path) for path in record.paths}


def _rebase(
    record: RunRecord, chosen: StoredCandidate, current: Mapping[str, Source]
) -> list[FileChange]:
    """Each file of the scope as it is now, without the candidate and with it."""
    # An undo in one buffer, or a power cut, can leave the candidate in only some of its files.
    holding = (one for one in chosen.files if current[one.path].text == one.modified)
    done = {one.path: one.original for one in holding}
    sources = {**current, **done} if len(done) < len(chosen.files) else current
    files = []
    for path, source in sources.items():
        try:
            text = rebased(chosen.scope, chosen.changes, path, source.text)
            source.on_disk(text)
        except Conflict:
            if presence.holds_rewrite(record, {name: one.text for name, one in current.items()}):
                raise Conflict(f"Run {record.id} was already applied.") from None
            if len(chosen.files) > 1 and _has_rewrite(chosen, path, source.text):
                raise Conflict(
                    f"{path} has its part of the rewrite, and other files lack theirs. "
                    "Undo the rewrite there, then apply again."
                ) from None
            raise
        except UnicodeError:
            raise Conflict(
                f"The candidate cannot be saved as {source.codec}. Save the file as UTF-8 first."
            ) from None
        files.append(FileChange(path, source, text))
    return files


def _has_rewrite(chosen: StoredCandidate, path: str, text: bytes) -> bool:
    """Whether the text has the candidate's version of each of that file's targets."""
    rewritten = Outline(path, chosen.scope.text(chosen.changes, path))
    targets = [one for one in changed_targets(chosen.scope, chosen.changes) if one.path == path]
    own = (rewritten.named(t.name)[t.ordinal] for t in targets)
    return bool(targets) and all(one.text_in(rewritten.text) in text for one in own)


def _disturbed(
    chosen: StoredCandidate, earlier: Sequence[FileChange], now: Sequence[FileChange]
) -> str | None:
    """A file in which code near the change has changed, with the candidate or without."""
    scope = chosen.scope
    # Beside a change to one definition, an edit that it cannot reach does not count.
    target = scope.target if is_narrow(scope, chosen.changes) else None
    for old, new in zip(earlier, now, strict=True):
        versions = ((old.original.text, new.original.text), (old.modified, new.modified))
        if target and target.path == old.path:
            if not all(is_undisturbed(target, *texts) for texts in versions):
                return old.path
        elif len({fingerprint(text, scope.target) for text in versions[0]}) > 1:
            return old.path
    return None


def _plan(
    record: RunRecord,
    snapshot: Snapshot,
    sources: Mapping[str, Source],
    target: Target,
    given: RawSettings,
) -> Plan:
    held = replace(snapshot, held={**snapshot.held, **sources})
    return make_plan(held, target, given, record).with_files(list(sources))


async def _change_since(
    record: RunRecord, chosen: ClearedCandidate, snapshot: Snapshot, given: RawSettings
) -> str | None:
    """What makes the best's confirmation out of date, if anything does."""
    scope = chosen.scope
    confirmed = scope.files(chosen.changes)
    if path := await asyncio.to_thread(_disturbed, chosen, confirmed, chosen.checked):
        return f"Code that {record.title} may use in {path}"
    try:
        plan = await asyncio.to_thread(_plan, record, snapshot, scope.sources, scope.target, given)
    except BadInput:
        return "The settings, or files that they name,"
    return "Other files" if await drift.other_files_changed(record, plan) else None


async def _check(
    record: RunRecord, plan: Plan, changes: ChangeSet, emit: Emit
) -> BehaviourEvidence:
    snapshot, folder = plan.snapshot, RunFolder(record.folder)
    sources = partial(asyncio.to_thread, drift.saved_sources, snapshot, record.paths)
    before = await sources()
    context = await asyncio.to_thread(gather, snapshot, plan.target)
    privacy = await survey_privacy(snapshot, plan.target.path, plan.settings)
    async with open_evaluator(plan, context, privacy, emit, folder=folder) as evaluator:
        found = await evaluator.check_behaviour(changes)
    if changed := before.items() ^ (await sources()).items():
        raise changed_meanwhile(min(changed)[0])
    return found
