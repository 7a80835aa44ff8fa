"""Reads a task folder of claude-evolve, ShinkaEvolve or OpenEvolve."""

from dataclasses import dataclass
from pathlib import Path

from evolve_lsp.app.task_formats import claude_evolve, files, openevolve, shinka
from evolve_lsp.app.task_formats.config import TaskConfig
from evolve_lsp.app.task_formats.definition import TaskDefinition
from evolve_lsp.core.errors import BadInput
from evolve_lsp.core.text import one_line
from evolve_lsp.evaluate.tasks.protocol import TaskFormat

_EVALUATORS = ("evaluate.py", "evaluator.py")


@dataclass(frozen=True)
class TaskFolder:
    """A task folder as it was read. Its paths are absolute, with links resolved."""

    format: TaskFormat
    folder: Path
    seed: Path
    evaluator: Path
    config: Path | None
    definition: TaskDefinition
    warnings: tuple[str, ...]


def is_task_config(file: Path) -> bool:
    """Whether the file is a task's config, by which a folder with several configs is run."""
    has_evaluator = any((file.parent / name).is_file() for name in _EVALUATORS)
    is_config = file.suffix.lower() in (".json", *files.YAML) and not file.stem.startswith("init")
    return is_config and (has_evaluator or files.mentions(file, b"eval_program_path"))


def read_task(path: Path) -> TaskFolder:
    """Reads the task at `path`, which is its folder or the config file to use in it."""
    folder, given = (path, None) if path.is_dir() else (path.parent, path)
    is_openevolve = _is_openevolve(folder, given)
    config, definition, warnings = _configured(folder, given, is_openevolve)
    evaluator = folder / "evaluator.py"
    if not (is_openevolve and evaluator.is_file()):
        evaluator = folder / "evaluate.py"
    if definition.evaluator:
        evaluator = files.named(definition.evaluator, "evaluator", config, folder)
    elif not evaluator.is_file():
        raise BadInput(
            f"{folder} is a folder with no evaluator. {files.LAYOUTS} "
            "To evolve a function, name it as FILE::name."
        )
    if definition.seed:
        seed = files.named(definition.seed, "seed", config, folder)
    else:
        seed = files.seed_in(folder, definition.language, is_openevolve=is_openevolve)
    if "/" in (python := definition.settings.get("python", "")):
        definition.settings["python"] = str(files.located(python, folder) or python)
    warnings += config.warnings
    if config.file and (unused := ", ".join(config.unused_keys())):
        keys = one_line(unused, 2000)
        warnings.append(f"These keys of {config.file.name} have no effect: {keys}.")
    form = TaskFormat.OPENEVOLVE
    if not is_openevolve:
        form = TaskFormat.SHINKA if shinka.is_evaluator(evaluator) else TaskFormat.CLAUDE_EVOLVE
    seed, evaluator = seed.resolve(), evaluator.resolve()
    return TaskFolder(form, folder, seed, evaluator, config.file, definition, tuple(warnings))


def _is_openevolve(folder: Path, given: Path | None) -> bool:
    names = [file.name for file in files.files_in(folder)]
    config = given or files.json_config(folder)
    if config and files.mentions(config, b"eval_program_path"):
        return False
    has_its_seed = any(name.startswith("initial_program.") for name in names)
    if "evaluator.py" in names:
        return has_its_seed or "evaluate.py" not in names
    return has_its_seed and not files.mentions(folder / "evaluate.py", b"--program_path")


def _configured(
    folder: Path, given: Path | None, is_openevolve: bool
) -> tuple[TaskConfig, TaskDefinition, list[str]]:
    if not (given or is_openevolve):
        given = files.json_config(folder)
    config, warnings = TaskConfig.read(given), list[str]()
    if is_openevolve:
        if not given:
            config, warnings = files.chosen_yaml(folder, ["config"], openevolve.is_config)
        return config, openevolve.read(config), warnings
    if not given:
        config, warnings = files.chosen_yaml(folder, ["shinka", "config"], shinka.is_config)
    is_bare_shinka = not given and shinka.is_evaluator(folder / "evaluate.py")
    if is_bare_shinka or shinka.is_config(config):
        return config, shinka.read(config, folder), warnings
    return config, claude_evolve.read(config), warnings
