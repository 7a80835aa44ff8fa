"""Scores a prompt, a skill or a policy by how an agent does with it on a suite of tasks."""
