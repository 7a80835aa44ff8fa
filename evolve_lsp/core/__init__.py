"""Frozen data, errors, protocols, statistics and the one subprocess launcher."""
