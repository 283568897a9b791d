"""A node's client of the gateway's HTTPS server, for its jobs and for their sandboxes."""

import json
import math
import socket
import ssl
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from typing import Any

import anyio
import httpx2
import msgpack
from anyio.abc import ByteStream, SocketListener

from orchestrator.cluster.messages import (
    NODE_HEADER,
    TOKEN_HEADER,
    CallBody,
    Disconnected,
    dump_on_node,
    load_on_node,
)
from orchestrator.cluster.ticket import Ticket
from orchestrator.cluster.trees import TreeCache, contents_of
from orchestrator.concurrency import background_tasks
from orchestrator.gateway import CallFailed
from orchestrator.gateway.connections import keep_connection_alive
from orchestrator.gateway.server import bind_avoiding

_CONNECT_SECONDS = 30
_BROKEN = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream, OSError)


class ClaimUnanswered(Disconnected):
    """The run process did not answer a claim."""


class RunClient:
    """One node's connections to one run process, and the trees that it has fetched from there."""

    def __init__(self, ticket: Ticket) -> None:
        self.trees = TreeCache(recent=16)
        self._tls = ssl.create_default_context(cadata=ticket.certificate)
        self._tls.check_hostname = False  # one certificate is trusted, whatever the address
        self._http = httpx2.AsyncClient(
            base_url=ticket.url,
            verify=self._tls,
            trust_env=False,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),  # a call may wait for the judge
            limits=httpx2.Limits(max_connections=None),
        )

    async def aclose(self) -> None:
        await self._http.aclose()

    @asynccontextmanager
    async def claim(self, ticket: Ticket, node_token: str = "") -> AsyncIterator["JobClient"]:
        """Claim a job. If its token dies, the block is cancelled and Disconnected is raised."""

        async def read_events() -> None:
            with sender, suppress(httpx2.RequestError):
                async for event in httpx2.EventSource(response, max_event_size=None):
                    sender.send_nowait((event.event, json.loads(event.data)))
            raise Disconnected("the job's token has died, or the run process has gone")

        request = self._http.build_request(
            "POST",
            "/node/claim",
            headers={"authorization": f"Bearer {ticket.secret}", NODE_HEADER: node_token},
            timeout=httpx2.Timeout(ticket.patience, connect=_CONNECT_SECONDS),
        )
        try:
            response = await self._http.send(request, stream=True)
        except httpx2.RequestError as error:
            raise ClaimUnanswered(
                f"it cannot reach the run process at {ticket.url} ({str(error) or 'no answer'}); "
                "check cluster.listen and the firewall"
            ) from None
        try:
            if not response.is_success:
                raise Disconnected("its ticket was used or withdrawn")
            sender, events = anyio.create_memory_object_stream[tuple[str, list[Any]]](math.inf)
            with sender, events:
                async with background_tasks() as tasks:
                    tasks.start_soon(read_events)
                    yield JobClient(self, response.headers[TOKEN_HEADER], events)
        finally:
            with anyio.CancelScope(shield=True):
                await response.aclose()

    async def post(self, path: str, token: str, content: bytes) -> httpx2.Response:
        try:
            return await self._http.post(
                path,
                content=content,
                headers={"authorization": f"Bearer {token}"},
                extensions={"trace": keep_connection_alive},
            )
        except httpx2.RequestError as error:
            raise Disconnected(f"a call to the run process failed: {error!r}") from None

    @asynccontextmanager
    async def gateway_port(self, dask_ports: Collection[int | None]) -> AsyncIterator[int]:
        """Open a port on loopback that leads to the gateway, for sandboxes, which speak no TLS."""
        with socket.socket() as bound:
            bind_avoiding(bound, dask_ports)
            bound.listen()
            listener = await SocketListener.from_socket(bound)
            async with listener, background_tasks() as tasks:
                tasks.start_soon(listener.serve, self._forward)
                yield bound.getsockname()[1]

    async def _forward(self, sandbox: ByteStream) -> None:
        async def send_requests() -> None:
            with suppress(*_BROKEN):
                async for data in sandbox:
                    with suppress(*_BROKEN):  # an early refusal is still to be read
                        await gateway.send(data)
            tasks.cancel_scope.cancel()  # so the gateway sees that nobody waits for the answer

        url = self._http.base_url
        async with sandbox:
            with suppress(*_BROKEN):
                with anyio.fail_after(_CONNECT_SECONDS):
                    gateway = await anyio.connect_tcp(
                        url.host,
                        url.port or 443,
                        tls=True,
                        ssl_context=self._tls,
                        tls_standard_compatible=False,
                    )
                async with gateway, background_tasks() as tasks:
                    tasks.start_soon(send_requests)
                    async for data in gateway:
                        await sandbox.send(data)


class JobClient:
    """A job that this node has claimed: its events, and its calls to the run process."""

    def __init__(
        self, run: RunClient, token: str, events: AsyncIterator[tuple[str, list[Any]]]
    ) -> None:
        self.run = run
        self.token = token
        self.events = events

    async def call(self, service: str, *arguments: Any) -> Any:
        """Call one of the job's services. May raise CallFailed or Disconnected."""
        value, trees = dump_on_node(arguments)
        body = CallBody(
            value, list(trees), {digest: tree.manifest for digest, tree in trees.items()}
        )
        while True:
            response = await self.run.post(f"/node/calls/{service}", self.token, body.pack())
            if response.status_code != HTTPStatus.CONFLICT:
                break
            contents = contents_of(trees.values())
            body.contents.update({digest: contents[digest] for digest in response.json()})
        if response.status_code == HTTPStatus.BAD_GATEWAY:
            raise CallFailed(response.json())
        answer = CallBody.unpack(_content(response))
        trees = {digest: await self.run.trees.get(digest, self._fetch) for digest in answer.trees}
        return load_on_node(answer.value, trees)

    async def _fetch(self, digests: list[str]) -> dict[str, bytes]:
        response = await self.run.post("/node/files", self.token, json.dumps(digests).encode())
        return dict(msgpack.unpackb(_content(response)))


def _content(response: httpx2.Response) -> bytes:
    if not response.is_success:
        raise Disconnected(f"the run process answered {response.status_code}: {response.text}")
    return response.content
