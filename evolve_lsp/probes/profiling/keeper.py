"""Runs a command and waits for it, since py-spy stops as soon as it sees no Python process."""

import os
import sys

if __name__ == "__main__":
    import signal

    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # The command would inherit Python's choice.
        signal.signal(ignored, signal.SIG_DFL)
    os.spawnv(os.P_WAIT, sys.argv[1], sys.argv[1:])
