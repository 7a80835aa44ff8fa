"""What the gate needs to know about a language's tools."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol


class Toolchain(Protocol):
    @property
    def warm_folders(self) -> frozenset[str]:
        """Build caches, which stay in a copy between commands."""

    @property
    def workspace_program(self) -> str | None:
        """A program inside the workspace that `start` would run, for the user's consent."""

    @property
    def installed(self) -> Sequence[Path]:
        """Where the tools live. A sandbox keeps these visible."""

    @property
    def caches(self) -> Sequence[Path]:
        """Folders outside the workspace that the tools must be able to write to."""

    def detect_test(self) -> str | None:
        """The project's test command. Reads files, and runs nothing."""

    def narrowed_test(self, command: str, files: Sequence[str]) -> str | None:
        """A command for just these test files, if there is a safe way to say that."""

    async def start(self, scratch: Path, test: str | None) -> str:
        """Finds the tools and describes them. Raises `BadInput` if they do not work."""

    def environment(self, inherited: Mapping[str, str], copy: Path) -> dict[str, str]:
        """For commands that must use the files under `copy`."""

    def compile_argv(self) -> list[str]:
        """Fails, saying why, if the target's file does not compile."""

    def drop_stale(self, copy: Path) -> None:
        """Removes what was built from an earlier version of the target's file."""

    def watch_imports(self, marks: Path) -> dict[str, str]:
        """Variables that make a command leave what `imported_elsewhere` reads."""

    def imported_elsewhere(self, marks: Path) -> str | None:
        """Where a watched command got the target's code, if not from the copy."""

    async def install_probe(self) -> None:
        """Once, after `start`. Other commands may run meanwhile."""

    def probe_stub(self, folder: Path) -> bytes:
        """Takes the place of the target's file, and loads whichever version the probe wants."""

    def probe_argv(self, request: Path, report: Path) -> list[str]:
        """Carries out the JSON request, and writes the report."""

    def probe_details(self, root: Path) -> dict[str, object]:
        """What a request must say for this language, with the workspace at `root`."""

    def prefer_copy(self) -> bool:
        """Puts the copy ahead of an installed version. False if it is there already."""
