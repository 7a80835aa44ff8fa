"""The report as a pull-request description."""

import html
import re
from collections.abc import Iterable

from evolve_lsp.app.present import results
from evolve_lsp.app.present.report.findings import Findings, spans
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.records import Decision
from evolve_lsp.core.text import decode, printable
from evolve_lsp.core.wording import fenced

_MARKUP = re.compile(r"[\\`*_\[\]<>#|~&$]|^[-+=]|(?<=\d)[.)](?= .)")
_ACTIVE_WORD = re.compile(r"(\S*(?:@\w|#\d|://|www\.|\bGH-\d)\S*)", re.IGNORECASE)
"""Matches what code hosts turn into mentions, references and links, even if escaped."""
_EXAMPLE = re.compile(r"(?:, as in [^`]|: it raises ).*", re.DOTALL)
"""Matches the input or the error that a note ends with, which is made from the tests' data."""


def as_markdown(findings: Findings) -> str:
    findings = masked(findings)
    record = findings.record
    name, path = _code(record.target.name), " and ".join(map(_code, record.paths))
    if not (change := findings.change):
        blocks = [f"## {name}: {results.verdict_text(record)}", f"No change to {path} is offered."]
        blocks += [_inert(record.error)] if record.error else []
    else:
        blocks = [
            f"## {name}: {change.headline}",
            *["**This run was rejected.**"] * (record.decision is Decision.REJECTED),
            f"Rewrites {_rewritten(findings, change.number)}. "
            f"Result: **{change.gain}** ({change.precision}).",
            *_section(change.gap_label, _without_examples(change.gap)),
            *_section("Assumptions", _without_examples(change.behaviour.assumptions)),
            *_section("What changed", change.steps),
            *_section("Notes for the reviewer", _without_examples(change.notes)),
            *_section("Checked", change.checked),
            *_section("Not checked", _without_examples(change.unchecked)),
            *_reproduce(findings),
            _folded("Diff", _diff(findings, change.number)),
        ]
    facts = _list(f"{name}: {value}" for name, value in findings.facts.items())
    remarks = _without_examples([*findings.passed_over, *findings.warnings])
    about = "\n".join(filter(None, [facts, _list(remarks)]))
    return "\n\n".join([*blocks, _folded(f"evolve-lsp run {record.id}", about)]) + "\n"


def _rewritten(findings: Findings, number: int) -> str:
    paths = {file.path for file in findings.files[number] if file.is_changed}
    targets = (one for one in findings.record.targets if one.path in paths)
    return " and ".join(f"{_code(one.name)} in {_code(one.path)}" for one in targets)


def _without_examples(sentences: Iterable[str]) -> list[str]:
    return [_EXAMPLE.sub(".", sentence) for sentence in sentences]


def _section(title: str, items: list[str]) -> list[str]:
    return [f"### {title}", _list(items)] if items else []


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {_inert(item)}" for item in items)


def _reproduce(findings: Findings) -> list[str]:
    if not (how := findings.reproduction):
        return []
    when = "No recent commit holds the original, so this needs the run's folder. Without the change"
    if how.after_applying:
        when = "With this change in the work tree, and no other in its file"
    return [
        "### Reproduce",
        f"{when}, run this in the project's root. {_inert(how.caveat)}",
        fenced(printable(how.after_applying or how.before_applying), "sh"),
    ]


def _diff(findings: Findings, number: int) -> str:
    diff = b"".join(file.diff() for file in findings.files[number])
    return fenced(printable(decode(diff)), "diff")


def _folded(title: str, body: str) -> str:
    return f"<details>\n<summary>{html.escape(title)}</summary>\n\n{body}\n\n</details>"


def _inert(text: str) -> str:
    """Returns the text as one line of Markdown in which nothing is markup or a link."""
    pieces: list[tuple[str, bool]] = []
    for piece, is_code in spans(" ".join(text.split())):
        words = ["", piece] if is_code else _ACTIVE_WORD.split(piece)
        for index, word in enumerate(words):
            # Two code spans side by side would run together, and let their content out.
            if index % 2 and pieces and pieces[-1][1]:
                pieces[-1] = (pieces[-1][0] + word, True)
            elif word:
                pieces.append((word, bool(index % 2)))
    return "".join(
        _code(piece) if is_code else _MARKUP.sub(r"\\\g<0>", piece) for piece, is_code in pieces
    )


def _code(text: str) -> str:
    text = printable(text).replace("\n", " ")
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * ("`" in text)
    return f"{ticks}{padding}{text}{padding}{ticks}"
