"""Names the characters that come with pasted text, and look like a space or a quote."""

import re
import unicodedata

_LOOK_ALIKE = re.compile("[\xa0\u200b\u3000\u201c\u201d]")


def look_alike_in(text: str) -> str | None:
    """The first such character's name, as in "a no-break space"."""
    if not (found := _LOOK_ALIKE.search(text)):
        return None
    name = unicodedata.name(found[0]).lower()
    return f"{'an' if name[0] in 'aeiou' else 'a'} {name}"


def syntax_remedy(problem: str, file: bytes) -> str:
    """What to do about a parser's complaint. YAML's may name the line after the faulty one."""
    line = int(named[1]) if (named := re.search(r"\bline (\d+)", problem)) else 0
    for number, row in list(enumerate(file.splitlines()[:line], 1))[:-3:-1]:
        if name := look_alike_in(row.decode(errors="replace")):
            return f"Line {number} has {name}, which may be the cause. Type that line again."
    return "Correct it."
