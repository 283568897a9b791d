"""One invocation's right to reach named hosts, through the gateway as an HTTP proxy."""

import base64
import re
import secrets
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Self

import anyio
import h11
from anyio.abc import SocketStream, TaskGroup
from uvicorn.protocols.http.h11_impl import H11Protocol

from orchestrator.config.hosts import Host

# A request for the gateway itself names a path, where one for a proxy names a host.
FOR_A_PROXY = re.compile(rb"CONNECT |[A-Z]+ https?://")
_URL = re.compile(r"http://(?P<host>[^/?#]+)/?(?P<rest>.*)")
_NOT_PASSED_ON = (
    b"host",
    b"connection",
    b"keep-alive",
    b"proxy-authorization",
    b"proxy-connection",
)
_MOST_CONNECTIONS = 128
_MOST_REPORTS = 1000
_CONNECT_SECONDS = 20
_NAT64 = ip_network("64:ff9b::/96")
_GONE = (anyio.EndOfStream, anyio.BrokenResourceError, OSError)
_ENOUGH_TO_TELL = 24  # bytes


@dataclass(frozen=True)
class ProxyRequest:
    name: str
    port: int
    token: str
    is_tunnel: bool
    onward: bytes  # what the host is sent first

    @classmethod
    def parse(cls, data: bytes) -> Self | None:
        """None until its head is complete. Raises ValueError for one that cannot be served."""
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


def refusal(status: HTTPStatus, cause: str) -> bytes:
    body = f"{cause}\n".encode()
    lines = [f"HTTP/1.1 {status.value} {status.phrase}", "Content-Type: text/plain"]
    if status is HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        lines.append('Proxy-Authenticate: Basic realm="sla"')
    lines += [f"Content-Length: {len(body)}", "Connection: close", "", ""]
    return "\r\n".join(lines).encode() + body


def _one_host(text: str) -> Host:
    if "*" in text:
        raise ValueError("name one host")
    return Host.parse(text)


def _token(request: h11.Request) -> str:
    credentials = dict(request.headers).get(b"proxy-authorization", b"").partition(b" ")[2]
    return base64.b64decode(credentials).partition(b":")[2].decode(errors="replace")


def _head_for_host(request: h11.Request, host: Host, path: str) -> bytes:
    """It asks the host to close afterwards, so that the next request is checked anew."""
    lines = [b"%s %s HTTP/%s" % (request.method, path.encode(), request.http_version)]
    lines += [f"Host: {host}".encode(), b"Connection: close"]
    headers = request.headers.raw_items()
    lines += [b"%s: %s" % header for header in headers if header[0].lower() not in _NOT_PASSED_ON]
    return b"\r\n".join([*lines, b"", b""])


class _Refused(Exception):
    def __init__(self, cause: str, status: HTTPStatus = HTTPStatus.FORBIDDEN) -> None:
        super().__init__(cause)
        self.status = status


class ProxyGrant:
    def __init__(
        self, hosts: Sequence[str], report: Callable[[str], None], tasks: TaskGroup
    ) -> None:
        self.token = f"sla-{secrets.token_urlsafe(32)}"
        self._hosts = [Host.parse(host) for host in hosts]
        self._report = report
        self._reported: set[str] = set()
        self._tasks = tasks
        self._clients: set[socket.socket] = set()

    def variables(self, gateway_port: int) -> dict[str, str]:
        return proxy_variables(self.token, gateway_port)

    @property
    def is_full(self) -> bool:
        return len(self._clients) >= _MOST_CONNECTIONS

    def take(self, client: socket.socket, request: ProxyRequest) -> None:
        self._clients.add(client)
        self._tasks.start_soon(self._serve, client, request)

    async def _serve(self, client: socket.socket, request: ProxyRequest) -> None:
        try:
            with client, suppress(*_GONE, ValueError):  # the last for one that has left already
                async with await SocketStream.from_socket(client) as inside:
                    await self._answer(inside, request)
        finally:
            self._clients.remove(client)

    async def _answer(self, inside: SocketStream, request: ProxyRequest) -> None:
        try:
            outside = await self._connect(request.name, request.port)
        except _Refused as refused:
            self._note(f"refused {request.host}: {refused}")
            await inside.send(refusal(refused.status, f"{request.host}: {refused}"))
            return
        async with outside:
            self._note(f"reached {request.host}")
            if request.is_tunnel:
                await inside.send(b"HTTP/1.1 200 Connection established\r\n\r\n")
            async with anyio.create_task_group() as directions:
                directions.start_soon(_carry, inside, outside, request.onward)
                await _carry(outside, inside)
                directions.cancel_scope.cancel()

    async def _connect(self, name: str, port: int) -> SocketStream:
        """To an address that was checked, since a second look-up could give another."""
        if not self._lists(name, port):
            raise _Refused("it is not in workers.hosts")
        try:
            with anyio.fail_after(_CONNECT_SECONDS):
                addresses = await resolve(name)
        except (OSError, UnicodeError):
            raise _Refused("its name was not found", HTTPStatus.BAD_GATEWAY) from None
        for address in addresses:
            if not (_is_public(address) or self._lists(str(address), port)):
                raise _Refused(f"it is at {address}, which is neither public nor in workers.hosts")
        for address in addresses:
            with suppress(OSError), anyio.fail_after(_CONNECT_SECONDS):
                return await anyio.connect_tcp(address, port)
        raise _Refused("it did not accept a connection", HTTPStatus.BAD_GATEWAY)

    def _lists(self, name: str, port: int) -> bool:
        return any(host.allows(name, port) for host in self._hosts)

    def _note(self, text: str) -> None:
        if text not in self._reported:
            if len(self._reported) >= _MOST_REPORTS:
                self._reported.clear()
            self._reported.add(text)
            self._report(text)


def proxy_variables(token: str, gateway_port: int) -> dict[str, str]:
    url = f"http://sla:{token}@127.0.0.1:{gateway_port}"
    values = {"http_proxy": url, "https_proxy": url, "no_proxy": "127.0.0.1,localhost"}
    return values | {name.upper(): value for name, value in values.items()}


async def resolve(name: str) -> list[IPv4Address | IPv6Address]:
    found = await anyio.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return _is_public(inner)
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


async def _carry(source: SocketStream, sink: SocketStream, first: bytes = b"") -> None:
    with suppress(*_GONE):
        if first:
            await sink.send(first)
        async for data in source:
            await sink.send(data)
    with suppress(*_GONE):
        await sink.send_eof()


def protocol_with_proxy(passages: Mapping[str, ProxyGrant]) -> type[H11Protocol]:
    """A connection's first request decides whether it is the gateway's or a passage's."""

    class Protocol(H11Protocol):
        _opening: bytes | None = b""  # None once it is the gateway's

        def data_received(self, data: bytes) -> None:
            if self._opening is None:
                super().data_received(data)
                return
            opening = self._opening = self._opening + data
            if FOR_A_PROXY.match(opening):
                self._proxy(opening)
            elif len(opening) >= _ENOUGH_TO_TELL or b"\n" in opening:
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
            if (proxy_grant := passages.get(request.token)) is None:
                cause = "the token is unknown, or its invocation has ended"
                self._refuse(HTTPStatus.PROXY_AUTHENTICATION_REQUIRED, cause)
            elif proxy_grant.is_full:
                self._refuse(HTTPStatus.TOO_MANY_REQUESTS, "too many connections are open")
            else:
                proxy_grant.take(self.transport.get_extra_info("socket").dup(), request)
                self.transport.abort()  # which closes only its own descriptor

        def _refuse(self, status: HTTPStatus, cause: str) -> None:
            self.transport.write(refusal(status, cause))
            self.transport.close()

    return Protocol
