"""Fills the templates in `templates/`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from evolve_lsp.core import wording
from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.generators import generator_form
from evolve_lsp.core.goals import suited_goal
from evolve_lsp.core.iterations import Iteration, Topic
from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.privacy.placeholders import Placeholders
from evolve_lsp.core.protocols import Prompt, ProposalRequest, SearchProgress
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import one_line
from evolve_lsp.propose.byte_escapes import ABOUT_ESCAPES, check_escapable, escaped, needs_escapes
from evolve_lsp.search import bandit, lessons
from evolve_lsp.search.options import SearchOptions
from evolve_lsp.syntax import markers
from evolve_lsp.syntax.change_sets import excerpts
from evolve_lsp.syntax.context import Context

_ABOUT_SPEED = re.compile(r"efficien|fast|speed|quick|latency|perform", re.IGNORECASE)
_NOTE_CHARACTERS = 300
_BYTES_PER_TOKEN = 3
_TOKENS_BESIDE_CODE = 600


@dataclass(frozen=True)
class PromptSize:
    """How much a prompt holds. A model with a small context window gets a smaller one."""

    context: int | None
    """The characters of context, or None for all of it."""
    attempts: int
    briefing_lines: int | None
    has_extras: bool
    """Whether the prompt has inspirations, and the original beside the parent."""
    reply_room: int | None
    """The limit on the reply, as a multiple of what a sound reply needs."""
    feedback: int = 8000
    """The characters shown of what an evaluator or a suite said of one version."""


SIZES = (
    PromptSize(None, 12, None, True, None),
    PromptSize(4000, 6, None, True, 4, 4000),
    PromptSize(1000, 3, 12, False, 1, 2500),
    PromptSize(0, 0, 0, False, 1, 600),
)


@dataclass(frozen=True)
class PromptSubject:
    """The facts that all of a run's prompts share."""

    scope: Scope
    goal: str
    context: Context
    metric: Metric = Metric.TIME
    allow_change: bool = False
    allow_cache: bool = False
    has_tests: bool = True
    """Whether a test command checks each candidate."""
    is_task: bool = False
    """Whether the target is a task folder's program, which only its evaluator judges."""
    is_wide: bool = False
    """Whether a rewrite may change more than the target."""

    @property
    def target(self) -> Target:
        return self.scope.target

    @property
    def is_prose(self) -> bool:
        return self.metric is Metric.SUITE or (self.target.language == "prose" and not self.is_task)

    @property
    def has_feedback(self) -> bool:
        """Whether the notes on a version say how to improve that version."""
        return self.metric in (Metric.EVAL, Metric.SUITE)

    @property
    def aim(self) -> str:
        """The kind of goal, which picks the first strategy and the personas."""
        if self.is_task:  # A task's description says "performance" of any score.
            return "other"
        if self.metric is Metric.MEMORY:
            return "memory"
        return "speed" if self.metric is Metric.TIME or _ABOUT_SPEED.search(self.goal) else "other"


@dataclass(frozen=True)
class _ShownVersion:
    """A version of the target as a prompt shows it."""

    title: str
    code: str
    feedback: str = ""


@cache
def environment(*, is_prose: bool = False) -> Environment:
    """The templates. For prose, one in `prose/` takes the place of its namesake."""
    folders = ["templates/prose"] * is_prose + ["templates"]
    templates = Environment(
        loader=ChoiceLoader([PackageLoader("evolve_lsp.propose", each) for each in folders]),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    templates.filters["fenced"] = wording.fenced
    return templates


def fenced_code(scope: Scope, changes: ChangeSet) -> str:
    """A candidate's code as a reply gives it: under each file's path, if there are several."""
    shown = excerpts(scope, changes)
    return "\n\n".join(
        f"## {path}\n\n" * (len(shown) > 1) + wording.fenced(code, scope.target.fence)
        for path, code in shown.items()
    )


class Prompts:
    def __init__(self, subject: PromptSubject, options: SearchOptions) -> None:
        self._subject = subject
        self._options = options
        self.placeholders = Placeholders(subject.scope.original(subject.target.path))
        originals = subject.scope.unchanged.files
        for path, file in originals.items():
            check_escapable(path, file)
        self._about_escapes = f"\n\n{ABOUT_ESCAPES}" * any(map(needs_escapes, originals.values()))
        # One prompt shares most of its excerpts and filled templates with the next.
        self._excerpts = lru_cache(maxsize=8)(self._excerpt)
        self._fill_once = lru_cache(maxsize=8)(self._fill)
        self._original = self._code(subject.scope.unchanged)
        usual = self._fill("personas").split("\n")
        self._personas = usual if options.personas is None else options.personas
        self._first_strategy = " ".join(self._fill("strategy").split())

    def _fill(self, template: str, **values: object) -> str:
        subject = self._subject
        found = environment(is_prose=subject.is_prose).get_template(f"{template}.md")
        text = found.render(values, **_common_values(subject))
        return escaped(self.placeholders.hidden(text)).strip()

    def _code(self, changes: ChangeSet) -> str:
        return self._excerpts(*changes.files.items())

    def _excerpt(self, *files: tuple[str, bytes]) -> str:
        return fenced_code(self._subject.scope, ChangeSet(dict(files)))

    def _version(self, number: int, progress: SearchProgress, size: PromptSize) -> _ShownVersion:
        has_feedback = self._subject.has_feedback
        if not number:  # The briefing has the original's feedback, if there is room for it.
            left_out = progress.baseline.briefing if size.briefing_lines == 0 else ""
            feedback = _shortened(left_out, size.feedback) if has_feedback else ""
            return _ShownVersion("the original", self._original, feedback)
        one = progress.history[number - 1]
        return _ShownVersion(
            f"iteration {number} ({wording.outcome(progress.baseline.metric, one)})",
            self._code(progress.changes_of(number)),
            _shortened(one.note, size.feedback) if has_feedback and one.kept else "",
        )

    def _prompt(
        self, system: str, briefing: str, request: str, size: PromptSize, code: str = ""
    ) -> Prompt:
        """Puts a prompt together. `code` is what the reply is to rewrite, if anything."""
        prefix = self._fill_once(
            "prefix",
            context=self._subject.context.within(size.context).markdown().strip(),
            original="" if code else self._original,
            briefing="\n".join(briefing.split("\n")[: size.briefing_lines]),
        )
        least = _TOKENS_BESIDE_CODE + 3 * len(escaped(code).encode()) // 2 // _BYTES_PER_TOKEN
        most = size.reply_room and size.reply_room * least
        return Prompt(self._fill_once(system) + self._about_escapes, prefix, request, least, most)

    def for_rewrite(self, proposal: ProposalRequest, size: PromptSize) -> Prompt:
        move, progress = proposal.move, proposal.progress
        parent = self._version(move.parent, progress, size)
        shown = proposal.inspirations if size.has_extras else ()
        request = self._fill(
            "request",
            operator=move.operator,
            original=self._original if move.parent and size.has_extras else "",
            tried=_attempt_list(progress, size.attempts),
            inspirations=[self._version(number, progress, size) for number in shown],
            strategy=self._strategies(progress)[move.strategy or 0] if size.attempts else "",
            persona=_in_turn(self._personas, proposal.turn),
            recommendation=_in_turn(lessons.recommendations(progress.lessons), proposal.turn),
            parent=parent,
            backticks=max(4, len(parent.code) - len(parent.code.lstrip("`"))),
            mate=move.mate and self._version(move.mate, progress, size),
            failure=progress.history[move.parent - 1].note if move.parent else "",
        )
        return self._prompt("system", progress.baseline.briefing, request, size, parent.code)

    def for_workload(self, size: PromptSize) -> Prompt:
        template = generator_form(self._subject.target.language).template
        return self._prompt("adviser", "", self._fill(template), size)

    def for_differing_inputs(self, changes: ChangeSet, size: PromptSize) -> Prompt:
        template = generator_form(self._subject.target.language).inputs_template
        return self._prompt("adviser", "", self._fill(template, version=self._code(changes)), size)

    def for_judge(self, changes: ChangeSet, size: PromptSize) -> Prompt:
        return self._prompt("adviser", "", self._fill("judge", version=self._code(changes)), size)

    def for_lesson(self, topic: Topic, progress: SearchProgress, size: PromptSize) -> Prompt:
        leaders = progress.leaders[: size.has_extras]
        attempts = {
            "tried": _attempt_list(progress, 2 * size.attempts + 2),
            "leader": leaders and self._version(leaders[0].number, progress, size),
        }
        if topic is Topic.SCRATCHPAD:
            earlier = lessons.recommendations(progress.lessons)
            count = self._options.recommendations
            request = self._fill("scratchpad", **attempts, earlier=earlier, count=count)
        else:
            request = self._fill("new_strategy", **attempts, **self._ranked_strategies(progress))
        return self._prompt("adviser", progress.baseline.briefing, request, size)

    def _strategies(self, progress: SearchProgress) -> list[str]:
        return [self._first_strategy, *lessons.strategies(progress.lessons)]

    def _ranked_strategies(self, progress: SearchProgress) -> dict[str, object]:
        """The five best strategies with their results, and the number of the one to vary."""
        _, credit = bandit.replayed(progress.baseline, progress.history)
        texts = self._strategies(progress)
        best = sorted(range(len(texts)), key=lambda number: -credit.reward(number))[:5]
        rows = (
            f"Paragraph {n}, with gains in {credit.tallies[n].gains} of "
            f"{credit.tallies[n].pulls} attempts:\n{texts[n]}"
            for n in best
        )
        return {"strategies": "\n\n".join(rows), "base": best[0]}


def _common_values(subject: PromptSubject) -> dict[str, object]:
    """The values that every template may use."""
    target, has_suite = subject.target, subject.metric is Metric.SUITE
    has_markers = target.kind == "block" and target.name == markers.NAME
    lines = "lines, with their markers," if has_markers else "file"
    return {
        "kind": target.kind,
        "language": target.language,
        "name": target.name,
        "subject": lines if target.kind == "block" else f"`{target.name}`",
        "path": _inert(target.path),
        "goal": suited_goal(subject.goal, target, subject.metric, is_task=subject.is_task),
        "aim": subject.aim,
        "allow_change": subject.allow_change,
        "allow_cache": subject.allow_cache,
        "is_task": subject.is_task,
        "is_prose": subject.is_prose,
        "has_suite": has_suite,
        "has_markers": has_markers,
        "is_wide": subject.is_wide,
        "other_files": [_inert(path) for path in subject.scope.sources if path != target.path],
        "has_tests": subject.has_tests and not (subject.is_task or has_suite),
        "has_feedback": subject.has_feedback,
    }


def _inert(path: str) -> str:
    return one_line(path, 300).replace("`", "'")


def _in_turn(texts: Sequence[str], turn: int) -> str:
    return texts[turn % len(texts)] if texts else ""


def _attempt_list(progress: SearchProgress, count: int) -> str:
    """A list of the best few attempts and the latest ones, each with its outcome."""
    best = [one for one in progress.leaders if one.summary][: count // 3]
    attempts = (one for one in reversed(progress.history) if one.summary and one.reason != "model")
    latest = islice((one for one in attempts if one not in best), count - len(best))

    def line(one: Iteration) -> str:
        metric, parent = progress.baseline.metric, one.parent and progress.history[one.parent - 1]
        before = f" ({wording.gain(metric, parent.score)})" if parent and parent.score else ""
        origin = f"; from {one.parent}{before}" if parent else ""
        note = f" | {_short_note(one.note)}" if one.note else ""
        bounds = one.score and metric.is_ratio and wording.interval(metric, one.score)
        figures = wording.outcome(metric, one) + (f", {bounds}" if bounds else "")
        return f"{one.number}. [{figures}{origin}] {one.summary}{note}"

    return "\n".join(map(line, sorted([*best, *latest], key=lambda one: one.number)))


def _short_note(note: str) -> str:
    return _shortened(" ".join(word for word in note.split() if word.strip("^~")), _NOTE_CHARACTERS)


def _shortened(text: str, characters: int) -> str:
    """The start and the end of a long text, since a traceback's end says what failed."""
    half = characters // 2
    return text if len(text) <= characters else f"{text[:half]}…{text[-half:]}"
