"""The one argument of each command. Editors are programs, so a number is never read from text."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, TypeVar

from lsprotocol.types import Position

from evolve_lsp.app.runs.request import Start
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.text import one_line
from evolve_lsp.settings.fields import fields_of
from evolve_lsp.settings.value_types import BadValue, ValueType

Argument = TypeVar("Argument")
JsonObject = Mapping[str, object]

Uri = Annotated[str, ValueType("the URI of a file")]
Cursor = Annotated[Position, ValueType("{line, character}, both counted from 0")]
RunId = Annotated[str, ValueType("the id that `evolve.start` returned")]


@dataclass(frozen=True)
class _Starting:
    settings: JsonObject
    """The argument's other keys, unchecked."""
    _: KW_ONLY
    agreed: Annotated[tuple[object, ...], ValueType("a list of commands")] | None = None
    """The commands that the chosen action's title named."""
    resume: bool = False
    fresh: bool = False

    def __post_init__(self) -> None:
        if self.resume and self.fresh:
            raise BadInput("Both `resume` and `fresh` are set. Keep one of them.")

    @property
    def start(self) -> Start:
        return Start.of(resume=self.resume, fresh=self.fresh)


@dataclass(frozen=True, kw_only=True)
class StartArgument(_Starting):
    uri: Uri
    position: Cursor
    block: bool = False
    """Whether the file's marked blocks are meant, wherever the position is."""


@dataclass(frozen=True, kw_only=True)
class CommandArgument(_Starting):
    uri: Uri | None = None
    """A file or folder of the project, which need not be named if there is only one."""


@dataclass(frozen=True, kw_only=True)
class RunArgument:
    iteration: Annotated[int, ValueType("a whole number")] | None = None
    """The iteration that is meant, if not the best."""
    run: RunId


@dataclass(frozen=True, kw_only=True)
class RejectArgument(RunArgument):
    quiet: bool = False
    """Whether the client itself tells the user of the rejection, and how to take it back."""


@dataclass(frozen=True, kw_only=True)
class StatusArgument:
    run: RunId | None = None
    """The run that is meant, if not the newest."""
    show: bool = False
    """Whether to tell the user too, who clicked a lens."""


@dataclass(frozen=True, kw_only=True)
class ReportArgument:
    run: RunId | None = None
    """The run that is meant, if not the newest."""
    markdown: bool = False


@dataclass(frozen=True, kw_only=True)
class CursorArgument:
    uri: Uri
    position: Cursor


@dataclass(frozen=True, kw_only=True)
class DefinitionArgument:
    uri: Uri
    name: Annotated[str, ValueType("a definition's qualified name")]
    line: Annotated[int, ValueType("a whole number")]
    """Where the definition once was, counted from 1. It tells namesakes apart."""


_NOT_SETTINGS = {field.attribute for field in fields_of(StartArgument)}


def settings_in(given: JsonObject) -> dict[str, object]:
    return {name: value for name, value in given.items() if name not in _NOT_SETTINGS}


def as_object(argument: object) -> JsonObject:
    # Lua cannot tell an empty object from an empty list.
    if argument is None or argument == []:
        return {}
    if not isinstance(argument, dict):
        raise BadInput(f"The argument is {_shown(argument)}, but must be one JSON object.")
    return argument


def read(declaration: Callable[..., Argument], given: JsonObject, *first: object) -> Argument:
    """Builds a declaration from the keys that it names. Null means unset."""
    try:
        values = {
            field.attribute: field.kind.parse(value, field.attribute)
            for field in fields_of(declaration)
            if (value := given.get(field.attribute)) is not None or field.is_required
        }
    except BadValue as bad:
        found = "missing" if bad.value is None else _shown(bad.value)
        raise BadInput(f"`{bad.key}` is {found}, but must be {bad.expected}.") from None
    return declaration(*first, **values)


def read_start(given: JsonObject) -> StartArgument:
    return read(StartArgument, given, settings_in(given))


def read_command(given: JsonObject) -> CommandArgument:
    return read(CommandArgument, given, settings_in(given))


def read_optional_cursor(given: JsonObject) -> CursorArgument | None:
    is_absent = given.get("uri") is None and given.get("position") is None
    return None if is_absent else read(CursorArgument, given)


def _shown(value: object) -> str:
    return one_line(repr(value), 80)
