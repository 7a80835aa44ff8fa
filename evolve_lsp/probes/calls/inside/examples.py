"""Inputs that do not come from the tests: doctests, annotations, and a workload file."""

from __future__ import annotations

import contextlib
import doctest
import inspect
import random
import sys
import types
from typing import Any

from ..values import table
from .annotated import Unknown, arguments_for
from .effects import Blocked
from .forks import allow
from .portable import Portable, plain_function
from .subject import Subject

_EXAMPLES = 12


def describe(subject: Subject, _: None) -> dict[str, Any]:
    """What the driver needs to know of the loaded original."""
    function, filled = plain_function(subject.entry)
    parameters = list(inspect.signature(function).parameters.values())[filled:] if function else []
    defaults = {
        each.name: each.default
        for each in parameters
        if type(each.default) in table.PLAIN and each.kind is not each.POSITIONAL_ONLY
    }
    return {
        "defaults": defaults,
        "optional": [each.name for each in parameters if each.default is not each.empty],
        "positions": [each.name for each in parameters if each.kind < each.VAR_POSITIONAL],
        "paths": sorted(subject.state.known_paths()),
    }


def from_workload(subject: Subject, job: dict[str, Any]) -> dict[str, Any]:
    """One call that `make_inputs` gives."""
    module = sys.modules.setdefault("__workload__", types.ModuleType("__workload__"))
    try:
        with subject.effects:
            allow(job["seconds"])
            if not hasattr(module, "make_inputs"):
                # A model may forget to import what the target's file defines or imports.
                known = subject.version.scope.items()
                vars(module).update(pair for pair in known if not pair[0].startswith("__"))
                vars(module).pop("make_inputs", None)
                exec(compile(job["source"], "workload", "exec"), vars(module))
            made = module.make_inputs(random.Random(job["seed"]), job["size"])
            if not _is_call(made):
                return {"error": "make_inputs must return (args, kwargs)"}
            capture = Portable(_without_workload(subject), may_drain=True)
            rows = capture.call(("entry", "", 0), subject.entry, *made)
    except (Exception, SystemExit, Blocked) as error:  # noqa: BLE001 - foreign code
        return {"error": f"{type(error).__name__}: {error}"}
    if capture.live:
        kind = getattr(capture.live[0], "__qualname__", type(capture.live[0]).__name__)
        return {"error": f"it gives a {kind}, which cannot be copied to another process"}
    return {"case": table.dumps(rows)}


def _is_call(made: Any) -> bool:
    is_pair = isinstance(made, (tuple, list)) and len(made) == 2
    return is_pair and isinstance(made[0], (tuple, list)) and isinstance(made[1], dict)


def _without_workload(subject: Subject) -> Any:
    """No other process can import the workload, so what it defines must go by value."""
    subject.names.unimportable.add("__workload__")
    return subject.names


def exercise(subject: Subject, name: str) -> bool:
    """Runs doctests and calls made up from annotations, in a process that records them."""
    scope = subject.version.scope
    owner, _, member = name.rpartition(".")
    target = _lookup(scope, name)
    with subject.effects:
        for holder in (_lookup(scope, owner), target) if owner else (target,):
            with contextlib.suppress(Exception, Blocked):
                _run_doctests(holder, scope)
        rng = random.Random(0)
        for _ in range(_EXAMPLES):
            with contextlib.suppress(Exception, Blocked, Unknown):
                _call_by_annotations(subject, _lookup(scope, owner), member, rng)
    return True


def _lookup(scope: dict[str, Any], name: str) -> Any:
    found: Any = types.SimpleNamespace(**scope)
    for part in filter(None, name.split(".")):
        found = inspect.getattr_static(found, part)
    return found


def _run_doctests(holder: Any, scope: dict[str, Any]) -> None:
    holder = getattr(holder, "__func__", holder)
    documented = [holder, *vars(holder).values()] if isinstance(holder, type) else [holder]
    for each in documented:
        names = dict(scope)
        for example in doctest.DocTestParser().get_examples(inspect.getdoc(each) or ""):
            with contextlib.suppress(Exception):
                exec(compile(example.source, "doctest", "exec"), names)


def _call_by_annotations(subject: Subject, owner: Any, member: str, rng: random.Random) -> None:
    if isinstance(owner, type) and not _needs_no_instance(owner, member):
        owner = _call(owner, rng)
    made = _use(owner, member, rng)
    if isinstance(subject.entry, type):
        public = [name for name in vars(subject.entry) if name[0] != "_" or name in _PROTOCOL]
        for name in rng.choices(public, k=3 * len(public)):
            with contextlib.suppress(Exception, Unknown):
                _use(made, name, rng)
    elif inspect.isfunction(made):
        _finish(_call(made, rng))


_PROTOCOL = ("__len__", "__iter__", "__contains__", "__getitem__", "__setitem__", "__call__")


def _needs_no_instance(owner: type, member: str) -> bool:
    return isinstance(inspect.getattr_static(owner, member), (staticmethod, classmethod))


def _use(owner: Any, name: str, rng: random.Random) -> Any:
    found = getattr(owner, name)
    is_property = isinstance(inspect.getattr_static(owner, name), property)
    return found if is_property or not callable(found) else _finish(_call(found, rng))


def _call(callee: Any, rng: random.Random) -> Any:
    args, kwargs = arguments_for(callee, rng)
    return callee(*args, **kwargs)


def _finish(result: Any) -> Any:
    """A lazy function is recorded when it starts."""
    if inspect.isgenerator(result):
        next(result, None)
    elif hasattr(result, "asend") or inspect.iscoroutine(result):
        with contextlib.suppress(StopIteration, StopAsyncIteration):
            (result.asend(None) if hasattr(result, "asend") else result).send(None)
    return result
