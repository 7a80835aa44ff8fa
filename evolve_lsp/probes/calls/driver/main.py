"""Carries out one request, and leaves a report beside it."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

from ..values.build import DEEPEST
from . import behaviour, study, timing
from .examiner import Rejected
from .sides import SideFailed
from .task import Task

_COMMANDS = {
    "record": study.record,
    "study": study.conduct,
    "examine": behaviour.examine,
    "measure": timing.measure,
}


def main() -> None:
    sys.setrecursionlimit(DEEPEST)
    with open(sys.argv[1], encoding="utf-8") as file:
        task = Task(json.load(file))
    os.makedirs(task.calls, exist_ok=True)
    task.set_usual("plain")
    report: dict[str, Any]
    try:
        report = _COMMANDS[task.request["command"]](task)
    except Rejected as rejected:
        report = {"rejection": rejected.report}
    except SideFailed as failure:
        report = {"failure": f"the original {failure}"}
    with open(sys.argv[2], "w", encoding="utf-8") as file:
        json.dump(report, file)
