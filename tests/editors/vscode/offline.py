"""Runs a command with only loopback, where Linux allows it: `python offline.py COMMAND...`.

The editor under test has no password, and it and the browser would both like to phone home.
"""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

UNSHARE = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
INSIDE = "--inside"
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def can_unshare():
    if not shutil.which("unshare"):
        return False
    return subprocess.run([*UNSHARE, "true"], capture_output=True).returncode == 0


def main(command):
    if command[0] == INSIDE:
        with socket.socket() as handle:
            fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        command = command[1:]
    elif can_unshare():
        command = [*UNSHARE, sys.executable, __file__, INSIDE, *command]
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
