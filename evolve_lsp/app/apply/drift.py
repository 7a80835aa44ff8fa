"""What has changed in a workspace since a candidate was checked in it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.core.records import RunRecord
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.evaluate.tasks.local import with_task_files
from evolve_lsp.workspace.workspace import digest_of


async def other_files_changed(record: RunRecord, plan: Plan) -> bool:
    """Whether any file outside the scope has changed. `plan` holds the scope's original files.

    Any file counts: no reading of the code finds all the helpers and data that it may use.
    """
    options, snapshot = plan.workspace_options, plan.snapshot
    if plan.task:
        options = with_task_files(options, plan.task.invocation)
    digest = await digest_of(snapshot, plan.toolchain, options)
    return record.baseline is None or record.baseline.workspace != digest


def saved_sources(snapshot: Snapshot, own: Sequence[str]) -> dict[str, tuple[int, int]]:
    """The size and time of the other files of the run's kinds. Logs may grow all the while."""
    stamps, suffixes = {}, tuple(PurePosixPath(path).suffix or path for path in own)
    for path in set(Snapshot(snapshot.root).source_files(suffixes)).difference(own):
        with suppress(OSError):
            status = (snapshot.root / path).stat()
            stamps[path] = (status.st_size, status.st_mtime_ns)
    return stamps
