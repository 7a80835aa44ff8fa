"""When the search stops to learn, and what it has learnt."""

from collections.abc import Sequence

from evolve_lsp.core.records import Lesson, Topic
from evolve_lsp.search.options import SearchOptions


def due(options: SearchOptions, lessons: Sequence[Lesson], done: int, left: int) -> list[Topic]:
    """`left` proposals could still profit. With too few, a lesson is not worth its cost."""
    intervals = {
        Topic.SCRATCHPAD: options.scratchpad_interval,
        Topic.STRATEGY: options.strategy_interval,
    }
    last = {lesson.topic: lesson.after for lesson in lessons}
    return [
        topic
        for topic, interval in intervals.items()
        if interval and done // interval > last.get(topic, 0) // interval and left >= interval / 2
    ]


def recommendations(lessons: Sequence[Lesson]) -> tuple[str, ...]:
    """Those of the latest review that gave any."""
    reviews = (one.lines for one in reversed(lessons) if one.topic is Topic.SCRATCHPAD)
    return next(filter(None, reviews), ())


def strategies(lessons: Sequence[Lesson]) -> list[str]:
    """The paragraphs that a model wrote. `Move.strategy` counts them from 1."""
    return [text for one in lessons if one.topic is Topic.STRATEGY for text in one.lines]
