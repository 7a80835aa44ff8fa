"""Runs the language's probe, which records, compares and times calls of the target."""

import asyncio
import json
import random
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from typing import cast

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.errors import Discard, OriginalFailed, ProbeCrashed, Reason, RunFailed
from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.process import Limits, Overrun
from evolve_lsp.core.text import printable, tail
from evolve_lsp.evaluate.outside_data import names_outside_data
from evolve_lsp.evaluate.private_data import OutputFilter, ProbeFilter
from evolve_lsp.evaluate.probe_versions import write_versions
from evolve_lsp.probes.protocol import commands, program
from evolve_lsp.syntax.differences import ChangedPart
from evolve_lsp.syntax.languages import related_suffixes
from evolve_lsp.syntax.load_time import import_change
from evolve_lsp.toolchains.base import Prober
from evolve_lsp.workspace.workspace import Workspace

_MOST_CALLERS = 200
_RECORDINGS = 4
_PATIENCE = 60.0
_SECONDS = 1800.0
_NUMBERS = count(1)
_TRACEBACK = "evolve_probe/driver/main.py"
"""A frame of every error that the driver does not handle."""
_OF_CANDIDATE = ("imports", "examine", "draw", "measure", "measure-program")


@dataclass(frozen=True)
class Allowances:
    cache: bool = False
    change: bool = False
    untested: bool = False


@dataclass(eq=False)
class Probe:
    workspace: Workspace
    scope: Scope
    prober: Prober
    allowances: Allowances
    metric: Metric
    rng: random.Random
    output_filter: OutputFilter
    profiles: bool
    """Whether the study also takes a line profile, which a run shows to its model."""
    reshaped: frozenset[str] = frozenset()
    """The classes whose recorded objects cannot be given to the rewrite."""

    def __post_init__(self) -> None:
        self._folder = self.workspace.shared_folder(f"probe-{next(_NUMBERS)}")
        self._test = self._program = ""
        self._patience = self.workspace.options.timeout or _PATIENCE
        self._filter = ProbeFilter(self.output_filter)
        self._findings: commands.StudyResult | None = None
        self._with_sound_imports: set[bytes] = set()

    @property
    def findings(self) -> commands.StudyResult:
        """What the study of the original found."""
        assert self._findings is not None
        return self._findings

    async def install(self) -> None:
        await self.prober.install_probe()

    async def record(self, test: str, within: Limits) -> None:
        """Records the target's calls while the command `test` runs within its limits."""
        # A test of weak references may notice the recorder, which must not hide the later tests.
        self._test, within = self._in_copy(self.workspace.toolchain.test_to_the_end(test), within)
        self._patience = max(self._patience, within.seconds)
        for _ in range(_RECORDINGS):  # A flaky test may end the run before the first call.
            # Whatever was recorded by the deadline is used.
            limits = Limits(within.seconds + 5)
            reply = await self._run({"name": "record"}, limits, self.scope.unchanged)
            if reply["status"] == "failed" or any(self._folder.glob("calls/*")):
                return

    async def record_program(self, bench: str, within: Limits) -> None:
        """Samples the target's calls from one run of the command `bench`, ahead of `study`."""
        self._program, within = self._in_copy(bench, within)
        folder, started = self._folder / program.FOLDER, time.monotonic()
        folder.mkdir(exist_ok=True)
        (folder / program.RECORDING).touch()
        try:  # Whatever was recorded by the deadline is used.
            limits = replace(within, seconds=within.seconds + 5)
            await self._run({"name": "record-program"}, limits, self.scope.unchanged)
        finally:
            (folder / program.RECORDING).unlink(missing_ok=True)
        # To load a script that has no `main` guard is to run it.
        self._patience = max(self._patience, 3 * (time.monotonic() - started))
        is_named = await asyncio.to_thread(names_outside_data, bench, self.workspace.snapshot.root)
        self.output_filter.has_outside_inputs |= is_named or (folder / program.OUTSIDE).exists()

    def _in_copy(self, command: str, within: Limits) -> tuple[str, Limits]:
        """Returns a command as the driver runs it, after its build, with the limits for both."""
        if build := self.workspace.toolchain.build_before(command):
            command = f"({build}\n); {command}"
            within = Limits(within.seconds + _PATIENCE)
        return self.workspace.redirect(self.workspace.candidate, command), within

    async def study(self, generator: commands.GeneratorSource | None) -> None:
        self.output_filter.sources()  # Notes reads before the search for callers adds its own.
        command: commands.StudyCommand = {
            "name": "study",
            "callers": await asyncio.to_thread(self._callers),
            "generator": generator,
            "wants_profile": self.profiles,
        }
        self._findings = await self._filter.watch_study(command, partial(self._study, command))

    async def _study(self, command: commands.StudyCommand) -> commands.StudyResult:
        return cast(commands.StudyResult, await self._ask(command, self.scope.unchanged))

    async def examine(
        self,
        changes: ChangeSet,
        covers: Sequence[ChangedPart] | None = None,
        *,
        thorough: bool,
        suggested: Sequence[str] = (),
    ) -> commands.ExamineResult:
        """Compares the candidate with the original, and raises `Discard` if they differ.

        `covers` are the parts of a wide change whose lines the inputs must reach.
        """
        await self._check_imports(changes)
        command = commands.ExamineCommand(
            name="examine", is_thorough=thorough, suggested=[*suggested]
        )
        return cast(commands.ExamineResult, await self._ask(command, changes, covers))

    async def _check_imports(self, changes: ChangeSet) -> None:
        target = self.scope.target
        original, text = self.scope.original(target.path), self.scope.text(changes, target.path)
        if text in self._with_sound_imports:
            return
        if change := await asyncio.to_thread(import_change, original, target, text):
            command = commands.ImportsCommand(
                name="imports", deferred=change.deferred, unconditional=change.unconditional
            )
            await self._ask(command, changes)
            self._with_sound_imports.add(text)

    async def draw(self, changes: ChangeSet, *, thorough: bool) -> commands.DrawResult:
        """Draws the inputs that `measure` times from then on."""
        command = commands.DrawCommand(name="draw", is_thorough=thorough)
        async with self.workspace.lock_for_probe():
            return cast(commands.DrawResult, await self._ask(command, changes))

    async def measure(
        self, changes: ChangeSet, pairs: int, *, thorough: bool, effort: int = 1
    ) -> commands.MeasureResult:
        """Measures both versions, and raises `Discard` if the candidate fails meanwhile."""
        command = commands.MeasureCommand(
            name="measure", is_thorough=thorough, pairs=pairs, effort=effort
        )
        return cast(commands.MeasureResult, await self._ask(command, changes))

    async def measure_program(self, changes: ChangeSet) -> commands.MeasureProgramResult:
        """Times both versions on the program's calls."""
        command = commands.MeasureProgramCommand(name="measure-program")
        return cast(commands.MeasureProgramResult, await self._ask(command, changes))

    def _callers(self) -> list[str]:
        """Lists the files that mention the target or its class."""
        snapshot, target = self.workspace.snapshot, self.scope.target
        names = re.compile("|".join(map(re.escape, target.name.split(".")[-2:])).encode())
        root = self.workspace.original.root
        paths = snapshot.source_files(related_suffixes(target.language))
        others = (path for path in paths if path != target.path and (root / path).is_file())
        callers = (path for path in others if names.search((root / path).read_bytes()))
        return list(islice(callers, _MOST_CALLERS))

    async def _ask(
        self,
        command: commands.DriverCommand,
        changes: ChangeSet,
        covers: Sequence[ChangedPart] | None = None,
    ) -> commands.DriverResult:
        reply = await self._run(command, Limits(_SECONDS), changes, covers)
        if reply["status"] != "failed" and await self._filter.turns_private(reply["learned"]):
            reply = await self._run(command, Limits(_SECONDS), changes, covers)
        if reply["status"] == "rejected":
            example = reply["counterexample"] and printable(reply["counterexample"])
            raise Discard(Reason(reply["reason"]), printable(reply["note"]), example, reply["test"])
        if reply["status"] == "done":
            return reply["result"]
        if command["name"] == "study":
            raise RunFailed(f"evolve-lsp could not study the target's calls: {reply['problem']}")
        task = "measured" if command["name"] in ("draw", "measure") else "compared"
        raise OriginalFailed(f"It could not be {task}, since {reply['problem']}.")

    async def _run(
        self,
        command: commands.DriverCommand,
        within: Limits,
        changes: ChangeSet,
        covers: Sequence[ChangedPart] | None = None,
    ) -> commands.DriverReply:
        workspace, path = self.workspace, self.scope.target.path
        versions = write_versions(self._folder, self.scope, changes, covers)
        root = workspace.root_of(workspace.candidate)
        is_of_candidate = command["name"] in _OF_CANDIDATE
        request: commands.DriverRequest = {
            "command": command,
            "runtime": self.prober.probe_runtime(root),
            "seed": self.rng.randrange(2**63),
            "folder": str(self._folder),
            "root": str(root),
            "file": str(root / path),
            "original": versions[0],
            "candidate": versions[1],
            "test": self._test,
            "program": self._program,
            "metric": self.metric,
            "patience": self._patience,
            "is_contained": workspace.is_contained,
            "reshaped": sorted(self.reshaped),
            "allow_cache": self.allowances.cache,
            "allow_change": self.allowances.change,
            "masking": self._filter.masking if is_of_candidate else None,
        }
        request_file, reply_file = self._folder / "request.json", self._folder / "reply.json"
        request_file.write_text(json.dumps(request))
        reply_file.unlink(missing_ok=True)
        stubs = await asyncio.to_thread(self.prober.probe_stubs, self._folder, versions)
        added = {p: text for p, text in changes.files.items() if not workspace.snapshot.exists(p)}
        argv = self.prober.probe_argv(request_file, reply_file)
        result = await workspace.run(ChangeSet(added | stubs), argv, within)
        if result.ok and reply_file.exists():
            return cast(commands.DriverReply, json.loads(reply_file.read_text()))
        if result.overrun and is_of_candidate:
            reason = Reason.TIMEOUT if result.overrun is Overrun.TIME else Reason.BEHAVIOUR
            raise Discard(reason, f"Comparing it with the original {result.ending}.")
        if is_of_candidate and _TRACEBACK in result.output:
            raise ProbeCrashed(
                "It could not be checked, since evolve-lsp has a bug. Please report it.\n"
                + tail(result.output, 20)
            )
        problem = f"the probe {result.ending}.\n{tail(result.output, 20)}"
        return {"status": "failed", "problem": problem}
