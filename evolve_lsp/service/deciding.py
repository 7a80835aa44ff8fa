"""Lets one process at a time apply or reject a run."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from evolve_lsp.core.records import RunRecord
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.store.reader import RunReader


@asynccontextmanager
async def turn(record: RunRecord) -> AsyncIterator[RunRecord]:
    """Gives the run as it is once nobody else is deciding it."""
    descriptor = os.open(record.folder, os.O_RDONLY)
    try:
        while not _try_lock(descriptor):  # noqa: ASYNC110 - the holder may be another process
            await asyncio.sleep(0.02)
        with RunReader(RunFolder(record.folder)) as reader:
            record = reader.record()
        yield record
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
