"""This program runs a command under Valgrind, and reports the instructions of all its processes.

Its arguments are a tag and the command. It ends standard error with the tag, the count and a
newline, and exits as the command did.
"""

from __future__ import annotations

import ctypes
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

# Callgrind, since the faster Cachegrind forgets a process's count at an exec, and gives a fork its
# parent's count as well as its own. Each dump reports what is new since the one before.
_VALGRIND = [
    *("valgrind", "--tool=callgrind", "--quiet", "--vgdb=no", "--trace-children=yes"),
    "--command-line-only=yes",  # or a .valgrindrc among the candidate's files would be obeyed
    "--combine-dumps=yes",
    "--dump-every-bb=10000000",  # so that little is lost of a process that is killed
    *(f"--dump-before={name}" for name in ("fork", "vfork", "execve", "fexecve")),
    *(f"--dump-before={name}" for name in ("posix_spawn", "posix_spawn@*", "posix_spawnp*")),
]
_SUMMARY = re.compile(rb"\nsummary: (\d+)\n")
_LONGEST_SUMMARY = 40
_SECONDS_FOR_ORPHANS = 5.0
PR_SET_CHILD_SUBREAPER = 36


class Dumps:
    """A named pipe to which every process writes its dumps, and the sum of their counts."""

    def __init__(self, path: str) -> None:
        os.mkfifo(path, 0o600)
        self.instructions = 0
        self._fd = os.open(path, os.O_RDWR)  # both ways, so that it never ends
        self._unmatched = b""

    def read(self, timeout: float) -> bool:
        """Add what arrives within the timeout, and return whether anything did."""
        if not select.select([self._fd], [], [], timeout)[0]:
            return False
        text, end = self._unmatched + os.read(self._fd, 1 << 16), 0
        for summary in _SUMMARY.finditer(text):
            self.instructions += int(summary[1])
            end = summary.end()
        self._unmatched = text[end:][-_LONGEST_SUMMARY:]
        return True


def end_orphans(dumps: Dumps) -> None:
    """Ask what the command left running to end, since that makes it report its count."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(0, signal.SIGTERM)
    deadline = time.monotonic() + _SECONDS_FOR_ORPHANS
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                dumps.read(0.01)
    while dumps.read(0) and time.monotonic() < deadline + 1:
        pass


def main() -> None:
    tag, *command = sys.argv[1:]
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory(prefix="count-") as folder:
        path = os.path.join(folder, "dumps")
        dumps = Dumps(path)
        output = f"--callgrind-out-file={path.replace('%', '%%')}"
        try:
            valgrind = subprocess.Popen([*_VALGRIND, output, "--", *command])
        except OSError as error:
            sys.exit(f"valgrind: {error.strerror}")
        while valgrind.poll() is None:
            dumps.read(0.01)
        end_orphans(dumps)
    os.write(2, f"{tag}{dumps.instructions}\n".encode())
    if valgrind.returncode < 0:
        with suppress(OSError):  # SIGKILL's action cannot be set
            signal.signal(-valgrind.returncode, signal.SIG_DFL)
        os.kill(os.getpid(), -valgrind.returncode)
    sys.exit(valgrind.returncode)


if __name__ == "__main__":
    main()
