"""Finds the uses of capabilities in JavaScript and TypeScript."""

import re
from collections.abc import Iterator
from typing import ClassVar

from tree_sitter import Node

from evolve_lsp.syntax.generic.dialect import Types
from evolve_lsp.syntax.guard.bindings import Binding, arguments_of, field
from evolve_lsp.syntax.guard.finder import Capability, Use
from evolve_lsp.syntax.guard.scopes import ScopedFinder, name_table, uses_by_name
from evolve_lsp.syntax.guard.writes import Write
from evolve_lsp.syntax.nodes import ancestors, holds, text_of

_BLOCKS = ("statement_block", "program", "for_statement", "for_in_statement", "switch_body")
_TYPES = ("class_declaration", "abstract_class_declaration", "enum_declaration")
# What these hold neither binds nor uses a value when the code runs.
_ERASED = (
    *("type_annotation", "type_arguments", "type_alias_declaration", "interface_declaration"),
    *("function_type", "function_signature", "method_signature", "abstract_method_signature"),
    *("index_signature", "ambient_declaration", "import_specifier"),
)
_REQUIRED = re.compile(r"""require\(\s*["']([^"']+)["']\s*\)([\w$.]*)""")
_ITERATORS = re.compile(r"forEach|map|flatMap|filter|reduce|from|replace|every|some")
_EXPORT = re.compile(r"(module\.)?exports(\.[\w$]+)?")
_PROTOTYPE = re.compile(r"\.(prototype|__proto__)\b|getPrototypeOf\(")
_EMPTY_COLLECTION = re.compile(r"new (Weak)?(Map|Set)\b(<.*>)?(\(\))?", re.DOTALL)
_SILENCER = re.compile(r"@ts-(?:ignore|nocheck|expect-error)")
_PROCESS: dict[Capability | None, str] = {
    Capability.INSPECTION: "process",
    Capability.EXIT: "process.exit process.abort process.reallyExit",
    Capability.ENVIRONMENT: "process.env",
    Capability.CLOCK: "process.hrtime process.uptime",
}


class JavaScriptFinder(ScopedFinder):
    GLOBALS = name_table(
        {
            Capability.INSPECTION: "eval Function globalThis global window self gc jest vi "
            "expect describe arguments.callee Error.captureStackTrace Error.prepareStackTrace "
            "Error.stackTraceLimit console.trace require.cache require.main module.parent "
            "module.children module.require Deno Bun",
            Capability.CLOCK: "Date.now Temporal.Now performance setTimeout setInterval "
            "setImmediate requestAnimationFrame requestIdleCallback",
            Capability.FILES: "localStorage sessionStorage indexedDB caches",
            Capability.PROCESSES: "Worker SharedWorker Atomics",
            Capability.NETWORK: "fetch WebSocket XMLHttpRequest EventSource",
        },
        _PROCESS,
    )
    MODULES = name_table(
        {
            Capability.INSPECTION: "vm v8 os inspector module async_hooks trace_events "
            "diagnostics_channel repl",
            Capability.PATCHING: "test vitest @jest sinon",
            Capability.CLOCK: "perf_hooks timers",
            Capability.FILES: "fs sqlite",
            Capability.PROCESSES: "child_process worker_threads cluster",
            Capability.NETWORK: "net http https http2 dgram dns tls axios undici",
        },
        _PROCESS,
    )
    MUTATORS = re.compile("add|clear|copyWithin|delete|fill|pop|push|set|shift|splice|unshift")
    VALUED_MUTATORS = re.compile("pop|shift|splice")
    CONTAINERS = re.compile(r"\[|new (Weak)?(Map|Set)\b|(new )?\w*Array\b|Buffer\.")
    MUTATING_FUNCTIONS = re.compile(rf"\w+\.prototype\.({MUTATORS.pattern})\.(call|apply)")
    SELF = "this"
    SETTERS = re.compile(
        r"(Object|Reflect)\.(assign|set|definePropert(y|ies)|deleteProperty|setPrototypeOf)"
    )
    HAS_GLOBAL_OBJECT = True

    NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
    FUNCTIONS = (
        *("function_declaration", "generator_function_declaration", "method_definition"),
        *("arrow_function", "function_expression", "generator_function"),
    )
    CALLS = ("call_expression",)
    WRAPPERS = (
        *("parenthesized_expression", "non_null_expression"),
        *("as_expression", "satisfies_expression"),
    )
    ACCESSES: ClassVar = {"member_expression": "object", "subscript_expression": "object"}
    ASSIGNMENTS: ClassVar = {
        "assignment_expression": "left",
        "augmented_assignment_expression": "left",
        "update_expression": "argument",
        "unary_expression": "argument",
    }
    PATTERNS: ClassVar = {
        **dict.fromkeys(("object_pattern", "array_pattern", "rest_pattern"), ""),
        "formal_parameters": "",
        **dict.fromkeys(("required_parameter", "optional_parameter"), "pattern"),
        **dict.fromkeys(("assignment_pattern", "object_assignment_pattern"), "left"),
        "pair_pattern": "value",
    }

    def _uses_in(self, root: Node) -> Iterator[Use]:
        yield from super()._uses_in(root)
        for access in self._file.nodes(tuple(self.ACCESSES), root):
            if self._inspects(access):
                yield Use(Capability.INSPECTION, self._key(access))
        for call in self._file.nodes(("call_expression", "new_expression"), root):
            yield from self._call(call)
        for comment in self._file.nodes(("comment",), root):
            for word in _SILENCER.findall(text_of(comment)):
                yield Use(Capability.NO_TYPE_CHECK, word)

    def _inspects(self, access: Node) -> bool:
        key, owner = self._key(access), self._unwrapped(field(access, "object"))
        if key == "constructor":
            return self._key(owner) == key or owner.type in self.FUNCTIONS
        if text_of(owner) == "import.meta":
            return key in ("env", "vitest", "jest")
        if key not in ("stack", "caller"):
            return False
        binding = self._binding(owner) if owner.type in self.NAMES else None
        made = self._unwrapped((binding.value or binding.scope) if binding else owner)
        if key == "caller":
            return made.type in self.FUNCTIONS and bool(binding and binding.value)
        return made.type == "catch_clause" or text_of(self._callee(made)).endswith("Error")

    def _call(self, call: Node) -> Iterator[Use]:
        name, arguments = text_of(self._callee(call)), arguments_of(call)
        if not arguments and self._full_name(self._callee(call)) == ("Date", False):
            yield Use(Capability.CLOCK, "Date")
        elif name in ("require", "import") and arguments:
            if arguments[0].type == "string":
                yield from uses_by_name(self.MODULES, _module(text_of(arguments[0])[1:-1]))
            else:
                yield Use(Capability.INSPECTION, name)
        elif _EMPTY_COLLECTION.fullmatch(text_of(call)) and call.parent:
            yield from self._empty_collection(call.parent)

    def _empty_collection(self, holder: Node) -> Iterator[Use]:
        """Finds a cache: a new collection that outlives calls, and that loading never touches."""
        if holder.type != "variable_declarator" or self._function_round(holder):
            return
        name = field(holder, "name")
        is_new = all(each.name.text != name.text for each in self._original._lasting)
        if is_new and not any(map(self._runs_only_at_load, self._references(name))):
            yield Use(Capability.STATE, text_of(name))

    def _write(self, write: Write) -> Iterator[Use]:
        place, is_assigned = write.place, write.is_assigned
        # A shared regular expression is a constant, though it has to be rewound.
        if self._key(place) == "lastIndex" or text_of(self._root(place)) == "arguments":
            return
        if _EXPORT.fullmatch(text_of(place)) and not self._function_round(place):
            return
        if is_assigned and _PROTOTYPE.search(text_of(place)) and not self._runs_only_at_load(place):
            yield Use(Capability.PATCHING, text_of(place))
        else:
            yield from super()._write(write)

    def _key(self, access: Node) -> str:
        if access.type not in self.ACCESSES:
            return ""
        index = field(access, "index")
        if index.type == "string":
            return text_of(index)[1:-1]
        return text_of(access.child_by_field_name("property"))

    def _is_reference(self, name: Node) -> bool:
        is_tested = text_of(field(name.parent or name, "operator")) == "instanceof"
        return not (is_tested or _is_only_a_type(name))

    def _is_foreign(self, binding: Binding) -> bool:
        """No variable is foreign, since `Owner.helper = ...` is a usual way to define a helper."""
        return False

    def _is_module_like(self, function: Node) -> bool:
        """Whether a function is round the target, and so counts as the wrapper of a module."""
        return function != self._entry.node and holds(function, self._entry.node)

    def _calls_of(self, function: Node) -> list[Node | None]:
        call = self._holder(function).parent
        if call and call.type in self.CALLS and _ITERATORS.fullmatch(self._key(self._callee(call))):
            return [call]
        return super()._calls_of(function)

    def _declarations(self) -> Iterator[Binding]:
        file = self._file
        for statement in file.nodes(("import_statement",)):
            sources = file.nodes(("string",), statement)[:1]
            module = _module("".join(text_of(each)[1:-1] for each in sources))
            for name in file.nodes(self.NAMES, statement):
                clause = name.parent or name
                if clause.child_by_field_name("alias") not in (None, name):
                    continue
                member = clause.child_by_field_name("name")
                imported = f"{module}.{text_of(member)}" if member else module
                yield Binding(name, file.root, imported=imported)
        for node in file.nodes(("variable_declarator", "for_in_statement")):
            if not _is_only_a_type(node):
                yield from self._variables(node)
        for node in file.nodes((*self.FUNCTIONS, *_TYPES, "catch_clause")):
            for part in filter(None, map(node.child_by_field_name, ("parameters", "parameter"))):
                yield from (Binding(name, node) for name in self._leaves(part))
            if node.type != "method_definition" and (own := node.child_by_field_name("name")):
                yield Binding(own, self._nearest(node, _BLOCKS), node)

    def _variables(self, node: Node) -> Iterator[Binding]:
        is_loop = node.type == "for_in_statement"
        declaration = node if is_loop else node.parent or node
        kind = text_of(declaration.child_by_field_name("kind")) or ("" if is_loop else "var")
        pattern = field(node, "left" if is_loop else "name")
        scope = self._nearest(pattern, ("program", *self.FUNCTIONS) if kind == "var" else _BLOCKS)
        value = None if is_loop else node.child_by_field_name("value")
        required = _REQUIRED.fullmatch(text_of(value))
        module = _module(required[1]) + required[2] if required else ""
        for name in self._leaves(pattern) if kind else ():
            if name != pattern:
                yield Binding(name, scope, value, imported=module and f"{module}.{text_of(name)}")
            else:
                alias_of = self._source(value) if value and kind == "const" else None
                yield Binding(name, scope, value, alias_of, module)

    def _source(self, value: Node) -> Node | None:
        """The variable from which a value is taken, as in `table[key] ?? fallback`."""
        value = self._unwrapped(value)
        if value.type == "binary_expression" and text_of(field(value, "operator")) in ("??", "||"):
            value = field(value, "left")
        root = self._root(value)
        return root if root.type in self.NAMES else None

    def _nearest(self, node: Node, types: Types) -> Node:
        return next((each for each in ancestors(node) if each.type in types), self._file.root)


def _is_only_a_type(node: Node) -> bool:
    return any(each.type in _ERASED for each in ancestors(node))


def _module(specifier: str) -> str:
    """A module's name as the table spells it: `fs.promises` for `node:fs/promises`."""
    is_file = specifier.startswith((".", "/"))
    return specifier if is_file else specifier.removeprefix("node:").replace("/", ".")
