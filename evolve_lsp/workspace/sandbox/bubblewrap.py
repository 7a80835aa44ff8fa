"""Runs commands under bubblewrap, with the copy mounted at the workspace's own path."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from evolve_lsp.workspace.sandbox.access import AccessMode, AccessPolicy, CommandPaths, gpu_devices

_ISOLATION = ("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL")
_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")


class Bubblewrap:
    name = "bubblewrap"
    is_mounted = True
    """Whether commands find the copy at the workspace's own path."""
    remedy = (
        "It ran in the sandbox: if it needs the network, or reads or writes outside the project, "
        "set `allow-network`, `readable` or `writable`, or set `sandbox` to off."
    )
    hides_sockets = True
    """Whether local services, such as a database, are out of a command's reach."""
    gaps = ""
    """What the sandbox leaves open, as words to follow "It does not cover"."""

    def __init__(self, policy: AccessPolicy) -> None:
        self._policy = policy
        self._program = shutil.which("bwrap") or ""

    def self_test(self) -> list[str] | None:
        """Returns a command that passes if this sandbox works here, or None if it is absent."""
        argv = [self._program, *_ISOLATION, "--unshare-net", *_SYSTEM, "--", "/bin/sh", "-c", ":"]
        return argv if self._program else None

    def wrap(
        self, argv: Sequence[str], env: Mapping[str, str], needs: CommandPaths
    ) -> tuple[list[str], dict[str, str]]:
        access, workspace = self._policy.access(argv, env, needs), needs.workspace
        home = self._policy.home
        mounts: dict[Path, tuple[str, ...]] = {home: ("--dir",)} if home.exists() else {}
        mounts |= {path: _mount(path, mode) for path, mode in access.modes.items()}
        mounts |= {link: ("--symlink", text) for link, text in access.links.items()}
        mounts = {path: how for path, how in mounts.items() if not self._is_in_copy(path, needs)}
        mounts[workspace] = ("--bind", str(needs.copy))
        mounts |= {location: ("--ro-bind", str(path)) for location, path in access.moved.items()}
        # A later mount covers an earlier one, so the outer ones come first.
        locations = sorted(mounts, key=lambda location: len(location.parts))
        arguments = [word for location in locations for word in (*mounts[location], str(location))]
        network = () if self._policy.options.allow_network else ("--unshare-net",)
        gpus = [word for path in map(str, gpu_devices()) for word in ("--dev-bind", path, path)]
        head = [self._program, *_ISOLATION, *network, *_SYSTEM, *gpus, *arguments]
        return [*head, "--chdir", str(workspace), "--", *argv], dict(env)

    def _is_in_copy(self, path: Path, needs: CommandPaths) -> bool:
        """Whether the copy covers a path. A dependency is mounted only on an empty folder."""
        if path in needs.dependencies and path.is_relative_to(needs.workspace):
            in_copy = needs.copy / path.relative_to(needs.workspace)
            return not in_copy.is_dir() or any(in_copy.iterdir())
        return self._policy.is_copied(path, needs)


def _mount(path: Path, mode: AccessMode) -> tuple[str, ...]:
    if mode is AccessMode.HIDDEN:
        return ("--tmpfs",) if path.is_dir() else ("--ro-bind", os.devnull)
    return ("--bind" if mode is AccessMode.WRITE else "--ro-bind", str(path))
