"""A trace function that finds where the target's time goes."""

from __future__ import annotations

from functools import cache

from .clocks import real_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Optional

    from ..protocol.worker import LineCost

    Tracer = Callable[[FrameType, str, object], Optional["Tracer"]]


@cache
def _lines_of(code: CodeType) -> set[int]:
    from dis import findlinestarts

    return {line for _, line in findlinestarts(code) if line}


def profiler(file: str, wanted: set[int], costs: list[LineCost]) -> Tracer:
    """Adds each line's hits and seconds to `costs`. Other code counts for its caller."""
    by_line: dict[int, LineCost] = {}
    stack: list[int] = []
    since = 0.0

    def cost_of(line: int) -> LineCost:
        if line not in by_line:
            by_line[line] = {"line": line, "hits": 0, "seconds": 0.0}
            costs.append(by_line[line])
        return by_line[line]

    def on_event(frame: FrameType, event: str, _: object) -> Tracer | None:
        nonlocal since
        now = real_time()
        if event == "call":
            code = frame.f_code
            if code.co_filename != file or wanted.isdisjoint(_lines_of(code)):
                return None
        if stack:
            cost_of(stack[-1])["seconds"] += now - since
        if event == "call":
            stack.append(frame.f_lineno)
        elif event == "return":
            stack.pop()
        elif event == "line":
            stack[-1] = frame.f_lineno
            cost_of(frame.f_lineno)["hits"] += 1
        since = real_time()
        return on_event

    return on_event
