"""What is found out about a target before any rewrite: its profile, its context and its scope."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from evolve_lsp.app.runs.context import shown_context, survey_privacy
from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.app.runs.profile import profile_command
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.events import Emit, Event, Working
from evolve_lsp.core.generators import SCRIPTS
from evolve_lsp.core.privacy.files import FilePrivacy
from evolve_lsp.syntax.bounds import Bounds, may_change_file
from evolve_lsp.syntax.context import Context
from evolve_lsp.syntax.language import Piece

_MOST_FILES = 8
_CALLEES = ("helper", "type", "class")


@dataclass(frozen=True)
class Survey:
    plan: Plan
    """The plan, with all the files that a rewrite may change."""
    privacy: FilePrivacy
    context: Context
    bounds: Bounds


async def with_profile(plan: Plan, emit: Emit) -> Plan:
    """Profiles the plan's bench, if it can. Measuring it will tell of any failure."""

    def progress(event: Event) -> None:
        if isinstance(event, Working):
            emit(event)

    is_timed = plan.job.bench and plan.target.language in ("python", *SCRIPTS)
    if is_timed and not (plan.profile or plan.task or plan.suite):
        with suppress(BadInput):
            profile = await profile_command(plan.snapshot, plan.settings, progress)
            return replace(plan, profile=profile)
    return plan


async def surveyed(plan: Plan, known: Sequence[str] = ()) -> Survey:
    """Reads the target's surroundings. `known` are files that stay in the scope."""
    target = plan.target
    privacy = await survey_privacy(plan.snapshot, target.path, plan.settings)
    context = await asyncio.to_thread(shown_context, privacy, target, plan.profile)
    callees = [each for each in (*context.pieces, *context.left_out) if each.role in _CALLEES]
    paths = list(known)
    if plan.scope_level == "project":
        found = (each.path for each in callees if _is_open(each, plan, privacy))
        paths += list(dict.fromkeys(found))[:_MOST_FILES]
    plan = plan.with_files(paths)
    names = frozenset(each.name for each in callees if each.path in plan.scope.sources)
    return Survey(plan, privacy, context, Bounds(plan.scope, plan.scope_level, names))


def _is_open(piece: Piece, plan: Plan, privacy: FilePrivacy) -> bool:
    is_script = plan.profile is not None and piece.path in plan.profile.scripts
    is_closed = is_script or privacy.is_private(piece.path)
    return may_change_file(piece.path) and not is_closed and plan.reaches(piece.path)
