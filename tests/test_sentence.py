import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolve_lsp.core.errors import BadInput
from evolve_lsp.service.sentence.reading import read
from evolve_lsp.service.sentence.text import joined
from evolve_lsp.service.sentence.workspace import Workspace
from tests.support import write

BLOCK = "# EVOLVE-BLOCK-START\nx = 1\n# EVOLVE-BLOCK-END\n"
FILES = {
    "pyproject.toml": "",
    "src/a.ts": "export function parse(s: string) { return s }\nfunction emit() {}\n",
    "src/cache.py": "class Cache:\n    def lookup(self): ...\n    def store(self): ...\n",
    "src/index.py": "class Index:\n    def lookup(self): ...\n",
    "src/pipeline.py": "def dedupe(x):\n    return x\n\n\ndef process_items(x):\n    return x\n",
    "src/jobs.py": "def run(): ...\ndef test(): ...\ndef reduce(): ...\ndef score(): ...\n",
    "my lib/big sums.py": "def total(): ...\ndef mean(): ...\n",
    "calc/sum.go": "package calc\n\nfunc Sum() int { return 0 }\n",
    "prompt.md": BLOCK,
    "tasks/packing/initial.py": BLOCK,
    "tasks/packing/evaluate.py": "",
    "tasks/packing/config.json": "{}",
    "score.py": "",
}
ROWS = Path(__file__).with_name("sentences.txt").read_text().splitlines()[1:]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return Workspace(write(tmp_path_factory.mktemp("workspace"), FILES))


@pytest.mark.parametrize(("sentence", "meaning"), list(zip(ROWS[::2], ROWS[1::2], strict=True)))
def test_usual_phrasings(workspace, sentence, meaning):
    reading = read(sentence, workspace)
    understood = {"target": reading.found.target, **reading.settings}
    if reading.unplaced:
        understood["unplaced"] = list(reading.unplaced)
    assert understood == json.loads(meaning)
