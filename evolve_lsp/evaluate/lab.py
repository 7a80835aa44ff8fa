"""Where a run's commands execute: two copies of the workspace, and the project's tools."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from evolve_lsp.core import limits, process
from evolve_lsp.core.errors import BadInput, Discard, Reason
from evolve_lsp.core.process import Completed, Limits, Overrun
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import tail
from evolve_lsp.evaluate.copies import Copy, make_twins
from evolve_lsp.evaluate.manifest import survey
from evolve_lsp.evaluate.sandbox import REMEDY, Mounts, Sandbox, SandboxOptions, open_sandbox
from evolve_lsp.evaluate.scratch import Scratch, machine, remove
from evolve_lsp.evaluate.toolchains.base import Toolchain

_BASELINE_SECONDS = 1800.0


@dataclass(frozen=True)
class LabOptions:
    output_dir: Path
    timeout: float | None = None
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    sandbox: SandboxOptions = field(default_factory=SandboxOptions)


@dataclass
class Lab:
    snapshot: Snapshot
    target: Target
    toolchain: Toolchain
    options: LabOptions
    tools: str
    """A description of the interpreter or compiler."""
    digest: str
    scratch: Path
    original: Copy
    candidate: Copy
    sandbox: Sandbox | None
    warning: str | None
    """Why there is no sandbox."""

    @property
    def original_text(self) -> bytes:
        return self.snapshot.read(self.target.path).text

    def place(self, text: bytes) -> None:
        """Makes this the version of the target's file in the candidate's copy."""
        source = self.snapshot.read(self.target.path)
        try:
            self.candidate.write(self.target.path, source.on_disk(text))
        except UnicodeError:
            note = f"It holds characters that the file's encoding, {source.codec}, lacks."
            raise Discard(Reason.INVALID, note) from None
        self.toolchain.drop_stale(self.candidate.root)

    def exchange(self, name: str) -> Path:
        """An empty folder that commands can write to, outside the copies."""
        folder = self.scratch / "exchange" / name
        remove(folder)
        folder.mkdir(parents=True)
        return folder

    async def run(
        self,
        copy: Copy,
        command: str | Sequence[str],
        within: Limits,
        variables: Mapping[str, str] | None = None,
    ) -> Completed:
        """Runs a shell command or an argv in a copy, and leaves the copy as it was."""
        root = self.root_of(copy)
        if isinstance(command, str):
            command = process.shell(self.aimed_at(copy, command))
        env = self.toolchain.environment(process.child_environment(), root)
        env |= {"TMPDIR": str(copy.temp), "PWD": str(root), **(variables or {})}
        if self.sandbox:
            command = self.sandbox.wrap(command, env, self._mounts(copy))
        result = await process.run(command, copy.root, within, env)
        await asyncio.to_thread(copy.restore)
        # The copy's path means nothing to the user or the model.
        prefix = bytes(root) + b"/"
        return replace(
            result,
            stdout=result.stdout.replace(prefix, b""),
            stderr=result.stderr.replace(prefix, b""),
        )

    def root_of(self, copy: Copy) -> Path:
        """Where a command finds the copy."""
        return self.snapshot.root if self.sandbox else copy.root

    def _mounts(self, copy: Copy) -> Mounts:
        writable = [copy.temp, self.scratch / "exchange", *self.toolchain.caches]
        readable = [*copy.dependencies, *self.toolchain.installed]
        return Mounts(copy.root, self.snapshot.root, writable, readable, copy.borrowed)

    def aimed_at(self, copy: Copy, command: str) -> str:
        """A command that names the workspace by its path must not run in the user's files."""
        workspace, root = re.escape(str(self.snapshot.root)), str(self.root_of(copy))
        return re.sub(rf"(?<![\w./-]){workspace}(?![\w.-])", lambda _: root, command)

    def turn(self) -> AbstractAsyncContextManager[None]:
        """For running tests. With the network they may share a database, so they go one by one."""
        return machine(alone=self.options.sandbox.allow_network)

    def refusal(self, role: str, command: str, result: Completed, remedy: str) -> BadInput:
        """The error for a command that fails on the original. `role` is its setting."""
        if result.overrun is Overrun.TIME:
            remedy = "Raise `timeout`, or give a quicker command."
        elif result.status in (126, 127):
            remedy = f"A program that it needs was not found: install it, or correct `{role}`."
        elif "No module named" in result.output:
            remedy = "Install what is missing, or name the project's interpreter with `python`."
        if self.sandbox:
            remedy += f" {REMEDY}"
        return BadInput(
            f"The {role} command `{command}` {result.ending} on the original code. {remedy}\n"
            f"{tail(result.output)}".rstrip()
        )

    @property
    def baseline_limits(self) -> Limits:
        return Limits(self.options.timeout or _BASELINE_SECONDS)

    def limits_after(self, baseline: Completed) -> Limits:
        """Room for a candidate that is slower or hungrier than the original, but not endless."""
        return Limits(
            seconds=self.options.timeout or max(10.0, 5 * baseline.seconds),
            memory=min(baseline.limits.memory, max(limits.GB, 4 * baseline.peak_memory)),
        )


@asynccontextmanager
async def open_lab(
    snapshot: Snapshot, target: Target, toolchain: Toolchain, test: str | None, options: LabOptions
) -> AsyncIterator[Lab]:
    scratch = await asyncio.to_thread(Scratch)
    try:
        (scratch.path / "exchange").mkdir()
        sandbox, warning = await open_sandbox(options.sandbox, scratch.path)
        tools = await toolchain.start(scratch.path, test)
        ours = (options.output_dir, scratch.path.parent)
        manifest = await survey(snapshot.root, options.include, options.exclude, ours)
        twins = await make_twins(
            snapshot, manifest, scratch.path, toolchain.warm_folders, is_mounted=bool(sandbox)
        )
        parts = (snapshot, target, toolchain, options, tools, manifest.digest(snapshot))
        yield Lab(*parts, scratch.path, *twins, sandbox, warning)
    finally:
        await asyncio.to_thread(scratch.close)


def discard(role: str, result: Completed, reason: Reason, detail: str) -> Discard:
    """The discard for a command that fails on a candidate."""
    if result.overrun:
        reason, detail = (Reason.TIMEOUT if result.overrun is Overrun.TIME else reason), ""
    return Discard(reason, f"The {role} command {result.ending}.\n{detail}".rstrip())
