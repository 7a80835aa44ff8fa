"""The report as a pull-request description."""

from evolve_lsp.app.present import results
from evolve_lsp.app.present.markdown import bullets, code, folded, inert, section, without_examples
from evolve_lsp.app.present.report.findings import Findings
from evolve_lsp.app.present.steps import step_lines
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.records import Decision
from evolve_lsp.core.text import decode, printable
from evolve_lsp.core.wording import fenced


def as_markdown(findings: Findings) -> str:
    findings = masked(findings)
    record = findings.record
    name, path = code(record.title), " and ".join(code(each.path) for each in record.targets[:1])
    if not (change := findings.change):
        blocks = [f"## {name}: {results.verdict_text(record)}", f"No change to {path} is offered."]
        blocks += [inert(record.error)] if record.error else []
    else:
        blocks = [
            f"## {name}: {change.headline}",
            *["**This run was rejected.**"] * (record.decision is Decision.REJECTED),
            f"Rewrites {_rewritten(findings, change.number)}. "
            f"Result: **{change.gain}** ({change.precision}).",
            *section(change.gap_label, without_examples(change.gap)),
            *section("Assumptions", without_examples(change.behaviour.assumptions)),
            *section("Steps", step_lines(record)),
            *section("What changed", change.steps),
            *section("Notes for the reviewer", without_examples(change.notes)),
            *section("Checked", change.checked),
            *section("Not checked", without_examples(change.unchecked)),
            *_reproduce(findings),
            folded("Diff", _diff(findings, change.number)),
        ]
    facts = bullets(f"{name}: {value}" for name, value in findings.facts.items())
    remarks = without_examples([*findings.passed_over, *findings.hints, *findings.warnings])
    about = "\n".join(filter(None, [facts, bullets(remarks)]))
    return "\n\n".join([*blocks, folded(f"evolve-lsp run {record.id}", about)]) + "\n"


def _rewritten(findings: Findings, number: int) -> str:
    targets = findings.change.targets if findings.change else ()
    named = [f"{code(one.name)} in {code(one.path)}" for one in targets]
    return " and ".join(named or [code(file.path) for file in findings.files[number]])


def _reproduce(findings: Findings) -> list[str]:
    if not (how := findings.reproduction):
        return []
    when = "No recent commit holds the original, so this needs the run's folder. Without the change"
    if how.after_applying:
        when = "With this change in the work tree, and no other in its file"
    return [
        "### Reproduce",
        f"{when}, run this in the project's root. {inert(how.caveat)}",
        fenced(printable(how.after_applying or how.before_applying or ""), "sh"),
        *_workload(how.generator),
    ]


def _workload(generator: str | None) -> list[str]:
    title = "The workload, which a model wrote. Save it as that file if you lack it"
    return [folded(title, fenced(printable(generator), ""))] if generator else []


def _diff(findings: Findings, number: int) -> str:
    diff = b"".join(file.diff() for file in findings.files[number])
    return fenced(printable(decode(diff)), "diff")
