"""Answers the driver's requests, in a fork that cannot reach anything outside the copy."""

from __future__ import annotations

import os
import sys

from ..isolation.boundary import REACHES_OUTSIDE, CannotIsolate, isolate
from ..isolation.handles import Handles
from ..protocol import channel
from ..values.names import NameResolver, resolve
from .forks import limit_time, why_ended
from .target import LoadedTarget
from .worker import PythonWorker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from ..protocol.worker import ImportCost, WorkerAnswer, WorkerFailure, WorkerRequest
    from .loaded_module import LoadedModule

_ENDINGS = {"timeout": "does not finish", "blocked": REACHES_OUTSIDE, "died": "ends the process"}


def serve(module: LoadedModule, names: NameResolver, live: list[object]) -> None:
    """Serves the driver from a fork until it is done. Threads and connections are left alone."""
    handles = Handles(module.config["own_folders"])
    requests = os.open(module.config["pipes"] + ".requests", os.O_RDONLY)
    replies = os.open(module.config["pipes"] + ".replies", os.O_WRONLY)
    limit_time(0)  # A test's own deadline must not end the wait.
    if (child := os.fork()) == 0:
        _work(module, names, live, handles, requests, replies)
    os.close(requests)
    why = why_ended(os.waitpid(child, 0)[1])
    try:
        channel.send(replies, _failure(_ENDINGS[why], is_late=why == "timeout"))
    except BrokenPipeError:
        pass
    finally:
        os.close(replies)


def _work(
    module: LoadedModule,
    names: NameResolver,
    live: list[object],
    handles: Handles,
    requests: int,
    replies: int,
) -> NoReturn:
    try:
        sys.settrace(None)
        _drop_log_records()
        checks_paths = not isolate(handles, module.config["own_folders"])
        _import_all(module.config["case_modules"])
        _keep_uuids_local()
        worker = PythonWorker(LoadedTarget(module, names, live, handles), checks_paths)
        cost: ImportCost = {"seconds": module.import_seconds, "kept_bytes": module.import_bytes}
        channel.send(replies, _answer(cost))
        while True:
            request: WorkerRequest = channel.receive(requests)
            try:
                result = getattr(worker, request["operation"])(request["argument"])
                channel.send(replies, _answer(result))
            except (Exception, SystemExit) as error:  # noqa: BLE001 - raised by a timed call
                channel.send(replies, _failure(f"raises {type(error).__name__}: {error}"))
    except CannotIsolate as obstacle:
        channel.send(replies, _failure(str(obstacle)))
    finally:
        os._exit(0)


def _import_all(names: list[str]) -> None:
    for name in names:
        try:
            resolve(*name.partition(":")[::2])
        except BaseException:  # noqa: BLE001 - the cases that need it then cannot be built
            continue


def _answer(result: object) -> WorkerAnswer:
    return {"status": "ok", "result": result}


def _failure(problem: str, *, is_late: bool = False) -> WorkerFailure:
    return {"status": "late" if is_late else "failed", "problem": problem}


def _keep_uuids_local() -> None:
    """Has `uuid1` use Python's clock and a fixed address. It would ask a local service."""
    if uuid := sys.modules.get("uuid"):
        vars(uuid).update(_generate_time_safe=None, _node=0x0123456789AB)


def _drop_log_records() -> None:
    """Keeps records from the user's log handlers. A timed call still pays for the message."""
    if logging := sys.modules.get("logging"):
        logging.Logger.callHandlers = lambda _, record: record.getMessage()
