"""Decides when a model reviews the search, and reads the lessons that the reviews gave."""

from collections.abc import Sequence

from evolve_lsp.core.iterations import Lesson, Topic
from evolve_lsp.search.options import SearchOptions


def due(options: SearchOptions, lessons: Sequence[Lesson], done: int, left: int) -> list[Topic]:
    """Returns the topics to review now. With few proposals `left`, none is worth its cost."""
    scratchpad, strategy = options.scratchpad_interval, options.strategy_interval
    intervals = {Topic.SCRATCHPAD: scratchpad, Topic.STRATEGY: strategy}
    last = {lesson.topic: lesson.after for lesson in lessons}
    return [
        topic
        for topic, interval in intervals.items()
        if interval and done // interval > last.get(topic, 0) // interval and left >= interval / 2
    ]


def recommendations(lessons: Sequence[Lesson]) -> tuple[str, ...]:
    """Returns the recommendations of the latest review that gave any."""
    reviews = (one.lines for one in reversed(lessons) if one.topic is Topic.SCRATCHPAD)
    return next(filter(None, reviews), ())


def strategies(lessons: Sequence[Lesson]) -> list[str]:
    """Returns the strategy paragraphs that a model wrote. `Move.strategy` counts them from 1."""
    return [text for one in lessons if one.topic is Topic.STRATEGY for text in one.lines]
