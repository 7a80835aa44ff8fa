"""Holds work that spans files to the limits of every folder that it may reach.

A plan has the settings of its target's folder. Which other files it takes in is decided only while
it runs, so with no target, or with `scope` project, any source file counts as within reach.
"""

from collections.abc import Collection
from pathlib import Path

from pathspec import GitIgnoreSpec

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.model_catalogue import usual_models
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.mcp.root import ServerRoot
from evolve_lsp.settings.files import tables_in
from evolve_lsp.settings.layers import granted, resolve
from evolve_lsp.settings.model import SETTINGS, Settings
from evolve_lsp.settings.policy import Reach
from evolve_lsp.syntax.bounds import is_test_path
from evolve_lsp.syntax.languages import SUFFIXES

_LIMITS = [one for one in SETTINGS if one.policy.reach is Reach.ALL_PROJECTS]


def check_project(workspace: ServerRoot, snapshot: Snapshot, settings: Settings, tool: str) -> None:
    """Refuses settings under which a tool may not work on every source file of the project."""
    excluded = GitIgnoreSpec.from_lines(settings.exclude)
    sources = snapshot.source_files(tuple(SUFFIXES))
    paths = [path for path in sources if not (is_test_path(path) or excluded.match_file(path))]
    remedy = "`exclude` it, or name a `target` and keep `scope` to its file"
    check_files(workspace, snapshot.root, paths, settings, tool, remedy)


def check_files(
    workspace: ServerRoot,
    root: Path,
    paths: Collection[str],
    settings: Settings,
    tool: str,
    remedy: str = "`exclude` it",
) -> None:
    """Refuses files that lead outside the workspace, or whose folders have stricter settings."""
    for path in paths:
        if not workspace.holds(root / path):
            raise BadInput(f"{path} leads outside the workspace, {workspace.folder}. So {remedy}.")
    layers = workspace.given(root).layers(root)
    usual = resolve(root, layers).settings
    folders = {parent for path in paths for parent in Path(path).parents[:-1]}
    for folder in sorted(one for one in folders if tables_in(root / one)):
        own = resolve(root, layers, [root / folder]).settings
        for name in (one.attribute for one in _LIMITS if tool in one.tools):
            limit = getattr(own, name)
            if limit != getattr(usual, name) and _goes_beyond(settings, own, name, root):
                shown = list(limit) if isinstance(limit, tuple) else limit
                raise BadInput(
                    f"This may reach {folder}/, whose settings have `{name}` = {shown!r}. "
                    f"Give that too, or {remedy}."
                )


def _goes_beyond(settings: Settings, limits: Settings, name: str, root: Path) -> bool:
    if name == "exclude":
        return not set(limits.exclude) <= set(settings.exclude)
    value = (settings.models or usual_models()) if name == "models" else getattr(settings, name)
    return bool(granted({name: value}, limits, root, to_agent=True).refused)
