"""Finds a reply's fenced texts, which may have fences of their own, as Markdown does."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from evolve_lsp.core.errors import Discard, Reason

OPENING_FENCE = re.compile(r"(?P<lead>[ \t]*|[^`]*[:.] *)(?P<mark>`{3,}|~{3,})(?P<info>[^`]*)$")
MOST_FENCES = 100

_INNER = re.compile(
    r"(?P<lead>[ \t]*(?:(?:[-*+]|\d+[.)]) +)?)(?P<mark>`{3,}|~{3,})(?P<info>[^`]*)$"
)

GoesOn = Callable[[list[str], list[str], list[str]], bool]
"""Whether three runs of rows, with a bare fence after each, are one text with a block inside."""


@dataclass(frozen=True)
class Fenced:
    label: str
    rows: list[str]


@dataclass(frozen=True)
class Parts:
    loose: list[str]
    """The rows outside fences."""
    fenced: list[Fenced]
    is_cut: bool
    """Whether it ends inside a fence."""


def cut_off() -> Discard:
    return Discard(Reason.INVALID, "The reply was cut off inside a code fence. Send a shorter one.")


def too_many() -> Discard:
    return Discard(Reason.INVALID, f"The reply has over {MOST_FENCES} code fences. Send just one.")


def parts_of(rows: list[str], goes_on: GoesOn = lambda *_: False) -> Parts:
    loose: list[str] = []
    fenced: list[Fenced] = []
    index = 0
    while index < len(rows):
        opening = OPENING_FENCE.match(rows[index]) or _INNER.match(rows[index])
        index += 1
        if opening is None:
            loose.append(rows[index - 1])
            continue
        margin = "" if opening["lead"].strip() else opening["lead"]
        rest = [row.removeprefix(margin) for row in rows[index:]]
        body = _body(rest, opening["mark"], goes_on)
        if body is None:
            return Parts(loose, fenced, any(map(str.strip, [opening["info"], *rest])))
        label = "".join(re.findall(r"^\s*([\w+#]+)", opening["info"]))
        fenced.append(Fenced(label.lower(), body))
        loose += [opening["lead"], ""]
        index += len(body)
    return Parts(loose, fenced, False)


def _body(rows: list[str], mark: str, goes_on: GoesOn) -> list[str] | None:
    """The rows of a block, and last of all what stands before its closing fence."""
    end = _closer(rows, 0, mark)
    if end is None:
        return _closed_in_a_row(rows, mark)
    # A bare fence may close the text, or open a block in it.
    for _ in range(MOST_FENCES):
        inner = _inner_closer(rows, end)
        outer = None if inner is None else _closer(rows, inner + 1, mark)
        if inner is None or outer is None:
            break
        if not goes_on(rows[:end], rows[end + 1 : inner], rows[inner + 1 : outer]):
            break
        end = outer
    return [*rows[:end], ""]


def _closer(rows: list[str], index: int, mark: str) -> int | None:
    """The first bare fence that can close `mark`, past the blocks that are plainly inside."""
    while index < len(rows):
        fence = _INNER.match(rows[index])
        if fence and fence["mark"].startswith(mark):
            inner = _inner_closer(rows, index)
            if fence["info"].strip() or fence["lead"].strip():
                if inner is None:
                    return None
                index = inner
            elif fence["lead"] and inner is not None and rows[inner].startswith(fence["lead"]):
                index = inner
            else:
                return index
        index += 1
    return None


def _inner_closer(rows: list[str], opener: int) -> int | None:
    """None if another block opens first: then the row at `opener` opened none."""
    opening = _INNER.match(rows[opener])
    assert opening is not None
    for index in range(opener + 1, len(rows)):
        fence = _INNER.match(rows[index])
        if fence and fence["mark"].startswith(opening["mark"]):
            return None if fence["info"].strip() else index
    return None


def _closed_in_a_row(rows: list[str], mark: str) -> list[str] | None:
    """A model may put the closing fence at the end of its last line."""
    for index, row in enumerate(rows):
        before = row.rstrip().rstrip("`")
        if row.rstrip().endswith(mark) and before.strip() and "`" not in before:
            return [*rows[:index], before]
    return None
