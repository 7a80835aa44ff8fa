"""Ctrl+C, a terminal that closes, and an editor that goes away in mid-run."""

import fcntl
import itertools
import os
import pty
import select
import signal
import sqlite3
import subprocess
import termios
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from tests import support
from tests.faults.support import ITERATIONS, assert_plain_error, scratch_left
from tests.lsp import editor as editors

pytestmark = pytest.mark.faults

HIDE_CURSOR, SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"
CTRL_C = b"\x03"


class Screen:
    """The user's side of a terminal."""

    def __init__(self, descriptor):
        self.descriptor, self._seen, self._is_open = descriptor, b"", True
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        with suppress(OSError):
            while True:
                if select.select([self.descriptor], [], [], 0.05)[0]:
                    self._seen += os.read(self.descriptor, 1 << 16)
                elif not self._is_open:
                    return

    @property
    def text(self):
        return self._seen.decode(errors="replace")

    def type(self, keys):
        os.write(self.descriptor, keys)

    def close(self):
        if self._is_open:
            self._is_open = False
            self._reader.join()
            os.close(self.descriptor)


@contextmanager
def on_a_terminal(scene, *more):
    ours, theirs = pty.openpty()
    screen = Screen(ours)
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TERM", "xterm")
            with scene.started(*more, **streams, preexec_fn=take_terminal) as process:
                os.close(theirs)
                yield process, screen
    finally:
        screen.close()
    assert "Traceback" not in screen.text and "Exception" not in screen.text, screen.text
    assert screen.text.rfind(HIDE_CURSOR) <= screen.text.rfind(SHOW_CURSOR)


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def again_and_again(press, process):
    """Twice at least, and at every stage of the stopping."""
    press()
    while True:
        with suppress(OSError):
            press()
        with suppress(subprocess.TimeoutExpired):
            return process.wait(0.03)


def assert_interrupted(status):
    """A shell shows both as 130. The second is a signal that met the interpreter's last steps."""
    assert status in (130, -signal.SIGINT)


@pytest.mark.parametrize("moment", ["original", "model", "candidate"])
@pytest.mark.sampled
def test_ctrl_c_twice_on_a_terminal(any_scene, moment):
    with any_scene.holding(moment) as reached, on_a_terminal(any_scene) as (process, screen):
        support.wait_until(reached)
        assert_interrupted(again_and_again(lambda: screen.type(CTRL_C), process))
    any_scene.assert_recovers()


@contextmanager
def held_in_confirmation(scene):
    """A run with nothing left to do but to confirm its leader."""
    scene.json(*scene.run_arguments)
    [database] = scene.output.glob("*/database/run.db")
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("DELETE FROM facts WHERE name = 'best'")
    with scene.holding("candidate") as reached:
        yield reached


def test_ctrl_c_twice_to_the_process_group_while_confirming(any_scene):
    with held_in_confirmation(any_scene) as reached, any_scene.started("--resume") as process:
        support.wait_until(reached)
        assert_interrupted(again_and_again(lambda: os.killpg(process.pid, signal.SIGINT), process))
        assert "Traceback" not in process.stderr.read()
    assert any_scene.json("status")["best"] is None
    assert len(any_scene.assert_recovers(cut_off=0)["iterations"]) == ITERATIONS


@pytest.mark.parametrize("keys", [b"", b"y\n"], ids=["at the question", "while applying"])
def test_ctrl_c_twice_at_the_end(scene, keys):
    with on_a_terminal(scene) as (process, screen):
        support.wait_until(lambda: "Apply this" in screen.text)
        with scene.holding("candidate") as reached:
            if keys:  # The apply then checks the best again.
                support.write(scene.root, {"score.py": support.SCORE + "# Edited.\n"})
                scene.before = scene.files()
                screen.type(keys)
                support.wait_until(reached)
            assert_interrupted(again_and_again(lambda: screen.type(CTRL_C), process))
    scene.assert_recovers(cut_off=0)
    assert scene.json("apply")["decision"] == "applied"


def test_ctrl_c_once_stops_in_good_order(scene):
    with scene.holding("candidate") as reached, on_a_terminal(scene) as (process, screen):
        support.wait_until(reached)
        screen.type(CTRL_C)
        assert process.wait(60) == 130
    assert (scene.json("status")["state"], scratch_left()) == ("stopped", [])
    scene.assert_recovers()


def test_a_terminal_that_is_closed_stops_the_run(scene):
    with scene.holding("candidate") as reached, on_a_terminal(scene) as (process, screen):
        support.wait_until(reached)
        screen.close()
        assert process.wait(60) == 130
    assert (scene.json("status")["state"], scratch_left()) == ("stopped", [])
    scene.assert_recovers()


def test_under_nohup_the_run_goes_on(scene):
    with scene.started(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as process:
        with scene.holding("candidate") as reached:
            support.wait_until(reached)
            process.send_signal(signal.SIGHUP)
        process.communicate(timeout=120)
    assert (process.returncode, scene.json("status")["state"]) == (0, "finished")


def test_a_reader_that_leaves_ends_the_run(scene):
    with scene.started() as process:
        with scene.holding("candidate") as reached:
            support.wait_until(reached)
            process.stdout.close()
        said = process.stderr.read()
        assert_plain_error(subprocess.CompletedProcess([], process.wait(60), "", said), 3)
    assert "standard output" in scene.json("status")["error"]
    scene.assert_recovers()


def say_goodbye(editor, _parent):
    editor.request("shutdown", None)
    editor.notify("exit", None)


def stop_reading(editor, _parent):
    """The server learns of it when it next writes."""
    with Path(os.devnull).open() as null:
        os.dup2(null.fileno(), editor.process.stdout.fileno())
    with suppress(BrokenPipeError):
        while editor.process.poll() is None:
            editor.ask("workspace/executeCommand", {"command": "evolve.status", "arguments": [{}]})
            with suppress(subprocess.TimeoutExpired):
                editor.process.wait(0.1)


def lose_parent(_editor, parent):
    parent.kill()
    parent.wait()


ENDINGS = {
    "shutdown and exit": say_goodbye,
    "exit alone": lambda editor, _: editor.notify("exit", None),
    "stdin closed": lambda editor, _: editor.process.stdin.close(),
    "reader gone": stop_reading,
    "parent gone": lose_parent,
    "SIGTERM": lambda editor, _: editor.process.terminate(),
    "SIGHUP": lambda editor, _: editor.process.send_signal(signal.SIGHUP),
}


@contextmanager
def parent_process(monkeypatch):
    """Stands in for the editor's process, whose id `initialize` gives."""
    request = editors.Editor.request

    def with_id(editor, method, params):
        named = params | {"processId": parent.pid} if method == "initialize" else params
        return request(editor, method, named)

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as parent:
        monkeypatch.setattr(editors.Editor, "request", with_id)
        yield parent


def close_in_mid_run(scene, monkeypatch, ending, moment):
    with (
        parent_process(monkeypatch) as parent,
        scene.holding(moment) as reached,
        scene.editor() as (editor, buffer),
    ):
        run = editor.start(buffer, scene.needle)
        editor.event(run, "started" if moment == "original" else "baseline")
        support.wait_until(reached)
        ENDINGS[ending](editor, parent)
        assert editor.process.wait(60) == (ending == "exit alone")
    assert (scene.json("status")["state"], scratch_left()) == ("stopped", [])
    assert scene.assert_recovers()["run"] == run


@pytest.mark.parametrize(
    ("ending", "moment"), list(zip(ENDINGS, itertools.cycle(["candidate", "model", "original"])))
)
@pytest.mark.sampled
def test_the_editor_closes_in_mid_run(scene, monkeypatch, ending, moment):
    close_in_mid_run(scene, monkeypatch, ending, moment)


@pytest.mark.parametrize("any_scene", ["task"], indirect=True)
@pytest.mark.parametrize("ending", ["shutdown and exit", "stdin closed"])
def test_the_editor_closes_during_a_task(any_scene, monkeypatch, ending):
    close_in_mid_run(any_scene, monkeypatch, ending, "candidate")
