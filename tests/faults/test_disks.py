"""Disks that are full or read-only. Each is a real file system."""

import json
import subprocess

import pytest

from tests import support
from tests.evaluate.suites import test_runs as suites
from tests.faults.disk import small_disk
from tests.faults.support import (
    KINDS,
    Scene,
    assert_no_process_left,
    assert_plain_error,
    ended,
    scratch_left,
)
from tests.lsp.editor import Refused

pytestmark = pytest.mark.faults

FULL = "Free some space"


@pytest.fixture
def disk(tmp_path, monkeypatch):
    with small_disk(tmp_path.resolve() / "disk", monkeypatch) as disk:
        yield disk


@pytest.fixture
def stage(disk, monkeypatch):
    """Makes a scene with its "output", its "temp" or its "workspace" on the disk."""

    def stage(part, kind="function"):
        place = disk.path / part
        for view in (place, disk.seen(place)):  # A command starts outside the namespace.
            view.mkdir()
        if part == "temp":
            monkeypatch.setenv("TMPDIR", str(place))
        root = place if part == "workspace" else None
        scene = Scene(disk.path.parent, kind, root=root, disk=disk)
        if part == "output":
            keep_runs_in(scene, place)
        return scene

    return stage


def keep_runs_in(scene, folder):
    scene.output, scene.settings["output-dir"] = folder, str(folder)


@pytest.mark.parametrize(
    ("part", "leaving"),
    [("output", 0), ("output", 8192), ("output", 80_000), ("temp", 0), ("temp", 40_000)],
)
@pytest.mark.sampled
def test_a_disk_that_is_full_from_the_start(stage, disk, part, leaving):
    with stage(part) as scene:
        disk.fill(leaving)
        assert_plain_error(scene.run(), 3, disk.path / part, FULL)
        assert scene.model.requests == []
        disk.free()
        scene.assert_recovers(cut_off=0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("part", ["output", "temp"])
@pytest.mark.parametrize("moment", ["model", "candidate"])
@pytest.mark.sampled
def test_a_disk_that_fills_in_mid_run_costs_no_reply(stage, disk, kind, part, moment):
    with stage(part, kind) as scene:
        with scene.started() as process:
            with scene.holding(moment) as reached:
                support.wait_until(lambda: reached() and scene.has_baseline())
                disk.fill()
            assert_plain_error(ended(process), 3, disk.path / part, FULL)
        assert scene.json("status", "--output-dir", scene.output)["state"] == "failed"
        disk.free()
        scene.assert_recovers(cut_off=0)


@pytest.mark.parametrize("which", ["original", "candidate"])
def test_tests_that_fail_for_lack_of_room_blame_no_code(stage, disk, which):
    with stage("temp") as scene:
        needs_room = "open(os.environ['TMPDIR'] + '/data', 'wb', 0).write(b'x')\n"
        check = scene.root / "check.py"
        check.write_text(check.read_text() + needs_room)
        scene.before = scene.files()
        with scene.started() as process:
            with scene.holding(which) as reached:
                support.wait_until(reached)
                disk.fill()
            assert_plain_error(ended(process), 3, scene.temp, FULL)
        disk.free()
        scene.assert_recovers(cut_off=0)


def test_a_candidate_that_fills_the_disk_itself_is_discarded(stage):
    with stage("temp", "task") as scene:
        hog = "def value():\n    while True:\n        open('hog', 'ab', 0).write(bytes(1 << 20))\n"
        scene.model.script.insert(0, f"Summary: Hog\n\n```python\n{hog}```\n")
        result = scene.json(*scene.run_arguments)
        assert [one["summary"] for one in result["iterations"] if one["reason"]] == ["Hog"]
        assert result["best"] and scratch_left(scene.seen(scene.temp)) == []
        scene.assert_unharmed()


def test_the_editor_is_told_of_a_full_disk_and_resumes_in_the_same_server(stage, disk):
    with stage("output") as scene:
        with scene.editor() as (editor, buffer):
            with scene.holding("model") as reached:
                run = editor.start(buffer)
                editor.event(run, "baseline")
                support.wait_until(reached)
                disk.fill()
            failed = editor.event(run, "finished")
            assert failed["state"] == "failed" and FULL in failed["error"]
            disk.fill()
            with pytest.raises(Refused, match=FULL):
                editor.start(buffer)
            disk.free()
            kept, since = scene.replies(), len(editor.received)
            assert editor.start(buffer) == run
            result = editor.event(run, "finished", since)
        scene.assert_unharmed()
        scene.assert_whole(result, kept, 0)


def test_apply_on_a_full_disk_leaves_the_file_whole(stage, disk):
    with stage("workspace") as scene:
        scene.json(*scene.run_arguments)
        disk.fill()
        assert_plain_error(scene.evolve("apply"), 2, "lib.py", "unchanged", FULL)
        assert scene.json("status")["decision"] is None
        scene.assert_unharmed()
        disk.free()
        assert scene.json("apply")["decision"] == "applied"
        assert scene.files() == scene.before | {"lib.py": scene.text()} != scene.before


def test_an_apply_that_cannot_be_recorded_says_that_the_file_changed(stage, disk):
    with stage("output") as scene:
        scene.json(*scene.run_arguments)
        disk.fill()
        done = scene.evolve("apply", "--output-dir", scene.output)
        assert_plain_error(done, 3, "was applied", FULL)
        assert b"# reply" in scene.text()


@pytest.mark.parametrize("more", [[], ["--json"]], ids=["text", "json"])
def test_output_to_a_full_disk(scene, disk, more):
    with disk.seen(disk.path / "log").open("w") as log:
        disk.fill()
        with scene.started(*more, stdout=log) as process:
            assert_plain_error(ended(process), 3, "standard output", "No space left")
        scene.assert_recovers()
        for command in ("status", "diff", "report"):
            argv = [support.COMMAND, command, *more]
            done = subprocess.run(argv, cwd=scene.root, stdout=log, stderr=-1, text=True)
            assert_plain_error(done, 3, "standard output", "No space left")


def test_errors_to_a_full_disk_keep_their_exit_status(scene, disk):
    with disk.seen(disk.path / "log").open("w") as log:
        disk.fill()
        with scene.started(stdout=log, stderr=log) as process:
            assert process.wait(120) == 3
        argv = [support.COMMAND, "status", "no-such-run", "--json"]
        assert subprocess.run(argv, cwd=scene.root, stdout=log, stderr=log).returncode == 2
    scene.assert_recovers()


@pytest.mark.parametrize("leaving", [0, 1 << 20])
@pytest.mark.parametrize("part", ["output", "temp"])
def test_a_suite_pauses_until_there_is_room(tmp_path, disk, monkeypatch, part, leaving):
    gate, log, place = tmp_path / "gate", tmp_path / "log", disk.path / part
    wait = f"touch {gate}.reached; while [ -e {gate} ]; do sleep 0.02; done\n"
    needs_room = 'echo x > "$TMPDIR/data" || exit 1\n'
    trial = wait + needs_room + suites.TRIAL.format(condition="true")
    root = suites.project(tmp_path, trial=trial)
    before, output = support.user_files(root), place if part == "output" else tmp_path / "runs"
    disk.seen(place).mkdir()
    if part == "temp":
        monkeypatch.setenv("TMPDIR", str(place))
    more = ["--iterations", "1", "--sandbox", "off", "--output-dir", output, "--json"]
    gate.touch()
    with (
        log.open("w") as told,
        subprocess.Popen(
            [support.COMMAND, *suites.RUN, *more], cwd=root, stdout=-1, stderr=told
        ) as run,
    ):
        try:
            support.wait_until(gate.with_suffix(".reached").exists)
            disk.fill(leaving)
            gate.unlink()
            support.wait_until(lambda: "pauses" in log.read_text() or run.poll() is not None)
            assert run.poll() is None and str(place) in log.read_text(), log.read_text()
            disk.free()
            result = json.loads(run.communicate(timeout=120)[0])
        finally:
            run.kill()
    assert (result["state"], result["best"]["score"]) == ("finished", 1)
    assert_no_process_left()
    assert support.user_files(root) == before
    assert scratch_left(disk.seen(place) if part == "temp" else None) == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_read_only_workspace_needs_only_an_output_dir(stage, disk, tmp_path, kind):
    with stage("workspace", kind) as scene:
        with disk.read_only():
            assert_plain_error(scene.run(), 2, "Read-only", "output-dir")
            keep_runs_in(scene, tmp_path / "runs")
            applying = scene.run("--apply")
            assert_plain_error(applying, 2, scene.path, "unchanged", "Read-only")
            scene.assert_recovers(cut_off=0)
        assert scene.json("apply", "--output-dir", scene.output)["decision"] == "applied"


def test_runs_in_a_workspace_that_became_read_only_can_be_looked_at(stage, disk):
    with stage("workspace") as scene:
        scene.json(*scene.run_arguments, "--iterations", 1)
        with disk.read_only():
            assert scene.json("status")["best"]
            assert "# reply" in scene.evolve("diff").stdout
            for arguments in (["--fresh"], ["--resume"]):
                assert_plain_error(scene.run(*arguments), 2, scene.output, "output-dir")
            assert_plain_error(scene.evolve("apply"), 2, "lib.py", "unchanged")
            assert_plain_error(scene.evolve("reject"), 2, scene.output, "writable")
        scene.assert_recovers(cut_off=0)


def test_a_killed_run_can_be_read_on_a_read_only_or_a_full_disk(stage, disk):
    with stage("workspace") as scene:
        with scene.holding("candidate") as reached, scene.started() as process:
            support.wait_until(reached)
            process.kill()
        assert_no_process_left()
        with disk.read_only():
            seen = scene.json("status")
        assert (seen["state"], bool(seen["baseline"])) == ("interrupted", True)
        disk.fill()
        assert scene.json("status") == seen
        disk.free()
        scene.assert_recovers()


def test_a_read_only_workspace_in_the_editor(stage, disk, tmp_path):
    with stage("workspace") as scene, disk.read_only():
        keep_runs_in(scene, tmp_path / "runs")
        del scene.settings["output-dir"]
        with scene.editor() as (editor, buffer):
            with pytest.raises(Refused, match="outputDir"):
                editor.start(buffer)
            run = editor.start(buffer, outputDir=str(scene.output))
            result = editor.event(run, "finished")
            assert editor.execute("evolve.apply", {"run": run}) == {"applied": True}
            assert "# reply" in buffer.text
        scene.assert_unharmed()
        scene.assert_whole(result, set(), 0)
