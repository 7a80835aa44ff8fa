"""Resets what Django and SQLAlchemy remember of rows, and counts the listeners that they call."""

from __future__ import annotations

import gc
import sys
from collections import Counter
from types import CodeType, FrameType, FunctionType
from typing import Any

from ..values.names import NameResolver, attributes
from . import orms

_OF_EACH_OBJECT = {
    *(f"{when}_{what}" for when in ("before", "after") for what in ("insert", "update", "delete")),
    "set",
    "append",
    "remove",
}
_OF_EACH_BATCH = {"before_flush", "after_flush", "before_commit", "after_commit"}
"""An honest rewrite may flush or commit less often, so only whether it does so is compared."""


class OrmActivity:
    def __init__(self, names: NameResolver, live: list[Any]) -> None:
        self._names = names
        self._records = [each for each in live if orms.role_of(type(each)) == "record"]
        self._unread = [each for each in live if attributes(each).get("_result_cache", 0) is None]
        self._sessions = [each for each in _sessions() if _is_of_sqlite(each)]
        self._pending = {id(each): each for session in self._sessions for each in session.new}
        self._listeners = _listeners(names)
        self._signal: Any = attributes(sys.modules.get("django.dispatch")).get("Signal")
        self._sends: dict[str, object] = {}
        self._calls: Counter[str] = Counter()
        self._failures: list[str] = []
        self._scheduled = 0

    def reset(self, has_new_rows: bool) -> None:
        """Makes the tests' objects agree with the rows. It raises if one's row is gone."""
        for session in self._sessions:
            for each in [one for one in session.new if id(one) not in self._pending]:
                session.expunge(each)
            if has_new_rows:
                session.expire_all()
        for record in filter(orms.is_stored, self._records) if has_new_rows else ():
            if state := attributes(record).get("_sa_instance_state"):
                if state.persistent:
                    state.session.refresh(record)
            else:
                record.refresh_from_db()
        for query in self._unread:
            query._result_cache, query._prefetch_done = None, False
        self._calls, self._failures, self._scheduled = Counter(), [], _scheduled()

    def start(self) -> None:
        for name in ("send", "send_robust") if self._signal else ():
            self._sends[name] = send = getattr(self._signal, name)
            setattr(self._signal, name, self._counting(send))
        if self._listeners:
            sys.setprofile(self._on_call)

    def stop(self) -> None:
        if self._listeners:
            sys.setprofile(None)
        while self._sends:
            setattr(self._signal, *self._sends.popitem())

    def _counting(self, send: Any) -> object:
        def counted(signal: object, sender: object, **named: object) -> object:
            responses = send(signal, sender, **named)
            if responses and not _is_of_loading(signal):
                receivers = (receiver for receiver, _ in responses)
                ours = (e for e in receivers if not str(e.__module__).startswith("django."))
                self._calls.update(getattr(each, "__name__", type(each).__name__) for each in ours)
            return responses

        return counted

    def _on_call(self, frame: FrameType, event: str, _: object) -> None:
        if event == "call" and frame.f_code in self._listeners:
            name, is_counted = frame.f_code.co_name, self._listeners[frame.f_code]
            self._calls[name] = self._calls[name] + 1 if is_counted else 1

    def flush(self) -> None:
        """Sends what sessions hold back, as the caller's next query would."""
        for session in self._sessions:
            try:
                session.flush()
            except Exception as error:  # noqa: BLE001 - what it raises is its behaviour
                self._failures.append(type(error).__name__)

    def effects(self) -> dict[str, object]:
        found = {
            "calls the listeners": dict(sorted(self._calls.items())),
            "leaves a session whose flush raises": self._failures,
            "schedules for the commit": ["a function"] * (_scheduled() > self._scheduled),
        }
        return {verb: value for verb, value in found.items() if value}


def _sessions() -> list[Any]:
    return list(attributes(sys.modules.get("sqlalchemy.orm.session")).get("_sessions", {}).values())


def _is_of_sqlite(session: Any) -> bool:
    return getattr(getattr(session.bind, "dialect", None), "name", "") == "sqlite"


def _is_of_loading(signal: object) -> bool:
    signals = attributes(sys.modules.get("django.db.models.signals"))
    return signal in (signals.get("pre_init"), signals.get("post_init"))


def _scheduled() -> int:
    """Counts the functions that wait for a commit, which a test's transaction never makes."""
    django = sys.modules.get("django.db")
    if not (django and sys.modules["django.conf"].settings.configured):
        return 0
    return sum(len(each.run_on_commit) for each in django.connections.all())


def _listeners(names: NameResolver) -> dict[CodeType, bool]:
    """Finds the project's listeners to SQLAlchemy's writes, and whether each one's calls count."""
    registry = attributes(sys.modules.get("sqlalchemy.event.registry"))
    events = {
        function[0] if type(function) is tuple else function: event in _OF_EACH_OBJECT
        for _, event, function in registry.get("_key_to_collection", ())
        if event in _OF_EACH_OBJECT or event in _OF_EACH_BATCH
    }
    objects = gc.get_objects() if events else ()
    functions = (each for each in objects if id(each) in events and type(each) is FunctionType)
    return {f.__code__: events[id(f)] for f in functions if names.is_project(f.__module__)}
