"""Finds the source of a function that travels as compiled code."""

from __future__ import annotations

import ast
import os
import tokenize
from types import CodeType

from .source import first_line


def definition_of(code: CodeType, root: str) -> ast.Lambda | ast.FunctionDef | None:
    """Finds a function in the project's files, without its decorators and annotations."""
    path = os.path.realpath(code.co_filename)
    if not path.startswith(os.path.realpath(root) + os.sep):
        return None
    try:
        with tokenize.open(path) as file:
            tree = ast.parse(file.read())
    except (OSError, SyntaxError, ValueError):
        return None
    lambdas, place = [], (code.co_name, code.co_firstlineno)
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno:
            lambdas.append(node)
        elif isinstance(node, ast.FunctionDef) and (node.name, first_line(node)) == place:
            node.decorator_list, node.returns = [], None
            for parameter in (each for each in ast.walk(node) if isinstance(each, ast.arg)):
                parameter.annotation = None
            return node
    alike = [each for each in lambdas if not lambdas[1:] or _compiles_to(each, code)]
    return alike[0] if alike and code.co_name == "<lambda>" else None


def _compiles_to(node: ast.Lambda, code: CodeType) -> bool:
    module = compile(f"lambda {', '.join(code.co_freevars)}: {ast.unparse(node)}", "", "eval")
    [outer] = (each for each in module.co_consts if isinstance(each, CodeType))
    inner = (each for each in outer.co_consts if isinstance(each, CodeType))
    return any(_essence(each) == _essence(code) for each in inner)


def _essence(code: CodeType) -> tuple[object, ...]:
    return code.co_code, code.co_names, [c for c in code.co_consts if not isinstance(c, CodeType)]
