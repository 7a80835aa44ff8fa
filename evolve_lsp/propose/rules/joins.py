"""A loop that scans for the items equal to something that an outer loop supplies."""

import ast
import builtins
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import cast

from .analysis.effects import is_pure, may_raise_on_purpose, reads
from .analysis.flow import Condition, conjuncts, exits, is_bound_at, is_caught, leaks
from .analysis.hashing import HASHABLE, may_be_unhashable
from .analysis.index import words
from .analysis.kinds import Kind, is_a
from .analysis.loops import Changes, changes_to, loops_around
from .analysis.scopes import Variable, called, free_variables, iterated_by, lookup, variable
from .analysis.tree import (
    Function,
    block_of,
    inside,
    integer,
    last_name,
    listed,
    names_in,
    parent,
    statement_of,
    walk,
)
from .document import Document
from .mirrors import Change, Mirror, is_empty_at, mirrors, singular
from .placement import note_pause
from .rewrite import INDENT, Opportunity, Rewrite, quoted

_Scan = ast.For | ast.comprehension

# A dict finds NaN by identity where `==` doesn't, so the test stays unless a key has such a name.
_IDENTIFIERS = listed(
    "id ids uid uuid pk key name username email sku code slug isbn word token tag label category "
    "kind type path url title"
)


@dataclass(frozen=True)
class _Match:
    condition: Condition
    key: ast.expr  # of the scanned item
    probe: ast.expr  # what it has to equal


@dataclass(frozen=True)
class _Join:
    scan: _Scan
    matches: list[_Match]
    filters: list[Condition]  # tests of the item alone that come first, and may protect its key

    @property
    def targets(self) -> set[Variable]:
        return {variable(name) for name in names_in(self.scan.target)}


def index_joins(document: Document, function: Function) -> Iterator[Opportunity]:
    for node in walk(function):
        if isinstance(node, _Scan) and loops_around(node.iter) and (join := _as_join(node)):
            yield partial(_index, document, function, join)


def _tests(scan: _Scan) -> list[Condition]:
    """What an item has to pass, in order, before the loop does anything with it."""
    if isinstance(scan, ast.comprehension):
        found = [each for test in scan.ifs for each in conjuncts(test)]
        return found + (conjuncts(item) if (item := _any_item(scan)) else [])
    found, body = [], scan.body
    while True:
        match body:
            case [ast.If(test, [ast.Continue()], []), *rest]:
                found, body = found + conjuncts(test, False), rest
            case [ast.If(test, inner, [])]:
                found, body = found + conjuncts(test), inner
            case _:
                return found


def _any_item(scan: _Scan) -> ast.expr | None:
    """The test in `any(test for ...)`, if this is its last clause."""
    holder = parent(scan)
    if isinstance(holder, ast.GeneratorExp | ast.ListComp) and holder.generators[-1] is scan:
        return holder.elt if called(parent(holder)) == "any" else None
    return None


def _as_join(scan: _Scan) -> _Join | None:
    parts = list(ast.walk(scan.target))
    if getattr(scan, "is_async", False) or any(
        isinstance(p, ast.Starred | ast.Attribute | ast.Subscript) for p in parts
    ):
        return None
    targets = {variable(name) for name in names_in(scan.target)}
    matches: list[_Match] = []
    earlier: list[Condition] = []
    filters: list[Condition] = []
    for condition in _tests(scan):
        if not is_pure(condition.test):
            break
        match = _as_match(condition, targets)
        if match and not any(_may_protect(each, match.probe, targets) for each in earlier):
            if matches and filters != [e for e in earlier if _is_about_item(e, targets)]:
                break
            matches.append(match)
            filters = [each for each in earlier if _is_about_item(each, targets)]
        elif may_raise_on_purpose(condition.test) or _may_protect_key(condition, targets):
            break
        else:
            earlier.append(condition)
    return _Join(scan, matches, filters) if matches else None


def _as_match(condition: Condition, targets: set[Variable]) -> _Match | None:
    match condition.test:
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [right]):
            if isinstance(operator, ast.Eq) != condition.holds:
                return None
            for key, probe in ((left, right), (right, left)):
                probed = free_variables(probe)
                if free_variables(key) & targets and probed and not probed & targets:
                    return _Match(condition, key, probe)
    return None


def _is_about_item(condition: Condition, targets: set[Variable]) -> bool:
    return free_variables(condition.test) <= targets


def _may_protect(condition: Condition, probe: ast.expr, targets: set[Variable]) -> bool:
    used = free_variables(condition.test)
    return (
        not isinstance(probe, ast.Name)
        and not used & targets
        and bool(used & free_variables(probe))
    )


def _may_protect_key(condition: Condition, targets: set[Variable]) -> bool:
    """Whether a test of the item that the index can't repeat may be what makes its key readable."""
    if _is_about_item(condition, targets) or not free_variables(condition.test) & targets:
        return False
    operators = getattr(condition.test, "ops", [ast.In()])
    return isinstance(operators[0], ast.In | ast.NotIn)


def _index(document: Document, function: Function, join: _Join) -> Rewrite | None:
    scan = join.scan
    if not _can_skip_items(join):
        return None
    start = _start_of_range(scan)
    mirror = next(filter(partial(_fits, join), _mirrors(document, join, start)), None)
    if mirror is None:
        return None
    keys = " and ".join(quoted(match.key) for match in join.matches)
    summary = f"Index {quoted(scan.iter)} by {keys} once, and look up matches without a scan"
    rewrite = Rewrite(document, function, summary)
    rewrite.assume(HASHABLE)
    note_pause(rewrite, mirror.changes, quoted(scan.iter))
    probe = _tuple([document.code(match.probe) for match in join.matches])
    exact = all(map(_is_exact, join.matches))
    only_asks = _any_item(scan) and len(_tests(scan)) == len(join.matches)
    if exact and only_asks and not start and len(getattr(parent(scan), "generators", ())) == 1:
        _ask_a_set(rewrite, join, mirror)
        return rewrite
    found = f"{_build(rewrite, join, mirror, start)}.get({probe}, ())"
    if start:
        index = document.text(scan.target)
        found = f"[{index} for {index} in {found} if {index} >= {document.term(start)}]"
    rewrite.replace(scan.iter, found)
    if exact:
        _drop_tests(rewrite, join)
    return rewrite


def _can_skip_items(join: _Join) -> bool:
    scan = join.scan
    if any(may_be_unhashable(side) for m in join.matches for side in (m.key, m.probe)):
        return False
    if is_caught(
        scan.iter,
        "TypeError",
        "KeyError",
        "AttributeError",
        "IndexError",
        "ValueError",
        "LookupError",
    ):
        return False  # one bad record would now spoil every lookup, and unnoticed
    if isinstance(scan, ast.For):
        if leaks(scan.target, scan) and not exits(scan.orelse):
            return False
        last = statement_of(join.matches[-1].condition.test)
        if isinstance(last, ast.If) and isinstance(last.body[-1], ast.Break | ast.Return):
            return not any(isinstance(node, ast.Continue) for node in walk(last))
    watched = {access.slot for match in join.matches for access in reads(match.probe)}
    if isinstance(scan, ast.comprehension):
        watched = {slot for slot in watched if not slot or slot.path}
    return changes_to(scan if isinstance(scan, ast.For) else parent(scan), watched, Changes()).none


def _start_of_range(scan: _Scan) -> ast.expr | None:
    """The `i + 1` of `range(i + 1, n)`, where `i` counts up from zero."""
    match scan.iter:
        case ast.Call(_, [ast.Name() as counter, _]) if called(scan.iter) == "range":
            pass
        case ast.Call(_, [ast.BinOp(ast.Name() as counter, ast.Add(), step), _]):
            if called(scan.iter) != "range" or integer(step) != 1:
                return None
        case _:
            return None
    for binding in variable(counter).bindings:
        holder = parent(binding)
        is_index = isinstance(holder, ast.Tuple) and holder.elts[0] is binding
        source = iterated_by(holder if is_index else binding)
        if not isinstance(source, ast.Call) or len(source.args) + len(source.keywords) != 1:
            return None
        if called(source) != ("enumerate" if is_index else "range"):
            return None
    return scan.iter.args[0]


def _scanned(scan: _Scan, start: ast.expr | None) -> ast.expr:
    return scan.iter.args[1] if start and isinstance(scan.iter, ast.Call) else scan.iter


def _mirrors(document: Document, join: _Join, start: ast.expr | None) -> Iterator[Mirror]:
    keys = [*(match.key for match in join.matches), *(each.test for each in join.filters)]
    growth = {Change.APPEND} if isinstance(join.scan.target, ast.Name) and not start else set()
    return mirrors(document, join.scan.iter, _scanned(join.scan, start), growth, keys=keys)


def _fits(join: _Join, mirror: Mirror) -> bool:
    """Whether the keys are the same all through this loop, while what is sought is not."""
    loop = mirror.loop
    for other in set().union(*(free_variables(m.key) for m in join.matches)) - join.targets:
        if other.bound_in(loop.region) or not is_bound_at(other, loop.anchor):
            return False
    body = join.scan.body if isinstance(join.scan, ast.For) else []
    if any(inside(update.statement, each) for update in mirror.updates for each in body):
        return False
    if any(found.bound_in(each) for found in join.targets for each in body):
        return False
    probed = (found for match in join.matches for found in free_variables(match.probe))
    return any(found.bound_in(loop.region) for found in probed)


def _is_exact(match: _Match) -> bool:
    sides = (match.key, match.probe)
    if any(is_a(side, Kind.STR) or called(side) == "len" for side in sides):
        return True
    return any(_IDENTIFIERS.intersection(words(last_name(side))[-1:]) for side in sides)


def _tuple(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"


def _key(document: Document, join: _Join, names: dict[Variable, str]) -> str:
    return _tuple([document.substituted(match.key, names) for match in join.matches])


def _field_names(join: _Join) -> str:
    names = [last_name(match.key) for match in join.matches]
    own = {found.name for found in join.targets} | {last_name(join.scan.iter)}
    indexed = any(
        isinstance(m.key, ast.Subscript) and isinstance(m.key.slice, ast.Name) for m in join.matches
    )
    return "key" if indexed or not all(names) or own.issuperset(names) else "_and_".join(names)


def _build(rewrite: Rewrite, join: _Join, mirror: Mirror, start: ast.expr | None) -> str:
    document, scan = rewrite.document, join.scan
    is_range = called(scan.iter) == "range"
    name = rewrite.fresh(
        f"{'indexes' if is_range else last_name(scan.iter) or 'items'}_by_{_field_names(join)}"
    )
    # A comprehension's variables are its own, but those of the loop that builds the index are not.
    names = {
        found: rewrite.fresh(singular(scan.iter), "item", "entry")
        for found in sorted(join.targets, key=lambda found: found.name)
        if isinstance(scan, ast.comprehension)
        and (lookup(found.name, rewrite.function) or hasattr(builtins, found.name))
    }

    def add(names: dict[Variable, str]) -> list[str]:
        item = document.substituted(scan.target, names)
        line = f"{name}.setdefault({_key(document, join, names)}, []).append({item})"
        tests = [_spelled(document, each, names) for each in join.filters]
        return [f"if {' and '.join(tests)}:", INDENT + line] if tests else [line]

    items = document.code(_scanned(scan, start))
    target = document.substituted(scan.target, names)
    if target.startswith("(") and not document.text(scan.target).startswith("("):
        target = target[1:-1]
    header = f"for {target} in {f'range({items})' if start else items}:"
    lines = [f"{name} = {{}}", header, *(INDENT + line for line in add(names))]
    mirror.placement.write(
        rewrite, name, lines[:1] if is_empty_at(scan.iter, mirror.loop) else lines
    )
    for update in mirror.updates:
        rewrite.after(update.statement, add({variable(scan.target): update.item}))
    return name


def _spelled(document: Document, condition: Condition, names: dict[Variable, str]) -> str:
    text = document.substituted(condition.test, names)
    if not condition.holds:
        return f"not ({text})" if names else document.negated(condition.test)
    return f"({text})" if isinstance(condition.test, ast.BoolOp | ast.IfExp) else text


def _ask_a_set(rewrite: Rewrite, join: _Join, mirror: Mirror) -> None:
    """`any(c.id == x for c in cs)` needs the keys alone."""
    document, scan = rewrite.document, join.scan
    name = rewrite.fresh(f"{singular(scan.iter)}_{_field_names(join)}s")
    clause = f"for {document.text(scan.target)} in {document.clause(scan.iter)}"
    keys = f"{{{_key(document, join, {})} {clause}}}"
    is_empty = is_empty_at(scan.iter, mirror.loop)
    mirror.placement.define(rewrite, name, f"{rewrite.builtin('set')}()" if is_empty else keys)
    for update in mirror.updates:
        key = _key(document, join, {variable(scan.target): update.item})
        rewrite.after(update.statement, [f"{name}.add({key})"])
    probe = _tuple([document.term(match.probe) for match in join.matches])
    call = cast(ast.expr, parent(parent(scan)))
    match holder := parent(call):
        case ast.UnaryOp(ast.Not()):
            rewrite.replace(holder, f"{probe} not in {name}")
        case ast.BinOp() | ast.Compare() | ast.UnaryOp() | ast.Attribute():
            rewrite.replace(call, f"({probe} in {name})")
        case _:
            rewrite.replace(call, f"{probe} in {name}")


def _drop_tests(rewrite: Rewrite, join: _Join) -> None:
    """Remove the tests that every item found in the index passes."""
    document, scan = rewrite.document, join.scan
    settled = [*(match.condition.test for match in join.matches), *(f.test for f in join.filters)]
    wholes = dict.fromkeys(_whole_test(test) for test in settled)
    for test in wholes:
        parts = test.values if isinstance(test, ast.BoolOp) else [test]
        kept = [part for part in parts if getattr(part, "operand", part) not in settled]
        holder = parent(test)
        if kept and kept != parts and isinstance(test, ast.BoolOp):
            word = " and " if isinstance(test.op, ast.And) else " or "
            texts = [
                document.operand(p) if isinstance(p, ast.BoolOp) else document.clause(p)
                for p in kept
            ]
            rewrite.replace(test, word.join(texts))
        elif kept:
            continue
        elif isinstance(holder, ast.If) and isinstance(holder.body[0], ast.Continue):
            if len(block_of(holder)) > len(wholes):
                rewrite.instead(holder, [])
        elif isinstance(holder, ast.If):
            if test is list(wholes)[-1]:
                rewrite.unwrap(holder)
        elif isinstance(scan, ast.comprehension) and scan.ifs == [test]:
            start, end = document.span(scan.iter)[1], document.span(test)[1]
            if document.source[start : document.span(test)[0]].split() == ["if"]:
                rewrite.replace_span(start, end, "", statement_of(scan))


def _whole_test(test: ast.expr) -> ast.expr:
    while isinstance(holder := parent(test), ast.BoolOp | ast.UnaryOp):
        test = holder
    return test
