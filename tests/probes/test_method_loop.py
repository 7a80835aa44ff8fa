from evolve_lsp.probes.python.method_loop import fits_loop, method_loop
from evolve_lsp.probes.values.build import CallStep, EarlierResult


class Log:
    def __init__(self):
        self.seen = []

    def add(self, *args, **kwargs):
        self.seen.append((args, kwargs))

    def fail(self):
        raise KeyError

    def lazily(self, count):
        for number in range(count):
            self.seen.append(number)
            yield number


def step(name, *args, owner=None, **kwargs):
    values = [owner or EarlierResult(0, None), *args, *kwargs.values()]
    names = [""] * (1 + len(args)) + list(kwargs)
    return CallStep(("method", name, 1 + len(args), 1), names, values, None)


def test_every_call_is_made_in_order_and_to_its_end():
    log = Log()
    steps = [step("add", 1, to=2), step("fail"), step("lazily", 2), step("add"), step("add", 3, 4)]
    method_loop(steps, {0: log}, Log, 100)()
    assert log.seen == [((1,), {"to": 2}), 0, 1, ((), {}), ((3, 4), {})]


def test_only_a_call_that_can_be_written_as_source_fits():
    assert fits_loop(step("add", 1, to=2))
    assert not fits_loop(step("add", **{"not a name": 1}))
    assert not fits_loop(step("add", **{"class": 1}))
    assert not fits_loop(step("add", EarlierResult(0, None)))
    assert not fits_loop(step("add", owner=EarlierResult(0, 1)))
