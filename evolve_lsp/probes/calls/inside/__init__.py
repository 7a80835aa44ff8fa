"""What runs in a process that has the project loaded."""
