"""Which of the target's lines run, and where its time goes."""

from __future__ import annotations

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
