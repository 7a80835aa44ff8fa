"""Rewrites of slow Python that need no model, offered one step at a time."""

from .driver import Step, steps

__all__ = ["Step", "steps"]
