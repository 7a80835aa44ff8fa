"""The Neovim plugin's help, held against the server's settings and the plugin's own source."""

import json
import re

from evolve_lsp.settings.model import SETTINGS
from tests.support import REPOSITORY

PLUGIN = REPOSITORY / "editors/neovim"
HELP = (PLUGIN / "doc/evolve.txt").read_text()
TAGS = re.findall(r"(?<=\s)\*([^\s*]+)\*(?=\s)", f"\n{HELP}")


def section(tag):
    return next(part for part in HELP.split("=" * 78) if f"*{tag}*" in part)


def source(path):
    return (PLUGIN / path).read_text()


def lua_table(path, name):
    return re.search(rf"^local {name} = {{\n(.*?)^}}", source(path), re.DOTALL | re.MULTILINE)[1]


def subcommands():
    """With the arguments that each takes."""
    rows = re.findall(r"(\w+) = {(.*)}", lua_table("lua/evolve/command.lua", "TAKES"))
    return {name: re.findall(r"\w+", arguments) for name, arguments in rows}


def test_every_setting_is_listed_with_its_default():
    rows = dict(re.findall(r"^`(\w+)`\t+([^\t\n]*)", section("evolve-settings"), re.MULTILINE))
    assert rows.keys() == {setting.editor_name for setting in SETTINGS}
    for setting in SETTINGS:
        if isinstance(setting.default, str | int | float):
            assert json.loads(rows[setting.editor_name]) == setting.default, setting.name


def test_every_subcommand_has_its_usage_and_a_tag():
    usages = re.findall(r"^:Evolve (\w+)(.*)", HELP, re.MULTILINE)
    assert {name: re.findall(r"\w+", rest) for name, rest in usages} == subcommands()
    assert {tag for tag in TAGS if tag.startswith(":Evolve-")} == {
        f":Evolve-{name}" for name in subcommands()
    }


def test_every_subcommand_has_a_map():
    mapped = re.findall(
        r"'(\w+)'", re.search(r"mapped = {([^}]*)}", source("plugin/evolve.lua"))[1]
    )
    assert mapped == list(subcommands())
    assert [tag for tag in TAGS if "<Plug>" in tag] == [f"<Plug>(evolve-{one})" for one in mapped]


def test_every_option_is_described_with_its_default():
    options = section("evolve-options")
    names = re.findall(r"^  (\w+) =", lua_table("lua/evolve/config.lua", "RULES"), re.MULTILINE)
    assert set(re.findall(r"^`(\w+)`\t", options, re.MULTILINE)) == set(names)
    assignment = r"(\w+) = (true|false|'[^']*')"
    defaults = re.findall(assignment, lua_table("lua/evolve/config.lua", "DEFAULTS"))
    assert re.findall(assignment, options) == defaults
    keys = re.findall(r"^\t(\S+)\t`(\w+)`", section("evolve-preview"), re.MULTILINE)
    assert [(name, f"'{key}'") for key, name in keys] == [one for one in defaults if "'" in one[1]]


def test_every_highlight_group_is_listed_with_its_link():
    links = re.findall(r"(\w+) = '(\w+)'", lua_table("lua/evolve/highlights.lua", "LINKS"))
    assert re.findall(r"\*hl-(\w+)\*\s+(\w+)", HELP) == links


def test_every_help_topic_that_is_named_exists():
    code = "".join(file.read_text() for file in PLUGIN.rglob("*.lua"))
    named = re.findall(r":help ([\w-]+)", code) + re.findall(r"\|(:?[Ee]volve\S*)\|", HELP)
    assert named
    assert set(named) <= set(TAGS)


def test_the_tags_file_is_current():
    """It is committed, so that help works for a plugin that no manager has installed."""
    listed = [row.split("\t")[0] for row in source("doc/tags").splitlines()]
    assert listed == sorted(TAGS), "In Neovim, run :helptags editors/neovim/doc"
