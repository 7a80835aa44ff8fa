"""The public packages, and copies of them that hold only some of their tests."""

import ast
import os
import re
import shlex
import subprocess
import tempfile
import venv
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from benchmarks.machine import TOOLS, clean_environment
from benchmarks.regressions.definitions import first_line, lines_of
from benchmarks.regressions.labels import Subject, read_subjects
from benchmarks.sdists import pip, unpack

_CACHE = (TOOLS / "regressions").resolve()
# pytest 9 reports a subtest's failure apart from its test, and refuses boltons' conftest.
_NEEDS = (
    *("pytest==8.4.2", "pytest-lazy-fixtures", "coverage", "freezegun", "markupsafe", "pretend"),
    *("pyyaml", "simplejson", "tzdata", "wcwidth", "whatever"),
    *("h11", "hypothesis", "nose2", "orderedmultidict", "pytest-mock", "python-dateutil", "pytz"),
    *("regex", "hpack", "hyperframe", "attrs", "boltons", "face"),
    *("blinker", "cryptography", "pyjwt"),
    *("beautifulsoup4", "marshmallow<4", "pathspec", "ply", "sortedcontainers", "tcolorpy"),
    *("allpairspy", "email-validator", "faker", "typing-extensions", "webencodings"),
)
_BORROWED = r"(?:from \S+ import |\w\.\w+\.)(test_\w+)"
"""Finds a test that one file imports from another, or calls on another's class."""
_SLOW_TRANSITIONS = (
    *("threading", "async", "graphviz", "pygraphviz", "mermaid", "factory", "states"),
    *("codestyle", "parallel", "nesting", "reuse"),
)
_PYTEST = ("-m", "pytest", "-q", "-o", "addopts=")


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    tests: str = "tests"
    left_out: tuple[str, ...] = ()
    """Test files that use sockets or other programs, or that are slow."""
    wrong: int = 12
    """How many wrong changes are enough."""


HALVES = {
    "development": (
        Package("more-itertools", "10.5.0", wrong=24),
        Package("toolz", "1.0.0", "toolz/tests", wrong=24),
        Package("sqlparse", "0.5.3", left_out=("test_cli.py",), wrong=24),
        Package("packaging", "24.2", left_out=("test_musllinux.py",), wrong=24),
        Package("marshmallow", "3.23.1", wrong=24),
        Package(
            "boltons", "24.1.0", left_out=("test_socketutils.py", "test_ecoutils.py"), wrong=24
        ),
        Package("tomlkit", "0.13.2", wrong=24),
        Package("cachetools", "5.5.0", wrong=24),
        Package("parso", "0.8.4", "test", wrong=24),
        Package("tabulate", "0.9.0", "test", ("test_cli.py",), wrong=24),
        Package("semver", "3.0.2"),
        Package("pathspec", "0.12.1"),
        Package("isodate", "0.7.2"),
        Package("humanize", "4.11.0"),
        Package("h11", "0.14.0", "h11/tests", ("test_against_stdlib_http.py",)),
        Package("voluptuous", "0.15.2", "voluptuous/tests/tests.py"),
        Package("funcy", "2.0"),
        Package("prettytable", "3.12.0"),
        Package("click", "8.1.7", left_out=("test_imports.py", "test_termui.py")),
        Package("jinja2", "3.1.4", left_out=("test_async.py", "test_async_filters.py")),
        Package("markdown", "3.7", left_out=("test_legacy.py",)),
        Package("pyflakes", "3.2.0", "pyflakes/test", ("test_api.py",)),
        Package("itsdangerous", "2.2.0"),
        Package("jmespath", "1.0.1"),
        Package(
            "pycparser", "2.22", left_out=("test_util.py", "test_examples.py", "test_general.py")
        ),
        Package("idna", "3.10", left_out=("test_idna_uts46.py",)),
        Package("parsimonious", "0.10.0", "parsimonious/tests", ("test_benchmarks.py",)),
        Package("pyrsistent", "0.20.0"),
        Package("tenacity", "9.0.0", left_out=("test_tornado.py", "test_asyncio.py")),
        Package("icalendar", "5.0.13", "icalendar/tests"),
        Package("mako", "1.3.6", "test", ("test_cmd.py",)),
        Package("h2", "4.1.0", "test"),
        Package("glom", "23.5.0", "glom/test", ("test_cli.py",)),
        Package("oauthlib", "3.2.2", "tests/oauth2"),
        Package(
            "webob",
            "1.8.9",
            left_out=("test_client.py", "test_client_functional.py", "test_in_wsgiref.py"),
        ),
        Package("validators", "0.34.0"),
        Package("num2words", "0.5.13", left_out=("test_cli.py",)),
        Package("pyasn1", "0.6.1"),
        Package("html2text", "2024.2.26", "test"),
        Package("w3lib", "2.2.1"),
        Package("furl", "2.1.3"),
        Package("tinydb", "4.8.2"),
        Package("rfc3986", "2.0.0"),
        Package("dpath", "2.2.0"),
        Package("croniter", "5.0.1", "croniter/tests"),
        Package("wsproto", "1.2.0", "test"),
        Package("mistune", "3.0.2"),
        Package("arrow", "1.3.0"),
        Package("natsort", "8.4.0", left_out=("test_main.py",)),
        Package("uritemplate", "4.1.1"),
        Package("mistletoe", "1.4.0", "test", ("test_cli.py", "test_repr.py")),
        Package("pydash", "8.0.4", left_out=("pytest_mypy_testing", "test_functions.py")),
        Package("wtforms", "3.2.1", left_out=("test_locale_babel.py",)),
        Package("soupsieve", "2.6"),
        Package("emoji", "2.14.0"),
        Package("geojson", "3.1.0"),
        Package("aniso8601", "9.0.1", "aniso8601/tests"),
        Package("bleach", "6.2.0"),
        Package("dictdiffer", "0.9.0"),
        Package("portion", "2.6.0"),
        Package("netaddr", "1.3.0", "netaddr/tests"),
        Package("parsy", "2.1"),
        Package("asteval", "1.0.5"),
        Package(
            "transitions", "0.9.2", left_out=tuple(f"test_{name}.py" for name in _SLOW_TRANSITIONS)
        ),
        Package("mido", "1.3.3", left_out=("backends",)),
        Package("bracex", "2.5.post1"),
        Package("pystache", "0.6.5", "pystache/tests"),
        Package("simplejson", "3.19.3", "simplejson/tests", ("test_tool.py",)),
        Package("petl", "1.7.15", "petl/test/transform"),
        Package("treelib", "1.7.0"),
    ),
    "held-out": (
        Package("ftfy", "6.3.1", left_out=("test_cli.py", "test_characters.py")),
        Package("colorama", "0.4.6", "colorama/tests"),
        Package("apispec", "6.7.1"),
        Package("tinycss2", "1.4.0"),
        Package("hyperlink", "21.0.0", "hyperlink/test"),
        Package("docstring-parser", "0.16", "docstring_parser/tests"),
        Package("priority", "2.0.0", "test"),
        Package("dominate", "2.9.1"),
        Package("unidiff", "0.7.5"),
        Package("schedule", "1.2.2", "test_schedule.py"),
        Package("nameparser", "1.1.3", "tests.py"),
        Package("jsondiff", "2.2.1"),
    ),
}
PACKAGES = {package.name: package for half in HALVES.values() for package in half}


def interpreter() -> Path:
    """An environment with what the packages' tests need, and nothing of evolve-lsp's."""
    folder = _CACHE / "environment"
    if not (folder / "bin/pytest").exists():
        venv.create(folder, symlinks=True)
        pip("--python", folder / "bin/python", "install", *_NEEDS)
    return folder / "bin/python"


def unpacked(package: Package, folder: Path) -> Path:
    """Moves the code out of `src`, so that the tests import it with nothing installed."""
    root = unpack(package.name, package.version, folder).resolve()
    for source in root.glob("src/*"):
        source.rename(root / source.name)
    return root


def labelled(package: Package) -> list[Subject]:
    """Labels the package, unless the cache has it."""
    file = _CACHE / f"{package.name}-{package.version}.json"
    if not file.exists():
        with tempfile.TemporaryDirectory() as scratch:
            _label(package, Path(scratch), file)
    return read_subjects(file)


def _label(package: Package, scratch: Path, file: Path) -> None:
    options = (f"--label-package={package.name}", f"--label-wrong={package.wrong}")
    run_plugin(package, scratch, file, "benchmarks.regressions.labeller", *options)


def run_plugin(package: Package, scratch: Path, file: Path, plugin: str, *options: str) -> None:
    """Collects the package's tests for a pytest plugin, which writes `file`."""
    env = clean_environment(scratch)
    env |= {"PYTHONPATH": os.fspath(Path(__file__).parents[2]), "PYTHONHASHSEED": "0"}
    argv = [
        *(str(interpreter()), *_PYTEST, package.tests, "--assert=plain", "--tb=native"),
        *(f"--ignore={package.tests}/{name}" for name in package.left_out),
        *("-p", plugin, f"--label-file={file}", *options),
    ]
    root = unpacked(package, scratch)
    done = subprocess.run(argv, cwd=root, env=env, capture_output=True, text=True)
    if not file.exists():
        raise RuntimeError(f"{package.name} was not labelled:\n{done.stdout}{done.stderr}")


def command_for(subject: Subject) -> str:
    return shlex.join(["python", *_PYTEST, *subject.tests])


def lay_out(subject: Subject, folder: Path) -> Path:
    """Returns the root of a copy of the package whose only tests are the subject's three."""
    package = PACKAGES[subject.package]
    root = unpacked(package, folder)
    texts = {}
    given = {root / test.partition("::")[0] for test in subject.tests}
    borrowed = [name for file in given for name in re.findall(_BORROWED, file.read_text())]
    for file in {*given, *(root / package.tests).glob("*.py"), *root.rglob("test_*.py")}:
        prefix = f"{file.relative_to(root).as_posix()}::"
        # A test is defined elsewhere if it is inherited, or if a decorator replaces it.
        named = (*subject.test_definitions, *subject.tests)
        kept = [*borrowed, *(each.removeprefix(prefix).replace("::", ".") for each in named)]
        texts[file] = without_other_tests(file.read_text(), kept)
    needed = given | {file for file in texts if not file.name.startswith("test_")}
    while imported := {
        file
        for file in texts.keys() - needed
        if any(re.search(rf"(from|import) .*\b{file.stem}\b", texts[each]) for each in needed)
    }:
        needed |= imported
    for file, text in texts.items():
        if file in needed:
            file.write_text(text)
        else:
            file.unlink()
    return root


def without_other_tests(source: str, kept: Collection[str]) -> str:
    """Deletes each test function, unless its qualified name is kept or a kept test calls it."""
    tree, lines = ast.parse(source), lines_of(source)
    classes = [each for each in tree.body if isinstance(each, ast.ClassDef)]
    tests = [
        (prefix + node.name, node, body)
        for prefix, body in [("", tree.body), *((f"{each.name}.", each.body) for each in classes)]
        for node in body
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test")
        if not any("fixture" in ast.unparse(each) for each in node.decorator_list)
    ]
    staying = [node for name, node, _ in tests if name in kept]
    calls = (each for node in staying for each in ast.walk(node) if isinstance(each, ast.Call))
    called = {ast.unparse(call.func).rpartition(".")[2] for call in calls}
    for _, node, body in sorted(tests, key=lambda each: -each[1].lineno):
        if node not in staying and node.name not in called:
            body.remove(node)
            start = first_line(node) - 1
            while start and not lines[start - 1].strip():
                start -= 1
            lines[start : node.end_lineno] = [] if body else [" " * node.col_offset + "pass\n"]
    return "".join(lines)
