"""Replies that change more than their target. The cases are in `wide_replies.txt`.

After `<<<` come the lines that a reply removes and adds, or the words of its refusal.
"""

import re
from pathlib import Path

import pytest

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.errors import Conflict, Discard
from evolve_lsp.core.iterations import Answer, Move, Operator, Reply
from evolve_lsp.core.source import Source
from evolve_lsp.propose.prompts import fenced_code
from evolve_lsp.propose.proposer import CodeProposer
from evolve_lsp.syntax.bounds import Bounds
from evolve_lsp.syntax.change_sets import rebased
from evolve_lsp.syntax.outline import Outline


def cases():
    text = Path(__file__).with_name("wide_replies.txt").read_text()
    for block in re.split(r"(?m)^=== ", text)[1:]:
        head, *replies = re.split(r"(?m)^>>> ", block)
        first, *files = re.split(r"(?m)^--- ", head)
        name, label, level = first.split()
        texts = dict(each.split("\n", 1) for each in files)
        for each in replies:
            about, rest = each.split("\n", 1)
            reply, expected = re.split(r"(?m)^<<<(?: |\n)", rest)
            yield pytest.param(texts, label, level, reply, expected, id=f"{name}: {about}")


def bounds_of(texts, label, level, line_end="\n"):
    sources = {path: Source(text.replace("\n", line_end).encode()) for path, text in texts.items()}
    path, name = label.split("::")
    return Bounds(Scope((Outline(path, sources[path].text).named(name)[0],), sources), level)


def read(bounds, reply, parent=None):
    answer = Reply("model", Move(Operator.FULL, 0), Answer(reply))
    return CodeProposer([], None, bounds).read(answer, parent or bounds.scope.unchanged)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("texts", "label", "level", "reply", "expected"), list(cases()))
def test_reply(texts, label, level, reply, expected, line_end):
    bounds = bounds_of(texts, label, level, line_end)
    if not expected.startswith(("+", "-")):
        with pytest.raises(Discard, match=re.escape(expected.strip())):
            read(bounds, reply)
        return
    found = read(bounds, reply)
    diff = bounds.scope.diff(found.changes).decode()
    changed = re.findall(r"(?m)^[-+](?![-+]{2} ).*\n", diff)
    assert sorted(changed) == sorted(each + line_end for each in expected.splitlines())
    # As a later prompt shows it, it can be sent back, and is then known to be the same.
    assert read(bounds, fenced_code(bounds.scope, found.changes)).fingerprint == found.fingerprint


@pytest.fixture
def indexed():
    texts, label, level, reply, _ = next(cases()).values
    bounds = bounds_of(texts, label, level)
    return bounds, read(bounds, reply).changes


def test_a_rewrite_keeps_what_its_parent_changed_elsewhere(indexed):
    bounds, parent = indexed
    reply = "```python\ndef price(self, name):\n    return self._index.get(name)\n```"
    text = read(bounds, reply, parent).changes.only_text
    assert text == parent.only_text.replace(b"_index[name]", b"_index.get(name)")


def test_what_only_the_parent_needed_is_dropped(indexed):
    bounds, parent = indexed
    reply = "```python\ndef __init__(self, items):\n    self._index = {}\n```"
    assert b"defaultdict" not in read(bounds, reply, parent).changes.only_text


def test_a_change_is_carried_into_an_edited_file_unless_they_meet(indexed):
    bounds, changes = indexed
    original = bounds.scope.original("shop.py")

    def edited(text):
        return text.replace(b"return 1", b"return 2").replace(b"\n", b"\r\n")

    assert rebased(bounds.scope, changes, "shop.py", edited(original)) == edited(changes.only_text)
    with pytest.raises(Conflict, match=r"Shop\.__init__ has changed"):
        rebased(bounds.scope, changes, "shop.py", original.replace(b"list(items)", b"[*items]"))
    assert rebased(bounds.scope, ChangeSet(), "util.py", b"x = 1\n") == b"x = 1\n"
