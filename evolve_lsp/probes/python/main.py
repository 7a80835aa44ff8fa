"""Starts a worker in a fresh interpreter, by importing the target's module."""

from __future__ import annotations

import os
import sys
from importlib import import_module

from ..protocol.channel import CONFIG_VARIABLE
from ..values.names import NameResolver
from .importing import confine_import, import_by_name, import_file
from .loaded_module import loaded, read_config
from .serving import serve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..protocol.worker import PythonConfig


def main() -> None:
    config = read_config(os.environ[CONFIG_VARIABLE])
    audit = confine_import(config["own_folders"], config["is_contained"])
    _load(config)
    if audit:
        audit.end()
    serve(loaded[-1], NameResolver(config["root"], None), [])
    os._exit(0)


def _load(config: PythonConfig) -> None:
    sys.path[:] = dict.fromkeys([*config["import_path"], *sys.path[1:]])
    if config["traces_memory"]:
        import_module("_tracemalloc").start()
    import_by_name(config["module"])
    if not loaded:
        import_file(config["module"], config["file"])
    if loaded[-1].entry is None:
        sys.exit("importing its file does not define it")
