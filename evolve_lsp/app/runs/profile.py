"""Profiles a command in the workspace's copy, and ranks the project's functions."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from evolve_lsp.app.evaluators.screening import reporting_full_disk
from evolve_lsp.app.profiling.attribution import Attribution, ProjectStack
from evolve_lsp.app.profiling.flame_data import folded
from evolve_lsp.app.profiling.project import CANNOT_PROFILE, Project
from evolve_lsp.app.profiling.ranking import rank
from evolve_lsp.app.profiling.recording import Recorder, Recording, too_short
from evolve_lsp.app.runs import consent
from evolve_lsp.app.runs.context import survey_privacy
from evolve_lsp.app.runs.plan import workspace_options_of
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.events import Emit, Warned, Working
from evolve_lsp.core.privacy.files import FilePrivacy
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.profiles import Library, Profile, percent
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.evaluate.private_data import OutputFilter
from evolve_lsp.settings.layers import resolve
from evolve_lsp.settings.model import Settings
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.syntax.context import packages_imported
from evolve_lsp.workspace.workspace import Workspace, open_workspace

_FEWEST_SAMPLES = 15
_LONG_ENOUGH = 0.5
_ROUGH_BELOW = 100
_MOST_LIBRARIES = 60


@dataclass(frozen=True)
class ProfilePlan:
    """What can be settled about a profile without running anything."""

    root: Path
    settings: Settings
    command: str
    warnings: tuple[str, ...]
    untrusted: tuple[str, ...]
    """Commands and programs that came from the repository or from detection."""

    def needs_consent(self) -> tuple[str, ...]:
        """What an editor must show, and get agreed, before the command is run."""
        return consent.missing(self.root, self.untrusted)

    def remember_consent(self) -> None:
        consent.remember(self.root, self.untrusted)


def plan_profile(snapshot: Snapshot, given: RawSettings) -> ProfilePlan:
    root = snapshot.root
    resolved = resolve(root, given.layers(root))
    settings, project = resolved.settings, Project(snapshot, resolved.settings)
    is_users = getattr(settings, project.role) and project.role not in resolved.from_repository
    untrusted = [None if is_users else project.command]
    if "python" in resolved.from_repository:
        untrusted.append(settings.python)
    elif not settings.python:
        untrusted.append(project.toolchain.workspace_program)
    commands = tuple(filter(None, untrusted))
    return ProfilePlan(root, settings, project.command, resolved.warnings, commands)


async def profile_command(snapshot: Snapshot, settings: Settings, emit: Emit) -> Profile:
    """Profiles `bench`, or else the tests. The profile has at least one target."""
    project = await asyncio.to_thread(Project, snapshot, settings)
    files = await survey_privacy(snapshot, "", settings)
    output_filter, options = OutputFilter(files), workspace_options_of(settings)
    emit(Working("Copying the workspace"))
    with reporting_full_disk():
        opening = open_workspace(snapshot, project.toolchain, project.command, options)
        async with opening as workspace:
            if workspace.warning:
                emit(Warned(workspace.warning))
            await asyncio.to_thread(output_filter.watch, workspace)
            try:
                recording = await Recorder(workspace, project, emit).record()
            except BadInput as error:
                raise _screened(error, output_filter, f"{snapshot.root} {settings}") from None
            return await asyncio.to_thread(_profile, recording, project, workspace, files)


def _screened(error: BadInput, output_filter: OutputFilter, public: str) -> BadInput:
    """Filters an error that may quote the command's output."""
    shown = output_filter.output(str(error), masked(public))
    why = output_filter.explanation if shown != str(error) else None
    return BadInput("\n".join(filter(None, [shown, why])))


def _profile(
    recording: Recording, project: Project, workspace: Workspace, files: FilePrivacy
) -> Profile:
    snapshot, whole = files.snapshot, recording.whole
    roots = (workspace.original.root, workspace.original.root.resolve(), snapshot.root)
    attribution = Attribution(files, roots, project.sources)
    stacks = list(map(attribution.stack, recording.samples))
    calls = attribution.counts(recording.calls)
    targets, others = rank(stacks, recording, calls, snapshot, project.scripts)
    samples = recording.rate * sum(stack.seconds for stack in stacks if stack.calls)
    if stacks and samples < _FEWEST_SAMPLES and recording.seconds < _LONG_ENOUGH:
        raise too_short(project.command, recording.seconds)
    if not targets:
        raise _no_target(project.command, stacks, whole)
    notes = recording.notes
    if samples < _ROUGH_BELOW:
        notes += ("The shares rest on few samples. Give the command more work for surer ones.",)
    profile = Profile(masked(project.command), recording.seconds, targets, others)
    frames, flame = folded(stacks, whole)
    names = {stack.outside for stack in stacks if stack.outside}
    for path in {function.path for function in (*targets, *others)}:
        names |= packages_imported(snapshot, path)
    versions = sorted(project.toolchain.library_versions(names).items())[:_MOST_LIBRARIES]
    return replace(
        profile,
        frames=frames,
        stacks=flame,
        scripts=tuple(path for path in project.scripts if not files.is_private(path)),
        libraries=tuple(Library(*one) for one in versions),
        tools=workspace.tools.partition(" (")[0],
        notes=notes,
    )


def _no_target(command: str, stacks: Sequence[ProjectStack], whole: float) -> BadInput:
    """Says where the time goes, if not to a function that could be changed."""
    inside, outside = Counter[str](), Counter[str]()
    for stack in stacks:
        microseconds = int(stack.seconds * 1e6)
        if stack.calls:
            inside[stack.calls[-1].label] += microseconds
        elif stack.outside:
            outside[stack.outside] += microseconds
    start = f"`{masked(command)}` spends no time in a function of the project that can be changed"
    if not stacks:
        return BadInput(f"{start}: it ran no Python or Node for long. {CANNOT_PROFILE}")
    place, time = ((inside + outside).most_common(1) or [("", 0)])[0]
    if (share := time / 1e6 / whole) < 0.2:
        return BadInput(f"{start}: it mostly waits, or runs other programs. {CANNOT_PROFILE}")
    remedy = (
        "Top-level code, `main` and tests are no targets: move the slow part into a function."
        if place in inside
        else "Give a command that does more of the project's own work. Check that it loads the "
        "project's files and not an installed version, and `include` any that git ignores."
    )
    return BadInput(f"{start}: {percent(share)} of it goes to {place}. {remedy}")
