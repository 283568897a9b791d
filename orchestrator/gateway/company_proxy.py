"""This module takes Workers' connections through the proxy that this process's variables name."""

import base64
from dataclasses import dataclass
from typing import Self
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass

import anyio
import h11
from anyio.abc import ByteStream
from anyio.streams.tls import TLSStream

from orchestrator.config.hosts import Host
from orchestrator.gateway.connections import is_this_machine, tls_context

_DEFAULT_PORTS = {"http": 80, "https": 443}


class CompanyProxyFailed(Exception):
    """The proxy cannot be used. Workers read the message, so it holds none of its URL."""


@dataclass(frozen=True)
class CompanyProxy:
    """An HTTP proxy through which this machine must reach other hosts."""

    url: SplitResult

    @classmethod
    def for_host(cls, host: Host, *, is_tunnel: bool) -> Self | None:
        """Return the proxy for a host, or None if it is reached directly."""
        proxies = getproxies_environment()
        text = proxies.get("https" if is_tunnel else "http") or proxies.get("all")
        if not text or is_this_machine(host.name) or proxy_bypass(str(host)):
            return None
        try:
            url = urlsplit(text if "://" in text else f"http://{text}")
            if url.scheme in _DEFAULT_PORTS and url.hostname and url.port != 0:
                return cls(url)
        except ValueError:
            pass
        raise CompanyProxyFailed("sla's own proxy variable is not an http:// or https:// address")

    async def connect(self) -> ByteStream:
        """Connect to the proxy itself."""
        name, port = self.url.hostname or "", self.url.port or _DEFAULT_PORTS[self.url.scheme]
        try:
            stream = await anyio.connect_tcp(name, port)
        except (OSError, UnicodeError):
            raise CompanyProxyFailed("sla's own proxy did not accept a connection") from None
        if self.url.scheme == "http":
            return stream
        try:
            return await TLSStream.wrap(
                stream, hostname=name, ssl_context=tls_context(), standard_compatible=False
            )
        except (OSError, anyio.BrokenResourceError, anyio.EndOfStream):
            await stream.aclose()
            raise CompanyProxyFailed(
                "TLS with sla's own proxy failed: check its certificate"
            ) from None

    async def open_tunnel(self, stream: ByteStream, host: Host) -> bytes:
        """Ask for a tunnel to `host`, and return whatever the host has already sent through it."""
        connection = h11.Connection(h11.CLIENT)
        headers = [(b"Host", str(host).encode()), *self._credentials]
        request = h11.Request(method="CONNECT", target=str(host), headers=headers)
        try:
            await stream.send(connection.send(request) or b"")
            connection.send(h11.EndOfMessage())
            while not isinstance(reply := await _next_event(connection, stream), h11.Response):
                pass
        except (h11.ProtocolError, anyio.EndOfStream, anyio.BrokenResourceError):
            raise CompanyProxyFailed("sla's own proxy gave no answer in HTTP") from None
        if not 200 <= reply.status_code < 300:
            raise CompanyProxyFailed(f"sla's own proxy answered with status {reply.status_code}")
        return connection.trailing_data[0]

    async def send_one_request(
        self, agent: ByteStream, stream: ByteStream, host: Host, first_bytes: bytes
    ) -> None:
        """Pass on an agent's plain HTTP request. What follows it could name any host, so stays."""
        reading, writing = h11.Connection(h11.SERVER), h11.Connection(h11.CLIENT)
        reading.receive_data(first_bytes)
        while reading.their_state in (h11.IDLE, h11.SEND_BODY):
            event = await _next_event(reading, agent)
            if isinstance(event, h11.Request):
                # With two ways to tell its length, the proxy could take the body for a request.
                chunked = b"transfer-encoding" in dict(event.headers)
                kept = [
                    each for each in event.headers if not (chunked and each[0] == b"content-length")
                ]
                target = f"http://{host}".encode() + event.target
                event = h11.Request(
                    method=event.method, target=target, headers=kept + self._credentials
                )
            if data := writing.send(event):
                await stream.send(data)

    @property
    def _credentials(self) -> list[tuple[bytes, bytes]]:
        if self.url.username is None:
            return []
        pair = f"{unquote(self.url.username)}:{unquote(self.url.password or '')}"
        return [(b"Proxy-Authorization", b"Basic " + base64.b64encode(pair.encode()))]


async def _next_event(connection: h11.Connection, stream: ByteStream) -> h11.Event:
    while not isinstance(event := connection.next_event(), h11.Event):
        connection.receive_data(await stream.receive())
    return event
