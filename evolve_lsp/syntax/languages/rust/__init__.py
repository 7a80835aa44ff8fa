"""Rust."""

from evolve_lsp.syntax.generic.engine import language_of
from evolve_lsp.syntax.languages.rust.dialect import DIALECT

LANGUAGE = language_of(DIALECT, __name__)
