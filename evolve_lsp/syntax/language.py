"""The records that syntax/ returns for any language."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from evolve_lsp.core.target import Kind, Target

Role = Literal[
    "enclosing function",
    "class",
    "imports",
    "constant",
    "type",
    "helper",
    "caller",
    "test",
    "fixed lines",
    "script",
    "profile",
    "versions",
]


class Definition(NamedTuple):
    """A function or class. The fields mean what they do in `Target`."""

    name: str
    kind: Kind
    start: int
    end: int
    signature: str


class Callee(NamedTuple):
    """A function that runs under the target, and the share of a command's time that it takes."""

    definition: Target
    share: float


class Flaw(NamedTuple):
    """A certain syntax error, and the offset at which it is."""

    offset: int
    problem: str


@dataclass(frozen=True)
class Piece:
    """Code that helps to understand the target."""

    role: Role
    path: str
    line: int
    text: str
    brief: str | None = None
    """The signature and docstring, which are shown when `text` is too long."""
    name: str = ""
    shortened: bool = False
    share: float | None = None
    """The part of a command's time that this code takes under the target."""


@dataclass(frozen=True)
class Surroundings:
    """The code round a target and the test files that reach it, both ranked best first."""

    pieces: tuple[Piece, ...]
    test_files: tuple[str, ...]
