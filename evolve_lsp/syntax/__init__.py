"""Finds targets and their context, and splices rewrites, with tree-sitter."""
