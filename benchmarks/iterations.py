"""The time of an iteration on a task folder: beside the format's own tool, and late in a long run.

python -m benchmarks.iterations [peers] [long]

The model is a stand-in that answers at once, and the evaluator calls one function.

A time is the mean gap between two requests for a rewrite, over 100 iterations with one job. The
tools take turns. The peers' embeddings, recommendations, cascade and checkpoints are off.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import venv
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.instant_model import PROGRAM, InstantModel
from benchmarks.machine import COMMAND, TOOLS, clean_environment, resident
from benchmarks.sdists import pip
from evolve_lsp.core import units

_ITERATIONS, _LONG, _REPEATS = 100, 1000, 5
_PATIENCE = 200
_LOAD = """\
import importlib.util

def value_of(path):
    spec = importlib.util.spec_from_file_location("program", path)
    program = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(program)
    return float(program.value())
"""
_OPENEVOLVE = {
    "initial_program.py": PROGRAM % 0,
    "evaluator.py": _LOAD
    + '\ndef evaluate(path):\n    return {"combined_score": value_of(path)}\n',
    "config.yaml": """\
diff_based_evolution: false
checkpoint_interval: 10000
llm: {api_base: "MODEL_URL", api_key: unused, models: [{name: instant}]}
evaluator: {parallel_evaluations: 1, cascade_evaluation: false}
""",
}
_SHINKA = {
    "initial.py": PROGRAM % 0,
    "shinka.yaml": "evo: {patch_types: [full], patch_type_probs: [1.0]}\n",
    "evaluate.py": f"""\
import argparse, json, os
{_LOAD}
parser = argparse.ArgumentParser()
parser.add_argument("--program_path")
parser.add_argument("--results_dir")
given = parser.parse_args()
os.makedirs(given.results_dir, exist_ok=True)
metrics = {{"combined_score": value_of(given.program_path), "public": {{}}, "private": {{}}}}
for name, table in (("metrics", metrics), ("correct", {{"correct": True, "error": None}})):
    with open(f"{{given.results_dir}}/{{name}}.json", "w") as file:
        json.dump(table, file)
""",
}


@dataclass(frozen=True)
class Peer:
    name: str
    version: str
    files: Mapping[str, str]
    command: Callable[[str], list[str]]
    """For the model's address."""
    target: float
    rounds: int

    def install(self) -> Path:
        """Returns the folder of its commands."""
        folder = TOOLS / f"{self.name}-{self.version}"
        if not (folder / "installed").exists():
            venv.create(folder, symlinks=True, clear=True)
            pip("--python", folder / "bin/python", "install", f"{self.name}=={self.version}")
            (folder / "installed").touch()
        return folder / "bin"


def _openevolve(_: str) -> list[str]:
    files = ["initial_program.py", "evaluator.py", "--config", "config.yaml"]
    return ["openevolve-run", *files, "--iterations", str(_ITERATIONS + 1)]


def _shinka(url: str) -> list[str]:
    return [
        *("shinka_run", "--task-dir", ".", "--results_dir", "results", "--no-verbose"),
        *("--config-fname", "shinka.yaml", "--num_generations", str(_ITERATIONS + 2)),
        *("--max-evaluation-jobs", "1", "--max-proposal-jobs", "1"),
        *("--set", f'evo.llm_models=["local/instant@{url}"]', "--set", "evo.embedding_model=null"),
        *("--set", "evo.meta_rec_interval=null"),
    ]


_PEERS = (
    Peer("openevolve", "0.4.0", _OPENEVOLVE, _openevolve, 2, 9),
    Peer("shinka-evolve", "0.0.7", _SHINKA, _shinka, 0.25, 3),
)


def _task(folder: str, files: Mapping[str, str], url: str) -> Path:
    task = Path(folder, "task")
    task.mkdir()
    for name, text in files.items():
        (task / name).write_text(text.replace("MODEL_URL", url))
    return task


def _theirs(peer: Peer) -> float:
    commands = peer.install()
    with tempfile.TemporaryDirectory() as folder, InstantModel() as model:
        env = clean_environment(Path(folder)) | {"SHINKA_PRICING_MODE": "offline"}
        # Whatever it would ask of another host is refused by the stand-in.
        env |= {"https_proxy": model.url.removesuffix("/v1"), "no_proxy": "127.0.0.1"}
        env["PATH"] = f"{commands}{os.pathsep}{env['PATH']}"
        task = _task(folder, peer.files, model.url)
        argv = peer.command(model.url)
        subprocess.run(argv, cwd=task, env=env, capture_output=True, check=True, timeout=_PATIENCE)
    return model.seconds_each(1, _ITERATIONS)


def _with_fork_server(pid: int) -> list[int]:
    """The run, the supervisor that is its child, and the server that is the supervisor's."""
    chain = [pid]
    for _ in range(2):
        chain.append(int(subprocess.check_output(["pgrep", "-P", str(chain[-1])]).split()[0]))
    return chain


def _ours(
    files: Mapping[str, str], iterations: int, *flags: str
) -> tuple[InstantModel, dict[int, int]]:
    """With the resident memory at every hundredth iteration."""
    argv = [str(COMMAND), "run", ".", "--model", "openai:instant", "--jobs", "1", "--json", *flags]
    argv += ["--iterations", str(iterations + 1), "--max-cost", "1000000"]
    memory = {}
    model = InstantModel(lambda prompt: "# Your starting point" in prompt)
    with tempfile.TemporaryDirectory() as folder, model:
        env = clean_environment(Path(folder)) | {"OPENAI_BASE_URL": model.url}
        task = _task(folder, files, model.url)
        log = Path(folder, "progress.log")
        with (
            log.open("w") as progress,
            subprocess.Popen(
                argv, cwd=task, env=env, stdout=subprocess.PIPE, stderr=progress
            ) as run,
        ):

            def weigh(number: int) -> None:
                if number % 100 == 0:
                    memory[number] = sum(map(resident, _with_fork_server(run.pid)))

            model.on_rewrite = weigh if iterations > _ITERATIONS else model.on_rewrite
            printed = run.communicate()[0]
        assert run.returncode == 0, log.read_text()
    result = json.loads(printed)
    kept = sum(one["outcome"] == "kept" for one in result["iterations"])
    assert result["best"] and kept > iterations, result
    return model, memory


def _beside_peers() -> None:
    print("| Format | Its own tool | evolve-lsp | Ratio (rounds) | Target | With the sandbox |")
    for peer in _PEERS:
        rounds = []
        for _ in range(peer.rounds):
            flags = ("--python", str(peer.install() / "python"), "--sandbox")
            runs = [_ours(peer.files, _ITERATIONS, *flags, mode) for mode in ("off", "required")]
            rounds.append([_theirs(peer), *(run.seconds_each(1, _ITERATIONS) for run, _ in runs)])
        theirs, ours, sandboxed = (
            1000 * statistics.median(one) for one in zip(*rounds, strict=True)
        )
        ratios = [one[1] / one[0] for one in rounds]
        print(
            f"| {peer.name} {peer.version} | {theirs:.1f} ms | {ours:.1f} ms "
            f"| {ours / theirs:.2f} ({min(ratios):.2f} to {max(ratios):.2f}) "
            f"| {peer.target} | {sandboxed:.1f} ms ({sandboxed / theirs:.2f}) |",
            flush=True,
        )


def _long_runs() -> None:
    print("| Iterations 1-100 | 901-1,000 | Ratio (target 1.3) | Memory at 100 | At 1,000 |")
    for _ in range(_REPEATS):
        model, memory = _ours(_OPENEVOLVE, _LONG, "--sandbox", "off")
        early, late = (1000 * model.seconds_each(last - 99, last) for last in (100, _LONG))
        sizes = " | ".join(units.size(memory[at]) for at in (100, _LONG))
        print(f"| {early:.1f} ms | {late:.1f} ms | {late / early:.2f} | {sizes} |", flush=True)


def main() -> None:
    parts = {"peers": _beside_peers, "long": _long_runs}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
