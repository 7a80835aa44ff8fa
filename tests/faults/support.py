"""What every fault must leave: the user's files as they were, nothing running, no scratch, and a
run that goes on to its end."""

import itertools
import json
import os
import shlex
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tests import support
from tests.lsp.editor import Editor
from tests.support import task_folders
from tests.support.stand_in import Say, StandIn, fenced

ITERATIONS, JOBS = 3, 2
KINDS = ("function", "task")
SDK = "anthropic:haiku"
_RELAY = shlex.join([sys.executable, "-I", "-S", str(Path(__file__).with_name("relay.py"))])
# Goes before the checks. A file in `gates` holds them up, on candidates or on the original.
_GATE = """\
import os, sys, time
def _wait(gates={gates!r}):
    text = open({file}).read()
    gate = gates + ("/candidate" if "# reply" in text else "/original")
    if os.path.exists(gate):
        with open(gate + ".reached", "a") as log:
            log.write("x")
    while os.path.exists(gate):
        time.sleep(0.02)
_wait()
"""


def assert_no_process_left():
    """Whatever a test starts inherits that test's own HOME."""
    with suppress(AssertionError):
        support.wait_until(lambda: not _processes(), 30)
    assert _processes() == {}


def _processes():
    mark, found = f"HOME={os.environ['HOME']}".encode(), {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if mark in (folder / "environ").read_bytes().split(b"\0"):
                found[int(folder.name)] = (folder / "cmdline").read_bytes().replace(b"\0", b" ")
    return found


def scratch_left(temp=None):
    """Everything in TMPDIR but the user's folder and its lock files."""
    temp = Path(temp or os.environ["TMPDIR"])
    found = [*temp.glob("*"), *temp.glob("evolve-lsp-*/*")]
    return [one for one in found if not (one.match("evolve-lsp-[0-9]*") or one.suffix == ".lock")]


def ended(process):
    printed = process.communicate(timeout=240)
    return subprocess.CompletedProcess(process.args, process.returncode, *printed)


def assert_plain_error(done, status, *words):
    assert done.returncode == status, done.stderr
    assert not any(sign in done.stderr for sign in ("Traceback", "Exception", "a bug")), done.stderr
    assert all(str(word) in done.stderr for word in words), done.stderr


def commit_all(root, enter=()):
    git = [*enter, "git", "-C", root]
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Start"]):
        subprocess.run([*git, *words], check=True)


class Scene:
    """A git repository with a function or a task, and a stand-in model whose replies all gain.

    Each reply carries its number, so that it can be followed into the store.
    """

    def __init__(self, folder, kind="function", *, root=None, disk=None, model=f"command:{_RELAY}"):
        """With a `disk`, `seen` gives the place where the test finds a path on it."""
        seen = disk.seen if disk else Path
        self.kind, self.seen, self._model_name = kind, seen, model
        self.root, self.gates = root or folder / "project", folder / "gates"
        self.output, self.temp = self.root / ".evolve-output", Path(os.environ["TMPDIR"])
        self.gates.mkdir(parents=True)
        self.settings = {"iterations": ITERATIONS, "jobs": JOBS}
        self.settings |= {"python": support.COMMANDS["python"], "writable": str(self.gates)}
        if kind == "function":
            self.target, self.path, self.needle = "lib.py::unique", "lib.py", "def unique"
            # The search for a difference is most of a run's time, and no fault here depends on it.
            self.settings |= support.COMMANDS | {"allow-change": True}
            gate = _GATE.format(gates=str(self.gates), file="'lib.py'")
            support.make_project(seen(self.root), {"check.py": gate + support.CHECK})
        else:
            self.target, self.path, self.needle = ".", "initial.py", "# EVOLVE-BLOCK-START"
            gate = _GATE.format(gates=str(self.gates), file="sys.argv[2]")
            files = task_folders.CLAUDE | {"evaluate.py": gate + task_folders.CLAUDE["evaluate.py"]}
            support.write(seen(self.root), files)
        commit_all(self.root, disk.enter if disk else ())
        self.before = self.files()
        self.answering = threading.Event()
        """Clear it to hold back the replies."""
        self.answering.set()
        self._numbers = itertools.count(1)
        self.model = StandIn(self._reply)

    def __enter__(self):
        self.model.__enter__()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.model.__exit__()

    def _reply(self, _request):
        number = next(self._numbers)
        if self.kind == "function":
            code = f"def unique(items):\n    return list(dict.fromkeys(items, {number}))"
        else:
            code = f"def value():\n    return {1 + number}"
        return Say(fenced(f"{code}  # reply\n", f"Reply {number}"), after=self.answering)

    @property
    def run_arguments(self):
        flags = [f"--{name}" + f"={one}" * (one is not True) for name, one in self.settings.items()]
        return ["run", self.target, "--model", self._model_name, *flags]

    def evolve(self, *arguments):
        return support.evolve(self.root, *arguments, env=self.model.env)

    def run(self, *more):
        return self.evolve(*self.run_arguments, *more)

    def json(self, *arguments, status=0):
        return support.evolve_json(self.root, *arguments, env=self.model.env, status=status)

    @contextmanager
    def started(self, *more, **how):
        """The command line's process, in a process group of its own."""
        usual = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(
            [support.COMMAND, *self.run_arguments, *more],
            cwd=self.root,
            env=os.environ | self.model.env,
            start_new_session=True,
            text=True,
            **usual | how,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    @contextmanager
    def editor(self):
        """An initialized server, and the target's buffer."""
        editor = Editor(self.model.env)
        try:
            editor.initialize([self.root], self.editor_settings)
            yield editor, editor.open(self.root / self.path, self.text().decode())
        finally:
            with suppress(BrokenPipeError):
                editor.process.stdin.close()
            complaints = editor.close()
        assert "Traceback" not in complaints and "bug" not in complaints, complaints

    @property
    def editor_settings(self):
        return self.settings | {"models": [self._model_name], "writable": [str(self.gates)]}

    @contextmanager
    def holding(self, which):
        """Holds up the checks of the "original" or of any "candidate", or the "model".

        Gives a function that tells whether the run has come that far.
        """
        gate, asked = self.gates / which, len(self.model.requests)
        reached = gate.with_suffix(".reached")
        reached.unlink(missing_ok=True)
        gate.touch()
        if which == "model":
            self.answering.clear()
        try:
            yield (lambda: len(self.model.requests) > asked) if which == "model" else reached.exists
        finally:
            gate.unlink()
            self.answering.set()

    def text(self):
        return self.seen(self.root / self.path).read_bytes()

    def files(self):
        """All of the workspace but our output. That includes git's index."""
        return support.user_files(self.seen(self.root))

    def stored(self, query):
        """Rows from the one run, or none if there is no run yet."""
        databases = list(self.seen(self.output).glob("[!.]*/database/run.db"))
        assert len(databases) <= 1, "a second run was started"
        for database in databases:
            # From a copy, so that it is the product that rolls back a killed write.
            copy = self.gates.parent / "run.db"
            for suffix in ("-journal", "-wal", ""):
                Path(f"{copy}{suffix}").unlink(missing_ok=True)
                with suppress(FileNotFoundError):
                    Path(f"{copy}{suffix}").write_bytes(Path(f"{database}{suffix}").read_bytes())
            with closing(sqlite3.connect(copy)) as db:
                return db.execute(query).fetchall()
        return []

    def has_baseline(self):
        with suppress(sqlite3.DatabaseError):  # The copy was made in the middle of a write.
            return self.stored("SELECT 1 FROM facts WHERE name = 'baseline'")

    def replies(self):
        return {text for (text,) in self.stored("SELECT text FROM replies")}

    def assert_unharmed(self):
        assert_no_process_left()
        assert self.files() == self.before

    def assert_recovers(self, *, cut_off=JOBS):
        """Resumes the run to its end. The fault may have cut off so many requests in flight."""
        self.assert_unharmed()
        kept = self.replies()
        result = self.json(*self.run_arguments, "--resume")
        self.assert_unharmed()
        self.assert_whole(result, kept, cut_off)
        return result

    def assert_whole(self, result, kept, cut_off):
        """`kept` are the replies that were in the store at some time before."""
        done = result["iterations"]
        assert (result["state"], bool(result["best"])) == ("finished", True)
        assert [one["iteration"] for one in done] == list(range(1, ITERATIONS + 1))
        assert [one["reason"] for one in done] == [None] * ITERATIONS, "a candidate was blamed"
        assert len({one["summary"] for one in done}) == ITERATIONS, "a reply was used twice"
        used = self.stored("SELECT text FROM replies WHERE iteration IS NOT NULL")
        assert kept <= {text for (text,) in used}, "a stored reply was not used"
        asked = len(self.model.requests)
        assert asked <= ITERATIONS + cut_off, "a reply was paid for twice"
        assert len(self.stored("SELECT id FROM charges")) >= asked, "a request is not on record"
        assert scratch_left(self.seen(self.temp)) == []
        self._assert_mirrored(self.seen(Path(result["folder"])))

    def _assert_mirrored(self, folder):
        names = sorted(file.name for file in (folder / "candidates").iterdir())
        assert names == [f"iteration_{number}.py" for number in range(1, ITERATIONS + 1)]
        assert b"# reply" in (folder / "best" / self.path).read_bytes()
        export = json.loads((folder / "database/database.json").read_text())
        assert len(export["programs"]) == ITERATIONS
        assert [one.name for one in folder.parent.rglob(".*")] == [".gitignore"]
        assert (folder.parent / ".gitignore").read_text() == "*\n"
