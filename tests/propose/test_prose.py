"""Prompts, replies and novelty for a text, and for a task folder's program."""

import re
import textwrap
from pathlib import Path

import pytest

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.errors import Discard, Reason
from evolve_lsp.core.iterations import Iteration, Move, Operator, Topic
from evolve_lsp.core.measurements import Baseline, Metric, Score
from evolve_lsp.core.protocols import ProposalRequest, SearchProgress
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.propose.prompts import SIZES, Prompts, PromptSubject
from evolve_lsp.propose.proposer import CodeProposer
from evolve_lsp.propose.replies import read_reply
from evolve_lsp.search.novelty import Novelty
from evolve_lsp.search.options import SearchOptions
from evolve_lsp.search.ranking import ranked
from evolve_lsp.settings.model import Settings
from evolve_lsp.syntax.bounds import Bounds
from evolve_lsp.syntax.context import gather
from evolve_lsp.syntax.regions import prose_target, whole_target

FRONT = "---\nname: support  \ndescription: Answers customers\n---\n\n"
BODY = """\
# Support

Refund an order that is returned within 30 days, and ask
for the customer's receipt first.

Look the order up:

```bash
orders show ID
```

Answer in this form:

```
decision: refund
```

Escalation
=======

Pass legal threats to a manager.
"""
NEW = BODY.replace("30 days", "60 days")
START, END = "<!-- EVOLVE-BLOCK-START -->\n", "<!-- EVOLVE-BLOCK-END -->\n"
MARKED = f"{FRONT}Be polite.\n\n{START}{BODY}{END}\nSign with your name.\n"
SUMMARY = "Summary: Longer returns\n\n"


def read(reply, file=FRONT + BODY, target_in=prose_target, path="SKILL.md"):
    original = file.encode()
    return read_reply(reply, original, target_in(path, original), original)


def patch(search, replace):
    return f"<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE\n"


FORMS = {
    "longer fence": f"{SUMMARY}````md\n{NEW}````",
    "same fence": f"{SUMMARY}```markdown\n{NEW}```\n\nLet me know if that helps.",
    "bare fence": f"{SUMMARY}```\n{NEW}```",
    "tildes": f"{SUMMARY}~~~\n{NEW}~~~",
    "indented": SUMMARY + textwrap.indent(f"```md\n{NEW}```\n", "  "),
    "closed in a row": f"{SUMMARY}````md\n{NEW.rstrip()}````",
    "front matter": f"{SUMMARY}```md\n{FRONT}{NEW}```",
    "summary inside": f"```md\n{SUMMARY}{NEW}```",
    "before and after": f"{SUMMARY}Before:\n```md\n{BODY}```\nAfter:\n```md\n{NEW}```",
    "bare before and after": f"{SUMMARY}```\n{BODY}```\nbecomes\n```\n{NEW}```",
    "a command after": f"{SUMMARY}```md\n{NEW}```\n\nTry it:\n\n```\nagent run\n```",
    "a quote after": f"{SUMMARY}```md\n{NEW}```\nThe new rule:\n```md\nwithin 60 days\n```",
    "no fence": SUMMARY + NEW,
    "chatter": f"Sure! Here is the new text:\n\n{NEW}\nI changed the window.\n\n{SUMMARY}",
    "odd chatter": f"{SUMMARY}The notes point at returns.\n\n{NEW}\nHope this helps!",
    "rules": f"{SUMMARY}---\n\n{NEW}\n---\n\n**Changes made:**\n- The window is longer.",
    "no fence, front matter": f"{SUMMARY}Here's the full file:\n\n{FRONT}{NEW}",
    "thinking": f"<think>\n```\nhm\n</think>\n{SUMMARY}```md\n{NEW}```",
    "words": SUMMARY + patch("30 days", "60 days"),
    "fenced patch": f"{SUMMARY}```\n{patch('30 days', '60 days')}```",
}


@pytest.mark.parametrize("file", [FRONT + BODY, MARKED], ids=["body", "marked"])
@pytest.mark.parametrize("end", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_reply_changes_just_the_one_word(form, end, file):
    file = file.replace("\n", end)
    draft = read(FORMS[form], file)
    assert draft.text.decode() == file.replace("30 days", "60 days")
    assert draft.summary == "Longer returns"


@pytest.mark.parametrize("form", ["%s", "Here:\n%sBye.", "```md\n%s```", "```\n%s```"])
@pytest.mark.parametrize("text", [START + BODY + END, MARKED, re.sub("<!--.*\n", "", MARKED)])
def test_markers_and_fixed_lines_may_be_repeated_or_not(form, text):
    if "<!--" in text or "Bye" not in form:
        new = read(form % text.replace("30 days", "60 days"), MARKED).text.decode()
        assert new == MARKED.replace("30 days", "60 days")


@pytest.mark.parametrize("form", ["%s", "```md\n%s```", "```\n%s```"])
@pytest.mark.parametrize(
    "new",
    [
        BODY + "\nSign off with:\n\n```\nThe support team\n```\n",
        BODY + "\n1. Check:\n   ```\n   orders list\n   ```\n2. Reply.\n",
        BODY + "\n````md\n```json\n{}\n```\n````\n\nNever guess.\n",
        "# Helping\n\nWeigh each request on its merits, then run:\n\n```sh\nlog it\n```\n",
    ],
)
def test_new_fences_in_the_text_are_kept(form, new):
    assert read(SUMMARY + form % new).text.decode() == FRONT + new


@pytest.mark.parametrize("form", ["%s", "```\n%s```"])
def test_a_text_of_many_bare_fences(form):
    steps = (
        f"Step {n} takes the tool number {n} to part {n}:\n```\nrun {n}\n```\n" for n in range(6)
    )
    old = "# Steps\n\n" + "".join(steps)
    new = old.replace("Step 3 takes", "Step 3 never takes")
    assert read(form % new, old).text.decode() == new


@pytest.mark.parametrize(
    ("search", "replace", "old", "new"),
    [
        ("and ask for the customer\u2019s receipt", "with no receipt", None, None),
        ("Escalation\n=======\n\nPass", "Limits\n=======\n\nHand", None, None),
        ("```bash\norders show ID\n```", "```bash\norders get ID\n```\n\nRead it.", None, None),
        ("Pass legal threats to a manager.", "```\nescalate\n```", None, None),
        ("", "Be brief.", "manager.\n", "manager.\n\nBe brief.\n"),
        ("Support", "Help", None, None),
    ],
)
@pytest.mark.parametrize("file", [FRONT + BODY, MARKED], ids=["body", "marked"])
def test_edits_to_prose(file, search, replace, old, new):
    old = old or search.replace("ask for", "ask\nfor").replace("\u2019", "'")
    assert read(patch(search, replace), file).text.decode() == file.replace(old, new or replace)


@pytest.mark.parametrize(
    ("reply", "note"),
    [
        ("I can't help with that.", "no new text"),
        (f"{SUMMARY}I would make the window for returns longer.", "no new text"),
        (f"```md\n{NEW}", "cut off"),
        (f"````md\n{NEW}", "cut off"),
        ("```md\n# Support\n\nRefund in 60 days.\n\n[... rest unchanged ...]\n```", "left out"),
        ("```diff\n-within 30 days\n+within 60 days\n```", "is a diff"),
        (f"````\n{FRONT.replace('Answers', 'Helps')}{NEW}````", "front matter"),
        (patch("name: support", "name: help"), "fixed"),
        (patch("name: support", "name: support\ntools: all"), "front matter"),
        (f"````\n{START}{NEW}{END}````", "EVOLVE-BLOCK"),
    ],
)
def test_refusals(reply, note):
    with pytest.raises(Discard, match=note):
        read(reply)


@pytest.mark.parametrize("passage", [patch("old", "new"), "<think>\nyour plan\n</think>\n"])
def test_a_text_may_speak_of_the_forms_of_a_reply(passage):
    assert read(f"````\n{NEW}{passage}````", BODY + passage).text.decode() == NEW + passage


def test_a_program_is_told_from_the_blocks_round_it():
    program = "def pack(n):\n    return [0.1] * n\n"
    new = "import math\n\ndef pack(count):\n    radius = math.pi\n    yield radius\n"
    reply = f"```python\n{new}```\nRun:\n```bash\npython a.py\n```\nIt prints:\n```\n3.14\n```"
    assert read(reply, program, whole_target, "a.py").text.decode() == new


def is_novel(old, new):
    proposer = CodeProposer(
        [], None, Bounds(Scope.of(prose_target("a.md", old.encode()), Source(old.encode())))
    )
    first, second = (
        proposer.describe(ChangeSet({"a.md": text.encode()}), "") for text in (old, new)
    )
    novelty = Novelty(SearchOptions().novelty)
    novelty.add(0, first.fingerprint, first.sketch, is_sound=True)
    found = {"fingerprint": second.fingerprint, "sketch": second.sketch}
    return novelty.objection(Iteration(1, "m", Operator.FULL, 0, "", **found)) is None


LONG = "".join(f"Refund a follow-up order of kind {n} up to day 30. Then stop. " for n in range(40))


@pytest.mark.parametrize("lead", [("", ""), ("- ", "  "), ("> ", "> ")])
@pytest.mark.parametrize("text", [LONG.replace("kind 1 ", ""), "三十天内退货可以退款。" * 20])
def test_wrapping_is_nothing_new(text, lead):
    for width in range(20, 60):
        wrapped = textwrap.fill(text, width, initial_indent=lead[0], subsequent_indent=lead[1])
        assert not is_novel(lead[0] + text, wrapped)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (LONG, LONG.replace("day 30", "day 60", 1)),
        (LONG, LONG.replace("Then stop", "Then do not stop", 1)),
        (LONG, LONG.replace("stop", "STOP", 1)),
        ("- Refund.\n- Ask.\n", "- Ask.\n- Refund.\n"),
        ("- Refund.\n- Ask.\n", "- Refund.\n  - Ask.\n"),
        ("```\nif a:\n  b\n  c\n```\n", "```\nif a:\n  b\nc\n```\n"),
    ],
)
def test_one_word_or_a_new_structure_is_new(old, new):
    assert is_novel(old, new)


NOTE = "\n".join(f"{n} tasks: refused a return on day {n + 30} ```" + "!" * 40 for n in range(30))
BRIEFING = NOTE.replace("refused", "declined")


def all_prompts(file, target, metric, goal=Settings.goal, **facts):
    """By operator or topic, for a search with two kept iterations and a discard."""
    context = gather(Snapshot(Path(), {target.path: Source(file)}), target)
    prompts = Prompts(
        PromptSubject(Scope.of(target, Source(file)), goal, context, metric, **facts),
        SearchOptions(),
    )
    history = [
        Iteration(n, "m", Operator.FULL, 0, "A change", Score.exact(n), note=NOTE) for n in (1, 2)
    ]
    history.append(Iteration(3, "m", Operator.FULL, 0, "Bad", None, Reason.TIMEOUT, NOTE))
    baseline = Baseline(metric, 0, "", "", BRIEFING)
    progress = SearchProgress(baseline, history, [], lambda _: ChangeSet(), ranked(history))
    found = {topic: prompts.for_lesson(topic, progress, SIZES[0]) for topic in Topic}
    for turn, operator in enumerate([*Operator] * 2):
        move = Move(operator, 3 if operator is Operator.FIX else 1, 0, 2 * (turn == 2) or None)
        if operator is not Operator.CROSSOVER or move.mate:
            brief = ProposalRequest(move, progress, turn=turn)
            found[operator, turn] = prompts.for_rewrite(brief, SIZES[0])
    return [f"{one.system}\n{one.prefix}\n{one.request}" for one in found.values()]


@pytest.mark.parametrize("file", [FRONT + BODY, MARKED], ids=["body", "marked"])
def test_a_suites_prompts_quote_the_notes_in_full_and_never_speak_of_code(file):
    for prompt in all_prompts(file.encode(), prose_target("a.md", file.encode()), Metric.SUITE):
        assert f"````text\n{NOTE}\n````" in prompt
        assert f"````text\n{BRIEFING}\n````" in prompt
        assert "general fixes" in prompt
        assert ("EVOLVE-BLOCK" in prompt) == (file == MARKED)
        assert not re.search(r"code|speed|fast|efficien|\btests?\b|function|body-text", prompt)


def test_a_task_folders_prompts_have_its_description_and_feedback_and_no_tests():
    file, goal = b"RADII = [0.1]\n", "Pack circles.\n\nPerformance is the sum of the radii."
    for prompt in all_prompts(file, whole_target("a.py", file), Metric.EVAL, goal, is_task=True):
        assert f"# Goal\n\n{goal}\n" in prompt
        assert NOTE in prompt
        assert BRIEFING in prompt
        assert not re.search(r"speed|fast|time really|\btest|EVOLVE-BLOCK|whole-file", prompt)
