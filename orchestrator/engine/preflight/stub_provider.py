"""This module serves a stub in place of the model's provider during a dry run."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from orchestrator.gateway.dialects.base import dialect_class

REPLY = "The rehearsal is over."
ToolCall = tuple[str, dict[str, Any]]  # a tool's name and its arguments

_BYTES_PER_TOKEN = 4  # the gateway warns of a count that is too low for the request's size


@contextmanager
def stub_provider(api: str, call: ToolCall | None) -> Iterator[str]:
    """Serve a stub of `api` on loopback, and yield its base URL.

    The first reply asks for the tool call, if one is given. Every other reply is `REPLY`.
    """
    dialect = dialect_class(api)
    calls = iter([call])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            with suppress(ConnectionError):  # a dry run may be cut short
                request = self.rfile.read(int(self.headers["content-length"]))
                reply = dialect.stub_reply(
                    REPLY, next(calls, None), len(request) // _BYTES_PER_TOKEN
                )
                self.send_response(200)
                self.send_header("content-type", reply.content_type)
                self.end_headers()
                self.wfile.write(reply.body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
