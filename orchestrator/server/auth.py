"""Authenticates HTTP requests.

Submitting a run executes code, so everything but `/healthz` needs the token.
"""

import hashlib
import hmac
from collections.abc import Sequence
from ipaddress import ip_address
from urllib.parse import quote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_READ_METHODS = ("GET", "HEAD")
_COOKIE_SECONDS = 30 * 24 * 3600
_HEADERS = {
    # plotly writes styles of its own, and draws pictures through data: and blob: addresses.
    "content-security-policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; font-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Auth:
    """Middleware that checks each request's host, origin and token, and adds security headers.

    A route that sets one of those headers keeps its own value.
    """

    def __init__(self, app: ASGIApp, token: str, hosts: Sequence[str]) -> None:
        self._app = app
        self._token = token
        self._hosts = {"localhost", *(host.lower() for host in hosts)}
        # Browsers send a cookie to every port of its host. So it is not the token, may do less
        # than the token, and has a name that another daemon's does not overwrite.
        self._cookie_name = f"sla-{_derive_secret(token, 'name')[:8]}"
        self._cookie = _derive_secret(token, "cookie")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        response = None if scope["path"] == "/healthz" else self._intercept(HTTPConnection(scope))
        await (response or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        """Return a refusal or a sign-in redirect, or None to let the request through."""
        if not self._is_allowed_host(request.headers.get("host", "")):
            return _refusal(request, 403, "unknown host; start `sla serve` with --allow-host NAME")
        if _is_cross_origin(request):
            return _refusal(request, 403, "requests from another origin are refused")
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        is_reading = request.scope["method"] in _READ_METHODS
        request.state.has_token = scheme.lower() == "bearer" and _matches_secret(
            bearer.strip(), self._token
        )
        if request.state.has_token:
            return None
        if is_reading and _matches_secret(request.query_params.get("token", ""), self._token):
            return self._sign_in(request)
        if not _matches_secret(request.cookies.get(self._cookie_name, ""), self._cookie):
            how = "open the link that `sla serve` printed, or send `Authorization: Bearer TOKEN`"
            return _refusal(request, 401, f"this needs the token: {how}")
        if not is_reading and "origin" not in request.headers:
            return _refusal(request, 403, "a change needs the token, or the dashboard's Origin")
        return None

    def _is_allowed_host(self, host: str) -> bool:
        """Return whether the Host header is an IP address or one of the daemon's names.

        A stranger's name that resolves to this machine would share an origin with their page.
        """
        try:
            name = (urlsplit(f"//{host}").hostname or "").removesuffix(".")
            return name in self._hosts or name.endswith(".localhost") or bool(ip_address(name))
        except ValueError:
            return False

    def _sign_in(self, request: HTTPConnection) -> Response:
        """Set the cookie, and redirect so that the token leaves the address bar."""
        path = quote("/" + request.scope["path"].lstrip("/"))
        query = request.url.remove_query_params("token").query
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        response.set_cookie(
            self._cookie_name,
            self._cookie,
            max_age=_COOKIE_SECONDS,
            httponly=True,
            samesite="lax",
            secure=request.url.scheme == "https",
        )
        return response


def _is_cross_origin(request: HTTPConnection) -> bool:
    """Return whether another site made the request.

    A link from another site is allowed, since that site cannot read the page that opens.
    """
    headers = request.headers
    if "origin" in headers:
        return headers["origin"].lower().partition("://")[2] != headers["host"].lower()
    is_link = (
        request.scope["method"] in _READ_METHODS and headers.get("sec-fetch-dest") == "document"
    )
    return headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link


def _refusal(request: HTTPConnection, status: int, why: str) -> Response:
    headers = {"www-authenticate": "Bearer"} if status == 401 else None
    if "text/html" in request.headers.get("accept", ""):
        return PlainTextResponse(f"sla: {why}", status, headers)
    return JSONResponse({"detail": why}, status, headers)


def _derive_secret(token: str, purpose: str) -> str:
    return hmac.new(token.encode(), purpose.encode(), hashlib.sha256).hexdigest()


def _matches_secret(given: str, secret: str) -> bool:
    """Compare in constant time."""
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
