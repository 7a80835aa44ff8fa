"""The probe's modules depend on each other in one direction, and a worker loads few others."""

import ast
import asyncio
import graphlib
import subprocess
import sys
from importlib.util import resolve_name

from evolve_lsp.core.process import PROBES
from evolve_lsp.toolchains.probe_installation import install_probe

MAY_IMPORT = {
    "protocol": set(),
    "kernel": set(),
    "isolation": {"kernel"},
    "values": {"protocol"},
    "inputs": {"values", "protocol"},
    "python": {"values", "isolation", "protocol"},
    "driver": {"inputs", "values", "isolation", "protocol"},
    "tasks": {"supervise"},
}


def import_graph():
    """Counts imports inside functions, and those made only for type checking."""
    files = {
        ".".join(file.relative_to(PROBES.parent).with_suffix("").parts): file
        for file in PROBES.rglob("*.py")
    }
    modules = {name.removesuffix(".__init__") for name in files}
    graph = {}
    for name, file in files.items():
        found = graph[name.removesuffix(".__init__")] = set()
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                found |= {n if (n := f"{base}.{a.name}") in modules else base for a in node.names}
    return graph


def test_no_modules_import_each_other_in_a_circle():
    graph = import_graph()
    assert "probes.python.serving" in graph["probes.python.recorder"]
    graphlib.TopologicalSorter(graph).prepare()  # Raises `CycleError`, which names the circle.


def test_each_package_imports_only_those_below_it():
    for module, imported in import_graph().items():
        for package in module.split(".")[1:2]:
            used = {each.split(".")[1] for each in imported} - {package}
            assert used <= MAY_IMPORT.get(package, set()), module


def test_an_installed_worker_starts_without_slow_modules(tmp_path):
    asyncio.run(install_probe(sys.executable, tmp_path))
    code = (
        f"import sys; sys.path.append({str(tmp_path)!r}); "
        "from evolve_probe.python import main, stopwatch, stub; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-I", "-S", "-c", code], text=True).split()
    assert "evolve_probe.python.worker" in loaded
    assert not {"typing", "inspect", "dataclasses", "contextlib", "ast", "json"} & set(loaded)
