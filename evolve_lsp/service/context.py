"""What a model is shown of the repository."""

from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.core.text import decode, with_line_ends
from evolve_lsp.core.wording import fenced
from evolve_lsp.service.task_formats import read_task
from evolve_lsp.syntax.context import Context, gather


def context_page(snapshot: Snapshot, target: Target, context: Context | None = None) -> str:
    code = decode(with_line_ends(target.text_in(snapshot.read(target.path).text)))
    heading = f"# `{target.name}` in {target.path}, lines {target.lines[0]}-{target.lines[1]}"
    rest = (context or gather(snapshot, target)).markdown()
    if snapshot.task and (goal := read_task(snapshot.task).terms.settings.get("goal")):
        heading = f"# The task\n\n{goal.strip()}\n\n{heading}"
    return f"{heading}\n\n{fenced(code, target.fence)}\n\n{rest}".rstrip() + "\n"
