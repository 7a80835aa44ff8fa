"""Puts hooks into the code that is compared. `tracer.cjs` receives them.

A hook returns the value that it is given, unless a fault is planted there. It never stands between
a method and its object, nor inside an optional chain, and it never starts a statement with `(`.
"""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import count

from tree_sitter import Node

from evolve_lsp.probes.inputs.hints import SMALLEST_THRESHOLD
from evolve_lsp.probes.protocol.sites import CodeSite, SiteKind
from evolve_lsp.syntax.generic.document import Document
from evolve_lsp.syntax.languages.javascript.probing.insertions import Insertions
from evolve_lsp.syntax.languages.javascript.probing.literals import literal
from evolve_lsp.syntax.languages.javascript.probing.site_keys import CASTS, JsSiteKeys
from evolve_lsp.syntax.languages.javascript.probing.version import TYPES, child
from evolve_lsp.syntax.nodes import child_of, code_in, downwards, field_text, holds, text_of

_TRACE = "__evolve.trace"
_SKIPPABLE = ("expression_statement", "throw_statement", "break_statement", "continue_statement")
_STATEMENTS = (
    *(*_SKIPPABLE, "return_statement", "if_statement", "switch_statement", "labeled_statement"),
    *("for_statement", "for_in_statement", "while_statement", "do_statement"),
    *("lexical_declaration", "variable_declaration"),
)
_LISTS = ("statement_block", "switch_case", "switch_default")
_LINKS = ("member_expression", "subscript_expression")
_DEFAULTS = {
    "assignment_pattern": "right",
    "object_assignment_pattern": "right",
    "required_parameter": "value",
}
_ASKERS = ("binary_expression", "unary_expression", "variable_declarator")
"""The places where a property may be read to see whether it is there."""
_BOUNDS = {"<": 1, ">=": 1, "<=": -1, ">": -1}
"""The step in each comparison's right side that changes its answer for equal operands."""
_EQUALITIES = ("===", "!==", "==", "!=")
_ARITHMETIC = frozenset({"+", "-", "*", "/", "%", "**", *_BOUNDS})
_PREDICATES = ("filter", "find", "findIndex", "findLast", "findLastIndex", "some", "every")
_SEARCHES = frozenset(
    {"get", "has", "delete", "includes", "indexOf", "lastIndexOf", "hasOwnProperty", "test", "exec"}
    | {"startsWith", "endsWith", "split", "match", "matchAll", "search", "replace", "replaceAll"}
)
_SCANS = ("concat", "includes", "indexOf", "lastIndexOf", "splice", "unshift", "join")
_KEY_TESTS = re.compile(r"(Object\.hasOwn|Reflect\.has|\b(has|hasOwn|hasOwnProperty)(\.call)?)$")
_TIDYING_METHODS = frozenset(
    {"trim", "trimStart", "trimEnd", "toLowerCase", "toUpperCase", "normalize", "flat", "slice"}
    | {"sort", "toSorted", "reverse", "toReversed"}
)
_TIDYING_FUNCTIONS = re.compile(
    r"Math\.(abs|round|floor|ceil|trunc)|Array\.from|Number|String|structuredClone"
)
_CLASS_TESTS = {"Array.isArray": "Array", "Buffer.isBuffer": "Buffer"}
_ASKS_TYPE = re.compile(r"(^|\.)_?(is[A-Z_]\w*|get|hasOwn\w*(\.call)?)$")
_NAMES_TYPE = re.compile(r"^(null|undefined|void 0)$|^typeof\b|\.constructor$|^.\[object ")
_LONGEST_TEXT = 300


class Tracing:
    def __init__(
        self, file: Document, insertions: Insertions, own: Sequence[Node] = (), first: int = 0
    ) -> None:
        """`own` is the code in which faults can be planted. Hooks are numbered from `first` on."""
        self._file, self._insertions, self._own = file, insertions, own
        self._keys = JsSiteKeys(file, own)
        self._first = first
        self._slots = count(first)
        self._conditions: set[int] = set()
        self._arms: dict[int, bool] = {}
        """The expressions that need not run, each with whether a type decides that."""
        self.notices_slips = False
        self.awaited: Collection[str] = ()
        """The imported names whose calls may overlap."""
        self.known_chains: Collection[str] | None = None
        """The only optional links that count as own. A new one just prevents a failure."""
        self.counters: list[int] = []
        """The line of each site that is profiled, and 0 for any other."""
        self.sites: list[CodeSite] = []
        self.offsets: list[int] = []
        """Where each site starts in the file."""

    @property
    def end(self) -> int:
        """The number after that of every hook."""
        return max(self._first + len(self.sites), next(self._slots))

    def insert(self, roots: Iterable[Node]) -> None:
        outermost: list[Node] = []
        for root in sorted(roots, key=lambda each: (each.start_byte, -each.end_byte)):
            outermost += [root] * (not outermost or not holds(outermost[-1], root))
        waiting = [(root, False) for root in reversed(outermost)]
        while waiting:
            node, is_run = waiting.pop()
            if node.type in (*TYPES, "enum_declaration", "decorator"):
                continue
            is_run |= node.type in self._file.dialect.functions
            if is_run:
                self._roles(node)
            if _is_number(node):
                self._number(node, is_run)
                continue
            if is_run:
                self._parts(node)
            waiting += [(each, is_run) for each in reversed(code_in(node))]

    def _is_own(self, node: Node) -> bool:
        return any(holds(each, node) for each in self._own)

    def _site(
        self, kind: SiteKind, node: Node, key: str, *, tests_type: bool = False, fails: bool = True
    ) -> int:
        is_own, line = self._is_own(node), node.start_point.row + 1
        text = text_of(node)[:_LONGEST_TEXT] if is_own else ""
        is_head = kind == "statement" or node.type in (*_LISTS, "catch_clause")
        is_body = bool(node.parent and child(node.parent, "body") == node and kind == "arm")
        self.counters.append(line * (is_own and (kind == "statement" or is_body)))
        self.offsets.append(node.start_byte)
        self.sites.append(
            CodeSite(
                kind=kind,
                line=line,
                place=f"line {line}",
                text=text.partition("\n")[0] if is_head else text,
                key=key,
                is_own=is_own,
                tests_type=tests_type,
                has_fault=fails and is_own,
                leads_in=False,
            )
        )
        return self._first + len(self.sites) - 1

    def _hook(self, node: Node, name: str, *arguments: object) -> None:
        """Hands the node's value to a hook, after these arguments."""
        given = "".join(f"{json.dumps(each)}, " for each in arguments)
        self._insertions.round(node, f" {_TRACE}.{name}({given}(", "))")

    def _pair(self, use: str, first: Node | None, second: Node | None) -> int:
        slot = next(self._slots)
        if first and second:
            self._hook(first, "first", slot)
            self._hook(second, "second", slot, use)
        return slot

    def _roles(self, node: Node) -> None:
        """Hooks the node for what it is to its holder: a statement, an arm or a condition."""
        if node.type in _STATEMENTS:
            self._statement(node)
        if node.id in self._arms:
            key, tests_type = self._keys.of(node), self._arms[node.id]
            site = self._site("arm", node, key, tests_type=tests_type, fails=False)
            self._insertions.round(node, f"({_TRACE}.hit({site}), ", ")")
        sign = field_text(node, "operator")
        is_test = sign in (*_BOUNDS, *_EQUALITIES, "!", "in", "instanceof")
        if node.id in self._conditions or (is_test and node.type != "for_in_statement"):
            self._condition(node, sign)

    def _statement(self, node: Node) -> None:
        holder = node.parent
        if not holder or self._file.dialect.is_preamble(node) or text_of(node)[:6] == "super(":
            return
        is_body = node in (child(holder, "body"), child(holder, "consequence"))
        is_listed = holder.type in _LISTS
        if not (is_listed or is_body or holder.type == "else_clause"):
            return
        if holder.type == "labeled_statement":  # `continue` needs its label just before the loop.
            return
        is_skippable = node.type in _SKIPPABLE and self._is_own(node)
        site = self._site("statement", node, self._keys.of(node), fails=is_skippable)
        if not is_listed:
            self._insertions.round(node, "{", "}")
        if is_skippable:
            self._insertions.round(node, f" if ({_TRACE}.runs({site})) {{", "}")
        else:
            self._insertions.round(node, f" {_TRACE}.hit({site});")

    def _condition(self, node: Node, sign: str) -> None:
        """Hooks each part of a condition by itself, so that one cannot hide behind another."""
        parts = code_in(node)
        if node.type in (*CASTS, "expression_statement"):
            self._add_conditions(*parts[:1])
        elif node.type == "sequence_expression":
            self._add_conditions(parts[-1])
        elif sign in ("!", "&&", "||"):
            self._add_conditions(*parts)
        elif literal(node) is None and node.type not in ("empty_statement", "null", "undefined"):
            key, is_negated = self._keys.of_condition(node)
            tests_type = _tests_type(node, sign)
            site = self._site("true", node, f"{key} {not is_negated}", tests_type=tests_type)
            self._site("false", node, f"{key} {is_negated}", tests_type=tests_type)
            if (enters := _entering_value(node)) is not None:
                self.sites[-1 - enters]["leads_in"] = True
            self._hook(node, "test", site)

    def _add_conditions(self, *nodes: Node | None) -> None:
        self._conditions.update(each.id for each in nodes if each and each.is_named)

    def _add_arms(self, *nodes: Node | None, tests_type: bool = False) -> None:
        self._arms.update((each.id, tests_type) for each in nodes if each)

    def _number(self, node: Node, is_run: bool) -> None:
        value = literal(node)
        if is_run and self._is_own(node):
            self._hook(node, "number", self._site("number", node, self._keys.of(node)), 1)
        if type(value) is int and value >= SMALLEST_THRESHOLD - 1:
            self._hook(node, "size")  # A size that no input reaches can then be lowered.

    def _parts(self, node: Node) -> None:
        """Hooks what the node does with its parts, and gives them their roles."""
        kind = node.type
        self._add_conditions(child(node, "condition"))
        if kind == "binary_expression":
            self._binary(node)
        elif kind == "augmented_assignment_expression":
            sign, right = field_text(node, "operator")[:-1], child(node, "right")
            self._add_arms(right if sign in ("??", "||", "&&") else None, tests_type=True)
            self._operands(sign, right)
        elif kind == "call_expression":
            self._call(node)
        elif kind in _LINKS:
            self._link(node)
        elif kind == "ternary_expression":
            self._add_arms(child(node, "consequence"), child(node, "alternative"))
        elif kind in _DEFAULTS:
            self._add_arms(child(node, _DEFAULTS[kind]), tests_type=True)
        elif kind == "arrow_function" and (body := child(node, "body")):
            self._add_arms(None if body.type == "statement_block" else body)
        elif kind == "switch_statement":
            self._switch(node)
        elif kind in ("switch_case", "switch_default", "catch_clause"):
            self._clause(node)
        elif kind == "spread_element":
            self._hook(code_in(node)[0], "scanned")
        elif kind == "variable_declarator":
            self._destructuring(node)

    def _binary(self, node: Node) -> None:
        sign, left, right = field_text(node, "operator"), child(node, "left"), child(node, "right")
        if not left or not right or left.type == "private_property_identifier":
            return
        if sign == "??":
            self._add_arms(right, tests_type=True)
        elif sign in ("&&", "||") and node.id not in self._conditions:
            self._add_conditions(left)
            self._add_arms(right)
        elif sign in ("in", "instanceof"):
            slot = self._pair(sign, left, right)
            if sign == "in" and self.notices_slips and literal(left) is None:
                self._hook(right, "searched", slot)
        elif sign in (*_BOUNDS, *_EQUALITIES):
            self._pair(_comparison(left, right), left, right)
        if sign in _BOUNDS and self._is_own(node):
            site = self._site("number", right, f"{self._keys.of_condition(node)[0]} bound")
            self._hook(right, "number", site, _BOUNDS[sign])
        is_text = {left.type, right.type} & {"string", "template_string"}
        if sign in ("+", "-") and self._is_own(node) and not is_text:
            self._hook(node, "number", self._site("number", node, self._keys.of(node)), 1)
        self._operands(sign, left, right)

    def _operands(self, sign: str, *sides: Node | None) -> None:
        for side in sides if self.notices_slips and sign in _ARITHMETIC else ():
            if side and literal(side) is None:
                self._hook(side, "operand", next(self._slots))

    def _switch(self, node: Node) -> None:
        slot, subject = next(self._slots), code_in(child(node, "value"))[0]
        self._hook(subject, "first", slot)
        for value in filter(None, (child(each, "value") for each in code_in(child(node, "body")))):
            self._hook(value, "second", slot, _comparison(subject, value))

    def _clause(self, node: Node) -> None:
        body, switch = child(node, "body"), node.parent and node.parent.parent
        is_catch = node.type == "catch_clause"
        opening = body.children[0] if is_catch and body else child_of(node, ":")
        value = child(node, "value")
        subject = code_in(child(switch, "value"))[:1] if value else []
        tests_type = is_catch or any(_NAMES_TYPE.search(text_of(n)) for n in (*subject, value))
        key = f"{node.type} {self._keys.of(value)}"
        if opening:
            site = self._site("arm", node, key, tests_type=tests_type, fails=False)
            self._insertions.at(opening.end_byte, f"{_TRACE}.hit({site});")

    def _destructuring(self, node: Node) -> None:
        pattern, value = child(node, "name"), child(node, "value")
        if pattern and pattern.type == "object_pattern" and value:
            keys = (child(each, "key") or child(each, "left") or each for each in code_in(pattern))
            for name in filter(str.isidentifier, map(text_of, keys)):
                self._hook(value, "asked", next(self._slots), name)

    def _link(self, node: Node) -> None:
        holder, key = child(node, "object"), child(node, "index")
        if not holder or not _can_hook(holder, node):
            return
        name = text_of(key or child(node, "property"))
        is_optional = bool(child_of(node, "optional_chain", "?."))
        if is_optional:
            self._optional(holder, "[]" if key else name)
        if key and literal(key) is None:
            slot = self._pair("index", holder, key)
            is_assigned = node.parent and node.parent.type == "assignment_expression"
            if self.notices_slips:
                self._hook(
                    key, "key", slot, bool(is_assigned and child(node.parent, "left") == node)
                )
        elif not key and name != "length" and name.isidentifier() and holder.type != "this":
            is_asked = node.parent and node.parent.type in _ASKERS
            is_optional |= bool(node.parent and child_of(node.parent, "optional_chain", "?."))
            if is_asked or is_optional or node.id in self._conditions:
                self._hook(holder, "asked", next(self._slots), name)

    def _optional(self, holder: Node, name: str) -> None:
        site = self._site("true", holder, f"?.{name}", tests_type=True, fails=False)
        found = self.sites[-1]
        found["text"] += " == null"
        found["is_own"] &= self.known_chains is None or found["key"] in self.known_chains
        self._hook(holder, "optional", site)

    def _call(self, node: Node) -> None:
        callee, given = child(node, "function"), child(node, "arguments")
        if not callee or not given or given.type != "arguments":
            return
        arguments, name = code_in(given), field_text(callee, "property")
        first = next((each for each in arguments[:1] if each.type != "spread_element"), None)
        subject = child(callee, "object") if name else None
        subject = subject if subject and _can_hook(subject, callee) else None
        path = text_of(callee)[-_LONGEST_TEXT:]
        is_inline = bool(first and first.type in self._file.dialect.functions)
        if first and is_inline and name in _PREDICATES:
            self._add_conditions(*self._returned(first))
        if self._is_own(node):
            self._tidying(node, callee, subject, is_inline)
        is_spread = child_of(given, "spread_element")
        if arguments[1:] and _KEY_TESTS.search(path) and not is_spread:
            self._pair("lookup", first, arguments[1])
        elif path in ("Math.min", "Math.max") and len(arguments) == 2 and not is_spread:
            self._pair("compare", *arguments)
        elif first and path in _CLASS_TESTS:
            self._hook(first, "typed", next(self._slots), _CLASS_TESTS[path])
        elif name in _SEARCHES:
            self._pair("lookup", subject, first)
        if subject and name in _SCANS:
            self._hook(subject, "scanned")
        if _root(callee) in self.awaited and "?." not in path:
            self._hook(node, "started")
        if first and name in ("map", "flatMap", "forEach") and _root(first) in self.awaited:
            self._hook(first, "starting")

    def _returned(self, function: Node) -> list[Node]:
        body, functions = child(function, "body"), self._file.dialect.functions
        if not body or body.type != "statement_block":
            return [body] if body else []
        inner = downwards(body, into=lambda each: each.type not in functions)
        return [one for each in inner if each.type == "return_statement" for one in code_in(each)]

    def _tidying(self, node: Node, callee: Node, subject: Node | None, is_inline: bool) -> None:
        name, key = field_text(callee, "property"), self._keys.of_call(node)
        if _TIDYING_FUNCTIONS.fullmatch(text_of(callee)):
            self._hook(callee, "tidier", self._site("call", node, key))
        elif subject and name in _TIDYING_METHODS:
            self._hook(subject, "tidied", self._site("call", node, key))
        elif subject and name == "filter" and not is_inline:
            self._hook(subject, "tidied", self._site("filter", node, key))


def _is_number(node: Node) -> bool:
    if node.type not in ("number", "unary_expression", "binary_expression"):
        return False
    is_name = node in (child(node.parent, field) for field in ("key", "name", "property"))
    return type(literal(node)) in (int, float) and not is_name


def _can_hook(holder: Node, link: Node) -> bool:
    """Whether a call can be put round the object of a link without changing what the chain does."""
    if holder.type in ("super", "import", "meta_property"):
        return False
    if b"?." in (holder.text or b"") and not child_of(link, "optional_chain", "?."):
        return False
    while link.parent and link.parent.type in (*_LINKS, "non_null_expression"):
        link = link.parent
    return child(link.parent, "constructor") != link


def _root(node: Node) -> str:
    while node.type == "member_expression":
        node = code_in(node)[0]
    return text_of(node) if node.type == "identifier" else ""


def _comparison(left: Node, right: Node) -> str:
    return "typeof" if "typeof" in (field_text(n, "operator") for n in (left, right)) else "compare"


def _entering_value(part: Node) -> bool | None:
    """Finds the value of a condition's part that leads towards the code that it guards."""
    enters = True
    while holder := part.parent:
        if child(holder, "condition") == part:
            return enters
        sign = field_text(holder, "operator")
        if holder.type not in CASTS and sign not in ("!", "&&", "||"):
            break
        enters, part = enters != (sign == "!"), holder
    return None


def _tests_type(node: Node, sign: str) -> bool:
    if node.type == "binary_expression":
        left, right = (text_of(child(node, side)) for side in ("left", "right"))
        has_key = sign == "in" and left[0] in "'\""
        is_named = any(map(_NAMES_TYPE.search, (left, right)))
        return (
            sign == "instanceof" or has_key or (sign in _EQUALITIES and (is_named or left == right))
        )
    if node.type == "call_expression":
        return bool(_ASKS_TYPE.search(field_text(node, "function")))
    is_size = field_text(node, "property") in ("length", "size")
    return node.type in ("identifier", *_LINKS) and not is_size
