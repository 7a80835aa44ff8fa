"""The forms of the target's file that the probe loads, and what it is told about them."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from evolve_lsp.core.target import Target
from evolve_lsp.probes.protocol.javascript import ProjectFacts
from evolve_lsp.probes.protocol.sites import CodeSite
from evolve_lsp.syntax.generic.document import Document
from evolve_lsp.syntax.languages import for_path
from evolve_lsp.syntax.languages.javascript.probing import hints, signatures
from evolve_lsp.syntax.languages.javascript.probing.annotations import Annotations
from evolve_lsp.syntax.languages.javascript.probing.callers import CallSites
from evolve_lsp.syntax.languages.javascript.probing.imported import MOST_TRACED_BYTES, with_hooks
from evolve_lsp.syntax.languages.javascript.probing.insertions import Insertions
from evolve_lsp.syntax.languages.javascript.probing.registering import Registration
from evolve_lsp.syntax.languages.javascript.probing.tracing import Tracing
from evolve_lsp.syntax.languages.javascript.probing.version import ProbedFile, Spans, child, within
from evolve_lsp.syntax.nodes import code_in, upwards
from evolve_lsp.syntax.outline import Outline

# The function is hoisted, since an import cycle may call the target before the module has run.
# The recorder is on `process`, unless the test command sets NODE_OPTIONS itself.
_RECORDER = (
    ";function __evolve()%(type)s { const host = globalThis.process; "
    "return __evolve.made || (__evolve.made = (host.__evolve || "
    '(host.getBuiltinModule ? host.getBuiltinModule("module").createRequire(%(file)s) : require)'
    "(%(file)s))(%(facts)s, %(folder)s)); }"
)
# What the module exports keeps its types, which the tests may be checked against.
_TYPE = (
    ": { wrap<T>(f: T, self?: any): T; member<T>(holder: T, key: any): T; "
    "call(...all: any[]): never; [name: string]: any }"
)
_FIRST_IMPORTED_HOOK = 50_000
"""The tracer has room for 100,000 hooks, of which the other modules take the second half."""
_TIMELESS = ("import_statement", "function_declaration", "function_signature")


_NO_SITE = CodeSite(
    kind="number",
    line=1,
    place="",
    text="",
    key="",
    is_own=False,
    tests_type=False,
    has_fault=False,
    leads_in=False,
)
"""Fills the list of sites up to the first number of another file's hooks."""


class ScriptVersion(NamedTuple):
    text: bytes
    changed_lines: Spans | None = None
    others: tuple[tuple[str, bytes, Spans], ...] = ()
    """The path, the text and the changed lines of each other changed file."""


@lru_cache(maxsize=4)
def _version(target: Target, own: ScriptVersion, original: ScriptVersion) -> ProbedFile:
    before = None if own == original else _version(target, original, original)
    return ProbedFile(target, own.text, before, own.changed_lines)


@lru_cache(maxsize=4)
def for_recording(target: Target, text: bytes, recorder: str, folder: str) -> str:
    """The file, made to leave its calls in `folder`. `recorder` is the recorder's path."""
    version = ProbedFile(target, text)
    code = _recording(version, signatures.entry_facts(version), recorder, folder)
    return f"{code}\n;__evolve().loaded();\n"


def for_histories(path: str, text: bytes, recorder: str, folder: str) -> str | None:
    """Another file than the target's, made to record how objects are built, if it has a class."""
    classes = [t for t in Outline(path, text).targets() if t.kind == "class" and "." not in t.name]
    if not classes:
        return None
    version = ProbedFile(classes[0], text)
    facts = signatures.entry_facts(version) | {"is_class": False}
    return _recording(version, facts, recorder, folder)


def _recording(version: ProbedFile, facts: dict[str, Any], recorder: str, folder: str) -> str:
    insertions = Insertions()
    registration = Registration(version, insertions, records=True)
    given = {"file": recorder, "folder": folder, "facts": facts}
    fields = {name: json.dumps(value) for name, value in given.items()}
    fields["type"] = "" if version.dialect.name == "javascript" else _TYPE
    insertions.at(registration.start_of(version.file.root), _RECORDER % fields)
    registration.insert()
    code = insertions.applied(version.file.text)
    shebang = code[: code.find("\n") + 1] if code.startswith("#!") else ""
    return f"{shebang}// @ts-nocheck\n{code.removeprefix(shebang)}"


@lru_cache(maxsize=4)
def described(target: Target, script: ScriptVersion, original: ScriptVersion) -> dict[str, Any]:
    """What the probe's driver reads. `plain` is timed, and `traced` is compared."""
    version, text = _version(target, script, original), script.text
    plain, traced = Insertions(), Insertions()
    for insertions in (plain, traced):
        Registration(version, insertions, records=False).insert()
    _clock(version, plain)
    tracing = _tracing(version, traced)
    outer, whole = version.entry.outer, version.target.outer
    own = whole.byte_range
    sites, traced_others = _with_others(script, tracing)
    return {
        "text": b"\n".join([text, *(other for _, other, _ in script.others)]).decode(),
        "target_lines": (whole.start_point.row + 1, whole.end_point.row + 2),
        "outside": (text[: outer.start_byte] + text[outer.end_byte :]).decode(),
        "plain": plain.applied(text),
        "traced": traced.applied(text),
        "plain_others": {path: other.decode() for path, other, _ in script.others},
        "traced_others": traced_others,
        "counters": tracing.counters + [0] * (len(sites) - len(tracing.sites)),
        "sites": sites,
        "added_sites": [
            *(at for at, offset in enumerate(tracing.offsets) if not own[0] <= offset < own[1]),
            *range(len(tracing.sites), len(sites)),
        ],
        "wrappers": _wrappers(version),
        "callees": hints.callees(version),
        "defers": hints.defers(version),
        "entry": signatures.entry_facts(version),
        "is_nested": version.target is not version.entry and version.entry.kind != "class",
        "methods": signatures.public_methods(version),
        "attributes": signatures.attributes(version),
        "hints": hints.hints_of(version),
        "reads_characters": hints.reads_characters(version),
        "widths": hints.widths(version),
        "bounds": hints.bounds(version),
    }


def _with_others(script: ScriptVersion, tracing: Tracing) -> tuple[list[CodeSite], dict[str, str]]:
    """Hooks the other changed files. Their sites and lines follow those of the target's."""
    sites, texts, before = list(tracing.sites), {}, script.text.count(b"\n") + 1
    files = _parsed({path: text for path, text, _ in script.others})
    for path, text, spans in script.others:
        first, file = tracing.end, files[path]
        texts[path], tracing = with_hooks(path, file, first, list(within(file.root, spans)))
        sites += [_NO_SITE] * (first - len(sites))
        for site in tracing.sites:
            sites.append(
                {**site, "line": before + site["line"], "place": f"{site['place']} of {path}"}
            )
        before += text.count(b"\n") + 1
    return sites, texts


def _tracing(version: ProbedFile, insertions: Insertions) -> Tracing:
    tracing = Tracing(version.file, insertions, version.own)
    tracing.notices_slips = version is version.original
    tracing.awaited = version.imported if hints.defers(version) else ()
    if version is not version.original:
        sites = _tracing(version.original, Insertions()).sites
        tracing.known_chains = {each["key"] for each in sites if each["is_own"]}
    tracing.insert(version.reach)
    return tracing


def _wrappers(version: ProbedFile) -> list[str]:
    """The added variables that a call gives their value, which may be a function with a cache."""
    statements = (child(each, "declaration") or each for each in version.additions)
    declared = ((each, child(each, "value")) for node in statements for each in code_in(node))
    made = (each for each, value in declared if value and value.type == "call_expression")
    return [
        name
        for each in made
        for name in version.dialect.binds(each)
        if name not in version.imported
    ]


def project_facts(
    target: Target, text: bytes, imported: Mapping[str, bytes], callers: Mapping[str, bytes]
) -> ProjectFacts:
    """What the project says of the inputs. `imported` and `callers` are its files, by path."""
    version = ProbedFile(target, text)
    files = _parsed(imported)
    annotations = Annotations(version, list(files.values())[::-1])
    calls = CallSites(version, _parsed(callers).values())
    return {
        "choices": annotations.choices(),
        "examples": annotations.examples(),
        "declared": annotations.declared(),
        "fields": annotations.field_names(),
        "hidden_members": signatures.hidden_members([version.file, *files.values()]),
        "passed": None if calls.passed is None else sorted(calls.passed),
        "literals": calls.literals,
        "forms": calls.forms,
        "traced_modules": _traced_modules(files),
    }


def _parsed(texts: Mapping[str, bytes]) -> dict[str, Document]:
    dialects = ((path, for_path(path)) for path in texts)
    return {path: Document(dialect, texts[path]) for path, dialect in dialects if dialect}


def _traced_modules(files: dict[str, Document]) -> dict[str, str]:
    found, first, room = {}, _FIRST_IMPORTED_HOOK, MOST_TRACED_BYTES
    for path, file in files.items():
        if len(file.text) < room and not file.root.has_error and not path.endswith(".d.ts"):
            found[path], tracing = with_hooks(path, file, first)
            first, room = tracing.end, room - len(file.text)
    return found


def _clock(version: ProbedFile, insertions: Insertions) -> None:
    """Times what the target and its additions do while the module loads."""
    blocks = version.blocks
    statements = {next(n for n in upwards(node) if n.parent in blocks) for node in version.own}
    for statement in statements:
        declared = statement.child_by_field_name("declaration") or statement
        if declared.type not in _TIMELESS:
            insertions.round(statement, ";__evolve.clock(-1);", ";__evolve.clock(1);")
