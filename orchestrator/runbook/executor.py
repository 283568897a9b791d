"""What the runtime needs from its surroundings."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import anyio

from orchestrator.runbook.state import Event, State
from sandbox.output import HeadAndTail

_MAX_OUTPUT_BYTES = 1 << 20
_LAST_WORDS_SECONDS = 0.5


class RunbookStore(Protocol):
    """Where the state and the history of one run are kept."""

    async def read(self) -> State: ...

    async def commit(self, state: State, event: Event | None) -> bool:
        """Store both at once if `state.revision` follows the stored one, and else neither."""


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None  # None if it ran out of time
    output: str  # stdout and stderr
    truncated: bool = False


class CheckExecutor(Protocol):
    """Where checks run. A relative path starts at its own folder; `~` is its own home."""

    async def run(
        self, command: str, *, cwd: str, env: Mapping[str, str], stdin: str, timeout: float
    ) -> CommandResult:
        """In a shell, with `env` added. Raises OSError if it cannot be started."""

    async def read(self, path: str, limit: int) -> bytes:
        """The first `limit` bytes. Raises OSError, of the subclass that fits, and never waits
        on a pipe."""


class Approver(Protocol):
    """Never the agent. Where nobody can be asked, there is none."""

    async def confirms(self, question: str) -> bool: ...


@dataclass(frozen=True)
class LocalCheckExecutor:
    folder: Path

    async def run(
        self, command: str, *, cwd: str, env: Mapping[str, str], stdin: str, timeout: float
    ) -> CommandResult:
        output, exit_code = HeadAndTail(_MAX_OUTPUT_BYTES), None
        with _pipe() as (reader, writer), tempfile.TemporaryFile() as given:
            given.write(stdin.encode())
            given.seek(0)
            process = await anyio.open_process(
                ["/bin/sh", "-c", command],
                stdin=given,
                stdout=writer,
                stderr=writer,
                cwd=self._resolved(cwd),
                env={**os.environ, **env},
                start_new_session=True,
            )
            # What a hook leaves running may hold the pipe, so its end is not waited for.
            async with process, anyio.create_task_group() as group:
                group.start_soon(_collect, reader, output)
                with anyio.move_on_after(timeout), _ended_unless_complete(process.pid):
                    exit_code = await process.wait()
                group.cancel_scope.cancel()
            with anyio.move_on_after(_LAST_WORDS_SECONDS):
                while _take(reader, output):
                    await anyio.lowlevel.checkpoint()
        return CommandResult(exit_code, bytes(output).decode(errors="replace"), output.truncated)

    async def read(self, path: str, limit: int) -> bytes:
        def without_waiting(name: str, flags: int) -> int:
            return os.open(name, flags | os.O_NONBLOCK)

        with open(self._resolved(path), "rb", opener=without_waiting) as file:
            return file.read(limit) or b""

    def _resolved(self, path: str) -> Path:
        return self.folder / os.path.expanduser(path)


@contextmanager
def _pipe() -> Iterator[tuple[int, int]]:
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    try:
        yield reader, writer
    finally:
        os.close(reader)
        os.close(writer)


def _take(reader: int, output: HeadAndTail) -> bool:
    try:
        output.add(os.read(reader, 1 << 16))
    except BlockingIOError:
        return False
    return True


async def _collect(reader: int, output: HeadAndTail) -> None:
    while True:
        await anyio.wait_readable(reader)
        _take(reader, output)


@contextmanager
def _ended_unless_complete(group: int) -> Iterator[None]:
    """Another process does it, so that it is done even if this one is killed."""
    argv = ["/bin/sh", "-c", f"read -r _ || kill -s KILL -- -{group} 2>/dev/null"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, start_new_session=True) as guard:
        yield
        guard.communicate(b"\n")
