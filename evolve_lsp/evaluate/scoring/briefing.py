"""Puts what the probe found about the original into words."""

from evolve_lsp.core import units
from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.text import one_line
from evolve_lsp.probes.protocol.commands import (
    ProfileLine,
    ProgramSummary,
    StudyResult,
    WorkloadSummary,
)

_MOST_PROFILE_LINES = 40
_MOST_LIBRARIES = 30
_WHOLE = 0.9


def runtime(tools: str, versions: dict[str, str]) -> str:
    """Names the interpreter or compiler, and the libraries that a rewrite may import."""
    named = [f"{name} {versions[name]}" for name in sorted(versions)]
    libraries = f", with {units.listed(named, _MOST_LIBRARIES)}" if named else ""
    return f"The code runs on {tools.partition(' (')[0]}{libraries}."


def summary(findings: StudyResult, metric: Metric) -> str:
    large = [(w["seconds"], w["sketch"]) for w in findings["workloads"] if w["has_grown"]]
    if metric is Metric.MEMORY:
        return f"a peak of {units.size(findings['peak_bytes'] or 0)} in one call"
    if large:
        seconds, call = max(large)
        return f"{units.duration(seconds)} for {one_line(call, 160)}"
    seconds = findings["small_call_seconds"] or findings["workloads"][0]["seconds"]
    return f"about {units.duration(seconds)} a call, on inputs that could not be made to cost more"


def lack_of_workload(findings: StudyResult) -> str:
    """Words the warning that comes before a model is asked for inputs that nothing else gave."""
    why = "larger inputs cost it no more, or make it fail"
    why = why if findings["is_measurable"] else findings["obstacle"] or "every recorded call raises"
    return (
        f"No workload was found ({why}), so the model is asked for one. "
        "A `workload` file or a `bench` command would settle it."
    )


def for_model(findings: StudyResult, metric: Metric) -> str:
    what = "peak memory" if metric is Metric.MEMORY else "time"
    lead = f"A rewrite is scored by its {what}, on new inputs like these. The original takes:"
    return "\n".join([lead, *_workloads(findings), *_profile(findings["profile"])])


def call_count(program: ProgramSummary) -> str:
    return units.count(program["calls"], "call") + " or so" * program["is_estimate"]


def partial_share(program: ProgramSummary) -> str:
    """A sentence to append if the calls that were made again leave out much of the time."""
    if program["timed_share"] >= _WHOLE:
        return ""
    return (
        f" They stand for {program['timed_share']:.0%} of its time in the program: other calls "
        "were too large, too long a sequence, or could not be made again."
    )


def beside_a_bench(findings: StudyResult) -> list[str]:
    """Describes the target's calls in the command that is timed, or else those of the tests."""
    program, lines = findings["program"], []
    if program:
        lines.append(f"One run of the command makes {call_count(program)} of the target.")
        if queries := program["queries_per_call"]:
            lines.append(f"SQL queries: about {round(queries, 1):,g} in each call.")
    if program and program["examples"]:
        cut = " Large arguments and long sequences may be cut short." * (
            program["timed_share"] < _WHOLE
        )
        lines += [
            f"Some of them follow, with the original's time.{cut}",
            *_calls(program["examples"]),
        ]
    if program and program["profile"]:
        return [*lines, *_profile(program["profile"], " in the command")]
    if findings["is_measurable"]:
        lead = f"On inputs made from {findings['origin']}, the original takes:"
        lines += [lead, *_workloads(findings), *_profile(findings["profile"])]
    return lines


def _calls(workloads: list[WorkloadSummary]) -> list[str]:
    return [
        f"{units.duration(each['seconds'])} for {one_line(each['sketch'], 200)}, {each['origin']}:"
        f"\n    {one_line(each['call'], 600)}"
        + f"\n    SQL queries: {each['queries']:,}"
        * bool(each["queries"])
        for each in workloads
    ]


def _workloads(findings: StudyResult) -> list[str]:
    rows, small = _calls(findings["workloads"]), findings["small_call_seconds"]
    return [*rows, f"about {units.duration(small)} for a small call"] if small else rows


def _profile(profile: list[ProfileLine], where: str = "") -> list[str]:
    total = sum(row["seconds"] for row in profile)
    if not total:
        return []
    costliest = sorted(profile, key=lambda row: -row["seconds"])[:_MOST_PROFILE_LINES]
    rows = [
        f"{row['seconds'] / total:4.0%} {row['hits']:>10,}  {row['text'][:160]}"
        for row in sorted(costliest, key=lambda row: row["line"])
    ]
    return ["", f"Line profile of the original{where} (share of the time, times run, line):", *rows]


def workload_page(findings: StudyResult) -> str:
    """Describes the timed inputs, for the page that is kept with the run."""
    if findings["program"]:
        return "\n".join([*beside_a_bench(findings), ""])
    profile = _profile(findings["profile"])
    return "\n".join(["What the original takes:", *_workloads(findings), *profile, ""])
