"""The loop on the real store, with scripted arms and scores."""

import asyncio

import pytest

from evolve_lsp.core.changes import ChangeSet, Scope
from evolve_lsp.core.errors import Discard, ModelDown, Reason
from evolve_lsp.core.events import BestConfirmed
from evolve_lsp.core.health import Health
from evolve_lsp.core.iterations import Answer, Move, Operator, Reply
from evolve_lsp.core.measurements import (
    Baseline,
    BehaviourEvidence,
    Gap,
    Measurement,
    Metric,
    Score,
)
from evolve_lsp.core.protocols import Candidate, Evaluator
from evolve_lsp.core.records import Job, StopReason
from evolve_lsp.core.source import Source
from evolve_lsp.core.target import Target
from evolve_lsp.engine.loop import Engine, SearchLimits
from evolve_lsp.store.writer import RunWriter

TARGET = Target("a.py", "python", "function", "f", 0, "def f()", 0, 1, (1, 1))
FOREVER = object()


class Arm:
    def __init__(self, *script, name="model", is_free=False):
        self.script, self.name, self.is_free = list(script), name, is_free
        self.health, self.calls = Health(name), 0

    async def propose(self, request):
        self.calls += 1
        step = self.script.pop(0) if self.script else None
        if step is FOREVER:
            await asyncio.Event().wait()
        if not isinstance(step, str):
            return self.health.retire(step)
        return Reply(self.name, request.move, Answer(step))


class World(Evaluator):
    """A candidate is "SEEN AGAIN ...": its first score, and its score when measured again.

    A question mark after a score stands for a gap in the evidence.
    """

    def __init__(self, *arms):
        self.arms, self.search_adviser = arms, None
        self.confirmed = []
        self.workspace = "same"

    def read(self, reply, parent):
        return self.describe(ChangeSet({"a.py": reply.answer.text.encode()}), reply.answer.text)

    def describe(self, changes, summary):
        return Candidate(changes, summary, changes.only_text.decode())

    async def prepare(self, on_early_baseline):
        return Baseline(Metric.TIME, 1.0, "", self.workspace)

    async def evaluate(self, changes):
        return self.measure(changes.only_text.split()[0])

    async def confirm(self, changes):
        self.confirmed.append(changes.only_text.decode())
        return self.measure(changes.only_text.split()[1])

    check_behaviour = confirm

    def measure(self, word):
        if word == b"fails":
            raise Discard(Reason.TESTS, "a test fails")
        value, gap = float(word.rstrip(b"?")), Gap("Unreached.", "Test it.")
        behaviour = BehaviourEvidence(gap=gap if word.endswith(b"?") else None)
        score = Score(value, value - 0.1, value + 0.1)
        return Measurement(score, 1.0, value > 1.15, behaviour=behaviour)


@pytest.fixture
def store(tmp_path):
    job = Job("goal", Metric.TIME, None)
    with RunWriter.create(
        tmp_path / "run", tmp_path, Scope.of(TARGET, Source(b"1 1")), job
    ) as writer:
        yield writer


def run(world, store, iterations=10, deadline=None, emit=lambda event: None):
    limits = SearchLimits(iterations, 4, deadline, seed=0)
    return Engine(world, world, store, limits=limits, emit=emit).run()


async def test_only_the_fresh_measurement_is_reported(store):
    assert await run(World(Arm("2 2", "9 3", "fails")), store, 3) is StopReason.ITERATIONS
    assert (store.best().iteration, store.best().measurement.score.value) == (2, 3)


async def test_a_lucky_or_broken_leader_gives_way_to_a_runner_up(store):
    await run(World(Arm("9 1", "5 fails", "2 2")), store, 3)
    assert store.best().iteration == 3
    assert [one.reason for one in store.iterations()] == [None, Reason.TESTS, None]


@pytest.mark.parametrize(
    ("script", "best", "unconfirmed"),
    [
        (["9 9?", "5 5?", "2 2"], 3, 1),
        (["9 3?", "5 5?", "2 1"], None, 2),
        (["9 3?", "5 5", "2 2"], 2, None),
        (["9 1?", "5 1?", "2 1?"], None, None),
    ],
)
async def test_the_highest_gain_with_a_gap_is_unconfirmed(store, script, best, unconfirmed):
    await run(World(Arm(*script)), store, 3)
    found = [one and one.iteration for one in (store.best(), store.unconfirmed())]
    assert found == [best, unconfirmed]


async def test_at_most_two_runners_up_are_tried(store):
    world = World(Arm("9 1", "7 1", "5 1", "3 3"))
    await run(world, store, 4)
    assert (len(world.confirmed), store.best()) == (3, None)


async def test_the_smallest_diff_wins_a_tie_and_only_a_tie(store):
    await run(World(Arm("3.05 3\nand\nmore\nlines", "3 3\nshort", "2 2")), store, 3)
    assert store.best().iteration == 2


async def test_repeats_are_discarded_unevaluated(store):
    await run(World(Arm("2 2", "2 2", "1 1")), store, 3)
    assert [one.reason for one in store.iterations()] == [None, *[Reason.DUPLICATE] * 2]


async def test_a_slow_reply_holds_back_nothing_and_a_time_stop_confirms(store):
    deadline = asyncio.get_running_loop().time() + 2
    reason = await run(World(Arm(FOREVER, "2 2", "3 3")), store, 3, deadline=deadline)
    assert (reason, len(store.iterations()), store.best().iteration) == (StopReason.TIME, 2, 2)


async def test_a_clear_leader_is_offered_while_a_reply_is_awaited(store):
    offered = asyncio.Event()

    def emit(event):
        if isinstance(event, BestConfirmed):
            offered.set()

    task = asyncio.create_task(run(World(Arm("2 2", FOREVER)), store, 2, emit=emit))
    await asyncio.wait_for(offered.wait(), 60)
    assert not task.done()
    task.cancel()


async def test_rules_take_two_turns_beside_a_model_and_all_when_alone(store):
    rules = Arm("2 2", "3 3", "4 4", "5 5", name="rules", is_free=True)
    await run(World(rules, Arm(*(f"1.0{n} 1" for n in range(9)))), store, 8)
    assert [one.model for one in store.iterations()].count("rules") == 2
    assert await run(World(rules), store, 20) is StopReason.EXHAUSTED
    assert len(store.iterations()) == 10


async def test_an_outage_uses_no_iterations_and_others_go_on(store):
    await run(World(Arm(ModelDown("down"), name="a"), Arm("2 2", "3 3", name="b")), store, 2)
    assert [one.model for one in store.iterations()] == ["b", "b"]
    with pytest.raises(ModelDown):
        await run(World(Arm(ModelDown("down"))), store, 3)
    assert len(store.iterations()) == 2


async def test_a_stored_reply_is_not_paid_for_again(store):
    store.add_reply(Reply("model", Move(Operator.FULL, 0), Answer("2 2")))
    arm = Arm("3 3")
    await run(World(arm), store, 2)
    assert (arm.calls, [one.summary for one in store.iterations()]) == (1, ["2 2", "3 3"])


async def test_the_best_is_confirmed_again_only_when_other_files_changed(store):
    world = World(Arm("2 2"))
    await run(world, store, 1)
    await run(world, store, 1)
    assert len(world.confirmed) == 1
    world.workspace = "changed"
    await run(world, store, 1)
    assert len(world.confirmed) == 2
