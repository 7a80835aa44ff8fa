"""Writes values as code, cut to a length that a person reads."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from contextlib import suppress

from . import repetition
from .nodes import Node, kind_of, type_of, walk
from .recipes import construction
from .withholding import is_withheld

_BRACKETS = {"list": "[]", "tuple": "()", "set": "{}", "dict": "{}"}
_MOST_ITEMS = repetition.LONG
_LONGEST_ATOM, _LONGEST_MESSAGE, _LONGEST_ARGUMENT = 70, 130, 200
_WIDE = 8
"""An object with more attributes shows only those that matter."""
_DETAILS = ((8, 12, _WIDE), (5, 12, 5), (5, 4, 4), (3, 4, 4), (2, 3, 4), (2, 2, 2), (1, 2, 2))
"""The levels, items and attributes to write. Each is tried until the text is short enough."""


class Notation:
    """Writes values as Python does. Another language overrides what it writes differently."""

    raises = "raises"

    def __init__(self, form: str = "call") -> None:
        self._form = form
        """How the entry is used: by a `call`, with `new`, or as a property to `get` or `set`."""

    def type_name(self, value: object) -> str:
        return type_of(value)

    def atom(self, value: object) -> str:
        return repr(value)

    def leaf(self, node: Node) -> str | None:
        """Writes a node without items, if it needs no brackets."""
        if node.kind == "ref":
            return node.ref.path or node.ref.module
        if node.kind == "made":
            number, part = node.tag
            if isinstance(part, tuple):
                which = f" number {part[1] + 1}" * bool(part[1])
                return f"<{part[0]}{which} in {result_name(number)}>"
            return result_name(number) + ("" if part is None else f"[{part}]")
        if node.kind == "live":
            return f"<the tests' {node.tag[1]}>"
        if node.kind == "failing":
            return f"<a function that raises {node.tag}>"
        if node.kind == "shared":
            return f"<the global {node.tag}>"
        if node.kind == "counter":
            start, step, prefix = node.tag
            number = "i" if abs(step) == 1 else f"{abs(step)} * i"
            number = f"{start} {'+-'[step < 0]} {number}" if start or step < 0 else number
            return number if prefix is None else self.numbered(prefix, number)
        return f"<{node.tag or node.kind}>" if node.kind in ("opaque", "lock", "rest") else None

    def numbered(self, prefix: str, number: str) -> str:
        return f"{self.atom(prefix)} + " * bool(prefix) + f"str({number})"

    def repeated_text(self, unit: str | bytes, times: int) -> str:
        return f"{self.atom(unit)} * {times}"

    def repeated(self, node: Node, templates: list[object], parts: list[str]) -> str:
        """Writes a long collection by the templates of its entries, whose text is `parts`."""
        count, item = len(node.items), templates[-1]
        loop = f"for {'i' if counts(templates) else '_'} in range({count})"
        if node.keys:
            text = f"{{{parts[0]}: {parts[1]} {loop}}}"
        elif type(item) is not Node:
            text = f"[{parts[0]}] * {count}"
        elif item.kind == "counter" and item.tag[2] is None:
            start, step, _ = item.tag
            bounds = f"{start}, " * ((start, step) != (0, 1)) + str(start + step * count)
            text = f"list(range({bounds}{f', {step}' * (step != 1)}))"
        else:
            text = f"[{parts[0]} {loop}]"
        name = "iter" if node.kind == "iter" else type_of(node)
        return text if name in ("list", "dict") else f"{name}({text})"

    def cycled(self, unit: str, times: int) -> str:
        return f"{unit} * {times}"

    def concatenated(self, node: Node, parts: list[str]) -> str:
        return (" | " if node.keys else " + ").join(parts)

    def member(self, holder: Node, at: int) -> str:
        """Writes the step from a value to one of its items, as in a path."""
        if holder.kind in ("dict", "frame") and holder.keys:
            return f"[{show(holder.keys[at], 30)}]"
        if holder.keys:
            return f".{holder.keys[at]}"
        return f"[{at}]" if holder.kind in ("list", "tuple", "deque", "iter") else ""

    def entry(self, node: Node, key: str, part: str) -> str:
        return f"{key}: {part}" if node.kind in ("dict", "frame") else f"{key}={part}"

    def wrapped(self, node: Node, parts: list[str]) -> str:
        inner, name = ", ".join(parts), type_of(node)
        if node.kind == "raised":
            return f"{node.tag[0]}({inner})" + (f" with {show(node.extra)}" if node.extra else "")
        if node.kind == "file":
            return f"<{node.tag[1]} holding {inner}>"
        if node.kind == "function":
            return "<function>" if is_withheld(node) else f"<function {node.tag[0].strip('<>')}>"
        if node.kind == "iter":
            return f"iter([{inner}])" + (f" and then {show(node.extra)}" if node.extra else "")
        if name in _BRACKETS and (parts or name != "set"):
            comma = "," * (name == "tuple" and len(parts) == 1)
            return f"{_BRACKETS[name][0]}{inner}{comma}{_BRACKETS[name][1]}"
        if node.kind in ("array", "series"):
            return f"{node.kind}({inner}, dtype={name.rpartition(' ')[2]})"
        if node.kind in ("object", "scalar", "call", "mock", "stream") or not (parts or node.tag):
            return f"{name}({inner})"
        return f"{name}({{{inner}}})" if node.keys else f"{name}([{inner}])"

    def constructed(self, name: str, arguments: str) -> str:
        return name + arguments

    def arguments(self, step: Node, write: Callable[[object], str]) -> list[str]:
        """Writes the arguments of a step, or of a call in a history."""
        positional = step.call.positional if step.kind == "step" else step.tag[1]
        return [
            write(value) if at < positional else f"{key}={write(value)}"
            for at, (key, value) in enumerate(zip(step.names or (), step.items))
        ]

    def entry_call(self, step: Node, entry: str, parts: list[str]) -> str:
        if "." in entry and step.call.positional and step.names[0] in ("self", "cls"):
            entry, parts = f"{parts[0]}.{entry.rpartition('.')[2]}", parts[1:]
        if self._form in ("get", "set"):
            return " = ".join([entry, *parts])
        return f"{entry}({', '.join(parts)})"

    def method_call(self, owner: str, name: str, parts: list[str]) -> str:
        return f"{owner}.{name}({', '.join(parts)})"


def counts(templates: list[object]) -> bool:
    """Whether the templates hold a counter."""
    return any(node.kind == "counter" for each in templates for node in walk(each))


_notation = Notation()


def notation() -> Notation:
    return _notation


def use(chosen: Notation) -> None:
    """Sets the notation for the rest of the process, which serves one language."""
    global _notation
    _notation = chosen


def type_name(value: object) -> str:
    return _notation.type_name(value)


def show(value: object, width: int = 240) -> str:
    return ValuePrinter().write(value, width)


class _TooLong(Exception):
    """Ends an attempt at a text that has too many parts to fit."""


class ValuePrinter:
    def __init__(self, matters: Collection[str] = ()) -> None:
        self._matters = matters
        """The attributes that are the last to be left out."""
        self.variables: dict[Node, str] = {}
        self._room = self._most_items = self._most_attributes = 0
        self._met: set[Node] = set()

    def write(self, value: object, width: int = _LONGEST_ARGUMENT) -> str:
        if type(value) is not Node:
            return _atom(value, max(min(width, _LONGEST_ATOM), width // 2))
        text = "…"
        for depth, self._most_items, self._most_attributes in _DETAILS:
            self._room, self._met = 2 * width, set()
            with suppress(_TooLong):
                if len(text := self._text(value, depth, ())) <= width:
                    break
        if "…" in text and (levels := len(repetition.spine(value))) > repetition.DEEP:
            self._room, self._met = 2 * _LONGEST_ARGUMENT, set()
            self._most_items = self._most_attributes = 3
            return f"{self._text(value, 2, ())} (nested {levels:,} deep)"
        return text if len(text) <= width else text[: width - 1] + "…"

    def _text(self, value: object, depth: int, above: tuple[Node, ...]) -> str:
        self._room -= 1
        if self._room < 0:
            raise _TooLong
        if type(value) is not Node:
            is_message = bool(above) and above[-1].kind == "raised"
            return _atom(value, _LONGEST_MESSAGE if is_message else _LONGEST_ATOM)
        if value in self.variables:
            return self.variables[value]
        if not value.items and (text := _notation.leaf(value)):
            return text
        if value in above or (value.items and (depth <= 0 or value in self._met)):
            return _notation.wrapped(value, ["…"]) if value.kind == "object" else "…"
        if value.kind == "object" and len(value.items) > self._most_items // 3:
            self._met.add(value)
        return self._compound(value, depth, above)

    def _compound(self, value: Node, depth: int, above: tuple[Node, ...]) -> str:
        def inner(part: object) -> str:
            return self._text(part, depth - 1, (*above, value))

        if value.kind == "reduced":
            return _recipe(value, lambda part: self._text(part, max(depth - 1, 1), (*above, value)))
        if value.kind == "cycle":
            return _notation.cycled(inner(value.items[0]), value.tag)
        if value.kind == "history":
            made, calls = constructor_call(value, inner), value.children[1]
            return f"<{made} after {inner(calls)[1:-1]}>" if calls.items else made
        if not is_withheld(value) and (found := repetition.templates(value)):
            return _notation.repeated(value, found, list(map(inner, found)))
        if depth > 2 and not is_withheld(value) and (pieces := repetition.pieces(value)):
            return _notation.concatenated(value, list(map(inner, pieces)))
        return _notation.wrapped(value, self._entries(value, inner))

    def _entries(self, node: Node, write: Callable[[object], str]) -> list[str]:
        count, is_mapping = len(node.items), node.kind in ("dict", "frame")
        kept = self._attributes(node) if node.kind == "object" else range(count)[: self._most_items]
        parts = [write(node.items[at]) for at in kept]
        if node.keys:
            keys = (write(node.keys[at]) if is_mapping else str(node.keys[at]) for at in kept)
            parts = [_notation.entry(node, key, part) for key, part in zip(keys, parts)]
        if len(parts) < count:
            parts.append("…" if node.kind == "object" else f"… {count:,} in all")
        return parts

    def _attributes(self, node: Node) -> list[int]:
        names = node.names or []
        wanted = [at for at, name in enumerate(names) if name.lstrip("#") in self._matters]
        # Private attributes, flags and links to other objects say the least.
        is_dull = [
            each is None or type(each) is bool or kind_of(each) == "object" for each in node.items
        ]
        rest = (at for at in range(len(names)) if at not in wanted)
        others = sorted(rest, key=lambda at: (names[at][:1] in "_#", is_dull[at]))
        ranked = wanted if wanted and len(names) > _WIDE else wanted + others
        return sorted(ranked[: self._most_attributes])


def _recipe(node: Node, write: Callable[[object], str]) -> str:
    if is_withheld(node):
        return f"<masked {node.tag}>"
    _, name, positional, named, is_whole = construction(node)
    parts = [write(each) for each in positional if is_whole or not _holds_bytes(each)]
    parts += [f"{key}={write(each)}" for key, each in named.items() if not _holds_bytes(each)]
    parts += ["…"] * (len(parts) < len(positional) + len(named))
    return f"{name}({', '.join(parts)})"


def _holds_bytes(value: object) -> bool:
    """Whether the value holds bytes, which in a recipe are a packed form that nobody reads."""
    parts = value.items if type(value) is Node and value.kind == "tuple" else [value]
    return bytes in map(type, parts)


def constructor_call(history: Node, write: Callable[[object], str]) -> str:
    parts = _notation.arguments(history.children[0], write)
    return _notation.constructed(type_of(history), f"({', '.join(parts)})")


def _atom(value: object, width: int) -> str:
    if is_withheld(value):
        return f"<masked {atom_shape(value)}>"
    if type(value) is int and value.bit_length() > 1000:
        return f"<an int of {value.bit_length():,} bits>"
    text = _notation.atom(value)
    if len(text) <= width:
        return text
    if isinstance(value, (str, bytes)) and len(unit := repetition.unit_of(value)) <= _MOST_ITEMS:
        return _notation.repeated_text(unit, len(value) // len(unit))
    if not isinstance(value, (str, bytes, int)) and len(text) <= _LONGEST_MESSAGE:
        return text
    length = len(value) if isinstance(value, (str, bytes)) else len(text)
    return f"{text[: max(width - 30, 20)]}…{text[-12:]} ({length:,} long)"


def result_name(step: int) -> str:
    return f"x{step}" if step else "x"


def atom_shape(value: object) -> str:
    if isinstance(value, (str, bytes)):
        return f"{type_name(value)} of {len(value):,}"
    if type(value) is int and abs(value) >= 10:  # Such a number may set the amount of work.
        return f"{type_name(value)} of {int(math.log10(abs(value))) + 1:,} digits"
    return type_name(value)
