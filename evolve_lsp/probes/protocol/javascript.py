"""What the product says of a JavaScript version, since Node has no parser to offer.

The driver reads `ScriptFacts` from a file beside the version, and `ProjectFacts` from one in the
run's folder. It hands a worker its part.
"""

from __future__ import annotations

from typing import Literal, TypedDict

from .sites import CodeSite
from .worker import FirstCall, WorkerConfig

EntryForm = Literal["call", "new", "get", "set"]
DeclaredSource = tuple[str, Literal["default", "type"], str]
"""A column, what declares a value for it, and the text of that value."""


class EntryFacts(TypedDict):
    """Describes the entry: the target, or the function that it is nested in."""

    name: str
    form: EntryForm
    is_class: bool
    uses_this: bool
    has_closures: bool
    parameters: list[str]
    rest: str | None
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
    docstring: str
    deep_copied: list[str]
    callbacks: list[str]
    """The source of functions that can stand in for the entry's callbacks."""


class ScriptFacts(TypedDict):
    text: str
    """The file's text, followed by that of each other changed file."""
    target_lines: tuple[int, int]
    """The target's first line, and the one after its last."""
    outside: str
    """The file's text without the entry."""
    plain: str
    """The instrumented text that is timed."""
    traced: str
    """The instrumented text, with counters, that is compared."""
    plain_others: dict[str, str]
    traced_others: dict[str, str]
    """The same two forms of each other changed file, by path."""
    counters: list[int]
    """The line of each site that is profiled, and 0 for any other."""
    sites: list[CodeSite]
    added_sites: list[int]
    """The sites outside the target. One that runs while the module loads counts as reached."""
    wrappers: list[str]
    """The added variables that may hold a function with a cache of its own."""
    callees: list[str]
    defers: bool
    """Whether the code may leave work that runs after its result is settled."""
    entry: EntryFacts
    is_nested: bool
    methods: list[tuple[str, str, list[str]]]
    """How each public method is called, its name, and the parameters that it needs."""
    attributes: list[str]
    hints: ScriptHints
    reads_characters: bool
    widths: list[int]
    """The lengths of the arrays that the source takes apart."""
    bounds: list[int]
    """Large numbers that bound a length."""


class ProjectFacts(TypedDict):
    """What the project says of the target's inputs. It holds for every version."""

    choices: dict[str, list[object]]
    """The only values that the declared type of a parameter or a field allows."""
    examples: list[str]
    """The text of some arrays of arguments, made from the parameters' types."""
    declared: list[DeclaredSource]
    fields: list[str]
    """The properties of the records that the parameters' types name."""
    hidden_members: list[str]
    """The methods that TypeScript keeps callers from."""
    passed: list[str] | None
    """The parameters that some call fills, or None if any may be."""
    literals: dict[str, list[str]]
    """The text of the values that calls give, by column."""
    forms: dict[str, list[str]]
    """The kinds of collection other than arrays that calls make, by column."""
    traced_modules: dict[str, str]
    """The text, with hooks, of other modules that the target's imports, by path."""


class NodeConfig(WorkerConfig):
    """The first line that a Node worker reads."""

    transpile_cache: str
    entry: EntryFacts
    counters: list[int]
    added_sites: list[int]
    wrappers: list[str]
    defers: bool
    reads_characters: bool
    declared: list[DeclaredSource]
    hidden_members: list[str]
    changed_modules: dict[str, str]
    """The version's text of each other changed file, by path."""
    traced_modules: dict[str, str]
    own_callees: list[str]
    """The dotted names that this version calls and the other does not."""
    clock: tuple[float, float]
    """The Unix time and the monotonic time at which every compared call starts."""
    is_timed: bool
    has_hung: bool
    """Whether an earlier process of this worker had to be ended, so that every trial is guarded."""
    lowered: list[tuple[int, int]]
    """Sizes in the code, each with the size that takes its place."""
    class_files: list[str]
    """The files that define the classes of recorded objects, and their subclasses."""
    is_confined: bool
    """Whether the kernel keeps the process from writing outside its own folders."""
    usual_slips: list[int]
    """The places where recorded calls slip, as an earlier process of this worker found them."""
    first_call: FirstCall | None
    """The first call of an earlier process of this worker, to be made again."""


class ReadWatch(TypedDict):
    """Tells a program's processes, in `EVOLVE_READS`, which reads of files to mark."""

    mark: str
    own_folders: list[str]
    not_data: str
