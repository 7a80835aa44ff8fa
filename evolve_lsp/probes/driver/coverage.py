"""Finds the sites that a rewrite changes or drops, and says how well the inputs tested them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile

from ..protocol.commands import CoverageCounts, EvidenceGap
from ..protocol.sites import LOCAL_MARK, CodeSite
from .backend import VERSIONS, Backend, VersionName
from .trial_runner import PairedTrial

Spot = tuple[VersionName, int]
"""A version, and the number of one of its sites."""
_LOCAL = re.compile(rf"{LOCAL_MARK}[\w$]+")
_STORE = re.compile(r"(?:const |let |var )?([\w$]+)(?: *[-+*|]?=(?!=)|[.\[])")
_RAISE = re.compile(r"(raise|throw)\b")
_ADDS = re.compile(r"(?:!|not )?[\w$.]+\.(?:add|append|push|set)\([^()]*\)")
_RUN = ("statement", "arm")
_BRANCHES = ("true", "false")
_LONGEST_TEXT = 100


class Coverage:
    def __init__(self, backend: Backend) -> None:
        self._entry_name = backend.entry_name
        self._target_lines = backend.source("rewrite").target_lines
        self.sites = {version: backend.sites(version) for version in VERSIONS}
        self.changed: dict[VersionName, set[int]] = {version: set() for version in VERSIONS}
        """The sites that have no counterpart at the same place in the other version."""
        self.new: dict[VersionName, set[int]] = {version: set() for version in VERSIONS}
        """The changed sites that have not merely moved."""
        self.counterparts: dict[int, int] = {}
        """The rewrite's site for each site of the original that it keeps in place."""
        self.reached: dict[VersionName, set[int]] = {version: set() for version in VERSIONS}
        self.faults: dict[Spot, bool] = {}
        """Whether an input has exposed each planted fault."""
        self._align()
        kept = {site["text"] for site in self.sites["rewrite"] if not site["is_own"]}
        shared = (at for at, site in enumerate(self.sites["original"]) if not site["is_own"])
        self._inlined = [at for at in shared if self.sites["original"][at]["text"] not in kept]
        """The original's sites in the helpers that the rewrite no longer calls."""

    def _align(self) -> None:
        own = {v: [at for at, s in enumerate(self.sites[v]) if s["is_own"]] for v in VERSIONS}
        keys = {v: [_key(self.sites[v][at]) for at in own[v]] for v in VERSIONS}
        old_names, new_names = (set(_LOCAL.findall(" ".join(keys[v]))) for v in VERSIONS)
        shared = old_names & new_names
        for version in VERSIONS:
            keys[version] = [
                _LOCAL.sub(lambda m: m[0] * (m[0] in shared), key) for key in keys[version]
            ]
        matcher = SequenceMatcher(None, keys["original"], keys["rewrite"], autojunk=False)
        for first, second, size in matcher.get_matching_blocks():
            self.counterparts.update(
                zip(own["original"][first : first + size], own["rewrite"][second:])
            )
        kept = {"original": set(self.counterparts), "rewrite": set(self.counterparts.values())}
        for version, other in (VERSIONS, VERSIONS[::-1]):
            spare = Counter(
                key for at, key in zip(own[other], keys[other]) if at not in kept[other]
            )
            for at, key in zip(own[version], keys[version]):
                if at not in kept[version]:
                    self.changed[version].add(at)
                    self.new[version].update([at] * (spare[key] <= 0))
                    spare[key] -= 1
        self._add_reversed({v: dict(zip(own[v], keys[v])) for v in VERSIONS})

    def _add_reversed(self, keys: dict[VersionName, dict[int, str]]) -> None:
        """Counts a condition as new if its opposite guards the same code in the other version."""
        guards = {version: list(self._guards(version, keys[version])) for version in VERSIONS}
        for version, other in (VERSIONS, VERSIONS[::-1]):
            known = {(keys[other][entry], code) for entry, _, code in guards[other]}
            for entry, exit_, code in guards[version]:
                own, opposite = ((keys[version][at], code) for at in (entry, exit_))
                if own not in known and opposite in known:
                    self.changed[version] |= {entry, exit_}
                    self.new[version] |= {entry, exit_}

    def _guards(self, version: VersionName, keys: dict[int, str]) -> Iterator[tuple[int, int, str]]:
        """Yields each condition's way in, its other outcome, and the key of the code after it."""
        sites, code = self.sites[version], ""
        for at in reversed(keys):
            if sites[at]["kind"] in _RUN:
                code = keys[at]
            elif sites[at]["leads_in"]:
                yield at, self._other_outcome(version, at), code

    def changed_lines(self) -> frozenset[int]:
        """Returns the lines of the statements and conditions that the rewrite replaces."""
        sites = (self.sites["original"][at] for at in self.changed["original"])
        return frozenset(s["line"] for s in sites if s["kind"] in ("statement", *_BRANCHES))

    def add(self, trial: PairedTrial) -> None:
        """Counts the sites of a trial whose outcomes were compared."""
        for version in VERSIONS:
            self.reached[version].update(trial.report(version).get("sites", ()))

    def add_ways_round(self, trial: PairedTrial) -> None:
        """Counts, where both versions fail alike, the outcomes that lead past the guarded code."""
        sites, ran = self.sites["rewrite"], trial.after.get("sites", ())
        branches = (at for at in ran if at < len(sites) and sites[at]["kind"] in _BRANCHES)
        self.reached["rewrite"].update(at for at in branches if self._leads_round(at))

    def _leads_round(self, at: int) -> bool:
        return self.sites["rewrite"][self._other_outcome("rewrite", at)]["leads_in"]

    def _other_outcome(self, version: VersionName, at: int) -> int:
        return at + (1 if self._kind(version, at) == "true" else -1)

    def unreached(self, version: VersionName) -> list[int]:
        """Lists the version's own statements and branches that no input has run."""
        sites, reached = enumerate(self.sites[version]), self.reached[version]
        own = (at for at, site in sites if site["is_own"] and site["kind"] in (*_RUN, *_BRANCHES))
        return [at for at in own if at not in reached and not self._is_for_effect(version, at)]

    def _is_for_effect(self, version: VersionName, at: int) -> bool:
        """Whether this is the other outcome of a condition such as `seen.add(x)`, which has one."""
        site = self.sites[version][at]
        if site["kind"] not in _BRANCHES or not _ADDS.fullmatch(site["text"]):
            return False
        return self._other_outcome(version, at) in self.reached[version]

    def untested(self) -> list[Spot]:
        """Lists new code that never ran, and dropped code that never ran or never mattered."""
        found = [(v, at) for v in VERSIONS[::-1] for at in self.unreached(v) if at in self.new[v]]
        checks = {("rewrite", at) for sites in self._unfailing_checks().values() for at in sites}
        found = [each for each in found if each not in checks]
        filters = (
            at for at in sorted(self.new["original"]) if self._kind("original", at) == "filter"
        )
        return found + [("original", at) for at in filters if not self.faults.get(("original", at))]

    def _unfailing_checks(self) -> dict[int, list[int]]:
        """Finds each `raise` by which a new helper refuses what its caller has already ruled out.

        It comes with the sites of its conditions, wherever in the helpers those are tested.
        """
        sites, unreached = self.sites["rewrite"], self.unreached("rewrite")
        spare = [at for at in unreached if sites[at]["line"] not in self._target_lines]
        found = {}
        for at in (each for each in spare if _RAISE.match(sites[each]["text"])):
            guard = list(takewhile(lambda site: site["kind"] not in _RUN, sites[at - 1 :: -1]))
            if tested := {site["text"] for site in guard if site["kind"] in _BRANCHES}:
                alike = (n for n in spare if sites[n]["kind"] in _BRANCHES)
                found[at] = [at, *(n for n in alike if sites[n]["text"] in tested)]
        return {at: each for at, each in found.items() if at in self.new["rewrite"]}

    def untaken_in_helpers(self) -> list[Spot]:
        """Lists the untaken outcomes of the conditions that only the original's helpers have."""
        reached, sites = self.reached["original"], self.sites["original"]
        pairs = ({at, at + 1} for at in self._inlined if sites[at]["kind"] == "true")
        return [("original", at) for pair in pairs if pair & reached for at in pair - reached]

    def assumptions(self) -> list[str]:
        sites = [self.sites[version][at] for version, at in self.untaken_in_helpers()]
        return [
            f"The condition in {_quoted(site)} ({site['place']}) is never {site['kind']} for "
            "this caller. No input made it so, and the rewrite no longer calls that helper."
            for site in sites[:1]
        ] + [
            f"A new helper's {_quoted(site)} ({site['place']}) never runs. No input led there."
            for site in map(self.sites["rewrite"].__getitem__, self._unfailing_checks())
        ]

    def frontier(self) -> set[Spot]:
        """Finds the reached sites that come last before changed code that has not run, or any."""
        aims: set[Spot] = set()
        unreached: list[Spot] = [("original", at) for at in self.unreached("original")]
        for version, at in self.untested() or self.untaken_in_helpers() or unreached:
            is_true = self._kind(version, at) == "true"
            earlier = [each for each in self.reached[version] if each <= at + is_true]
            aims.update([(version, max(earlier))] if earlier else [])
        return aims

    def survivors(self) -> list[Spot]:
        return [spot for spot, is_exposed in self.faults.items() if not is_exposed]

    def is_weak(self) -> bool:
        return bool(self.gap() or self.insensitivity())

    def _kind(self, version: VersionName, at: int) -> str:
        return self.sites[version][at]["kind"]

    def counts(self) -> CoverageCounts:
        sites, reached = self.sites["rewrite"], self.reached["rewrite"]
        counted = self.new["rewrite"] | (self.changed["rewrite"] & reached)
        lines = {sites[at]["line"] for at in counted if sites[at]["kind"] in (*_RUN, *_BRANCHES)}
        missed = {sites[at]["line"] for at in counted - reached if sites[at]["kind"] in _RUN}
        branches = {at for at in counted if sites[at]["kind"] in _BRANCHES}
        return {
            "changed_lines": len(lines),
            "lines_reached": len(lines - missed),
            "changed_branches": len(branches),
            "branches_reached": len(branches & reached),
            "faults_planted": len(self.faults),
            "faults_exposed": sum(self.faults.values()),
        }

    def gap(self) -> EvidenceGap | None:
        if not (untested := self.untested()):
            return self._moot()
        version, at = untested[0]
        site = self.sites[version][at]
        reason, wanted = _dropped(site) if version == "original" else _added(site)
        if more := len({(v, self.sites[v][n]["line"]) for v, n in untested if v == version}) - 1:
            reason += f" The same goes for {more} more line{'s' * (more > 1)}."
        return {
            "reason": reason,
            "next_step": f"Add a test of {self._entry_name} in which {wanted}.",
        }

    def _moot(self) -> EvidenceGap | None:
        """Finds a change that has run, but that could matter only through code which has not."""
        for version in VERSIONS[::-1]:
            sites = self.sites[version]
            exposed = (at for (v, at), is_seen in self.faults.items() if is_seen and v == version)
            lines = {sites[at]["line"] for at in exposed}
            for at in sorted(self.new[version]):
                users = [] if sites[at]["line"] in lines else self._dependants(version, at)
                if users and self.reached[version].isdisjoint(users):
                    first, user = _quoted(sites[at]), _quoted(sites[users[0]])
                    return {
                        "reason": f"The {version}'s {first} ({sites[at]['place']}) never "
                        f"mattered, since no input ran {user}.",
                        "next_step": f"Add a test of {self._entry_name} in which {user} runs.",
                    }
        return None

    def _dependants(self, version: VersionName, at: int) -> list[int]:
        """Lists the statement that a condition guards, or the later ones that use a variable."""
        site, numbered = self.sites[version][at], enumerate(self.sites[version])
        later = [(n, s) for n, s in numbered if n > at and s["is_own"] and s["kind"] == "statement"]
        if site["kind"] == "true" and (version, at) in self.faults:
            return [n for n, _ in later[:1]]
        stored = _STORE.match(site["text"]) if site["kind"] == "statement" else None
        name = LOCAL_MARK + stored[1] if stored else None
        return [n for n, each in later if name in _LOCAL.findall(each["key"])]

    def insensitivity(self) -> EvidenceGap | None:
        """Finds that the inputs cannot tell the changed code from any faulty copy of it."""
        # A lone fault often changes nothing, as when a new `break` is skipped.
        if len(self.faults) < 2 or any(self.faults.values()):
            return None
        version, at = max(self.faults, key=lambda spot: spot[0] == "rewrite")
        text, place = _quoted(self.sites[version][at]), self.sites[version][at]["place"]
        return {
            "reason": f"No input exposes a fault planted in the {version}'s {text} ({place}), "
            "or anywhere else in the change.",
            "next_step": f"Add a test of {self._entry_name} whose result depends on {text}.",
        }

    def notes(self) -> list[str]:
        """Words the unchanged statements that no input ran, and the faults that none exposed."""
        sites = self.sites["rewrite"]
        unreached = (at for at in self.unreached("rewrite") if at not in self.new["rewrite"])
        missed = [sites[at] for at in unreached if sites[at]["kind"] == "statement"]
        survivors = (spot for spot, is_exposed in self.faults.items() if not is_exposed)
        unexposed = [sites[at] for version, at in survivors if version == "rewrite"]
        texts = ("No input reaches the unchanged {}.", "No input exposes a fault planted in {}.")
        return [
            text.format(_listed(found)) for text, found in zip(texts, (missed, unexposed)) if found
        ]


def _key(site: CodeSite) -> str:
    # A condition's being true is its opposite's being false, which the key itself says.
    return f"{'branch' if site['kind'] in _BRANCHES else site['kind']} {site['key']}"


def _quoted(site: CodeSite) -> str:
    text = " ".join(site["text"].split())
    return f"`{text[:_LONGEST_TEXT]}{'…' * (len(text) > _LONGEST_TEXT)}`"


def _listed(sites: list[CodeSite]) -> str:
    return _quoted(sites[0]) + f" and {len(sites) - 1} more" * (len(sites) > 1)


def _added(site: CodeSite) -> tuple[str, str]:
    text, kind, where = _quoted(site), site["kind"], f"({site['place']})"
    if kind in _BRANCHES:
        return f"No input made the rewrite's {text} {where} {kind}.", f"{text} is {kind}"
    return f"No input ran the rewrite's {text} {where}.", f"the rewrite runs {text}"


def _dropped(site: CodeSite) -> tuple[str, str]:
    text, kind = _quoted(site), site["kind"]
    lead = f"The rewrite drops the original's {text} ({site['place']}), which"
    if kind in _BRANCHES:
        return f"{lead} never mattered: no input made it {kind}.", f"{text} is {kind}"
    if kind == "filter":
        return f"{lead} never mattered: it left out nothing.", f"{text} leaves something out"
    return f"{lead} no input ran.", f"the original runs {text}"
