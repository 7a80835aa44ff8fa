"""The two ends of each message agree with its one declaration."""

import json

import pytest

from evolve_lsp.app import targets
from evolve_lsp.probes.driver.javascript import json_lines
from evolve_lsp.probes.driver.python.process import PythonProcess
from evolve_lsp.probes.protocol import javascript, table, worker
from evolve_lsp.probes.python.worker import PythonWorker
from evolve_lsp.syntax.languages.javascript import instrument
from tests.probes import declarations
from tests.support import write

OPERATIONS = list(declarations.operations(worker.PythonWorkerInterface))


def test_nodes_declarations_are_those_of_the_protocol():
    lines = declarations.typescript().splitlines()
    assert "  time_slice(argument: SliceRequest): Promise<SliceTime>;" in lines
    assert {"  case: Row[];", "  resets?: string[];", "  error: string | null;"} <= set(lines)


def test_each_operation_has_one_argument_and_one_result():
    assert set(map(len, declarations.operations(worker.PythonWorkerInterface).values())) == {2}


def test_pythons_worker_answers_each_name_with_its_own_method():
    assert [name for name in vars(PythonWorker) if name[0] != "_"] == OPERATIONS


class Echo(PythonProcess):
    def __init__(self):
        self.sent = []

    def _send(self, request):
        self.sent.append(request)

    def _receive(self):
        return {"status": "ok", "result": "1"}


@pytest.mark.parametrize("name", OPERATIONS)
def test_the_driver_sends_each_operation_under_its_own_name(name):
    getattr(process := Echo(), name)(None)
    assert process.sent == [{"operation": name, "argument": None}]


def test_tables_and_sets_survive_json():
    atoms = [1, 2.5, float("-inf"), "é", b"\xff", None, json_lines.UNDEFINED, json_lines.HOLE, (1,)]
    rows = [("list", ("", "Rows"), None, atoms, None), ("bigint", None, None, [-(2**70)], None)]
    message = {"outcome": table.dumps(rows), "calls": [table.dumps(rows)], "sites": {3, 1}}
    assert json_lines.decode(json_lines.encode(message)) == message


def test_a_script_is_described_by_just_the_declared_facts(tmp_path):
    text = "export function twice(n, by = 2) {\n  return n * by;\n}\n"
    write(tmp_path, {"package.json": "{}", "lib.js": text})
    target = targets.find_target(*targets.snapshot_for("lib.js::twice", tmp_path))
    script = instrument.ScriptVersion(text.encode())
    facts = json.loads(json.dumps(instrument.described(target, script, script)))
    assert set(facts) == javascript.ScriptFacts.__required_keys__
    project = instrument.project_facts(target, text.encode(), {}, {})
    assert set(project) == javascript.ProjectFacts.__required_keys__
    assert set(facts["entry"]) == javascript.EntryFacts.__required_keys__
    assert set(facts["hints"]) == javascript.ScriptHints.__required_keys__
