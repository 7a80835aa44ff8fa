"""A run's events, as progress, log lines, messages and `evolve/event`."""

from dataclasses import replace

from lsprotocol.types import MessageType

from evolve_lsp.app.present import results, steps
from evolve_lsp.core import events, wording
from evolve_lsp.core.iterations import Iteration
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.records import RunRecord, State
from evolve_lsp.lsp import summaries
from evolve_lsp.lsp.client import Client, inert
from evolve_lsp.lsp.names import EVENT_NOTIFICATION
from evolve_lsp.lsp.positions import to_text
from evolve_lsp.lsp.progress import ProgressBar


class Reporter:
    """Renders the events of one run."""

    _record: RunRecord
    """The run, kept up to date from the events, the first of which is always `Started`."""

    def __init__(self, client: Client, progress: ProgressBar, uri: str) -> None:
        self._client = client
        self._progress = progress
        self._uri = uri
        self._activity: str | None = None
        self._told: str | None = None
        """The outage of the models that the user has already been told of."""
        self._function: str | None = None
        """The function that a whole command's run is working on."""

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.Started(record):
                self._record = record
                self._send("started", results.run_json(record) | {"models": list(record.models)})
                self._log(summaries.heading(record))
                self._advance()
            case events.Working(message):
                self._advance(message)
            case events.Warned(message):
                self._log(message, MessageType.Warning)
                self._client.warn_once(message, self._record.targets)
            case events.ModelsDown(cause):
                self._told = cause
                self._log(cause, MessageType.Error)
                self._client.tell(cause, MessageType.Error)
            case events.Spent(cost):
                self._record = replace(self._record, cost=cost)
                self._advance(self._activity)
                self._client.refresh()
            case events.StepStarted(step):
                self._function = step.target.name
                where = {"target": results.target_json(step.target), "share": step.share}
                self._send("step", {"step": step.number} | where)
                self._log(f"Step {step.number}: {steps.step_title(step)}")
                self._advance()
            case events.BaselineMeasured(baseline):
                self._record = replace(self._record, baseline=baseline)
                self._send("baseline", results.baseline_json(baseline))
                self._log(f"Baseline: {baseline.summary}")
            case events.IterationDone(iteration, diff, cost):
                done = (*self._record.iterations, iteration)
                self._record = replace(self._record, iterations=done, cost=cost)
                self._iteration(iteration, to_text(diff))
            case events.NotConfirmed(iteration, unconfirmed):
                done = self._record.iterations
                done = tuple(iteration if one.number == iteration.number else one for one in done)
                self._record = replace(self._record, iterations=done, unconfirmed=unconfirmed)
                self._send("unconfirmed", results.iteration_json(iteration))
                self._log(f"Iteration {iteration.number} was not confirmed. {iteration.note}")
                self._advance()
            case events.BestConfirmed(best):
                self._record = replace(self._record, best=best)
                self._send("best", results.best_json(self._record, best))
                verdict = results.verdict_text(self._record)
                first = f"Iteration {best.iteration} is confirmed: {verdict}."
                self._log("\n".join([first, *wording.caution_lines(best.measurement.behaviour)]))
                self._advance()
            case events.Finished(record):
                self._finished(record)

    def _iteration(self, iteration: Iteration, diff: str) -> None:
        extras = {"diff": diff, "cost_usd": self._record.cost.known}
        self._send("iteration", results.iteration_json(iteration) | extras)
        outcome = wording.outcome(self._record.metric, iteration)
        first = f"Iteration {iteration.number}, {outcome} ({iteration.model}): {iteration.summary}"
        self._log("\n".join(filter(None, [first, iteration.note, diff])))
        self._advance()

    def _finished(self, record: RunRecord) -> None:
        self._record, client = record, self._client
        is_news = record.error != self._told
        ending = summaries.ending(record, with_cause=is_news)
        is_error = record.state is State.FAILED and is_news
        level = MessageType.Error if is_error else MessageType.Info
        self._progress.end(summaries.label(record))
        told = client.explain(ending, level, record.targets)
        if not told["remedies"]["log"]:  # Else all of it is there already.
            self._log(ending, level)
        if not client.can.announces_end:
            choice = " Preview, apply or reject it in the code actions." * record.awaits_decision
            client.present(told | {"message": told["message"] + choice}, level)
        self._send("finished", results.run_json(record) | told | {"is_error": is_error})

    def _advance(self, activity: str | None = None) -> None:
        record, self._activity = self._record, activity
        share = min(100, 100 * len(record.iterations) // record.planned_iterations)
        counts = (f"on {self._function}, " if self._function else "") + summaries.counts(record)
        self._progress.report(activity, counts, share)

    def _send(self, kind: str, fields: results.Json) -> None:
        where = {"run": self._record.id, "type": kind, "uri": self._uri}
        words = {"run_label": inert(summaries.label(self._record))}
        words["title"] = inert(summaries.title(self._record))
        self._client.notify(EVENT_NOTIFICATION, masked(fields) | where | words)
        self._client.refresh()

    def _log(self, message: str, level: MessageType = MessageType.Info) -> None:
        self._client.log(f"[{self._record.id}] {message}", level)
