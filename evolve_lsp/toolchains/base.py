"""The interface of a toolchain. The package's docstring says how to add one."""

import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.process import Completed, Limits
from evolve_lsp.core.target import SourceFile, Target
from evolve_lsp.probes.protocol.commands import Runtime, VersionFile
from evolve_lsp.toolchains import runner_output

Run = Callable[[str | Sequence[str], Limits], Awaitable[Completed]]
"""Runs a shell command or an argv at the root of the candidate's copy."""


class Prober(Protocol):
    """Starts the probe, which records, compares and times calls of the target."""

    async def install_probe(self) -> None:
        """Installs the probe once, after `start`. Other commands may run meanwhile."""

    def probe_stubs(self, folder: Path, versions: Sequence[VersionFile]) -> dict[str, bytes]:
        """Returns stand-ins by path, which load whichever of the versions is wanted."""

    def probe_argv(self, request: Path, reply: Path) -> list[str]:
        """Returns the command that reads a `DriverRequest` and writes a `DriverReply`."""

    def probe_runtime(self, root: Path) -> Runtime:
        """Says how this language's workers start, with the workspace at `root`."""


class Benchmarks(Protocol):
    """The benchmarks that a project already has."""

    async def names(self, run: Run, metric: Metric) -> Sequence[str]:
        """Lists the benchmarks that give this metric, the likeliest to call the target first."""

    async def parts(self, run: Run, name: str) -> Sequence[str]:
        """Lists the cases inside a benchmark, if any, the most informative first."""

    def command(self, names: Sequence[str], metric: Metric) -> str:
        """Returns a command that runs just these benchmarks briefly, and prints their figures."""


class ToolPaths(NamedTuple):
    installed: Sequence[Path] = ()
    """The paths of the tools, which a sandbox keeps visible."""
    caches: Sequence[Path] = ()
    """The folders outside the workspace that the tools must be able to write to."""
    stand_ins: Mapping[Path, Path] = {}
    """Copies without secrets of the user's settings files, by the file that each covers."""


class Toolchain(ABC):
    """One project's tools. Three methods are required, and the rest have defaults."""

    warm_folders: frozenset[str] = frozenset()
    """The names of build caches, which stay in a copy between commands."""
    builds = False
    """Whether the project's commands compile the target before they run it."""
    has_network = True
    """Whether commands can reach the network. The workspace sets this before `start`."""
    no_test_statuses: tuple[int, ...] = (0,)
    """The exit statuses of a runner that found nothing to run."""
    elsewhere_remedy = "Make it load the code by a relative path."
    """The advice for a command that loads the target from outside the copy."""
    workspace_program: str | None = None
    """What `start` would run that the workspace controls, for the user's consent."""
    environments: Sequence[Path] = ()
    """The virtual environments that `start` finds in use. Without a sandbox, they get stand-ins."""

    def __init__(self, root: Path, file: SourceFile, interpreter: str | None) -> None:
        """The project's manifests are looked for above `file`, which need not be a `Target`."""
        self._root = root
        self._path = file.path
        self._language = file.language
        self._target = file if isinstance(file, Target) else None
        self._name = re.split(r"[.:]", self._target.name)[-1] if self._target else ""
        """The target's own name, without what encloses it."""

    # Every toolchain must implement these three.

    @abstractmethod
    def detect_test(self) -> str | None:
        """Returns the project's test command. It reads files, and runs nothing."""

    @abstractmethod
    async def start(self, scratch: Path, test: str | None) -> str:
        """Finds the tools and describes them. Raises `BadInput` if they do not work."""

    @abstractmethod
    async def compile_error(self, run: Run, path: str) -> str | None:
        """Returns why a file does not compile, if so. The first call is for the original."""

    # The environment and the sandbox of commands.

    def environment(self, inherited: Mapping[str, str], copy: Path) -> dict[str, str]:
        """Returns the variables for commands that must use the files under `copy`."""
        return dict(inherited)

    def in_new_home(self, env: Mapping[str, str]) -> dict[str, str]:
        """Returns variables for tools that would ignore the sandbox's `HOME` and `TMPDIR`."""
        return {}

    def seeded(self, seed: int) -> dict[str, str]:
        """Returns variables that give both runs of a pair the same randomness, as of hashes."""
        return {}

    def sandbox_paths(self) -> ToolPaths:
        """Returns what the tools need of a sandbox. It is asked before each command."""
        return ToolPaths()

    # Varying the test command, and reading its output.

    def narrowed_test(self, command: str, files: Sequence[str]) -> str | None:
        """Returns a command for just the tests near the target. `files` may be empty."""
        return None

    def failing_tests(self, output: str) -> list[str]:
        """Returns the tests or test files that fail in `output`, as `test_without` takes them."""
        return []

    def test_listing_failures(self, command: str) -> str:
        """Returns a command whose output names every test that fails."""
        return command

    def test_without(self, command: str, failing: Sequence[str]) -> str | None:
        """Returns a command that leaves out these tests, if the runner can."""
        return None

    def test_to_the_end(self, command: str) -> str:
        """Returns a command that goes on after a test has failed."""
        return command

    def count_passed(self, output: str) -> int | None:
        """Returns how many tests passed in a successful run, or None for an unknown runner."""
        return runner_output.count_passed(output)

    def count_reported(self, copy: Path) -> int | None:
        """Returns how many tests passed by the last run's report files, and removes those."""
        return None

    def closing_line(self, output: str) -> str | None:
        """Returns a pattern for the line with which an unknown runner reported success."""
        return None

    def build_error(self, output: str) -> str | None:
        """Returns the compiler's message, if that is why a command failed."""
        return None

    def failure_note(self, output: str) -> str:
        """Returns the part of a failed run's output that a model needs."""
        return runner_output.failure_note(output)

    def remedy(self, result: Completed) -> str | None:
        """Returns advice on a command that failed on the original, if its output suggests any."""
        return None

    def fix_environment(self, output: str) -> bool:
        """Adjusts the environment if that may cure this failure, and says whether it did."""
        return False

    # Keeping builds warm between commands, but never stale.

    def stale_builds(self) -> Sequence[Path]:
        """Returns what the user's own builds left in the workspace, which no copy may have."""
        return ()

    def prepare_copy(self, copy: Path, seen_at: Path) -> None:  # noqa: B027
        """Adapts a new copy, which commands will find at `seen_at`."""

    def is_built(self, path: Path, is_new: bool) -> bool:
        """Whether a file or folder that a command made or changed stays for the next one."""
        return False

    def drop_built(self, built: Iterable[Path], *, thoroughly: bool) -> None:  # noqa: B027
        """Removes, of what `is_built` kept, all that may hold an earlier version of the target."""

    def drop_stale(self, copy: Path, path: str) -> None:  # noqa: B027
        """Removes what was built from an earlier version of that file."""

    def build_before(self, command: str) -> str | None:
        """Returns a command that builds in a copy what `command` expects to be built already."""
        return None

    def without_build(self, command: str) -> str | None:
        """Returns the rest of a command that starts with a build."""
        return None

    # Making sure that commands load the target from the copy.

    def watch_imports(self, marks: Path) -> dict[str, str]:
        """Returns variables that make a command record its imports in `marks`."""
        return {}

    def imported_elsewhere(self, marks: Path) -> str | None:
        """Returns where a watched command got the target's code, if not from the copy."""
        return None

    def prefer_copy(self) -> bool:
        """Puts the copy ahead of an installed version. Returns False if it already was."""
        return False

    # Measuring the target without a command from the user.

    def prober_for(self, target: Target) -> Prober | None:
        """Returns the probe's launcher after `start`, if the language's calls can be recorded."""
        return None

    def detect_benchmark(self) -> str | None:
        """Returns the project's benchmark command, for the user's consent. It runs nothing."""
        return None

    @property
    def benchmarks(self) -> Benchmarks | None:
        """The project's benchmarks, which are used only if `detect_benchmark` finds some."""
        return None

    # Profiling a whole command.

    def expect_imports(self) -> None:  # noqa: B027
        """Prefers the copy at once where that is likely to be needed, which spares a trial run."""

    def library_versions(self, names: Collection[str]) -> dict[str, str]:
        """Returns the versions of those that are installed, by the names that code imports."""
        return {}
