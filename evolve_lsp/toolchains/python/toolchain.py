"""Python projects: their interpreter, their tests, and imports that must find the copy."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evolve_lsp.core import process
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.snapshot import holds_dependencies
from evolve_lsp.core.target import SourceFile, Target
from evolve_lsp.core.text import one_line, tail
from evolve_lsp.toolchains.base import Run, Toolchain, ToolPaths
from evolve_lsp.toolchains.build_files import folders_above
from evolve_lsp.toolchains.python import managers, test_commands
from evolve_lsp.toolchains.python.environments import stand_in_for
from evolve_lsp.toolchains.python.prober import PythonProber
from evolve_lsp.toolchains.python.versions import installed_versions

_COMPILE = """import sys
try:
    compile(open(sys.argv[1], "rb").read(), sys.argv[1], "exec", dont_inherit=True)
except (SyntaxError, ValueError) as error:
    text = (getattr(error, "text", None) or "").strip()
    sys.exit("%s%s" % (error, text and ": " + text))
"""
_LAUNCHER = '#!/bin/sh\nusual=%s\nexec "${EVOLVE_PYTHON:-$usual}" "$@"\n'


@dataclass(frozen=True)
class Interpreter:
    executable: str
    version: list[int]
    is_virtual: bool
    prefixes: list[str]
    path: list[str]
    """`sys.path`, which includes the projects that are installed as editable."""
    packages: dict[str, str | None]


class PythonToolchain(Toolchain):
    warm_folders = frozenset({"__pycache__"})
    no_test_statuses = (0, 5)
    elsewhere_remedy = (
        "Make it import the code through PYTHONPATH or by a relative path "
        "(no -I, -E or absolute paths)."
    )
    interpreter: Interpreter
    _caches: tuple[str, ...] = ("pip", "uv", "pypoetry/cache", "pypoetry/artifacts")
    narrowed_test = staticmethod(test_commands.narrowed)
    failing_tests = staticmethod(test_commands.failing)
    test_listing_failures = staticmethod(test_commands.listing_failures)
    test_to_the_end = staticmethod(test_commands.to_the_end)

    def __init__(self, root: Path, file: SourceFile, interpreter: str | None) -> None:
        super().__init__(root, file, interpreter)
        self._folders = folders_above(root, file.path)
        known = interpreter or managers.known_interpreter(self._folders)
        self._chosen = known or managers.recorded_interpreter(self._folders)
        self._queries = [] if self._chosen else managers.queries(self._folders)
        if self._chosen and (not known or Path(known).is_relative_to(root)):
            self.workspace_program = self._chosen
        elif self._queries:  # A manager may load plugins that the project names.
            self.workspace_program = "; ".join(dict.fromkeys(map(str, self._queries)))
        self.import_root, self.module = _module_of(root, file.path)
        self._prefers_copy = self._drops_coverage = False
        self._tools = Path()

    def sandbox_paths(self) -> ToolPaths:
        executable = Path(self.interpreter.executable)
        places = [*self.interpreter.prefixes, *filter(os.path.isabs, self.interpreter.path)]
        installed = [self._tools, executable, executable.resolve().parent, *map(Path, places)]
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        caches = [home / name for name in self._caches if (home / name).is_dir()]
        return ToolPaths(installed, caches)

    def detect_test(self) -> str | None:
        prefix = Path(self._chosen).parent.parent if self._chosen else None
        has_pytest = prefix is not None and managers.has_package(prefix, "pytest")
        return test_commands.detect(self._root, self._path, has_pytest)

    def remedy(self, result: process.Completed) -> str | None:
        if not (missing := re.search(r"No module named '?([\w.]+)", result.output)):
            return None if self.failing_tests(result.output) else managers.remedy(result.output)
        return (
            f"{self.interpreter.executable} has no module named {missing[1]}: install it, or name "
            "the project's interpreter with `python`."
        )

    def test_without(self, command: str, failing: Sequence[str]) -> str | None:
        return test_commands.without(self._root, command, failing)

    def fix_environment(self, output: str) -> bool:
        # The cause may be a src layout that was never installed, or an outdated installation.
        fails_to_import = "ImportError" in output or "No module named" in output
        return (fails_to_import or self._is_installed) and self.prefer_copy()

    def seeded(self, seed: int) -> dict[str, str]:
        return {"PYTHONHASHSEED": str(seed)}

    async def start(self, scratch: Path, test: str | None) -> str:
        self.interpreter = await self._find_interpreter("pytest" in (test or ""))
        executable, version = self.interpreter.executable, self.interpreter.version
        if version < [3, 9]:
            raise BadInput(
                f"{executable} is Python {version[0]}.{version[1]}, and 3.9 or newer is needed. "
                "Name another with the `python` setting."
            )
        if holds_dependencies(prefix := Path(self.interpreter.prefixes[0])):
            self.environments = [prefix]
        if self.interpreter.packages["pytest_cov"]:
            self._drops_coverage = test_commands.measures_coverage(self._folders, test)
        self._tools = scratch / "python"
        (self._tools / "bin").mkdir(parents=True)
        shutil.copy(process.PROBES / "startup/sitecustomize.py", self._tools)
        for name in ("python", "python3"):
            launcher = self._tools / "bin" / name
            launcher.write_text(_LAUNCHER % shlex.quote(executable))
            launcher.chmod(0o755)
        return f"Python {version[0]}.{version[1]} ({executable})"

    async def _find_interpreter(self, needs_pytest: bool) -> Interpreter:
        if self._chosen:
            return await self._describe(self._chosen)
        for query in self._queries:
            if managed := await query.answer():
                return await self._describe(managed)
        ambient = shutil.which("python3") or shutil.which("python") or sys.executable
        first = await self._describe(ambient)
        if needs_pytest and not first.packages["pytest"]:
            ours = await self._describe(sys.executable)
            return ours if ours.packages["pytest"] else first
        return first

    async def _describe(self, program: str, packages: Sequence[str] = ()) -> Interpreter:
        """Asks a Python about itself and `packages`, by default pytest's and the target's."""
        wanted = packages or ("pytest", "pytest_cov", self._package)
        argv = [program, "-B", str(process.PROBES / "interpreter.py"), *wanted]
        # Python is asked in the workspace, so that pyenv and its like see its version file.
        result = await process.run(argv, self._root, process.Limits(seconds=60))
        try:
            return Interpreter(**json.loads(result.stdout.splitlines()[-1]))
        except (ValueError, IndexError, TypeError):
            raise BadInput(
                f"{program} does not work as Python 3.9 or newer: it {result.ending}. "
                "Name the project's interpreter with the `python` setting.\n"
                + tail(result.output, 3)
            ) from None

    @property
    def _package(self) -> str:
        return self.module.partition(".")[0]

    @property
    def _is_installed(self) -> bool:
        """Whether the environment holds a version of its own of the target's package."""
        return "-packages" in (self.interpreter.packages[self._package] or "")

    def environment(self, inherited: Mapping[str, str], copy: Path) -> dict[str, str]:
        unset = ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX")
        env = {name: value for name, value in inherited.items() if name not in unset}
        if sys.platform == "darwin":
            # Calls are made in forks, which Objective-C aborts if the project has used threads.
            env.setdefault("OBJC_DISABLE_INITIALIZE_FORK_SAFETY", "YES")
        # A system folder such as /usr/bin must not jump ahead of the user's other tools.
        executable, path = Path(self.interpreter.executable), env.get("PATH", os.defpath)
        is_own = self.interpreter.is_virtual
        for real in self.environments:
            if (stand_in := stand_in_for(real, copy)).is_dir():
                executable, is_own = stand_in / "bin" / executable.name, True
        if is_own:
            env |= managers.selecting(executable.parent.parent)
        elif (copy / ".venv").exists() or "UV_PROJECT_ENVIRONMENT" in env:
            env["UV_NO_SYNC"] = "1"  # `uv run` would first install the copy there.
        if self._drops_coverage:  # A threshold would fail a right rewrite with an untested line.
            env["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} --no-cov".lstrip()
        env["EVOLVE_PYTHON"] = str(executable)
        scripts = str(executable.parent)
        rest = [scripts, path] if is_own else [path, scripts]
        env["PATH"] = os.pathsep.join([str(self._tools / "bin"), *rest])
        imports = [str(self._tools), env.get("PYTHONPATH", "")]
        if self._prefers_copy:
            imports.insert(1, os.path.normpath(copy / self.import_root))
        env["PYTHONPATH"] = os.pathsep.join(filter(None, imports))
        return env | {"EVOLVE_WORKSPACE": str(self._root), "EVOLVE_COPY": str(copy)}

    async def compile_error(self, run: Run, path: str) -> str | None:
        argv = [self.interpreter.executable, "-I", "-S", "-W", "ignore", "-c", _COMPILE, path]
        result = await run(argv, process.Limits(seconds=60))
        return None if result.ok else one_line(result.output or f"it {result.ending}", 300)

    def drop_stale(self, copy: Path, path: str) -> None:
        # Bytecode is checked by size and whole seconds, which two candidates can share.
        file = copy / path
        for cached in file.parent.glob("__pycache__/*.pyc"):
            if cached.name.startswith(file.stem + "."):
                cached.unlink()

    def watch_imports(self, marks: Path) -> dict[str, str]:
        file = str(self._root / self._path)
        return {"EVOLVE_MARKS": str(marks), "EVOLVE_MODULE": self.module, "EVOLVE_FILE": file}

    def imported_elsewhere(self, marks: Path) -> str | None:
        if (marks / "elsewhere").exists():
            return os.fsdecode((marks / "elsewhere").read_bytes())
        # The command shut out our start-up hook, so an installed version would go unseen.
        return None if (marks / "watched").exists() else self.interpreter.packages[self._package]

    def prober_for(self, target: Target) -> PythonProber:
        place = _module_of(self._root, target.path)
        return PythonProber(self.interpreter.executable, self._tools, target.path, *place)

    def prefer_copy(self) -> bool:
        is_new, self._prefers_copy = not self._prefers_copy, True
        return is_new

    def expect_imports(self) -> None:
        if Path(self.import_root).name == "src" or self._is_installed:
            self.prefer_copy()

    def library_versions(self, names: Collection[str]) -> dict[str, str]:
        return installed_versions(self.interpreter.path, names)


def _module_of(root: Path, path: str) -> tuple[str, str]:
    """Returns the file's import folder, relative to the root, and its dotted name."""
    file = root / path
    base = file.parent
    while (base / "__init__.py").exists():
        base = base.parent
    for folder in file.parents:  # A namespace package has no __init__.py to tell by.
        if folder.name == "src" and folder.is_relative_to(root) and base.is_relative_to(folder):
            base = folder
    parts = file.relative_to(base).with_suffix("").parts
    return os.path.relpath(base, root), ".".join(part for part in parts if part != "__init__")
