"""Runs one command, and turns whatever goes wrong into a sentence and an exit status."""

import json
import os
import sqlite3
import sys
from collections.abc import Sequence

from evolve_lsp.cli.parser import build_parser
from evolve_lsp.core.errors import BadInput, EvolveError, RunFailed
from evolve_lsp.core.text import printable

INTERRUPTED = 130
_BROKEN_PIPE = 141


def run_command(argv: Sequence[str]) -> int:
    try:
        status = _dispatch(argv)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except (OSError, sqlite3.OperationalError) as error:
        failure: EvolveError = RunFailed(f"{error}. Check permissions and free disk space.")
    except EvolveError as error:
        failure = error
    if "--json" in argv:
        print(json.dumps({"format": 1, "error": str(failure)}))
    print(f"error: {printable(str(failure))}", file=sys.stderr)
    return failure.exit_status


def _dispatch(argv: Sequence[str]) -> int:
    arguments = build_parser().parse_args(argv)
    # Imported here, so that --help and --version answer at once.
    from evolve_lsp.cli import checking, evolving, inspecting
    from evolve_lsp.cli.terminal import Terminal

    handlers = {
        "run": evolving.run,
        "check": checking.check,
        "context": inspecting.context,
        "status": inspecting.status,
        "stop": inspecting.stop,
        "diff": inspecting.diff,
        "apply": inspecting.apply,
        "reject": inspecting.reject,
        "report": inspecting.report,
    }
    if arguments.command not in handlers:
        raise BadInput("`serve` takes no other arguments. Give settings through your editor.")
    return handlers[arguments.command](arguments, Terminal(arguments.json))
