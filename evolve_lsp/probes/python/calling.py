"""Makes a case's calls, and takes each result to its end."""

from __future__ import annotations

import opcode
import os
from collections import deque
from functools import cache
from itertools import islice
from types import AsyncGeneratorType, CoroutineType

from ..protocol.table import PLAIN
from ..values.build import CallStep, EarlierResult
from ..values.classes import instances_in, is_iterator
from ..values.names import resolve
from .orms import role_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import AsyncIterator, Iterator
    from typing import Any

    from .loaded_module import Function

SETTLED = PLAIN | {list, tuple, dict, set, frozenset}
_RAISE = opcode.opmap["RAISE_VARARGS"]


class Raised:
    """Stands for the result of a call that raised."""

    def __init__(self, error: BaseException) -> None:
        self.error = error

    def is_deliberate(self, root: str) -> bool:
        """Whether the exception came from the project's own `raise` or `assert`."""
        trace = self.error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        if trace is None or isinstance(self.error, SystemExit):
            return True
        code = trace.tb_frame.f_code
        file = os.path.abspath(code.co_filename)
        is_ours = file.startswith(root) and "-packages" not in file and code.co_filename[0] != "<"
        return is_ours and code.co_code[trace.tb_lasti] == _RAISE


class Drained:
    """An iterator's items, and how it ended: None, `Raised`, or `...` if it had more."""

    def __init__(self, items: list[object] | deque[object], end: object = None) -> None:
        self.items = items
        self.end = end


def drain(iterator: Iterator[object], take: int, keep: bool = True) -> Drained:
    items: list[object] | deque[object] = [] if keep else deque(maxlen=0)
    try:
        items.extend(islice(iterator, take))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - what it raises is its behaviour
        return Drained(items, Raised(error))
    return Drained(items, ... if len(items) == take else None)


async def _drain_async(iterator: AsyncIterator[object], take: int, keep: bool) -> Drained:
    items: list[object] = []
    count = 0
    try:
        async for item in iterator:
            if keep:
                items.append(item)
            count += 1
            if count == take:
                return Drained(items, ...)
    except Exception as error:  # noqa: BLE001 - what it raises is its behaviour
        return Drained(items, Raised(error))
    return Drained(items)


@cache
def _loop(process: int) -> AbstractEventLoop:
    import asyncio

    # A fork of the tests' process may be in the middle of their loop.
    asyncio.events._set_running_loop(None)
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


def settle(result: Any, take: int, keep: bool = True) -> object:
    """Awaits a coroutine, drains an iterator, and runs a lazy query."""
    kind = type(result)
    if kind in SETTLED:
        return result
    if kind is CoroutineType:
        return settle(_loop(os.getpid()).run_until_complete(result), take, keep)
    if kind is AsyncGeneratorType:
        return _loop(os.getpid()).run_until_complete(_drain_async(result, take, keep))
    if role_of(kind) == "query":
        rows = list(result)  # A Django query keeps its rows. One of SQLAlchemy would run again.
        return result if hasattr(result, "_result_cache") else Drained(rows)
    return drain(result, take, keep) if is_iterator(kind) else result


def perform(
    entry: Function,
    steps: list[CallStep],
    take: int,
    keep: bool = True,
    made: dict[int, object] | None = None,
) -> list[object]:
    """Returns each step's result, or what it `Raised`. `made` has those of earlier steps."""
    results: list[object] = []
    made = {} if made is None else made
    own_class = entry if isinstance(entry, type) else None
    for step in steps:
        try:
            result = _call(entry, step, made)
            made[step.number] = result
            if type(result) is not own_class:
                result = settle(result, take, keep)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - what it raises is its behaviour
            result = Raised(error)
        results.append(result)
    return results


def _call(entry: Function, step: CallStep, made: dict[int, object]) -> object:
    if not made and step.how == "entry":
        return entry(*step.args, **step.kwargs)
    args = [_resolved(each, made) if type(each) is EarlierResult else each for each in step.args]
    kwargs = step.kwargs and {name: _resolved(each, made) for name, each in step.kwargs.items()}
    callee: Any
    if step.how == "method":
        callee = getattr(args.pop(0), step.name)
    elif step.how == "function":
        callee = resolve(*step.name.split(":"))
        callee = callee.fget if isinstance(callee, property) else callee
    elif step.how == "hold":
        return None
    elif step.how == "result":
        callee = args.pop(0)
    elif step.how in ("get", "set"):
        callee = getattr if step.how == "get" else setattr
        args.insert(1, step.name)
    else:
        callee = getattr(entry, step.name) if step.name else entry
    return callee(*args, **kwargs)


def _resolved(value: object, made: dict[int, Any]) -> object:
    if type(value) is not EarlierResult:
        return value
    if isinstance(value.part, tuple):
        found = list(instances_in(made[value.step], value.part[0]))
        return found[min(value.part[1], len(found) - 1)]
    return made[value.step] if value.part is None else made[value.step][value.part]


def failures(results: list[object]) -> list[Raised]:
    ends = (each.end if type(each) is Drained else each for each in results)
    return [end for end in ends if type(end) is Raised]
