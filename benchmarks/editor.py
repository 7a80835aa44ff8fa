"""The language server over stdio: its start, a keystroke in 10,000 lines, and its memory.

python -m benchmarks.editor [start] [idle] [busy] [memory]

Starts alternate with those of a bare pygls server, and are medians of 11. A statement is typed key
by key at the start, middle and end of the file, and each key is followed by a code action. The unit
is a full parse of that file. Memory is the server's own, after runs of one iteration with `rules`.
"""

import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks import editor_files
from benchmarks.editor_files import File
from benchmarks.editor_typing import ACTION, Typist, parse_seconds
from benchmarks.machine import resident
from tests import support
from tests.lsp.editor import FULL, Editor
from tests.support.stand_in import StandIn, fenced

_BARE = "from pygls.lsp.server import LanguageServer; LanguageServer('bare', '1').start_io()"
_STARTS = 11
_OLD_RUNS = 50
_KEY_SECONDS = 0.1
"""Between two keys while a run works: 120 words a minute."""
_LARGE = editor_files.python_functions(last=support.SLOW)
_REPLIES = (support.BROKEN, support.AS_SLOW, support.FAST)


@contextmanager
def _server(root: Path, encoding: str = "utf-16") -> Iterator[Editor]:
    """Its model is a loopback stand-in, whose replies are wrong, no better and better in turn."""
    replies = itertools.cycle(_REPLIES)
    with StandIn(lambda _: fenced(next(replies))) as model:
        editor = Editor(model.env)
        try:
            yield editor.initialize([root], support.COMMANDS, FULL, encoding)
        finally:
            complaints = editor.close()
    assert not complaints, complaints


def _project(folder: Path, name: str) -> Path:
    root: Path = support.make_project(folder / name, {_LARGE.name: _LARGE.text})
    return root


def _row(title: str, ratio: float, target: float | None, detail: str) -> None:
    verdict = f"target {target}: {'met' if ratio <= target else 'MISSED'}" if target else ""
    print(f"  {title:<52}{ratio:6.2f}  {verdict:<21}{detail}", flush=True)


def _latencies(title: str, times: Sequence[float], unit: float, target: float | None) -> None:
    p95 = statistics.quantiles(times, n=20, method="inclusive")[-1]
    shown = {"median": statistics.median(times), "p95": p95, "worst": max(times), "parse": unit}
    detail = ", ".join(f"{name} {seconds * 1000:.1f}" for name, seconds in shown.items())
    _row(title, p95 / unit, target, f"{detail} ms; {len(times)} keys")


def _seconds_to_initialize(argv: Sequence[str]) -> float:
    params = {"processId": None, "rootUri": None, "capabilities": FULL}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
    started = time.perf_counter()
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and server.stdout
        server.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        server.stdin.flush()
        length = int(server.stdout.readline().split(b":")[1])
        while server.stdout.readline().strip():
            pass
        reply = server.stdout.read(length)
        seconds = time.perf_counter() - started
        server.kill()
    assert "capabilities" in json.loads(reply)["result"]
    return seconds


def _seconds_to_action(root: Path) -> float:
    started = time.perf_counter()
    editor = Editor().initialize([root], {})
    assert editor.titles(editor.open(root / "lib.py")) == ["Evolve this function"]
    seconds = time.perf_counter() - started
    editor.close()
    return seconds


def start(folder: Path) -> None:
    print("From spawn, against a bare pygls server's reply to `initialize` (medians)")
    root = support.make_project(folder / "small")
    rounds = [
        (
            _seconds_to_initialize([sys.executable, "-c", _BARE]),
            _seconds_to_initialize([support.COMMAND]),
            _seconds_to_action(root),
        )
        for _ in range(1 + _STARTS)
    ]
    bare, reply, action = map(statistics.median, zip(*rounds[1:], strict=True))
    _row("the reply to `initialize`", reply / bare, 1.2, f"{reply:.3f} s against {bare:.3f} s")
    _row("the first code action, in a small file", action / bare, None, f"{action:.3f} s")


def _type_through(editor: Editor, root: Path, file: File, title: str, method: str = ACTION) -> None:
    typist, times, parses = Typist(editor, root, file), [], []
    assert typist.ask(ACTION, {"line": typist.places[0], "character": 0})
    for line in typist.places:
        parses.append(parse_seconds(file))
        for key in typist.keys(line):
            started = time.perf_counter()
            answer = typist.press(key, method)
            times.append(time.perf_counter() - started)
        assert answer or method != ACTION
        parses.append(parse_seconds(file))
    _latencies(title, times, statistics.median(parses), 0.25 if method == ACTION else None)


def _with_old_runs(folder: Path) -> Path:
    """Real runs at the start, middle and end of the file, and copies of them."""
    root = _project(folder, "old")
    repository, names = root / ".evolve-output", ("settle_0", "settle_400", "unique")
    flags = (*support.FLAGS, "--model", "rules", "--iterations", 1)
    for name in names:  # The tests reach only the last, so only that one gets a result and a lens.
        support.evolve(root, "run", f"lib.py::{name}", *flags)
    runs = sorted(repository.glob("lib_*"))
    assert len(runs) == len(names)
    for number, run in zip(range(_OLD_RUNS - len(runs)), itertools.cycle(runs)):
        shutil.copytree(run, repository / f"{run.name}-{number}")
    return root


def idle(folder: Path) -> None:
    print("A keystroke and a code action when idle: p95, in full parses")
    old = _with_old_runs(folder)
    files = {
        "Python functions": editor_files.python_functions(),
        "one Python class": editor_files.python_class(),
        "Python with marked blocks": editor_files.python_functions(marked=True),
        "Python of the standard library": editor_files.python_library(),
        "TypeScript functions": editor_files.typescript_functions(),
        "one TypeScript class": editor_files.typescript_class(),
    }
    for encoding in ("utf-16", "utf-8"):
        with _server(root := _project(folder, encoding), encoding) as editor:
            for title, file in files.items():
                _type_through(editor, root, file, f"{title}, {encoding}")
    with _server(old) as editor:
        assert any("Apply" in str(one) for one in editor.lenses(editor.open(old / _LARGE.name)))
        _type_through(editor, old, _LARGE, f"Python with a lens and {_OLD_RUNS} old runs")
        for request in ("codeLens", "inlayHint", "hover"):
            title = f"  the same, with {request} for the action"
            _type_through(editor, old, _LARGE, title, f"textDocument/{request}")


def _type_during_run(editor: Editor, root: Path, model: str) -> list[float]:
    """A key is timed from when it was due, so a stall counts for every key that it holds up."""
    typist = Typist(editor, root, _LARGE)
    assert editor.titles(typist.buffer)
    argument = {"uri": typist.buffer.uri, "position": typist.buffer.at("def unique")}
    argument |= {"models": [model], "iterations": len(_REPLIES), "fresh": True}
    editor.ask("workspace/executeCommand", {"command": "evolve.start", "arguments": [argument]})
    times, due = [], time.perf_counter()
    for key in itertools.chain.from_iterable(map(typist.keys, itertools.cycle(typist.places))):
        due += _KEY_SECONDS
        time.sleep(max(0, due - time.perf_counter()))
        typist.press(key)
        times.append(time.perf_counter() - due)
        assert not any("error" in one for one in editor.received), editor.received
        if ends := [one for one in editor.all("evolve/event") if one["type"] == "finished"]:
            assert ends[0]["best"], ends[0]
            break
    return times


def busy(folder: Path) -> None:
    print("The same, from the start to the end of a run on that file")
    for title, model, encoding in (
        ("rules", "rules", "utf-16"),
        ("a stand-in for a model", "anthropic:haiku", "utf-8"),
    ):
        with _server(root := _project(folder, f"busy-{encoding}"), encoding) as editor:
            # Not during the run, whose load would lengthen the parse and flatter the ratio.
            parses = [parse_seconds(_LARGE) for _ in range(5)]
            times = _type_during_run(editor, root, model)
            parses += [parse_seconds(_LARGE) for _ in range(5)]
        _latencies(f"{title}, {encoding}", times, statistics.median(parses), 1.0)


def memory(folder: Path) -> None:
    print("Resident memory of the idle server, with the large file edited before each run")
    sizes = []
    with _server(root := _project(folder, "memory")) as editor:
        buffer = editor.open(root / _LARGE.name)
        for number in range(10):
            editor.type(buffer, f"LIMIT_{number} = {number}\n", before="RATES")
            run = editor.start(buffer, models=["rules"], iterations=1, fresh=True)
            result = editor.event(run, "finished")
            assert result["iterations"], result
            assert editor.titles(buffer)
            sizes.append(resident(editor.process.pid) / 2**20)
    detail = " ".join(f"{size:.0f}" for size in sizes)
    _row("after ten runs, against one", sizes[-1] / sizes[0], 1.5, f"{detail} MiB")


def main() -> None:
    parts = {part.__name__: part for part in (start, idle, busy, memory)}
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"There is no part {min(unknown)}. Name any of: {', '.join(parts)}.")
    with tempfile.TemporaryDirectory() as folder:
        for name in list(os.environ):
            if name.startswith(("ANTHROPIC_", "CLAUDE", "OPENAI_", "XDG_", "PYTHONDONTWRITE")):
                del os.environ[name]
        (home := Path(folder, "home")).mkdir()
        os.environ["HOME"] = str(home)
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder).resolve())


if __name__ == "__main__":
    main()
