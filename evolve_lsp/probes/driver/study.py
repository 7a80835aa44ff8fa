"""Studies the original once: which recorded calls can be made again, and at what size to time."""

from __future__ import annotations

import math
import os
import time
from contextlib import ExitStack, suppress
from functools import cached_property

from ..inputs.rows import RowSchema
from ..protocol.commands import GeneratorSource, ProfileLine, StudyCommand, StudyResult
from ..protocol.recording import CallId
from ..protocol.worker import TableDescription, TrialJob
from ..values import nodes
from ..values.case_text import outline, show_case, sketch
from ..values.nodes import Node, atoms
from . import recordings, search, set_up, verdicts
from .backend import UNCHANGED, Backend
from .evidence import gather_evidence, reaches_target
from .examiner import Differs, Examiner
from .findings import ENDLESS, FINITE, CaseRecipe, CaseSet, Seed, StudyFindings, Workload
from .recordings import RecordedCase
from .search.input_search import THOROUGH, InputSearch
from .sizing import Sizing
from .steadiness import check_steadiness
from .worker_process import WorkerFailed, WorkerProcess

_RECORDED = "the tests' calls"
_DOCUMENTED = "the tests' and the documentation's calls"
_SEARCHED = "the tests' calls, and variations of them that do not raise"
_MOST_HELD, _MOST_DOCUMENTED = 3, 12
_RECORDED_SECONDS = 20.0
_USABLE = ("ok", "raised", "crashed")


def study(backend: Backend, command: StudyCommand) -> StudyResult:
    return _Study(backend, command).run()


class _Study:
    def __init__(self, backend: Backend, command: StudyCommand) -> None:
        self._backend = backend
        self._command = command
        self._findings = StudyFindings(backend.settings)
        self._hints = backend.hints()
        self._hash_seed = backend.hash_seed()
        self._tables: list[TableDescription] = []
        """The tables that the cases which were last admitted use."""
        self._obstacle = f"no test calls it, and its {backend.example_origin} give no call either"
        self._result: StudyResult = {
            "origin": _RECORDED,
            "is_recorded": True,
            "obstacle": None,
            "generator_problem": None,
            "is_steady": True,
            "is_measurable": False,
            "workloads": [],
            "small_call_seconds": None,
            "peak_bytes": None,
            "profile": [],
            "values": [],
        }

    def run(self) -> StudyResult:
        backend, findings = self._backend, self._findings
        backend.settings.watched = backend.watched_attributes(self._command["callers"])
        findings.callers = self._command["callers"]
        findings.expected_errors = set(self._hints.documented_errors)
        backend.settings.clock = _clock_when_recorded(backend.calls_folder)
        cases = self._recorded()
        unportable = [each for each in cases if not each.is_portable]
        self._study_cases(None, [each for each in cases if each.is_portable])
        if findings.timed is None or findings.timed.schema:
            unportable = cases  # They may need what the tests had set up around them.
        most_held = _MOST_HELD
        if not findings.case_sets and self._study_callers():
            most_held = 1
        is_recorded = self._result["origin"] in (_RECORDED, _DOCUMENTED, _SEARCHED)
        if backend.can_hold_tests and is_recorded and not backend.public_methods():
            richest = sorted(unportable, key=lambda each: -recordings.richness(each.case))
            for each in [one for one in richest if len(one.case.items) == 1][:most_held]:
                self._study_cases(each.call_id, [each])
        findings.save(backend)
        return {
            **self._result,
            "is_recorded": is_recorded,
            "obstacle": None if findings.case_sets else self._obstacle,
            "is_steady": findings.is_steady,
            "is_measurable": findings.timed is not None,
            "values": self._values(),
        }

    @cached_property
    def _documented(self) -> list[Node]:
        processes = self._backend.documented(self._command["callers"], self._hash_seed)
        portable = (each for each in recordings.gather(processes) if each.is_portable)
        direct = [each.by_history or each.case for each in portable]
        return sorted([*direct, *recordings.callers_in(processes)], key=nodes.pack)

    def _start_worker(self, held_at: CallId | None) -> WorkerProcess:
        return self._backend.start_worker("original", held_at, self._hash_seed, UNCHANGED)

    def _values(self) -> list[str]:
        cases = [seed.case() for each in self._findings.case_sets for seed in each.seeds]
        for evidence in (each.evidence for each in self._findings.case_sets):
            given = (each["case"] for each in evidence.values if each["origin"] != "type")
            cases += map(nodes.unpack, (*given, *evidence.callers))
        found = [*(atom for case in cases for atom in atoms(case)), *self._hints.constants]
        found += self._backend.learned
        found += (
            v for each in self._findings.case_sets if each.schema for v in each.schema.values()
        )
        found += (n.tag[1] for case in cases for n in nodes.walk(case) if n.kind == "printed")
        return sorted({_as_text(each) for each in found if each is not None})

    def _recorded(self) -> list[RecordedCase]:
        backend = self._backend
        cases = recordings.gather(processes := backend.recorded())
        if not cases:
            self._result["origin"] = f"calls from its {backend.example_origin}"
            try:
                backend.record_examples(self._hash_seed)
            except WorkerFailed as failure:
                self._obstacle = f"it {failure}"
            cases = recordings.gather(processes := backend.recorded())
        calls = [call for process in processes for call in process]
        threads = ({call.get("thread") for call in process} for process in processes)
        self._findings.is_threaded = any(len(each) > 2 for each in threads)
        for last in calls[-1:]:
            backend.settings.module = last["module"]
            backend.settings.import_path = last["import_path"]
        if cases:
            uncopyable = next(filter(None, (call["uncopyable"] for call in calls)), None)
            self._obstacle = "the calls that were recorded cannot be made again"
            self._obstacle += f", since they hold {uncopyable}" if uncopyable else ""
        direct = [case for each in cases for case in (each.case, each.by_history) if case]
        backend.interpret([*direct, *recordings.callers_in(processes)])
        return cases

    def _study_cases(self, held_at: CallId | None, recorded: list[RecordedCase]) -> None:
        generator = None if held_at else self._command["generator"]
        if not recorded and not generator:
            return
        cases = recordings.varied([each.case for each in recorded])
        try:
            with self._start_worker(held_at) as worker:
                case_set, entry = CaseSet(held_at, self._hints), worker.describe(None)
                self._findings.state_paths |= frozenset(entry["state_paths"])
                self._findings.defaults = entry["defaults"]
                case_set.forks_per_call = entry["forks_per_call"]
                if not held_at:
                    cases = _with_histories(case_set, worker, cases, recorded)
                histories = (each.by_history for each in recorded if each.by_history)
                further = [*(each for each in histories if each not in cases), *self._documented]
                self._admit(case_set, worker, cases)
                if not (case_set.usual_seeds or held_at):
                    self._admit_documented(case_set, worker)
                _add_rows(case_set, worker, self._tables)
                given = self._generated(case_set, worker, generator) if generator else []
                if all(seed.status == "crashed" for seed in case_set.seeds):
                    return
                case_set.constructible = _constructible(case_set, worker)
                with self._start_worker(held_at) as twin:
                    case_set.is_steady = check_steadiness(case_set, worker, twin)
                gather_evidence(self._backend, self._findings, case_set, worker, entry, further)
                if not (case_set.usual_seeds or held_at):
                    self._admit_searched(case_set, worker)
                if not self._sized_after_set_up(case_set, worker, given):
                    self._adopt(case_set, worker, self._workloads(case_set, worker, given))
        except WorkerFailed as failure:
            self._obstacle = f"it {failure}"

    def _study_callers(self) -> bool:
        """Compares through the callers, whose arguments may be copied if the target's cannot."""
        backend, findings = self._backend, self._findings
        if not recordings.callers_in(backend.recorded()):
            return False
        case_set = CaseSet(None, self._hints, is_indirect=True)
        with suppress(WorkerFailed), self._start_worker(None) as worker:
            entry = worker.describe(None)
            findings.state_paths |= frozenset(entry["state_paths"])
            gather_evidence(backend, findings, case_set, worker, entry, [])
            self._admit(case_set, worker, list(map(nodes.unpack, case_set.evidence.callers)))
            with self._start_worker(None) as twin:
                if case_set.usual_seeds and check_steadiness(case_set, worker, twin):
                    findings.case_sets.append(case_set)
        return bool(findings.case_sets)

    def _workloads(
        self, case_set: CaseSet, worker: WorkerProcess, given: list[Workload]
    ) -> list[Workload]:
        scaled, generator = Sizing(case_set, worker).scaled(), self._command["generator"]
        is_users = given and generator and generator["is_users"]
        # For a class, a workload only constructs, so the calls of its methods stay.
        return given if is_users and not self._backend.public_methods() else [*given, *scaled][:3]

    def _sized_after_set_up(
        self, case_set: CaseSet, cold: WorkerProcess, given: list[Workload]
    ) -> bool:
        """Sizes the workloads after a slow set-up, if there is one, and returns whether it did."""
        backend = self._backend
        applies = backend.can_time_first_call and backend.request["metric"] != "memory"
        if not (slow := applies and set_up.suspected_slow(case_set, cold)):
            return False
        with self._start_worker(None) as worker:
            if not set_up.keeps_invisibly(case_set, slow.job, cold, worker):
                return False
            again = [Sizing(case_set, worker).calibrate_generator(w.recipe) or w for w in given]
            workloads = self._workloads(case_set, worker, again)
            if not any(each.has_grown for each in workloads):
                return False
            made = [case_set.make(worker, each.recipe, each.factor, 0) for each in workloads]
            jobs = [case_set.job(c, "time", set_up.PATIENCE) for c in made if isinstance(c, Node)]
            if len(jobs) < len(made) or not set_up.leaves_no_state(worker, jobs):
                return False
            case_set.slow_set_up = slow
            self._adopt(case_set, worker, workloads)
        return True

    def _adopt(self, case_set: CaseSet, worker: WorkerProcess, workloads: list[Workload]) -> None:
        case_set.workloads = workloads
        self._findings.case_sets.append(case_set)
        # Only the tests' process has their rows.
        self._findings.case_sets.sort(key=lambda each: not (each.schema and each.held_at))
        self._findings.case_sets.sort(key=lambda each: not each.is_steady)
        if self._findings.timed is case_set:
            self._describe(case_set, worker)

    def _admit(self, case_set: CaseSet, worker: WorkerProcess, cases: list[Node]) -> None:
        """Keeps, as seeds, the cases that the original can be put through again."""
        case_set.take = _take(case_set, worker, cases)
        jobs = [case_set.job(case, "outcome", _RECORDED_SECONDS) for case in cases]
        reports = worker.trials([{**job, "lists_tables": True} for job in jobs], losses=2)
        self._tables = [table for report in reports for table in report.get("tables", ())]
        for job, report in zip(jobs, reports):
            if report["status"] in _USABLE:
                seconds = report["seconds"] + report.get("waited", 0.0)
                case_set.seeds.append(Seed(job["case"], seconds, report["status"]))
                self._findings.expected_errors.update(filter(None, [report["error"]]))
            elif report["status"] == "blocked":
                self._obstacle = f"it {report['error']}, which is not safe on generated inputs"
        source = self._backend.source("original")
        if case_set.seeds and source.is_nested:
            traced = worker.trials([{**job, "wants": "trace"} for job in jobs], losses=2)
            if not any(reaches_target(self._backend, report) for report in traced):
                self._obstacle = f"calling {source.entry_name} again does not reach it"
                case_set.seeds = []

    def _admit_documented(self, case_set: CaseSet, worker: WorkerProcess) -> None:
        """Adds the documentation's calls, since tests that only provoke errors give no work."""
        direct = list(filter(nodes.is_direct, self._documented))
        if case_set.seeds and (cases := recordings.varied(direct, _MOST_DOCUMENTED)):
            self._admit(case_set, worker, cases)
            if self._result["origin"] == _RECORDED:
                self._result["origin"] = _DOCUMENTED

    def _admit_searched(self, case_set: CaseSet, worker: WorkerProcess) -> None:
        with ExitStack() as stack, suppress(Differs):
            examiner = Examiner(self._backend, self._findings, case_set, stack)
            found = search.returning_cases(InputSearch(examiner, THOROUGH, None))
            if cases := recordings.varied(found, _MOST_DOCUMENTED):
                self._admit(case_set, worker, cases)
                case_set.forget_domain()
                self._result["origin"] = _SEARCHED

    def _generated(
        self, case_set: CaseSet, worker: WorkerProcess, generator: GeneratorSource
    ) -> list[Workload]:
        is_users, sizing = generator["is_users"], Sizing(case_set, worker)
        origin = "from the workload file" if is_users else "from the model's generator"
        recipe = CaseRecipe(None, source=generator["source"], origin=origin)
        found = sizing.calibrate_generator(recipe)
        if found is None or not (found.has_grown or is_users):
            self._result["generator_problem"] = sizing.problem.strip() or "its inputs do not grow"
            return []
        if not case_set.seeds:
            self._result["origin"] = "the workload's calls"
        if is_users or not case_set.seeds:
            small = (case_set.make(worker, recipe, min(n, found.factor), n) for n in (2, 4, 8))
            self._admit(case_set, worker, [case for case in small if isinstance(case, Node)])
        return [found]

    def _describe(self, case_set: CaseSet, worker: WorkerProcess) -> None:
        backend, result, name = self._backend, self._result, self._backend.entry_name
        made = [(w, case_set.make(worker, w.recipe, w.factor, 0)) for w in case_set.workloads]
        large = [(workload, case) for workload, case in made if isinstance(case, Node)]
        result["workloads"] = [
            {
                "call": show_case(case, name),
                "outline": outline(case, name),
                "sketch": sketch(case, name),
                "origin": workload.recipe.origin,
                "seconds": workload.seconds,
                "has_grown": workload.has_grown,
            }
            for workload, case in large
        ]
        usual = case_set.usual_seeds
        cases = [case for _, case in large] or [seed.case() for seed in usual[:3]]
        jobs = [case_set.job(seed.case(), "time", 1.0, 3) for seed in case_set.quick_seeds[:15]]
        warm = [each["seconds"] for each in worker.trials(jobs) if each["status"] == "ok"]
        times = sorted(warm or [seed.seconds for seed in usual])
        result["small_call_seconds"] = times[len(times) // 2] if times else None
        profiled = cases[:2] if self._command["wants_profile"] else []
        jobs = [case_set.job(case, "profile", 5.0) for case in profiled]
        result["profile"] = _profile(worker, jobs, backend.source("original").lines)
        if backend.can_measure_memory:
            weighed = cases if backend.request["metric"] == "memory" else []
            peaks = worker.trials([case_set.job(c, "memory", 5.0, 2) for c in weighed], losses=1)
            result["peak_bytes"] = max((each.get("peak_bytes", 0) for each in peaks), default=0)


def _clock_when_recorded(folder: str) -> tuple[float, float]:
    """Picks the instant just after the last recorded call, so that its times are still recent."""
    with os.scandir(folder) as files:
        recorded = max((each.stat().st_mtime for each in files), default=time.time())
    monotonic = time.monotonic() - (time.time() - recorded)
    return math.ceil(recorded) + 0.25, math.ceil(monotonic) + 0.25


def _profile(worker: WorkerProcess, jobs: list[TrialJob], texts: list[str]) -> list[ProfileLine]:
    totals: dict[int, ProfileLine] = {}
    for report in worker.trials(jobs, losses=1):
        for cost in report.get("profile", ()):
            line = cost["line"]
            total = totals.setdefault(line, ProfileLine(line=line, text="", hits=0, seconds=0.0))
            total["hits"] += cost["hits"]
            total["seconds"] += cost["seconds"]
    reached = sorted(line for line, total in totals.items() if total["hits"])
    return [{**totals[line], "text": texts[line - 1]} for line in reached]


def _as_text(atom: object) -> str:
    if isinstance(atom, bytes):
        return atom.decode(errors="replace")
    return hex(atom) if type(atom) is int and atom.bit_length() > 1000 else str(atom)


def _with_histories(
    case_set: CaseSet, worker: WorkerProcess, cases: list[Node], recorded: list[RecordedCase]
) -> list[Node]:
    """Has each case's `self` made by its own methods, where that gives just the same outcome."""
    others = {id(each.case): each.by_history for each in recorded if each.by_history}
    pairs = [(case, others[id(case)]) for case in cases if id(case) in others]
    jobs = [case_set.job(case, "outcome", 1.0) for pair in pairs for case in pair]
    reports = worker.trials(jobs, losses=2)
    same = {
        id(case): other
        for (case, other), first, second in zip(pairs, reports[::2], reports[1::2])
        if "outcome" in first and verdicts.agree(first, second)
    }
    return [same.get(id(case), case) for case in cases]


def _add_rows(case_set: CaseSet, worker: WorkerProcess, tables: list[TableDescription]) -> None:
    """Makes the tables' rows part of each seed, if the calls end just as they do without that."""
    if not tables:
        return
    schema, seeds = RowSchema(tables), case_set.seeds
    cases = [*(seed.case() for seed in seeds), *(schema.with_rows(seed.case()) for seed in seeds)]
    jobs = [case_set.job(case, "outcome", _RECORDED_SECONDS) for case in cases]
    reports = worker.trials(jobs, losses=2)
    if all(a["status"] == b["status"] for a, b in zip(reports, reports[len(seeds) :])):
        case_set.schema = schema
        case_set.seeds = [s._replace(data=j["case"]) for s, j in zip(seeds, jobs[len(seeds) :])]


def _constructible(case_set: CaseSet, worker: WorkerProcess) -> set[str]:
    cases = [seed.case() for seed in case_set.usual_seeds[:10]]
    classes = {n.class_name for case in cases for n in nodes.walk(case) if n.kind == "object"}
    jobs = [case_set.job(case, "outcome", 1.0) for case in cases] if classes else []
    invalid = worker.find_invalid_classes(jobs)
    return classes.difference(*(classes if each is None else each for each in invalid))


def _take(case_set: CaseSet, worker: WorkerProcess, cases: list[Node]) -> int:
    """Finds out how many items to read from an iterator that the original returns."""
    jobs = [case_set.job(case, "outcome", 1.0) for case in cases[:20]]
    jobs = [{**job, "take": ENDLESS} for job in jobs]
    long = [job for job, each in zip(jobs, worker.trials(jobs, losses=1)) if each.get("is_cut")]
    again = worker.trials([{**job, "take": FINITE, "seconds": 0.3} for job in long[:3]], losses=1)
    return ENDLESS if any(report.get("is_cut", True) for report in again) else FINITE
