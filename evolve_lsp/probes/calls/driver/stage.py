"""A set of recorded cases, with what the study found out about running them."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..inputs.domain import Domain, Hints
from ..inputs.scaling import Growth, grown
from ..values import nodes
from ..values.nodes import Node
from .sides import Side
from .task import Place

FINITE, ENDLESS = 200_000, 64
"""How many items are read from an iterator that ends, and from one that does not."""
_QUICK_SECONDS = 0.01


class Seed(NamedTuple):
    data: bytes
    seconds: float
    status: str
    """The original's: `ok`, `raised` or `crashed`."""


class Recipe(NamedTuple):
    """Makes a case of any size: from a seed, or from the source of a `make_inputs`."""

    seed: bytes | None
    growth: Growth = Growth()
    source: str | None = None
    origin: str = "scaled up"


class Workload(NamedTuple):
    recipe: Recipe
    factor: float
    seconds: float
    weight: int
    exponent: float
    """The original's time goes as the factor to this power."""
    has_grown: bool


class SetUp(NamedTuple):
    job: dict[str, Any]
    """A call that makes it."""
    seconds: float


class Stage:
    def __init__(self, place: Place | None, hints: Hints, unvaried: set[str]) -> None:
        self.place = place
        """None if its cases can be built anywhere."""
        self.hints = hints
        self.unvaried = unvaried
        self.seeds: list[Seed] = []
        self.take = FINITE
        self.is_alone = False
        """Calls leave state that cannot be undone, so each needs a fork of its own."""
        self.mutes = False
        """What it prints, logs or writes differs from call to call, so only the fact counts."""
        self.constructible: set[str] = set()
        """Classes whose recorded objects are all just what their constructor makes."""
        self.set_up: SetUp | None = None
        """What a first call makes for good. It is compared, but not timed."""
        self.workloads: list[Workload] = []
        self.recipes: list[Recipe] = []
        """All that gave a valid case, the costliest first."""
        self._domain: Domain | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_domain": None}

    @property
    def domain(self) -> Domain:
        if self._domain is None:
            # A call that the tests make in order to see it refused shows no rule of the domain.
            usual = [seed for seed in self.seeds if seed.status == "ok"] or self.seeds
            cases = [nodes.unpack(seed.data) for seed in usual]
            self._domain = Domain(cases, self.hints, self.unvaried)
        return self._domain

    @property
    def set_up_allowance(self) -> float:
        return 3 * self.set_up.seconds if self.set_up else 0.0

    def quick_seeds(self) -> list[Seed]:
        most = _QUICK_SECONDS + self.set_up_allowance
        return [seed for seed in self.seeds if seed.status == "ok" and seed.seconds < most]

    def job(self, case: Node, wants: str, seconds: float, **options: Any) -> dict[str, Any]:
        take = case.tag or self.take
        return {
            "case": nodes.pack(case),
            "wants": wants,
            "seconds": seconds,
            "take": take,
            "mutes": self.mutes,
            **options,
        }

    def make(self, side: Side, recipe: Recipe, factor: float, salt: int) -> Node | str:
        """The case, or why there is none."""
        if recipe.seed is None:
            job = {
                "source": recipe.source,
                "size": max(0, round(factor)),
                "seed": salt,
                "seconds": 10,
            }
            made = side.example("from_workload", job)
            problem = made.get("error") or f"make_inputs did not finish at size {job['size']:,}"
            return nodes.unpack(made["case"]) if "case" in made else str(problem)
        seed = nodes.unpack(recipe.seed)
        if recipe.growth.takes_more:
            seed.tag = round(self.take * factor)
            return seed
        return grown(seed, self.domain, recipe.growth, factor, salt)
