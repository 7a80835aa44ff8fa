"""Evaluators that take a candidate as the text of its one file, or else as a change set."""

from contextlib import asynccontextmanager

from evolve_lsp.app.evaluators.function import open_function
from evolve_lsp.app.runs.context import survey_privacy
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.evaluate.private_data import OutputFilter
from evolve_lsp.syntax.context import gather


class OneFile:
    def __init__(self, evaluator, path):
        self._evaluator, self._path = evaluator, path

    def __getattr__(self, name):
        return getattr(self._evaluator, name)

    def _changes(self, text):
        return text if isinstance(text, ChangeSet) else ChangeSet({self._path: text})

    def evaluate(self, text):
        return self._evaluator.evaluate(self._changes(text))

    def confirm(self, text):
        return self._evaluator.confirm(self._changes(text))

    def verify(self, text):
        return self._evaluator.verify(self._changes(text))

    def measure(self, text, checked):
        return self._evaluator.measure(self._changes(text), checked)

    def play_off(self, texts):
        return self._evaluator.play_off({n: self._changes(text) for n, text in texts.items()})


@asynccontextmanager
async def function_evaluator(plan, emit, folder=None):
    snapshot, target = plan.snapshot, plan.target
    private = OutputFilter(await survey_privacy(snapshot, target.path, plan.settings))
    async with open_function(plan, gather(snapshot, target), private, emit, folder) as evaluator:
        yield OneFile(evaluator, target.path)
