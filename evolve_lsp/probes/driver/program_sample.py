"""Reads the sample of the program's calls, and finds those that can be made again."""

from __future__ import annotations

import json
import os
import subprocess
from array import array
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

from ..protocol import program
from ..protocol.recording import RecordedCall
from ..protocol.worker import LineCost
from ..values import nodes
from ..values.nodes import Node
from . import line_hits, recordings
from .backend import Backend
from .findings import CaseSet, ProgramCall, ProgramCalls
from .recordings import RecordedCase
from .replaying import RECORDED_SECONDS, with_histories
from .worker_process import WorkerProcess

_MOST_CASES, _MOST_BYTES, _MOST_SECONDS = 200, 2_000_000, 2.0
"""What the cases that are made again may hold and take in all. The first may exceed it."""
_MOST_SEEDS, _SEED_BYTES, _SEED_SECONDS, _SEED_STEPS = 16, 60_000, 0.05, 60
_TWICE_BELOW, _PROFILED_BELOW = 0.01, 0.005


class _Stratum(NamedTuple):
    calls: float
    seconds: float
    files: list[str]


class _Sampled(NamedTuple):
    recorded: RecordedCase | None
    """The case, unless another process cannot build it."""
    first: RecordedCall
    stratum: int


def record_program(backend: Backend) -> None:
    """Runs the program, so that it leaves a sample of its calls."""
    env = backend.recording_environment("sample")
    subprocess.run(backend.request["program"], shell=True, check=False, env=env)


def _folder(backend: Backend) -> str:
    return os.path.join(backend.request["folder"], program.FOLDER)


class ProgramSample:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._totals = [0.0] * program.STRATA
        self._strata: list[_Stratum] = []
        self._processes = 0
        self.live_profile: list[LineCost] = []
        """The lines' costs in the program itself, if some of its calls cannot be copied whole."""
        self.first: RecordedCase | None = None
        """The program's first call, if it has one process and so can be stopped there again."""
        if os.path.exists(counter := os.path.join(_folder(backend), program.PROCESSES)):
            self._processes = os.path.getsize(counter)
            for name in sorted(os.listdir(_folder(backend))):
                if name[0].isdigit():
                    self._add_process(os.path.join(_folder(backend), name), int(name.split("-")[0]))
        self._strata.sort(key=lambda each: -each.seconds)
        self._sampled = list(self._read())
        self.cases = [each.recorded for each in self._sampled if each.recorded]
        self.calls = [each.first for each in self._sampled]

    def _add_process(self, folder: str, seat: int) -> None:
        tally, names = array("d"), sorted(os.listdir(folder))
        if program.TALLY in names:
            with open(os.path.join(folder, program.TALLY), "rb") as file:
                tally.frombytes(file.read())
        if len(tally) != program.TALLY_LENGTH:
            return
        others = (self._processes - program.FIXED_SEATS) / program.SHARED_SEATS
        scale = max(1.0, others) if seat > program.FIXED_SEATS else 1.0
        self._totals = [total + scale * own for total, own in zip(self._totals, tally)]
        counts, times = tally[program.STRATA :: 2], tally[program.STRATA + 1 :: 2]
        later = tally[program.LATER_SECONDS] / (sum(counts) or 1)
        for at, (count, seconds) in enumerate(zip(counts, times)):
            files = [os.path.join(folder, name) for name in names if name.startswith(f"{at}-")]
            if count:
                self._strata.append(
                    _Stratum(scale * count, scale * (seconds + later * count), files)
                )
        with suppress(OSError, ValueError), open(os.path.join(folder, program.PROFILE)) as profile:
            self.live_profile += json.load(profile)
        if self._processes == 1 and program.FIRST in names:
            calls = self._backend.read_calls(os.path.join(folder, program.FIRST))
            self.first = next(iter(recordings.gather([calls])), None)

    def _read(self) -> Iterator[_Sampled]:
        """Takes a case from each stratum in turn, the costliest first, while there is room."""
        count, size, seconds = 0, 0, 0.0
        for turn in zip_longest(*(each.files for each in self._strata)):
            for at, path in ((at, path) for at, path in enumerate(turn) if path):
                own_size = os.path.getsize(path)
                own_seconds = self._strata[at].seconds / self._strata[at].calls
                # One large case must not crowd out the small ones.
                own_size, own_seconds = (own_size, own_seconds) if count else (0, 0.0)
                fits = size + own_size < _MOST_BYTES and seconds + own_seconds < _MOST_SECONDS
                if fits and count < _MOST_CASES and (calls := self._backend.read_calls(path)):
                    count, size, seconds = count + 1, size + own_size, seconds + own_seconds
                    cases = recordings.gather([self._while_portable(calls)])
                    yield _Sampled(next(iter(cases), None), calls[0], at)

    def _while_portable(self, calls: list[RecordedCall]) -> list[RecordedCall]:
        """Ends a case before a call that cannot be made again, since the later ones build on it."""
        own_class = self._backend.entry_name if self._backend.public_methods() else None
        for at, call in enumerate(calls):
            parts = nodes.walk(nodes.unpack(call["case"])) if own_class else ()
            # A copy of the target's own object has a layout that a rewrite is free to change.
            names = (n.tag[1] for n in parts if n.kind != "ref" and type(n.tag) is tuple)
            if not call["is_portable"] or own_class in names:
                return calls[:at]
        return calls

    def replayed(self, case_set: CaseSet, worker: WorkerProcess) -> ProgramCalls:
        """Makes the calls again, and keeps those that end as they did in the program."""
        usable = [each for each in self._sampled if each.recorded]
        cases = with_histories(case_set, worker, [each.case for each in self.cases], self.cases)
        jobs = [
            case_set.job(case, "time", RECORDED_SECONDS, 1 + self._is_quick(each))
            for each, case in zip(usable, cases)
        ]
        distinct = {job["case"]: job for job in jobs}
        reports = dict(zip(distinct, worker.trials(list(distinct.values()), losses=2)))
        found: dict[bytes, ProgramCall] = {}
        timed_seconds = 0.0
        for each, job in zip(usable, jobs):
            report, stratum = reports[job["case"]], self._strata[each.stratum]
            status, is_whole = report["status"], not each.first.get("is_cut")
            endings = ("raised", "crashed") if each.first.get("has_raised") else ("ok", "raised")
            if status not in endings:
                continue
            share = 1 / sum(other.stratum == each.stratum for other in self._sampled)
            timed_seconds += share * stratum.seconds * (status == "ok" and is_whole)
            earlier = found[job["case"]].weight if job["case"] in found else 0.0
            weight = earlier + share * stratum.calls
            found[job["case"]] = ProgramCall(job["case"], report["seconds"], status, weight)
        return self._summed(list(found.values()), timed_seconds)

    @property
    def totals(self) -> ProgramCalls:
        """What is known without making any call again."""
        return self._summed([], 0.0)

    def uncopied(self) -> list[tuple[Node, float]]:
        """Gives a call of each stratum whose calls cannot be copied, with their mean seconds."""
        calls = {each.stratum: each.first for each in self._sampled if not each.recorded}
        strata = self._strata
        return [
            (nodes.unpack(call["case"]), strata[at].seconds / strata[at].calls)
            for at, call in calls.items()
        ]

    def _is_quick(self, sampled: _Sampled) -> bool:
        stratum = self._strata[sampled.stratum]
        return stratum.seconds / stratum.calls < _TWICE_BELOW

    def _summed(self, cases: list[ProgramCall], timed_seconds: float) -> ProgramCalls:
        totals, seconds = self._totals, sum(each.seconds for each in self._strata)
        share = timed_seconds / seconds if seconds else 0.0
        if totals[program.LATER_CALLS]:
            # The case of a long-lived object is cut short, and then shows only how its life began.
            steps = sum(each.weight * len(each.case().items) for each in cases)
            share *= min(steps / totals[program.CALLS], totals[program.CALLS] / (steps or 1))
        queries = totals[program.QUERIES] / (totals[program.QUERY_CALLS] or 1)
        is_estimate = self._processes > program.FIXED_SEATS + program.SHARED_SEATS
        count = round(totals[program.CALLS])
        return ProgramCalls(cases, count, is_estimate, seconds, share, queries)


def seeds_among(case_set: CaseSet, worker: WorkerProcess, calls: list[ProgramCall]) -> list[Node]:
    """Picks a few small calls to vary: those that run new lines, and then some of each shape."""
    calls = list(map(_start_of, calls))
    light = [c for c in calls if c.seconds < _SEED_SECONDS and len(c.data) < _SEED_BYTES]
    if not light:
        cheapest = sorted(calls, key=lambda each: each.seconds)[:1]
        return [] if case_set.usual_seeds else [each.case() for each in cheapest]
    light.sort(key=lambda each: len(each.data))
    cases = {each.case(): each for each in light}
    quick = [case for case, each in cases.items() if each.seconds < _PROFILED_BELOW]
    jobs = [case_set.job(case, "profile", 1.0) for case in quick]
    novel: list[Node] = []
    run: set[int] = set()
    for case, report in zip(quick, line_hits.profiled(worker, jobs)):
        lines = line_hits.hits_of(report).keys()
        novel += [case] * (not lines <= run)
        run.update(lines)
    chosen, size, seconds = [], 0, 0.0
    for case in dict.fromkeys([*novel, *recordings.varied(list(cases))]):
        call = cases[case]
        if size + len(call.data) < _SEED_BYTES and seconds + call.seconds < _SEED_SECONDS:
            chosen.append(case)
            size, seconds = size + len(call.data), seconds + call.seconds
    return chosen[:_MOST_SEEDS]


def _start_of(call: ProgramCall) -> ProgramCall:
    """Keeps the first of an object's many calls."""
    case = call.case()
    if (steps := len(case.items)) <= _SEED_STEPS:
        return call
    del case.items[_SEED_STEPS:]
    return call._replace(data=nodes.pack(case), seconds=call.seconds * _SEED_STEPS / steps)
