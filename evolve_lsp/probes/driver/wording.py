"""Says how two outcomes differ, at the smallest part that does.

The first line stands alone, and at most two more follow.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..values.case_text import variables_of
from ..values.compare import EXTRA, Difference, Trail, key_of
from ..values.nodes import SEQUENCES, SETS, Node, kind_of
from ..values.render import notation, show, type_name

_SHORT, _EXCERPT = 80, 20
_LONGEST_PATH = 10
_WHOLES = (*SETS, "view", "reduced", "scalar", "bigint", "raised", "error", "bytearray")
"""The kinds of value whose parts have no path."""
_WRAPPERS = ("array", "series", "promise", "stream", "file")


def focus(trail: Trail) -> list[Trail]:
    """Lists the way from the top to the smallest differing part that a path can name."""
    way = trail.from_top()
    for at, (holder, part) in enumerate(zip(way, way[1:])):
        if part.at < 0 or kind_of(holder.before) in _WHOLES:
            way = way[: at + 1]
            break
    while way[1:] and kind_of(way[-2].before) in _WRAPPERS:
        way.pop()
    return way


def said(case: Node, difference: Difference) -> str:
    way = focus(difference.trail)
    top, part = way[0], way[-1]
    if top.origin.part == "effect":
        lines = [_effect(difference, top)]
    elif difference.kind == "alias":
        lines = [_sharing(case, difference)]
    elif top.origin.part == "result":
        lines = _result(case, difference, top, part)
        lines[0] = _which_call(case, top.origin.step) + lines[0]
    else:
        lines = [_left(case, difference, part)]
    return "\n".join(line.replace("\n", " ") for line in lines)


def gives(result: object, width: int = 240) -> str:
    if kind_of(result) == "raised":
        return f"{notation().raises} {show(result)}"
    return f"returns {show(result, width)}"


def changed_by_one(path: str, values: tuple[object, object], *, is_by_original: bool) -> str:
    """Words state that one version changes and the other does not."""
    changed = f"as {show(values[not is_by_original], _SHORT)}"
    was, now = (changed, "alone") if is_by_original else ("alone", changed)
    return f"The original leaves `{path}` {was}. The rewrite leaves `{path}` {now}."


def place(case: Node, trail: Trail) -> str:
    """Names a part of the outcome by its path."""
    way, (part, step, at, name) = focus(trail), trail.origin
    pairs = ((one.before, other.at) for one, other in zip(way, way[1:]))
    path = [notation().member(holder, at) for holder, at in pairs if type(holder) is Node]
    if len(path) > _LONGEST_PATH:
        path[3:-3] = [f" … {len(path) - 6:,} more … "]
    if part == "result":
        return f"`result{''.join(path)}`" if any(path) else "the result"
    if part == "argument" and step < len(case.items):
        value = case.children[step].items[at]
        variable = variables_of(case).get(value) if type(value) is Node else None
        if case.children[step].call.how == "hold":
            return f"the caller's `{variable or name}{''.join(path)}`"
        if step:
            return f"`{name}{''.join(path)}` of call {step + 1}"
    return f"`{name}{''.join(path)}`"


def _which_call(case: Node, step: int) -> str:
    count = sum(each.call.how != "hold" for each in case.children)
    if case.items and step >= len(case.items):
        return "Called a second time: "
    return f"At call {step + 1} of {count}: " if count > 1 else ""


def _result(case: Node, difference: Difference, top: Trail, part: Trail) -> list[str]:
    both = [
        f"The {version} {gives(value, _SHORT)}."
        for version, value in (("original", top.before), ("rewrite", top.after))
    ]
    if _has_raised(top.before) != _has_raised(top.after) or (
        _has_raised(top.before) and show(top.before) != show(top.after)
    ):
        return [" ".join(both)]
    is_short, where = _is_short(top), place(case, part)
    within = "" if part is top else f" in {where}"
    if difference.kind == "order" and _is_short(part):
        headline = f"The order differs{within}."
        return [headline, *both] if is_short else [headline, f"It is {_in_place(part)}."]
    if difference.kind == "order" and type(part.before) is Node and type(part.after) is Node:
        return [f"The order differs{within}. {_from_entry(part.before, part.after)}"]
    if _is_of_type(difference, part) and (part is top or not _is_short(part)):
        headline = f"The type differs{within}: {_types(part)}."
        return [headline, *both] if is_short else [headline, f"It is {_in_place(part)}."]
    if is_short and part is top:
        return [" ".join(both)]
    change = f"is {_in_place(part)}." if _is_short(part) else _large_change(difference, part)
    return [f"{where[0].upper()}{where[1:]} {change}", *both * is_short]


def _left(case: Node, difference: Difference, part: Trail) -> str:
    """Words how the calls leave an argument, or the module's state."""
    where = place(case, part)
    if _is_short(part) or _is_of_type(difference, part):
        order = " The order differs." * (difference.kind == "order")
        return f"The rewrite leaves {where} as {_in_place(part)}.{order}"
    return f"Afterwards, {where} {_large_change(difference, part)}"


def _effect(difference: Difference, top: Trail) -> str:
    verb = top.origin.name
    if top.before and top.after and not _is_short(top):
        part = focus(difference.trail)[-1]
        change = f"has {_in_place(part)}." if _is_short(part) else _large_change(difference, part)
        return f"What the rewrite {verb} {change}"
    was, now = (show(each, 2 * _SHORT) if each else "nothing" for each in (top.before, top.after))
    return f"The original {verb} {was}. The rewrite {verb} {now}."


def _sharing(case: Node, difference: Difference) -> str:
    trail, twin = difference.trail, difference.twin
    here = place(case, trail)
    if twin:
        is_original, there = twin.before is trail.before, place(case, twin)
        if twin.origin.part == "result" and case.items[1:] and twin.origin != trail.origin:
            there += f" of call {twin.origin.step + 1}"
            here += f" of call {trail.origin.step + 1}" * (trail.origin.part == "result")
    else:
        is_original = kind_of(trail.before) == "shared"
        there = show(trail.before if is_original else trail.after).strip("<>")
    one, other = ("original", "rewrite") if is_original else ("rewrite", "original")
    return f"The {one} shares an object between {there} and {here}. The {other} does not."


def _has_raised(result: object) -> bool:
    is_promise = type(result) is Node and result.kind == "promise"
    return kind_of(result.items[0] if type(result) is Node and is_promise else result) == "raised"


def _is_short(trail: Trail) -> bool:
    """Whether both values can be shown whole, and then show their difference."""
    was, now = (show(each, 2 * _SHORT) for each in (trail.before, trail.after))
    is_masked = "<masked" in was and type(trail.before) is not Node
    return (was != now or is_masked) and "…" not in was + now and len(was + now) <= 3 * _SHORT


def _is_of_type(difference: Difference, part: Trail) -> bool:
    return difference.kind == "type" and type_name(part.before) != type_name(part.after)


def _types(trail: Trail) -> str:
    return f"{type_name(trail.after)} in place of {type_name(trail.before)}"


def _in_place(trail: Trail) -> str:
    width = 2 * _SHORT if _is_short(trail) else _SHORT
    return f"{show(trail.after, width)} in place of {show(trail.before, width)}"


def _large_change(difference: Difference, part: Trail) -> str:
    """Words the change to a value that is too large to show, in words that follow its name."""
    trail = difference.trail
    is_in_entry = trail.at < 0 or (trail.above and kind_of(trail.above.before) in SETS)
    if trail.at == EXTRA and trail.above and kind_of(trail.above.before) == "iter":
        was, now = (show(each) if each else "no error" for each in (trail.before, trail.after))
        return f"ends with {now} in place of {was}."
    if kind_of(part.before) == "reduced" and type(trail.before) is bytes:
        return f"is {show(part.after)} in place of {show(part.before)}."
    inner = trail.above if trail.above and is_in_entry and trail.at != EXTRA else trail
    old, new = inner.before, inner.after
    if isinstance(old, (str, bytes)) and isinstance(new, (str, bytes)) and not _is_short(inner):
        return f"differs. {_from_position(old, new)}"
    if type(old) is Node and type(new) is Node and old.kind == new.kind:
        is_reordered = difference.kind == "order"
        if not is_reordered and (text := _other_members(old, new)):
            return text
        if is_reordered:
            return f"has the same items. The order differs. {_from_entry(old, new)}"
        if old.kind in SEQUENCES and len(old.items) != len(new.items):
            counts = f"{len(new.items):,} in place of {len(old.items):,}"
            return f"has a length of {counts}. {_from_entry(old, new)}"
    return f"{'is' if inner is part else 'holds'} {_in_place(inner)}."


def _other_members(old: Node, new: Node) -> str | None:
    """Names a key, an attribute or a set's member that only one of the two has."""
    if old.keys is None and old.kind not in SETS:
        return None
    was, now = (
        {key_of(each): each for each in (node.items if node.keys is None else node.keys)}
        for node in (old, new)
    )
    noun = "attribute" if old.kind == "object" else "member" if old.keys is None else "key"
    changes = [
        f"{verb} {noun} {found[0] if noun == 'attribute' else show(found[0], _SHORT)}"
        + f" and {len(found) - 1:,} more" * bool(found[1:])
        for verb, one, other in (("lacks the", was, now), ("has the extra", now, was))
        if (found := [each for key, each in one.items() if key not in other])
    ]
    return ", and ".join(changes) + "." if changes else None


def _from_position(old: str | bytes, new: str | bytes) -> str:
    start = _first_unequal(old, new)
    was, now = (show(text[start : start + _EXCERPT]) for text in (old, new))
    return f"From position {start:,}, it has {now} in place of {was}."


def _from_entry(old: Node, new: Node) -> str:
    sides = [node.keys or node.items for node in (old, new)]
    start = _first_unequal(*([key_of(each) for each in side] for side in sides))
    was, now = (show(side[start], _SHORT) if side[start:] else "nothing" for side in sides)
    if was == now:
        return f"The first other item is at position {start:,}."
    return f"At position {start:,}, it has {now} in place of {was}."


def _first_unequal(old: Sequence[object], new: Sequence[object]) -> int:
    pairs = enumerate(zip(old, new))
    return next((at for at, (was, now) in pairs if was != now), min(len(old), len(new)))
