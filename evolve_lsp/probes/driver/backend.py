"""All that the driver needs from the target's language."""

from __future__ import annotations

import os
import random
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable
from typing import Literal, NamedTuple, Protocol

from ..inputs.hints import Hints
from ..inputs.scaling import Growth
from ..protocol.commands import DriverRequest, VersionFile
from ..protocol.recording import CallId, RecordedCall
from ..protocol.sites import CodeSite
from ..protocol.worker import LoadMode, WorkerConfig
from ..values.nodes import Node, walk
from .worker_process import WorkerProcess

VersionName = Literal["original", "rewrite"]
VERSIONS: tuple[VersionName, VersionName] = ("original", "rewrite")


class VersionSource(Protocol):
    """The source of the original or of the rewrite."""

    lines: list[str]
    target_lines: range
    entry_name: str
    """The name of what is called: the target, or the function that it is nested in."""
    is_nested: bool


class Variant(NamedTuple):
    """Changes to how a version is loaded. A backend ignores those that its language lacks."""

    shuffles_sets: bool = False
    lowered: tuple[int, ...] = ()
    """The size thresholds in the code that are replaced by a small number."""
    memoizes: bool = False
    traces_memory: bool = False


UNCHANGED = Variant()


class PublicMethod(NamedTuple):
    how: str
    """How the member is used: `method` for a call, or `get` for a property."""
    name: str
    required: list[str]


class CallerEvidence(NamedTuple):
    """What the project's other code shows about the target's inputs."""

    passed: set[str] | None
    """The parameters that some call fills, or None if any may be."""
    expressions: dict[str, list[str]]
    """The source of values that the project gives, by column."""
    forms: dict[str, list[str]]
    """The kinds of collection that callers make for a parameter, such as `iter` or `set`."""
    caught: set[str]
    """The exceptions that a caller handles."""
    subclass_files: list[str]
    subclassed: frozenset[str] = frozenset()
    """The kinds of built-in collection of which that code uses a subclass."""


class IgnoredParameter(NamedTuple):
    name: str
    is_certain: bool
    """Whether the parameter is a callback that the rewrite can reach in no other way."""


class WorkerSettings:
    """What the study finds out that every later worker must be told."""

    def __init__(self) -> None:
        self.module: str | None = None
        self.import_path: list[str] = []
        self.watched: list[str] = []
        self.class_files: list[str] = []
        self.case_modules: list[str] = []
        self.clock = (0.0, 0.0)
        """The Unix time and the monotonic time at which compared calls start."""


class Backend(ABC):
    example_origin: str
    """Where calls come from when no test makes one, in words."""
    most_calls_in_slice: int
    most_timed_calls: int
    """How many of the program's calls are timed. An engine that warms up to each affords fewer."""
    can_hold_tests = False
    """Whether a call that cannot be copied can be made inside the tests' own process."""
    can_measure_memory = can_hook_callees = False
    can_time_first_call = False
    """Whether a first call's time shows its set-up, and not a compiler's warming."""

    def __init__(self, request: DriverRequest) -> None:
        self.request = request
        self.rng = random.Random(request["seed"])
        self.calls_folder = os.path.join(request["folder"], "calls")
        os.makedirs(self.calls_folder, exist_ok=True)
        self.settings = WorkerSettings()
        self.learned: dict[str, None] = {}
        """The texts that inputs have taken from the running code."""
        self._scratch = tempfile.mkdtemp(prefix="probe-")
        self._count = 0
        own = (request["root"], tempfile.gettempdir(), self.calls_folder)
        self._own_folders = list(map(os.path.realpath, own))

    @property
    def is_timing(self) -> bool:
        return self.request["command"]["name"] in ("measure", "measure-program")

    @property
    def home(self) -> str:
        """The path of the target's file in the workspace."""
        return os.path.relpath(self.request["file"], self.request["root"])

    def file_of(self, version: VersionName) -> VersionFile:
        return self.request["original" if version == "original" else "candidate"]

    def suits_both(self, case: Node) -> bool:
        """Whether a case holds no copied object that the rewrite would build otherwise."""
        reshaped = self.request["reshaped"]
        copied = (each for each in walk(case) if each.kind == "object") if reshaped else ()
        return not any(each.class_name.rpartition(".")[2] in reshaped for each in copied)

    def hash_seed(self) -> int:
        return self.rng.randrange(1, 2**32)

    def _new_folder(self) -> str:
        self._count += 1
        os.mkdir(folder := os.path.join(self._scratch, f"{self._count:04}"))
        return folder

    def _shared_config(self, source: str) -> WorkerConfig:
        return {
            "root": self.request["root"],
            "file": self.request["file"],
            "source": source,
            "watched": self.settings.watched,
            "calls_folder": self.calls_folder,
            "own_folders": self._own_folders,
        }

    @abstractmethod
    def source(self, version: VersionName) -> VersionSource: ...

    @abstractmethod
    def sites(self, version: VersionName) -> list[CodeSite]: ...

    @property
    def entry_name(self) -> str:
        return self.source("original").entry_name

    @abstractmethod
    def start_worker(
        self, version: VersionName, held_at: CallId | None, hash_seed: int, variant: Variant
    ) -> WorkerProcess:
        """Starts a worker. With `held_at`, it is the tests' own process, stopped at that call."""

    @abstractmethod
    def recording_environment(self, mode: LoadMode) -> dict[str, str]:
        """Sets up the recorder, and returns the environment of a command that is to use it."""

    def record(self) -> None:
        """Runs the tests, so that they leave their calls."""
        env = self.recording_environment("record")
        subprocess.run(self.request["test"], shell=True, check=False, env=env)

    @abstractmethod
    def record_examples(self, hash_seed: int) -> None: ...

    def recorded(self, folder: str = "") -> list[list[RecordedCall]]:
        """Returns the calls, in one list for each process that made some."""
        folder = folder or self.calls_folder
        return [self.read_calls(os.path.join(folder, name)) for name in sorted(os.listdir(folder))]

    def documented(self, callers: list[str], hash_seed: int) -> list[list[RecordedCall]]:
        """Returns the calls that the examples in the project's documentation make."""
        return []

    @abstractmethod
    def read_calls(self, path: str) -> list[RecordedCall]: ...

    def interpret(self, cases: list[Node]) -> None:  # noqa: B027
        """Marks in the recorded cases what only all of them together show."""

    @abstractmethod
    def hints(self) -> Hints: ...

    @abstractmethod
    def rewrite_constants(self) -> list[object]: ...

    @abstractmethod
    def public_methods(self) -> list[PublicMethod]:
        """Lists the methods of a target that is a class."""

    @abstractmethod
    def watched_attributes(self, callers: list[str]) -> list[str]:
        """Lists the attributes that are compared, if the target is a class."""

    @abstractmethod
    def caller_evidence(self, positional: list[str], callers: list[str]) -> CallerEvidence: ...

    @abstractmethod
    def thresholds(self, version: VersionName, unreached: Collection[int]) -> set[int]:
        """Finds large sizes at which the version changes course. A variant can lower them."""

    def hook_callees(self, functions: dict[str, list[int]]) -> None:  # noqa: B027
        """Has later workers log the operands of these functions, given by file and first line."""

    def family_of(self, growth: Growth) -> Hashable:
        """Returns a key shared by growths that cost the original alike, barring early exits."""
        return growth.family

    def takes_lock(self) -> bool:
        """Whether the original takes a lock, which shows that several threads may run it."""
        return False

    def ignored_parameters(self) -> list[IgnoredParameter]:
        return []
