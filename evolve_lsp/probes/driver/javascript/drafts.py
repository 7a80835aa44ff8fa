"""Drafts a counterexample as a `test` that uses `node:assert`, to go beside the target's file."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress

from ...protocol.javascript import EntryFacts
from ...values import repetition
from ...values.compare import Trail
from ...values.nodes import Node, kind_of, type_of
from ...values.render import notation, type_name
from ..backend import Backend
from ..drafts import (
    FAILED,
    PASSED,
    Draft,
    DraftWriter,
    NotWritableAsCode,
    Situation,
    Style,
    mentions,
)
from .backend import JavaScriptSource
from .exports import export_of, import_lines, is_module
from .json_lines import HOLE, UNDEFINED

_NAME = re.compile(r"[A-Za-z_$][\w$]*", re.ASCII)
_GLOBALS = re.compile(
    r"Math|Number|String|Boolean|BigInt|Object|Array(Buffer)?|JSON|Date|Map|Set|console"
    r"|URL(SearchParams)?|parse(Int|Float)|is(NaN|Finite)|(Type|Range|Reference|Syntax|URI)?Error"
    r"|(Big)?(Int|Uint|Float)\d+\w*Array"
)
_WORDS = """arguments await case catch const debugger default delete do enum export extends false
function instanceof interface let new null package private public static switch this throw true
typeof undefined var void test it assert require module error""".split()
_PRIMITIVES = ("number", "string", "boolean", "undefined")
_RUNNERS = {"vitest": "test", "jest": "test", "mocha": "it"}
_LONGEST_TEXT = 60
_RUNNER = """
async function make_inputs() {
  try {
    await body$();
  } catch {
    throw new Error(%s);
  }
  await body$();
  throw new Error(%s);
}
"""


def _identifier(name: object) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise NotWritableAsCode
    return name


def _property(text: str, key: object) -> str:
    if str(key).startswith("#"):
        raise NotWritableAsCode
    return f"{text}.{key}" if _NAME.fullmatch(str(key)) else f"{text}[{notation().atom(key)}]"


def _operand(text: str) -> str:
    return f"({text})" if text.startswith(("await ", "{")) else text


def _read(path: str) -> str:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
    return ""


class JavaScriptDraftWriter(DraftWriter):
    reserved = _WORDS
    indent = "  "

    def __init__(self, backend: Backend, situation: Situation, style: Style) -> None:
        super().__init__(backend, situation, style)
        source, runtime = backend.source("original"), backend.request["runtime"]
        assert isinstance(source, JavaScriptSource) and runtime["language"] == "javascript"
        self._text, self._file = source.facts["text"], backend.request["file"]
        self._entry: EntryFacts = source.facts["entry"]
        self._homes = runtime["classes"]
        self._imports: dict[str, dict[str, str]] = {}
        """The export of each variable, by file."""
        self.taken.add(self._entry["name"].partition(".")[0])

    def global_named(self, path: str) -> str:
        name, *rest = map(_identifier, path.split("."))
        file = self._homes.get(name, self._file)
        if export := export_of(name, self._text if file == self._file else _read(file)):
            self._imports.setdefault(file, {})[name] = export
            self.taken.add(name)
        elif not _GLOBALS.fullmatch(name):
            raise NotWritableAsCode
        return ".".join([name, *rest])

    def atom(self, value: object) -> str:
        if value is HOLE:
            return ""
        if isinstance(value, (str, bytes)) and len(value) > _LONGEST_TEXT:
            unit = repetition.unit_of(value)
            if unit != value:
                return notation().repeated_text(unit, len(value) // len(unit))
        return notation().atom(value)

    def assignment(self, name: str, text: str) -> str:
        return f"const {name} = {text};"

    def loop(self, name: str, core: str, level: str, times: int) -> list[str]:
        return [f"let {name} = {core};", f"for (let i = 0; i < {times}; i++) {name} = {level};"]

    def literal(self, node: Node, key: str) -> str:
        if node.kind == "ref":
            return self.global_named(node.ref.path)
        if node.kind in ("dict", "object"):
            return self._object(node, key)
        if node.kind in ("list", "tuple", "set"):
            return self._array(node)
        if node.kind == "history":
            return self._history(node, key)
        if node.kind == "function":
            return self._function(node)
        texts = [self.atom(each) for each in node.tag or ()]
        if node.kind == "bigint":
            return f"{self.value(node.items[0])}n"
        if node.kind == "regexp":
            return f"new RegExp({', '.join(texts)})"
        if node.kind == "symbol":
            return f"Symbol{'.for' * node.tag[1]}({texts[0]})"
        if node.kind in ("printed", "error"):
            argument = texts[1] if node.kind == "printed" else self.value(node.items[0])
            return f"new {self.global_named(node.tag[0])}({argument})"
        raise NotWritableAsCode

    def _array(self, node: Node) -> str:
        parts, name = list(map(self.value, node.items)), type_name(node)
        text = f"[{', '.join(parts)},]" if parts[-1:] == [""] else f"[{self.joined(parts)}]"
        if name != "array":
            kind = self.global_named(name)
            text = f"new Set({text})" if name == "Set" else f"{kind}.from({text})"
        return f"Object.assign({text}, {self.value(node.extra)})" if node.extra else text

    def _object(self, node: Node, key: str) -> str:
        name, fields = type_name(node), list(zip(node.keys or (), node.items))
        if node.kind == "dict" and name == "Map":
            pairs = (f"[{self.value(each)}, {self.value(value)}]" for each, value in fields)
            return f"new Map([{', '.join(pairs)}])"
        if node.kind == "dict" or name == "object":
            return self._record(fields, is_bare=name != "object")
        kind, free = self.global_named(name), node.instance.free
        if self.style == "copied":
            return f"Object.assign(Object.create({kind}.prototype), {self._record(fields)})"
        text = f"new {kind}({', '.join(self.value(node.field(each), each) for each in free)})"
        others = [pair for pair in fields if pair[0] not in free]
        if self.style == "adjusted" and others:
            return f"Object.assign({text}, {self._record(others)})"
        return text

    def _record(self, fields: list[tuple[object, object]], is_bare: bool = False) -> str:
        holder, parts = Node("dict"), ["__proto__: null"] * is_bare
        for key, value in fields:
            parts.append(
                notation().entry(holder, self.value(str(key)), self.value(value, str(key)))
            )
        text = self.joined(parts)
        return f"{{ {text} }}" if text and text[0] != "\n" else f"{{{text}}}"

    def _history(self, node: Node, key: str) -> str:
        first, later = node.children
        text = (
            f"new {self.global_named(node.class_name)}({', '.join(map(self.value, first.items))})"
        )
        for call in later.children:
            _identifier(call.tag[0].removeprefix("set "))
            text, parts = self.named(node, key, text), list(map(self.value, call.items))
            self.lines.append(notation().method_call(text, call.tag[0], parts) + ";")
        return text

    def _function(self, node: Node) -> str:
        for name, value in zip(node.names or (), node.items):
            count = len(self.lines)
            self.held(_identifier(name), value)
            own = re.escape(name)
            is_assigned = re.search(rf"{own}\s*([-+*|]?=[^=>]|\+\+|--)|(\+\+|--){own}", node.tag[0])
            if self.lines[count:] and is_assigned:
                self.lines[-1] = self.lines[-1].replace("const ", "let ", 1)
        return str(node.tag[0])

    def call(self, step: Node, result: object) -> str:
        how, name = step.call.how, step.call.name
        parts = notation().arguments(step, self.value)
        if how == "entry" and not name:
            entry = self._entry["name"]
            has_owner = step.names[:1] == ["this"]
            _identifier(entry.rpartition(".")[2])
            text = notation().entry_call(
                step, entry if has_owner else self.global_named(entry), parts
            )
        elif how in ("entry", "static"):
            entry = self.global_named(self._entry["name"])
            callee = f"new {entry}" if how == "entry" else _property(entry, name)
            text = f"{callee}({', '.join(parts)})"
        elif how in ("get", "set"):
            text = " = ".join([_property(parts[0], name), *parts[1:]])
        elif how == "function":
            text = f"{self.global_named(name.partition(':')[2])}({', '.join(parts)})"
        else:
            owner = parts.pop(0)
            is_plain = how == "result" or name == "[Symbol.iterator]"
            text = f"{owner + name if is_plain else _property(owner, name)}({', '.join(parts)})"
        return f"await {text}" if kind_of(result) == "promise" else text

    def finished(self, text: str, result: object) -> list[str]:
        if type(result) is Node and result.kind == "promise":
            result = result.items[0]
        if type(result) is Node and result.kind == "iter":
            text, result = self.listed(text, Node("iter", result.tag)), result.extra
            if kind_of(result) == "opaque":
                raise NotWritableAsCode
        if type(result) is Node and result.kind == "raised":
            return self.raising(text, result, None)
        return [f"{text};"]

    def listed(self, text: str, iterator: Node) -> str:
        if iterator.tag:
            gathered = f"const all = []; for await (const each of {text}) all.push(each);"
            return f"(await (async () => {{ {gathered} return all; }})())"
        if iterator.extra:
            first = f"Array.from({{ length: {len(iterator.items)} }}, () => rest.next().value)"
            return f"((rest) => {first})({text})"
        return f"[...{_operand(text)}]"

    def member(self, text: str, holder: Node, at: int) -> str:
        text = _operand(text)
        if type_of(holder) == "Map" and holder.keys:
            return f"{text}.get({self.expected(holder.keys[at])})"
        if holder.keys:
            return _property(text, holder.keys[at])
        return f"[...{text}][{at}]" if type_name(holder) == "Set" else f"{text}[{at}]"

    def claims(self, text: str, before: object, after: object) -> list[Callable[[], list[str]]]:
        def equal(left: str, right: object) -> Callable[[], list[str]]:
            is_deep = type(right) is Node or type_name(right) in ("Date", "Buffer")
            how = "deepStrictEqual" if is_deep else "strictEqual"
            return lambda: [f"assert.{how}({left}, {self.expected(right) or 'undefined'});"]

        name, subject, found = type_name(before), _operand(text), [equal(text, before)]
        if kind_of(before) == "promise":
            return [lambda: [f"assert.ok({text.removeprefix('await ')} instanceof Promise);"]]
        if type(before) is Node and before.kind in ("dict", "object"):
            keys = f"[...{subject}.keys()]" if name == "Map" else f"Object.keys({text})"
            listed = before.keys or [] if name == "Map" else map(str, before.keys or ())
            found.append(equal(keys, Node("list", None, None, listed)))
        elif type(before) is Node and before.kind == "list":
            is_set = name == "Set"
            found += [equal(f"[...{subject}]", Node("list", None, None, before.items))] * is_set
            found.append(equal(f"{subject}.{'size' if is_set else 'length'}", len(before.items)))
        if kind_of(before) == "iter":
            found = [equal(f"typeof {subject}.next", "function")]
        elif name in _PRIMITIVES and before is not UNDEFINED:
            found.append(equal(f"typeof {subject}", name))
        elif name != type_name(after):
            class_name = name.capitalize() if name in ("array", "object") else name
            found.append(equal(f"{subject}.constructor.name", class_name))
        return found

    def raising(self, text: str, before: Node, after: object) -> list[str]:
        name = _identifier(before.tag[0])
        kind = f"(error) => error.constructor.name === {self.atom(name)}"
        if kind_of(after) != "raised":  # Otherwise the rewrite may throw a subclass.
            with suppress(NotWritableAsCode):
                kind = self.global_named(name)
        if "await " in text:
            return [f"await assert.rejects(async () => {text}, {kind});"]
        return [f"assert.throws(() => {_operand(text)}, {kind});"]

    def identity(self, one: str, other: str, is_same: bool) -> str:
        return f"assert.{'strictEqual' if is_same else 'notStrictEqual'}({one}, {other});"

    def hearing(self, calls: list[str], effect: Trail) -> list[str]:
        raise NotWritableAsCode  # Each test runner takes over the output in its own way.

    def draft(self, body: list[str]) -> Draft:
        code = "\n".join([*self.indented(body), ""])
        function = f"{'async ' * mentions(code, 'await')}() => {{\n{code}}}"
        as_module = is_module(self._text)
        shown = import_lines("node:assert", {"assert": "default"}, as_module)
        run = list(shown)
        runner = self._runner()
        if runner in ("node:test", "vitest"):
            shown += import_lines(runner, {"test": "test"}, as_module or runner == "vitest")
        for file, exports in self._imports.items():
            names = {name: export for name, export in exports.items() if mentions(code, name)}
            path = os.path.relpath(file, os.path.dirname(self._file))
            path = path if path.startswith("../") else f"./{path}"
            run += import_lines(path, names, as_module)
            is_compiled = runner != "node:test" and not re.search(r"\.[cm]ts$", path)
            shown += import_lines(
                re.sub(r"\.tsx?$", "", path) if is_compiled else path, names, as_module
            )
        title = self.atom(f"{self._entry['name']} keeps its behaviour")
        call = f"{_RUNNERS.get(runner, 'test')}({title}, {function});"
        endings = _RUNNER % (json.dumps(FAILED), json.dumps(PASSED))
        return Draft(
            "\n".join([*shown, "", call, ""]),
            "\n".join([*run, f"const body$ = {function};", endings]),
        )

    def _runner(self) -> str:
        """Names the runner that the tests' command starts, directly or by a package's script."""
        command = self.backend.request["test"]
        if not command.startswith("node "):
            command += _read(os.path.join(self.backend.request["root"], "package.json"))
        return next((each for each in _RUNNERS if mentions(command, each)), "node:test")
