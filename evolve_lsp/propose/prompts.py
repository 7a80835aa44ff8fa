"""Fills the templates in `templates/`."""

from functools import cache
from importlib.resources import files
from string import Template

from evolve_lsp.core import wording
from evolve_lsp.core.protocols import Brief, Prompt
from evolve_lsp.core.records import Iteration
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import one_line
from evolve_lsp.search.population import ranked
from evolve_lsp.syntax.splice import excerpt

_SAME_BEHAVIOUR = (
    "It behaves like the original on every input: the same values, types, order and ties, the "
    "same exceptions, and the same effects on its arguments and other state."
)
_MAY_CHANGE = "Its answers may differ from the original's, as long as the tests pass."
_NO_STATE = "No state outlives a call: no cache across calls. A memo inside one call is fine."
_MAY_CACHE = "A cache across calls is allowed, as long as no caller can get a stale answer."


@cache
def _template(name: str) -> Template:
    return Template(files(__package__).joinpath(f"templates/{name}.md").read_text("utf-8"))


def fill(template: str, /, **values: str) -> str:
    # Bytes that were not UTF-8 cannot be sent.
    return _template(template).substitute(values).encode(errors="replace").decode().strip()


class Prompts:
    def __init__(
        self,
        original: bytes,
        target: Target,
        goal: str,
        context: str,
        *,
        allow_change: bool = False,
        allow_cache: bool = False,
    ) -> None:
        self._original = original
        self._target = target
        self._goal = goal
        self._context = context
        self._system = fill(
            "system",
            kind=target.kind,
            behaviour=_MAY_CHANGE if allow_change else _SAME_BEHAVIOUR,
            state=_MAY_CACHE if allow_cache else _NO_STATE,
        )

    def code(self, file: bytes) -> str:
        return wording.fenced(excerpt(self._original, self._target, file), self._target.language)

    def prefix(self, briefing: str) -> str:
        return fill(
            "prefix",
            goal=self._goal,
            name=self._target.name,
            path=self._target.path,
            original=self.code(self._original),
            briefing=wording.fenced(briefing),
            context=self._context,
        )

    def for_workload(self) -> Prompt:
        return self._for_adviser(fill("workload", name=self._target.name))

    def for_judge(self, file: bytes) -> Prompt:
        return self._for_adviser(fill("judge", name=self._target.name, version=self.code(file)))

    def _for_adviser(self, request: str) -> Prompt:
        system = fill("adviser", kind=self._target.kind)
        return Prompt(system, self.prefix("Not yet known."), request)

    def for_brief(self, brief: Brief) -> Prompt:
        parent = brief.history[brief.parent - 1] if brief.parent else None
        origin = f"Iteration {brief.parent}" if parent else "The original"
        request = fill(
            brief.operator,
            name=self._target.name,
            tried=_tried(brief),
            parent=f"{origin}:\n\n{self.code(brief.text_of(brief.parent))}",
            failure=wording.fenced(parent.note if parent else ""),
        )
        return Prompt(self._system, self.prefix(brief.baseline.briefing), request)


def _tried(brief: Brief) -> str:
    shown = {one.number: one for one in (*ranked(brief.history)[:3], *brief.history[-8:])}

    def line(one: Iteration) -> str:
        result = wording.outcome(brief.baseline.metric, one)
        return f"{one.number}. {one.summary} [{result}] {one_line(one.note, 400)}".rstrip()

    lines = "\n".join(line(shown[number]) for number in sorted(shown))
    return f"# What was tried\n\n{wording.fenced(lines)}\n\n" if shown else ""
