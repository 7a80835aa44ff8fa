"""Makes new cases from recorded ones. It is pure, with the RNG passed in.

The search in `driver/search` decides which of them are tried.
"""
