"""A Node worker's process.

Node cannot fork, so a process that dies or hangs in a trial is started again for the rest.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
import sys
import time
from typing import Callable

from ...isolation.boundary import confine
from ...protocol import worker as protocol
from ...protocol.javascript import NodeConfig
from ...protocol.worker import JobReport, TrialBatch, TrialJob
from ..worker_process import WorkerFailed, WorkerProcess, log_tail
from . import json_lines

_TRACES = ("trace", "profile")
_SLACK_SECONDS, _LONG_SECONDS = 2.0, 60.0
_LOG_TAIL = 4_000


class _ProcessLost(WorkerFailed):
    def __init__(self, worker: WorkerProcess, *, is_late: bool) -> None:
        super().__init__(worker, "does not finish" if is_late else "ends the process")
        self.is_late = is_late


class NodeProcess(WorkerProcess):
    def __init__(
        self,
        argv: list[str],
        config: NodeConfig,
        folder: str,
        patience: float,
        start_traced: Callable[[], WorkerProcess] | None,
    ) -> None:
        """`start_traced` starts the same version with counters, unless this one has them."""
        self._argv, self._config, self._folder, self._patience = argv, config, folder, patience
        self._log = os.path.join(folder, "log")
        self._start_traced = start_traced
        self._traced: WorkerProcess | None = None
        self._reply_seconds = _LONG_SECONDS
        self._spawn()

    def _spawn(self) -> None:
        requests, self._requests = os.pipe()
        self._replies, replies = os.pipe()
        self._received = bytearray()
        self._import_cost: protocol.ImportCost | None = None
        self._is_used = self._has_had_faults = False
        self._used_before = 0.0
        with open(self._log, "wb") as log:
            self._child = subprocess.Popen(
                [*self._argv, str(requests), str(replies)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=(requests, replies),
                env={**os.environ, "TMPDIR": self._folder},
                # Node cannot shut itself in later, so its import is confined as well.
                preexec_fn=lambda: confine(self._config["own_folders"]),
            )
        os.close(requests)
        os.close(replies)
        self._write(self._config)

    def _kill(self) -> None:
        self._child.send_signal(signal.SIGKILL)
        self._child.wait()
        os.close(self._requests)
        os.close(self._replies)

    def _restart(self) -> None:
        self._kill()
        self._spawn()

    def close(self) -> None:
        self._kill()
        if self._traced:
            self._traced.close()

    def _write(self, message: NodeConfig | protocol.WorkerRequest) -> None:
        data = memoryview(json_lines.encode(message))
        with contextlib.suppress(BrokenPipeError):
            while data:
                data = data[os.write(self._requests, data) :]

    def _send(self, request: protocol.WorkerRequest) -> None:
        self.ready()
        self._is_used |= request["operation"] != "make_first_call"
        self._used_before = _processor_use(self._child.pid)[1]
        self._write(request)

    def _receive(self, seconds: float | None = None) -> protocol.WorkerReply:
        seconds = seconds or self._reply_seconds
        deadline, searched = time.monotonic() + seconds, 0
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            if not select.select([self._replies], [], [], max(0, deadline - time.monotonic()))[0]:
                # On a busy machine, the time may have gone to other processes.
                is_running, used = _processor_use(self._child.pid)
                if not is_running or (left := seconds - used + self._used_before) < seconds / 10:
                    raise _ProcessLost(self, is_late=True)
                deadline = time.monotonic() + left
                continue
            if not (data := os.read(self._replies, 1 << 20)):
                raise _ProcessLost(self, is_late="out of memory" in log_tail(self._log, _LOG_TAIL))
            self._received += data
        line = bytes(self._received[:end])
        del self._received[: end + 1]
        reply: protocol.WorkerReply = json_lines.decode(line)
        return reply

    def ready(self) -> protocol.ImportCost:
        if self._import_cost is not None:
            return self._import_cost
        try:
            self._import_cost = self._loaded()
        except WorkerFailed as failure:
            if failure.is_late or not self._config["traced_modules"]:
                raise
            # Other modules' hooks only guide the search, so they must not stand in its way.
            self._config["traced_modules"] = {}
            self._restart()
            self._import_cost = self._loaded()
        return self._import_cost

    def _loaded(self) -> protocol.ImportCost:
        try:
            cost: protocol.ImportCost = self._result(self._receive(self._patience))
        except _ProcessLost as lost:
            if lost.is_late:
                raise WorkerFailed(self, "does not finish loading", is_late=True) from None
            last = log_tail(self._log, _LOG_TAIL).rpartition("\n")[2] or "its process ends"
            raise WorkerFailed(self, f"cannot be loaded: {last}") from None
        return cost

    def start_trials(self, batch: TrialBatch) -> Callable[[], list[JobReport]]:
        if self._start_traced and any(job["wants"] in _TRACES for job in batch["jobs"]):
            self._traced = self._traced or self._start_traced()
            return self._traced.start_trials(batch)
        has_faults = any("fault" in job for job in batch["jobs"])
        if self._has_had_faults and not has_faults and self._config["wrappers"]:
            self._restart()  # A closure may have remembered a faulty answer.
        self._has_had_faults |= has_faults
        self._send_trials(batch["jobs"], batch["losses"])
        return lambda: self._reports(batch["jobs"], batch["losses"])

    def _send_trials(self, jobs: list[TrialJob], losses: int) -> None:
        batch: TrialBatch = {"jobs": jobs, "is_alone": False, "losses": losses}
        self._send({"operation": "run_trials", "argument": batch})

    def _reports(self, jobs: list[TrialJob], losses: int) -> list[JobReport]:
        reports: list[JobReport] = []
        for at, job in enumerate(jobs):
            if losses <= 0:
                reports.append({"status": "skipped", "error": None})
                continue
            seconds = 4 * job["seconds"] * job.get("times", 1) + len(job["case"]) * 5e-6
            try:
                reports.append(self._result(self._receive(_SLACK_SECONDS + seconds)))
                losses -= reports[-1]["status"] == "timeout"
                self._config["usual_slips"] += reports[-1].get("usual_slips", ())
            except _ProcessLost as lost:
                reports.append({"status": "timeout" if lost.is_late else "died", "error": None})
                losses -= 1
                self._config["has_hung"] = True
                self._restart()
                if losses > 0:
                    self._send_trials(jobs[at + 1 :], losses)
        return reports

    def record_examples(self, source: protocol.ExampleSource, /) -> None:
        with contextlib.suppress(_ProcessLost):
            super().record_examples(source)

    def generate_case(self, call: protocol.GeneratorCall, /) -> protocol.GeneratedCase:
        try:
            return super().generate_case(call)
        except _ProcessLost:
            self._restart()
            return {"case": None, "error": None}

    def survey_set_up(self, job: TrialJob, /) -> protocol.SetUpSurvey:
        try:
            return super().survey_set_up(job)
        except _ProcessLost:
            self._restart()
            return {"status": "unusable", "cold_seconds": 0.0, "warm_seconds": 0.0}

    def make_first_call(self, call: protocol.FirstCall, /) -> float:
        seconds = super().make_first_call(call)
        self._config["first_call"] = call
        return seconds

    def start_preparing(self, jobs: list[protocol.TimedJob]) -> Callable[[], bool]:
        # What the compiler learnt from trials of one version alone would tilt the timing.
        if self._is_used:
            self._restart()
        self._reply_seconds = _SLACK_SECONDS + 3 * sum(each["job"]["seconds"] for each in jobs)
        return super().start_preparing(jobs)

    def find_invalid_classes(self, jobs: list[TrialJob], /) -> list[list[str] | None]:
        return [None] * len(jobs)

    def survives_pickle(self, job: TrialJob, /) -> bool:
        return False

    def pin(self, processor: int, /) -> None:
        if sys.platform == "linux":
            os.sched_setaffinity(self._child.pid, {processor})


def _processor_use(pid: int) -> tuple[bool, float]:
    """Returns whether the process is running and its processor's seconds, where Linux tells."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
    except OSError:
        return False, 0.0
    return fields[0] == b"R", (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
