"""Settles what a task folder asks for, without running anything."""

import hashlib
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from evolve_lsp.app.task_formats import TaskFolder, read_task
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.goals import suited_goal
from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.records import Job
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.core.target import Target
from evolve_lsp.evaluate.tasks.protocol import Invocation
from evolve_lsp.evaluate.tasks.toolchain import TaskToolchain
from evolve_lsp.settings.layers import Layer, Resolved, read_layer, resolve
from evolve_lsp.settings.model import Settings

_OTHER_JUDGES = ("test", "eval", "bench", "workload", "metric", "suite")


@dataclass(frozen=True)
class TaskPlan:
    invocation: Invocation
    toolchain: TaskToolchain
    job: Job

    def untrusted(self, resolved: Resolved) -> tuple[str, ...]:
        python = resolved.settings.python
        is_users = python and "python" not in resolved.from_repository
        program = None if is_users else python or self.toolchain.workspace_program
        return (f"{program or 'python'} {self.invocation.evaluator}",)


def widened(root: Path, task: TaskFolder) -> Path:
    """Returns the root for a task in no project: the nearest folder with all that it names."""
    common = Path(os.path.commonpath([root, task.seed.parent, task.evaluator.parent]))
    shared = (Path.home().resolve(), Path(tempfile.gettempdir()).resolve())
    return root if any(one.is_relative_to(common) for one in shared) else common


def path_of(file: Path, task: TaskFolder, root: Path) -> str:
    """Returns a task's file relative to the root. Hidden and outside files are refused."""
    if not file.is_relative_to(root):
        problem = f"The task uses {file}, which is outside the workspace {root}."
        raise BadInput(f"{problem} Move it inside.")
    own = file.relative_to(os.path.commonpath([file, task.folder]))
    if any(part.startswith(".") for part in own.parts):
        raise BadInput(f"The task uses the hidden file {file}. Move it into {task.folder}.")
    return file.relative_to(root).as_posix()


def plan_task(
    place: Path, snapshot: Snapshot, target: Target, layers: Sequence[Layer]
) -> tuple[Resolved, TaskPlan]:
    """Plans a task. The first of `layers` holds the arguments, and its config comes last."""
    task, root = read_task(place), snapshot.root
    if named := [name for name in _OTHER_JUDGES if name in layers[0].values]:
        raise BadInput(
            f"`{named[0]}` does not go with a task folder, whose evaluator does all the judging. "
            f"Drop it, or name {target.path} itself as the target."
        )
    resolved = _resolved(task, root, layers)
    return resolved, settled(task, place, snapshot, target, resolved.settings)


def resolve_for(root: Path, target: Target, task: str | None, layers: Sequence[Layer]) -> Resolved:
    """The settings for a target, or for the task at that path in the workspace if there is one."""
    if task is not None:
        return _resolved(read_task(root / task), root, layers)
    return resolve(root, layers, [(root / target.path).parent])


def _resolved(task: TaskFolder, root: Path, layers: Sequence[Layer]) -> Resolved:
    own = read_layer(str(task.config or "the task"), task.definition.settings, root, task.folder)
    usual = read_layer("the format", task.definition.defaults, root, root)
    own = replace(own, from_repository=True, warnings=task.warnings)
    all_layers = [*layers, own, replace(usual, is_fallback=True)]
    return resolve(root, all_layers, [task.folder, task.seed.parent])


def settled(
    task: TaskFolder, place: Path, snapshot: Snapshot, target: Target, settings: Settings
) -> TaskPlan:
    root = snapshot.root
    folder, evaluator = (path_of(one, task, root) for one in (task.folder, task.evaluator))
    suffix = Path(target.path).suffix
    invocation = Invocation(task.format, folder, evaluator, suffix, **task.definition.invocation)
    code = Source.read(task.evaluator).text
    seeds = [snapshot.read(target.path).text] * (suffix == ".py")
    scoring = invocation.arguments, invocation.thresholds, invocation.features, invocation.keywords
    digest = hashlib.sha256(code + repr(scoring).encode()).hexdigest()[:16]
    goal = suited_goal(settings.goal, target, Metric.EVAL, is_task=True)
    path = place.relative_to(root).as_posix()
    job = Job(goal, Metric.EVAL, test=None, eval=evaluator, task=path, task_files=digest)
    return TaskPlan(invocation, TaskToolchain(root, target, settings.python, [code, *seeds]), job)
