"""Tells a result that the evaluator wrote or printed from one that anything else did.

It only watches: a program may write what it likes, and the seed's run shows what is usual.
The author is unknown if the evaluator has another process write the result, opens the file before
it starts the program, or ends with `os._exit`.
"""

from __future__ import annotations

import json
import os
import sys
from _thread import get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

EVALUATOR, CALLBACK = "evaluator", "callback"
KEPT_BYTES = 1 << 20
# A result file may change after any of these, in this process or in one that it starts.
EVENTS = frozenset(
    ["open", "compile", "subprocess.Popen"]
    + [f"os.{name}" for name in ("rename", "remove", "link", "system", "fork", "posix_spawn")]
)


def contents(path: str) -> bytes | None:
    """Reads a file, once it holds all of a JSON text."""
    try:
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            data = file.read()
        json.loads(data)
    except (OSError, ValueError, RecursionError):
        return None
    return data


def located(path: str | bytes) -> str:
    folder, name = os.path.split(os.fsdecode(path))
    return os.path.join(os.path.realpath(folder), name)


class AuthorshipMonitor:
    def __init__(self, evaluator: str, program: str, files: list[str]) -> None:
        self.evaluator = evaluator
        self.program_names = {program, "<string>"}
        with open(program, "rb") as file:
            self.program = file.read().replace(b"\r\n", b"\n").strip()
        self.files = {located(path) for path in files}
        self.names = {os.path.basename(path) for path in files}
        self.authors: dict[str, str | None] = {}
        self.written: dict[str, bytes | None] = {}
        """What each file held when its author was first seen to have finished."""
        self.printed = {EVALUATOR: bytearray(), CALLBACK: bytearray()}
        self.busy: set[int] = set()

    def start(self, *, with_stdout: bool) -> None:
        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in EVENTS and get_ident() not in self.busy:
                self.busy.add(get_ident())
                try:
                    self.notice(event, arguments)
                except (OSError, ValueError, TypeError):
                    pass  # The call that is audited will say so itself.
                finally:
                    self.busy.discard(get_ident())

        sys.addaudithook(hook)
        if with_stdout:
            self.listen(sys.stdout)

    def author(self) -> str | None:
        """Says who makes this call. A callback is the evaluator's code, called by the program."""
        frame: FrameType | None = sys._getframe()
        is_evaluators = False
        while frame:
            name = frame.f_code.co_filename
            if name in self.program_names:
                return CALLBACK if is_evaluators else None
            is_evaluators = is_evaluators or name == self.evaluator
            frame = frame.f_back
        return EVALUATOR if is_evaluators else None

    def notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        for path, data in list(self.written.items()):
            if data is None:
                self.written[path] = contents(path)
        if event == "compile":
            self.recognise(*arguments[:2])
        elif event == "os.rename":
            self.note_write(arguments[1], os.O_TRUNC)
        elif event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self.note_write(arguments[0], arguments[2])

    def recognise(self, source: object, name: str | bytes) -> None:
        """Notes another name under which the evaluator compiles the program's text."""
        source = source.encode() if isinstance(source, str) else source
        if isinstance(source, bytes) and self.program in source.replace(b"\r\n", b"\n"):
            self.program_names |= {os.fsdecode(name)} - {self.evaluator}

    def note_write(self, path: str | bytes | int, flags: int) -> None:
        if isinstance(path, int) or os.path.basename(os.fsdecode(path)) not in self.names:
            return
        if (path := located(path)) not in self.files:
            return
        author, exists = self.author(), os.path.lexists(path)
        if exists and not flags & os.O_TRUNC and self.author_of(path) != author:
            author = None
        self.authors[path], self.written[path] = author, None
        if author and exists and flags & os.O_TRUNC and flags & os.O_CREAT:
            os.remove(path)  # Whoever still has it open then writes to no result.

    def listen(self, stdout: Any) -> None:
        pass_on = stdout.buffer.write

        def write(data: bytes) -> object:
            if author := self.author():
                kept = self.printed[author]
                kept.extend(data)
                del kept[:-KEPT_BYTES]
            return pass_on(data)

        stdout.reconfigure(write_through=True)
        stdout.buffer.write = write

    def author_of(self, path: str) -> str | None:
        is_intact = self.written.get(path) in (None, contents(path))
        return self.authors.get(path) if is_intact else None

    def report(self) -> dict[str, object]:
        """Says who printed what, and who wrote each result file, by its name and its digest."""
        self.busy.add(get_ident())
        written = {}
        for path in self.files:
            data = self.written.get(path) or contents(path)
            if data and (author := self.authors.get(path)):
                from hashlib import sha256

                written[f"{os.path.basename(path)} {sha256(data).hexdigest()}"] = author
        printed = {name: data.decode(errors="replace") for name, data in self.printed.items()}
        return {"written": written, "printed": printed}
