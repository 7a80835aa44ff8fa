"""Installs the skill for a coding agent, and says how to register the MCP server with it."""

import hashlib
import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.git import git_root
from evolve_lsp.core.model_catalogue import KEY_VARIABLES
from evolve_lsp.core.text import with_line_ends

NAME = "evolve-lsp"
_PACKAGE = Path(__file__).parents[1]
_DIGEST_FILE = ".installed"
"""A file with the installed skill's digest, which tells an old version from an edited one."""
_PROVIDERS = (*chain(*KEY_VARIABLES.values()), "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL")
_PASSED_ON = (*_PROVIDERS, "VIRTUAL_ENV", "XDG_CONFIG_HOME")
"""The variables that Codex must pass to the server. A key must not go without its address."""


@dataclass(frozen=True)
class CodingAgent:
    folder: str
    """The folder that holds `skills/`, both in the home folder and in a project."""
    variable: str | None
    """The environment variable that overrides `folder` in the home folder."""
    registration: Callable[[Path | None], str]

    def skill_file(self, project: Path | None) -> Path:
        moved = _folder_in(self.variable) if self.variable and not project else None
        return (moved or (project or Path.home()) / self.folder) / "skills" / NAME / "SKILL.md"


def _folder_in(variable: str) -> Path | None:
    value = os.environ.get(variable, "").strip()
    return Path(os.path.expanduser(value)).absolute() if value else None  # noqa: PTH111


def _server_argv(project: Path | None) -> list[str]:
    """Returns the server's argv. A project's entry is shared, so it has no absolute path."""
    if project:
        return [NAME, "mcp"]
    # An agent's PATH need not have the environment that we were installed in.
    script = shutil.which(NAME, path=Path(sys.executable).parent)
    return [script, "mcp"] if script else [sys.executable, "-P", "-m", "evolve_lsp", "mcp"]


def _for_claude_code(project: Path | None) -> str:
    scope = "project" if project else "user"
    command = f"claude mcp add --transport stdio --scope {scope} {NAME} -- "
    return f"To register the MCP server, run:\n\n{command}{shlex.join(_server_argv(project))}"


def _for_codex(project: Path | None) -> str:
    home = project / ".codex" if project else _folder_in("CODEX_HOME") or Path.home() / ".codex"
    program, *arguments = _server_argv(project)
    table = (
        f"[mcp_servers.{NAME}]\n"
        f"command = {json.dumps(program, ensure_ascii=False)}\n"
        f"args = {json.dumps(arguments)}\n"
        f"env_vars = {json.dumps(_PASSED_ON)}\n"
        "startup_timeout_sec = 30\n"
        "tool_timeout_sec = 600"
    )
    text = f"To register the MCP server, add this to {home / 'config.toml'}:\n\n{table}"
    command = f"codex mcp add {NAME} -- {shlex.join([program, *arguments])}"
    shortcut = f"Or, with no key passed on and a minute for each check, run:\n\n{command}"
    return text if project else f"{text}\n\n{shortcut}"


AGENTS = {
    "claude-code": CodingAgent(".claude", "CLAUDE_CONFIG_DIR", _for_claude_code),
    "codex": CodingAgent(".agents", None, _for_codex),
}


def project_of(cwd: Path) -> Path:
    """Returns the repository's top folder, where agents look. A home folder in git is ignored."""
    top = git_root(cwd)
    return top if top and not Path.home().resolve().is_relative_to(top) else cwd


def text() -> bytes:
    """Returns the skill's text. A wheel has it inside the package, and a clone beside it."""
    folder = _PACKAGE if (_PACKAGE / "skills").is_dir() else _PACKAGE.parent
    return (folder / "skills" / NAME / "SKILL.md").read_bytes()


def install(file: Path, *, force: bool) -> str:
    """Writes the skill, and returns "installed", "updated" or "up to date"."""
    new, digest_file = text(), file.with_name(_DIGEST_FILE)
    try:
        old = file.read_bytes() if file.exists() else None
        if old is not None and _digest(old) == _digest(new):
            return "up to date"
        if old is not None and not force and _digest(old) != _installed_digest(digest_file):
            problem = f"{file} differs from what evolve-lsp wrote, and was left alone."
            raise BadInput(f"{problem} Give --force to replace it.")
        file.parent.mkdir(parents=True, exist_ok=True)
        _replace(file, new)
        _replace(digest_file, _digest(new) + b"\n")
    except OSError as error:
        remedy = "Make room for it, or choose another --scope."
        raise BadInput(f"Cannot write {file}: {error.strerror}. {remedy}") from None
    return "installed" if old is None else "updated"


def _digest(skill: bytes) -> bytes:
    return hashlib.sha256(with_line_ends(skill)).hexdigest().encode()


def _installed_digest(digest_file: Path) -> bytes | None:
    with suppress(OSError):
        return digest_file.read_bytes().strip()
    return None


def _replace(file: Path, data: bytes) -> None:
    """Replaces a file by a rename, which is atomic and never writes through a link."""
    staged = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        with staged.open("xb") as output:
            output.write(data)
        staged.replace(file)
    finally:
        staged.unlink(missing_ok=True)
