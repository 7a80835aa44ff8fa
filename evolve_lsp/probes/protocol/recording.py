"""What a recorder leaves in the run's `calls` folder: a file of `RecordedCall`s a process."""

from __future__ import annotations

from typing import TypedDict

from .table import PackedTable


class CallId(TypedDict):
    """Finds one call again in another run of the tests."""

    test: str
    number: int


class ObjectHistory(TypedDict):
    """The class of a method's `self`, and the calls that made it, the constructor's first."""

    module: str
    name: str
    calls: list[PackedTable]


class _RequiredOfCall(TypedDict):
    case: PackedTable
    """The call, or nothing in a record that has a `caller`."""
    call_id: CallId
    history: ObjectHistory | None
    is_portable: bool
    """Whether another process can build all of its arguments."""
    uncopyable: str | None
    """Names an argument that cannot be copied, if the recorder can tell."""
    module: str | None
    """The name under which the tests imported the target's file."""
    import_path: list[str]


class RecordedCall(_RequiredOfCall, total=False):
    caller: PackedTable
    """The calls through which a test came to the target, or to a closure that it made."""
    thread: int
    has_raised: bool
    """Whether the call raised in the program. The tests' recorders do not say."""
    is_cut: bool
    """Whether the call's long collections and texts were cut short, to fit the limit on size."""
