"""These interfaces give a runbook its store, its approver and a place to run checks.

`LocalCheckExecutor` runs checks directly on this machine.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import anyio

from evaluators.settings import InputError, decode_text
from evaluators.settings.document import MAX_BYTES
from orchestrator.runbook.state import Event, State
from sandbox.output import HeadAndTail

_MAX_OUTPUT_BYTES = 1 << 20
_DRAIN_SECONDS = 0.5


class RunbookStore(Protocol):
    """The storage for the state and the history of one run of a runbook."""

    async def read(self) -> State: ...

    async def commit(self, state: State, event: Event | None) -> bool:
        """Store both at once if `state.revision` follows the stored one, and else neither."""


@dataclass(frozen=True)
class CommandResult:
    """The exit code and output of a check's command."""

    exit_code: int | None  # None if it ran out of time
    output: str  # stdout and stderr
    truncated: bool = False


class CheckExecutor(Protocol):
    """A place where checks run.

    A relative path starts at its own folder, and `~` is its own home.
    """

    async def run(
        self, command: str, *, cwd: str, env: Mapping[str, str], stdin: str, timeout: float
    ) -> CommandResult:
        """Run a command in a shell, with `env` added. Raise OSError if it cannot be started."""

    async def read(self, path: str, limit: int) -> bytes:
        """Return a file's first `limit` bytes, without ever waiting on a pipe.

        A failure raises the subclass of OSError that fits.
        """


class Approver(Protocol):
    """A person who can be asked to confirm something.

    It is never the agent. Where nobody can be asked, there is no approver.
    """

    async def confirms(self, question: str) -> bool: ...


async def read_text_with(executor: CheckExecutor, path: str) -> str:
    """Read a file of at most 1 MiB where checks run, or raise InputError."""
    try:
        content = await executor.read(path, MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of 1 MiB")
    return decode_text(content, path)


@dataclass(frozen=True)
class LocalCheckExecutor:
    """An executor that runs checks in a folder of this machine, with no sandbox."""

    folder: Path

    async def run(
        self, command: str, *, cwd: str, env: Mapping[str, str], stdin: str, timeout: float
    ) -> CommandResult:
        output, exit_code = HeadAndTail(_MAX_OUTPUT_BYTES), None
        with _pipe() as (reader, writer), tempfile.TemporaryFile() as stdin_file:
            stdin_file.write(stdin.encode())
            stdin_file.seek(0)
            process = await anyio.open_process(
                ["/bin/sh", "-c", command],
                stdin=stdin_file,
                stdout=writer,
                stderr=writer,
                cwd=self._resolved(cwd),
                env={**os.environ, **env},
                start_new_session=True,
            )
            # What a hook leaves running may hold the pipe, so its end is not waited for.
            async with process, anyio.create_task_group() as group:
                group.start_soon(_collect, reader, output)
                with anyio.move_on_after(timeout), _killed_unless_complete(process.pid):
                    exit_code = await process.wait()
                group.cancel_scope.cancel()
            with anyio.move_on_after(_DRAIN_SECONDS):
                while _read_available(reader, output):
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


def _read_available(reader: int, output: HeadAndTail) -> bool:
    """Add what the pipe holds to `output`, and return False if it holds nothing."""
    try:
        output.add(os.read(reader, 1 << 16))
    except BlockingIOError:
        return False
    return True


async def _collect(reader: int, output: HeadAndTail) -> None:
    while True:
        await anyio.wait_readable(reader)
        _read_available(reader, output)


@contextmanager
def _killed_unless_complete(group: int) -> Iterator[None]:
    """Kill a process group unless the block runs to its end.

    Another process does the killing, so that it is done even if this one is killed.
    """
    argv = ["/bin/sh", "-c", f"read -r _ || kill -s KILL -- -{group} 2>/dev/null"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, start_new_session=True) as watchdog:
        yield
        watchdog.communicate(b"\n")
