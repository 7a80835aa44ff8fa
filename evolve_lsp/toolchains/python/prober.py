"""Starts the probe for Python, in the project's own interpreter."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evolve_lsp.probes.protocol.commands import PythonRuntime, VersionFile
from evolve_lsp.toolchains.probe_installation import driver_argv, install_probe

_STUB = b"""__import__("sys").path.append(%a)
__import__("evolve_probe.python.stub").python.stub.%b
"""


@dataclass(frozen=True)
class PythonProber:
    python: str
    tools: Path
    path: str
    import_root: str
    """The folder from which the target's module is imported, relative to the workspace."""
    module: str

    async def install_probe(self) -> None:
        await install_probe(self.python, self.tools)

    def probe_stubs(self, folder: Path, versions: Sequence[VersionFile]) -> dict[str, bytes]:
        config = str(folder / "default.config")
        calls = {p: b"load_other(globals(), %a, %a)" % (config, p) for p in versions[0]["others"]}
        calls[self.path] = b"load(globals(), %a)" % config
        return {path: _STUB % (str(self.tools), call) for path, call in calls.items()}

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
