"""The `doctor` command."""

import argparse
import asyncio
import textwrap
from dataclasses import asdict
from pathlib import Path

from evolve_lsp import __version__
from evolve_lsp.app.present import results
from evolve_lsp.app.present.doctor.checks import Diagnosis, diagnose
from evolve_lsp.app.present.doctor.result import CheckStatus
from evolve_lsp.cli import selection
from evolve_lsp.cli.terminal import Terminal
from evolve_lsp.core import units
from evolve_lsp.core.errors import BadInput, RunFailed

_STYLES = {CheckStatus.OK: "", CheckStatus.NOTE: "yellow", CheckStatus.FAILED: "red"}
_MARGIN = 21


def doctor(arguments: argparse.Namespace, terminal: Terminal) -> int:
    with terminal.progress() as advance:
        advance("Checking the set-up", "", 0, 0)
        given = selection.given(arguments)
        found = asyncio.run(diagnose(arguments.target, given, Path.cwd(), _handshake))
    if terminal.as_json:
        about = {"version": __version__, "workspace": str(found.workspace)}
        checks = {"ok": not found.failures, "checks": [asdict(one) for one in found.findings]}
        terminal.json({"format": results.FORMAT, **about, **checks})
    else:
        _show(found, terminal)
    return BadInput.exit_status if found.failures else 0


async def _handshake(folder: Path) -> str:
    try:
        from evolve_lsp.mcp.health import handshake  # The SDK is slow to import.
    except ImportError as error:
        raise RunFailed(f"The MCP SDK does not load ({error}). Install evolve-lsp again.") from None
    return await handshake(folder)


def _show(found: Diagnosis, terminal: Terminal) -> None:
    terminal.say(f"evolve-lsp {__version__} in {found.workspace}\n")
    for one in found.findings:
        rows = [one.detail, one.output and textwrap.indent(one.output, "| "), one.remedy]
        text = textwrap.indent("\n".join(filter(None, rows)), " " * _MARGIN).lstrip()
        terminal.say(f"{one.status:<8}{one.name}".ljust(_MARGIN) + text, _STYLES[one.status])
    failed = f"{units.count(found.failures, 'check')} failed."
    terminal.say(f"\n{failed if found.failures else 'No check failed.'}", "bold")
