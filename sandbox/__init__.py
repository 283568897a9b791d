"""Run commands in a sandbox. This package knows nothing of research.

Start with `base.py`, which holds the interface and says how to add a kind of sandbox. `backends.py`
picks the kind, `local/` and `docker/` implement the kinds, `supervisor/` runs inside every sandbox,
and `client/` talks to it.

In this package "the host" is the process that opens a sandbox, usually the run process.
"""

from sandbox.backends import KINDS, own_packages, select_backend
from sandbox.base import (
    GIB,
    MIB,
    Dockerfile,
    DockerOptions,
    ExitStatus,
    Limits,
    Process,
    RunResult,
    Sandbox,
    SandboxBackend,
    SandboxError,
    SandboxSpec,
    SandboxUnavailable,
    UnusableImage,
)
from sandbox.directories import remove_folder
from sandbox.disk_watch import OutOfDisk
from sandbox.docker.engine import remove_abandoned
from sandbox.output import HeadAndTail
from sandbox.probe import readable

__all__ = [
    "GIB",
    "KINDS",
    "MIB",
    "DockerOptions",
    "Dockerfile",
    "ExitStatus",
    "HeadAndTail",
    "Limits",
    "OutOfDisk",
    "Process",
    "RunResult",
    "Sandbox",
    "SandboxBackend",
    "SandboxError",
    "SandboxSpec",
    "SandboxUnavailable",
    "UnusableImage",
    "own_packages",
    "readable",
    "remove_abandoned",
    "remove_folder",
    "select_backend",
]
