"""From a sentence to a target and settings."""

from collections.abc import Mapping
from dataclasses import dataclass

from evolve_lsp.service.sentence.commands import take_commands
from evolve_lsp.service.sentence.goal import left_over, take_goal, take_quoted_goal
from evolve_lsp.service.sentence.iterations import take_iterations
from evolve_lsp.service.sentence.target import Found, take_target
from evolve_lsp.service.sentence.text import Sentence
from evolve_lsp.service.sentence.workspace import Workspace

SETTING_NAMES = ("goal", "iterations", "test", "eval", "bench")


@dataclass(frozen=True)
class Reading:
    found: Found
    settings: Mapping[str, str | int]
    unplaced: tuple[str, ...]

    @property
    def is_doubtful(self) -> bool:
        return bool(self.unplaced) or not (self.found.target or self.found.choices)


def read(text: str, workspace: Workspace, hints: Mapping[str, str] | None = None) -> Reading:
    """`hints` are a model's. One counts only if the sentence has those very words to spare."""
    sentence, hints = Sentence(text), hints or {}
    values: dict[str, str | int | None] = {**take_commands(sentence, hints)}
    values["iterations"] = take_iterations(sentence, hints.get("iterations"))
    quoted = take_quoted_goal(sentence)
    found = take_target(sentence, workspace, hints)
    values["goal"] = (
        ", ".join(filter(None, (quoted, take_goal(sentence, hints.get("goal"))))) or None
    )
    settings = {name: value for name in SETTING_NAMES if (value := values.get(name)) is not None}
    return Reading(found, settings, left_over(sentence))
