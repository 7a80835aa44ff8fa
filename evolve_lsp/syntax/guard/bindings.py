"""What each name refers to, in a language whose scopes are known."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import ClassVar, NamedTuple

from tree_sitter import Node

from evolve_lsp.syntax.generic.dialect import Types
from evolve_lsp.syntax.guard.finder import Finder
from evolve_lsp.syntax.lookups import grouped
from evolve_lsp.syntax.nodes import ancestors, code_in, holds, text_of


class Binding(NamedTuple):
    """One place that gives a name its meaning."""

    name: Node
    scope: Node
    value: Node | None = None
    alias_of: Node | None = None
    """The name whose value, or a part of whose value, this name stands for."""
    imported: str = ""
    """The dotted name of what an import binds."""


def field(node: Node, name: str) -> Node:
    """A field of the node, or else the node itself."""
    return node.child_by_field_name(name) or node


class BindingFinder(Finder):
    """A finder that resolves names and expressions. A subclass fills in the tables."""

    NAMES: ClassVar[Types]
    FUNCTIONS: ClassVar[Types]
    CALLS: ClassVar[Types]
    WRAPPERS: ClassVar[Types]
    """Nodes that have the value of their first child, as parentheses do."""
    ACCESSES: ClassVar[Mapping[str, str]]
    """The field that holds the object, in each type of member access or subscript."""
    ASSIGNMENTS: ClassVar[Mapping[str, str]]
    """The field that is assigned to, in each type of assignment. Empty means every child."""
    PATTERNS: ClassVar[Mapping[str, str]]
    """The field that is bound, in each type of node that unpacks. Empty means every child."""

    @abstractmethod
    def _declarations(self) -> Iterator[Binding]: ...

    @abstractmethod
    def _key(self, access: Node) -> str:
        """The member that an access names. Empty for a computed one, and for any other node."""

    @abstractmethod
    def _is_reference(self, name: Node) -> bool:
        """Whether an identifier uses the value of a variable."""

    def _scopes_round(self, node: Node) -> Iterator[Node]:
        """The nodes whose bindings are visible at a node, innermost first."""
        return ancestors(node)

    # Expressions

    def _callee(self, call: Node) -> Node:
        is_new = call.type == "new_expression"
        return self._unwrapped(field(call, "constructor" if is_new else "function"))

    def _value_of(self, node: Node) -> Node:
        """What a name that is bound only once stands for, through any aliases, or else the node."""
        seen = set[Node]()
        while (node := self._unwrapped(node)).type in self.NAMES and node not in seen:
            seen.add(node)
            bindings = self._bindings_of(node)
            if len(bindings) == 1 and not bindings[0].imported and self._is_whole(bindings[0]):
                node = bindings[0].value or node
        return node

    def _is_whole(self, binding: Binding) -> bool:
        """Whether a name is given all of its binding's value, and no part that is unpacked."""
        return bool(binding.value and binding.name.parent in (binding.value, binding.value.parent))

    def _full_name(self, node: Node) -> tuple[str, bool]:
        """The dotted name of the import or global that an expression stands for, or else "".

        With it comes whether it is an import's.
        """
        members: list[str] = []
        seen = set[Node]()
        while (key := self._key(node := self._value_of(node))) and node not in seen:
            seen.add(node)
            members.insert(0, key)
            node = field(node, self.ACCESSES[node.type])
        binding = self._binding(node) if node.type in self.NAMES else None
        if node.type not in self.NAMES or (binding and not binding.imported):
            return "", False
        return ".".join((binding.imported if binding else text_of(node), *members)), bool(binding)

    def _unwrapped(self, node: Node) -> Node:
        while node.type in self.WRAPPERS and node.named_children:
            node = node.named_children[0]
        return node

    def _holder(self, node: Node) -> Node:
        """The parent of a node, beyond any wrappers."""
        return next((each for each in ancestors(node) if each.type not in self.WRAPPERS), node)

    def _root(self, place: Node) -> Node:
        """The `a` of `a.b[c]`, and of `a.get(b).c`."""
        while True:
            place = self._unwrapped(place)
            if place.type in self.CALLS and self._key(field(place, "function")) == "get":
                place = field(place, "function")
            if place.type not in self.ACCESSES:
                return place
            place = field(place, self.ACCESSES[place.type])

    def _dotted(self, name: Node) -> str:
        """A global's or an import's full name, with the members that the code takes of it."""
        binding = self._binding(name)
        parts = [binding.imported if binding else text_of(name)]
        while key := self._key(access := self._holder(name)):
            if not holds(field(access, self.ACCESSES[access.type]), name) or access == name:
                break
            parts.append(key)
            name = access
        return ".".join(parts)

    def _assigned_in(self, root: Node) -> Iterator[Node]:
        for node in self._file.nodes(tuple(self.ASSIGNMENTS), root):
            # Of the unary operators, only `delete` writes.
            if node.type != "unary_expression" or node.children[0].type == "delete":
                for part in _parts(node, self.ASSIGNMENTS[node.type]):
                    yield from self._leaves(part)

    def _leaves(self, pattern: Node) -> Iterator[Node]:
        """The names and members that a pattern or a list of parameters assigns to."""
        pattern = self._unwrapped(pattern)
        if pattern.type in self.PATTERNS:
            for part in _parts(pattern, self.PATTERNS[pattern.type]):
                yield from self._leaves(part)
        elif pattern.type in self.NAMES or pattern.type in self.ACCESSES:
            yield pattern

    # Names

    @cached_property
    def _bindings(self) -> dict[tuple[int, str], list[Binding]]:
        """The bindings of each name, by the id of their scope and the name."""
        found = defaultdict(list)
        for binding in self._declarations():
            found[binding.scope.id, text_of(binding.name)].append(binding)
        return dict(found)

    @cached_property
    def _declared(self) -> set[Node]:
        return {binding.name for bindings in self._bindings.values() for binding in bindings}

    @cached_property
    def _mentions(self) -> dict[str, list[Node]]:
        return grouped(self._file.nodes(self.NAMES), text_of)

    def _is_use(self, name: Node) -> bool:
        return name not in self._declared and self._is_reference(name)

    def _bindings_of(self, name: Node) -> list[Binding]:
        text = text_of(name)
        found = (self._bindings.get((scope.id, text)) for scope in self._scopes_round(name))
        return next(filter(None, found), [])

    def _binding(self, name: Node) -> Binding | None:
        """What a name refers to, unless it is a global of the language."""
        bindings = self._bindings_of(name)
        return chosen_binding(bindings) if bindings else None

    def _references(self, declared: Node) -> list[Node]:
        binding = self._binding(declared)
        mentions = self._mentions.get(text_of(declared), [])
        return [each for each in mentions if self._is_use(each) and self._binding(each) == binding]

    def _origin(self, name: Node) -> Node:
        """The name at the end of a chain of aliases."""
        bindings = self._bindings_of(name)
        source = bindings[0].alias_of if len(bindings) == 1 else None
        # An alias that points forward could close a circle.
        return self._origin(source) if source and source.end_byte <= name.start_byte else name


def arguments_of(call: Node) -> list[Node]:
    arguments = call.child_by_field_name("arguments")
    return code_in(arguments) if arguments and "argument" in arguments.type else []


def _parts(node: Node, field_name: str) -> list[Node]:
    return node.children_by_field_name(field_name) if field_name else node.named_children


def chosen_binding(bindings: list[Binding]) -> Binding:
    """The binding that counts: an import if there is one, since the others are its fallbacks."""
    return next((each for each in bindings if each.imported), bindings[0])
