"""The registry of languages. A language costs nothing until one of its parts is first used.

A language's package has a module `dialect`, which holds the dialect under the language's name in
capitals, and a module `context` with an `INDEX`.
"""

import re
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from evolve_lsp.core.target import Target

if TYPE_CHECKING:
    from evolve_lsp.core.snapshot import Snapshot
    from evolve_lsp.syntax.generic.context_project import CodeIndex
    from evolve_lsp.syntax.generic.dialect import Dialect

_MAIN = {
    "python": ".py .pyw",
    "javascript": ".js .mjs .cjs .jsx",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "c": ".c .h",
    "cpp": ".cpp .cc .cxx .c++ .hpp .hh .hxx .h++ .ipp .tpp .tcc .inl",
    "java": ".java",
}
_EXTRA = {
    "ruby": ".rb",
    "csharp": ".cs",
    "php": ".php",
    "kotlin": ".kt .kts",
    "scala": ".scala .sc",
    "julia": ".jl",
    "r": ".r",
    "bash": ".sh .bash",
}
SUFFIXES = {suffix: name for name, each in (_MAIN | _EXTRA).items() for suffix in each.split()}
"""The name of each suffix's language."""
PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".mdc", ".txt", ".text", ".rst", ".prompt")

_PACKAGES = {"typescript": "javascript", "tsx": "javascript", "cpp": "c"}
_ONLY_IN_CPP = re.compile(
    rb"^[ \t]*(?:template\s*<|namespace(?:\s+[\w:]+)?\s*\{|namespace \w+ _|using\s+\w+[ :]"
    rb"|class\s+\w+[\w\s]*[:{;]|(?:public|private|protected):|constexpr\s|#\s*include\s*<\w+>)"
    rb"|^[^/*\"\r\n]*\w::[\w~]",
    re.MULTILINE,
)
_MARKERS = "put comments that say EVOLVE-BLOCK-START and EVOLVE-BLOCK-END round the lines to evolve"


def _module_name(language: str, part: str) -> str:
    package = "others" if language in _EXTRA else _PACKAGES.get(language, language)
    return f"{__name__}.{package}.{part}"


@cache
def named(name: str) -> "Dialect":
    module = import_module(_module_name(name, name if name in _EXTRA else "dialect"))
    found: Dialect = getattr(module, name.upper())
    return found


def index_of(dialect: "Dialect", snapshot: "Snapshot", home: str = "") -> "CodeIndex":
    """The index of a project's files in one language. `home` is the target's path."""
    index: type[CodeIndex] = import_module(_module_name(dialect.name, "context")).INDEX
    return index(dialect, snapshot, home)


def for_path(path: str, text: bytes = b"") -> "Dialect | None":
    """The dialect of a file. A header is C unless its `text` shows that it is C++."""
    suffix = PurePosixPath(path).suffix
    if suffix in (".C", ".H") or (suffix == ".h" and _ONLY_IN_CPP.search(text)):
        suffix = ".cpp"
    name = SUFFIXES.get(suffix.lower())
    if name is None or (name in _EXTRA and not _has_extra()):
        return None
    return named(name)


def related_suffixes(language: str) -> tuple[str, ...]:
    """The suffixes of the files that can use one in this language."""
    package = _PACKAGES.get(language, language)
    return tuple(end for end, name in SUFFIXES.items() if _PACKAGES.get(name, name) == package)


def is_prose(path: str) -> bool:
    """Whether the file's name says that it is Markdown or plain text."""
    file = PurePosixPath(path.lower())
    return file.suffix in PROSE_SUFFIXES and file.name != "cmakelists.txt"


def for_target(target: Target) -> "Dialect | None":
    """The dialect of a function or class. A block has none."""
    return None if target.language in ("block", "prose") else named(target.language)


def unsupported(path: str) -> str:
    """What to tell the user of a file for which `for_path` has no language."""
    if SUFFIXES.get(PurePosixPath(path).suffix.lower()) in _EXTRA:
        return (
            f"{path} needs the `languages` extra, which runs on Python 3.12 or older. "
            f"Install evolve-lsp[languages], or {_MARKERS}."
        )
    return f"{path} is not in a supported language. To evolve part of it, {_MARKERS}."


def _has_extra() -> bool:
    return find_spec("tree_sitter_languages") is not None
