"""Holds the settings that an agent gives to each setting's `Policy`.

An agent's arguments can come from any text that it has read, so they count for no more than a
repository's own file.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.app.runs.task_plan import resolve_for
from evolve_lsp.core.errors import BadInput
from evolve_lsp.mcp import folder_limits
from evolve_lsp.mcp.root import ServerRoot
from evolve_lsp.settings.files import user_file
from evolve_lsp.settings.layers import granted, read_layer, resolve
from evolve_lsp.settings.model import BY_ATTRIBUTE, SETTINGS, Settings
from evolve_lsp.settings.policy import May
from evolve_lsp.settings.raw_settings import RawSettings

# Settings whose files must lie in the server's folder, which may be wider than the project.
_FILES = {
    one.attribute
    for one in SETTINGS
    if one.tools and one.policy.rule(for_agent=True) is May.NAME_PATH_INSIDE
}
_INTERPRETER = re.compile(r"(python|pypy)[\d.]*t?", re.IGNORECASE)


def needs_user(what: str) -> BadInput:
    return BadInput(
        f"{what}, which only the user may allow. Leave it out, or ask them to give it to "
        f"`evolve-lsp mcp` as a flag, or in {user_file()}."
    )


def given(workspace: ServerRoot, root: Path, asked: Mapping[str, Any]) -> RawSettings:
    """The user's settings, with those that an agent asks for on top."""
    asked = {name: asked[name] for name in BY_ATTRIBUTE if name in asked}
    values = read_layer("the arguments", asked, root, workspace.folder).values
    for name in values.keys() & _FILES:
        workspace.file(asked[name])
    if "python" in values:
        _check_interpreter(values["python"])
    users = resolve(root, workspace.given(root).layers(root)).settings
    if refused := _first_refused(values, users, root):
        raise needs_user(f"`{refused}` is {asked[refused]!r}")
    return replace(workspace.given(root), arguments=asked)


def check_plan(workspace: ServerRoot, plan: Plan, tool: str) -> None:
    """Refuses a plan that passes the limits of a file in its reach, or resumes looser settings."""
    _check_target(workspace, plan)
    snapshot = plan.snapshot
    if plan.job.is_whole_command or plan.scope_level == "project":
        folder_limits.check_project(workspace, snapshot, plan.settings, tool)
    # Against a revision, the snapshot holds every file that differs.
    paths = {*snapshot.held, *snapshot.absent, *plan.other_files} - {plan.target.path}
    folder_limits.check_files(workspace, snapshot.root, paths, plan.settings, tool)


def _check_target(workspace: ServerRoot, plan: Plan) -> None:
    workspace.path(plan.snapshot.root / plan.target.path)
    root = plan.snapshot.root
    layers = workspace.given(root).layers(root)
    users = resolve_for(root, plan.target, plan.job.task, layers).settings
    changed = {
        name: new
        for name in BY_ATTRIBUTE.keys() - plan.from_repository
        if (new := getattr(plan.settings, name)) != getattr(users, name)
    }
    if refused := _first_refused(changed, users, root):
        setting = f"`{refused}` = {changed[refused]!r}"
        if _first_refused({refused: changed[refused]}, resolve(root, layers).settings, root):
            raise needs_user(f"`resume` would bring back {setting}")
        raise needs_user(f"{setting} goes beyond the settings in the target's folder")
    for name in changed.keys() & _FILES:
        if changed[name]:
            workspace.path(changed[name])


def _first_refused(values: Mapping[str, object], users: Settings, root: Path) -> str | None:
    others = {name: value for name, value in values.items() if name not in _FILES}
    return min(granted(others, users, root, to_agent=True).refused, default=None)


def _check_interpreter(program: str) -> None:
    """Refuses any program but a Python, since it is asked for its version outside the sandbox."""
    path = Path(program)
    names = [path.name, *([Path(os.path.realpath(path)).name] if path.is_absolute() else [])]
    if not all(map(_INTERPRETER.fullmatch, names)):
        raise needs_user(f"`python` is {program}, a program that is not named as a Python")
