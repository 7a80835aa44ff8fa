"""Messages between the product and the driver: one JSON request, and one JSON reply.

Recording and `ImportsCommand` have no result. Each other has the result of its own name.
"""

from __future__ import annotations

from typing import Literal, TypedDict, Union

from .worker import LineCost

RejectionReason = Literal["behaviour", "unsafe", "timeout", "tests", "invalid", "score"]


class VersionFile(TypedDict):
    """One version of the target's file."""

    path: str
    line: int
    """The target's first line, decorators included."""
    others: dict[str, str]
    """The file that holds this version of each other changed file, by its path in the workspace."""
    changed_lines: dict[str, list[tuple[int, int]]] | None
    """The first and last line of each changed part that the comparison answers for, by path.
    With None, those are whatever the target's file holds that the original's lacks."""


class PythonRuntime(TypedDict):
    language: Literal["python"]
    program: str
    tools: str
    """The folder that holds the installed probe."""
    module: str
    import_root: str


class NodeRuntime(TypedDict):
    language: Literal["javascript"]
    program: str
    tools: str
    transpile_cache: str
    classes: dict[str, str]
    """The file that defines each of the project's classes."""


Runtime = Union[PythonRuntime, NodeRuntime]


class Masking(TypedDict):
    """The values that a reply may quote when the project's data is private."""

    public: list[str]
    are_inputs_public: bool


class RecordCommand(TypedDict):
    """Runs the tests, so that the recorder leaves their calls in the run's folder."""

    name: Literal["record"]


class RecordProgramCommand(TypedDict):
    """Runs the user's program, so that the recorder leaves a sample of its calls."""

    name: Literal["record-program"]


class GeneratorSource(TypedDict):
    """The source of a `make_inputs`, from the user's workload file or from a model."""

    source: str
    is_users: bool


class StudyCommand(TypedDict):
    """Finds out which recorded calls can be made again, and at what size to time them."""

    name: Literal["study"]
    callers: list[str]
    """The files that mention the target."""
    generator: GeneratorSource | None
    wants_profile: bool


class WorkloadSummary(TypedDict):
    """One large input, and the original's time on it."""

    call: str
    outline: str
    """The call with every value masked."""
    sketch: str
    """The call by the types and sizes of its arguments."""
    origin: str
    seconds: float
    has_grown: bool
    """Whether the input costs clearly more than the smallest one."""
    queries: int
    """The SQL statements that the call runs, or 0 if they were not counted."""


class ProfileLine(LineCost):
    text: str


class ProgramSummary(TypedDict):
    """The target's calls in one run of the user's program."""

    calls: int
    is_estimate: bool
    """Whether the program has so many processes that only some were counted."""
    timed_share: float
    """The share of their time for which those that can be made again, and whole, stand."""
    repeated_share: float
    """The share of the sample's time that is in calls whose arguments an earlier one had."""
    queries_per_call: float
    examples: list[WorkloadSummary]
    """Some of the calls, first those that can be made again."""
    profile: list[ProfileLine]
    """The profile of the sampled calls, scaled up to all of them."""


class StudyResult(TypedDict):
    origin: str
    """Where the calls came from, in words."""
    is_recorded: bool
    """Whether the calls came from the tests or the program."""
    obstacle: str | None
    """Why behaviour cannot be compared."""
    generator_problem: str | None
    is_steady: bool
    """Whether some of the original's result is the same whenever the input is."""
    is_measurable: bool
    lacks_workload: bool
    """Whether the tests' calls run loops, and no input could be grown."""
    wants_generator: bool
    """Whether a generator's inputs could be timed, so that one is worth asking a model for."""
    has_cut_arguments: bool
    """Whether some recorded arguments were too large to be kept whole."""
    workloads: list[WorkloadSummary]
    small_call_seconds: float | None
    peak_bytes: int | None
    """The peak memory of a call, in a language that can measure it."""
    profile: list[ProfileLine]
    program: ProgramSummary | None
    values: list[str]
    """All that inputs are made from, so that the product can tell whether they are private."""


class ImportsCommand(TypedDict):
    """Checks that the rewrite breaks no import, and loads nothing optional or slow at the start."""

    name: Literal["imports"]
    deferred: list[str]
    """What the original imports only inside a function or a branch, as its file spells it."""
    unconditional: list[str]
    """What the rewrite imports outside any function or branch."""


class ExamineCommand(TypedDict):
    """Compares the rewrite's behaviour with the original's."""

    name: Literal["examine"]
    is_thorough: bool
    suggested: list[str]
    """The source of a `make_inputs` for each input that a model expects to show a difference."""


class CoverageCounts(TypedDict):
    """How much of the changed code the compared inputs tested."""

    changed_lines: int
    lines_reached: int
    changed_branches: int
    branches_reached: int
    faults_planted: int
    faults_exposed: int


class EvidenceGap(TypedDict):
    """Why the comparison cannot vouch for the rewrite, and the one step that would mend that."""

    reason: str
    next_step: str


class ExamineResult(TypedDict):
    inputs: int
    """How many distinct inputs were compared."""
    notes: list[str]
    assumptions: list[str]
    """The differences on inputs of which the project gives no evidence, a sentence each."""
    coverage: CoverageCounts | None
    """The counts, which only a thorough comparison of results takes."""
    gap: EvidenceGap | None


class DrawCommand(TypedDict):
    """Draws the inputs that later measurements time, and keeps them in the run's folder."""

    name: Literal["draw"]
    is_thorough: bool
    """Whether they are for this candidate alone, or else for all of a search's candidates."""


class DrawResult(TypedDict):
    scored_seconds: float
    """What the original takes for one call on each scored input, in all."""


class MeasureCommand(TypedDict):
    """Measures both versions in fresh pairs of processes, on the inputs that were drawn last."""

    name: Literal["measure"]
    is_thorough: bool
    pairs: int
    effort: int
    """How many times the usual rounds each scored input gets."""


InputRole = Literal["scored", "tests", "shape", "curve"]
"""Why an input is timed: for the score, as a call of the tests, as another shape on which the
rewrite might lose, or as a smaller size of the first scored input."""


class MeasuredInput(TypedDict):
    call: str
    """The call by the types and sizes of its arguments."""
    shape: str
    """What sets the input apart from others of its size, if anything does."""
    role: InputRole
    size: int | None
    """The length of the longest part that grows, or the number that does."""


class BothVersions(TypedDict):
    """One figure, taken of each version."""

    original: float
    rewrite: float


class CallTimes(BothVersions):
    """The median seconds of a call."""

    ratio: float
    """The median, over neighbouring slices, of the original's time divided by the rewrite's."""


class PairResult(TypedDict):
    """What one pair of processes measured. A list is empty if its figure was not taken."""

    import_seconds: BothVersions
    import_bytes: BothVersions
    first_call_seconds: BothVersions | None
    """The time of the call that makes a slow set-up, if the target has one."""
    peak_bytes: list[BothVersions]
    """The peak memory on each scored input."""
    cold: list[CallTimes]
    """The times on each input, from a reset state. Later pairs leave out shapes and the curve."""
    warm: list[CallTimes]
    """The times on each scored input, with caches left filled."""


class _RequiredOfMeasure(TypedDict):
    inputs: list[MeasuredInput]
    """The measured inputs, with the scored ones first."""
    pairs: list[PairResult]


class MeasureResult(_RequiredOfMeasure, total=False):
    queries: BothVersions | None
    """How many SQL statements a call on the first input runs, if either version runs any."""
    has_slow_tests: bool
    """Whether the tests also make calls that are too slow to be timed beside the others."""
    misses_the_change: bool
    """Whether no scored input runs any line that the rewrite changes."""
    lacks_growth: bool
    """Whether the rewrite changes a loop that no larger input could be made to run."""


class MeasureProgramCommand(TypedDict):
    """Times both versions on a sample of the program's calls."""

    name: Literal["measure-program"]


class MeasureProgramResult(TypedDict):
    timed_calls: int
    pairs: list[BothVersions]
    """Each pair's estimate of the seconds of all the program's calls. Empty if it misleads."""
    sampling_error: float
    """The standard error of the gain's logarithm that comes of timing only some calls."""


DriverCommand = Union[
    RecordCommand,
    RecordProgramCommand,
    StudyCommand,
    ImportsCommand,
    ExamineCommand,
    DrawCommand,
    MeasureCommand,
    MeasureProgramCommand,
]
DriverResult = Union[
    StudyResult, ExamineResult, DrawResult, MeasureResult, MeasureProgramResult, None
]


class DriverRequest(TypedDict):
    command: DriverCommand
    runtime: Runtime
    seed: int
    folder: str
    """The folder that holds the recorded calls and the study for the whole run."""
    root: str
    """The root of the project's copy."""
    file: str
    """The target's file in the copy."""
    original: VersionFile
    candidate: VersionFile
    test: str
    """A shell command that calls the target. It is empty if there is none."""
    program: str
    """The shell command that runs the user's program. It is empty if there is none."""
    metric: str
    patience: float
    """The seconds that an import, or a run of the tests, may take."""
    is_contained: bool
    """Whether a sandbox keeps the tests from all real data."""
    reshaped: list[str]
    """The classes whose objects hold other attributes in the two versions."""
    allow_cache: bool
    allow_change: bool
    masking: Masking | None


class DoneReply(TypedDict):
    status: Literal["done"]
    result: DriverResult
    learned: list[str]
    """The texts that inputs took from the running code, which may be private."""


class RejectedReply(TypedDict):
    """The reply when the rewrite is at fault."""

    status: Literal["rejected"]
    reason: RejectionReason
    note: str
    counterexample: str | None
    test: str | None
    """The counterexample as a test to paste into the project, if it can be written as code."""
    learned: list[str]


class FailedReply(TypedDict):
    """The reply when the original, or the probe itself, is at fault."""

    status: Literal["failed"]
    problem: str


DriverReply = Union[DoneReply, RejectedReply, FailedReply]
