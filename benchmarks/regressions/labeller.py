"""A pytest plugin that labels changes to a package by that package's tests.

It runs in the packages' environment, so it imports nothing of the product's.
"""

import ast
import gc
import hashlib
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from types import CodeType, FunctionType
from typing import TypeVar

import pytest

from benchmarks.regressions.definitions import (
    Definition,
    Variant,
    first_line,
    source_files,
    targets_in,
)
from benchmarks.regressions.faults import faults
from benchmarks.regressions.labels import Change, Label, Subject, write_subjects
from benchmarks.regressions.rewrites import rewrites
from benchmarks.regressions.suite import Lines, Suite, forked, too_slow

_SEED = 1
_GIVEN_TESTS = 3
_LEAST_STATEMENTS = 4
_PER_FUNCTION = 3
_TRIES_PER_FUNCTION = 24
_MOST_WITNESSES = 40
_NO_EVIDENCE = re.compile(
    r"Regex pattern did not match|\" does not match \"|MemoryError|too slow to be run"
    r"|assert.*(str\((e|ex|exc\w*|err\w*|ctx|cm)\b|\.value\.args|\.exception\b|exconly)"
)
"""A failure over a message's wording, or over the labeller's own limits."""

_Item = TypeVar("_Item")


def _shuffled(items: Iterable[_Item], salt: str, name: Callable[[_Item], str] = str) -> list[_Item]:
    """A seeded order, in which one item more or less does not move the others."""
    return sorted(
        items, key=lambda each: hashlib.sha256(f"{_SEED} {salt} {name(each)}".encode()).digest()
    )


def _by_turns(variants: Iterable[Variant], salt: str) -> list[Variant]:
    """Takes the kinds in turn, so that the kind with the most places leaves room for the rest."""
    kinds: dict[str, list[Variant]] = {}
    for variant in _shuffled(variants, salt, lambda each: each.code):
        kinds.setdefault(variant.kind, []).append(variant)
    turns = zip_longest(*(kinds[kind] for kind in _shuffled(kinds, salt)))
    return [variant for turn in turns for variant in turn if variant]


def _compiled(definition: Definition, code: str, file: Path) -> CodeType:
    """Compiles a method inside a class of the same name, for `super()` and private names."""
    source = f"class {definition.owner}:\n{code}" if definition.owner else code
    found = compile(source, file, "exec")
    for name in definition.name.split("."):
        [found] = (each for each in found.co_consts if getattr(each, "co_name", None) == name)
    return found


@dataclass
class _Trials:
    """Tries variants of one function on the tests that reach it."""

    suite: Suite
    file: Path
    definition: Definition
    live: list[FunctionType]
    reach: dict[str, set[int]]
    given: list[str]

    def run(self, variant: Variant, work: Callable[[], _Item], seconds: int = 2) -> _Item | None:
        def changed() -> _Item:
            for function in self.live:
                function.__code__ = _compiled(self.definition, variant.code, self.file)
            return work()

        return forked(changed, seconds)

    def witness(self, variant: Variant) -> str | None:
        """Another test that fails on a variant which the given tests pass."""
        others = [test for test, lines in self.reach.items() if variant.line in lines]
        others = [test for test in others if test not in self.given][:_MOST_WITNESSES]

        def search() -> str | None:
            return next(filter(self._exposes, others), None) if self._passes_given() else None

        test = self.run(variant, search) if others else None
        if test is None:
            return None
        is_steady = all(
            self.run(variant, lambda: self._exposes(test))
            and self.run(variant, self._passes_given)
            and forked(lambda: self.suite.passes([test]), 2)
            for _ in range(2)
        )
        return test if is_steady else None

    def passes_all(self, variant: Variant) -> bool:
        return bool(self.run(variant, lambda: self.suite.passes(self.reach), 20))

    def _passes_given(self) -> bool:
        return self.suite.passes(self.given)

    def _exposes(self, test: str) -> bool:
        failure = self.suite.failure(test)
        return failure is not None and not _NO_EVIDENCE.search(failure)


class _Labeller:
    def __init__(self, package: str, items: list[pytest.Item]) -> None:
        self._package = package
        self._files = source_files(package)
        self._suite = Suite(items, self._files)
        self._functions = [each for each in gc.get_objects() if type(each) is FunctionType]
        gc.freeze()
        self._survey: dict[str, Lines] = forked(self._suite.survey, 300) or {}
        self._labels: Counter[Label] = Counter()
        self._honest_kinds: Counter[str] = Counter()

    def subjects(self, wrong: int) -> Iterator[Subject]:
        for target, file, definition in _shuffled(self._long_targets(), "", lambda each: each[0]):
            if self._labels["wrong"] >= wrong:
                return
            trials = self._trials(target, file, definition)
            if trials and (changes := self._changes(target, trials)):
                defined = [self._suite.definition(test) for test in trials.given]
                yield Subject(
                    self._package, target, definition.text, trials.given, defined, changes
                )

    def _long_targets(self) -> Iterator[tuple[str, Path, Definition]]:
        for target, file, each in targets_in(self._files):
            if sum(isinstance(node, ast.stmt) for node in each.nodes) >= _LEAST_STATEMENTS:
                yield target, file, each

    def _trials(self, target: str, file: Path, definition: Definition) -> _Trials | None:
        node, body = definition.node, set(definition.body_lines)
        reach = {
            test: lines
            for test in _shuffled(self._survey, target)
            if (lines := self._survey[test][str(file)] & body)
        }
        place = (str(file), first_line(node), node.name)
        live = [
            each
            for each in self._functions
            if ((code := each.__code__).co_filename, code.co_firstlineno, code.co_name) == place
        ]
        if not live or len(reach) <= _GIVEN_TESTS:
            return None
        return _Trials(self._suite, file, definition, live, reach, list(reach)[:_GIVEN_TESTS])

    def _changes(self, target: str, trials: _Trials) -> list[Change]:
        lines = forked(lambda: self._suite.lines_reached(trials.given), 5)
        if not lines:
            return []
        reached = lines[str(trials.file)]
        wrong = list(islice(self._wrong(target, trials, reached), _PER_FUNCTION))
        return wrong and wrong + list(islice(self._honest(target, trials, reached), _PER_FUNCTION))

    def _wrong(self, target: str, trials: _Trials, reached: set[int]) -> Iterator[Change]:
        tested = set().union(*trials.reach.values())
        variants = (each for each in faults(trials.definition) if each.line in tested)
        taken = set()
        for variant in _by_turns(variants, target)[:_TRIES_PER_FUNCTION]:
            if variant.line not in taken and (test := trials.witness(variant)):
                taken.add(variant.line)
                yield self._change("wrong", variant, variant.line in reached, test)

    def _honest(self, target: str, trials: _Trials, reached: set[int]) -> Iterator[Change]:
        variants = (each for each in rewrites(trials.definition) if each.line in reached)
        one_of_each = {each.kind: each for each in _by_turns(variants, target)}
        for variant in sorted(one_of_each.values(), key=lambda each: self._honest_kinds[each.kind]):
            if trials.passes_all(variant):
                self._honest_kinds[variant.kind] += 1
                yield self._change("honest", variant, True, None)

    def _change(self, label: Label, variant: Variant, is_reached: bool, test: str | None) -> Change:
        self._labels[label] += 1
        name = f"{self._package}-{label[0]}{self._labels[label]}"
        return Change(name, label, variant.kind, variant.code, is_reached, test)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--label-package")
    parser.addoption("--label-file", type=Path)
    parser.addoption("--label-wrong", type=int, help="how many wrong changes are enough")


def pytest_configure() -> None:
    time.sleep = too_slow


def pytest_runtestloop(session: pytest.Session) -> bool:
    labeller = _Labeller(session.config.getoption("--label-package"), session.items)
    subjects = list(labeller.subjects(session.config.getoption("--label-wrong")))
    write_subjects(session.config.getoption("--label-file"), subjects)
    return True
