"""Whether a suite scores a target, and the job that it makes of it."""

from dataclasses import replace
from pathlib import Path

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.goals import suited_goal
from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.records import Job
from evolve_lsp.core.target import Target
from evolve_lsp.evaluate.suites import messages
from evolve_lsp.evaluate.suites.file import Suite, read_suite
from evolve_lsp.settings.model import Settings
from evolve_lsp.syntax.languages import for_path, is_prose, unsupported
from evolve_lsp.syntax.regions import BODY

_OTHER_SCORES = ("eval", "bench", "metric", "workload")


def suite_for(target: Target, settings: Settings, is_named: bool) -> Suite | None:
    """Returns the suite that scores a target: for code, only one that `is_named` for this run."""
    if is_named and target.kind != "block":
        raise BadInput(
            f"`suite` scores a text, and {target.name} is a {target.kind}. Name a text file, or "
            "mark the lines of the prompt with EVOLVE-BLOCK-START and EVOLVE-BLOCK-END."
        )
    if settings.suite and (is_named or (target.kind == "block" and not for_path(target.path))):
        suite = read_suite(Path(settings.suite))
        unused = [name for name in _OTHER_SCORES if getattr(settings, name)]
        told = [f"`{name}` has no effect, since the suite gives the score." for name in unused]
        warnings = (*suite.warnings, *told, *messages.on_size(suite))
        return replace(suite, timeout=settings.timeout or suite.timeout, warnings=warnings)
    if target.name == BODY and not (settings.eval or settings.bench or settings.metric):
        path = target.path
        lack = f"Nothing scores {path}." if is_prose(path) else unsupported(path)
        raise BadInput(f"{lack} To evolve it as a text, name a file of tasks with `suite`.")
    return None


def suite_job(suite: Suite, target: Target, settings: Settings, root: Path) -> Job:
    goal, file = suited_goal(settings.goal, target, Metric.SUITE), place_of(suite.file, root)
    trial = suite.method.shown
    return Job(goal, Metric.SUITE, settings.test, suite=file, trial=trial, trials=suite.digest)


def place_of(path: Path, root: Path) -> str:
    """Returns the path relative to the workspace, or absolute if it lies outside."""
    path = path.resolve()
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
