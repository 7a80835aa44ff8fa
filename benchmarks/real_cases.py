"""Speed-ups that maintainers made in public packages, put through `check` with no set-up.

python -m benchmarks.real_cases [NAME ...]
"""

import ast
import json
import subprocess
import sys
import tempfile
import textwrap
import time
import venv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.machine import COMMAND
from benchmarks.sdists import pip, unpack


@dataclass(frozen=True)
class Case:
    package: str
    before: str
    after: str
    target: str
    tests: str
    expected: str
    says: str = ""
    helpers: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.target.rpartition("::")[2]


_NETWORKX, _MORE = "networkx/algorithms", ("more-itertools", "10.3.0", "10.4.0")
CASES = (
    Case(
        *("networkx", "3.1", "3.2"),
        f"{_NETWORKX}/components/connected.py::_plain_bfs",
        f"{_NETWORKX}/components/tests/test_connected.py",
        "better",
    ),
    Case(
        *("tomlkit", "0.11.8", "0.12.0"),
        "tomlkit/_utils.py::escape_string",
        "tests/test_api.py tests/test_items.py",
        "better",
    ),
    Case(
        *_MORE, "more_itertools/more.py::is_sorted", "tests/test_more.py -k IsSortedTests", "better"
    ),
    Case(
        *_MORE,
        "more_itertools/recipes.py::sliding_window",
        "tests/test_recipes.py -k SlidingWindowTests",
        "better",
        "raises earlier",
        ("_sliding_window_islice", "_sliding_window_deque"),
    ),
    Case(
        *("networkx", "3.1", "3.2"),
        f"{_NETWORKX}/cluster.py::triangles",
        f"{_NETWORKX}/tests/test_cluster.py",
        "rejected",
        "multigraph",
    ),
    Case(
        *("networkx", "3.2", "3.3"),
        "networkx/classes/function.py::common_neighbors",
        "networkx/classes/tests/test_function.py",
        "rejected",
        "set in place of iterator",
    ),
    # Its tokens survive neither pickle nor deepcopy. This rewrite is model-written.
    Case(
        *("sqlparse", "0.4.4", ""),
        "sqlparse/sql.py::TokenList.flatten",
        "tests/test_tokenize.py tests/test_grouping.py",
        "better or no-gain",
    ),
)
_WITHOUT_RECURSION = """\
def flatten(self):
    pending = [iter(self.tokens)]
    while pending:
        for token in pending[-1]:
            if token.is_group:
                pending.append(iter(token.tokens))
                break
            yield token
        else:
            pending.pop()
"""


def definition(file: Path, name: str) -> str:
    """Its text without decorators, which `check` keeps as they were."""
    source = file.read_text()
    node: Any = ast.parse(source)
    for part in name.split("."):
        [node] = (each for each in node.body if getattr(each, "name", None) == part)
    return "\n".join(source.split("\n")[node.lineno - 1 : node.end_lineno]) + "\n"


def interpreter_in(folder: Path) -> Path:
    """An environment with what the packages' tests need, and nothing of evolve-lsp's."""
    venv.create(folder, symlinks=True)
    pip("--python", folder / "bin/python", "install", "pytest", "pyyaml")
    return folder / "bin/python"


def prepare(case: Case, folder: Path) -> tuple[Path, Path]:
    """The earlier release, and a file with the later one's version of the target."""
    old, rewrite = unpack(case.package, case.before, folder), folder / "rewrite.py"
    parts = [_WITHOUT_RECURSION]
    if case.after:
        file = unpack(case.package, case.after, folder) / case.target.partition("::")[0]
        parts = [definition(file, name) for name in (*case.helpers, case.name)]
    rewrite.write_text("\n\n".join(parts))
    return old, rewrite


def check(case: Case, root: Path, rewrite: Path, python: Path) -> dict[str, Any]:
    options = ("--candidate", rewrite, "--python", python, "--test", f"pytest -q {case.tests}")
    argv = list(map(str, (COMMAND, "check", case.target, *options, "--json")))
    done = subprocess.run(argv, cwd=root, capture_output=True, text=True)
    return dict(json.loads(done.stdout or json.dumps({"error": done.stderr})))


def is_as_expected(case: Case, result: dict[str, Any]) -> bool:
    is_right = result.get("verdict") in case.expected.split(" or ")
    return is_right and case.says in " ".join([*result["notes"], *result["assumptions"]])


def describe(case: Case, result: dict[str, Any], seconds: float) -> str:
    verdict = result.get("verdict", "error")
    if gain := result.get("speedup"):
        verdict += ", {estimate:.2f}x ({low:.2f} to {high:.2f})".format(**gain)
    details = [result.get("error", ""), *result.get("evidence", ()), *result.get("notes", ())]
    head = f"{case.name}: {verdict}; expected {case.expected}; {seconds:.0f} s"
    return "\n".join([head, textwrap.indent("\n".join(filter(None, details)), "    ")])


def main(names: list[str]) -> int:
    wrong = 0
    with tempfile.TemporaryDirectory() as scratch:
        python = interpreter_in(Path(scratch, "environment"))
        for case in (each for each in CASES if each.name in names or not names):
            root, rewrite = prepare(case, Path(scratch, case.name))
            started = time.monotonic()
            result = check(case, root, rewrite, python)
            wrong += not is_as_expected(case, result)
            print(describe(case, result, time.monotonic() - started), flush=True)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
