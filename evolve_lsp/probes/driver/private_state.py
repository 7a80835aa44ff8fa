"""Decides whether a difference in a private attribute is one that a later call can show.

It is none if nothing reads the attribute, or if the object's public methods give the same answers
and one of them brings both objects to the state that one version had left, as with a lazy flag.
"""

from __future__ import annotations

import random
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from ..inputs.domain import Domain
from ..inputs.sequences import INSTANCES, add_step, method_arguments, repeated
from ..values import nodes
from ..values.nodes import Node, kind_of
from . import verdicts
from .backend import VERSIONS, Backend
from .findings import CaseSet, StudyFindings
from .frozen_state import project_texts
from .trial_runner import PairedTrial, PairRunner, TrialLimits
from .verdicts import ComparisonRules, Mismatch

_ENOUGH = 10
"""An attribute that this many cases could not show is no longer compared."""
_STORE = r"\s*(?:[-+|*]?=(?!=)|\+\+|:[^=\n]+=)"
_MOST_OBJECTS, _MOST_CALLS, _GUESSES = 3, 80, 3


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
        cases = list(self._followed(trial.case, holders))[:_MOST_CALLS]
        limits = TrialLimits(0.2 + 10 * trial.before["seconds"], is_traced=False)
        later = self._runner.run(cases, [self._runner.job(each, limits) for each in cases], limits)
        converges = False
        for each in later:
            if each.before["status"] not in ("ok", "raised") or "outcome" not in each.after:
                continue
            differs, public, _ = self._split(each, rules)
            if public and self._is_steady(each):
                return each, public
            states, hidden = (trial.before, trial.after), self.rules(rules).hidden
            converges |= not differs and any(
                verdicts.leaves_alike(s, each.before, hidden) for s in states
            )
        self._unshown.update(names * converges)
        return None if converges else (trial, first)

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
            yield repeated(case, [case])
        places = list(dict.fromkeys((each.tag[0], each.class_name) for each in holders))
        unknown = [each for each in places if each[1] not in self._classes]
        described = self._runner.workers["original"].describe_classes(
            {"classes": unknown, "files": []}
        )
        self._classes.update((name, each) for (_, name), each in zip(unknown, described))
        names = [name for _, name in places if name in self._classes]
        given = [n for n in nodes.walk(case) if n.kind in INSTANCES and n.class_name in names]
        subjects: list[tuple[object, str]] = [
            (each, each.class_name) for each in given[:_MOST_OBJECTS]
        ]
        made = Node("made", (case.children[-1].call.number, None))
        earlier = [each for each in case.children[-1].items if kind_of(each) == "made"]
        subjects += [(each, name) for each in (*earlier, made) for name in names[:1]]
        for subject, name in subjects:
            for how, method, parameters in self._classes[name]["methods"]:
                for _ in range(_GUESSES if parameters else 1):
                    twin, twin_subject = nodes.copy(
                        Node("pair", None, None, [case, subject])
                    ).children
                    values = method_arguments(parameters, case, self._domain, self._rng)
                    add_step(twin, how, method, ["self", *parameters], [twin_subject, *values])
                    yield twin
