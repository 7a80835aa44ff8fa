"""Writes values and cases as code, cut to a length that a person reads."""

from __future__ import annotations

import math
from collections.abc import Iterator

from .nodes import COLLECTIONS, Node, needs, type_of, walk

_BRACKETS = {"list": "[]", "tuple": "()", "set": "{}", "dict": "{}"}
_MOST_ITEMS = 12
_MOST_STEPS = 12
_LONGEST_ATOM = 70


class Notation:
    """Writes values as Python does. Another language overrides what it writes differently."""

    raises = "raises"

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
            return _variable(number) + ("" if part is None else f"[{part}]")
        if node.kind == "live":
            return f"<the tests' {node.tag[1]}>"
        if node.kind == "failing":
            return f"<a function that raises {node.tag}>"
        if node.kind == "shared":
            return f"<the global {node.tag}>"
        return f"<{node.tag or node.kind}>" if node.kind in ("opaque", "lock", "rest") else None

    def entry(self, node: Node, key: str, part: str) -> str:
        return f"{key}: {part}" if node.kind in ("dict", "frame") else f"{key}={part}"

    def wrapped(self, node: Node, parts: list[str]) -> str:
        inner, name = ", ".join(parts), type_of(node)
        if node.kind == "raised":
            return f"{node.tag[0]}({inner})" + (f" with {show(node.extra)}" if node.extra else "")
        if node.kind == "file":
            return f"<{node.tag[1]} holding {inner}>"
        if node.kind == "function":
            return "<function>" if is_withheld(node) else f"<function {node.tag[0]}>"
        if node.kind == "reduced":
            return f"<{name} {parts[1]}>"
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

    def arguments(self, step: Node) -> list[str]:
        return [
            show(value) if at < step.call.positional else f"{key}={show(value)}"
            for at, (key, value) in enumerate(zip(step.names, step.items))
        ]

    def entry_call(self, step: Node, entry: str, parts: list[str]) -> str:
        return f"{entry}({', '.join(parts)})"


_notation = Notation()


def notation() -> Notation:
    return _notation


def use(chosen: Notation) -> None:
    """Sets the notation for the rest of the process, which serves one language."""
    global _notation
    _notation = chosen


_shown: set[object] | None = None
"""The only values that may be written out, if the data is private."""
_are_inputs_public = False


def withhold(public: list[str], are_inputs_public: bool) -> None:
    """Has all values but the public ones written by their types and sizes."""
    global _shown, _are_inputs_public
    _shown, _are_inputs_public = {*public, None, True, False, -1, ""}, are_inputs_public


def admit(case: Node) -> None:
    """Lets a case's own values be written out, unless the inputs are private."""
    if _shown is not None and _are_inputs_public:
        _shown.update(each for each in atoms(case) if isinstance(each, (str, bytes, int, float)))


def is_withheld(value: object) -> bool:
    if _shown is None or value is Ellipsis or value is NotImplemented:
        return False
    return not (value is None or isinstance(value, (str, bytes, int, float))) or value not in _shown


def atoms(root: Node) -> Iterator[object]:
    for node in walk(root):
        keys = (node.keys or ()) if node.kind in ("dict", "frame") else ()
        yield from (each for each in (*keys, *node.items) if type(each) is not Node)


def type_name(value: object) -> str:
    return _notation.type_name(value)


def show(value: object, width: int = 240) -> str:
    for depth in (8, 5, 3, 2):
        text = _show(value, depth, ())
        if len(text) <= width:
            return text
    return text[: width - 1] + "…"


def _show(value: object, depth: int, above: tuple[Node, ...]) -> str:
    if type(value) is not Node:
        return _atom(value)
    if not value.items and (text := _notation.leaf(value)):
        return text
    if depth == 0 or value in above:
        return "…"
    if value.kind == "history":
        made, calls = (_show(each, depth, (*above, value)) for each in value.items)
        made = _notation.constructed(type_of(value), made.removeprefix("__init__"))
        return f"<{made} after {calls[1:-1]}>" if value.children[1].items else made
    count = _MOST_ITEMS if len(above) < 3 else 4
    parts = [_show(item, depth - 1, (*above, value)) for item in value.items[:count]]
    if value.keys:
        is_mapping = value.kind in ("dict", "frame")
        keys = (_show(key, depth - 1, above) if is_mapping else str(key) for key in value.keys)
        parts = [_notation.entry(value, key, part) for key, part in zip(keys, parts)]
    if len(value.items) > count:
        parts.append(f"… {len(value.items):,} in all")
    return _notation.wrapped(value, parts)


def _atom(value: object) -> str:
    if is_withheld(value):
        return f"<masked {_atom_shape(value)}>"
    if type(value) is int and value.bit_length() > 1000:
        return f"<an int of {value.bit_length():,} bits>"
    text = _notation.atom(value)
    if len(text) <= _LONGEST_ATOM:
        return text
    length = len(value) if isinstance(value, (str, bytes)) else len(text)
    return f"{text[:40]}…{text[-12:]} ({length:,} long)"


def _variable(step: int) -> str:
    return f"x{step}" if step else "x"


def show_case(case: Node, entry: str) -> str:
    """Writes a case's calls as code. `entry` is the name by which the target is called."""
    admit(case)
    used = {number for step in case.children for number in needs(step)}
    lines = []
    for step in case.children[:_MOST_STEPS]:
        lines += [f"{name} = {show(value)}" for name, value in _globals(step)]
        assigned = f"{_variable(step.call.number)} = " if step.call.number in used else ""
        lines.append(assigned + show_step(step, entry))
    if len(case.items) > _MOST_STEPS:
        lines.append(f"… {len(case.items):,} calls in all")
    return "; ".join(lines)


def show_step(step: Node, entry: str) -> str:
    how, name = step.call.how, step.call.name
    parts = _notation.arguments(step)
    if how == "entry" and not name:
        return _notation.entry_call(step, entry, parts)
    if how == "function":
        return f"{name.partition(':')[2]}({', '.join(parts)})"
    if how == "hold":
        return f"the caller still holds {', '.join(parts)}"
    if how == "get":
        return f"{parts[0]}.{name}"
    if how == "set":
        return f"{parts[0]}.{name} = {parts[1]}"
    if how in ("entry", "static"):
        callee = f"{entry}.{name}" if name else entry
    else:
        callee = parts.pop(0) + (name if name[:1] in ("", "[") else f".{name}")
    return f"{callee}({', '.join(parts)})"


def sketch(case: Node, entry: str) -> str:
    """Writes the call by the types and sizes of its arguments, with none of their contents."""
    step = case.children[0]
    named = [*zip(step.names, step.items), *_globals(step)]
    parts = [f"{name}={_sized(value)}" for name, value in named]
    if case.items[1:]:
        return f"{entry}({', '.join(parts)}) and what follows, {len(case.items):,} calls in all"
    taken = f", read to item {case.tag:,}" if case.tag else ""
    return f"{entry}({', '.join(parts)}){taken}"


def _globals(step: Node) -> list[tuple[str, object]]:
    """Lists the globals that the tests had changed before the step."""
    return list(zip(step.extra.names, step.extra.items)) if type(step.extra) is Node else []


def _sized(value: object) -> str:
    if value is None or value is Ellipsis or type(value) is bool:
        return _notation.atom(value)
    if type(value) is not Node:
        return f"<{_atom_shape(value)}>"
    if value.kind in ("file", "stream"):
        contents = value.items[0]
        return f"<{value.kind} of {len(contents) if isinstance(contents, (str, bytes)) else 0:,}>"
    parts = list(walk(value))
    longest = max(len(part.items) for part in parts)
    count = len(value.items) if value.kind in COLLECTIONS else longest
    alike = sum(part.kind == "object" and part.tag == value.tag for part in parts)
    count = max(count, alike)
    name = type_name(value).partition(" ")[0]
    is_sized = count > _MOST_ITEMS or value.kind in COLLECTIONS
    return f"<{name} of {count:,}>" if is_sized else f"<{name}>"


def _atom_shape(value: object) -> str:
    if isinstance(value, (str, bytes)):
        return f"{type_name(value)} of {len(value):,}"
    if type(value) is int and abs(value) >= 10:  # Such a number may set the amount of work.
        return f"{type_name(value)} of {int(math.log10(abs(value))) + 1:,} digits"
    return type_name(value)


def outline(case: Node, entry: str) -> str:
    """Writes the call with every value masked."""
    global _shown, _are_inputs_public
    before = _shown, _are_inputs_public
    withhold([], False)
    try:
        return show_case(case, entry)
    finally:
        _shown, _are_inputs_public = before
