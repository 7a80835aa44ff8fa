"""What the benchmarks share: the installed command, and how it is started and weighed."""

import subprocess
import sys
from pathlib import Path

from evolve_lsp.core import limits, process

COMMAND = Path(sys.executable).with_name("evolve-lsp")
TOOLS = Path(__file__).parents[1] / ".tools"


def clean_environment(folder: Path) -> dict[str, str]:
    """With no keys, and a home and a temporary folder inside `folder`."""
    env = process.child_environment()
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    for name in ("HOME", "TMPDIR"):
        (folder / name.lower()).mkdir(exist_ok=True)
        env[name] = str(folder / name.lower())
    return env


def resident(pid: int) -> int:
    listed = subprocess.run(["ps", "-o", "rss=", "-p", str(pid)], capture_output=True, check=False)
    return int(listed.stdout.strip() or 0) * limits.KB
