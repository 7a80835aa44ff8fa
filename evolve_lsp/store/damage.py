"""Tells a damaged store from one that is only out of reach, and names either."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evolve_lsp.core import disks, limits
from evolve_lsp.core.errors import BadInput, NoRoom, RunFailed
from evolve_lsp.core.records import RunRecord

_OUT_OF_REACH = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM)
_PASSING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_NOMEM)
_MALFORMED = (sqlite3.DatabaseError, zlib.error, LookupError, TypeError, ValueError, AttributeError)
_BEGINNINGS = {"-journal": bytes.fromhex("d9d505f920a163d7"), "-wal": bytes.fromhex("377f06")}


class Unreadable(BadInput):
    """The store is damaged, or of a newer format."""


@contextmanager
def naming_damage(database: Path) -> Iterator[None]:
    try:
        with naming_obstacles(database):
            yield
    except _MALFORMED as error:
        raise Unreadable(
            f"{database} is damaged ({str(error)[:200]}), and was left as it is. "
            "Its candidates are still in the run's folder; start a new run to go on."
        ) from None


@contextmanager
def naming_obstacles(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        # SQLite has no word for a log's index that finds no room.
        has_no_index = code == sqlite3.SQLITE_IOERR and disks.lacks(path.parent, limits.MB)
        if has_no_index or disks.is_out_of_room(error):
            raise NoRoom(path, "`output-dir`") from None
        if code in _PASSING:
            raise RunFailed(
                f"Cannot use {path}: {error}. Close other programs that have it open, check its "
                "disk, and try again."
            ) from None
        if isinstance(error, OSError) or code in _OUT_OF_REACH:
            raise BadInput(
                f"Cannot use {path}: {getattr(error, 'strerror', None) or error}. Make it and its "
                "folder writable, or keep runs elsewhere with `output-dir`."
            ) from None
        raise


def check_files(database: Path) -> None:
    """Checks a database's files before SQLite does, which deletes a journal that it cannot read."""
    if not database.stat().st_size:
        raise ValueError("it is empty")
    for suffix, magic in _BEGINNINGS.items():
        with suppress(FileNotFoundError), Path(f"{database}{suffix}").open("rb") as journal:
            # A writer starts with zeros, and fills them in when it commits.
            pairs = zip(journal.read(len(magic)), magic, strict=False)
            if any(found not in (0, expected) for found, expected in pairs):
                raise ValueError(f"{database.name}{suffix} is no journal")


def check_record(record: RunRecord) -> None:
    """Checks that the rows of a record refer to each other rightly."""
    for number, one in enumerate(record.iterations, 1):
        relatives = (one.parent, one.mate or 0)
        if one.number != number or not all(0 <= other < number for other in relatives):
            raise ValueError(f"iteration {number} is missing or out of order")
        if one.kept and not (one.score and one.fingerprint):
            raise ValueError(f"iteration {number} has no outcome")
    named = [number for leader in record.offers for number in (leader.iteration, *leader.steps)]
    if not all(1 <= number <= len(record.iterations) for number in named):
        raise ValueError("its best is not among its iterations")
