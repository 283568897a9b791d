"""Mount a sandbox's folders copy-on-write over read-only layers. See the kernel's overlayfs.rst."""

from __future__ import annotations

import os

from .syscalls import call

SOURCE = "sla-layers"  # what /proc/PID/mountinfo calls these mounts
# `userxattr` works without root. It also makes the kernel copy whole files and refuse to rename a
# layer's folders, so the writable folder holds all that has changed, and the host can read it.
# Without `volatile`, each sandbox's end would wait until the whole disk had been flushed.
_OPTIONS = "userxattr,volatile,index=off"


def mount(folder: str, layers: list[str], work: str) -> None:
    """Cover `folder` with a view of itself over `layers`. All writes go to `folder`."""
    # Descriptors stand for the paths, which may hold the commas and colons that separate options.
    fds = [os.open(path, os.O_PATH | os.O_DIRECTORY) for path in (folder, work, *layers)]
    upper, workdir, *lower = (f"/proc/self/fd/{fd}" for fd in fds)
    options = f"upperdir={upper},workdir={workdir},lowerdir={':'.join(lower)},{_OPTIONS}"
    call("mount", SOURCE.encode(), os.fsencode(folder), b"overlay", 0, options.encode())
    for fd in fds:
        os.close(fd)
