"""Imports one module first in this fresh interpreter, and reports what the import did.

`sys.argv[1]` is a file that holds a `PythonImportConfig`.
"""

from __future__ import annotations

import builtins
import marshal
import os
import sys
import time
from importlib.machinery import EXTENSION_SUFFIXES, SourceFileLoader

from .importing import confine_import, import_by_name, import_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from types import CodeType, ModuleType

    from ..protocol.first_import import ImportEdge, ImportReport, PythonImportConfig

_STANDARD_FOLDER = os.path.dirname(os.path.realpath(os.__file__)) + os.sep


def main() -> None:
    with open(sys.argv.pop(), "rb") as file:
        config: PythonImportConfig = marshal.load(file)
    confine_import(config["own_folders"], config["is_contained"])
    sys.path[:] = dict.fromkeys([*config["import_path"], *sys.path[1:]])
    report = _ImportWatcher(config).run()
    with open(config["report"], "wb") as file:
        marshal.dump(report, file)  # type: ignore[arg-type]  # A TypedDict is a dict.
    os._exit(0)


class _ImportWatcher:
    def __init__(self, config: PythonImportConfig) -> None:
        self._config = config
        self._root = os.path.realpath(config["root"]) + os.sep
        self._file = os.path.realpath(config["file"])
        self._package = config["module"]
        if os.path.basename(self._file) != "__init__.py":
            self._package = self._package.rpartition(".")[0]
        self._has_loaded_target = False
        self._entrance: str | None = None
        """The outermost package whose own import loads the target's module, or else that module."""
        self._imports: dict[tuple[str, str], None] = {}
        self._importers: set[str] = set()
        self._too_early: list[tuple[str, str]] = []
        self._correction = 0.0
        """The seconds slept, less those spent compiling, which a cache of bytecode would save."""

    def run(self) -> ImportReport:
        config = self._config
        self._hook_loader()
        self._hook_import()
        for package in config["unavailable"]:
            for name in [package, *(each for each in sys.modules if _is_in(each, package))]:
                sys.modules[name] = None  # type: ignore[assignment]  # It makes an import fail.
        error = None
        try:
            if config["first"]:
                __import__(config["first"])
            else:
                self._import_target()
        except BaseException as failure:  # noqa: BLE001 - the driver judges it
            error = type(failure).__name__
        edges = [self._edge(*each) for each in list(self._imports)]
        entrance = self._entrance
        return {
            "target": config["module"],
            "error": error,
            "edges": edges,
            "too_early": self._too_early[:],
            "deferred": [name for each in config["deferred"] for name in self._names_of(each)],
            "alike": [each for each in self._importers if entrance and _is_in(each, entrance)],
            "seconds": self._timed_imports(),
        }

    def _import_target(self) -> None:
        module = self._config["module"]
        for name in _with_parents(module):
            try:
                import_by_name(name)
            finally:
                if self._has_loaded_target and not self._entrance:
                    self._entrance = name
        if not self._has_loaded_target:
            import_file(module, self._config["file"])

    def _timed_imports(self) -> float:
        _import_each(self._config["untimed"])
        sleep = time.sleep

        def counted_sleep(seconds: float) -> None:
            self._correction += seconds
            sleep(seconds)

        vars(time)["sleep"] = counted_sleep
        start = time.thread_time() + self._correction
        _import_each(self._config["timed"])
        return time.thread_time() + self._correction - start

    def _hook_loader(self) -> None:
        """Gives each changed file the version's text."""
        get_code = SourceFileLoader.get_code
        sources = {self._file: self._config["source"], **self._config["others"]}

        def version_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            start = time.thread_time()
            if (file := os.path.realpath(loader.path)) in sources:
                self._has_loaded_target |= file == self._file
                return loader.source_to_code(loader.get_data(sources[file]), loader.path)
            code = get_code(loader, name)
            self._correction -= time.thread_time() - start
            return code

        SourceFileLoader.get_code = version_code  # type: ignore[method-assign, assignment]

    def _hook_import(self) -> None:
        usual = builtins.__import__

        def watched(
            name: str,
            globals: Mapping[str, object] | None = None,  # noqa: A002 - callers may name it
            locals: Mapping[str, object] | None = None,  # noqa: A002
            fromlist: Sequence[str] | None = (),
            level: int = 0,
        ) -> ModuleType:
            scope = globals or {}
            if not self._is_projects(scope.get("__file__")):
                return usual(name, globals, locals, fromlist or (), level)
            importer = str(scope.get("__name__"))
            module = _absolute("." * level + name, str(scope.get("__package__")))
            self._importers.add(importer)
            try:
                return usual(name, globals, locals, fromlist or (), level)
            finally:
                self._note(importer, module, fromlist or ())

        vars(builtins)["__import__"] = watched

    def _note(self, importer: str, module: str, members: Sequence[str]) -> None:
        parents = [each for each in _with_parents(module) if not _is_in(importer, each)]
        self._imports.update({(importer, each): None for each in (*parents, module)})
        scope = getattr(sys.modules.get(module), "__dict__", {})
        is_half_loaded = getattr(scope.get("__spec__"), "_initializing", False)
        for member in members:
            if (inner := f"{module}.{member}") in sys.modules or inner in self._importers:
                self._imports[importer, inner] = None
            elif is_half_loaded and member != "*" and not {member, "__getattr__"} & scope.keys():
                self._too_early.append((module, member))

    def _names_of(self, spelling: str) -> list[str]:
        """The modules that an import loads, except the packages round the target's module."""
        names = _with_parents(_absolute(spelling, self._package))
        return [each for each in names if not _is_in(self._config["module"], each)]

    def _is_projects(self, file: object) -> bool:
        if not isinstance(file, str) or "-packages" in file:
            return False
        return file.startswith((self._root, self._config["root"] + os.sep))

    def _edge(self, importer: str, module: str) -> ImportEdge:
        top = module.partition(".")[0]
        place, own_file = _place_of(top), _place_of(module)
        package, is_standard = None, False
        if self._is_projects(place):
            package = module if own_file.endswith(tuple(EXTENSION_SUFFIXES)) else None
        elif top in sys.builtin_module_names or _is_standard(place):
            is_standard = True
        elif place:
            package = top
        return {
            "importer": importer,
            "module": module,
            "package": package,
            "is_standard": is_standard,
        }


def _import_each(modules: list[str]) -> None:
    for module in modules:
        try:
            __import__(module)
        except Exception:  # noqa: BLE001 - a failed import has cost its time too
            continue


def _place_of(module: str) -> str:
    """A loaded module's file, or a namespace package's folder. It is empty if there is neither."""
    scope = getattr(sys.modules.get(module), "__dict__", {})
    return str(scope.get("__file__") or next(iter(scope.get("__path__", ())), ""))


def _is_standard(place: str) -> bool:
    is_installed = not place or "-packages" in place
    return not is_installed and os.path.realpath(place).startswith(_STANDARD_FOLDER)


def _is_in(module: str, package: str) -> bool:
    return f"{module}.".startswith(f"{package}.")


def _with_parents(module: str) -> list[str]:
    parts = module.split(".")
    return [".".join(parts[: at + 1]) for at in range(len(parts))]


def _absolute(spelling: str, package: str) -> str:
    name = spelling.lstrip(".")
    level = len(spelling) - len(name)
    base = package.rsplit(".", level - 1)[0] if level else ""
    return ".".join(filter(None, (base, name)))
