"""Keeps private data, and whatever is made from it, out of an evaluation's results.

Data is private once a command has read a private file, the program has read a file outside the
project, or a recorded call holds a secret.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from pathlib import PurePosixPath

from evolve_lsp.core.privacy import gate
from evolve_lsp.core.privacy.files import FilePrivacy
from evolve_lsp.core.privacy.words import WordFilter
from evolve_lsp.probes.protocol.commands import Masking, StudyCommand, StudyResult
from evolve_lsp.workspace.private_reads import PrivateReads, private_data
from evolve_lsp.workspace.workspace import Workspace

_MOST_NAMED = 3
_BETWEEN_LETTERS = re.compile(r"""['"], ['"]""")


class OutputFilter:
    def __init__(self, files: FilePrivacy) -> None:
        self._paths = private_data(files)
        self.reads: PrivateReads | None = None
        """The watch on reads. A task or a suite has none, and counts as reading every file."""
        self.has_secret_inputs = False
        self.has_outside_inputs = False
        """Whether the user's program reads data from outside the project."""
        self.words = WordFilter(files, self.sources)

    def watch(self, workspace: Workspace) -> None:
        copies = (workspace.original, workspace.candidate)
        is_confined = bool(workspace.sandbox)
        self.reads = PrivateReads(self._paths, copies, is_confined, workspace.further_copies)

    def trace(self, text: str) -> None:
        """Counts an unwatched private file as read if its words turn up in the text."""
        if self.reads:
            self.reads.count_as_read(self.words.origins(text, self.reads.unwatched))

    def sources(self) -> list[str]:
        """The private files whose data may be in a result."""
        return sorted(self.reads.paths()) if self.reads else self._paths

    @property
    def has_private_inputs(self) -> bool:
        return self.has_secret_inputs or self.has_outside_inputs

    @property
    def is_private(self) -> bool:
        return self.has_private_inputs or bool(self.reads and self.reads.paths())

    def output(self, text: str, public: str = "") -> str:
        """Filters a message that may quote a test's output. The words of `public` may stay."""
        self.trace(text)
        if self.is_private or gate.spans(text):  # Beside a secret may stand what was made of it.
            return self.words.only_public(text, also=public)
        return self.feedback(text)

    def counterexample(self, text: str, public: str) -> str:
        """Filters a counterexample, whose results may hold a secret though its inputs do not.

        Its second line is the call.
        """
        if gate.spans(text):
            call = gate.masked("".join(text.split("\n")[1:2]))
            return self.words.only_public(text, also=f"{public} {call}")
        return self.feedback(text)

    def feedback(self, text: str) -> str:
        """Filters what an evaluator says of a candidate, and keeps the figures for a model."""
        self.trace(text)
        return self.words.without_private(gate.masked(text))

    @property
    def explanation(self) -> str | None:
        """The sentence that tells a user why values are masked, or None if none is."""
        if self.has_secret_inputs:
            return "Inputs are shown by their shapes, since the target is given or holds a secret."
        if self.has_outside_inputs:
            return (
                "Values are masked, since the bench command reads data from outside the project. "
                "To show them to models and in reports, keep that data in the project."
            )
        if not (self.reads and (paths := self.sources())):
            return None
        names = ", ".join(paths[:_MOST_NAMED]) + " and more" * bool(paths[_MOST_NAMED:])
        return (
            f"Values that may come from {names} are masked, since that is ignored or excluded. "
            "To show them to models and in reports, name it with `include`."
        )


class ProbeFilter:
    """Has the probe show private values by their types and sizes.

    The inputs that the probe makes up are variations of the recorded ones, in which no mask could
    find the original values. So it is told which values it may show, and shows no others.
    """

    def __init__(self, output_filter: OutputFilter) -> None:
        self._output_filter = output_filter
        self.masking: Masking | None = None
        self._values: list[str] = []

    async def turns_private(self, learned: list[str]) -> bool:
        """Masks from now on if inputs took a secret from the running code. Returns whether so."""
        if self.masking or not gate.spans("\n".join(learned)):
            return False
        self._output_filter.has_secret_inputs = True
        public = await asyncio.to_thread(self._output_filter.words.public_among, self._values)
        self.masking = {"public": public, "are_inputs_public": False}
        return True

    async def watch_study(
        self, command: StudyCommand, study: Callable[[], Awaitable[StudyResult]]
    ) -> StudyResult:
        """Runs the study, finds out whether its inputs are private, and masks them if so."""
        output_filter, reads = self._output_filter, self._output_filter.reads
        assert reads is not None
        await asyncio.to_thread(reads.reset)
        earlier = set(reads.paths())
        result = await study()
        examples = result["program"]["examples"] if result["program"] else []
        values, workloads = result["values"], [*result["workloads"], *examples]
        self._values = values
        await asyncio.to_thread(output_filter.trace, "\n".join(values))
        sources = reads.paths(ignoring=command["callers"])
        await asyncio.to_thread(reads.reset)
        calls = "\n".join(workload["call"] for workload in workloads)
        texts = (*values, calls, _BETWEEN_LETTERS.sub("", calls))
        output_filter.has_secret_inputs |= bool(gate.spans("\n".join(texts)))
        if output_filter.is_private:
            generator = command["generator"]["source"] if command["generator"] else ""
            is_generated_from = sources != earlier or any(
                PurePosixPath(path).stem in generator for path in sources
            )
            are_public = not (output_filter.has_private_inputs or is_generated_from) and (
                output_filter.words.are_written_in(values, command["callers"])
            )
            public = await asyncio.to_thread(output_filter.words.public_among, values)
            self.masking = {"public": public, "are_inputs_public": are_public}
            for workload in () if are_public else workloads:
                workload["call"] = workload["outline"]
        return {**result, "values": []}
