"""What the study leaves for later commands: sets of recorded cases, and how to run them."""

from __future__ import annotations

import os
import pickle
import random
from collections.abc import Iterable
from typing import NamedTuple

from ..inputs.domain import Domain
from ..inputs.extremes import nested
from ..inputs.hints import Hints
from ..inputs.mutation import Mutator
from ..inputs.rows import RowDomain, RowSchema
from ..inputs.scaling import Growth, grown
from ..protocol.commands import ProgramSummary
from ..protocol.recording import CallId
from ..protocol.table import PackedTable
from ..protocol.worker import (
    ClassDescription,
    DeclaredValue,
    GeneratorCall,
    TrialJob,
    TrialStatus,
    Wanted,
)
from ..values import nodes
from ..values.nodes import Node
from .backend import Backend, WorkerSettings
from .line_hits import LineHits, looped, total
from .worker_process import WorkerProcess

FINITE, ENDLESS = 200_000, 64
"""How many items are read from an iterator that ends, and from one that does not."""
USERS_WORKLOAD = "from the workload file"
_QUICK_SECONDS = 0.01


class Seed(NamedTuple):
    """A recorded case, with the original's time and status on it."""

    data: PackedTable
    seconds: float
    status: TrialStatus
    hits: LineHits = {}  # noqa: RUF012 - never changed
    """How often the case runs each of the original's lines, if it was profiled."""

    def case(self) -> Node:
        return nodes.unpack(self.data)


class ProgramCall(NamedTuple):
    """A case that the user's program made, with the original's time and status on it."""

    data: PackedTable
    seconds: float
    status: TrialStatus
    weight: float
    """How many of the program's cases this one stands for."""

    def case(self) -> Node:
        return nodes.unpack(self.data)


class ProgramCalls(NamedTuple):
    """The sampled calls that can be made again, and the totals of the run that made them."""

    cases: list[ProgramCall]
    calls: int
    is_estimate: bool
    seconds: float
    timed_share: float
    """The share of those seconds for which the cases can stand in a timing."""
    queries_per_call: float

    def summary(self) -> ProgramSummary:
        """Gives the totals, with no example or profile yet."""
        distinct = {each.data: each.seconds for each in self.cases}
        sampled = sum(each.seconds for each in self.cases)
        return {
            "repeated_share": 1 - sum(distinct.values()) / sampled if sampled else 0.0,
            "calls": self.calls,
            "is_estimate": self.is_estimate,
            "timed_share": self.timed_share,
            "queries_per_call": self.queries_per_call,
            "examples": [],
            "profile": [],
        }


class CaseRecipe(NamedTuple):
    """Makes a case of any size: from a seed, or else from the source of a `make_inputs`."""

    seed: PackedTable | None
    growth: Growth = Growth()
    source: str = ""
    origin: str = "scaled up"
    unit: int = 1
    """The size of the case at a factor of 1."""
    lines: frozenset[int] = frozenset()
    """The original's lines that the cases run."""
    repeated: frozenset[int] = frozenset()
    """The lines that a larger case runs more often."""


class Workload(NamedTuple):
    """A recipe, with the size at which it is timed."""

    recipe: CaseRecipe
    factor: float
    seconds: float
    weight: int
    exponent: float
    """The original's time goes as the factor to this power."""
    has_grown: bool
    full_factor: float
    """The factor at which a gain is confirmed."""
    is_scored: bool = True

    def at(self, factor: float) -> Workload:
        """Extrapolates the original's time to another factor."""
        seconds = self.seconds * (factor / self.factor) ** self.exponent
        return self._replace(factor=factor, seconds=seconds)


class SlowSetUp(NamedTuple):
    """A call that builds lasting state. That work is compared, but timed apart from other calls."""

    job: TrialJob
    seconds: float


class ProjectEvidence(NamedTuple):
    """What the project shows about the target's inputs, beyond the tests' calls of it."""

    values: list[DeclaredValue]
    options: list[str]
    """The columns that a call may leave out."""
    unfilled: set[str]
    """The options that no test, caller, annotation or document speaks of."""
    classes: dict[str, ClassDescription]
    callers: list[PackedTable]
    """Further calls that come to the target: of other functions, and in the documentation."""
    rest: tuple[str, int] | None = None
    """The name and the position of the parameter that takes any number of arguments."""


class CaseSet:
    def __init__(self, held_at: CallId | None, hints: Hints, is_indirect: bool = False) -> None:
        self.is_indirect = is_indirect
        """Whether the cases call other functions that come to the target, and so are not timed."""
        self.held_at = held_at
        """The call of the tests whose process these cases need, unless any process will do."""
        self.hints = hints
        self.seeds: list[Seed] = []
        self.program: ProgramCalls | None = None
        self.evidence = ProjectEvidence([], [], set(), {}, [])
        self.schema: RowSchema | None = None
        """The tables whose rows are part of each case, if the calls use the tests' database."""
        self.take = FINITE
        self.is_alone = False
        """Whether calls leave state that cannot be undone, so that each needs its own fork."""
        self.forks_per_call = False
        """Whether the worker forks for each call in any case, to spare the tests' own objects."""
        self.mutes = False
        """Whether what the original prints, logs or writes differs from call to call."""
        self.is_steady = True
        """Whether some of the original's result is the same whenever the input is."""
        self.varies = False
        """Whether part of the original's outcome differs from process to process."""
        self.constructible: set[str] = set()
        """Classes whose recorded objects are all just what their constructor makes."""
        self.slow_set_up: SlowSetUp | None = None
        self.workloads: list[Workload] = []
        self.recipes: list[CaseRecipe] = []
        """Every recipe whose larger cases run some line more often, the costliest first."""
        self.other_shapes: list[tuple[CaseRecipe, float]] = []
        """Recipes, with their factors, on which a faster rewrite might lose."""
        self.resists_growth = False
        """Whether some larger cases made the original fail, or leave early."""
        self._domain: Domain | None = None

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_domain": None}

    @property
    def usual_seeds(self) -> list[Seed]:
        """The seeds on which the original does not raise."""
        return [seed for seed in self.seeds if seed.status == "ok"]

    @property
    def quick_seeds(self) -> list[Seed]:
        most = _QUICK_SECONDS + self.set_up_allowance
        return [seed for seed in self.usual_seeds if seed.seconds < most]

    @property
    def working_seeds(self) -> list[Seed]:
        """The quick seeds, with those that do the most first. If none loops, a slow one may."""
        loopless = not any(looped(seed.hits) for seed in self.quick_seeds)
        slow = [seed for seed in self.usual_seeds if loopless and looped(seed.hits)]
        seeds = slow or self.quick_seeds or self.usual_seeds[:1]
        working = [seed for seed in seeds if looped(seed.hits)] or seeds
        return sorted(working, key=lambda seed: -total(seed.hits))

    @property
    def quick_working_seeds(self) -> list[Seed]:
        quick = self.quick_seeds
        return [seed for seed in self.working_seeds if seed in quick]

    @property
    def has_grown(self) -> bool:
        return any(each.has_grown for each in self.workloads)

    @property
    def has_generator(self) -> bool:
        return any(each.recipe.source for each in self.workloads)

    @property
    def has_users_workload(self) -> bool:
        return any(each.recipe.origin == USERS_WORKLOAD for each in self.workloads)

    @property
    def merit(self) -> tuple[bool, bool, bool, bool]:
        """Ranks sets for timing: a small input that runs a loop beats a large one that does not."""
        repeats = any(each.recipe.repeated or each.recipe.source for each in self.workloads)
        loops = repeats or any(looped(seed.hits) for seed in self.seeds)
        return self.has_users_workload, repeats and self.has_grown, loops, self.has_grown

    @property
    def domain(self) -> Domain:
        if self._domain is None:
            # A call that the tests make in order to see it refused shows no rule of the domain.
            cases = [seed.case() for seed in self.usual_seeds or self.seeds]
            self._domain = self.domain_of(cases, ())
        return self._domain

    def forget_domain(self) -> None:
        self._domain = None

    def domain_of(self, cases: list[Node], unvaried: Iterable[str]) -> Domain:
        if self.schema:
            return RowDomain(self.schema, cases, self.hints, unvaried)
        return Domain(cases, self.hints, unvaried)

    @property
    def set_up_allowance(self) -> float:
        return 3 * self.slow_set_up.seconds if self.slow_set_up else 0.0

    def job(self, case: Node, wants: Wanted, seconds: float, times: int = 1) -> TrialJob:
        if self.schema:
            self.schema.repair(case)  # The rows that are shown must be those that were loaded.
        return {
            "case": nodes.pack(case),
            "wants": wants,
            "seconds": seconds,
            "take": case.tag or self.take,
            "mutes": self.mutes,
            "times": times,
        }

    def timing_job(self, case: Node, seconds: float) -> TrialJob:
        """Returns a job that times the case, as the quicker of two calls if it can be repeated."""
        return self.job(case, "time", seconds, times=1 if self.is_alone else 2)

    def make(
        self, worker: WorkerProcess, recipe: CaseRecipe, factor: float, salt: int
    ) -> Node | str:
        """Returns the recipe's case at that size, or why there is none."""
        if recipe.seed is None:
            size = max(0, round(factor))
            call = GeneratorCall(source=recipe.source, size=size, seed=salt, seconds=10)
            made = worker.generate_case(call)
            problem = made["error"] or f"make_inputs did not finish at size {size:,}"
            return nodes.unpack(made["case"]) if made["case"] else problem
        seed = nodes.unpack(recipe.seed)
        if recipe.growth.takes_more:
            seed.tag = round(self.take * factor)
            return seed
        if recipe.growth.part == "depth":
            return next(nested(seed, self.domain, round(factor) - 1), seed)
        return grown(seed, self.domain, recipe.growth, factor, salt)


class StudyFindings:
    def __init__(self, settings: WorkerSettings) -> None:
        self.settings = settings
        self.case_sets: list[CaseSet] = []
        self.defaults: dict[str, object] = {}
        self.callers: list[str] = []
        """The files that mention the target or its class."""
        self.state_paths: frozenset[str] = frozenset()
        """The paths of the state that the original keeps between calls."""
        self.expected_errors: set[str] = set()
        self.is_threaded = False
        """Whether the tests call the target from several threads."""

    @property
    def is_steady(self) -> bool:
        return not self.case_sets or any(each.is_steady for each in self.case_sets)

    @property
    def timed(self) -> CaseSet | None:
        """The case set that gives the best timing."""
        direct = (each for each in self.case_sets if not each.is_indirect)
        usable = [each for each in direct if each.workloads or each.usual_seeds]
        return max(usable, key=lambda each: each.merit, default=None)

    def mutator(
        self, backend: Backend, domain: Domain, constants: list[object], rng: random.Random
    ) -> Mutator:
        mutator = Mutator(domain, constants, self.defaults, rng)
        # A method that no test calls is given what others were given under the same names.
        called = {step.call.name for step in mutator.steps}
        for how, name, required in backend.public_methods():
            pools = [domain.pools.get(parameter) for parameter in required]
            if name not in called and all(pools):
                values = [Node("made", (0, None)), *(pool[0] for pool in pools if pool)]
                step = Node("step", (how, name, len(values), 0), ["self", *required], values)
                mutator.steps.append(step)
        return mutator

    def save(self, backend: Backend) -> None:
        with open(_path(backend), "wb") as file:
            pickle.dump(self, file)

    @staticmethod
    def load(backend: Backend) -> StudyFindings:
        """Reads the findings, and gives the backend their settings."""
        with open(_path(backend), "rb") as file:
            findings: StudyFindings = pickle.load(file)
        backend.settings = findings.settings
        return findings


def _path(backend: Backend) -> str:
    return os.path.join(backend.request["folder"], "study")
