"""Output and questions. Text is never read as markup, and cannot steer the terminal."""

import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rich.console import Console
from rich.text import Text

from evolve_lsp.cli.progress import Advance, bar, lines
from evolve_lsp.core.errors import RunFailed
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.text import decode, printable

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


class Terminal:
    """The user's terminal. With `as_json`, stdout gets one JSON object, and stderr the rest."""

    def __init__(self, as_json: bool) -> None:
        _guard_streams()
        self.as_json = as_json
        self.can_ask = not as_json and sys.stdin.isatty() and sys.stdout.isatty()
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        if self.can_ask and isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(errors="replace")
        self._out = Console(stderr=as_json, soft_wrap=True, highlight=False)
        self._err = Console(stderr=True, soft_wrap=True, highlight=False)

    def reserve_stdout(self) -> None:
        """Sends all that is said to stderr, so that stdout holds only the command's product."""
        self._out = self._err

    def product(self, text: str) -> None:
        print(_shown(text).rstrip("\n"), flush=True)

    def say(self, text: str = "", style: str = "") -> None:
        self._print(self._out, Text(_shown(text), style))

    def field(self, label: str, text: str, style: str = "") -> None:
        indented = _shown(text).replace("\n", "\n" + " " * 10)
        self._print(self._out, Text.assemble((f"{label:<10}", "bold"), (indented, style)))

    def complain(self, label: str, text: str) -> None:
        style = "red" if label == "error" else "yellow"
        self._print(self._err, Text.assemble((f"{label}: ", style), _shown(text)))

    @staticmethod
    def _print(console: Console, text: Text) -> None:
        if console.is_terminal:
            console.print(text)
        else:  # rich would expand the tabs in a diff.
            print(text.plain, file=console.file, flush=True)

    def diff(self, diff: bytes) -> None:
        for line in _shown(decode(diff)).removesuffix("\n").split("\n"):
            self.say(line, _DIFF_STYLES.get(line[:1], ""))

    def json(self, value: object) -> None:
        print(json.dumps(masked(value), indent=2), flush=True)

    def ask(self, question: str) -> str:
        """Asks for a choice. The answer is in lower case, and empty at the end of input."""
        try:
            return self.read(question).lower()
        except EOFError:
            self.say()
            return ""

    def confirm(self, question: str) -> bool:
        return self.ask(f"{question} [y/N]") in ("y", "yes")

    def read(self, question: str) -> str:
        """Asks for free text, and returns it as it was typed. Raises `EOFError`."""
        with suppress(ImportError):
            import readline  # noqa: F401 (it gives `input` line editing, and lines of any length)
        return input(f"{_shown(question)} ").strip()

    @contextmanager
    def progress(self) -> Iterator[Advance]:
        """Shows the present stage: in a bar on a terminal, and else on stderr if it is long."""
        log = lines(lambda text: self._print(self._err, Text(f"working: {text}")))
        with bar(self._out) if self._out.is_terminal else log as advance:
            yield lambda stage, counts, done, total: advance(_shown(stage), counts, done, total)


def _shown(text: str) -> str:
    return printable(masked(text))


class _GuardedFile(io.FileIO):
    """A stream that is pointed at /dev/null after a failed write, so that it fails only once."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._is_terminal = self.isatty()

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            null = os.open(os.devnull, os.O_WRONLY)
            os.dup2(null, self.fileno())
            os.close(null)
            # Nobody could read of this failure, so the work goes on and gives its exit status.
            if self.fileno() == 2 or self._is_terminal:
                return len(data)
            if isinstance(error, BrokenPipeError):
                raise ReaderGone("The program that read standard output has ended.") from None
            problem = f"Cannot write to standard output: {error.strerror}."
            raise RunFailed(f"{problem} Send it elsewhere.") from None


class ReaderGone(RunFailed, BrokenPipeError):
    """Stdout's reader has ended, as after `| head`. A run records that, and nothing is printed."""


def _guard_streams() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is getattr(sys, f"__{name}__"):
            buffer = io.BufferedWriter(_GuardedFile(stream.fileno()))
            encoding, by_line = stream.encoding, stream.line_buffering
            setattr(sys, name, io.TextIOWrapper(buffer, encoding, line_buffering=by_line))
