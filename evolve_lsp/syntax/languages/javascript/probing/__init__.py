"""Prepares a version of the target's file for the probe in `probes/node/calls`."""
