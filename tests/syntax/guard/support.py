from evolve_lsp.core.errors import Discard, Reason
from evolve_lsp.syntax.guard import guard
from evolve_lsp.syntax.locate import by_name
from evolve_lsp.syntax.outline import Outline


def refusal(path, original, candidate, allow_cache=False, is_probed=True):
    """What the guard says of a rewrite of `f`, if it refuses."""
    target = by_name(Outline(path, original.encode()), "f")
    try:
        guard(original.encode(), target, candidate.encode(), allow_cache, is_probed=is_probed)
    except Discard as discard:
        refused = discard
    else:
        return None
    assert refused.reason is Reason.UNSAFE
    return refused.note
