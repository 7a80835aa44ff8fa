"""Folds a command's stacks into the few that a flame graph can show."""

from collections import defaultdict
from collections.abc import Sequence

from evolve_lsp.app.profiling.attribution import IMPORTS, ProjectStack
from evolve_lsp.core.profiles import Stack

_DEEPEST = 40
_MOST_STACKS = 1000
_UNSEEN = "[waiting, start-up and other programs]"


def folded(
    stacks: Sequence[ProjectStack], whole: float
) -> tuple[tuple[str, ...], tuple[Stack, ...]]:
    """Returns the names of the frames, and the stacks, whose shares add up to 1."""
    shares: dict[tuple[str, ...], float] = defaultdict(float)
    for stack in stacks:
        shares[_names(stack)] += stack.seconds / whole
    shares[(_UNSEEN,)] += 1 - sum(shares.values())
    while len(shares) > _MOST_STACKS:  # The smallest give their time to their callers.
        for names in sorted(shares, key=shares.__getitem__)[: len(shares) - _MOST_STACKS]:
            share = shares.pop(names)
            shares[names[:-1] or ("[other]",)] += share
    kept = sorted((names, round(share, 5)) for names, share in shares.items() if share >= 1e-5)
    frames = tuple(dict.fromkeys(name for names, _ in kept for name in names))
    index = {name: at for at, name in enumerate(frames)}
    return frames, tuple(Stack(tuple(index[one] for one in names), share) for names, share in kept)


def _names(stack: ProjectStack) -> tuple[str, ...]:
    labels = [call.label for call in stack.calls]
    names = [label for at, label in enumerate(labels) if not at or label != labels[at - 1]]
    if len(names) > _DEEPEST:
        names = [*list(dict.fromkeys(names[:-1]))[-_DEEPEST:], names[-1]]
    if stack.is_import and names:
        names.insert(0, f"[{IMPORTS}]")
    return (*names, f"[{stack.outside}]") if stack.outside else (*names,) or (_UNSEEN,)
