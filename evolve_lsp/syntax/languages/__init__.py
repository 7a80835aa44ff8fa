"""The registry of languages. Each is imported on first use, so that it costs no other anything."""

import re
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import PurePosixPath
from typing import cast

from evolve_lsp.core.target import Target
from evolve_lsp.syntax.language import Language, ParsedLanguage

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

_HOMES = {
    "python": ("python", "PYTHON"),
    "typescript": ("javascript", "TYPESCRIPT"),
    "tsx": ("javascript", "TSX"),
}
_ONLY_IN_CPP = re.compile(
    rb"^[ \t]*(?:template\s*<|namespace(?:\s+[\w:]+)?\s*\{|namespace \w+ _|using\s+\w+[ :]"
    rb"|class\s+\w+[\w\s]*[:{;]|(?:public|private|protected):|constexpr\s|#\s*include\s*<\w+>)"
    rb"|^[^/*\"\r\n]*\w::[\w~]",
    re.MULTILINE,
)
_MARKERS = "put comments that say EVOLVE-BLOCK-START and EVOLVE-BLOCK-END round the lines to evolve"


@cache
def named(name: str) -> Language:
    if name in _EXTRA:
        return cast(Language, import_module(f"{__name__}.others").language(name))
    module, attribute = _HOMES.get(name, (name, "LANGUAGE"))
    return cast(Language, getattr(import_module(f"{__name__}.{module}"), attribute))


def for_path(path: str, text: bytes = b"") -> ParsedLanguage | None:
    """A header is C unless its `text` shows that it is C++."""
    suffix = PurePosixPath(path).suffix
    if suffix in (".C", ".H") or (suffix == ".h" and _ONLY_IN_CPP.search(text)):
        suffix = ".cpp"
    name = SUFFIXES.get(suffix.lower())
    if name is None or (name in _EXTRA and not _has_extra()):
        return None
    return cast(ParsedLanguage, named(name))


def is_prose(path: str) -> bool:
    """Whether the file's name says that it is Markdown or plain text."""
    file = PurePosixPath(path.lower())
    return file.suffix in PROSE_SUFFIXES and file.name != "cmakelists.txt"


def for_target(target: Target) -> Language:
    return named(target.language)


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
