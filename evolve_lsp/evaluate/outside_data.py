"""Tells whether a command names a data file outside the project.

The recorders see most reads themselves. This finds those that come before the target is loaded,
or that another program makes, as in `zcat /data/log.gz | python report.py`.
"""

import os
import re
from pathlib import Path

from evolve_lsp.core import limits
from evolve_lsp.probes.protocol.program import NOT_DATA

_WORD = re.compile(r"""[^\s"'`=<>|;&(),:]+""")
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9_]{2,}\b")
_SCRIPT = re.compile(r"\.(?:py|sh|[cm]?[jt]s)$")


def names_outside_data(command: str, root: Path) -> bool:
    """Looks in the command, in the scripts that it names, and in the variables that they name."""
    scripts = (root / word for word in _WORD.findall(command) if _SCRIPT.search(word))
    text = "\n".join([command, *map(_start_of, scripts)])
    values = (os.environ.get(name, "") for name in set(_VARIABLE.findall(text)))
    words = {*_WORD.findall(text), *values}
    return any(_is_outside_data(word, root.resolve()) for word in words if "/" in word)


def _start_of(script: Path) -> str:
    try:
        with script.open(errors="replace") as file:
            return file.read(limits.MB)
    except OSError:
        return ""


def _is_outside_data(word: str, root: Path) -> bool:
    try:
        path = (root / os.path.expandvars(word)).resolve() if word[0] != "~" else Path(word)
        path = path.expanduser()
        if path.is_relative_to(root) or re.search(NOT_DATA, str(path)) or not path.is_file():
            return False
        with path.open("rb") as file:
            return not (os.access(path, os.X_OK) and file.read(2) in (b"#!", b"\x7fE", b"\xcf\xfa"))
    except (OSError, RuntimeError, ValueError):
        return False
