"""Finds exits and caches by patterns over tokens, in a language that has no finder of its own.

The patterns know the usual forms of a cache, and not every one.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, takewhile
from typing import NamedTuple

from tree_sitter import Node

from evolve_lsp.core.text import decode, encode
from evolve_lsp.syntax.generic.change import change_in
from evolve_lsp.syntax.generic.dialect import declared_names
from evolve_lsp.syntax.generic.document import Document, Entry
from evolve_lsp.syntax.generic.statements import Statement, ungrouped
from evolve_lsp.syntax.generic.tokens import spaced, tokens, words_in
from evolve_lsp.syntax.guard.finder import Capability, Finder, Use
from evolve_lsp.syntax.nodes import holds

# The patterns read code as tokens with a space after each.
_PATH = rb"(?:\[ (?:[^][]|\[[^][]*\])*\] |(?:\.|->) \w+ )*"
_ASSIGNS = rb"(?:[-+*/%&|^]|<<|>>|\|\||\?\?)?= |\+\+ |-- "
_MUTATES = (
    rb"(?:\.|->) (?i:put\w*|add\w*|set\w*|insert\w*|(?:try_)?emplace\w*|push\w*|assign|compute\w*"
    rb"|merge|entry|store|loadorstore|swap|lock|write|with\w*|borrow_mut|replace|offer"
    rb"|fetch_\w+|getand\w+|\w+andget|compare_?(?:and|exchange)\w*) \("
)
_FILLS = (
    rb"\b(?:mem(?:cpy|move)|strn?cpy|copy) \( (?:& )?|& mut |(?<!const )\bauto & \w+ = "
    rb"|(?:[-+*=(\[,;{})<>] |return )(?:\+\+|--) "
)
_POOL = re.compile(rb"\bsync \. Pool\b")
# On values of these types, `add` and `replace` give a new value.
_IMMUTABLE = re.compile(
    rb"= (?:strings \. NewReplacer|time \.) |: & (?:' static )?str = "
    rb"|\bfinal (?:String|Big(?:Integer|Decimal)|Duration|Instant|(?:Local|Date)\w+) \w+ = "
)
_EMPTY = re.compile(
    rb"(?:\{ (?:0 )?\} |make \(.*|map \[.*\{ \} |new \w+ \[ (?!0 )[^{]*"
    rb"|new \w*(?:Map|Set|List|Deque) (?:<.*> )?\( (?:\d+ )?\) )?"
)
_CONSTANT = re.compile(rb"\b(?:const|constexpr|extern) |struct \{ \} ")
_DECLARATIONS = ("declaration", "field_declaration", "var_spec")
_ITEMS = ("declaration", "_item", "_definition", "_initializer", "macro_invocation")


class _Variable(NamedTuple):
    name: str
    declaration: Node


class PatternFinder(Finder):
    def _uses_in(self, root: Node) -> Iterator[Use]:
        exits = self._file.dialect.exits
        for call in exits.finditer(spaced(self._file, *root.byte_range)) if exits else ():
            if (name := decode(call[0].replace(b" ", b"").rstrip(b"("))) not in self._own_functions:
                yield Use(Capability.EXIT, name)
        for name, declaration in self._state:
            if holds(root, declaration):
                yield Use(Capability.STATE, name)

    @cached_property
    def _own_functions(self) -> set[str]:
        """The original's functions that the target can call by a bare name.

        One that a rewrite adds could wrap the language's own function of that name.
        """
        original = self._original
        return {
            each.last_name
            for each in original._file.entries
            if each.body and (not each.parent or holds(each.parent.node, original._entry.node))
        }

    @cached_property
    def _state(self) -> list[_Variable]:
        """The variables that outlive a call, and that a call writes to."""
        file = self._file
        if self._original is self:
            # The patterns miss some writes, so each static variable of the original counts.
            statics = [node for root in self._reach() for node in _statics(file, root)]
            return list(_variables(file, statics))
        helpers = change_in(self._original._file, self._target, file).helpers
        return list(_written(file, self._entry, [each.statement for each in helpers]))


def _written(file: Document, target: Entry, helpers: list[Statement]) -> Iterator[_Variable]:
    """The lasting variables that the target or its new helpers declare, and write to in a call."""
    parts = [each for each in ungrouped(helpers) if not each.is_group]
    added = [target.outer, *(each.node for each in parts)]
    statics = [node for root in added for node in _statics(file, root)]
    outside = [node for each in parts if not each.entry for node in _specs(each.node)]
    running = b"".join(_without(file, root, statics) for root in _called(file, target, parts))
    everything = b"".join(spaced(file, *root.byte_range) for root in added)
    for variable in _variables(file, [*statics, *outside]):
        declaration, word = variable.declaration, re.escape(encode(variable.name))
        code = spaced(file, *declaration.byte_range)
        if _POOL.search(code):
            continue
        uses = [len(re.findall(rb"\b%b " % word, each)) for each in (everything, code, running)]
        is_filled_at_start = uses[0] > uses[1] + uses[2]
        is_blank = not is_filled_at_start and _is_blank(file, declaration)
        if (
            _is_written(running, word, code, is_member=declaration.type.startswith("field"))
            or (is_blank and re.search(rb"(?:[=(,&] |\breturn )%b (?![\[.(]|->)" % word, running))
            or _keeps_first_answer(file, target, declaration, word)
        ):
            yield variable


def _statics(file: Document, root: Node) -> Iterator[Node]:
    """The declarations of static variables, and static initialisers."""
    dialect = file.dialect
    for token in tokens(file, *root.byte_range):
        is_lifetime = file.text.endswith(b"'", 0, token.node.start_byte)
        if token.text not in (b"static", b"thread_local") or is_lifetime:
            continue
        node = token.node
        while node.parent and node != root and not node.type.endswith(_ITEMS):
            node = node.parent
        if node.type.endswith(_ITEMS) and node.type not in dialect.functions + dialect.classes:
            yield node


def _specs(node: Node) -> list[Node]:
    """Each declaration in Go's `var ( ... )`, or else the statement itself."""
    inner = [each for each in node.named_children if each.type.startswith("var_spec")]
    return [spec for each in inner for spec in _specs(each)] or [node]


def _variables(file: Document, declarations: Sequence[Node]) -> Iterator[_Variable]:
    for node in declarations:
        if not file.dialect.is_initialiser(node):
            names = words_in(encode(" ".join(file.dialect.binds(node) or declared_names(node))))
            yield from (_Variable(name, node) for name in sorted(names - {"_"}))


def _called(file: Document, target: Entry, helpers: Sequence[Statement]) -> list[Node]:
    """The target and the helpers that it may call. Other helpers only fill tables."""
    found = [target.outer]
    left = [each for each in helpers if each.names and each.entry]
    for root in found:
        used = words_in(_without(file, root, list(_statics(file, root))))
        called = [each for each in left if used & words_in(encode(" ".join(each.names)))]
        left = [each for each in left if each not in called]
        found += [each.node for each in called]
    return found


def _without(file: Document, root: Node, holes: Sequence[Node]) -> bytes:
    code, done = [], root.start_byte
    for start, end in sorted(hole.byte_range for hole in holes):
        if done <= start and end <= root.end_byte:
            code.append(spaced(file, done, start))
            done = end
    return b"; ".join([*code, spaced(file, done, root.end_byte)])


def _values(declaration: Node) -> list[Node]:
    holders = (declaration, *declaration.named_children)
    fields = ("value", "default_value")
    return [value for each in holders for f in fields if (value := each.child_by_field_name(f))]


def _is_blank(file: Document, declaration: Node) -> bool:
    """Whether a variable is of no use until something writes to it, under whatever name."""
    is_variable = declaration.type in _DECLARATIONS and not file.dialect.is_forward(declaration)
    if not is_variable or _CONSTANT.search(spaced(file, *declaration.byte_range)):
        return False
    return all(_EMPTY.fullmatch(spaced(file, *each.byte_range)) for each in _values(declaration))


def _is_written(code: bytes, word: bytes, declaration: bytes, *, is_member: bool) -> bool:
    name = rb"\b%b " % word if is_member else rb"(?<!\. )(?<!-> )\b%b " % word
    forms = [
        rb"%b%b(?:%b)" % (name, _PATH, _ASSIGNS),
        rb"[\w)\]{};\"] %b%b(?:, \w+ %b)+= " % (name, _PATH, _PATH),
        rb"(?:%b)%b" % (_FILLS, name),
    ]
    if not _IMMUTABLE.search(declaration):
        forms.append(name + _PATH + _MUTATES)
    return bool(re.search(b"|".join(forms), code))


def _keeps_first_answer(file: Document, target: Entry, declaration: Node, word: bytes) -> bool:
    """Whether a variable is set once, from the first call's arguments."""
    lists = file.nodes(("parameter_list", "parameters"), target.outer)
    first = min(lists, key=lambda each: each.start_byte, default=None)
    if first is None:
        return False
    parameters = set(re.findall(rb"(\w+) (?=[,)=\[]|: )", spaced(file, *first.byte_range)))
    words = tokens(file, *first.byte_range)
    parameters &= {each.text for each in words if each.node.type in ("identifier", "self")}
    own = spaced(file, *target.outer.byte_range)
    values = [_arguments(own[m.end() :]) for m in re.finditer(rb"\b%b \. get_or_init " % word, own)]
    if target.start <= declaration.start_byte < target.end and declaration.type == "declaration":
        codes = (spaced(file, *each.byte_range) for each in _values(declaration))
        # A lambda that captures nothing cannot see the arguments.
        values += [code for code in codes if not code.startswith(b"[ ] ")]
    return any(parameters.intersection(code.split()) for code in values)


def _arguments(code: bytes) -> bytes:
    """The tokens up to the bracket that closes the first one."""
    words = code.split()
    depths = accumulate((each == b"(") - (each == b")") for each in words)
    return b" ".join(words[: len(list(takewhile(bool, depths)))])
