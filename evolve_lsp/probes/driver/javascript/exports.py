"""Finds how a file exports a name, and writes the import of it."""

from __future__ import annotations

import json
import re

_DECLARING = r"(?:(?:async|abstract)\s+)?(?:function\s*\*?|class|const|let|var|enum)\s*"
_MODULE = re.compile(r"^\s*(export\s+(?!=)|import\s+[\w{*\"'])", re.MULTILINE)


def is_module(text: str) -> bool:
    """Whether a file is written as an ES module."""
    return bool(_MODULE.search(text))


def export_of(name: str, text: str) -> str | None:
    """Returns the name under which a file exports a variable, which may be `default`."""
    own = rf"{re.escape(name)}(?![\w$])"
    named = rf"\bexport\s+{_DECLARING}{own}|\bexports\.{own}\s*="
    listed = rf"(?:\bexport|\bexports\s*=)\s*\{{(?:[^;]*?[,}}])??\s*(?:async\s+)?{own}"
    if renamed := re.search(rf"\bexport\s*\{{[^}}]*?(?<![\w$]){own}\s+as\s+([\w$]+)", text):
        return renamed[1]
    if re.search(named, text) or re.search(listed, text):
        return name
    if re.search(rf"(?:\bexport\s+default\s|\bexports?\s*=)\s*(?:{_DECLARING})?{own}", text):
        return "default"
    renamed = re.search(rf"(?:\bexports\.|[{{,]\s*)([\w$]+)\s*[:=]\s*{own}\s*[,;}}\n]", text)
    return renamed[1] if renamed else None


def import_lines(path: str, names: dict[str, str], as_module: bool) -> list[str]:
    """Imports variables, each of which is given with the name of its export."""
    source, joint = json.dumps(path), " as " if as_module else ": "
    parts = [
        name if export == name else f"{export}{joint}{name}"
        for name, export in sorted(names.items())
        if export != "default"
    ]
    clauses = [name for name, export in names.items() if export == "default"]
    clauses += [f"{{ {', '.join(parts)} }}"] * bool(parts)
    form = "import {} from {};" if as_module else "const {} = require({});"
    return [form.format(clause, source) for clause in clauses]
