import asyncio
import os
import shutil

import pytest

from evolve_lsp.core import limits
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.scratch import Scratch, sweep, user_folder
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.source import Source
from evolve_lsp.workspace import copy_cache
from evolve_lsp.workspace.copies import make_copies
from evolve_lsp.workspace.manifest import build_manifest
from tests.support import git, user_files, write

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


async def copy_of(root, held=None, include=(), exclude=(), warm=frozenset()):
    manifest = await build_manifest(root, include, exclude, [])
    twins = await make_copies(Snapshot(root, held or {}), manifest, root.parent / "s", warm)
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


async def test_of_pythons_caches_only_the_bytecode_of_untouched_files_stays(tmp_path):
    root = write(tmp_path / "w", {"pkg/same.py": "", "pkg/changed.py": ""})
    copy = await copy_of(root, warm=frozenset({"__pycache__"}))
    names = ["same.cpython-311.pyc", "changed.cpython-311.pyc", "new.cpython-311.pyc", "same.json"]
    write(copy.root / "pkg", {"changed.py": "1", "new.py": ""})
    write(copy.root / "pkg/__pycache__", dict.fromkeys(names, ""))
    copy.restore()
    assert list(user_files(copy.root / "pkg/__pycache__")) == names[:1]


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


async def one_run(root, meanwhile=lambda copy: None, held=None):
    """What its two copies held at the start, and when each file of the second was made."""
    await asyncio.sleep(0.03)  # A file that was changed just now is never kept.
    scratch, manifest = Scratch(), await build_manifest(root, (), (), [])
    kept = copy_cache.CopyCache(root, scratch.path)
    snapshot = Snapshot(root, held or {})
    twins = await make_copies(snapshot, manifest, scratch.path, frozenset(), cache=kept)
    found = [user_files(copy.root) for copy in twins]
    made = {path: (twins[1].root / path).stat().st_ctime_ns for path in found[1]}
    for copy in twins:
        meanwhile(copy)
    kept.put({copy.root: copy.copied_files for copy in twins})
    scratch.close()
    return found, made


def overwrite_in_secret(file, text):
    before = file.stat()
    file.write_text(text)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def large(tmp_path, monkeypatch):
    monkeypatch.setattr(copy_cache, "FEWEST_FILES", 3)
    names = ("same", "deep/er/same", "edited", "gone", "soon_a_folder", "soon/a_file", "tampered")
    return write(tmp_path / "w", dict.fromkeys([*names, "unsaved", "linked/file"], "1"))


async def test_a_second_run_copies_only_what_changed_on_either_side(large):
    def misbehave(copy):
        overwrite_in_secret(copy.root / "tampered", "2")
        shutil.rmtree(copy.root / "linked")
        (copy.root / "linked").symlink_to(large / "deep")
        write(copy.root, {"deep/er/__pycache__/same.pyc": "", "left/behind": ""})

    _, first = await one_run(large, misbehave, {"unsaved": Source(b"2")})
    overwrite_in_secret(large / "edited", "2")
    for name in ("gone", "soon_a_folder"):
        (large / name).unlink()
    shutil.rmtree(large / "soon")
    write(large, {"soon": "", "soon_a_folder/file": "", "new": ""})
    expected = user_files(large)
    found, second = await one_run(large)
    assert found == [expected, expected] and user_files(large) == expected
    assert {path for path in second if second[path] == first.get(path)} == {"same", "deep/er/same"}


async def test_large_files_are_not_kept(large, monkeypatch):
    monkeypatch.setattr(copy_cache, "MOST_BYTES", 100)
    await one_run(write(large, {"data.bin": "0" * 100}))
    kept = {file.name for file in user_folder().glob("stock-*/0/*")}
    assert ("same" in kept, "data.bin" in kept) == (True, False)
    assert (await one_run(large))[0] == [user_files(large)] * 2


@pytest.mark.parametrize("damage", ["ledgers-1", "0", "1/same"])
async def test_a_damaged_stock_costs_only_the_copying(large, damage):
    await one_run(large)
    [kept] = user_folder().glob("stock-*")
    (kept / damage).rename(kept / "moved")
    (kept / damage).write_text("[")
    found, _ = await one_run(large)
    assert found == [user_files(large)] * 2


async def test_a_small_workspace_leaves_nothing_and_old_caches_go(large, tmp_path):
    await one_run(write(tmp_path / "small", {"a": ""}))
    assert not [one for one in user_folder().iterdir() if one.is_dir()]
    await one_run(large)
    sweep()
    [kept] = user_folder().glob("stock-*")
    os.utime(kept, (0, 0))
    sweep()
    assert not [one for one in user_folder().iterdir() if one.is_dir()]
