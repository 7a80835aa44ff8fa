"""What tests hand over in place of the real world: mocks, temporary files and streams.

Each is kept by its contents, which can then be varied and scaled like any other value.
"""

from __future__ import annotations

import io
import os
import sys
from importlib import import_module

from ..protocol.table import Tag
from .classes import inherits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Callable
    from typing import Any

KINDS = ("mock", "file", "stream", "failing")
_LARGEST_FILE = 1 << 20


def is_mock(value: object) -> bool:
    mock = sys.modules.get("unittest.mock")
    return mock is not None and inherits(type(value), mock.NonCallableMock)


def mock_settings(mock: object) -> tuple[str, dict[str, object]]:
    """Returns the name of a mock's class, and what the test has set on the mock."""
    own, library = vars(mock), sys.modules["unittest.mock"]
    found = {name: child for name, child in own["_mock_children"].items() if is_mock(child)}
    found.update((n, v) for n, v in own.items() if n[0] != "_" and n != "method_calls")
    if own.get("_mock_return_value", library.DEFAULT) is not library.DEFAULT:
        found["return_value"] = own["_mock_return_value"]
    if effect := own.get("_mock_side_effect") or own.get("_mock_wraps"):
        found["side_effect"] = getattr(effect, "obj", effect)
    public = (base for base in type(mock).__mro__ if vars(library).get(base.__name__) is base)
    return next(public).__name__, found


def commands_to(mock: Any) -> list[tuple[object, ...]]:
    """Lists a mock's calls, but not those that the test gave an answer, which only ask."""
    return [tuple(call) for call in mock.mock_calls if not _answers(mock, call[0])]


def _answers(mock: object, path: str) -> bool:
    for part in filter(None, path.replace("()", ".return_value").split(".")):
        mock = getattr(mock, part, None)
    settings = mock_settings(mock)[1] if is_mock(mock) else {}
    answer = settings.get("return_value")
    return "side_effect" in settings or not (answer is None or is_mock(answer))


def file_contents(path: str) -> str | bytes | None:
    """Reads a file, or returns None if it is missing or too large to keep."""
    if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_FILE:
        return None
    with open(path, "rb") as file:
        data = file.read()
    try:
        return data.decode()
    except UnicodeError:
        return data


def is_database(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(15) == b"SQLite format 3"


def stream_contents(value: Any) -> str | bytes | None:
    """Returns all that a stream holds, if that can be had without moving it."""
    if type(value) in (io.StringIO, io.BytesIO) and not value.closed:
        contents: str | bytes = value.getvalue()
        return contents
    is_file = type(value) in (io.TextIOWrapper, io.BufferedReader) and not value.closed
    if not is_file or getattr(value, "mode", "") not in ("r", "rt", "rb"):
        return None
    found = file_contents(value.name) if isinstance(value.name, str) else None
    if isinstance(found, str):
        return found.encode() if "b" in value.mode else found.replace("\r\n", "\n")
    return found if "b" in value.mode else None


def given_folder() -> str:
    return os.path.join(os.environ["TMPDIR"], "given", "")


def build(kind: str, tag: Tag, keys: list[str], items: list[Any]) -> object:
    if kind == "mock":
        made = getattr(import_module("unittest.mock"), tag)()
        for name, value in zip(keys, items):
            setattr(made, name, value)
        return made
    if kind == "stream":
        return io.StringIO(items[0]) if isinstance(items[0], str) else io.BytesIO(items[0])
    return _failing(tag) if kind == "failing" else _file(tag[0], tag[1], items[0])


def _file(is_text: bool, name: str, contents: str | bytes | None) -> object:
    data = contents.encode(errors="replace") if isinstance(contents, str) else contents
    # A folder for each content, since several cases are built before any is called.
    folder = os.path.join(given_folder(), f"{hash(data or b'') % 2**48:012x}")
    os.makedirs(folder, exist_ok=True)
    path = os.path.join(folder, name)
    if data is not None:
        with open(path, "wb") as file:
            file.write(data)
    return path if is_text else import_module("pathlib").Path(path)


def _failing(error: str) -> Callable[..., object]:
    def fail(*_: object, **__: object) -> object:
        raise getattr(sys.modules["builtins"], error)()

    return fail


async def async_items(items: list[object]) -> AsyncIterator[object]:
    for item in items:
        yield item
