"""Messages between the driver and a worker, which has one version of the target loaded.

A worker first replies with its `ImportCost`, and then answers each `WorkerRequest`.
"""

from __future__ import annotations

from typing import Literal, Protocol, TypedDict, Union

from .recording import CallId
from .table import PackedTable

Wanted = Literal["outcome", "trace", "profile", "time", "memory"]
"""What a trial finds out. A `trace` gives the outcome too."""
TrialStatus = Literal[
    "ok", "raised", "crashed", "blocked", "unbuildable", "large", "timeout", "died", "skipped"
]
"""How a trial ended: `raised` on purpose, `crashed` by accident, or `large` past its limit."""
OperandUse = Literal["equal", "member", "key", "choices", "part", "pattern", "type", "constant"]
"""The tag of a row of two operands, which says what the code did with them.

- `equal`: it compared the first with the second.
- `member`: it looked the first up in a table, of which the second lists some keys.
- `key`: it looked the first up in a small collection, of which the second lists all keys.
- `choices`: it looked an argument up in a larger table, of which the second lists all names.
- `part`: it searched the first, a text, for the second.
- `pattern`: it matched the first against the regular expression whose source is the second.
- `type`: it asked whether a value is of a type, of which the second is an example.
- `constant`: the second is a constant of a function that ran.
"""
UnseenWork = Literal["threads", "tasks", "closures", "indexes", "caches"]
"""What a call does that its outcome may not show: it starts `threads`, leaves `tasks` running,
hands out `closures` that need arguments, gives callbacks `indexes` or other arguments that they do
not name, or keeps `caches` that cannot be emptied."""


class SetShuffle(TypedDict):
    seed: int
    spares_numbers: bool


class _RequiredOfJob(TypedDict):
    case: PackedTable
    wants: Wanted
    seconds: float
    """The processor time that one run of the case may take."""
    take: int
    """How many items are read from an iterator."""
    mutes: bool
    """Whether only the fact of printing, logging or writing counts, and not the text."""


class TrialJob(_RequiredOfJob, total=False):
    """One case to run, and what to find out about it."""

    times: int
    limit: int
    """The most entries that the outcome may have."""
    is_recorded: bool
    resets: list[str]
    """The only state that is undone afterwards, when a cache is allowed."""
    steps: int
    """How many steps of the project's code a traced run may take before it is a `timeout`.

    Without it, Python counts none, and only the hooks report.
    """
    fault: int
    """The site at which a fault is planted for a traced run."""
    logs_operands: bool
    aims: list[int]
    """The lines whose operands matter most, also those in the functions that they call."""
    shares_atoms: bool
    """Whether equal strings and numbers are built as one object."""
    shuffle: SetShuffle
    lists_tables: bool
    conditions: int
    """Picks another instant, pace of the clock and random seed than the usual ones, which are 0."""


class TrialBatch(TypedDict):
    jobs: list[TrialJob]
    is_alone: bool
    """Whether each job needs a fork of its own."""
    losses: int
    """How many jobs may time out or end the process before the rest are skipped."""


class LineCost(TypedDict):
    line: int
    hits: int
    seconds: float


class ColumnDescription(TypedDict):
    name: str
    type: str
    is_nullable: bool
    compared_with: list[object]
    """The values that the calls' queries hold the column against."""
    choices: list[object]
    """The only values that a model allows, if it lists any."""


class TableDescription(TypedDict):
    """A table of the tests' own database, as it is when they call the target."""

    name: str
    columns: list[ColumnDescription]
    key: list[str]
    unique: list[list[str]]
    references: list[tuple[str, str, str]]
    """Each foreign key's column, with the table and the column that it refers to."""
    is_outer_joined: bool
    """Whether a query provides for this table's having no matching row."""
    rows: list[list[object]]


class _RequiredOfReport(TypedDict):
    status: TrialStatus
    error: str | None
    """The exception's name, or what the call was stopped from doing."""


class JobReport(_RequiredOfReport, total=False):
    """How one job ended. The optional fields are given if the calls ran to their end."""

    seconds: float
    is_cut: bool
    """Whether an iterator had more items than were taken."""
    outcome: PackedTable
    """The results, the arguments afterwards, the changed state and the effects."""
    writes_files: bool
    uses_chance: bool
    """Whether the calls read the clock or drew a random number."""
    waited: float
    """The seconds that the calls would have spent asleep."""
    slept: float
    """The seconds for which the target's own file has asked to sleep."""
    unseen: list[UnseenWork]
    queries: int
    """How many SQL statements the calls ran, if the process has a database of the tests' own."""
    longest_query: int
    tables: list[TableDescription]
    """The tables that the calls use, if the job asks for them."""
    native_calls: list[str]
    """The compiled functions that this version calls and the other does not."""
    peak_bytes: int
    steps: int
    """How many lines or statements of the project's code a traced run took."""
    library_calls: int
    sites: set[int]
    features: set[int]
    """Hashes of the branches taken, of about how often, and of how close comparisons came."""
    classes: set[str]
    """The classes that a test of type named and found."""
    operands: PackedTable
    """A table whose root lists rows of two operands, each tagged with its `OperandUse`.

    A row's extra is true if one of the job's `aims` led to it.
    """
    callees: list[tuple[str, int]]
    """The file and first line of each function that ran, if operands are logged."""
    profile: list[LineCost]
    slip: str
    """A phrase for how JavaScript went on with `undefined` or NaN, where Python would raise."""
    usual_slips: list[int]
    """The places at which a recorded call slips, which then count as intended."""


class EntryDescription(TypedDict):
    """The parameters of the function through which the target is called, and its state."""

    positional: list[str]
    rest: str | None
    """The parameter that takes any number of arguments."""
    optional: list[str]
    defaults: dict[str, object]
    state_paths: list[str]
    forks_per_call: bool


class DeclarationQuery(TypedDict):
    """Asks for the values that the project's declarations allow."""

    classes: list[tuple[str, str]]
    """The module and name of each class whose objects the recorded calls hold."""
    functions: list[tuple[str, str]]
    """The module and name of each function by which a recorded call comes to the target."""
    expressions: dict[str, list[str]]
    """The source of further values by column, such as the literals that callers pass."""


class DeclaredValue(TypedDict):
    column: str
    """The parameter or field that may hold the value."""
    case: PackedTable
    """A case of one step, whose first argument is the value."""
    origin: Literal["default", "type", "example"]


class ClassQuery(TypedDict):
    classes: list[tuple[str, str]]
    files: list[str]
    """Files of the project that may define subclasses, and are loaded for them."""


class ClassDescription(TypedDict):
    methods: list[tuple[str, str, list[str]]]
    """How each public member is used, its name, and the parameters that it needs."""
    subclasses: list[tuple[str, str]]
    """The project's subclasses that override something."""
    inheriting: list[tuple[str, str]]
    """Those of the subclasses that keep the constructor, and so can hold the same attributes."""
    ready_made: list[tuple[str, str]]
    """The overriding subclasses that have a constructor of their own, which needs no argument."""


class ExampleSource(TypedDict):
    """What to make calls from, when no test makes one."""

    entry_name: str
    arguments: list[str]
    """The text of an array of arguments for each call. Python's worker makes up its own."""


class ExampleDocument(TypedDict):
    file: str
    """The file whose docstring it is, or nothing for a manual."""
    examples: list[str]


class GeneratorCall(TypedDict):
    source: str
    size: int
    seed: int
    seconds: float


class GeneratedCase(TypedDict):
    """What `make_inputs` gave. Both fields are None if it did not finish."""

    case: PackedTable | None
    error: str | None


class SetUpSurvey(TypedDict):
    """Whether a call leaves state, and if so its seconds without that state and with it."""

    status: Literal["stateless", "stateful", "unusable"]
    cold_seconds: float
    warm_seconds: float


class FirstCall(TypedDict):
    job: TrialJob
    keeps_state: bool
    """Whether all later calls start from the state that this one leaves."""


class TimedJob(TypedDict):
    job: TrialJob
    calls: int
    """How many calls make one slice."""
    pickles: bool
    """Whether the arguments may be cloned by pickle, which is quicker than building them."""


class SliceRequest(TypedDict):
    index: int
    """The job's position in the list that `prepare_timing` was given."""
    is_cold: bool
    is_alone: bool


class SliceTime(TypedDict):
    status: TrialStatus
    seconds: float
    """The mean time of one call, if the status is `ok`."""


class TimedOutcome(TypedDict):
    outcome: PackedTable | None


class WorkerInterface(Protocol):
    """The operations of every language's worker."""

    def describe(self, argument: None, /) -> EntryDescription: ...

    def declared_values(self, query: DeclarationQuery, /) -> list[DeclaredValue]: ...

    def describe_classes(self, query: ClassQuery, /) -> list[ClassDescription]: ...

    def record_examples(self, source: ExampleSource, /) -> None:
        """Leaves calls in the `calls` folder, as a test would."""

    def generate_case(self, call: GeneratorCall, /) -> GeneratedCase: ...

    def run_trials(self, batch: TrialBatch, /) -> list[JobReport]:
        """Runs the jobs. Node replies after each, so the driver sees which one ended it."""

    def survey_set_up(self, job: TrialJob, /) -> SetUpSurvey: ...

    def make_first_call(self, call: FirstCall, /) -> float:
        """Calls the target in the worker's own process, and returns the seconds."""

    def prepare_timing(self, jobs: list[TimedJob], /) -> bool:
        """Returns whether calls are already known to need timing one by one."""

    def time_singly(self, argument: None, /) -> None:
        """Makes every later slice time its calls one by one."""

    def time_slice(self, request: SliceRequest, /) -> SliceTime: ...

    def timed_outcome(self, request: SliceRequest, /) -> TimedOutcome:
        """Makes one more cold call, in the process in which the job was timed."""


class PythonWorkerInterface(WorkerInterface, Protocol):
    """The further operations of Python's worker. For Node, the driver answers them itself."""

    def find_invalid_classes(self, jobs: list[TrialJob], /) -> list[list[str] | None]:
        """Lists, for each job, the classes whose constructor refuses or changes an object in it."""

    def record_documents(self, documents: list[ExampleDocument], /) -> None:
        """Runs the examples, which leave calls in the `calls` folder as tests do."""

    def survives_pickle(self, job: TrialJob, /) -> bool: ...

    def pin(self, processor: int, /) -> None: ...


class WorkerRequest(TypedDict):
    operation: str
    """The name of a method of the worker's interface."""
    argument: object


class WorkerAnswer(TypedDict):
    status: Literal["ok"]
    result: object


class WorkerFailure(TypedDict):
    status: Literal["failed", "late"]
    problem: str
    """A phrase that follows "the original" or "the rewrite"."""


WorkerReply = Union[WorkerAnswer, WorkerFailure]


class ImportCost(TypedDict):
    """What the version's own code takes while its module loads."""

    seconds: float
    kept_bytes: int


LoadMode = Literal["plain", "record", "sample", "serve", "live"]
"""A `record` process runs the tests, and a `sample` one the program. A `serve` process is a worker.
A `live` one runs the tests or the program, and becomes a worker at one call."""


class WorkerConfig(TypedDict):
    """Tells a process of any language which version to load."""

    root: str
    file: str
    source: str
    watched: list[str]
    """The attributes that are compared, if the target is a class."""
    calls_folder: str
    own_folders: list[str]
    """The real paths of all that a call may change."""


class PythonConfig(WorkerConfig):
    """The configuration that a Python process reads from a marshalled file."""

    mode: LoadMode
    module: str
    import_path: list[str]
    code: str
    """The file that holds the version, instrumented and compiled."""
    others: dict[str, str]
    """The file that holds the version's text of each other changed file, by its path."""
    changed_files: list[str]
    """The files in which this version's functions may not be the original's."""
    lines: list[int]
    """The lines that a call of the version's own code can run."""
    case_modules: list[str]
    """What a worker loads before it forks: the modules of recorded arguments, or `module:class`."""
    traced_code: str
    """The file that holds the functions with their hooks."""
    callee_code: str
    """The file that holds other files' functions with hooks, once the study has made it."""
    is_contained: bool
    traces_memory: bool
    memoizes: bool
    clock: tuple[float, float]
    """The Unix time and the monotonic time at which every compared call starts."""
    own_callees: list[str]
    """The dotted names that this version calls and the other does not."""
    call_id: CallId | None
    """The call at which a `live` process stops and serves."""
    pipes: str
    """The start of the names of the two pipes, which end in `.requests` and `.replies`."""
