"""What a task's folder and config are taken to mean."""

import json

import pytest

from evolve_lsp.app import targets
from evolve_lsp.app.runs.context import context_page
from evolve_lsp.app.runs.plan import make_plan
from evolve_lsp.core.errors import BadInput
from evolve_lsp.evaluate.tasks.protocol import TaskFormat
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.syntax.context import gather
from tests import support
from tests.support.task_folders import CLAUDE, OPENEVOLVE, SEED, SHINKA, plan_of


def claude(**config):
    return {**CLAUDE, "config.json": json.dumps(config)}


def without(files, name):
    return {path: text for path, text in files.items() if path != name}


@pytest.mark.parametrize(
    ("files", "form"),
    [
        (CLAUDE, TaskFormat.CLAUDE_EVOLVE),
        (without(CLAUDE, "config.json"), TaskFormat.CLAUDE_EVOLVE),
        (claude(eval_program_path="evaluator.py") | {"evaluator.py": ""}, TaskFormat.CLAUDE_EVOLVE),
        (
            {"initial.py": SEED, "evaluator.py": ""}
            | {"config.json": '{"eval_program_path": "evaluator.py"}'.encode("utf-16")},
            TaskFormat.CLAUDE_EVOLVE,
        ),
        (SHINKA, TaskFormat.SHINKA),
        (
            without(SHINKA, "shinka.yaml") | {"data.yaml": "[", "config.json": "{}"},
            TaskFormat.SHINKA,
        ),
        (OPENEVOLVE | {"config.json": "its own data"}, TaskFormat.OPENEVOLVE),
        ({"initial_program.c": SEED, "evaluate.py": "def evaluate(p): ..."}, TaskFormat.OPENEVOLVE),
    ],
)
def test_the_formats_are_told_apart(tmp_path, files, form):
    assert plan_of(tmp_path, files).task.invocation.format is form


def test_claude_evolves_keys(tmp_path):
    files = claude(
        task_description="Go far.",
        num_generations=7,
        llm_timeout=30,
        results_dir="state/",
        ensemble={"arms": ["sonnet/high"], "epsilon": 0.2},
        patches={"types": ["diff", "cross"], "probs": [3, 1]},
        islands={"num_islands": 4, "parent_selection_strategy": "power_law"},
        prompt_evo={"enabled": False, "evolution_interval": None},
        logging={"level": "INFO", "path": "log"},
    )
    plan = plan_of(tmp_path, files)
    settings = plan.settings
    assert (plan.job.goal, settings.iterations, settings.timeout) == ("Go far.", 7, 120)
    assert (settings.models, settings.model_timeout) == (("sonnet/high",), 30)
    weights = {"diff": 0.75, "full": 0, "crossover": 0.25, "fix": 0}
    others = {"islands": 4, "parents": "power-law", "strategy_interval": 0}
    assert settings.search == weights | others
    idle = "These keys of config.json have no effect: results_dir, ensemble.epsilon, logging."
    assert plan.warnings == (idle,)
    assert "Go far." in context_page(plan.snapshot, plan.target, gather(plan.snapshot, plan.target))
    given = plan_of(tmp_path, model="rules", iterations=2).settings
    assert (given.models, given.iterations) == (("rules",), 2)


def test_shinkas_keys_and_its_launchers_description(tmp_path):
    config = "job_config:\n  time: '00:02:30'\n  extra_cmd_args: {size: 3}\ndb:\n  num_islands: 2\n"
    launcher = 'search_task_sys_msg = """Pack well."""\nraise SystemExit("never run")\n'
    plan = plan_of(tmp_path, {**SHINKA, "shinka.yaml": config, "run_evo.py": launcher})
    assert (plan.job.goal, plan.settings.timeout) == ("Pack well.", 150)
    assert (plan.task.invocation.arguments, plan.settings.search) == (
        ("--size", "3"),
        {"islands": 2},
    )


@pytest.mark.parametrize(("patience", "plateau"), [(7, 7), (0, 0), (-1, 0), ("'-1'", 0)])
def test_openevolves_negative_patience_never_ends_a_run(tmp_path, patience, plateau):
    plan = plan_of(tmp_path, OPENEVOLVE | {"config.yaml": f"early_stopping_patience: {patience}"})
    assert (plan.settings.search, plan.warnings) == ({"plateau": plateau}, ())


def test_tuning_outside_our_range_is_left_out_with_a_warning(tmp_path):
    plan = plan_of(tmp_path, claude(islands={"num_islands": 2, "migration_interval": -1}))
    assert plan.settings.search == {"islands": 2}
    [warning] = plan.warnings
    assert warning.startswith("`islands.migration_interval` in ")
    assert warning.endswith("is -1, but must be a whole number, 0 or more. It has no effect.")


@pytest.mark.parametrize(
    "files",
    [
        OPENEVOLVE | {"config.yaml": "evaluator: {timeout: 5}\nevaluator: {timeout: 9}"},
        CLAUDE | {"config.json": '{"eval_timeout": 5, "eval_timeout": 9}'},
    ],
)
def test_a_key_that_is_set_twice_is_reported(tmp_path, files):
    plan = plan_of(tmp_path, files)
    assert (plan.settings.timeout, "is set twice" in plan.warnings[0]) == (9, True)


def test_a_config_cannot_loosen_anything(tmp_path):
    files = claude(ensemble={"arms": ["command:touch owned"]}, sandbox="off", scheduler="tcp://h:1")
    settings = plan_of(tmp_path / "a", files).settings
    assert (settings.models, settings.sandbox, settings.scheduler) == ((), "auto", None)
    plan = plan_of(tmp_path / "b", {**SHINKA, "shinka.yaml": "evo: {max_api_costs: 500}"})
    assert plan.settings.max_cost == 5
    assert plan.untrusted == ("python evaluate.py",)


@pytest.mark.parametrize("path", ["tasks/a/seed.py", "a/seed.py", "./seed.py", "moved/seed.py"])
def test_paths_are_from_the_folder_or_above_it(tmp_path, path):
    support.write(tmp_path, {"evolve.toml": "", "shared/judge.py": ""})
    config = json.dumps({"init_program_path": path, "eval_program_path": "shared/judge.py"})
    plan = plan_of(tmp_path / "tasks/a", {"seed.py": "x = 1\n", "config.json": config})
    assert (plan.target.path, plan.job.eval) == ("tasks/a/seed.py", "shared/judge.py")


def test_one_of_several_configs_is_named_as_the_target(tmp_path):
    phases = {f"config_{number}.yaml": f"max_iterations: {number}" for number in (1, 2)}
    plan = plan_of(tmp_path, without(OPENEVOLVE, "config.yaml") | phases)
    assert "several configs (config_1.yaml, config_2.yaml)" in plan.warnings[0]
    snapshot, path, name = targets.snapshot_for("config_2.yaml", tmp_path)
    plan = make_plan(snapshot, targets.find_target(snapshot, path, name), RawSettings())
    assert (plan.settings.iterations, plan.job.task) == (2, "config_2.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows(tmp_path, encoding):
    files = without(CLAUDE, "config.json")
    files["Config.JSON"] = '{\r\n"task_description": "Größer"}'.encode(encoding)
    assert plan_of(tmp_path, files).job.goal == "Größer"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.txt": ""}, "no evaluator"),
        (without(CLAUDE, "initial.py"), "no seed"),
        (without(CLAUDE, "initial.py") | {"initial.c": SEED, "initial.go": SEED}, "several seeds"),
        (CLAUDE | {"initial.py": ""}, "is empty"),
        (CLAUDE | {"initial.py": "# EVOLVE-BLOCK-START\n"}, "initial.py:1"),
        (CLAUDE | {"config.json": '{"a": 1,\n}'}, "as JSON: .* line [12]"),
        (CLAUDE | {"config.json": "[]"}, "must hold keys"),
        (claude(num_generations="many"), "`num_generations` in .* must be a whole number"),
        (claude(islands=3), "`islands` in .* must hold keys"),
        (claude(patches={"types": ["diff"], "probs": [1, 2]}), "`patches.probs`"),
        (claude(patches={"types": ["shuffle"]}), "names 'shuffle'"),
        (claude(eval_program_path="gone.py"), "names gone.py as the evaluator"),
        (claude(init_program_path=".env") | {".env": "KEY=1"}, "hidden file"),
        (claude(init_program_path=__file__), "outside the workspace"),
        (OPENEVOLVE | {"config.yaml": "a: 1\n b: 2"}, "as YAML: .* line 2"),
        (OPENEVOLVE | {"config.yaml": "a:\xa01\nb: 2"}, "Line 1 has a no-break space"),
        (claude(eval_timeout=-1), "`eval_timeout` in .* must be seconds"),
        (claude(islands={"num_islands": "few"}), "`islands.num_islands` in .* must be"),
        (OPENEVOLVE | {"config.yaml": "- a"}, "must hold keys"),
        (OPENEVOLVE | {"config.yaml": "a: !!python/object/apply:os.getcwd []"}, "as YAML"),
        (OPENEVOLVE | {"config.yaml": "evaluator: {cascade_thresholds: [x]}"}, "list of numbers"),
    ],
)
def test_a_malformed_task_is_refused(tmp_path, files, message):
    with pytest.raises(BadInput, match=message):
        plan_of(tmp_path, files)


def test_only_the_evaluator_judges(tmp_path):
    assert plan_of(tmp_path, {**CLAUDE, "evolve.toml": 'test = "false"'}).job.test is None
    with pytest.raises(BadInput, match="`eval` does not go with a task folder"):
        plan_of(tmp_path, eval="echo 1")
