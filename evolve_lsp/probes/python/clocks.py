"""The real clocks. The tests may freeze time, by replacing its functions in every loaded module."""

from functools import partial
from time import perf_counter

real_time = partial(perf_counter)
