"""Fills the templates in `templates/`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from evolve_lsp.core import wording
from evolve_lsp.core.generators import generator_form
from evolve_lsp.core.protocols import Brief, Progress, Prompt
from evolve_lsp.core.records import Iteration, Metric, Topic
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import one_line
from evolve_lsp.propose.odd_bytes import sendable
from evolve_lsp.search import bandit, lessons
from evolve_lsp.search.options import SearchOptions
from evolve_lsp.search.ranking import ranked
from evolve_lsp.syntax.context import Context
from evolve_lsp.syntax.splice import excerpt

_ABOUT_SPEED = re.compile(r"efficien|fast|speed|quick|latency|perform", re.IGNORECASE)
_NOTE_CHARACTERS = 300
_BYTES_PER_TOKEN = 3
_TOKENS_BESIDE_CODE = 600


@dataclass(frozen=True)
class Size:
    """How much a prompt holds. A model with a small context window gets a smaller one."""

    context: int | None
    """Characters; None for all."""
    attempts: int
    briefing_lines: int | None
    has_extras: bool
    """Inspirations, and the original beside the parent."""
    reply_room: int | None
    """As a multiple of what a sound reply needs."""


SIZES = (
    Size(None, 12, None, True, None),
    Size(4000, 6, None, True, 4),
    Size(1000, 3, 12, False, 1),
    Size(0, 0, 0, False, 1),
)


@dataclass(frozen=True)
class Task:
    """What stays the same for a whole run."""

    original: bytes
    target: Target
    goal: str
    context: Context
    metric: Metric = Metric.TIME
    allow_change: bool = False
    allow_cache: bool = False

    @property
    def aim(self) -> str:
        """Which strategy and personas suit it."""
        if self.metric is Metric.MEMORY:
            return "memory"
        return "speed" if self.metric is Metric.TIME or _ABOUT_SPEED.search(self.goal) else "other"


@dataclass(frozen=True)
class _Version:
    title: str
    code: str


@cache
def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("evolve_lsp.propose"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    templates.filters["fenced"] = wording.fenced
    return templates


class Prompts:
    def __init__(self, task: Task, options: SearchOptions) -> None:
        self._task = task
        self._options = options
        self._original = self._code(task.original)
        usual = self._fill("personas").split("\n")
        self._personas = usual if options.personas is None else options.personas
        self._first_strategy = " ".join(self._fill("strategy").split())

    def _fill(self, template: str, **values: object) -> str:
        task = self._task
        text = (
            environment()
            .get_template(f"{template}.md")
            .render(
                values,
                kind=task.target.kind,
                language=task.target.language,
                name=task.target.name,
                path=one_line(task.target.path, 300).replace("`", "'"),
                goal=task.goal,
                aim=task.aim,
                allow_change=task.allow_change,
                allow_cache=task.allow_cache,
            )
        )
        return sendable(text).strip()

    def _code(self, file: bytes) -> str:
        task = self._task
        return wording.fenced(excerpt(task.original, task.target, file), task.target.fence)

    def _version(self, number: int, progress: Progress) -> _Version:
        if not number:
            return _Version("the original", self._original)
        result = wording.outcome(progress.baseline.metric, progress.history[number - 1])
        return _Version(f"iteration {number} ({result})", self._code(progress.text_of(number)))

    def _prompt(
        self, system: str, briefing: str, request: str, size: Size, code: str = ""
    ) -> Prompt:
        """`code` is what the reply will rewrite, if it will."""
        prefix = self._fill(
            "prefix",
            context=self._task.context.within(size.context).markdown().strip(),
            original=self._original if size.has_extras or not code else "",
            briefing="\n".join(briefing.split("\n")[: size.briefing_lines]),
        )
        least = _TOKENS_BESIDE_CODE + 3 * len(sendable(code).encode()) // 2 // _BYTES_PER_TOKEN
        most = size.reply_room and size.reply_room * least
        return Prompt(self._fill(system), prefix, request, least, most)

    def for_rewrite(self, brief: Brief, size: Size) -> Prompt:
        move, progress = brief.move, brief.progress
        parent = self._version(move.parent, progress)
        shown = brief.inspirations if size.has_extras else ()
        request = self._fill(
            "request",
            operator=move.operator,
            tried=_tried(progress, size.attempts),
            inspirations=[self._version(number, progress) for number in shown],
            strategy=self._strategies(progress)[move.strategy or 0] if size.attempts else "",
            persona=_in_turn(self._personas, brief.turn),
            recommendation=_in_turn(lessons.recommendations(progress.lessons), brief.turn),
            parent=parent,
            mate=move.mate and self._version(move.mate, progress),
            failure=progress.history[move.parent - 1].note if move.parent else "",
        )
        return self._prompt("system", progress.baseline.briefing, request, size, parent.code)

    def for_workload(self, size: Size) -> Prompt:
        template = generator_form(self._task.target.language).template
        return self._prompt("adviser", "", self._fill(template), size)

    def for_judge(self, file: bytes, size: Size) -> Prompt:
        return self._prompt("adviser", "", self._fill("judge", version=self._code(file)), size)

    def for_lesson(self, topic: Topic, progress: Progress, size: Size) -> Prompt:
        leaders = ranked(progress.history)[: size.has_extras]
        attempts = {
            "tried": _tried(progress, 2 * size.attempts + 2),
            "leader": leaders and self._version(leaders[0].number, progress),
        }
        if topic is Topic.SCRATCHPAD:
            earlier, count = (
                lessons.recommendations(progress.lessons),
                self._options.recommendations,
            )
            request = self._fill("scratchpad", **attempts, earlier=earlier, count=count)
        else:
            request = self._fill("new_strategy", **attempts, **self._credited(progress))
        return self._prompt("adviser", progress.baseline.briefing, request, size)

    def _strategies(self, progress: Progress) -> list[str]:
        return [self._first_strategy, *lessons.strategies(progress.lessons)]

    def _credited(self, progress: Progress) -> dict[str, object]:
        """The five best paragraphs with their records, and which to vary."""
        _, credit = bandit.replayed(progress.baseline, progress.history)
        texts = self._strategies(progress)
        best = sorted(range(len(texts)), key=lambda number: -credit.reward(number))[:5]
        rows = (
            f"Paragraph {n}, with gains in {credit.tallies[n].gains} of "
            f"{credit.tallies[n].pulls} attempts:\n{texts[n]}"
            for n in best
        )
        return {"strategies": "\n\n".join(rows), "base": best[0]}


def _in_turn(texts: Sequence[str], turn: int) -> str:
    return texts[turn % len(texts)] if texts else ""


def _tried(progress: Progress, count: int) -> str:
    """The best few and the latest, each with how it fared."""
    attempts = [one for one in progress.history if one.summary and one.reason != "model"]
    best = ranked(attempts)[: count // 3]
    latest = [one for one in reversed(attempts[-count:]) if one not in best][: count - len(best)]

    def line(one: Iteration) -> str:
        metric, parent = progress.baseline.metric, one.parent and progress.history[one.parent - 1]
        before = f" ({wording.gain(metric, parent.score)})" if parent and parent.score else ""
        origin = f"; from {one.parent}{before}" if parent else ""
        note = f" | {_gist(one.note)}" if one.note else ""
        return f"{one.number}. [{wording.outcome(metric, one)}{origin}] {one.summary}{note}"

    return "\n".join(map(line, sorted([*best, *latest], key=lambda one: one.number)))


def _gist(note: str) -> str:
    """Its start and its end, which is where a traceback says what failed."""
    flat = " ".join(word for word in note.split() if word.strip("^~"))
    half = _NOTE_CHARACTERS // 2
    return flat if len(flat) <= _NOTE_CHARACTERS else f"{flat[:half]}…{flat[-half:]}"
