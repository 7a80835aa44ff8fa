"""The `search` table of the settings. docs/search.md describes each option."""

from dataclasses import dataclass, field
from typing import Any, Literal

_ITERATIONS_PER_ISLAND = 10
_MOST_ISLANDS = 3
_LEAST_PLATEAU = 50


def _option(default: object, kind: str) -> Any:
    return field(default=default, metadata={"kind": kind})


@dataclass(frozen=True)
class SearchOptions:
    islands: int | None = _option(None, "size")
    island_size: int = _option(40, "size")
    archive_size: int = _option(20, "count")
    migration_interval: int = _option(10, "count")
    migration_rate: float = _option(0.1, "share")
    parents: Literal["weighted", "power-law"] = _option("weighted", "parents")
    pressure: float | None = _option(None, "number")
    greed: float = _option(1.0, "share")
    focus: float = _option(14.0, "number")
    inspirations: int = _option(2, "count")
    personas: tuple[str, ...] | None = _option(None, "texts")
    diff: float = _option(0.5, "number")
    full: float = _option(0.25, "number")
    crossover: float = _option(0.1, "number")
    fix: float = _option(0.15, "number")
    novelty: float = _option(0.95, "share")
    exploration: float = _option(0.5, "number")
    thrift: float = _option(0.3, "number")
    scratchpad_interval: int = _option(10, "count")
    recommendations: int = _option(5, "size")
    strategy_interval: int = _option(20, "count")
    plateau: int | None = _option(None, "count")

    def island_count(self, iterations: int) -> int:
        return self.islands or max(1, min(_MOST_ISLANDS, iterations // _ITERATIONS_PER_ISLAND))

    def patience(self, iterations: int) -> int:
        return max(_LEAST_PLATEAU, iterations // 2) if self.plateau is None else self.plateau
