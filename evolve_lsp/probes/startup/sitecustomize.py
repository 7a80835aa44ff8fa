"""Makes Python import the workspace's modules from its copy.

An editable install, a .pth file or an absolute path in a conftest all lead to the user's own
files, and tests that import those would pass whatever the candidate does.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

WORKSPACE = os.environ.get("EVOLVE_WORKSPACE", "")
COPY = os.environ.get("EVOLVE_COPY", "")
# Set for the canary alone, to learn whether the tests get the target's module from elsewhere.
MARKS = os.environ.get("EVOLVE_MARKS", "")
MODULE = os.environ.get("EVOLVE_MODULE", "")
FILE = os.environ.get("EVOLVE_FILE", "")
# Set while a command is profiled: what to do, a colon, and the file that does it.
PROFILER = os.environ.get("EVOLVE_PROFILER", "")


def is_within(path: str, folder: str) -> bool:
    return (os.path.realpath(path) + os.sep).startswith(folder + os.sep)


def in_copy(path: str) -> str:
    if "-packages" in path or not is_within(path, WORKSPACE) or is_within(path, COPY):
        return path
    moved = COPY + os.path.realpath(path)[len(WORKSPACE) :]
    return moved if os.path.exists(moved) else path


def mark(name: str, text: str = "") -> None:
    with open(os.path.join(MARKS, name), "wb") as file:
        file.write(os.fsencode(text))


def redirected(spec: ModuleSpec, origin: str) -> ModuleSpec | None:
    if spec.name == MODULE and "-packages" in origin and "-packages" not in FILE:
        mark("elsewhere", origin)
    moved = in_copy(origin)
    if moved == origin:
        return spec
    from importlib.util import spec_from_file_location

    return spec_from_file_location(spec.name, moved)


class CopyFinder:
    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(cls) + 1 :]:
            spec = hasattr(finder, "find_spec") and finder.find_spec(name, path, target)
            if spec:
                return redirected(spec, spec.origin) if spec.has_location and spec.origin else spec
        return None


def notice_original(event: str, arguments: tuple[object, ...]) -> None:
    if event != "exec":
        return
    file = getattr(arguments[0], "co_filename", "")
    if os.path.basename(file) == os.path.basename(FILE) and os.path.realpath(file) == FILE:
        mark("elsewhere", FILE)


def run_shadowed_sitecustomize() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


def start_profiler() -> None:
    mode, _, file = PROFILER.partition(":")
    hook = type(sys)("evolve_profiler")
    hook.__file__ = file
    sys.modules[hook.__name__] = hook
    with open(file, "rb") as source:
        exec(compile(source.read(), file, "exec"), vars(hook))
    hook.start(mode)


if __name__ == "sitecustomize":
    if WORKSPACE != COPY:
        sys.path[:] = [entry and in_copy(entry) for entry in sys.path]
    if WORKSPACE != COPY or MARKS:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), CopyFinder)
    if MARKS:
        mark("watched")
        if WORKSPACE != COPY:
            sys.addaudithook(notice_original)
    run_shadowed_sitecustomize()
    if PROFILER:
        start_profiler()
