"""What each of these languages says of itself, and how its grammar is loaded."""

import ctypes
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import tree_sitter
from tree_sitter import Node

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.text import Edit, decode
from evolve_lsp.syntax.generic.context_file import Vocabulary
from evolve_lsp.syntax.generic.dialect import Dialect

_CAPSULE = b"tree_sitter.Language"
"""A capsule does not copy its name, so this must outlive it."""


@dataclass(frozen=True)
class Packages:
    """The groups of a pattern hold names, or lists of them with commas between."""

    used: re.Pattern[bytes] | None = None
    package_of: Callable[[str], str] = lambda name: name
    """Empty for a name that needs no package."""
    standard: str = ""
    """With spaces between them."""
    own: re.Pattern[bytes] | None = None
    """What a source file declares, for others to import."""
    own_file: re.Pattern[str] | None = None
    """The same, from a file's path."""
    manifests: dict[str, re.Pattern[bytes]] = field(default_factory=dict)
    """What a project depends on, by how the name of the file ends."""

    def is_standard(self, package: str) -> bool:
        return package in self.standard.split()

    def found(self, pattern: re.Pattern[bytes] | None, text: bytes) -> set[str]:
        matches = pattern.finditer(text) if pattern else ()
        lists = (decode(group) for match in matches for group in match.groups() if group)
        return {self.package_of(name.strip()) for each in lists for name in each.split(",")} - {""}


@dataclass(frozen=True)
class Description:
    dialect: Dialect
    vocabulary: Vocabulary
    """Without the definitions and constants, which the dialect knows."""
    packages: Packages
    plant: Callable[[Node, Node, str], Iterable[Edit]]
    """Makes a function, given with its body, create the file at a path and then fail."""


def bundled(name: str) -> Callable[[], tree_sitter.Language]:
    """The package's own loader predates this tree-sitter, but its library of grammars works.

    It has no wheel past Python 3.12 and its grammars date from 2024, so it is optional, and the
    main languages use their own wheels.
    """

    @cache
    def load() -> tree_sitter.Language:
        spec = find_spec("tree_sitter_languages")
        try:
            library = ctypes.CDLL(str(Path((spec and spec.origin) or "").with_name("languages.so")))
            entry = library[f"tree_sitter_{name}"]
        except (OSError, ValueError, AttributeError) as error:
            raise BadInput(
                f"The grammar {name} cannot be loaded ({error}). Reinstall evolve-lsp[languages]."
            ) from None
        entry.restype = ctypes.c_void_p
        types = (ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        capsule = ctypes.PYFUNCTYPE(*types)(("PyCapsule_New", ctypes.pythonapi))
        return tree_sitter.Language(capsule(entry(), _CAPSULE, None))

    return load
