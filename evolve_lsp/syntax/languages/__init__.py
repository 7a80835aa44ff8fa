"""The registry of languages."""

from pathlib import PurePosixPath

from evolve_lsp.core.target import Target
from evolve_lsp.syntax.language import Language
from evolve_lsp.syntax.languages.python import PYTHON

LANGUAGES = {language.name: language for language in (PYTHON,)}
SUFFIXES = {suffix: language for language in LANGUAGES.values() for suffix in language.suffixes}


def for_path(path: str) -> Language | None:
    return SUFFIXES.get(PurePosixPath(path).suffix.lower())


def for_target(target: Target) -> Language:
    return LANGUAGES[target.language]
