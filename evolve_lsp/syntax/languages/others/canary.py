"""Plants the entered mark. None of these languages has a safe place for the loaded one."""

import os
import re

from tree_sitter import Node

from evolve_lsp.core.target import Target
from evolve_lsp.core.text import Edit, apply_edits, encode
from evolve_lsp.syntax.generic.document import document
from evolve_lsp.syntax.languages.others.description import Description

MESSAGE = '"evolve-lsp canary"'


def canary(described: Description, original: bytes, target: Target, _: str, mark: str) -> bytes:
    file = document(described.dialect, original)
    chosen = [file.find(target)]
    for entry in file.entries:
        if entry.parent in chosen and entry.parent and entry.parent.kind != "function":
            chosen.append(entry)
    functions = [(each.node, each.body) for each in chosen if each.kind == "function" and each.body]
    edits = [edit for node, body in functions for edit in described.plant(node, body, mark)]
    return apply_edits(original, edits)


def insertion(at: int, code: str) -> Edit:
    return Edit(at, at, encode(code))


def around(node: Node, before: str, after: str) -> list[Edit]:
    return [insertion(node.start_byte, before), insertion(node.end_byte, after)]


def in_bytes(path: str) -> str:
    """A literal in ASCII, for a language with `\\x` escapes."""
    escaped = re.sub(rb"[^\w/.-]", lambda match: b"\\x%02x" % match[0][0], os.fsencode(path))
    return f'"{escaped.decode()}"'


def in_utf16(path: str) -> str:
    """A literal in ASCII, for a language with `\\u` escapes."""

    def escape(match: re.Match[str]) -> str:
        if match[0] in '"\\':
            return "\\" + match[0]
        units = match[0].encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        return "".join(f"\\u{unit}" for unit in units)

    return '"' + re.sub(r"[^A-Za-z0-9_/.-]", escape, path) + '"'
