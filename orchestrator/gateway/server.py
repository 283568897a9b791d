"""This module is the gateway's HTTP server, which agents in sandboxes call."""

import errno
import random
import socket
import ssl
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import anyio
import uvicorn
from pydantic import TypeAdapter, ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from orchestrator.concurrency import background_tasks
from orchestrator.gateway.callbacks import (
    MAX_COMMAND_BYTES,
    ROUTES,
    CallbackChannel,
    CommandRequest,
)
from orchestrator.gateway.errors import (
    BadRequest,
    CallFailed,
    ContextOverflow,
    NoWebSockets,
    UnknownRoute,
    UnknownToken,
)
from orchestrator.gateway.grant import Grant
from orchestrator.gateway.json_body import Json, encode, parse_object
from orchestrator.gateway.proxy import ProxyGrant, protocol_with_proxy

# These lie below the ports that a kernel picks, so a service that lets it pick never has one.
_PORTS = range(20_000, 32_000)
MAX_REQUEST_BYTES = 32 * 2**20
_USUAL_BYTES_PER_TOKEN = 4
KEEP_ALIVE_SECONDS = 30.0
_NODE_IDLE_SECONDS = (
    600  # far over a client's own limit, so that no call meets a closing connection
)
_ARGUMENTS = TypeAdapter(tuple[str, ...])


@asynccontextmanager
async def listen(
    by_token: Mapping[str, Grant | CallbackChannel],
    proxy_grants: Mapping[str, ProxyGrant],
    avoid_ports: Collection[int | None] = (),
) -> AsyncIterator[int]:
    """Serve HTTP on loopback, and yield the port."""
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:  # asyncio then turns Nagle off
        if avoid_ports:
            bind_avoiding(listener, avoid_ports)
        else:
            listener.bind(("127.0.0.1", 0))
        async with serve(listener, by_token, proxy_grants):
            yield listener.getsockname()[1]


@asynccontextmanager
async def serve(
    listener: socket.socket,
    by_token: Mapping[str, Grant | CallbackChannel],
    proxy_grants: Mapping[str, ProxyGrant],
    tls: ssl.SSLContext | None = None,
    node_routes: ASGIApp | None = None,
) -> AsyncIterator[None]:
    """Serve the gateway on a socket. A cluster adds TLS, and the routes under `/node/`.

    Each request's token is looked up in the mappings, which may change while the server runs.
    """

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if node_routes and scope["path"].startswith("/node/"):
            with suppress(ClientDisconnect):
                await node_routes(scope, receive, send)
        else:
            await _RequestHandler(Request(scope, receive), send).serve(by_token)

    config = uvicorn.Config(
        app,
        http=protocol_with_proxy(proxy_grants),
        ws="none",
        lifespan="off",
        proxy_headers=False,
        log_config=None,
        log_level="error",
        access_log=False,
    )
    if node_routes:
        config.timeout_keep_alive = _NODE_IDLE_SECONDS
    # The steps of `Server.serve`, without its signal handlers.
    config.load()
    config.ssl = tls
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    with anyio.CancelScope(shield=True):
        await server.startup([listener])
    try:
        yield
    finally:
        for connection in list(server.server_state.connections):
            connection.transport.abort()  # an agent that stalls must not hold up the end
        with anyio.CancelScope(shield=True):
            await server.shutdown()


def bind_avoiding(listener: socket.socket, avoid_ports: Collection[int | None]) -> None:
    """Bind to a loopback port that is not in `avoid_ports`, nor one that a kernel picks.

    Under Landlock alone, a sandbox can reach the gateway's port number on any host, so no service
    that the sandbox must not reach may have that number.
    """
    for port in set(random.sample(_PORTS, 100)) - set(avoid_ports):
        try:
            return listener.bind(("127.0.0.1", port))
        except OSError:
            continue
    raise OSError(errno.EADDRINUSE, "no port on loopback is free for the gateway")


class _RequestHandler:
    """Serves one HTTP request: a model call or a sandbox command, according to its token."""

    def __init__(self, request: Request, send: Send) -> None:
        self._request = request
        self._send = send
        self._streaming = False

    async def serve(self, by_token: Mapping[str, Grant | CallbackChannel]) -> None:
        headers = self._request.headers
        bearer = headers.get("authorization", "").partition(" ")[2]
        grant = by_token.get(bearer or headers.get("x-api-key", ""))
        if grant is None:
            await self._refuse(UnknownToken("the token is unknown, or its invocation has ended"))
            return
        if isinstance(grant, CallbackChannel):
            await self._serve_command(grant)
            return
        try:
            reply = await self._route(grant)
        except ClientDisconnect:
            return
        except CallFailed as failure:
            if self._streaming:
                await self._end_stream(grant.dialect.failure_event(failure))
            else:
                await self._refuse(failure)
            return
        if self._streaming:
            await self._end_stream(b"")
        else:
            await self._respond(Response(reply, media_type="application/json"))

    async def _serve_command(self, channel: CallbackChannel) -> None:
        path = self._request.scope["path"]
        try:
            if self._request.method != "POST" or not path.startswith(ROUTES):
                raise UnknownRoute(f"this token is only for POST {ROUTES}COMMAND")
            reply = await channel.call(
                CommandRequest(path.removeprefix(ROUTES), await self._read_arguments())
            )
            if reply is None:
                raise BadRequest("an earlier command is still being answered")
        except ClientDisconnect:
            return
        except CallFailed as failure:
            await self._refuse(failure)
        else:
            status = {"sla-exit-status": str(reply.status)}
            await self._respond(Response(reply.text.encode(errors="replace"), headers=status))

    async def _read_arguments(self) -> tuple[str, ...]:
        try:
            return _ARGUMENTS.validate_json(await self._read(MAX_COMMAND_BYTES) or b"[]")
        except ValidationError:
            raise BadRequest("a command's arguments must be a JSON list of texts") from None

    async def _route(self, grant: Grant) -> str:
        """Serve a request to the model's API, and return the body unless it was streamed."""
        # Refusals outside `calling` are not the grant's fault: clients probe for what is served.
        if self._request.headers.get("upgrade", "").lower() == "websocket":
            raise NoWebSockets("the gateway serves no WebSockets; use HTTP")
        dialect = grant.dialect
        asked = (self._request.method, self._request.scope["path"])
        if dialect.counting_route and asked == ("POST", f"/v1{dialect.counting_route}"):
            # An estimate: the prompt reaches the provider only in calls that are metered.
            text_bytes = dialect.validate(await self._read_body()).text_bytes
            return encode({"input_tokens": text_bytes // _USUAL_BYTES_PER_TOKEN}).decode()
        if asked != ("POST", f"/v1{dialect.route}"):
            raise UnknownRoute(f"the gateway serves only POST /v1{dialect.route}")
        async with grant.calling():
            return await self._forward(grant, await self._read_body())

    async def _read(self, limit: int) -> bytes:
        content = bytearray()
        async for chunk in self._request.stream():
            content += chunk
            if len(content) > limit:
                raise ContextOverflow(f"the request is over {limit >> 20} MiB")
        return bytes(content)

    async def _read_body(self) -> Json:
        body = parse_object(await self._read(MAX_REQUEST_BYTES))
        if body is None:
            raise BadRequest("the request's body must be one JSON object, not compressed")
        return body

    async def _forward(self, grant: Grant, body: Json) -> str:
        """Forward the call for as long as the agent waits for it."""
        request = replace(
            grant.dialect.validate(body),
            headers=grant.dialect.passed_headers(self._request.headers),
            query={"beta": "true"} if self._request.query_params.get("beta") == "true" else {},
        )
        async with background_tasks() as tasks:
            tasks.start_soon(self._cancel_on_disconnect, tasks.cancel_scope)
            if request.streamed:
                tasks.start_soon(self._keep_alive, grant)
            return await grant.forward(request, self._relay if request.streamed else None)
        raise ClientDisconnect

    async def _cancel_on_disconnect(self, scope: anyio.CancelScope) -> None:
        while (await self._request.receive())["type"] != "http.disconnect":
            pass
        scope.cancel()

    async def _keep_alive(self, grant: Grant) -> None:
        """Keep the agent's client from timing out while its call waits out an outage."""
        while True:
            await anyio.sleep(KEEP_ALIVE_SECONDS)
            if grant.outage:
                await self._relay(grant.dialect.keep_alive)

    async def _relay(self, event: bytes) -> None:
        if not self._streaming:  # not before, so that an early failure keeps its status
            self._streaming = True
            headers = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-cache")]
            await self._send({"type": "http.response.start", "status": 200, "headers": headers})
        await self._send({"type": "http.response.body", "body": event, "more_body": True})

    async def _end_stream(self, last_event: bytes) -> None:
        await self._send({"type": "http.response.body", "body": last_event})

    async def _refuse(self, failure: CallFailed) -> None:
        headers = {"x-should-retry": "false"} if failure.status < 500 else {}
        body = encode(failure.body())
        await self._respond(Response(body, failure.status, headers, "application/json"))

    async def _respond(self, response: Response) -> None:
        await response(self._request.scope, self._request.receive, self._send)
