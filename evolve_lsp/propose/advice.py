"""Asks a model for anything but a rewrite: inputs, a judgement, or lessons."""

import asyncio
import json
import re
import time
from collections.abc import Sequence
from functools import partial

from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import Discard, ModelDown, OverBudget, Reason
from evolve_lsp.core.generators import defines_generator, each_generator
from evolve_lsp.core.iterations import Topic
from evolve_lsp.core.protocols import SearchProgress
from evolve_lsp.core.text import one_line
from evolve_lsp.propose.budget import JUDGE, Budget
from evolve_lsp.propose.caller import Caller, ask_any
from evolve_lsp.propose.prompts import Prompts
from evolve_lsp.propose.replies import without_thinking

_FENCED = re.compile(r"^(`{3,})[^\n]*\n(.*?)(?:^\1|\Z)", re.DOTALL | re.MULTILINE)
_MARK = re.compile(
    r"score\W{0,6}(\d+(?:\.\d+)?)|(\d+(?:\.\d+)?)\s*(?:/|out of)\s*10", re.IGNORECASE
)
_LIST_ITEM = re.compile(r"^ {0,3}(?:\d+[.)]|[-*•])[ \t]+(.+(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_FEWEST_WORDS = {Topic.SCRATCHPAD: 3, Topic.STRATEGY: 8}
_MOST_INPUTS = 12
_MOST_INPUT_CHARACTERS = 20_000
_LONGEST_WAIT = 10.0
"""The seconds for which a confirmation waits for a model that rests after a failure."""
_RESERVED_JUDGEMENTS = 12
"""The budget keeps money for this many judgements, which is enough for two confirmations."""


class Adviser:
    def __init__(
        self, callers: Sequence[Caller], prompts: Prompts, budget: Budget, recommendations: int
    ) -> None:
        self._callers = callers
        self._prompts = prompts
        self._budget = budget
        self._recommendations = recommendations
        self._judges = [one for one in callers if one.name == budget.judge] or callers

    async def workload(self) -> str:
        """The source of a `make_inputs`. Raises as `ask_any` does."""
        _, answer = await ask_any(self._callers, self._prompts.for_workload, "workload")
        if source := next(filter(defines_generator, _code_in(answer.text)), None):
            return source
        raise Discard(Reason.MODEL, "The reply defines no make_inputs.")

    async def differing_inputs(self, changes: ChangeSet) -> list[str] | None:
        """A `make_inputs` for each input on which a model expects a rewrite to differ.

        It makes one request, and a failed one gives no inputs. None means that none was made.
        """
        make_prompt, now = partial(self._prompts.for_differing_inputs, changes), time.monotonic()
        for caller in sorted(self._callers, key=lambda one: max(one.health.ready_at, now)):
            rest = caller.health.ready_at - time.monotonic()
            if caller.health.outage or rest > _LONGEST_WAIT:
                continue
            await asyncio.sleep(rest)
            try:
                answer = await caller.ask(make_prompt, "inputs")
            except OverBudget:
                continue
            blocks = _code_in(without_thinking(answer.text)) if answer else []
            sources = dict.fromkeys(one for block in blocks for one in each_generator(block))
            return [one for one in sources if len(one) <= _MOST_INPUT_CHARACTERS][:_MOST_INPUTS]
        return None

    async def judge(self, changes: ChangeSet) -> tuple[float, str]:
        make_prompt = partial(self._prompts.for_judge, changes)
        try:
            judge, answer = await ask_any(self._judges, make_prompt, JUDGE)
        except OverBudget as error:
            raise Discard(Reason.SCORE, f"It was not judged. {error}") from None
        self._judges = [judge]  # Two models' marks cannot be compared.
        need = judge.least_cost(make_prompt) + _RESERVED_JUDGEMENTS * (answer.usd or 0.0)
        self._budget.judge_reserve = max(self._budget.judge_reserve, need)
        reply = answer.text
        match = _MARK.search(reply) or re.fullmatch(r"\s*(\d+(?:\.\d+)?)()\s*", reply)
        mark = float(match[1] or match[2]) if match else 0.0
        if not 1 <= mark <= 10:
            raise Discard(Reason.SCORE, f"The judge gave no mark from 1 to 10: {one_line(reply)}")
        return mark, _reason(reply)

    async def teach(self, topic: Topic, progress: SearchProgress) -> tuple[str, ...]:
        """A model's lessons on a topic, or none if no model answers, so that the search goes on."""
        make_prompt = partial(self._prompts.for_lesson, topic, progress)
        try:
            _, answer = await ask_any(self._callers, make_prompt, topic)
        except (Discard, ModelDown, OverBudget):
            return ()
        prose = _FENCED.sub("", answer.text)
        if topic is Topic.SCRATCHPAD:
            lines = [one_line(item, 400) for item in _LIST_ITEM.findall(prose) or prose.split("\n")]
        else:
            lines = [one_line(max(re.split(r"\n\s*\n", prose), key=len), 1200)]
        sound = (line for line in lines if _is_advice(line, topic))
        return tuple(dict.fromkeys(sound))[: self._recommendations]


def _code_in(reply: str) -> list[str]:
    return [match[2] for match in _FENCED.finditer(reply)] or [reply]


def _is_advice(line: str, topic: Topic) -> bool:
    """Whether a line is advice, since a small model may answer with a rewrite or a heading."""
    is_leftover = line.endswith(":") or line.startswith(("Summary:", "#", "<<<<"))
    return len(line.split()) >= _FEWEST_WORDS[topic] and not is_leftover


def _reason(reply: str) -> str:
    try:
        reason = json.loads(reply[reply.index("{") : reply.rindex("}") + 1]).get("reason", "")
    except ValueError:
        reason = ""
    return one_line(str(reason), 300)
