"""What a report says, whatever its format. All of it is plain text."""

import re
from dataclasses import dataclass

from evolve_lsp.core import wording
from evolve_lsp.core.records import Metric, RunRecord
from evolve_lsp.core.text import printable
from evolve_lsp.service import results
from evolve_lsp.service.report.reproduction import Reproduction, reproduction
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.store.reader import RunReader

_CODE_SPAN = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
_ALWAYS_UNCHECKED = (
    "Inputs other than those that were tried. The checks are evidence, not proof.",
    "Threads, other interpreters and other platforms, unless the tests cover them.",
)


@dataclass(frozen=True)
class Findings:
    record: RunRecord
    texts: dict[int, bytes]
    """Whole files by iteration, with 0 for the original."""
    gain: str | None
    precision: str | None
    """How sure the gain is."""
    checked: list[str]
    unchecked: list[str]
    notes: list[str]
    warnings: list[str]
    reproduction: Reproduction | None

    @property
    def facts(self) -> dict[str, str]:
        record, job = self.record, self.record.job
        rows = {
            "Goal": job.goal,
            "Baseline": record.baseline and record.baseline.summary,
            "Tests": f"`{job.test}`" if job.test else "none found",
            "Eval": job.eval and f"`{job.eval}`",
            "Bench": job.bench and f"`{job.bench}`",
            "Models": ", ".join(dict.fromkeys(one.model for one in record.iterations)),
            "Search": results.state_text(record),
            "Cost": results.cost_text(record.cost),
        }
        return {name: value for name, value in rows.items() if value}


async def gather(record: RunRecord) -> Findings:
    with RunReader(RunFolder(record.folder)) as reader:
        original = reader.original()
        texts = {
            one.number: reader.text(one.number) for one in record.iterations if one.fingerprint
        }
    texts[0] = original.text
    if record.best is None:
        return Findings(record, texts, None, None, [], [], [], list(record.warnings), None)
    measured = record.best.measurement
    # A check that could not be made is announced as a warning, and repeated on the result.
    gaps = [note for note in measured.notes if note in record.warnings]
    return Findings(
        record,
        texts,
        gain=wording.gain(record.metric, measured.score),
        precision=_precision(record),
        checked=list(measured.evidence),
        unchecked=[*gaps, _unmeasured(record), *_ALWAYS_UNCHECKED],
        notes=[note for note in measured.notes if note not in gaps],
        warnings=[warning for warning in record.warnings if warning not in gaps],
        reproduction=await reproduction(record, original, texts[record.best.iteration]),
    )


def _precision(record: RunRecord) -> str:
    assert record.best is not None
    measured = record.best.measurement
    interval = wording.interval(record.metric, measured.score)
    before = None if record.metric.is_ratio else f"up from {measured.baseline_score:.6g}"
    return ", ".join(filter(None, [before, interval])) or "the same in every measurement"


def _unmeasured(record: RunRecord) -> str:
    if record.metric is Metric.JUDGE:
        return "Speed and memory. Nothing was measured."
    if record.job.eval or record.job.bench:
        return "Any cost that the scoring command does not measure."
    inputs = "the workload's inputs" if record.job.workload else "generated inputs"
    return f"The gain on your real data. It was measured on {inputs}, on one machine."


def spans(text: str) -> list[tuple[str, bool]]:
    """The pieces of a sentence, each with whether it stood in backticks."""
    pieces = _CODE_SPAN.split(printable(text))
    return [(piece, bool(index % 2)) for index, piece in enumerate(pieces) if piece]
