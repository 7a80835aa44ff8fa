"""Gathers settings from arguments, editors and files, and decides whose value counts."""

import difflib
import os
import re
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.source import Source
from evolve_lsp.core.text import with_line_ends
from evolve_lsp.service.kinds import COMMAND, MODELS, PATH, PATHS, PROGRAM, BadPart
from evolve_lsp.service.search_table import SEARCH, unknown_options
from evolve_lsp.service.settings import SETTINGS, Setting, Settings

_BY_SPELLING = {
    spelling: setting
    for setting in SETTINGS
    for spelling in (setting.name, setting.editor_name, setting.attribute, setting.flag[2:])
}
_SANDBOX_STRICTNESS = ("off", "auto", "required")


@dataclass(frozen=True)
class Layer:
    """Checked values by attribute, with absolute paths and commands that run from the root."""

    source: str
    values: Mapping[str, Any]
    from_repository: bool = False
    warnings: tuple[str, ...] = ()
    is_fallback: bool = False
    """It counts as detection, so any file beats it."""


@dataclass(frozen=True)
class Resolved:
    settings: Settings
    from_repository: frozenset[str]
    """The attributes that the repository's own files decided."""
    warnings: tuple[str, ...]


def read_layer(source: str, raw: Mapping[str, object], root: Path, cwd: Path) -> Layer:
    """`cwd` is what relative paths and commands refer to. Null and "" mean unset."""
    values, unknown = {}, {}
    for key, value in raw.items():
        setting = _BY_SPELLING.get(key)
        if setting is None:
            unknown[key] = difflib.get_close_matches(key, [one.name for one in SETTINGS], n=1)
        elif value not in (None, "", []):
            values[setting.attribute] = _locate(
                setting, _parsed(setting, key, value, source), root, cwd
            )
            if setting.kind is SEARCH:
                unknown |= {f"{key}.{name}": near for name, near in unknown_options(value).items()}
    warnings = [
        f"The setting `{key}` in {source} is not known, and is ignored."
        + "".join(f" Did you mean `{name}`?" for name in near)
        for key, near in unknown.items()
    ]
    if "eval" in values and "bench" in values:
        raise BadInput(f"Both `eval` and `bench` are set in {source}. Keep one of them.")
    return Layer(source, values, warnings=tuple(warnings))


def _parsed(setting: Setting, key: str, value: object, source: str) -> object:
    kind = setting.kind
    try:
        return kind.parse(value)
    except BadPart as part:
        key, value, kind = f"{key}.{part.key}", part.value, part.kind
    except (ValueError, OverflowError):
        pass
    raise BadInput(f"`{key}` in {source} is {value!r}, but must be {kind.expected}.")


def _locate(setting: Setting, value: Any, root: Path, cwd: Path) -> object:
    def absolute(path: str) -> str:
        # Not resolved: a virtual environment's python is a link, and works only by that name.
        return os.path.abspath(cwd / os.path.expanduser(path))  # noqa: PTH100, PTH111

    if not setting.kind.is_located or (setting.kind is PROGRAM and "/" not in value):
        return value
    is_below = cwd != root and cwd.is_relative_to(root)
    go_there = f"cd {shlex.quote(str(cwd.relative_to(root)))} && " if is_below else ""
    if setting.kind is COMMAND:
        return go_there + value
    if setting.kind is MODELS:
        return tuple(re.sub("^command:", lambda match: match[0] + go_there, one) for one in value)
    return tuple(map(absolute, value)) if setting.kind.shape == "many" else absolute(value)


def portable(values: Mapping[str, Any], root: Path) -> dict[str, object]:
    """With paths in the workspace relative to it, so that they hold after it is moved."""

    def relative(path: str) -> str:
        return f"./{Path(path).relative_to(root)}" if Path(path).is_relative_to(root) else path

    def kept(setting: Setting, value: Any) -> object:
        if setting.kind is PATHS:
            return tuple(map(relative, value))
        return relative(value) if setting.kind in (PATH, PROGRAM) else value

    return {name: kept(_BY_SPELLING[name], value) for name, value in values.items()}


def user_file() -> Path:
    base = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(base, "evolve-lsp", "evolve.toml")


def resolve(root: Path, given: Sequence[Layer]) -> Resolved:
    """Earlier layers win; then come the workspace's file, the user's, and the fallbacks."""
    layers = [*given, _workspace_layer(root), _file_layer(user_file(), root)]
    layers.sort(key=lambda layer: layer.is_fallback)
    warnings = [warning for layer in layers for warning in layer.warnings]
    settings, from_repository = Settings(), set[str]()
    for layer in reversed(layers):
        values = dict(layer.values)
        if layer.from_repository:
            for attribute in [a for a in values if _oversteps(a, values[a], settings, root)]:
                del values[attribute]
                warnings.append(
                    f"`{attribute.replace('_', '-')}` in {layer.source} is ignored, since a "
                    f"repository may not loosen it. Give it as an argument, in your editor's user "
                    f"settings, or in {user_file()}."
                )
        if values.keys() & {"eval", "bench"}:  # They are two answers to one question.
            values = {"eval": None, "bench": None} | values
        if "search" in values:
            values["search"] = {**settings.search, **values["search"]}
        settings = replace(settings, **values)
        from_repository -= values.keys()
        from_repository |= values.keys() if layer.from_repository else set()
    settings = replace(settings, output_dir=str((root / settings.output_dir).resolve()))
    return Resolved(settings, frozenset(from_repository), tuple(warnings))


def _oversteps(attribute: str, value: Any, users: Settings, root: Path) -> bool:
    """Whether a repository asks for more than its user has allowed."""
    match attribute:
        case "max_cost":
            return bool(value > users.max_cost)
        case "sandbox":
            return _SANDBOX_STRICTNESS.index(value) < _SANDBOX_STRICTNESS.index(users.sandbox)
        case "allow_network" | "writable" | "prices" | "pass_env" | "scheduler":
            return bool(value)
        case "models":
            return any(model.startswith(("command:", "claude-cli")) for model in value)
        case "output_dir" | "workload" | "suite":
            return not Path(value).resolve().is_relative_to(root)
    return False


def _workspace_layer(root: Path) -> Layer:
    if (root / "evolve.toml").is_file():
        layer = _file_layer(root / "evolve.toml", root)
    else:
        layer = _file_layer(root / "pyproject.toml", root, table=("tool", "evolve"))
    return replace(layer, from_repository=True)


def _file_layer(file: Path, root: Path, table: tuple[str, ...] = ()) -> Layer:
    try:
        text = with_line_ends(Source.read(file).text) if file.is_file() else b""
        # Another tool's half-edited table is none of our business.
        raw: Any = tomllib.loads(text.decode()) if not table or table[-1].encode() in text else {}
    except ValueError as error:
        raise BadInput(f"Cannot read {file} as UTF-8 TOML: {error}. Correct it.") from None
    for key in table:
        raw = raw.get(key, {})
        if not isinstance(raw, dict):
            raise BadInput(f"`{'.'.join(table)}` in {file} must be a table.")
    return read_layer(str(file), raw, root, root)
