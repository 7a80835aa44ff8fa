"""The report, read as a browser and a code host would read it."""

import json
import math
import re
import shlex
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from evolve_lsp.app.present.markdown import inert
from evolve_lsp.app.present.report import lineage, plot, side_by_side, size_plot
from evolve_lsp.app.present.report.findings import gather
from evolve_lsp.core.changes import FileChange
from evolve_lsp.core.iterations import Iteration, Operator
from evolve_lsp.core.measurements import Metric, Score, SizePoint
from evolve_lsp.core.records import Decision
from evolve_lsp.core.source import Source
from evolve_lsp.store.repository import RunRepository
from evolve_lsp.syntax.outline import Outline
from tests import support
from tests.support import git
from tests.support.stand_in import StandIn, fenced

HOSTILE = (
    "</title><script>alert(1)</script> ![x](http://127.0.0.1/x) @someone #12 \x1b[31m {{ 7*7 }}"
)
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def first_run():
    return {}


@pytest.fixture
def project(first_run, tmp_path_factory, tmp_path):
    """1 is wrong, 2 is no candidate, 3 is the best, and 4 is kept."""
    if not first_run:
        root = support.make_project(tmp_path_factory.mktemp("reported"))
        git(root, "init"), git(root, "add", "."), git(root, "commit", "-m", "Start")
        best = support.FAST.replace("))\n", "))  # </td><img src=x> ```\n")
        with StandIn(
            fenced(support.BROKEN),
            "No idea.",
            fenced(best, HOSTILE),
            fenced(support.AS_SLOW, "Call list"),
        ) as model:
            flags = [*support.FLAGS, "--model", "haiku", "--iterations", 4, "--jobs", 1]
            support.evolve_json(root, "run", "lib.py::unique", *flags, env=model.env)
        first_run["root"] = root
    return shutil.copytree(first_run["root"], tmp_path / "project")


@pytest.fixture
def record(project):
    return RunRepository(project / ".evolve-output").newest()


def test_the_page_holds_the_whole_run_and_nothing_active(project, record):
    html = support.evolve(project, "report").stdout
    assert html == (record.folder / "report.html").read_text()
    page = Page(html)
    for words in (
        "score 0 up from -435",
        "python check.py passes.",
        "Not checked",
        "discarded: behaviour",
        "The rewrite returns",
        "has no code that defines unique",
        "return list(dict.fromkeys(items))  # </td><img src=x> ```",
        "$0.0008",
        HOSTILE.replace("\x1b", "\\x1b"),
    ):
        assert words in page.text
    names = [tag for tag, _ in page.tags]
    assert not {"script", "img", "link", "iframe"} & set(names)
    assert (names.count("svg"), names.count("details"), names.count("table")) == (2, 4, 4)
    anchors = {f"#{attributes['id']}" for _, attributes in page.tags if "id" in attributes}
    assert {attributes["href"] for _, attributes in page.tags if "href" in attributes} == anchors


@pytest.mark.evidence
def test_the_description_is_inert_and_its_command_reproduces_the_gain(project):
    support.evolve(project, "apply")
    git(project, "commit", "-am", "Speed up")
    text = support.evolve(project, "report", "--markdown").stdout
    page = Page(GITHUB.render(text))
    assert HOSTILE.replace("\x1b", "\\x1b") in page.text
    assert not {"script", "img", "a"} & {tag for tag, _ in page.tags}
    assert str(project) not in text
    fences = {token.info: token.content for token in GITHUB.parse(text) if token.type == "fence"}
    assert "-    result = []" in fences["diff"]
    _, *command = shlex.split(fences["sh"])
    assert "--against" in command
    assert support.evolve_json(project, *command)["verdict"] == "better"


@pytest.mark.evidence
def test_the_report_is_about_what_was_applied_even_if_that_is_not_the_best(project):
    assert support.evolve_json(project, "apply", "--iteration", 4)["applied_iteration"] == 4
    text = support.evolve(project, "report", "--markdown").stdout
    assert text.startswith("## `unique`: score -435 (unconfirmed)")
    assert ("+    result = list()" in text, "fromkeys" in text) == (True, False)
    assert "not the confirmed best" in support.evolve(project, "report").stdout


@pytest.mark.evidence
def test_without_git_the_command_names_the_saved_best(project):
    shutil.rmtree(project / ".git")
    text = support.evolve(project, "report", "--markdown").stdout
    _, *command = shlex.split(re.search("^evolve-lsp check .*", text, re.MULTILINE)[0])
    assert support.evolve_json(project, *command)["verdict"] == "better"


async def test_advice_on_the_set_up_is_not_listed_as_unchecked(project, record):
    advice, caveat = "To add a model, set a key.", "No tests were found."
    best = replace(record.best, measurement=replace(record.best.measurement, notes=(caveat,)))
    (project / "lib.py").write_text(support.AS_SLOW)
    gap = "Iteration 4 is partly untested."
    applied = replace(record, best=best, decision=Decision.APPLIED, applied=4)
    found = await gather(replace(applied, warnings=(advice, caveat, gap)))
    assert (found.change.number, found.warnings) == (4, [advice])
    assert {caveat, gap} < set(found.change.unchecked)


@pytest.mark.parametrize(
    ("settings", "file", "python"),
    [
        ({"arguments": {"python": "./env/python"}, "editor": {"python": "x"}}, "", "./env/python"),
        ({"selection": {"python": "HOME/envs/a/python"}}, "", "~/envs/a/python"),
        ({"selection": {"python": "pypy"}}, "python = 'python3'", None),
    ],
)
async def test_the_command_names_the_runs_interpreter(project, record, settings, file, python):
    (project / "evolve.toml").write_text(file)
    settings = json.loads(json.dumps(settings).replace("HOME", str(Path.home())))
    how = (await gather(replace(record, settings=settings))).reproduction
    assert dict(pairwise(shlex.split(how.after_applying))).get("--python") == python


async def test_the_command_leaves_out_a_models_workload_that_was_not_timed(record):
    files = {"workload.py": "def make_inputs(rng, size): 1 / 0", "workload.txt": "1 ms, scaled up"}
    support.write(record.folder / "context", files)
    assert "--workload" not in (await gather(record)).reproduction.after_applying


def test_a_failed_run_has_a_report_that_offers_nothing(tmp_path):
    root = support.make_project(tmp_path, {"check.py": "raise SystemExit('no <b>tests</b>')"})
    support.evolve(root, "run", "lib.py::unique", *support.FLAGS)
    page = support.evolve(root, "report").stdout
    description = GITHUB.render(support.evolve(root, "report", "--markdown").stdout)
    for text in (Page(page).text, Page(description).text):
        assert "no <b>tests</b>" in text
        assert "offered" in text


def test_the_output_file_is_never_the_source(project):
    written = support.evolve_json(project, "report", "-o", "out.html")
    assert written["file"] == str(project / "out.html")
    assert (project / "out.html").read_text().startswith("<!doctype html>")
    for bad in ("lib.py", "missing/out.html"):
        assert support.evolve(project, "report", "-o", bad).returncode == 2
    assert (project / "lib.py").read_text() == support.SLOW


@given(st.lists(st.sampled_from([*"`*_[]()<>#@|~&$\\!-+=.:1a ", "://", "www."])).map("".join))
@example("`a`@b")
def test_any_text_renders_as_one_plain_line(text):
    [inline] = [token for token in GITHUB.parse(f"- x {inert(text)}") if token.type == "inline"]
    assert {child.type for child in inline.children} <= {"text", "code_inline"}
    shown = "".join(child.content for child in inline.children)
    assert re.sub("[` ]", "", shown) == re.sub("[` ]", "", f"x{text}")
    prose = " ".join(child.content for child in inline.children if child.type == "text")
    assert not re.search(r"@\w|#\d|://|www\.", prose)


@pytest.mark.parametrize(
    "text", ["- a", "+ a", "# a", "> a", "1. a", "123) a", "===", "---", "~~~", "```"]
)
def test_no_text_starts_a_block_of_its_own(text):
    assert GITHUB.render(f"- {inert(text)}") == GITHUB.render("- X").replace(
        "X", text.replace(">", "&gt;")
    )


@pytest.mark.parametrize(
    ("metric", "values"),
    [
        (Metric.TIME, [1, 1]),
        (Metric.TIME, [1, 0.02, 40_000]),
        (Metric.EVAL, [0, 0]),
        (Metric.EVAL, [-435, 0, -1e-9]),
        (Metric.EVAL, [1e15, 1e15 + 1]),
        (Metric.EVAL, [-1.7e308, 1.7e308]),
        (Metric.EVAL, [5e-324, 0]),
    ],
)
def test_the_plot_fits_its_frame_and_puts_higher_scores_higher(record, metric, values):
    baseline, *scores = values
    iterations = tuple(
        Iteration(number, "rules", Operator.FULL, 0, "", Score.exact(score))
        for number, score in enumerate(scores, 1)
    )
    start = replace(record.baseline, metric=metric, score=baseline)
    drawn = plot.plot(replace(record, baseline=start, iterations=iterations, best=None))
    heights = [drawn.baseline, *(mark.y for mark in drawn.marks)]
    assert all(math.isfinite(y) and plot.TOP <= y <= plot.BOTTOM for y in heights)
    by_score = [y for _, y in sorted(zip(values, heights, strict=True))]
    assert by_score == sorted(heights, reverse=True)
    assert 2 <= len(drawn.rows) <= 12


@pytest.mark.parametrize("set_up", [0, 300])
def test_the_plot_of_sizes_fits_its_frame_and_marks_where_the_lines_cross(set_up):
    curve = [SizePoint(n, n * n * 1e-8, (set_up + 1) * n * 1e-8) for n in (10, 100, 1000, 10_000)]
    drawn = size_plot.size_plot(curve)
    for mark, point in zip(drawn.marks, curve, strict=True):
        assert plot.LEFT < mark.x < plot.RIGHT
        assert min(mark.original, mark.rewrite) >= plot.TOP
        assert max(mark.original, mark.rewrite) <= plot.BOTTOM
        assert (mark.original < mark.rewrite) == (point.gain > 1)
    if set_up:
        assert drawn.marks[1].x < drawn.break_even < drawn.marks[2].x
    else:
        assert drawn.break_even is None


def test_a_long_lineage_gives_each_iteration_its_own_place(record):
    parents = [*range(1500), 0, 7, 7]
    iterations = [Iteration(n, "rules", Operator.FULL, p, "") for n, p in enumerate(parents, 1)]
    tree = lineage.tree(replace(record, iterations=tuple(iterations), best=None))
    assert len(set(tree.places.values())) == len(parents) + 1
    assert all(tree.places[one.parent][0] < tree.places[one.number][0] for one in iterations)


def test_both_sides_of_a_diff_keep_their_text_and_line_numbers():
    body = "".join(f"    x{n} = {n}\r\n" for n in range(80))
    old = f'import os\r\n\r\n\r\ndef f():\r\n    """Doc\f\r\n{body}    """\r\n\treturn "é"'
    new = "import re\r\n" + old.replace("x40 = 40", "x40 = 41")
    [target] = Outline("a.py", old.replace("\treturn", "    return").encode()).named("f")
    hunks = side_by_side.hunks([target], FileChange("a.py", Source(old.encode()), new.encode()))
    assert [len(hunk) for hunk in hunks] == [4, 7]
    for row in (row for hunk in hunks for row in hunk):
        for cell, text in ((row.old, old), (row.new, new)):
            if cell:
                shown = cell.indent + "".join(words for words, _ in cell.spans)
                assert shown == text.split("\r\n")[cell.number - 1]
    assert ("41", "string differs") in hunks[1][3].new.spans
