"""What the project's other code tells about the target's inputs."""

from __future__ import annotations

import ast
import builtins
import os
from collections.abc import Iterable, Iterator

from ..backend import CallerEvidence
from .expressions import ExpressionReader, literal_text
from .hints import callee_name
from .source import FUNCTIONS, PythonSource, has_plain_decorators, walk_all

_MOST_LITERALS, _MOST_READ = 12, 200
_SUBCLASSES = {
    **dict.fromkeys(("NamedTuple", "namedtuple"), "tuple"),
    **dict.fromkeys(("OrderedDict", "defaultdict", "Counter"), "dict"),
}


def trees_of(files: Iterable[str]) -> Iterator[tuple[str, ast.Module]]:
    for path in files:
        try:
            with open(path, "rb") as file:
                yield path, ast.parse(file.read())
        except (OSError, SyntaxError, ValueError):
            continue


def caller_evidence(
    source: PythonSource, file: str, positions: list[str], trees: dict[str, ast.Module]
) -> CallerEvidence:
    name, every = source.entry.name, list(walk_all([source.tree, *trees.values()]))
    calls = [node for node in every if isinstance(node, ast.Call)]
    is_bound = positions[:1] in (["self"], ["cls"])
    # The target is called inside its decorators, which may convert what its callers pass.
    is_direct = isinstance(source.entry, ast.ClassDef) or has_plain_decorators(source.entry)
    modules = _module_names(file, every)
    own = [each for each in calls if _may_be_of(each, source, modules)]
    given = list(_arguments(own, name, positions[is_bound:], "")) if is_direct else []
    owner = next((each for each in source.chain[::-1] if isinstance(each, ast.ClassDef)), None)
    for each in owner.body if owner else ():
        if owner and isinstance(each, FUNCTIONS) and each.name == "__init__":
            taken = [one.arg for one in (*each.args.posonlyargs, *each.args.args)][1:]
            given += _arguments(calls, owner.name, taken, "__init__.")
    subclassing = [path for path, tree in trees.items() if owner and _subclasses(tree, owner.name)]
    reader = ExpressionReader([source.tree, *trees.values()])
    literals: dict[str, list[str]] = {}
    forms: dict[str, list[str]] = {}
    values = ((c, each) for c, node in given[:_MOST_READ] for each in reader.alternatives(node))
    for column, value in values:
        for found, text in ((literals, literal_text(value)), (forms, reader.form_of(value))):
            if text and text not in found.setdefault(column, []):
                found[column] = [*found[column], text][:_MOST_LITERALS]
    passed = _passed(calls, name, positions)
    used = {getattr(node, "id", None) or getattr(node, "attr", "") for node in every}
    subclassed = frozenset(kind for each, kind in _SUBCLASSES.items() if each in used)
    return CallerEvidence(passed, literals, forms, _caught(every, name), subclassing, subclassed)


def _may_be_of(call: ast.Call, source: PythonSource, modules: set[str]) -> bool:
    """Tells a call of the target from one of a namesake, such as `os.path.join` or `dict.get`."""
    is_method = "." in source.entry_name
    if not isinstance(call.func, ast.Attribute):
        return not is_method
    receiver = getattr(call.func.value, "id", None) or getattr(call.func.value, "attr", "")
    is_common = any(hasattr(kind, call.func.attr) for kind in (list, dict, set, str))
    return receiver in modules if not is_method else receiver == "self" or not is_common


def _module_names(file: str, nodes: list[ast.AST]) -> set[str]:
    """Lists the names by which code may know the file's module and its packages."""
    parts = set(os.path.splitext(file)[0].split(os.sep))
    aliases = (each for each in nodes if isinstance(each, ast.alias) and each.asname)
    return parts | {str(each.asname) for each in aliases if each.name.split(".")[-1] in parts}


def _passed(calls: list[ast.Call], name: str, positions: list[str]) -> set[str] | None:
    passed: set[str] = set()
    for call in calls:
        is_partial = callee_name(call) == "partial" and name in ast.dump(call)
        if callee_name(call) == name or is_partial:
            keywords = [keyword.arg for keyword in call.keywords]
            if None in keywords or any(isinstance(each, ast.Starred) for each in call.args):
                return None
            is_bound = positions[:1] in (["self"], ["cls"])
            passed.update(positions[: len(call.args) + is_bound - is_partial], map(str, keywords))
    return passed


def _arguments(
    calls: list[ast.Call], name: str, positions: list[str], prefix: str
) -> Iterator[tuple[str, ast.expr]]:
    for call in calls:
        # A method of that name may be another class's, unless the arguments fit.
        if callee_name(call) == name and len(call.args) <= len(positions):
            named = ((each.arg or "", each.value) for each in call.keywords)
            pairs = (*zip(positions, call.args), *named)
            yield from ((prefix + parameter, value) for parameter, value in pairs if parameter)


def _caught(nodes: list[ast.AST], name: str) -> set[str]:
    """Lists the exceptions that a caller handles round its call."""
    found = set()
    for node in nodes:
        if isinstance(node, ast.Try) and _calls(node.body, name):
            kinds = walk_all(filter(None, (each.type for each in node.handlers)))
            found |= {each.id for each in kinds if isinstance(each, ast.Name)}
    return {each for each in found if hasattr(builtins, each)}


def _calls(statements: list[ast.stmt], name: str) -> bool:
    return any(isinstance(n, ast.Call) and callee_name(n) == name for n in walk_all(statements))


def _subclasses(tree: ast.Module, name: str) -> bool:
    bases = (b for each in tree.body if isinstance(each, ast.ClassDef) for b in each.bases)
    return any(name in (getattr(n, "id", None), getattr(n, "attr", None)) for n in walk_all(bases))
