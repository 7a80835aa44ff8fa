"""Evaluates the programs of a task folder with the task's own evaluator."""
