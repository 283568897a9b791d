"""Implement `Stopwatch`, whose clock is the supervisor's."""

from collections.abc import Callable, Sequence

from sandbox.base import Process, ResourceUse, RunResult
from sandbox.client.connection import SupervisorConnection
from sandbox.client.process import SupervisedProcess
from sandbox.supervisor import counters, frames


class SupervisedStopwatch:
    """A `Stopwatch` that hands each request to the supervisor whole.

    The supervisor thaws the sandbox, serves the request and freezes it again by itself, so a stall
    of this process adds nothing to the time.
    """

    def __init__(
        self,
        connection: SupervisorConnection,
        new_process: Callable[[Sequence[str]], SupervisedProcess],
    ) -> None:
        self._connection = connection
        self._new_process = new_process
        connection.send_frame(frames.ACCOUNT, 0)

    async def run(self, argv: Sequence[str], *, stdin: bytes, count: bool = False) -> RunResult:
        process = self._new_process(argv)
        try:
            await process.launch_timed(stdin, counters.INSTRUCTIONS if count else None)
            await process.wait()
        finally:
            await process.kill()
        return await process.result()

    async def send(self, process: Process, data: bytes, *, lines: int) -> None:
        assert isinstance(process, SupervisedProcess)
        await process.send_timed(data, lines)

    async def stop(self) -> ResourceUse | None:
        if not (reading := await self._connection.request(frames.FREEZE)):
            self._connection.raise_if_crashed()
            return None
        seconds, cpu_seconds, count = frames.USAGE.unpack(reading)
        return ResourceUse(seconds, cpu_seconds, None if count == frames.NOT_COUNTED else count)

    async def can_count(self) -> bool:
        event = frames.marshalled(counters.INSTRUCTIONS)
        return bool(await self._connection.request(frames.CAN_COUNT, event))
