"""Runs evaluations on this machine: each in a new process, in a copy that is then restored."""

import json
import marshal
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from pathspec.patterns.gitwildmatch import GitWildMatchPattern

from evolve_lsp.core import process
from evolve_lsp.core.events import Emit, Warned, Working
from evolve_lsp.core.snapshot import CACHE_FOLDERS, Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.evaluate.eval_output import NoScore
from evolve_lsp.evaluate.lab import Lab, LabOptions, open_lab
from evolve_lsp.evaluate.sandbox import REMEDY
from evolve_lsp.evaluate.tasks.assignment import Assignment, Format, Outcome, Recipe
from evolve_lsp.evaluate.tasks.reading import RESULT_BYTES, read_outcome, read_table
from evolve_lsp.evaluate.tasks.toolchain import TaskToolchain

# Tools that fail, or complain on every run, if their cache in the home folder is read-only.
_CACHE_VARIABLES = ("GOCACHE", "MPLCONFIGDIR", "NUMBA_CACHE_DIR")
_MARSHAL_VERSION = 4


class LocalRunner:
    def __init__(self, lab: Lab, python: str) -> None:
        self._lab = lab
        self._python = python
        self.tools = lab.tools
        self.digest = lab.digest
        self.remedy = REMEDY if lab.sandbox else ""

    async def run(self, assignment: Assignment) -> Outcome:
        lab, recipe = self._lab, assignment.recipe
        folder, root = lab.exchange("task"), lab.root_of(lab.candidate)
        token = secrets.token_hex(16)
        program = _lay_out(folder, root, assignment, token)
        variables = {"PYTHONHASHSEED": str(assignment.hash_seed), "PWD": str(root / recipe.folder)}
        if lab.sandbox:
            variables |= {name: str(lab.candidate.temp / name) for name in _CACHE_VARIABLES}
            # Merely importing `shinka` makes a folder there.
            lab.sandbox.stand_in_home(home := lab.candidate.temp / "home")
            variables["HOME"] = str(home)
        argv = [self._python, str(folder / "evaluation.py"), str(folder / "request")]
        within = process.Limits(assignment.seconds, kept_output=RESULT_BYTES)
        done = await lab.run(lab.candidate, argv, within, variables)
        report = None
        with suppress(NoScore):
            report = read_table(folder / "report.json")
        if report is not None and report.get("token") != token:
            report = None
        outcome = read_outcome(assignment, done, report, program.parent)

        def shortened(text: str) -> str:
            return text.replace(f"{program.parent}/", "").replace(f"{root}/", "")

        texts = (outcome.error, outcome.feedback, outcome.output)
        error, feedback, output = map(shortened, texts)
        return replace(outcome, error=error, feedback=feedback, output=output)


def _lay_out(folder: Path, root: Path, assignment: Assignment, token: str) -> Path:
    """Returns the program's file. The seed stays where it is, since evaluators compare with it."""
    recipe = assignment.recipe
    stem = "main" if recipe.format is Format.SHINKA else "candidate_program"
    program = folder / "results" / f"{stem}{recipe.suffix}"
    arguments = {
        Format.CLAUDE_EVOLVE: ["--program_path", str(program)],
        Format.SHINKA: ["--program_path", str(program), "--results_dir", str(program.parent)],
        Format.OPENEVOLVE: [],
    }
    stray = root / recipe.folder / "metrics.json"
    results = {
        Format.CLAUDE_EVOLVE: [program.with_name("metrics.json"), stray],
        Format.SHINKA: [program.with_name("metrics.json"), program.with_name("correct.json")],
        Format.OPENEVOLVE: [],
    }
    request = {
        "program": str(program),
        "evaluator": str(root / recipe.evaluator),
        "folder": str(root / recipe.folder),
        "arguments": [*arguments[recipe.format], *recipe.arguments],
        "is_imported": recipe.format is Format.OPENEVOLVE,
        "thresholds": recipe.thresholds,
        "keywords": json.loads(recipe.keywords),
        "features": recipe.features,
        "stray": str(stray) if recipe.format is Format.CLAUDE_EVOLVE else "",
        "results": [str(file) for file in results[recipe.format]],
        "may_print": recipe.format is Format.CLAUDE_EVOLVE,
        "report": str(folder / "report.json"),
        "token": token,
    }
    files = {
        program: assignment.program,
        folder / "request": marshal.dumps(request, _MARSHAL_VERSION),
        folder / "evaluation.py": _probe("evaluation.py"),
        folder / "authorship.py": _probe("authorship.py"),
    }
    if recipe.format is Format.OPENEVOLVE:
        package = folder / "stand_in/openevolve"
        files[package / "__init__.py"] = b"from .evaluation_result import EvaluationResult\n"
        files[package / "evaluation_result.py"] = _probe("evaluation_result.py")
    for file, data in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    return program


@cache
def _probe(name: str) -> bytes:
    return (process.PROBES / "tasks" / name).read_bytes()


def with_task_files(options: LabOptions, recipe: Recipe) -> LabOptions:
    # A task's data is often large, and ignored by git.
    own = "*" if recipe.folder == "." else f"/{GitWildMatchPattern.escape(recipe.folder)}/**"
    never = (f"!{pattern}" for name in (".env*", *CACHE_FOLDERS) for pattern in (name, f"{name}/"))
    return replace(options, include=(own, *never, *options.include))


@asynccontextmanager
async def open_local_runner(
    snapshot: Snapshot,
    target: Target,
    recipe: Recipe,
    toolchain: TaskToolchain,
    options: LabOptions,
    emit: Emit,
) -> AsyncIterator[LocalRunner]:
    options = with_task_files(options, recipe)
    emit(Working("Copying the workspace"))
    async with open_lab(snapshot, target, toolchain, None, options) as lab:
        if lab.warning:
            emit(Warned(lab.warning))
        yield LocalRunner(lab, toolchain.interpreter.executable)
