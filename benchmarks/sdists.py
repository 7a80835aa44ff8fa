"""Fetches public packages' source distributions from PyPI, and keeps them out of git."""

import subprocess
import sys
import tarfile
from pathlib import Path

from benchmarks.machine import TOOLS

_CACHE = TOOLS / "sdists"


def pip(*arguments: str | Path) -> None:
    done = subprocess.run([sys.executable, "-m", "pip", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"pip failed:\n{done.stderr}")


def unpack(name: str, version: str, folder: Path) -> Path:
    """Returns the root of a fresh copy of that release, inside `folder`."""
    cache = _CACHE / f"{name}-{version}"
    if not any(cache.glob("*.tar.gz")):
        pip("download", "--no-deps", "--no-binary", name, "-d", cache, f"{name}=={version}")
    with tarfile.open(next(cache.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
        return folder / Path(archive.getnames()[0]).parts[0]
