"""A real small disk: a tmpfs in a mount namespace, which the commands under test then enter."""

import errno
import shlex
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests import support


class Disk:
    def __init__(self, path, holder):
        self.path, self._holder = path, holder
        self.enter = ["nsenter", f"--target={holder}", "-U", "-m", "--preserve-credentials"]

    def seen(self, path):
        """Where this process, which is outside the namespace, finds a path."""
        is_inside = path.is_relative_to(self.path)
        return Path(f"/proc/{self._holder}/root{path}") if is_inside else path

    def fill(self, leaving=0):
        with self.seen(self.path / "filler").open("ab", buffering=0) as filler:
            with pytest.raises(OSError) as full:
                while True:
                    filler.write(bytes(1 << 16))
            assert full.value.errno == errno.ENOSPC
            filler.truncate(max(0, filler.tell() - leaving))

    def free(self):
        self.seen(self.path / "filler").unlink()

    @contextmanager
    def read_only(self):
        remount = [*self.enter, "mount", "--options-source=disable", self.path, "-o"]
        subprocess.run([*remount, "remount,bind,ro"], check=True)
        yield
        subprocess.run([*remount, "remount,bind,rw"], check=True)


@contextmanager
def small_disk(path, monkeypatch, size="16m"):
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("needs unshare and nsenter")
    path.mkdir()
    mount = f'mount -t tmpfs -o size={size} tmpfs "$0" && echo mounted && exec cat'
    argv = [shutil.which("unshare"), "-rm", "sh", "-c", mount, path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # Without the test's HOME, so that it does not count as a process left behind.
    with subprocess.Popen(argv, env={"PATH": "/usr/bin:/bin"}, **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs user namespaces")
        disk, script = Disk(path, holder.pid), path.with_name("enter")
        inside = shlex.join([*disk.enter, "sh", "-c", 'cd "$0" && exec "$@"'])
        command = shlex.quote(support.COMMAND)
        script.write_text(f'#!/bin/sh\nexec {inside} "$PWD" {command} "$@"\n')
        script.chmod(0o755)
        monkeypatch.setattr(support, "COMMAND", str(script))
        yield disk
