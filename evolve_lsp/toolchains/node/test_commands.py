"""Finds the command that runs a JavaScript project's tests, by reading its files."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.toolchains.build_files import read
from evolve_lsp.toolchains.node.package import NodePackage, installed_file

_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__|spec)/|(^|[/._-])(test|spec)\.\w+$|(^|/)test-[^/]*$"
)
_TEST_CODE = re.compile(r"node:test|\b(test|it|describe)\s*[.(]")
_MOST_FILES = 200
_PLACEHOLDER = re.compile(r"no test specified|^\s*(echo\b[^&;|]*|true|:|exit \d)?\s*$")
_WORD = re.compile(r"""(?:[^\s"'\\&]|\\.|"(?:[^"\\]|\\.)*"|'[^']*')+|&&?|\S""")
_COMPOUND = re.compile(r"""[;|`(]|(?<!&)&(?!&)""")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'""")
_MANAGERS = ("npm", "pnpm", "yarn")
_SEQUENCERS = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_LAUNCHERS = ("npx", "cross-env", "env", "exec", "pnpm", "yarn", "--no-install")
_CHECKER = re.compile(
    "eslint|(semi|ts-)?standardx?|xo|prettier|jshint|jscs|[jt]slint|biome|oxlint|oxfmt|dprint|flow"
    "|stylelint|markdownlint|cspell|remark|knip|publint|attw|tsd|dtslint|tstyche|size-limit|aud"
    "|bundlesize|eclint|editorconfig-checker|codecov|coveralls|lockfile-lint|safe-publish-latest"
    "|evalmd|hallmark|tsd-check|installed-check|template-oss-check"
    # The tools below need a browser, which the copy's commands cannot count on.
    "|karma|airtap|web-test-runner|playwright|cypress"
)
_COVERAGE_TOOLS = ("nyc", "c8")
_RUNNERS = ("vitest", "jest", "mocha")
_WRAPPED = (*_RUNNERS, *_MANAGERS, "_mocha", "node", "ava", "tape", "tap", "uvu", "tsx", "jasmine")
_UNWANTED_FLAG = re.compile(r"--(watch(All)?|coverage|collect-?[cC]overage)(=true)?$")
_EXCLUDING = {"vitest": "--exclude", "mocha": "--ignore"}
_TYPECHECK_OFF = "--typecheck.enabled=false"
_INTERACTIVE = {"mocha": "-w", "vitest": "--ui"}
_COVERAGE_OFF = {"jest": "--coverage=false", "vitest": "--coverage.enabled=false"}

_Step = list[str]
"""The words of a simple command, with their quotes."""


@dataclass(frozen=True)
class TestCommand:
    package: NodePackage
    command: str
    """The test command, to be run in the package's folder."""
    for_files: str | None = None
    """A form of the command that takes the names of test files, if there is one."""
    last_step: Sequence[str] = ()
    """The words of the command's only or last step, which further arguments reach."""

    def without(self, command: str, files: Sequence[str]) -> str | None:
        """Returns this command, or a narrowed form of it, without some test files."""
        if command != self.package.inside(self.command):
            words = command.split(" ")
            return " ".join(word for word in words if word.removeprefix("./") not in files)
        runner = _program(list(self.last_step))
        if runner == "jest":  # Its flag for this would replace the project's own patterns.
            flags = [f"^(?!(.*/)?({'|'.join(map(re.escape, files))})$)"]
        elif runner in _EXCLUDING:
            flags = [word for file in files for word in (_EXCLUDING[runner], file)]
        else:
            return None
        return f"{command} {'-- ' * self.command.startswith('npm ')}{shlex.join(flags)}"

    def narrowed(self, files: Sequence[str]) -> str | None:
        inside = [Path(file) for file in files if Path(file).is_relative_to(self.package.path)]
        names = [f"./{file.relative_to(self.package.path)}" for file in inside]
        if not (self.for_files and names):
            return None
        return self.package.inside(f"{self.for_files} {shlex.join(names)}")


def detect(packages: Sequence[NodePackage]) -> TestCommand | None:
    """Finds the tests of `packages`, which hold the target, nearest first."""
    found = (find(package) for find in (_scripted, _unscripted) for package in packages)
    return next(filter(None, found), None)


def _scripted(package: NodePackage) -> TestCommand | None:
    """Returns the test script, less the steps that would fail on any changed file or never end."""
    for name in ("test", "test:unit"):
        if _PLACEHOLDER.search(package.scripts.get(name, "")):
            continue
        steps = list(_steps_of(package, name, ()))
        kept = [stripped for step in steps if (stripped := _stripped(package, step))]
        if not kept:
            continue
        direct = " && ".join(" ".join(step) for step in kept)
        usual = f"{package.manager} {'test' if name == 'test' else f'run {name}'}"
        # A script that reads npm's variables cannot be run directly.
        is_plain = kept == steps or "npm_" in direct
        return TestCommand(package, usual if is_plain else direct, _for_files(kept), kept[-1])
    return None


def _steps_of(package: NodePackage, name: str, callers: tuple[str, ...]) -> Iterator[_Step]:
    """Yields a script's commands, with those of the scripts that it runs in their places."""
    for script in filter(None, map(package.scripts.get, (f"pre{name}", name, f"post{name}"))):
        if _COMPOUND.search(_QUOTED.sub("", script)) or re.search(r"(^|&& *)cd ", script):
            parts = [part.split() for part in re.split(r"&&|;", script)]
            only_checks = not any(_stripped(package, part) for part in parts)
            yield [] if only_checks or script == package.scripts.get("lint") else [f"({script})"]
            continue
        steps: list[_Step] = [[]]
        for word in _WORD.findall(script):
            steps += [[]] if word == "&&" else [[*steps.pop(), word]]
        for step in filter(None, steps):
            yield from _expanded(package, step, (*callers, name))


def _expanded(package: NodePackage, step: _Step, callers: tuple[str, ...]) -> list[_Step]:
    inner = _without_coverage(step)
    call = inner[: inner.index("--")] if "--" in inner else inner
    called = _scripts_called(package, call)
    if not called or set(callers) & set(called):
        return [step]
    steps = [each for name in called for each in _steps_of(package, name, callers)]
    if inner[len(call) + 1 :]:
        # Only the package manager knows where the further arguments go.
        return [step] if any(_stripped(package, each) for each in steps) else steps
    # An empty step stands for the wrapper, which is dropped.
    return steps if inner == step else [[], *steps]


def _scripts_called(package: NodePackage, step: _Step) -> list[str]:
    program, *rest = step or [""]
    names = [word.strip("\"'") for word in rest if word not in ("run", "run-script", "-s")]
    names = [name for name in names if name not in ("--silent", "--parallel", "-p")]
    if program in _SEQUENCERS:
        patterns = [re.escape(name).replace(r"\*", ".*") for name in names]
        found = [[s for s in package.scripts if re.fullmatch(p, s)] for p in patterns]
        return [script for scripts in found for script in scripts] if all(found) else []
    is_call = program in _MANAGERS and len(names) == 1 and names[0] in package.scripts
    return names if is_call else []


def _program_at(step: _Step) -> int:
    """Returns the index of a step's program, after any variables and launchers."""
    words = enumerate(step)
    return next((at for at, word in words if "=" not in word and word not in _LAUNCHERS), 0)


def _program(step: _Step) -> str:
    return step[_program_at(step)].rpartition("/")[2] if step else ""


def _without_coverage(step: _Step) -> _Step:
    if _program(step) not in _COVERAGE_TOOLS:
        return step
    at = _program_at(step)
    if step[at + 1 : at + 2] in ([], ["report"], ["check-coverage"]):
        return []
    wrapped = (i for i in range(at + 1, len(step)) if step[i].rpartition("/")[2] in _WRAPPED)
    start = next(wrapped, at)
    # The tests need whatever nyc preloads.
    preloads = any(word.startswith("--require") for word in step[at:start])
    return step if preloads else [*step[:at], *step[start:]]


def _stripped(package: NodePackage, step: _Step) -> _Step:
    """Strips a step of coverage and watching. One that neither builds nor tests becomes empty."""
    step = _without_coverage(step)
    program = _program(step)
    is_audit = program.partition("@")[0] in _MANAGERS and "audit" in step
    only_checks_types = program in ("tsc", "vue-tsc", "tsgo") and "--noEmit" in step
    if _CHECKER.fullmatch(program) or only_checks_types or is_audit:
        return []
    if program not in (*_RUNNERS, "node", "tsx", "ava"):
        return step
    after = _program_at(step) + 1
    head, rest = step[:after], [word for word in step[after:] if not _UNWANTED_FLAG.match(word)]
    if program in ("node", "tsx"):
        rest = [w for w in rest if not re.match(r"--(experimental-)?test-coverage(-\w+=.*)?$", w)]
    rest = [word for word in rest if word != _INTERACTIVE.get(program)]
    if program == "vitest" and rest[:1] in (["watch"], ["dev"]):
        rest[0] = "run"
    if program in _COVERAGE_OFF and _turns_on(package, program, "coverage"):
        rest.append(_COVERAGE_OFF[program])
    if program == "vitest":
        # It would write into the read-only node_modules, and types are checked apart anyway.
        rest = [word for word in rest if not re.match(r"--typecheck(\.enabled)?(=true)?$", word)]
        rest += [_TYPECHECK_OFF] * _turns_on(package, program, "typecheck")
    return head + rest


def _turns_on(package: NodePackage, runner: str, feature: str) -> bool:
    """Whether the runner's configuration turns a feature on."""
    names = ("package.json", f"{runner}.config.*", "vite.config.*")
    files = [file for name in names for file in package.folder.glob(name)]
    setting = (
        rf"""(?i)collect{feature}["']?\s*:\s*true|{feature}\s*:\s*\{{[^}}]*enabled\s*:\s*true"""
    )
    return any(re.search(setting, read(file)) for file in files)


def _for_files(steps: Sequence[_Step]) -> str | None:
    """Returns a command that takes test files, if the steps are one runner that names none."""
    if len(steps) != 1:
        return None
    step = steps[0]
    program, rest = _program(step), step[_program_at(step) + 1 :]
    is_runner = program in _RUNNERS or (program in ("node", "tsx") and "--test" in rest)
    if not is_runner or not all(word.startswith("-") or word == "run" for word in rest):
        return None
    return " ".join([*step, "--runTestsByPath"] if program == "jest" else step)


def _unscripted(package: NodePackage) -> TestCommand | None:
    found = filter(_TEST_FILE.search, Snapshot(package.folder).source_files(_SUFFIXES))
    texts = {file: read(package.folder / file) for file in islice(found, _MOST_FILES)}
    files = [file for file, text in texts.items() if _TEST_CODE.search(text)]
    if builtin := [file for file in files if "node:test" in texts[file]]:
        is_typed = any("ts" in Path(file).suffix for file in builtin)
        program = "tsx" if is_typed and installed_file(package.folder, ".bin/tsx") else "node"
        return TestCommand(package, f"{program} --test {shlex.join(builtin)}", f"{program} --test")
    runners = [name for name in _RUNNERS if package.depends_on(name)]
    runners += [name for name in _RUNNERS if installed_file(package.folder, f".bin/{name}")]
    if not (files and runners):
        return None
    step = _stripped(package, ["vitest", "run"] if runners[0] == "vitest" else runners[:1])
    if step != ["mocha"] or any(package.folder.glob(".mocharc*")) or "mocha" in package.manifest:
        return TestCommand(package, " ".join(step), _for_files([step]), step)
    if any("ts" in Path(file).suffix for file in files):
        has_tsx = installed_file(package.folder, "tsx")
        step += ["--import=tsx"] if has_tsx else ["--require=ts-node/register"]
    return TestCommand(package, shlex.join(step + files), shlex.join(step), step)
