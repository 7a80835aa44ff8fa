"""Starts the workers of a measurement, and blames the rewrite if its own fails."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from .backend import Backend, Variant, VersionName
from .findings import CaseSet
from .verdicts import Rejected
from .worker_process import WorkerFailed, WorkerProcess


@contextmanager
def started(
    backend: Backend,
    case_set: CaseSet,
    versions: Sequence[VersionName],
    hash_seed: int,
    variant: Variant,
) -> Iterator[dict[VersionName, WorkerProcess]]:
    with ExitStack() as stack:
        workers = {}
        for version in versions:
            worker = backend.start_worker(version, case_set.held_at, hash_seed, variant)
            workers[version] = stack.enter_context(worker)
            if case_set.held_at:
                worker.ready()
        try:
            yield workers
        except WorkerFailed as failure:
            if failure.worker is not workers.get("rewrite"):
                raise
            note = f"While it is measured, the rewrite {failure}."
            raise Rejected("timeout" if failure.is_late else "score", note) from None
