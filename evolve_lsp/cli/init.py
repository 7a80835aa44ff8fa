"""The `init` command."""

import argparse
import asyncio
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evolve_lsp.app import targets
from evolve_lsp.app.evaluators.task import SeedResult
from evolve_lsp.app.interview import folder as task_folder
from evolve_lsp.app.interview.fixed_questions import CHECKS, Design
from evolve_lsp.app.interview.notes import Notes, TaskDraft
from evolve_lsp.app.interview.task_writer import NoUsableReply, TaskWriter
from evolve_lsp.app.interview.validation import create_and_validate
from evolve_lsp.app.model_session import open_model_session
from evolve_lsp.app.present import results
from evolve_lsp.app.runs.context import survey_privacy
from evolve_lsp.cli import selection
from evolve_lsp.cli.init_questions import Questioner
from evolve_lsp.cli.terminal import Terminal
from evolve_lsp.core.costs import Cost
from evolve_lsp.core.errors import SHOWN, OverBudget, RunFailed, explained
from evolve_lsp.core.model_catalogue import RULES
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.text import tail
from evolve_lsp.settings.layers import resolve
from evolve_lsp.settings.model import Settings

_REPAIRS = 3


def init(arguments: argparse.Namespace, terminal: Terminal) -> int:
    folder = Path(arguments.folder)
    task_folder.check_free(folder)
    root = targets.workspace_of(folder.resolve() / task_folder.PROGRAM, Path.cwd())
    resolved = resolve(root, selection.given(arguments).layers(root), [folder.resolve()])
    settings, notes = resolved.settings, Notes.of(folder)
    questioner = Questioner(terminal, notes, arguments.goal)
    for warning in resolved.warnings:
        questioner.warn(warning)
    interview = _Interview(folder, settings, notes, questioner, terminal, _flags(arguments))
    try:
        with open_model_session(settings, Path.cwd(), questioner.warn) as session:
            if not session:
                return interview.without_a_model()
            timeout = task_folder.timeout_of(settings)
            files = asyncio.run(survey_privacy(Snapshot(root), "", settings))
            return interview.with_a_model(TaskWriter(session, notes, timeout, files))
    except KeyboardInterrupt:
        terminal.say(f"\n{interview.what_is_kept}".rstrip())
        raise
    except OverBudget as error:
        raise RunFailed(f"{error} Raise --max-cost.\n{interview.what_is_kept}".strip()) from None
    except SHOWN as error:
        failure = explained(error)
        failure.args = (f"{failure}\n{interview.what_is_kept}".strip(),)
        raise failure from None


def _flags(arguments: argparse.Namespace) -> list[str]:
    """The flags given to `init` that the task's run will need too."""
    pairs = [("--model", model) for model in arguments.models or () if model != RULES]
    pairs += [("--python", arguments.python), ("--sandbox", arguments.sandbox)]
    pairs += [("--readable", path) for path in arguments.readable or ()]
    pairs += [("--writable", path) for path in arguments.writable or ()]
    words = [word for pair in pairs if pair[1] for word in pair]
    return words + ["--allow-network"] * bool(arguments.allow_network)


@dataclass(frozen=True)
class _Interview:
    folder: Path
    settings: Settings
    notes: Notes
    questioner: Questioner
    terminal: Terminal
    flags: Sequence[str]

    @property
    def _run_command(self) -> str:
        return shlex.join(["evolve-lsp", "run", str(self.folder), *self.flags])

    @property
    def what_is_kept(self) -> str:
        if not self.notes.file.exists():
            return ""
        return f"Your answers are kept in {self.notes.file}. The same command goes on from them."

    def without_a_model(self) -> int:
        return self._from_design(self.questioner.without_a_model(), None)

    def _from_design(self, design: Design, model_cost: Cost | None) -> int:
        seed, _ = self._validate(design.draft())
        if seed.correct:
            self.terminal.say(design.meaning + " Nothing else is checked." * bool(design.checks))
        if seed.correct and model_cost is None:
            self.terminal.say("Evolving a task needs a model: set ANTHROPIC_API_KEY, or name one.")
        if design.score == CHECKS and seed.score == 1:
            self.questioner.warn("The seed passes every check, so no rewrite can score higher.")
        return self._conclude(seed, model_cost or Cost(), is_placeholder=not design.checks)

    def with_a_model(self, author: TaskWriter) -> int:
        try:
            self.questioner.with_a_model(author)
            seed = self._write_and_repair(author)
        except NoUsableReply as problem:
            design = self.questioner.instead_of_the_model(str(problem))
            return self._from_design(design, author.session.cost)
        finally:
            self.terminal.field("Cost", results.cost_text(author.session.cost))
        if seed.correct:
            self.terminal.say("A model wrote the evaluator. Read it: a run optimises just that.")
        return self._conclude(seed, author.session.cost)

    def _write_and_repair(self, author: TaskWriter) -> SeedResult:
        notes, failure, repairs = self.notes, "", 0
        while True:
            with self.terminal.progress() as advance:
                advance("Mending the task" if failure else "Writing the task", "", 0, 0)
                draft = notes.draft or author.write()
                notes.draft = author.repair(draft, failure) if failure else draft
            notes.save()
            seed, files = self._validate(notes.draft)
            if seed.correct or repairs == _REPAIRS:
                return seed
            repairs += 1
            failure = _failure(seed)
            self.terminal.say(f"{tail(failure, 6)}\nRepair {repairs} of {_REPAIRS}.", "yellow")
            task_folder.remove_unchanged(self.folder, files)

    def _validate(self, draft: TaskDraft) -> tuple[SeedResult, task_folder.Files]:
        files = task_folder.files_of(draft, self.notes.transcript(), self.settings)
        self.terminal.say("\nRunning the evaluator on the seed.")
        seed = create_and_validate(self.folder, files, self.settings)
        for warning in seed.warnings:
            self.questioner.warn(warning)
        return seed, files

    def _conclude(self, seed: SeedResult, cost: Cost, *, is_placeholder: bool = False) -> int:
        terminal, assessment = self.terminal, self.questioner.assessment
        files = [str(self.folder / name) for name in task_folder.NAMES]
        terminal.field("Wrote", ", ".join(files))
        if not seed.correct:
            self.notes.draft = None
            self.notes.save()
            raise RunFailed(
                f"The task does not work yet.\n{_failure(seed)}\nCorrect the files and use "
                f"`{self._run_command}`, or delete them to go on with the interview."
            )
        self.notes.discard()  # The task's description holds the answers.
        terminal.field("Seed", f"scores {seed.score:g}")
        if is_placeholder:
            self.questioner.warn(f"Add CHECKS to {files[1]}, or a run has nothing to improve.")
            terminal.say(f"After that: {self._run_command}")
        else:
            terminal.say(f"The task is ready. Start it with: {self._run_command}", "green")
        if terminal.as_json:
            outcome = {
                "ready": not is_placeholder,
                "folder": str(self.folder.resolve()),
                "files": list(task_folder.NAMES),
                "seed_score": seed.score,
                "ambiguity": assessment and assessment.ambiguity,
                "rounds": self.notes.rounds,
                "cost_usd": cost.known,
                "warnings": self.questioner.warnings,
            }
            terminal.json({"format": results.FORMAT, **outcome})
        return 0


def _failure(seed: SeedResult) -> str:
    error = seed.error or ""
    return tail(error if seed.feedback in error else f"{error}\n{seed.feedback}", 40, 400)
