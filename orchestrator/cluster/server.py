"""The gateway's server for nodes, which speaks HTTPS and has three more routes.

`POST /node/claim` trades a ticket for a job's token, once. Its answer is a stream of server-sent
events that lasts as long as the job, and either side ends the job by closing it. With the token,
`POST /node/calls/NAME` calls one of the job's services, and `POST /node/files` fetches its files.
"""

import datetime
import inspect
import json
import math
import secrets
import socket
import ssl
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from http import HTTPStatus
from types import GenericAlias
from typing import Any, TypeVar, get_type_hints

import anyio
import msgpack
from anyio.abc import TaskGroup
from anyio.streams.memory import MemoryObjectSendStream
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route, Router

from evaluators.files.snapshot import MAX_BYTES
from orchestrator.cluster.messages import (
    NODE_HEADER,
    TOKEN_HEADER,
    CallBody,
    Disconnected,
    NodeFault,
    dump_for_node,
    load_from_node,
)
from orchestrator.cluster.ticket import Ticket
from orchestrator.cluster.trees import TreeCache, contents_of
from orchestrator.concurrency import background_tasks
from orchestrator.errors import InputError
from orchestrator.gateway import CallFailed, Grant, ProxyGrant
from orchestrator.gateway.callbacks import CallbackChannel
from orchestrator.gateway.server import serve
from orchestrator.text import clip

# A node calls it by its name, and the arguments are checked against its annotations.
Service = Callable[..., Awaitable[Any]]
Admit = Callable[[str], bool]  # decides on a claim, given the token of the node that makes it
T = TypeVar("T")

_KEEP_ALIVES_PER_PATIENCE = 5
_LARGEST_BODY = MAX_BYTES + (64 << 20)
_BATCH_BYTES = 4 << 20
_Call = tuple[str, bytes, MemoryObjectSendStream[Response]]


class RemoteJob:
    """A node's check, a trial or an evaluation, as the run process serves it."""

    def __init__(self) -> None:
        self.token = f"sla-{secrets.token_urlsafe(32)}"
        self.claimed = anyio.Event()
        self._trees = TreeCache(recent=2)  # it keeps those that the node was told of
        self._failure: Exception | None = None
        self._failed = anyio.Event()
        self._event_sender, self._events = anyio.create_memory_object_stream[str](math.inf)
        self._call_sender, self._calls = anyio.create_memory_object_stream[_Call]()

    def notify(self, event: str, *arguments: Any) -> None:
        """Send the node an event, whose arguments are plain JSON."""
        self._event_sender.send_nowait(f"event: {event}\ndata: {json.dumps(arguments)}\n\n")

    def fail(self, error: Disconnected | NodeFault) -> None:
        """Have `serving` raise this error, unless it has another already."""
        self._failure = self._failure or error
        self._failed.set()

    async def run(self, work: object, result_type: type[T], services: Iterable[Service] = ()) -> T:
        """Give the node its work, and serve its calls until it returns a result."""
        results, finished = list[T](), anyio.Event()

        async def start() -> object:
            return work

        async def finish(result: result_type) -> None:  # type: ignore[valid-type]
            results.append(result)
            finished.set()

        async with self.serving([*services, start, finish]):
            await finished.wait()
        return results[0]

    @asynccontextmanager
    async def serving(self, services: Iterable[Service]) -> AsyncIterator[TaskGroup]:
        """Answer the node's calls during the block. May raise Disconnected or NodeFault.

        The services run in the caller's task group, so their errors are the caller's.
        """

        async def fail(cause: str) -> None:
            self.fail(NodeFault(clip(cause, 4000)))

        async def answer_calls() -> None:
            by_name = {service.__name__: service for service in (*services, fail)}
            async for name, data, responses in self._calls:
                tasks.start_soon(self._answer, by_name, name, data, responses)

        async def raise_failure() -> None:
            await self._failed.wait()
            assert self._failure is not None
            raise self._failure

        async with background_tasks() as tasks:
            tasks.start_soon(answer_calls)
            tasks.start_soon(raise_failure)
            yield tasks

    async def call(self, name: str, data: bytes) -> Response:
        """Pass a request on to `serving`, and return its response."""
        sender, responses = anyio.create_memory_object_stream[Response](1)
        with (
            sender,
            responses,
            suppress(anyio.EndOfStream, anyio.BrokenResourceError, anyio.ClosedResourceError),
        ):
            await self._call_sender.send((name, data, sender))
            return await responses.receive()
        return _unknown_token()

    def files(self, data: bytes) -> Response:
        """Answer with as many of the requested contents as make one batch."""
        contents, batch, size = contents_of(self._trees.kept.values()), {}, 0
        try:
            for digest in json.loads(data):
                batch[digest] = contents[digest]
                if (size := size + len(batch[digest])) >= _BATCH_BYTES:
                    break
        except (ValueError, TypeError, KeyError, RecursionError):
            self.fail(NodeFault("it asked for files that are no part of its work"))
            return Response(status_code=HTTPStatus.NOT_FOUND)
        return Response(msgpack.packb(batch))

    def stream_events(self, keep_alive: float) -> Response:
        """Answer the job's claim, until the job ends or the node closes the connection."""

        async def events() -> AsyncIterator[str]:
            with suppress(anyio.EndOfStream, anyio.ClosedResourceError):
                while True:
                    event = ":\n\n"  # a comment, so that the node's read does not time out
                    with anyio.move_on_after(keep_alive):
                        event = await self._events.receive()
                    yield event

        async def closed() -> None:
            self.fail(Disconnected("its connection closed"))

        headers = {"content-type": "text/event-stream", TOKEN_HEADER: self.token}
        return StreamingResponse(events(), headers=headers, background=BackgroundTask(closed))

    def close(self) -> None:
        for stream in (self._event_sender, self._events, self._call_sender, self._calls):
            stream.close()

    async def _answer(
        self,
        services: Mapping[str, Service],
        name: str,
        data: bytes,
        responses: MemoryObjectSendStream[Response],
    ) -> None:
        with responses:
            if name not in services:
                raise NodeFault(f"it called {name!r:.60}, which is not on offer")
            try:
                arguments = await self._arguments(CallBody.unpack(data), services[name])
            except _MissingContents as missing:
                responses.send_nowait(JSONResponse(missing.args[0], HTTPStatus.CONFLICT))
                return
            except ValueError as error:
                raise NodeFault(f"it sent an unusable value: {error!s:.300}") from None
            try:
                value, trees = dump_for_node(await services[name](*arguments))
            except CallFailed as failure:
                responses.send_nowait(Response(json.dumps(str(failure)), HTTPStatus.BAD_GATEWAY))
                return
            self._trees.kept |= trees
            responses.send_nowait(Response(CallBody(value, list(trees), {}).pack()))

    async def _arguments(self, body: CallBody, service: Service) -> Any:
        async def fetch(digests: list[str]) -> dict[str, bytes]:
            if missing := [digest for digest in digests if digest not in body.contents]:
                raise _MissingContents(missing)
            return {digest: body.contents[digest] for digest in digests}

        trees = {digest: await self._trees.get(digest, fetch) for digest in body.trees}
        service = inspect.unwrap(service)
        hints, names = get_type_hints(service), inspect.signature(service).parameters
        types = GenericAlias(tuple, tuple(hints[name] for name in names))
        return load_from_node(body.value, trees, types)


class _MissingContents(Exception):
    """A call names files that must be sent with it. The argument is a list of their hashes."""


class NodeServer:
    """Issues tickets and tokens to nodes, and routes the requests that come with them."""

    def __init__(self, blank: Ticket) -> None:
        self.run, self.patience = blank.run, blank.patience
        self.by_token: dict[str, Grant | CallbackChannel] = {}
        self.proxy_grants: dict[str, ProxyGrant] = {}
        self.routes = Router(
            [
                Route("/node/claim", self._claim, methods=["POST"]),
                Route("/node/calls/{name}", self._call, methods=["POST"]),
                Route("/node/files", self._call, methods=["POST"]),
            ],
            max_body_size=_LARGEST_BODY,
        )
        self._blank = blank
        self._tickets: dict[str, tuple[RemoteJob, Admit]] = {}
        self._jobs: dict[str, RemoteJob] = {}

    @contextmanager
    def job(self) -> Iterator[RemoteJob]:
        """Open a job. On exit its token dies, and its node ends its sandboxes."""
        job = RemoteJob()
        self._jobs[job.token] = job
        try:
            yield job
        finally:
            del self._jobs[job.token]
            job.close()

    @contextmanager
    def ticket(self, job: RemoteJob, admit: Admit = lambda node: True) -> Iterator[Ticket]:
        """Issue a ticket for a job. It works once, so a task that Dask runs again does nothing."""
        ticket = replace(self._blank, secret=secrets.token_urlsafe(32))
        self._tickets[ticket.secret] = job, admit
        try:
            yield ticket
        finally:
            self._tickets.pop(ticket.secret, None)

    @contextmanager
    def accepting(self, *grants: Grant | CallbackChannel | ProxyGrant | None) -> Iterator[None]:
        """Accept these tokens of the gateway's on this port too, for a sandbox on a node."""
        for grant in grants:
            if isinstance(grant, ProxyGrant):
                self.proxy_grants[grant.token] = grant
            elif grant:
                self.by_token[grant.token] = grant
        try:
            yield
        finally:
            for grant in filter(None, grants):
                self.proxy_grants.pop(grant.token, None)
                self.by_token.pop(grant.token, None)

    async def _claim(self, request: Request) -> Response:
        job, admit = self._tickets.pop(_bearer(request), (None, None))
        if not (job and admit and admit(request.headers.get(NODE_HEADER, ""))):
            return _unknown_token()
        job.claimed.set()
        return job.stream_events(self.patience / _KEEP_ALIVES_PER_PATIENCE)

    async def _call(self, request: Request) -> Response:
        if not (job := self._jobs.get(_bearer(request))):
            return _unknown_token()
        try:
            data = await request.body()
        except HTTPException:
            job.fail(NodeFault(f"it sent a request of over {_LARGEST_BODY >> 20} MiB"))
            raise
        name = request.path_params.get("name")
        return await job.call(name, data) if name else job.files(data)


@asynccontextmanager
async def open_node_server(host: str, port: int, patience: float) -> AsyncIterator[NodeServer]:
    """Listen for nodes, with a new certificate."""
    certificate, tls = _new_certificate()
    try:
        found = await anyio.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)  # IPv4 first
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise InputError(f"cluster.listen: cannot listen on {host}:{port}: {error}") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
        url = f"https://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        server = NodeServer(Ticket(secrets.token_hex(4), url, certificate, patience))
        async with serve(listener, server.by_token, server.proxy_grants, tls, server.routes):
            yield server


def _bearer(request: Request) -> str:
    return request.headers.get("authorization", "").partition(" ")[2]


def _unknown_token() -> Response:
    return Response("the token is unknown, or its job has ended", HTTPStatus.UNAUTHORIZED)


def _new_certificate() -> tuple[str, ssl.SSLContext]:
    """Return a new self-signed certificate, and the TLS context that serves it.

    It is for this start alone. Nodes learn it through Dask, and trust no other.
    """
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "sla")])
    now = datetime.datetime.now(datetime.UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=2))  # for nodes whose clocks are wrong
        .not_valid_after(now + datetime.timedelta(days=3650))
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.num_tickets = 0
    password = secrets.token_hex(32).encode()  # `ssl` takes a key only from a file
    locked = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(password),
    )
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(locked + certificate)
        context.load_cert_chain(file.name, password=password)
    return certificate.decode(), context
