"""Starts existing profilers on a command, and reads what each leaves as the same `Sample`s."""
