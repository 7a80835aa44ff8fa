"""Every setting, declared once. The command line, files and editors all read this table."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from evolve_lsp.core.records import Metric
from evolve_lsp.core.snapshot import OUTPUT_FOLDER


@dataclass(frozen=True)
class Kind:
    """The values that a setting takes. `parse` raises ValueError for any other."""

    expected: str
    parse: Callable[[object], object]
    placeholder: str = ""
    shape: Literal["one", "many", "flag", "table"] = "one"
    is_located: bool = False
    """Its meaning depends on the folder where it was given."""


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError
    return value


def _texts(value: object) -> tuple[str, ...]:
    return tuple(map(_text, value)) if isinstance(value, list | tuple) else (_text(value),)


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError
    return value


def _number(value: object, least: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise ValueError
    if not least <= float(value) < math.inf:
        raise ValueError
    return float(value)


def _whole(least: int) -> Kind:
    def parse(value: object) -> int:
        number = _number(value, least)
        if not number.is_integer():
            raise ValueError
        return value if isinstance(value, int) else int(number)

    return Kind(f"a whole number, {least} or more", parse, "N")


def _choice(*choices: str) -> Kind:
    def parse(value: object) -> object:
        if value not in choices:
            raise ValueError
        return value

    return Kind(f"one of {', '.join(choices)}", parse, "|".join(choices))


def _prices(value: object) -> dict[str, dict[str, float]]:
    if not isinstance(value, dict) or not all(isinstance(row, dict) for row in value.values()):
        raise ValueError
    return {
        model: {side: _number(row.get(side), 0) for side in ("input", "output")}
        for model, row in value.items()
    }


TEXT = Kind("text", _text, "TEXT")
COMMAND = Kind("a shell command", _text, "COMMAND", is_located=True)
PATH = Kind("a path", _text, "PATH", is_located=True)
PROGRAM = Kind("a program's name or path", _text, "PROGRAM", is_located=True)
PATHS = Kind("a list of paths", _texts, "PATH", "many", is_located=True)
PATTERNS = Kind("a list of .gitignore patterns", _texts, "PATTERN", "many")
MODELS = Kind("a list of model names", _texts, "MODEL", "many")
FLAG = Kind("true or false", _flag, shape="flag")
DOLLARS = Kind("US dollars, such as 2.5", lambda value: _number(value, 0), "USD")
SECONDS = Kind("seconds, more than 0", lambda value: _number(value, 1e-3), "SECONDS")
PRICES = Kind("a table of {input, output} prices by model", _prices, shape="table")


def _setting(kind: Kind, default: object, about: str) -> Any:
    metadata = {"kind": kind, "about": about}
    if kind.shape == "table":
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    goal: str = _setting(TEXT, "optimize code efficiency", "what to improve, in your own words")
    iterations: int = _setting(_whole(1), 10, "attempts in all, discards included")
    test: str | None = _setting(COMMAND, None, "exit 0 passes (default: detected)")
    eval: str | None = _setting(COMMAND, None, "prints a score; higher is better")
    bench: str | None = _setting(COMMAND, None, "is timed; lower is better")
    workload: str | None = _setting(PATH, None, "a file that defines make_inputs(rng, size)")
    metric: str | None = _setting(
        _choice(Metric.TIME, Metric.MEMORY, Metric.JUDGE), None, "what to score (default: time)"
    )
    models: tuple[str, ...] = _setting(MODELS, (), "rules, or anthropic:MODEL[@EFFORT]")
    jobs: int = _setting(_whole(1), 4, "proposals in flight")
    max_cost: float = _setting(DOLLARS, 5.0, "the most that a run may spend")
    max_time: float | None = _setting(SECONDS, None, "when to stop searching and confirm")
    timeout: float | None = _setting(SECONDS, None, "for one command (default: from the baseline)")
    python: str | None = _setting(PROGRAM, None, "the project's interpreter (default: detected)")
    sandbox: str = _setting(_choice("auto", "off", "required"), "auto", "use bubblewrap")
    allow_network: bool = _setting(FLAG, False, "let sandboxed commands use the network")
    writable: tuple[str, ...] = _setting(PATHS, (), "let sandboxed commands write here")
    seed: int | None = _setting(_whole(0), None, "for the run's random choices")
    output_dir: str = _setting(PATH, OUTPUT_FOLDER, "where runs are kept")
    include: tuple[str, ...] = _setting(PATTERNS, (), "also copy these files for the tests")
    exclude: tuple[str, ...] = _setting(PATTERNS, (), "leave these files out of the copy")
    allow_untested: bool = _setting(FLAG, False, "go on when nothing can check a rewrite")
    allow_cache: bool = _setting(FLAG, False, "allow state that outlives a call")
    allow_change: bool = _setting(FLAG, False, "allow answers that differ from the original's")
    prices: Mapping[str, Mapping[str, float]] = _setting(
        PRICES, None, "US dollars per million tokens, by model"
    )


@dataclass(frozen=True)
class Setting:
    attribute: str
    kind: Kind
    default: object
    about: str

    @property
    def name(self) -> str:
        """As files spell it."""
        return self.attribute.replace("_", "-")

    @property
    def flag(self) -> str:
        return "--model" if self.name == "models" else f"--{self.name}"

    @property
    def editor_name(self) -> str:
        first, *rest = self.attribute.split("_")
        return first + "".join(word.title() for word in rest)


SETTINGS = tuple(
    Setting(one.name, one.metadata["kind"], one.default, one.metadata["about"])
    for one in fields(Settings)
)
