"""Where a run's files lie, and how processes signal each other through them."""

import fcntl
import hashlib
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from evolve_lsp.core.errors import SHOWN
from evolve_lsp.core.generators import defines_generator
from evolve_lsp.core.locks import try_lock
from evolve_lsp.core.source import Source
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode
from evolve_lsp.store.damage import naming_obstacles

STAGED_SUFFIX = ".evolve-lsp"
"""The suffix of the new version of a user's file, while an apply stages it."""


def _receipt(data: bytes) -> str:
    return f"written/{hashlib.sha256(data).hexdigest()}"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @cached_property
    def database(self) -> Path:
        return self.path / "database" / "run.db"

    @property
    def export(self) -> Path:
        return self.path / "database" / "database.json"

    @property
    def stop_request(self) -> Path:
        """A file that anyone may create, to have the run's own process stop."""
        return self.path / "database" / "stop"

    @property
    def _stage(self) -> Path:
        return self.path / "database" / "stage"

    def note_stage(self, stage: str | None) -> None:
        """Tells other processes what the run is working on. The run does not depend on it."""
        with suppress(*SHOWN):
            if stage is None:
                self._stage.unlink()
            else:
                self.write(self._stage, stage.encode(errors="replace"))

    def stage(self) -> tuple[str, float] | None:
        """What a live run is working on, and for how many seconds it has been."""
        with suppress(OSError):
            return decode(self._stage.read_bytes()), time.time() - self._stage.stat().st_mtime
        return None

    @property
    def reserve(self) -> Path:
        return self.path / "database" / "reserve"

    def context(self, target: Target) -> Path:
        return self.path / "context" / f"{PurePosixPath(target.path).stem}_{target.name}.md"

    def of_step(self, number: int) -> "RunFolder":
        """Holds the `context` folder of one step, since each has another target."""
        folder = self.path / "steps" / str(number)
        with naming_obstacles(folder):
            folder.mkdir(parents=True, exist_ok=True)
        return RunFolder(folder)

    @property
    def workload(self) -> Path:
        """The model's `make_inputs`. A resumed run reads it again, so it can be edited."""
        script = self.workload_in(".js")
        return script if script.exists() else self.workload_in(".py")

    def workload_in(self, suffix: str) -> Path:
        return self.path / "context" / f"workload{suffix}"

    def generator(self) -> str | None:
        """The text of `workload`, if it has a `make_inputs`."""
        source = decode(Source.read(self.workload).text) if self.workload.exists() else ""
        return source if defines_generator(source) else None

    @property
    def workload_page(self) -> Path:
        return self.path / "context" / "workload.txt"

    def suggested_inputs(self, code: bytes) -> Path:
        """The inputs that a model suggested for the candidate with this code."""
        return self.path / "context" / f"inputs_{hashlib.sha256(code).hexdigest()[:16]}.json"

    @property
    def trial_log(self) -> Path:
        return self.path / "logs" / "trials.log"

    def report(self, suffix: str) -> Path:
        return self.path / f"report{suffix}"

    @classmethod
    def has_editable(cls, file: Path) -> bool:
        """Whether the file is a report or a diff of some run."""
        if file.suffix == ".diff":
            return cls(file.parent.parent).database.is_file()
        return file.name.startswith("report") and cls(file.parent).database.is_file()

    def note_written(self, data: bytes) -> None:
        """Remembers a text as ours, so that a file that still holds it may be replaced."""
        self.write(self.path / _receipt(data), b"")

    def was_written(self, data: bytes) -> bool:
        """Whether this run, or another in its output folder, has noted the text."""
        return any(self.path.parent.glob(f"*/{_receipt(data)}"))

    def candidate(self, number: int, suffix: str) -> Path:
        return self.path / "candidates" / f"iteration_{number}{suffix}"

    def best(self, target: Target) -> Path:
        return self.path / "best" / PurePosixPath(target.path).name

    def beside(self, first: Path, path: str) -> Path:
        """Where a candidate's further file goes, given where its first one is."""
        return first.with_name(f"{first.name}.files") / path

    def write(self, file: Path, data: bytes) -> None:
        """Replaces the file in one step, so that no reader sees half of it."""
        partial = file.with_name(f".{file.name}.{os.getpid()}")
        with naming_obstacles(file):
            for folder in reversed(file.relative_to(self.path).parents[:-1]):
                (self.path / folder).mkdir(exist_ok=True)
            try:
                partial.write_bytes(data)
                partial.replace(file)
            except OSError:
                partial.unlink(missing_ok=True)
                raise

    def drop_partial_files(self) -> None:
        """Removes the files that a killed `write` or apply left behind."""
        written = (one for one in self.path.glob("*/.*.[0-9]*") if one.suffix[1:].isdigit())
        for file in (*written, *self.path.glob(f".*{STAGED_SUFFIX}")):
            file.unlink(missing_ok=True)

    def lock(self) -> int | None:
        """Becomes the one writer, until the descriptor is closed or the process dies."""
        descriptor = os.open(self.database.parent, os.O_RDONLY)
        for _ in range(20):  # A reader may hold it for an instant, in has_writer.
            if try_lock(descriptor):
                return descriptor
            time.sleep(0.002)
        os.close(descriptor)
        return None

    def has_writer(self) -> bool:
        descriptor = os.open(self.database.parent, os.O_RDONLY)
        try:
            return not try_lock(descriptor, fcntl.LOCK_SH)
        finally:
            os.close(descriptor)
