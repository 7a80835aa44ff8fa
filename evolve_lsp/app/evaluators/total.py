"""Measures a command's gain from changes whose behaviour has already been checked."""

import random

from evolve_lsp.app.evaluators.function import open_comparisons
from evolve_lsp.app.evaluators.screening import Screen, reporting_full_disk
from evolve_lsp.app.runs.context import survey_privacy
from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.events import Emit, Working
from evolve_lsp.core.measurements import Measurement
from evolve_lsp.evaluate.private_data import OutputFilter
from evolve_lsp.evaluate.scoring.selection import ScorerSelection


async def measure_total(plan: Plan, changes: ChangeSet, emit: Emit) -> Measurement:
    output_filter = OutputFilter(
        await survey_privacy(plan.snapshot, plan.target.path, plan.settings)
    )
    screen, rng = Screen(output_filter, plan, emit), random.Random(plan.settings.seed)
    with reporting_full_disk(), screen.failures(changes):
        async with open_comparisons(plan, (), output_filter, screen.emit, rng) as checks:
            emit(Working("Measuring all the steps together"))
            scorers = ScorerSelection(
                checks.workspace, plan.scope, plan.job, None, rng, screen.emit
            )
            scorer = (await scorers.choose(None)).scorer
            await scorer.prepare()
            return screen.measurement(await scorer.measure(changes, thorough=True))
