"""Reads OpenEvolve's config.yaml."""

import json
from typing import Annotated

from evolve_lsp.app.task_formats import definition
from evolve_lsp.app.task_formats.config import TaskConfig
from evolve_lsp.settings.value_types import ValueType, WholeNumber

_THRESHOLDS = (0.5, 0.75, 0.9)
_PATIENCE = "early_stopping_patience"
_NAMES = {
    "prompt.system_message": "goal",
    "max_iterations": "iterations",
    "random_seed": "seed",
    "evaluator.timeout": "timeout",
    **definition.islands("database"),
}


def _keywords(value: object) -> str:
    if not isinstance(value, dict):
        raise ValueError
    return json.dumps(value)


_KEYWORDS = Annotated[str, ValueType("a table of arguments with plain values", prepare=_keywords)]


def is_config(config: TaskConfig) -> bool:
    groups = ("llm", _PATIENCE, *(name.partition(".")[0] for name in _NAMES))
    return any(key in config.table for key in groups)


def read(config: TaskConfig) -> definition.TaskDefinition:
    settings = config.settings(_NAMES)
    # Below 1, OpenEvolve never stops for lack of progress, and nor does a plateau of 0.
    if (patience := config.get(_PATIENCE, WholeNumber)) is not None:
        settings["search"]["plateau"] = max(0, patience)
    if not config.get("diff_based_evolution", bool, True):
        settings["search"]["diff"] = 0
    thresholds = config.get("evaluator.cascade_thresholds", definition.NUMBERS, _THRESHOLDS)
    has_cascade = config.get("evaluator.cascade_evaluation", bool, True)
    switches = ("evaluator.enable_artifacts", "prompt.include_artifacts")
    suffix, language = (config.get(key, str) for key in ("file_suffix", "language"))
    return definition.TaskDefinition(
        settings,
        language=suffix or language,
        invocation={
            "thresholds": thresholds if has_cascade else None,
            "keywords": config.get("evaluator.evaluator_args", _KEYWORDS, "{}"),
            "features": config.get("database.feature_dimensions", tuple[str, ...], ()),
            "gives_text": False not in [config.get(key, bool) for key in switches],
        },
        defaults={"timeout": 300},
    )
