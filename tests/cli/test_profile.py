"""The `profile` command, as a user runs it. Every hot function here is hot by a wide margin."""

import pickle
import shutil
import sys
from dataclasses import asdict

import msgspec
import pytest

from evolve_lsp.app.present.report.flame import flame_graph
from evolve_lsp.app.runs.profile import plan_profile, profile_command
from evolve_lsp.core.profiles import Profile, Stack
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.settings.raw_settings import RawSettings
from tests.support import evolve_json, user_files, write

LIBRARY = """\
import time


def through_library(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sorted(range(2000), key=lambda n: -n)


def in_worker(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(n for n in range(2000))


def wrapper(seconds):
    return through_library(seconds)
"""
SCRIPT = """\
import multiprocessing, threading
import lib


def main():
    thread = threading.Thread(target=lib.wrapper, args=(0.3,))
    thread.start()
    thread.join()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.map(lib.in_worker, [0.1, 0.1])


main()
open("made.txt", "w").close()
"""
NODE_SCRIPT = """\
const { Worker, isMainThread, parentPort } = require("node:worker_threads");
function spin(ms) {
  let total = 0;
  for (const end = Date.now() + ms; Date.now() < end; ) for (let n = 0; n < 1e4; n++) total += n;
  return total;
}
if (isMainThread) {
  const worker = new Worker(__filename);
  worker.on("message", () => worker.terminate());
} else {
  parentPort.postMessage(spin(1000));
  setInterval(() => {}, 1000);
}
"""


@pytest.fixture
def root(tmp_path):
    write(tmp_path / "project", {"pyproject.toml": "", "lib.py": LIBRARY, "slow.py": SCRIPT})
    return tmp_path / "project"


def profiled(root, bench, *more, status=0):
    arguments = ("profile", "--python", sys.executable, "--bench", bench, *more)
    return evolve_json(root, *arguments, status=status)


def test_threads_and_workers_are_ranked_in_three_runs_and_wrappers_are_not(root, tmp_path):
    before, log, page = user_files(root), tmp_path / "log", tmp_path / "flame.html"
    log.mkdir()
    bench = f"echo run >> {log}/runs; python slow.py"
    result = profiled(root, bench, "--writable", str(log), "-o", str(page))
    calls = {one["target"]: one["calls"] for one in result["targets"]}
    assert calls == {"lib.py::through_library": 1, "lib.py::in_worker": 2}
    assert all(0 < one["self_share"] == one["share"] <= 1 for one in result["targets"])
    assert (result["format"], (log / "runs").read_text()) == (1, "run\n" * 3)
    assert "lib.py::wrapper" in page.read_text()
    assert user_files(root) == before


async def test_unsaved_code_is_profiled_by_cprofile_where_py_spy_cannot_run(root, monkeypatch):
    monkeypatch.setattr("evolve_lsp.toolchains.profiling.py_spy.program", lambda: None)
    text = LIBRARY.replace("through_library", "renamed").encode()
    snapshot = Snapshot(root, {"lib.py": Source.from_disk(text, root / "lib.py")})
    bench = "python -c 'import lib; lib.wrapper(0.2)'"
    plan = plan_profile(snapshot, RawSettings({"bench": bench, "python": sys.executable}))
    profile = await profile_command(snapshot, plan.settings, lambda event: None)
    assert [one.label for one in profile.targets] == ["lib.py::renamed"]
    assert "lib.py::renamed" in profile.below("lib.py", "wrapper")
    assert "cProfile" in profile.notes[0]
    assert msgspec.convert(asdict(profile), Profile) == pickle.loads(pickle.dumps(profile))


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_a_node_worker_that_is_terminated_is_profiled(tmp_path):
    write(tmp_path, {"package.json": "{}", "slow.js": NODE_SCRIPT})
    assert profiled(tmp_path, "node slow.js")["targets"][0]["target"] == "slow.js::spin"


@pytest.mark.parametrize(
    ("bench", "more", "words"),
    [
        ("sleep 30", ("--timeout", "0.3"), "as a server does"),
        ("python -c 'import time; time.sleep(0.5)'", (), "spends no time in a function"),
    ],
)
def test_a_command_that_cannot_be_ranked_gets_a_remedy(root, bench, more, words):
    assert words in profiled(root, bench, *more, status=2)["error"]


def test_a_failure_does_not_quote_an_ignored_file(root):
    write(root, {".gitignore": "people.csv\n", "people.csv": "Zebulon Quarrington\n"})
    error = profiled(root, "cat people.csv; exit 7", status=2)["error"]
    assert "exited with status 7" in error
    assert "Quarrington" not in error


def test_only_a_command_from_the_repository_needs_consent(root):
    write(root, {"evolve.toml": 'bench = "python slow.py"\n'})
    assert plan_profile(Snapshot(root), RawSettings()).needs_consent() == ("python slow.py",)
    assert not plan_profile(Snapshot(root), RawSettings({"bench": "true"})).needs_consent()


def test_a_name_cannot_put_markup_in_the_graph():
    profile = Profile("x", 1.0, (), frames=('"><script>.py::f',), stacks=(Stack((0,), 1.0),))
    assert "<script" not in flame_graph(profile)
