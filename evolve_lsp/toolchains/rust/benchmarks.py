"""A Cargo package's benchmarks, under libtest, criterion or divan."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from evolve_lsp.core.measurements import Metric
from evolve_lsp.core.process import Limits
from evolve_lsp.toolchains.base import Run
from evolve_lsp.toolchains.benchmark_output import exactly
from evolve_lsp.toolchains.build_files import read
from evolve_lsp.toolchains.rust.package import CargoPackage

_LISTED = re.compile(r"^(.+): bench(?:mark)?$", re.MULTILINE)
_FEW_SAMPLES = "--sample-size 10 --nresamples 2000 --noplot"
_OPTIONS = {
    "libtest": ["--exact"],
    "criterion": [
        f"--warm-up-time 0.1 --measurement-time 0.3 {_FEW_SAMPLES}",
        # criterion before 0.5 takes only whole seconds.
        f"--warm-up-time 1 --measurement-time 1 {_FEW_SAMPLES}",
    ],
    "divan": ["--max-time 0.2"],
}
"""Each harness's options for a brief run. The first that it accepts is used."""


class _Program(NamedTuple):
    selector: str
    """The options with which Cargo builds and runs the program."""
    harness: Literal["libtest", "criterion", "divan"]


class CargoBenchmarks:
    def __init__(self, package: CargoPackage, sources: Sequence[Path], word: str) -> None:
        """Benchmarks whose names hold `word` come first."""
        self._package = package
        self._word = word.lower()
        self._programs = list(_programs(package, sources))
        self._commands: dict[str, str] = {}

    @property
    def overall(self) -> str | None:
        return self._package.at_top(self._package.cargo("bench")) if self._programs else None

    async def names(self, run: Run, metric: Metric) -> Sequence[str]:
        for program in self._programs if metric is Metric.TIME else ():
            for options in _OPTIONS[program.harness]:
                start = f"{self._package.cargo('bench')} {program.selector} -- {options}"
                # `#[bench]` needs a nightly compiler, so one program may fail where others work.
                listing = await run(self._package.at_top(f"{start} --list"), Limits(seconds=1800))
                if listing.ok:
                    self._commands |= _commands(program, start, listing.stdout)
                    break
        return sorted(self._commands, key=lambda name: self._word not in name.lower())

    async def parts(self, run: Run, name: str) -> Sequence[str]:
        return ()

    def command(self, names: Sequence[str], metric: Metric) -> str:
        return self._package.at_top(" && ".join(self._commands[name] for name in names))


def _commands(program: _Program, start: str, listing: bytes) -> dict[str, str]:
    """Returns the command for each benchmark. divan's benchmarks are run together."""
    if program.harness == "divan":
        return {program.selector: start}
    pattern = exactly if program.harness == "criterion" else str
    names = _LISTED.findall(listing.decode(errors="replace"))
    return {name: f"{start} {shlex.quote(pattern(name))}" for name in names}


def _programs(package: CargoPackage, sources: Sequence[Path]) -> Iterator[_Program]:
    benches, source = package.folder / "benches", package.folder / "src"
    files = {file.stem: file for file in sources if file.parent == benches}
    files |= {file.parent.name: file for file in sorted(benches.glob("*/main.rs"))}
    tables = [each for each in package.manifest.get("bench", []) if isinstance(each, dict)]
    declared = {str(each.get("name")): each for each in tables}
    files |= {name: package.folder / str(t["path"]) for name, t in declared.items() if "path" in t}
    for name, file in files.items():
        table, text = declared.get(name, {}), read(file)
        features = ",".join(map(str, table.get("required-features", [])))
        selector = shlex.join(["--bench", name, *(("--features", features) if features else ())])
        if table.get("harness", True):
            yield _Program(selector, "libtest")
        elif "criterion" in text:
            yield _Program(selector, "criterion")
        elif "divan" in text:
            yield _Program(selector, "divan")
    if any("#[bench]" in read(file) for file in sources if file.is_relative_to(source)):
        yield _Program("--lib" if (source / "lib.rs").exists() else "--bins", "libtest")
