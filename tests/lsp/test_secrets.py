"""An editor's messages are masked, and its edits are not."""

import json

import pytest

from tests import support
from tests.support.stand_in import fenced

KEY = "ghp_" + "MadeUp0000" * 4


@pytest.mark.evidence
def test_a_key_is_in_no_message_and_stays_in_the_buffer(connect, project):
    def with_key(code, key):
        return code.replace("(items):\n", f'(items):\n    assert items != "{key}"\n')

    support.write(project, {"lib.py": with_key(support.SLOW, KEY)})
    editor = connect(project, script=[fenced(with_key(support.FAST, "<masked:1>"))])
    buffer = editor.open(project / "lib.py")
    editor.event(editor.choose(buffer, "Evolve this function")["run"], "finished")
    said = json.dumps([editor.all("evolve/event"), editor.all("window/logMessage")])
    assert "<masked>" in said and "MadeUp" not in said
    assert editor.choose(buffer, "Apply best (score 0, with 1 assumption)") == {"applied": True}
    assert buffer.text == with_key(support.FAST, KEY)
