"""A counterexample's test is run for real, against the original and against the rewrite."""

import subprocess
import sys
from pathlib import Path

import pytest

from evolve_lsp.app import targets
from evolve_lsp.app.runs.plan import make_plan
from evolve_lsp.core.errors import Discard
from evolve_lsp.probes.driver.javascript.exports import export_of
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.syntax.splice import verbatim
from tests.evaluate.verdict_cases import read
from tests.support import write
from tests.support.evaluators import function_evaluator

CALLS_THE_TEST = "\n[test() for name, test in list(vars().items()) if name.startswith('test_')]"


def each_project():
    for project in read("printed_tests.txt", Path(__file__).parent):
        mark = pytest.mark.evidence if "lib.py" in project.files else pytest.mark.toolchains
        yield pytest.param(project, id=project.name, marks=mark)


def passes(folder, file, source, test):
    name, is_python = f"printed{Path(file).suffix}", file.endswith(".py")
    write(folder, {file: source, name: test + CALLS_THE_TEST * is_python})
    argv = [sys.executable, "-B", name] if is_python else ["node", name]
    return subprocess.run(argv, cwd=folder, capture_output=True).returncode == 0


def rewritten(plan, code):
    """Gives the whole file. `EDIT old => new` stands for the original with that one change."""
    if not code.startswith("EDIT "):
        return verbatim(plan.source.text, plan.target, code.encode())
    old, new = code.removeprefix("EDIT ").strip().encode().split(b" => ")
    assert old in plan.source.text
    return plan.source.text.replace(old, new)


@pytest.mark.parametrize("project", list(each_project()))
async def test_it_passes_on_the_original_and_fails_on_the_rewrite(project, tmp_path):
    file = next(name for name in project.files if name.startswith("lib."))
    marker = {"pyproject.toml": ""} if file == "lib.py" else {"package.json": "{}"}
    root = write(tmp_path / "project", {**marker, **project.files})
    snapshot, path, name = targets.snapshot_for(f"{file}::{project.target}", root)
    target = targets.find_target(snapshot, path, name)
    plan = make_plan(snapshot, target, RawSettings(project.settings))
    wrong = []
    async with function_evaluator(plan, lambda _: None) as evaluator:
        await evaluator.prepare()
        for rewrite in project.rewrites:
            text = rewritten(plan, rewrite.code)
            with pytest.raises(Discard) as raised:
                await evaluator.verify(text)
            note, test = raised.value.note, raised.value.test
            print(f"{rewrite.about}:\n{note}\n{test}")
            ends = [
                test and passes(tmp_path, file, each, test) for each in (plan.source.text, text)
            ]
            if ends != [True, False] or not all(each in f"{note}{test}" for each in rewrite.says):
                wrong.append(rewrite.about)
    assert wrong == []


@pytest.mark.parametrize(
    ("text", "export"),
    [
        ("export async function top() {}", "top"),
        ("const top = 1;\nexport { low, top };", "top"),
        ("export { low, top as highest };", "highest"),
        ("export default function top() {}", "default"),
        ("module.exports = top;", "default"),
        ("module.exports = {\n  low,\n  top,\n};", "top"),
        ("exports.highest = top;", "highest"),
        ("function top() {}\nexport const topmost = 1;", None),
    ],
)
def test_a_name_is_imported_as_its_file_exports_it(text, export):
    assert export_of("top", text) == export
