"""Markdown for a code host, in which the text of users and models stays text."""

import html
import re
from collections.abc import Iterable

from evolve_lsp.core.text import printable

_CODE_SPAN = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&$]|^[-+=]|(?<=\d)[.)](?= .)")
_ACTIVE_WORD = re.compile(r"(\S*(?:@\w|#\d|://|www\.|\bGH-\d)\S*)", re.IGNORECASE)
"""Matches what code hosts turn into mentions, references and links, even if escaped."""
_EXAMPLE = re.compile(r"(?:, as in [^`]|: it raises ).*", re.DOTALL)
"""Matches the input or the error that a note ends with, which is made from the tests' data."""


def spans(text: str) -> list[tuple[str, bool]]:
    """The pieces of a sentence, each with whether it stood in backticks."""
    pieces = _CODE_SPAN.split(printable(text))
    return [(piece, bool(index % 2)) for index, piece in enumerate(pieces) if piece]


def without_examples(sentences: Iterable[str]) -> list[str]:
    return [_EXAMPLE.sub(".", sentence) for sentence in sentences]


def section(title: str, items: list[str]) -> list[str]:
    return [f"### {title}", bullets(items)] if items else []


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {inert(item)}" for item in items)


def folded(title: str, body: str) -> str:
    return f"<details>\n<summary>{html.escape(title)}</summary>\n\n{body}\n\n</details>"


def inert(text: str) -> str:
    """Returns the text as one line of Markdown in which nothing is markup or a link."""
    pieces: list[tuple[str, bool]] = []
    for piece, is_code in spans(" ".join(text.split())):
        words = ["", piece] if is_code else _ACTIVE_WORD.split(piece)
        for index, word in enumerate(words):
            # Two code spans side by side would run together, and let their content out.
            if index % 2 and pieces and pieces[-1][1]:
                pieces[-1] = (pieces[-1][0] + word, True)
            elif word:
                pieces.append((word, bool(index % 2)))
    return "".join(
        code(piece) if is_code else _MARKUP.sub(r"\\\g<0>", piece) for piece, is_code in pieces
    )


def code(text: str) -> str:
    text = printable(text).replace("\n", " ")
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * ("`" in text)
    return f"{ticks}{padding}{text}{padding}{ticks}"
