"""Samples Python from outside with py-spy, which slows no call and installs nothing."""

import os
import re
import shlex
import shutil
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import msgspec

from evolve_lsp.core import process
from evolve_lsp.toolchains.profiling.samples import Frame, Sample, total

FOLDER_VARIABLE = "EVOLVE_SAMPLES"

_FRAME = re.compile(r"(\S+) \((.*?)(?::(\d+))?\)")
_PROCESS = re.compile(r'(?:^|;)process (\d+):"')
_WAITS_FOR_OTHERS = re.compile(
    r"/lib\w*/python[\d.]+t?/(?:(?:threading|queue|selectors|subprocess)\.py$"
    r"|concurrent/futures/|multiprocessing/)"
)


def program() -> Path | None:
    """The py-spy that was installed with us. Outside Linux it would need root."""
    from importlib.metadata import PackageNotFoundError, files

    try:
        found = [Path(one.locate()) for one in files("py-spy") or () if one.name == "py-spy"]
    except PackageNotFoundError:
        return None
    return found[0] if found and found[0].is_file() and sys.platform == "linux" else None


def prepare(spy: Path, folder: Path, command: str, rate: int, *, with_waits: bool) -> str:
    """Returns a command that samples this one into `folder`, and exits with its status.

    It finds the folder in `FOLDER_VARIABLE`, since paths in a command may be redirected.
    """
    shutil.copy(spy, folder / "py-spy")
    shutil.copy(process.PROBES / "profiling/keeper.py", folder)
    here, plain = f'"${FOLDER_VARIABLE}"', shlex.join(process.shell(command))
    inner = f": > {here}/started; {plain} 4>&-; echo $? > {here}/status"
    # As an ancestor, py-spy may read the command's memory where others may not.
    record = (
        f"{here}/py-spy record --format raw --subprocesses --full-filenames --rate {rate} "
        f"{'--idle' * with_waits} --output {here}/stacks "
        f"-- python3 -I -S {here}/keeper.py {shlex.join(process.shell(inner))}"
    )
    # Whatever becomes of py-spy, the command runs once, and to its end: the pipe waits for that.
    return f"""
        exec 3>&1
        {{ {record} 4>&1 >&3; [ -e {here}/status ] || rm -f {here}/stacks; }} | cat
        [ -e {here}/started ] || exec {plain}
        read status < {here}/status && exit "$status"
    """


@dataclass(frozen=True)
class _Threads:
    """What a process said of the threads beside its main one, as it ended."""

    seconds: float
    abandoned: frozenset[tuple[tuple[str, int], ...]]


def read(folder: Path, rate: int, waited: float) -> list[Sample]:
    """Reads the samples. `waited` is how long the command waits, if its waits were sampled."""
    by_process: dict[str, list[Sample]] = defaultdict(list)
    file = folder / "stacks"
    for row in os.fsdecode(file.read_bytes()).split("\n") if file.is_file() else ():
        row, _, count = row.rpartition(" ")
        # Each process's command line comes first, and may hold any character.
        processes, _, stack = row.rpartition('";')
        found = map(_FRAME.fullmatch, stack.split(";"))
        frames = tuple(Frame(m[2], m[1], int(m[3] or 0), int(m[3] or 0)) for m in found if m)
        if frames and count.isdecimal() and not any(f.file.startswith(str(folder)) for f in frames):
            pid = "".join(_PROCESS.findall(processes)[-1:])
            by_process[pid].append(Sample(frames, int(count) / rate))
    return [
        sample
        for pid, samples in by_process.items()
        for sample in _with_true_threads(samples, folder / f"{pid}.threads", waited)
    ]


def _with_true_threads(samples: list[Sample], report: Path, waited: float) -> list[Sample]:
    """Drops waits that nobody waited for, and the time for which threads queued for the GIL."""
    try:
        threads = msgspec.json.decode(report.read_bytes(), type=_Threads)
    except (msgspec.DecodeError, OSError):
        return samples
    main, others = list[Sample](), list[Sample]()
    for sample in samples:
        if not sample.frames[0].file.endswith("/threading.py"):
            main.append(sample)
        elif tuple((frame.file, frame.line) for frame in sample.frames) not in threads.abandoned:
            others += [] if _waits_for_others(sample) else [sample]
    return main + _at_most(others, threads.seconds + waited)


def _waits_for_others(sample: Sample) -> bool:
    return bool(_WAITS_FOR_OTHERS.search(sample.frames[-1].file))


def _at_most(samples: list[Sample], seconds: float) -> list[Sample]:
    if (sampled := total(samples)) <= seconds:
        return samples
    return [Sample(one.frames, one.seconds * seconds / sampled) for one in samples if seconds > 0]


def without_double_counts(samples: list[Sample], seconds: float) -> list[Sample]:
    """Counts a wait for another thread or process only for the time that nothing else explains."""
    work = [one for one in samples if not _waits_for_others(one)]
    return work + _at_most(list(filter(_waits_for_others, samples)), seconds - total(work))
