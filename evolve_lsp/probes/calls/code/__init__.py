"""Reads and instruments the source of a version, with the project's own `ast`."""
