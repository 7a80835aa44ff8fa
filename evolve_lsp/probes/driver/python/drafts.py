"""Drafts a counterexample as a function for pytest."""

from __future__ import annotations

import ast
import builtins
import math
import re
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder

from ...values.compare import Trail
from ...values.names import is_test_file
from ...values.nodes import COLLECTIONS, Node, kind_of, type_of
from ..drafts import FAILED, PASSED, Draft, NotWritableAsCode, mentions
from .literals import PythonLiterals, dotted, identifier
from .source import PythonSource

_STREAMS = {"prints": "redirect_stdout", "prints to stderr": "redirect_stderr"}
_CONTENTS = {"array": "tolist", "series": "tolist", "scalar": "item", "stream": "getvalue"}
# The test gets no more of the stack than pytest leaves it. Importing pytest itself would be slow.
_RUNNER = """
import contextlib, types

@contextlib.contextmanager
def raises(kind):
    raised = types.SimpleNamespace()
    try:
        yield raised
    except kind as error:
        raised.type = type(error)
    else:
        raise AssertionError

def make_inputs(rng, size):
    if size < 25:
        return make_inputs(rng, size + 1)
    scope = {"pytest": types.SimpleNamespace(raises=raises), "__name__": "test"}
    exec(%r, scope)
    try:
        scope[%r]()
    except (Exception, SystemExit):
        raise RuntimeError(%r) from None
    scope[%r]()
    raise RuntimeError(%r)
"""


class PythonDraftWriter(PythonLiterals):
    @property
    def _source(self) -> PythonSource:
        source = self.backend.source("original")
        assert isinstance(source, PythonSource)
        return source

    @property
    def _module(self) -> str:
        runtime = self.backend.request["runtime"]
        assert runtime["language"] == "python"
        return self.backend.settings.module or runtime["module"]

    def call(self, step: Node, result: object) -> str:
        how, name, parts = step.call.how, step.call.name, self.arguments(step)
        if how in ("get", "set"):
            return " = ".join([f"{parts[0]}.{identifier(name)}", *parts[1:]])
        if how in ("method", "result"):
            callee = parts.pop(0) + (f".{identifier(name)}" if how == "method" else "")
            return self._awaited(f"{callee}({', '.join(parts)})", name)
        module, path = self._module, ".".join(filter(None, [self.backend.entry_name, name]))
        if how == "function":
            module, _, path = name.partition(":")
        owner, _, member = path.rpartition(".")
        if owner and step.call.positional and step.names[0] in ("self", "cls"):
            member = re.sub(r"^__(?!.*__$)", f"_{owner.rpartition('.')[2].lstrip('_')}__", member)
            callee = f"{parts.pop(0)}.{identifier(member)}"
        else:
            callee = self.imported(module, path)
        is_property = self._source.form != "call" if how == "entry" else self._is_property(member)
        if is_property:
            return " = ".join([callee, *parts])
        return self._awaited(f"{callee}({', '.join(parts)})", member)

    def _is_property(self, name: str) -> bool:
        return bool(re.search(rf"property\s+def {re.escape(name)}\(", self._source.text))

    def _awaited(self, text: str, name: str) -> str:
        defined = (n for n in ast.walk(self._source.tree) if isinstance(n, ast.AsyncFunctionDef))
        is_async = any(each.name == name for each in defined)
        return f"{self.imported('asyncio')}.run({text})" if is_async else text

    def finished(self, text: str, result: object) -> list[str]:
        if type(result) is Node and result.kind == "iter":
            if kind_of(result.extra) != "raised":
                return [self.listed(text, result)]
            text, result = f"list({text})", result.extra
        is_raised = type(result) is Node and result.kind == "raised"
        return self.raising(text, result, None) if type(result) is Node and is_raised else [text]

    def listed(self, text: str, iterator: Node) -> str:
        if iterator.extra:
            text = f"{self.imported('itertools', 'islice')}({text}, {len(iterator.items)})"
        return f"list({text})"

    def member(self, text: str, holder: Node, at: int) -> str:
        if holder.kind in ("dict", "frame") and holder.keys:
            return f"{text}[{self.expected(holder.keys[at])}]" + ".tolist()" * (
                holder.kind == "frame"
            )
        if holder.kind == "object":
            name = identifier(holder.names[at])
            return f"repr({text})" if name == "__repr__" else f"{text}.{name}"
        if holder.kind in _CONTENTS:
            return f"{text}.{_CONTENTS[holder.kind]}()"
        if holder.kind == "mock":
            return f"[tuple(call) for call in {text}.mock_calls]"
        if holder.kind not in ("list", "tuple", "deque"):
            raise NotWritableAsCode
        return f"{text}[{at}]"

    def claims(self, text: str, before: object, after: object) -> list[Callable[[], list[str]]]:
        kind, found = kind_of(before), []
        if kind == "rest":
            return [lambda: [f"assert list({text}), 'it was read to its end'"]]
        is_raised = kind_of(after) == "raised"
        is_retyped = type_of(before) != type_of(after) and not is_raised
        if kind not in ("iter", "frame", *_CONTENTS):
            found.append(lambda: [f"assert {self._equality(text, before)}"])
        if type(before) is Node:
            found += self._claims_of_node(text, before, after)
        if is_retyped or is_raised:
            found.append(lambda: [f"assert {self._typed(text, before)}"])
        return found

    def _claims_of_node(self, text: str, old: Node, new: object) -> list[Callable[[], list[str]]]:
        def equal(left: str, right: object) -> Callable[[], list[str]]:
            return lambda: [f"assert {left} == {self.expected(right)}"]

        found, twin = [], new if type(new) is Node and new.kind == old.kind else None
        if old.kind in _CONTENTS:
            if twin and twin.tag != old.tag:
                dtype = old.tag[0] if old.kind == "array" else old.tag
                found.append(equal(f"{text}.dtype", dtype))
            found.append(equal(self.member(text, old, 0), old.items[0]))
        if old.kind == "frame" and twin and twin.tag != old.tag:
            dtypes = Node("list", None, None, old.tag)
            found.append(equal(f"[str(each) for each in {text}.dtypes]", dtypes))
        if old.kind in ("dict", "frame") and twin and twin.keys != old.keys:
            found.append(equal(f"list({text})", Node("list", None, None, old.keys or ())))
        if old.kind in ("frame", "series") and twin:
            found.append(equal(f"{text}.index.tolist()", _index_of(old)))
        if old.kind in COLLECTIONS - {"iter"} and not (twin and len(twin.items) == len(old.items)):
            found.append(equal(f"len({text})", len(old.items)))
        if old.kind == "object" and twin:
            lost = [name for name in old.names or () if name not in (twin.names or ())]
            found += [lambda: [f"assert hasattr({text}, {lost[0]!r})"]] * bool(lost)
        if old.kind in ("dict", "list", "tuple"):
            # `1 == 1.0`, though a caller can tell them apart.
            found.append(lambda: [f"assert repr({text}) == repr({self.expected(old)})"])
        if old.kind == "reduced":
            found.append(lambda: [f"assert str({text}) == str({self.expected(old)})"])
        return found

    def _equality(self, text: str, value: object) -> str:
        if type(value) is float and math.isnan(value):
            return f"{self.imported('math')}.isnan({text})"
        if type(value) is float and math.isfinite(value) and not value.is_integer():
            return f"{self.imported('math')}.isclose({text}, {value!r})"
        is_unique = value is None or type(value) is bool or kind_of(value) == "ref"
        return f"{text} {'is' if is_unique else '=='} {self.expected(value)}"

    def _typed(self, text: str, value: object) -> str:
        if kind_of(value) == "iter":
            return f"isinstance({text}, {self.imported('collections.abc', 'Iterator')})"
        names = {"array": "ndarray", "series": "Series", "frame": "DataFrame"}
        name = names.get(kind_of(value)) or type_of(value)
        if isinstance(getattr(builtins, name, None), type):
            return f"type({text}) is {name}"
        return f"type({text}).__name__ == {name!r}"

    def raising(self, text: str, before: Node, after: object) -> list[str]:
        name = identifier(before.tag[0])
        kind = name if hasattr(builtins, name) else "Exception"
        if re.search(rf"(?m)^(class {name}\b|from .* import .*\b{name}\b)", self._source.text):
            kind = self.imported(self._module, name)
        # The rewrite may raise a subclass.
        is_exact = kind == "Exception" != name or kind_of(after) == "raised"
        if PathFinder.find_spec("pytest", self.backend.settings.import_path):
            self.imports["pytest", ""] = "pytest"
            opening, caught = "pytest.raises", "raised.type"
        else:
            opening = f"{self.imported('unittest', 'TestCase')}().assertRaises"
            caught = "type(raised.exception)"
        lines = [f"with {opening}({kind}){' as raised' * is_exact}:", f"    {text}"]
        lines += [f"assert {caught}.__name__ == {name!r}"] * is_exact
        return lines

    def identity(self, one: str, other: str, is_same: bool) -> str:
        return f"assert {one} {'is' if is_same else 'is not'} {other}"

    def global_named(self, path: str) -> str:
        return f"{self.imported(self._module)}.{dotted(path)}"

    def hearing(self, calls: list[str], effect: Trail) -> list[str]:
        verb, inside = effect.origin.name, self.indented(calls)
        if verb in _STREAMS:
            redirect = self.imported("contextlib", _STREAMS[verb])
            return [
                f"with {redirect}({self.imported('io', 'StringIO')}()) as output:",
                *inside,
                f"assert output.getvalue() == {self.expected(effect.before or '')}",
            ]
        if verb != "warns":
            raise NotWritableAsCode
        warnings, heard = self.imported("warnings"), "(w.category.__name__, str(w.message))"
        expected = self.expected(effect.before or Node("list"))
        return [
            f"with {warnings}.catch_warnings(record=True) as caught:",
            f"    {warnings}.simplefilter('always')",
            *inside,
            f"assert sorted({{{heard} for w in caught}}) == {expected}",
        ]

    def draft(self, body: list[str]) -> Draft:
        scope = self.situation.steps[0].extra
        if type(scope) is Node and scope.kind == "object" and scope.items:
            count = len(self.lines)
            values = ", ".join(self.keywords(dict(zip(scope.names, scope.items))))
            patch = f"{self.imported('unittest.mock', 'patch')}.multiple"
            opening = f"with {patch}({self.imported(self._module)}, {values}):"
            body = [*self.lines, opening, *self.indented(body[count:])]
        words = re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", self.backend.entry_name)
        name = "_".join(["test", *map(str.lower, words), "keeps_its_behaviour"])
        code = "\n".join([f"def {name}():", *self.indented(body), ""])
        imports = self._imports(code)
        own = "\n".join([*(each for each in imports if each != "import pytest"), code])
        test = "\n".join([*imports, "", "", code] if imports else [code])
        files = (f"{module.rpartition('.')[2]}.py" for module, _ in self.imports)
        if helper := next(filter(is_test_file, files), None):
            test = f"# Put this in the folder of {helper}, from which it imports.\n{test}"
        return Draft(test, _RUNNER % (own, name, FAILED, name, PASSED))

    def _imports(self, code: str) -> list[str]:
        """Writes the imports that the code needs, those of the standard library first."""
        standard = getattr(sys, "stdlib_module_names", ())
        groups: dict[tuple[bool, bool, str], list[str]] = {}
        for (module, first), name in sorted(self.imports.items()):
            if module and mentions(code, name):
                rank = (module.partition(".")[0] not in standard, bool(first), module)
                own = first or module
                groups.setdefault(rank, []).append(own if name == own else f"{own} as {name}")
        return [
            f"from {module} " * is_from + f"import {', '.join(names)}"
            for (_, is_from, module), names in sorted(groups.items())
        ]


def _index_of(table: Node) -> object:
    pairs = table.extra.children if type(table.extra) is Node else []
    labels = next((each.items[1] for each in pairs if each.items[0] == "index"), None)
    count = len(table.children[0].items) if table.items else 0
    return labels or Node("list", None, None, range(count))
