"""Models that are programs: the user's own command, and the Claude Code CLI."""

import json
import math
import os
import re
import shlex
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evolve_lsp.core import limits, process
from evolve_lsp.core.errors import Discard, ModelDown, Reason, TooLong, TryAgain
from evolve_lsp.core.process import Completed, Limits, Overrun
from evolve_lsp.core.protocols import Bill, Prompt
from evolve_lsp.core.text import tail
from evolve_lsp.propose.catalogue import ModelSpec
from evolve_lsp.propose.providers.base import (
    BYTES_PER_TOKEN,
    Access,
    Provider,
    Transcript,
    clause,
    is_too_long,
)

_CANNOT_RUN = (126, 127)
_OUTPUT_BYTES = 4 * limits.REPLY_BYTES
"""A reply at its limit may grow when it is written as JSON."""
_LASTING = re.compile(
    r"log ?in|logged in|api key|authenticat|usage limit|hit your limit|credit balance"
    r"|unknown option|API Error: 40[0-4]",
    re.IGNORECASE,
)


class _Program(Provider):
    def __init__(self, spec: ModelSpec, access: Access) -> None:
        super().__init__(spec, access)
        self._scratch = access.scratch

    async def _run(
        self, command: str, stdin: str, cwd: Path | None, env: Mapping[str, str]
    ) -> Completed:
        """With no `cwd`, in an empty folder."""
        within = Limits(self._timeout, output=_OUTPUT_BYTES, kept_output=_OUTPUT_BYTES)
        with tempfile.TemporaryDirectory(prefix="evolve-prompt-", dir=self._scratch) as name:
            (file := Path(name, "prompt")).write_text(stdin, "utf-8")
            (empty := Path(name, "empty")).mkdir()
            argv = process.shell(f"exec <{shlex.quote(str(file))}\n{command}")
            return await process.run(argv, cwd or empty, within, env)

    def _failure(self, result: Completed) -> Exception:
        said = clause(
            tail((result.stderr or result.stdout).decode(errors="replace"), 3) or "no output"
        )
        if result.overrun is Overrun.OUTPUT:
            return Discard(Reason.MODEL, f"The reply passed {limits.REPLY_BYTES // limits.MB} MB.")
        if result.overrun is Overrun.TIME:
            return self._stalled()
        if result.status in _CANNOT_RUN:
            return ModelDown(f"{self.name} cannot be run ({said}). {self.remedy}")
        return TooLong(said) if is_too_long(said) else TryAgain(f"it {result.ending} ({said})")


class CommandModel(_Program):
    def __init__(self, spec: ModelSpec, access: Access) -> None:
        super().__init__(spec, access)
        self._cwd = access.cwd

    async def complete(self, prompt: Prompt, bill: Bill) -> str:
        text = f"{prompt.system}\n\n{prompt.prefix}\n\n{prompt.request}\n"
        # It is the user's own way to a model, so unlike the project's commands it gets their keys.
        result = await self._run(self._spec.model, text, self._cwd, os.environ)
        if not result.ok:
            raise self._failure(result)
        written = len(result.stdout) // BYTES_PER_TOKEN
        bill(self._cost(fresh=self._prompt_tokens(prompt), output=written))
        reply = Transcript(stop_reason="end_turn")
        reply.add(result.stdout.decode("utf-8-sig", "replace"))
        return reply.text()


class ClaudeCliModel(_Program):
    _OWN_TOKENS = 2000

    async def complete(self, prompt: Prompt, bill: Bill) -> str:
        effort = ["--effort", self._spec.effort] if self._spec.effort else []
        argv = ["claude", "-p", "--model", self._spec.model, *effort, "--output-format", "json"]
        argv += ["--tools", "", "--strict-mcp-config", "--no-session-persistence"]
        argv += ["--system-prompt", prompt.system]
        # With a key in its environment, it would bill that key and not the subscription.
        env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("ANTHROPIC_", "OPENAI_")) and name != "CLAUDECODE"
        }
        env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(self._most_tokens(prompt))
        text = f"{prompt.prefix}\n\n{prompt.request}\n"
        # It runs the hooks of the folder that it starts in.
        result = await self._run(f"exec {shlex.join(argv)}", text, None, env)
        if (report := _report_in(result.stdout)) is None:
            raise (
                self._error(result.output)
                if result.ok or _LASTING.search(result.output)
                else self._failure(result)
            )
        usd = report.get("total_cost_usd")
        is_priced = isinstance(usd, int | float) and 0 <= usd < math.inf
        if usd or not report.get("is_error"):
            bill(usd if is_priced else None)
        said = str(report.get("result") or "")
        reply = Transcript(stop_reason=str(report.get("stop_reason") or "end_turn"))
        if "output token maximum" in said and report.get("is_error"):
            reply.stop_reason = "max_tokens"
        elif (report.get("is_error") or not result.ok) and reply.stop_reason != "refusal":
            raise self._error(said or str(report.get("errors") or report.get("subtype")))
        reply.add(said)
        return reply.text()

    def _error(self, said: str) -> Exception:
        if is_too_long(said):
            return TooLong(clause(said))
        if _LASTING.search(said):
            return ModelDown(f"{self.name} refused: {clause(said)}. {self.remedy}")
        return TryAgain(f"it gave no result ({clause(said or 'no output')})")


def _report_in(stdout: bytes) -> dict[str, Any] | None:
    """The whole output or its last line; with `verbose` set, the last of a list of messages."""
    for text in (stdout, *stdout.strip().splitlines()[-1:]):
        try:
            found = json.loads(text)
        except (ValueError, RecursionError):
            continue
        found = found[-1] if isinstance(found, list) and found else found
        if isinstance(found, dict) and found.keys() & {"result", "is_error"}:
            return found
    return None
