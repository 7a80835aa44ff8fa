"""Where a run's commands execute: two copies of the workspace, and the project's tools."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from evolve_lsp.core import limits, process
from evolve_lsp.core.changes import ChangeSet, on_disk
from evolve_lsp.core.errors import SHOWN, BadInput, Discard, Reason
from evolve_lsp.core.process import Completed, Limits, Overrun
from evolve_lsp.core.scratch import Scratch, after_timing, empty, machine_lock, user_folder
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.spellings import redirected
from evolve_lsp.core.text import tail
from evolve_lsp.toolchains.base import Toolchain
from evolve_lsp.workspace import failure_signs
from evolve_lsp.workspace.copies import Copy, Sharing, make_copies
from evolve_lsp.workspace.copy_cache import CopyCache
from evolve_lsp.workspace.manifest import build_manifest
from evolve_lsp.workspace.neighbours import Neighbours, neighbours_of
from evolve_lsp.workspace.sandbox import CommandPaths, Sandbox, SandboxOptions, open_sandbox

BASELINE_SECONDS = 1800.0
_BUILD_SECONDS = 600.0
"""What a build may add to a command whose original found everything in a cache."""
_BUILDING = Limits(0.0, processes=4096, kept_output=16 * limits.MB)
"""The limits of a build, which starts a few processes per core and prints a line per test."""


@dataclass(frozen=True)
class WorkspaceOptions:
    output_dir: Path
    timeout: float | None = None
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    sandbox: SandboxOptions = field(default_factory=SandboxOptions)
    pass_env: Sequence[str] = ()


@dataclass
class Workspace:
    snapshot: Snapshot
    toolchain: Toolchain
    options: WorkspaceOptions
    tools: str
    """A description of the interpreter or compiler."""
    digest: str
    scratch: Path
    original: Copy
    candidate: Copy
    """The copy in which change sets are run."""
    sandbox: Sandbox | None
    warning: str | None
    """Why there is no sandbox."""
    neighbours: Neighbours
    further_copies: list[Copy] = field(default_factory=list)
    """The copies in which commands run in the background."""
    _has_own_packages: bool = False
    _placed: ChangeSet = field(default_factory=ChangeSet)
    """What the candidate's copy holds."""
    _passed: set[tuple[Copy, str]] = field(default_factory=set)
    """The commands that have succeeded on what each copy now holds."""

    @property
    def is_contained(self) -> bool:
        """Whether all that a command changes is undone after it."""
        options = self.options.sandbox
        is_opened = options.allow_network or options.writable or self._has_own_packages
        return bool(self.sandbox and self.sandbox.hides_sockets and not is_opened)

    @property
    def sandbox_remedy(self) -> str:
        return self.sandbox.remedy if self.sandbox else ""

    def _copy_with(self, changes: ChangeSet) -> Copy:
        """Makes the candidate's copy differ from the original by exactly these changes."""
        if changes != self._placed:
            placed, snapshot = self._placed, self.snapshot
            files: dict[str, bytes | None] = {}
            for path in {*placed.files, *placed.removed, *changes.files, *changes.removed}:
                source = snapshot.read(path)
                is_absent = path in snapshot.absent and path not in changes.files
                text = on_disk(source, changes.files.get(path, source.text), path)
                files[path] = None if is_absent or path in changes.removed else text
            for path, data in files.items():
                self.candidate.write(path, data)
                self.toolchain.drop_stale(self.candidate.root, path)
            self._placed = changes
            self.drop_built(thoroughly=False)
        return self.candidate

    def drop_built(self, *, thoroughly: bool) -> None:
        copy = self.candidate
        self._passed = {each for each in self._passed if each[0] is not copy}
        if self.toolchain.builds:
            built = [copy.root / path for path in copy.built]
            self.toolchain.drop_built(built, thoroughly=thoroughly)

    def has_passed(self, changes: ChangeSet, command: str) -> bool:
        """Whether the command has succeeded on these changes, and what it built is still there."""
        return changes == self._placed and (self.candidate, command) in self._passed

    async def background_copy(self) -> Copy:
        """Makes one more copy of the original, for a command that runs beside the others."""
        copy = await asyncio.to_thread(self.original.clone, self.scratch / "c", is_watched=True)
        self.further_copies.append(copy)
        return copy

    async def allow_writes_to_packages(self, copy: Copy, output: str) -> bool:
        """Copies `node_modules` for the run, if a command was refused a write there."""
        is_possible = self.sandbox and copy is self.original and not self._has_own_packages
        if not (is_possible and failure_signs.could_not_write_to_packages(output)):
            return False
        for each in (self.original, self.candidate):
            await asyncio.to_thread(each.use_own_packages)
        self._has_own_packages = True
        return True

    def shared_folder(self, name: str) -> Path:
        """An empty folder that commands can write to, outside the copies."""
        folder = self.scratch / "exchange" / name
        empty(folder)
        return folder

    async def run(
        self,
        version: ChangeSet | Copy,
        command: str | Sequence[str],
        within: Limits,
        variables: Mapping[str, str] | None = None,
    ) -> Completed:
        """Runs a shell command or an argv on a change set or in a copy. Only builds stay."""
        copy = self._copy_with(version) if isinstance(version, ChangeSet) else version

        async def execute(words: Sequence[str], its_limits: Limits) -> Completed:
            argv, env = self.launch(copy, words, variables)
            return await self.restore_after(copy, process.run(argv, copy.root, its_limits, env))

        if not isinstance(command, str):
            return await execute(command, within)
        build = self.toolchain.build_before(command)
        steps = [(command, within)]
        if build and (copy, build) not in self._passed:
            steps.insert(0, (build, self.baseline_limits))
        for step, its_limits in steps:
            result = await execute(process.shell(self.redirect(copy, step)), its_limits)
            if not result.ok:
                break
            self._passed.add((copy, step))
        return result

    def launch(
        self, copy: Copy, argv: Sequence[str], variables: Mapping[str, str] | None
    ) -> tuple[Sequence[str], dict[str, str]]:
        """The argv and the environment with which a command is started in `copy.root`."""
        root = self.root_of(copy)
        env = self.toolchain.environment(process.child_environment(self.options.pass_env), root)
        env |= {"TMPDIR": str(copy.temp), "PWD": str(root), **(variables or {})}
        if not self.sandbox:
            return argv, env
        argv, confined = self.sandbox.wrap(argv, env, self._needs(copy))
        has_moved = confined.get("HOME") != env.get("HOME")
        return argv, confined | (self.toolchain.in_new_home(confined) if has_moved else {})

    async def restore_after(self, copy: Copy, command: Awaitable[Completed]) -> Completed:
        """Awaits a command that runs in the copy, and then restores the copy."""
        try:
            result = await command
        except asyncio.CancelledError:
            copy.restore()  # When `max-time` ends the search, the leader is still to be confirmed.
            raise
        if self.toolchain.builds:
            await asyncio.to_thread(copy.keep_built, self.toolchain.is_built)
        await asyncio.to_thread(copy.restore)
        # The copy's path means nothing to the user or the model.
        prefix = bytes(self.root_of(copy)) + b"/"
        stdout, stderr = (stream.replace(prefix, b"") for stream in (result.stdout, result.stderr))
        return replace(result, stdout=stdout, stderr=stderr)

    def root_of(self, copy: Copy) -> Path:
        """Where a command finds the copy."""
        return self.snapshot.root if self.sandbox and self.sandbox.is_mounted else copy.root

    def _needs(self, copy: Copy) -> CommandPaths:
        tools = self.toolchain.sandbox_paths()
        packages = [copy.own_packages] * self._has_own_packages
        return CommandPaths(
            copy.root,
            self.snapshot.root,
            copy.temp,
            writable=[copy.temp, self.scratch / "exchange", *tools.caches, *packages],
            readable=tools.installed,
            neighbours=self.neighbours.readable,
            dependencies=copy.dependencies,
            withheld=self.neighbours.withheld,
            moved={**copy.borrowed, **tools.stand_ins},
        )

    def redirect(self, copy: Copy, command: str) -> str:
        """Points a command's absolute paths at the copy, away from the user's files."""
        return redirected(command, self.snapshot.root, self.root_of(copy))

    async def compile_error(self, changes: ChangeSet, only: Sequence[str] = ()) -> str | None:
        """The first complaint of the project's compiler about a file of the change set."""
        async with self.lock_for_tests():
            for path in (each for each in changes.files if each in only or not only):
                if problem := await self.toolchain.compile_error(partial(self.run, changes), path):
                    return problem
        return None

    def lock_for_tests(self) -> AbstractAsyncContextManager[None]:
        """With the network, tests may share a database with another run's, so they go alone."""
        return machine_lock(alone=True) if self.options.sandbox.allow_network else after_timing()

    def lock_for_probe(self) -> AbstractAsyncContextManager[None]:
        """The probe may run the tests, but does not wait for a timing."""
        return self.lock_for_tests() if self.options.sandbox.allow_network else nullcontext()

    def baseline_error(self, role: str, command: str, result: Completed, remedy: str) -> BadInput:
        """The error for a command that fails on the original. `role` is its setting."""
        words = [f"The {role} command `{command}` {result.ending} on the original code."]
        if result.overrun is Overrun.TIME:
            remedy = "Raise `timeout`, or give a quicker command."
        elif cause := self.toolchain.remedy(result):
            words, remedy = [cause, *words], ""
        elif result.status in (126, 127):
            remedy = f"A program that it needs was not found: install it, or correct `{role}`."
        elif self.points_at_sandbox(result.output):
            remedy = self.sandbox_remedy
        output = self.toolchain.build_error(result.output) or tail(result.output)
        return BadInput(f"{' '.join([*words, remedy]).rstrip()}\n{output}".rstrip())

    def points_at_sandbox(self, output: str) -> bool:
        return bool(self.sandbox) and failure_signs.was_confined(output, self.snapshot.root)

    @property
    def baseline_limits(self) -> Limits:
        seconds = self.options.timeout or BASELINE_SECONDS
        return replace(_BUILDING, seconds=seconds) if self.toolchain.builds else Limits(seconds)

    def limits_after(self, baseline: Completed, rebuilt: Completed | None = None) -> Limits:
        """Gives limits with room for a slower or hungrier candidate, but not an endless one.

        `rebuilt` is the same command on a changed file, which shows what a build costs.
        """
        builds, widest = self.toolchain.builds, self.baseline_limits
        seconds, peak = max(10.0, 5 * baseline.seconds), baseline.peak_memory
        if builds and rebuilt and not rebuilt.overrun:
            seconds, peak = seconds + 10 + 3 * rebuilt.seconds, max(peak, rebuilt.peak_memory)
        elif builds:
            seconds += _BUILD_SECONDS
        memory = min(widest.memory, max((4 if builds else 1) * limits.GB, 4 * peak))
        return replace(widest, seconds=self.options.timeout or seconds, memory=memory)

    def discard(self, role: str, result: Completed, reason: Reason, detail: str) -> Discard:
        """The discard for a command that fails on a candidate."""
        if result.overrun:
            reason, detail = (Reason.TIMEOUT if result.overrun is Overrun.TIME else reason), ""
        elif problem := self.toolchain.build_error(result.output):
            return Discard(Reason.INVALID, f"It does not compile: {problem}")
        elif failure_signs.missed_coverage(result.output):
            detail = f"It misses a coverage threshold, which `{role}` should leave out.\n{detail}"
        return Discard(reason, f"The {role} command {result.ending}.\n{detail}".rstrip())


def _sharing(sandbox: Sandbox | None) -> Sharing:
    if not sandbox:
        return Sharing.SUBSTITUTED
    return Sharing.MOUNTED if sandbox.is_mounted else Sharing.LINKED


async def digest_of(snapshot: Snapshot, toolchain: Toolchain, options: WorkspaceOptions) -> str:
    """The `digest` that a workspace of these files would have."""
    ours = [options.output_dir, *await asyncio.to_thread(toolchain.stale_builds)]
    with suppress(*SHOWN):  # It needs no TMPDIR.
        ours.append(user_folder())
    manifest = await build_manifest(snapshot.root, options.include, options.exclude, ours)
    return manifest.digest(snapshot)


@asynccontextmanager
async def open_workspace(
    snapshot: Snapshot, toolchain: Toolchain, test: str | None, options: WorkspaceOptions
) -> AsyncIterator[Workspace]:
    scratch = await asyncio.to_thread(Scratch)
    cache = CopyCache(snapshot.root, scratch.path)
    twins: tuple[Copy, ...] = ()

    def close() -> None:
        try:
            cache.put({copy.root: copy.copied_files for copy in twins})
        finally:
            scratch.close()

    try:
        (scratch.path / "exchange").mkdir()
        sandbox, warning = await open_sandbox(options.sandbox, scratch.path)
        toolchain.has_network = not sandbox or options.sandbox.allow_network
        tools = await toolchain.start(scratch.path, test)
        left_out = await asyncio.to_thread(toolchain.stale_builds)
        ours = (options.output_dir, scratch.path.parent, *left_out)
        manifest = await build_manifest(snapshot.root, options.include, options.exclude, ours)
        for environment in toolchain.environments:
            if snapshot.root in environment.parents:
                manifest.add_dependency(environment.relative_to(snapshot.root))
        twins = original, candidate = await make_copies(
            *(snapshot, manifest, scratch.path, toolchain.warm_folders),
            sharing=_sharing(sandbox),
            environments=toolchain.environments,
            cache=cache,
        )
        links = manifest.symlinks
        neighbours = await neighbours_of(snapshot.root, links) if sandbox else Neighbours()
        parts = (snapshot, toolchain, options, tools, manifest.digest(snapshot), scratch.path)
        workspace = Workspace(*parts, original, candidate, sandbox, warning, neighbours)
        if toolchain.builds:
            for copy in twins:
                await asyncio.to_thread(toolchain.prepare_copy, copy.root, workspace.root_of(copy))
                await asyncio.to_thread(copy.remember)
        yield workspace
    finally:
        await asyncio.to_thread(close)
