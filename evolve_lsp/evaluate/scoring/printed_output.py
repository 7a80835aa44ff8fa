"""Compares what a command prints with what it printed on the original, less what varies there."""

import math
import re
from collections import Counter, deque
from collections.abc import Sequence
from itertools import takewhile

from evolve_lsp.core.text import one_line
from evolve_lsp.probes.values.compare import RELATIVE_TOLERANCE

_MOST_ORIGINALS, _MOST_VARYING_FIGURES, _SHOWN = 16, 2, 200
# Possessive and bounded, or a long line of numbers would take quadratic time.
_NUMBER = r"\d++(?:,\d*+){0,6}(?:\.\d+)?(?:e[+-]?\d+)?"
_UNIT = r"(?:[nµμum]s(?:ec)?|s|secs?|(?:nano|micro|milli)?seconds?)"
_LABEL = "elapsed|took|time|duration|seconds|secs|_ms|wall|cpu|speedup|throughput|memory|rss|peak"
# A rounded measurement can be the same in every run of the original, and a gain changes it.
_MEASUREMENT = re.compile(
    rf"(?<![\w.])(?:\d+m ?)?{_NUMBER} ?(?:{_UNIT}|loops?|rounds|runs|\w*(?:/| per ){_UNIT})\b"
    rf"|(?:{_LABEL})\w{{0,12}}(?: \(\w+\))?[ \t:=\"']+{_NUMBER}(?: ?(?:{_UNIT}|[kmg]i?b)\b)?"
    r"|(?<![\w:])0:\d\d:\d\d(?:\.\d+)?",
    re.IGNORECASE,
)
_SOURCE_LINE = re.compile(r"(\w\.[a-z]{1,5}):\d+(?::\d+)?")
_WORD = re.compile(r"\w(?:[\w.]|(?<=\de)[+-])*|(\S)\1*")
_DECIMAL = re.compile(r"\d+\.\d+(e[+-]?\d+)?")
_CUT = re.compile(r"^[^\n]*\n\[\d+ bytes cut\]\n[^\n]*\n?", re.MULTILINE)


class PrintedOutput:
    def __init__(self, roots: Sequence[str]) -> None:
        """`roots` are the folders in which the versions run, which a command may print."""
        self._roots = roots
        self._originals: deque[str] = deque(maxlen=_MOST_ORIGINALS)

    def add_original(self, stdout: bytes) -> None:
        if (text := self._text(stdout)) not in self._originals:
            self._originals.append(text)

    @property
    def evidence(self) -> str | None:
        """What it shows that no difference was found, unless the command prints nothing."""
        if not any(text.strip() for text in self._originals):
            return None
        left_out = [
            *["measurements"] * any(map(_MEASUREMENT.search, self._originals)),
            *["what varies between its runs"] * (len(self._originals) > 1),
            *["the middle, which is too long"] * any(map(_CUT.search, self._originals)),
        ]
        but = f", leaving out {' and '.join(left_out)}" * bool(left_out)
        return f"It prints the same as on the original{but}."

    def difference(self, stdout: bytes) -> str | None:
        """Words the first line that the original would not have printed so, if there is one."""
        if (text := self._text(stdout)) in self._originals:
            return None
        new, *old = _aligned([text, *self._originals])
        if len({len(lines) for lines in old}) > 1 or _is_shuffled(old):
            return _missing_line(old, new)
        for at, before in enumerate(zip(*old, strict=True)):
            if at == len(new):
                return _in_place_of(None, before[0])
            if new[at] not in before and not _is_alike(before, new[at]):
                return _in_place_of(new[at], before[0])
        return _in_place_of(new[len(old[0])], None) if len(new) > len(old[0]) else None

    def _text(self, stdout: bytes) -> str:
        text = stdout.decode(errors="backslashreplace")
        for root in self._roots:
            text = text.replace(root, ".")
        return text


def _aligned(texts: list[str]) -> list[list[str]]:
    """Splits the texts into lines. Of those that were cut, it keeps the ends that all have."""
    parts = [_CUT.split(text, maxsplit=1) for text in texts]
    if all(len(each) == 1 for each in parts):
        return [text.splitlines() for text in texts]
    ends = [(each[0].splitlines(), each[-1].splitlines()) for each in parts]
    first, last = (min(map(len, side)) for side in zip(*ends, strict=True))
    return [head[:first] + tail[len(tail) - last :] for head, tail in ends]


def _is_shuffled(runs: list[list[str]]) -> bool:
    """Whether a line of one run comes at another place in another, as those of threads do."""
    for lines in runs[1:]:
        pairs = zip(runs[0], lines, strict=True)
        unlike = [(_words(one), _words(other)) for one, other in pairs if one != other]
        moved = [(one, other) for one, other in unlike if one != other]
        if {one for one, _ in moved} & {other for _, other in moved}:
            return True
    return False


def _missing_line(runs: list[list[str]], lines: list[str]) -> str | None:
    """Finds a line that every run of the original has somewhere, and the candidate's lacks."""
    steady = Counter(map(_words, runs[0]))
    for run in runs[1:]:
        steady &= Counter(map(_words, run))
    missing = steady - Counter(map(_words, lines))
    return next((_in_place_of(None, line) for line in runs[0] if _words(line) in missing), None)


def _words(line: str) -> tuple[str, ...]:
    """Splits a line, without its measurements, its padding and the line numbers of source."""
    plain = _SOURCE_LINE.sub(r"\1", _MEASUREMENT.sub("…", line))
    return tuple(found[1] or found[0] for found in _WORD.finditer(plain))


def _is_alike(originals: Sequence[str], line: str) -> bool:
    old, new = [_words(each) for each in originals], _words(line)
    if len(set(map(len, old))) > 1:
        start, end = _common_start(old), _common_start([words[::-1] for words in old])
        return new[: len(start)] == start and new[::-1][: len(end)] == end
    columns = [set(column) for column in zip(*old, strict=True)]
    # In a row of statistics, the figures that happen to repeat will change with the speed too.
    figures = (each for each in columns if len(each) > 1 and _DECIMAL.fullmatch(min(each)))
    if len(list(figures)) > _MOST_VARYING_FIGURES:
        return True
    pairs = zip(columns, new, strict=False)
    is_same = (len(column) > 1 or _is_close(min(column), word) for column, word in pairs)
    return len(columns) == len(new) and all(is_same)


def _common_start(lines: list[tuple[str, ...]]) -> tuple[str, ...]:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*lines, strict=False))
    return tuple(column[0] for column in columns)


def _is_close(old: str, new: str) -> bool:
    if not (_DECIMAL.fullmatch(old) and _DECIMAL.fullmatch(new)):
        return old == new
    return math.isclose(float(old), float(new), rel_tol=RELATIVE_TOLERANCE)


def _in_place_of(new: str | None, old: str | None) -> str:
    if new is None or old is None:
        verb = "no longer prints" if new is None else "also prints"
        return f"{verb} `{one_line(new or old or '', _SHOWN)}`."
    same = next((at for at, (a, b) in enumerate(zip(new, old, strict=False)) if a != b), None)
    start = max(0, (min(len(new), len(old)) if same is None else same) - _SHOWN // 2)
    after, before = ("…" * bool(start) + one_line(each[start:], _SHOWN) for each in (new, old))
    return f"prints `{after}` in place of `{before}`."
