"""What each model and each strategy paragraph has earned in a run."""

from dataclasses import dataclass
from typing import Any

from evolve_lsp.core.costs import Cost
from evolve_lsp.core.records import RunRecord
from evolve_lsp.search import bandit, lessons
from evolve_lsp.search.bandit import Bandit


@dataclass(frozen=True)
class ArmCredit:
    model: str
    pulls: int
    reward: float
    cost: Cost
    """The model's cost, with the calls that were not for rewrites."""

    def json(self) -> dict[str, Any]:
        figures = {"pulls": self.pulls, "reward": round(self.reward, 4)}
        return {"model": self.model, **figures, "cost_usd": self.cost.known}


@dataclass(frozen=True)
class StrategyCredit:
    text: str | None
    """The paragraph, or None for the built-in one."""
    pulls: int
    reward: float

    def json(self) -> dict[str, Any]:
        return {"text": self.text, "pulls": self.pulls, "reward": round(self.reward, 4)}


def _bandits(record: RunRecord) -> tuple[Bandit[str], Bandit[int]]:
    if record.baseline is None:
        return Bandit(), Bandit()
    return bandit.replayed(record.baseline, record.iterations)


def arms_of(record: RunRecord) -> list[ArmCredit]:
    arms, _ = _bandits(record)
    models = dict.fromkeys([*record.models, *arms.tallies, *(c.model for c in record.charges)])
    found = []
    for model in models:
        cost = Cost.of(charge for charge in record.charges if charge.model == model)
        found.append(ArmCredit(model, arms.tallies[model].pulls, arms.reward(model), cost))
    return found


def strategies_of(record: RunRecord) -> list[StrategyCredit]:
    """Returns each strategy paragraph's credit, in the order of `Iteration.strategy`."""
    _, credit = _bandits(record)
    return [
        StrategyCredit(text, credit.tallies[number].pulls, credit.reward(number))
        for number, text in enumerate([None, *lessons.strategies(record.lessons)])
    ]
