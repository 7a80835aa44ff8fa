"""Sets up public projects with their own tools, and makes a `check` with no flags in each.

python -m benchmarks.first_runs [NAME ...]
"""

import ast
import json
import random
import re
import subprocess
import sys
import tarfile
import time
import venv
from pathlib import Path
from typing import NamedTuple

from benchmarks.machine import COMMAND, TOOLS, clean_environment
from benchmarks.sdists import pip, unpack
from evolve_lsp.core.scratch import empty
from evolve_lsp.core.snapshot import Snapshot
from evolve_lsp.core.target import Target
from evolve_lsp.syntax.bounds import is_test_path, may_change_file
from evolve_lsp.syntax.outline import Outline


class Project(NamedTuple):
    name: str
    version: str
    set_up: str

    @property
    def is_node(self) -> bool:
        return self.set_up.startswith("npm")


_VENV, _NPM = "python -m venv .venv && .venv/bin/pip install", "npm install"
PROJECTS = (
    Project("cattrs", "26.2.1", "uv sync --all-groups --all-extras"),
    Project("python-ulid", "4.2.0", "uv sync --upgrade"),
    Project("stamina", "26.2.0", "uv sync --upgrade --python 3.11"),
    Project("cleo", "2.2.1", "poetry install"),
    Project("aiohappyeyeballs", "2.7.1", "poetry install"),
    Project("dep-logic", "0.8.1", f"{_VENV} -e . pytest"),
    Project("uritools", "7.0.3", "tox run -e py --notest"),
    Project("django-filter", "26.2", f"{_VENV} -r requirements/test.txt"),
    Project("pandas-market-calendars", "5.5.0", f"{_VENV} -e . pytest"),
    Project("python-dotenv", "1.2.5", f"{_VENV} -r requirements.txt -e ."),
    Project("pathvalidate", "3.3.1", f"{_VENV} -e '.[test]'"),
    Project("fast-uri", "4.2.4", _NPM),
    Project("secure-json-parse", "4.1.1", _NPM),
    Project("find-my-way", "9.11.0", _NPM),
    Project("toposort", "2.0.2", _NPM),
)
_MANAGERS = ("uv", "poetry", "tox")
_COMMIT = "git init -q && git add -A && git -c user.name=a -c user.email=a@a.invalid commit -qm All"
_SECONDS = 900


def installed(manager: str) -> Path:
    """Returns the folder of a manager's program. Each has its own, since their needs conflict."""
    programs = TOOLS / f"manager-{manager}" / "bin"
    if not (programs / manager).exists():
        venv.create(programs.parent, symlinks=True)
        pip("--python", programs / "python", "install", manager)
    return programs


def fetch(project: Project, folder: Path) -> Path:
    if not project.is_node:
        return unpack(project.name, project.version, folder)
    packing = ["npm", "pack", "--silent", f"{project.name}@{project.version}"]
    with tarfile.open(
        folder / subprocess.check_output(packing, cwd=folder, text=True).strip()
    ) as tar:
        tar.extractall(folder, filter="data")
    return (folder / "package").rename(folder / project.name)


def drawn(root: Path, suffix: str) -> Target:
    """Draws a function of five lines or more, if possible one that a test names and that loops."""
    texts = {path: (root / path).read_bytes() for path in Snapshot(root).source_files((suffix,))}
    tests = b"\n".join(text for path, text in texts.items() if is_test_path(path))
    own = (path for path in texts if may_change_file(path) and not re.match("docs?/|exa", path))
    found = [target for path in own for target in Outline(path, texts[path]).targets()]
    found = [each for each in found if each.kind != "class" and each.lines[1] - each.lines[0] >= 4]
    random.Random(0).shuffle(found)

    def fitness(target: Target) -> tuple[bool, bool]:
        name = re.escape(target.name.rpartition(".")[2]).encode()
        code = texts[target.path][target.start : target.end]
        return bool(re.search(rb"\b%b\(" % name, tests)), bool(re.search(rb"\b(for|while)\b", code))

    return max(found, key=fitness)


def with_unused_variable(file: Path, target: Target) -> bytes:
    text = file.read_bytes()
    if file.suffix != ".py":
        at = text.index(b"{\n", target.start) + 2
        return text[:at] + b"  const unused = null;\n" + text[at:]
    nodes = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.stmt))
    last = max(
        (
            node
            for node in nodes
            if node.end_lineno == target.lines[1] and node.lineno >= target.lines[0]
        ),
        key=lambda node: (not hasattr(node, "decorator_list"), -node.col_offset),
    )
    lines = text.splitlines(keepends=True)
    lines.insert(last.lineno - 1, b" " * last.col_offset + b"_unused = None\n")
    return b"".join(lines)


def first_run(project: Project) -> bool:
    """Prints the outcome, and returns whether it is a verdict. The project stays on disk."""
    empty(folder := TOOLS / "first-runs" / project.name)
    root, env = fetch(project, folder), clean_environment(folder)
    env["PATH"] += "".join(f":{installed(name)}" for name in _MANAGERS if name in project.set_up)
    target = drawn(root, ".js" if project.is_node else ".py")
    (rewrite := folder / f"new{Path(target.path).suffix}").write_bytes(
        with_unused_variable(root / target.path, target)
    )
    command = f"{_COMMIT} && git tag v{project.version} && {project.set_up}"
    done = subprocess.run(command, shell=True, cwd=root, env=env, capture_output=True, text=True)
    if done.returncode:
        print(f"{project.name}: `{project.set_up}` failed\n{done.stderr[-800:]}", flush=True)
        return False
    argv = [
        "timeout",
        str(_SECONDS),
        str(COMMAND),
        "check",
        target.label,
        "--candidate",
        str(rewrite),
    ]
    started = time.monotonic()
    done = subprocess.run([*argv, "--json"], cwd=root, env=env, capture_output=True, text=True)
    result = json.loads(done.stdout or "{}")
    outcome = result.get("verdict") or result.get("error") or f"no answer\n{done.stderr[-800:]}"
    print(f"{project.name}: {target.label}, {time.monotonic() - started:.0f} s: {outcome}")
    for line in (result.get("reason"), *result.get("evidence", ())[:2], *result.get("notes", ())):
        print(f"    {line}\n" * bool(line), end="", flush=True)
    return "verdict" in result


def main(names: list[str]) -> None:
    reached = [first_run(each) for each in PROJECTS if each.name in names or not names]
    print(f"{sum(reached)} of {len(reached)} reached a verdict")


if __name__ == "__main__":
    main(sys.argv[1:])
