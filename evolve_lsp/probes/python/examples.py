"""Inputs that do not come from the tests: doctests, annotations, and a workload file."""

from __future__ import annotations

import contextlib
import inspect
import os
import random
import sys
import types
from importlib import import_module
from typing import Any, Callable

from ..protocol import table
from ..protocol.worker import EntryDescription, ExampleDocument, GeneratedCase, GeneratorCall
from ..values.capture import TooLarge
from ..values.names import module_name
from .annotation_inputs import arguments_for
from .argument_capture import LARGEST, ArgumentCapture, plain_function
from .effects import Blocked
from .forks import limit_time
from .signatures import parameters_of
from .target import LoadedTarget

_EXAMPLES = 12
_DOCUMENT_SECONDS = 1.0
_PROTOCOL = ("__len__", "__iter__", "__contains__", "__getitem__", "__setitem__", "__call__")


def describe(target: LoadedTarget) -> EntryDescription:
    function, filled = plain_function(target.entry)
    parameters = parameters_of(function)[filled:] if function else []
    named = (each for each in parameters if each.kind is not each.POSITIONAL_ONLY)
    defaults = {each.name: each.default for each in named if type(each.default) in table.PLAIN}
    return {
        "defaults": defaults,
        "optional": [each.name for each in parameters if each.default is not each.empty],
        "positional": [each.name for each in parameters if each.kind < each.VAR_POSITIONAL],
        "rest": next((each.name for each in parameters if each.kind is each.VAR_POSITIONAL), None),
        "forks_per_call": target.needs_fork_per_call,
        "state_paths": sorted(target.state.known_paths()),
    }


def generate_case(target: LoadedTarget, call: GeneratorCall) -> GeneratedCase:
    module = sys.modules.setdefault("__workload__", types.ModuleType("__workload__"))
    try:
        with target.effects:
            limit_time(call["seconds"])
            target.enter([])
            if not hasattr(module, "make_inputs"):
                # A model may forget to import what the target's file defines or imports.
                known = target.module.scope.items()
                vars(module).update(pair for pair in known if not pair[0].startswith("__"))
                vars(module).pop("make_inputs", None)
                exec(compile(call["source"], "workload", "exec"), vars(module))
            made = module.make_inputs(random.Random(call["seed"]), call["size"])
            if not _is_call(made):
                return {"case": None, "error": "make_inputs must return (args, kwargs)"}
            # No other process can import the workload, so what it defines must go by value.
            target.names.unimportable.add("__workload__")
            capture = ArgumentCapture(target.names, may_drain=True)
            rows = capture.call(("entry", "", 0), target.entry, *made)
    except TooLarge:
        return {"case": None, "error": f"it gives more than {LARGEST:,} values"}
    except (Exception, SystemExit, Blocked) as error:  # noqa: BLE001 - foreign code
        return {"case": None, "error": f"{type(error).__name__}: {error}"}
    if target.databases and any(each.changes() for each in target.databases.own):
        problem = "it writes to the database, and only the arguments that it returns are kept"
        return {"case": None, "error": f"{problem}. A `bench` command can set up rows"}
    if capture.live:
        kind = getattr(capture.live[0], "__qualname__", type(capture.live[0]).__name__)
        problem = f"it gives a {kind}, which cannot be copied to another process"
        return {"case": None, "error": problem}
    return {"case": table.dumps(rows), "error": None}


def _is_call(made: object) -> bool:
    if not isinstance(made, (tuple, list)) or len(made) != 2:
        return False
    return isinstance(made[0], (tuple, list)) and isinstance(made[1], dict)


def call_examples(target: LoadedTarget, name: str) -> None:
    """Makes calls up from annotations, in a process that records them."""
    scope = target.module.scope
    owner, _, member = name.rpartition(".")
    with target.effects:
        rng = random.Random(0)
        for _ in range(_EXAMPLES):
            with contextlib.suppress(Exception, Blocked):
                _call_by_annotations(target.entry, _lookup(scope, owner), member, rng)


def _lookup(scope: dict[str, object], name: str) -> object:
    found: object = types.SimpleNamespace(**scope)
    for part in filter(None, name.split(".")):
        found = inspect.getattr_static(found, part)
    return found


def run_document(target: LoadedTarget, document: ExampleDocument) -> None:
    """Runs a docstring's or a manual's examples, in a process that records the target's calls."""
    limit_time(_DOCUMENT_SECONDS)
    own, names = target.module.scope["__name__"], dict(target.module.scope)
    file = document["file"] and os.path.join(target.config["root"], document["file"])
    with target.effects, contextlib.suppress(Exception, Blocked):
        # A manual often leaves out its imports.
        for module in (own.partition(".")[0], module_name(file) if file else own):
            names.update(vars(import_module(module)))
    target.module.watch_callers()
    for number, source in enumerate(document["examples"]):
        os.environ["PYTEST_CURRENT_TEST"] = str(number)  # Each example's first calls are recorded.
        with target.effects, contextlib.suppress(Exception, SystemExit, Blocked):
            exec(compile(source, "doctest", "exec"), names)


def _call_by_annotations(entry: object, owner: object, member: str, rng: random.Random) -> None:
    if isinstance(owner, type) and not _needs_no_instance(owner, member):
        owner = _call(owner, rng)
    made = _use(owner, member, rng)
    if isinstance(entry, type):
        public = [name for name in vars(entry) if name[0] != "_" or name in _PROTOCOL]
        for name in rng.choices(public, k=3 * len(public)):
            with contextlib.suppress(Exception):
                _use(made, name, rng)
    elif inspect.isfunction(made):
        _finish(_call(made, rng))


def _needs_no_instance(owner: type, member: str) -> bool:
    return isinstance(inspect.getattr_static(owner, member), (staticmethod, classmethod))


def _use(owner: object, name: str, rng: random.Random) -> object:
    found = getattr(owner, name)
    is_property = isinstance(inspect.getattr_static(owner, name), property)
    return found if is_property or not callable(found) else _finish(_call(found, rng))


def _call(callee: Callable[..., object], rng: random.Random) -> object:
    args, kwargs = arguments_for(callee, rng)
    return callee(*args, **kwargs)


def _finish(result: Any) -> object:
    """Starts a generator or a coroutine, since its call is recorded only when it starts."""
    if inspect.isgenerator(result):
        next(result, None)
    elif hasattr(result, "asend") or inspect.iscoroutine(result):
        with contextlib.suppress(StopIteration, StopAsyncIteration):
            (result.asend(None) if hasattr(result, "asend") else result).send(None)
    return result
