"""What the driver needs from Python."""

from __future__ import annotations

import ast
import marshal
import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from types import CodeType

from ...inputs.hints import Hints
from ...protocol import channel
from ...protocol.commands import DriverRequest, PythonRuntime
from ...protocol.program import IN_PROGRAM
from ...protocol.recording import CallId, RecordedCall
from ...protocol.sites import CodeSite
from ...protocol.table import LOCALS
from ...protocol.worker import ExampleDocument, LoadMode, PythonConfig
from ...values import render
from ...values.nodes import Node, walk
from ..backend import (
    UNCHANGED,
    Backend,
    CallerEvidence,
    IgnoredParameter,
    PublicMethod,
    Variant,
    VersionName,
)
from ..worker_process import WorkerFailed, WorkerProcess
from . import hints
from .callers import caller_evidence, trees_of
from .documents import documents
from .hooks import hooked, hooked_callees
from .ignored_parameters import ignored_parameters
from .instrument import compiled
from .process import PythonProcess
from .source import PythonSource, walk_all

_NAMED_KINDS = ("object", "ref", "history", "list", "dict", "set", "tuple")
_STEADY_HEAP = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
"""Has glibc keep freed memory. Whether it gives that back, and so pays for it again in every call,
hangs on the heap's layout, which any edit changes."""
_WORKER = "import sys; sys.path[0] = %r; from evolve_probe.python.main import main; main()"
_LOCK = re.compile(r"(?<![a-z])(r?lock|mutex)(\.acquire)?$", re.IGNORECASE)


class PythonBackend(Backend):
    example_origin = "doctests and annotations"
    most_calls_in_slice = 40
    most_timed_calls = 48
    can_hold_tests = can_measure_memory = can_time_first_call = can_hook_callees = True

    def __init__(self, request: DriverRequest, runtime: PythonRuntime) -> None:
        super().__init__(request)
        self._runtime = runtime
        self._original = PythonSource(request["original"], self.home)
        self._code: dict[tuple[VersionName, bool, tuple[int, ...]], str] = {}
        self._hooked: dict[tuple[VersionName, tuple[int, ...]], tuple[str, list[CodeSite]]] = {}
        self._trees: dict[str, ast.Module] | None = None
        self._callee_code = os.path.join(request["folder"], "callees.hooked")
        self._set_default_mode("plain")
        render.use(render.Notation(self._original.form))

    @cached_property
    def _rewrite(self) -> PythonSource:
        return PythonSource(self.request["candidate"], self.home, self._original)

    def source(self, version: VersionName) -> PythonSource:
        return self._original if version == "original" else self._rewrite

    def sites(self, version: VersionName) -> list[CodeSite]:
        return self._with_hooks(version, ())[1]

    def hook_callees(self, functions: dict[str, list[int]]) -> None:
        found = hooked_callees(functions, self.request["file"], self._original.text)
        _write(self._callee_code, found)

    def _with_hooks(
        self, version: VersionName, lowered: tuple[int, ...]
    ) -> tuple[str, list[CodeSite]]:
        if (version, lowered) not in self._hooked:
            places = self.request["root"], self.request["file"]
            code, sites = hooked(self.source(version), *places, lowered)
            path = os.path.join(self._scratch, f"{len(self._hooked)}.hooked")
            self._hooked[version, lowered] = _write(path, code), sites
        return self._hooked[version, lowered]

    def _caller_trees(self, callers: list[str]) -> dict[str, ast.Module]:
        if self._trees is None:
            self._trees = dict(trees_of(callers))
        return self._trees

    def interpret(self, cases: list[Node]) -> None:
        named = (node for case in cases for node in walk(case) if node.kind in _NAMED_KINDS)
        places = [node.tag[:2] for node in named if node.tag and node.tag[0]]
        calls = (step.call for case in cases for step in case.children)
        places += [each.name.split(":") for each in calls if each.how == "function"]
        modules = [f"{module}:{path}" if LOCALS in path else module for module, path in places]
        is_async = isinstance(self._original.entry, ast.AsyncFunctionDef)
        self.settings.case_modules = list(dict.fromkeys([*modules, *["asyncio"] * is_async]))

    def hints(self) -> Hints:
        return hints.hints_of(self._original)

    def ignored_parameters(self) -> list[IgnoredParameter]:
        return ignored_parameters(self._rewrite)

    def takes_lock(self) -> bool:
        blocks = (n for n in ast.walk(self._original.target) if isinstance(n, ast.With))
        entered = (ast.unparse(item.context_expr) for block in blocks for item in block.items)
        acquired = (name for name in _callees(self._original) if name.endswith(".acquire"))
        return any(map(_LOCK.search, (*entered, *acquired)))

    def rewrite_constants(self) -> list[object]:
        return hints.constants(self._rewrite.own)

    def thresholds(self, version: VersionName, unreached: Collection[int]) -> set[int]:
        return hints.thresholds(self.source(version), unreached)

    def public_methods(self) -> list[PublicMethod]:
        return hints.public_methods(self._original)

    def watched_attributes(self, callers: list[str]) -> list[str]:
        trees = [self._original.tree, *self._caller_trees(callers).values()]
        return hints.watched_attributes(self._original, trees)

    def caller_evidence(self, positional: list[str], callers: list[str]) -> CallerEvidence:
        return caller_evidence(self._original, self.home, positional, self._caller_trees(callers))

    def recording_environment(self, mode: LoadMode) -> dict[str, str]:
        self._set_default_mode(mode)
        return {"PYTHONHASHSEED": str(self.hash_seed()), **os.environ}  # It orders recorded sets.

    def record_examples(self, hash_seed: int) -> None:
        with self._start(self._config("original", "record", UNCHANGED), hash_seed) as worker:
            worker.record_documents(self._documents({}))
            worker.record_examples({"entry_name": self.entry_name, "arguments": []})

    def documented(self, callers: list[str], hash_seed: int) -> list[list[RecordedCall]]:
        if not (found := self._documents(self._caller_trees(callers))):
            return []
        config = self._config("original", "record", UNCHANGED)
        config["calls_folder"] = self._new_folder()
        with suppress(WorkerFailed), self._start(config, hash_seed) as worker:
            worker.record_documents(found)
        return self.recorded(config["calls_folder"])

    def _documents(self, others: dict[str, ast.Module]) -> list[ExampleDocument]:
        trees = {self.request["file"]: self._original.tree, **others}
        return documents(self.request["root"], trees, self.entry_name.split(".")[::-1])

    def read_calls(self, path: str) -> list[RecordedCall]:
        with open(path, "rb", buffering=0) as file:
            return channel.receive_all(file.fileno())

    def _config(self, version: VersionName, mode: LoadMode, variant: Variant) -> PythonConfig:
        request, source = self.request, self.source(version)
        key = (version, variant.shuffles_sets, variant.lowered)
        if key not in self._code:
            code = compiled(source, request["file"], variant.shuffles_sets, variant.lowered)
            self._code[key] = _write(os.path.join(self._scratch, f"{len(self._code)}.code"), code)
        file = self.file_of(version)
        is_wide = version == "rewrite" and file["changed_lines"] is not None
        changed = [self.home, *file["others"]] if is_wide else []
        traces = mode in ("serve", "live") and request["command"]["name"] in ("study", "examine")
        return {
            **self._shared_config(source.path),
            "mode": mode,
            "module": self.settings.module or self._runtime["module"],
            "import_path": [*self.settings.import_path, self._runtime["import_root"]],
            "code": self._code[key],
            "others": file["others"],
            "changed_files": [os.path.join(request["root"], path) for path in changed],
            "lines": [line for statement in source.statements for line in statement],
            "traced_code": self._with_hooks(version, variant.lowered)[0] if traces else "",
            "case_modules": self.settings.case_modules if mode == "serve" else [],
            "callee_code": self._callee_code,
            "is_contained": request["is_contained"],
            "traces_memory": variant.traces_memory,
            "memoizes": variant.memoizes,
            "clock": self.settings.clock,
            "own_callees": self._own_callees(version),
            "call_id": None,
            "pipes": "",
        }

    def _own_callees(self, version: VersionName) -> list[str]:
        if self.request["command"]["name"] != "examine":
            return []
        old, new = _callees(self._original), _callees(self._rewrite)
        return sorted(old - new if version == "original" else new - old)

    def _set_default_mode(self, mode: LoadMode) -> None:
        """Writes the configuration for processes that load the target without being given one."""
        config = self._config("original", mode, UNCHANGED)
        _write(os.path.join(self.request["folder"], "default.config"), config)

    def start_worker(
        self, version: VersionName, held_at: CallId | None, hash_seed: int, variant: Variant
    ) -> WorkerProcess:
        config = self._config(version, "live" if held_at else "serve", variant)
        return self._start({**config, "call_id": held_at}, hash_seed)

    def _start(self, config: PythonConfig, hash_seed: int) -> WorkerProcess:
        config["pipes"] = folder = self._new_folder()
        env = {
            **os.environ,
            channel.CONFIG_VARIABLE: _write(folder + ".config", config),
            "PYTHONHASHSEED": str(hash_seed),
            "TMPDIR": folder,
            **(_STEADY_HEAP if self.is_timing else {}),
        }
        argv = [self._runtime["program"], "-c", _WORKER % self._runtime["tools"]]
        if call_id := config["call_id"]:
            is_programs = call_id["test"] == IN_PROGRAM
            argv = ["/bin/sh", "-c", self.request["program" if is_programs else "test"]]
        return PythonProcess(argv, env, config, self.request["patience"])


def _callees(source: PythonSource) -> set[str]:
    calls = (node for node in walk_all(source.reach) if isinstance(node, ast.Call))
    return {name for call in calls if re.fullmatch(r"[\w.]+", name := ast.unparse(call.func))}


def _write(path: str, value: PythonConfig | CodeType | Sequence[object]) -> str:
    with open(path, "wb") as file:
        marshal.dump(value, file)  # type: ignore[arg-type]  # A TypedDict is a dict.
    return path
