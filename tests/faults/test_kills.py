"""kill -9 at 50 seeded moments: ten runs, each killed once in each of its five phases."""

import json
import random
import signal
import sys
from collections import Counter
from contextlib import contextmanager, suppress

import pytest

from tests import support
from tests.faults import doomed
from tests.faults.support import (
    ITERATIONS,
    JOBS,
    SDK,
    Scene,
    assert_no_process_left,
    assert_plain_error,
    scratch_left,
)

pytestmark = pytest.mark.faults

RUNS = [
    *[("cli", "function")] * 3,
    *[("cli", "task")] * 3,
    *[("server", "function")] * 2,
    *[("server", "task")] * 2,
]


@contextmanager
def doom(scene, **moment):
    """Gives the file that lists the phase of each step which the process came to."""
    script, log = scene.gates.with_name("doomed"), scene.gates.with_name("steps")
    script.write_text(f'#!/bin/sh\nexec "{sys.executable}" -P "{doomed.__file__}" "$@"\n')
    script.chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(support, "COMMAND", str(script))
        is_searched = len(scene.stored("SELECT number FROM iterations")) == ITERATIONS
        last = None if is_searched else ITERATIONS
        patch.setenv("DOOM", json.dumps({"log": str(log), "last_iteration": last, **moment}))
        yield log


def on_the_command_line(scene):
    return scene.run("--resume", "--apply").returncode


def in_the_editor(scene):
    has_run = bool(scene.stored("SELECT name FROM facts"))
    # Those two are what the client meets when the server has gone.
    with scene.editor() as (editor, buffer), suppress(AssertionError, BrokenPipeError):
        editor.event(editor.start(buffer, scene.needle, resume=has_run), "finished")
    return editor.process.returncode


FRONT_ENDS = {"cli": on_the_command_line, "server": in_the_editor}


@pytest.fixture(scope="module")
def rehearsals():
    """The number of steps in each phase, by front end and kind."""
    return {}


def rehearse(folder, front_end, kind):
    with Scene(folder, kind) as scene, doom(scene) as log:
        assert FRONT_ENDS[front_end](scene) == 0
    steps = Counter(log.read_text().split())
    assert tuple(steps) == doomed.PHASES
    return steps


def assert_old_or_new(scene):
    """Returns whether the file is new."""
    assert_no_process_left()
    files = scene.files()
    if files == scene.before:
        return False
    [best] = scene.output.glob("*/best/*")
    assert files == scene.before | {scene.path: best.read_bytes()}
    return True


@pytest.mark.parametrize("seed", range(len(RUNS)))
@pytest.mark.sampled
def test_a_run_survives_a_kill_in_each_phase(tmp_path, rehearsals, seed):
    front_end, kind = RUNS[seed]
    if RUNS[seed] not in rehearsals:
        rehearsals[front_end, kind] = rehearse(tmp_path.resolve() / "rehearsal", front_end, kind)
    rng, kept = random.Random(seed), set()
    with Scene(tmp_path.resolve(), kind) as scene:
        for place, phase in enumerate(doomed.PHASES):
            # Each run takes another tenth of each phase.
            share = ((7 * seed + 3 * place) % len(RUNS) + rng.random()) / len(RUNS)
            step = int(share * rehearsals[front_end, kind][phase])
            # A delay lets the kill fall inside a child's run, a request or a commit.
            delay = 0 if phase == "ending" else rng.choice([0, 0.001, rng.uniform(0, 0.1)])
            with doom(scene, phase=phase, step=step, delay=delay) as log:
                assert FRONT_ENDS[front_end](scene) == -signal.SIGKILL, (phase, step)
            assert log.read_text().split()[-1] == phase
            is_new = assert_old_or_new(scene)
            assert not is_new or (front_end, phase) == ("cli", "ending")
            kept |= scene.replies()
        if is_new:  # The user takes it back.
            (scene.root / scene.path).write_bytes(scene.before[scene.path])
        result = scene.json(*scene.run_arguments, "--resume")
        scene.assert_unharmed()
        # Requests are in flight in the set-up and in the search.
        scene.assert_whole(result, kept, cut_off=2 * JOBS)


def test_requests_that_a_kill_cuts_off_count_against_the_budget(tmp_path):
    with Scene(tmp_path.resolve(), model=SDK) as scene:
        with scene.holding("model"), scene.started() as process:
            support.wait_until(lambda: len(scene.model.requests) == JOBS)
            process.kill()
        assert scene.assert_recovers()["cost_usd"] > 0
        assert len(scene.stored("SELECT id FROM charges WHERE usd AND NOT is_settled")) == JOBS


def test_apply_is_all_or_nothing_at_every_step(scene):
    scene.json(*scene.run_arguments)
    outcomes = []
    while True:
        with doom(scene, phase="opening", step=len(outcomes)):
            status = scene.evolve("apply").returncode
        outcomes.append(assert_old_or_new(scene))
        if outcomes[-1]:
            break
        assert status == -signal.SIGKILL
    assert status == -signal.SIGKILL and len(outcomes) > 3
    assert_plain_error(scene.evolve("apply"), 1, "already applied")
    assert assert_old_or_new(scene)


@pytest.mark.parametrize("next_start", ["run", "server"])
def test_the_next_start_removes_the_copies_and_the_prompts(scene, next_start):
    asked = scene.gates / "asked"
    with scene.started("--model", f"command:touch {asked}; sleep 600") as process:
        scene.answering.clear()
        support.wait_until(lambda: asked.exists() and scene.has_baseline())
        process.kill()
    scene.assert_unharmed()
    assert scratch_left()
    scene.answering.set()
    if next_start == "run":
        scene.json(*scene.run_arguments, "--fresh", "--iterations", 1)
    else:
        with scene.editor():
            support.wait_until(lambda: not scratch_left())
    assert scratch_left() == []
