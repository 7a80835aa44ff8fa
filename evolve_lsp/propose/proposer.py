"""Puts a run's arms together, and reads what they reply."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.errors import Conflict, Discard, Reason
from evolve_lsp.core.iterations import Reply
from evolve_lsp.core.protocols import Arm, Candidate, SearchAdviser
from evolve_lsp.core.target import Target
from evolve_lsp.propose.replies import read_reply
from evolve_lsp.search.novelty import sketch
from evolve_lsp.syntax import change_sets
from evolve_lsp.syntax.splice import shape_lines, splice


@dataclass(frozen=True)
class CodeProposer:
    arms: Sequence[Arm]
    search_adviser: SearchAdviser | None
    scope: Scope

    def read(self, reply: Reply, parent: ChangeSet) -> Candidate:
        scope, sections = self.scope, _sections(reply.answer.text, self.scope.targets)
        versions, summaries = {}, []
        for target in scope.targets:
            original, before = scope.original(target.path), scope.text(parent, target.path)
            if target in sections:
                parsed = read_reply(sections[target], original, target, before)
                versions[target] = parsed.text
                summaries.append(parsed.summary)
            elif before != original:
                inherited = change_sets.excerpt(scope, parent, target)
                versions[target] = splice(original, target, inherited)
        try:
            return self.describe(change_sets.combined(scope, versions), summaries[0])
        except Conflict:
            note = "Two rewrites in one file clash. Give each of their helpers a name of its own."
            raise Discard(Reason.INVALID, note) from None

    def describe(self, changes: ChangeSet, summary: str) -> Candidate:
        scope = self.scope
        lines = []
        for one in scope.targets:
            lines += shape_lines(scope.original(one.path), one, scope.text(changes, one.path))
        return Candidate(changes, summary, change_sets.fingerprint(scope, changes), sketch(lines))


def _sections(reply: str, targets: Sequence[Target]) -> dict[Target, str]:
    """The part of a reply under each definition's heading, after what precedes all headings."""
    if len(targets) == 1:
        return {targets[0]: reply}
    by_label = {target.label: target for target in targets}
    labels = "|".join(map(re.escape, by_label))
    opening, *parts = re.split(rf"(?m)^#+ `?({labels})`?[ \t\r]*$", reply)
    if not parts:
        note = f"Put each rewrite under its definition's heading, as in `## {targets[0].label}`."
        raise Discard(Reason.INVALID, note)
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return {by_label[label]: opening + section for label, section in pairs}
