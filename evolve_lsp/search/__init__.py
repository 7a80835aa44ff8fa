"""Decides what to try next. Pure: no I/O, and the random generator is passed in."""
