"""Makes new inputs from recorded ones. Pure, with the RNG passed in."""
