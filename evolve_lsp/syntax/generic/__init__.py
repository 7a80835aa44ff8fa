"""One engine for every language that a `Dialect` describes."""
