"""Runs commands under bubblewrap, with the copy in the project's own place."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evolve_lsp.core import process
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.text import one_line

REMEDY = (
    "It ran in the sandbox: if it needs the network or writes outside the project, set "
    "`allow-network` or `writable`, or set `sandbox` to off."
)
_PRIVATE = ("/tmp", "/run", "/var/tmp")
_SECRETS = (
    ".ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .pypirc .npmrc .pgpass .env "
    ".anthropic .claude .claude.json .codex .config .password-store .mozilla .vault-token "
    ".terraform.d .cargo/credentials .cargo/credentials.toml .m2/settings.xml "
    ".gradle .gradle/gradle.properties .cache/huggingface/token .local/share/keyrings "
    ".bash_history .zsh_history .python_history .bashrc .zshrc .zshenv .profile .bash_profile"
).split()
_ISOLATION = ("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL")
_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
_ABSOLUTE_PATH = re.compile(r"(?<![\w.~}-])/[^\s\"';&|<>():=]+")


@dataclass(frozen=True)
class SandboxOptions:
    mode: str = "auto"
    allow_network: bool = False
    writable: Sequence[str] = ()


@dataclass(frozen=True)
class Mounts:
    """What a command sees besides the system, which is read-only."""

    copy: Path
    workspace: Path
    writable: Sequence[Path]
    readable: Sequence[Path]
    """Kept visible, also inside what is private, hidden or covered by the copy."""
    moved: Mapping[Path, Path]
    """Read-only, by where each appears."""


class Sandbox:
    def __init__(self, program: str, options: SandboxOptions, scratch: Path) -> None:
        self._program = program
        self._options = options
        secrets = (Path.home() / name for name in _SECRETS)
        hidden = [*map(Path, _PRIVATE), scratch.parent, *secrets]
        self._hidden = list(dict.fromkeys(path.resolve() for path in hidden if path.exists()))

    def wrap(self, argv: Sequence[str], env: Mapping[str, str], mounts: Mounts) -> list[str]:
        workspace = mounts.workspace
        searched = (part for name in ("PATH", "PYTHONPATH") for part in _split(env.get(name, "")))
        named = _ABSOLUTE_PATH.findall(" ".join(argv))
        if self._options.allow_network:
            named.append(os.path.realpath("/etc/resolv.conf"))
        outside = [path for path in _existing([*searched, *named]) if self._is_merely_private(path)]
        outside = [path for path in outside if not path.is_relative_to(workspace)]
        # A later mount covers an earlier one, so the outer ones come first.
        layers = [(path, ("--tmpfs",) if path.is_dir() else _EMPTY) for path in self._hidden]
        layers += [
            (path, ("--ro-bind", str(path))) for path in _existing(mounts.readable) + outside
        ]
        layers += [(place, ("--ro-bind", str(path))) for place, path in mounts.moved.items()]
        opened = _existing(self._options.writable)
        layers += [(path, ("--bind", str(path))) for path in (*mounts.writable, *opened)]
        layers = [layer for layer in layers if not _is_in_copy(layer[0], mounts)]
        layers.append((workspace, ("--bind", str(mounts.copy))))
        layers = sorted(dict.fromkeys(layers), key=lambda layer: len(layer[0].parts))
        network = () if self._options.allow_network else ("--unshare-net",)
        arguments = [word for place, how in layers for word in (*how, str(place))]
        head = [self._program, *_ISOLATION, *network, *_SYSTEM, *arguments]
        return [*head, "--chdir", str(workspace), "--", *argv]

    def stand_in_home(self, place: Path) -> None:
        """Makes a home folder in which a command can create things. What is there is linked."""
        home = Path.home()
        is_visible = not any(home.resolve().is_relative_to(one) for one in self._hidden)
        for folder in (".cache", "."):
            (place / folder).mkdir(parents=True, exist_ok=True)
            for entry in (home / folder).glob("*") if is_visible else ():
                with suppress(FileExistsError):
                    (place / folder / entry.name).symlink_to(entry)

    def _is_merely_private(self, path: Path) -> bool:
        """Whether it lies below a temporary folder, which is hidden for tidiness alone."""
        covers = [hidden for hidden in self._hidden if path.is_relative_to(hidden)]
        is_tool = path.name == "bin"
        return (
            bool(covers)
            and path not in covers
            and (is_tool or set(map(str, covers)) <= {*_PRIVATE})
        )


_EMPTY = ("--ro-bind", os.devnull)


def _split(paths: str) -> list[str]:
    return [part for part in paths.split(os.pathsep) if part.startswith("/")]


def _existing(paths: Iterable[str | Path]) -> list[Path]:
    # A word of a command may be too long for a path, at which pathlib raises.
    return [Path(os.path.realpath(path)) for path in paths if os.access(path, os.F_OK)]


def _is_in_copy(path: Path, mounts: Mounts) -> bool:
    """The copy has its own version of all in the workspace but its linked dependencies."""
    if not path.is_relative_to(mounts.workspace):
        return False
    twin = mounts.copy / path.relative_to(mounts.workspace)
    return not (path in mounts.readable and twin.is_dir() and not any(twin.iterdir()))


async def open_sandbox(options: SandboxOptions, scratch: Path) -> tuple[Sandbox | None, str | None]:
    """The sandbox, or a warning that there is none."""
    if options.mode == "off":
        return None, _no_sandbox("`sandbox` is off")
    if missing := [path for path in options.writable if not os.access(path, os.F_OK)]:
        raise BadInput(f"`writable` names {missing[0]}, which does not exist. Create it first.")
    program = shutil.which("bwrap")
    problem = "bubblewrap is not installed"
    if program:
        argv = [program, *_ISOLATION, "--unshare-net", *_SYSTEM, "--", "/bin/sh", "-c", ":"]
        trial = await process.run(argv, scratch, process.Limits(seconds=30))
        if trial.ok:
            return Sandbox(program, options, scratch), None
        problem = f"bubblewrap does not work here ({one_line(trial.output or trial.ending)})"
    if options.mode == "required":
        raise BadInput(
            f"`sandbox` is required, but {problem}. Install or repair it, or set `sandbox` to auto."
        )
    return None, _no_sandbox(problem)


def _no_sandbox(why: str) -> str:
    return (
        f"Rewrites run in a plain copy, since {why}. That is no security sandbox, and links "
        "such as .venv can be written through."
    )
