"""A disk that is small enough for a test to fill."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.outside import missing


@pytest.fixture
def small_disk(scratch):
    """A real file system of 16 MiB in a mount namespace of its own, which ends with its holder.

    Gives the command prefix that enters it, its path there, and a way in from outside.
    """
    point = scratch / "disk"
    point.mkdir()
    as_user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
    mount = (
        'mount -t tmpfs -o size=16m,nr_inodes=3000,mode=711 small "$0" && echo mounted && exec cat'
    )
    argv = ["unshare", *as_user, "--mount", "sh", "-c", mount, point]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            missing("a small file system cannot be mounted here")
        enter = ["--user", "--preserve-credentials"] if as_user else []
        prefix = ["nsenter", "--target", str(holder.pid), "--mount", *enter]
        yield prefix, point, Path(f"/proc/{holder.pid}/root{point}")
