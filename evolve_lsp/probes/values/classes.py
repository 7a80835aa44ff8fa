"""What can be told about a class without running any of its code."""

from __future__ import annotations

from collections import deque
from types import MemberDescriptorType, MethodDescriptorType, WrapperDescriptorType

from ..protocol.table import PLAIN
from .names import attributes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, TypeVar

    Function = TypeVar("Function")

    def cache(function: Function) -> Function:
        """Stands for `functools.cache`, whose declared type does not accept a class as a key."""
else:
    from functools import cache

CONTAINERS = (list, tuple, dict, set, frozenset, deque, bytearray)
_MOST_PARTS = 3_000
_TAKES_KEYWORDS = 0x08


def inherits(kind: type, base: object) -> bool:
    """`issubclass` and `in` would both ask the metaclass, which may be the project's."""
    return any(each is base for each in kind.__mro__)


@cache
def container_of(kind: type) -> type | None:
    return next((base for base in CONTAINERS if issubclass(kind, base)), None)


@cache
def is_pure_python(kind: type) -> bool:
    """Whether the class's instances are nothing but their attributes."""
    return not any(
        not base.__flags__ & 1 << 9  # Py_TPFLAGS_HEAPTYPE
        or type(vars(base).get("__new__")) is type(len)
        or any(
            type(member) in (MethodDescriptorType, WrapperDescriptorType)
            and member.__objclass__ is base
            for member in vars(base).values()
        )
        for base in kind.__mro__[:-1]
    )


@cache
def is_iterator(kind: type) -> bool:
    """Whether instances are iterators. Files and mocks have the methods too, but do not count."""
    names = {name for base in kind.__mro__ for name in vars(base)}
    return {"__next__", "__iter__"} <= names and not names & {"read", "mock_calls"}


@cache
def slots_of(kind: type) -> dict[str, MemberDescriptorType]:
    slotted = (base for base in kind.__mro__ if "__slots__" in vars(base))
    members = (pair for base in slotted for pair in vars(base).items())
    return {name: member for name, member in members if type(member) is MemberDescriptorType}


@cache
def _cached_properties(kind: type) -> frozenset[str]:
    members = (pair for base in kind.__mro__ for pair in vars(base).items())
    kinds = ((name, type(member).__name__.lower().replace("_", "")) for name, member in members)
    return frozenset(name for name, type_name in kinds if type_name.endswith("cachedproperty"))


def state_of(value: object) -> dict[str, object]:
    """Returns an object's attributes, without those that merely remember a property."""
    kind: type = type(value)
    derived = _cached_properties(kind)
    state = {name: each for name, each in attributes(value).items() if name not in derived}
    for name, slot in slots_of(kind).items():
        try:
            state[name] = slot.__get__(value)
        except AttributeError:
            continue
    return state


def instances_in(root: object, name: str) -> Iterator[object]:
    """Yields the objects of the class of that name which a value holds, the outermost first."""
    pending, seen = [root], {id(root)}
    for value in pending:
        kind: type = type(value)
        if kind.__qualname__ == name:
            yield value
        base: Any = container_of(kind)
        parts = [] if base is None else dict.values(value) if base is dict else base.__iter__(value)  # type: ignore[arg-type]
        is_open = kind not in CONTAINERS and (base or is_pure_python(kind))
        for part in (*parts, *(state_of(value).values() if is_open else ())):
            if type(part) not in PLAIN and id(part) not in seen and len(seen) < _MOST_PARTS:
                seen.add(id(part))
                pending.append(part)


@cache
def fields_of(kind: type) -> frozenset[str]:
    """Names the attributes that a caller sets freely, through the constructor."""
    if hasattr(kind, "__dataclass_fields__"):
        fields = kind.__dataclass_fields__.items()
        return frozenset(name for name, field in fields if field.init)
    if isinstance(getattr(kind, "model_fields", None), dict):
        return frozenset(kind.model_fields)  # type: ignore[attr-defined]
    names: set[str] = set()
    for base in (each for each in kind.__mro__ if "__init__" in vars(each)):
        if not (code := getattr(vars(base)["__init__"], "__code__", None)):
            break
        names.update(code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount])
        if not code.co_flags & _TAKES_KEYWORDS:  # With `**kwargs`, the base's follow.
            break
    return frozenset(names)


@cache
def is_frozen(kind: type) -> bool:
    return bool(getattr(getattr(kind, "__dataclass_params__", None), "frozen", False))


@cache
def has_own_pickling(kind: type) -> bool:
    hooks = ("__reduce__", "__reduce_ex__", "__getstate__")
    return any(hook in vars(base) for base in kind.__mro__[:-1] for hook in hooks)
