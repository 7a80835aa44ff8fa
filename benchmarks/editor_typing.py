"""Types into the real server as an editor does, and times each keystroke with its request."""

import itertools
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tree_sitter

from benchmarks.editor_files import File
from evolve_lsp.lsp.positions import Encoding
from evolve_lsp.syntax.outline import Outline
from tests.lsp.editor import Editor

Json = dict[str, Any]
Key = tuple[Json, Json]
"""A change, and the cursor after it."""

ACTION = "textDocument/codeAction"
_RETURN = re.compile(r" +return (?:total|self|ans|func)")


def parse_seconds(file: File) -> float:
    """One full parse, and nothing else."""
    text = file.text.encode()
    parser = tree_sitter.Parser(Outline(file.name, text).language.grammar())
    started = time.perf_counter()
    tree = parser.parse(text)
    seconds = time.perf_counter() - started
    assert not tree.root_node.has_error
    return seconds


class Typist:
    def __init__(self, editor: Editor, root: Path, file: File) -> None:
        self._editor = editor
        self._file = file
        self._versions = itertools.count(1)
        self._rows = file.text.split("\n")
        self.buffer = editor.open(root / file.name, file.text)
        ends = [number for number, row in enumerate(self._rows) if _RETURN.match(row)]
        self.places = (ends[0], ends[len(ends) // 2], ends[-1])
        """Lines at the start, in the middle and at the end."""

    def keys(self, line: int) -> Iterator[Key]:
        """Opens a line, types the statement with no bracket closed for it, and undoes it all."""

        def at(column: int, below: int = 0) -> Json:
            return {"line": line + below, "character": column}

        def change(start: Json, end: Json, text: str) -> Json:
            return {"range": {"start": start, "end": end}, "text": text}

        margin = column = self._rows[line].index("return")
        yield change(at(0), at(0), " " * margin + "\n"), at(margin)
        for character in self._file.typed:
            before, column = column, column + Encoding(self._editor.encoding).width(character)
            yield change(at(before), at(before), character), at(column)
        yield change(at(0), at(0, below=1), ""), at(margin)

    def press(self, key: Key, method: str = ACTION) -> Any:
        """Returns the answer to the request that follows the key."""
        change, cursor = key
        self.buffer.version = next(self._versions)
        self._editor.report(self.buffer, [change])
        return self.ask(method, cursor)

    def ask(self, method: str, cursor: Json) -> Any:
        params: Json = {"textDocument": {"uri": self.buffer.uri}}
        if method == ACTION:
            params |= {"range": {"start": cursor, "end": cursor}, "context": {"diagnostics": []}}
        elif method.endswith("hover"):
            params["position"] = cursor
        elif method.endswith("inlayHint"):
            top, bottom = max(0, cursor["line"] - 50), cursor["line"] + 50
            ends = ({"line": line, "character": 0} for line in (top, bottom))
            params["range"] = dict(zip(("start", "end"), ends, strict=True))
        since, number = len(self._editor.received), self._editor.ask(method, params)
        reply = self._editor.wait(
            lambda one: one.get("id") == number and "method" not in one, since
        )
        return reply["result"]
