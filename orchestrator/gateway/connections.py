"""This module connects to providers: through proxies, with private certificates, kept alive."""

import os
import socket
import ssl
from contextlib import suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import httpx2

from orchestrator.gateway.errors import Misconfigured, Unreachable
from orchestrator.gateway.log import warn
from orchestrator.gateway.upstream import Upstream
from sandbox import descriptors

# Other tools' names for a company's certificates. httpx reads SSL_CERT_FILE and SSL_CERT_DIR.
_CERTIFICATE_VARIABLES = (
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "AWS_CA_BUNDLE"),
)
# A model can think in silence for longer than a NAT remembers an idle connection.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 60, "TCP_KEEPCNT": 5}


class HttpClients:
    """The HTTP clients for providers.

    The proxy variables apply to every address but this machine's own.
    """

    def __init__(self) -> None:
        self._clients: dict[tuple[bool, str], httpx2.AsyncClient] = {}

    def for_upstream(self, upstream: Upstream) -> httpx2.AsyncClient:
        url = urlsplit(upstream.base_url)
        remote = not is_this_machine(url.hostname or "")
        if (remote, url.scheme) not in self._clients:
            try:
                self._clients[remote, url.scheme] = httpx2.AsyncClient(
                    trust_env=remote,
                    # Loading certificates is slow, and plain HTTP has no use for them.
                    verify=tls_context() if url.scheme == "https" else False,
                    # A reused connection that has gone stale looks like a call of unknown cost.
                    limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
                )
            except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
                # Without the error's message, which may quote a proxy's password.
                raise Misconfigured(
                    f"the proxy or certificate variables cannot be used ({type(error).__name__}). "
                    "Check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and SSL_CERT_FILE (a SOCKS proxy "
                    "needs `pip install socksio`), then resume"
                ) from None
        return self._clients[remote, url.scheme]

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.aclose()


def tls_context() -> ssl.SSLContext:
    """Return a context that trusts the system's certificates, and those that variables name."""
    context = httpx2.create_ssl_context()
    for variable in _CERTIFICATE_VARIABLES:
        if path := os.environ.get(variable):
            try:
                context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path,)))
            except OSError as error:
                warn(f"{variable} is ignored: no certificates can be read", cause=str(error))
    return context


async def keep_connection_alive(event: str, details: dict[str, Any]) -> None:
    """Turn on TCP keep-alive for a new connection. This is a request's `trace` extension.

    httpx's own `socket_options` do not reach a connection to a proxy.
    """
    if event.endswith("connect_tcp.complete"):
        with suppress(OSError):  # the other end has closed it already
            connection = details["return_value"].get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name, value in _KEEP_ALIVE.items():
                if hasattr(socket, name):  # macOS has its own name for the first
                    connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def no_connection(error: httpx2.RequestError, upstream: Upstream) -> Unreachable:
    """Return the failure for a request that was never sent, with its cure if that is known."""
    cause = describe_error(error, upstream)
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        cure = (
            "If your company signs it, name a file with the signer's certificate in "
            "REQUESTS_CA_BUNDLE or SSL_CERT_FILE"
        )
        if "expired" in cause or "not yet valid" in cause:
            cure = "Check this machine's clock, or have the certificate renewed"
        elif "mismatch" in cause:
            cure = "Use the host name that the certificate was issued for"
        return Unreachable(f"the server's certificate is not trusted ({cause})", cure=cure)
    if isinstance(error, httpx2.ProxyError):
        cure = "Check HTTPS_PROXY, with its user name and password, and NO_PROXY"
        return Unreachable(f"the proxy refused the connection ({cause})", cure=cure)
    return Unreachable(f"no connection to the provider ({cause})")


def describe_error(error: Exception, upstream: Upstream) -> str:
    if descriptors.ran_out(error):
        return descriptors.explanation()
    return upstream.redact_error(str(error) or type(error).__name__)


def is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
