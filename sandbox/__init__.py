"""Run a command confined. Knows nothing of research."""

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
