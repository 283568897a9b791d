"""This module is the HTTP proxy through which a Worker reaches the hosts in `workers.hosts`."""

import asyncio
import base64
import re
import secrets
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from http import HTTPStatus
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Self

import anyio
import h11
from anyio.abc import ByteStream, SocketStream, TaskGroup
from uvicorn.protocols.http.h11_impl import H11Protocol

from orchestrator.concurrency import background_tasks
from orchestrator.config.hosts import Host
from orchestrator.gateway.company_proxy import CompanyProxy, CompanyProxyFailed

# A request for the gateway itself names a path, where one for a proxy names a host.
_PROXY_REQUEST = re.compile(rb"CONNECT |[A-Z]+ https?://")
_URL = re.compile(r"http://(?P<host>[^/?#]+)/?(?P<rest>.*)")
_NOT_PASSED_ON = (
    b"host",
    b"connection",
    b"keep-alive",
    b"proxy-authorization",
    b"proxy-connection",
)
_MAX_CONNECTIONS = 128
_MAX_REPORTS = 1000
_CONNECT_SECONDS = 20
_RESOLVE_SECONDS_WITH_PROXY = 3  # behind one, a look-up of an outside name may get no answer
_NAT64 = ip_network("64:ff9b::/96")
_DISCONNECTED = (anyio.EndOfStream, anyio.BrokenResourceError, OSError)
_SNIFF_BYTES = 24  # enough to tell a proxy request from any other


@dataclass(frozen=True)
class ProxyRequest:
    """The first request on a proxy connection: a CONNECT, or a plain HTTP request."""

    name: str
    port: int
    token: str
    is_tunnel: bool
    first_bytes: bytes  # what the host is sent first

    @classmethod
    def parse(cls, data: bytes) -> Self | None:
        """Parse a request, or return None if its head is still incomplete.

        It raises ValueError for a request that cannot be served.
        """
        connection = h11.Connection(h11.SERVER)
        connection.receive_data(data)
        try:
            request = connection.next_event()
        except h11.RemoteProtocolError as error:
            raise ValueError("the request is malformed") from error
        if not isinstance(request, h11.Request):
            return None
        target, rest = request.target.decode(), connection.trailing_data[0]
        if request.method == b"CONNECT":
            host = _one_host(target)
            return cls(host.name, host.port or 443, _token(request), True, rest)
        if not (url := _URL.fullmatch(target)):
            raise ValueError("HTTPS goes through CONNECT")
        host = _one_host(url["host"])
        head = _head_for_host(request, host, f"/{url['rest']}")
        return cls(host.name, host.port or 80, _token(request), False, head + rest)

    @property
    def host(self) -> Host:
        return Host(self.name, self.port)


class ProxyGrant:
    """One invocation's right to reach the listed hosts through the proxy.

    `report` is told of each host that is reached or refused, without repeats.
    """

    def __init__(
        self, hosts: Sequence[str], report: Callable[[str], None], tasks: TaskGroup
    ) -> None:
        self.token = f"sla-{secrets.token_urlsafe(32)}"
        self._hosts = [Host.parse(host) for host in hosts]
        self._report = report
        self._reported: set[str] = set()
        self._tasks = tasks
        self._clients: set[ByteStream] = set()

    def variables(self, gateway_port: int) -> dict[str, str]:
        return proxy_variables(self.token, gateway_port)

    @property
    def is_full(self) -> bool:
        return len(self._clients) >= _MAX_CONNECTIONS

    def take(self, agent: ByteStream, request: ProxyRequest) -> None:
        """Take over a client's connection, and serve its request in the background."""
        self._clients.add(agent)
        self._tasks.start_soon(self._serve, agent, request)

    async def _serve(self, agent: ByteStream, request: ProxyRequest) -> None:
        try:
            with suppress(*_DISCONNECTED):
                async with agent:
                    await self._connect_and_copy(agent, request)
        finally:
            self._clients.remove(agent)

    async def _connect_and_copy(self, agent: ByteStream, request: ProxyRequest) -> None:
        try:
            if not self._allows(request.name, request.port):
                raise _Refused("it is not in workers.hosts")
            if company := CompanyProxy.for_host(request.host, is_tunnel=request.is_tunnel):
                await self._copy_through(company, agent, request)
            else:
                async with await self._connect(request.name, request.port) as remote:
                    await self._copy_both_ways(agent, remote, request)
        except (_Refused, CompanyProxyFailed) as refused:
            status = refused.status if isinstance(refused, _Refused) else HTTPStatus.BAD_GATEWAY
            self._report_once(f"refused {request.host}: {refused}")
            await agent.send(refusal(status, f"{request.host}: {refused}"))

    async def _copy_through(
        self, company: CompanyProxy, agent: ByteStream, request: ProxyRequest
    ) -> None:
        """Serve a request through the company's proxy, which looks up the name itself."""
        with suppress(OSError, UnicodeError), anyio.fail_after(_RESOLVE_SECONDS_WITH_PROXY):
            self._require_allowed(await resolve(request.name), request.port)

        async def send_request() -> None:
            with suppress(*_DISCONNECTED, h11.ProtocolError):
                await company.send_one_request(agent, remote, request.host, request.first_bytes)

        async with AsyncExitStack() as stack:
            early = b""
            with anyio.move_on_after(_CONNECT_SECONDS) as waiting:
                remote = await stack.enter_async_context(await company.connect())
                if request.is_tunnel:
                    early = await company.open_tunnel(remote, request.host)
            if waiting.cancelled_caught:
                raise CompanyProxyFailed("sla's own proxy did not answer in time")
            if request.is_tunnel:
                await self._copy_both_ways(agent, remote, request, early)
                return
            self._report_once(f"reached {request.host}")
            async with background_tasks() as tasks:
                tasks.start_soon(send_request)
                await _copy(remote, agent)

    async def _copy_both_ways(
        self, agent: ByteStream, remote: ByteStream, request: ProxyRequest, early: bytes = b""
    ) -> None:
        """Join the two streams. `early` is what the host has sent already."""
        self._report_once(f"reached {request.host}")
        if request.is_tunnel:
            await agent.send(b"HTTP/1.1 200 Connection established\r\n\r\n")
        async with background_tasks() as tasks:
            tasks.start_soon(_copy, agent, remote, request.first_bytes)
            await _copy(remote, agent, early)

    async def _connect(self, name: str, port: int) -> SocketStream:
        """Connect to an allowed host, or raise _Refused.

        It connects to an address that it has checked, since a second look-up could give another.
        """
        try:
            with anyio.fail_after(_CONNECT_SECONDS):
                addresses = await resolve(name)
        except (OSError, UnicodeError):
            raise _Refused("its name was not found", HTTPStatus.BAD_GATEWAY) from None
        self._require_allowed(addresses, port)
        for address in addresses:
            with suppress(OSError), anyio.fail_after(_CONNECT_SECONDS):
                return await anyio.connect_tcp(address, port)
        raise _Refused("it did not accept a connection", HTTPStatus.BAD_GATEWAY)

    def _require_allowed(self, addresses: Sequence[IPv4Address | IPv6Address], port: int) -> None:
        for address in addresses:
            if not (_is_public(address) or self._allows(str(address), port)):
                raise _Refused(f"it is at {address}, which is neither public nor in workers.hosts")

    def _allows(self, name: str, port: int) -> bool:
        return any(host.allows(name, port) for host in self._hosts)

    def _report_once(self, text: str) -> None:
        if text not in self._reported:
            if len(self._reported) >= _MAX_REPORTS:
                self._reported.clear()
            self._reported.add(text)
            self._report(text)


def protocol_with_proxy(proxy_grants: Mapping[str, ProxyGrant]) -> type[H11Protocol]:
    """Return a uvicorn protocol that hands proxy connections over to their grants.

    A connection's first request decides whether it is for the proxy or for the gateway's routes.
    """

    class Protocol(H11Protocol):
        _opening: bytes | None = b""  # None once the connection is known to be plain HTTP

        def data_received(self, data: bytes) -> None:
            if self._opening is None:
                super().data_received(data)
                return
            opening = self._opening = self._opening + data
            if _PROXY_REQUEST.match(opening):
                self._proxy(opening)
            elif len(opening) >= _SNIFF_BYTES or b"\n" in opening:
                self._opening = None
                super().data_received(opening)

        def _proxy(self, opening: bytes) -> None:
            try:
                request = ProxyRequest.parse(opening)
            except ValueError as error:
                self._refuse(HTTPStatus.BAD_REQUEST, str(error))
                return
            if request is None:
                return
            if (proxy_grant := proxy_grants.get(request.token)) is None:
                cause = "the token is unknown, or its invocation has ended"
                self._refuse(HTTPStatus.PROXY_AUTHENTICATION_REQUIRED, cause)
            elif proxy_grant.is_full:
                self._refuse(HTTPStatus.TOO_MANY_REQUESTS, "too many connections are open")
            else:
                self.connections.discard(self)  # as uvicorn hands over a WebSocket
                proxy_grant.take(_TransportStream(self.transport), request)

        def _refuse(self, status: HTTPStatus, cause: str) -> None:
            self.transport.write(refusal(status, cause))
            self.transport.close()

    return Protocol


def proxy_variables(token: str, gateway_port: int) -> dict[str, str]:
    """Return the environment variables that point an agent's tools at the proxy."""
    url = f"http://sla:{token}@127.0.0.1:{gateway_port}"
    values = {"http_proxy": url, "https_proxy": url, "no_proxy": "127.0.0.1,localhost"}
    return values | {name.upper(): value for name, value in values.items()}


def refusal(status: HTTPStatus, cause: str) -> bytes:
    """Return a whole HTTP response that refuses a proxy request."""
    body = f"{cause}\n".encode()
    lines = [f"HTTP/1.1 {status.value} {status.phrase}", "Content-Type: text/plain"]
    if status is HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        lines.append('Proxy-Authenticate: Basic realm="sla"')
    lines += [f"Content-Length: {len(body)}", "Connection: close", "", ""]
    return "\r\n".join(lines).encode() + body


class _TransportStream(ByteStream):
    """A connection, with or without TLS, that is taken over from the HTTP server."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._reader = asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(self._reader)
        transport.set_protocol(protocol)
        protocol.connection_made(transport)
        loop = asyncio.get_running_loop()
        self._writer = asyncio.StreamWriter(transport, protocol, self._reader, loop)

    async def receive(self, max_bytes: int = 65536) -> bytes:
        if data := await self._reader.read(max_bytes):
            return data
        raise anyio.EndOfStream

    async def send(self, item: bytes) -> None:
        self._writer.write(item)
        await self._writer.drain()

    async def send_eof(self) -> None:
        self._writer.write_eof()

    async def aclose(self) -> None:
        self._writer.close()


class _Refused(Exception):
    def __init__(self, cause: str, status: HTTPStatus = HTTPStatus.FORBIDDEN) -> None:
        super().__init__(cause)
        self.status = status


def _one_host(text: str) -> Host:
    if "*" in text:
        raise ValueError("name one host")
    return Host.parse(text)


def _token(request: h11.Request) -> str:
    """Return the password in the Proxy-Authorization header."""
    credentials = dict(request.headers).get(b"proxy-authorization", b"").partition(b" ")[2]
    return base64.b64decode(credentials).partition(b":")[2].decode(errors="replace")


def _head_for_host(request: h11.Request, host: Host, path: str) -> bytes:
    """Return the request's head as the host should get it.

    It asks the host to close the connection afterwards, so that the next request is checked too.
    """
    lines = [b"%s %s HTTP/%s" % (request.method, path.encode(), request.http_version)]
    lines += [f"Host: {host}".encode(), b"Connection: close"]
    headers = request.headers.raw_items()
    lines += [b"%s: %s" % header for header in headers if header[0].lower() not in _NOT_PASSED_ON]
    return b"\r\n".join([*lines, b"", b""])


async def resolve(name: str) -> list[IPv4Address | IPv6Address]:
    found = await anyio.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    """Return whether an address is on the public internet, as is any IPv4 address it wraps."""
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return _is_public(inner)
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


async def _copy(source: ByteStream, sink: ByteStream, first: bytes = b"") -> None:
    """Send `first` and then all of `source` to `sink`, and pass on the end of the stream."""
    with suppress(*_DISCONNECTED):
        if first:
            await sink.send(first)
        async for data in source:
            await sink.send(data)
    with suppress(*_DISCONNECTED, NotImplementedError):  # TLS cannot close one direction
        await sink.send_eof()
