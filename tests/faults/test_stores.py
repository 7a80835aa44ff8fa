"""A damaged store is named, is left as it is, and is in the way of nothing else."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from evolve_lsp.app.present import results
from evolve_lsp.core.errors import BadInput
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.store.repository import RunRepository
from evolve_lsp.store.writer import RunWriter
from tests import support
from tests.faults.support import Scene, assert_plain_error
from tests.lsp.editor import Refused

pytestmark = pytest.mark.faults

NOISE = random.Random(0).randbytes(20_000)
BROKEN = "lib_unique-broken"


def sql(script):
    def damage(database):
        with closing(sqlite3.connect(database)) as db:
            db.executescript(script)

    return damage


def fact(name, value):
    return sql(f"UPDATE facts SET json = {value} WHERE name = '{name}'")


def rewritten(change):
    return lambda database: database.write_bytes(change(database.read_bytes()))


def torn_journal(database):
    database.with_name("run.db-journal").write_bytes(NOISE)


def leave_a_log(database):
    """As a run does that is killed."""
    script = f"""\
import os, sqlite3
db = sqlite3.connect({str(database)!r})
db.executescript("PRAGMA journal_mode = WAL; UPDATE facts SET json = json || ' '")
os._exit(0)
"""
    subprocess.run([sys.executable, "-I", "-S", "-c", script], check=True)


def bad_row_and_a_log(database):
    sql("UPDATE iterations SET score = 'high'")(database)
    leave_a_log(database)


def torn_log(database):
    leave_a_log(database)
    database.with_name("run.db-wal").write_bytes(NOISE)


DAMAGE = {
    "truncated": rewritten(lambda data: data[: len(data) // 2]),
    "garbage": rewritten(lambda _: NOISE),
    "empty": rewritten(lambda _: b""),
    "newer": sql("PRAGMA user_version = 999"),
    "negative format": sql("PRAGMA user_version = -7"),
    "no iterations table": sql("DROP TABLE iterations"),
    "no replies table": sql("DROP TABLE replies"),
    "no files table": sql("DROP TABLE files"),
    "a score in words": sql("UPDATE iterations SET score = 'high'"),
    "its own parent": sql("UPDATE iterations SET parent = number"),
    "a gap": sql("DELETE FROM iterations WHERE number = 1"),
    "a bad reply": sql("UPDATE replies SET iteration = NULL, operator = 'none'"),
    "a bad original": sql("UPDATE files SET text = x'00' WHERE iteration = 0"),
    "a lost candidate": sql("DELETE FROM files WHERE iteration > 0"),
    "a time in words": fact("started_at", "'\"noon\"'"),
    "a best that is not there": fact("best", "json_set(json, '$.iteration', 99)"),
    "a target with no name": fact("targets", "json_set(json, '$[0].name', json('[]'))"),
    "an unknown codec": fact("codecs", "replace(json, 'utf-8', 'none')"),
    "a file outside its scope": sql("UPDATE files SET path = x'2e2e2f61' WHERE iteration > 0"),
    "a format that was never released": sql("PRAGMA user_version = 2"),
    "a torn journal": torn_journal,
    "a torn write-ahead log": torn_log,
    "a bad row and a log": bad_row_and_a_log,
}


@pytest.fixture(scope="module")
def once(tmp_path_factory):
    return {"folder": tmp_path_factory.mktemp("once") / "run"}


@pytest.fixture
def sound(scene, once):
    """The folder of a run that has a best and was then interrupted."""
    if not once["folder"].exists():
        with Scene(once["folder"].parent) as first:
            shutil.copytree(first.json(*first.run_arguments)["folder"], once["folder"])
        fact("state", "'\"running\"'")(RunFolder(once["folder"]).database)
    support.write(scene.output, {".gitignore": "*\n"})
    return shutil.copytree(once["folder"], scene.output / "lib_unique-sound")


def damaged_twin(sound, how):
    folder = RunFolder(shutil.copytree(sound, sound.with_name(BROKEN)))
    fact("started_at", "json + 1")(folder.database)
    DAMAGE[how](folder.database)
    return folder.database, contents(folder.path)


def contents(folder):
    """The log's index holds no data, and each reader makes it anew."""
    files = (file for file in folder.rglob("*") if file.is_file() and file.name != "run.db-shm")
    return {file: file.read_bytes() for file in files}


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.sampled
def test_on_the_command_line(scene, sound, how):
    database, before = damaged_twin(sound, how)
    for arguments in (["status"], ["apply", BROKEN], ["reject", BROKEN]):
        assert_plain_error(scene.evolve(*arguments), 2, database)
    assert scene.json("status", sound.name)["best"]
    assert contents(sound.with_name(BROKEN)) == before
    scene.assert_unharmed()


@pytest.mark.parametrize("how", ["garbage", "newer", "a bad original", "a bad reply"])
@pytest.mark.parametrize("more", [[], ["--fresh"]], ids=["usual", "fresh"])
@pytest.mark.sampled
def test_a_new_run_starts_beside_it(scene, sound, how, more):
    database, before = damaged_twin(sound, how)
    shutil.rmtree(sound)
    result = scene.json(*scene.run_arguments, *more, "--iterations", 1)
    assert result["best"] and result["run"] != BROKEN
    assert any(str(database) in warning for warning in result["warnings"]) == (not more)
    assert scene.json("status")["run"] == result["run"]
    assert contents(sound.with_name(BROKEN)) == before
    scene.assert_unharmed()


def test_in_the_editor(scene, sound):
    broken = sound.with_name(BROKEN)
    with scene.editor() as (editor, buffer):
        lenses = editor.lenses(buffer)
        assert any(sound.name in str(lens) for lens in lenses)
        for how in DAMAGE:
            database, before = damaged_twin(sound, how)
            assert editor.lenses(buffer) == lenses, how
            for command in ("evolve.status", "evolve.showDiff", "evolve.reject"):
                with pytest.raises(Refused) as refusal:
                    editor.execute(command, {"run": BROKEN})
                assert str(database) in str(refusal.value), how
            assert contents(broken) == before, how
            shutil.rmtree(broken)
    scene.assert_unharmed()


def test_a_flipped_byte_is_named_or_harmless(sound):
    database, rng = RunFolder(sound).database, random.Random(1)
    whole, named = database.read_bytes(), 0
    for at in rng.sample([at for at, byte in enumerate(whole) if byte], 400):
        data = whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :]
        database.write_bytes(data)
        try:
            results.run_json(RunRepository(sound.parent).get(sound.name))
            RunWriter(RunFolder(sound)).close()
        except BadInput as error:
            named += 1
            assert str(database) in str(error) and database.read_bytes() == data
    assert named


def test_a_change_in_the_log_alone_is_noticed(sound):
    database, repository = RunFolder(sound).database, RunRepository(sound.parent)
    leave_a_log(database)
    for file in database.parent.iterdir():
        os.utime(file, (1, 1))
    assert repository.get(sound.name).state == "interrupted"
    with RunWriter(RunFolder(sound)) as writer:
        writer.begin({}, 5, [])
        assert repository.get(sound.name).state == "running"
    assert sorted(file.name for file in database.parent.iterdir()) == ["database.json", "run.db"]


def test_a_write_that_was_cut_short_is_no_damage(scene, sound):
    database = RunFolder(sound).database
    whole, before = database.read_bytes(), scene.json("status")
    half_done = f"""\
import os, sqlite3
db = sqlite3.connect({str(database)!r})
db.execute("PRAGMA cache_size = 1")
db.execute("UPDATE files SET text = randomblob(500000)")
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", half_done], check=True)
    assert database.read_bytes() != whole
    assert scene.json("status") == before
