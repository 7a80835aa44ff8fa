"""Starts one trial as a Harbor job of one task, which gets a container or a pod of its own."""

import glob
import shlex
import shutil
import uuid
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from evolve_lsp.core.process import Completed
from evolve_lsp.core.snapshot import CACHE_FOLDERS, NODE_MODULES
from evolve_lsp.core.trials import Trial
from evolve_lsp.evaluate.suites.harbor_results import read_trial
from evolve_lsp.evaluate.suites.method import Seat

PROGRAM = "harbor"
TASK_FILE = "task.toml"
_SKILL_FILE = "SKILL.md"
_JOBS = "jobs"
# Harbor wraps its errors to the width, and the last line is what gets quoted.
_VARIABLES = ("HARBOR_TELEMETRY=0", "COLUMNS=1000")


@dataclass(frozen=True)
class HarborMethod:
    agent: str
    dataset: str | None = None
    path: str | None = None
    """In place of `dataset`: a folder of tasks, absolute or relative to the suite's."""
    model: str | None = None
    environment: str | None = None
    reward: str | None = None
    """Which of a task's rewards is its score."""
    args: tuple[str, ...] = ()

    @property
    def shown(self) -> str:
        return shlex.join(self._command)

    @property
    def _command(self) -> list[str]:
        chosen = {
            "--dataset": self.dataset,
            "--path": self.path,
            "--agent": self.agent,
            "--model": self.model,
            "--env": self.environment,
        }
        words = (word for flag, value in chosen.items() if value for word in (flag, value))
        return [PROGRAM, "run", *words, *self.args]

    def argv(self, seat: Seat) -> list[str]:
        return [
            *("env", *_VARIABLES, *self._command),
            *_handed_over(seat),
            *("--include-task-name", glob.escape(seat.task), "--n-attempts", "1"),
            # The default name is the time, which both halves of a pair share.
            *("--jobs-dir", str(seat.results / _JOBS), "--job-name", f"evolve-{uuid.uuid4().hex}"),
            *("--quiet", "--yes"),
        ]

    def read(self, result: Completed, seat: Seat) -> Trial:
        return read_trial(seat.results / _JOBS, seat.task, self.reward, result)


def _handed_over(seat: Seat) -> tuple[str, str]:
    """A file of a skill goes in with that skill. Any other is added to the task's instruction."""
    # The copy of the workspace lies beside the results, so this stops at its edge.
    folders = takewhile(lambda one: not seat.results.is_relative_to(one), seat.candidate.parents)
    skill = next((folder for folder in folders if (folder / _SKILL_FILE).is_file()), None)
    if skill is None:
        return "--extra-instruction-path", str(seat.candidate)

    def withheld(folder: str, names: list[str]) -> list[str]:
        entries = (Path(folder, name) for name in names)
        others = (entry for entry in entries if not seat.candidate.is_relative_to(entry))
        return [entry.name for entry in others if _is_no_part_of_a_skill(entry)]

    staged = seat.results / "skill" / skill.name  # Harbor names a skill after its folder.
    shutil.copytree(skill, staged, symlinks=True, ignore=withheld)
    return "--skill", str(staged)


def _is_no_part_of_a_skill(entry: Path) -> bool:
    """Harbor uploads all that it is given: tasks with their solutions, .git and .env too."""
    is_clutter = entry.name.startswith(".") or entry.name in (NODE_MODULES, *CACHE_FOLDERS)
    return is_clutter or (entry / TASK_FILE).is_file()
