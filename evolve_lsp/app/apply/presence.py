"""Finds which of a run's rewrites the user's files hold.

The store only knows what was applied once. Undo, redo and git change the files without telling it.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.errors import SHOWN
from evolve_lsp.core.records import Decision, RunRecord, State
from evolve_lsp.core.source import Source
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import with_line_ends
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.store.reader import RunReader
from evolve_lsp.syntax.change_sets import changed_targets
from evolve_lsp.syntax.outline import Outline

# Formatters add and change commas, semicolons and quotes.
_TOKEN = re.compile(rb"""\w+|[^\w\s,;'"]""")
_LEAST_SHARE = 0.75
"""How much of what a rewrite added must be left for an edited target to count as that rewrite."""

_Phrases = Counter[tuple[bytes, ...]]


@dataclass(frozen=True)
class ObservedRun(RunRecord):
    """A run whose `decision` and `applied` agree with the texts of its files."""

    is_removed: bool = False
    """Whether a rewrite was applied that the texts no longer hold."""
    is_undone: bool = False
    """Whether a rewrite was removed, and the targets are the original ones again."""

    @property
    def is_open(self) -> bool:
        """Whether the run can be applied or rejected."""
        return self.decision is None and (self.is_undone or not self.is_removed)

    @property
    def awaits_decision(self) -> bool:
        return self.is_open and super().awaits_decision

    @property
    def is_unfinished(self) -> bool:
        return self.is_open and super().is_unfinished


@dataclass(frozen=True)
class _TargetVersion:
    """One definition in the original or in a rewrite, with LF line ends."""

    place: Target
    target: bytes
    extras: frozenset[bytes]
    """The lines that this version adds outside the target, such as imports and helpers."""
    namesakes: int
    """How many definitions in its file have the target's name."""

    def is_in(self, text: bytes, targets: list[bytes]) -> bool:
        return self.target in targets and all(line in text for line in self.extras)


def observe(
    record: RunRecord, buffers: Mapping[str, bytes] | None = None, outline: Outline | None = None
) -> ObservedRun:
    """The run as it stands for the open buffers, by path, and for the other files as saved.

    `outline` saves parsing the first target's buffer. An observed run is returned as it is.
    """
    if isinstance(record, ObservedRun):
        return record
    run = ObservedRun(**vars(record))
    if record.decision is not Decision.APPLIED:
        run = replace(run, applied=None)
    if not _may_be_applied(record):
        return run
    texts = dict(buffers or {})
    texts |= {path: _saved(record.root / path) for path in record.paths if path not in texts}
    try:
        held = _held(record, texts, outline)
    except SHOWN:  # The store has gone or was damaged since it was read.
        return run
    if held:
        return replace(run, decision=Decision.APPLIED, applied=held)
    if record.decision is Decision.APPLIED:
        return replace(run, decision=None, applied=None, is_removed=True, is_undone=held == 0)
    return run


def holds_rewrite(record: RunRecord, texts: Mapping[str, bytes]) -> bool:
    return bool(_held(record, texts, None))


def preload(record: RunRecord) -> None:
    """Reads and parses all that `observe` may need of the store, for a caller that cannot wait."""
    if _may_be_applied(record):
        _versions_of(record)


def _may_be_applied(record: RunRecord) -> bool:
    """Whether the run has ended with a kept candidate. Applying ends a run."""
    return record.state is not State.RUNNING and bool(_kept(record))


def _kept(record: RunRecord) -> list[int]:
    """The kept iterations. The offers come first, since several may have the same text."""
    return [*_offered(record), *(one.number for one in record.iterations if one.kept)]


def _recognised(record: RunRecord) -> list[int]:
    """The iterations to look for. Before an apply, an edit equal to a lesser one is the user's."""
    return _kept(record) if record.applied else _offered(record)


def _offered(record: RunRecord) -> list[int]:
    return [leader.iteration for leader in record.offers]


def _saved(file: Path) -> bytes:
    try:
        return Source.read(file).text if file.is_file() else b""
    except SHOWN:
        return b""


def _held(record: RunRecord, texts: Mapping[str, bytes], outline: Outline | None) -> int | None:
    """The iteration that the texts hold, 0 if an applied one was undone, and otherwise None."""
    versions, last, first = _versions_of(record), record.applied, record.target
    if not last:  # Most runs were never applied, and are settled without parsing a file.
        offered = (versions[number] for number in _offered(record))
        if not any(
            all(v.target in with_line_ends(texts[v.place.path]) for v in one) for one in offered
        ):
            return None
    found = []
    for original in versions[0]:
        target, text = original.place, texts[original.place.path]
        if outline and target.path == first.path:
            namesakes = _targets_in(outline, target.name)
        else:
            namesakes = _parsed(target, text)
        if len(namesakes) == original.namesakes:
            namesakes = namesakes[target.ordinal : target.ordinal + 1]
        found.append((text, namesakes))
    for number in (*filter(None, [last]), 0, *_recognised(record)):
        if all(one.is_in(*now) for one, now in zip(versions[number], found, strict=True)):
            return number
    if not last:
        return None
    is_held = all(
        rewrite.is_in(text, edited) or any(_descends(one, old, rewrite) for one in edited)
        for old, rewrite, (text, edited) in zip(versions[0], versions[last], found, strict=True)
    )
    return last if is_held else None


def _descends(edited: bytes, original: _TargetVersion, rewrite: _TargetVersion) -> bool:
    """Whether an edited or reformatted target came from the rewrite, and not from the original."""
    now, before, after = map(_phrases, (edited, original.target, rewrite.target))
    added, removed = after - before, before - after
    back = _share(removed, now - after)
    left = _share(added, now - before) if added else 1 - back
    return bool(added or removed) and left >= _LEAST_SHARE and left > back


@lru_cache(maxsize=32)
def _phrases(code: bytes) -> _Phrases:
    """Counts each three tokens in a row."""
    tokens = _TOKEN.findall(code)
    return Counter(zip(tokens, tokens[1:], tokens[2:], strict=False))


def _share(wanted: _Phrases, found: _Phrases) -> float:
    return (wanted & found).total() / (wanted.total() or 1)


def _targets_in(outline: Outline, name: str) -> list[bytes]:
    return [with_line_ends(one.text_in(outline.text)) for one in outline.named(name)]


@lru_cache(maxsize=32)
def _parsed(target: Target, text: bytes) -> list[bytes]:
    return _targets_in(Outline(target.path, text), target.name)


def _versions_of(record: RunRecord) -> Mapping[int, Sequence[_TargetVersion]]:
    """The changed definitions in the original and each rewrite that is looked for, by iteration."""
    numbers = frozenset(filter(None, [record.applied, *_recognised(record)]))
    return _versions(record.folder, record.started_at, numbers)


@lru_cache(maxsize=256)
def _versions(
    folder: Path, _started_at: float, numbers: frozenset[int]
) -> dict[int, list[_TargetVersion]]:
    """Reads versions once: editors ask at every key, and they change only on resuming."""
    with RunReader(RunFolder(folder)) as reader:
        scope = reader.scope()
        stored = {number: reader.changes(number) for number in (0, *numbers)}
    changed = (one for number in numbers for one in changed_targets(scope, stored[number]))
    targets = list(dict.fromkeys(changed)) or [scope.target]
    return {
        number: [_version(scope, changes, target) for target in targets]
        for number, changes in stored.items()
    }


def _version(scope: Scope, changes: ChangeSet, target: Target) -> _TargetVersion:
    original, text = scope.original(target.path), scope.text(changes, target.path)
    namesakes = _parsed(target, text)
    own = b"".join(namesakes[target.ordinal : target.ordinal + 1])
    extras = {*text.splitlines()} - {*original.splitlines(), *own.splitlines()}
    return _TargetVersion(target, own, frozenset(line.strip() for line in extras), len(namesakes))
