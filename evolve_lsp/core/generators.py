"""A workload's `make_inputs`, in each language whose calls can be timed."""

import re
from typing import NamedTuple

SCRIPTS = ("javascript", "typescript", "tsx")
_DEFINITION = re.compile(
    r"(?:def|function) +(?:make_inputs|makeInputs)\b|\b(?:make_inputs|makeInputs) *[=:]"
)

_TOP_LEVEL_DEFINITION = re.compile(
    r"^(?=(?:export +)?(?:def|function|const|let|var) +(?:make_inputs|makeInputs)\b)", re.MULTILINE
)


class GeneratorForm(NamedTuple):
    suffix: str
    comment: str
    template: str
    """The name of the prompt template that asks for a generator."""
    returns: str
    inputs_template: str
    """The name of the prompt template that asks for inputs which tell two versions apart."""


_PYTHON = GeneratorForm(".py", "#", "workload", "(args, kwargs)", "inputs")
_SCRIPT = GeneratorForm(".js", "//", "workload_script", "the array of arguments", "inputs_script")


def generator_form(language: str) -> GeneratorForm:
    return _SCRIPT if language in SCRIPTS else _PYTHON


def defines_generator(source: str) -> bool:
    return bool(_DEFINITION.search(source))


def each_generator(source: str) -> list[str]:
    """Splits a source that defines `make_inputs` again and again. Each part keeps the imports."""
    head, *definitions = _TOP_LEVEL_DEFINITION.split(source)
    return [head + definition for definition in definitions] or [source] * defines_generator(source)
