"""JavaScript and TypeScript projects: their Node, their tests, their builds and type check."""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from evolve_lsp.core import process
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.scratch import remove
from evolve_lsp.core.snapshot import NODE_MODULES
from evolve_lsp.core.target import SourceFile, Target
from evolve_lsp.core.text import one_line, tail
from evolve_lsp.toolchains.base import Run, Toolchain, ToolPaths
from evolve_lsp.toolchains.build_files import make_test, read
from evolve_lsp.toolchains.node import builds, runner_output, test_commands
from evolve_lsp.toolchains.node.package import enclosing_packages, installed_file
from evolve_lsp.toolchains.node.prober import DRIVER_PATHS, NodeProber
from evolve_lsp.toolchains.node.type_check import TypeCheck

_OLDEST = 18
_COPY_DEPTH = 2
"""How far below the scratch folder a copy lies."""
_NOT_FOUND = 127
_MISSING = re.compile("Cannot find (module|package)|Failed to resolve (entry|import)")
_DESCRIBE = "JSON.stringify([process.execPath, process.versions.node])"
_VARIABLES = {
    # CI turns off watch mode, prompts, and writing a snapshot for a test that lacks one.
    "CI": "true",
    "NO_COLOR": "1",
    # To a package manager the copy looks like a project that was moved, and needs installing.
    "npm_config_verify_deps_before_run": "false",
    "pnpm_config_verify_deps_before_run": "false",
    "npm_config_manage_package_manager_versions": "false",
    "pnpm_config_pm_on_fail": "ignore",
    "npm_config_update_notifier": "false",
    "npm_config_logs_max": "0",
    "COREPACK_ENABLE_AUTO_PIN": "0",
    # A result from a cache is no test of a candidate.
    "TURBO_FORCE": "true",
    "NX_SKIP_NX_CACHE": "true",
    "NX_DAEMON": "false",
}
_UNSET = ("FORCE_COLOR", "NODE_TEST_CONTEXT", "NODE_V8_COVERAGE")
_MANAGERS_HOMES = {
    "VOLTA_HOME": ".volta",
    "COREPACK_HOME": ".cache/node/corepack",
    "PNPM_HOME": ".local/share/pnpm",
}


class NodeToolchain(Toolchain):
    elsewhere_remedy = (
        "Start the command with the build that makes that file (`npm run build && ...`), or let "
        "it import the source by a relative path."
    )
    count_passed = staticmethod(runner_output.count_passed)
    failing_tests = staticmethod(runner_output.failing_files)
    failure_note = staticmethod(runner_output.failure_note)

    def __init__(self, root: Path, file: SourceFile, interpreter: str | None) -> None:
        super().__init__(root, file, interpreter)
        self._packages = enclosing_packages(root, file.path)
        self._node = ""
        self._tools = self._cache = Path()
        self._seen_root = root
        self._stale: str | None = None
        """The built file that a command ran in the target's place."""
        self._build: str | None = None
        self._types: TypeCheck | None = None

    def sandbox_paths(self) -> ToolPaths:
        programs = filter(None, (self._node, *map(shutil.which, ("npm", "pnpm", "yarn"))))
        prefixes = [Path(program).resolve().parent.parent for program in programs]
        homes = [Path(os.environ.get(k) or Path.home() / v) for k, v in _MANAGERS_HOMES.items()]
        # The workspace may be one package of a monorepo.
        above = [parent / NODE_MODULES for parent in self._root.parents]
        above += [parent for parent in self._root.parents if (parent / "package.json").exists()]
        places = [self._tools, *prefixes, *homes, *above]
        places = [place for place in places if len(place.parts) > 2 and place != Path.home()]
        return ToolPaths([*places, *DRIVER_PATHS], [self._cache])

    @cached_property
    def _tests(self) -> test_commands.TestCommand | None:
        return test_commands.detect(self._packages)

    def detect_test(self) -> str | None:
        if self._tests:
            return self._tests.package.inside(self._tests.command)
        return make_test(self._root, self._path)

    def narrowed_test(self, command: str, files: Sequence[str]) -> str | None:
        tests = self._tests
        return tests.narrowed(files) if tests and command == self.detect_test() else None

    def test_without(self, command: str, failing: Sequence[str]) -> str | None:
        return self._tests.without(command, failing) if self._tests else None

    async def start(self, scratch: Path, test: str | None) -> str:
        remedy = f"Install Node.js {_OLDEST} or newer, and put it on PATH."
        if not (program := shutil.which("node")):
            raise BadInput(f"{self._path} needs `node`, which was not found. {remedy}")
        # Node is asked in the project, so that volta and its like see the version that it names.
        folder = self._packages[0].folder
        result = await process.run([program, "-p", _DESCRIBE], folder, process.Limits(seconds=60))
        try:
            self._node, version = json.loads(result.stdout.splitlines()[-1])
        except (ValueError, IndexError, TypeError):
            problem = tail(result.output, 3)
            raise BadInput(f"{program} {result.ending}. {remedy}\n{problem}".rstrip()) from None
        if int(version.partition(".")[0]) < _OLDEST:
            raise BadInput(f"{self._node} is Node.js {version}. {remedy}")
        self._tools, self._cache = scratch / "node-tools", scratch / "node-cache"
        shutil.copytree(process.PROBES / "node", self._tools / "node")
        (self._tools / "bin").mkdir()
        (self._tools / "bin/node").symlink_to(self._node)
        self._cache.mkdir()
        return f"Node.js {version} ({self._node})"

    def prober_for(self, target: Target) -> NodeProber:
        return NodeProber(self._root, target, self._node, self._tools, self._cache)

    def environment(self, inherited: Mapping[str, str], copy: Path) -> dict[str, str]:
        self._seen_root = copy
        # PATH is as in a script of the package, so that a command can name a runner directly.
        folders = [copy / package.path for package in self._packages] + list(self._root.parents)
        bins = [folder / NODE_MODULES / ".bin" for folder in folders]
        bins = [each for each in bins if each.is_relative_to(copy) or each.is_dir()]
        path = [*map(str, bins), str(self._tools / "bin"), inherited.get("PATH", os.defpath)]
        env = {name: value for name, value in inherited.items() if name not in _UNSET}
        return {**env, **_VARIABLES, "PATH": os.pathsep.join(path)}

    async def compile_error(self, run: Run, path: str) -> str | None:
        script = self._tools / "node/loading/syntax.cjs"
        argv = [self._node, str(script), path, str(self._cache / "transpiled")]
        result = await run(argv, process.Limits(seconds=120))
        if not result.ok:
            return one_line(result.stdout.decode(errors="replace") or f"it {result.ending}", 300)
        if self._types:
            return await self._types.new_error(run)
        self._types = TypeCheck(self._root, self._path, self._node, self._cache)
        await self._types.prepare(run)
        return None

    def watch_imports(self, marks: Path) -> dict[str, str]:
        watcher = json.dumps(str(self._tools / "node/loading/watch.cjs"), ensure_ascii=False)
        return {
            "NODE_OPTIONS": f"{os.environ.get('NODE_OPTIONS', '')} --require {watcher}".strip(),
            "EVOLVE_SCRIPTS": str(marks / "scripts"),
            "EVOLVE_PACKAGE": self._packages[0].name,
        }

    def imported_elsewhere(self, marks: Path) -> str | None:
        scripts = dict.fromkeys(read(marks / "scripts").splitlines())
        package = self._packages[0]
        found = builds.built_from(self._path, self._name, package, scripts, self._seen_root)
        self._stale = self._stale or found
        return found

    def prefer_copy(self) -> bool:
        """Runs the project's build before each later command, if it has one."""
        if self._build or not self._stale or Path(self._stale).is_absolute():
            return False
        self._build = builds.build_command(self._packages)
        self.builds = self._build is not None
        return self.builds

    def build_before(self, command: str) -> str | None:
        return self._build

    def is_built(self, path: Path, is_new: bool) -> bool:
        return builds.is_output(self._in_copy(path), Path(self._stale or ""), Path(self._path))

    def _in_copy(self, path: Path) -> Path:
        return Path(*path.relative_to(self._tools.parent).parts[_COPY_DEPTH:])

    def drop_built(self, built: Iterable[Path], *, thoroughly: bool) -> None:
        """Puts back the user's own build, so that no build starts from another candidate's."""
        for path in built:
            remove(path)
            if (saved := self._root / self._in_copy(path)).is_file() and path.parent.is_dir():
                shutil.copy2(saved, path)

    def remedy(self, result: process.Completed) -> str | None:
        if result.status != _NOT_FOUND and not _MISSING.search(result.output):
            return None
        manager = self._packages[0].manager
        return f"A module or a program is missing: run `{manager} install`, and any build."

    def library_versions(self, names: Collection[str]) -> dict[str, str]:
        versions = {}
        for name in names:
            manifest = installed_file(self._packages[0].folder, f"{name}/package.json")
            with suppress(ValueError, KeyError, TypeError):
                versions[name] = str(json.loads(read(manifest) if manifest else "")["version"])
        return versions
