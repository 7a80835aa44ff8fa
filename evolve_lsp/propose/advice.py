"""What a model is asked besides rewrites: a generator of inputs, and its opinion."""

import json
import re
from collections.abc import Callable
from functools import partial

from evolve_lsp.core.errors import Discard, Reason
from evolve_lsp.core.protocols import Model, Prompt, Store
from evolve_lsp.core.text import one_line
from evolve_lsp.propose.prompts import Prompts

_FENCED = re.compile(r"^(`{3,})[^\n]*\n(.*?)^\1", re.DOTALL | re.MULTILINE)
_MARK = re.compile(
    r"score\W{0,6}(\d+(?:\.\d+)?)|(\d+(?:\.\d+)?)\s*(?:/|out of)\s*10", re.IGNORECASE
)


class Adviser:
    def __init__(self, model: Model, prompts: Prompts, store: Store, max_cost: float) -> None:
        self._model = model
        self._prompts = prompts
        self._charge = partial(store.charge, model.name)
        self._left: Callable[[], float] = lambda: max_cost - store.cost().usd

    async def _ask(self, prompt: Prompt) -> str:
        if (self._model.ceiling(prompt) or 0.0) > self._left():
            raise Discard(Reason.SCORE, "Asking the model could pass max-cost.")
        return await self._model.complete(prompt, self._charge)

    async def workload(self) -> str:
        """The source of a `make_inputs`. Raises `Discard`."""
        reply = await self._ask(self._prompts.for_workload())
        blocks = [match[2] for match in _FENCED.finditer(reply)] or [reply]
        if source := next((block for block in blocks if "def make_inputs" in block), None):
            return source
        raise Discard(Reason.MODEL, "The reply defines no make_inputs.")

    async def judge(self, text: bytes) -> tuple[float, str]:
        reply = await self._ask(self._prompts.for_judge(text))
        match = _MARK.search(reply) or re.fullmatch(r"\s*(\d+(?:\.\d+)?)()\s*", reply)
        mark = float(match[1] or match[2]) if match else 0.0
        if not 1 <= mark <= 10:
            raise Discard(Reason.SCORE, f"The judge gave no mark from 1 to 10: {one_line(reply)}")
        return mark, _reason(reply)


def _reason(reply: str) -> str:
    try:
        reason = json.loads(reply[reply.index("{") : reply.rindex("}") + 1]).get("reason", "")
    except ValueError:
        reason = ""
    return one_line(str(reason), 300)
