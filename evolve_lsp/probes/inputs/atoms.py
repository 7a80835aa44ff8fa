"""Other values of the same type: the awkward ones, near ones, and shifted ones."""

from __future__ import annotations

import contextlib
import datetime
import decimal
import fractions
import operator
import pathlib
import random
import uuid
from collections.abc import Iterator
from typing import Any

from ..values import dialect
from ..values.nodes import Node
from .texts import FOREIGN, edited, renumberings

_SMALL = (0, 1, -1, 2, -2, 3, -7, 10)
_FLOATS = (0.0, 1.0, -1.0, 0.5, -0.5, 2.5, 0.1, -3.75, 1e-6, 1e6)
_HALVES = ("-0.25", "-0.125", "-0.0625", "1.15", "2.675")
_SPACED = ("a b", " a  b ", "a\nb\n", "a\r\nb\rc")
_STRINGS = ("", " ", "a", "A", "aa", "ab", *_SPACED, "0", "-1", "Straße é日😀")
_MOMENTS = (1711846800, 1729990800, 1710054000, 1730613600, 1709164800, 1735689600)
"""Unix times of the clock changes in Europe and America, a leap day and a new year."""
_UNIX_TIMES = {1: range(10**8, 5 * 10**9), 1000: range(10**11, 5 * 10**12)}
"""The numbers that may be Unix times, by how many units make a second."""
_EPOCH = datetime.datetime(1970, 1, 1)
_FRACTIONAL = (float, decimal.Decimal, fractions.Fraction)
_NUMBERS = (int, *_FRACTIONAL)


def edges(value: object) -> list[object]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [*_SMALL, -value, value + 1, value - 1, 257, 1000, *dialect.current().huge]
    if isinstance(value, _FRACTIONAL):
        return [*(type(value)(str(each)) for each in _FLOATS), -value]
    if isinstance(value, str):
        changed = [value.upper(), value.lower(), value * 2, value[::-1], f" {value} ", value + "\n"]
        foreign = (value[:1] + each + value[1:] for each in FOREIGN)
        return [*_STRINGS, *dialect.current().strings, *changed, *foreign, *renumberings(value)]
    if isinstance(value, bytes):
        return [b"", b"\0", b"\xff\x80", value * 2, value[::-1], value + b"\n"]
    if isinstance(value, Node):
        module, path, members = value.ref if value.kind == "ref" else ("", "", ())
        owner = path.rpartition(".")[0]
        return [Node("ref", (module, f"{owner}.{name}", members)) for name in members]
    return [shifted(value, steps, 1) for steps in (1, -1, 31, 366)]


def halves(value: object) -> list[object]:
    """Lists numbers that lie halfway at one, two or three decimals, where roundings differ."""
    return [type(value)(each) for each in _HALVES] if isinstance(value, _FRACTIONAL) else []


def nearby(value: object, constants: list[object], rng: random.Random) -> object:
    if type(value) is int:
        wide = int(10 ** rng.uniform(0, 3 if rng.random() < 0.8 else 7))
        options = [value + rng.randint(-3, 3), rng.randint(-5, 12), rng.randint(0, 40), wide]
        units = next((each for each, span in _UNIX_TIMES.items() if value in span), 0)
        if units and rng.random() < 0.7:
            return units * _other_time(value // units, rng)
        return rng.choice([*options, value + rng.choice((-wide, wide)), value * rng.randint(2, 10)])
    if isinstance(value, _FRACTIONAL):
        text = str(round(rng.uniform(-10, 100) * rng.choice((1, 1, 0.05)), rng.randrange(4)))
        halfway = text.rstrip("0") + "5"  # Ways of rounding differ only there.
        return type(value)(rng.choice((text, text, halfway)))
    if isinstance(value, datetime.date):
        return _other_date(value, rng)
    if isinstance(value, datetime.timedelta):
        seconds = rng.choice((1, 1, -1)) * 10 ** rng.uniform(-3, 8)
        return datetime.timedelta(seconds=rng.choice((seconds, round(seconds))))
    if isinstance(value, str):
        return edited(value, [each for each in constants if type(each) is str], rng)
    if isinstance(value, bytes):
        words = [each.decode("latin-1") for each in constants if type(each) is bytes]
        return edited(value.decode("latin-1"), words, rng).encode("latin-1", "replace")
    return rng.choice(edges(value) or [value])


def _other_time(seconds: int, rng: random.Random) -> int:
    near_moment = rng.choice(_MOMENTS) + rng.choice((-7200, -3600, -1, 0, 1800, 3600, 7200))
    shift = rng.choice((-1, 1)) * int(10 ** rng.uniform(0, 7.6))
    return rng.choice((near_moment, seconds + shift, seconds + rng.randint(-366, 366) * 86_400))


def _other_date(value: datetime.date, rng: random.Random) -> datetime.date:
    with contextlib.suppress(OverflowError):
        is_exact = isinstance(value, datetime.datetime)
        naive = value.replace(tzinfo=None) if isinstance(value, datetime.datetime) else value
        now = int((naive - (_EPOCH if is_exact else _EPOCH.date())).total_seconds())
        return value + datetime.timedelta(seconds=_other_time(now, rng) - now)
    return value


def awkward_numbers(rng: random.Random) -> list[int]:
    powers = [*(2**n for n in range(6, 71, 2)), *(10**n for n in range(3, 21))]
    anywhere = [int(10 ** rng.uniform(3, 19)) for _ in range(40)]
    squares = [number**2 - 1 for number in anywhere[:10]]
    found = {*anywhere, *squares, *(each + n for each in powers for n in (-1, 0, 1))}
    return sorted(each for each in found if each <= dialect.current().largest)


def shifted(value: Any, steps: int, span: float) -> object:
    """Moves a number or a time by whole spans. Order is kept, and equal values stay equal."""
    kind = type(value)
    with contextlib.suppress(ArithmeticError, ValueError):
        if kind in _NUMBERS:
            return value + steps * int(span)
        if kind in (datetime.date, datetime.datetime, datetime.timedelta):
            return value + datetime.timedelta(days=steps * int(span))
        if kind is uuid.UUID:
            return uuid.UUID(int=(value.int + steps) % 2**128)
        if isinstance(value, pathlib.PurePath):
            return value.with_name(f"{value.stem}{abs(steps)}{value.suffix}")
    return value


def position(value: Any) -> float | None:
    """Says where a value lies on the line along which `shifted` moves it."""
    if type(value) in _NUMBERS:
        return float(value) if value == value and abs(value) < 1e15 else None
    return value.toordinal() if isinstance(value, datetime.date) else None


def simpler(value: object) -> Iterator[object]:
    if type(value) is int:
        shares = (value // 1000, value // 2, value - value // 8, value - value // 64)
        smaller = (0, 1, -1, *shares, value - 1, -value)
        yield from (n for n in dict.fromkeys(smaller) if (abs(n), n < 0) < (abs(value), value < 0))
    elif type(value) is float and abs(value) < 1e15:
        yield from (n for n in (0.0, 1.0, float(round(value))) if len(repr(n)) < len(repr(value)))
    elif isinstance(value, (str, bytes)):
        yield from (operator.concat(value[:a], value[b:]) for a, b in cuts(len(value)))


def cuts(length: int, most: int = 16) -> Iterator[tuple[int, int]]:
    """Yields stretches to leave out, the longest first."""
    width = length
    while width:
        starts = range(0, length, width)
        picked = starts if len(starts) <= most else (starts[0], starts[-1])
        yield from ((start, min(length, start + width)) for start in picked)
        width //= 2
