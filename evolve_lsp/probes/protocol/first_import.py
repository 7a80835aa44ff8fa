"""Messages between the driver and a fresh process that imports one module, and then ends.

A module's name is its dotted name in Python. In Node it is the path of a project's file, or else
what `require` was given.
"""

from __future__ import annotations

from typing import TypedDict


class ImportJob(TypedDict):
    first: str | None
    """The module to import, if it is not the target's."""
    unavailable: list[str]
    """The packages that are made to look as if they were not installed."""
    untimed: list[str]
    """The modules to import next."""
    timed: list[str]
    """The modules to import last, for their processor time."""


class ImportConfig(ImportJob):
    root: str
    file: str
    """The target's file in the copy."""
    source: str
    """The file that holds the version's text."""
    others: dict[str, str]
    """The file that holds the version's text of each other changed file, by its real path."""
    deferred: list[str]
    """What the original imports only in a function or a branch, as its file spells it."""
    own_folders: list[str]
    report: str
    """The file to which the process writes its `ImportReport`."""


class PythonImportConfig(ImportConfig):
    module: str
    import_path: list[str]
    is_contained: bool


class NodeImportConfig(ImportConfig):
    transpile_cache: str
    is_confined: bool


class ImportEdge(TypedDict):
    """An import that one of the project's modules ran."""

    importer: str
    module: str
    package: str | None
    """The installed package or compiled extension to which the module belongs, if any."""
    is_standard: bool


class ImportReport(TypedDict):
    target: str
    """The name of the target's module."""
    error: str | None
    """The type of the error that ended the first import. Its message could hold private data."""
    edges: list[ImportEdge]
    too_early: list[tuple[str, str]]
    """Each module that another one used while it was half loaded, with the name that it lacked."""
    deferred: list[str]
    """The names of the configuration's `deferred` modules."""
    alike: list[str]
    """The modules whose own import starts by importing the target's, as in a package that does."""
    seconds: float
    """The processor time of the `timed` imports with their sleeps, and without compiling."""
