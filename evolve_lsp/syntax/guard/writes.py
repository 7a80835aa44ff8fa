"""Finds the code that changes a variable, or something that a variable holds."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, NamedTuple

from tree_sitter import Node

from evolve_lsp.syntax.guard.bindings import BindingFinder, arguments_of, field
from evolve_lsp.syntax.nodes import code_in, text_of


class Write(NamedTuple):
    """Code that changes a variable, or something that a variable holds."""

    place: Node
    is_assigned: bool
    is_member: bool = False
    """Whether it changes a member of `place`, and not `place` itself."""
    is_certain: bool = True


class WriteFinder(BindingFinder):
    MUTATORS: ClassVar[re.Pattern[str]]
    """Methods that change their object."""
    VALUED_MUTATORS: ClassVar[re.Pattern[str]]
    """Those of them whose result is of use. Any other's result suggests a new value."""
    CONTAINERS: ClassVar[re.Pattern[str]]
    """Matches the start of an expression that makes one of the language's own containers."""
    MUTATING_FUNCTIONS: ClassVar[re.Pattern[str]]
    """Functions that change their first argument."""
    SELF: ClassVar[str]
    """The usual name of a method's own object."""
    SETTERS: ClassVar[re.Pattern[str]]
    """Functions that assign to a member of their first argument."""

    def _writes_in(self, root: Node) -> Iterator[Write]:
        yield from (Write(place, is_assigned=True) for place in self._assigned_in(root))
        for call in self._file.nodes(self.CALLS, root):
            yield from self._writes_of(call)

    def _writes_of(self, call: Node) -> Iterator[Write]:
        written, arguments = self._callee(call), arguments_of(call)
        callee, function = self._value_of(written), self._full_name(written)[0]
        is_setter = bool(self.SETTERS.fullmatch(function))
        if is_setter or self.MUTATING_FUNCTIONS.fullmatch(function):
            yield from (Write(each, is_setter, is_member=True) for each in arguments[:1])
        elif self.MUTATORS.fullmatch(method := self._key(callee)):
            owner = field(callee, self.ACCESSES[callee.type])
            is_class = self._value_of(owner).type.startswith("class")
            # `Base.add(self, x)` changes the object, and not its class.
            is_unbound = is_class and [*map(text_of, arguments[:1])] == [self.SELF]
            if not (is_unbound or self._is_pure_method(owner, method)):
                # The write happens where an alias is called, and not where it is made.
                place = owner if callee == written else written
                is_certain = self._surely_mutates(call, owner, method)
                yield Write(place, self._key(owner) == "__dict__", True, is_certain)
        elif callee.type in self.FUNCTIONS:
            for at in self._changed_parameters(callee):
                yield from (Write(each, False, is_member=True) for each in arguments[at : at + 1])

    def _surely_mutates(self, call: Node, owner: Node, method: str) -> bool:
        """Tells `seen.add(x)` from `total = ZERO.add(x)`."""
        return bool(
            self._holder(call).type == "expression_statement"
            or self.VALUED_MUTATORS.fullmatch(method)
            or self.CONTAINERS.match(text_of(self._value_of(owner)))
        )

    def _is_pure_method(self, owner: Node, method: str) -> bool:
        """Whether a method is of a class of this file, and nothing in it changes its object."""
        made = self._value_of(owner)
        kind = self._value_of(self._callee(made))
        methods = {
            each.last_name: each.node
            for each in self._file.entries
            if each.parent and each.parent.node == kind
        }
        if method not in methods or methods[method] in self._in_progress:
            return False
        body = methods[method]
        called = (self._callee(each) for each in self._file.nodes(self.CALLS, body))
        if any(text_of(each).startswith((f"{self.SELF}.", "super")) for each in called):
            return False
        return all(text_of(name) != self.SELF for name in self._changed_names(body))

    def _changed_parameters(self, function: Node) -> list[int]:
        """The positions of the arguments that a function of this file changes."""
        if function not in self._changes and function not in self._in_progress:
            names = (self._bindings_of(name) for name in self._changed_names(function))
            changed = {each[0].name for each in names if len(each) == 1}
            parameters = code_in(function.child_by_field_name("parameters"))
            self._changes[function] = [
                at
                for at, each in enumerate(parameters)
                if "splat" not in each.type and not changed.isdisjoint(self._leaves(each))
            ]
        return self._changes.get(function, [])

    def _changed_names(self, function: Node) -> list[Node]:
        """The variables whose members a function surely changes."""
        self._in_progress.add(function)
        writes = [each for each in self._writes_in(function) if each.is_certain]
        self._in_progress.remove(function)
        places = (
            each.place for each in writes if each.is_member or each.place.type in self.ACCESSES
        )
        return [self._origin(self._root(place)) for place in places]

    @cached_property
    def _changes(self) -> dict[Node, list[int]]:
        return {}

    @cached_property
    def _in_progress(self) -> set[Node]:
        """The functions whose writes are being found, so that recursion ends."""
        return set()
