"""Which settings an agent may give. Its arguments can come from any text that it has read, so
they count for no more than a repository's own file.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from evolve_lsp.core.errors import BadInput
from evolve_lsp.mcp.workspace import Workspace
from evolve_lsp.propose.catalogue import RULES, parse_models
from evolve_lsp.service.kinds import PATH
from evolve_lsp.service.layers import Layer, read_layer, resolve, user_file
from evolve_lsp.service.models import has_assumed_price
from evolve_lsp.service.planning import Given, Plan
from evolve_lsp.service.settings import SETTINGS

USERS_OWN = (
    "allow_network",
    "writable",
    "include",
    "output_dir",
    "prices",
    "pass_env",
    "scheduler",
)
OFFERED = tuple(setting for setting in SETTINGS if setting.attribute not in USERS_OWN)
_FILES = {setting.attribute for setting in OFFERED if setting.kind is PATH}
_INTERPRETER = re.compile(r"(python|pypy)[\d.]*t?", re.IGNORECASE)


def reserved(what: str) -> BadInput:
    return BadInput(
        f"{what}, which only the user may allow. Leave it out, or ask them to give it to "
        f"`evolve-lsp mcp` as a flag, or in {user_file()}."
    )


def given(workspace: Workspace, root: Path, arguments: Mapping[str, Any]) -> Given:
    """The user's settings, with those among a tool's arguments on top."""
    asked = {
        one.attribute: arguments[one.attribute] for one in OFFERED if one.attribute in arguments
    }
    values = read_layer("the arguments", asked, root, workspace.folder).values
    for name in values.keys() & _FILES:
        workspace.file(asked[name])
    if "python" in values:
        _check_interpreter(values["python"])
    if refused := _overstep(workspace, root, values):
        raise reserved(f"`{refused}` is {asked[refused]!r}")
    return replace(workspace.given(root), arguments=asked)


def check_plan(workspace: Workspace, plan: Plan) -> None:
    """A resumed run brings settings of its own, which an agent must not borrow either."""
    root = plan.snapshot.root
    users = resolve(root, workspace.given(root).layers(root)).settings
    changed = {
        name: new
        for name, new in vars(plan.settings).items()
        if new != vars(users)[name] and name not in plan.from_repository
    }
    if refused := _overstep(workspace, root, changed):
        raise reserved(f"`resume` would bring back `{refused}` = {changed[refused]!r}")
    for name in changed.keys() & _FILES:
        if changed[name]:
            workspace.path(changed[name])
    as_repositorys = replace(plan, from_repository=frozenset(changed))
    for spec in parse_models(changed.get("models", ())):
        if spec.provider != RULES and has_assumed_price(spec, as_repositorys):
            raise reserved(f"{spec} has no known price, so it could spend past `max_cost`")


def _overstep(workspace: Workspace, root: Path, values: Mapping[str, Any]) -> str | None:
    """The first of these that a repository would not be granted."""
    # Paths are held against the workspace, which may be wider than the project.
    values = {name: value for name, value in values.items() if name not in _FILES}
    layer = Layer("the arguments", values, from_repository=True)
    granted = resolve(root, [layer, *workspace.given(root).layers(root)]).settings
    # A table is merged with the user's, so it differs even when it is granted.
    refused = (name for name in values.keys() - {"search"} if vars(granted)[name] != values[name])
    return min(refused, default=None)


def _check_interpreter(program: str) -> None:
    """It is asked for its version outside the sandbox, so it must not be just any program."""
    path = Path(program)
    names = [path.name, *([Path(os.path.realpath(path)).name] if path.is_absolute() else [])]
    if not all(map(_INTERPRETER.fullmatch, names)):
        raise reserved(f"`python` is {program}, a program that is not named as a Python")
