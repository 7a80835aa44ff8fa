"""What the driver was asked to do, and the processes that it can start for that."""

from __future__ import annotations

import marshal
import os
import random
import tempfile
from functools import cached_property
from typing import Any

from ..code.instrument import compiled
from ..code.source import Source
from ..inside.loading import VARIABLE
from .sides import Side

_WORKER = "import sys; sys.path[0] = %r; from evolve_probe.inside.worker import main; main()"
Place = tuple[str, int]
"""A test, and the number of one of its calls."""


class Task:
    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request
        self.rng = random.Random(request["seed"])
        self.folder: str = request["folder"]
        """Lasts for the whole run."""
        self.calls = os.path.join(self.folder, "calls")
        self.settings: dict[str, Any] = {"module": request["module"], "path": [], "watched": []}
        """What each process is told. The study fills it in."""
        self._scratch = tempfile.mkdtemp(prefix="probe-")
        self._code: dict[tuple[Any, ...], str] = {}
        self._count = 0

    @cached_property
    def original(self) -> Source:
        return Source(*self.request["original"])

    @cached_property
    def candidate(self) -> Source:
        path, line = self.request["candidate"]
        return Source(path, line, self.original)

    def hash_seed(self) -> int:
        return self.rng.randrange(1, 2**32)

    def config(self, source: Source, mode: str, *variant: Any) -> dict[str, Any]:
        request = self.request
        key = (source.path, *variant)
        if key not in self._code:
            code = compiled(source, request["file"], *variant)
            self._code[key] = _write(os.path.join(self._scratch, f"{len(self._code)}.code"), code)
        return {
            **self.settings,
            "path": [*self.settings["path"], request["import_root"]],
            "mode": mode,
            "root": request["root"],
            "file": request["file"],
            "calls": self.calls,
            "source": source.path,
            "code": self._code[key],
            "lines": [line for statement in source.statements for line in statement],
            "traces_memory": False,
        }

    def set_usual(self, mode: str) -> None:
        """For a process that loads the target without having been told which version to take."""
        _write(os.path.join(self.folder, "usual"), self.config(self.original, mode, False, ()))

    def side(self, source: Source, place: Place | None, hash_seed: int, **options: Any) -> Side:
        """With a `place`, it is the tests' own process, held at that call."""
        mode = options.pop("mode", "live" if place else "serve")
        self._count += 1
        prefix = os.path.join(self._scratch, f"{self._count:04}")
        variant = options.pop("shuffles_sets", False), options.pop("lowers", ())
        config = self.config(source, mode, *variant)
        config.update(
            options, place=place, requests=prefix + ".requests", replies=prefix + ".replies"
        )
        os.mkdir(prefix)
        env = {VARIABLE: _write(prefix + ".config", config), "PYTHONHASHSEED": str(hash_seed)}
        argv = [self.request["python"], "-c", _WORKER % self.request["tools"]]
        if place:
            argv = ["/bin/sh", "-c", self.request["test"]]
        return Side(argv, {**os.environ, **env, "TMPDIR": prefix}, prefix, self.request["patience"])


def _write(path: str, value: Any) -> str:
    with open(path, "wb") as file:
        marshal.dump(value, file)
    return path
