"""The types of settings and arguments. msgspec checks a value against its annotation.

`bool`, `str`, `tuple[str, ...]`, a `Literal` and a number with `Meta` bounds need nothing more.
Any other annotation carries a `ValueType` that says how its values are written.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal, get_args, get_origin
from unicodedata import normalize

import msgspec
from msgspec import Meta

from evolve_lsp.core.text import encode
from evolve_lsp.settings.ignore_patterns import joined
from evolve_lsp.settings.look_alikes import look_alike_in

_SHAPES = {"array": "many", "boolean": "flag", "object": "table"}
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_PATTERN_SLIPS = {
    # In double quotes, TOML and JSON read the backslash of `data\new` as an escape.
    re.compile(r"\\\w|[\0-\x1f]"): "a .gitignore pattern, with / between folders",
    re.compile(r"^[^#\[]*(?<!\\),"): "one .gitignore pattern. List each apart, or write [,]",
}
"""Patterns that are valid, but would match nothing of what their writer meant."""


class BadValue(ValueError):
    """A value that its type refuses. The key is dotted if the value is part of a table."""

    def __init__(self, key: str, value: object, expected: str) -> None:
        super().__init__(key)
        self.key, self.value, self.expected = key, value, expected


@dataclass(frozen=True)
class ValueType:
    """How the values of one annotation are written, checked and described."""

    expected: str
    """The end of the sentence "It must be ..."."""
    placeholder: str = ""
    """The word that stands for a value in `--help`. A table without one has no flag."""
    prepare: Callable[[object], object] | None = None
    """Converts other spellings, such as a flag's text, and may raise `ValueError`."""
    located_as: Literal["path", "program", "command", "model", "pattern"] | None = None
    """How the value's meaning depends on the folder where it was given."""
    annotation: object = object
    """The type that msgspec checks, which `value_type` fills in."""

    def parse(self, value: object, key: str = "") -> Any:
        try:
            return msgspec.convert(self.prepare(value) if self.prepare else value, self.annotation)
        except BadValue as part:
            raise BadValue(f"{key}.{part.key}".rstrip("."), part.value, part.expected) from None
        except (ValueError, TypeError, OverflowError):
            raise BadValue(key, value, self.expected) from None

    @cached_property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema without bounds, which a refusal explains better than a client would."""
        full = msgspec.json.schema(self.annotation)
        if "enum" in full:
            return {"type": "string", "enum": self.placeholder.split("|")}
        return {key: full[key] for key in ("type", "items") if key in full}

    @property
    def shape(self) -> str:
        """Whether a value is `one` item, `many`, a `flag` or a `table`."""
        return _SHAPES.get(self.schema["type"], "one")


def split_annotation(annotation: object) -> tuple[object, ...]:
    """The bare type, followed by its `Annotated` metadata."""
    return get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)


def value_type(annotation: object) -> ValueType:
    """The type of an annotation's values. None only means unset, so `X | None` counts as `X`."""
    bare, *metadata = split_annotation(annotation)
    if type(None) in get_args(bare):
        return value_type(get_args(bare)[0])
    declared = [one for one in metadata if isinstance(one, ValueType)]
    found = declared[-1] if declared else _plain_type(msgspec.json.schema(annotation), bare)
    return replace(found, annotation=annotation)


def _plain_type(schema: Mapping[str, object], bare: object) -> ValueType:
    match schema:
        case {"type": "boolean"}:
            return ValueType("true or false")
        case {"type": "string"}:
            return ValueType("text", "TEXT", _text)
        case {"type": "array", "items": {"type": "string"}}:
            return ValueType("a list of texts", "TEXT", _texts)
        case {"enum": _}:
            return ValueType(f"one of {', '.join(get_args(bare))}", "|".join(get_args(bare)))
        case {"type": "integer", "minimum": least, "maximum": most}:
            return ValueType(f"a whole number from {least} to {most:,}", "N", _whole_number)
        case {"type": "integer", "minimum": least}:
            return ValueType(f"a whole number, {least} or more", "N", _whole_number)
        case {"type": "number", "minimum": least, "maximum": most}:
            return ValueType(f"a number from {least} to {most:,}", "NUMBER", _number)
    raise TypeError(f"Annotate {bare} with a ValueType, or with bounds if it is a number.")


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise ValueError
    encode(value)  # Half of a surrogate pair fits in no path, command or prompt.
    return value


def _texts(value: object) -> tuple[str, ...]:
    return tuple(map(_text, value if isinstance(value, list | tuple) else [value]))


def _command(value: object) -> str:
    if name := look_alike_in(_QUOTED.sub("", _text(value))):
        raise BadValue("", value, f"typed again: it has {name}, which a shell reads as a letter")
    return _text(value)


def _patterns(value: object) -> tuple[str, ...]:
    from pathspec import GitIgnoreSpec  # Slow to import, and seldom needed.

    patterns = tuple(re.sub(r"^(!?)\./", r"\1/", one.lstrip()) for one in _texts(value))
    for pattern in patterns:
        for slip, expected in _PATTERN_SLIPS.items():
            if slip.search(pattern):
                raise BadValue("", pattern, expected)
    try:
        GitIgnoreSpec.from_lines(patterns)
    except re.error:
        raise ValueError from None
    # An accented letter has two spellings, and a file's name may have the other.
    spelled = [normalize(form, one) for one in patterns for form in ("NFC", "NFD")]
    return joined((), spelled)


def _variables(value: object) -> tuple[str, ...]:
    if not all(name.isidentifier() for name in _texts(value)):
        raise ValueError
    return _texts(value)


def _number(value: object) -> object:
    number = float(value) if isinstance(value, str) else value
    if isinstance(number, int | float) and not math.isfinite(number):
        raise ValueError
    return number


def _whole_number(value: object) -> object:
    number = _number(value)
    return int(number) if isinstance(number, float) and number.is_integer() else number


def _prices(value: object) -> object:
    return {
        model: {side: _number(row.get(side)) for side in ("input", "output")}
        for model, row in msgspec.convert(value, dict[str, dict[Any, Any]]).items()
    }


WholeNumber = Annotated[int, ValueType("a whole number", "N", _whole_number)]
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Dollars = Annotated[float, Meta(ge=0), ValueType("US dollars, such as 2.5", "USD", _number)]
Seconds = Annotated[float, Meta(ge=1e-3), ValueType("seconds, more than 0", "SECONDS", _number)]
Address = Annotated[str, ValueType("an address such as tcp://HOST:8786", "ADDRESS", _text)]
ShellCommand = Annotated[str, ValueType("a shell command", "COMMAND", _command, "command")]
Program = Annotated[str, ValueType("a program's name or path", "PROGRAM", _text, "program")]
FilePath = Annotated[str, ValueType("a path", "PATH", _text, "path")]
FilePaths = Annotated[tuple[str, ...], ValueType("a list of paths", "PATH", _texts, "path")]
Models = Annotated[tuple[str, ...], ValueType("a list of model names", "MODEL", _texts, "model")]
Patterns = Annotated[
    tuple[str, ...], ValueType("a list of .gitignore patterns", "PATTERN", _patterns, "pattern")
]
Variables = Annotated[
    tuple[str, ...], ValueType("a list of environment variables' names", "NAME", _variables)
]
Prices = Annotated[
    Mapping[str, Mapping[str, Dollars]],
    ValueType("a table of {input, output} prices by model", prepare=_prices),
]
