"""Go modules. Go's build cache is keyed by content, so both copies share the user's."""

import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.process import Limits
from evolve_lsp.toolchains.base import Benchmarks, Run, ToolPaths
from evolve_lsp.toolchains.benchmark_output import exactly, read_figures
from evolve_lsp.toolchains.build_files import folders_with, in_folder, make_test, read
from evolve_lsp.toolchains.compiled import CompiledToolchain

_TEST = re.compile(r"^func (Test(?!Main\()|Example|Fuzz)", re.MULTILINE)
_BENCHMARK = re.compile(r"^func (Benchmark\w*)\(\w+ \*\w+\.B\)", re.MULTILINE)
_IGNORED = re.compile(r"(^|/)([._]|(vendor|testdata)/)")
_SETTINGS = ("GOVERSION", "GOROOT", "GOCACHE", "GOMODCACHE", "GOENV", "GOFLAGS")
_FLAGS = "-count=1 -test.v=true"
"""Flags that turn off cached test results, and print a line for each test that passes."""
_QUICK_SECONDS = 0.02
_BRIEFLY = {Metric.TIME: "-benchtime 200ms", Metric.MEMORY: "-benchtime 10x -benchmem"}
"""Flags for a brief run. Bytes need a fixed count, or a faster loop would dilute its set-up."""


class GoToolchain(CompiledToolchain):
    source_suffixes = (".go",)
    _settings: dict[str, str]

    @cached_property
    def _module(self) -> Path:
        return next(iter(folders_with(self._root, self._path, "go.mod")), self._root)

    def _go(self, arguments: str, *folders: Path) -> str:
        packages = [f"./{each.relative_to(self._module)}".removesuffix("/.") for each in folders]
        command = f"go {arguments} {shlex.join(packages) or './...'}"
        return in_folder(self._module.relative_to(self._root), command)

    @property
    def _package(self) -> Path:
        return (self._root / self._path).parent

    @cached_property
    def _test_files(self) -> list[Path]:
        """The test files that `./...` covers."""
        others = [file.parent for file in self._entries if file.name == "go.mod"]
        others = [folder for folder in others if self._module in folder.parents]
        return [
            file
            for file in self._sources(self._module)
            if file.name.endswith("_test.go")
            and not any(map(file.is_relative_to, others))
            and not _IGNORED.search(str(file.relative_to(self._module)))
        ]

    def detect_test(self) -> str | None:
        if any(_TEST.search(read(file)) for file in self._test_files):
            return self._go("test")
        return make_test(self._root, self._path)

    def narrowed_test(self, command: str, files: Sequence[str]) -> str | None:
        near = {self._root / file for file in files}.intersection(self._test_files)
        folders = sorted({self._package, *(file.parent for file in near)})
        return self._go("test", *folders) if command == self._go("test") else None

    @cached_property
    def _benchmarks(self) -> dict[str, Path]:
        """Each benchmark's package: the target's own, or one whose benchmarks mention it."""
        word, found = self._name, []
        for file in self._test_files:
            text = read(file)
            if file.parent == self._package or word in text or f'/{self._package.name}"' in text:
                for name in _BENCHMARK.findall(text):
                    rank = (word.lower() not in name.lower(), file.parent != self._package)
                    found.append(((*rank, word not in text), name, file.parent))
        packages: dict[str, Path] = {}
        for _, name, folder in sorted(found):
            packages.setdefault(name, folder)
        return packages

    def detect_benchmark(self) -> str | None:
        folders = sorted(set(self._benchmarks.values()))
        return self._go("test -run '^$' -bench .", *folders) if folders else None

    @property
    def benchmarks(self) -> Benchmarks:
        return self

    async def names(self, run: Run, metric: Metric) -> Sequence[str]:
        return list(self._benchmarks)

    async def parts(self, run: Run, name: str) -> Sequence[str]:
        """Lists the largest sub-benchmark that is quick, then the smallest, then the others."""
        once = await run(self._bench([name], "-benchtime 1x"), Limits(seconds=600))
        times = read_figures(once.output, Metric.TIME)
        parts = sorted((part for part in times if "/" in part), key=times.__getitem__)
        quick = [part for part in parts if times[part] < _QUICK_SECONDS]
        return list(dict.fromkeys([*quick[-1:], *parts[:1], *reversed(quick), *parts]))

    def command(self, names: Sequence[str], metric: Metric) -> str:
        return self._bench(names, _BRIEFLY[metric])

    def _bench(self, names: Sequence[str], options: str) -> str:
        # Each level of a name has its own pattern.
        patterns = ("/".join(map(exactly, name.split("/"))) for name in names)
        folders = sorted({self._benchmarks[name.partition("/")[0]] for name in names})
        pattern = shlex.quote("|".join(patterns))
        return self._go(f"test -run '^$' -bench {pattern} {options}", *folders)

    async def start(self, scratch: Path, test: str | None) -> str:
        printed = await self._tool_output(["go", "env", "-json", *_SETTINGS], self._module)
        self._settings = json.loads(printed)
        cache = Path(self._settings["GOCACHE"])
        if not cache.is_absolute() or cache.is_relative_to(self._root):
            self._settings["GOCACHE"] = str(scratch / "go-cache")
        Path(self._settings["GOCACHE"]).mkdir(parents=True, exist_ok=True)
        version = self._settings["GOVERSION"].removeprefix("go")
        return f"Go {version} ({self._settings['GOROOT']})"

    def sandbox_paths(self) -> ToolPaths:
        places = (self._settings[name] for name in ("GOROOT", "GOMODCACHE", "GOENV"))
        installed = [Path(place) for place in places if place.startswith("/")]
        return ToolPaths(installed, [Path(self._settings["GOCACHE"]).resolve()])

    def environment(self, inherited: Mapping[str, str], copy: Path) -> dict[str, str]:
        env = {name: value for name, value in inherited.items() if name != "GOTMPDIR"}
        if Path(work := env.get("GOWORK", "")).is_relative_to(self._root):
            env["GOWORK"] = str(copy / Path(work).relative_to(self._root))
        path = [env.get("PATH", os.defpath), f"{self._settings['GOROOT']}/bin"]
        return env | {
            "PATH": os.pathsep.join(path),
            "GOCACHE": self._settings["GOCACHE"],
            "GOFLAGS": f"{self._settings['GOFLAGS']} {_FLAGS}".strip(),
        }

    def _compile_command(self) -> str:
        return self._go(f"build -o {os.devnull}", self._package)
