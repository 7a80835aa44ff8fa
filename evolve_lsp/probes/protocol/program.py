"""What the samplers of a program's calls leave in the run's `program` folder.

Each sampled process has a folder there, whose name starts with its seat and a dash. That holds its
`TALLY`, and a file of `RecordedCall`s for each kept case, named `STRATUM-SLOT`. A stratum is the
calls of about one size and one cost. `node/calls/recording/call_sample.cjs` has the same layout.
"""

from __future__ import annotations

FOLDER = "program"
RECORDING = "recording"
"""A file that exists while the program runs, and tells Node's recorder to sample."""
PROCESSES = "processes"
"""A file to which each process that calls the target adds one byte."""
OUTSIDE = "outside"
"""A file that exists if the program has read data from outside the project's copy."""
FIRST = "first"
"""The file of a process's first call, at which the program can be stopped again."""
PROFILE = "profile"
"""A JSON list of `LineCost`s, which a Python process leaves if its calls cannot be copied whole."""
IN_PROGRAM = "<program>"
"""Stands for the test in the `CallId` of a program's call."""

FIXED_SEATS = SHARED_SEATS = 8
"""The first processes keep their seats. Of all later ones, a fair sample holds the shared seats."""
CLASSES = 12
"""How many sizes are told apart, and how many costs. Each is four times the one before."""
SLOTS = 24
"""How many cases a stratum keeps."""

TALLY = "tally"
"""A file of doubles: the totals below, and then each stratum's calls and seconds."""
CALLS, LATER_CALLS, LATER_SECONDS, QUERIES, QUERY_CALLS, STRATA = range(6)
"""A later call is one of an object or a closure that the target made. `QUERIES` are those of the
`QUERY_CALLS` calls in which they were counted."""
TALLY_LENGTH = STRATA + 2 * CLASSES * CLASSES

NOT_DATA = (
    r"^/(?:proc|sys|dev|etc|usr|lib|lib64|bin|sbin|System|Library)/"
    r"|/(?:(?:site|dist)-packages|node_modules|__pycache__|lib/python[\d.]*)/"
    r"|(?:\.(?:py[ci]?|[cm]?[jt]sx?|so|dylib|node|map)|/(?:package|[jt]sconfig)\.json)$"
)
"""A pattern for the paths of code and of the system's own files."""
