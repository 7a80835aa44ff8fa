"""Whole runs on projects with secrets and private data, and everything that they put out."""

import gzip
import json
import re
import shlex
import sys

import pytest

from tests.support import (
    FAST,
    FLAGS,
    SLOW,
    evolve,
    evolve_json,
    git,
    interviews,
    make_project,
    task_folders,
    write,
)
from tests.support.mcp_client import agent_in

PASSWORD = "Jxqvz7-madeup-Wkpfy3"
KEY = "ghp_" + "MadeUp0000" * 4

# Keeps its prompts, and gives the replies in turn. In those, MASK is the first that it was shown.
MODEL = """\
import json, pathlib, re, sys
folder, prompt = pathlib.Path(sys.argv[1]), sys.stdin.read()
with open(folder / "prompts", "a") as log:
    log.write(prompt)
replies = json.loads((folder / "replies").read_text())
if "Your starting point" in prompt and replies:
    (folder / "replies").write_text(json.dumps(replies[1:]))
    mask = re.search(r'"(<masked:\\d+>)"', prompt)
    code = replies[0].replace("MASK", mask[1] if mask else "")
    print(f"Summary: Try this\\n```\\n{code}```")
else:
    print("I have nothing to add.")
"""


def run(root, target, replies, *flags, env=None):
    """Returns the run as JSON, and all that it sent or printed."""
    folder = write(root.parent / "model", {"model.py": MODEL, "replies": json.dumps(replies)})
    model = "command:" + shlex.join([sys.executable, str(folder / "model.py"), str(folder)])
    flags = ("--model", model, "--iterations", len(replies), "--jobs", 1, *flags)
    done = evolve(root, "run", target, *flags, "--json", env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stdout + done.stderr + (folder / "prompts").read_text()


def reports(root):
    """From processes that have none of the run's variables."""
    return [evolve(root, "report", *flags).stdout for flags in ([], ["--markdown"])]


def stored(root):
    files = (root / ".evolve-output").rglob("*")
    return "".join(file.read_bytes().decode("latin-1") for file in files if file.is_file())


def traces(words, text):
    """The stretches of four letters from these words, forwards or backwards, that the text has."""
    parts = {word[at : at + 4].lower() for word in words for at in range(len(word) - 3)}
    text = text.lower()
    return {part for part in parts if part in text or part[::-1] in text}


def with_key(code, key):
    return code.replace("(items):\n", f'(items):\n    assert items != "{key}"\n')


@pytest.mark.evidence
async def test_a_target_with_a_key_is_evolved_and_keeps_it(tmp_path):
    # Nothing but the variable says that the password is one.
    files = {
        "lib.py": with_key(SLOW, KEY).replace("    result = []", f"    result = []  # {PASSWORD}")
    }
    root = make_project(tmp_path / "app", files)
    replies = [with_key(FAST, "<Masked>"), with_key(FAST, "MASK")]
    flags = (*FLAGS, "--allow-change")
    result, said = run(root, "lib.py::unique", replies, *flags, env={"DB_PASSWORD": PASSWORD})
    assert [one["reason"] for one in result["iterations"]] == ["invalid", None]
    async with agent_in(root) as agent:
        diff = await agent.call("diff")
        page = (await agent.call("context", target="lib.py::unique"))["context"]
        mask = re.search(r"<masked:\d+>", page)[0]
        echo = await agent.call("check", target="lib.py::unique", candidate=with_key(FAST, mask))
    assert diff["masked"] and (echo["verdict"], echo["reason"]) == ("rejected", "invalid")
    said = "".join([said, json.dumps(diff), page, *reports(root)])
    assert "MadeUp" not in said and not traces(["Jxqvz7", "Wkpfy3"], said)
    (tmp_path / "patch").write_text(evolve(root, "diff").stdout)
    git(root, "apply", "--check", str(tmp_path / "patch"))
    evolve_json(root, "apply")
    assert (root / "lib.py").read_text() == with_key(FAST, KEY)


TAGGED = SLOW.replace("(items)", "(items, tag)").replace("return result", "return result, tag")
TAGGED_FAST = "def unique(items, tag):\n    return list(dict.fromkeys(items)), tag\n"
PASSES_A_PASSWORD = """\
import os
from lib import unique

tag = os.environ["DB_PASSWORD"]
assert unique([3, 1, 3, 2], tag) == ([3, 1, 2], tag)
"""
TIMED = ("--test", "python check.py", "--python", sys.executable)


@pytest.mark.evidence
def test_a_password_that_a_test_passes_is_shown_in_no_form(tmp_path):
    root = write(tmp_path / "app", {"lib.py": TAGGED, "check.py": PASSES_A_PASSWORD})
    wrong = TAGGED_FAST.replace(", tag\n", ", tag[:19] + tag[19:].upper()[:0]\n")
    env = {"DB_PASSWORD": PASSWORD}
    result, said = run(root, "lib.py::unique", [wrong, TAGGED_FAST], *TIMED, env=env)
    assert "<masked str of 20>" in result["iterations"][0]["note"]
    page, description = reports(root)
    assert not traces(["Jxqvz7", "Wkpfy3"], said + page + description + stored(root))
    assert re.search(r"unique\(items=<list of [\d,]+>, tag=<str of [\d,]+>\)", description)


SIGNS = """\
import os

def unique(items):
    key = os.environ["DB_PASSWORD"]
    return [key, key[::-1] if len(items) > 1 else "", *dict.fromkeys(items)]
"""


@pytest.mark.evidence
def test_a_differing_part_that_is_made_of_a_password_beside_it_is_not_shown(tmp_path):
    check = "from lib import unique\nassert unique([3])[2:] == [3]\n"
    root = write(tmp_path / "app", {"lib.py": SIGNS, "check.py": check})
    wrong = SIGNS.partition("\n\n")[2].replace("> 1", "> 2")
    result, said = run(root, "lib.py::unique", [wrong], *TIMED, env={"DB_PASSWORD": PASSWORD})
    assert "`result[1]` is" in result["iterations"][0]["note"]
    assert not traces(["Jxqvz7", "7zvqxJ", "3yfpkW"], said + stored(root))


COMPARES = """\
import os
from keys import is_admin

def unique(items, token):
    if is_admin(token) or token == os.environ["DB_PASSWORD"]:
        return items
    return list(dict.fromkeys(items))
"""


@pytest.mark.evidence
def test_a_secret_that_the_search_learns_from_the_running_code_is_not_shown(tmp_path):
    check = "from lib import unique\nassert unique([3, 3], 'guest') == [3]\n"
    keys = (
        f"ADMIN_PASSWORD = 'Qwvzkx-madeup'\nAPI_KEY = {KEY!r}\n"
        "def is_admin(token):\n    return token in (API_KEY[::-1], ADMIN_PASSWORD)\n"
    )
    root = write(tmp_path / "app", {"lib.py": COMPARES, "keys.py": keys, "check.py": check})
    wrong = COMPARES.partition("\n\n")[2].replace("return items", "return items[:1]")
    result, said = run(root, "lib.py::unique", [wrong], *TIMED, env={"DB_PASSWORD": PASSWORD})
    assert result["iterations"][0]["reason"] == "behaviour"
    assert not traces(["MadeUp0000", "0000pUedaM", "Jxqvz7", "Qwvzkx"], said + stored(root))


READS_A_FIXTURE = """\
import gzip, json
from lib import unique

rows = json.loads(gzip.open("data/people.json.gz").read())
assert unique(rows + rows) == rows, unique(rows + rows)
"""
PEOPLE = [["Ottoline Vexqua", 738291], ["Zbyszko Quimbly", 640577]]


def with_a_fixture(root, check):

    data = gzip.compress(json.dumps(PEOPLE).encode())
    files = {"check.py": check, ".gitignore": "data/", "data/people.json.gz": data}
    git(make_project(root, files), "init", "-q")
    return root


@pytest.mark.evidence
def test_records_of_an_ignored_fixture_stay_out_of_inputs_and_output(tmp_path):
    root = with_a_fixture(tmp_path / "app", READS_A_FIXTURE)
    wrong = "def unique(items):\n    return list(items)\n"
    words = ["Ottol", "Vexqua", "Zbyszko", "Quimbly"]
    subtle = SLOW.replace("result:", "result and len(str(item)) < 25:")
    result, said = run(root, "lib.py::unique", [subtle], *FLAGS)
    assert re.search(r"unique\(.*<masked str of \d+>", result["iterations"][0]["note"])
    assert "data/people.json.gz" in result["warnings"][-1]
    write(root, {"lib.py": wrong})
    failed = evolve(root, "run", "lib.py::unique", *FLAGS, "--model", "rules").stderr
    assert "AssertionError: [['<masked>', <masked>]" in failed
    said += failed + stored(root)
    assert not traces(words, said) and not re.search("73829|64057", said)
    included = evolve(
        root, "run", "lib.py::unique", *FLAGS, "--model", "rules", "--include", "data"
    )
    assert "Ottoline Vexqua" in included.stderr


@pytest.mark.parametrize(
    ("place", "flags"),
    [
        ("{root}/../data/people.json", ("--readable", "../data")),
        ("{root}/../data/people.json.gz", ("--sandbox", "off")),
        ("data/coverage/people.json", ()),
        ("{root}/data/people.json", ("--sandbox", "off")),
        ("{root}/customers/people.json", ("--sandbox", "off", "--exclude", "customers")),
    ],
)
@pytest.mark.evidence
def test_private_records_stay_out_wherever_they_are_read(tmp_path, place, flags):
    root, data = tmp_path / "repository/app", json.dumps(PEOPLE).encode()
    is_packed = place.endswith(".gz")
    opening = f"{'gzip.open' if is_packed else 'open'}({place.format(root=root)!r})"
    check = READS_A_FIXTURE.replace('gzip.open("data/people.json.gz")', opening)
    files = {
        "check.py": check,
        "pyproject.toml": "",
        "lib.py": "def unique(items):\n    return items",
    }
    make_project(root, files)
    write(root, {place.format(root=root): gzip.compress(data) if is_packed else data})
    git(write(root.parent, {".gitignore": "data/"}), "init", "-q")
    failed = evolve(root, "run", "lib.py::unique", *FLAGS, "--model", "rules", *flags).stderr
    assert "AssertionError: [['<masked>', <masked>]" in failed and "people.json" in failed
    assert not traces(["Ottol", "Vexqua", "Zbyszko", "Quimbly"], failed + stored(root))


def test_an_ignored_file_that_no_test_reads_hides_nothing(tmp_path):
    root = with_a_fixture(tmp_path / "app", "from lib import unique\nassert 0, str(7**8)")
    failed = evolve(root, "run", "lib.py::unique", *FLAGS, "--model", "rules").stderr
    assert "AssertionError: 5764801" in failed


def test_a_secret_of_a_dotenv_file_is_masked_in_the_sentence_of_ask(tmp_path):
    root = make_project(tmp_path / "app", {".env": f"SMTP_PASSWORD={PASSWORD}\n"})
    model = f"command:tee {tmp_path / 'prompt'}"
    evolve(
        root, "ask", f"frobnicate the thing with {PASSWORD} somehow", "--dry-run", "--model", model
    )
    assert "the thing with <masked> somehow" in (tmp_path / "prompt").read_text()


def test_a_task_evaluators_feedback_keeps_its_figures_but_no_ignored_record(tmp_path):
    evaluator = task_folders.CLAUDE["evaluate.py"].replace(
        "it gave {value:g}", "it gave {value * 1.125:g} for {open('people.csv').read()}"
    )
    files = {"evaluate.py": evaluator, ".gitignore": "*.csv", "people.csv": "Ottoline,738291"}
    root = write(tmp_path / "app", task_folders.CLAUDE | files)
    _, said = run(root, ".", [task_folders.program("return 2")], "--python", sys.executable)
    assert "it gave 1.125 for <masked>,<masked>" in said
    assert not re.search("Ottoline|738291", said + stored(root))


def test_init_is_shown_no_ignored_value_and_writes_no_mask(tmp_path):
    answer = {"topic": "wish", "question": "What?", "answer": "Guess as in rates.py"}
    files = {
        interviews.NOTES: json.dumps({"exchanges": [answer]}),
        ".gitignore": "rates.py",
        "rates.py": "RATE = 738291\n",
    }
    masked_program = interviews.PROGRAM.replace("return 1", "return len('<masked int>')")
    write(
        tmp_path, {"reply": interviews.marks(1, 1, 1, 1) + "\n" + interviews.task(masked_program)}
    )
    root = write(tmp_path / "app", files)
    evolve(root, "init", *interviews.PYTHON, "--model", "command:cat >> ../prompts; cat ../reply")
    prompts = (tmp_path / "prompts").read_text()
    assert "RATE = <masked int>" in prompts and "738291" not in prompts
    assert "EVOLVE-BLOCK-START" in prompts
    assert not any("<masked" in file.read_text() for file in root.glob("*.py"))


def test_what_a_test_prints_beside_a_secret_is_masked_too(tmp_path):
    check = (
        'import os\nword = os.environ["DB_PASSWORD"]\nassert word[::2] == word, (word, word[::2])'
    )
    root = make_project(tmp_path, {"check.py": check})
    words = ("run", "lib.py::unique", *FLAGS, "--model", "rules")
    failed = evolve(root, *words, env={"DB_PASSWORD": PASSWORD}).stderr
    assert "AssertionError: ('<masked>', '<masked>')" in failed
