"""Starts a run that has a slow command and no target."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from evolve_lsp.app.runs import history
from evolve_lsp.app.runs.profile import profile_command
from evolve_lsp.app.runs.request import RunRequest, Start
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.events import Emit
from evolve_lsp.core.profiles import Profile, percent
from evolve_lsp.core.records import RunRecord, State
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.settings.layers import resolve
from evolve_lsp.settings.raw_settings import RawSettings, output_dir
from evolve_lsp.store.repository import RunRepository
from evolve_lsp.store.writer import RunIsAlive
from evolve_lsp.syntax.locate import check_evolvable
from evolve_lsp.syntax.outline import Outline

LEAST_SHARE = 0.05
"""Below this share of the time, even a large gain is lost in the command's noise."""


def worthwhile(profile: Profile, snapshot: Snapshot) -> Iterator[tuple[Target, float]]:
    """Yields the profile's targets that can be evolved, with their shares, the best first."""
    for hot in profile.targets:
        if hot.share >= LEAST_SHARE:
            with suppress(BadInput):
                outline = Outline(hot.path, snapshot.read(hot.path).text)
                for target in outline.named(hot.name):
                    if target.lines[0] <= hot.line <= target.lines[1]:
                        check_evolvable(outline, target)
                        yield target, hot.share


async def command_request(
    snapshot: Snapshot, given: RawSettings, start: Start, emit: Emit
) -> RunRequest:
    """Finds the run to resume, or else profiles the `bench` for its first target."""
    settings = resolve(snapshot.root, given.layers(snapshot.root)).settings
    earlier = await asyncio.to_thread(_earlier, snapshot, given, settings.bench, start)
    if earlier:
        target = earlier.target
        held = snapshot.holding(target.path, snapshot.read(target.path))
        return RunRequest(held, target, given, start, is_whole_command=True)
    if not settings.bench:
        raise BadInput(
            "Name a function to evolve, or give the slow command with `bench`. "
            "For example, run `evolve-lsp run --bench 'python report.py'`."
        )
    profile = await profile_command(snapshot, settings, emit)
    for target, _ in worthwhile(profile, snapshot):
        held = snapshot.holding(target.path, snapshot.read(target.path))
        return RunRequest(held, target, given, start, is_whole_command=True, profile=profile)
    raise BadInput(
        f"No function of the project takes {percent(LEAST_SHARE)} of the time of "
        f"`{profile.command}`. Give it more work to do, or move its top-level code into a function."
    )


def _earlier(
    snapshot: Snapshot, given: RawSettings, bench: str | None, start: Start
) -> RunRecord | None:
    records = RunRepository(output_dir(snapshot.root, given)).records()
    own = [one for one in records if one.root == snapshot.root and one.job.is_whole_command]
    own = [one for one in own if one.job.bench == bench or (not bench and start is Start.RESUME)]
    if alive := next((one for one in own if one.state is State.RUNNING), None):
        raise RunIsAlive(alive.id)
    for record in own[:1]:
        is_wanted = start is Start.RESUME or (start is Start.USUAL and record.is_unfinished)
        if is_wanted and history.has_same_files(record, snapshot):
            return record
    return None
