"""The `check` command that measures a run's best again."""

import codecs
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from evolve_lsp.core.changes import FileChange
from evolve_lsp.core.git import git
from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.records import RunRecord
from evolve_lsp.core.source import Source
from evolve_lsp.core.text import with_line_ends
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.syntax.outline import Outline

_COMMITS_SEARCHED = 20
_CAVEAT = "It asks no model, and measures afresh, so its figure may differ a little."


@dataclass(frozen=True)
class Reproduction:
    """Commands to run in the project's root."""

    before_applying: str | None
    """The command for the stored candidate, unless that has several files."""
    after_applying: str | None
    """The command for after an apply, or None unless a commit holds the original target."""
    caveat: str


async def reproduction(
    record: RunRecord, number: int, files: list[FileChange]
) -> Reproduction | None:
    """Gives the `check` commands, or None for a run that needs a judge."""
    if record.metric is Metric.JUDGE:
        return None
    file, folder, target = files[0], RunFolder(record.folder), record.target
    if record.job.is_whole_command or any(each.is_changed for each in files[1:]):
        words = ["evolve-lsp", "check", "--against", "HEAD", *_flags(record)]
        return Reproduction(None, shlex.join(words), f"{_CAVEAT} HEAD must hold the original.")
    original = file.original
    has_namesakes = len(Outline(target.path, original.text).named(target.name)) > 1

    def command(line: int, *rewrite: str) -> str:
        place = f":{line}" if has_namesakes else f"::{target.name}"
        if record.job.task:
            return shlex.join(["evolve-lsp", "check", record.job.task, *rewrite])
        return shlex.join(["evolve-lsp", "check", target.path + place, *rewrite, *_flags(record)])

    after = None
    if commit := await _commit_with(record, original):
        rewritten = Outline(target.path, file.modified).named(target.name)
        after = command(rewritten[target.ordinal].lines[0], "--against", commit)
    candidate = folder.candidate(number, Path(target.path).suffix)
    before = command(target.lines[0], "--candidate", _relative(candidate, record))
    return Reproduction(before, after, _caveat(record, folder))


def _flags(record: RunRecord) -> list[str]:
    job = record.job
    values = {
        "test": job.test,
        "eval": job.eval,
        "bench": job.bench,
        "suite": job.suite,
        "workload": job.workload and _relative(Path(job.workload), record),
        "metric": Metric.MEMORY if record.metric is Metric.MEMORY else None,
    }
    pairs = [word for name, value in values.items() if value for word in (f"--{name}", value)]
    return [*pairs, *(f"--{name}" for name in job.allowances)]


def _relative(file: Path, record: RunRecord) -> str:
    return os.path.relpath(file, record.root)


async def _commit_with(record: RunRecord, original: Source) -> str | None:
    """Finds the newest commit of the target's file that has the target as the run found it."""
    root, path = record.root, record.target.path
    options = (f"-{_COMMITS_SEARCHED}", "--format=%h")
    log = await git(root, "--literal-pathspecs", "log", *options, "--", path)
    wanted = with_line_ends(original.on_disk(record.target.text_in(original.text)))
    wanted = wanted.removeprefix(codecs.BOM_UTF8) + b"\n"
    for commit in (log or b"").decode().split():
        data = await git(root, "cat-file", "blob", f"{commit}:./{path}")
        if data is not None and wanted in with_line_ends(data) + b"\n":
            return commit
    return None


def _caveat(record: RunRecord, folder: RunFolder) -> str:
    caveat = _CAVEAT
    if folder.generator() and not record.job.workload:
        file = _relative(folder.workload, record)
        caveat += f" It leaves out the input generator that a model wrote for the run, `{file}`."
    return caveat
