"""The course of a run that every compiled language must get right."""

from tests.support import evolve, user_files
from tests.toolchains.support import outcomes, run_with

_FIX_WHAT_FAILS = ("diff=0", "crossover=0", "full=0.000001", "fix=1000", "novelty=1")


def wrong_broken_right(root, target, rewrites, complaint, *flags, env=None):
    """`rewrites` are a wrong one, one of which the compiler says `complaint`, and a right one."""
    before = user_files(root)
    run, model = run_with(root, target, rewrites, *flags, search=_FIX_WHAT_FAILS, env=env)
    assert outcomes(run) == ["tests", "invalid", "kept"], run["iterations"]
    fix = run["iterations"][2]
    assert (fix["operator"], fix["parent"]) == ("fix", 2)
    assert complaint in model.prompt(2)
    assert run["best"]["iteration"] == 3
    assert run["best"]["speedup"]["low"] > 1.5
    assert user_files(root) == before

    applied = evolve(root, "apply", run["run"], env=env)
    assert applied.returncode == 0, applied.stderr
    path, after = target.partition(":")[0], user_files(root)
    assert rewrites[2].encode() in after.pop(path)
    assert after == {name: data for name, data in before.items() if name != path}
    return run
