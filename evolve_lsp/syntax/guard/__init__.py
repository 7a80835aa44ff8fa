"""Refuses a rewrite that could pass the tests or win a benchmark without doing the work.

This module is the policy for every language. A language has only a `Finder`, which reads names,
so the guard stops what a model writes in the hope of a score, and no determined attacker.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from evolve_lsp.core.errors import Discard, Reason
from evolve_lsp.core.target import Target
from evolve_lsp.syntax.guard.finder import Capability, Finder, Use
from evolve_lsp.syntax.guard.javascript import JavaScriptFinder
from evolve_lsp.syntax.guard.patterns import PatternFinder
from evolve_lsp.syntax.guard.python import PythonFinder

_FINDERS: dict[str, type[Finder]] = {
    "python": PythonFinder,
    **dict.fromkeys(("javascript", "typescript", "tsx"), JavaScriptFinder),
}
# If the original has one of these capabilities, a rewrite may use it through other names.
_INTERCHANGEABLE = (
    Capability.CLOCK,
    Capability.FILES,
    Capability.PROCESSES,
    Capability.ENVIRONMENT,
    Capability.NETWORK,
    Capability.EXIT,
)
_REMEDIES = {
    Capability.EXIT: " Return or report errors as the original does.",
    Capability.STATE: " A benchmark that repeats its input would only measure a cache. Keep state "
    "local, or fill a table where it is declared. Only `allow-cache` permits a cache.",
}


def guard(
    original: bytes,
    target: Target,
    candidate: bytes,
    allow_cache: bool,
    *,
    is_probed: bool = True,
    others: Sequence[Target] = (),
) -> None:
    """Raises `Discard` for a candidate whose source shows that it games the measurement.

    With `is_probed`, a probe will watch its calls, and so judges the uses that are not certain.
    `others` are further definitions of the file that the candidate changes.
    """
    before = [_original_finder(original, each) for each in (target, *others)]
    after = [
        type(old)(candidate, each, old) for old, each in zip(before, (target, *others), strict=True)
    ]
    added = _added_uses(before[0], after[0])
    judged = (use for use in added if use.is_certain or not is_probed)
    if refused := [
        u for u in judged if not any(_is_allowed(u, old, allow_cache) for old in before)
    ]:
        capability, name, _ = min(refused, key=lambda use: list(Capability).index(use.capability))
        note = f"It {capability.value.format(name)}, which the original does not."
        raise Discard(Reason.UNSAFE, note + _REMEDIES.get(capability, ""))
    for old, new in zip(before, after, strict=True):
        took_lock = _has(Capability.LOCK, old.uses_of_target)
        if took_lock and not _has(Capability.LOCK, new.uses_in_reach):
            raise Discard(Reason.UNSAFE, "It no longer takes the lock that the original takes.")


def added_state(original: bytes, target: Target, candidate: bytes) -> set[str]:
    """Returns the variables and caching functions through which only the candidate keeps state."""
    before = _original_finder(original, target)
    added = _added_uses(before, type(before)(candidate, target, before))
    return {use.name for use in added if use.capability is Capability.STATE}


def _added_uses(before: Finder, after: Finder) -> Counter[Use]:
    """The rest of the file is the same in both versions, so the surplus is the rewrite's."""
    return Counter(after.uses_of_file) - Counter(before.uses_of_file)


@lru_cache(maxsize=4)
def _original_finder(original: bytes, target: Target) -> Finder:
    return _FINDERS.get(target.language, PatternFinder)(original, target)


def _is_allowed(use: Use, original: Finder, allow_cache: bool) -> bool:
    """Whether a rewrite may add this use, given what the original and its helpers use."""
    if use.capability is Capability.LOCK or (use.capability is Capability.STATE and allow_cache):
        return True
    if use.capability in _INTERCHANGEABLE:
        return _has(use.capability, original.uses_in_reach)
    # A line that the original hides from the type check is no excuse for hiding another.
    if use.capability is Capability.NO_TYPE_CHECK:
        return False
    return any(
        (each.capability, each.name) == (use.capability, use.name)
        for each in original.uses_in_reach
    )


def _has(capability: Capability, uses: list[Use]) -> bool:
    return any(use.capability is capability for use in uses)
