"""What the finders of Python and JavaScript share: uses by name, and writes that outlive a call."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import ClassVar

from tree_sitter import Node

from evolve_lsp.syntax.generic.parts import late_constant
from evolve_lsp.syntax.guard.bindings import Binding, chosen_binding, field
from evolve_lsp.syntax.guard.finder import Capability, Use
from evolve_lsp.syntax.guard.writes import Write, WriteFinder
from evolve_lsp.syntax.nodes import holds, text_of

NameTable = Mapping[str, Capability | None]
"""The capability of each dotted name and of all its members. None marks a harmless member."""


def name_table(*parts: Mapping[Capability | None, str]) -> NameTable:
    return {name: key for part in parts for key, words in part.items() for name in words.split()}


def uses_by_name(table: NameTable, dotted: str) -> Iterator[Use]:
    """The use that the longest listed start of a dotted name stands for."""
    parts = dotted.split(".")
    for length in range(len(parts), 0, -1):
        if (start := ".".join(parts[:length])) in table:
            if capability := table[start]:
                yield Use(capability, ".".join(parts[: length + 1]))
            return


class ScopedFinder(WriteFinder):
    """A finder that knows what each name refers to. A subclass fills in the tables."""

    GLOBALS: ClassVar[NameTable]
    MODULES: ClassVar[NameTable]
    HAS_GLOBAL_OBJECT: ClassVar[bool] = False
    """Whether all modules share the names that are not declared."""

    @abstractmethod
    def _is_foreign(self, binding: Binding) -> bool:
        """Whether a rewrite may not change the variable even while the module loads."""

    @cached_property
    def _watched(self) -> set[str]:
        """The identifiers that can start a name of the tables."""
        imports = {
            name for (_, name), each in self._bindings.items() if chosen_binding(each).imported
        }
        return imports | {name.partition(".")[0] for name in self.GLOBALS}

    def _uses_in(self, root: Node) -> Iterator[Use]:
        for name in self._file.nodes(self.NAMES, root):
            if text_of(name) in self._watched and self._is_use(name):
                binding = self._binding(name)
                if binding is None or binding.imported:
                    yield from self._named(name, self._dotted(name), is_imported=bool(binding))
        for call in self._file.nodes(self.CALLS, root):
            yield from self._call_through_alias(self._callee(call))
        for write in self._writes_in(root):
            yield from (use._replace(is_certain=write.is_certain) for use in self._write(write))

    def _call_through_alias(self, callee: Node) -> Iterator[Use]:
        """The use in a call of `now`, after the module's `now = time.time`."""
        name = self._root(callee)
        binding = self._binding(name) if name.type in self.NAMES else None
        if binding and not binding.imported and not self._function_of(binding.scope):
            dotted, is_imported = self._full_name(callee)
            yield from uses_by_name(self.MODULES if is_imported else self.GLOBALS, dotted)

    def _named(self, name: Node, dotted: str, *, is_imported: bool) -> Iterator[Use]:
        return uses_by_name(self.MODULES if is_imported else self.GLOBALS, dotted)

    def _write(self, write: Write) -> Iterator[Use]:
        """The use that a write amounts to."""
        place, is_assigned, is_member, _ = write
        name = self._root(place)
        if name.type not in self.NAMES:
            return
        is_member = is_member or name != self._unwrapped(place)
        name = self._origin(name) if is_member else name
        binding = self._binding(name)
        if binding is None or (binding.imported and is_member):
            # A call such as `numpy.add` is no write.
            if is_assigned and (binding or self.HAS_GLOBAL_OBJECT):
                yield Use(Capability.PATCHING, self._dotted(name))
        elif self._outlives(binding, place):
            is_foreign = self._is_foreign(binding)
            if self._function_round(place) is None:
                if is_foreign and is_member and not self._adds_constant(place):
                    yield Use(Capability.PATCHING, text_of(name))
            elif is_foreign or not self._runs_only_at_load(place):
                yield Use(Capability.STATE, text_of(name))

    def _adds_constant(self, place: Node) -> bool:
        """Whether it gives a class of the file a constant that only the rewrite knows and uses."""
        holders = (each for each in self._file.root.children if each.start_byte == place.start_byte)
        name = next((late_constant(self._file, each) for each in holders), None)
        if not name or name.encode() in self._original._file.text:
            return False
        return self._file.text.count(name.encode()) > 1

    def _definitions(self) -> Iterator[tuple[str, Node]]:
        yield from super()._definitions()
        yield from ((text_of(each.name), each.value) for each in self._lasting if each.value)

    # Lifetimes

    @cached_property
    def _lasting(self) -> list[Binding]:
        """The bindings that are made as the module loads."""
        groups = (each for each in self._bindings.values() if not self._function_of(each[0].scope))
        return [binding for group in groups for binding in group]

    def _is_module_like(self, function: Node) -> bool:
        """Whether a function counts as a part of the module, which runs once."""
        return False

    def _function_round(self, node: Node) -> Node | None:
        """The function whose calls run a node. None for code that runs as the module loads."""
        function = next((s for s in self._scopes_round(node) if s.type in self.FUNCTIONS), None)
        return None if function and self._is_module_like(function) else function

    def _function_of(self, scope: Node) -> Node | None:
        """The function whose calls make a scope's variables."""
        return self._function_round(field(scope, "body") if scope.type in self.FUNCTIONS else scope)

    def _calls_of(self, function: Node) -> list[Node | None]:
        """Where a function is called, with None for each place that passes it on."""
        holder = self._holder(function)
        if holder.type in self.CALLS:
            return [holder]
        is_value = holder.type == "variable_declarator"
        name = (holder if is_value else function).child_by_field_name("name")
        if name is None:
            return [None]
        parents = (each.parent for each in self._references(name))
        return [each if each and each.type in self.CALLS else None for each in parents]

    def _runs_only_at_load(self, node: Node) -> bool:
        pending, seen = [node], set[Node]()
        while pending:
            function = self._function_round(pending.pop())
            if function is None or function in seen:
                continue
            seen.add(function)
            calls = self._calls_of(function)
            if holds(self._entry.node, function) or not _are_all_calls(calls):
                return False
            pending += filter(None, calls)
        return True

    def _outlives(self, binding: Binding, place: Node) -> bool:
        """Whether a variable is still there after the call that writes to it at `place`."""
        owner = self._function_of(binding.scope)
        if owner is None:
            return True
        if owner == self._function_round(place) or holds(owner, self._entry.node):
            return False
        # A closure lasts if it is made while the module loads, and leaves its maker.
        inner = self._file.nodes(self.FUNCTIONS, field(owner, "body"))
        return (
            not holds(self._entry.node, owner)
            and any(call and self._function_round(call) is None for call in self._calls_of(owner))
            and not all(_are_all_calls(self._calls_of(each)) for each in inner)
        )


def _are_all_calls(uses: list[Node | None]) -> bool:
    return bool(uses) and None not in uses
