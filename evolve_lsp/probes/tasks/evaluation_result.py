"""Stands in for `openevolve.evaluation_result` where that package is not installed."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class EvaluationResult:
    metrics: dict[str, object]
    artifacts: dict[str, object] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, metrics: dict[str, object]) -> EvaluationResult:
        return cls(metrics)

    def to_dict(self) -> dict[str, object]:
        return self.metrics

    def has_artifacts(self) -> bool:
        return bool(self.artifacts)

    def get_artifact_keys(self) -> list[str]:
        return list(self.artifacts)

    def get_artifact_size(self, key: str) -> int:
        value = self.artifacts.get(key, b"")
        return len(value if isinstance(value, bytes) else str(value).encode())

    def get_total_artifact_size(self) -> int:
        return sum(map(self.get_artifact_size, self.artifacts))
