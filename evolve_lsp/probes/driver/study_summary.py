"""What the study tells the product about the original's inputs and their cost."""

from __future__ import annotations

from ..inputs.hints import Hints
from ..protocol.commands import ProfileLine, ProgramSummary, StudyResult, WorkloadSummary
from ..protocol.worker import LineCost
from ..values import nodes
from ..values.case_text import outline, show_case, sketch
from ..values.nodes import Node, atoms
from .backend import Backend
from .findings import CaseSet, ProgramCalls, StudyFindings
from .line_hits import looped
from .program_sample import ProgramSample
from .program_timing import picked
from .worker_process import WorkerProcess

_MOST_EXAMPLES, _MOST_OF_IT = 4, 0.8
_TRIAL_SECONDS, _MEMO_FACTOR = 5e-6, 10


def values_used(backend: Backend, findings: StudyFindings, hints: Hints) -> list[str]:
    """Lists all that inputs are made from."""
    cases = [seed.case() for each in findings.case_sets for seed in each.seeds]
    programs = (each.program for each in findings.case_sets if each.program)
    cases += (call.case() for each in programs for call in each.cases)
    for evidence in (each.evidence for each in findings.case_sets):
        given = (each["case"] for each in evidence.values if each["origin"] != "type")
        cases += map(nodes.unpack, (*given, *evidence.callers))
    found = [*(atom for case in cases for atom in atoms(case)), *hints.constants]
    found += backend.learned
    found += (v for each in findings.case_sets if each.schema for v in each.schema.values())
    found += (n.tag[1] for case in cases for n in nodes.walk(case) if n.kind == "printed")
    return sorted({_as_text(each) for each in found if each is not None})


def add_costs(
    result: StudyResult,
    backend: Backend,
    case_set: CaseSet,
    worker: WorkerProcess,
    wants_profile: bool,
) -> None:
    """Describes the workloads, and what the original takes on them."""
    scored = (each for each in case_set.workloads if each.is_scored)
    made = [(w, case_set.make(worker, w.recipe, w.factor, 0)) for w in scored]
    large = [(workload, case) for workload, case in made if isinstance(case, Node)]
    result["workloads"] = [
        _described(backend, case, each.recipe.origin, each.seconds, each.has_grown)
        for each, case in large
    ]
    if case_set.schema:
        runs = [case_set.job(case, "outcome", 5.0) for _, case in large]
        for summary, report in zip(result["workloads"], worker.trials(runs, losses=1)):
            summary["queries"] = report.get("queries", 0)
    usual = case_set.usual_seeds
    result["lacks_workload"] = not case_set.has_grown and any(looped(seed.hits) for seed in usual)
    cases = [case for _, case in large] or [seed.case() for seed in case_set.working_seeds[:3]]
    jobs = [case_set.job(seed.case(), "time", 1.0, 3) for seed in case_set.quick_working_seeds[:15]]
    warm = [each["seconds"] for each in worker.trials(jobs) if each["status"] == "ok"]
    times = sorted(warm or [seed.seconds for seed in usual])
    result["small_call_seconds"] = times[len(times) // 2] if times else None
    profiled = cases[:2] if wants_profile else []
    result["profile"] = _profile(backend, case_set, worker, [(case, 1.0) for case in profiled])
    if backend.can_measure_memory:
        weighed = cases if backend.request["metric"] == "memory" else []
        peaks = worker.trials([case_set.job(c, "memory", 5.0, 2) for c in weighed], losses=1)
        result["peak_bytes"] = max((each.get("peak_bytes", 0) for each in peaks), default=0)


def program_summary(
    backend: Backend,
    case_set: CaseSet,
    worker: WorkerProcess,
    program: ProgramCalls,
    wants_profile: bool,
) -> ProgramSummary:
    costliest = sorted(program.cases, key=lambda each: -each.weight * each.seconds)
    calls = picked(program.cases, backend.most_timed_calls) or costliest[:1]
    shown = calls[:: max(1, -(-len(calls) // _MOST_EXAMPLES))]
    # A memo spared the program most of what a call does alone.
    alone = sum(each.weight * (each.seconds - _TRIAL_SECONDS) for each in calls)
    is_profiled = wants_profile and alone < _MEMO_FACTOR * program.seconds
    profiled = [(each.case(), each.weight) for each in calls if is_profiled]
    return {
        **program.summary(),
        "examples": [_described(backend, c.case(), "from the program", c.seconds) for c in shown],
        "profile": _profile(backend, case_set, worker, profiled),
    }


def completed(
    backend: Backend, sample: ProgramSample, replayed: ProgramSummary | None
) -> ProgramSummary | None:
    """Adds what the program itself showed of the calls that could not be made again."""
    summary = replayed or sample.totals.summary()
    if sample.live_profile and summary["timed_share"] < _MOST_OF_IT:
        summary["profile"] = _with_texts(backend, [(sample.live_profile, 1.0)])
    for case, seconds in sample.uncopied()[: _MOST_EXAMPLES - len(summary["examples"])]:
        example = _described(backend, case, "from the program", seconds)
        # Its values are not among those that are checked for being private.
        summary["examples"].append({**example, "call": example["outline"]})
    return summary if summary["calls"] else None


def _described(
    backend: Backend, case: Node, origin: str, seconds: float, has_grown: bool = False
) -> WorkloadSummary:
    name = backend.entry_name
    return {
        "call": show_case(case, name),
        "outline": outline(case, name),
        "sketch": sketch(case, name),
        "origin": origin,
        "seconds": seconds,
        "has_grown": has_grown,
        "queries": 0,
    }


def _profile(
    backend: Backend, case_set: CaseSet, worker: WorkerProcess, cases: list[tuple[Node, float]]
) -> list[ProfileLine]:
    """Adds up the profiles of the cases, each as many times as its weight says."""
    reports = worker.trials([case_set.job(case, "profile", 5.0) for case, _ in cases], losses=1)
    profiles = [(each.get("profile", []), weight) for each, (_, weight) in zip(reports, cases)]
    return _with_texts(backend, profiles)


def _with_texts(
    backend: Backend, profiles: list[tuple[list[LineCost], float]]
) -> list[ProfileLine]:
    texts = backend.source("original").lines
    totals: dict[int, ProfileLine] = {}
    for costs, weight in profiles:
        for cost in costs:
            line = cost["line"]
            total = totals.setdefault(line, ProfileLine(line=line, text="", hits=0, seconds=0.0))
            total["hits"] += round(max(1.0, weight) * cost["hits"])
            total["seconds"] += weight * cost["seconds"]
    reached = sorted(line for line, total in totals.items() if total["hits"])
    return [{**totals[line], "text": texts[line - 1]} for line in reached]


def _as_text(atom: object) -> str:
    if isinstance(atom, bytes):
        return atom.decode(errors="replace")
    return hex(atom) if type(atom) is int and atom.bit_length() > 1000 else str(atom)
