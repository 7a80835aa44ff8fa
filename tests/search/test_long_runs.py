"""Outages, slow arms, small context windows and the budget."""

import asyncio
import itertools
import random
import time

import pytest

from evolve_lsp.app.present import results
from evolve_lsp.core import health
from evolve_lsp.core.costs import Charge
from evolve_lsp.core.errors import (
    Discard,
    ModelDown,
    ModelTimeout,
    Reason,
    ReplyTruncated,
    TooLong,
    TryAgain,
)
from evolve_lsp.core.events import Spent
from evolve_lsp.core.records import StopReason
from evolve_lsp.engine import dispatch
from evolve_lsp.store.folder import RunFolder
from evolve_lsp.store.writer import RunWriter
from tests.search.bench import Model, step_up


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(health, "_FIRST_REST", 0.001)
    monkeypatch.setattr(dispatch, "_LEAST_PATIENCE", 0.05)


def failing(error, when=lambda count: True, name="model"):
    counts = itertools.count(1)

    def rewrite(prompt):
        if when(next(counts)):
            raise error
        return step_up(prompt)

    return Model(rewrite, name)


async def forever(_):
    await asyncio.Event().wait()


async def test_passing_faults_use_no_iterations(bench):
    model = failing(TryAgain("overloaded"), lambda count: count % 3)
    history = await bench.run(model, jobs=4)
    assert [one.reason for one in history] == [None] * 10
    assert bench.record.cost.usd == pytest.approx(0.10)


async def test_retry_after_is_obeyed(bench):
    times = []

    def rewrite(prompt):
        times.append(time.monotonic())
        if len(times) == 1:
            raise TryAgain("rate limit", 0.3)
        return step_up(prompt)

    await bench.run(Model(rewrite), iterations=1)
    assert times[1] - times[0] >= 0.3


@pytest.mark.parametrize(
    "error", [TryAgain("overloaded"), TryAgain("rate limit", 3600), ModelDown("No such model.")]
)
async def test_a_failing_arm_is_backed_off_while_the_other_goes_on(bench, error):
    history = await bench.run(bad := failing(error, name="bad"), Model(), iterations=30, jobs=4)
    assert {one.model for one in history} == {"model"}
    assert len(bad.asked()) <= 6
    assert any("other models go on" in warning for warning in bench.warnings)


async def test_models_that_share_a_bad_key_are_reported_once(bench):
    arms = [failing(ModelDown("The key is bad."), name=name) for name in "abc"]
    with pytest.raises(ModelDown, match=r"^The key is bad\.$"):
        await bench.run(*arms, iterations=5, jobs=4)
    assert bench.warnings == []


async def test_an_arm_that_was_down_is_used_again_once_it_answers(bench, monkeypatch):
    monkeypatch.setattr(health, "_REST_WHEN_DOWN", 0.01)
    flaky = failing(TryAgain("overloaded"), lambda count: count <= 6, "flaky")
    history = await bench.run(flaky, Model(), iterations=60, jobs=2)
    assert "flaky" in {one.model for one in history}


async def test_when_all_arms_fail_the_run_says_why_offers_its_best_and_resumes(bench):
    arms = [failing(TryAgain(f"{name} is busy"), lambda count: count > 2, name) for name in "ab"]
    with pytest.raises(ModelDown) as caught:
        await bench.run(*arms, jobs=4)
    assert [str(caught.value).count(words) for words in ("a is busy", "b is busy", "Mend it.")] == [
        1
    ] * 3
    assert (len(bench.record.iterations), bool(bench.record.best)) == (4, True)
    assert len(await bench.run(model := Model(), jobs=4)) == 10
    assert len(model.prompts) == 6


async def test_a_model_with_only_unusable_replies_cannot_use_up_the_run(bench):
    with pytest.raises(ModelDown, match="the reply was empty"):
        await bench.run(failing(Discard(Reason.MODEL, "The reply was empty.")), iterations=50)
    assert [one.reason for one in bench.record.iterations] == [Reason.MODEL] * 5


async def test_a_silent_arm_holds_neither_the_slots_nor_the_end_of_the_run(bench):
    history = await bench.run(silent := Model(forever, "silent"), Model(), iterations=12, jobs=4)
    assert [one.model for one in history] == ["model"] * 12
    assert 1 <= len(silent.prompts) <= 2


async def test_proposals_overlap_up_to_the_number_of_jobs(bench):
    flying, most, full = 0, 0, asyncio.Event()

    async def rewrite(prompt):
        nonlocal flying, most
        flying += 1
        most = max(most, flying)
        if flying == 3:
            full.set()
        await full.wait()
        flying -= 1
        return step_up(prompt)

    await asyncio.wait_for(bench.run(Model(rewrite), jobs=3), 60)
    assert most == 3


@pytest.mark.parametrize("window", [9000, 5000, 2200])
async def test_prompts_shrink_until_they_fit_a_small_model(bench, window):
    def rewrite(prompt):
        if len(prompt.system + prompt.prefix + prompt.request) > window:
            raise TooLong("context exceeded")
        return step_up(prompt)

    small, large = Model(rewrite, "small"), Model(name="large")
    history = await bench.run(small, large, crossover=0)
    assert [one.reason for one in history] == [None] * 10
    assert sum(one.model == "small" for one in history) >= 3
    assert "the goal" in small.prompts[-1].prefix
    assert "def helper8" in large.prompts[-1].prefix
    assert "small has a small context window" in bench.warnings[0]


async def test_a_reply_that_ran_out_of_room_shortens_the_next_prompt(bench):
    model = failing(ReplyTruncated(Reason.MODEL, "It was cut off."), lambda count: count == 1)
    history = await bench.run(model, iterations=2)
    assert [one.reason for one in history] == [Reason.MODEL, None]
    assert len(model.prompts[1].prefix) < len(model.prompts[0].prefix)


async def test_a_model_that_fits_no_prompt_is_named(bench):
    with pytest.raises(ModelDown, match="even the shortest prompt"):
        await bench.run(failing(TooLong("context exceeded")))
    assert bench.record.iterations == ()


@pytest.mark.parametrize("seed", range(8))
async def test_max_cost_is_never_passed_whatever_is_in_flight(bench, seed):
    rng = random.Random(seed)
    limit = rng.uniform(0.3, 2.5)

    class Wasteful(Model):
        """Often costs its very ceiling, also for a stream that then breaks."""

        async def complete(self, prompt, bill):
            await asyncio.sleep(rng.random() / 200)
            try:
                if rng.random() < 0.2:
                    raise TryAgain("the stream ended early")
                return await super().complete(prompt, lambda _: None)
            finally:
                bill(self.ceiling(prompt) * rng.choice((0.2, 1)))

    models = Wasteful(name="a", usd=0.05), Wasteful(name="b", usd=0.01)
    await bench.run(*models, iterations=500, jobs=4, usd=limit, scratchpad_interval=3)
    assert (bench.reason, bool(bench.record.best)) == (StopReason.COST, True)
    assert limit - 0.02 <= bench.record.cost.usd <= limit
    spent = [event.cost.usd for event in bench.events if isinstance(event, Spent)]
    assert (len(spent), spent[-1]) == (
        len(bench.record.charges),
        pytest.approx(bench.record.cost.usd),
    )


async def test_a_tight_budget_buys_replies_with_less_room_and_an_empty_one_says_so(new_bench):
    bench, model = new_bench(), Model(usd=1.0)
    assert len(await bench.run(model, usd=1.5, jobs=4)) == 1
    assert model.prompts[0].most_tokens == 2000
    assert await (bench := new_bench()).run(Model(usd=1.0), usd=0.5) == ()
    assert (bench.reason, "max-cost leaves $0.500" in bench.warnings[0]) == (StopReason.COST, True)


async def test_a_call_that_was_in_flight_at_a_death_counts_against_the_budget(bench):
    await bench.run(Model(usd=1.0), iterations=1)
    with RunWriter(RunFolder(bench.record.folder)) as store:
        store.open_charge(Charge("model", "rewrite", 1.0, is_settled=False))
    assert len(await bench.run(Model(usd=1.0), usd=3.5)) == 2
    assert bench.record.cost.usd == 2.0


async def test_calls_that_time_out_or_are_stopped_count_against_the_budget_too(new_bench):
    bench, model = new_bench(), failing(ModelTimeout("it was silent"), lambda count: count % 2)
    await bench.run(model, iterations=50, usd=0.105)
    assert (bench.reason, len(model.prompts)) == (StopReason.COST, 10)
    assert results.full_cost_text(bench.record).startswith("$0.05, and perhaps $0.05 for calls")

    bench, model = new_bench(), Model(forever)
    run = asyncio.create_task(bench.run(model, jobs=3))
    while len(model.prompts) < 3:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    run.cancel()
    await asyncio.wait([run])
    assert results.run_json(bench.record)["unsettled_usd"] == 0.03
