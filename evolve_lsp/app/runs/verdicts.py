"""The verdict of a check, on one rewrite or on a whole change."""

from dataclasses import dataclass, field
from enum import StrEnum

from evolve_lsp.app.present import results
from evolve_lsp.core import units, wording
from evolve_lsp.core.errors import Discard, NothingToMeasure
from evolve_lsp.core.measurements import BehaviourEvidence, Gap, GapKind, Measurement, Metric
from evolve_lsp.core.text import one_line

_OF_THE_WHOLE = ("format", "metric", "warnings")
_SAME_CODE = "The rewrite is the same code as the original."


class Verdict(StrEnum):
    BETTER = "better"
    NO_GAIN = "no-gain"
    REJECTED = "rejected"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Check:
    metric: Metric
    inputs_compared: int = 0
    measurement: Measurement | None = None
    discard: Discard | None = None
    warnings: tuple[str, ...] = ()
    behaviour: BehaviourEvidence = field(default_factory=BehaviourEvidence)
    unmeasured: NothingToMeasure | None = None
    share: float | None = None
    """The target's share of the bench's time."""
    targets: "tuple[DefinitionCheck, ...] | None" = None
    """The verdicts on the definitions of a whole change."""
    unjudged: tuple[str, ...] = ()
    has_gain_in_parts: bool = False
    """Whether a whole change, which had no command to time, makes some definition faster."""
    remark: str = _SAME_CODE
    """Why there is no measurement."""

    @property
    def gap(self) -> Gap | NothingToMeasure | None:
        """What makes the verdict inconclusive."""
        return self.behaviour.gap or self.unmeasured

    @property
    def _gap_kind(self) -> GapKind | None:
        if gap := self.behaviour.gap:
            return gap.kind
        return GapKind.NO_WORKLOAD if self.unmeasured else None

    @property
    def headline(self) -> str:
        reason = f" ({self.discard.reason})" if self.discard else ""
        return wording.qualified(f"{self.verdict}{reason}", self.behaviour)

    @property
    def verdict(self) -> Verdict:
        if self.discard:
            return Verdict.REJECTED
        if self.gap:
            return Verdict.INCONCLUSIVE
        is_gain = self.measurement.is_gain if self.measurement else self.has_gain_in_parts
        return Verdict.BETTER if is_gain else Verdict.NO_GAIN

    @property
    def gain_text(self) -> str | None:
        if not (measured := self.measurement):
            return None
        if self.verdict is Verdict.NO_GAIN and measured.score.value > measured.baseline_score:
            return "too small to tell from noise"
        gain = wording.gain_with_interval(self.metric, measured.score)
        return gain + ", unconfirmed" * (self.verdict is Verdict.INCONCLUSIVE)

    @property
    def notes(self) -> tuple[str, ...]:
        if self.measurement:
            return self.measurement.notes
        if self.discard:
            return (self.discard.note,)
        return () if self.gap else (self.remark,)

    def json(self) -> results.Json:
        measured, discard, gap = self.measurement, self.discard, self.gap
        parts = {
            "targets": [one.json() for one in self.targets or ()],
            "not_judged": list(self.unjudged),
        }
        return (parts if self.targets is not None else {}) | {
            "format": results.FORMAT,
            "verdict": self.verdict,
            "headline": self.headline,
            "reason": discard.reason if discard else gap.reason if gap else None,
            "next_step": gap.next_step if gap else None,
            "gap": self._gap_kind,
            "speedup": measured and results.speedup_json(self.metric, measured.score),
            **results.function_json(measured, self.share),
            **results.curve_json(measured.curve if measured else ()),
            **results.behaviour_json(self.behaviour),
            "counterexample": discard and discard.counterexample,
            "test": discard and discard.test,
            "inputs_compared": self.inputs_compared,
            "notes": list(self.notes),
            "metric": self.metric,
            "score": measured and measured.score.value,
            "baseline_score": measured and measured.baseline_score,
            "evidence": list(measured.evidence if measured else ()),
            "warnings": [each for each in self.warnings if each not in self.notes],
        }


@dataclass(frozen=True)
class DefinitionCheck:
    """The verdict on one definition that a commit changes."""

    label: str
    through: tuple[str, ...]
    """The labels of the definitions by whose calls it was compared."""
    check: Check
    is_timed_alone: bool = False
    """Whether the gain is that of its own calls, and not the whole command's."""

    @property
    def remark(self) -> str:
        check = self.check
        found = check.discard.note if check.discard else check.gap.reason if check.gap else ""
        others = [each.partition("::")[2] for each in self.through if each != self.label]
        gain = check.gain_text if self.is_timed_alone else ""
        through = f"compared through {units.listed(others)}" if others else ""
        return one_line(found or "; ".join(filter(None, [gain, through])), 200)

    @property
    def finding(self) -> tuple[str, str]:
        """What a reader is told of it. Definitions that share this are listed together."""
        return self.check.headline, self.remark

    def json(self) -> results.Json:
        own = {key: one for key, one in self.check.json().items() if key not in _OF_THE_WHOLE}
        return {"target": self.label, "compared_through": list(self.through), **own}
