"""The driver's end of the worker protocol."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from typing import Any, Callable, TypeVar

from ..protocol import worker as protocol
from ..protocol.worker import JobReport, PythonWorkerInterface, TimedJob, TrialBatch, TrialJob

Argument = TypeVar("Argument")
Result = TypeVar("Result")


class WorkerFailed(Exception):
    """A worker's process ended, or a timed call raised. The text follows "the rewrite"."""

    def __init__(self, worker: WorkerProcess, problem: str, *, is_late: bool = False) -> None:
        super().__init__(problem)
        self.worker = worker
        self.is_late = is_late


def _sent(
    operation: Callable[[Any, Argument], Result],
) -> Callable[[WorkerProcess, Argument], Result]:
    """Makes the method that has the worker carry out a declared operation."""
    return lambda worker, argument: worker._start(operation, argument)()


class WorkerProcess(PythonWorkerInterface, ABC):
    """A process that has one version loaded. Any operation may raise `WorkerFailed`."""

    describe = _sent(PythonWorkerInterface.describe)
    declared_values = _sent(PythonWorkerInterface.declared_values)
    describe_classes = _sent(PythonWorkerInterface.describe_classes)
    record_examples = _sent(PythonWorkerInterface.record_examples)
    record_documents = _sent(PythonWorkerInterface.record_documents)
    generate_case = _sent(PythonWorkerInterface.generate_case)
    survey_set_up = _sent(PythonWorkerInterface.survey_set_up)
    make_first_call = _sent(PythonWorkerInterface.make_first_call)
    time_singly = _sent(PythonWorkerInterface.time_singly)
    time_slice = _sent(PythonWorkerInterface.time_slice)
    timed_outcome = _sent(PythonWorkerInterface.timed_outcome)
    find_invalid_classes = _sent(PythonWorkerInterface.find_invalid_classes)
    survives_pickle = _sent(PythonWorkerInterface.survives_pickle)
    pin = _sent(PythonWorkerInterface.pin)

    @abstractmethod
    def ready(self) -> protocol.ImportCost:
        """Waits until the version is loaded."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _send(self, request: protocol.WorkerRequest) -> None: ...

    @abstractmethod
    def _receive(self) -> protocol.WorkerReply: ...

    def _result(self, reply: protocol.WorkerReply) -> Any:
        if reply["status"] != "ok":
            raise WorkerFailed(self, reply["problem"], is_late=reply["status"] == "late")
        return reply["result"]

    def _start(
        self, operation: Callable[[Any, Argument], Result], argument: Argument
    ) -> Callable[[], Result]:
        """Sends a request, and returns a function that waits for its result."""
        self._send({"operation": operation.__name__, "argument": argument})
        return lambda: self._result(self._receive())

    def start_trials(self, batch: TrialBatch) -> Callable[[], list[JobReport]]:
        """Starts `run_trials`, and returns a function that waits for the reports."""
        return self._start(PythonWorkerInterface.run_trials, batch)

    def start_preparing(self, jobs: list[TimedJob]) -> Callable[[], bool]:
        """Starts `prepare_timing`, and returns a function that waits for its answer."""
        return self._start(PythonWorkerInterface.prepare_timing, jobs)

    def trials(
        self, jobs: list[TrialJob], is_alone: bool = False, losses: int = 4
    ) -> list[JobReport]:
        batch: TrialBatch = {"jobs": jobs, "is_alone": is_alone, "losses": losses}
        return self.run_trials(batch) if jobs else []

    def run_trials(self, batch: TrialBatch, /) -> list[JobReport]:
        return self.start_trials(batch)()

    def prepare_timing(self, jobs: list[TimedJob], /) -> bool:
        return self.start_preparing(jobs)()

    def __enter__(self) -> WorkerProcess:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def log_tail(path: str, size: int) -> str:
    with open(path, "rb") as log:
        log.seek(max(0, os.path.getsize(path) - size))
        return log.read().decode(errors="replace").strip()
