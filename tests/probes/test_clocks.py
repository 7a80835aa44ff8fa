import sys
from types import SimpleNamespace

import pytest

from evolve_lsp.probes.python import clocks


def used(seconds, waits=0, preemptions=0):
    return SimpleNamespace(ru_utime=seconds, ru_stime=0.0, ru_nvcsw=waits, ru_nivcsw=preemptions)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells waits from preemptions")
@pytest.mark.parametrize(
    ("after", "seconds"),
    [(used(3, preemptions=2), 2), (used(3, waits=1, preemptions=2), 5), (used(3), 5)],
)
def test_only_what_other_processes_took_is_left_out(monkeypatch, after, seconds):
    monkeypatch.setattr(clocks, "usage", lambda: after)
    assert clocks.without_preemption(5, used(1)) == seconds
