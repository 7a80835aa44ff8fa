"""A run's header, iterations and result, as the terminal shows them."""

import textwrap

from evolve_lsp.app.present import credit, results, steps, suite_results
from evolve_lsp.cli.progress import Advance
from evolve_lsp.cli.terminal import Terminal
from evolve_lsp.core import events, units, wording
from evolve_lsp.core.iterations import Iteration
from evolve_lsp.core.measurements import BehaviourEvidence, Metric
from evolve_lsp.core.records import Best, Job, RunRecord
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import one_line
from evolve_lsp.search import lessons
from evolve_lsp.search.ranking import ranked, score_of

_NOTE_LINES = 6
_TASK_GOAL_CHARACTERS = 300


class LiveView:
    """Renders the events of one run."""

    def __init__(self, terminal: Terminal, advance: Advance) -> None:
        self._terminal = terminal
        self._advance = advance
        self._metric = Metric.TIME
        self._done = self._total = 0
        self._cost = self._step = ""

    def __call__(self, event: events.Event) -> None:
        terminal = self._terminal
        match event:
            case events.Started(record):
                self._metric, self._cost = record.metric, results.cost_text(record.cost)
                self._done, self._total = len(record.iterations), record.planned_iterations
                header(terminal, record)
                terminal.field("Models", ", ".join(record.models))
                if record.iterations:
                    terminal.field("Resumed", f"after {units.count(self._done, 'iteration')}")
            case events.Working(message):
                self._show(message)
            case events.Spent(cost):
                self._cost = results.cost_text(cost)
                self._show(self._step)
            case events.Warned(message):
                terminal.complain("warning", message)
            case events.ModelsDown(cause):
                terminal.complain("warning", f"No model can be asked any more. {cause}")
            case events.StepStarted(step):
                terminal.say()
                terminal.field(f"Step {step.number}", steps.step_title(step).replace("`", ""))
            case events.BaselineMeasured(baseline):
                self._metric = baseline.metric
                terminal.field("Baseline", baseline.summary)
                terminal.say()
            case events.IterationDone(done, _, cost):
                self._done, self._cost = done.number, results.cost_text(cost)
                iteration(terminal, self._metric, done)
            case events.NotConfirmed(leader):
                terminal.say(f"     Iteration {leader.number} was not confirmed.", "yellow")
                _note(terminal, leader.note)
            case events.BestConfirmed(best):
                gain = wording.qualified_gain(self._metric, best.measurement)
                terminal.say(f"     Iteration {best.iteration} is confirmed: {gain}.", "green")

    def _show(self, step: str) -> None:
        self._step = step
        counts = f"{self._done}/{self._total}, {self._cost}: " if self._total else ""
        self._advance(step, counts, self._done, self._total)


def header(terminal: Terminal, record: RunRecord) -> None:
    terminal.field("Run", record.id)
    goal = record.job.goal
    terminal.field("Goal", one_line(goal, _TASK_GOAL_CHARACTERS) if record.job.task else goal)
    job(terminal, None if record.job.is_whole_command else record.target, record.job, record.metric)


def job(terminal: Terminal, target: Target | None, asked: Job, metric: Metric) -> None:
    if target:
        terminal.field("Target", f"{target.label}, lines {target.lines[0]}-{target.lines[1]}")
    if asked.test or not (asked.suite or asked.task):
        terminal.field("Tests", asked.test or "none found")
    if asked.suite:
        terminal.field("Suite", asked.suite)
        terminal.field("Trial", asked.trial or "")
    elif asked.eval or asked.bench:
        terminal.field("Eval" if asked.eval else "Bench", asked.eval or asked.bench or "")
    else:
        terminal.field("Metric", "model-judged" if metric is Metric.JUDGE else metric)
    if asked.workload:
        terminal.field("Workload", asked.workload)


def iteration(terminal: Terminal, metric: Metric, one: Iteration) -> None:
    line = f"{one.number:>3}  {wording.outcome(metric, one):<24} ({wording.origin(one)})"
    terminal.say(line, "green" if one.kept else "yellow")
    if one.fingerprint:
        terminal.say(f"     {one.summary}")
    _note(terminal, one.note)


def _note(terminal: Terminal, note: str) -> None:
    lines = note.split("\n")
    if len(lines) > _NOTE_LINES:
        lines = [lines[0], "…", *lines[2 - _NOTE_LINES :]]
    if note:
        terminal.say(textwrap.indent("\n".join(lines), "       "), "dim")


def result(terminal: Terminal, record: RunRecord) -> None:
    terminal.field("State", results.state_text(record))
    if record.baseline:
        terminal.field("Baseline", record.baseline.summary)
    if record.best:
        terminal.field("Best", f"iteration {record.best.iteration}")
        terminal.field("Gain", results.verdict_text(record), "bold green")
        _findings(terminal, record, record.best)
    else:
        verdict = "none; the leader's evidence is inconclusive"
        terminal.field("Best", verdict if record.unconfirmed else results.verdict_text(record))
    if leader := record.unconfirmed:
        terminal.field("Leader", results.unconfirmed_text(record, leader), "bold yellow")
        _findings(terminal, record, leader)
    if lines := steps.step_lines(record):
        terminal.field("Steps", "\n".join(f"{at}. {line}" for at, line in enumerate(lines, 1)))
    for hint in results.hints(record):
        terminal.field("Hint", hint, "yellow")
    for label, text in suite_results.facts(record).items():
        terminal.field(label, text)
    terminal.field("Cost", results.full_cost_text(record))


def _findings(terminal: Terminal, record: RunRecord, leader: Best) -> None:
    measured = leader.measurement
    cautions(terminal, measured.behaviour)
    terminal.field("Strategy", "\n".join(results.strategy(record, leader)))
    terminal.field("Checked", "\n".join(measured.evidence))
    if measured.notes:
        terminal.field("Notes", "\n".join(measured.notes), "yellow")


def cautions(terminal: Terminal, behaviour: BehaviourEvidence) -> None:
    for label, text in wording.cautions(behaviour):
        terminal.field(label, text, "yellow")


def search(terminal: Terminal, record: RunRecord) -> None:
    """Shows how each model has done, and what the run has learnt."""
    if not record.offers and (leaders := ranked(record.iterations)):
        gain = wording.gain(record.metric, score_of(leaders[0]))
        terminal.field("Leader", f"iteration {leaders[0].number}, {gain} (unconfirmed)")
    arms = credit.arms_of(record)
    width = max((len(arm.model) for arm in arms), default=0)
    rows = [
        f"{arm.model:<{width}}  {units.count(arm.pulls, 'pull'):>9}, reward {arm.reward:.2f}, "
        f"cost {results.cost_text(arm.cost)}"
        for arm in arms
    ]
    advice = "\n".join(lessons.recommendations(record.lessons))
    strategies = [one for one in credit.strategies_of(record) if one.pulls]
    prompt = max(strategies, key=lambda one: one.reward).text if strategies else None
    for label, text in (("Arms", "\n".join(rows)), ("Advice", advice), ("Prompt", prompt)):
        if text:
            terminal.field(label, text)
