"""Runs candidates in a copy of the workspace: the gate and the score."""
