"""Calls in both directions over one wire. Silence ends it, and all that waits on it."""

import inspect
import itertools
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from types import GenericAlias
from typing import Any, Literal, get_type_hints

import anyio
from anyio.abc import TaskGroup
from anyio.streams.memory import MemoryObjectSendStream
from pydantic import BaseModel, ValidationError

from evaluators.files.tree import Tree
from orchestrator.cluster.parcels import Packing
from orchestrator.cluster.trees import Shelf, TreeCache
from orchestrator.cluster.wire import Malformed, Wire
from orchestrator.concurrency import background_tasks
from orchestrator.text import clean, clip

_BEATS_PER_PATIENCE = 5
# The other side's arguments are checked against a service's annotations.
Service = Callable[..., Awaitable[Any]]


class Refused(Exception):
    """Raised by a service, it comes out of the other side's `call`."""


class _Head(BaseModel):
    kind: Literal["call", "fetch", "result", "refusal"]
    number: int
    service: str = ""
    digests: Sequence[str] = ()  # of the trees in the body, or of the content to fetch


_Message = tuple[_Head, bytes]


class Peer:
    def __init__(
        self, packing: Packing, services: Mapping[str, Service], cache: TreeCache | None = None
    ) -> None:
        self._packing = packing
        self._services = services
        self._cache = cache or TreeCache()
        self._shelf = Shelf()
        self._numbers = itertools.count()
        self._waiting: dict[int, MemoryObjectSendStream[_Message]] = {}
        # One task writes, so that no cancelled call leaves half a frame.
        self._outbox, self._to_write = anyio.create_memory_object_stream[bytes](math.inf)

    @asynccontextmanager
    async def talking(self, wire: Wire, patience: float) -> AsyncIterator[TaskGroup]:
        """If the other side is lost, the body and the services are cancelled: Disconnected."""
        try:
            with self._outbox, self._to_write:
                async with background_tasks() as tasks:
                    tasks.start_soon(self._read, wire, patience, tasks)
                    tasks.start_soon(self._write, wire, patience)
                    yield tasks
        finally:
            await wire.aclose()

    async def call(self, service: str, *arguments: Any, expect: Any = None) -> Any:
        """What a node returns must be of the type `expect`."""
        body, digests = self._pack(arguments)
        head = _Head(kind="call", number=next(self._numbers), service=service, digests=digests)
        return await self._unpack(await self._ask(head, body), expect)

    async def _fetch(self, digests: Sequence[str]) -> bytes:
        head = _Head(kind="fetch", number=next(self._numbers), digests=digests)
        _, batch = await self._ask(head)
        return batch

    async def _ask(self, head: _Head, body: bytes = b"") -> _Message:
        sending, receiving = anyio.create_memory_object_stream[_Message](1)
        self._waiting[head.number] = sending
        with sending, receiving:
            try:
                self._post(head, body)
                answer = await receiving.receive()
            finally:
                self._waiting.pop(head.number, None)
        if answer[0].kind == "refusal":
            raise Refused(clip(clean(answer[1].decode(errors="replace")), 4000))
        return answer

    async def _serve(self, head: _Head, body: bytes) -> None:
        service = self._services.get(head.service)
        if service is None:
            raise Malformed(f"it called {head.service!r:.60}, which is not on offer")
        arguments = await self._unpack((head, body), _parameters_of(service))
        try:
            body, digests = self._pack(await service(*arguments))
        except Refused as refusal:
            said = str(refusal).encode(errors="replace")
            self._post(_Head(kind="refusal", number=head.number), said)
        else:
            self._post(_Head(kind="result", number=head.number, digests=digests), body)

    def _pack(self, value: Any) -> tuple[bytes, list[str]]:
        digests: list[str] = []

        def lend(tree: Tree) -> str:
            digests.append(self._shelf.lend(tree))
            return tree.digest

        return self._packing.pack(value, lend), digests

    async def _unpack(self, message: _Message, expected: Any) -> Any:
        head, body = message
        at_hand = self._shelf.trees.values()
        trees = {each: await self._cache.get(each, self._fetch, at_hand) for each in head.digests}
        return self._packing.unpack(body, trees, expected)

    def _post(self, head: _Head, body: bytes) -> None:
        self._outbox.send_nowait(head.model_dump_json().encode() + b"\n" + body)

    async def _write(self, wire: Wire, patience: float) -> None:
        while True:
            frame = b""  # a heartbeat, unless something comes up
            with anyio.move_on_after(patience / _BEATS_PER_PATIENCE):
                frame = await self._to_write.receive()
            await wire.send(frame)

    async def _read(self, wire: Wire, patience: float, tasks: TaskGroup) -> None:
        while True:
            if not (frame := await wire.receive(patience)):
                continue
            line, _, body = frame.partition(b"\n")
            try:
                head = _Head.model_validate_json(line)
            except ValidationError:
                raise Malformed("it sent a message without a proper head") from None
            if head.kind == "call":
                tasks.start_soon(self._serve, head, body)
            elif head.kind == "fetch":
                batch = self._shelf.batch(head.digests)
                self._post(_Head(kind="result", number=head.number), batch)
            elif waiting := self._waiting.pop(head.number, None):
                waiting.send_nowait((head, body))


def _parameters_of(service: Service) -> Any:
    """As the type of a tuple of arguments."""
    service = inspect.unwrap(service)
    hints = get_type_hints(service)
    return GenericAlias(tuple, tuple(hints[name] for name in inspect.signature(service).parameters))
