"""Finds out whether a command really runs the copy's version of the target."""

from dataclasses import dataclass

from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.process import Limits
from evolve_lsp.evaluate.lab import Lab
from evolve_lsp.syntax.canary import canary


@dataclass(frozen=True)
class Sighting:
    entered: bool
    """The command called the target."""
    failed: bool
    """It failed when the target did."""
    mended: bool = False
    """It imported an installed version until the import path was changed."""


async def release_canary(lab: Lab, role: str, command: str, within: Limits) -> Sighting:
    """Runs the command on a version of the target that leaves a mark and then fails."""
    mended = False
    while True:
        marks = lab.exchange("canary")
        loaded, entered = marks / "loaded", marks / "entered"
        lab.place(canary(lab.original_text, lab.target, str(loaded), str(entered)))
        result = await lab.run(lab.candidate, command, within, lab.toolchain.watch_imports(marks))
        elsewhere = None if loaded.exists() else lab.toolchain.imported_elsewhere(marks)
        if elsewhere is None:
            return Sighting(entered.exists(), not result.ok, mended)
        mended = lab.toolchain.prefer_copy()
        if not mended:
            raise BadInput(
                f"The {role} command `{command}` loads {elsewhere}, not the copy of the workspace "
                "that candidates go into, so it would never see one. Make it import the code "
                "through PYTHONPATH or by a relative path (no -I, -E or absolute paths)."
            )
