"""The folder that holds a process's workspaces."""

import errno
import fcntl
import hashlib
import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestrator.errors import InputError
from sandbox import remove_abandoned, remove_folder
from sandbox.disk_watch import is_full

SCRATCH_PREFIX = "sla-run-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Make a folder that is locked while this process lives, and clear those of dead ones."""
    parent = Path(os.environ.get("SLA_SCRATCH") or tempfile.gettempdir()).resolve()
    # Locks may not reach another machine that shares the parent, so its folders are left alone.
    prefix = f"{SCRATCH_PREFIX}{hashlib.sha256(socket.gethostname().encode()).hexdigest()[:6]}-"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        for other in parent.glob(f"{prefix}*"):
            with suppress(OSError), _locked(other) as abandoned:
                if abandoned:
                    remove_abandoned(other)
    except OSError as error:
        raise InputError(f"no scratch folder (set SLA_SCRATCH to move it): {error}") from None
    while True:
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
        with _locked(folder) as ours:
            if not ours:  # another process took it for abandoned before it was locked
                continue
            folder.chmod(0o711)  # sandboxes' users pass through it, and cannot list it
            try:
                yield folder
            finally:
                remove_folder(folder)
            return


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """Try to lock a folder, and yield whether this user now holds it."""
    try:
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except FileNotFoundError:
        yield False
        return
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = folder.exists() and os.fstat(handle).st_uid == os.geteuid()
        except BlockingIOError:
            held = False
        yield held
    finally:
        os.close(handle)


def require_disk_space(folder: Path) -> None:
    if is_full(folder):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))
