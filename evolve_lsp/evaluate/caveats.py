"""Words what the tests and the study of the original leave unchecked."""

from collections.abc import Iterator

from evolve_lsp.core.errors import BadInput, Uncheckable
from evolve_lsp.core.generators import generator_form
from evolve_lsp.core.profiles import percent
from evolve_lsp.core.text import one_line
from evolve_lsp.evaluate.probe import Probe

_WORTH_A_CACHE = 0.6


def unguarded(untested: str, unchecked: str, obstacle: str | None) -> Uncheckable:
    lead = f"{untested}, and {unchecked}, so a wrong rewrite"
    if obstacle:
        return Uncheckable(
            f"{lead} might go unnoticed. Name another command with `test`, or go on with "
            f"`allow-untested`, which still runs the tests. {obstacle}"
        )
    return Uncheckable(
        f"{lead} would go unnoticed. Add a test that calls it, name the command with `test`, "
        "or go on at your own risk with `allow-untested`."
    )


def of_untested(untested: str, obstacle: str | None) -> str:
    if obstacle:
        return f"{untested}. {one_line(obstacle, 400)}"
    return f"{untested}, so the tests say nothing about a rewrite."


def of_study(probe: Probe, *, is_called_by_tests: bool) -> Iterator[str]:
    """Yields what a result must repeat."""
    findings, name = probe.findings, probe.scope.target.name
    if is_called_by_tests and not (findings["is_recorded"] or findings["obstacle"]):
        yield f"The tests call {name}, but none of those calls could be recorded."
    if findings["has_cut_arguments"]:
        yield (
            "A test passes more than 400,000 values, or megabytes of text. The comparison and the "
            "timing start from at most 2,000 entries of each collection, and 20,000 characters of "
            "each text."
        )


def check_users_workload(probe: Probe) -> None:
    findings, target = probe.findings, probe.scope.target
    if problem := findings["generator_problem"] or findings["obstacle"]:
        raise BadInput(
            f"The workload cannot be used: {problem}. Its make_inputs(rng, size) must return "
            f"{generator_form(target.language).returns} for a call of {target.name}."
        )


def warnings_of_study(probe: Probe) -> Iterator[str]:
    findings, name = probe.findings, probe.scope.target.name
    if problem := findings["generator_problem"]:
        yield f"The model's input generator is not used: {one_line(problem, 200)}."
    repeated = findings["program"]["repeated_share"] if findings["program"] else 0.0
    if repeated >= _WORTH_A_CACHE and findings["is_steady"] and not probe.allowances.cache:
        yield (
            f"About {percent(repeated)} of the time of {name} goes to calls whose arguments it has "
            "had before. If a cache may be the fix, give `allow-cache`."
        )
