"""Measurements of the product. docs/benchmarks.md has their commands and figures."""
