"""Which target a cursor means, and which texts are worth offering to evolve."""

import re
from dataclasses import replace
from pathlib import Path

from evolve_lsp.app.runs.plan import Plan
from evolve_lsp.app.runs.request import RunRequest, Start, inherited
from evolve_lsp.app.task_formats import read_task
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import check_size
from evolve_lsp.core.target import Target
from evolve_lsp.lsp.arguments import StartArgument
from evolve_lsp.lsp.documents import Buffer
from evolve_lsp.lsp.folders import ProjectFolder
from evolve_lsp.settings.layers import resolve
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.syntax import markers, regions
from evolve_lsp.syntax.languages import for_path, is_prose, unsupported

_SUITE_FILE = "suite.toml"
_FOR_AGENTS = re.compile(
    r"(?:^|/)(?:skill|agents|claude|gemini)\.md$|\.mdc$|(?:^|/)prompts/"
    r"|(?<![a-z])(?:prompt|instructions)(?![a-z])[^/]*$",
    re.IGNORECASE,
)
_FOR_PEOPLE = re.compile(
    r"^docs?/|(?:^|/)(?:readme|change(?:log|s)|history|news|licen[cs]e|notice|contributing|authors"
    r"|security|code_of_conduct|todo|requirements|constraints)(?![a-z])[^/]*$",
    re.IGNORECASE,
)


def target_of(document: Buffer, argument: StartArgument) -> Target:
    """Returns the target that the cursor means. Its path is the bare file name."""
    name, text = document.file.name, document.text
    check_size(document.file, len(text))
    has_grammar, has_suite = bool(for_path(name)), bool(argument.settings.get("suite"))
    found = None if argument.block else document.target_at(argument.position)
    if found and found.kind != "block":
        return found
    marked = markers.marked_target(name, text, as_prose=has_suite)
    if marked and (found or argument.block or not has_grammar):
        return marked
    if argument.block:
        raise BadInput(
            f"{name} has no marked block. Put comments that say {markers.START} and {markers.END} "
            "round the lines to evolve."
        )
    if is_prose(name) or (has_suite and not has_grammar):
        return regions.prose_target(name, text)
    if not has_grammar:
        raise BadInput(unsupported(name))
    block = f", and outside the marked lines {marked.lines[0]}-{marked.lines[1]}" if marked else ""
    raise BadInput(
        f"Line {argument.position.line + 1} of {name} is outside any function or class{block}. "
        "Put the cursor inside one."
    )


def is_worth_offering(project: ProjectFolder, file: Path) -> bool:
    """Whether a text with no markers looks like an agent's instructions, and not like a README."""
    path = file.relative_to(project.root).as_posix()
    if _FOR_PEOPLE.search(path):
        return False
    return bool(project.suite or _FOR_AGENTS.search(path)) or file.with_name(_SUITE_FILE).is_file()


def plan_at(snapshot: Snapshot, target: Target, given: RawSettings, start: Start) -> Plan:
    return RunRequest(with_task(snapshot, target, given, start), target, given, start).plan()


def with_task(snapshot: Snapshot, target: Target, given: RawSettings, start: Start) -> Snapshot:
    """Adds the task whose seed holds the block, unless the user has named another score."""
    root = snapshot.root
    layers = given.layers(root)
    if target.kind == "block" and not inherited(root, target, given, start):
        settings = resolve(root, layers).settings
        # A configured `eval` is there for the project's code, and says nothing of a text.
        has_own_score = any(map(given.arguments.get, ("eval", "bench", "metric")))
        if target.name == regions.BODY and not (has_own_score or settings.suite):
            raise _no_suite(target.path, root)
        is_scored = settings.eval or settings.bench or settings.metric
        is_named = given.arguments.get("test") or given.arguments.get("suite")
        if not (is_scored or is_named) and _is_seed(root / target.path):
            snapshot = replace(snapshot, task=(root / target.path).parent)
    return snapshot


def _is_seed(file: Path) -> bool:
    try:
        return read_task(file.parent).seed == file
    except BadInput:
        return False


def _no_suite(path: str, root: Path) -> BadInput:
    beside = Path(path).with_name(_SUITE_FILE)
    example = beside.as_posix() if (root / beside).is_file() else _SUITE_FILE
    return BadInput(
        f"{path} is not in a supported language, and to evolve it as a text needs a suite of "
        f'tasks. Name one with `suite = "{example}"` in evolve.toml, or with the editor\'s setting '
        "`suite`. docs/suites.md shows how to write one."
    )
