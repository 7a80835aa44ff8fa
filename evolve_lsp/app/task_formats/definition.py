"""A task's definition in any format, and readers for the keys that several formats share."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from evolve_lsp.app.task_formats.config import TaskConfig
from evolve_lsp.search.options import SearchOptions, Weight
from evolve_lsp.settings.value_types import Count, ValueType

_OPERATORS = {"diff": "diff", "full": "full", "cross": "crossover", "fix": "fix"}
_PARENTS = {"weighted": "weighted", "power_law": "power-law"}


@dataclass(frozen=True)
class TaskDefinition:
    """What a task's config says, translated from its format."""

    settings: dict[str, Any]
    """The config's settings, by their names in evolve.toml."""
    seed: str | None = None
    evaluator: str | None = None
    language: str | None = None
    """A language's name or suffix, to choose among several seeds."""
    invocation: Mapping[str, Any] = field(default_factory=dict)
    """Fields of the evaluator's `Invocation`."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """The format's default settings, which any settings file overrides."""


def _numbers(value: object) -> tuple[float, ...]:
    if not isinstance(value, list) or not all(math.isfinite(float(item)) for item in value):
        raise ValueError
    return tuple(map(float, value))


NUMBERS = Annotated[tuple[float, ...], ValueType("a list of numbers", prepare=_numbers)]


def operators(config: TaskConfig, types_key: str, shares_key: str) -> dict[str, float]:
    types, shares = config.get(types_key, tuple[str, ...]), config.get(shares_key, NUMBERS)
    if not (types or shares):
        return {}
    types = types or list(_OPERATORS)[: len(shares)]
    if unknown := [name for name in types if name not in _OPERATORS]:
        raise config.error(types_key, f"names {unknown[0]!r}. Use {', '.join(_OPERATORS)}")
    shares = shares or [getattr(SearchOptions, _OPERATORS[name]) for name in types]
    if len(shares) != len(types) or min(shares) < 0 or not sum(shares):
        raise config.error(shares_key, f"must give each of {', '.join(types)} a share of 0 or more")
    given = {name: share / sum(shares) for name, share in zip(types, shares, strict=True)}
    return {ours: given.get(name, 0.0) for name, ours in _OPERATORS.items()}


def parents(config: TaskConfig, group: str) -> dict[str, object]:
    """Reads how parents are selected. A strategy that we lack is left as an unused key."""
    key = f"{group}.parent_selection_strategy"
    if (name := str(config.peek(key))) not in _PARENTS:
        return {}
    config.get(key, tuple[str, ...])
    strength = "parent_selection_lambda" if name == "weighted" else "exploitation_alpha"
    return {"parents": _PARENTS[name], "pressure": config.tuning(f"{group}.{strength}", Weight)}


def strategies(config: TaskConfig, switch_key: str, interval_key: str) -> dict[str, object]:
    is_on, interval = config.get(switch_key, bool), config.tuning(interval_key, Count)
    return {"strategy-interval": 0 if is_on is False else interval}


def islands(group: str) -> dict[str, str]:
    return {
        f"{group}.num_islands": "search.islands",
        f"{group}.archive_size": "search.archive-size",
        f"{group}.migration_interval": "search.migration-interval",
        f"{group}.migration_rate": "search.migration-rate",
    }
