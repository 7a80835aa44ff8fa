"""How each language's projects are built and tested: one module per toolchain."""

import importlib
from dataclasses import replace
from pathlib import Path

from evolve_lsp.core.target import Target
from evolve_lsp.evaluate.toolchains.base import Toolchain
from evolve_lsp.syntax.languages import for_path

_CLASSES = {
    "python": "python.PythonToolchain",
    "javascript": "node.NodeToolchain",
    "typescript": "node.NodeToolchain",
    "tsx": "node.NodeToolchain",
    "go": "go.GoToolchain",
    "rust": "rust.RustToolchain",
    "c": "c_family.CFamilyToolchain",
    "cpp": "c_family.CFamilyToolchain",
    "java": "java.JavaToolchain",
    "csharp": "others_built.DotnetToolchain",
    "kotlin": "others_built.JvmToolchain",
    "scala": "others_built.JvmToolchain",
    "block": "plain.PlainToolchain",
    "prose": "plain.PlainToolchain",
}
_OTHERS = "others.OtherToolchain"


def toolchain_for(root: Path, target: Target, interpreter: str | None) -> Toolchain:
    """`interpreter` is the `python` setting."""
    if target.kind == "block" and (host := for_path(target.path)):
        target = replace(target, language=host.name)
    module, _, name = _CLASSES.get(target.language, _OTHERS).partition(".")
    kind: type[Toolchain] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    return kind(root, target, interpreter)
