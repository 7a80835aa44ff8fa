"""Makes up small arguments from annotations."""

from __future__ import annotations

import collections
import collections.abc as abc
import contextlib
import dataclasses
import datetime
import decimal
import enum
import fractions
import inspect
import io
import os
import pathlib
import random
import re
import sys
import types
import typing
import uuid
from typing import Any, Callable

from .signatures import annotations_of, parameters_of

_WORDS = ("apple", "pear", "plum", "fig", "Lime", "kiwi", "a pear and a fig", "a1")
_PATHS = (os.PathLike, pathlib.Path, pathlib.PurePath)
_ATOMS: dict[object, Callable[[random.Random], object]] = {
    int: lambda rng: rng.randrange(10),
    float: lambda rng: rng.randrange(40) / 4,
    complex: lambda rng: complex(rng.randrange(5), rng.randrange(5)),
    bool: lambda rng: rng.random() < 0.5,
    str: lambda rng: rng.choice(_WORDS),
    bytes: lambda rng: rng.choice(_WORDS).encode(),
    type(None): lambda rng: None,
    None: lambda rng: None,
    decimal.Decimal: lambda rng: decimal.Decimal(rng.randrange(1000)) / 100,
    fractions.Fraction: lambda rng: fractions.Fraction(rng.randrange(10), rng.randrange(1, 5)),
    **dict.fromkeys(_PATHS, lambda rng: pathlib.Path(rng.choice(_WORDS))),
    datetime.date: lambda rng: datetime.date(2024, 1, rng.randrange(1, 9)),
    datetime.datetime: lambda rng: datetime.datetime(2024, 1, rng.randrange(1, 9), 12),
    datetime.timedelta: lambda rng: datetime.timedelta(hours=rng.randrange(48)),
    datetime.time: lambda rng: datetime.time(rng.randrange(24), 30),
    datetime.tzinfo: lambda rng: datetime.timezone(datetime.timedelta(hours=rng.randrange(-3, 4))),
    bytearray: lambda rng: bytearray(rng.choice(_WORDS).encode()),
    slice: lambda rng: slice(rng.choice((None, 0, 1, -2)), rng.choice((None, 1, 3, -1))),
    range: lambda rng: range(rng.randrange(6)),
    re.Pattern: lambda rng: re.compile(rng.choice(("p.", "[a-z]+", r"\s"))),
    uuid.UUID: lambda rng: uuid.UUID(int=rng.getrandbits(128)),
    **dict.fromkeys((typing.TextIO, io.StringIO), lambda rng: io.StringIO(rng.choice(_WORDS))),
    **dict.fromkeys((typing.BinaryIO, io.BytesIO), lambda rng: io.BytesIO(b"pear")),
}
_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection, abc.Container)
_COLLECTIONS: dict[object, Callable[[list[object]], object]] = {
    **dict.fromkeys(_LISTS, list),
    **dict.fromkeys((set, abc.Set, abc.MutableSet), set),
    **dict.fromkeys((abc.Iterator, abc.Generator), iter),
    frozenset: frozenset,
    collections.deque: collections.deque,
    collections.Counter: collections.Counter,
}
_MAPPINGS = (dict, abc.Mapping, abc.MutableMapping, collections.OrderedDict)
_OTHER_MAKERS: dict[object, list[Callable[[list[object]], object]]] = {
    abc.Sequence: [tuple],
    abc.Collection: [tuple],
    abc.Iterable: [tuple, iter],
}
_HASHABLE: tuple[object, ...] = (int, str, float, None)
_OPEN: dict[object, tuple[object, ...]] = {
    **dict.fromkeys((Any, object), (*_HASHABLE, list[int], list[str], dict[str, int])),
    **dict.fromkeys((abc.Hashable, typing.Hashable), (*_HASHABLE, tuple[int, str])),
}
"""The types that stand for each hint which allows nearly anything."""
_DEEPEST = 4
_STANDARD = getattr(sys, "stdlib_module_names", ("builtins", "collections", "typing", "io"))
_EXACT_COUNTS = (0, 1, 1, 2, 2, 3, 5)


class UnknownType(Exception):
    """An annotation is missing, or no value can be made for it."""


def scope_of(callee: Any) -> dict[str, object]:
    """Returns the names in which the annotations of a function or a constructor are read."""
    function = inspect.unwrap(callee.__init__ if inspect.isclass(callee) else callee)
    module = sys.modules.get(getattr(callee, "__module__", ""))
    known = {"t": typing, "typing": typing, **vars(typing)}  # These may be imported only for types.
    return {**known, **getattr(function, "__globals__", {}), **vars(module or typing)}


def arguments_for(
    callee: Any, rng: random.Random, depth: int = 0
) -> tuple[list[object], dict[str, object]]:
    args, kwargs, scope = [], {}, scope_of(callee)
    for each in parameters_of(callee):
        is_optional = each.default is not each.empty or each.kind is each.VAR_KEYWORD
        if each.kind is each.VAR_KEYWORD or (is_optional and rng.random() < 0.5):
            continue
        try:
            values = [value_for(each.annotation, rng, scope, depth) for _ in range(3)]
        except UnknownType:
            if is_optional or each.kind is each.VAR_POSITIONAL:
                continue
            raise
        if each.kind is each.VAR_POSITIONAL:
            args += values
        elif each.kind is each.KEYWORD_ONLY or is_optional:
            kwargs[each.name] = values[0]
        else:
            args.append(values[0])
    return args, kwargs


def value_for(
    hint: object, rng: random.Random, scope: dict[str, object], depth: int, is_exact: bool = False
) -> object:
    """Makes a value. With `is_exact` it guesses no type, and varies all that the hint allows."""
    hint = _plain(hint, scope)
    if hint in _OPEN:
        hint = rng.choice(_OPEN[hint]) if is_exact else int
    elif isinstance(hint, typing.TypeVar) and not is_exact:
        hint = int
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)

    def inner(part: object) -> object:
        return value_for(part, rng, scope, depth + 1, is_exact)

    count = rng.choice(_EXACT_COUNTS) if is_exact else rng.randrange(2, 7)
    count *= depth < _DEEPEST - 1
    if origin in _ATOMS:
        return _ATOMS[origin](rng)
    if origin is typing.Literal:
        return rng.choice(parts)
    if origin in (typing.Union, getattr(types, "UnionType", typing.Union)):
        is_too_deep = depth >= _DEEPEST and type(None) in parts
        return None if is_too_deep else _of_any(rng.sample(parts, len(parts)), inner)
    if origin is type and parts and isinstance(named := _plain(parts[0], scope), type):
        return named
    if is_exact and not parts and origin in (*_COLLECTIONS, *_MAPPINGS, tuple):
        count = 0
    if origin in _COLLECTIONS:
        makers = [_COLLECTIONS[origin], *(_OTHER_MAKERS.get(origin, ()) if is_exact else ())]
        return rng.choice(makers)([inner(parts[0] if parts else int) for _ in range(count)])
    if origin in _MAPPINGS:
        key, value = parts or (str, int)
        pairs = {inner(key): inner(value) for _ in range(count)}
        return origin(pairs) if origin is collections.OrderedDict else pairs
    if origin is tuple:
        is_open = not parts or parts[-1] is ...
        return tuple(map(inner, [parts[0] if parts else int] * count if is_open else parts))
    return _instance(origin, rng, inner, depth)


def _of_any(hints: list[object], make: Callable[[object], object]) -> object:
    for hint in hints[:-1]:
        with contextlib.suppress(UnknownType):
            return make(hint)
    return make(hints[-1])


def _plain(hint: object, scope: dict[str, object]) -> object:
    """Resolves an annotation's quotes, aliases and type variables."""
    hint = getattr(hint, "__forward_arg__", hint)
    if isinstance(hint, str):
        try:
            return _plain(eval(hint, scope), scope)
        except (NameError, TypeError, SyntaxError, AttributeError):
            raise UnknownType(hint) from None
    if isinstance(hint, typing.TypeVar) and (hint.__bound__ or hint.__constraints__):
        return _plain(hint.__bound__ or hint.__constraints__[0], scope)
    if typing.get_origin(hint) is typing.Annotated:
        return _plain(typing.get_args(hint)[0], scope)
    for attribute in ("__supertype__", "__value__"):
        if not isinstance(hint, type) and hasattr(hint, attribute):
            return _plain(getattr(hint, attribute), scope)
    return hint


def _instance(
    kind: object, rng: random.Random, inner: Callable[[object], object], depth: int
) -> object:
    if not isinstance(kind, type) or kind is inspect.Parameter.empty or depth > _DEEPEST:
        raise UnknownType(kind)
    if issubclass(kind, enum.Flag):
        return rng.choice(list(kind)) | rng.choice(list(kind))
    if issubclass(kind, enum.Enum):
        return rng.choice(list(kind))
    if issubclass(kind, dict) and hasattr(kind, "__total__"):
        return {name: inner(hint) for name, hint in annotations_of(kind).items()}
    if not _has_constructor(kind) or inspect.isabstract(kind):
        # An interface stands for the classes of its own package that implement it.
        package = kind.__module__.partition(".")[0]
        below: list[type] = [] if package in _STANDARD else type.__subclasses__(kind)
        ours = [each for each in below if each.__module__.partition(".")[0] == package]
        return _instance(rng.choice(ours) if ours else None, rng, inner, depth)
    args, kwargs = arguments_for(kind, rng, depth + 1)
    return kind(*args, **kwargs)


def _has_constructor(kind: type) -> bool:
    is_described = dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")
    return is_described or inspect.isfunction(getattr(kind, "__init__", None))
