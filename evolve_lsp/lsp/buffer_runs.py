"""Which runs belong to a buffer's functions, and what the user can do with each."""

from dataclasses import dataclass

from lsprotocol import types

from evolve_lsp.app.apply.presence import ObservedRun, observe
from evolve_lsp.core import wording
from evolve_lsp.core.records import Decision, State
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import with_line_ends
from evolve_lsp.lsp import summaries
from evolve_lsp.lsp.disk_cache import StoredTarget
from evolve_lsp.lsp.documents import Buffer
from evolve_lsp.lsp.folders import ProjectFolder
from evolve_lsp.lsp.hot_functions import HotTarget
from evolve_lsp.lsp.names import Command
from evolve_lsp.lsp.session import Session

_FOREIGN_RUN_POLL_SECONDS = 2


@dataclass(frozen=True)
class TargetRun:
    target: Target
    """The target, in the buffer as it is now."""
    record: ObservedRun
    fits: bool
    """Whether the target's text is what the run started from."""
    is_first: bool
    """Whether the run began with this target. A whole command's run goes on to others."""

    @property
    def is_running(self) -> bool:
        return self.record.state is State.RUNNING

    @property
    def is_rejected(self) -> bool:
        return self.record.decision is Decision.REJECTED

    @property
    def is_resumable(self) -> bool:
        return self.fits and self.is_first and self.record.is_unfinished and not self.is_running

    def label(self) -> str:
        has_changed = not self.fits and (self.is_running or self.record.awaits_decision)
        # The gain is the command's, and must not pass for this function's.
        whose = f"{summaries.title(self.record)} · " if self.record.job.is_whole_command else ""
        return whose + summaries.label(self.record) + (" (edited since)" if has_changed else "")

    def commands(self, *, can_ask: bool, beside_label: bool = False) -> list[types.Command]:
        """The commands that the run offers. Beside the label, their titles are short."""
        record, offers = self.record, []
        run: dict[str, object] = {"run": record.id}
        if self.is_running:
            title = "Stop" if beside_label else "Stop evolving"
            offers.append(types.Command(title, Command.STOP, arguments=[run]))
        if record.best and record.awaits_decision:
            # In mid-run, a new best must not take the place of the one that the title names.
            best = run | {"iteration": record.best.iteration} if self.is_running else run
            facts = [] if beside_label else [f"{summaries.best_gain(record)}"]
            facts += [f"{len(record.best.paths)} files"] if record.best.paths[1:] else []
            gain = f" ({', '.join(facts)})" if facts else ""
            offers += [
                types.Command(f"Preview best{gain}", Command.SHOW_DIFF, arguments=[best]),
                types.Command(f"Apply best{gain}", Command.APPLY, arguments=[best]),
            ]
        if (leader := record.unconfirmed) and record.awaits_decision:
            by_number = run | {"iteration": leader.iteration}
            what = f"unconfirmed iteration {leader.iteration}"
            if not beside_label:
                what += f" ({wording.qualified_gain(record.metric, leader.measurement)})"
            offers += [
                types.Command(f"Preview {what}", Command.SHOW_DIFF, arguments=[by_number]),
                types.Command(f"Apply {what}", Command.APPLY, arguments=[by_number]),
            ]
        if record.awaits_decision or record.is_undone:
            title = "Reject and stop evolving" if self.is_running and not can_ask else "Reject"
            offers.append(types.Command(title, Command.REJECT, arguments=[run]))
        if self.is_rejected:
            offers.append(types.Command("Restore rejected run", Command.RESTORE, arguments=[run]))
        return offers


@dataclass(frozen=True)
class BufferRuns:
    project: ProjectFolder
    target_runs: list[TargetRun]
    """At most one run for each target, in the order of the file."""


async def runs_in(
    session: Session, document: Buffer, at: types.Position | None = None
) -> BufferRuns:
    """Finds the runs of the buffer as it is on return. Those far from `at` are left out."""
    on_disk = await session.disk_cache.of(document)
    runs = on_disk.runs
    if at and (outline := document.live_outline):
        names = outline.names_at(document.offset(at))
        runs = [one for one in runs if one.target.name in names]
    found = (_place(session, document, stored) for stored in runs)
    target_runs = sorted(filter(None, found), key=lambda target_run: target_run.target.start)
    for target_run in target_runs:
        session.disk_cache.note(target_run.record)
    if any(one.is_running and one.record.id not in session.live for one in target_runs):
        session.client.refresh(_FOREIGN_RUN_POLL_SECONDS)
    return BufferRuns(on_disk.project, target_runs)


def hot_in(session: Session, document: Buffer, found: BufferRuns) -> list[HotTarget]:
    """The buffer's profiled functions, but for those that a run has taken on since."""
    profile = session.profiles.get(found.project.root)
    if profile is None:
        return []
    if profile.compare(session.documents.by_file()):
        session.client.refresh()  # The other buffers' lenses have changed too.
    taken = [
        one.target
        for one in found.target_runs
        if one.is_running
        or (one.record.awaits_decision and one.record.started_at > profile.started_at)
    ]
    return [one for one in profile.functions_in(document) if one.target not in taken]


def _place(session: Session, document: Buffer, stored: StoredTarget) -> TargetRun | None:
    record, own, original = stored
    outline = document.live_outline
    if outline is None:
        return None
    others = session.folders.buffers_of(record) if record.paths[1:] else {}
    in_first_file = own.path == record.target.path
    observed = observe(
        record, {**others, own.path: document.text}, outline if in_first_file else None
    )
    target_runs = [
        TargetRun(
            target,
            observed,
            with_line_ends(target.text_in(document.text)) == original,
            own == record.target,
        )
        for target in outline.named(own.name)
    ]
    target_runs.sort(key=lambda one: (not one.fits, abs(one.target.ordinal - own.ordinal)))
    return next(iter(target_runs), None)
