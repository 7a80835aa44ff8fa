"""Which of the target's lines run, and where its time goes."""

from __future__ import annotations

import sys
from time import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from types import CodeType, FrameType
    from typing import Any


def _lines_of(code: CodeType, known: dict[CodeType, set[int]]) -> set[int]:
    if code not in known:
        from dis import findlinestarts

        known[code] = {line for _, line in findlinestarts(code) if line}
    return known[code]


def coverage(file: str, unseen: set[int], report: dict[str, Any]) -> Callable[..., Any]:
    """Moves each line that runs from `unseen` to `report["lines"]`."""
    seen = report.setdefault("lines", [])
    known: dict[CodeType, set[int]] = {}

    def on_line(frame: FrameType, event: str, _: Any) -> Any:
        if event == "line" and frame.f_lineno in unseen:
            unseen.remove(frame.f_lineno)
            seen.append(frame.f_lineno)
        return on_line

    def on_call(frame: FrameType, event: str, _: Any) -> Any:
        code = frame.f_code
        is_wanted = code.co_filename == file and not unseen.isdisjoint(_lines_of(code, known))
        return on_line if is_wanted else None

    return on_call


def branches(file: str, report: dict[str, Any]) -> Callable[..., Any]:
    """Fills `report["branches"]` with each step from one instruction to the next."""
    taken = report.setdefault("branches", set())
    sys._getframe().f_trace_opcodes = True  # Python 3.12 needs this before tracing starts.

    def on_call(frame: FrameType, event: str, _: Any) -> Any:
        code, last = frame.f_code, frame.f_lasti

        def on_instruction(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal last
            if event == "opcode":
                taken.add((code.co_firstlineno, code.co_name, last, frame.f_lasti))
                last = frame.f_lasti
            return on_instruction

        if code.co_filename != file:
            return None
        frame.f_trace_opcodes = True
        return on_instruction

    return on_call


def profiler(file: str, lines: Collection[int], report: dict[str, Any]) -> Callable[..., Any]:
    """Fills `report["profile"]` with hits and seconds by line. Other code counts for its caller."""
    totals: dict[int, list[float]] = report.setdefault("profile", {})
    wanted = set(lines)
    known: dict[CodeType, set[int]] = {}
    stack: list[int] = []
    since = 0.0

    def on_event(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal since
        now = perf_counter()
        if event == "call":
            code = frame.f_code
            if code.co_filename != file or wanted.isdisjoint(_lines_of(code, known)):
                return None
        if stack:
            totals.setdefault(stack[-1], [0, 0.0])[1] += now - since
        if event == "call":
            stack.append(frame.f_lineno)
        elif event == "return":
            stack.pop()
        elif event == "line":
            stack[-1] = frame.f_lineno
            totals.setdefault(frame.f_lineno, [0, 0.0])[0] += 1
        since = perf_counter()
        return on_event

    return on_event
