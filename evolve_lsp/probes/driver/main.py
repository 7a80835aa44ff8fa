"""Carries out the request in the file `sys.argv[1]`, and writes the reply to `sys.argv[2]`."""

from __future__ import annotations

import json
import sys

from ..protocol.commands import DriverCommand, DriverReply, DriverRequest, DriverResult
from ..values import withholding
from ..values.build import DEEPEST
from . import behaviour, imports, program_sample, program_timing, study, timed_inputs, timing
from .backend import Backend
from .verdicts import Rejected
from .worker_process import WorkerFailed


def main() -> None:
    sys.setrecursionlimit(DEEPEST)
    with open(sys.argv[1], encoding="utf-8") as file:
        request: DriverRequest = json.load(file)
    backend = _backend_for(request)
    if masking := request["masking"]:
        withholding.withhold(masking["public"], masking["are_inputs_public"])
    reply: DriverReply
    try:
        result = _carry_out(backend, request["command"])
        reply = {"status": "done", "result": result, "learned": list(backend.learned)}
    except Rejected as rejected:
        reply = {**rejected.reply, "learned": list(backend.learned)}
    except WorkerFailed as failure:
        reply = {"status": "failed", "problem": f"the original {failure}"}
    with open(sys.argv[2], "w", encoding="utf-8") as file:
        json.dump(reply, file)


def _backend_for(request: DriverRequest) -> Backend:
    runtime = request["runtime"]
    if runtime["language"] == "python":
        from .python.backend import PythonBackend

        return PythonBackend(request, runtime)
    from .javascript.backend import JavaScriptBackend

    return JavaScriptBackend(request, runtime)


def _carry_out(backend: Backend, command: DriverCommand) -> DriverResult:
    if command["name"] == "study":
        return study.study(backend, command)
    if command["name"] == "examine":
        return behaviour.examine(backend, command)
    if command["name"] == "draw":
        return timed_inputs.draw(backend, command)
    if command["name"] == "measure":
        return timing.measure(backend, command)
    if command["name"] == "measure-program":
        return program_timing.measure_program(backend)
    if command["name"] == "imports":
        imports.check_imports(backend, command)
    elif command["name"] == "record-program":
        program_sample.record_program(backend)
    else:
        backend.record()
    return None
