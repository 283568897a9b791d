"""Lets any user read every file, and add, move or remove files in every folder.

Files do not become writable, since the layer would then hold a second copy of the image.
"""

import os
import stat
import sys
from contextlib import suppress

# Harbor's. No user but root can add a folder to `/`, whose mode a layer cannot change.
_EXPECTED = ("/tests", "/logs/verifier", "/logs/agent", "/logs/artifacts")


def relax_permissions(folder: str) -> None:
    for entry in os.scandir(folder):
        if entry.path in ("/proc", "/sys", "/dev", sys.prefix):
            continue
        mode = entry.stat(follow_symlinks=False).st_mode
        if stat.S_ISDIR(mode):
            _grant(entry.path, mode, 0o777)
            relax_permissions(entry.path)
        elif stat.S_ISREG(mode):
            _grant(entry.path, mode, (mode & 0o500) >> 6)


def _grant(path: str, mode: int, wanted: int) -> None:
    if mode & wanted != wanted:
        with suppress(OSError):  # the engine mounts a few files read-only
            os.chmod(path, stat.S_IMODE(mode) | wanted)


if __name__ == "__main__":
    for expected in _EXPECTED:
        os.makedirs(expected, exist_ok=True)
    relax_permissions("/")
