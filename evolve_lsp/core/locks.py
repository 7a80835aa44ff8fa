"""Locks on open files and folders. The kernel releases them when their holder dies."""

import asyncio
import fcntl


def try_lock(descriptor: int, mode: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


async def wait_for_lock(descriptor: int, mode: int = fcntl.LOCK_EX) -> None:
    # Polled, because a thread blocked in flock could not be cancelled.
    while not try_lock(descriptor, mode):  # noqa: ASYNC110 - the holder may be another process
        await asyncio.sleep(0.02)
