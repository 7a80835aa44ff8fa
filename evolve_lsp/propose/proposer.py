"""Puts a run's arms together, and reads what they reply."""

from collections.abc import Sequence
from dataclasses import dataclass

from evolve_lsp.core.changes import ChangeSet
from evolve_lsp.core.errors import Discard
from evolve_lsp.core.iterations import Reply
from evolve_lsp.core.protocols import Arm, Candidate, SearchAdviser
from evolve_lsp.propose.replies import read_reply
from evolve_lsp.propose.wide_replies import read_wide_reply
from evolve_lsp.search.novelty import sketch
from evolve_lsp.syntax import change_sets
from evolve_lsp.syntax.bounds import Bounds
from evolve_lsp.syntax.differences import is_narrow
from evolve_lsp.syntax.notes import BesideTarget


@dataclass(frozen=True)
class CodeProposer:
    arms: Sequence[Arm]
    search_adviser: SearchAdviser | None
    bounds: Bounds

    def read(self, reply: Reply, parent: ChangeSet) -> Candidate:
        """Reads a reply as a rewrite of the target alone, unless it or its parent is more."""
        scope, text = self.bounds.scope, reply.answer.text
        if not is_narrow(scope, parent):
            return self._wide(text, parent)
        try:
            narrow = self._narrow(text, parent)
        except Discard:
            if wide := self._if_wide(text, parent):
                return wide
            raise
        # Read as the target's rewrite, a reply loses its overrides, and its code for other files.
        try:
            return self._if_wide(text, parent) or narrow
        except BesideTarget:
            if len(scope.sources) > 1:
                raise
            return narrow

    def _narrow(self, reply: str, parent: ChangeSet) -> Candidate:
        scope = self.bounds.scope
        path = scope.target.path
        parsed = read_reply(reply, scope.original(path), scope.target, scope.text(parent, path))
        return self.describe(ChangeSet({path: parsed.text}), parsed.summary)

    def _wide(self, reply: str, parent: ChangeSet) -> Candidate:
        changes, summary = read_wide_reply(reply, self.bounds.scope, parent)
        self.bounds.check(changes)
        return self.describe(changes, summary)

    def _if_wide(self, reply: str, parent: ChangeSet) -> Candidate | None:
        try:
            found = self._wide(reply, parent) if self.bounds.is_wide else None
        except BesideTarget:
            raise
        except Discard:
            return None
        return None if found is None or is_narrow(self.bounds.scope, found.changes) else found

    def describe(self, changes: ChangeSet, summary: str) -> Candidate:
        scope = self.bounds.scope
        lines = change_sets.shape_lines(scope, changes)
        return Candidate(changes, summary, change_sets.fingerprint(scope, changes), sketch(lines))
