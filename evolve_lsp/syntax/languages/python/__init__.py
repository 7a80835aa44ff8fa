"""Python, in any version from 3.9 on, whichever one we run in ourselves."""

from evolve_lsp.syntax.language import ParsedLanguage
from evolve_lsp.syntax.languages.python import (
    canary,
    context,
    definitions,
    fragments,
    grammar,
    imports,
    project,
    shapes,
    splice,
    verbatim,
)

PYTHON = ParsedLanguage(
    name="python",
    fence_names=("python", "py", "python3", "py3"),
    grammar=grammar.grammar,
    definitions=definitions.definitions,
    signature=definitions.signature,
    is_stub=definitions.is_stub,
    flaw=definitions.flaw,
    splice=splice.splice,
    verbatim=verbatim.verbatim,
    excerpt=splice.excerpt,
    rebase=splice.rebase,
    own_spans=splice.own_spans,
    imported_packages=imports.imported_packages,
    fingerprint=grammar.fingerprint,
    shape_lines=shapes.shape_lines,
    canary=canary.canary,
    string_rows=fragments.string_rows,
    without_prose=fragments.without_prose,
    versions=fragments.versions,
    surroundings=context.surroundings,
    project_imports=project.project_imports,
    is_standard=imports.is_standard,
)
