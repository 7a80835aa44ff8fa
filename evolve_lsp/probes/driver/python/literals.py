"""Writes values as Python code that builds them, with the imports that it needs."""

from __future__ import annotations

import ast
import builtins
import keyword
import marshal
import math
import re
from abc import ABC

from ...values import repetition
from ...values.nodes import Node
from ...values.recipes import construction
from ...values.render import notation
from ..backend import Backend
from ..drafts import DraftWriter, NotWritableAsCode, Situation, Style
from .callbacks import definition_of

_LONGEST_TEXT, _MOST_BITS = 60, 4_000
_BRACKETS = {"list": "[{}]", "tuple": "({})", "set": "{{{}}}", "dict": "{{{}}}"}
_RESTORED = """\
def restored(cls, /, **attributes):
    instance = cls.__new__(cls)
    for name, value in attributes.items():
        object.__setattr__(instance, name, value)
    return instance
"""


def identifier(name: object) -> str:
    if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
        raise NotWritableAsCode
    return name


def dotted(path: str) -> str:
    return ".".join(map(identifier, path.split(".")))


class PythonLiterals(DraftWriter, ABC):
    reserved = (*dir(builtins), "restored", "pytest", "output", "caught")

    def __init__(self, backend: Backend, situation: Situation, style: Style) -> None:
        super().__init__(backend, situation, style)
        self.imports: dict[tuple[str, str], str] = {}
        """The variable of each module, and of each name from one."""
        self._links: list[tuple[Node, str, Node]] = []
        """The attributes that lead back to an unfinished value, and so are set afterwards."""

    def imported(self, module: str, path: str = "") -> str:
        if module == "builtins" and hasattr(builtins, path.partition(".")[0]):
            return dotted(path)
        if module in ("builtins", "__main__"):
            raise NotWritableAsCode
        first, dot, rest = (path and dotted(path)).partition(".")
        if not first and "." in module:
            module, _, first = module.rpartition(".")
        if (dotted(module), first) not in self.imports:
            name = identifier(first or module)
            while name in self.taken:
                name += "_"
            self.taken.add(name)
            self.imports[module, first] = name
        return self.imports[module, first] + dot + rest

    def atom(self, value: object) -> str:
        module, name = type(value).__module__.partition(".")[0], type(value).__name__
        if type(value) is float and not math.isfinite(value):
            return f"float('{value}')"
        if type(value) is int and value.bit_length() > _MOST_BITS:
            raise NotWritableAsCode
        if isinstance(value, (str, bytes)) and len(value) > _LONGEST_TEXT:
            unit = repetition.unit_of(value)
            return repr(value) if unit == value else f"({unit!r} * {len(value) // len(unit)})"
        if module == "builtins":
            return repr(value)
        if module == "datetime":
            if self.imported(module) != module:
                raise NotWritableAsCode
            return repr(value)
        return self.imported(module, name) + repr(value).removeprefix(name)

    def assignment(self, name: str, text: str) -> str:
        return f"{name} = {text}"

    def loop(self, name: str, core: str, level: str, times: int) -> list[str]:
        counter = "i" if re.search(r"\bi\b", level) else "_"
        return [f"{name} = {core}", f"for {counter} in range({times}):", f"    {name} = {level}"]

    def value(self, value: object, key: str = "") -> str:
        text = super().value(value, key)
        while self._links and not self.unfinished:
            holder, name, target = self._links.pop(0)
            self.lines.append(f"{self.variables[holder]}.{name} = {self.variables[target]}")
        return text

    def _linked(self, node: Node, key: str, text: str) -> str:
        is_linked = any(node in (holder, target) for holder, _, target in self._links)
        return self.named(node, key, text) if is_linked else text

    def arguments(self, call: Node) -> list[str]:
        positional = call.call.positional if call.kind == "step" else call.tag[1]
        pairs = list(zip(call.names or (), call.items))
        given = [self.value(value, key) for key, value in pairs[:positional]]
        return given + self.keywords(dict(pairs[positional:]))

    def keywords(self, values: dict[str, object]) -> list[str]:
        return [
            f"{key}={self.value(value, key)}"
            if key.isidentifier() and not keyword.iskeyword(key)
            else f"**{{{key!r}: {self.value(value)}}}"
            for key, value in values.items()
        ]

    def literal(self, node: Node, key: str) -> str:
        if node.kind == "ref":
            return self.imported(*node.ref[:2])
        if node.kind in ("object", "history", "function"):
            write = {"object": self._object, "history": self._history, "function": self._function}
            text = write[node.kind](node, key)
        elif node.kind in (*_BRACKETS, "frozenset", "deque", "bytearray"):
            text = self._collection(node)
        elif node.kind in ("array", "scalar", "series", "frame"):
            text = self._array(node)
        else:
            text = self._other(node)
        return self._linked(node, key, text)

    def _entries(self, node: Node, kind: str) -> str:
        parts = [self.value(each) for each in node.items]
        if node.keys:
            parts = [f"{self.value(key)}: {part}" for key, part in zip(node.keys, parts)]
        if kind == "set" and not parts:
            return "set()"
        text = self.joined(parts)
        is_single = kind == "tuple" and len(parts) == 1 and not text.endswith(",\n")
        return _BRACKETS[kind].format(text + "," * is_single)

    def _collection(self, node: Node) -> str:
        state = node.extra if type(node.extra) is Node else Node("dict")
        parts = [self._entries(node, node.kind if node.kind in _BRACKETS else "list")]
        if not node.tag and node.kind in _BRACKETS:
            return parts[0]
        if "default_factory" in (state.keys or ()):
            parts.insert(0, self.value(state.field("default_factory")))
        if "maxlen" in (state.keys or ()):
            parts.append(self.value(state.field("maxlen")))
        module = "collections" if node.kind == "deque" else "builtins"
        return f"{self.imported(*(node.tag or (module, node.kind)))}({', '.join(parts)})"

    def _array(self, node: Node) -> str:
        if node.kind in ("array", "scalar"):
            dtype = node.tag if node.kind == "scalar" else node.tag[0]
            text = f"{self.imported('numpy')}.array({self.value(node.items[0])}, dtype={dtype!r})"
            if node.kind == "scalar":
                return f"{text}[()]"
            return f"{text}.reshape({node.tag[1]!r})" if node.tag[1] else text
        pandas, pairs = self.imported("pandas"), node.extra
        labels = (
            {str(p.items[0]): p.items[1] for p in pairs.children} if type(pairs) is Node else {}
        )
        given = {key: labels[key] for key in ("index", "name") if labels.get(key) is not None}
        if node.kind == "series":
            parts = [self.value(node.items[0]), *self.keywords({**given, "dtype": node.tag})]
            return f"{pandas}.Series({', '.join(parts)})"
        parts = [self._entries(node, "dict"), *self.keywords(given)]
        dtypes = self._entries(Node("dict", None, node.keys, node.tag), "dict")
        return f"{pandas}.DataFrame({self.joined(parts)}).astype({dtypes})"

    def _other(self, node: Node) -> str:
        if node.kind == "reduced" and (found := construction(node)).is_whole:
            is_qualified = found.name.startswith(f"{found.module}.")
            rest = found.name.removeprefix(found.module)
            callee = (
                self.imported(found.module) + rest if is_qualified else self.imported(*found[:2])
            )
            parts = [*map(self.value, found.positional), *self.keywords(found.named)]
            return f"{callee}({', '.join(parts)})"
        if node.kind == "iter" and not node.tag and not node.extra:
            return f"iter({self._entries(node, 'list')})"
        if node.kind == "view":
            return self._view(node)
        if node.kind == "stream":
            name = "StringIO" if isinstance(node.items[0], str) else "BytesIO"
            return f"{self.imported('io', name)}({self.value(node.items[0])})"
        if node.kind == "mock":
            settings = self.keywords(dict(zip(node.names or (), node.items)))
            return f"{self.imported('unittest.mock', node.tag)}({', '.join(settings)})"
        if node.kind == "failing":
            return f"{self.imported('unittest.mock', 'Mock')}(side_effect={identifier(node.tag)})"
        if node.kind == "lock":
            return f"{self.imported('threading', 'RLock' if node.tag == 'RLock' else 'Lock')}()"
        raise NotWritableAsCode

    def _view(self, node: Node) -> str:
        as_list = Node("list", None, None, node.items)
        forms = {
            "dict_keys": "dict.fromkeys({}).keys()",
            "dict_values": "dict(enumerate({})).values()",
            "dict_items": "dict({}).items()",
        }
        if node.tag in forms:
            return forms[node.tag].format(self.value(as_list))
        numbers = [each for each in node.items if type(each) is int] or [0]
        step = (numbers[1] - numbers[0] if numbers[1:] else 0) or 1
        span = range(numbers[0], numbers[0] + step * len(node.items), step)
        return repr(span) if list(span) == node.items else self.value(as_list)

    def _object(self, node: Node, key: str) -> str:
        tag, fields = node.instance, dict(zip(node.names or (), node.items))
        kind = self.imported(tag.module, tag.name)
        for name, value in list(fields.items()):
            if type(value) is Node and value in self.unfinished:
                del fields[name]
                if self.style != "constructed":
                    self._links.append((node, identifier(name), value))
        # Only a named tuple's tag does not list what its constructor takes.
        is_tuple = len(node.tag) < len(tag)
        if self.style == "copied" and not is_tuple:
            if "restored" not in self.imports.values():
                self.imports["", "restored"] = "restored"
                self.lines[:0] = _RESTORED.split("\n")
            return f"restored({self.joined([kind, *self.keywords(fields)])})"
        free = {n.lstrip("_") or n: v for n, v in fields.items() if is_tuple or n in tag.free}
        text = f"{kind}({self.joined(self.keywords(free))})"
        others = [n for n in fields if n not in tag.free and n in self.situation.matters]
        if self.style == "adjusted" and others and not (is_tuple or self.is_in_loop):
            values = [self.value(fields[name], name) for name in others]
            text = self.named(node, key, text)
            self.lines += [f"{text}.{identifier(n)} = {v}" for n, v in zip(others, values)]
        return text

    def _history(self, node: Node, key: str) -> str:
        first, later = node.children
        text = f"{self.imported(*node.tag[:2])}({', '.join(self.arguments(first))})"
        for call in later.children:
            text, parts = self.named(node, key, text), self.arguments(call)
            line = notation().method_call(text, identifier(call.tag[0]), parts)
            if self.style == "constructed":
                self.lines.append(line)
            else:  # The probe goes on after a call that the object refuses.
                suppress = self.imported("contextlib", "suppress")
                self.lines += [f"with {suppress}(ValueError, LookupError):", f"    {line}"]
        return text

    def _function(self, node: Node, _: str) -> str:
        code = marshal.loads(node.tag[2]) if node.tag[2:] else None
        if not code or not (found := definition_of(code, self.backend.request["root"])):
            raise NotWritableAsCode
        cells = node.extra.items[2] if type(node.extra) is Node else None
        contents = [each.items for each in cells.children] if type(cells) is Node else []
        enclosed = ((name, each[0]) for name, each in zip(code.co_freevars, contents) if each)
        for name, value in (*zip(node.names or (), node.items), *enclosed):
            if value is not node:
                self.held(identifier(name), value)
        if isinstance(found, ast.Lambda):
            return ast.unparse(found)
        if found.name in self.taken:
            raise NotWritableAsCode
        self.taken.add(found.name)
        self.lines += ast.unparse(found).split("\n")
        self.variables[node] = found.name
        return found.name
