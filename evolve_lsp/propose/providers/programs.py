"""Runs the models that are programs, such as the user's own command."""

import os
import shlex
import tempfile
from collections.abc import Mapping
from pathlib import Path

from evolve_lsp.core import limits, process
from evolve_lsp.core.errors import Discard, ModelDown, Reason, TooLong, TryAgain
from evolve_lsp.core.process import Completed, Limits, Overrun
from evolve_lsp.core.protocols import Bill, Prompt
from evolve_lsp.core.text import tail
from evolve_lsp.propose.providers import base

_CANNOT_RUN = (126, 127)
_OUTPUT_BYTES = 4 * limits.REPLY_BYTES
"""A reply at its limit may grow when it is written as JSON."""


class ProgramModel(base.Provider):
    async def _run(
        self, command: str, stdin: str, cwd: Path | None, env: Mapping[str, str]
    ) -> Completed:
        """Runs a shell command on a prompt, in an empty folder if there is no `cwd`."""
        within = Limits(self._timeout, output=_OUTPUT_BYTES, kept_output=_OUTPUT_BYTES)
        scratch = self._endpoint.scratch
        with tempfile.TemporaryDirectory(prefix="evolve-prompt-", dir=scratch) as name:
            (file := Path(name, "prompt")).write_text(stdin, "utf-8")
            (empty := Path(name, "empty")).mkdir()
            argv = process.shell(f"exec <{shlex.quote(str(file))}\n{command}")
            return await process.run(argv, cwd or empty, within, env)

    def _failure(self, result: Completed) -> Exception:
        output = (result.stderr or result.stdout).decode(errors="replace")
        said = base.clause(tail(output, 3) or "no output")
        if result.overrun is Overrun.OUTPUT:
            return Discard(Reason.MODEL, f"The reply passed {limits.REPLY_BYTES // limits.MB} MB.")
        if result.overrun is Overrun.TIME:
            return base.timeout_error(self._timeout)
        if result.status in _CANNOT_RUN:
            return ModelDown(f"{self.name} cannot be run ({said}). {self.remedy}")
        return TooLong(said) if base.is_too_long(said) else TryAgain(f"it {result.ending} ({said})")


class CommandModel(ProgramModel):
    async def complete(self, prompt: Prompt, bill: Bill) -> str:
        text = f"{prompt.system}\n\n{prompt.prefix}\n\n{prompt.request}\n"
        # Unlike the project's commands, the user's command for a model gets their keys.
        result = await self._run(self._spec.model, text, self._endpoint.cwd, os.environ)
        if not result.ok:
            raise self._failure(result)
        written = len(result.stdout) // base.BYTES_PER_TOKEN
        bill(self._cost(fresh=self._prompt_tokens(prompt), output=written))
        reply = base.Transcript(stop_reason="end_turn")
        reply.add(result.stdout.decode("utf-8-sig", "replace"))
        return reply.text()
