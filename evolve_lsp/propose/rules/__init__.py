"""Rewrites slow Python without a model, one step at a time.

A rule is a function that is listed in `RULES` in driver.py. With `@at_each(ast.Call)` it is tried
on every node of that type. It asks analysis/ what is safe, takes the text of nodes from
document.py, and records edits on a `Rewrite`. Its edge cases go in tests/propose/rules/fixtures/.
"""

from .driver import RuleStep, steps

__all__ = ["RuleStep", "steps"]
