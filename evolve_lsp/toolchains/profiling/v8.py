"""Samples Node with V8's own profiler, in every process and worker."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from evolve_lsp.core import process
from evolve_lsp.toolchains.profiling.samples import Sample


def variables(folder: Path, rate: int) -> dict[str, str]:
    """Returns variables that make each Node process leave its samples in `folder`."""
    sampler = shutil.copy(process.PROBES / "node/profiling/sampler.cjs", folder)
    option = f"--require {json.dumps(str(sampler), ensure_ascii=False)}"
    return {
        "NODE_OPTIONS": f"{os.environ.get('NODE_OPTIONS', '')} {option}".strip(),
        "EVOLVE_SAMPLE_MICROSECONDS": str(1_000_000 // rate),
    }


def read(folder: Path) -> list[Sample]:
    samples: list[Sample] = []
    for file in folder.glob("*.samples"):
        with suppress(msgspec.DecodeError, OSError):
            samples += msgspec.json.decode(file.read_bytes(), type=list[Sample])
    return [sample for sample in samples if sample.frames and not _is_waiting(sample)]


def _is_waiting(sample: Sample) -> bool:
    """V8 samples a thread that has nothing to do too, and cannot tell `(program)` from that."""
    return sample.frames[-1].name in ("(idle)", "(program)")
