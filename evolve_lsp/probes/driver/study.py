"""Studies the original once: which recorded calls can be made again, and at what size to time."""

from __future__ import annotations

import math
import os
import time
from contextlib import ExitStack, suppress
from functools import cached_property

from ..protocol.commands import GeneratorSource, StudyCommand, StudyResult
from ..protocol.recording import CallId
from ..protocol.worker import TableDescription
from ..values import nodes
from ..values.nodes import Node
from . import line_hits, recordings, search, set_up
from .backend import UNCHANGED, Backend
from .evidence import gather_evidence, reaches_target
from .examiner import Differs, Examiner
from .findings import USERS_WORKLOAD, CaseRecipe, CaseSet, Seed, StudyFindings, Workload
from .program_sample import ProgramSample, seeds_among
from .recordings import RecordedCase
from .replaying import (
    RECORDED_SECONDS,
    add_rows,
    constructible_classes,
    items_to_take,
    with_histories,
)
from .search.input_search import THOROUGH, InputSearch
from .sizing import Sizing
from .steadiness import check_steadiness
from .study_summary import add_costs, completed, program_summary, values_used
from .worker_process import WorkerFailed, WorkerProcess
from .workload_choice import WorkloadChoice

_RECORDED = "the tests' calls"
_DOCUMENTED = "the tests' and the documentation's calls"
_SEARCHED = "the tests' calls, and variations of them that do not raise"
_PROGRAM = "the program's calls"
_MOST_HELD, _MOST_DOCUMENTED = 3, 12
_USABLE = ("ok", "raised", "crashed")


def study(backend: Backend, command: StudyCommand) -> StudyResult:
    return _Study(backend, command).run()


class _Study:
    def __init__(self, backend: Backend, command: StudyCommand) -> None:
        self._backend = backend
        self._command = command
        self._findings = StudyFindings(backend.settings)
        name = backend.entry_name.rpartition(".")[2]
        self._hints = backend.hints()._replace(is_private=name[0] in "_#" and name[-2:] != "__")
        self._hash_seed = backend.hash_seed()
        self._program = ProgramSample(backend)
        self._has_own_seeds = False
        """Whether a call that is not the program's returns in a process of its own."""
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
            "lacks_workload": False,
            "wants_generator": False,
            "has_cut_arguments": False,
            "workloads": [],
            "small_call_seconds": None,
            "peak_bytes": None,
            "profile": [],
            "program": None,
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
        if findings.timed is None or findings.timed.schema or not self._has_own_seeds:
            unportable = cases  # They may need what the tests had set up around them.
        has_callers = not (findings.case_sets and self._has_own_seeds) and self._study_callers()
        is_recorded = self._result["origin"] in (_RECORDED, _DOCUMENTED, _SEARCHED)
        if backend.can_hold_tests and is_recorded and not backend.public_methods():
            richest = sorted(unportable, key=lambda each: -recordings.richness(each.case))
            for each in [one for one in richest if len(one.case.items) == 1][:_MOST_HELD]:
                self._study_cases(each.call_id, [each])
                if has_callers and findings.timed:
                    break
        first = self._program.first
        if first and not (findings.case_sets or backend.public_methods()):
            self._study_cases(first.call_id, [first])
            if findings.case_sets:
                self._result["origin"], is_recorded = _PROGRAM, True
        if any(each.program and each.program.cases for each in findings.case_sets):
            self._result["origin"] = _with_program(self._result["origin"], bool(cases))
            is_recorded = True
        findings.save(backend)
        timed = findings.timed
        # A generator can give neither a database's rows nor objects that only the tests have.
        is_complete = timed and (timed.schema or (timed.held_at and timed.has_grown))
        return {
            **self._result,
            "program": completed(backend, self._program, self._result["program"]),
            "is_recorded": is_recorded,
            "obstacle": None if findings.case_sets else self._obstacle,
            "is_steady": findings.is_steady,
            "is_measurable": timed is not None,
            "wants_generator": not is_complete,
            "generator_problem": self._generator_problem(),
            "values": values_used(backend, findings, self._hints),
        }

    def _generator_problem(self) -> str | None:
        """Says why the timed inputs lack the generator's, if one was given."""
        timed = self._findings.timed
        if (timed and timed.has_generator) or not self._command["generator"]:
            return None
        return self._result["generator_problem"] or (
            self._obstacle if not timed else "its inputs cannot be used in the tests' process"
        )

    @cached_property
    def _documented(self) -> list[Node]:
        processes = self._backend.documented(self._command["callers"], self._hash_seed)
        portable = (each for each in recordings.gather(processes) if each.is_portable)
        direct = [each.by_history or each.case for each in portable]
        return sorted([*direct, *recordings.callers_in(processes)], key=nodes.pack)

    def _start_worker(self, held_at: CallId | None) -> WorkerProcess:
        return self._backend.start_worker("original", held_at, self._hash_seed, UNCHANGED)

    def _recorded(self) -> list[RecordedCase]:
        backend = self._backend
        cases = recordings.gather(processes := backend.recorded())
        if not (cases or self._program.cases):
            self._result["origin"] = f"calls from its {backend.example_origin}"
            try:
                backend.record_examples(self._hash_seed)
            except WorkerFailed as failure:
                self._obstacle = f"it {failure}"
            cases = recordings.gather(processes := backend.recorded())
        calls = [call for process in processes for call in process]
        threads = ({call.get("thread") for call in process} for process in processes)
        self._findings.is_threaded = any(len(each) > 2 for each in threads)
        self._result["has_cut_arguments"] = any(call.get("is_cut") for call in calls)
        for last in calls[-1:]:
            backend.settings.module = last["module"]
            backend.settings.import_path = last["import_path"]
        for call in self._program.calls[:1]:
            settings = backend.settings
            settings.module = settings.module or call["module"]
            settings.import_path = [*dict.fromkeys([*settings.import_path, *call["import_path"]])]
        if cases or self._program.calls:
            calls += self._program.calls
            uncopyable = next(filter(None, (call["uncopyable"] for call in calls)), None)
            self._obstacle = "the calls that were recorded cannot be made again"
            self._obstacle += f", since they hold {uncopyable}" if uncopyable else ""
        every = (*cases, *self._program.cases)
        direct = [case for each in every for case in (each.case, each.by_history) if case]
        backend.interpret([*direct, *recordings.callers_in(processes)])
        return cases

    def _study_cases(self, held_at: CallId | None, recorded: list[RecordedCase]) -> None:
        timed = self._findings.timed
        # Only in the tests' process do a generator's arguments meet the database's rows.
        is_used = timed and timed.has_generator and not timed.schema
        generator = None if is_used else self._command["generator"]
        if not (recorded or generator or (self._program.cases and not held_at)):
            return
        cases = recordings.varied([each.case for each in recorded])
        try:
            with self._start_worker(held_at) as worker:
                case_set, entry = CaseSet(held_at, self._hints), worker.describe(None)
                self._findings.state_paths |= frozenset(entry["state_paths"])
                self._findings.defaults = entry["defaults"]
                case_set.forks_per_call = entry["forks_per_call"]
                if not held_at:
                    cases = with_histories(case_set, worker, cases, recorded)
                histories = (each.by_history for each in recorded if each.by_history)
                further = [*(each for each in histories if each not in cases), *self._documented]
                self._admit(case_set, worker, cases)
                if not (case_set.usual_seeds or held_at):
                    self._admit_documented(case_set, worker)
                if not held_at:
                    self._admit_program(case_set, worker)
                add_rows(case_set, worker, self._tables)
                if case_set.schema:
                    case_set.program = None  # Its calls lack the rows, and serve only as seeds.
                given = self._generated(case_set, worker, generator) if generator else []
                if all(seed.status == "crashed" for seed in case_set.seeds):
                    return
                case_set.constructible = constructible_classes(case_set, worker)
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
        scaled = WorkloadChoice(case_set, worker, self._backend.family_of).workloads()
        is_users = any(each.recipe.origin == USERS_WORKLOAD for each in given)
        # For a class, a workload only constructs, so the calls of its methods stay.
        if is_users and not self._backend.public_methods():
            case_set.recipes, case_set.other_shapes = [], []
            return given
        if given and not is_users and not _runs_loops(case_set, worker, given[0], scaled):
            self._result["generator_problem"] = "its inputs do not run the function's loops"
            return scaled
        return [*given, *(each for each in scaled if each.has_grown or not given)][:3]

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
            add_costs(self._result, self._backend, case_set, worker, self._command["wants_profile"])

    def _admit(self, case_set: CaseSet, worker: WorkerProcess, cases: list[Node]) -> None:
        """Keeps, as seeds, the cases that the original can be put through again."""
        if not (cases := self._fit_for_both(cases)):
            return
        case_set.take = items_to_take(case_set, worker, cases)
        jobs = [case_set.job(case, "outcome", RECORDED_SECONDS) for case in cases]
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

    def _fit_for_both(self, cases: list[Node]) -> list[Node]:
        fit = list(filter(self._backend.suits_both, cases))
        if cases and not fit:
            self._obstacle = "its recorded arguments are objects whose attributes have changed"
        return fit

    def _admit_program(self, case_set: CaseSet, worker: WorkerProcess) -> None:
        """Keeps the program's calls that can be made again, and a few of them as seeds."""
        has_seeds = any(seed.status != "crashed" for seed in case_set.seeds)
        self._has_own_seeds = has_seeds or not self._program.cases
        if not self._program.cases:
            return
        if not case_set.seeds:
            case_set.take = items_to_take(
                case_set, worker, [c.case for c in self._program.cases[:1]]
            )
        case_set.program = program = self._program.replayed(case_set, worker)
        known = {seed.data for seed in case_set.seeds}
        chosen = seeds_among(case_set, worker, program.cases)
        if seeds := [case for case in chosen if nodes.pack(case) not in known]:
            take, tables = case_set.take, self._tables
            self._admit(case_set, worker, seeds)
            case_set.take, self._tables = min(take, case_set.take), tables or self._tables
        wants_profile = self._command["wants_profile"]
        self._result["program"] = program_summary(
            self._backend, case_set, worker, program, wants_profile
        )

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
        origin = USERS_WORKLOAD if is_users else "from the model's generator"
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


def _with_program(origin: str, has_others: bool) -> str:
    if not has_others:
        return _PROGRAM
    return (
        "the program's and the tests' calls" if origin == _RECORDED else f"{_PROGRAM} and {origin}"
    )


def _runs_loops(
    case_set: CaseSet, worker: WorkerProcess, generated: Workload, scaled: list[Workload]
) -> bool:
    """Whether a generator's input repeats some line that the tests' calls, scaled up, repeat."""
    repeated = {line for each in scaled for line in each.recipe.repeated}
    case = case_set.make(worker, generated.recipe, generated.factor, 0)
    if not (repeated and isinstance(case, Node)):
        return True
    [report] = line_hits.profiled(worker, [case_set.job(case, "profile", 1.0)])
    looped = line_hits.looped(line_hits.hits_of(report))
    return report["status"] == "timeout" or bool(repeated & looped)


def _clock_when_recorded(folder: str) -> tuple[float, float]:
    """Picks the instant just after the last recorded call, so that its times are still recent."""
    with os.scandir(folder) as files:
        recorded = max((each.stat().st_mtime for each in files), default=time.time())
    monotonic = time.monotonic() - (time.time() - recorded)
    return math.ceil(recorded) + 0.25, math.ceil(monotonic) + 0.25
