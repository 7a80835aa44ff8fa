"""A repository may narrow where code goes, and never widen it."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from evolve_lsp.app import targets
from evolve_lsp.app.runs.models import reachable_models
from evolve_lsp.app.runs.plan import make_plan
from evolve_lsp.core.errors import BadInput
from evolve_lsp.mcp import permissions
from evolve_lsp.mcp.root import ServerRoot
from evolve_lsp.settings.files import user_file
from evolve_lsp.settings.layers import resolve
from evolve_lsp.settings.raw_settings import RawSettings
from tests.support import FAST, FLAGS, SLOW, evolve_json, make_project, write
from tests.support.stand_in import StandIn, fenced
from tests.support.task_folders import CLAUDE

RULES, OPUS = "models = ['rules']\n", "models = ['opus']\n"
TO_OPUS = ["anthropic:claude-opus-5-6"]
GIT = {".git/HEAD": ""}


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name, value in {"ANTHROPIC_API_KEY": "unused", "OPENAI_API_KEY": "unused"}.items():
        monkeypatch.setenv(name, value)


def set_users(text):
    write(user_file().parent, {"evolve.toml": text})


def models_at(root, **given):
    settings = resolve(root, RawSettings(**given).layers(root)).settings
    return list(map(str, reachable_models(settings)))


def plan_of(cwd, spec, inherit=None, **given):
    snapshot, *place = targets.snapshot_for(spec, cwd)
    return make_plan(snapshot, targets.find_target(snapshot, *place), RawSettings(**given), inherit)


def test_no_request_is_made_when_the_user_chose_rules(tmp_path):
    set_users(RULES)
    root = make_project(tmp_path, {"evolve.toml": OPUS})
    with StandIn(fenced(FAST)) as api:
        result = evolve_json(root, "run", "lib.py::unique", *FLAGS, "--iterations", 1, env=api.env)
    assert (api.requests, [arm["model"] for arm in result["arms"]]) == ([], ["rules"])


@pytest.mark.parametrize(
    ("users", "repositorys", "expected"),
    [
        (["rules"], ["opus"], ["rules"]),
        (["rules"], ["openai:gpt", "rules"], ["rules"]),
        (["opus"], ["rules"], ["rules"]),
        (["sonnet"], ["opus", "openai:gpt"], TO_OPUS),
        (["openai:mine"], ["openai:mine@low"], ["openai:mine@low"]),
        # A router sends each name to another company.
        (["openai:mine"], ["openai:theirs"], ["openai:mine"]),
        (["opus"], ["anthropic:theirs"], TO_OPUS),
        (["opus"], ["claude-cli:opus"], TO_OPUS),
        (["command:mine"], ["command:theirs"], ["command:mine"]),
        (["command:mine", "openai:gpt"], ["opus", "rules"], ["command:mine", "rules"]),
        # The repository never agreed to Claude, nor the user to its model.
        (["opus"], ["openai:local"], ["rules"]),
        (None, ["openai:gpt"], ["rules"]),
        (None, ["command:ollama run coder"], ["rules"]),
        (None, ["opus"], TO_OPUS),
        (None, ["Rules "], ["rules"]),
        (["command:mine"], ["rule"], ["rules"]),
    ],
)
@pytest.mark.parametrize("place", ["file", "editor"])
def test_a_repository_chooses_among_the_users_destinations(
    tmp_path, users, repositorys, expected, place
):
    if place == "editor":
        editor = {"models": users, "fromWorkspace": {"models": repositorys}}
    else:
        editor = {}
        set_users(f"models = {users}" if users else "")
        write(tmp_path, {"evolve.toml": f"models = {repositorys}"})
    assert models_at(tmp_path, editor=editor) == expected


def test_a_local_server_stays_when_the_repositorys_models_are_refused(tmp_path, monkeypatch):
    set_users("models = ['openai:local']")
    write(tmp_path, {"evolve.toml": OPUS})
    assert models_at(tmp_path) == ["rules"]
    monkeypatch.setenv("OPENAI_BASE_URL", "http://localhost:8080/v1")
    assert models_at(tmp_path) == ["openai:local"]
    [warning] = resolve(tmp_path, ()).warnings
    assert "opus" in warning
    assert "openai:local" in warning


def test_a_repository_does_not_hide_the_users_slip(tmp_path):
    set_users("models = ['rule']")
    write(tmp_path, {"evolve.toml": OPUS})
    with pytest.raises(BadInput, match="'rule' is not known"):
        models_at(tmp_path)
    assert models_at(tmp_path, arguments={"model": "opus"}) == TO_OPUS


@pytest.mark.parametrize(
    "files",
    [
        GIT | {"evolve.toml": RULES},
        GIT | {"evolve.toml": RULES, "a/b/pyproject.toml": f"[tool.evolve]\n{OPUS}"},
        GIT | {"evolve.toml": OPUS, "a/pyproject.toml": f"[tool.evolve-lsp]\n{RULES}"},
        {".git": "gitdir: /main/.git/worktrees/one", "evolve.toml": RULES},
        GIT | {"evolve.toml": RULES, "a/.git": "gitdir: ../.git/modules/a", "a/evolve.toml": OPUS},
        {"evolve.toml": RULES},
        {"a/b/evolve.toml": OPUS, "a/b/pyproject.toml": f"[tool.evolve]\n{RULES}"},
        {"a/b/pyproject.toml": f"[tool.evolve]\n{RULES}[tool.evolve-lsp]\n{OPUS}"},
    ],
)
def test_a_sub_project_cannot_widen_what_another_file_narrowed(tmp_path, files):
    write(tmp_path, {"a/b/pyproject.toml": ""} | files)
    assert models_at(tmp_path / "a/b") == ["rules"]
    assert models_at(tmp_path / "a/b", editor={"fromWorkspace": {"models": "opus"}}) == ["rules"]


def test_a_sub_projects_choice_holds_when_it_is_run_from_the_top(tmp_path):
    limits = f"{RULES}exclude = ['/private']\ntest = 'false'"
    write(tmp_path, GIT | {"sub/evolve.toml": limits, "sub/src/lib.py": SLOW, "lib.py": SLOW})
    settings = plan_of(tmp_path, "sub/src/lib.py::unique").settings
    assert (settings.models, settings.exclude) == (("rules",), ("/sub/private",))
    assert settings.test is None
    assert plan_of(tmp_path, "lib.py::unique").settings.models == ()


def test_a_tasks_config_cannot_widen(tmp_path):
    config = json.dumps({"ensemble": {"arms": ["opus/high"]}})
    write(tmp_path, GIT | {f"task/{name}": text for name, text in CLAUDE.items()})
    write(tmp_path, {"task/config.json": config})
    assert plan_of(tmp_path, "task").settings.models == ("opus/high",)
    write(tmp_path, {"task/evolve.toml": RULES})
    assert plan_of(tmp_path, "task").settings.models == ("rules",)


def test_a_run_that_came_with_the_repository_cannot_widen(tmp_path):
    set_users(f"{RULES}exclude = ['private/']")
    job = plan_of(make_project(tmp_path), "lib.py::unique").job
    stored = {"arguments": {"models": ["opus"], "exclude": ["other/"]}}
    record = SimpleNamespace(settings=stored, job=job)
    settings = plan_of(tmp_path, "lib.py::unique", record).settings
    assert (settings.models, settings.exclude) == (("rules",), ("private/", "other/"))


@pytest.mark.parametrize(
    ("files", "target", "arguments"),
    [
        ({"evolve.toml": RULES}, "lib.py::unique", {"models": ["opus"]}),
        ({"sub/evolve.toml": RULES, "sub/lib.py": SLOW}, "sub/lib.py::unique", {"models": "opus"}),
        (CLAUDE | {"config.json": '{"ensemble": {"arms": ["rules"]}}'}, ".", {"models": "opus"}),
        ({}, "lib.py::unique", {"models": ["openai:gpt"]}),
        ({"evolve.toml": "exclude = ['private/']"}, "lib.py::unique", {"exclude": ["!private/"]}),
    ],
)
def test_an_agent_cannot_widen(tmp_path, files, target, arguments):
    workspace = ServerRoot(make_project(tmp_path, GIT | files), {})

    def start(arguments):
        snapshot, found = workspace.target(target)
        given = permissions.given(workspace, snapshot.root, arguments)
        permissions.check_plan(workspace, make_plan(snapshot, found, given), "start")

    start({"models": ["rules"], "exclude": ["data/"]})
    with pytest.raises(BadInput, match="only the user may allow"):
        start(arguments)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", f"[tool.evolve-lsp]\n{RULES}"),
        ("pyproject.toml", f"[tool.evolve_lsp]\n{RULES}"),
        ("pyproject.toml", f"[tools.Evolve]\n{RULES}"),
        ("pyproject.toml", f"[evolve]\n{RULES}"),
        ("evolve.toml", f"jobs = 2\n[tool.evolve-lsp]\n{RULES}"),
        ("evolve.toml", f"[evolve]\n{RULES}"),
        ("evolve.toml", "Model = 'rules'"),
        ("~", f"[tool.evolve]\n{RULES}"),
    ],
)
def test_other_spellings_are_read(tmp_path, name, text):
    write(tmp_path, {user_file() if name == "~" else name: text})
    assert models_at(tmp_path) == ["rules"]
    assert resolve(tmp_path, ()).warnings == ()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("evolve.toml", "modles = ['openai:local']"),
        ("evolve.toml", "llm = 'rules'"),
        ("evolve.toml", "models = []"),
        ("evolve.toml", f"[search]\nislands = 2\n{RULES}"),
        ("evolve.toml", f"[settings]\n{RULES}"),
        ("evolve.toml", f"[[evolve]]\n{RULES}"),
        ("evolve.toml", f"model = 'rules'\n{OPUS}"),
        ("evolve.toml", "max-costs = 1"),
        ("evolve.toml", "excludes = ['private/']"),
        ("pyproject.toml", f"[tool.evovle]\n{RULES}"),
        ("pyproject.toml", f"[tool.evolve.lsp]\n{RULES}"),
        ("pyproject.toml", f"[tool.evolve-lsp\n{RULES}"),
        ("pyproject.toml", f"[tool.ruff.lint]\n{RULES}"),
        (".evolve.toml", RULES),
        ("evolve-lsp.toml", RULES),
        ("~/.config/evolve-lsp/config.toml", RULES),
        ("~/.config/evolve/evolve.toml", RULES),
        ("~/.config/evolve-lsp/evolve.toml", f"{RULES}[tool.evolve]\n{OPUS}"),
    ],
)
def test_a_limit_that_would_be_lost_is_an_error(tmp_path, name, text):
    file = tmp_path / Path(name).expanduser()
    write(tmp_path, {file: text})
    with pytest.raises(BadInput) as caught:
        resolve(tmp_path, ())
    assert str(file) in str(caught.value)


def test_a_broken_link_in_place_of_the_users_file_is_an_error(tmp_path):
    user_file().parent.mkdir(parents=True)
    user_file().symlink_to(tmp_path / "moved.toml")
    with pytest.raises(BadInput, match=r"evolve\.toml"):
        resolve(tmp_path, ())


def test_other_tools_tables_are_left_alone(tmp_path):
    text = f"[project]\nname = 'evolve'\n[tool.openevolve]\n{OPUS}[tool.ruff]\nexclude = ['x']"
    write(tmp_path, GIT | {"pyproject.toml": text, "sub/pyproject.toml": "[tool.black"})
    assert resolve(tmp_path / "sub", ()).from_repository == frozenset()
