"""Makes a case's calls, and takes each result to its end."""

from __future__ import annotations

import opcode
import os
from collections import deque
from functools import cache
from itertools import islice
from types import AsyncGeneratorType, CoroutineType

from ..values.build import Made, Step
from ..values.capture import is_iterator
from ..values.table import PLAIN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SETTLED = PLAIN | {list, tuple, dict, set, frozenset}
_RAISE = opcode.opmap["RAISE_VARARGS"]


class Raised:
    def __init__(self, error: BaseException) -> None:
        self.error = error

    def is_deliberate(self, root: str) -> bool:
        """Whether the project's own `raise` or `assert` is where it came from."""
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

    def __init__(self, items: Any, end: Any = None) -> None:
        self.items = items
        self.end = end


def drain(iterator: Any, take: int, keep: bool = True) -> Drained:
    items: Any = [] if keep else deque(maxlen=0)
    try:
        items.extend(islice(iterator, take))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - what it raises is its behaviour
        return Drained(items, Raised(error))
    return Drained(items, ... if len(items) == take else None)


async def _drain_async(iterator: Any, take: int, keep: bool) -> Drained:
    items, count = [], 0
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
def _loop(process: int) -> Any:
    import asyncio

    # A fork of the tests' process may be in the middle of their loop.
    asyncio.events._set_running_loop(None)
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


def settle(result: Any, take: int, keep: bool = True) -> Any:
    """Awaits a coroutine, and drains an iterator."""
    kind = type(result)
    if kind in SETTLED:
        return result
    if kind is CoroutineType:
        return settle(_loop(os.getpid()).run_until_complete(result), take, keep)
    if kind is AsyncGeneratorType:
        return _loop(os.getpid()).run_until_complete(_drain_async(result, take, keep))
    return drain(result, take, keep) if is_iterator(result) else result


def perform(entry: Any, steps: list[Step], take: int, keep: bool = True) -> list[Any]:
    """Each step's result, or what it `Raised`."""
    results: list[Any] = []
    made: dict[int, Any] = {}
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


def _call(entry: Any, step: Step, made: dict[int, Any]) -> Any:
    if not made and step.how == "entry":
        return entry(*step.args, **step.kwargs)
    args = [_resolved(each, made) if type(each) is Made else each for each in step.args]
    kwargs = step.kwargs and {name: _resolved(each, made) for name, each in step.kwargs.items()}
    callee: Callable[..., Any]
    if step.how == "method":
        callee = getattr(args.pop(0), step.name)
    elif step.how == "result":
        callee = args.pop(0)
    elif step.how in ("get", "set"):
        callee = getattr if step.how == "get" else setattr
        args.insert(1, step.name)
    else:
        callee = getattr(entry, step.name) if step.name else entry
    return callee(*args, **kwargs)


def _resolved(value: Any, made: dict[int, Any]) -> Any:
    if type(value) is not Made:
        return value
    return made[value.step] if value.part is None else made[value.step][value.part]


def failures(results: list[Any]) -> list[Raised]:
    ends = (each.end if type(each) is Drained else each for each in results)
    return [end for end in ends if type(end) is Raised]
