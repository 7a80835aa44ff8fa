"""What a first call makes for good, such as a table that is built when it is first needed."""

from __future__ import annotations

import sys
from time import perf_counter

from .calling import perform
from .forks import allow
from .state import State

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .subject import Subject


def call(subject: Subject, job: dict[str, Any]) -> float:
    """Leaves the state as the call does, and returns its seconds."""
    steps = subject.build(job)[1]
    subject.enter(steps)
    allow(job["seconds"])
    started = perf_counter()
    perform(subject.entry, steps, job["take"], keep=False)
    seconds = perf_counter() - started
    allow(0)
    return seconds


def keep(subject: Subject) -> None:
    """Makes the present state the one that is restored."""
    subject.state = State(subject.version.scope, subject.entry, subject.names)


def survey(subject: Subject, job: dict[str, Any]) -> dict[str, Any]:
    """If a call leaves state, its seconds without that state and with it."""
    subject.enter(subject.build(job)[1])
    keep(subject)  # The globals that come with the case are no state that it leaves.
    with subject.effects:
        call(subject, job)
        if not subject.state.changes():
            return {"status": "stateless"}
        if len(sys._current_frames()) > 1:  # Later forks would wait for threads that they lack.
            return {"status": "threads"}
        warm = call(subject, job)
        subject.state.restore()
        return {"status": "ok", "cold": call(subject, job), "warm": warm}
