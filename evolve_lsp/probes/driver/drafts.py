"""Drafts a counterexample as a test. A language's subclass supplies the syntax."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from ..values import nodes, repetition
from ..values.case_text import variable_for
from ..values.compare import Comparison, Difference, Trail
from ..values.nodes import Node, kind_of, needs
from ..values.render import notation
from .backend import Backend
from .wording import focus

Style = Literal["constructed", "adjusted", "copied"]
"""How an object is made: by its constructor, by that and assignments, or field by field."""
STYLES: tuple[Style, ...] = ("constructed", "adjusted", "copied")
PASSED, FAILED = "the test passed twice", "the test failed at once"
_MOST_VALUES, _LONGEST_INLINE, _LONGEST_EXPECTED, _LONGEST_PATH = 1_500, 60, 300, 20
_LONGEST_CALL, _LONGEST_LINE = 45, 76
_INSTANCES = ("object", "history", "function", "mock", "opaque", "shared", "rest")


class NotWritableAsCode(Exception):
    """Something has no form as code."""


class Situation(NamedTuple):
    steps: list[Node]
    results: list[object]
    """What each step gave with the original."""
    difference: Difference
    matters: Collection[str]
    """The names of the attributes that the code may read."""


class Draft(NamedTuple):
    test: str
    runner: str
    """The source of a `make_inputs` that runs the test, and raises `PASSED` or `FAILED`."""


class DraftWriter(ABC):
    reserved: Collection[str] = ()
    indent = "    "

    def __init__(self, backend: Backend, situation: Situation, style: Style) -> None:
        self.backend, self.situation, self.style = backend, situation, style
        self.lines: list[str] = []
        """The statements that prepare the arguments."""
        self.taken = {"result", "raised", "i", *self.reserved}
        self.variables: dict[Node, str] = {}
        self.unfinished: list[Node] = []
        """The values that are being written, outermost first."""
        self._results: dict[int, str] = {}
        """The variable of each result that a later step is given, by the number of its step."""
        self._checked: dict[int, str] = {}
        """The variable of each result that is checked, by the position of its step."""
        self._room = _MOST_VALUES
        self._loop_depth = 0
        case = Node("case", None, None, situation.steps)
        parts = (part for node in nodes.walk(case) for part in node.items)
        self._uses = Counter(part for part in parts if type(part) is Node)
        self._nestings: dict[Node, repetition.Nesting] = {}

    @abstractmethod
    def atom(self, value: object) -> str: ...

    @abstractmethod
    def literal(self, node: Node, key: str) -> str:
        """Writes a value that has no variable yet. It may add statements, and name the value."""

    @abstractmethod
    def assignment(self, name: str, text: str) -> str: ...

    @abstractmethod
    def loop(self, name: str, core: str, level: str, times: int) -> list[str]:
        """Sets a variable to `core`, and then so many times to `level`, which may use `i`."""

    @abstractmethod
    def call(self, step: Node, result: object) -> str:
        """Writes a step as an expression, which awaits the result if that is needed."""

    @abstractmethod
    def finished(self, text: str, result: object) -> list[str]:
        """Writes statements that take a call to its end, where it gives or raises `result`."""

    @abstractmethod
    def listed(self, text: str, iterator: Node) -> str:
        """Writes the list of an iterator's items."""

    @abstractmethod
    def member(self, text: str, holder: Node, at: int) -> str: ...

    @abstractmethod
    def claims(self, text: str, before: object, after: object) -> list[Callable[[], list[str]]]:
        """Lists ways to assert that an expression is as `before`. Any may prove unwritable."""

    @abstractmethod
    def raising(self, text: str, before: Node, after: object) -> list[str]: ...

    @abstractmethod
    def identity(self, one: str, other: str, is_same: bool) -> str: ...

    @abstractmethod
    def global_named(self, path: str) -> str: ...

    @abstractmethod
    def hearing(self, calls: list[str], effect: Trail) -> list[str]:
        """Surrounds the calls with a check of what they print or warn of."""

    @abstractmethod
    def draft(self, body: list[str]) -> Draft: ...

    def value(self, value: object, key: str = "") -> str:
        self._room -= 1
        if self._room < 0 or value in self.unfinished:
            raise NotWritableAsCode
        if type(value) is not Node:
            return self.atom(value)
        if value in self.variables:
            return self.variables[value]
        if value.kind == "made":
            number, part = value.tag
            if isinstance(part, tuple):  # It is found by a search of the result.
                raise NotWritableAsCode
            return self._results[number] + ("" if part is None else f"[{int(part)}]")
        if value.kind == "counter":
            return str(notation().leaf(value))
        self.unfinished.append(value)
        try:
            text = self._unnamed(value, key)
        finally:
            self.unfinished.pop()
        has_identity = value.is_mutable or value.kind in ("object", "history", "iter", "function")
        return self.named(value, key, text) if self._uses[value] > 1 and has_identity else text

    def _unnamed(self, node: Node, key: str) -> str:
        if nesting := self._nestings.pop(node, None):
            core, name = self.value(nesting.core), self.fresh(node, key)
            self.variables.update((n, name) for n in nodes.walk(nesting.level) if n.kind == "inner")
            self.lines += self.loop(name, core, self._in_loop(nesting.level), nesting.times)
            self.variables[node] = name
            return name
        if node.tag in (None, ("", "Map")) and (found := repetition.templates(node)):
            return notation().repeated(node, found, list(map(self._in_loop, found)))
        if node.kind == "cycle":
            return notation().cycled(self.value(node.items[0]), node.tag)
        if pieces := repetition.pieces(node):
            return notation().concatenated(node, list(map(self.value, pieces)))
        return self.literal(node, key)

    def _in_loop(self, template: object) -> str:
        self._loop_depth += 1
        try:
            return self.value(template)
        finally:
            self._loop_depth -= 1

    @property
    def is_in_loop(self) -> bool:
        """Whether the value is made many times over, so that it must be one expression."""
        return self._loop_depth > 0

    def joined(self, parts: list[str]) -> str:
        """Joins what goes between brackets, with a line for each part if they are long."""
        text = ", ".join(parts)
        if len(text) <= _LONGEST_LINE or len(text) < 10 * len(parts):
            return text
        return "".join(f"\n{part}," for part in parts).replace("\n", f"\n{self.indent}") + "\n"

    def indented(self, lines: list[str]) -> list[str]:
        return [each and self.indent + each for line in lines for each in line.split("\n")]

    def fresh(self, node: Node, key: str) -> str:
        self.taken.add(name := variable_for(node, key, self.taken))
        return name

    def named(self, node: Node, key: str, text: str) -> str:
        """Gives a value a variable, unless it has one."""
        if node not in self.variables:
            self.variables[node] = self.fresh(node, key)
            self.lines.append(self.assignment(self.variables[node], text))
        return self.variables[node]

    def held(self, name: str, value: object) -> None:
        """Defines a variable that a callback's source names."""
        text = self.value(value, name)
        if text != name:
            if name in self.taken:
                raise NotWritableAsCode
            self.taken.add(name)
            self.lines.append(self.assignment(name, text))

    def expected(self, value: object) -> str:
        """Writes a value that can be compared as a whole."""
        count = len(self.lines)
        if any(node.kind in _INSTANCES for node in nodes.walk(value)):
            raise NotWritableAsCode
        self._room = _MOST_VALUES
        text = self.value(value)
        if len(text) > _LONGEST_EXPECTED or len(self.lines) > count:
            raise NotWritableAsCode
        return text

    def drafts(self) -> Iterator[Draft]:
        difference = self.situation.difference
        trails = [each for each in (difference.trail, difference.twin) if each]
        self._prepare_arguments(trails)
        calls, last = self._calls(trails)
        if difference.trail.origin.part == "effect":
            yield self.draft(self.lines + self.hearing(calls, difference.trail.from_top()[0]))
            return
        for check in self._checks(last):
            with suppress(NotWritableAsCode):
                lines = check()
                yield self.draft([*self.lines, *calls, *lines])

    def _prepare_arguments(self, trails: list[Trail]) -> None:
        wanted = [(t.origin.step, t.origin.at) for t in trails if t.origin.part == "argument"]
        for number, step in enumerate(self.situation.steps):
            for at, (key, value) in enumerate(zip(step.names or (), step.items)):
                if type(value) is not Node or value.kind in ("made", "ref"):
                    continue
                if nesting := repetition.nesting(value):
                    self._nestings[nesting.top] = nesting
                text = self.value(value, key)
                is_long = len(text) > _LONGEST_INLINE or key in ("self", "this")
                if is_long or (number, at) in wanted:
                    self.named(value, key, text)
                self.variables.setdefault(value, text)

    def _calls(self, trails: list[Trail]) -> tuple[list[str], str]:
        """Writes the calls. The last is left as an expression, if its result alone is checked."""
        steps, results = self.situation[:2]
        checked = {t.origin.step for t in trails if t.origin.part == "result"}
        used = {number for step in steps for number in needs(step)}
        calls = [at for at, step in enumerate(steps) if step.call.how != "hold"]
        is_inline = len(trails) == 1 and checked == {calls[-1]}
        top = _settled(self._top(trails[0]))
        lines: list[str] = []
        for at in calls:
            step, result = steps[at], results[at]
            text = self.call(step, result)
            is_short = len(text) <= _LONGEST_CALL or _has_raised(top.after)
            if at in checked and (_has_raised(top.before) or (is_inline and is_short)):
                return lines, text
            if at in checked or step.call.number in used:
                name = "result" if checked == {at} else self.fresh(step, "made")
                self._results[step.call.number] = self._checked[at] = name
                lines.append(self.assignment(name, text))
            else:
                lines += self.finished(text, result)
        return lines, ""

    @staticmethod
    def _top(trail: Trail) -> Trail:
        return trail.from_top()[0]

    def _checks(self, last: str) -> Iterator[Callable[[], list[str]]]:
        kind, trail, twin = self.situation.difference
        top = _settled(self._top(trail))
        if type(top.before) is Node and top.before.kind == "raised":
            raised = top.before
            yield lambda: self.raising(last, raised, top.after)
        elif kind == "alias":
            yield lambda: [self._sharing(trail, twin, last)]
        elif top.origin.part == "result" and kind_of(top.after) == "raised":
            if type(top.before) is Node and top.before.kind == "iter":
                top = top._replace(before=Node("list", None, None, top.before.items))
                last = self.listed(self._start(top, last), self._iterator(trail))
            yield from self.claims(self._start(top, last), top.before, top.after)
            yield lambda: self.finished(last, None)
        else:
            deeper = Comparison().among_items(trail) if kind in ("order", "value") else None
            way = focus(trail)
            ways = [way, focus(deeper.trail)] if deeper else [way]
            if top.origin.part == "result" and nodes.size(top.before) < repetition.LONG and way[1:]:
                yield from self._claims_at([self._top(trail)], last)[:1]
            for each in ways:
                yield from self._claims_at(each, last)

    def _iterator(self, trail: Trail) -> Node:
        iterator = _settled(self._top(trail)).before
        assert type(iterator) is Node
        return iterator

    def _claims_at(self, way: list[Trail], last: str) -> list[Callable[[], list[str]]]:
        try:
            text = self._path(way, last)
        except NotWritableAsCode:
            return []
        old, new = _settled(way[-1])[:2]
        if type(old) is not Node or type(new) is not Node or not old.kind == new.kind == "iter":
            return self.claims(text, old, new)
        items = (Node("list", None, None, each.items) for each in (old, new))
        found = self.claims(self.listed(text, old), *items)
        return [lambda: self.finished(text, old), *found] if _has_raised(old.extra) else found

    def _sharing(self, trail: Trail, twin: Trail | None, last: str) -> str:
        here = self._path(trail.from_top(), last)
        if twin:
            there = self._path(twin.from_top(), last)
            return self.identity(here, there, twin.before is trail.before)
        is_same = kind_of(trail.before) == "shared"
        shared = trail.before if is_same else trail.after
        assert type(shared) is Node
        return self.identity(here, self.global_named(shared.tag), is_same)

    def _start(self, top: Trail, last: str) -> str:
        part, step, at, name = top.origin
        if part == "result":
            return last or self._checked[step]
        return self.value(self.situation.steps[step].items[at], name)

    def _path(self, way: list[Trail], last: str) -> str:
        text = self._start(way[0], last)
        if len(way) > _LONGEST_PATH:
            raise NotWritableAsCode
        for holder, at in ((one.before, other.at) for one, other in zip(way, way[1:])):
            if type(holder) is not Node or at < 0:
                raise NotWritableAsCode
            if holder.kind == "iter":
                text = f"{self.listed(text, holder)}[{at}]"
            elif holder.kind == "function":
                text = holder.names[at]
            elif holder.kind not in ("promise", "cell"):
                text = self.member(text, holder, at)
        return text


def _has_raised(result: object) -> bool:
    return kind_of(result) == "raised"


def _settled(trail: Trail) -> Trail:
    """Looks through the promises that both versions return, since the test awaits them."""
    old, new = trail.before, trail.after
    if type(old) is Node and type(new) is Node and old.kind == new.kind == "promise":
        return trail._replace(before=old.items[0], after=new.items[0])
    return trail


def mentions(code: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", code))
