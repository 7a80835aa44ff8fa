"""Runs inside a profiled command. The startup hook loads it."""
