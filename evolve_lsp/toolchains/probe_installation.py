"""Copies the probe's Python packages out as `evolve_probe`, and starts its driver."""

import shutil
from pathlib import Path

from evolve_lsp.core import process

_PACKAGES = ("protocol", "driver", "inputs", "values", "python", "isolation", "kernel")
_DRIVER = "import sys; sys.path.append(%a); from evolve_probe.driver.main import main; main()"


async def install_probe(python: str, tools: Path) -> None:
    """Copies the probe and compiles it, since it starts often and a sandbox forbids compiling."""
    if (tools / "evolve_probe").exists():
        return
    for name in _PACKAGES:
        shutil.copytree(process.PROBES / name, tools / "evolve_probe" / name)
    shutil.copy(process.PROBES / "__init__.py", tools / "evolve_probe")
    argv = [python, "-I", "-S", "-m", "compileall", "-q", "evolve_probe"]
    await process.run(argv, tools, process.Limits(seconds=60))


def driver_argv(python: str, tools: Path, request: Path, reply: Path) -> list[str]:
    return [python, "-I", "-S", "-c", _DRIVER % str(tools), str(request), str(reply)]
