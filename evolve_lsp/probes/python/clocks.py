"""The real clocks. The tests may freeze time, by replacing its functions in every loaded module."""

import sys
from functools import partial
from resource import RUSAGE_SELF, getrusage, struct_rusage
from time import perf_counter

real_time = partial(perf_counter)
usage = partial(getrusage, RUSAGE_SELF)


def without_preemption(seconds: float, before: struct_rusage) -> float:
    """Leaves out of the seconds since `before` what other processes took, unless this one waited.

    Only Linux counts every wait as a voluntary switch.
    """
    after = usage()
    is_preempted, has_waited = after.ru_nivcsw > before.ru_nivcsw, after.ru_nvcsw > before.ru_nvcsw
    if has_waited or not is_preempted or sys.platform != "linux":
        return seconds
    return min(seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
