"""What the project's calls of the target tell about its inputs."""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from evolve_lsp.syntax.generic.document import Document
from evolve_lsp.syntax.languages.javascript.probing import signatures
from evolve_lsp.syntax.languages.javascript.probing.literals import is_literal
from evolve_lsp.syntax.languages.javascript.probing.version import ProbedFile, child
from evolve_lsp.syntax.nodes import child_of, code_in, field_text, holds, text_of

_MOST_LITERALS = 12
_ITERATORS = re.compile(r"(?!Object\.|_\.).+\.(keys|values|entries|matchAll)")


class CallSites:
    def __init__(self, version: ProbedFile, others: Iterable[Document]) -> None:
        self.passed: set[str] | None = set()
        """The parameters that some call fills, or None if any may be."""
        self.literals: dict[str, list[str]] = {}
        """The source of the values that calls give, by column."""
        self.forms: dict[str, list[str]] = {}
        """The kinds of collection other than arrays that calls make, by column."""
        self._version = version
        entry, owner = version.entry, field_text(version.owner, "name")
        constructor = signatures.constructor_of(version.owner)
        callees = [(entry.last_name, "", constructor if entry.kind == "class" else entry.node)]
        callees += [(owner, "__init__.", constructor)] * bool(owner and entry.kind != "class")
        for file in (version.file, *others):
            for name, prefix, function in callees:
                for call in self._calls(file, name):
                    self._add(file, call, prefix, signatures.parameters(function))

    def _calls(self, file: Document, name: str) -> Iterator[Node]:
        for call in file.nodes(("call_expression", "new_expression")):
            callee = child(call, "function") or child(call, "constructor")
            is_named = text_of(child(callee, "property") or callee) == name
            if is_named and self._may_be_ours(file, child(callee, "object"), call):
                yield call

    def _may_be_ours(self, file: Document, subject: Node | None, call: Node) -> bool:
        """Tells a call of the target from one of another object's method of that name."""
        owner, written = self._version.entry.name.rpartition(".")[0], text_of(subject)
        is_home = file is self._version.file
        if subject is None:
            is_hidden = not is_home and any(file.namesakes(self._version.entry.last_name))
            return call.type == "new_expression" or not (owner or is_hidden)
        if written in ("this", "exports", "module.exports"):
            return is_home
        if not owner:
            name = re.escape(written)
            bound = rf"\b{name}\s*=\s*require\(.\.|\b{name}\s+from\s+.\."
            return written.startswith("require(") or bool(re.search(bound, text_of(file.root)))
        made = rf"(?<![\w$]){re.escape(written)}\s*(=\s*new|:)\s+{re.escape(owner)}\b"
        is_direct = re.match(rf"(new )?{re.escape(owner)}\b", written)
        return bool(is_direct or re.search(made, text_of(file.root)))

    def _add(
        self, file: Document, call: Node, prefix: str, taken: list[signatures.Parameter]
    ) -> None:
        given = child(call, "arguments")
        if given is None or given.type != "arguments":
            return
        if child_of(given, "spread_element"):
            self.passed = self.passed if prefix else None
            return
        for parameter, value in zip(taken, code_in(given), strict=False):
            column = prefix + parameter.name
            if self.passed is not None:
                self.passed.add(column)
            for each in () if parameter.is_rest else _alternatives(file, value):
                text = text_of(each) if is_literal(each) else None
                for found, new in ((self.literals, text), (self.forms, _form_of(file, each))):
                    if new and new not in found.setdefault(column, []):
                        found[column] = [*found[column], new][:_MOST_LITERALS]


def _alternatives(file: Document, node: Node) -> list[Node]:
    """Lists the expressions whose value the node may have."""
    if node.type == "ternary_expression":
        return list(filter(None, (child(node, "consequence"), child(node, "alternative"))))
    if field_text(node, "operator") in ("??", "||"):
        return code_in(node)[-1:]
    if node.type != "identifier":
        return [node]
    name, code = re.escape(text_of(node)), text_of(file.root)
    declarators = file.nodes(("variable_declarator",))
    own = [each for each in declarators if field_text(each, "name") == text_of(node)]
    is_constant = len(own) == 1 and text_of(own[0].parent).startswith("const")
    is_changed = re.search(rf"(?<![\w$.]){name}\s*[.\[]", code)
    value = child(own[0], "value") if is_constant and not is_changed else None
    block = own[0].parent.parent if value and own[0].parent else None
    block = block.parent if block and block.type == "export_statement" else block
    return [value] if value and block and holds(block, node) else [node]


def _form_of(file: Document, node: Node) -> str | None:
    if node.type == "new_expression":
        return "set" if field_text(node, "constructor") == "Set" else None
    callee = field_text(node, "function") if node.type == "call_expression" else ""
    name = re.escape(callee.rpartition(".")[2])
    is_generator = callee and re.search(rf"(?<!async )function\s*\*\s*{name}\b", text_of(file.root))
    return "iter" if is_generator or _ITERATORS.fullmatch(callee) else None
