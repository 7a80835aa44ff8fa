"""Writes values and calls as JavaScript."""

from __future__ import annotations

import datetime
import json
import re
from collections.abc import Callable

from ...protocol.javascript import EntryForm
from ...values.nodes import Node, kind_of, type_of
from ...values.render import Notation, counts, show
from ...values.withholding import is_withheld
from .json_lines import HOLE, UNDEFINED, number_text

_NAME = re.compile(r'"(?!__proto__")([A-Za-z_$][\w$]*)"')
_LONGEST_FUNCTION = 70
_TYPE_NAMES = {
    "NoneType": "null",
    "ellipsis": "undefined",
    "NotImplementedType": "hole",
    "bool": "boolean",
    "int": "number",
    "float": "number",
    "str": "string",
    "bytes": "Buffer",
    "datetime": "Date",
    "list": "array",
    "tuple": "array",
    "dict": "object",
    "set": "Set",
    "regexp": "RegExp",
}
_BARE = "object without a prototype"


class JavaScriptNotation(Notation):
    raises = "throws"

    def __init__(self, parameters: list[str], form: EntryForm) -> None:
        super().__init__(form)
        self._parameters = parameters

    def type_name(self, value: object) -> str:
        name = type_of(value)
        return "object" if name.startswith("{") else _TYPE_NAMES.get(name, name)

    def atom(self, value: object) -> str:
        if value is UNDEFINED or value is HOLE:
            return "undefined" if value is UNDEFINED else "<hole>"
        if type(value) is float:
            return number_text(value)
        if type(value) is bytes:
            return f'Buffer.from("{value.hex()}", "hex")'
        if type(value) is datetime.datetime:
            return f'new Date("{value.isoformat(timespec="milliseconds")}Z")'
        text = json.dumps(value, ensure_ascii=False)
        return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)

    def leaf(self, node: Node) -> str | None:
        if node.kind in ("regexp", "symbol", "printed") and is_withheld(node):
            return f"<masked {node.tag[0] if node.kind == 'printed' else node.kind}>"
        if node.kind == "regexp":
            return f"/{node.tag[0]}/{node.tag[1]}"
        if node.kind == "symbol":
            return f"Symbol({json.dumps(node.tag[0])})"
        if node.kind == "printed":
            return f"new {node.tag[0]}({json.dumps(node.tag[1])})"
        return super().leaf(node)

    def numbered(self, prefix: str, number: str) -> str:
        return f"{self.atom(prefix)} + {number if number == 'i' else f'({number})'}"

    def repeated_text(self, unit: str | bytes, times: int) -> str:
        if isinstance(unit, bytes):
            return f'Buffer.from("{unit.hex()}".repeat({times}), "hex")'
        return f"{self.atom(unit)}.repeat({times})"

    def repeated(self, node: Node, templates: list[object], parts: list[str]) -> str:
        count, name = len(node.items), self.type_name(node)
        item = f"[{', '.join(parts)}]" if node.keys else parts[0]
        item = f"({item})" if item.startswith("{") else item
        text = f"Array.from({{ length: {count} }}, ({'_, i' * counts(templates)}) => {item})"
        if not node.keys and type(templates[0]) is not Node:
            text = f"Array({count}).fill({item})"
        if node.kind == "iter":
            return f"<{node.tag or 'iterator'} of {text}>"
        if node.keys and name != "Map":
            return f"Object.fromEntries({text})"
        return text if name == "array" else f"new {name}({text})"

    def cycled(self, unit: str, times: int) -> str:
        return f"Array({times}).fill({unit}).flat()"

    def concatenated(self, node: Node, parts: list[str]) -> str:
        inner = ", ".join(f"...{each}" for each in parts)
        if not parts[1:]:
            return parts[0]
        return f"{{ {inner} }}" if node.keys else f"[{inner}]"

    def member(self, holder: Node, at: int) -> str:
        if holder.kind != "dict" or not holder.keys:
            return super().member(holder, at)
        key = show(holder.keys[at], 30)
        if type_of(holder) == "Map":
            return f".get({key})"
        return f".{name[1]}" if (name := _NAME.fullmatch(key)) else f"[{key}]"

    def entry(self, node: Node, key: str, part: str) -> str:
        if node.kind == "call":
            return part
        if type_of(node) == "Map":
            return f"[{key}, {part}]"
        name = _NAME.fullmatch(key)
        key = name[1] if name else f"[{key}]" if key == '"__proto__"' else key
        return f"{key}: {part}"

    def wrapped(self, node: Node, parts: list[str]) -> str:
        inner, name = ", ".join(parts), self.type_name(node)
        if node.kind == "function":
            text = "<function>" if is_withheld(node) else " ".join(node.tag[0].split())
            text = text if len(text) <= _LONGEST_FUNCTION else text[:_LONGEST_FUNCTION] + "…"
            return f"{text} /* {inner} */" if parts else text
        if node.kind in ("raised", "error"):
            return f"{node.tag[0]}({inner})" + (f" with {show(node.extra)}" if node.extra else "")
        if node.kind == "promise":
            is_rejected = kind_of(node.items[0]) == "raised"
            return f"Promise.{'reject' if is_rejected else 'resolve'}({inner})"
        if node.kind == "iter":
            rest = f" and then {show(node.extra)}" if node.extra else ""
            return f"<{node.tag or 'iterator'} of [{inner}]{rest}>"
        if node.kind in ("bigint", "call"):
            return f"{inner}n" if node.kind == "bigint" else f"{name}({inner})"
        if node.kind == "object" or (node.kind == "dict" and name != "Map"):
            fields = f"{{ {inner} }}" if parts else "{}"
            if name == _BARE:
                return f"{{ {', '.join(['__proto__: null', *parts])} }}"
            return fields if name == "object" else f"{name} {fields}"
        listed = f"[{inner}]" if name == "array" else f"new {name}([{inner}])"
        return f"Object.assign({listed}, {show(node.extra)})" if node.extra else listed

    def constructed(self, name: str, arguments: str) -> str:
        return f"new {name}{arguments}"

    def method_call(self, owner: str, name: str, parts: list[str]) -> str:
        if name.startswith("set "):
            return f"{owner}.{name[4:]} = {parts[0]}"
        return super().method_call(owner, name, parts)

    def arguments(self, step: Node, write: Callable[[object], str]) -> list[str]:
        """Writes the step's arguments, with each named one moved to its position."""
        if step.kind == "call":
            return list(map(write, step.items))
        count, offset = step.call.positional, step.names[:1] == ["this"]
        parts = [write(value) for value in step.items[:count]]
        for key, value in zip(step.names[count:], step.items[count:]):
            at = self._parameters.index(key) + offset
            parts += ["undefined"] * (at + 1 - len(parts))
            parts[at] = write(value)
        return parts

    def entry_call(self, step: Node, entry: str, parts: list[str]) -> str:
        if step.names[:1] == ["this"]:
            owner, *parts = parts
            owner = f"({owner})" if owner.startswith("{") else owner
            entry = f"{owner}.{entry.rpartition('.')[2]}"
        if self._form in ("get", "set"):
            return " = ".join([entry, *parts])
        return f"{'new ' * (self._form == 'new')}{entry}({', '.join(parts)})"
