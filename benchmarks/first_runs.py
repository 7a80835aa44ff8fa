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
    documented_in: str
    """The file in the archive that gives the set-up command."""
    suffix: str = ".py"
    """The suffix of the source files that a function is drawn from."""


_VENV, _NPM = "python -m venv .venv && .venv/bin/pip install", "npm install"
_WORKFLOWS = ".github/workflows"
PROJECTS = (
    Project("environs", "15.2.0", "uv sync", "CONTRIBUTING.md"),
    Project("aiolimiter", "1.3.0", "uv sync", "README.md"),
    Project("dirty-equals", "0.11", "uv sync --frozen --all-groups", "Makefile"),
    Project("graphql-relay", "3.2.0", "poetry install", "README.md"),
    Project("diff-cover", "9.2.0", "poetry install", "README.rst"),
    Project("django-tables2", "3.0.1", "tox -e py311-5.2 --notest", "CONTRIBUTING.md"),
    Project("django-environ", "0.14.0", "tox -e py311-django52 --notest", "tox.ini"),
    Project("webargs", "8.7.1", f"{_VENV} -e '.[dev]'", "CONTRIBUTING.rst"),
    Project(
        "annotated-types",
        "0.8.0",
        f"{_VENV} -r requirements/all.txt && .venv/bin/pip install .",
        f"{_WORKFLOWS}/ci.yml",
    ),
    Project("empyrical-reloaded", "0.7.1", f"{_VENV} -e '.[test]'", f"{_WORKFLOWS}/ci_tests.yml"),
    Project("rfdc", "1.4.1", _NPM, f"{_WORKFLOWS}/ci.yml", ".js"),
    Project("fast-json-stringify", "7.3.6", _NPM, "package.json", ".js"),
    Project("@fastify/deepmerge", "4.0.0", _NPM, "package.json", ".js"),
    Project("comment-parser", "1.5.0", _NPM, "package.json", ".ts"),
    Project("wonka", "6.3.6", "pnpm install", "CONTRIBUTING.md", ".ts"),
)
_MANAGERS = ("uv", "poetry", "tox", "pnpm")
_BODY_START = re.compile(rb"(\)(: [^\n]+)?|=>) \{\n")
_COMMIT = "git init -q && git add -A && git -c user.name=a -c user.email=a@a.invalid commit -qm All"
_SECONDS = 900


def installed(manager: str) -> Path:
    """Returns the folder of a manager's program. Each has its own, since their needs conflict."""
    programs = TOOLS / f"manager-{manager}" / "bin"
    if (programs / manager).exists():
        return programs
    if manager == "pnpm":  # Version 10 still runs on Node.js 20.
        installing = ["npm", "install", "--silent", "--global", "--prefix", str(programs.parent)]
        subprocess.run([*installing, "pnpm@10"], check=True)
    else:
        venv.create(programs.parent, symlinks=True)
        pip("--python", programs / "python", "install", manager)
    return programs


def fetch(project: Project, folder: Path) -> Path:
    if project.suffix == ".py":
        return unpack(project.name, project.version, folder)
    packing = ["npm", "pack", "--silent", f"{project.name}@{project.version}"]
    with tarfile.open(
        folder / subprocess.check_output(packing, cwd=folder, text=True).strip()
    ) as tar:
        tar.extractall(folder, filter="data")
    return (folder / "package").rename(folder / folder.name)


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
        at = next(_BODY_START.finditer(text, target.start, target.end)).end()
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
    empty(folder := TOOLS / "first-runs" / Path(project.name).name)
    root, env = fetch(project, folder), clean_environment(folder)
    env["PATH"] += "".join(f":{installed(name)}" for name in _MANAGERS if name in project.set_up)
    target = drawn(root, project.suffix)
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
