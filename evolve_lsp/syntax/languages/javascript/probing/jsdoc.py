"""Reads JSDoc comments, and restates their types as TypeScript, for which there is a parser."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from evolve_lsp.syntax.generic.document import Document
from evolve_lsp.syntax.nodes import is_comment, text_of

_TAG = re.compile(r"@(param|arg|argument|typedef|prop|property)\s*\{")
_NAME = re.compile(r"\s*(\[)?([\w$]+(?:(?:\[\])?\.[\w$]+)*)")
_TEMPLATE = re.compile(r"@template\s+([\w$, ]+)")
_MARGIN = re.compile(r"(?m)^\s*(/\*\*?|\*(?!/)|//)|\*/$")
_SPELLINGS = (
    (r"import\([^)]*\)\.|^\.\.\.|!", ""),
    (r"\.<", "<"),
    (r"\*", "unknown"),
    (r"(?<![\w$\]>\"'])\?\s*([\w$]+(<[^<>]*>)?(\[\])*)", r"(\1 | null)"),
    (r"\b[oO]bject<", "Record<"),
    *((rf"\b{name}\b", name.lower()) for name in ("String", "Number", "Boolean")),
)
_RECORDS = re.compile(r"[oO]bject|Array<[oO]bject>|[oO]bject\[\]")


class DocumentedName(NamedTuple):
    tag: str
    path: str
    type: str
    is_optional: bool


def comment_before(node: Node) -> str:
    """The text of the comments just above a definition."""
    found, before = [], node.prev_sibling
    while before and (is_comment(before) or before.type == "decorator"):
        found += [text_of(before)] * is_comment(before)
        if text_of(before).startswith("/*"):
            break
        before = before.prev_sibling
    return _MARGIN.sub("", "\n".join(reversed(found)))


def documented(comment: str) -> Iterator[DocumentedName]:
    for tag in _TAG.finditer(comment):
        depth, end = 1, tag.end()
        while depth and end < len(comment):
            depth += (comment[end] == "{") - (comment[end] == "}")
            end += 1
        if name := _NAME.match(comment, end):
            written = comment[tag.end() : end - 1].strip()
            is_optional = bool(name[1]) or written.endswith("=")
            yield DocumentedName(tag[1], name[2], _restated(written.rstrip("=")), is_optional)


def _restated(written: str) -> str:
    for pattern, replacement in _SPELLINGS:
        written = re.sub(pattern, replacement, written)
    return written


def parameter_types(comment: str) -> list[DocumentedName]:
    """The parameters in order, each with the fields that later tags give it."""
    names = [each for each in documented(comment) if each.tag.startswith(("param", "arg"))]
    whole = (each for each in names if "." not in each.path)
    return [each._replace(type=_with_fields(each.type, each.path, names)) for each in whole]


def type_variables(comment: str) -> list[str]:
    return [
        name.split()[0] for m in _TEMPLATE.findall(comment) for name in m.split(",") if name.strip()
    ]


def _with_fields(written: str, path: str, names: list[DocumentedName]) -> str:
    fields = [
        f"{name}{'?' * each.is_optional}: {_with_fields(each.type, each.path, names)}"
        for each in names
        for holder, _, name in [each.path.rpartition(".")]
        if holder.removesuffix("[]") == path
    ]
    if not fields or not _RECORDS.fullmatch(written):
        return written
    return f"{{{'; '.join(fields)}}}{'[]' * (written.lower() != 'object')}"


def typedefs(file: Document) -> str:
    """The file's `@typedef`s, as TypeScript's aliases."""
    found = []
    for comment in file.nodes(("comment",)) if b"@typedef" in file.text else ():
        for part in re.split(r"(?=@typedef)", _MARGIN.sub("", text_of(comment)))[1:]:
            head = next(fields := documented(part), None)
            if head and head.tag == "typedef" and head.type != head.path:
                inner = [each._replace(path=f"{head.path}.{each.path}") for each in fields]
                found.append(f"type {head.path} = {_with_fields(head.type, head.path, inner)};")
    return "\n".join(found)
