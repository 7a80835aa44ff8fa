"""Tables that stand in for a list during a loop, and are kept in step if the list changes."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from .analysis.loops import Changes, Loop, changes, is_repeatable, loops_around
from .analysis.scopes import assigned_value, is_own, variable
from .analysis.tree import inside, is_path, last_name, occurrences, preceding, same, statement_of
from .document import Document
from .placement import Placement, place_table
from .rewrite import Rewrite


class Change(Enum):
    APPEND = auto()
    INSERT = auto()
    EXTEND = auto()
    REMOVE = auto()


@dataclass(frozen=True)
class Update:
    statement: ast.stmt
    change: Change
    item: str  # text for what came or went, to be evaluated right after the statement


@dataclass(frozen=True)
class Mirror:
    placement: Placement
    changes: Changes
    updates: list[Update]

    @property
    def loop(self) -> Loop:
        return self.placement.loop

    def covers(self, node: ast.AST) -> bool:
        """Whether the table is built, and up to date, wherever this node runs."""
        if self.placement.first_use and not inside(node, self.placement.first_use):
            return False
        return any(each.node is self.loop.node for each in loops_around(node))


def mirrors(
    document: Document,
    site: ast.AST,
    items: ast.expr,
    allowed: set[Change],
    *,
    keys: Sequence[ast.expr] = (),
    guarded: bool = False,
) -> Iterator[Mirror]:
    """Each loop round `site` in which a table of `items` can be kept, outermost first."""
    loops = loops_around(site)
    for loop in loops if loops and is_repeatable(items) else ():
        found = changes(loop, items, keys=keys)
        followed = [_update(document, node, base_list(items)) for node in dict.fromkeys(found.by)]
        updates = list(dict.fromkeys(each for each in followed if each and each.change in allowed))
        if any(each not in updates for each in followed):
            continue
        if found.rivals and not (guarded and not updates and isinstance(items, ast.Name)):
            continue
        placement = place_table(site, loop, items, guarded=guarded and not updates)
        if placement and not (updates and placement.first_use):
            yield Mirror(placement, found, updates)


def base_list(items: ast.expr) -> ast.expr:
    """The list that a comprehension draws on, if it has one item for each of that list's."""
    match items:
        case ast.ListComp(_, [clause]) | ast.GeneratorExp(_, [clause]) if not clause.ifs:
            return clause.iter if isinstance(clause.target, ast.Name) else items
    return items


def _update(document: Document, node: ast.AST, items: ast.expr) -> Update | None:
    """How a statement changes the list, if that is all it does to it and it can be followed."""
    statement = statement_of(node)
    if not is_path(items) or not document.has_own_lines(statement):
        return None
    last = f"{document.text(items)}[-1]"
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(receiver, method), [*_, item], []) as call):
            if call is not node or not same(receiver, items):
                return None
            if method == "append":
                return Update(statement, Change.APPEND, _again(document, item) or last)
            change = {"insert": Change.INSERT, "extend": Change.EXTEND, "remove": Change.REMOVE}
            if method in change and (text := _again(document, item)):
                is_safe = method != "extend" or is_repeatable(item)
                return Update(statement, change[method], text) if is_safe else None
        case ast.AugAssign(target, ast.Add(), ast.List([item])) if same(target, items):
            if node in (statement, target) and not isinstance(item, ast.Starred):
                return Update(statement, Change.APPEND, _again(document, item) or last)
        case ast.Assign([target], ast.Call(ast.Attribute(receiver, "pop" | "popleft")) as call):
            if call is node and same(receiver, items) and is_own(target):
                return Update(statement, Change.REMOVE, document.text(target))
    return None


def _again(document: Document, item: ast.expr) -> str:
    """The item's text, if evaluating it once more is cheap and gives the same value."""
    parts = item.elts if isinstance(item, ast.Tuple) else [item]
    is_simple = all(is_path(each) or isinstance(each, ast.Constant) for each in parts)
    return document.code(item) if is_simple else ""


def is_plain_sequence(rewrite: Rewrite, items: ast.expr) -> str:
    """A run-time test. Not `isinstance`: a subclass may have its own `in` or `count`."""
    types = f"({rewrite.builtin('list')}, {rewrite.builtin('tuple')})"
    return f"{rewrite.builtin('type')}({rewrite.document.text(items)}) in {types}"


def singular(items: ast.expr) -> str:
    name = last_name(items).lower()
    if name.endswith("ies"):
        return f"{name[:-3]}y"
    if name.endswith(("sses", "xes", "ches")):
        return name[:-2]
    return name[:-1] if name.endswith("s") and not name.endswith(("ss", "us")) else name


def is_drawn_from(value: ast.expr, items: ast.expr) -> bool:
    """Whether a value is sure to be one of the items, being the target of a loop over them."""
    if isinstance(value, ast.Subscript) and not isinstance(value.slice, ast.Slice):
        return same(value.value, items)
    if not isinstance(value, ast.Name):
        return False
    for loop in reversed(loops_around(value)):
        for target, source in loop.targets:
            if variable(target) is variable(value) and loop.binds_once(target):
                return holds_only_items_of(source, items)
    return False


def holds_only_items_of(source: ast.expr, items: ast.expr) -> bool:
    match source:
        case ast.Call(ast.Name("set" | "sorted" | "list" | "reversed"), [inner]):
            return holds_only_items_of(inner, items)
    return same(source, items)


def is_empty_at(items: ast.expr, loop: Loop) -> bool:
    """Whether the list was set to `[]` above the loop, and not mentioned since."""
    if not isinstance(items, ast.Name) or not is_own(items):
        return False
    for statement in reversed(preceding(loop.anchor)):
        if mentions := occurrences(items, statement):
            value = assigned_value(mentions[0])
            is_plain = isinstance(statement, ast.Assign | ast.AnnAssign) and len(mentions) == 1
            is_plain &= len(getattr(statement, "targets", ())) <= 1
            return is_plain and isinstance(value, ast.List) and not value.elts
    return False
