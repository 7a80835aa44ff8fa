"""Calls methods from a loop that is compiled for them, so that each costs what a caller pays.

A general dispatcher takes longer than a lookup in a set does, and would hide most of such a gain.
"""

from __future__ import annotations

from functools import cache, partial
from keyword import iskeyword

from ..values.build import CallStep, EarlierResult
from .calling import SETTLED, settle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    _Signature = tuple[str, int, tuple[str, ...]]
    """A method's name, its count of positional arguments, and its keywords."""

_LOOP = """
def loop(calls, entry, take):
    for signature, owner, {values} in calls:
        try:
            {branches}
            if type(result) not in SETTLED and type(result) is not entry:
                settle(result, take, False)
        except (Exception, SystemExit):  # The comparison judges what it raises.
            pass
"""


def fits_loop(step: CallStep) -> bool:
    """Whether the step calls a method of an earlier result, with arguments that are ready."""
    earlier = [at for at, each in enumerate(step.values) if type(each) is EarlierResult]
    if step.how != "method" or earlier != [0] or _owner(step).part is not None:
        return False
    return all(name.isidentifier() and not iskeyword(name) for name in (step.name, *step.kwargs))


def method_loop(
    steps: list[CallStep], made: dict[int, object], entry: object, take: int
) -> Callable[[], None]:
    """Returns a function that makes the calls. `made` has the results of earlier steps."""
    signatures: dict[_Signature, int] = {}
    width = max(len(step.values) for step in steps) - 1
    calls = []
    for step in steps:
        signature = step.name, len(step.args) - 1, tuple(step.kwargs)
        number = signatures.setdefault(signature, len(signatures))
        padding = [None] * (width + 1 - len(step.values))
        calls.append((number, made.get(_owner(step).step), *step.values[1:], *padding))
    return partial(_compiled(tuple(signatures), width), calls, entry, take)


def _owner(step: CallStep) -> EarlierResult:
    owner = step.values[0]
    assert isinstance(owner, EarlierResult)
    return owner


@cache
def _compiled(signatures: tuple[_Signature, ...], width: int) -> Callable[..., None]:
    values = [f"value{at}" for at in range(width)]
    branches = []
    for number, (name, positional, keywords) in enumerate(signatures):
        named = [f"{keyword}={value}" for keyword, value in zip(keywords, values[positional:])]
        arguments = ", ".join([*values[:positional], *named])
        branches.append(f"if signature == {number}: result = owner.{name}({arguments})")
    source = _LOOP.format(values=", ".join(values), branches=f"\n{' ' * 12}el".join(branches))
    names: dict[str, Any] = {"SETTLED": SETTLED, "settle": settle}
    exec(compile(source, __file__, "exec"), names)
    loop: Callable[..., None] = names["loop"]
    return loop
