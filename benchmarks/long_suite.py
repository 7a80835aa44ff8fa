"""Log size and memory over 5,000 trials that each print about 200 KB, through the command line.

python -m benchmarks.long_suite
"""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.machine import COMMAND, resident
from evolve_lsp.core import limits, units

_TRIALS, _TASKS, _SAMPLES = 5_000, 100, 10
_TRIAL = """\
yes "step of $2: the agent thinks aloud, at length" | head -c 100000
yes "a library warns of something" | head -c 100000 >&2
echo
echo "{\\"score\\": $(( $(od -An -N1 -tu1 /dev/urandom) % 2 )), \\"notes\\": \\"astray in $2\\"}"
"""
_MODEL = """\
cat > /dev/null
printf 'Summary: other words\\n````\\n%s\\n````\\n' "$(od -An -N40 -tx2 /dev/urandom)"
"""


def _logged(root: Path) -> int:
    sizes = subprocess.run(["du", "-sk", *root.glob(".evolve-output/*/logs")], capture_output=True)
    return int(sizes.stdout.split()[0]) * limits.KB


def _trials(command: str, root: Path) -> int:
    status = subprocess.run([command, "status", "--json"], cwd=root, capture_output=True)
    return int((json.loads(status.stdout).get("suite") or {}).get("trials", 0))


def main() -> None:
    command = str(COMMAND)
    with tempfile.TemporaryDirectory() as folder:
        root, names = Path(folder), [f"task-{number}" for number in range(_TASKS)]
        (root / "SKILL.md").write_text("Be careful.\n")
        (root / "trial.sh").write_text(_TRIAL)
        (root / "model.sh").write_text(_MODEL)
        suite = f'tasks = {json.dumps(names)}\ntrial = "sh trial.sh {{candidate}} {{task}}"\n'
        (root / "suite.toml").write_text(suite)
        argv = [command, "run", "SKILL.md", "--suite", "suite.toml", "--iterations", "1000"]
        argv += ["--model", "command:sh model.sh", "--search", "plateau=0"]
        print("| Trials | Logs | Resident memory | Seconds |")
        began, shown, most = time.monotonic(), 0, 0
        with subprocess.Popen(argv, cwd=root, stdout=subprocess.DEVNULL) as run:
            while run.poll() is None and shown < _SAMPLES:
                time.sleep(3)
                trials = _trials(command, root)
                most = max(most, _logged(root) if trials else 0)
                if trials >= (shown + 1) * _TRIALS // _SAMPLES:
                    shown += 1
                    sizes = map(units.size, (_logged(root), resident(run.pid)))
                    cells = (f"{trials:,}", *sizes, f"{time.monotonic() - began:.0f}")
                    print(f"| {' | '.join(cells)} |", flush=True)
            run.terminate()
    print(f"The logs reached {units.size(most)}; their limit is {units.size(limits.LOG_BYTES)}.")


if __name__ == "__main__":
    main()
