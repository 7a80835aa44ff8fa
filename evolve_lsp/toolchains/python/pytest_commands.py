"""Varies a command that only runs pytest, and reads which of its tests failed."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_START = re.compile(
    r"(?:(?:uv|poetry|pdm|hatch|pipenv) run (?:[^;&|]* )??(?<!--with )(?<!--extra )(?<!--group ))?"
    r"(?:(?:\S*/)?python[\d.]* -m pytest|(?:\S*/)?py\.?test)(?= |$)"
)
_COMPOUND = re.compile(r"[;&|<>$`#*\n]")
_SWITCH = re.compile(r"-[xqvs]+|-r\w+|--(quiet|verbose|exitfirst|no-cov|(tb|color|maxfail)=\w+)")
_FILTERS = ("--ignore", "--deselect", "-k", "-m")
_SUMMARY = "short test summary info"
_FAILED = re.compile(
    r"^(?:FAILED|ERROR|SUBFAIL\w* ?(?:\[.*?\] ?)?(?:\(.*?\))?) "
    r"(?P<name>[^\s\[(][^\[\n]*?)(?=\[| - |$)",
    re.MULTILINE,
)


class PytestCommand(NamedTuple):
    start: str
    """The words that start pytest, perhaps through a manager."""
    arguments: list[str]

    def __str__(self) -> str:
        return f"{self.start} {shlex.join(self.arguments)}".rstrip()

    def narrowed(self, files: Sequence[str]) -> "PytestCommand | None":
        """Keeps to those of the files that it runs, unless an option of unknown effect is given."""
        options, ignored, places, rest = [], [], [], iter(self.arguments)
        for word in rest:
            flag, _, value = word.partition("=")
            if _SWITCH.fullmatch(word):
                options.append(word)
            elif flag in _FILTERS:
                options += [word] if value else [word, value := next(rest, "")]
                ignored += [value] * (flag == "--ignore")
                if not value:
                    return None
            elif word.startswith("-") or "::" in word:
                return None
            else:
                places.append(word)
        # pytest runs a file that it is given, even one that it was told to ignore.
        kept = [f for f in files if _is_in(f, places or ["."]) and not _is_in(f, ignored)]
        return self._replace(arguments=[*options, *kept]) if kept else None

    def without(self, names: Sequence[str]) -> "PytestCommand":
        pairs = (("--deselect" if "::" in name else "--ignore", name) for name in names)
        return self._replace(arguments=[*self.arguments, *(w for pair in pairs for w in pair)])


def parsed(command: str) -> PytestCommand | None:
    if _COMPOUND.search(command) or not (start := _START.match(command)):
        return None
    try:
        arguments = shlex.split(command[start.end() :])
    except ValueError:
        return None
    return None if "--" in arguments else PytestCommand(start[0], arguments)


def failing(output: str) -> list[str]:
    """Names the failing tests without their parameters, which may vary or hold private data."""
    return _FAILED.findall(output.rpartition(_SUMMARY)[2])


def _is_in(file: str, places: Sequence[str]) -> bool:
    return any(map(Path(file).is_relative_to, places))
