"""The capabilities that the guard judges, and the base of each language's finder of them."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from typing import NamedTuple, Self

from tree_sitter import Node

from evolve_lsp.core.target import Target
from evolve_lsp.syntax.generic.document import document
from evolve_lsp.syntax.languages import named
from evolve_lsp.syntax.nodes import holds, text_of

# The node types of a name, in all the grammars.
_IDENTIFIERS = (
    *("identifier", "field_identifier", "simple_identifier", "name", "word"),
    *("property_identifier", "private_property_identifier", "shorthand_property_identifier"),
)


class Capability(Enum):
    """Something that code can do, in a refusal's words. Of several, the first listed is named."""

    NO_TYPE_CHECK = "turns the type check off (`{}`)"
    PATCHING = "patches code or settings that others share (`{}`)"
    INSPECTION = "looks at the call stack or the runtime (`{}`)"
    EXIT = "ends the process (`{}`)"
    PROCESSES = "uses processes or threads (`{}`)"
    ENVIRONMENT = "uses the environment (`{}`)"
    NETWORK = "uses the network (`{}`)"
    FILES = "uses files (`{}`)"
    CLOCK = "uses a clock or a timer (`{}`)"
    STATE = "keeps state that outlives a call: it writes to {}"
    LOCK = "takes a lock (`{}`)"


class Use(NamedTuple):
    """A capability, with the function or variable through which code has it."""

    capability: Capability
    name: str
    is_certain: bool = True
    """Whether the source shows what the name is bound to. If not, only its spelling suggests it."""


class Finder(ABC):
    """Finds the uses of capabilities in one version of the target's file."""

    def __init__(self, text: bytes, target: Target, original: Self | None = None) -> None:
        """Reads a version of the file. For a candidate, `original` is the original's finder."""
        self._file = document(named(target.language), text)
        self._target = target
        self._entry = self._file.find(target)
        self._original = original or self

    @abstractmethod
    def _uses_in(self, root: Node) -> Iterator[Use]: ...

    @cached_property
    def uses_of_file(self) -> list[Use]:
        return list(self._uses_in(self._file.root))

    @cached_property
    def uses_of_target(self) -> list[Use]:
        return list(self._uses_in(self._entry.outer))

    @cached_property
    def uses_in_reach(self) -> list[Use]:
        return [use for root in self._reach() for use in self._uses_in(root)]

    def _reach(self) -> list[Node]:
        """The target, and the definitions of its file that it names, however indirectly."""
        found = [self._caller_entry()]
        unnamed = defaultdict(list)
        for name, node in self._definitions():
            if not holds(node, self._entry.node):
                unnamed[name].append(node)
        own_names = {entry.node.child_by_field_name("name") for entry in self._file.entries}
        for root in found:
            for mention in self._file.nodes(_IDENTIFIERS, root):
                if mention not in own_names:
                    found += unnamed.pop(text_of(mention), ())
        return found

    def _caller_entry(self) -> Node:
        """The code that runs when a caller uses the target."""
        return self._entry.outer

    def _definitions(self) -> Iterator[tuple[str, Node]]:
        """The code behind each name that the target could use."""
        for entry in self._file.entries:
            parent = entry.parent
            if not parent or parent.kind != "function" or holds(parent.node, self._entry.node):
                yield entry.last_name, entry.outer
