"""Reads SEARCH/REPLACE blocks, and applies them to the parent."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.errors import Discard, Reason
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, encode, line_starts, one_line, with_line_ends
from evolve_lsp.syntax.change_sets import with_bytes_of
from evolve_lsp.syntax.fragments import string_rows
from evolve_lsp.syntax.notes import invalid
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.syntax.splice import excerpt, own_spans

SEARCH = re.compile(r"\s*(<{3,}) ?SEARCH\W*$", re.IGNORECASE)
REPLACE = re.compile(r"\s*>{3,} ?REPLACE\W*$", re.IGNORECASE)
_DIVIDER = re.compile(r"\s*={3,}\s*$")
_FENCE = re.compile(r"\s*(?:`{3,}|~{3,})\w*\s*$")
_QUOTE = re.compile("['\"\u2018\u2019\u201c\u201d]")
_WORD = re.compile(r"\w+")
_MOST_PATCHES = 200
_MOST_READINGS = 20
_UNITS = ("\t", "  ", "   ", "    ")


@dataclass(frozen=True)
class Patch:
    search: list[str]
    replace: list[str]


@dataclass(frozen=True)
class _Row:
    text: str
    is_own: bool
    """Whether the row is in the target or in one of the parent's own helpers."""


class _Unmatched(Discard):
    def __init__(self, patch: Patch, target: Target) -> None:
        noun = "text" if target.language == "prose" else "code"
        super().__init__(
            Reason.INVALID,
            f"The SEARCH text that starts with {_quoted_start(patch)} is not in the {noun}. "
            "Copy the lines exactly, or send all of it.",
        )


def read_patches(rows: list[str], text: str | None = None) -> list[Patch]:
    """The patches in a reply. Give the `text` to be patched if it may have fences of its own."""
    patches = []
    starts = [index for index, row in enumerate(rows) if SEARCH.match(row)]
    if len(starts) > _MOST_PATCHES:
        raise invalid(f"The reply has over {_MOST_PATCHES} blocks. Send all of it.")
    for start, limit in zip(starts, [*starts[1:], len(rows)], strict=True):
        end = next((i for i in range(start, limit) if REPLACE.match(rows[i])), start)
        dividers = [i for i in range(start, end) if _DIVIDER.match(rows[i])]
        if not dividers:
            raise invalid(
                "A SEARCH block is not finished. Each needs `=======` and `>>>>>>> REPLACE`."
            )
        # A heading's underline in a docstring looks like a divider too.
        likeness = rows[start].upper().partition("SEARCH")[0].rstrip().replace("<", "=")
        divider = max(dividers, key=lambda i: (rows[i].rstrip() == likeness, rows[i][0] == "="))
        if text is None:
            patches.append(_unwrapped(Patch(rows[start + 1 : divider], rows[divider + 1 : end])))
        else:
            ways = [i for i in reversed(dividers) if rows[i].rstrip() == rows[divider].rstrip()]
            readings = (Patch(rows[start + 1 : i], rows[i + 1 : end]) for i in ways)
            patches.append(_reading_in(text, list(islice(readings, _MOST_READINGS))))
    return patches


def _reading_in(text: str, readings: list[Patch]) -> Patch:
    """The first reading whose SEARCH part is in the text, with or without fences round it."""
    known = _without_spacing(text)
    choices = [*readings, *map(_unwrapped, readings)]
    found = (one for one in choices if _without_spacing("".join(one.search)) in known)
    return next(found, readings[-1])


def _unwrapped(patch: Patch) -> Patch:
    return Patch(_unfenced(patch.search), _unfenced(patch.replace))


def _unfenced(rows: list[str]) -> list[str]:
    is_fenced = len(rows) > 1 and _FENCE.match(rows[0]) and _FENCE.match(rows[-1])
    return rows[1:-1] if is_fenced else rows


def apply_patches(patches: list[Patch], original: bytes, target: Target, parent: bytes) -> str:
    """The patched code, for `splice`: what the model was shown if that is enough, else the file."""
    if target.kind != "block":  # What is shown of blocks takes in the fixed lines between them.
        shown = [_Row(text, True) for text in excerpt(original, target, parent).split("\n")]
        with suppress(_Unmatched):
            return _patched(shown, patches, target)
    spans = own_spans(original, target, parent)
    texts = decode(with_line_ends(parent)).split("\n")
    whole = [
        _Row(text, any(start <= offset <= end for start, end in spans))
        for text, offset in zip(texts, line_starts(parent), strict=True)
    ]
    return _patched(whole, patches, target)


def patched_files(patches: list[Patch], scope: Scope, parent: ChangeSet) -> ChangeSet:
    """Applies each patch in the first of the scope's files that has its SEARCH text."""
    target, files = scope.target, dict(parent.files)
    for patch in patches:
        for path in scope.sources:
            old = files.get(path, scope.original(path))
            rows = _rows_of(old, target if path == target.path else None)
            with suppress(_Unmatched):
                start, end, new = _replacement(rows, patch, target)
                texts = [row.text for row in rows]
                texts[start:end] = new
                files[path] = with_bytes_of(old, encode("\n".join(texts)))
                break
        else:
            raise _Unmatched(patch, target)
    return ChangeSet(files)


def _rows_of(text: bytes, target: Target | None) -> list[_Row]:
    """A file's rows. A SEARCH text is looked for in the target's first."""
    found = Outline(target.path, text).named(target.name)[target.ordinal :] if target else []
    own = range(found[0].lines[0], found[0].lines[1] + 1) if found else None
    rows = enumerate(decode(with_line_ends(text)).split("\n"), 1)
    return [_Row(row, own is None or number in own) for number, row in rows]


def _patched(rows: list[_Row], patches: list[Patch], target: Target) -> str:
    for patch in patches:
        start, end, texts = _replacement(rows, patch, target)
        is_own = start == end or any(row.is_own for row in rows[start:end])
        if not is_own and _words(patch.search) - _words(patch.replace):
            what = f"code outside {target.name}. Out there, only add imports."
            if target.kind == "block":
                what = "lines that are fixed. Leave those as they are."
            raise invalid(f"The block for {_quoted_start(patch)} changes {what}")
        rows = [*rows[:start], *(_Row(text, is_own) for text in texts), *rows[end:]]
    return "\n".join(row.text for row in rows)


def _replacement(rows: list[_Row], patch: Patch, target: Target) -> tuple[int, int, list[str]]:
    """The range of rows that the patch replaces, and what with."""
    if not any(row.strip() for row in patch.search):
        return _addition(rows, patch, target)
    for own_only in (True, False):
        for key in (str.rstrip, str.strip, _without_spacing):
            found = list(_matches(rows, patch.search, key))
            if own_only:
                found = [span for span in found if any(row.is_own for row in rows[slice(*span)])]
            if found:
                _check_single(len(found), patch)
                start, end = found[0]
                return start, end, _reindented(patch, rows, slice(start, end), target)
        if own_only and (inside := _within_rows(rows, patch, target)):
            return inside
    raise _Unmatched(patch, target)


def _addition(rows: list[_Row], patch: Patch, target: Target) -> tuple[int, int, list[str]]:
    """Places a patch that has no SEARCH text: at the top of code, or at the end of prose."""
    own = [index for index, row in enumerate(rows) if row.is_own]
    if target.kind != "block" or not own:
        return 0, 0, patch.replace
    if target.language != "prose":
        return own[0], own[0], patch.replace
    return own[-1] + 1, own[-1] + 1, ["", *patch.replace]


def _matches(
    rows: list[_Row], search: list[str], key: Callable[[str], str]
) -> Iterator[tuple[int, int]]:
    """The ranges of rows that equal the SEARCH text by `key`, blank rows aside."""
    wanted = [key(text) for text in search if text.strip()]
    filled = [index for index, row in enumerate(rows) if row.text.strip()]
    keys = [key(rows[index].text) for index in filled]
    for at, first in enumerate(keys):
        if first == wanted[0] and keys[at : at + len(wanted)] == wanted:
            yield filled[at], filled[at + len(wanted) - 1] + 1


def _within_rows(
    rows: list[_Row], patch: Patch, target: Target
) -> tuple[int, int, list[str]] | None:
    """The replacement for a SEARCH text that starts or ends within a row, between words."""
    needle = "\n".join(patch.search).strip()
    before = r"(?<!\w)" if _WORD.match(needle[0]) else ""
    after = r"(?!\w)" if _WORD.match(needle[-1]) else ""
    pattern = _any_wrapping_pattern(needle) if target.language == "prose" else re.escape(needle)
    text = "\n".join(row.text for row in rows)
    found = [
        (match, first)
        for match in re.finditer(before + pattern + after, text)
        if rows[first := text.count("\n", 0, match.start())].is_own
    ]
    if not found:
        return None
    _check_single(len(found), patch)
    match, first = found[0]
    head, tail = text[: match.start()].rpartition("\n")[2], text[match.end() :].partition("\n")[0]
    new = head + "\n".join(patch.replace).strip() + tail
    return first, first + match[0].count("\n") + 1, new.split("\n")


def _any_wrapping_pattern(words: str) -> str:
    """A pattern for the words with any line breaks, and with straight or curly quotes."""
    return _QUOTE.sub(_QUOTE.pattern, r"\s+".join(map(re.escape, words.split())))


def _check_single(count: int, patch: Patch) -> None:
    if count > 1:
        raise invalid(
            f"The SEARCH text that starts with {_quoted_start(patch)} fits {count} places. "
            "Include more of the lines round it."
        )


def _reindented(patch: Patch, rows: list[_Row], span: slice, target: Target) -> list[str]:
    """The replacement, with its indentation corrected as that of the SEARCH text must be."""
    matched = [row.text for row in rows[span]]
    replace = _trimmed(patch)
    search = [text for text in patch.search if text.strip()]
    pairs = list(zip(search, (text for text in matched if text.strip()), strict=True))
    margins = {_margin(given): _margin(real) for given, real in reversed(pairs)}
    first = next((text for text in replace if text.strip()), "")
    real = _margin(matched[0])
    starts_alike = search[0].strip() not in map(str.strip, replace[1:])
    if _margin(first) != _margin(search[0]) and starts_alike:
        if _margin(first) == real:
            return replace
        if not _margin(first):
            margins = {"": real}
    if all(given == real for given, real in margins.items()):
        return replace
    unit = _indent_unit([row.text for row in rows if row.is_own]) or "    "
    given_unit = _indent_unit(replace) or _indent_unit(search) or unit
    in_string = string_rows("\n".join(replace), target)
    originals = dict(pairs)
    return [
        originals.get(text, text)
        if number in in_string
        else _reindented_row(text, margins, given_unit, unit)
        for number, text in enumerate(replace)
    ]


def _trimmed(patch: Patch) -> list[str]:
    """The replacement without the blank rows that both sides have at their edges."""
    search, replace = list(patch.search), list(patch.replace)
    for edge in (0, -1):
        while replace and not (search[edge].strip() or replace[edge].strip()):
            del search[edge], replace[edge]
    return replace


def _reindented_row(text: str, margins: dict[str, str], given_unit: str, unit: str) -> str:
    if not text.strip():
        return text
    margin = _margin(text)
    known = sorted(margins, key=len)
    nearest = next((each for each in reversed(known) if margin.startswith(each)), known[0])
    steps, rest = divmod(len(margin) - len(nearest), len(given_unit))
    real = margins[nearest] + unit * steps if steps >= 0 else margins[nearest][: steps * len(unit)]
    return real + " " * rest + text[len(margin) :]


def _indent_unit(texts: list[str]) -> str:
    """The commonest step by which a row is indented from the one above."""
    margins = [_margin(text) for text in texts if text.strip()]
    steps = Counter(b[len(a) :] for a, b in pairwise(margins) if b.startswith(a))
    return next((step for step, _ in steps.most_common() if step in _UNITS), "")


def _margin(text: str) -> str:
    return text[: len(text) - len(text.lstrip(" \t"))]


def _without_spacing(text: str) -> str:
    return "".join(text.split()).replace("'", '"')


def _words(rows: list[str]) -> Counter[str]:
    return Counter(_WORD.findall("\n".join(rows)))


def _quoted_start(patch: Patch) -> str:
    return f"`{one_line(next((row for row in patch.search if row.strip()), ''), 80)}`"
