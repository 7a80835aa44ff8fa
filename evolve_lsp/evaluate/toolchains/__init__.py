"""How each language's projects are built and tested: one module per language."""

from collections.abc import Callable
from pathlib import Path

from evolve_lsp.core.target import Target
from evolve_lsp.evaluate.toolchains.base import Toolchain
from evolve_lsp.evaluate.toolchains.python import PythonToolchain

_TOOLCHAINS: dict[str, Callable[[Path, str, str | None], Toolchain]] = {
    "python": PythonToolchain,
}


def toolchain_for(root: Path, target: Target, interpreter: str | None) -> Toolchain:
    return _TOOLCHAINS[target.language](root, target.path, interpreter)
