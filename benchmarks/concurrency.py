"""Twenty iterations on the demo, with a loopback stand-in that takes 5 s for every reply.

python -m benchmarks.concurrency

Every rewrite is new and right, so each one meets every check and is measured: the slowest case.
"""

import itertools
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.overhead import EXAMPLE, TARGET
from benchmarks.real_cases import COMMAND, interpreter_in
from tests.stand_in import StandIn, fenced, prompt_in

_REPLY_SECONDS = 5
_ITERATIONS = 20
_REPEATS = 3
_GENERATOR = """\
from billing.models import Invoice, Payment

def make_inputs(rng, size):
    invoices = [Invoice(f"i{n}", f"c{rng.randrange(size)}", rng.randrange(999)) for n in range(size)]
    payments = [Payment(f"i{rng.randrange(size)}", rng.randrange(400)) for _ in range(size)]
    return (invoices, payments, [f"i{n}" for n in range(0, size, 9)]), {}
"""
_REWRITE = """\
def due_reminders(
    invoices: list[Invoice], payments: list[Payment], disputed: list[str]
) -> list[Reminder]:
    paid, skipped, reminders = {}, set(disputed), {}
    for payment in payments:
        paid[payment.invoice_number] = paid.get(payment.invoice_number, 0) + payment.amount
    for invoice in invoices:
        if invoice.number not in skipped and invoice.customer not in reminders:
            outstanding = invoice.amount - paid.get(invoice.number, 0)
            if outstanding >= MINIMUM_DEBT:
                reminders[invoice.customer] = Reminder(invoice.customer, invoice.number, outstanding)
    version = "%d"
    return list(reminders.values())
"""
_versions = itertools.count()


def _answer(request: dict[str, Any]) -> str:
    time.sleep(_REPLY_SECONDS)
    prompt = prompt_in(request)
    if "make_inputs" in prompt:
        return fenced(_GENERATOR)
    if "# Your starting point" in prompt:
        return fenced(_REWRITE % next(_versions))
    return "1. Index the payments once, before the loop."


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = shutil.copytree(EXAMPLE, Path(folder, "billing"))
        python = interpreter_in(Path(folder, "environment"))
        argv = [COMMAND, "run", TARGET, "--fresh", "--json", "--python", python]
        argv += ["--model", "anthropic:sonnet", "--iterations", str(_ITERATIONS)]
        for _ in range(_REPEATS):
            with StandIn(_answer) as api:
                started = time.perf_counter()
                done = subprocess.run(argv, cwd=root, env=os.environ | api.env, capture_output=True)
                seconds = time.perf_counter() - started
            result = json.loads(done.stdout)
            kept = sum(one["outcome"] == "kept" for one in result["iterations"])
            assert result["best"], done.stderr.decode()
            print(f"{seconds:.1f} s for {len(api.requests)} calls; {kept} of {_ITERATIONS} kept")


if __name__ == "__main__":
    main()
