"""Reads the figures that benchmark harnesses print for one iteration of each benchmark."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator

from evolve_lsp.core.measurements import Metric
from evolve_lsp.toolchains.runner_output import without_colour

RESOLUTIONS = {Metric.TIME: 0.5e-9, Metric.MEMORY: 16.0}
"""The smallest figures that count, in seconds and bytes, so that near zero is no ratio."""

_SECONDS = {"ps": 1e-12, "ns": 1e-9, "µs": 1e-6, "us": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0}
_TIME = r"(?P<value>\d[\d,]*(?:\.\d+)?) (?P<unit>[pnµum]?s|m)\b"
_GO_NAME = re.compile(r"Benchmark\S*")
_GO_FIGURES = {
    Metric.TIME: (re.compile(r"\s(\d[\d.e+]*) ns/op"), 1e-9),
    Metric.MEMORY: (re.compile(r"\s(\d+) B/op"), 1.0),
}
_LIBTEST_ROW = re.compile(rf"^test (?P<name>.+?) +\.\.\. bench: +{_TIME}/iter", re.MULTILINE)
# criterion prints three figures, of which the middle one is its estimate.
_CRITERION_ROW = re.compile(rf"^(?P<name>\S.*?)\s+time: +\[[\d.]+ \S+ {_TIME}", re.MULTILINE)
_GOOGLE_HEAD = re.compile(r"^Benchmark +Time +CPU +Iterations", re.MULTILINE)
_GOOGLE_ROW = re.compile(rf"^(?P<name>\S.*?) +{_TIME} +[\d.]+ [num]?s +\d+(?: |$)", re.MULTILINE)
_DIVAN_ROW = re.compile(r"(?P<above>[│ ]*)[├╰]─ (?P<name>.+?)(?: {2,}|$)")
_DIVAN_HEAD = re.compile(r"(\S+) +fastest +│ slowest +│ median")


def read_figures(output: str, metric: Metric) -> dict[str, float]:
    """Returns seconds or bytes by benchmark, or nothing if no known harness printed this."""
    text = without_colour(output).replace("\r\n", "\n")
    found = list(_of_go(text, metric))
    if metric is Metric.TIME:
        google = [_GOOGLE_ROW] if _GOOGLE_HEAD.search(text) else []
        for pattern in (_LIBTEST_ROW, _CRITERION_ROW, *google):
            found += [(match["name"], _seconds(match)) for match in pattern.finditer(text)]
        found += _of_divan(text)
    repeats = defaultdict(list)
    for name, figure in found:
        repeats[name].append(figure)
    return {name: statistics.median(figures) for name, figures in repeats.items()}


def exactly(name: str) -> str:
    """Returns a pattern for just this name. Go and Rust refuse some escapes of `re.escape`."""
    return "^" + re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name) + "$"


def _seconds(match: re.Match[str]) -> float:
    return float(match["value"].replace(",", "")) * _SECONDS[match["unit"]]


def _of_go(text: str, metric: Metric) -> Iterator[tuple[str, float]]:
    """Reads `go test -bench`, where other output can come between a name and its figures."""
    pattern, scale = _GO_FIGURES[metric]
    has_many = len(set(re.findall(r"^pkg: (.*)", text, re.MULTILINE))) > 1
    package, name = "", None
    for line in text.splitlines():
        if has_many and line.startswith("pkg: "):
            package = f"{line[5:]}."
        if named := _GO_NAME.match(line):
            # A verbose run first gives the name alone, without the number of processors.
            plain = package + re.sub(r"-\d+$", "", named[0])
            is_whole = named[0] == line or name == package + named[0]
            name = package + named[0] if is_whole else plain
        if name and (figure := pattern.search(line)):
            yield name, float(figure[1]) * scale
            name = None


def _of_divan(text: str) -> Iterator[tuple[str, float]]:
    """Reads divan's tree of names, with the columns fastest, slowest, median and mean."""
    path: list[str] = []
    for line in text.splitlines():
        if head := _DIVAN_HEAD.match(line):
            path = [head[1]]
        elif path and (row := _DIVAN_ROW.match(line)):
            path[1 + len(row["above"]) // 3 :] = [row["name"]]
            columns = line[row.end() :].split("│")
            if median := len(columns) > 3 and re.search(_TIME, columns[2]):
                yield "::".join(path), _seconds(median)
