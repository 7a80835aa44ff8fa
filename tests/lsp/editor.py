"""A raw JSON-RPC client of the installed server. It shares no code with the server."""

import itertools
import json
import os
import queue
import re
import subprocess
import tempfile
import threading

from tests import support

TIMEOUT = 90
SILENCE = object()
"""A handler's way not to answer."""

FULL = {
    "textDocument": {
        "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}},
        "hover": {"contentFormat": ["markdown"]},
    },
    "workspace": {
        "applyEdit": True,
        "workspaceEdit": {"documentChanges": True},
        "configuration": True,
        "codeLens": {"refreshSupport": True},
        "inlayHint": {"refreshSupport": True},
    },
    "window": {"workDoneProgress": True, "showMessage": {}, "showDocument": {"support": True}},
}
PLUGIN = FULL | {"experimental": {"evolve": {"announcesEnd": True, "settingPrefix": "evolve."}}}
BARE = {"workspace": {"applyEdit": True}}
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Refused(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code, self.data = error["code"], error.get("data")


class Buffer:
    def __init__(self, uri, text, encoding):
        self.uri, self.text, self.version = uri, text, 0
        self._codec, self._size = _UNITS[encoding]

    def position(self, index):
        *above, row = re.split(r"\r\n|\r|\n", self.text[:index])
        return {"line": len(above), "character": len(row.encode(self._codec)) // self._size}

    def index(self, position):
        starts = [0, *(match.end() for match in re.finditer(r"\r\n|\r|\n", self.text))]
        start = starts[position["line"]]
        before = self.text[start:].encode(self._codec)[: position["character"] * self._size]
        return start + len(before.decode(self._codec))

    def at(self, needle):
        return self.position(self.text.index(needle))

    def replace(self, start, end, text):
        """Returns the change as `didChange` would report it."""
        change = {"range": {"start": self.position(start), "end": self.position(end)}, "text": text}
        self.text = self.text[:start] + text + self.text[end:]
        self.version += 1
        return change

    def apply(self, edits):
        spans = [
            (self.index(edit["range"]["start"]), self.index(edit["range"]["end"]), edit["newText"])
            for edit in edits
        ]
        return [self.replace(*span) for span in reversed(spans)]


class Editor:
    """Handles the server's messages on the test's own thread, whenever the test waits."""

    def __init__(self, env=None):
        self.stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [support.COMMAND],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.stderr,
            env=os.environ | (env or {}),
        )
        self.received, self.buffers, self.section = [], {}, None
        self.handlers = {
            "workspace/configuration": lambda _: [self.section],
            "workspace/applyEdit": self.apply_edit,
            "window/showDocument": lambda _: {"success": True},
            "window/showMessageRequest": lambda params: params["actions"][0],
        }
        self._ids, self._inbox = itertools.count(1), queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def initialize(self, folders, options, capabilities=FULL, encoding="utf-16", name="test"):
        params = {
            "processId": None,
            "clientInfo": {"name": name},
            "rootUri": None,
            "workspaceFolders": [{"uri": one.as_uri(), "name": one.name} for one in folders],
            "initializationOptions": options,
            "capabilities": capabilities | {"general": {"positionEncodings": [encoding]}},
        }
        self.capabilities = self.request("initialize", params)["capabilities"]
        assert self.capabilities["positionEncoding"] == encoding
        self.encoding = encoding
        self.notify("initialized", {})
        return self

    def close(self):
        """Returns what the server wrote to stderr."""
        self.process.stdin.close()
        try:
            self.process.wait(TIMEOUT)
        finally:
            self.process.kill()
        with self.stderr:
            self.stderr.seek(0)
            return self.stderr.read().decode()

    def _read(self):
        with self.process.stdout as output:
            while header := output.readline():
                length = int(re.fullmatch(rb"Content-Length: (\d+)\r\n", header)[1])
                while output.readline().strip():
                    pass
                self._inbox.put(json.loads(output.read(length)))
        self._inbox.put(None)

    def send(self, **message):
        self.send_bytes(json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode())

    def send_bytes(self, body):
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def notify(self, method, params):
        self.send(method=method, params=params)

    def ask(self, method, params):
        self.send(id=(number := next(self._ids)), method=method, params=params)
        return number

    def answer_to(self, number):
        answer = self.wait(lambda one: one.get("id") == number and "method" not in one)
        if "error" in answer:
            raise Refused(answer["error"])
        return answer["result"]

    def request(self, method, params):
        return self.answer_to(self.ask(method, params))

    def wait(self, matches, since=0):
        index = since
        while True:
            if index == len(self.received):
                self._take_one()
            if matches(self.received[index]):
                return self.received[index]
            index += 1

    def _take_one(self):
        message = self._inbox.get(timeout=TIMEOUT)
        assert message is not None, "the server has gone"
        self.received.append(message)
        if "method" in message and "id" in message:
            result = self.handlers.get(message["method"], lambda _: None)(message.get("params"))
            if result is not SILENCE and self.process.returncode is None:
                self.send(id=message["id"], result=result)

    def all(self, method):
        return [one.get("params") for one in self.received if one.get("method") == method]

    def next(self, method, matches=lambda _: True, since=0):
        def fits(one):
            return one.get("method") == method and matches(one.get("params"))

        return self.wait(fits, since).get("params")

    def event(self, run, kind, since=0):
        return self.next("evolve/event", lambda e: (e["run"], e["type"]) == (run, kind), since)

    def shown(self, words):
        return self.next("window/showMessage", lambda params: words in params["message"])

    def messages(self):
        return [params["message"] for params in self.all("window/showMessage")]

    def open(self, file, text=None):
        text = file.read_bytes().decode() if text is None else text
        buffer = self.buffers[file.as_uri()] = Buffer(file.as_uri(), text, self.encoding)
        item = {"uri": buffer.uri, "languageId": "python", "version": 0, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})
        return buffer

    def report(self, buffer, changes):
        document = {"uri": buffer.uri, "version": buffer.version}
        self.notify("textDocument/didChange", {"textDocument": document, "contentChanges": changes})

    def type(self, buffer, text, before="", replacing=""):
        start = buffer.text.index(before or replacing)
        self.report(buffer, [buffer.replace(start, start + len(replacing), text)])

    def all_edits_in(self, params):
        """For each file: the buffer, the version that the edits are for, and the edits."""
        if "changes" in params["edit"]:
            return [
                (self.buffers[uri], None, one) for uri, one in params["edit"]["changes"].items()
            ]
        changes = [(one["textDocument"], one["edits"]) for one in params["edit"]["documentChanges"]]
        return [(self.buffers[about["uri"]], about["version"], edits) for about, edits in changes]

    def edits_in(self, params):
        [only] = self.all_edits_in(params)
        return only

    def apply_edit(self, params):
        files = self.all_edits_in(params)
        if any(version not in (None, buffer.version) for buffer, version, _ in files):
            return {"applied": False}
        for buffer, _, edits in files:
            self.report(buffer, buffer.apply(edits))
        return {"applied": True}

    def execute(self, command, *arguments):
        params = {"command": command, "arguments": list(arguments)}
        return self.request("workspace/executeCommand", params)

    def start(self, buffer, needle="def unique", **settings):
        argument = {"uri": buffer.uri, "position": buffer.at(needle), **settings}
        return self.execute("evolve.start", argument)["run"]

    def actions(self, buffer, needle="def unique", **context):
        position = buffer.at(needle)
        params = {
            "textDocument": {"uri": buffer.uri},
            "range": {"start": position, "end": position},
            "context": {"diagnostics": [], **context},
        }
        return self.request("textDocument/codeAction", params)

    def titles(self, buffer, needle="def unique", **context):
        return [action["title"] for action in self.actions(buffer, needle, **context)]

    def choose(self, buffer, title, needle="def unique"):
        [action] = [one for one in self.actions(buffer, needle) if one["title"].startswith(title)]
        command = action if isinstance(action["command"], str) else action["command"]
        return self.execute(command["command"], *command["arguments"])

    def lenses(self, buffer):
        return self.request("textDocument/codeLens", {"textDocument": {"uri": buffer.uri}})

    def hints(self, buffer):
        whole = {"start": buffer.position(0), "end": buffer.position(len(buffer.text))}
        params = {"textDocument": {"uri": buffer.uri}, "range": whole}
        return self.request("textDocument/inlayHint", params)

    def hover(self, buffer, needle):
        params = {"textDocument": {"uri": buffer.uri}, "position": buffer.at(needle)}
        return self.request("textDocument/hover", params)
