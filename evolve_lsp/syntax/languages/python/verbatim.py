"""Takes a rewrite as it was written. Splicing forgives a model, by leaving things out."""

import re
from collections.abc import Iterator

from evolve_lsp.core.target import Target
from evolve_lsp.syntax.languages.python.grammar import shape
from evolve_lsp.syntax.languages.python.imports import top_imports
from evolve_lsp.syntax.languages.python.interface import decorator_shapes
from evolve_lsp.syntax.languages.python.layout import Module, Statement, module_of
from evolve_lsp.syntax.languages.python.names import binders, first_names, names_in
from evolve_lsp.syntax.languages.python.splice import splice
from evolve_lsp.syntax.notes import invalid, quoted

_MAIN_GUARD = re.compile(rb"if\W+__name__\s*==")


def verbatim(original: bytes, target: Target, code: bytes, is_file: bool) -> bytes:
    spliced = splice(original, target, code, None)
    old, given = module_of(original), Module(code)
    before, offered = (_around(each.body, target) for each in (old, given))
    known = {shape(each.text) for each in _around(module_of(spliced).body, target)}
    for statement in offered:
        if shape(statement.text) not in known and not _is_idle(statement, old):
            raise invalid(f"{quoted(statement.code())} is a change outside {target.name}.")
    shapes = {shape(each.text) for each in offered}
    lost = [each for each in before if shape(each.text) not in shapes]
    # A fragment may repeat a little of its file, but no fragment repeats most of it.
    if not is_file and 2 * len(lost) >= len(before):
        return spliced
    if lost:
        raise invalid(f"{quoted(lost[0].code())} is gone, which is a change outside {target.name}.")
    _check_imports(old, given, before)
    namesakes = given.namesakes(target.name)
    if len(namesakes) != len(old.namesakes(target.name)):
        return spliced
    kept = decorator_shapes(namesakes[target.ordinal])
    if not all(each in kept for each in decorator_shapes(old.find(target))):
        raise invalid(f"A decorator of {target.name} is gone. Keep them all.")
    return code


def _check_imports(old: Module, given: Module, others: list[Statement]) -> None:
    """What the rest of the file uses must still be imported, and from the same place."""
    used = first_names(chain for each in others for chain in names_in(each.text).used)
    before, after = ({each.name: each for each in top_imports(side)} for side in (old, given))
    for name in sorted(used):
        if before.get(name) != after.get(name):
            raise invalid(f"The import of {name} changed, and other code in the file uses it.")


def _around(statements: list[Statement], target: Target) -> list[Statement]:
    return list(_beside(statements, target.name.split(".")))


def _beside(statements: list[Statement], names: list[str]) -> Iterator[Statement]:
    """All but the target, what leads to it, imports and docstrings."""
    for statement in statements:
        if statement.name == names[-1] or statement.keyword in (b"import", b"from"):
            continue
        if statement.name in names or _leads_to(statement, names):
            yield from _beside(statement.body, names)
        elif not statement.as_string and statement.code() not in (b"...", b"pass"):
            yield statement


def _leads_to(block: Statement, names: list[str]) -> bool:
    return not block.name and any(
        each.name in names or _leads_to(each, names) for each in block.body
    )


def _is_idle(statement: Statement, old: Module) -> bool:
    """Whether it does nothing on import, as a helper that nothing calls does."""
    is_helper = statement.keyword == b"def" and not statement.decorators
    if is_helper and statement.parent is None:
        return not binders(old.body, statement.name)
    return bool(_MAIN_GUARD.match(statement.code()))
