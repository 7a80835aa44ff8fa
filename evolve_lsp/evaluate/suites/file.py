"""Reads a suite's TOML file."""

import difflib
import hashlib
import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.source import Source
from evolve_lsp.core.text import decode, with_line_ends
from evolve_lsp.evaluate.suites import tasks
from evolve_lsp.evaluate.suites.harbor import HarborMethod
from evolve_lsp.evaluate.suites.harbor_table import harbor_method, harbor_tasks
from evolve_lsp.evaluate.suites.method import VARIABLES, ShellMethod, TrialMethod
from evolve_lsp.search.options import Share
from evolve_lsp.settings.look_alikes import syntax_remedy
from evolve_lsp.settings.value_types import BadValue, Seconds, ShellCommand, value_type

_HELD_OUT_SHARE = 0.3
_COUNTS = ("repeats", "search-repeats", "concurrency")
_SECONDS = ("timeout", "stall")
_KEYS = ("tasks", "trial", "harbor", "holdout", *_COUNTS, *_SECONDS)
_Count = Annotated[int, Meta(ge=1, le=10_000)]
_HARBOR_TIMEOUT = 4 * 3600.0
"""The timeout for Harbor is long, so that its tasks' own limits come first."""
_HARBOR_GRACE = 20.0


@dataclass(frozen=True)
class Suite:
    file: Path
    method: TrialMethod
    visible: tuple[str, ...]
    held_out: tuple[str, ...]
    repeats: int = 5
    """How often each held-out task is run."""
    search_repeats: int = 1
    """How often each visible task is run for each candidate."""
    concurrency: int = 4
    """How many trials run at once. A pair counts as two."""
    timeout: float = 1800.0
    stall: float = 1800.0
    """The seconds without progress that are worth a report."""
    warnings: tuple[str, ...] = ()
    grace: float = 0.0
    """The seconds that a trial has to clean up when it is ended."""

    @property
    def digest(self) -> str:
        """A hash of what must stay the same for a run's earlier trials to count.

        Runs store it, and it covers the `repr` of the method, so a method's class and fields cannot
        be renamed.
        """
        text = ascii((self.method, self.visible, self.held_out))
        return hashlib.sha256(text.encode()).hexdigest()


def read_suite(file: Path) -> Suite:
    if not file.is_file():
        raise BadInput(f"There is no suite file {file}. Check the path of `suite`.")
    try:
        text = with_line_ends(Source.read(file).text)
        return _suite(file, tomllib.loads(decode(text)))
    except tomllib.TOMLDecodeError as error:
        remedy = syntax_remedy(str(error), text)
        raise BadInput(f"{file} is not valid TOML: {error}. {remedy}") from None
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None


def _suite(file: Path, written: Mapping[str, object]) -> Suite:
    table = {key.replace("_", "-"): value for key, value in written.items()}
    if len(table) < len(written):
        raise BadInput("A key is set twice, with `_` and with `-`. Keep one of them.")
    method = _method(table)
    is_harbor = isinstance(method, HarborMethod)
    named = partial(harbor_tasks, method) if isinstance(method, HarborMethod) else tasks.named_by
    names = named(table.get("tasks"), file.parent, "tasks")
    holdout = _holdout(table.get("holdout", _HELD_OUT_SHARE), names, file.parent)
    warnings = []
    if isinstance(holdout, float):
        held_out = tasks.share_of(names, holdout)
    else:
        held_out = tasks.spelled_as(named(holdout, file.parent, "holdout"), names, file.parent)
        warnings = _check_held_out(held_out, names)
    visible = sorted(set(names) - set(held_out))
    if not visible:
        raise BadInput("It leaves no task to search on. Add to `tasks`, or hold fewer out.")
    warnings += [_unknown(key, file) for key in table if key not in _KEYS]
    return Suite(
        file,
        method,
        tuple(visible),
        tuple(sorted(held_out)),
        repeats=_value(table, "repeats", _Count, Suite.repeats),
        search_repeats=_value(table, "search-repeats", _Count, Suite.search_repeats),
        concurrency=_value(table, "concurrency", _Count, Suite.concurrency),
        timeout=_value(table, "timeout", Seconds, _HARBOR_TIMEOUT if is_harbor else Suite.timeout),
        stall=_value(table, "stall", Seconds, Suite.stall),
        warnings=tuple(warnings),
        grace=_HARBOR_GRACE if is_harbor else 0.0,
    )


def _method(table: Mapping[str, object]) -> TrialMethod:
    if "harbor" in table:
        if "trial" in table:
            raise BadInput("Both `trial` and `[harbor]` say how to run a trial. Remove one.")
        return harbor_method(table["harbor"])
    if not (command := _value(table, "trial", ShellCommand, None)):
        raise BadInput('`trial` must be a command, such as "python agent.py {candidate} {task}".')
    for name in ("candidate", "task"):
        if not re.search(rf"(?<!\$)\{{{name}\}}|{VARIABLES[name]}", command):
            raise BadInput(f"`trial` lacks {{{name}}}, so it cannot know which to try. Add that.")
    return ShellMethod(command)


def _holdout(value: object, names: list[str], folder: Path) -> object:
    """The share to hold out as a float, or else the list or the glob that names the tasks."""
    if isinstance(value, str):
        is_numeric = re.fullmatch(r"[-\d\s.,%]+", value)
        if not is_numeric or value in names or os.path.lexists(folder / value):
            return value
    elif isinstance(value, list):
        return value
    with suppress(BadValue):
        if (share := value_type(Share).parse(value)) < 1:
            return float(share)
    expected = "a share from 0 to below 1, such as 0.3, or a list of tasks"
    raise BadInput(f"`holdout` must be {expected}, but is {value!r}.")


def _check_held_out(listed: list[str], names: list[str]) -> list[str]:
    """Refuses a list that is only partly among the tasks, and returns any warnings about it."""
    absent = sorted(set(listed) - set(names))
    if absent and len(absent) < len(listed):
        remedy = "Correct it, or add it there."
        raise BadInput(f"`holdout` names {absent[0]}, which is not in `tasks`. {remedy}")
    apart = "No task of `holdout` is in `tasks`, so they are taken as further tasks."
    return [apart] * bool(absent)


def _value(table: Mapping[str, object], key: str, annotation: object, default: object) -> Any:
    """Reads a value as a setting of that type is read."""
    try:
        return value_type(annotation).parse(table[key]) if key in table else default
    except BadValue as bad:
        raise BadInput(f"`{key}` must be {bad.expected}. It is {bad.value!r}.") from None


def _unknown(key: str, file: Path) -> str:
    near = difflib.get_close_matches(key, _KEYS, 1)
    return f"`{key}` in {file.name} has no effect." + "".join(f" Is it `{one}`?" for one in near)
