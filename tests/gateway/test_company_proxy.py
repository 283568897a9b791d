"""`workers.hosts` goes through the proxy that the run process is told to use."""

import base64
import socket
from contextlib import asynccontextmanager
from ipaddress import ip_address

import anyio
import pytest
from anyio.abc import SocketAttribute
from anyio.streams.buffered import BufferedByteReceiveStream

from orchestrator.gateway import proxy
from tests.gateway.test_hosts import a_gateway, ask

pytestmark = pytest.mark.anyio
CREDENTIALS = b"Basic " + base64.b64encode(b"me:p@ss")


@pytest.fixture(autouse=True)
def closed_network(monkeypatch):
    """Only the company's own names can be looked up, and no variable is set."""

    async def resolve(name):
        if not name.endswith(".corp"):
            raise socket.gaierror
        return [ip_address("10.0.0.2")]

    monkeypatch.setattr(proxy, "resolve", resolve)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@asynccontextmanager
async def company_proxy(monkeypatch, variable):
    """Yield what a proxy is sent on each connection. It ignores `Connection: close`."""
    received = []

    async def serve(client):
        async with client:
            stream = BufferedByteReceiveStream(client)
            head = await stream.receive_until(b"\r\n\r\n", 9999)
            status = b"403 No" if b"blocked" in head else b"200 OK"
            await client.send(b"HTTP/1.1 %s\r\n\r\nhello" % status)
            rest = b""
            with anyio.move_on_after(0.1):
                async for data in stream:
                    rest += data
            received.append((head, rest))

    listener = await anyio.create_tcp_listener(local_host="127.0.0.1")
    port = listener.extra(SocketAttribute.local_port)
    monkeypatch.setenv(variable, f"http://me:p%40ss@127.0.0.1:{port}")
    async with listener, anyio.create_task_group() as tasks:
        tasks.start_soon(listener.serve, serve)
        yield received
        tasks.cancel_scope.cancel()


async def test_a_tunnel_goes_through_the_proxy_for_listed_hosts_only(monkeypatch):
    monkeypatch.setenv("NO_PROXY", ".direct.test")
    async with (
        company_proxy(monkeypatch, "HTTPS_PROXY") as received,
        a_gateway() as gateway,
        gateway.proxy_grant(["*.test", "db.corp"], print) as way,
    ):
        assert (await ask(gateway, way.token, "CONNECT a.test:443", b"\r\nhi")).endswith(b"hello")
        [(head, rest)] = received
        assert (head.split(b"\r\n")[0], rest) == (b"CONNECT a.test:443 HTTP/1.1", b"hi")
        assert CREDENTIALS in head
        for host, cause in {
            "other.example": b"not in workers.hosts",
            "db.corp": b"neither public",
            "x.direct.test": b"name was not found",
        }.items():
            assert cause in await ask(gateway, way.token, f"CONNECT {host}:443")
        assert len(received) == 1
        assert b"status 403" in await ask(gateway, way.token, "CONNECT blocked.test:443")


@pytest.mark.parametrize(
    ("framing", "body"),
    [
        (b"Content-Length: 4", b"body"),
        (b"Content-Length: 1\r\nTransfer-Encoding: chunked", b"4\r\nbody\r\n0\r\n\r\n"),
    ],
)
async def test_only_one_plain_request_is_passed_on(monkeypatch, framing, body):
    async with (
        company_proxy(monkeypatch, "all_proxy") as received,
        a_gateway() as gateway,
        gateway.proxy_grant(["a.test"], print) as way,
    ):
        more = framing + b"\r\n\r\n" + body + b"GET http://other.example/ HTTP/1.1\r\n\r\n"
        assert (await ask(gateway, way.token, "POST http://a.test/p?q", more)).endswith(b"hello")
    [(head, rest)] = received
    assert (head.split(b"\r\n")[0], rest) == (b"POST http://a.test:80/p?q HTTP/1.1", body)
    assert (head.lower().count(b"proxy-authorization"), CREDENTIALS in head) == (1, True)
    assert (b"content-length" in head) != (b"chunked" in head)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("socks5://me:secret@127.0.0.1:{}", b"not an http://"),
        ("http://me:secret@127.0.0.1:port", b"not an http://"),
        ("me:secret@127.0.0.1:{}", b"did not accept"),
    ],
)
async def test_a_proxy_that_cannot_be_used_is_named_without_its_password(monkeypatch, url, cause):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("https_proxy", url.format(closed.getsockname()[1]))
        async with a_gateway() as gateway, gateway.proxy_grant(["a.test"], print) as way:
            answer = await ask(gateway, way.token, "CONNECT a.test:443")
    assert (b" 502 " in answer, cause in answer, b"secret" in answer) == (True, True, False)
