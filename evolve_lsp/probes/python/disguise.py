"""Wraps a function so that even code which reads its code object sees no change.

Parser generators and dispatchers count a function's parameters, and sort rules by their lines.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Mapping, Sequence
from types import FunctionType
from typing import Any, Callable

_FILE = "<evolve-lsp>"
_FORMS = {
    inspect.CO_GENERATOR: "def _({}): return (yield from __wrapper__({}))",
    inspect.CO_COROUTINE: "async def _({}): return await __wrapper__({})",
    inspect.CO_ASYNC_GENERATOR: "async def _({}):\n async for _ in __wrapper__({}): yield _",
}
_PLAIN = "def _({}): return __wrapper__({})"
LAZY = sum(_FORMS)
"""The flags of code that does its work after the call has returned."""


def disguised(wrapper: Callable[..., object], function: FunctionType) -> Callable[..., object]:
    """Returns a function like `function`, which calls `wrapper` with its defaults filled in."""
    code, scope = function.__code__, {"__wrapper__": wrapper}
    form = _FORMS.get(code.co_flags & LAZY, _PLAIN)
    exec(compile(form.format(*_parameters(function)), _FILE, "exec"), scope)
    shell: Any = scope["_"]
    shell.__code__ = shell.__code__.replace(
        co_name=code.co_name, co_firstlineno=code.co_firstlineno
    )
    shell.__defaults__, shell.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    return functools.wraps(function)(shell)


def undisguised(value: Any) -> object:
    is_shell = type(value) is FunctionType and value.__code__.co_filename == _FILE
    return value.__wrapped__ if is_shell else value


def _parameters(function: FunctionType) -> tuple[str, str]:
    """Writes the function's parameters, and the arguments that pass them all on."""
    code = function.__code__
    names, count = code.co_varnames, code.co_argcount + code.co_kwonlyargcount
    positional, named = names[: code.co_argcount], names[code.co_argcount : count]
    rest = [f"*{names[count]}"] if code.co_flags & inspect.CO_VARARGS else []
    more = [f"**{names[count + len(rest)]}"] if code.co_flags & inspect.CO_VARKEYWORDS else []
    split = code.co_posonlyargcount
    taken = [*positional[:split], *["/"] * bool(split), *positional[split:]]
    taken += [*(rest or ["*"] * bool(named)), *named, *more]
    passed = [*positional, *rest, *(f"{name}={name}" for name in named), *more]
    return ", ".join(taken), ", ".join(passed)


def without_defaults(
    function: FunctionType, args: Sequence[object], kwargs: Mapping[str, object]
) -> tuple[tuple[object, ...], dict[str, object]]:
    """Writes a call that fills every parameter as people do: options by name, and only if set."""
    code, defaults = function.__code__, function.__defaults__ or ()
    usual = function.__kwdefaults__ or {}
    named = {name: each for name, each in kwargs.items() if usual.get(name, kwargs) is not each}
    required = code.co_argcount - len(defaults)
    given = [at for at, each in enumerate(defaults, required) if args[at] is not each]
    only_by_position = [at + 1 for at in given if at < code.co_posonlyargcount]
    count = len(args) if len(args) > code.co_argcount else max([required, *only_by_position])
    options = {code.co_varnames[at]: args[at] for at in given if at >= count}
    return tuple(args[:count]), {**options, **named}
