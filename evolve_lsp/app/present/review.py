"""A check's verdict as a comment on a pull request."""

from evolve_lsp.app.present.markdown import code, folded, inert, section, without_examples
from evolve_lsp.app.runs.verdicts import Check
from evolve_lsp.core import wording
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.text import printable


def as_comment(check: Check, subject: str) -> str:
    """`subject` says what was checked, with its names in backticks."""
    measured, discard = check.measurement, check.discard
    blocks = [f"## evolve-lsp: {check.headline}", inert(f"Checked {subject}.")]
    if gain := check.gain_text:
        blocks.append(f"Result: **{gain}**.")
    if discard:
        blocks.append(wording.fenced(printable(discard.note)))
        blocks += (
            [folded("As a test", wording.fenced(printable(discard.test)))] if discard.test else []
        )
    if check.targets:
        rows = (
            f"| {_cell(code(each.label))} | {each.check.headline} | {_cell(inert(each.remark))} |"
            for each in check.targets
        )
        blocks.append("\n".join(["| Definition | Verdict | Detail |", "|---|---|---|", *rows]))
    gap = [check.gap.reason, check.gap.next_step] if check.gap else []
    notes = [] if discard else [*check.notes, *(w for w in check.warnings if w not in check.notes)]
    blocks += [
        *section("Why it is inconclusive", without_examples(gap)),
        *section("Assumptions", without_examples(check.behaviour.assumptions)),
        *section("Not judged", list(check.unjudged)),
        *section("Notes", without_examples(notes)),
        *section("Checked", list(measured.evidence if measured else ())),
    ]
    return masked("\n\n".join(blocks) + "\n")


def _cell(text: str) -> str:
    """A bar ends a table's cell even inside a code span."""
    return text.replace("\\|", "|").replace("|", "\\|")
