import shutil
import subprocess

import pytest

from evolve_lsp.core import limits
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.evaluate.copies import make_twins
from evolve_lsp.evaluate.manifest import survey
from evolve_lsp.evaluate.scratch import Scratch, user_folder
from tests.support import user_files, write

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def git(root, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=root, text=True)


async def copy_of(root, held=None, include=(), exclude=()):
    manifest = await survey(root, include, exclude, [])
    twins = await make_twins(Snapshot(root, held or {}), manifest, root.parent / "s", frozenset())
    return twins[1]


@needs_git
async def test_what_is_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "IGNORED_FILE_BYTES", 100)
    big = "x" * 100
    root = write(tmp_path / "w", {".gitignore": "*.so\n*.bin", ".env.test": "", "a.py": "saved"})
    git(root, "init", "-q")
    git(root, "add", ".")
    write(root, {"new.csv": big, "ext.so": "", "huge.bin": big, "needed.bin": big, ".env": "key"})
    write(root, {"__pycache__/a.pyc": "", "docs/x.md": "", "env/pyvenv.cfg": ""})
    held = {"a.py": Source(b"unsaved"), "pkg/never_saved.py": Source(b"new")}
    copy = await copy_of(root, held, include=["needed.bin"], exclude=["docs/"])
    found = {path for path in user_files(copy.root) if not path.startswith((".git/", "env/"))}
    assert found == {".gitignore", ".env.test", "new.csv", "ext.so", "needed.bin", *held}
    assert (copy.root / "a.py").read_text() == "unsaved"
    assert (copy.root / "env").resolve() == root / "env"


@needs_git
async def test_the_copy_has_the_history_and_an_index_of_its_own(tmp_path):
    root = write(tmp_path / "w", {"a.py": ""})
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "first")
    before = user_files(root)
    copy = await copy_of(root)
    assert git(copy.root, "status", "--porcelain") == ""
    git(copy.root, "rm", "-q", "a.py")
    git(copy.root, "commit", "-qm", "second")
    assert git(copy.root, "log", "--format=%s").split() == ["second", "first"]
    assert user_files(root) == before


async def test_links_into_the_workspace_lead_into_the_copy(tmp_path):
    root = write(tmp_path / "w", {"real/a.py": "", "../outside": ""})
    (root / "absolute").symlink_to(root / "real")
    (root / "escaping").symlink_to("../outside")
    copy = await copy_of(root)
    assert (copy.root / "absolute").resolve() == copy.root / "real"
    assert (copy.root / "escaping").resolve() == tmp_path / "outside"


async def test_restore_undoes_what_a_command_did(tmp_path):
    root = write(tmp_path / "w", {"kept": "1", "changed": "1", "dir/gone": "1", "target": "old"})
    copy = await copy_of(root)
    copy.write("target", b"candidate")
    before = user_files(copy.root)
    shutil.rmtree(copy.root / "dir")
    (copy.root / "dir").symlink_to(root / "dir")
    write(copy.root, {"changed": "2", "target": "tampered", "new/deep/file": ""})
    write(root, {"changed": "the user keeps typing"})
    copy.restore()
    assert user_files(copy.root) == before
    assert (root / "dir/gone").exists()


async def test_a_workspace_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "COPY_FILES", 2)
    with pytest.raises(BadInput, match="`exclude`"):
        await copy_of(write(tmp_path / "w", dict.fromkeys("abc", "")))


def test_only_abandoned_scratch_folders_are_swept():
    write(user_folder(), {"run-abandoned/file": ""})
    alive, other = Scratch(), Scratch()
    other.close()
    assert list(user_folder().glob("run-*")) == [alive.path]
    alive.close()
