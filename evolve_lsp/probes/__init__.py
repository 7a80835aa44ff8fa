"""Scripts for other processes. They import only the standard library, and run on Python 3.9."""
