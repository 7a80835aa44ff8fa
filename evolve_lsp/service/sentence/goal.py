"""What a sentence wants improved, and the words that are left after that."""

import re

from evolve_lsp.service.sentence.text import QUOTE, START, Sentence, Span
from evolve_lsp.service.sentence.vocabulary import QUALITY, is_filler

_LABEL = rf"{START}(?:--)?(?:goal|aim|objective)(?:\s*[:=]\s*|\s+(?:(?:is|of|being|to)\s+)*)"
_TO_THE_FULL_STOP = r"(?:(?![.?!](?:\s|$))[^\x00;\n])+"
_CLAUSE = r"(?:(?![.?!,:](?:\s|$))[^\x00;\n])+"
_PURPOSE = re.compile(r"\b(?:to|for|so|by|make it)\b", re.IGNORECASE)
_COMPLAINT = re.compile(r"(?:(?:way|much|too|very|really|so|quite|pretty)\s+)*slow", re.IGNORECASE)
_PUNCTUATION = "()[],.:;!?-\u2013\u2014"


def take_quoted_goal(sentence: Sentence) -> str | None:
    """Before the target is looked for, which a quotation could be taken for."""
    match = sentence.find(rf"{_LABEL}({QUOTE})")
    if not match:
        return None
    sentence.place(match.span())
    return sentence.words(match.span(1)).strip() or None


def take_goal(sentence: Sentence, hint: str | None) -> str | None:
    """From what is left: the words after "goal", and clauses of purpose or about a quality."""
    parts: list[Span] = []
    if hint and (span := sentence.locate(hint)):
        parts.append(span)
        sentence.place(span)
    labelled = sentence.find(rf"{_LABEL}({_TO_THE_FULL_STOP})")
    if labelled and (span := _core(sentence, labelled.span(1))):
        parts.append(span)
        sentence.place(labelled.span())
    for clause in sentence.find_all(_CLAUSE):
        if span := _core(sentence, clause.span()):
            lead, words = sentence.mask[clause.start() : span[0]], sentence.mask[slice(*span)]
            if _COMPLAINT.fullmatch(words):  # Speed is the goal unless another is given.
                sentence.place(clause.span())
            elif QUALITY.search(words) or (_PURPOSE.search(lead) and not _is_amount(words)):
                use = re.search(r"\b(?:use|using|run|do)\s+$", lead, re.IGNORECASE)
                parts.append((clause.start() + use.start() if use else span[0], span[1]))
                sentence.place(clause.span())
    return ", ".join(map(sentence.words, sorted(parts))) or None


def _is_amount(words: str) -> bool:
    """As in "for 5 minutes": a limit that was not understood, and no goal."""
    return bool(re.search(r"^[-$]?\d|\b(?:minutes?|hours?|dollars?|iterations?)$", words))


def left_over(sentence: Sentence) -> tuple[str, ...]:
    cores = (_core(sentence, clause.span()) for clause in sentence.find_all(_CLAUSE))
    return tuple(sentence.text[slice(*span)] for span in cores if span)


def _core(sentence: Sentence, span: Span) -> Span | None:
    """Without the filler at either end."""
    words = list(re.compile(r"\S+").finditer(sentence.mask, *span))
    telling = [
        word for word in words if (bare := word[0].strip(_PUNCTUATION)) and not is_filler(bare)
    ]
    if not telling:
        return None
    return telling[0].start(), telling[-1].start() + len(telling[-1][0].rstrip(",:"))
