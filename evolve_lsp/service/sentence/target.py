"""Which file, and what in it, a sentence names."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from evolve_lsp.service.sentence.text import END, PLACED, QUOTE, START, Sentence, Span
from evolve_lsp.service.sentence.vocabulary import KIND, VERB, is_filler, is_ordinary
from evolve_lsp.service.sentence.workspace import Workspace
from evolve_lsp.syntax.languages import SUFFIXES

_WORD = rf"{QUOTE}|[^\s\x00\x01,;(]\S*?{END}"
_MOST_WORDS_IN_A_PATH = 6
_SPEC = re.compile(r"(.+?)(?:::(.+?)(?:\(\))?|(?::|#L)(\d{1,9})|:([^\W\d][\w.]*))?", re.DOTALL)
_LINE = rf"{START}line\s+(?:number\s+)?(\d{{1,9}}){END}"
_IDENTIFIER = r"(?:[^\W\d]|\$)[\w$]*(?:(?:\.|::|#)[\w$]+)*(?:\(\))?"
_NAME = rf"{START}(?P<name>{QUOTE}|{_IDENTIFIER})"
_OWNER = rf"{START}(?P<owner>{QUOTE}|{_IDENTIFIER})"
_CALLED = r"(?:\s+(?:called|named))?:?\s+"
_ROUTINE = r"(?:function|func|fn|method|routine|procedure|helper)"
_TYPE = r"(?:class|struct)"
_OWNERS = (
    rf"{START}(?:in|of|on|from|inside)\s+(?:the\s+)?{_OWNER}\s+{_TYPE}{END}",
    rf"{START}{_TYPE}{_CALLED}{_OWNER}(?:['\u2019]s)?{END}",
    rf"{_OWNER}\s+{_TYPE}(?:['\u2019]s)?{END}",
    rf"{_OWNER}['\u2019]s{END}",
)
_LOOSE_OWNER = rf"{START}(?:in|of|on|from|inside)\s+(?:the\s+)?{_OWNER}{END}"
_SLOTS = (
    rf"{START}{_ROUTINE}{_CALLED}{_NAME}{END}",
    rf"{_NAME}\s+{_ROUTINE}{END}",
    rf"{START}{VERB}\s+(?:(?:the|my|our)\s+)?{_NAME}{END}",
    rf"{_NAME}\s+(?:in|from|of|inside)\s+(?:(?:the|file)\s+)*\x00",
)
"""Where a name is expected, surest first."""
_LOOKS_LIKE_CODE = re.compile(r"[\x01_.(:]|[a-z][A-Z]")
_PURPOSE = r"\x00.*?\b(?:to|so|by|without|goal)\b"
_NEVER_A_NAME = re.compile(rf"{VERB}|{KIND}|the|a|an|it|in|of|for|to|with|and|this", re.IGNORECASE)


@dataclass(frozen=True)
class Found:
    """A TARGET as `run` takes it, or what is missing for one."""

    target: str | None = None
    missing: str = ""
    choices: tuple[str, ...] = ()
    name: str | None = None
    file: str | None = None


@dataclass(frozen=True)
class _Place:
    path: str
    files: Sequence[str]
    """The files that it may stand for."""
    inside: str | int | None = None
    is_folder: bool = False


@dataclass(frozen=True)
class _Mention:
    name: str
    span: Span
    is_sure: bool
    """If nothing has that name, it is a mistake to report, and no other word is tried."""


def take_target(sentence: Sentence, workspace: Workspace, hints: Mapping[str, str]) -> Found:
    place = _take_place(sentence, workspace)
    if place and place.is_folder and workspace.is_task(place.path):
        return Found(place.path)
    inside = place.inside if place else None
    if inside is None and (line := sentence.find(_LINE)):
        sentence.place(line.span())
        inside = int(line[1])
    if isinstance(inside, int):
        return _at_line(place, inside)
    files = place.files if place else workspace.sources()
    if inside:
        return _named(inside, place, workspace.names(files, [inside]))
    mentions = list(_mentions(sentence, hints.get("name")))
    known = workspace.names(files, [one.name for one in mentions]) if mentions else []
    if name := _take_name(sentence, mentions, known):
        return _named(name, place, known)
    return _unnamed(sentence, place, workspace)


def _take_place(sentence: Sentence, workspace: Workspace) -> _Place | None:
    """The first path that exists, else the first word that looks like a source file's."""
    words = [word.span() for word in sentence.find_all(START + f"(?:{_WORD})")]
    runs = [
        (start, end)
        for at, (start, _) in enumerate(words)
        for _, end in reversed(words[at : at + _MOST_WORDS_IN_A_PATH])
        if PLACED not in sentence.mask[start:end]
    ]
    found = [(span, place) for span in runs if (place := _place_at(sentence, span, workspace))]
    # A folder only narrows the search, so a file says more.
    found.sort(key=lambda pair: pair[1].is_folder and not workspace.is_task(pair[1].path))
    for span in words:
        path, inside = _split(sentence.words(span))
        if PurePosixPath(path).suffix in SUFFIXES or re.search(r"/.*\.\w+$", path):
            is_first = not found or found[0][1].is_folder or span[1] <= found[0][0][0]
            if is_first:  # A later file must not stand in for one that was mistyped.
                found.insert(0, (span, _Place(path, [path], inside)))
            break
    if not found:
        return None
    sentence.place(found[0][0])
    return found[0][1]


def _split(spec: str) -> tuple[str, str | int | None]:
    parts = _SPEC.fullmatch(spec)
    if not parts:
        return spec, None
    name = parts[2] or parts[4]
    return parts[1], int(parts[3]) if parts[3] else name and name.replace("::", ".")


def _place_at(sentence: Sentence, span: Span, workspace: Workspace) -> _Place | None:
    path, inside = _split(sentence.words(span))
    if path and workspace.is_folder(path):
        is_scope = "/" in path or re.search(r"\b(?:in|under) $", sentence.mask[: span[0]])
        if workspace.is_task(path) or is_scope:
            return _Place(path.rstrip("/") or "/", workspace.sources(path), is_folder=True)
    elif workspace.is_file(path) and not is_ordinary(path):
        return _Place(path, [path], inside)
    elif re.search(r"\.\w+$", path) and (files := workspace.ending_in(path)):
        return _Place(path, files, inside)
    return None


def _name_at(sentence: Sentence, span: Span) -> str | None:
    name = sentence.words(span).strip()
    if not re.fullmatch(_IDENTIFIER, name):
        return None
    return re.sub("::|#", ".", name.removesuffix("()"))


def _mentions(sentence: Sentence, hint: str | None) -> Iterator[_Mention]:
    """The words that may name the target, likeliest first."""
    if hint and (span := sentence.locate(hint)) and (name := _name_at(sentence, span)):
        yield _Mention(name, span, is_sure=False)
    purpose = sentence.find(_PURPOSE)
    for pattern in (*_SLOTS, rf"{_NAME}(?:['\u2019]s)?{END}"):
        for match in sentence.find_all(pattern):
            word, span = match["name"], match.span("name")
            name = _name_at(sentence, span)
            if not name or _NEVER_A_NAME.fullmatch(word) or (purpose and span[0] > purpose.end()):
                continue
            is_code = bool(_LOOKS_LIKE_CODE.search(word))
            if pattern in _SLOTS or is_code or not is_ordinary(word):
                is_expected = pattern in _SLOTS and not is_ordinary(word)
                yield _Mention(name, span, is_code or is_expected)


def _fitting(name: str, known: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """As `run` finds a name, and failing that in any case of letters."""
    exact = [one for one in known if f".{one[1]}".endswith(f".{name}")]
    shadowed = {file for file, each in exact if each == name}
    return [one for one in exact if one[1] == name or one[0] not in shadowed] or [
        one for one in known if f".{one[1]}".casefold().endswith(f".{name}".casefold())
    ]


def _take_name(
    sentence: Sentence, mentions: Sequence[_Mention], known: Sequence[tuple[str, str]]
) -> str | None:
    owner = _owner(sentence, known)
    members = [one for one in mentions if not owner or one.span[0] not in range(*owner.span)]
    sure = next((one for one in members if one.is_sure), None)
    # A plain word in the right place yields to a defined name in as good a place, or next to it.
    chosen = next(
        (
            one
            for one in members
            if _fitting(one.name, known)
            and (not sure or _may_replace(one, sure, members, sentence, known))
        ),
        sure,
    )
    for one in filter(None, (owner, chosen)):
        sentence.place(one.span)
    if owner and chosen:
        is_qualified = chosen.name.startswith(f"{owner.name}.")
        return chosen.name if is_qualified else f"{owner.name}.{chosen.name}"
    return next((one.name for one in (chosen, owner) if one), None)


def _may_replace(
    one: _Mention,
    sure: _Mention,
    order: Sequence[_Mention],
    sentence: Sentence,
    known: Sequence[tuple[str, str]],
) -> bool:
    """Whether `sure` is only English, as "hot" is in "evolve the hot loop of parse"."""
    if order.index(one) <= order.index(sure):
        return True
    if _LOOKS_LIKE_CODE.search(sentence.mask[slice(*sure.span)]):
        return False
    if difflib.get_close_matches(sure.name, [name.rpartition(".")[2] for _, name in known]):
        return False
    between = sentence.mask[sure.span[1] : one.span[0]]
    return one.is_sure or bool(re.fullmatch(r"(?:[\w ]* (?:in|of))? ", between))


def _owner(sentence: Sentence, known: Sequence[tuple[str, str]]) -> _Mention | None:
    """The class that the sentence names. Without the word "class", one with members."""
    parents = {part for _, name in known for part in name.split(".")[:-1]}
    for pattern in (*_OWNERS, _LOOSE_OWNER):
        for match in sentence.find_all(pattern):
            name = _name_at(sentence, match.span("owner"))
            is_said = _TYPE in pattern and not is_filler(match["owner"])
            if name and (name in parents or (is_said and not _NEVER_A_NAME.fullmatch(name))):
                end = match.end() if match[0][-2:-1] in "'\u2019" else match.end("owner")
                return _Mention(name, (match.start("owner"), end), is_sure=True)
    return None


def _at_line(place: _Place | None, line: int) -> Found:
    if not place or place.is_folder:
        return Found(missing=f"the file that line {line} is in", name=f"line {line}")
    return _one_of([f"{file}:{line}" for file in place.files], f"which {place.path} is meant")


def _named(name: str, place: _Place | None, known: Sequence[tuple[str, str]]) -> Found:
    matches = [f"{file}::{each}" for file, each in _fitting(name, known)]
    if matches:
        return _one_of(matches, f"which {name} is meant")
    if place and len(place.files) == 1 and not place.is_folder:
        return Found(f"{place.files[0]}::{name}")  # To be refused as by `run`, with near names.
    where = place.path if place else "the workspace"
    return Found(missing=f"the file that defines {name} (none in {where} does)", name=name)


def _unnamed(sentence: Sentence, place: _Place | None, workspace: Workspace) -> Found:
    if not place and workspace.is_task(".") and sentence.find(r"\b(?:task|folder|here|this)\b"):
        return Found(".")
    if not place or place.is_folder:
        return Found(missing="the function to evolve, and its file")
    if len(place.files) == 1 and (
        not workspace.is_file(place.files[0]) or workspace.is_marked(place.files[0])
    ):
        return Found(place.files[0])
    choices = tuple(f"{file}::{name}" for file, name in workspace.names(place.files))
    if len(choices) == 1:
        return Found(choices[0])
    missing = f"the function or class to evolve in {place.path}"
    return Found(missing=missing, choices=choices, file=place.path)


def _one_of(targets: Sequence[str], missing: str) -> Found:
    return Found(missing=missing, choices=tuple(targets)) if targets[1:] else Found(targets[0])
