"""Input past each documented limit gets a clear refusal, or a marked cut."""

import os
import sys

import pytest

from evolve_lsp.core import limits
from evolve_lsp.evaluate.suites.log import TrialLog
from tests import support
from tests.faults.support import assert_no_process_left, assert_plain_error, scratch_left
from tests.lsp.editor import Refused
from tests.support.stand_in import fenced

pytestmark = pytest.mark.faults

LARGE = support.SLOW + "#" * limits.SOURCE_BYTES
LONG = support.SLOW.replace("    return", "    pass\n" * limits.TARGET_LINES + "    return")


@pytest.mark.parametrize(
    ("text", "words"), [(LARGE, "5 MB"), (LONG, "2,000")], ids=["file", "target"]
)
def test_a_source_that_is_too_large(scene, text, words):
    with scene.editor() as (editor, buffer):
        editor.report(buffer, [buffer.replace(0, len(buffer.text), text)])
        editor.titles(buffer), editor.lenses(buffer)
        with pytest.raises(Refused, match=words):
            editor.start(buffer)
    support.write(scene.root, {"lib.py": text})
    scene.before = scene.files()
    assert_plain_error(scene.run(), 2, words)
    assert_plain_error(scene.evolve("check", scene.target, "--candidate", "check.py"), 2, words)
    assert scene.model.requests == []
    scene.assert_unharmed()


def test_a_file_or_a_candidate_that_grows_too_large_later(scene):
    run = scene.json(*scene.run_arguments)["run"]
    support.write(scene.root, {"large.py": LARGE})
    assert_plain_error(scene.evolve("check", scene.target, "--candidate", "large.py"), 2, "5 MB")
    (scene.root / "large.py").rename(scene.root / "lib.py")
    assert_plain_error(scene.evolve("apply"), 2, "5 MB")
    with scene.editor() as (editor, _), pytest.raises(Refused, match="5 MB"):
        editor.execute("evolve.apply", {"run": run})
    assert scene.text() == LARGE.encode()
    support.write(scene.root, {"lib.py": support.SLOW})
    scene.assert_recovers()


@pytest.mark.parametrize("model", ["anthropic:haiku", "command"])
def test_a_reply_that_is_too_large_costs_one_iteration(scene, model):
    scene.model.script[:] = [fenced(support.FAST) + "x" * limits.REPLY_BYTES]
    endless = f"command:{sys.executable} -c \"while True: print('x' * 9999)\""
    flags = [*support.FLAGS, "--iterations", 1, "--model", endless if model == "command" else model]
    result = scene.json("run", scene.target, *flags)
    assert [one["reason"] for one in result["iterations"]] == ["model"]
    assert "1 MB" in scene.evolve("status").stdout
    scene.assert_unharmed()


def test_a_childs_output_is_cut_or_the_child_is_ended(scene):
    scene.settings["test"] = "python -c \"print('x' * 10**7, 'the end'); exit(1)\""
    done = scene.run()
    assert_plain_error(done, 2, "the end")
    assert len(done.stderr) < limits.KEPT_OUTPUT_BYTES
    scene.settings["test"] = "yes"
    assert_plain_error(scene.run(), 2, "printed more than 200 MB")
    assert sum(one.stat().st_size for one in scene.output.rglob("*")) < limits.MB
    scene.assert_unharmed()


def test_a_runs_logs_lose_their_oldest_entries(tmp_path):
    log, count = TrialLog(tmp_path / "trials.log"), limits.LOG_BYTES // limits.MB + 50
    for number in range(count + 1):
        log.add(f"trial {number}", b"x" * limits.MB)
    files = list(tmp_path.glob("trials.log*"))
    assert limits.LOG_BYTES / 2 < sum(file.stat().st_size for file in files) < limits.LOG_BYTES
    assert f"trial {count}\n".encode() in (tmp_path / "trials.log").read_bytes()
    for file in files:
        assert b"trial 0\n" not in file.read_bytes()
        file.unlink()


@pytest.mark.parametrize("what", ["bytes", "files"])
@pytest.mark.slow
def test_a_workspace_that_is_too_large_is_refused_until_it_is_excluded(scene, what):
    data = scene.root / "data"
    data.mkdir()
    if what == "bytes":
        (data / "sparse").touch()
        os.truncate(data / "sparse", limits.COPY_BYTES + 1)
    for number in range((limits.COPY_FILES + 1) * (what == "files")):
        first = data / str(number - number % 10_000)
        os.link(first, data / str(number)) if number % 10_000 else first.touch()
    assert_plain_error(scene.run(), 2, "too much to copy", "`exclude`")
    assert (scene.model.requests, scratch_left()) == ([], [])
    assert scene.json(*scene.run_arguments, "--exclude", "data/")["best"]
    assert scene.text() == scene.before["lib.py"]
    assert_no_process_left()
    for file in data.iterdir():
        file.unlink()
