"""Carrying connections made inside a network namespace to the gateway's port outside.

With asyncio's streams, since anyio's stop and start watching the socket for each read.
"""

import asyncio
from contextlib import suppress

from sandbox.inside import frames
from sandbox.link import Channel, Link


class Relay:
    def __init__(self, link: Link, port: int | None) -> None:
        self._link = link
        self._tasks: set[asyncio.Task[None]] = set()
        if port is not None:
            link.on_connect = lambda channel: self._accept(channel, port)

    def _accept(self, channel: Channel, port: int) -> None:
        task = asyncio.create_task(self._carry(channel, port))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def _carry(self, channel: Channel, port: int) -> None:
        try:
            replies, requests = await asyncio.open_connection("127.0.0.1", port)
        except OSError:
            await channel.end()
        else:
            requests.transport.set_write_buffer_limits(0)  # so that nothing is unsent at the end
            try:
                async with asyncio.TaskGroup() as directions:
                    directions.create_task(_inward(replies, channel))
                    await _outward(channel, requests)
            finally:
                requests.transport.abort()
        while await channel.receive():
            pass  # the supervisor sees the connection end only by reading to its end
        self._link.forget(channel)


async def _outward(channel: Channel, gateway: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await channel.receive():
            gateway.write(data)
            await gateway.drain()
        gateway.write_eof()


async def _inward(gateway: asyncio.StreamReader, channel: Channel) -> None:
    with suppress(OSError):
        while data := await gateway.read(frames.CHUNK):
            await channel.send(data)
    await channel.end()
