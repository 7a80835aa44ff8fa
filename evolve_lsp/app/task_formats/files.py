"""Finds a task's files."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from evolve_lsp.app.task_formats.config import TaskConfig
from evolve_lsp.core.errors import BadInput
from evolve_lsp.syntax.languages import for_path

YAML = (".yaml", ".yml")
LAYOUTS = (
    "A task folder holds initial.EXT and evaluate.py (claude-evolve, ShinkaEvolve), or "
    "initial_program.EXT and evaluator.py (OpenEvolve). `evolve-lsp init` writes one."
)
_SEED_STEMS = ("initial", "initial_program", "init_program", "initial_prompt")
_LEFTOVERS = (".pyc", ".o", ".class", ".bak", ".orig", ".log", ".out", ".png")


def files_in(folder: Path) -> list[Path]:
    try:
        return sorted(file for file in folder.iterdir() if os.path.isfile(file))  # noqa: PTH113
    except OSError as error:
        raise BadInput(f"Cannot read {folder}: {error.strerror}. Make it readable.") from None


def json_config(folder: Path) -> Path | None:
    return next((file for file in files_in(folder) if file.name.lower() == "config.json"), None)


def mentions(file: Path, word: bytes) -> bool:
    with suppress(OSError), file.open("rb") as stream:
        return word in stream.read(1 << 20).replace(b"\0", b"")  # UTF-16 pads with NULs.
    return False


def located(path: str, folder: Path) -> Path | None:
    """Finds a file from the folder or one above it, else by name, in case the task was moved."""
    given = Path(os.path.expanduser(path.replace("\\", "/")))  # noqa: PTH111
    paths = [*(base / given for base in (folder, *folder.parents)), folder / given.name]
    # Links are not resolved, since a virtual environment's python works only by its own name.
    return next((Path(os.path.normpath(one)) for one in paths if os.path.isfile(one)), None)  # noqa: PTH113


def named(path: str, role: str, config: TaskConfig, folder: Path) -> Path:
    if file := located(path, folder):
        return file
    raise BadInput(
        f"{config.file} names {path} as the {role}, but there is no such file in {folder} or "
        "above it. Correct that path."
    )


def seed_in(folder: Path, language: str | None, *, is_openevolve: bool) -> Path:
    files = [file for file in files_in(folder) if file.suffix not in ("", *_LEFTOVERS)]
    stems = sorted(_SEED_STEMS, key=lambda stem: (stem == "initial") == is_openevolve)
    seeds = next(filter(None, ([f for f in files if f.stem == stem] for stem in stems)), [])
    if not seeds:
        raise BadInput(f"{folder} has no seed program. {LAYOUTS}")
    wanted = (language or "python").lower().lstrip(".")

    def is_in_language(file: Path) -> bool:
        known = for_path(file.name)
        return wanted in (file.suffix[1:], known and known.name)

    for fits in (lambda file: mentions(file, b"EVOLVE-BLOCK-START"), is_in_language):
        seeds = list(filter(fits, seeds)) or seeds
    if seeds[1:]:
        names = ", ".join(file.name for file in seeds)
        remedy = "Keep one, or set `language` in its config."
        raise BadInput(f"{folder} has several seeds: {names}. {remedy}")
    return seeds[0]


def chosen_yaml(
    folder: Path, usual: Sequence[str], fits: Callable[[TaskConfig], bool]
) -> tuple[TaskConfig, list[str]]:
    """Returns the folder's YAML config, or a warning if it has several with unusual names."""
    files = [file for file in files_in(folder) if file.suffix.lower() in YAML]
    for file in (file for stem in usual for file in files if file.stem.lower() == stem):
        if fits(config := TaskConfig.read(file)):
            return config, []
    found = [config for file in files if fits(config := _if_readable(file, usual))]
    if not found[1:]:
        return next(iter(found), TaskConfig.read(None)), []
    names = [config.file.name for config in found if config.file]
    warning = (
        f"The task has several configs ({', '.join(names)}), so none is read. "
        f"To use one, give it as the target: {folder.name}/{names[0]}"
    )
    return TaskConfig.read(None), [warning]


def _if_readable(file: Path, usual: Sequence[str]) -> TaskConfig:
    try:
        return TaskConfig.read(file)
    except BadInput:
        if file.stem.startswith(tuple(usual)):
            raise
        return TaskConfig.read(None)  # The file is the task's data, or another tool's config.
