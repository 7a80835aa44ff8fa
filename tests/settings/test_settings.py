import re
from pathlib import Path

import pytest
from pathspec import GitIgnoreSpec

from evolve_lsp.app import targets
from evolve_lsp.app.runs.plan import make_plan
from evolve_lsp.core.errors import BadInput
from evolve_lsp.search.options import SearchOptions
from evolve_lsp.settings.files import user_file
from evolve_lsp.settings.layers import resolve
from evolve_lsp.settings.model import SETTINGS
from evolve_lsp.settings.raw_settings import RawSettings
from evolve_lsp.settings.search_table import OPTIONS
from tests.support import REPOSITORY, make_project, write


def resolved(root, arguments=None, editor=None, workspace="", user="", cwd=None):
    write(root, {"evolve.toml": workspace} if workspace else {})
    write(user_file().parent, {"evolve.toml": user})
    return resolve(root, RawSettings(arguments or {}, editor or {}, cwd).layers(root))


def test_arguments_beat_the_editor_then_the_workspace_then_the_user(tmp_path):
    settings = resolved(
        tmp_path,
        {"goal": "argument"},
        {"goal": "editor", "maxTime": 2, "test": ""},
        "goal = 'x'\nmax-time = 3\njobs = 3\ntest = 'make check'",
        "jobs = 9\niterations = 4",
    ).settings
    assert (settings.goal, settings.max_time, settings.jobs) == ("argument", 2, 3)
    assert (settings.iterations, settings.test) == (4, "make check")


def test_pyproject_is_read_with_a_bom_and_crlf(tmp_path):
    write(tmp_path, {"pyproject.toml": "\ufeff[tool.evolve]\r\niterations = 3\r\n"})
    assert resolved(tmp_path).settings.iterations == 3


def test_an_unknown_key_is_reported_with_a_near_one(tmp_path):
    [warning] = resolved(tmp_path, workspace="itterations = 3").warnings
    assert "`itterations`" in warning
    assert "`iterations`" in warning


@pytest.mark.parametrize(
    "line",
    ["iterations = 0", "jobs = 1.5", "jobs = true", "max-cost = nan", "test = 3", "sandbox = 'x'"],
)
def test_a_bad_value_names_its_key_and_file(tmp_path, line):
    with pytest.raises(BadInput, match=rf"`{line.split()[0]}` in .*evolve\.toml.* must be"):
        resolved(tmp_path, workspace=line)


@pytest.mark.parametrize(
    "line",
    [
        "max-cost = 50",
        "sandbox = 'off'",
        "allow-network = true",
        "writable = ['/']",
        "readable = ['/']",
        "models = ['command:true']",
        "models = ['rules', 'claude-cli']",
        "output-dir = '../elsewhere'",
        "prices = {x = {input = 0, output = 0}}",
    ],
)
def test_a_repository_cannot_loosen_limits_but_its_user_can(tmp_path, line):
    defaults = resolved(tmp_path).settings
    assert resolved(tmp_path, user=line).settings != defaults
    found = resolved(tmp_path, workspace=line)
    assert found.settings == defaults
    assert "may not loosen" in found.warnings[0]


def test_a_repository_can_tighten_limits(tmp_path):
    settings = resolved(tmp_path, workspace="max-cost = 1\nsandbox = 'required'").settings
    assert (settings.max_cost, settings.sandbox) == (1, "required")


def test_bench_replaces_a_lower_eval_but_not_one_beside_it(tmp_path):
    settings = resolved(tmp_path, {"bench": "b"}, workspace="eval = 'e'").settings
    assert (settings.bench, settings.eval) == ("b", None)
    with pytest.raises(BadInput, match="Both"):
        resolved(tmp_path, {"bench": "b", "eval": "e"})


def test_arguments_are_relative_to_where_they_were_typed(tmp_path):
    given = {"test": "pytest", "python": "env/bin/python"}
    settings = resolved(tmp_path, given, cwd=tmp_path / "a b").settings
    assert settings.test == "cd 'a b' && pytest"
    assert settings.python == str(tmp_path / "a b/env/bin/python")


def test_the_manual_lists_exactly_these_settings():
    page = (REPOSITORY / "docs/settings.md").read_text().partition("\n## ")[0]
    assert set(re.findall(r"^\| `([\w-]+)` \|", page, re.MULTILINE)) == {s.name for s in SETTINGS}


def test_a_workspaces_editor_settings_win_but_are_held_to_a_repositorys_limits(tmp_path):
    shared = {"iterations": 7, "maxCost": 9, "test": "make check"}
    found = resolved(tmp_path, editor={"iterations": 3, "maxCost": 8, "fromWorkspace": shared})
    assert (found.settings.iterations, found.settings.max_cost) == (7, 8)
    assert "test" in found.from_repository
    assert "may not loosen" in found.warnings[0]


def test_the_selected_interpreter_counts_only_when_no_setting_names_one(tmp_path):
    editor = {"selectedPython": "/selected/python"}
    assert resolved(tmp_path, editor=editor).settings.python == "/selected/python"
    assert resolved(tmp_path, editor=editor, user="python = 'pypy'").settings.python == "pypy"


def test_search_options_are_merged_one_by_one_in_any_spelling(tmp_path):
    found = resolved(
        tmp_path,
        {"search": ["islands=2", "personas=Be bold.", "personas=a=b"]},
        {"search": {"islandSize": 5, "islands": 9}},
        "[search]\nmigration-rate = 0.5\nilands = 1",
    )
    assert found.settings.search == {
        "islands": 2,
        "personas": ("Be bold.", "a=b"),
        "island_size": 5,
        "migration_rate": 0.5,
    }
    assert "`search.ilands`" in found.warnings[0]
    assert "`islands`" in found.warnings[0]


@pytest.mark.parametrize("line", ["islands = 0", "greed = 2", "parents = 'best'", "diff = inf"])
def test_a_bad_search_option_is_named(tmp_path, line):
    with pytest.raises(BadInput, match=rf"`search.{line.split()[0]}` in .* must be"):
        resolved(tmp_path, workspace=f"[search]\n{line}")


def test_the_manual_lists_exactly_these_search_options_with_their_defaults():
    page = (REPOSITORY / "docs/search.md").read_text().partition("## Options")[2]
    rows = dict(re.findall(r"^\| `([\w-]+)` \| `?([^|`]*)`? \|", page, re.MULTILINE))
    assert rows.keys() == OPTIONS.keys()
    for name, default in vars(SearchOptions()).items():
        key = name.replace("_", "-")
        assert default is None or OPTIONS[key].parse(rows[key]) == default, key


def test_a_scheduler_for_a_function_is_said_to_have_no_effect(tmp_path):
    snapshot, *place = targets.snapshot_for("lib.py::unique", make_project(tmp_path))
    target, given = targets.find_target(snapshot, *place), RawSettings({"scheduler": "tcp://a:1"})
    assert "`scheduler` has no effect" in make_plan(snapshot, target, given).warnings[0]


def in_sub_project(root, outer, inner=""):
    write(root, {".git": "gitdir: /main/.git/worktrees/w", "evolve.toml": outer})
    write(root, {"apps/web/pyproject.toml": f"[tool.evolve]\n{inner}"})
    return resolve(root / "apps/web", ())


def test_settings_are_inherited_up_to_the_git_root_and_nearer_ones_win(tmp_path):
    write(tmp_path, {"evolve.toml": "seed = 1\nmax-cost = 0"})
    outer = "jobs = 2\niterations = 3\nmax-cost = 2\npython = 'env/bin/python'"
    found = in_sub_project(tmp_path / "git", outer, "jobs = 1\nmax-cost = 4")
    settings = found.settings
    assert (settings.jobs, settings.iterations, settings.max_cost, settings.seed) == (1, 3, 2, None)
    assert settings.python == str(tmp_path / "git/env/bin/python")
    assert [Path(file).name for file in found.files] == ["pyproject.toml", "evolve.toml"]
    write(tmp_path, {"git/apps/web/.venv/pyvenv.cfg": ""})
    assert in_sub_project(tmp_path / "git", outer).settings.python is None


def test_commands_and_paths_for_the_project_above_are_not_inherited(tmp_path):
    outer = "test = 'make check'\nbench = 'b'\noutput-dir = 'runs'\nworkload = 'apps/web/w.py'"
    found, root = in_sub_project(tmp_path, outer), tmp_path / "apps/web"
    assert (found.settings.test, found.settings.bench, found.warnings) == (None, None, ())
    assert found.settings.output_dir == str(root / ".evolve-output")
    assert found.settings.workload == str(root / "w.py")


FILES = ["a.csv", "lib.py", "data/a.csv", "data/b.txt", "src/data/c.txt", "src/a.csv"]


def matched(patterns, prefix=""):
    return [file for file in FILES if GitIgnoreSpec.from_lines(patterns).match_file(prefix + file)]


@pytest.mark.parametrize(
    "patterns",
    [
        ["data/"],
        ["/data", "other/data", "/lib.py"],
        ["apps/web/data/"],
        ["/apps/*/data/*", "!apps/web/data/b.txt"],
        ["**/web/src/*.csv"],
        ["apps/**/data"],
        ["*.csv", "!/a.csv", "# lib.py"],
    ],
)
def test_patterns_match_the_same_files_from_any_folder(tmp_path, patterns):
    from_below = in_sub_project(tmp_path, f"exclude = {patterns}").settings.exclude
    assert matched(from_below) == matched(patterns, "apps/web/")
    in_sub_project(tmp_path, "", f"exclude = {patterns}")
    from_above = resolve(tmp_path, (), [tmp_path / "apps/web"]).settings.exclude
    assert (matched(from_above, "apps/web/"), matched(from_above)) == (matched(patterns), [])


def test_a_sub_project_that_the_root_excludes_is_still_copied_for_its_own_runs(tmp_path):
    found = in_sub_project(tmp_path, "exclude = ['/apps/', 'apps/web/**', 'web/']")
    assert matched(found.settings.exclude) == []


@pytest.mark.parametrize("negation", [[], ["!data/"], ["!data/a.csv"], ["!*"], ["!**/data/**"]])
@pytest.mark.parametrize("own", ["/data/", "data", "data/*", "*.csv"])
def test_a_repository_adds_to_the_users_exclude_and_takes_nothing_from_it(tmp_path, own, negation):
    workspace, expected = f"exclude = {[*negation, 'lib.py']}", matched([own, "lib.py"])
    for users in ({"user": f"exclude = '{own}'"}, {"arguments": {"exclude": own}}):
        found = resolved(tmp_path, workspace=workspace, **users)
        assert matched(found.settings.exclude) == expected


@pytest.mark.parametrize("pattern", ["./data", " data/", "data/[a,b].*"])
def test_a_pattern_may_be_typed_like_a_path(tmp_path, pattern):
    found = resolved(tmp_path, workspace=f"exclude = '{pattern}'")
    assert "data/a.csv" in matched(found.settings.exclude)


@pytest.mark.parametrize(
    ("line", "told"),
    [
        (r"exclude = ['data\private']", "with / between folders"),
        (r'exclude = ["data\new"]', "with / between folders"),
        ("exclude = 'data, secrets'", "List each apart"),
        ("exclude = '*.{csv,json}'", "List each apart"),
        ("test = 'pytest\xa0tests'", "`test` in .* has a no-break space"),
        ("test = 'pytest -k “a or b”'", "has a left double quotation mark"),
        ("jobs = 1\ngoal = “speed”", "Line 2 has a left double quotation mark"),
    ],
)
def test_a_slip_that_is_hard_to_see_is_named(tmp_path, line, told):
    with pytest.raises(BadInput, match=told):
        resolved(tmp_path, workspace=line)


def test_a_pattern_matches_an_accented_name_however_either_is_composed(tmp_path):
    names = ["caf\xe9", "cafe\u0301"]
    for name in names:
        patterns = resolved(tmp_path, {"exclude": name}).settings.exclude
        assert list(GitIgnoreSpec.from_lines(patterns).match_files(names)) == names


def test_a_command_may_quote_any_character(tmp_path):
    command = "grep '“a”' \"b\xa0c\" d"
    assert resolved(tmp_path, {"test": command}).settings.test == command


def test_the_user_can_take_back_an_exclusion(tmp_path):
    found = resolved(tmp_path, {"exclude": ["!/a.csv"]}, workspace="exclude = ['*.csv']")
    assert matched(found.settings.exclude) == ["data/a.csv", "src/a.csv"]
