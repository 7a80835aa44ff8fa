"""How the set-up of a run grows with the repository, and what a second run saves.

python -m benchmarks.preflight

The repository is the demo, among generated Python modules that are all committed.
"""

import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.machine import COMMAND, clean_environment
from benchmarks.overhead import EXAMPLE, TARGET
from benchmarks.real_cases import interpreter_in

_SIZES = (0, 5_000, 10_000, 20_000)
_REPEATS = 3
_PER_FOLDER = 50
_FUNCTION = """
def total_%d(rows):
    result = 0
    for row in rows:
        result += row.amount
    return result
"""


def _repository(folder: Path, files: int) -> Path:
    root = Path(shutil.copytree(EXAMPLE, folder / "billing"))
    for number in range(files):
        file = root / f"others/part_{number // _PER_FOLDER}/module_{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(_FUNCTION % (number + at) for at in range(20)))
    author = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
    for words in (("init",), ("add", "."), (*author, "-c", "gc.auto=0", "commit", "-m", "All")):
        subprocess.run(["git", *words], cwd=root, capture_output=True, check=True)
    return root


def _until_baseline(root: Path, python: Path, home: Path) -> float:
    argv = [str(COMMAND), "run", TARGET, "--fresh", "--model", "rules", "--iterations", "1"]
    argv += ["--python", str(python)]
    started, env = time.perf_counter(), clean_environment(home)
    with subprocess.Popen(argv, cwd=root, env=env, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout
        ends = [time.perf_counter() for line in run.stdout if line.startswith("Baseline")]
    assert run.returncode == 0
    return ends[0] - started


def main() -> None:
    print(
        "| Other files | First run | Per 1,000 files | Second run | Ratio | For the files alone |"
    )
    with tempfile.TemporaryDirectory() as tools:
        python, bare = interpreter_in(Path(tools)), 0.0
        for files in _SIZES:
            with tempfile.TemporaryDirectory() as folder:
                root, rounds = _repository(Path(folder), files), []
                for _ in range(_REPEATS):
                    with tempfile.TemporaryDirectory() as home:
                        first = _until_baseline(root, python, Path(home))
                        with (root / "billing/models.py").open("a") as edited:
                            edited.write("# An edit between two runs.\n")
                        rounds.append((first, _until_baseline(root, python, Path(home))))
            first, second = map(statistics.median, zip(*rounds, strict=True))
            bare = bare or first
            each = f"{1000 * (first - bare) / files:.2f} s" if files else ""
            alone = f"{(second - bare) / (first - bare):.2f}" if files else ""
            cells = (
                f"{files:,}",
                f"{first:.1f} s",
                each,
                f"{second:.1f} s",
                f"{second / first:.2f}",
            )
            print(f"| {' | '.join((*cells, alone))} |", flush=True)


if __name__ == "__main__":
    main()
