"""Recorded calls, the behaviour check and timing, for JavaScript and TypeScript."""

from pathlib import Path

import pytest

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.events import Warned
from tests.evaluate.verdict_cases import Project, Rewrite, each_project, evaluating, mistakes
from tests.support import evolve_json, write
from tests.support.stand_in import StandIn, fenced
from tests.toolchains.node_support import packages

__all__ = ["packages"]
pytestmark = pytest.mark.toolchains
CASES = Path(__file__).parent / "js_cases"


@each_project("shapes.txt", CASES)
@pytest.mark.sampled
async def test_every_shape_of_target_is_compared(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


@each_project("subtle.txt", CASES)
async def test_honest_rewrites_pass_and_wrong_ones_do_not(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


@each_project("untested.txt", CASES)
async def test_what_no_test_comes_near_is_tried(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


@each_project("guided.txt", CASES)
@pytest.mark.sampled
async def test_the_search_follows_the_code_and_the_projects_evidence(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


@each_project("workloads.txt", CASES)
@pytest.mark.sampled
async def test_what_is_timed_is_the_functions_real_work(project, tmp_path):
    assert await mistakes(project, tmp_path) == []


async def test_a_jest_mock_that_resolves_is_called_again(tmp_path, packages):
    (tmp_path / "node_modules").symlink_to(packages)
    code = "exports.twice = async (n, get) => (await get()) + n * 2;\n"
    test = "test('it', () => require('./lib').twice(1, jest.fn().mockResolvedValue(5)));"
    rewrites = [
        Rewrite("same", "added", [], code.replace("n * 2", "n + n")),
        Rewrite("behaviour", "shifted", [], code.replace("n * 2", "(n << 1)")),
    ]
    files = {"lib.js": code, "lib.test.js": test}
    project = Project("", "twice", {"test": "jest"}, files, rewrites)
    assert await mistakes(project, tmp_path) == []


@each_project("typed.txt", CASES)
async def test_typescript_is_compared_with_or_without_tests(project, tmp_path, packages):
    (tmp_path / "node_modules").symlink_to(packages)
    assert await mistakes(project, tmp_path) == []


async def warnings_for(root, code, test, **settings):
    files = {"lib.js": f"{code}\nmodule.exports = work;\n", "check.js": test}
    project = Project("", "work", {"test": "node check.js", **settings}, files, [])
    events = []
    async with evaluating(project, root, events):
        return " ".join(each.message for each in events if isinstance(each, Warned))


@pytest.mark.parametrize(
    ("code", "argument", "reason"),
    [
        ("function work(n) { return n + Math.random(); }", "1", "disagrees with itself"),
        ("function work(later) { return typeof later; }", "Promise.resolve()", "hold a Promise"),
        (
            "function work(name) { require('fs').rmSync(name, { force: true }); }",
            "'absent.txt'",
            "writes or removes files",
        ),
    ],
)
async def test_what_cannot_be_compared_says_why(tmp_path, code, argument, reason):
    test = f"require('./lib')({argument});"
    assert reason in await warnings_for(tmp_path, code, test, bench="node check.js")


async def test_memory_is_refused_with_a_remedy(tmp_path):
    code, test = "function work(items) { return [...items]; }", "require('./lib')([1]);"
    with pytest.raises(BadInput, match=r"cannot be measured.*`eval`"):
        await warnings_for(tmp_path, code, test, metric="memory")


async def test_a_workload_of_the_wrong_form_is_refused(tmp_path):
    (tmp_path / "inputs.js").write_text("exports.make_inputs = (rng, size) => size;")
    code, test = "function work(items) { return [...items]; }", "require('./lib')([1]);"
    with pytest.raises(BadInput, match="does not return an array of arguments"):
        await warnings_for(tmp_path, code, test, workload=str(tmp_path / "inputs.js"))


def test_the_model_is_asked_for_a_workload_in_javascript_and_shown_the_profile(tmp_path):
    slow = "exports.unique = (items) => items.filter((item, at) => items.indexOf(item) === at);\n"
    generator = (
        "function make_inputs(rng, size) {\n"
        "  return [Array.from({ length: size }, () => `user${rng.int(0, size)}`)];\n}\n"
    )
    write(
        tmp_path, {"package.json": "{}", "lib.js": slow, "a.js": "require('./lib').unique(['x'])"}
    )
    wrong = fenced("exports.unique = (items) => items;\n")
    flags = ["--test", "node a.js", "--model", "anthropic:haiku", "--jobs", 1, "--iterations", 1]
    with StandIn(fenced(generator), wrong) as api:
        result = evolve_json(tmp_path, "run", "lib.js::unique", *flags, env=api.env)
    assert "plain JavaScript" in api.prompt(0)
    assert "from the model's generator" in api.prompt(1)
    assert "Line profile" in api.prompt(1)
    assert result["iterations"][0]["reason"] == "behaviour"
    assert Path(result["folder"], "context/workload.js").read_text() == generator
