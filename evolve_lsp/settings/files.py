"""Finds the settings files that reach a workspace, and what they mean when seen from it."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.source import Source
from evolve_lsp.core.text import with_line_ends
from evolve_lsp.settings.ignore_patterns import moved
from evolve_lsp.settings.look_alikes import syntax_remedy
from evolve_lsp.settings.model import BY_ATTRIBUTE, Setting, limits_in, plain, setting_named
from evolve_lsp.settings.policy import May, Reach

_FILE = "evolve.toml"
_OUR_NAMES = ("evolve", "evolvelsp")
_WRONG_NAMES = (".evolve.toml", ".evolve-lsp.toml", "evolve-lsp.toml", "evolve_lsp.toml")


class SettingsTable(NamedTuple):
    """Unchecked settings, and the file that holds them."""

    file: Path
    entries: dict[str, Any]


def user_file() -> Path:
    base = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(base, "evolve-lsp", _FILE)


def users_tables() -> list[SettingsTable]:
    file = user_file()
    beside = (*_WRONG_NAMES, "config.toml", "settings.toml", f"../{_FILE}", f"../evolve/{_FILE}")
    misnamed = [Path(os.path.normpath(file.parent / name)) for name in beside]
    _refuse_misnamed([*misnamed, *(Path.home() / name for name in _WRONG_NAMES)], file)
    tables = _tables_of(file)
    chosen = (value for table in tables for value in _models_in(table.entries))
    if len(set(map(repr, chosen))) > 1:
        raise BadInput(f"`models` is set twice in {file}. Keep one of them.")
    return tables


def tables_in(folder: Path) -> list[SettingsTable]:
    """The tables of the folder's files. An earlier one wins."""
    _refuse_misnamed((folder / name for name in _WRONG_NAMES), folder / _FILE)
    return [*_tables_of(folder / _FILE), *_tables_of(folder / "pyproject.toml")]


def _refuse_misnamed(files: Iterable[Path], proper: Path) -> None:
    for file in filter(os.path.isfile, files):
        found = None
        with suppress(BadInput, ValueError):  # The file may be another program's.
            found = next(limits_in("", tomllib.loads(_text_of(file))), None)
        if found:
            raise BadInput(f"{file} sets `{found[1]}`, but is never read. Rename it to {proper}.")


def _text_of(file: Path) -> str:
    if not file.is_file():
        raise BadInput(f"{file} is no file, or is a broken link. Mend or remove it.")
    return with_line_ends(Source.read(file).text).decode()


def _tables_of(file: Path) -> list[SettingsTable]:
    is_ours = file.name == _FILE
    if not (os.path.lexists if is_ours else os.path.isfile)(file):
        return []
    try:
        document = tomllib.loads(_text_of(file))
    except (ValueError, RecursionError) as error:
        # Another tool's half-edited table is none of our business. UTF-16 has a NUL in each letter.
        if not is_ours and b"evolve" not in file.read_bytes().replace(b"\0", b"").lower():
            return []
        remedy = syntax_remedy(str(error), file.read_bytes())
        raise BadInput(f"Cannot read {file} as UTF-8 TOML: {error}. {remedy}") from None
    found, rest = [], {}
    for key, value in _with_tools_apart(document).items():
        name = plain(key.partition(".")[2] if _is_tool(key.partition(".")[0]) else key)
        if name in _OUR_NAMES:
            if not isinstance(value, dict):
                raise BadInput(f"`{key}` in {file} must be a table.")
            found.append(value)
        elif is_ours or _seems_meant_for_us(name, value):
            rest[key] = value
    tables = [SettingsTable(file, entries) for entries in (rest, *found) if entries or is_ours]
    if any(value in ("", []) for table in tables for value in _models_in(table.entries)):
        raise BadInput(f'`models` in {file} is empty. Remove it, or write ["rules"] for no model.')
    return tables


def _seems_meant_for_us(name: str, value: object) -> bool:
    """Whether a pyproject's entry has nearly our name, or holds a line that only we would read."""
    is_near = name.startswith("evolve") or difflib.get_close_matches(name, _OUR_NAMES, cutoff=0.8)
    return bool(is_near) or _chooses_rules(name, value)


def _chooses_rules(key: str, value: object) -> bool:
    if isinstance(value, dict):
        return any(_chooses_rules(*entry) for entry in value.items())
    return key == "models" and value in ("rules", ["rules"])


def _is_tool(key: str) -> bool:
    return plain(key) in ("tool", "tools")


def _with_tools_apart(document: dict[str, Any]) -> dict[str, Any]:
    """The top-level entries, with one such as `tool.ruff` for each table in `tool`."""
    entries: dict[str, Any] = {}
    for key, value in document.items():
        if _is_tool(key) and isinstance(value, dict):
            entries |= {f"{key}.{name}": table for name, table in value.items()}
        else:
            entries[key] = value
    return entries


def _models_in(entries: dict[str, Any]) -> list[object]:
    return [value for key, value in entries.items() if setting_named(key) is setting_named("model")]


class SettingsFolder(NamedTuple):
    path: Path
    only_limits: bool
    """Whether the folder is another project's, so that its settings can only restrict a run."""


def folders_for(root: Path, inside: Iterable[Path] = ()) -> list[SettingsFolder]:
    """The folders from `inside` up through the workspace to its checkout, nearest first."""
    below = {one for place in inside for one in (place, *place.parents) if root in one.parents}
    nearest_first = sorted(below, key=lambda one: (-len(one.parts), one))
    above = list(_up_to_the_outermost_checkout(root))
    git_root = next((one for one in above if os.path.lexists(one / ".git")), root)
    if git_root == Path.home().resolve():  # A home full of dotfiles in git is no project.
        git_root = root
    inner = [SettingsFolder(one, only_limits=True) for one in nearest_first]
    return inner + [SettingsFolder(one, not one.is_relative_to(git_root)) for one in above]


def _up_to_the_outermost_checkout(root: Path) -> Iterator[Path]:
    home = Path.home().resolve()
    for folder in (root, *root.parents):
        yield folder
        if folder == home or (os.path.lexists(folder / ".git") and not _is_submodule(folder)):
            return


def _is_submodule(folder: Path) -> bool:
    """Whether `.git` is a submodule's file. A worktree's leads to `worktrees/NAME`."""
    link = folder / ".git"
    with suppress(OSError):
        return link.is_file() and not re.search(rb"worktrees/[^/]+/?\s*\Z", link.read_bytes())
    return False


def seen_from(root: Path, folder: SettingsFolder, values: Mapping[str, Any]) -> dict[str, Any]:
    """The folder's settings that hold in the workspace, with patterns relative to the workspace."""
    if folder.path == root:
        return dict(values)
    kept = {}
    for name, value in values.items():
        setting = BY_ATTRIBUTE[name]
        if setting.kind.located_as == "pattern":
            value = tuple(new for old in value for new in moved(old, folder.path, root))
        if value != () and _reaches(setting, value, folder, root):
            kept[name] = value
    return kept


def _reaches(setting: Setting, value: Any, folder: SettingsFolder, root: Path) -> bool:
    if folder.only_limits:
        return setting.policy.reach is Reach.ALL_PROJECTS
    if setting.policy.repository is May.NAME_PATH_INSIDE:
        return Path(value).is_relative_to(root)
    if setting.name == "python":
        return not any(root.glob("*/pyvenv.cfg"))
    return setting.policy.reach is not Reach.NOWHERE
