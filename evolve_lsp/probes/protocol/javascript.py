"""What the product says of a JavaScript version, since Node has no parser to offer.

The driver reads `ScriptFacts` from a file beside the version, and hands a worker its part.
"""

from __future__ import annotations

from typing import Literal, TypedDict

from .sites import CodeSite
from .worker import FirstCall, WorkerConfig

EntryForm = Literal["call", "new", "get", "set"]


class EntryFacts(TypedDict):
    """Describes the entry: the target, or the function that it is nested in."""

    name: str
    form: EntryForm
    is_class: bool
    uses_this: bool
    has_closures: bool
    parameters: list[str]
    optional: list[str]
    defaults: dict[str, object]
    bound_methods: list[str]
    """The fields of the entry's class that are functions."""
    signatures: dict[str, list[str]]
    """The parameters of each method of the entry's class."""


class ScriptHints(TypedDict):
    """The fields of `Hints` that JavaScript's source can give."""

    constants: list[object]
    expects_order: bool
    expects_spans: bool
    expects_rows: bool
    measures_rows: bool
    indexes_grid: bool
    gets: list[str]
    fields: list[str]
    iterables: list[str]
    tries_other_types: bool


class ScriptFacts(TypedDict):
    text: str
    outside: str
    """The file's text without the entry."""
    plain: str
    """The instrumented text that is timed."""
    traced: str
    """The instrumented text, with counters, that is compared."""
    counters: list[int]
    """The line of each counter's statement, or 0 for a branch within a statement."""
    sites: list[CodeSite]
    """The site of each counter."""
    entry: EntryFacts
    is_nested: bool
    methods: list[tuple[str, str, list[str]]]
    """How each public method is called, its name, and the parameters that it needs."""
    attributes: list[str]
    hints: ScriptHints
    choices: dict[str, list[object]]
    """The only values that the declared type of a parameter or a field allows."""
    reads_characters: bool
    widths: list[int]
    """The lengths of the arrays that the source takes apart."""
    bounds: list[int]
    """Large numbers that bound a length."""
    examples: list[str]


class NodeConfig(WorkerConfig):
    """The first line that a Node worker reads."""

    transpile_cache: str
    entry: EntryFacts
    counters: list[int]
    lowered: list[tuple[int, int]]
    """Sizes in the code, each with the size that takes its place."""
    class_files: list[str]
    """The files that define the classes of recorded objects."""
    is_confined: bool
    """Whether the kernel keeps the process from writing outside its own folders."""
    usual_slips: list[int]
    """The places where recorded calls slip, as an earlier process of this worker found them."""
    first_call: FirstCall | None
    """The first call of an earlier process of this worker, to be made again."""
