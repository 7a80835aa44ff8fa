"""What runs a task's evaluator in the task's own interpreter."""
