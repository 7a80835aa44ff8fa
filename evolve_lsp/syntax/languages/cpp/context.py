"""The context of a C++ target. It is found as in C, with `.h` files read as C++."""

from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.syntax.language import Surroundings
from evolve_lsp.syntax.languages.c import context
from evolve_lsp.syntax.languages.c.context import is_standard, project_imports

__all__ = ["is_standard", "project_imports", "surroundings"]


def surroundings(snapshot: Snapshot, target: Target) -> Surroundings:
    return context.surroundings(snapshot, target, is_cpp=True)
