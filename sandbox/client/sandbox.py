"""Implement `Sandbox` and `Process` on top of a connection to a supervisor."""

import os
import secrets
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from string import Template

import anyio

from sandbox.base import ExitStatus, Limits, RunResult, SandboxSpec
from sandbox.client.connection import SupervisorConnection
from sandbox.directories import SandboxDirs
from sandbox.disk_use import SandboxStorage
from sandbox.output import HeadAndTail
from sandbox.pause import PausableClock
from sandbox.supervisor import frames
from sandbox.supervisor.processes import MARKS_PER_SANDBOX


class SupervisedSandbox:
    """A `Sandbox` whose commands a supervisor runs."""

    def __init__(
        self,
        connection: SupervisorConnection,
        spec: SandboxSpec,
        dirs: SandboxDirs,
        first_mark: int,
        env: Mapping[str, str],
    ) -> None:
        self.home = dirs.home
        self.storage = SandboxStorage(
            dirs.workspace,
            dirs.home,
            dirs.temporary,
            first_mark,
            lambda: connection.in_memory,
            dirs.layers,
        )
        port = spec.gateway_port
        self.gateway_url = None if port is None else f"http://127.0.0.1:{port}"
        self._connection = connection
        self._env = {**env, **spec.env}
        so_far = defaultdict(str, self._env)
        for name, template in spec.env_templates.items():
            self._env[name] = Template(template).substitute(so_far)
        if spec.gpus:  # by UUID, since indices depend on which nodes a process can open
            self._env["CUDA_VISIBLE_DEVICES"] = ",".join(gpu.uuid for gpu in spec.gpus)
        self._clock = PausableClock()
        self._output_limit = spec.limits.output
        self._before_first_command: Callable[[], None] | None = dirs.hand_over_home

    async def run(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> RunResult:
        stdout, stderr = HeadAndTail(self._output_limit), HeadAndTail(self._output_limit)
        process = self._start(argv, env, stdout, stderr)
        try:
            with self._clock.move_on_after(timeout) as clock:
                await process.send(stdin)
                await process.close_input()
                await process.wait()
        finally:
            await process.kill()
        status = await process.wait()
        timed_out = clock.cancelled_caught and status.returncode == -signal.SIGKILL
        return RunResult(
            status.returncode,
            bytes(stdout),
            bytes(stderr),
            process.seconds,
            limit=status.limit or ("time" if timed_out else None),
            truncated=stdout.truncated or stderr.truncated,
        )

    async def start(
        self, argv: Sequence[str], *, env: Mapping[str, str] | None = None
    ) -> "SupervisedProcess":
        return self._start(argv, env, None, HeadAndTail(self._output_limit))

    async def freeze(self) -> None:
        self._clock.stop()
        await self._connection.request(frames.FREEZE)

    async def thaw(self) -> None:
        self._clock.start()
        await self._connection.request(frames.THAW)

    def _start(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None,
        stdout: HeadAndTail | None,
        stderr: HeadAndTail,
    ) -> "SupervisedProcess":
        if not argv:
            raise ValueError("a command needs at least a program's name")
        if self._before_first_command:
            self._before_first_command()
            self._before_first_command = None
        words = [os.fsencode(word) for word in argv]
        variables = {
            os.fsencode(k): os.fsencode(v) for k, v in {**self._env, **(env or {})}.items()
        }
        process = SupervisedProcess(self._connection, stdout, stderr)
        process.launch(words, variables)
        return process


class SupervisedProcess:
    """A `Process` that a supervisor runs, with a channel for each of its standard streams."""

    def __init__(
        self, connection: SupervisorConnection, stdout: HeadAndTail | None, stderr: HeadAndTail
    ) -> None:
        self._connection = connection
        self._stderr = stderr
        self._started = time.monotonic()
        self._input = connection.open_channel()
        self._output = connection.open_channel(stdout)
        connection.open_channel(stderr)

    def launch(self, argv: list[bytes], env: dict[bytes, bytes]) -> None:
        self._connection.send_frame(
            frames.START, self._input.number, frames.marshalled((argv, env))
        )

    @property
    def stderr(self) -> bytes:
        return bytes(self._stderr)

    @property
    def seconds(self) -> float:
        return self._input.seconds or time.monotonic() - self._started

    async def send(self, data: bytes) -> None:
        await self._input.send(data)

    async def close_input(self) -> None:
        await self._input.end()

    async def receive(self) -> bytes:
        data = await self._output.receive()
        if not data:
            await self.wait()
        return data

    async def wait(self) -> ExitStatus:
        await self._input.wait()
        self._connection.raise_if_crashed()
        return self._input.exit

    async def kill(self) -> None:
        """Kill the command, if it is still running, with every process that it started."""
        if not self._input.finished:
            self._connection.send_frame(frames.KILL, self._input.number)
            with anyio.CancelScope(shield=True):
                await self._connection.wait_for(self._input)


def new_first_mark() -> int:
    """Return the first of the marks by which a new sandbox's processes can be found."""
    return (1 + secrets.randbits(30)) * MARKS_PER_SANDBOX


def process_ceiling(limits: Limits) -> int:
    """Return the number of processes at which the kernel should refuse forks.

    It is above the limit, so that the supervisor sees the limit passed and can name it.
    """
    return 2 * limits.processes + 16
