"""A pytest plugin that lists a package's functions with loops, and the tests that reach each.

It runs in the packages' environment, so it imports nothing of the product's.
"""

import json
from dataclasses import asdict
from pathlib import Path

import pytest

from benchmarks.loops.functions import DELAYS, Looped, delayed, harmless, has_loop
from benchmarks.regressions.definitions import source_files, targets_in
from benchmarks.regressions.suite import Suite, forked


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--label-package")
    parser.addoption("--label-file", type=Path)


def pytest_runtestloop(session: pytest.Session) -> bool:
    package = session.config.getoption("--label-package")
    files = source_files(package)
    reach, found = forked(Suite(session.items, files).survey, 300) or {}, []
    for target, file, each in targets_in(files):
        if has_loop(each):
            tests = [
                test for test in reach if not reach[test][str(file)].isdisjoint(each.body_lines)
            ]
            slower = [delayed(each, count) for count in DELAYS]
            found.append(Looped(package, target, tests, harmless(each), slower))
    session.config.getoption("--label-file").write_text(json.dumps(list(map(asdict, found))))
    return True
