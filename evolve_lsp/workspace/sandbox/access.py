"""Decides what a sandboxed command may see and change, whichever sandbox enforces it."""

import os
import pwd
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from evolve_lsp.workspace.sandbox import tools

ROOT = Path("/")
_SYSTEM = (
    "bin sbin lib lib32 lib64 libx32 usr etc opt nix gnu snap sys proc dev "
    "var/lib var/cache var/snap"
).split()
_CREDENTIALS = (
    ".ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .pypirc .npmrc .pgpass "
    ".anthropic .claude .claude.json .codex .password-store .vault-token "
    ".cargo/credentials .cargo/credentials.toml .m2/settings.xml .gradle/gradle.properties "
    ".gem/credentials .local/share/uv/credentials .cache/huggingface/token"
).split()
"""Paths below the home folder that stay hidden even when a folder above them is shown."""
_GPUS = ("nvidia*", "dri", "kfd", "dxg")
_MOST_LINKS = 40


@dataclass(frozen=True)
class SandboxOptions:
    mode: str = "auto"
    allow_network: bool = False
    writable: Sequence[str] = ()
    readable: Sequence[str] = ()


@dataclass(frozen=True)
class CommandPaths:
    """The paths that a command needs besides the system, the tools and what the settings name."""

    copy: Path
    workspace: Path
    temp: Path
    """The command's own temporary folder, which is emptied after it."""
    writable: Sequence[Path]
    readable: Sequence[Path]
    neighbours: Sequence[Path]
    """Related paths outside the workspace, read-only unless the settings make them writable."""
    dependencies: Sequence[Path]
    """Read-only folders, which are all of the workspace that its copy does not replace."""
    withheld: Sequence[Path]
    """Paths that are hidden, although they lie in a readable folder."""
    moved: Mapping[Path, Path]
    """Read-only files and folders, by the other path at which each must appear."""


class AccessMode(IntEnum):
    HIDDEN = 0
    READ = 1
    WRITE = 2


@dataclass(frozen=True)
class PathAccess:
    modes: dict[Path, AccessMode]
    """The access to each real path, outer ones first. Each holds down to the next entry."""
    links: dict[Path, str]
    """The links in hidden folders that lead to visible paths, with their destinations."""
    moved: dict[Path, Path]
    """Read-only files and folders, by the other path at which each must appear."""


def gpu_devices() -> list[Path]:
    return [path for name in _GPUS for path in sorted(Path("/dev").glob(name))]


def mode_at(modes: Mapping[Path, AccessMode], path: Path) -> AccessMode:
    return next((modes[each] for each in (path, *path.parents) if each in modes), AccessMode.READ)


class AccessPolicy:
    """Hides everything but the system's own folders, and what a command is known to need."""

    def __init__(self, options: SandboxOptions, scratch: Path) -> None:
        self.options = options
        self.home = Path.home().resolve()
        self.homes = {self.home}
        with suppress(KeyError):
            self.homes.add(Path(pwd.getpwuid(os.getuid()).pw_dir).resolve())
        self.homes -= {ROOT, *(ROOT / name for name in _SYSTEM)}
        self._hidden = [*_non_system_folders(ROOT), *self.homes, scratch.parent]
        self.hidden_or_above = {above for each in self._hidden for above in (each, *each.parents)}
        """The hidden folders and those above them, which no search path may make readable."""
        self._scratch = scratch
        self._cache: dict[object, PathAccess] = {}
        self._installed: dict[str, list[Path]] = {}
        """The folders that the programs on a `PATH` need, by that `PATH`."""

    def access(
        self, argv: Sequence[str], env: Mapping[str, str], needs: CommandPaths
    ) -> PathAccess:
        named = [path for path in tools.named_in(argv) if self._may_be_named(path, needs)]
        nearby = [path for path in (*named, *needs.neighbours) if not self._is_writable(path)]
        wanted = (*needs.readable, *needs.dependencies, *nearby, *tools.search_folders(env))
        key = (wanted, tuple(needs.writable), needs.copy)
        # The user works on meanwhile, and a file that has gone cannot be mounted or hidden.
        if key not in self._cache or not all(map(os.path.exists, self._cache[key].modes)):
            if (path := env.get("PATH", "")) not in self._installed:
                self._installed[path] = list(tools.installed(path, self.homes))
            self._cache[key] = self._access([*wanted, *self._installed[path]], needs)
        return self._cache[key]

    def _is_writable(self, path: Path) -> bool:
        return any(map(path.resolve().is_relative_to, _real(map(Path, self.options.writable))))

    def _may_be_named(self, path: Path, needs: CommandPaths) -> bool:
        """Whether naming a path in a command reveals it. The command may be a stranger's."""
        real = path.resolve()
        if any(map(real.is_relative_to, _real((self._scratch.parent, needs.workspace)))):
            return False
        is_at_home = any(map(real.is_relative_to, self.homes))
        return not path.name.startswith(".env") and (not is_at_home or tools.is_program(path))

    def _access(self, readable: list[Path], needs: CommandPaths) -> PathAccess:
        if self.options.allow_network:
            readable.append(Path("/etc/resolv.conf"))

        def outside_copy(paths: Iterable[Path]) -> list[Path]:
            return [path for path in _existing(paths) if not self.is_copied(path.resolve(), needs)]

        found = [one for one in outside_copy(readable) if one.resolve() not in self.hidden_or_above]
        given = outside_copy(map(Path, self.options.readable))
        opened = outside_copy([*needs.writable, *map(Path, self.options.writable)])
        modes = dict.fromkeys(_real([*self._hidden, needs.workspace]), AccessMode.HIDDEN)
        modes |= dict.fromkeys(_real(found), AccessMode.READ)
        modes |= dict.fromkeys(_real(self._secrets(found, needs)), AccessMode.HIDDEN)
        modes |= dict.fromkeys(_real(given), AccessMode.READ)
        modes |= dict.fromkeys(_real(opened), AccessMode.WRITE)
        kept: dict[Path, AccessMode] = {}
        for path in sorted(modes, key=lambda each: len(each.parts)):
            if modes[path] != mode_at(kept, path):
                kept[path] = modes[path]
        ways = (*found, *given, *opened, Path.home(), needs.workspace)
        links = {link: text for path in ways for link, text in _links_to(path)}
        links = {link: text for link, text in links.items() if not mode_at(kept, link.parent)}
        return PathAccess(kept, links, {**self._git_identity(kept), **needs.moved})

    def _git_identity(self, modes: Mapping[Path, AccessMode]) -> dict[Path, Path]:
        """Supplies a git identity for tests that commit, since the user's may hold a token."""
        location, stand_in = self.home / ".gitconfig", self._scratch / "gitconfig"
        if mode_at(modes, location) or not location.is_file():
            return {}
        stand_in.write_text("[user]\nname = evolve-lsp\nemail = evolve-lsp@example.invalid\n")
        return {location: stand_in}

    def is_copied(self, path: Path, needs: CommandPaths) -> bool:
        """Whether the copy takes the place of this path."""
        is_ours = path.is_relative_to(self._scratch) or path in needs.dependencies
        return path.is_relative_to(needs.workspace) and not is_ours

    def _secrets(self, shown: list[Path], needs: CommandPaths) -> Iterator[Path]:
        """Yields the paths to hide: credentials, and the `.env` files of the shown folders."""
        known = [home / name for home in self.homes for name in _CREDENTIALS]
        beside = [file for folder in shown for file in folder.glob(".env*") if file.is_file()]
        return _existing([*known, *beside, *needs.withheld])


def _non_system_folders(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        name = entry.relative_to(ROOT).as_posix()
        if any(each.startswith(f"{name}/") for each in _SYSTEM):
            yield from _non_system_folders(entry)
        elif name not in _SYSTEM and not entry.is_symlink() and entry.is_dir():
            yield entry


def _existing(paths: Iterable[Path]) -> Iterator[Path]:
    return (path for path in dict.fromkeys(paths) if os.access(path, os.F_OK))


def _real(paths: Iterable[Path]) -> Iterator[Path]:
    return (path.resolve() for path in _existing(paths))


def _links_to(path: Path) -> Iterator[tuple[Path, str]]:
    """Yields each link that is followed on the way to a path, with its destination."""
    location, rest, followed = ROOT, list(path.parts[1:]), 0
    while rest and followed < _MOST_LINKS:
        location = Path(os.path.normpath(location / rest.pop(0)))
        if location.is_symlink():
            yield location, str(text := location.readlink())
            location, followed = location.parent, followed + 1
            rest[:0] = text.parts
