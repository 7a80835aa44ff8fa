"""What a front end asks for when it starts a run."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from evolve_lsp.app.runs import history
from evolve_lsp.app.runs.plan import Plan, make_plan
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.profiles import Profile
from evolve_lsp.core.records import RunRecord
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.settings.raw_settings import RawSettings, output_dir
from evolve_lsp.store.repository import RunRepository


class Start(Enum):
    USUAL = auto()
    """Resumes the target's last run if it is unfinished and has the same job."""
    RESUME = auto()
    """Goes on with the target's last run, finished or not, and the settings it was given."""
    FRESH = auto()

    @classmethod
    def of(cls, *, resume: bool, fresh: bool) -> "Start":
        if resume and fresh:
            raise BadInput("`resume` and `fresh` exclude each other. Give one of them.")
        return cls.RESUME if resume else cls.FRESH if fresh else cls.USUAL


@dataclass(frozen=True)
class RunRequest:
    snapshot: Snapshot
    target: Target
    given: RawSettings
    start: Start
    is_whole_command: bool = False
    """Whether the target is only the first that the `bench` command's profile suggests."""
    profile: Profile | None = None

    def plan(self) -> Plan:
        snapshot, target, is_whole = self.snapshot, self.target, self.is_whole_command
        earlier = inherited(snapshot.root, target, self.given, self.start, is_whole=is_whole)
        plan = make_plan(snapshot, target, self.given, earlier)
        if is_whole or (earlier and earlier.job.is_whole_command):
            return replace(plan.of_whole_command(), profile=self.profile)
        return plan


def inherited(
    root: Path, target: Target, given: RawSettings, start: Start, *, is_whole: bool = False
) -> RunRecord | None:
    """The run whose settings this start takes over, if there is one."""
    if start is not Start.RESUME:
        return None
    earlier = history.runs_of(RunRepository(output_dir(root, given)), root, target)
    return next((one for one in earlier if one.job.is_whole_command or not is_whole), None)
