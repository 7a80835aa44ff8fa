"""Where a command's time goes. Every share runs from 0 to 1, and is of the whole command's time."""

from collections import defaultdict
from dataclasses import dataclass


@dataclass(frozen=True)
class HotLine:
    line: int
    share: float
    """The time of the line, with all that it calls."""


@dataclass(frozen=True)
class HotFunction:
    """One of the project's functions in which the command spent time."""

    path: str
    name: str
    """The name as an outline gives it: `Class.method`, `outer.inner`."""
    line: int
    """The definition's first line, with its decorators."""
    share: float
    """Its time with all that it calls. Recursion counts once."""
    self_share: float
    """Its time with the libraries and built-ins that it calls, but no other project function."""
    calls: int | None = None
    """How often it was called, if that could be counted."""
    lines: tuple[HotLine, ...] = ()
    """Its slowest lines, the slowest first."""

    @property
    def label(self) -> str:
        return f"{self.path}::{self.name}"


@dataclass(frozen=True)
class Stack:
    """One chain of calls, and the time that was spent at its end."""

    frames: tuple[int, ...]
    """Indexes into `Profile.frames`, the outermost caller first."""
    share: float


@dataclass(frozen=True)
class Library:
    name: str
    """The name by which it is imported."""
    version: str


@dataclass(frozen=True)
class Profile:
    command: str
    seconds: float
    """The wall time of one run without a profiler."""
    targets: tuple[HotFunction, ...]
    """The functions that are worth changing, the most promising first."""
    others: tuple[HotFunction, ...] = ()
    """The functions that took time but are no targets, such as `main`, wrappers and tests."""
    frames: tuple[str, ...] = ()
    """The flame graph's names: a function's label, a file's path, or a library in brackets."""
    stacks: tuple[Stack, ...] = ()
    scripts: tuple[str, ...] = ()
    """The project's public files that the command starts."""
    libraries: tuple[Library, ...] = ()
    """The installed libraries that took time, or that the profiled files import."""
    tools: str = ""
    """The interpreter and its version."""
    notes: tuple[str, ...] = ()
    """Sentences on what limits the figures."""

    def find(self, path: str, name: str) -> HotFunction | None:
        """The figures of a function that took time, whether or not it is a target."""
        found = (one for one in (*self.targets, *self.others) if one.path == path)
        return next((one for one in found if one.name == name), None)

    def below(self, path: str, name: str) -> dict[str, float]:
        """The share of each frame that runs under a function or a class, the largest first."""
        label = f"{path}::{name}"
        own = {at for at, frame in enumerate(self.frames) if f"{frame}.".startswith(f"{label}.")}
        shares: dict[str, float] = defaultdict(float)
        for stack in self.stacks:
            start = next((at for at, frame in enumerate(stack.frames) if frame in own), None)
            for frame in () if start is None else set(stack.frames[start:]) - own:
                shares[self.frames[frame]] += stack.share
        return dict(sorted(shares.items(), key=lambda item: (-item[1], item[0])))


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0095 or not share else "<1%"
