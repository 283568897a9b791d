"""Connect to a supervisor that is a container's first process, over its standard streams."""

import asyncio
import os
import socket
import struct
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, cast

import anyio

from sandbox.base import SandboxError
from sandbox.client.connection import EXIT_TIMEOUT, PYTHON_CRASHED, SupervisorConnection
from sandbox.docker.engine import Engine, remove_container

_STREAM_HEADER = struct.Struct("!B3xI")  # the engine's: which stream, and how many bytes
_REMOVE_TIMEOUT = 60.0  # seconds


class ContainerConnection(SupervisorConnection, asyncio.Protocol):
    """A connection to the supervisor of one container.

    When this connection closes, the engine closes the container's input and then removes it.
    """

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine
        self._loop = asyncio.get_running_loop()
        self._container: str | None = None
        self._transport: asyncio.Transport | None = None
        self._received = bytearray()
        self._status: int | None = None
        self._removed = asyncio.Event()
        self._disconnected = asyncio.Event()

    async def launch(self, configuration: Mapping[str, Any]) -> None:
        with anyio.CancelScope(shield=True):
            streams = await anyio.to_thread.run_sync(self._create, configuration)
            await self._loop.create_unix_connection(lambda: self, sock=streams)
            await anyio.to_thread.run_sync(self._start)

    async def close(self) -> None:
        if self._container is None:
            return
        if self._transport and not self._transport.is_closing():
            with suppress(OSError):
                self._transport.write_eof()
            self._transport.close()
        with anyio.move_on_after(EXIT_TIMEOUT):
            await self._removed.wait()
        try:
            if self._status is None:
                await anyio.to_thread.run_sync(self._remove)
                with anyio.move_on_after(_REMOVE_TIMEOUT):
                    await self._removed.wait()
        finally:
            if self._transport and not self._disconnected.is_set():
                self._transport.abort()
            self._mark_lost()

    def kill(self) -> None:
        def remove() -> None:
            try:
                self._remove()
            except SandboxError:  # the engine does not answer, so do not wait for it
                self._from_thread(self._mark_lost)

        threading.Thread(target=remove, daemon=True).start()

    @property
    def crashed(self) -> bool:
        """Whether the supervisor crashed, or the engine has gone."""
        return self._status in (None, PYTHON_CRASHED)

    def _describe_exit(self) -> str:
        if self._status is None:
            return "the Docker engine lost its container"
        return f"exit status {self._status}"

    def _write(self, data: bytes) -> None:
        if self._transport and not self._transport.is_closing():
            self._transport.write(data)

    def _create(self, configuration: Mapping[str, Any]) -> socket.socket:
        """Create the container, and return a socket attached to its standard streams."""
        with self._engine.client() as client:
            self._container = container = client.create_container_from_config(configuration)["Id"]
            # A thread of its own, as it waits for as long as the sandbox lasts.
            threading.Thread(target=self._watch, args=(container,), daemon=True).start()
            wanted = dict.fromkeys(("stream", "stdin", "stdout", "stderr"), 1)
            attached: Any = client.attach_socket(container, wanted)
            streams = socket.socket(fileno=os.dup(attached.fileno()))
            attached._response.close()  # the SDK's only handle on its copy of the connection
            return streams

    def _start(self) -> None:
        assert self._container
        with self._engine.client() as client:
            client.start(self._container)

    def _remove(self) -> None:
        assert self._container
        with self._engine.client() as client:
            remove_container(client, self._container)

    def _watch(self, container: str) -> None:
        """Block until the container is removed, then pass its exit status to the event loop."""
        status = None
        with suppress(SandboxError), self._engine.client() as client:
            status = client.wait(container, condition="removed")["StatusCode"]
        self._from_thread(lambda: self._on_removed(status))

    def _from_thread(self, callback: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # the loop has ended
            self._loop.call_soon_threadsafe(callback)

    def _on_removed(self, status: int | None) -> None:
        self._status = status
        self._removed.set()
        self._mark_lost_once_drained()

    def _mark_lost_once_drained(self) -> None:
        if self._removed.is_set() and self._disconnected.is_set():
            self._mark_lost()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._received += data
        while len(self._received) >= _STREAM_HEADER.size:
            stream, length = _STREAM_HEADER.unpack_from(self._received)
            end = _STREAM_HEADER.size + length
            if len(self._received) < end:
                return
            self._on_data(1 if stream == 1 else 2, bytes(self._received[_STREAM_HEADER.size : end]))
            del self._received[:end]

    def connection_lost(self, exc: Exception | None) -> None:
        self._disconnected.set()
        self._mark_lost_once_drained()
