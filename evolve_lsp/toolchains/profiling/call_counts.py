"""Reads cProfile's figures: the counts of calls and, where py-spy cannot run, the times too."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from evolve_lsp.core import process
from evolve_lsp.toolchains.profiling.samples import Frame, Sample

_SMALLEST_SPLIT = 1 / 2000


@dataclass(frozen=True)
class _Function:
    place: Frame
    calls: int | None
    seconds: float
    callees: list[tuple[Frame, float]]


@dataclass(frozen=True)
class _Process:
    busy: float
    functions: list[_Function]


def hook_variables(folder: Path, mode: Literal["count", "sample"]) -> dict[str, str]:
    """Returns variables that make each Python process run the profiling hook in `folder`."""
    hook = shutil.copy(process.PROBES / "profiling/hook.py", folder)
    return {"EVOLVE_PROFILER": f"{mode}:{hook}"}


class CallCounts:
    """The figures of all the processes of one run."""

    def __init__(self, folder: Path) -> None:
        self.busy_seconds = 0.0
        self._is_whole = True
        self._calls: dict[Frame, int] = defaultdict(int)
        self._seconds: dict[Frame, float] = defaultdict(float)
        self._callers: dict[Frame, dict[Frame, float]] = defaultdict(lambda: defaultdict(float))
        self._processes = list(folder.glob("*.calls"))
        for file in self._processes:
            try:
                self._add(msgspec.json.decode(file.read_bytes(), type=_Process))
            except (msgspec.DecodeError, OSError):
                self._is_whole = False

    def _add(self, found: _Process) -> None:
        self.busy_seconds += found.busy
        for function in found.functions:
            self._seconds[function.place] += function.seconds
            if function.calls is not None:
                self._calls[function.place] += function.calls
            for callee, seconds in function.callees:
                self._callers[callee][function.place] += seconds

    @property
    def is_serial(self) -> bool:
        """Whether all the work was done by one thread of one process."""
        starts = (one for one in self._seconds if one.name == "start")
        return len(self._processes) == 1 and not any(one.library == "threading" for one in starts)

    @property
    def calls(self) -> dict[Frame, int]:
        """The calls of each function. If a process was lost, no count can be trusted."""
        return self._calls if self._is_whole else {}

    def samples(self, seconds: float) -> list[Sample]:
        """Estimates stacks that last `seconds` in all, as cProfile knows only direct callers."""
        total = sum(self._seconds.values())
        shares = {frame: own / total for frame, own in self._seconds.items() if own > 0}
        stacks = (one for frame, share in shares.items() for one in self._stacks(frame, share))
        return [Sample(frames, share * seconds) for frames, share in stacks]

    def _stacks(self, leaf: Frame, whole: float) -> Iterator[tuple[tuple[Frame, ...], float]]:
        pending: list[tuple[tuple[Frame, ...], float]] = [((leaf,), whole)]
        while pending:
            stack, share = pending.pop()
            known = self._callers[stack[0]].items()
            callers = {one: time for one, time in known if time > 0 and one not in stack}
            if not callers:
                yield stack, share
            elif share < _SMALLEST_SPLIT:
                pending.append(((max(callers, key=callers.__getitem__), *stack), share))
            else:
                total = sum(callers.values())
                pending += [((one, *stack), share * time / total) for one, time in callers.items()]
