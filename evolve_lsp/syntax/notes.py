"""What splicing tells a model in any language, and the comments with which one leaves code out."""

import re
from collections import Counter

from evolve_lsp.core.errors import Discard, Reason
from evolve_lsp.core.text import decode, one_line

_CODE = rb"(?:function|method|class|code|body|logic|implementation|loop|file|cases|branche?)s?"
_SAME = rb"(?:unchanged|the same|same|as before|as is|as above|omitted|goes here|here)"
_ELISION = re.compile(
    rb"\W*?(?:\.\.\.|\xe2\x80\xa6)\W*$"
    rb"|\W*?\.\.\..*\b(?:unchanged|omitted|as before|(?:remains?|stays?) the same)\b"
    rb"|\W*(?:unchanged|same as before|same as (?:the )?original)\W*$"
    rb"|\W*(?:keep )?(?:the )?(?:rest|remainder|remaining|existing|other|everything else)"
    rb"(?:(?: of)?(?: the| your)? %b)?(?:(?: is| are| remains?| stays?)?\W+%b)?\W*$"
    rb"|\W*%b(?: is| remains| stays)? (?:unchanged|omitted)" % (_CODE, _SAME, _CODE),
    re.IGNORECASE,
)


def invalid(note: str) -> Discard:
    return Discard(Reason.INVALID, note)


def quoted(code: bytes) -> str:
    return f"`{one_line(decode(code))}`"


class NameTaken(Discard):
    """A new helper or import has a name that the file uses for something else."""

    def __init__(self, name: str, note: str = "") -> None:
        usual = f"The name {name} already means something else in this file. "
        usual += "Give the new helper or import another name."
        super().__init__(Reason.INVALID, note or usual)
        self.name = name


class BesideTarget(Discard):
    """A fault in what a rewrite changes beside its target."""

    def __init__(self, note: str) -> None:
        super().__init__(Reason.INVALID, note)


def is_elision(comment: bytes) -> bool:
    return bool(_ELISION.match(comment))


def check_no_new_elision(name: str, new: list[bytes], old: list[bytes]) -> None:
    for mark in Counter(new) - Counter(old):
        raise invalid(f"{name} leaves code out ({quoted(mark)}). Write all of it.")
