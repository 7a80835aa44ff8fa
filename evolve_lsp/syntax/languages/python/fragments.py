"""Tells code from prose, and a rewrite from the examples round it."""

from collections.abc import Sequence

from evolve_lsp.core.target import Target
from evolve_lsp.syntax.languages.python.grammar import parse
from evolve_lsp.syntax.languages.python.imports import imports_of
from evolve_lsp.syntax.languages.python.layout import Module, Statement
from evolve_lsp.syntax.languages.python.reading import is_constant
from evolve_lsp.syntax.languages.python.tokens import tokens


def string_rows(code: bytes) -> set[int]:
    rows: set[int] = set()
    row = done = 0
    for token in tokens(code, 0, len(code)):
        is_open = token.text.lstrip(b"rbfutRBFUT") in (b'"', b"'") and code.startswith(
            token.text[-1:] * 2, token.end
        )
        if is_open or b"\n" in token.text:
            row += code.count(b"\n", done, token.start)
            done = token.start
            last = row + code.count(b"\n", done, len(code) if is_open else token.end)
            rows.update(range(row + 1, last + 1))
        if is_open:
            break
    return rows


def without_prose(text: bytes) -> bytes:
    module = Module(text)
    return b"\n\n".join(text[module.above(s) : _end(module, s)] for s in module.body if _is_code(s))


def _end(module: Module, statement: Statement) -> int:
    """With the comments below, which may say that code was left out."""
    following = (line.start for line in module.lines if line.start > statement.end)
    return next(following, len(module.text)) if statement.name else statement.end


def _is_code(statement: Statement) -> bool:
    if statement.name:
        return statement.head.opens_block or not statement.head.problem
    acts = statement.body or imports_of(statement) or set(b"(=") & set(statement.code())
    return bool(acts) and not statement.head.problem and not parse(statement.text).has_error


def versions(blocks: Sequence[bytes], target: Target) -> list[bytes]:
    name = target.name.rpartition(".")[2]
    modules = [module for module in map(Module, blocks) if module.body]
    mains = [m for m in modules if any(each.name == name for each in m.definitions())]
    extras = [m for m in modules if m not in mains and all(_supports(s, target) for s in m.body)]
    # Deepest first, or an indented block would read as part of the one above it.
    return [
        b"\n\n".join(m.text for m in sorted([*extras, main], key=lambda m: -m.body[0].head.width))
        for main in mains
    ]


def _supports(statement: Statement, target: Target) -> bool:
    if imports := imports_of(statement):
        return all(each.name != target.name.partition(".")[0] for each in imports)
    return bool(statement.name) or is_constant(statement)
