"""Tests that write wherever they can, and fail if they find what an earlier run wrote."""

import pytest

from tests import support
from tests.faults.support import commit_all

pytestmark = pytest.mark.faults

FILES = {"data/changed.txt": "as it was", "data/gone.txt": "", "tool.sh": "", "folder/file": ""}
OPENING = """\
import importlib, os, py_compile, shutil, subprocess, sys, tempfile
from pathlib import Path

def plant(name):
    file = Path(name)
    assert not os.path.lexists(file), f"{name} was left by an earlier run"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("")

def git(*words):
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *author, *words], text=True)
"""
WRITES = {
    "tree": """
plant("new.txt"), plant("deep/er/new.txt"), plant(".hidden"), plant(".pytest_cache/v/lastfailed")
plant(tempfile.gettempdir() + "/state")
plant("locked/file"), os.chmod("locked", 0)

changed = Path("data/changed.txt")
was = changed.stat()
assert changed.read_text() == "as it was"
changed.write_text("different")
os.utime(changed, ns=(was.st_atime_ns, was.st_mtime_ns))
os.remove("data/gone.txt")
assert not os.stat("tool.sh").st_mode & 0o100
os.chmod("tool.sh", 0o755)
assert os.listdir("folder") == ["file"]
shutil.rmtree("folder"), os.symlink("data", "folder")

assert git("log", "--format=%s") == "Start\\n"
git("commit", "-qam", "More"), git("tag", "made"), git("config", "test.made", "yes")
plant(".git/state")
""",
    "bytecode": """
plant("__pycache__/state"), plant("data/__pycache__/state.json")

# Generated anew, with the same size and time, as if within one second.
token = os.urandom(8).hex()
Path("generated.py").write_text(f"TOKEN = {token!r}")
os.utime("generated.py", (1e9, 1e9))
importlib.invalidate_caches()
import generated
assert generated.TOKEN == token, "an earlier run's bytecode was used"
""",
}


@pytest.mark.parametrize("sandbox", ["auto", "off"])
@pytest.mark.parametrize("where", WRITES)
def test_every_run_of_the_tests_starts_from_the_users_files(scene, where, sandbox):
    support.write(scene.root, FILES | {"check.py": OPENING + WRITES[where] + support.CHECK})
    (scene.root / ".git").rename(scene.root.with_name("old.git"))
    commit_all(scene.root)
    scene.before = scene.files()
    scene.settings["sandbox"] = sandbox
    assert not any("flaky" in one for one in scene.assert_recovers()["warnings"])
