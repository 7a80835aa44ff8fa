"""The questions of `init`. Answers come from a terminal, or from a pipe."""

import sys
from functools import cached_property
from pathlib import Path

from evolve_lsp.app.interview.clarity import CLEAR_ENOUGH, MOST_ROUNDS, Assessment
from evolve_lsp.app.interview.fixed_questions import QUESTIONS, Design
from evolve_lsp.app.interview.notes import FIRST_QUESTION, WISH, Exchange, Notes
from evolve_lsp.app.interview.task_writer import TaskWriter
from evolve_lsp.cli.terminal import Terminal
from evolve_lsp.core import limits
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.source import Source
from evolve_lsp.core.text import decode, lines, one_line

_ENOUGH = "done"
_MOST_UNMARKED = 3


class Questioner:
    def __init__(self, terminal: Terminal, notes: Notes, goal: str | None) -> None:
        self._terminal = terminal
        self._notes = notes
        self._goal = goal
        self.assessment: Assessment | None = None
        self.warnings: list[str] = []

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
            self._terminal.complain("warning", warning)

    @cached_property
    def _piped(self) -> list[str]:
        """The lines of piped input that no question has taken yet."""
        if sys.stdin.isatty():
            return []
        data = sys.stdin.buffer.read(limits.REPLY_BYTES + 1)
        if len(data) > limits.REPLY_BYTES:
            raise BadInput("The answers on stdin pass 1 MB. Put data in a file, and name that.")
        return [decode(line).rstrip() for line in lines(Source.from_disk(data, Path("stdin")).text)]

    def _read(self, question: str, hint: str = "") -> str:
        """Asks one question. Once piped input has ended, every answer is empty."""
        self._terminal.say(f"\n{question}", "bold")
        if hint:
            self._terminal.say(hint, "dim")
        if not self._terminal.can_ask:
            answer = self._piped.pop(0).strip() if self._piped else ""
            self._terminal.say(f"> {answer}")
            return answer
        try:
            return self._terminal.read(">")
        except EOFError:
            self._terminal.say()
            raise BadInput("The input ended before the interview did.") from None

    def _note_wish(self, wish: str) -> None:
        if not wish:
            ways = "on a terminal, with --goal, or on stdin"
            raise BadInput(f"Say what you would like to improve: {ways}.")
        self._notes.add(WISH, FIRST_QUESTION, wish)

    def without_a_model(self) -> Design:
        self._terminal.say("There is no model, so the questions are fixed. Enter skips one.")
        self._note_wish(self._goal or self._fixed_answer(WISH, ""))
        return self._design()

    def instead_of_the_model(self, problem: str) -> Design:
        self.warn(f"{problem} Going on with the fixed questions. Your answers so far are kept.")
        self.assessment = None
        self._piped.clear()  # The model's interview took the whole pipe as one answer.
        return self._design()

    def _design(self) -> Design:
        design = Design()
        for topic in [topic for topic in QUESTIONS if topic != WISH]:
            design = self._settle(topic, design)
        return design

    def _fixed_answer(self, topic: str, hint: str) -> str:
        earlier = self._notes.answer_to(topic)
        hint += f"\nEnter keeps: {one_line(earlier)}" if earlier else ""
        return self._read(QUESTIONS[topic], hint.strip()) or earlier

    def _settle(self, topic: str, design: Design) -> Design:
        """Asks one fixed question. An answer that cannot become code is kept as description."""
        answer = self._fixed_answer(topic, design.hint(topic))
        while True:
            self._notes.add(topic, QUESTIONS[topic], answer)
            try:
                return design.taking(topic, answer, Path.cwd())
            except BadInput as problem:
                if self._terminal.can_ask:
                    hint = "Answer again, or press Enter to keep it as description only."
                    if answer := self._read(str(problem), hint):
                        continue
                self.warn(f"The answer on the {topic} is kept as description only. {problem}")
                return design.taking(topic, "", Path.cwd())

    def with_a_model(self, author: TaskWriter) -> None:
        """Asks the model's questions until it is time to write the task."""
        notes, shown, unmarked = self._notes, set[str](), 0
        self._open(author)
        while not notes.draft:
            for name in author.named_files().keys() - shown:
                shown.add(name)
                self._terminal.say(f"The model is shown {name}.", "dim")
            with self._terminal.progress() as advance:
                advance("Weighing the answers", "", 0, 0)
                needs_marks = unmarked >= _MOST_UNMARKED or notes.rounds >= MOST_ROUNDS
                assessment = author.assess(needs_marks=needs_marks)
            if isinstance(assessment, str):
                self.assessment, unmarked = None, unmarked + 1
                self._terminal.say("\nThe model gave no marks, so the ambiguity is unknown.", "dim")
                if self._ask(Exchange("goal", assessment), label=""):
                    continue
                self.warn("The ambiguity is unknown, so read the files with care.")
                return
            self.assessment, unmarked = assessment, 0
            marks = ", ".join(f"{topic} {mark:g}" for topic, mark in assessment.clarity.items())
            self._terminal.say(f"\nAmbiguity {assessment.ambiguity:g} (clarity: {marks})", "cyan")
            if assessment.is_clear:
                return
            asked = Exchange(assessment.least_clear, assessment.question)
            if notes.rounds >= MOST_ROUNDS or not self._ask(asked, f"[{asked.topic}] "):
                self.warn(
                    f"After {notes.rounds} of {MOST_ROUNDS} rounds the ambiguity is "
                    f"{assessment.ambiguity:g}, above {CLEAR_ENOUGH}. The model will guess, most "
                    f"of all about the {assessment.least_clear}, so read the files with care."
                )
                return

    def _open(self, author: TaskWriter) -> None:
        """Takes the wish, or goes on from the earlier answers."""
        notes, terminal = self._notes, self._terminal
        terminal.say(
            f"{author.session.name} asks until the ambiguity is {CLEAR_ENOUGH} or less. "
            f"Enter leaves a question to it, and `{_ENOUGH}` ends the questions."
        )
        if notes.exchanges:
            terminal.say(f"\nGoing on from these answers. To start anew, delete {notes.file}.")
            terminal.say(notes.transcript(), "dim")
        # A script cannot know the questions in advance, so all of its text is one answer.
        piped = "" if terminal.can_ask else "\n".join(self._piped).strip()
        if self._goal:
            self._note_wish(self._goal)
        elif not notes.answer_to(WISH):
            self._note_wish(self._read(FIRST_QUESTION) if terminal.can_ask else piped)
            return
        if piped.casefold() == _ENOUGH:
            self._piped[:] = [_ENOUGH]
        elif piped and (notes.pending or piped not in [one.answer for one in notes.exchanges]):
            asked = notes.pending or Exchange("goal", "What else should be known?")
            notes.add(asked.topic, asked.question, piped)

    def _ask(self, asked: Exchange, label: str) -> bool:
        """Asks one of the model's questions, and returns False if the user ends the interview."""
        notes = self._notes
        question = f"{notes.rounds + 1}. {label}{asked.question}"
        notes.pending = asked
        notes.save()
        if not self._terminal.can_ask and self._piped != [_ENOUGH]:
            raise BadInput(
                f"The task is not clear enough yet: {asked.question} Run `init` again on a "
                f"terminal, or with the answer (or `{_ENOUGH}`) on stdin."
            )
        answer = self._read(question)
        if answer.casefold() == _ENOUGH:
            return False
        notes.add(asked.topic, asked.question, answer)
        return True
