"""Puts what the probe found about the original into words."""

from evolve_lsp.core import units
from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.text import one_line
from evolve_lsp.probes.protocol.commands import StudyResult

_MOST_PROFILE_LINES = 40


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
    return "\n".join([lead, *_workloads(findings), *_profile(findings)])


def _workloads(findings: StudyResult) -> list[str]:
    rows = [
        f"{units.duration(each['seconds'])} for {one_line(each['sketch'], 200)}, {each['origin']}:"
        f"\n    {one_line(each['call'], 600)}"
        for each in findings["workloads"]
    ]
    small = findings["small_call_seconds"]
    return [*rows, f"about {units.duration(small)} for a small call"] if small else rows


def _profile(findings: StudyResult) -> list[str]:
    total = sum(row["seconds"] for row in findings["profile"])
    if not total:
        return []
    costliest = sorted(findings["profile"], key=lambda row: -row["seconds"])[:_MOST_PROFILE_LINES]
    rows = [
        f"{row['seconds'] / total:4.0%} {row['hits']:>10,}  {row['text'][:160]}"
        for row in sorted(costliest, key=lambda row: row["line"])
    ]
    return ["", "Line profile of the original (share of the time, times run, line):", *rows]


def workload_page(findings: StudyResult) -> str:
    """Describes the timed inputs, for the page that is kept with the run."""
    return "\n".join(["What the original takes:", *_workloads(findings), *_profile(findings), ""])
