"""Hands the engine the proposer, the evaluator and the store that a plan calls for."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from evolve_lsp.app.evaluators import open_evaluator
from evolve_lsp.app.evaluators.trial_budget import trials_so_far
from evolve_lsp.app.runs.context import context_page
from evolve_lsp.app.runs.models import has_assumed_price, open_models
from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.app.runs.survey import Survey, surveyed, with_profile
from evolve_lsp.core import disks
from evolve_lsp.core.errors import NoRoom
from evolve_lsp.core.events import Emit, Warned
from evolve_lsp.core.limits import MB
from evolve_lsp.core.model_catalogue import RULES, ModelSpec, parse_model
from evolve_lsp.core.protocols import Arm, Store
from evolve_lsp.core.records import StopReason
from evolve_lsp.engine.loop import Engine, SearchLimits
from evolve_lsp.propose.advice import Adviser
from evolve_lsp.propose.arms import ModelArm, RulesArm
from evolve_lsp.propose.budget import Budget
from evolve_lsp.propose.caller import Caller
from evolve_lsp.propose.prompts import Prompts, PromptSubject
from evolve_lsp.propose.proposer import CodeProposer
from evolve_lsp.search.options import SearchOptions
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.store.writer import RunWriter


@dataclass(frozen=True)
class Search:
    """What all of a run's searches share: its models, its budget and its deadline."""

    store: RunWriter
    callers: Sequence[Caller]
    budget: Budget
    has_rules: bool
    deadline: float | None

    def widen(self, survey: Survey) -> None:
        """Stores the originals of all the files that the search may change."""
        self.store.widen(survey.plan.scope.sources)
        self.store.note_secrets()

    async def run(
        self, survey: Survey, store: Store, folder: RunFolder, iterations: int, emit: Emit
    ) -> StopReason:
        """Searches for rewrites of one target, until the store has that many iterations."""
        plan, context = survey.plan, survey.context
        settings, target = plan.settings, plan.target
        page = context_page(plan.snapshot, target, context)
        folder.write(folder.context(target), page.encode(errors="replace"))
        options = SearchOptions(**settings.search)
        limits = SearchLimits(iterations, settings.jobs, self.deadline, settings.seed, options)
        arms, adviser = self._paid_arms(survey, options)
        if self.has_rules:
            arms.append(RulesArm(plan.scope))
        opener = partial(open_evaluator, folder=folder, store=self.store, adviser=adviser)
        async with opener(plan, context, survey.privacy, emit) as evaluator:
            proposer = CodeProposer(arms, adviser, survey.bounds)
            return await Engine(proposer, evaluator, store, limits, emit, self._make_room).run()

    def _paid_arms(
        self, survey: Survey, options: SearchOptions
    ) -> tuple[list[Arm], Adviser | None]:
        if not self.callers:
            return [], None
        plan, settings = survey.plan, survey.plan.settings
        subject = PromptSubject(
            *(plan.scope, settings.goal, survey.context, plan.job.metric),
            allow_change=settings.allow_change,
            allow_cache=settings.allow_cache,
            has_tests=bool(plan.job.test),
            is_task=bool(plan.task),
            is_wide=survey.bounds.is_wide,
        )
        prompts = Prompts(subject, options)
        adviser = Adviser(self.callers, prompts, self.budget, options.recommendations)
        return [ModelArm(caller, prompts) for caller in self.callers], adviser

    def _make_room(self) -> None:
        """Raises `NoRoom` unless a reply could be stored, and a prompt written for a program."""
        self.store.make_room()
        if disks.lacks(disks.temp_folder(), MB):
            raise NoRoom(disks.temp_folder(), "TMPDIR")


@asynccontextmanager
async def open_search(
    plan: Plan, specs: Sequence[ModelSpec], store: RunWriter, emit: Emit
) -> AsyncIterator[Search]:
    settings = plan.settings
    deadline = settings.max_time and asyncio.get_running_loop().time() + settings.max_time
    async with open_models(settings, specs, plan.snapshot.root) as models:
        names = [model.name for model in models]
        assumed = [name for name in names if has_assumed_price(parse_model(name), settings)]
        budget = Budget(store, settings.max_cost, emit, assumed, lambda: trials_so_far(store).usd)
        callers = [Caller(model, budget, lambda message: emit(Warned(message))) for model in models]
        if models and budget.judge not in (None, *names):
            emit(
                Warned(
                    f"{budget.judge} gave the earlier marks, and another judge's may not compare."
                )
            )
        yield Search(store, callers, budget, ModelSpec(RULES) in specs, deadline)


async def evolve_target(search: Search, plan: Plan, emit: Emit) -> StopReason:
    store = search.store
    survey = await surveyed(await with_profile(plan, emit), list(store.scope().sources))
    search.widen(survey)
    store.set_profile(survey.plan.profile)
    return await search.run(survey, store, store.folder, plan.settings.iterations, emit)
