"""Starts a process for each version, and puts the same questions to both."""
