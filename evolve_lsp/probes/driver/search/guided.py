"""The search's loop: it changes inputs from the corpus, and keeps those that do something new."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from operator import methodcaller

from ...inputs import patterns
from ...inputs.operands import Substitutions
from ...inputs.options import with_value
from ...inputs.value_types import type_class
from ...protocol.worker import JobReport, TrialJob
from ...values import nodes
from ...values.compare import key_of
from ...values.nodes import Node, atoms, kind_of
from ..backend import VERSIONS, VersionName
from ..coverage import Spot
from ..trial_runner import PairedTrial
from ..volatility import ADDRESSES
from .corpus import CorpusEntry
from .input_search import BATCH, InputSearch
from .strategies import STRATEGIES

_ENTRIES_READ, _MOST_FROM_AN_ENTRY, _MOST_QUEUED = 8, 48, 600
_USES_OF_A_PAIR, _MOST_OPENINGS = 2, 24
_LONGEST_LEARNED, _SMALL_TABLE = 60, 12
_WEIGHT_OF_AN_AIM = 4
_KEY_LIKE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=-]{16,}")
"""Finds what may be a key in a form that no mask knows, such as a decoded one."""


class GuidedSearch:
    def __init__(self, search: InputSearch) -> None:
        self._search = search
        self._rng = search.rng
        self._queue: list[Node] = []
        """The cases that operands suggest, which are tried before random ones."""
        self._uses: Counter[tuple[str, str, str]] = Counter()
        self._enumerated: set[str] = set()
        self._lookups: set[bytes] = set()
        """The cases that give an argument each key of the table that it is looked up in."""
        self._yields = [[1, 10] for _ in STRATEGIES]
        """How many of each strategy's cases joined the corpus, and how many it made."""
        self._size = min(BATCH // 4, search.usual_batch_size)

    def run(self, share: float = 1.0, *, while_untested: bool = False) -> None:
        """Searches until nothing new turns up, or that share of the budget is spent."""
        search, effort = self._search, self._search.effort
        spent, search.last_news = search.runner.spent, search.tried
        while not while_untested or search.coverage.untested():
            # Code that has shown many paths has more to show.
            patience = effort.patience * share * min(2, 0.5 + len(search.corpus.entries) / 80)
            is_stale = search.tried - search.last_news >= patience and not self._queue
            if is_stale or search.runner.spent - spent >= effort.cost * share:
                return
            self.step(search.coverage.frontier())

    def step(self, aims: set[Spot]) -> list[PairedTrial]:
        """Tries one batch of cases, most of them from entries that reach `aims`."""
        search = self._search
        spent, tried = search.runner.spent, search.tried
        self._read_operands(aims)
        cases, self._queue = self._queue[: self._size // 2], self._queue[self._size // 2 :]
        origins: dict[int, tuple[CorpusEntry | None, int, list[str]]] = {}
        for parent in self._parents(self._size - len(cases), aims):
            search.mutator.varied_columns = []
            number, case = self._child(parent.case if parent else self._rng.choice(search.seeds))
            origins[id(case)] = parent, number, search.mutator.varied_columns
            cases.append(case)
        known = len(search.corpus.entries)
        trials = search.compare(cases)
        kept = {id(entry.case) for entry in search.corpus.entries[known:]}
        # Each entry of a table is other data, though the same code reads it.
        for trial in (each for each in trials if each.job["case"] in self._lookups):
            if id(trial.case) not in kept and "sites" in trial.before:
                search.keep(trial)
        for trial in (each for each in trials if id(each.case) in origins):
            parent, number, columns = origins[id(trial.case)]
            self._yields[number][0] += id(trial.case) in kept
            self._yields[number][1] += 1
            if parent and len(columns) == 1:
                has_effect = trial.before.get("features") != parent.trial.before["features"]
                search.mutator.credit(columns, has_effect and search.examiner.is_inside(trial))
        self._size = search.batch_size(search.runner.spent - spent, search.tried - tried)
        return trials

    def _parents(self, count: int, aims: set[Spot]) -> list[CorpusEntry | None]:
        corpus = self._search.corpus
        return [*corpus.choose(count, aims)] if corpus.entries else [None] * count

    def _child(self, case: Node) -> tuple[int, Node]:
        rates = [min(0.2, kept / made) for kept, made in self._yields]
        weights = [share * (0.1 + rate) for (_, share), rate in zip(STRATEGIES, rates)]
        while True:
            [number] = self._rng.choices(range(len(STRATEGIES)), weights)
            if child := STRATEGIES[number][0](self._search, case):
                return number, child
            weights[number] = 0

    def _read_operands(self, aims: set[Spot]) -> None:
        """Runs new entries again to see their operands, and queues the cases that those suggest."""
        search = self._search
        if len(self._queue) >= self._size or not search.unread:
            return
        changed = {(version, at) for version in VERSIONS for at in search.coverage.changed[version]}
        rank = search.corpus.rank
        search.unread.sort(key=lambda e: (rank(e), changed.isdisjoint(e.spots), not e.is_inside))
        count = max(1, _ENTRIES_READ * self._size // BATCH)
        entries, search.unread = search.unread[:count], search.unread[count:]
        # Where the rewrite runs no changed code, its operands are the original's.
        changing = [e for e in entries if any(v == "rewrite" for v, _ in changed & e.spots)]
        rewrites = dict(zip(changing, self._operands("rewrite", changing, aims)))
        for entry, original in zip(entries, self._operands("original", entries, aims)):
            pair = (original, rewrites.get(entry))
            tables = (nodes.unpack(r["operands"]) for r in pair if r and "operands" in r)
            rows = [row for each in tables for row in each.children]
            usable = list(filter(self._may_use, rows))
            self._queue += self._with_each_choice(entry.case, usable)
            self._queue += islice(self._suggested(entry.case, usable), _MOST_FROM_AN_ENTRY)
        self._rng.shuffle(self._queue)
        del self._queue[_MOST_QUEUED:]

    def _operands(
        self, version: VersionName, entries: list[CorpusEntry], aims: set[Spot]
    ) -> list[JobReport]:
        coverage = self._search.coverage
        sites = coverage.changed[version] | {at for each, at in aims if each == version}
        lines = sorted({coverage.sites[version][at]["line"] for at in sites})
        jobs: list[TrialJob] = [
            {**e.trial.job, "logs_operands": True, "aims": lines} for e in entries
        ]
        return self._search.runner.alone(version, jobs) if jobs else []

    def _with_each_choice(self, case: Node, rows: list[Node]) -> Iterator[Node]:
        """Gives an argument that is looked up in a table each of the table's keys, once."""
        domain = self._search.domain
        lookups = (row.items for row in rows if row.tag in ("choices", "key"))
        tables = {key: keys.items for key, keys in lookups if type(keys) is Node}
        for at, place in enumerate(domain.places(case) if self._search.effort.is_thorough else ()):
            is_looked_up = (
                place.holder.kind in ("step", "call")
                and type(place.value) is str
                and place.value in tables
            )
            if is_looked_up and place.column not in self._enumerated:
                self._enumerated.add(place.column)
                keys = (key for key in tables[place.value] if key and type(key) is str)
                cases = [domain.changed(case, at, methodcaller("put", key)) for key in keys]
                self._lookups.update(map(nodes.pack, cases) if len(cases) <= _SMALL_TABLE else ())
                yield from cases

    def _suggested(self, case: Node, rows: list[Node]) -> Iterator[Node]:
        domain = self._search.domain
        substitutions, changes = Substitutions(case, domain, self._rng), []
        rows = sorted(
            (row for row in rows if row.tag != "choices"), key=lambda row: bool(row.extra)
        )
        pairs = {(row.tag, *map(key_of, row.items)): row for row in rows}
        for (use, first, second), row in pairs.items():
            self._uses[use, first, second] += 1
            weight = _WEIGHT_OF_AN_AIM if row.extra else 1
            if self._uses[use, first, second] <= _USES_OF_A_PAIR * weight:
                self._learn(use, *row.items, is_aimed=bool(row.extra))
                made = list(substitutions.changes(use, *row.items))
                self._rng.shuffle(made)
                changes += [(turn / weight, change) for turn, change in enumerate(made)]
                yield from self._with_options(case, use, *row.items)
                yield from self._with_keyword(case, *row.items) if use == "key" else ()
        # Each pair of operands gets its first change before any gets its second.
        for _, (at, change) in sorted(changes, key=lambda each: each[0]):
            yield self._opened(domain.changed(case, at, change))

    def _with_options(self, case: Node, use: str, first: object, second: object) -> Iterator[Node]:
        """Gives an option what its default was compared with, since the case may leave it out."""
        search = self._search
        others = (
            second.items
            if use == "member" and type(second) is Node
            else [second] * (use == "equal")
        )
        for column, default in search.defaults.items():
            if default is not None and key_of(default) == key_of(first):
                alike = (each for each in others if type_class(each) == type_class(default))
                yield from filter(
                    None, (with_value(case, search.domain, column, each, True) for each in alike)
                )

    def _with_keyword(self, case: Node, key: object, keys: object) -> Iterator[Node]:
        """Gives a keyword that the code looks for among those that the call passes."""
        search, step = self._search, case.children[0]
        given = set(step.names[step.call.positional :])
        asked = set(keys.items) if type(keys) is Node else {None}
        is_name = type(key) is str and key.isidentifier() and key not in step.names
        if not is_name or not (asked <= given or (given and given <= asked)):
            return
        if len(search.openings) < _MOST_OPENINGS and key not in atoms(case):
            case = nodes.copy(case)
            case.children[0].keys = [*step.names, key]
            case.children[0].items.append(None)
            yield self._opened(case)

    def _opened(self, case: Node) -> Node:
        """Notes a field that the case has gained, since nothing shows yet what it may hold."""
        domain = self._search.domain
        for place in domain.places(case):
            is_field = place.holder.kind in ("dict", "step") and not place.column.endswith(
                ("[]", "{}")
            )
            if is_field and not domain.types.is_known(place.column):
                domain.types.open(place.column)
                self._search.openings[place.column] = case
        return case

    def _may_use(self, row: Node) -> bool:
        """Notes the row's texts as learned, unless inputs are shown while other data is private."""
        backend = self._search.backend
        # An address means something in one version's process only.
        if any(type(each) is int and each in ADDRESSES for each in atoms(row)):
            return False
        for node in nodes.walk(row):
            node.items = [None if _KEY_LIKE.fullmatch(_text(each)) else each for each in node.items]
        texts = [_text(item) for node in nodes.walk(row) for item in node.items if _text(item)]
        if (masking := backend.request["masking"]) and masking["are_inputs_public"]:
            return set(texts) <= {*masking["public"], *map(_text, self._search.mutator.constants)}
        backend.learned.update(dict.fromkeys(texts))
        return True

    def _learn(self, use: str, first: object, second: object, *, is_aimed: bool) -> None:
        search = self._search
        values: list[object] = [first, second] if use == "equal" else [second]
        if use == "pattern" and isinstance(second, (str, bytes)):
            values = [*patterns.examples(second, self._rng, 6)]
        elif use in ("member", "key") and type(second) is Node:
            values = [first, *second.items] if use == "key" else second.items
        for value in values:
            if use == "type" or kind_of(value) == "ref":
                search.other_types.setdefault(
                    key_of(value) if kind_of(value) == "ref" else type_class(value), value
                )
            elif len(_text(value)) <= _LONGEST_LEARNED and (_text(value) or use != "equal"):
                search.mutator.learn(value, is_aimed)


def _text(value: object) -> str:
    return (
        value.decode(errors="replace")
        if isinstance(value, bytes)
        else value
        if type(value) is str
        else ""
    )
