"""Records, compares and times calls of a Python target, in the project's own interpreter.

It is copied out of this package and imported as `evolve_probe`, so its imports are relative.
`values` and `inside` load in every timed process, so they import as little as they can.
"""
