"""Turns a model's reply, in whichever form it came, into a whole candidate file."""

import re
from dataclasses import dataclass

from evolve_lsp.core import limits
from evolve_lsp.core.errors import Discard
from evolve_lsp.core.privacy.placeholders import check_unmasked
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, encode, one_line
from evolve_lsp.propose import fences, text_replies
from evolve_lsp.propose.byte_escapes import check_no_byte_replaced, unescaped
from evolve_lsp.propose.patches import REPLACE, SEARCH, apply_patches, read_patches
from evolve_lsp.syntax import fragments
from evolve_lsp.syntax.filling import check_only_open_lines_differ
from evolve_lsp.syntax.notes import invalid
from evolve_lsp.syntax.splice import excerpt, fingerprint, splice

_THINKING = re.compile(r"\s*<(think|thinking|reasoning)>")
_END_OF_THINKING = re.compile(r"^</think>[ \t]*$", re.MULTILINE)
_SUMMARY = re.compile(r"[\s#>*_-]*summary[*_]*(?::[*_]*|\s*$)(.*)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")
_PLEASANTRY = re.compile(
    r"(?:here|sure|certainly|of course|okay|ok|below|let me|i hope|hope|great)\b", re.IGNORECASE
)
_ABOUT_MASKS = "Keep a numbered mask exactly as it is, and refer to any other value by its name."
_CLOSERS_TRIED = 20
_VERSIONS_TRIED = 4


@dataclass(frozen=True)
class ParsedReply:
    """The whole file that a reply makes, and what the reply says of it."""

    text: bytes
    summary: str


def read_reply(reply: str, original: bytes, target: Target, parent: bytes) -> ParsedReply:
    """Reads a reply. Raises `Discard`, with a note that tells the model what to send instead."""
    rows = unescaped(answer_in(reply, target, parent), original).split("\n")
    if target.kind == "block":
        return _read_lines(rows, original, target, parent)
    prose, blocks = split_fences(rows, target)
    loose, fenced = "\n".join(prose), ["\n".join(block.rows) for block in blocks]
    if has_patches(prose, blocks, target):
        code = apply_patches(read_patches(rows), original, target, parent)
        return _parsed(splice(original, target, code, parent), prose, parent, target)
    codes = ["\n".join(each.rows) for each in blocks if fragments.is_fence_name(each.label, target)]
    versions = fragments.versions(codes, target) or fragments.versions(fenced, target)
    if not versions:
        code = fragments.without_prose(loose, target)
        versions = fragments.versions([code, *codes], target)
        taken = set(code.split("\n"))
        prose = [row for row in prose if row not in taken]
    if not versions:
        raise invalid(
            f"The reply has no code that defines {target.name}. "
            "Send all of it in one code fence, under the same name."
        )
    # A small model may put its summary in a comment, at the top of the code.
    prose += [block.rows[0] for block in blocks if _SUMMARY.match(block.rows[0])]
    return _parsed(_last_rewrite(versions, original, target, parent), prose, parent, target)


def _read_lines(rows: list[str], original: bytes, target: Target, parent: bytes) -> ParsedReply:
    """Reads the reply for lines of text, where no grammar tells the answer from the chatter."""
    shown = excerpt(original, target, parent)
    if text_replies.is_patch(rows, shown):
        code = apply_patches(read_patches(rows, decode(parent)), original, target, parent)
        prose = [row for row in rows if not fences.OPENING_FENCE.match(row)]
        text = splice(original, target, code, parent)
        check_only_open_lines_differ(parent, encode(code), target.name)
        return _parsed(text, prose, parent, target)
    versions, prose = text_replies.versions_in(rows, shown, target)
    return _parsed(_last_rewrite(versions, original, target, parent), prose, parent, target)


def without_thinking(reply: str) -> str:
    """The reply without the thinking that opens it, unless that thinking never ends."""
    while (thinking := _THINKING.match(reply)) and (closer := f"</{thinking[1]}>") in reply:
        reply = reply.partition(closer)[2]
    return reply


def answer_in(reply: str, target: Target, parent: bytes) -> str:
    """The reply with LF line ends, and without the thinking that leads up to it."""
    try:
        size = len(encode(reply))
    except UnicodeEncodeError:
        raise invalid("The reply holds a lone surrogate. Write it as an escape.") from None
    if size > limits.REPLY_BYTES:
        megabytes = limits.REPLY_BYTES // limits.MB
        raise invalid(f"The reply is over {megabytes} MB. Send only what changes.")
    text = without_thinking(re.sub(r"\r\n?", "\n", reply.removeprefix("\ufeff")))
    if _THINKING.match(text):
        raise invalid("The reply was cut off before its answer. Think more briefly.")
    if target.kind == "block" and b"</think>" in parent:  # A prompt may speak of the tag.
        return text
    # Some servers put the opening tag in the prompt.
    end = _END_OF_THINKING.search(text)
    if end and text.count("\n", 0, end.start()) not in fragments.string_rows(text, target):
        start = text.find("<think>", 0, end.start())
        return text[: max(start, 0)] + text[end.end() :]
    return text


def split_fences(rows: list[str], target: Target) -> tuple[list[str], list[fences.FencedBlock]]:
    """The rows outside fences, and the fenced blocks."""
    prose: list[str] = []
    blocks: list[fences.FencedBlock] = []
    in_string = fragments.string_rows("\n".join(rows), target)
    index = 0
    while index < len(rows):
        fence = fences.OPENING_FENCE.match(rows[index])
        # Code without a fence may have one in a docstring.
        if fence is None or (index in in_string and fence["lead"] and not blocks):
            prose.append(rows[index])
            index += 1
            continue
        if not any(row.strip() for row in rows[index + 1 :]) and not fence["info"].strip():
            break
        if len(blocks) == fences.MOST_FENCES:
            raise fences.too_many_fences_error()
        lead = fence["lead"]
        body = _fenced(rows[index + 1 :], fence["mark"], target)
        index += len(body) + 1
        margin = "" if lead.strip() else lead
        label = re.match(r"\s*(\w*)", fence["info"])
        code = [row.removeprefix(margin) for row in body]
        blocks.append(fences.FencedBlock(label[1] if label else "", code))
        prose += [lead, ""]
    return prose, blocks


def _fenced(rows: list[str], mark: str, target: Target) -> list[str]:
    """The rows of a block, and last of all what stands before its closing fence."""
    first = None
    tried = 0
    for index, row in enumerate(rows):
        if not row.rstrip().endswith(mark):
            continue
        before = row.rstrip().rstrip(mark[0])
        if before.strip() and (mark[0] != "`" or "`" in before or "#" in before):
            continue
        body = [*rows[:index], before]
        # A patch may hold just one end of a string.
        ends_patch = index and REPLACE.match(rows[index - 1])
        if ends_patch or index not in fragments.string_rows("\n".join(body), target):
            return body
        first, tried = first or body, tried + 1
        if tried == _CLOSERS_TRIED:
            break
    if first is None:
        raise fences.cut_off_error()
    return first


def has_patches(prose: list[str], blocks: list[fences.FencedBlock], target: Target) -> bool:
    texts = ("\n".join(rows) for rows in (prose, *(block.rows for block in blocks)))
    return any(_has_patch(text, target) for text in texts)


def _has_patch(text: str, target: Target) -> bool:
    markers = {index for index, row in enumerate(text.split("\n")) if SEARCH.match(row)}
    return bool(markers and markers - fragments.string_rows(text, target))


def _last_rewrite(versions: list[str], original: bytes, target: Target, parent: bytes) -> bytes:
    """The file from the last sound and new version, where a reply has a before and an after."""
    if len(versions) == 1:
        return splice(original, target, versions[0], parent)
    known = {fingerprint(original, target), fingerprint(parent, target)}
    refusals = []
    for code in reversed(versions[-_VERSIONS_TRIED:]):
        try:
            text = splice(original, target, code, parent)
        except Discard as refusal:
            refusals.append(refusal)
            continue
        if fingerprint(text, target) not in known:
            return text
    if refusals:
        raise refusals[0]
    return parent


def check_text(path: str, text: bytes, parent: bytes) -> None:
    """Refuses a file into which a reply has copied what stood for a byte or a secret."""
    check_no_byte_replaced(path, text, parent)
    check_unmasked(text, parent, _ABOUT_MASKS)


def _parsed(text: bytes, prose: list[str], parent: bytes, target: Target) -> ParsedReply:
    """Checks a candidate and finds its summary, which for bare code is its longest new line."""
    check_text(target.path, text, parent)
    if summary := summary_in(prose):
        return ParsedReply(text, summary)
    known = {row.strip() for row in parent.splitlines()}
    new = [row for row in map(bytes.strip, text.splitlines()) if row and row not in known]
    example = f", with `{decode(max(new, key=len))}`" if new else ""
    name = target.path if target.kind == "block" else target.name
    return ParsedReply(text, one_line(f"Rewrote {name}{example}"))


def summary_in(prose: list[str]) -> str | None:
    rows = _outside_patches(prose)
    for index, row in enumerate(rows):
        if labelled := _SUMMARY.match(row):
            following = (each.strip(" *-") for each in [labelled[1], *rows[index + 1 :]])
            if text := next(filter(None, following), None):
                return one_line(text)
    text = "\n".join("" if row.lstrip().startswith("#") else row for row in rows)
    for paragraph in re.split(r"\n\s*\n|\n(?=\s*(?:[-*]|\d+\.) )", text):
        plain = re.sub(r"^(?:[-*]|\d+\.) |\*\*", "", " ".join(paragraph.split()))
        for sentence in _SENTENCE_END.split(plain):
            if sentence.count(" ") >= 2 and not _PLEASANTRY.match(sentence):
                return one_line(sentence.rstrip(":"))
    return None


def _outside_patches(rows: list[str]) -> list[str]:
    kept, inside = [], False
    for row in rows:
        inside = inside or bool(SEARCH.match(row))
        kept.append("" if inside else row)
        inside = inside and not REPLACE.match(row)
    return kept
