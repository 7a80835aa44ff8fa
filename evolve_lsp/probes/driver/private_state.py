"""Decides whether a difference in a private attribute is one that a later call can show.

It is none if nothing reads the attribute. Else the object's public methods must give the same
answers, and either bring both objects to the state that one version had left, as with a lazy flag,
or the attribute must hold the same data in another arrangement, as a heap does. The answers are
enough for a class whose attributes the change has replaced.
"""

from __future__ import annotations

import random
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from ..inputs.domain import Domain
from ..inputs.sequences import INSTANCES, add_step, guessed_value, known_values, repeat_step
from ..protocol.worker import JobReport
from ..values import nodes
from ..values.compare import key_of
from ..values.nodes import Node, atoms, kind_of
from . import verdicts
from .backend import VERSIONS, Backend
from .findings import CaseSet, StudyFindings
from .frozen_state import project_texts
from .trial_runner import PairedTrial, PairRunner, TrialLimits
from .verdicts import ComparisonRules, Mismatch

_ENOUGH = 10
"""An attribute that this many cases could not show is no longer compared."""
_STORE = r"\s*(?:[-+|*]?=(?!=)|\+\+|:[^=\n]+=)"
_MOST_OBJECTS, _MOST_CALLS, _GUESSES = 12, 80, 3
_MIXES, _LONGEST_SEQUENCE = 40, 8


class PrivateState:
    def __init__(
        self,
        backend: Backend,
        findings: StudyFindings,
        case_set: CaseSet,
        runner: PairRunner,
        domain: Domain,
    ) -> None:
        self._backend, self._findings = backend, findings
        self._runner, self._domain = runner, domain
        self._classes = dict(case_set.evidence.classes)
        self._unshown: Counter[str] = Counter()
        self._rng = random.Random(0)
        self.rearranged: dict[str, Node] = {}
        """The attributes that differ in their arrangement alone, each with a case that shows it."""

    def rules(self, rules: ComparisonRules) -> ComparisonRules:
        return rules._replace(hidden=[name for name, n in self._unshown.items() if n >= _ENOUGH])

    def shown(
        self, trial: PairedTrial, rules: ComparisonRules
    ) -> tuple[PairedTrial, Mismatch] | None:
        """Returns the trial that shows the difference best, or None if no caller can see it."""
        first, public, names = self._split(trial, rules)
        if public or not first:
            return (trial, public) if public else None
        holders = [
            each for each in verdicts.objects_in(trial.before) if set(each.names) & set(names)
        ]
        unread = [name for name in names if not self._may_be_read(name, holders)]
        self._unshown.update(unread * _ENOUGH)
        if unread:
            return self.shown(trial, rules)
        later = self._run(trial, list(self._followed(trial.case, holders))[:_MOST_CALLS])
        if shown := self._first_public(later, rules):
            return shown
        if not self._converges(trial, later, rules):
            sequences = self._run(trial, list(self._sequences(trial.case, later)))
            if shown := self._first_public(sequences, rules):
                return shown
            is_reshaped = all(
                each.class_name.rpartition(".")[2] in rules.reshaped for each in holders
            )
            if not ((is_reshaped and later) or self._converges(trial, sequences, rules)):
                if not (sequences and all(self._is_rearranged(trial, name) for name in names)):
                    return trial, first
                self.rearranged = {**dict.fromkeys(names, trial.case), **self.rearranged}
        self._unshown.update(names)
        return None

    def _run(self, trial: PairedTrial, cases: list[Node]) -> list[PairedTrial]:
        """Runs cases that go on from the trial's, and keeps those that end as they are meant to."""
        limits = TrialLimits(0.2 + 10 * trial.before["seconds"], is_traced=False)
        later = self._runner.run(cases, [self._runner.job(each, limits) for each in cases], limits)
        return [t for t in later if t.before["status"] in ("ok", "raised") and "outcome" in t.after]

    def _first_public(
        self, trials: list[PairedTrial], rules: ComparisonRules
    ) -> tuple[PairedTrial, Mismatch] | None:
        for each in trials:
            if (public := self._split(each, rules)[1]) and self._is_steady(each):
                return each, public
        return None

    def _converges(
        self, trial: PairedTrial, later: list[PairedTrial], rules: ComparisonRules
    ) -> bool:
        states, hidden = (trial.before, trial.after), self.rules(rules).hidden
        alike = (each.before for each in later if not self._split(each, rules)[0])
        return any(verdicts.leaves_alike(s, report, hidden) for report in alike for s in states)

    def _sequences(self, case: Node, later: list[PairedTrial]) -> Iterator[Node]:
        """Yields the case with many of the calls that went well: of one method, or a mix."""
        calls = [each.case.children[-1] for each in later]
        repeats = ([call] * _LONGEST_SEQUENCE for call in calls if len(call.items) == 1)
        # Each of several objects needs its own call of a method to catch up.
        methods = dict.fromkeys(call.call.name for call in calls)
        rounds = ([call for call in calls if call.call.name == name] for name in methods)
        counts = (self._rng.randint(2, _LONGEST_SEQUENCE) for _ in range(_MIXES if calls else 0))
        for chosen in (*repeats, *rounds, *(self._rng.choices(calls, k=count) for count in counts)):
            longer = Node("case", case.tag, None, case.items)
            for call in chosen:
                repeat_step(longer, call)
            yield longer

    def _is_rearranged(self, trial: PairedTrial, name: str) -> bool:
        """Whether the rewrite has put the original's data in another order or shape.

        Dropping an update is not that. Nor is sorting what the original only reads, since the
        order in which it was given is then lost.
        """
        idle = nodes.copy(trial.case)
        for step in (each for each in idle.children if each.call.how == "entry"):
            step.tag = ("hold", "", len(step.items), step.call.number)
        reports = [trial.before, trial.after, *(each.before for each in self._run(trial, [idle]))]
        if len(reports) < 3:
            return False
        old, new, given = (_attribute(each, name) for each in reports)
        parts = set(atoms(old)) | set(range(nodes.size(old)))
        is_same_data = nodes.size(old) == nodes.size(new) and set(atoms(new)) <= parts
        is_only_sorted = key_of(old) == key_of(given) and Counter(atoms(old)) == Counter(atoms(new))
        is_held = all(type(each) is Node for each in (*old.items, *new.items))
        return is_held and is_same_data and not is_only_sorted and key_of(new) != key_of(given)

    def _is_steady(self, trial: PairedTrial) -> bool:
        """Whether the later call repeats, which one that shows an address or a time does not."""
        is_address = b" at 0x" in trial.before["outcome"]
        again = self._runner.afresh("original", [trial.patient_job])
        return not is_address and all(verdicts.agree(trial.before, each) for each in again)

    def _split(
        self, trial: PairedTrial, rules: ComparisonRules
    ) -> tuple[Mismatch | None, Mismatch | None, list[str]]:
        """Returns the first difference, the first public one, and the private attributes before."""
        rules, found = self.rules(rules), []
        names: list[str] = []
        while True:
            hiding = rules._replace(hidden=[*rules.hidden, *names])
            found.append(verdicts.judge(trial.case, trial.before, trial.after, hiding).mismatch)
            if not (last := found[-1]) or not last.private or last.private in names:
                return found[0], last, names
            names.append(last.private)

    @cached_property
    def _code(self) -> str:
        lines = (line for version in VERSIONS for line in self._backend.source(version).lines)
        return "\n".join([*lines, *project_texts(self._findings.callers)])

    def _may_be_read(self, name: str, holders: list[Node]) -> bool:
        """Whether code may read the attribute. Only the users of the target's class are known."""
        owner = self._backend.entry_name.rpartition(".")[0]
        if any(each.class_name != owner for each in holders if name in each.names):
            return True
        if not re.search(rf"class {re.escape(owner)}\s*(:|\{{|\((object)?\):)", self._code):
            return True  # A base class may read it.
        short = re.escape(name.removeprefix(f"_{owner}") or name)
        read = rf"\.{short}\b(?!{_STORE})|['\"]{short}['\"]|__dict__|vars\("
        return bool(re.search(read, self._code))

    def _followed(self, case: Node, holders: list[Node]) -> Iterator[Node]:
        """Yields the case with one more call: of the target, or of an object's public member."""
        if case.children[-1].call.how == "entry" and len(case.items) == 1:
            yield repeat_step(Node("case", case.tag, None, case.items), case.children[0])
        places = list(dict.fromkeys((each.tag[0], each.class_name) for each in holders))
        unknown = [each for each in places if each[1] not in self._classes]
        described = self._runner.workers["original"].describe_classes(
            {"classes": unknown, "files": []}
        )
        self._classes.update((name, each) for (_, name), each in zip(unknown, described))
        names = [name for _, name in places if name in self._classes]
        latest_first = nodes.walk(Node("case", None, None, case.items[::-1]))
        given = [n for n in latest_first if n.kind in INSTANCES and n.class_name in names]
        subjects: list[tuple[object, str]] = [
            (each, each.class_name) for each in given[:_MOST_OBJECTS]
        ]
        made = Node("made", (case.children[-1].call.number, None))
        earlier = [each for each in case.children[-1].items if kind_of(each) == "made"]
        subjects += [(each, name) for each in (*earlier, made) for name in names[:1]]
        for subject, name in subjects:
            for how, method, parameters in self._classes[name]["methods"]:
                for _ in range(_GUESSES if parameters else 1):
                    longer = Node("case", case.tag, None, case.items)
                    values = [self._argument(case, method, each) for each in parameters]
                    add_step(longer, how, method, ["self", *parameters], [subject, *values])
                    yield longer

    def _argument(self, case: Node, method: str, parameter: str) -> object:
        if known := known_values(self._domain, method, parameter):
            return nodes.copy(self._rng.choice(known))
        return guessed_value(case, self._domain, self._rng)


def _attribute(report: JobReport, name: str) -> Node:
    """Lists what the report's objects hold under that name."""
    holders = (each for each in verdicts.objects_in(report) if name in each.names)
    return Node("list", None, None, (each.field(name) for each in holders))
