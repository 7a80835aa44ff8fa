"""The inputs that are worth changing further, because each made the code do something new."""

from __future__ import annotations

import random
from collections import Counter

from ...values.nodes import Node
from ..backend import VERSIONS
from ..coverage import Coverage, Spot
from ..trial_runner import PairedTrial

_MOST_ENTRIES = 500
_USUAL_COST, _FAVOUR = 2_000, 4


class CorpusEntry:
    def __init__(self, trial: PairedTrial, coverage: Coverage) -> None:
        self.trial = trial
        self.spots: frozenset[Spot] = frozenset(
            (v, at) for v in VERSIONS for at in trial.report(v).get("sites", ())
        )
        own = (spot for spot in self.spots if coverage.sites[spot[0]][spot[1]]["is_own"])
        self.path = frozenset(own)
        """The sites that it reaches in the target itself."""
        self.divergence = divergence(trial, coverage)
        self.is_inside = True
        """Whether the case is in the domain, and the original ends on it as it is meant to."""
        self.picks = 0

    @property
    def case(self) -> Node:
        return self.trial.case


def divergence(trial: PairedTrial, coverage: Coverage) -> frozenset[int]:
    """Lists the kept sites that only one version reached, which often precedes a difference."""
    old, new = (trial.report(version).get("sites") for version in VERSIONS)
    if old is None or new is None:
        return frozenset()
    return frozenset(a for a, b in coverage.counterparts.items() if (a in old) != (b in new))


def features_of(trial: PairedTrial, coverage: Coverage) -> set[object]:
    before, after = trial.before, trial.after
    changed = (coverage.changed[v].intersection(trial.report(v).get("sites", ())) for v in VERSIONS)
    path = frozenset(at for at in before.get("sites", ()) if at in coverage.counterparts)
    found: set[object] = {
        *before.get("features", ()),
        *(~each for each in after.get("features", ())),
    }
    paths = (("changes", *map(frozenset, changed)), ("divergence", divergence(trial, coverage)))
    return found | {*paths, ("path", path), (before["status"], before["error"])}


class Corpus:
    def __init__(self, coverage: Coverage, rng: random.Random) -> None:
        self._coverage = coverage
        self._rng = rng
        self.entries: list[CorpusEntry] = []
        self._features: set[object] = set()
        self._spots: Counter[Spot] = Counter()
        self._passed: set[Spot] = set()
        self._paths: dict[frozenset[Spot], list[CorpusEntry]] = {}
        self._least_costs: dict[frozenset[int], int] = {}
        self._cheapest: dict[Spot, CorpusEntry] = {}
        self.usual_spots: set[Spot] = set()
        """The sites that inputs in the domain have reached."""
        self.usual_classes: set[str] = set()

    def has_new_features(self, trial: PairedTrial) -> bool:
        """Whether the trial does something new, or takes a known path at much less cost."""
        least = self._least_costs.get(frozenset(trial.before.get("sites", ())), 0)
        is_cheaper = _USUAL_COST < 0.6 * least > trial.cost and trial.before["status"] == "ok"
        return is_cheaper or not features_of(trial, self._coverage) <= self._features

    def add(self, trial: PairedTrial, is_inside: bool) -> CorpusEntry | None:
        """Keeps the trial. One from outside the domain must reach a site that no other has."""
        entry = CorpusEntry(trial, self._coverage)
        entry.is_inside = is_inside
        if is_inside:
            self._features |= features_of(trial, self._coverage)
            self.usual_spots |= entry.spots
            sites = frozenset(trial.before.get("sites", ()))
            self._least_costs[sites] = min(trial.cost, self._least_costs.get(sites, trial.cost))
            self.usual_classes.update(trial.before.get("classes", ()))
        has_room = is_inside and len(self.entries) < _MOST_ENTRIES
        # A case that crashes at a site must not shut out the first that gets past it.
        ends_well = trial.before["status"] != "crashed"
        if not has_room and entry.spots <= (self._passed if ends_well else self._spots.keys()):
            return None
        self._passed.update(entry.spots if ends_well else ())
        self._spots.update(entry.spots)
        for spot in entry.spots if is_inside else ():
            if trial.cost < self._cheapest.setdefault(spot, entry).trial.cost:
                self._cheapest[spot] = entry
        self._paths.setdefault(entry.path, []).append(entry)
        self.entries.append(entry)
        return entry

    def rank(self, entry: CorpusEntry) -> int:
        """Says roughly how many earlier entries take the same path through the target."""
        return self._paths[entry.path].index(entry).bit_length() + 8 * (not entry.path)

    def reaching(self, spot: Spot) -> list[CorpusEntry]:
        return [entry for entry in self.entries if entry.is_inside and spot in entry.spots]

    def choose(self, count: int, aims: set[Spot]) -> list[CorpusEntry]:
        """Picks entries to change, most often those that reach changed code, or else `aims`."""
        changed = {(version, at) for version in VERSIONS for at in self._coverage.changed[version]}
        # In a small case, a change is likelier to hit the part that leads to the site.
        favoured = set(self._cheapest.values())
        weights = [
            self._weight(entry, changed, aims) * (_FAVOUR if entry in favoured else 1)
            for entry in self.entries
        ]
        chosen = self._rng.choices(self.entries, weights, k=count)
        for entry in chosen:
            entry.picks += 1
        return chosen

    def _weight(self, entry: CorpusEntry, changed: set[Spot], aims: set[Spot]) -> float:
        rarest = min(map(self._spots.__getitem__, entry.spots), default=_MOST_ENTRIES)
        rarest_change = min(map(self._spots.__getitem__, entry.spots & changed), default=0)
        weight = 1 + 4 / rarest + (4 + 16 / rarest_change if rarest_change else 0)
        # Most entries are new only in other code, such as a lexer's, and would crowd out the rest.
        weight *= (1 if entry.path else 0.2) / len(self._paths[entry.path]) ** 0.5
        weight *= 1 + 3 * bool(entry.spots & aims) + 2 * bool(entry.divergence)
        weight *= 1 if entry.is_inside and entry.trial.before["status"] == "ok" else 0.25
        return float(weight / (1 + entry.picks / 8) ** 0.5 / (1 + entry.trial.cost / _USUAL_COST))
