"""Malformed messages to the language server, and run ids that are paths, at every front end."""

import dataclasses
import json
import shutil

import pytest

from evolve_lsp.lsp.names import Command
from evolve_lsp.settings.model import Settings
from tests import support
from tests.faults.support import assert_plain_error, scratch_left
from tests.lsp.editor import FULL, SILENCE, Editor, Refused
from tests.support.mcp_client import agent_in

pytestmark = pytest.mark.faults

MISSING = object()
NUMBERS = [-1, 1.5, 2**31, 10**400, float("nan"), float("inf")]
TEXTS = ["", "\0", "\ud800", "x" * 5000, "~no-such-user/x", "untitled:1", "git:/lib.py"]
ODD = [MISSING, None, True, [], {}, [[None]], {"a": None}, *NUMBERS, *TEXTS]
INTERNAL_ERROR = -32603
TAKE_NO_RUN = {one for one in Command if "START" in one.name or "PROFILE" in one.name}


def variants(value, odd):
    """The value, with each of its parts in turn left out or replaced."""
    yield from odd
    if isinstance(value, dict):
        for name, part in value.items():
            rest = {key: one for key, one in value.items() if key != name}
            yield from (
                rest if one is MISSING else rest | {name: one} for one in variants(part, odd)
            )
    elif isinstance(value, list) and value:
        yield from ([one] for one in variants(value[0], odd) if one is not MISSING)


def odd_values(root):
    names = ["", "/absent.py", "/lib.py/below.py", "/" + "n" * 300 + ".py", "/%ff%00.py", "/%ff.py"]
    return [*ODD, *(root.as_uri() + name for name in names), root.as_uri() + "/\ud800.py"]


def send(editor, **message):
    fields = {name: value for name, value in message.items() if value is not MISSING}
    editor.send_bytes(json.dumps({"jsonrpc": "2.0", **fields}).encode())


def crashes(editor, method, all_params):
    """The requests that got an internal error. Each must get some answer."""
    found = []
    for params in all_params:
        send(editor, id=(number := f"odd-{len(editor.received)}"), method=method, params=params)
        answer = editor.wait(
            lambda one, number=number: one.get("id") == number, len(editor.received)
        )
        if (error := answer.get("error")) and error["code"] == INTERNAL_ERROR:
            found.append(f"{method} {error['message']!a:.150} for {params!a:.400}")
    return found


def test_every_request_and_command(scene):
    run = scene.json(*scene.run_arguments)["run"]
    scene.json("reject")  # So that no variant is a valid apply.
    odd, found = odd_values(scene.root), []
    with scene.editor() as (editor, buffer):
        place, document = buffer.at("unique"), {"textDocument": {"uri": buffer.uri}}
        span = document | {"range": {"start": place, "end": place}}
        context = {"diagnostics": [], "only": ["refactor"], "triggerKind": 1}
        for method, params in {
            "textDocument/codeAction": span | {"context": context},
            "textDocument/codeLens": document,
            "textDocument/inlayHint": span,
            "textDocument/hover": document | {"position": place},
            "evolve/candidate": {"run": run, "iteration": 1},
            "evolve/runs": {"uri": buffer.uri, "position": place},
            "workspace/executeCommand": {"command": "evolve.status", "arguments": [{}]},
        }.items():
            found += crashes(editor, method, variants(params, odd))
        # Restoring comes last, since an apply would be valid after it.
        for command in [*sorted(set(Command) - {Command.START, Command.RESTORE}), Command.RESTORE]:
            argument = {"run": run, "iteration": 1, "show": False, "markdown": True}
            given = (one for one in variants(argument, odd) if one is not MISSING)
            all_params = ({"command": command, "arguments": [one]} for one in given)
            found += crashes(editor, "workspace/executeCommand", all_params)
        editor.execute("evolve.reject", {"run": run})  # A variant may have restored it.
        assert editor.titles(buffer) == ["Restore rejected run", "Evolve this function"]
        assert not found, "\n".join(found)
    scene.assert_unharmed()
    assert scene.json(*scene.run_arguments, "--resume")["best"]


@pytest.mark.slow
def test_every_argument_of_a_start(tmp_path):
    # A plan that is otherwise sound ends at the absent workload, or waits for consent.
    root = support.make_project(tmp_path.resolve() / "w", {"evolve.toml": 'eval = "exit 1"'})
    editor = Editor().initialize([root], {"models": ["rules"], "workload": "absent.py"})
    editor.handlers["window/showMessageRequest"] = lambda _: SILENCE
    buffer, before = editor.open(root / "lib.py"), support.user_files(root)
    good = {"uri": buffer.uri, "position": buffer.at("unique"), "resume": False, "fresh": True}
    good |= {"block": False, "agreed": ["exit 1"]}
    names = {field.name for field in dataclasses.fields(Settings)} - {"scheduler", "output_dir"}
    settings = [good | {name: one} for name in sorted(names) for one in ODD[1:]]
    arguments = [*variants(good, odd_values(root))][1:] + settings
    all_params = ({"command": "evolve.start", "arguments": [one]} for one in arguments)
    found = crashes(editor, "workspace/executeCommand", all_params)
    complaints = editor.close()
    assert not found, "\n".join(found)
    assert "Traceback" not in complaints, complaints
    assert (support.user_files(root), scratch_left()) == (before, [])


def test_every_notification_and_broken_frames(scene):
    odd = odd_values(scene.root)
    with scene.editor() as (editor, buffer):
        other = (scene.root / "other.py").as_uri()
        item = {"uri": other, "languageId": "python", "version": 0, "text": support.SLOW}
        span = {"start": {"line": 0, "character": 1}, "end": {"line": 1, "character": 0}}
        change = {"contentChanges": [{"range": span, "text": "x"}]}
        folders = [{"uri": (scene.root / "more").as_uri(), "name": "more"}]
        for method, good in {
            "initialized": {},
            "textDocument/didOpen": {"textDocument": item},
            "textDocument/didChange": {"textDocument": {"uri": other, "version": 1}} | change,
            "textDocument/didClose": {"textDocument": {"uri": other}},
            "workspace/didChangeConfiguration": {"settings": {"evolve": {"outputDir": "out"}}},
            "workspace/didChangeWorkspaceFolders": {
                "event": {"added": folders, "removed": folders}
            },
            "window/workDoneProgress/cancel": {"token": "none"},
            "$/cancelRequest": {"id": 1},
        }.items():
            for params in variants(good, odd):
                editor.notify("textDocument/didOpen", {"textDocument": item})
                send(editor, method=method, params=params)
            assert not crashes(editor, "evolve/runs", [{}])
        for envelope in (
            {"id": "x", "method": "evolve/runs", "params": {}},
            {"id": "x", "result": {}},
            {"id": "x", "error": {"code": 1, "message": "no"}},
        ):
            for message in variants(envelope, ODD[1:]):
                editor.send_bytes(json.dumps(message).encode())
        editor.send_bytes(b"[" * 100_000)
        editor.send_bytes(b'{"id": ' + b"9" * 5000 + b"}")
        for noise in (b"\r\n\r\n", b"no header\r\n", b"Content-Length: -1\r\n\r\n", b"\xff\0\n"):
            editor.process.stdin.write(noise)
        editor.process.stdin.write(b"Content-Length: many\r\n\r\n{}")
        assert editor.titles(buffer) == ["Evolve this function"]
        editor.process.stdin.write(b"Content-Length: 999\r\n\r\n{")
    scene.assert_unharmed()


@pytest.mark.parametrize("pattern", ["!", "[z-a]"])
def test_a_pattern_that_is_none(scene, pattern):
    assert_plain_error(scene.run("--exclude", pattern), 2, ".gitignore patterns")
    assert not scene.output.exists()


def test_any_initialize(tmp_path):
    root = support.make_project(tmp_path.resolve())
    for one in (None, 7, "\0", [None], {"a": []}):
        names = ("processId", "clientInfo", "rootUri", "workspaceFolders", "initializationOptions")
        parts = {name: dict.fromkeys(part, one) for name, part in FULL.items()}
        capabilities = parts | {"general": {"positionEncodings": one}}
        params = dict.fromkeys(names, one) | {"processId": None, "capabilities": capabilities}
        for given in (one, params):
            editor = Editor()
            editor.encoding = editor.request("initialize", given)["capabilities"][
                "positionEncoding"
            ]
            assert editor.titles(editor.open(root / "lib.py"))[0].startswith("Evolve this function")
            assert editor.close() == ""


async def test_a_run_id_that_is_a_path_names_no_run(scene, tmp_path):
    run = scene.json(*scene.run_arguments)["run"]
    elsewhere = shutil.copytree(scene.root, tmp_path / "elsewhere") / ".evolve-output" / run
    paths = [str(elsewhere), f"../../elsewhere/.evolve-output/{run}", f"./{run}", f"{run}/"]
    paths += [f"{run}/../{run}", f"{run}\n", "..", "*", "é" * 200]
    stored = {file: file.read_bytes() for file in tmp_path.rglob("run.db")}
    verbs = ("status", "stop", "diff", "apply", "reject", "report")
    for index, path in enumerate(paths):
        for verb in verbs if index == 1 else ["apply"]:
            assert_plain_error(scene.evolve(verb, path), 2, "There is no run")
    with scene.editor() as (editor, _):
        for path in paths:
            for command in set(Command) - TAKE_NO_RUN:
                with pytest.raises(Refused, match="There is no run"):
                    editor.execute(command, {"run": path})
    async with agent_in(scene.root) as agent:
        for path in paths:
            for verb in verbs:
                assert "There is no run" in await agent.refusal(verb, run=path)
    assert_plain_error(scene.evolve("apply", ""), 2, "There is no run")
    assert {file: file.read_bytes() for file in stored} == stored
    scene.assert_recovers()
