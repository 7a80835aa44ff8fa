"""Runs commands under Landlock, which needs no user namespace and so can mount nothing."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from evolve_lsp.core import process
from evolve_lsp.probes.kernel import landlock
from evolve_lsp.workspace.sandbox.access import (
    ROOT,
    AccessMode,
    AccessPolicy,
    CommandPaths,
    PathAccess,
    gpu_devices,
    mode_at,
)

_LAUNCHER = "import sys; sys.path.append(%a); from kernel.launch import main; main()"
_DEVICES = "null zero full random urandom tty ptmx pts shm".split()


class Landlock:
    name = "Landlock"
    is_mounted = False
    remedy = (
        "It ran in the sandbox (Landlock), which has no network, not even loopback, and no /tmp "
        "but TMPDIR: if it needs those, or reads or writes outside the project's copy, set "
        "`allow-network`, `readable` or `writable`, or set `sandbox` to off."
    )

    def __init__(self, policy: AccessPolicy) -> None:
        self._policy = policy
        self._launcher = [sys.executable, "-I", "-S", "-c", _LAUNCHER % str(process.PROBES)]

    @property
    def hides_sockets(self) -> bool:
        return landlock.version() >= landlock.CONNECT_SINCE

    @property
    def gaps(self) -> str:
        gaps = ["files' modes and times", "/dev/shm"]
        gaps += ["signals to your other processes"] * (landlock.version() < landlock.SCOPES_SINCE)
        gaps += ["Unix sockets"] * (not self.hides_sockets)
        return f"{', '.join(gaps[:-1])} or {gaps[-1]}"

    def self_test(self) -> list[str]:
        return [*self._launcher, "offline", "read:/", "--", "/bin/sh", "-c", ":"]

    def wrap(
        self, argv: Sequence[str], env: Mapping[str, str], needs: CommandPaths
    ) -> tuple[list[str], dict[str, str]]:
        access = self._policy.access(argv, env, needs)
        devices = [path for name in _DEVICES for path in Path("/dev").glob(name)] + gpu_devices()
        # The right to list a folder would also show the names in the home folder below it.
        unlisted = {f"list:{path}" for path in self._policy.hidden_or_above}
        shown = _grants(access.modes | {Path("/dev"): AccessMode.HIDDEN}, ROOT, AccessMode.READ)
        grants = [
            *(grant for grant in shown if grant not in unlisted),
            *(f"read:{path}" for path in access.moved.values()),
            *(f"write:{path}" for path in (needs.copy, *devices)),
            # Python lists the workspace for a module before its import is redirected to the copy.
            f"list:{needs.workspace}",
        ]
        network = "online" if self._policy.options.allow_network else "offline"
        launcher = [*self._launcher, network, *grants, "--", *argv]
        if access.modes.get(self._policy.home):
            return launcher, dict(env)
        # Tools cope with a settings file that is absent, but fail at one that is refused.
        home = needs.temp / "home"
        _link_visible_files(self._policy.home, home, access)
        redirected = self._redirected_variables(env, home, access, needs.workspace)
        return launcher, {**env, **redirected, "HOME": str(home)}

    def _redirected_variables(
        self, env: Mapping[str, str], new_home: Path, access: PathAccess, workspace: Path
    ) -> dict[str, str]:
        """Returns the variables that name a hidden path at home, moved into the new home."""
        paths = {
            name: Path(os.path.realpath(value))
            for name, value in env.items()
            if value.startswith("/") and os.pathsep not in value
        }
        return {
            name: str(new_home / path.relative_to(home))
            for name, path in paths.items()
            for home in self._policy.homes
            if path.is_relative_to(home)
            and not (mode_at(access.modes, path) or path.is_relative_to(workspace))
        }


def _link_visible_files(home: Path, new_home: Path, access: PathAccess) -> None:
    """Fills a new home folder with links to what a command may see of the real one."""
    visible = {path: path for path, mode in access.modes.items() if mode}
    visible |= {link: link for link in access.links} | access.moved
    new_home.mkdir(exist_ok=True)
    linked: list[Path] = []
    for path in sorted(visible, key=lambda each: len(each.parts)):
        if path.is_relative_to(home) and not any(map(path.is_relative_to, linked)):
            link = new_home / path.relative_to(home)
            link.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                link.symlink_to(visible[path])
            linked.append(path)


def _grants(modes: Mapping[Path, AccessMode], path: Path, mode: AccessMode) -> Iterator[str]:
    """Yields Landlock's rules. A rule covers a whole tree, so one with hidden parts is split."""
    mode = modes.get(path, mode)
    below = {each: how for each, how in modes.items() if each != path and each.is_relative_to(path)}
    if mode is AccessMode.WRITE:
        yield f"write:{path}"
    elif mode is AccessMode.READ and AccessMode.HIDDEN in below.values():
        yield f"list:{path}"
        with suppress(OSError):
            for entry in list(os.scandir(path)):
                if not entry.is_symlink():
                    yield from _grants(below, Path(entry.path), mode)
    else:
        yield from [f"read:{path}"] if mode else []
        for each in below:
            if below.keys().isdisjoint(each.parents):
                yield from _grants(below, each, mode)
