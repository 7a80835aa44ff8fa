import pytest

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.errors import BadInput, Discard
from evolve_lsp.core.iterations import Move, Operator
from evolve_lsp.core.measurements import Baseline, Metric
from evolve_lsp.core.protocols import ProposalRequest, SearchProgress
from evolve_lsp.core.source import Source
from evolve_lsp.propose.arms import RulesArm
from evolve_lsp.propose.replies import read_reply
from evolve_lsp.syntax.markers import marked_target
from evolve_lsp.syntax.splice import excerpt, rebase, splice, verbatim
from tests import support
from tests.support.stand_in import StandIn, fenced

START, END = "-- EVOLVE-BLOCK-START\n", "-- EVOLVE-BLOCK-END\n"
ONE = f"local t\n  {START}  a = 1\n  b = 2\n  {END}return t\n"
TWO = f"top\n{START}a = 1\n{END}between\n{START}b = 2\n{END}bottom"


def spliced(file, code):
    return splice(file.encode(), marked_target("a.lua", file.encode()), code).decode()


@pytest.mark.parametrize("form", ["# %s", "/* %s */", "<!-- %s -->", "REM %s", "\t;; %s", "%s"])
def test_markers_are_found_in_any_comment(form):
    text = f"x\n{form % 'EVOLVE-BLOCK-START'}\ny\n{form % 'EVOLVE-BLOCK-END'}".encode()
    assert marked_target("a", text).lines == (2, 4)


def test_a_marker_that_is_only_spoken_of_is_none():
    assert marked_target("a", b'# Put EVOLVE-BLOCK-START here\n"EVOLVE-BLOCK-END",\n') is None


@pytest.mark.parametrize(("text", "line"), [(f"x\n{START}", 2), (END, 1), (START * 2 + END, 2)])
def test_unbalanced_markers_name_the_line(text, line):
    with pytest.raises(BadInput, match=f"a.lua:{line}"):
        marked_target("a.lua", text.encode())


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("file", "code"),
    [
        (ONE, "a = 9\nb = 2"),
        (ONE, f"{START}  a = 9\n  b = 2\n{END}"),
        (ONE, ONE.replace("a = 1", "a = 9")),
        (TWO, f"{START}a = 9\n{END}{START}b = 2\n{END}"),
    ],
)
def test_only_the_blocks_change(file, code, end):
    file = file.replace("\n", end)
    assert spliced(file, code) == file.replace("a = 1", "a = 9")


@pytest.mark.parametrize(
    ("file", "code"),
    [
        (ONE, ONE.replace("return t", "return 0")),
        (ONE, f"{START}a = 9\n{END}{START}{END}"),
        (ONE, f"a = 9\n{END}"),
        (ONE, "a = 9 -- EVOLVE-BLOCK-END"),
        (TWO, "a = 9"),
    ],
)
def test_a_reply_cannot_reach_outside_or_forge_a_marker(file, code):
    with pytest.raises(Discard):
        spliced(file, code)


def test_a_rewrite_to_check_may_be_the_only_blocks_lines_alone():
    target = marked_target("a.lua", ONE.encode())
    new = verbatim(ONE.encode(), target, b"  a = 9\n  b = 2\n")
    assert new.decode() == ONE.replace("a = 1", "a = 9")
    with pytest.raises(Discard):
        verbatim(ONE.encode(), target, b"  a = 9\n", is_file=True)
    with pytest.raises(Discard):
        verbatim(ONE.encode(), target, b"local t\n  a = 9\nreturn 0\n")


def test_a_patch_applies_and_follows_the_block_as_the_file_is_edited():
    original = TWO.encode()
    target = marked_target("a.lua", original)
    patch = "<<<<<<< SEARCH\nb = 2\n=======\nb = 3\n>>>>>>> REPLACE"
    candidate = read_reply(patch, original, target, original).text
    assert splice(original, target, excerpt(original, target, candidate)) == candidate
    later = rebase(original, target, candidate, b"new\n" + original)
    assert later == b"new\n" + original.replace(b"b = 2", b"b = 3")


@pytest.mark.parametrize(
    ("search", "replace"),
    [
        (f"{END}between\n", f"between\nq = 4\n{END}"),
        (f"between\n{START}", f"{START}q = 4\nbetween\n"),
        (f"a = 1\n{END}between\n", f"a = 9\n{END}"),
        (f"b = 2\n{END}bottom\n", f"b = 9\n{END}"),
    ],
)
def test_a_patch_cannot_move_a_marker_or_remove_a_fixed_line(search, replace):
    original = TWO.encode()
    patch = f"<<<<<<< SEARCH\n{search}=======\n{replace}>>>>>>> REPLACE"
    with pytest.raises(Discard) as refusal:
        read_reply(patch, original, marked_target("a.lua", original), original)
    assert refusal.value.reason == "invalid"


@pytest.mark.parametrize(
    ("file", "code"),
    [
        (TWO, TWO.replace(f"{END}between\n", f"between\nq = 4\n{END}")),
        (TWO, f"{START}a = 1\nbetween\nq = 4\n{END}{START}b = 2\n{END}"),
        (ONE, f"local t\n{START}a = 1\nreturn t\nq = 4\n{END}"),
    ],
)
def test_a_new_text_cannot_move_a_marker(file, code):
    with pytest.raises(Discard, match="moves a marker"):
        spliced(file, code)


def test_a_block_may_gain_a_line_that_is_like_a_fixed_one():
    block = f"  {START}  if t then\n  return t\n  end\n  {END}"
    assert spliced(ONE, block) == f"local t\n{block}return t\n"


@pytest.mark.evidence
def test_an_unsupported_file_is_evolved_through_markers(tmp_path):
    root = support.write(tmp_path, {"a.lua": "a = 1\n", "evolve.toml": ""})
    done = support.evolve(root, "run", "a.lua::f")
    assert done.returncode == 2
    assert "EVOLVE-BLOCK-START" in done.stderr

    support.write(root, {"a.lua": ONE})
    flags = ["--test", "grep -q 'b = 2' a.lua", "--eval", "grep 'a =' a.lua", "--iterations", 2]
    with StandIn(fenced("a = 9\n"), fenced("a = 5\nb = 2\n")) as model:
        flags += ["--model", "anthropic:haiku", "--jobs", 1, "--apply"]
        run = support.evolve_json(root, "run", "a.lua", *flags, env=model.env)
    assert [each["reason"] for each in run["iterations"]] == ["tests", None]
    assert (root / "a.lua").read_text() == ONE.replace("a = 1", "a = 5")
    assert support.evolve(root, "report").returncode == 0


async def test_the_rules_take_only_steps_that_stay_inside_a_python_block():
    start, end = START.replace("--", "#"), END.replace("--", "#")
    slow = (
        "def joined(n):\n    text = ''\n    for i in range(n):\n"
        "        text += str(i)\n    return text\n"
    )
    fixed = slow.replace("joined", "fixed")
    original = f"{fixed}\n{start}{slow}{end}".encode()
    target = marked_target("a.py", original)
    assert RulesArm.suits(target)
    assert not RulesArm.suits(marked_target("a.lua", original))
    progress = SearchProgress(Baseline(Metric.EVAL, 0, "", ""), [], [], lambda _: ChangeSet(), [])
    reply = await RulesArm(Scope.of(target, Source(original))).propose(
        ProposalRequest(Move(Operator.FULL, 0), progress)
    )
    above, inside = read_reply(reply.answer.text, original, target, original).text.split(b"-START")
    assert above.startswith(fixed.encode())
    assert b".join(" in inside
