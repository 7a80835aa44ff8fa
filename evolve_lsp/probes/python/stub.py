"""Stands in for the target's file, and runs the version of it that this process is meant to have.

The file in the copy only calls `load`, so this works however it is imported or run. Each other
changed file calls `load_other`.
"""

from __future__ import annotations

import marshal
import os

from ..protocol.channel import CONFIG_VARIABLE
from .loaded_module import LoadedModule, loaded, read_config


def load(scope: dict[str, object], default_config: str) -> None:
    config = read_config(os.environ.get(CONFIG_VARIABLE) or default_config)
    scope["__evolve__"] = module = LoadedModule(scope, config)
    loaded.append(module)
    recorder = None
    if config["mode"] in ("record", "live"):
        from .recorder import CallRecorder

        recorder = CallRecorder(module)
    elif config["mode"] == "sample":
        from .program_recorder import ProgramRecorder

        recorder = ProgramRecorder(module)
    with open(config["code"], "rb") as file:
        code = marshal.loads(file.read())
    exec(code, scope)
    if recorder:
        recorder.module_is_loaded()


def load_other(scope: dict[str, object], default_config: str, path: str) -> None:
    import linecache
    import tokenize

    config = read_config(os.environ.get(CONFIG_VARIABLE) or default_config)
    with tokenize.open(config["others"][path]) as source:
        lines, file = source.readlines(), os.path.join(config["root"], path)
    linecache.cache[file] = (0, None, lines, file)
    exec(compile("".join(lines), file, "exec", dont_inherit=True), scope)
