"""Settles everything about a run that can be settled without running anything."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from evolve_lsp.app.runs import consent
from evolve_lsp.app.runs.suite_plan import suite_for, suite_job
from evolve_lsp.app.runs.task_plan import TaskPlan, plan_task, resolve_for
from evolve_lsp.core.changes import Scope, ScopeLevel
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.profiles import Profile
from evolve_lsp.core.records import Job, RunRecord
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.core.target import Target
from evolve_lsp.evaluate.suites.file import Suite
from evolve_lsp.settings.layers import Layer, Resolved, overrides, portable, read_layer, resolve
from evolve_lsp.settings.model import Settings
from evolve_lsp.settings.raw_settings import ORIGINS, RawSettings
from evolve_lsp.syntax.locate import check_evolvable
from evolve_lsp.syntax.outline import Outline
from evolve_lsp.toolchains import toolchain_for
from evolve_lsp.toolchains.base import Toolchain
from evolve_lsp.toolchains.formatters import Formatter, formatter_for
from evolve_lsp.workspace.sandbox import SandboxOptions
from evolve_lsp.workspace.workspace import WorkspaceOptions

_MEMORY_GOAL = re.compile(r"\b(memory|allocat\w+|RAM)\b", re.IGNORECASE)
_ALLOWANCES = ("allow-untested", "allow-cache", "allow-change")
_NO_CLUSTER = "`scheduler` has no effect, since it is for suites and task folders."


@dataclass(frozen=True)
class Plan:
    snapshot: Snapshot
    target: Target
    settings: Settings
    job: Job
    toolchain: Toolchain
    warnings: tuple[str, ...]
    untrusted: tuple[str, ...]
    """Commands and programs that came from the repository or from detection."""
    kept_settings: dict[str, object]
    """What the user gave, to be stored for `resume` and `apply`."""
    from_repository: frozenset[str] = frozenset()
    """The settings that the repository's own files decided."""
    formatters: Mapping[str, Formatter] = field(default_factory=dict)
    """The project's formatter for each of the scope's files that has one."""
    suite: Suite | None = None
    task: TaskPlan | None = None
    other_files: tuple[str, ...] = ()
    """The further files that a rewrite may change."""
    profile: Profile | None = None
    needs_every_test: bool = False
    """Whether a test that fails on the original must not be left out."""

    @property
    def scope(self) -> Scope:
        paths = (self.target.path, *self.other_files)
        return Scope((self.target,), {path: self.snapshot.read(path) for path in paths})

    @property
    def scope_level(self) -> ScopeLevel:
        if self.task or self.suite or self.target.kind == "block":
            return "target"
        return self.settings.scope or ("project" if self.job.is_whole_command else "file")

    @property
    def share(self) -> float | None:
        """The target's share of the bench's time, if that was profiled."""
        found = self.profile.find(self.target.path, self.target.name) if self.profile else None
        return found.share if found else None

    def with_files(self, paths: Sequence[str]) -> "Plan":
        """The plan with further files in its scope, which it holds as they are now."""
        snapshot, own = self.snapshot, self.target.path
        others = tuple(path for path in dict.fromkeys([*self.other_files, *paths]) if path != own)
        held = {**snapshot.held, **{path: snapshot.read(path) for path in others}}
        return replace(
            self,
            snapshot=replace(snapshot, held=held),
            other_files=others,
            formatters=self._formatters_for([own, *others]),
        )

    def of_whole_command(self) -> "Plan":
        if not self.job.bench or self.job.metric is not Metric.TIME:
            raise BadInput("A run with no target times its `bench`. Drop `eval` and `metric`.")
        return replace(self, job=replace(self.job, is_whole_command=True))

    def for_target(self, snapshot: Snapshot, target: Target) -> "Plan | None":
        """The same job on another target, unless that needs other tools or limits."""
        toolchain = toolchain_for(snapshot.root, target, self.settings.python)
        is_alike = type(toolchain) is type(self.toolchain)
        is_alike &= toolchain.workspace_program == self.toolchain.workspace_program
        if not (is_alike and self.reaches(target.path)):
            return None
        return replace(
            self,
            snapshot=snapshot.holding(target.path, snapshot.read(target.path)),
            target=target,
            toolchain=toolchain,
            other_files=(),
            formatters=self._formatters_for([target.path]),
        )

    def reaches(self, path: str) -> bool:
        """Whether a file really is in the workspace, and under no limits that this plan lacks."""
        root = self.snapshot.root
        folders = (root, (root / self.target.path).parent, (root / path).parent)
        usual, own, its = (resolve(root, (), [each]).settings for each in folders)
        return its in (usual, own) and (root / path).resolve().is_relative_to(root.resolve())

    def _formatters_for(self, paths: Sequence[str]) -> dict[str, Formatter]:
        """The files' formatters, as far as they are programs that the user has been shown."""
        root, formatters = self.snapshot.root, {}
        for path in paths:
            found = self.formatters.get(path) or formatter_for(
                root, replace(self.target, path=path)
            )
            if found and found.argv[0] in self.untrusted:
                formatters[path] = found
        return formatters

    @property
    def source(self) -> Source:
        return self.snapshot.read(self.target.path)

    @property
    def output_dir(self) -> Path:
        return Path(self.settings.output_dir)

    @property
    def workspace_options(self) -> WorkspaceOptions:
        return workspace_options_of(self.settings, self.settings.pass_env)

    def needs_consent(self) -> tuple[str, ...]:
        """What an editor must show, and get agreed, before the plan is carried out."""
        return consent.missing(self.snapshot.root, self.untrusted)

    def remember_consent(self) -> None:
        consent.remember(self.snapshot.root, self.untrusted)


def workspace_options_of(settings: Settings, pass_env: Sequence[str] = ()) -> WorkspaceOptions:
    files, sandbox = (settings.include, settings.exclude), sandbox_options(settings)
    return WorkspaceOptions(Path(settings.output_dir), settings.timeout, *files, sandbox, pass_env)


def sandbox_options(settings: Settings) -> SandboxOptions:
    opened = (settings.allow_network, settings.writable, settings.readable)
    return SandboxOptions(settings.sandbox, *opened)


def make_plan(
    snapshot: Snapshot,
    target: Target,
    given: RawSettings,
    inherit: RunRecord | None = None,
) -> Plan:
    """Plans a run. `inherit` lends its settings, and `snapshot` must hold the target's file."""
    root = snapshot.root
    check_evolvable(Outline(target.path, snapshot.read(target.path).text), target)
    layers, kept = _with_inherited(given.layers(root), inherit, root)
    earlier_task = root / inherit.job.task if inherit and inherit.job.task else None
    if place := snapshot.task or earlier_task:
        resolved, task = plan_task(place, snapshot, target, layers)
        parts = (snapshot, target, resolved.settings, task.job, task.toolchain, resolved.warnings)
        return Plan(*parts, task.untrusted(resolved), kept, resolved.from_repository, task=task)
    resolved = resolve_for(root, target, None, layers)
    settings, warnings = resolved.settings, resolved.warnings
    toolchain, formatters = toolchain_for(root, target, settings.python), dict[str, Formatter]()
    named = {name for layer in layers[:2] for name in layer.values}  # This run's or the earlier's.
    if suite := suite_for(target, settings, "suite" in named):
        job, warnings = suite_job(suite, target, settings, root), warnings + suite.warnings
        its_test = job.test if "test" in resolved.from_repository else None
        untrusted = tuple(filter(None, (job.trial, its_test, toolchain.workspace_program)))
    else:
        job = _job(settings, toolchain)
        formatters = {target.path: found} if (found := formatter_for(root, target)) else {}
        untrusted = _untrusted(resolved, job.test, toolchain, formatters)
        warnings += (_NO_CLUSTER,) * ("scheduler" in named)
    head = (snapshot, target, settings, job, toolchain, warnings)
    return Plan(*head, untrusted, kept, resolved.from_repository, formatters, suite)


def _job(settings: Settings, toolchain: Toolchain) -> Job:
    commands = (settings.test or toolchain.detect_test(), settings.eval, settings.bench)
    allowed = tuple(name for name in _ALLOWANCES if getattr(settings, name.replace("-", "_")))
    job = Job(settings.goal, _metric(settings), *commands, settings.workload, allowed)
    if job.workload:
        Source.read(Path(job.workload))  # A wrong path is refused before a run is opened.
    return job


def signature_of(kept_settings: Mapping[str, object]) -> str:
    """Returns a text for stored settings. Consent to it shows that no repository forged them."""
    return json.dumps(kept_settings, sort_keys=True)


def _with_inherited(
    given: Sequence[Layer], record: RunRecord | None, root: Path
) -> tuple[list[Layer], dict[str, object]]:
    """Each layer followed by the earlier run's of the same origin, and what to keep of them."""
    stored = record.settings if record else {}
    is_foreign = bool(record and consent.missing(root, [signature_of(stored)]))
    layers, kept = [], dict[str, object]()
    for origin, new in zip(ORIGINS, given, strict=True):
        part = stored.get(origin)
        old = read_layer("the earlier run", part if isinstance(part, dict) else {}, root, root)
        is_untrusted = is_foreign or new.from_repository
        layers += [new, replace(old, from_repository=is_untrusted, is_fallback=new.is_fallback)]
        lower = {} if is_foreign else old.values
        merged = {**lower, **overrides(new.values, lower.get("search", {}))}
        kept[origin] = portable({key: one for key, one in merged.items() if one is not None}, root)
    return layers, kept


def _metric(settings: Settings) -> Metric:
    command = "eval" if settings.eval else "bench" if settings.bench else None
    implied = Metric.EVAL if settings.eval else Metric.TIME
    if settings.bench and settings.metric == "memory":
        return Metric.MEMORY  # Some benchmarks print what they allocate.
    if command and settings.metric not in (None, implied):
        raise BadInput(f"`metric` {settings.metric} does not go with `{command}`. Drop one.")
    if command:
        return implied
    if settings.metric:
        return Metric(settings.metric)
    return Metric.MEMORY if _MEMORY_GOAL.search(settings.goal) else Metric.TIME


def _untrusted(
    resolved: Resolved, test: str | None, toolchain: Toolchain, formatters: Mapping[str, Formatter]
) -> tuple[str, ...]:
    settings = resolved.settings
    names = ("test", "eval", "bench", "python", "workload")
    items = [getattr(settings, name) for name in names if name in resolved.from_repository]
    if not settings.test:
        items.insert(0, test)
    if not (settings.eval or settings.bench or settings.metric == "judge"):
        items.append(toolchain.detect_benchmark())
    items += [formatter.argv[0] for formatter in formatters.values()]
    if not settings.python and any(items):
        items.append(toolchain.workspace_program)
    return tuple(dict.fromkeys(filter(None, items)))
