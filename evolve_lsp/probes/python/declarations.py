"""What the project declares about inputs: defaults, annotations and subclasses."""

from __future__ import annotations

import contextlib
import inspect
import os
import random
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from importlib import import_module
from typing import Any, Callable, Literal

from ..protocol import table
from ..protocol.worker import ClassDescription, ClassQuery, DeclarationQuery, DeclaredValue
from ..values.names import module_name, resolve
from .annotation_inputs import scope_of, value_for
from .argument_capture import ArgumentCapture, plain_function
from .effects import Blocked
from .forks import limit_time
from .signatures import annotations_of, parameters_of
from .target import LoadedTarget

_SECONDS = 5.0
_DRAWS, _DRAWS_FOR_A_METHOD, _LARGEST = 12, 3, 20_000
_PROTOCOL = "len iter contains getitem setitem delitem bool str repr call next".split()
_FOREIGN = (Exception, SystemExit, Blocked)
"""What the project's code may raise on a made-up value, which then is left out."""
_VALUE_TYPES = {each.__name__: each for each in (date, datetime, timedelta, Decimal)}
_Origin = Literal["default", "type", "example"]


def declared_values(target: LoadedTarget, query: DeclarationQuery) -> list[DeclaredValue]:
    found = _Declarations(target)
    limit_time(_SECONDS)
    with target.effects:
        found.add_parameters([""], target.entry)
        if isinstance(target.entry, type):
            for name in dict.fromkeys(name for _, name, _ in _methods(target.entry)):
                found.add_parameters([""], getattr(target.entry, name))
        for kind in _resolved(query["classes"]):
            if target.names.is_project(kind.__module__):
                found.add_parameters(["__init__.", f"{kind.__name__}."], kind)
        for place in query["functions"]:
            for callee in _resolved([place]):
                found.add_parameters([f"{place[1]}."], callee)
        types = {name: each for name, each in target.module.scope.items() if isinstance(each, type)}
        for column, texts in query["expressions"].items():
            for text in texts:
                found.add(column, "example", partial(eval, text, {**_VALUE_TYPES, **types}))
        for kind in _resolved(query["classes"][:1]):
            if target.names.is_project(kind.__module__):
                found.add_methods(kind)
    return found.values


class _Declarations:
    def __init__(self, target: LoadedTarget) -> None:
        self._target = target
        self._rng = random.Random(0)
        self.values: list[DeclaredValue] = []

    def add(self, column: str, origin: _Origin, make: Callable[[], object]) -> None:
        with contextlib.suppress(*_FOREIGN):
            capture = ArgumentCapture(self._target.names, may_drain=True)
            case = table.dumps(capture.call(("entry", "", 0), None, [make()], {}))
            value = DeclaredValue(column=column, case=case, origin=origin)
            if not capture.live and len(case) < _LARGEST and value not in self.values:
                self.values.append(value)

    def add_parameters(self, prefixes: list[str], callee: Any) -> None:
        try:
            parameters, scope = parameters_of(callee), scope_of(callee)
        except (TypeError, ValueError, NameError):
            return
        for column, each in ((p + each.name, each) for p in prefixes for each in parameters):
            self._add_parameter(column, each, scope)

    def _add_parameter(
        self, column: str, each: inspect.Parameter, scope: dict[str, object]
    ) -> None:
        if each.kind is each.VAR_KEYWORD or each.name in ("self", "cls"):
            return
        is_factory = type(each.default).__module__ == "dataclasses"
        if each.default is not each.empty and not is_factory:
            self.add(column, "default", lambda: each.default)
        for _ in range(_DRAWS * (each.annotation is not each.empty)):
            self.add(column, "type", lambda: value_for(each.annotation, self._rng, scope, 0, True))

    def add_methods(self, kind: type) -> None:
        """Adds values for what each public method needs, so that the search can call it."""
        for how, name, needed in _methods(kind):
            method = getattr(kind, name) if how == "method" else None
            hints = annotations_of(method) if method else {}
            for parameter in [each for each in needed if each in hints] * _DRAWS_FOR_A_METHOD:
                made = partial(value_for, hints[parameter], self._rng, scope_of(method), 0, True)
                self.add(f"{name}.{parameter}", "type", made)


def _resolved(places: list[tuple[str, str]]) -> Iterator[Any]:
    for module, name in places:
        with contextlib.suppress(*_FOREIGN):
            yield resolve(module, name)


def describe_classes(target: LoadedTarget, query: ClassQuery) -> list[ClassDescription]:
    limit_time(_SECONDS)
    with target.effects:
        for file in query["files"]:
            with contextlib.suppress(*_FOREIGN):
                import_module(module_name(os.path.join(target.config["root"], file)))
    kinds = (next(_resolved([place]), object) for place in query["classes"])
    return [_description(target, kind) for kind in kinds]


def _description(target: LoadedTarget, kind: type) -> ClassDescription:
    names = target.names
    found: ClassDescription = {"methods": [], "subclasses": [], "inheriting": [], "ready_made": []}
    if not names.is_project(kind.__module__):
        return found
    found["methods"] = list(_methods(kind))
    below = [kind]
    for each in below:
        direct: list[type] = type.__subclasses__(each)
        below += [one for one in direct if one not in below]
        overrides = any(name[:2] != "__" and hasattr(kind, name) for name in vars(each))
        place = names.of_definition(each)
        if each is not kind and overrides and place and names.is_project(place[0]):
            found["subclasses"].append(place)
            if inspect.getattr_static(each, "__init__") is inspect.getattr_static(kind, "__init__"):
                found["inheriting"].append(place)
            elif function := plain_function(each)[0]:
                needed = function.__code__.co_argcount - len(function.__defaults__ or ())
                found["ready_made"] += [place] * (needed == 1)
    return found


def _methods(kind: type) -> Iterator[tuple[str, str, list[str]]]:
    members = {name: each for base in kind.__mro__[-2::-1] for name, each in vars(base).items()}
    for name, member in members.items():
        if name[0] == "_" and name.strip("_") not in _PROTOCOL:
            continue
        if isinstance(member, property):
            yield "get", name, []
            yield from [("set", name, [name])] * bool(member.fset)
        elif function := inspect.isfunction(member) and plain_function(member)[0]:
            code = function.__code__
            needed = code.co_argcount - len(function.__defaults__ or ())
            yield "method", name, list(code.co_varnames[1:needed])
