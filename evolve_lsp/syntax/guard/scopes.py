"""What the finders of Python and JavaScript share: scopes, imports, and writes to variables."""

import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import ClassVar, NamedTuple

from tree_sitter import Node

from evolve_lsp.syntax.generic.dialect import Types
from evolve_lsp.syntax.guard.finder import Capability, Finder, Use
from evolve_lsp.syntax.lookups import grouped
from evolve_lsp.syntax.nodes import ancestors, code_in, holds, text_of

NameTable = Mapping[str, Capability | None]
"""The capability of each dotted name and of all its members. None marks a harmless member."""


class Binding(NamedTuple):
    """One place that gives a name its meaning."""

    name: Node
    scope: Node
    value: Node | None = None
    alias_of: Node | None = None
    """The name whose value, or a part of whose value, this name stands for."""
    imported: str = ""
    """The dotted name of what an import binds."""


class Write(NamedTuple):
    """Code that changes a variable, or something that a variable holds."""

    place: Node
    is_assigned: bool
    is_member: bool = False
    """Whether it changes a member of `place`, and not `place` itself."""
    is_certain: bool = True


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


def field(node: Node, name: str) -> Node:
    """A field of the node, or else the node itself."""
    return node.child_by_field_name(name) or node


class ScopedFinder(Finder):
    """A finder that knows what each name refers to. A subclass fills in the tables."""

    GLOBALS: ClassVar[NameTable]
    MODULES: ClassVar[NameTable]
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
    HAS_GLOBAL_OBJECT: ClassVar[bool] = False
    """Whether all modules share the names that are not declared."""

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

    @abstractmethod
    def _is_foreign(self, binding: Binding) -> bool:
        """Whether a rewrite may not change the variable even while the module loads."""

    def _scopes_round(self, node: Node) -> Iterator[Node]:
        """The nodes whose bindings are visible at a node, innermost first."""
        return ancestors(node)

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
                if is_foreign and is_member:
                    yield Use(Capability.PATCHING, text_of(name))
            elif is_foreign or not self._runs_only_at_load(place):
                yield Use(Capability.STATE, text_of(name))

    def _definitions(self) -> Iterator[tuple[str, Node]]:
        yield from super()._definitions()
        yield from ((text_of(each.name), each.value) for each in self._lasting if each.value)

    # Writes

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
    def _lasting(self) -> list[Binding]:
        """The bindings that are made as the module loads."""
        groups = (each for each in self._bindings.values() if not self._function_of(each[0].scope))
        return [binding for group in groups for binding in group]

    @cached_property
    def _declared(self) -> set[Node]:
        return {binding.name for bindings in self._bindings.values() for binding in bindings}

    @cached_property
    def _watched(self) -> set[str]:
        """The identifiers that can start a name of the tables."""
        imports = {name for (_, name), each in self._bindings.items() if _first(each).imported}
        return imports | {name.partition(".")[0] for name in self.GLOBALS}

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
        return _first(bindings) if bindings else None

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

    # Lifetimes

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


def arguments_of(call: Node) -> list[Node]:
    arguments = call.child_by_field_name("arguments")
    return code_in(arguments) if arguments and "argument" in arguments.type else []


def _parts(node: Node, field_name: str) -> list[Node]:
    return node.children_by_field_name(field_name) if field_name else node.named_children


def _first(bindings: list[Binding]) -> Binding:
    """The binding that counts: an import if there is one, since the others are its fallbacks."""
    return next((each for each in bindings if each.imported), bindings[0])


def _are_all_calls(uses: list[Node | None]) -> bool:
    return bool(uses) and None not in uses
