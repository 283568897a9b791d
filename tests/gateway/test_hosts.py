"""`workers.hosts`. Names are resolved by a table, and only loopback can be connected to."""

import base64
import threading
from contextlib import asynccontextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import anyio
import pytest
from pydantic import ValidationError

from orchestrator.agents.builtin import BuiltinWorker
from orchestrator.config.roles import WorkersConfig
from orchestrator.gateway import open_gateway, proxy
from tests.support.agent_clis import for_each_cli
from tests.support.docker import BASE
from tests.support.provider import Reply, ScriptedProvider

pytestmark = pytest.mark.anyio
cli = for_each_cli()


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append((self.path, dict(self.headers), body))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body or b"42")

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Site)
    server.requests, server.addresses, server.dialled = [], ["127.0.0.1"], []
    connect = anyio.connect_tcp

    async def resolve(name):
        return [ip_address(address) for address in server.addresses]

    async def connect_here(remote_host, remote_port, **options):
        if not isinstance(remote_host, str):  # the proxy's, which only ever gets to this server
            server.dialled.append((str(remote_host), remote_port))
            remote_port = server.server_port
        return await connect("127.0.0.1", remote_port, **options)

    monkeypatch.setattr(proxy, "resolve", resolve)
    monkeypatch.setattr(anyio, "connect_tcp", connect_here)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@asynccontextmanager
async def a_gateway():
    async with open_gateway(None, tokens=None, spent_tokens=0, on_halt=print) as gateway:
        yield gateway


async def send(gateway, token, line, more=b"\r\n"):
    credentials = base64.b64encode(f"sla:{token}".encode()).decode()
    head = f"{line} HTTP/1.1\r\nHost: x\r\nProxy-Authorization: Basic {credentials}\r\n".encode()
    stream = await anyio.connect_tcp("127.0.0.1", gateway.port)
    await stream.send(head[:5])
    await anyio.sleep(0.002)
    await stream.send(head[5:] + more)
    return stream


async def ask(*arguments):
    async with await send(*arguments) as stream:
        return b"".join([data async for data in stream])


async def test_listed_hosts_are_reached_and_others_refused(site):
    site.addresses, notes = ["8.8.8.8"], []
    hosts = ["a.test", "*.b.test:8443"]
    async with a_gateway() as gateway, gateway.proxy_grant(hosts, notes.append) as way:
        body = bytes(range(256)) * 2000
        rest = b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
        assert (await ask(gateway, way.token, "POST http://A.test/p?q", rest)).endswith(body)
        inner = b"\r\nGET /inner HTTP/1.0\r\n\r\n"
        assert (await ask(gateway, way.token, "CONNECT x.b.test:8443", inner)).endswith(b"42")
        refused = ["a.test:22", "x.a.test:443", "b.test:8443", "xb.test:8443", "x.b.test:443"]
        for host in refused:
            assert b" 403 " in await ask(gateway, way.token, f"CONNECT {host}")
        assert b" 400 " in await ask(gateway, way.token, "GET http://a.test@c.test/")
    (path, headers, _), _ = site.requests
    assert (path, headers["Host"], "Proxy-Authorization" in headers) == ("/p?q", "a.test", False)
    assert site.dialled == [("8.8.8.8", 80), ("8.8.8.8", 8443)]
    assert notes == [
        "reached a.test:80",
        "reached x.b.test:8443",
        *(f"refused {host}: it is not in workers.hosts" for host in refused),
    ]


async def test_an_address_that_is_not_public_must_be_listed_itself(site):
    inner = ["127.0.0.1", "10.0.0.2", "169.254.7.7", "100.64.0.1", "0.0.0.0", "::1", "fe80::1"]
    inner += ["fd00::1", "::ffff:10.0.0.2", "64:ff9b::a00:2", "224.0.0.1"]
    async with a_gateway() as gateway, gateway.proxy_grant(["a.test", "10.0.0.1"], print) as way:
        for address in inner:
            site.addresses = ["8.8.8.8", address]
            assert b"neither public" in await ask(gateway, way.token, "GET http://a.test/")
        assert not site.dialled
        site.addresses = ["10.0.0.1"]
        assert (await ask(gateway, way.token, "GET http://a.test/")).endswith(b"42")


async def test_the_token_and_its_tunnels_end_with_the_invocation(site):
    async with a_gateway() as gateway:
        async with (
            gateway.proxy_grant(["127.0.0.1"], print) as way,
            gateway.callback_channel() as channel,
        ):
            assert b" 407 " in await ask(gateway, channel.token, "CONNECT 127.0.0.1:443")
            tunnel = await send(gateway, way.token, "CONNECT 127.0.0.1:443")
            assert b" 200 " in await tunnel.receive()
        async with tunnel:
            with (
                anyio.fail_after(30),
                pytest.raises((anyio.EndOfStream, anyio.BrokenResourceError)),
            ):
                await tunnel.receive()
        assert b" 407 " in await ask(gateway, way.token, "CONNECT 127.0.0.1:443")


@pytest.mark.parametrize("host", ["*", "https://a.test", "a.test/x", "a.test:0", "a.*.test", "1.2"])
def test_what_is_no_host_is_refused(host):
    with pytest.raises(ValidationError, match="expected a host"):
        WorkersConfig(hosts=[host])


@pytest.mark.parametrize("kind", ["auto", "landlock", "docker"])
def test_only_workers_get_the_proxy(project, site, kind, request):
    if kind == "docker":
        request.getfixturevalue("engine")
    port = site.server_port
    project.judge("return value + len(candidate.run(['printenv', 'http_proxy']).stdout)")
    worker = f"""
        from urllib.request import urlopen
        assert "data.test:{port}" in context and "There is no network" not in context
        submit(int(urlopen("http://data.test:{port}/").read()))
        print(os.environ["https_proxy"])
        try:
            urlopen("https://other.test/")
        except OSError:
            pass
    """
    hosts = [f"data.test:{port}", f"127.0.0.1:{port}"]
    status = project.run(
        workers=project.agent("w", worker, count=1, trials=1, hosts=hosts),
        advisor=project.agent("a", "assert 'http_proxy' not in os.environ; plan('fetch')"),
        budget={"trials": 1},
        sandbox={"kind": kind, "image": BASE if kind == "docker" else None},
    )
    assert (status.best_score, status.lanes[0].direction) == (42, "fetch")
    shown = project.sla("show", "r", "--trial", "1").stdout
    assert f"reached data.test:{port}" in shown
    assert "refused other.test:443" in shown
    assert "sla:[token]@" in shown


def fetching(site):
    """A command whose score is what the site says, and the settings that allow it."""
    port = site.server_port
    fetch = f"import urllib.request as u; print(int(u.urlopen('http://data.test:{port}').read()))"
    command = f'echo "def value(): return $(python -c "{fetch}")" > solution.py'
    return command, {"count": 1, "trials": 1, "hosts": [f"data.test:{port}", f"127.0.0.1:{port}"]}


def test_a_builtin_workers_commands_use_the_proxy(project, site):
    command, workers = fetching(site)
    call = Reply(tool_calls=[BuiltinWorker(WorkersConfig()).shell_call(command)])
    with ScriptedProvider(lambda request: "Done." if request.tool_results else call) as provider:
        budget = {"trials": 1, "tokens": "1M"}
        assert project.run(workers=workers, provider=provider, budget=budget).best_score == 42


def test_a_coding_agent_uses_the_proxy_and_still_finds_the_gateway(cli, project, site):
    command, workers = fetching(site)
    call = cli.shell(command)
    with ScriptedProvider(lambda request: "Done." if request.tool_results else call) as provider:
        cli.run(project, provider, workers=workers)
    assert project.column("SELECT best_score FROM v_runs") == [42]
