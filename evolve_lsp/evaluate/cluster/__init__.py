"""Runs trials and evaluations on the workers of a Dask cluster, which share no disk with us."""
