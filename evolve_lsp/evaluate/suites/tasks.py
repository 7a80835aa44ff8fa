"""A suite's tasks: which there are, and which of them are held out."""

import glob
import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from evolve_lsp.core.errors import BadInput


def named_by(value: object, folder: Path, key: str) -> list[str]:
    """From a list of names, or a glob whose matches are named relative to the folder."""
    if isinstance(value, str) and value.strip() and "\0" not in value:
        matches = glob.glob(value, root_dir=folder, recursive=True)  # noqa: PTH207 (it may be absolute)
        if not matches:
            raise BadInput(
                f"`{key}` is the glob {value}, which matches nothing in {folder}. Correct it, or "
                "give a list of names."
            )
        return sorted({match.rstrip("/") for match in matches})
    if not isinstance(value, list) or not all(map(_is_name, value)):
        raise BadInput(f'`{key}` must be a list of names, or a glob such as "cases/*.json".')
    names = list(map(str, value))
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise BadInput(f"`{key}` names {twice[0]} twice. Name it once, and raise `repeats`.")
    return names


def _is_name(value: object) -> bool:
    if isinstance(value, str):
        return bool(value.strip()) and "\0" not in value
    return isinstance(value, int) and not isinstance(value, bool)


def share_of(names: Sequence[str], share: float) -> list[str]:
    """The same tasks on every machine and in every run, and nearly so when some are added."""
    count = min(len(names) - 1, max(1, round(share * len(names)))) if share else 0
    return shuffled(names, "held out")[:count]


def shuffled(names: Iterable[str], seed: str) -> list[str]:
    def place(name: str) -> bytes:
        return hashlib.sha256(f"{seed}\0{name}".encode(errors="surrogateescape")).digest()

    return sorted(names, key=place)
