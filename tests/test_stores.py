"""Runs that earlier formats stored open whole, and can be extended."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import FAST, FLAGS, evolve, evolve_json, make_project, write


@pytest.mark.parametrize(
    "dump", sorted(Path(__file__).parent.glob("stores/*.sql")), ids=lambda f: f.stem
)
def test_an_earlier_format_is_read_untouched_and_upgraded_on_resuming(tmp_path, dump):
    root = make_project(tmp_path)
    database = root / ".evolve-output/lib_unique-old/database/run.db"
    database.parent.mkdir(parents=True)
    with closing(sqlite3.connect(database)) as db:
        db.executescript(dump.read_text())
    stored = database.read_bytes()

    old = evolve_json(root, "status")
    assert [one["reason"] for one in old["iterations"]] == ["behaviour", None]
    assert (old["best"]["strategy"][-1], old["cost_usd"]) == ("Use a dict", 0.0004)
    assert "dict.fromkeys" in evolve(root, "report", "--markdown").stdout
    assert database.read_bytes() == stored

    write(root, {"reply.py": FAST})
    more = ["--resume", "--iterations", 3, "--model", "command:cat reply.py"]
    new = evolve_json(root, "run", "lib.py::unique", *FLAGS, *more)
    assert (new["run"], new["iterations"][:2]) == (old["run"], old["iterations"])
    assert (new["iterations"][2]["reason"], new["best"]["iteration"]) == ("duplicate", 2)
