"""What every fresh interpreter needs in order to import the project."""

from __future__ import annotations

import sys

from ..isolation.audit import ImportAudit
from ..isolation.boundary import confine

_SEMAPHORES = "/dev/shm"


def confine_import(own_folders: list[str], is_contained: bool) -> ImportAudit | None:
    """Shuts the process in, and returns the audit that does so where the kernel cannot.

    An import that lacks the tests' set-up may start the program on its real settings.
    """
    own = (*own_folders, _SEMAPHORES)
    return None if is_contained or confine(own) else ImportAudit(own)


def import_by_name(module: str) -> None:
    """Imports a module, unless nothing on the import path has its name."""
    try:
        __import__(module)
    except ModuleNotFoundError as error:
        if not module.startswith(error.name or "\0"):
            raise


def import_file(module: str, file: str) -> None:
    from importlib.machinery import SourceFileLoader
    from importlib.util import module_from_spec, spec_from_loader

    loader = SourceFileLoader(module, file)
    spec = spec_from_loader(module, loader)
    assert spec is not None
    sys.modules[module] = module_from_spec(spec)
    loader.exec_module(sys.modules[module])
