"""Runs one command, and turns whatever goes wrong into a sentence and an exit status."""

import json
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from importlib import import_module
from types import FrameType

from evolve_lsp.cli.parser import build_parser
from evolve_lsp.core.errors import INTERRUPTED, SHOWN, BadInput, explained
from evolve_lsp.core.text import printable

_BROKEN_PIPE = 141


def run_command(argv: Sequence[str]) -> int:
    try:
        status = _dispatch(argv)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        # A second Ctrl+C would print a traceback while the interpreter waits for its threads.
        signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except SHOWN as error:
        failure = explained(error)
    from evolve_lsp.core.privacy.gate import masked

    message = masked(str(failure))
    if "--json" in argv:
        with suppress(*SHOWN):  # The failure may be that stdout takes nothing.
            print(json.dumps({"format": 1, "error": message}), flush=True)
    print(f"error: {printable(message)}", file=sys.stderr)
    return failure.exit_status


@contextmanager
def _interrupted_by(*numbers: int) -> Iterator[None]:
    """Makes these signals end a command as Ctrl+C does, so that it removes its copies."""

    def interrupt(_number: int, frame: FrameType | None) -> None:
        handler = signal.getsignal(signal.SIGINT)
        (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)

    with ExitStack() as restoring:
        for number in (each for each in numbers if signal.getsignal(each) == signal.SIG_DFL):
            restoring.callback(signal.signal, number, signal.signal(number, interrupt))
        yield


def _dispatch(argv: Sequence[str]) -> int:
    arguments = build_parser().parse_args(argv)
    if arguments.command == "serve":
        raise BadInput("`serve` takes no other arguments. Give settings through your editor.")
    # Imported here, so that --help answers at once and no command loads another's parts.
    from evolve_lsp.cli.terminal import Terminal

    function = arguments.command.replace("-", "_")
    module = import_module(f"evolve_lsp.cli.{arguments.handler_module or function}")
    # The MCP server may be blocked on stdin, which no interrupt ends.
    with nullcontext() if function == "mcp" else _interrupted_by(signal.SIGTERM, signal.SIGHUP):
        return int(getattr(module, function)(arguments, Terminal(arguments.json)))
