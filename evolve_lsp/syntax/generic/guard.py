"""Refuses a rewrite that could end the process, which many test commands take for a pass."""

from evolve_lsp.core.errors import Discard, Reason
from evolve_lsp.core.target import Target
from evolve_lsp.syntax.generic.change import own_spans
from evolve_lsp.syntax.generic.dialect import Dialect
from evolve_lsp.syntax.generic.document import document
from evolve_lsp.syntax.generic.tokens import tokens
from evolve_lsp.syntax.notes import quoted


def guard(dialect: Dialect, original: bytes, target: Target, candidate: bytes, _: bool) -> None:
    before, after = (_exits(dialect, original, target, text) for text in (original, candidate))
    if after and not before:
        raise Discard(
            Reason.UNSAFE,
            f"The rewrite calls {quoted(after[0].replace(b' ', b''))}, which ends the process, "
            "and the original does not. Return or report errors as the original does.",
        )


def _exits(dialect: Dialect, original: bytes, target: Target, text: bytes) -> list[bytes]:
    file = document(dialect, text)
    code = b" ".join(
        token.text
        for span in own_spans(dialect, original, target, text)
        for token in tokens(file, *span)
        if token.node.type not in dialect.strings
    )
    return [match[0] for match in dialect.exits.finditer(code)] if dialect.exits else []
