"""Implement `Sandbox` on top of a connection to a supervisor."""

import os
import secrets
import signal
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from string import Template

from sandbox.base import Limits, RunResult, SandboxSpec
from sandbox.client.connection import SupervisorConnection
from sandbox.client.process import SupervisedProcess
from sandbox.client.stopwatch import SupervisedStopwatch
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
        process = self._new_process(argv, env)
        process.launch()
        try:
            with self._clock.move_on_after(timeout) as clock:
                await process.send(stdin)
                await process.close_input()
                await process.wait()
        finally:
            await process.kill()
        result = await process.result()
        timed_out = clock.cancelled_caught and result.returncode == -signal.SIGKILL
        return replace(result, limit=result.limit or "time") if timed_out else result

    async def start(
        self, argv: Sequence[str], *, env: Mapping[str, str] | None = None
    ) -> SupervisedProcess:
        process = self._new_process(argv, env, keep_output=False)
        process.launch()
        return process

    def stopwatch(self) -> SupervisedStopwatch:
        return SupervisedStopwatch(self._connection, self._new_process)

    async def freeze(self) -> None:
        self._clock.stop()
        await self._connection.request(frames.FREEZE)

    async def thaw(self) -> None:
        self._clock.start()
        await self._connection.request(frames.THAW)

    def _new_process(
        self, argv: Sequence[str], env: Mapping[str, str] | None = None, *, keep_output: bool = True
    ) -> SupervisedProcess:
        if not argv:
            raise ValueError("a command needs at least a program's name")
        if self._before_first_command:
            self._before_first_command()
            self._before_first_command = None
        words = [os.fsencode(word) for word in argv]
        variables = {
            os.fsencode(k): os.fsencode(v) for k, v in {**self._env, **(env or {})}.items()
        }
        stdout = HeadAndTail(self._output_limit) if keep_output else None
        stderr = HeadAndTail(self._output_limit)
        return SupervisedProcess(self._connection, (words, variables), stdout, stderr)


def new_first_mark() -> int:
    """Return the first of the marks by which a new sandbox's processes can be found."""
    return (1 + secrets.randbits(30)) * MARKS_PER_SANDBOX


def process_ceiling(limits: Limits) -> int:
    """Return the number of processes and threads at which the kernel should refuse more.

    It is above the limits, so that the supervisor sees one passed and can name it.
    """
    return limits.threads + limits.processes + 16
