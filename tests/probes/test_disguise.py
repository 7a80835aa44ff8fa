import asyncio
import inspect

import pytest

from evolve_lsp.probes.python.disguise import disguised, undisguised, without_defaults


def every_kind(a, b=2, /, c=3, *rest, d, e=5, **more):
    return a, b, c, rest, d, e, more


def test_a_disguise_has_the_functions_parameters_and_line():
    shell = disguised(every_kind, every_kind)
    assert inspect.getfullargspec(shell) == inspect.getfullargspec(every_kind)
    assert shell.__code__.co_firstlineno == every_kind.__code__.co_firstlineno
    assert undisguised(shell) is every_kind


@pytest.mark.parametrize(
    ("args", "kwargs", "written"),
    [
        ((1,), {"d": 4}, None),
        ((1, 7), {"d": 4, "z": 0}, None),
        ((1, 2, 3, 9), {"d": 4, "e": 6}, None),
        ((1, 2, 8), {"d": 4, "e": 5}, ((1,), {"c": 8, "d": 4})),
    ],
)
def test_a_call_is_written_without_its_defaults(args, kwargs, written):
    shell = disguised(lambda *a, **k: without_defaults(every_kind, a, k), every_kind)
    found = shell(*args, **kwargs)
    assert found == (written or (args, kwargs))
    assert every_kind(*found[0], **found[1]) == every_kind(*args, **kwargs)


def test_lazy_functions_stay_lazy():
    def generator(n):
        yield n

    async def coroutine(n):
        return n

    async def async_generator(n):
        yield n

    first, second, third = (disguised(f, f) for f in (generator, coroutine, async_generator))
    assert inspect.isgeneratorfunction(first)
    assert inspect.iscoroutinefunction(second)
    assert inspect.isasyncgenfunction(third)

    async def results():
        return [*first(1), await second(2), *[each async for each in third(3)]]

    assert asyncio.run(results()) == [1, 2, 3]
