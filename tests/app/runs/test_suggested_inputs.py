"""The request for inputs on which a leader may differ. A stand-in serves the model's replies."""

import pytest

from evolve_lsp.core.generators import each_generator
from tests.support import FAST, FLAGS, SLOW, evolve_json, make_project, write
from tests.support.gaps import GAPPED, RARE_INPUT, command_json, scripted_comparison
from tests.support.stand_in import Refuse, Say, StandIn, fenced, prompt_in

RUN = ["run", "lib.py::unique", *FLAGS, "--model", "haiku", "--jobs", 1, "--iterations", 1]


def source(items):
    return f"def make_inputs(rng, size):\n    return ({items},), {{}}\n"


@pytest.fixture
def comparison():
    with scripted_comparison() as script:
        yield script


@pytest.mark.evidence
def test_a_leaders_inputs_are_asked_for_once_and_reach_only_the_probe(tmp_path, comparison):
    secret = "tr0ub4dor-and-3"
    root = make_project(tmp_path)
    sources = [source([number]) for number in range(20)]
    reply = "This rewrite is dreadful.\n" + "".join(f"```python\n{one}```\n" for one in sources)
    with StandIn(fenced(f"{FAST.rstrip()}  # {secret}\n"), inputs=reply) as api:
        env = api.env | {"SHOP_PASSWORD": secret}
        first = command_json(root, *RUN, env=env)
        write(root, {"lib.py": f"LIMIT = 3\n\n\n{SLOW}"})
        again = command_json(root, *RUN, "--resume", env=env)
        write(root, {"notes.txt": ""})
        command_json(root, "apply", env=env)
    [prompt] = map(prompt_in, api.requests_for_inputs)
    assert "dict.fromkeys" in prompt and "if item not in result" in prompt and secret not in prompt
    assert comparison.suggested == [sources[:12]] * 3
    assert first["cost_usd"] == again["cost_usd"] == 0.0004
    assert again["best"] and "dreadful" not in str(again)


@pytest.mark.parametrize("answer", [Refuse(500), Say("", stop_reason="refusal")], ids=["500", "no"])
@pytest.mark.evidence
def test_a_model_that_gives_no_inputs_holds_nothing_up(tmp_path, comparison, answer):
    with StandIn(fenced(FAST), inputs=answer) as api:
        run = command_json(make_project(tmp_path), *RUN, env=api.env)
    assert (run["state"], run["best"]["iteration"], run["warnings"]) == ("finished", 1, [])
    assert (len(api.requests_for_inputs), comparison.suggested) == (1, [[]])


def test_no_inputs_are_asked_for_beyond_the_budget(tmp_path, comparison):
    with StandIn(Say(fenced(FAST), output_tokens=1_000_000)) as api:
        run = command_json(make_project(tmp_path), *RUN, "--max-cost", 0.1, env=api.env)
    assert (run["best"]["iteration"], api.requests_for_inputs) == (1, [])


def test_inputs_that_share_a_block_are_parted_and_keep_its_imports():
    head, script = "import math\n", "function make_inputs() {\n  return [1];\n}\n"
    assert each_generator(head + source([1]) + source("[2")) == [
        head + source([1]),
        head + source("[2"),
    ]
    assert each_generator(script * 2) == [script, script]
    assert each_generator("print(1)\n") == []


@pytest.mark.evidence
def test_a_suggested_input_exposes_what_no_search_finds(tmp_path):
    reply = "".join(fenced(one) for one in (source("[1"), source("1 / 0"), source(RARE_INPUT)))
    with StandIn(fenced(GAPPED), inputs=reply) as api:
        run = evolve_json(make_project(tmp_path), *RUN, env=api.env)
    [leader] = run["iterations"]
    assert (run["best"], run["unconfirmed"], leader["reason"]) == (None, None, "behaviour")
    assert "104729" in leader["note"]
