"""Ruby, C#, PHP, Kotlin, Scala, Julia, R and Bash, whose grammars come with an optional extra."""

from dataclasses import replace
from functools import partial
from importlib import import_module

from evolve_lsp.syntax.generic.engine import language_of
from evolve_lsp.syntax.language import Language
from evolve_lsp.syntax.languages.others import canary, context
from evolve_lsp.syntax.languages.others.description import Description


def language(name: str) -> Language:
    described: Description = import_module(f"{__name__}.{name}").DESCRIPTION
    made = language_of(
        described.dialect,
        __name__,
        canary=partial(canary.canary, described),
        surroundings=partial(context.surroundings, described),
        project_imports=partial(context.project_imports, name, described),
        is_standard=described.packages.is_standard,
    )
    return replace(made, imported_packages=partial(context.imported_packages, described))
