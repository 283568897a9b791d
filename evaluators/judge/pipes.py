"""These named pipes let a judge's program talk to a candidate's at the speed of the kernel."""

import os
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from sandbox.base import SandboxSpec

Pipes = Mapping[str, Path]  # by the variable that names each
_VARIABLES = ("SLA_TO_CANDIDATE", "SLA_FROM_CANDIDATE")


@asynccontextmanager
async def named_pipes(scratch: Path, *, wanted: bool) -> AsyncIterator[Pipes]:
    """Make a pipe for each direction, if they are wanted. They last for the block."""
    if not wanted:
        yield {}
        return
    with tempfile.TemporaryDirectory(prefix="pipes-", dir=scratch) as folder:
        os.chmod(folder, 0o711)
        pipes = {name: Path(folder, name.lower()) for name in _VARIABLES}
        for path in pipes.values():
            os.mkfifo(path)
            path.chmod(0o666)  # the two sandboxes may run as different users
        yield pipes


def with_pipes(spec: SandboxSpec, pipes: Pipes) -> SandboxSpec:
    """Let a sandbox open the pipes. It cannot replace them, since their folder is not its own."""
    variables = {name: str(path) for name, path in pipes.items()}
    return replace(spec, write=[*spec.write, *pipes.values()], env={**spec.env, **variables})
