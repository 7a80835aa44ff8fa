import pytest

from evolve_lsp.lsp.documents import file_of
from tests import support

FUNCTIONS = {
    "a.ts": "export const größe = (x: number) => {\n\treturn x;\n};\n",
    "a.go": "package a\n\nfunc größe(x int) int {\n\treturn x\n}\n",
    "a.rs": "#[inline]\nfn größe(x: u8) -> u8 {\n\treturn x;\n}\n",
    "A.java": "class A {\n\tint größe(int x) {\n\t\treturn x;\n\t}\n}\n",
    "a.cpp": "int größe(int x) {\n\treturn x;\n}\n",
}


def test_each_language_gets_the_action_and_others_get_none(connect, project):
    marked = "-- EVOLVE-BLOCK-START\nreturn x\n-- EVOLVE-BLOCK-END\n"
    support.write(project, {**FUNCTIONS, "a.lua": "function f(x) return x end", "b.lua": marked})
    editor = connect(project)
    titles = {
        name: editor.titles(editor.open(project / name), "return x")
        for name in (*FUNCTIONS, "a.lua", "b.lua")
    }
    assert titles == {
        **{name: ["Evolve this function"] for name in FUNCTIONS},
        "a.lua": [],
        "b.lua": ["Evolve this block"],
    }


def test_rules_alone_are_refused_at_once_for_another_language(connect, project):
    support.write(project, FUNCTIONS)
    done = support.evolve(project, "run", "a.go::größe")
    assert done.returncode == 2
    assert "ANTHROPIC_API_KEY" in done.stderr
    assert not (project / ".evolve-output").exists()


@pytest.mark.parametrize(
    "uri", ["file:///q%3A/my%20caf%C3%A9/a.py", "file:///Q:/my café/a.py", "FILE:/q:/my café/a.py"]
)
def test_a_drive_letter_names_one_file_however_it_is_written(uri):
    assert file_of(uri).as_posix() == "/q:/my café/a.py"
