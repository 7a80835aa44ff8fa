"""Starts the probe for Python, in the project's own interpreter."""

import os
from dataclasses import dataclass
from pathlib import Path

from evolve_lsp.probes.protocol.commands import PythonRuntime
from evolve_lsp.toolchains.probe_installation import driver_argv, install_probe

_STUB = b"""__import__("sys").path.append(%a)
__import__("evolve_probe.python.stub").python.stub.load(globals(), %a)
"""


@dataclass(frozen=True)
class PythonProber:
    python: str
    tools: Path
    import_root: str
    """The folder from which the target's module is imported, relative to the workspace."""
    module: str

    async def install_probe(self) -> None:
        await install_probe(self.python, self.tools)

    def probe_stub(self, folder: Path) -> bytes:
        return _STUB % (str(self.tools), str(folder / "default.config"))

    def probe_argv(self, request: Path, reply: Path) -> list[str]:
        return driver_argv(self.python, self.tools, request, reply)

    def probe_runtime(self, root: Path) -> PythonRuntime:
        return {
            "language": "python",
            "program": self.python,
            "tools": str(self.tools),
            "module": self.module,
            "import_root": os.path.normpath(root / self.import_root),
        }
