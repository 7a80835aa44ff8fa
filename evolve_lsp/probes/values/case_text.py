"""Writes a case's calls as code, or by the types and sizes of their arguments."""

from __future__ import annotations

import builtins
import keyword
import re
from collections import Counter
from collections.abc import Callable, Collection

from ..protocol.table import TABLE_MARK
from . import repetition
from .nodes import COLLECTIONS, Node, kind_of, needs, type_of, walk
from .render import ValuePrinter, atom_shape, constructor_call, notation, result_name, type_name
from .withholding import admit, all_withheld

_MOST_STEPS, _MOST_VARIABLES, _MOST_SKETCHED = 12, 4, 3
_LONG_TEXT = 200


def variable_for(value: Node, key: str, taken: Collection[str]) -> str:
    """Names a variable after the parameter or the column `key`, or else after the value's class."""
    words = re.findall(r"[A-Za-z]\w*", key, re.ASCII)
    if words[-1:] in ([], ["self"], ["this"]):
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type_of(value)).lower()
        is_instance = value.kind in ("object", "history") and "{" not in spaced
        words = re.findall(r"[a-z]\w*", spaced, re.ASCII) if is_instance else []
    name = words[-1] if words else "shared"
    is_reserved = (
        keyword.iskeyword(name) or hasattr(builtins, name) or re.fullmatch(r"i|x\d*", name)
    )
    name = f"my_{name}" if is_reserved else name
    return next(new for n in range(1, 10**6) if (new := name + str(n) * (n > 1)) not in taken)


def variables_of(case: Node) -> dict[Node, str]:
    """Names the objects that a case uses twice or prepares by calls, the innermost first."""
    given = [
        (key, value, set(walk(value)))
        for step in case.children[:_MOST_STEPS]
        for key, value in zip(step.names or (), step.items)
        if type(value) is Node and (value.is_mutable or value.kind in ("history", "iter", "tuple"))
    ]
    keys: dict[Node, str] = {}
    for key, value, _ in given:
        is_prepared = value.kind == "history" and value.children[1].items
        if is_prepared or (value.kind != "tuple" and sum(value in each[2] for each in given) > 1):
            keys.setdefault(value, key)
    parts = list(walk(case))
    # The sharing inside an object is its class's own business.
    if not any(each.kind == "object" and "record" not in each.instance.traits for each in parts):
        members = (item for each in parts if each.kind in COLLECTIONS for item in each.items)
        uses = Counter(each for each in members if type(each) is Node and each.is_mutable)
        keys = {**keys, **{each: "" for each, n in uses.items() if n > 1 and each not in keys}}
    found: dict[Node, str] = {}
    for value in sorted(list(keys)[:_MOST_VARIABLES], key=lambda each: len(list(walk(each)))):
        found[value] = variable_for(value, keys[value], found.values())
    return found


def show_case(case: Node, entry: str, matters: Collection[str] = ()) -> str:
    """Writes a case's calls as code. `entry` is the name by which the target is called.

    An object that is too large to show whole keeps the attributes that `matters` names.
    """
    admit(case)
    writer, lines = ValuePrinter(matters), []
    for value, name in variables_of(case).items():
        lines += _definition(name, value, writer.write)
        writer.variables[value] = name
    used = {number for step in case.children for number in needs(step)}
    for step in case.children[:_MOST_STEPS]:
        lines += [f"{name} = {writer.write(value)}" for name, value in _globals(step)]
        is_kept = step.call.number in used or (step.call.how == "get" and step is case.items[0])
        if step.call.how != "hold":
            assigned = f"{result_name(step.call.number)} = " * is_kept
            lines.append(assigned + show_step(step, entry, writer.write))
    if len(case.items) > _MOST_STEPS:
        lines.append(f"… {len(case.items):,} calls in all")
    return "; ".join(lines)


def _definition(name: str, value: Node, write: Callable[[object], str]) -> list[str]:
    if kind_of(value) != "history":
        return [f"{name} = {write(value)}"]
    calls = value.children[1].children
    lines = [f"{name} = {constructor_call(value, write)}"]
    for call in calls[:_MOST_STEPS]:
        lines.append(notation().method_call(name, call.tag[0], notation().arguments(call, write)))
    return lines + [f"… {len(calls):,} calls of {name} in all"] * (len(calls) > _MOST_STEPS)


def show_step(step: Node, entry: str, write: Callable[[object], str]) -> str:
    how, name = step.call.how, step.call.name
    parts = notation().arguments(step, write)
    if how == "entry" and not name:
        return notation().entry_call(step, entry, parts)
    if how == "function":
        callee = name.partition(":")[2]
        if "." in callee and step.call.positional and step.names[0] == "self":
            callee = f"{parts.pop(0)}.{callee.rpartition('.')[2]}"
    elif how == "get":
        return f"{parts[0]}.{name}"
    elif how == "set":
        return f"{parts[0]}.{name} = {parts[1]}"
    elif how in ("entry", "static"):
        callee = f"{entry}.{name}" if name else entry
    else:
        callee = parts.pop(0) + (name if name[:1] in ("", "[") else f".{name}")
    return f"{callee}({', '.join(parts)})"


def sketch(case: Node, entry: str) -> str:
    """Writes the call by the types and sizes of its arguments, with none of their contents."""
    first, *later = case.children
    taken = f", read to item {case.tag:,}" if case.tag and not later else ""
    by_name: dict[str, list[Node]] = {}
    for step in (each for each in later if each.call.how != "hold"):
        by_name.setdefault(step.call.name.rpartition(":")[2] or entry, []).append(step)
    commonest = sorted(by_name, key=lambda name: -len(by_name[name]))[:_MOST_SKETCHED]
    calls = [
        f"{len(steps):,} calls of " * (len(steps) > 1) + _sketched(name, steps[len(steps) // 2])
        for name, steps in by_name.items()
        if name in commonest
    ]
    calls += [f"… {len(case.items):,} calls in all"] * (len(by_name) > len(commonest))
    return _sketched(entry, first) + taken + f", then {', '.join(calls)}" * bool(calls)


def _sketched(callee: str, step: Node) -> str:
    named = (*zip(step.names, step.items), *_globals(step))
    parts = [_sized_part(name, value) for name, value in named if kind_of(value) != "made"]
    return f"{callee}({', '.join(parts)})"


def _sized_part(name: str, value: object) -> str:
    if name.startswith(TABLE_MARK) and type(value) is Node:
        return f"{name.removeprefix(TABLE_MARK)}=<{len(value.items):,} rows>"
    return f"{name}={_sized(value)}"


def _globals(step: Node) -> list[tuple[str, object]]:
    """Lists the globals that the tests had changed before the step."""
    return list(zip(step.extra.names, step.extra.items)) if type(step.extra) is Node else []


def _sized(value: object) -> str:
    if value is None or value is Ellipsis or type(value) is bool:
        return notation().atom(value)
    if type(value) is not Node:
        return f"<{atom_shape(value)}>"
    if value.kind in ("file", "stream"):
        contents = value.items[0]
        return f"<{value.kind} of {len(contents) if isinstance(contents, (str, bytes)) else 0:,}>"
    parts, name = list(walk(value)), type_name(value).partition(" ")[0]
    if value.kind in ("frame", "series"):
        return f"<{name} of {len(value.children[0].items) if value.items else 0:,} rows>"
    if value.kind in COLLECTIONS:
        inner = max((len(part.items) for part in parts[1:]), default=0)
        holding = f", holding {inner:,}" * (inner > repetition.LONG)
        depth = _depth(value)
        nesting = f", {depth:,} deep" * (depth > repetition.LONG)
        return f"<{name} of {len(value.items):,}{holding}{nesting}>"
    texts = (item for part in parts for item in part.items if isinstance(item, (str, bytes)))
    alike = sum(part.kind == "object" and part.tag == value.tag for part in parts)
    count, length = max(alike, *(len(p.items) for p in parts)), max(map(len, texts), default=0)
    if length > max(count, _LONG_TEXT):
        return f"<{name} with a text of {length:,}>"
    return f"<{name} of {count:,}>" if count > repetition.LONG else f"<{name}>"


def _depth(root: Node) -> int:
    depths = {id(root): 1}
    for node in walk(root):
        for item in (each for each in node.items if type(each) is Node):
            depths.setdefault(id(item), depths.get(id(node), 0) + 1)
    return max(depths.values())


def outline(case: Node, entry: str) -> str:
    """Writes the call with every value masked."""
    with all_withheld():
        return show_case(case, entry)
