"""What the driver needs from JavaScript and TypeScript."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Collection, Hashable, Iterator
from functools import cached_property, partial

from ...inputs.hints import LOWERED_THRESHOLD, Hints, quoted_in
from ...inputs.scaling import Growth
from ...isolation.boundary import can_confine
from ...protocol import program
from ...protocol.commands import DriverRequest, NodeRuntime
from ...protocol.javascript import NodeConfig, ProjectFacts, ReadWatch, ScriptFacts
from ...protocol.recording import CallId, RecordedCall
from ...protocol.sites import CodeSite
from ...protocol.worker import LoadMode
from ...values import dialect, render
from ...values.nodes import Node, walk
from ..backend import UNCHANGED, Backend, CallerEvidence, PublicMethod, Variant, VersionName
from ..worker_process import WorkerProcess
from . import json_lines, shapes
from .notation import JavaScriptNotation
from .process import NodeProcess

_DIALECT = dialect.ValueDialect(
    huge=(2**31, 2**32 + 1, -(2**31) - 1, 10**10),
    far_shifts=(95, 2**32),
    largest=2**40,
    strings=("constructor", "__proto__", "10", "9", "$&"),
    letters="bB.*$\\,\n😀",
    absent=(None, json_lines.UNDEFINED),
    depth=15_000,
    sequences=("iter",),
    variable="process.env.{}",
    namespace=("", "{}", "record", ()),
    has_one_array_type=True,
    has_one_number_type=True,
    has_distinct_atoms=False,
)
# With one thread, code is compiled at the same point of every run, and on the timed processor.
_FLAGS = ("--single-threaded", "--expose-gc", "--min-semi-space-size=16", "--no-warnings")
_NEAR = (-1, 1, 0)
"""The offsets lowered with a threshold, since `> 1000` may be rewritten as `>= 1001`."""
_INSTANCES = ("object", "history")
_BUILT = re.compile(r"(^|/)(dist|build|out|coverage)/")
_READ = re.compile(r"(?<!this)\.([\w$]+)(?![\w$(])")
_HEAP = "--max-old-space-size=768"


class JavaScriptSource:
    """One version, as the product has described it beside its file."""

    def __init__(self, path: str) -> None:
        with open(f"{path}.json", encoding="utf-8") as file:
            self.facts: ScriptFacts = json.load(file)
        self.lines = self.facts["text"].split("\n")
        self.target_lines = range(*self.facts["target_lines"])
        self.entry_name = self.facts["entry"]["name"]
        self.is_nested = self.facts["is_nested"]


class JavaScriptBackend(Backend):
    example_origin = "type annotations"
    most_calls_in_slice = 1_000
    most_timed_calls = 12

    def __init__(self, request: DriverRequest, runtime: NodeRuntime) -> None:
        super().__init__(request)
        self._runtime = runtime
        self._original = JavaScriptSource(request["original"]["path"])
        self._rewrite = JavaScriptSource(request["candidate"]["path"])
        self._facts = facts = self._original.facts
        with open(os.path.join(request["folder"], "project.json"), encoding="utf-8") as file:
            self._project: ProjectFacts = json.load(file)
        has_characters = facts["reads_characters"] or self._rewrite.facts["reads_characters"]
        callbacks = [Node("function", (each,), []) for each in facts["hints"]["callbacks"]]
        rows = tuple((each.kind, each.tag, each.keys) for each in callbacks)
        dialect.use(_DIALECT._replace(has_characters=has_characters, callbacks=rows))
        render.use(JavaScriptNotation(facts["entry"]["parameters"], facts["entry"]["form"]))

    def source(self, version: VersionName) -> JavaScriptSource:
        return self._original if version == "original" else self._rewrite

    def sites(self, version: VersionName) -> list[CodeSite]:
        return self.source(version).facts["sites"]

    @cached_property
    def _is_confined(self) -> bool:
        return can_confine()

    def start_worker(
        self, version: VersionName, held_at: CallId | None, hash_seed: int, variant: Variant
    ) -> WorkerProcess:
        return self._start(version, variant, self.request["command"]["name"] == "examine")

    def _start(self, version: VersionName, variant: Variant, is_traced: bool) -> WorkerProcess:
        request, facts, folder = self.request, self.source(version).facts, self._new_folder()
        path = os.path.join(folder, "source" + os.path.splitext(request["file"])[1])
        with open(path, "w", encoding="utf-8") as file:
            file.write(facts["traced"] if is_traced else facts["plain"])
        cache = self._runtime["transpile_cache"]
        shared = set(self._facts["callees"]).intersection(self._rewrite.facts["callees"])
        traced = {**self._project["traced_modules"], **facts["traced_others"]}
        config: NodeConfig = {
            **self._shared_config(path),
            "transpile_cache": cache,
            "entry": facts["entry"],
            "counters": facts["counters"],
            "added_sites": facts["added_sites"],
            "wrappers": facts["wrappers"],
            "defers": facts["defers"],
            "reads_characters": facts["reads_characters"],
            "declared": self._project["declared"],
            "hidden_members": self._project["hidden_members"],
            "changed_modules": facts["plain_others"],
            "traced_modules": traced if is_traced else {},
            "own_callees": [each for each in facts["callees"] if each not in shared],
            "clock": self.settings.clock,
            "is_timed": self.is_timing or request["command"]["name"] == "draw",
            "has_hung": False,
            "lowered": [(n + by, LOWERED_THRESHOLD + by) for n in variant.lowered for by in _NEAR],
            "class_files": self.settings.class_files,
            "own_folders": [*self._own_folders, os.path.realpath(os.path.dirname(cache))],
            "is_confined": self._is_confined,
            "usual_slips": [],
            "first_call": None,
        }
        start_traced = None if is_traced else partial(self._start, version, UNCHANGED, True)
        argv = [self._runtime["program"], *_FLAGS, _HEAP, self._program("worker")]
        return NodeProcess(argv, config, folder, request["patience"], start_traced)

    def _program(self, name: str) -> str:
        return os.path.join(self._runtime["tools"], "node", "calls", f"{name}.cjs")

    def recording_environment(self, mode: LoadMode) -> dict[str, str]:
        # The copy is put back afterwards.
        others = os.path.join(self.request["folder"], "history-sources.json")
        with open(others, encoding="utf-8") as file:
            for path, text in json.load(file).items():
                _replace(self.request["root"], path, text)
        recorder = json.dumps(self._program("recorder"), ensure_ascii=False)
        options = f"{os.environ.get('NODE_OPTIONS', '')} --require {recorder}".strip()
        mark = os.path.join(self.request["folder"], program.FOLDER, program.OUTSIDE)
        own = [*self._own_folders, os.path.realpath(self.request["folder"])]
        watch = ReadWatch(mark=mark, own_folders=own, not_data=program.NOT_DATA)
        reads = json.dumps(watch) if mode == "sample" else ""
        return {**os.environ, "NODE_OPTIONS": options, "EVOLVE_READS": reads}

    def record_examples(self, hash_seed: int) -> None:
        if examples := self._project["examples"]:
            with self.start_worker("original", None, hash_seed, UNCHANGED) as worker:
                worker.record_examples({"entry_name": self.entry_name, "arguments": examples})

    def read_calls(self, path: str) -> list[RecordedCall]:
        with open(path, "rb") as file:
            return [json_lines.decode(line) for line in file if line.endswith(b"\n")]

    def interpret(self, cases: list[Node]) -> None:
        objects = (node for case in cases for node in walk(case) if node.kind in _INSTANCES)
        homes = self._runtime["classes"]
        names = {node.class_name for node in objects} & homes.keys()
        self.settings.class_files = sorted({homes[name] for name in names})
        shapes.mark_links(cases)
        shapes.mark_number_keys(cases)
        shapes.mark_tuples(cases, self.hints(), self._facts["widths"])
        # Such a constant holds the defaults, so copies of it with other values can occur.
        for column, path in shapes.named_options(cases).items():
            self._project["declared"].append((column, "default", path))
        entry = self._facts["entry"]
        omitted = shapes.omitted(cases, entry["parameters"])
        entry["optional"] = list(dict.fromkeys([*entry["optional"], *omitted]))

    def hints(self) -> Hints:
        found, choices = self._facts["hints"], self._project["choices"]
        words = {each for values in choices.values() for each in values if type(each) is str}
        return Hints(
            constants=[*found["constants"], *quoted_in(found["docstring"])],
            expects_order=found["expects_order"],
            expects_spans=found["expects_spans"],
            expects_rows=found["expects_rows"],
            measures_rows=found["measures_rows"],
            indexes_grid=found["indexes_grid"],
            gets=frozenset(found["gets"]),
            iterables=frozenset(found["iterables"]),
            # The words are fields, so that copies of an entry keep them.
            fields=frozenset({*found["fields"], *self._project["fields"], *words}),
            choices=tuple(choices.items()),
            tries_other_types=found["tries_other_types"],
            docstring=found["docstring"],
            deep_copied=frozenset(found["deep_copied"]),
        )

    def rewrite_constants(self) -> list[object]:
        return self._rewrite.facts["hints"]["constants"]

    def thresholds(self, version: VersionName, unreached: Collection[int]) -> set[int]:
        return set(self.source(version).facts["bounds"])

    def family_of(self, growth: Growth) -> Hashable:
        """Ignores `numbers` in the family, since in Node even an early exit seems to grow."""
        return growth._replace(numbers="stay").family

    def public_methods(self) -> list[PublicMethod]:
        return [PublicMethod(*each) for each in self._facts["methods"]]

    def watched_attributes(self, callers: list[str]) -> list[str]:
        texts = (self._facts["outside"], *_texts(callers))
        read = {name for text in texts for name in _READ.findall(text)}
        return sorted(read.intersection(self._facts["attributes"]))

    def caller_evidence(self, positional: list[str], callers: list[str]) -> CallerEvidence:
        passed, owner = self._project["passed"], self.entry_name.rpartition(".")[0]
        extends = re.compile(rf"\bextends\s+([\w$]+\.)*{re.escape(owner)}\b")
        homes = {os.path.realpath(each) for each in self._runtime["classes"].values()}
        paths = (path for path in map(os.path.realpath, callers) if owner and path in homes)
        files = [path for path in paths if any(map(extends.search, _texts([path])))]
        self.settings.class_files = sorted({*self.settings.class_files, *files})
        filled = None if passed is None else set(passed)
        return CallerEvidence(
            filled, self._project["literals"], self._project["forms"], set(), files
        )


def _replace(root: str, path: str, text: str) -> None:
    """Replaces a file, but never through a link, which may lead to the user's own files."""
    place = os.path.join(os.path.realpath(root), path)
    if os.path.realpath(place) == place and os.path.isfile(place):
        with contextlib.suppress(OSError):
            os.remove(place)
            with open(place, "w", encoding="utf-8") as file:
                file.write(text)


def _texts(paths: list[str]) -> Iterator[str]:
    """Reads the files, except built ones, which add nothing and may be missing from the copy."""
    for path in paths:
        if not _BUILT.search(path) and os.path.isfile(path):
            with open(path, encoding="utf-8", errors="replace") as file:
                yield file.read()
