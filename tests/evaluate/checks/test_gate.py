"""Real candidates in real copies, judged by real test commands."""

import sysconfig
import venv
from contextlib import asynccontextmanager

import pytest

from evolve_lsp.app import targets
from evolve_lsp.app.runs.plan import make_plan
from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import BadInput, Discard, Reason
from evolve_lsp.core.events import Warned
from evolve_lsp.evaluate.checks import gate
from evolve_lsp.settings.raw_settings import RawSettings
from tests.support import BROKEN, CHECK, COMMANDS, FAST, SLOW, make_project, user_files, write
from tests.support.evaluators import function_evaluator

CAPPED = "\nunique = lambda items, whole=unique: whole(items)[:99]\n"
PYTEST_FILE = "from lib import unique\n\ndef test_it():\n    assert unique([1, 1]) == [1]\n"


@asynccontextmanager
async def prepared(root, path="lib.py", events=None, folder=None, **settings):
    snapshot, path, name = targets.snapshot_for(f"{path}::unique", root)
    target = targets.find_target(snapshot, path, name)
    plan = make_plan(snapshot, target, RawSettings(COMMANDS | {"allow_change": True} | settings))
    emit = ([] if events is None else events).append
    async with function_evaluator(plan, emit, folder) as evaluator:
        await evaluator.prepare()
        yield evaluator


async def discard_of(evaluator, code):
    with pytest.raises(Discard) as caught:
        await evaluator.evaluate(code.encode())
    return caught.value


def starting_with(line):
    return FAST.replace("    return", f"    {line}\n    return")


@pytest.mark.evidence
async def test_each_bad_candidate_costs_only_itself(tmp_path):
    helper = "from unittest import SkipTest as Skip\n"
    root = make_project(tmp_path, {"test_lib.py": PYTEST_FILE, "check_lib.py": helper})
    before = user_files(root)
    async with prepared(root, test=None) as evaluator:
        wrong = await discard_of(evaluator, BROKEN)
        assert wrong.reason is Reason.TESTS
        assert "assert [1, 1] == [1]" in wrong.note
        for line, reason, words in [
            ("nonlocal nothing", Reason.INVALID, "does not compile"),
            ("import requests", Reason.INVALID, "requests"),
            ("import check_lib; raise check_lib.Skip", Reason.TESTS, "0 of the 1"),
            ("while len(items) > 9: print('x' * 99999)", Reason.SCORE, "printed more"),
            ("hog = [b'x' * 2**26 for _ in range(99)]", Reason.TESTS, "memory"),
        ]:
            discard = await discard_of(evaluator, starting_with(line))
            assert (discard.reason, words in discard.note) == (reason, True), discard.note
        confirmed = await evaluator.confirm(FAST.encode())
    assert (confirmed.score.value, confirmed.baseline_score, confirmed.is_gain) == (0, -435, True)
    assert user_files(root) == before


@pytest.mark.evidence
async def test_an_endless_candidate_is_a_timeout(tmp_path):
    async with prepared(make_project(tmp_path), timeout=3) as evaluator:
        discard = await discard_of(evaluator, starting_with("while True: pass"))
    assert discard.reason is Reason.TIMEOUT


@pytest.mark.evidence
async def test_candidates_of_one_size_do_not_share_bytecode(tmp_path):
    async with prepared(make_project(tmp_path)) as evaluator:
        for _ in range(3):
            await evaluator.evaluate(FAST.encode())
            wrong = BROKEN.rstrip().ljust(len(FAST) - 1) + "\n"
            assert (await discard_of(evaluator, wrong)).reason is Reason.TESTS


async def test_what_tests_write_does_not_reach_the_next_run_or_the_user(tmp_path):
    root = make_project(tmp_path, {"check.py": CHECK + "open('output', 'x')"})
    async with prepared(root, test=f"cd {root} && python check.py") as evaluator:
        assert (await evaluator.confirm(FAST.encode())).is_gain
    assert not (root / "output").exists()


def installed(root, how):
    """A src layout, in a virtual environment of its own."""
    make_project(root)
    (root / "src").mkdir()
    (root / "lib.py").rename(root / "src/lib.py")
    venv.create(root / ".venv", symlinks=True)
    site = sysconfig.get_path("purelib", vars={"base": str(root / ".venv")})
    finder = f"""
import importlib.util, sys
class Finder:
    def find_spec(name, path=None, target=None):
        if name == "lib":
            return importlib.util.spec_from_file_location(name, "{root}/src/lib.py")
sys.meta_path.append(Finder)
"""
    files = {
        "path": {"lib.pth": str(root / "src")},
        "finder": {"lib.pth": "import finder", "finder.py": finder},
        "plain": {"lib.py": SLOW},
        "not at all": {},
    }
    write(root / site, files[how])
    return root


@pytest.mark.parametrize("sandbox", ["auto", "off"])
@pytest.mark.parametrize("how", ["path", "finder", "plain", "not at all"])
@pytest.mark.evidence
async def test_the_copy_is_tested_however_the_project_is_installed(tmp_path, how, sandbox):
    root = installed(tmp_path, how)
    async with prepared(root, "src/lib.py", python=None, sandbox=sandbox) as evaluator:
        assert (await discard_of(evaluator, BROKEN)).reason is Reason.TESTS
        assert (await evaluator.evaluate(FAST.encode())).is_gain


async def test_tests_that_fail_on_an_older_installed_version_get_the_copy(tmp_path):
    root = installed(tmp_path, "plain")
    write(root, {next(root.glob(".venv/lib/*/site-packages/lib.py")): BROKEN})
    async with prepared(root, "src/lib.py", python=None) as evaluator:
        assert (await evaluator.evaluate(FAST.encode())).is_gain


async def test_an_import_path_that_cannot_be_mended_stops_the_run(tmp_path):
    settings = {"python": None, "test": "python -I check.py", "allow_untested": True}
    with pytest.raises(BadInput, match=r"loads .*lib\.py, not the copy"):
        async with prepared(installed(tmp_path, "plain"), "src/lib.py", **settings):
            pass


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ("import lib", "No test reaches unique"),
        ("import lib\ntry: lib.unique([])\nexcept Exception: pass", "still pass when unique fails"),
    ],
)
@pytest.mark.evidence
async def test_an_untested_target_needs_permission_and_is_always_flagged(tmp_path, check, cause):
    root, events = make_project(tmp_path, {"check.py": check}), []
    with pytest.raises(BadInput, match=f"{cause}.*allow-untested"):
        async with prepared(root):
            pass
    async with prepared(root, events=events, allow_untested=True) as evaluator:
        assert cause in (await evaluator.confirm(FAST.encode())).notes[0]
    assert any(isinstance(event, Warned) and cause in event.message for event in events)


@pytest.mark.evidence
async def test_a_slow_suite_is_narrowed_until_confirmation(tmp_path, monkeypatch):
    monkeypatch.setattr(gate, "_SLOW_SECONDS", 0)
    far = "def test_far():\n    assert 'fromkeys' not in open('l' + 'ib.py').read()\n"
    root = make_project(tmp_path, {"test_lib.py": PYTEST_FILE, "test_far.py": far})
    async with prepared(root, test=None) as evaluator:
        assert (await evaluator.evaluate(FAST.encode())).is_gain
        with pytest.raises(Discard, match="test_far"):
            await evaluator.confirm(FAST.encode())


@pytest.mark.evidence
async def test_a_noisy_eval_is_paired_so_that_drift_is_no_gain(tmp_path):
    # The noise depends on the hash seed, which both halves of a pair share.
    noisy = "import lib\nprint(len(lib.unique([1, 2])) + hash('noise') % 1000)"
    async with prepared(make_project(tmp_path, {"score.py": noisy})) as evaluator:
        measured = await evaluator.confirm(FAST.encode())
    assert not measured.is_gain
    assert measured.score.value == measured.baseline_score


@pytest.mark.evidence
async def test_a_bench_command_is_timed_against_the_original(tmp_path):
    bench = (
        "import lib, time\nlib.unique([])\ntime.sleep(0.3 * ('append' in open('lib.py').read()))"
    )
    root = make_project(tmp_path, {"bench.py": bench})
    async with prepared(root, eval=None, bench="python bench.py") as evaluator:
        assert (await evaluator.evaluate(FAST.encode())).score.value > 1


@pytest.mark.evidence
async def test_a_rewrite_that_changes_what_the_bench_prints_is_discarded(tmp_path):
    bench = "import lib, uuid\nprint(uuid.uuid4().hex, __file__, len(lib.unique(range(500))))"
    root = make_project(tmp_path, {"bench.py": bench})
    settings = {"eval": None, "bench": "python bench.py", "sandbox": "off"}
    async with prepared(root, **settings, allow_change=False) as evaluator:
        changes = [ChangeSet({"lib.py": text.encode()}) for text in (FAST, FAST + CAPPED)]
        measured = await evaluator.scorer.measure(changes[0], thorough=False)
        with pytest.raises(
            Discard, match=r"prints `\w+ \S*bench.py 99` in place of `.* 500`"
        ) as found:
            await evaluator.scorer.measure(changes[1], thorough=False)
    assert found.value.reason is Reason.BEHAVIOUR
    assert "leaving out what varies" in measured.evidence[-1]
