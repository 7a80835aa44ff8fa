"""Make one function faster, with evidence that it still works."""

__version__ = "0.1.0"
