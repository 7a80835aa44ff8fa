"""Puts hooks into the functions that a version's calls run. `python/tracing.py` receives them.

Only those functions are compiled. A worker swaps their code in for the calls that it traces.
"""

from __future__ import annotations

import ast
import copy
import os
import re
from collections.abc import Collection, Iterator
from types import CodeType
from typing import Any, NamedTuple

from ...protocol.sites import SLOTS_OF_A_FILE, CodeSite, SiteKind
from .callers import trees_of
from .hints import callee_name, folded_number
from .instrument import lower, placed
from .load_time import only_run_on_import
from .normal_forms import normalized
from .site_keys import SiteKeys
from .source import (
    FUNCTIONS,
    Function,
    OtherFile,
    PythonSource,
    does_something,
    first_line,
    has_plain_decorators,
)

_MOST_LINES = 1_500
_NO_SITE = -3
"""Stands for a site in another file. Neither it nor the next number is a site or a fault."""
_SKIPPABLE = (ast.Expr, ast.AugAssign, ast.Delete, ast.Raise, ast.Break, ast.Continue)
_UNHOOKED = ("annotation", "returns", "decorator_list", "pattern", "type_params", "format_spec")
_BOUNDS = {ast.Lt: 1, ast.GtE: 1, ast.LtE: -1, ast.Gt: -1}
"""The step in each comparison's right side that changes its answer for equal operands."""
_MATCHES = "match fullmatch search findall finditer split sub subn".split()
_SEARCHES = """match fullmatch search findall finditer split rsplit sub subn get pop setdefault
    index count remove discard startswith endswith find rfind rindex replace partition rpartition
    strip lstrip rstrip removeprefix removesuffix""".split()
_NUMBER_PARSERS = ("int", "float", "Decimal", "Fraction")
_FILTERS = (
    "filter filter_by exclude where having distinct dropna drop_duplicates filterfalse".split()
)
_TIDYING_METHODS = "strip lstrip rstrip lower upper casefold copy fillna order_by astype".split()
_TIDYING_FUNCTIONS = "abs sorted list tuple int float str round copy deepcopy reversed".split()
_TYPE_TESTS = "isinstance issubclass hasattr callable type isnan isinf isfinite isna isnull".split()


class HookedCode(NamedTuple):
    code: list[CodeType]
    """The code of each file."""
    sites: list[CodeSite]


def hooked(source: PythonSource, root: str, file: str, lowered: tuple[int, ...]) -> HookedCode:
    known = set(re.findall(r"\w+", source.original.text_of(source.original.target)))
    hooks = _Hooks(source.own, source.lines, 0, known)
    early = _builders(source)
    run = _functions_run(source, early)
    copies = {each: lower(source, copy.deepcopy(each), lowered) for each in run}
    code = [_compiled(source.tree, file, hooks, copies)]
    for other in source.others:
        hooks.go_on_in(other)
        own = (f for each in other.own if each not in early for f in _outer_functions(each))
        copies = {each: copy.deepcopy(each) for each in own}
        code.append(_compiled(other.tree, os.path.join(root, other.path), hooks, copies))
    return HookedCode(code, hooks.sites)


def hooked_callees(functions: dict[str, list[int]], own: str, text: str) -> list[CodeType]:
    """Hooks the operands of functions given by file and first line. The file `own` has `text`."""
    found = []
    for number, (file, on_disk) in enumerate(trees_of(functions), 1):
        tree = ast.parse(text) if file == own else on_disk
        run = (f for f in _outer_functions(tree) if first_line(f) in functions[file])
        chosen = {each: each for each in run if has_plain_decorators(each)}
        found.append(_compiled(tree, file, _Hooks([], [], number * SLOTS_OF_A_FILE), chosen))
    return found


def _compiled(
    tree: ast.Module, file: str, hooks: _Hooks, chosen: dict[Function, Function]
) -> CodeType:
    """Compiles the chosen functions alone, each by the node that may be changed in its place."""

    def pruned(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
        for each in statements:
            if isinstance(each, FUNCTIONS):
                if each in chosen:
                    yield hooks.function(chosen[each])
            elif isinstance(each, ast.ClassDef):
                shell = copy.copy(each)
                shell.body = list(pruned(each.body))
                yield from [shell] * bool(shell.body)
            elif isinstance(each, ast.ImportFrom) and each.module == "__future__":
                yield each
            else:
                yield from pruned(_blocks(each))

    return compile(ast.Module(list(pruned(tree.body)), []), file, "exec", dont_inherit=True)


def _blocks(statement: ast.AST) -> list[ast.stmt]:
    parts = list(ast.iter_child_nodes(statement))
    handled = (s for each in parts if isinstance(each, ast.ExceptHandler) for s in each.body)
    return [*(each for each in parts if isinstance(each, ast.stmt)), *handled]


def _outer_functions(node: ast.AST) -> Iterator[Function]:
    if isinstance(node, FUNCTIONS):
        yield node
    else:
        for each in _blocks(node):
            yield from _outer_functions(each)


def _builders(source: PythonSource) -> list[Function]:
    """Lists the changed functions that no call runs. What they build is compared in use."""
    changed = [*source.additions, *(each for other in source.others for each in other.own)]
    functions = [each for each in changed if isinstance(each, FUNCTIONS)]
    trees = [source.tree, *(other.tree for other in source.others)]
    names = only_run_on_import(trees, source.entry.name) if functions else set()
    return [each for each in functions if each.name in names]


def _functions_run(source: PythonSource, builders: list[Function]) -> list[Function]:
    """Lists the version's own functions, and those of its file that they name, directly or not."""
    own = (each for each in (source.entry, *source.additions) if each not in builders)
    found = [f for each in own for f in _outer_functions(each)]
    by_name: dict[str, list[Function]] = {}
    for each in filter(has_plain_decorators, _outer_functions(source.tree)):
        by_name.setdefault(each.name, []).append(each)
    room = _MOST_LINES
    for function in found:
        for node in ast.walk(function):
            for each in by_name.pop(getattr(node, "id", None) or getattr(node, "attr", ""), ()):
                room -= (each.end_lineno or 0) - each.lineno
                found += [each] * (room > 0 and each not in found)
    return found


def _spans(statements: list[ast.stmt]) -> list[range]:
    return [range(first_line(each), (each.end_lineno or 0) + 1) for each in statements]


class _Hooks:
    def __init__(
        self, own: list[ast.stmt], lines: list[str], first_slot: int, known: Collection[str] = ()
    ) -> None:
        """Without `lines`, the code is another file's, and has operands but no sites."""
        self._own = _spans(own)
        self._lines = lines
        self._lines_before, self._of_file = 0, ""
        self._known = known
        self._keys: SiteKeys
        self._slots = first_slot
        self.sites: list[CodeSite] = []

    def go_on_in(self, file: OtherFile) -> None:
        self._own = _spans(file.own)
        self._lines_before, self._of_file = file.lines_before, f" of {file.path}"

    def function(self, node: Function) -> Function:
        self._keys = SiteKeys(node, self._known)
        node.body = self._block(node.body)
        return node

    def _is_own(self, node: ast.AST) -> bool:
        return any(getattr(node, "lineno", 0) in lines for lines in self._own)

    def _site(
        self,
        kind: SiteKind,
        node: ast.AST,
        key: str,
        *,
        tests_type: bool = False,
        fails: bool = True,
    ) -> int:
        if not self._lines:
            return _NO_SITE
        is_own = self._is_own(node)
        line = getattr(node, "lineno", 0)
        text = ast.unparse(node) if is_own and isinstance(node, ast.expr) else ""
        site: CodeSite = {
            "kind": kind,
            "line": self._lines_before + line,
            "place": f"line {line}{self._of_file}",
            "text": text or self._lines[self._lines_before + line - 1].strip(),
            "key": key,
            "is_own": is_own,
            "tests_type": tests_type,
            "has_fault": fails and is_own,
            "leads_in": False,
        }
        self.sites.append(site)
        return len(self.sites) - 1

    def _key(self, node: ast.AST) -> str:
        return self._keys.of(node) if self._is_own(node) else ""

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return [hooked for each in statements for hooked in self._statement(each)]

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        node = normalized(node) if self._is_own(node) else node
        stores = isinstance(node, ast.Assign) and not isinstance(node.targets[0], ast.Name)
        is_jump = isinstance(node, (ast.Break, ast.Continue))
        is_skippable = (stores or isinstance(node, _SKIPPABLE)) and self._is_own(node)
        if not (does_something(node) or is_jump):
            self._children(node)
            return [node]
        site = self._site("statement", node, self._key(node), fails=is_skippable)
        if isinstance(node, ast.Assert):  # Its failure is no branch that inputs should take.
            node.test = self._expression(node.test, is_branch=False)
        else:
            self._children(node)
        if not is_skippable:
            return [placed(ast.Expr(_hook("hit", site)), node), node]
        return [placed(ast.If(ast.UnaryOp(ast.Not(), _hook("is_faulty", site)), [node], []), node)]

    def _children(self, node: ast.AST, is_branch: bool = True) -> None:
        for field, value in ast.iter_fields(node):
            if field in _UNHOOKED:
                continue
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                setattr(node, field, self._block(value))
            elif isinstance(value, list):
                setattr(node, field, [self._child(field, each, is_branch) for each in value])
            elif field == "test" and isinstance(node, ast.IfExp) and is_branch:
                node.test = self._condition(value, enters=None)  # Its arms may swap with it.
            else:
                setattr(node, field, self._child(field, value, is_branch))

    def _child(self, field: str, node: object, is_branch: bool) -> object:
        if isinstance(node, ast.expr) and field == "elt" and is_branch:
            return self._arm(node, tests_type=False)
        if isinstance(node, ast.expr):
            is_test = field in ("test", "ifs", "guard") and is_branch
            return self._condition(node, True) if is_test else self._expression(node, is_branch)
        if isinstance(node, ast.ExceptHandler):
            key = f"except {node.type and self._key(node.type)}"
            site = self._site("arm", node, key, tests_type=True, fails=False)
            if isinstance(node.type, ast.Tuple):
                node.type = placed(_hook("handles", node.type), node.type)
            node.body = [
                placed(ast.Expr(_hook("hit", site)), node.body[0]),
                *self._block(node.body),
            ]
        elif isinstance(node, ast.AST):
            self._children(node, is_branch)
        return node

    def _condition(
        self, node: ast.expr, enters: bool | None, stops: bool | None = None
    ) -> ast.expr:
        """Hooks each part of a condition by itself, so that one cannot hide behind another.

        `enters` is the value that leads towards the guarded code, and `stops` that at which the
        rest is skipped. The latter is in the key, since it tells `and` from `or` however the
        condition is negated.
        """
        if isinstance(node, ast.BoolOp):
            *firsts, last = node.values
            hooked = [self._condition(each, enters, isinstance(node.op, ast.Or)) for each in firsts]
            node.values = [*hooked, self._condition(last, enters, stops)]
            return node
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            enters, stops = (None if each is None else not each for each in (enters, stops))
            node.operand = self._condition(node.operand, enters, stops)
            return node
        if isinstance(node, ast.Constant):
            return node
        site = self._branches(node, stops)
        if self._lines and enters is not None:
            self.sites[site + (not enters)]["leads_in"] = True
        inner = self._comparison(node) if isinstance(node, ast.Compare) else self._expression(node)
        if_true = ast.UnaryOp(ast.Not(), _hook("is_faulty", site))
        return placed(ast.IfExp(inner, if_true, _hook("is_faulty", site + 1)), node)

    def _branches(self, node: ast.expr, stops: bool | None) -> int:
        """Adds the site of a condition's being true, and after it that of its being false."""
        key, is_negated = self._keys.of_condition(node) if self._is_own(node) else ("", False)
        key += "" if stops is None else f" stops at {stops != is_negated}"
        tests_type = _tests_type(node)
        site = self._site("true", node, f"{key} {not is_negated}", tests_type=tests_type)
        self._site("false", node, f"{key} {is_negated}", tests_type=tests_type)
        return site

    def _expression(self, node: ast.expr, is_branch: bool = True) -> ast.expr:
        if isinstance(node, ast.Compare):
            if not is_branch:
                return self._comparison(node)
            return placed(_hook("result", self._branches(node, None), self._comparison(node)), node)
        if isinstance(node, ast.BoolOp) and is_branch:
            first, *rest = node.values
            node.values = [self._expression(first), *map(self._arm, rest)]
            return node
        if isinstance(node, ast.Call):
            return self._call(node, is_branch)
        if isinstance(node, ast.Lambda) and is_branch:
            node.body = self._arm(node.body, tests_type=False)
            return node
        is_sum = isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub))
        is_number = folded_number(node) is not None
        site = None
        if (is_sum or is_number) and self._is_own(node):
            site = self._site("number", node, self._key(node))
        if not is_number:
            self._children(node, is_branch)
        if isinstance(node, ast.Subscript) and _is_lookup(node):
            node.value, node.slice = self._paired("lookup", node.value, node.slice)
        return node if site is None else placed(_hook("number", (site, 1), node), node)

    def _arm(self, node: ast.expr, tests_type: bool = True) -> ast.expr:
        site = self._site("arm", node, self._key(node), tests_type=tests_type, fails=False)
        return placed(ast.BoolOp(ast.Or(), [_hook("hit", site), self._expression(node)]), node)

    def _paired(self, use: str, first: ast.expr, second: ast.expr) -> tuple[ast.expr, ast.expr]:
        self._slots += 1
        names = ("first", "second") if use in ("type", "compare") else ("holder", "key")
        hooks = _hook(names[0], self._slots, first), _hook(names[1], (self._slots, use), second)
        return placed(hooks[0], first), placed(hooks[1], second)

    def _comparison(self, node: ast.Compare) -> ast.expr:
        key = self._key(node)
        self._slots = slot = self._slots + 1
        node.left = placed(_hook("first", slot, self._expression(node.left)), node.left)
        for at, (operator, right) in enumerate(zip(node.ops, node.comparators)):
            if type(operator) in _BOUNDS and self._is_own(node):
                site = self._site("number", right, f"{key} {at}")
                inner = self._expression(right) if folded_number(right) is None else right
                right = placed(_hook("number", (site, _BOUNDS[type(operator)]), inner), right)
            else:
                right = self._expression(right)
            use = "in" if isinstance(operator, (ast.In, ast.NotIn)) else "compare"
            node.comparators[at] = placed(_hook("second", (slot, use), right), right)
        return node

    def _call(self, node: ast.Call, is_branch: bool) -> ast.expr:
        name, function = callee_name(node), node.func
        kind = _passing_kind(node) if self._is_own(node) else None
        site = kind and self._site(kind, node, self._keys.of_call(node))
        self._children(node, is_branch)
        passed = copy.deepcopy(_passed_on(node)) if kind else None
        plain = [each for each in node.args if not isinstance(each, ast.Starred)]
        args = node.args if len(plain) == len(node.args) else []
        subject = 1 + (name in ("sub", "subn"))
        if name == "isinstance" and len(args) == 2:
            args[:] = self._paired("type", *args)
        elif name in ("min", "max") and len(args) == 2:
            args[:] = self._paired("compare", *args)
        elif name in _NUMBER_PARSERS and len(args) == 1:
            self._slots += 1
            args[0] = placed(_hook("key", (self._slots, "number"), args[0]), args[0])
        elif isinstance(function, ast.Attribute) and getattr(function.value, "id", "") == "re":
            if name in _MATCHES and len(args) > subject:
                args[0], args[subject] = self._paired("pattern", args[0], args[subject])
        elif isinstance(function, ast.Attribute) and name in _SEARCHES and len(args) >= subject:
            hooks = self._paired("lookup", function.value, args[subject - 1])
            function.value, args[subject - 1] = hooks
        if site is None or passed is None:
            return node
        return placed(ast.IfExp(_hook("is_faulty", site), passed, node), node)


def _passed_on(call: ast.Call) -> ast.expr | None:
    """Finds the value that a call only filters or tidies."""
    name, function = callee_name(call), call.func
    is_of_module = getattr(getattr(function, "value", None), "id", "") in (
        "copy",
        "np",
        "itertools",
    )
    if isinstance(function, ast.Attribute) and not is_of_module:
        return function.value if name in (*_FILTERS, *_TIDYING_METHODS) else None
    if not call.args or any(isinstance(each, ast.Starred) for each in call.args):
        return None
    if name in ("filter", "filterfalse"):
        return call.args[-1]
    return call.args[0] if name in _TIDYING_FUNCTIONS else None


def _passing_kind(call: ast.Call) -> SiteKind | None:
    if _passed_on(call) is None:
        return None
    return "filter" if callee_name(call) in _FILTERS else "call"


def _is_lookup(node: ast.Subscript) -> bool:
    is_sliced = any(isinstance(each, (ast.Slice, ast.Starred)) for each in ast.walk(node.slice))
    return isinstance(node.ctx, ast.Load) and not is_sliced


def _tests_type(node: ast.expr) -> bool:
    if isinstance(node, ast.Compare):
        is_nan_test = ast.dump(node.left) == ast.dump(node.comparators[0])
        has_key = isinstance(node.ops[0], (ast.In, ast.NotIn)) and isinstance(
            node.left, ast.Constant
        )
        is_identity = isinstance(node.ops[0], (ast.Is, ast.IsNot))
        is_none = getattr(node.comparators[0], "value", 0) is None
        calls = isinstance(node.left, ast.Call) and callee_name(node.left) == "type"
        return is_nan_test or has_key or is_identity or is_none or calls
    if isinstance(node, ast.Call):
        name = callee_name(node)
        return name in (*_TYPE_TESTS, "get", "getattr") or name.startswith(("is_", "_is_"))
    return isinstance(node, (ast.Name, ast.Attribute, ast.Subscript, ast.NamedExpr))


def _hook(name: str, *arguments: Any) -> ast.expr:
    values = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in arguments]
    return ast.Call(ast.Attribute(ast.Name("__trace__", ast.Load()), name, ast.Load()), values, [])
