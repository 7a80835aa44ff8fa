"""The `check` command that measures a run's best again."""

import codecs
import os
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evolve_lsp.core.changes import FileChange
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.git import git
from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.records import RunRecord
from evolve_lsp.core.source import Source
from evolve_lsp.core.text import with_line_ends
from evolve_lsp.settings.layers import resolve
from evolve_lsp.settings.raw_settings import ORIGINS
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.syntax.outline import Outline

_COMMITS_SEARCHED = 20
_CAVEAT = "It asks no model, and measures afresh, so its figure may differ a little."
_SHAPING = ("python", "scope", "timeout", "include")
"""The settings beside a run's job that decide a check. Those of the sandbox are each user's own."""
_BY_THE_MODEL = b"from the model's generator"


@dataclass(frozen=True)
class Reproduction:
    """Commands to run in the project's root."""

    before_applying: str | None
    """The command for the stored candidate, unless that has several files."""
    after_applying: str | None
    """The command for after an apply, or None unless a commit holds the original target."""
    caveat: str
    generator: str | None = None
    """The text of the commands' workload if a model wrote it, since no commit holds that."""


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
    original, generator = file.original, _timed_generator(record, folder)
    flags = _flags(record, folder.workload if generator else None)
    has_namesakes = len(Outline(target.path, original.text).named(target.name)) > 1

    def command(line: int, *rewrite: str) -> str:
        place = f":{line}" if has_namesakes else f"::{target.name}"
        subject = record.job.task or target.path + place
        return shlex.join(["evolve-lsp", "check", subject, *rewrite, *flags])

    after = None
    if commit := await _commit_with(record, original):
        rewritten = Outline(target.path, file.modified).named(target.name)
        after = command(rewritten[target.ordinal].lines[0], "--against", commit)
    candidate = folder.candidate(number, Path(target.path).suffix)
    before = command(target.lines[0], "--candidate", _relative(candidate, record))
    return Reproduction(before, after, _CAVEAT, generator)


def _timed_generator(record: RunRecord, folder: RunFolder) -> str | None:
    """The model's `make_inputs`, if the run timed its inputs. One that fails is left out."""
    with suppress(OSError, BadInput):
        if not record.job.workload and _BY_THE_MODEL in folder.workload_page.read_bytes():
            return folder.generator()
    return None


def _flags(record: RunRecord, generator: Path | None = None) -> list[str]:
    job = record.job
    workload = Path(job.workload) if job.workload else generator
    of_the_job = {
        "test": job.test if _has_chosen_test(record) else None,
        "eval": job.eval,
        "bench": job.bench,
        "suite": job.suite,
        "workload": workload and _relative(workload, record),
        "metric": Metric.MEMORY if record.metric is Metric.MEMORY else None,
    }
    values = _given(record) | ({} if job.task else of_the_job)
    pairs = [
        word
        for name, value in values.items()
        for item in (value if isinstance(value, list | tuple) else [value])
        if item
        for word in (f"--{name}", str(item))
    ]
    return [*pairs, *(f"--{name}" for name in job.allowances)]


def _given(record: RunRecord) -> dict[str, object]:
    """The settings that came from flags or an editor. `check` finds the others by itself."""
    given: dict[str, object] = {}
    for origin in reversed(ORIGINS):
        layer = record.settings.get(origin)
        # An interpreter in a settings file beats the one selected in an editor.
        is_beaten = origin == "selection" and _is_set_in_files(record, "python")
        if isinstance(layer, dict) and not is_beaten:
            given |= {name: layer[name] for name in _SHAPING if name in layer}
    # A pull request should not show where the user's home is.
    if (python := Path(str(given.get("python")))).is_relative_to(Path.home()):
        given["python"] = f"~/{python.relative_to(Path.home())}"
    return given


def _has_chosen_test(record: RunRecord) -> bool:
    """A detected command is left to be detected again, since only then may it leave tests out."""
    layers = (record.settings.get(origin) for origin in ORIGINS)
    is_given = any(isinstance(layer, dict) and "test" in layer for layer in layers)
    return is_given or _is_set_in_files(record, "test")


def _is_set_in_files(record: RunRecord, name: str) -> bool:
    with suppress(BadInput):
        return bool(getattr(resolve(record.root, ()).settings, name))
    return False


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
