"""What the gate needs to know about a language's tools."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from evolve_lsp.core.process import Completed, Limits
from evolve_lsp.core.target import Target
from evolve_lsp.evaluate import runners

Run = Callable[[str | Sequence[str], Limits], Awaitable[Completed]]
"""Runs a shell command or an argv at the root of the candidate's copy."""


class Prober(Protocol):
    """Starts the probe, which records, compares and times calls of the target."""

    async def install_probe(self) -> None:
        """Once, after `start`. Other commands may run meanwhile."""

    def probe_stub(self, folder: Path) -> bytes:
        """Takes the place of the target's file, and loads whichever version the probe wants."""

    def probe_argv(self, request: Path, report: Path) -> list[str]:
        """Carries out the JSON request, and writes the report."""

    def probe_details(self, root: Path) -> dict[str, object]:
        """What a request must say for this language, with the workspace at `root`."""


class Toolchain(ABC):
    warm_folders: frozenset[str] = frozenset()
    """The names of build caches, which stay in a copy between commands."""

    def __init__(self, root: Path, target: Target, interpreter: str | None) -> None:
        self._root = root
        self._target = target
        self._path = target.path

    @property
    def prober(self) -> Prober | None:
        """None for a language whose calls cannot be recorded."""
        return None

    @property
    def workspace_program(self) -> str | None:
        """A program inside the workspace that `start` would run, for the user's consent."""
        return None

    @property
    def installed(self) -> Sequence[Path]:
        """Where the tools live. A sandbox keeps these visible."""
        return ()

    @property
    def caches(self) -> Sequence[Path]:
        """Folders outside the workspace that the tools must be able to write to."""
        return ()

    @abstractmethod
    def detect_test(self) -> str | None:
        """The project's test command. Reads files, and runs nothing."""

    def narrowed_test(self, command: str, files: Sequence[str]) -> str | None:
        """A command for just these test files, if there is a safe way to say that."""
        return None

    def count_passed(self, output: str) -> int | None:
        """How many tests passed in a successful run; None for a runner that we do not know."""
        return runners.count_passed(output)

    def failure_note(self, output: str) -> str:
        """What a model needs of a failed run's output."""
        return runners.failure_note(output)

    @abstractmethod
    async def start(self, scratch: Path, test: str | None) -> str:
        """Finds the tools and describes them. Raises `BadInput` if they do not work."""

    def environment(self, inherited: Mapping[str, str], copy: Path) -> dict[str, str]:
        """For commands that must use the files under `copy`."""
        return dict(inherited)

    @abstractmethod
    async def compile_error(self, run: Run) -> str | None:
        """Why the target's file does not compile, if so. The first call is for the original."""

    def drop_stale(self, copy: Path) -> None:  # noqa: B027
        """Removes what was built from an earlier version of the target's file."""

    def watch_imports(self, marks: Path) -> dict[str, str]:
        """Variables that make a command leave what `imported_elsewhere` reads."""
        return {}

    def imported_elsewhere(self, marks: Path) -> str | None:
        """Where a watched command got the target's code, if not from the copy."""
        return None

    def prefer_copy(self) -> bool:
        """Puts the copy ahead of an installed version. False if it is there already."""
        return False
