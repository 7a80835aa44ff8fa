"""What every profiler's output is turned into."""

import re
import sys
from collections.abc import Iterable
from typing import NamedTuple

MODULE = "<module>"
"""The name of a frame that runs a file's top-level code."""

_INSTALLED = re.compile(r".*/(?:(?:site|dist)-packages/(\w+)|node_modules/((?:@[^/]+/)?[^/]+)/)")
_STANDARD = re.compile(r".*/lib\w*/python[\d.]+t?/(\w+)|<frozen (\w+)")
_NODE_IMPORTS = ("node:internal/modules/helpers", "node:internal/modules/cjs/helpers")


class Frame(NamedTuple):
    file: str
    name: str
    start: int
    """Any line inside the function."""
    line: int = 0
    """The line that was running, if the profiler knows it."""

    @property
    def is_import(self) -> bool:
        return self.file.startswith(("<frozen importlib", *_NODE_IMPORTS))

    @property
    def library(self) -> str | None:
        """The installed or standard library that the frame is in."""
        if found := _INSTALLED.match(self.file):
            return found[1] or found[2]
        if found := _STANDARD.match(self.file):
            name = found[1] or found[2]
            return name if name in sys.stdlib_module_names else "python"
        return "node" if self.file.startswith("node:") else None


class Sample(NamedTuple):
    frames: tuple[Frame, ...]
    """The stack, the outermost caller first."""
    seconds: float


def total(samples: Iterable[Sample]) -> float:
    return sum(sample.seconds for sample in samples)
