"""Reaches Claude through the Claude Code CLI."""

import json
import os
import re
import shlex
from typing import Any

from evolve_lsp.core.errors import Discard, ModelDown, Reason, TooLong, TryAgain
from evolve_lsp.core.process import Completed
from evolve_lsp.core.protocols import Bill, Prompt
from evolve_lsp.propose.budget import MinimumCost
from evolve_lsp.propose.providers import base
from evolve_lsp.propose.providers.programs import ProgramModel

_REFUSED = re.compile(
    r"log ?in|logged in|api key|authenticat|unknown option|API Error: 40[0-4]", re.IGNORECASE
)
_USED_UP = re.compile(
    r"(hit|reached) your [^·\n]{0,40}(limit|budget)|(usage|session|weekly|hour) limit reached"
    r"|limit\b.{0,20}\bresets|out of (\w+ )?(usage|credits)|credit balance",
    re.IGNORECASE,
)
"""Matches an allowance that is spent, but not a passing throttle: "not your usage limit"."""
_WITHHELD = re.compile(r"ANTHROPIC_API_KEY|CLAUDECODE|OPENAI_.*")
"""The CLI does not get these variables, since it would bill a key in place of the login."""
_LARGEST_AMOUNT = 1e9
_TOKENS = {
    "fresh": "input_tokens",
    "cache_write": "cache_creation_input_tokens",
    "cache_read": "cache_read_input_tokens",
    "output": "output_tokens",
}


class ClaudeCliModel(ProgramModel):
    _ADDED_TOKENS = 2000

    def ceiling(self, prompt: Prompt) -> float | None:
        """The most that a call can cost: its budget, and a request that reads all replies so far.

        The CLI goes on past its limit of tokens, and looks at its budget only between requests.
        """
        if self._price is None or not (budget := self._budget(prompt)):
            return super().ceiling(prompt)
        written = int(budget / self._price.output * 1e6) if self._price.output else 0
        return 2 * budget + self._price.of(cache_write=written)

    def _budget(self, prompt: Prompt) -> float:
        """The CLI's budget: one request's worst case, since with less it could drop a reply."""
        return super().ceiling(prompt) or 0.0

    async def complete(self, prompt: Prompt, bill: Bill) -> str:
        env = {name: value for name, value in os.environ.items() if not _WITHHELD.fullmatch(name)}
        env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(self._most_tokens(prompt))
        # With attachments on, an @path in the code would send that file.
        env["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"
        text = f"{prompt.prefix}\n\n{prompt.request}\n"
        result = await self._run(f"exec {shlex.join(self._argv(prompt))}", text, None, env)
        if (report := _report_in(result.stdout)) is None:
            raise self._missing_report_error(result, bill)
        is_error = report.get("is_error") or not result.ok
        if usd := self._cost_of(report):
            bill(usd)
        elif not is_error:
            bill(MinimumCost(0))
        if report.get("subtype") == "error_max_budget_usd":
            raise Discard(Reason.MODEL, "The reply was cut off at its share of `max-cost`.")
        said = str(report.get("result") or "")
        reply = base.Transcript(stop_reason=str(report.get("stop_reason") or "end_turn"))
        if "output token maximum" in said and report.get("is_error"):
            reply.stop_reason = "max_tokens"
        elif is_error and reply.stop_reason != "refusal":
            raise self._error(said or str(report.get("errors") or report.get("subtype")))
        reply.add(said)
        return reply.text()

    def _argv(self, prompt: Prompt) -> list[str]:
        spec = self._spec
        # The CLI looks up the model that a company has pinned only by its alias.
        argv = ["claude", "-p", "--model", (spec.pinned and spec.alias) or spec.model]
        argv += ["--effort", spec.effort] if spec.effort else []
        if budget := self._budget(prompt):
            argv += ["--max-budget-usd", f"{budget:.6f}"]
        argv += ["--safe-mode", "--output-format", "json", "--tools", "", "--strict-mcp-config"]
        return [*argv, "--no-session-persistence", "--system-prompt", prompt.system]

    def _cost_of(self, report: dict[str, Any]) -> float:
        """The cost that the CLI reports, unless it has none or can only have guessed the price."""
        usd, usage = _amount(report.get("total_cost_usd")), report.get("usage")
        if self._price and isinstance(usage, dict) and (self._price.is_assumed or not usd):
            tokens = {ours: int(_amount(usage.get(its))) for ours, its in _TOKENS.items()}
            return max(usd, self._price.of(**tokens))
        return usd

    def _missing_report_error(self, result: Completed, bill: Bill) -> Exception:
        if "unknown option" in result.output:
            return ModelDown(
                f"{self.name} needs Claude Code 2.1.169 or newer, which can leave out your hooks "
                f"({base.clause(result.output)}). Run `claude update`, then resume the run."
            )
        if _USED_UP.search(result.output) or _REFUSED.search(result.output):
            return self._error(result.output)
        if result.overrun or result.status <= 0 or result.stdout:
            bill(MinimumCost(0))  # The CLI may have made a request.
        return self._error(result.output) if result.ok else self._failure(result)

    def _error(self, said: str) -> Exception:
        if base.is_too_long(said):
            return TooLong(base.clause(said))
        if _USED_UP.search(said):
            remedy = "Resume the run when it has more, or name another model."
            return ModelDown(f"{self.name} has no allowance left: {base.clause(said)}. {remedy}")
        if _REFUSED.search(said):
            return ModelDown(f"{self.name} refused: {base.clause(said)}. {self.remedy}")
        return TryAgain(f"it gave no result ({base.clause(said or 'no output')})")


def _amount(value: object) -> float:
    return value if isinstance(value, int | float) and 0 < value < _LARGEST_AMOUNT else 0.0


def _report_in(stdout: bytes) -> dict[str, Any] | None:
    """The CLI's JSON report: its whole output, its last line, or the last of its messages."""
    for text in (stdout, *stdout.strip().splitlines()[-1:]):
        try:
            found = json.loads(text)
        except (ValueError, RecursionError):
            continue
        found = found[-1] if isinstance(found, list) and found else found
        if isinstance(found, dict) and found.keys() & {"result", "is_error", "total_cost_usd"}:
            return found
    return None
