"""Refuses a rewrite that could pass the tests or win a benchmark without doing the work."""

import re

from evolve_lsp.core.errors import Discard, Reason
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import encode
from evolve_lsp.syntax.generic.change import change_in
from evolve_lsp.syntax.generic.dialect import Dialect
from evolve_lsp.syntax.generic.document import Document, document
from evolve_lsp.syntax.generic.tokens import tokens, words_in
from evolve_lsp.syntax.notes import quoted

# The patterns read code as tokens with a space after each.
_STATIC = re.compile(rb"(?<!' )\b(?:static|thread_local) (?:\[[^]]*\]|[^=;({])*")
_POOL = re.compile(rb"\bsync\.Pool\b")
_PATH = rb"(?:\[ (?:[^][]|\[[^][]*\])*\] |(?:\.|->) \w+ )*"
_ASSIGNS = rb"(?:[-+*/%&|^]|<<|>>)?= |\+\+ |-- "
_MUTATES = (
    rb"(?:\.|->) (?i:put\w*|add\w*|set\w*|insert\w*|(?:try_)?emplace\w*|push\w*|assign|compute\w*"
    rb"|merge|entry|store|loadorstore|swap|lock|write|with\w*|borrow_mut|replace|offer) \("
)
_FILLS = rb"\b(?:mem(?:cpy|move)|strn?cpy|copy) \( (?:& )?|& mut |(?<!const )\bauto & \w+ = "


def guard(
    dialect: Dialect, original: bytes, target: Target, candidate: bytes, allows_cache: bool
) -> None:
    old, new = document(dialect, original), document(dialect, candidate)
    helpers = [each.statement for each in change_in(old, target, new).helpers]
    before, after = (_code(file, *file.find(target).outer.byte_range) for file in (old, new))
    added = {each: _code(new, each.start, each.end) for each in helpers}
    everything = b"".join([after, *added.values()])
    exits = dialect.exits.search(everything) if dialect.exits else None
    if exits and not exits.re.search(before):
        raise Discard(
            Reason.UNSAFE,
            f"The rewrite calls {quoted(exits[0].replace(b' ', b''))}, which ends the process, "
            "and the original does not. Return or report errors as the original does.",
        )
    if allows_cache:
        return
    lasting = _statics(everything) - _statics(before)
    lasting.update(
        *(each.names for each in helpers if not each.entry and not _POOL.search(each.text))
    )
    called = (code for s, code in added.items() if s.names and (s.entry or s.inner))
    running = b"".join([after, *called])
    if name := next((name for name in sorted(lasting) if _writes(running, name)), None):
        raise Discard(
            Reason.UNSAFE,
            f"The rewrite writes to {name}, which outlives the call, so a benchmark that repeats "
            "its input would only measure a cache. Keep state local, or fill a table where it is "
            "declared. The setting allow-cache permits this.",
        )


def _code(file: Document, start: int, end: int) -> bytes:
    return b"".join(
        b'"" ' if token.node.type in file.dialect.strings else token.text + b" "
        for token in tokens(file, start, end)
    )


def _statics(code: bytes) -> set[str]:
    """The names of static variables, among the other words of their declarations."""
    return words_in(b" ".join(_STATIC.findall(code)))


def _writes(code: bytes, name: str) -> bool:
    word = re.escape(encode(name))
    pattern = rb"\b%b %b(?:%b|%b)|(?:%b)%b " % (word, _PATH, _ASSIGNS, _MUTATES, _FILLS, word)
    return bool(re.search(pattern, _STATIC.sub(b"", code)))
