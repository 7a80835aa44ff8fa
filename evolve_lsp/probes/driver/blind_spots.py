"""Words, as assumptions, what a pair of calls did that their outcomes cannot vouch for."""

from __future__ import annotations

from collections.abc import Iterator

from .trial_runner import PairedTrial
from .verdicts import sleeps_longer

_NO_RACE = "Assumes that threads do not race in the rewrite, which"


def blind_spots(trial: PairedTrial, is_threaded: bool) -> Iterator[str]:
    _, job, before, after = trial
    old, new = before.get("unseen", []), after.get("unseen", [])
    if "threads" in new:
        yield f"{_NO_RACE} starts some"
    elif is_threaded:
        yield f"{_NO_RACE} several of them may run at once"
    if ("tasks" in old) != ("tasks" in new):
        version = "rewrite" if "tasks" in new else "original"
        yield f"Assumes that no caller minds the tasks that only the {version} leaves running"
    if "closures" in new:
        yield "Assumes that the functions it keeps for later are right, since no input calls them"
    if ("indexes" in old) != ("indexes" in new):
        version = "rewrite" if "indexes" in new else "original"
        yield f"Assumes that no callback reads the further arguments that only the {version} passes"
    if "caches" in new:
        yield "Assumes that the cold time does not gain from a cache that cannot be emptied"
    is_dropped = job["is_recorded"] and before.get("waited") and after.get("waited") == 0
    if is_dropped or sleeps_longer(before, after):
        yield "Assumes that nothing relies on the original's waiting where the rewrite does not"
    for version, report in (("original", before), ("rewrite", after)):
        if names := ", ".join(f"`{name}`" for name in report.get("native_calls", ())):
            yield f"Assumes that {names}, which only the {version} calls, has no hidden effect in C"
