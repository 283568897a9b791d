"""The scripted provider is a real HTTP server that speaks the three dialects. It is not a model."""

import itertools
import json
import os
import socket
import struct
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support.dialects import DIALECTS, Completion, texts

BYTES_PER_TOKEN = 4
_CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


@dataclass(frozen=True)
class Request:
    """A request that the scripted provider received."""

    path: str
    headers: dict  # names in lower case
    body: dict

    @property
    def dialect(self):
        return DIALECTS.get(urlsplit(self.path).path)

    @property
    def api(self):
        """Return the dialect's name, as in `model.api`."""
        return self.dialect.api

    @property
    def text(self):
        """Return the system prompt and all messages, with tool calls and their results."""
        return "\n".join(texts(self.dialect.prompt(self.body)))

    @property
    def is_probe(self):
        """Return whether this is the gateway's question to a provider that has been failing."""
        return self.text == "Say OK."

    @property
    def tool_results(self):
        """Return the text of each tool result, oldest first."""
        return ["\n".join(texts(result)) for result in self.dialect.tool_results(self.body)]

    @property
    def tools(self):
        """Return the names of the tools on offer."""
        return [tool.get("name") or tool["type"] for tool in self.dialect.tools(self.body)]


@dataclass(frozen=True)
class Reply:
    """What a script tells the provider to answer, and how."""

    text: str = ""  # with an error status, the error's message
    tool_calls: Sequence[tuple[str, Mapping | str]] = ()  # (name, arguments)
    usage: Mapping | None = None  # as on the wire; None to count, {} to report none
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Mapping | str | None = None  # sent as it is, in place of a completion
    delay: float = 0  # seconds before the first byte
    cut: bool = False  # disconnect after the text, before the finish and the usage
    hold: threading.Event | None = None  # wait for it: after a stream's text, or before a body
    reset: bool = False  # do the work, and reset the connection in place of a reply
    error: str | None = None  # the type of an error under status 200, after a stream's opening


class ScriptedProvider:
    """A server on loopback that answers with `script(request) -> str | Reply`.

    The script runs in each request's own thread.
    """

    def __init__(self, script):
        self.script = script
        self.requests = []
        self.tokens_served = 0
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._script_errors = []

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.base_url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self._thread = threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()
        if self._script_errors:
            raise self._script_errors[0]

    def reply_to(self, request):
        self.requests.append(request)
        if request.dialect is None:
            return Reply("no such route", status=404)
        try:
            reply = self.script(request)
        except Exception as error:  # fails the test on exit, where its thread would hide it
            self._script_errors.append(error)
            return Reply("the script raised", status=400)
        reply = Reply(reply) if isinstance(reply, str) else reply
        self._closing.wait(reply.delay)
        return reply

    def complete(self, request, reply):
        """Cut a reply at the request's cap. It counts as served from here."""
        cap = next(filter(None, map(request.body.get, _CAPS)), None)
        whole = reply.text.encode()
        text = whole[: cap * BYTES_PER_TOKEN] if cap else whole
        id = next(self._ids)
        calls = [
            (f"call_{id}_{index}", name, given if isinstance(given, str) else json.dumps(given))
            for index, (name, given) in enumerate(reply.tool_calls)
        ]
        output = _tokens(text) + (_tokens(json.dumps(calls).encode()) if calls else 0)
        sizes = _tokens(request.text.encode()), min(output, cap or output)
        counted = dict(zip(request.dialect.counts, sizes, strict=True))
        served = {**counted, **(reply.usage or {})}
        passes = [served, *(i for i in served.get("iterations", []) if i["type"] == "compaction")]
        names = (*request.dialect.counts, *request.dialect.added_counts)
        total = sum(one.get(name) or 0 for one in passes for name in names)
        with self._lock:
            self.tokens_served += total
        usage = counted if reply.usage is None else dict(reply.usage)
        if usage and request.api != "anthropic":
            usage.setdefault("total_tokens", total)
        return Completion(id, text.decode(errors="ignore"), calls, text != whole, usage)

    def wait_for(self, event):
        """Wait until the event, if there is one, is set, or the provider closes."""
        while event and not event.wait(0.01) and not self._closing.is_set():
            pass


def _tokens(text):
    return max(1, -(-len(text) // BYTES_PER_TOKEN))


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.close_connection = True
        length = int(self.headers["content-length"])
        with suppress(ConnectionError):  # the caller may disconnect at any point
            content = self.rfile.read(length)
            if len(content) == length:
                headers = {name.lower(): value for name, value in self.headers.items()}
                self._answer(Request(self.path, headers, json.loads(content)))

    def log_message(self, *arguments):
        pass

    def _answer(self, request):
        provider = self.server.provider
        reply = provider.reply_to(request)
        if reply.reset:
            provider.complete(request, reply)
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            os.close(self.connection.detach())  # the server itself would end it in good order
        elif reply.error:
            self._send_error(request, reply)
        elif reply.body is not None:
            self._send_body(reply, reply.body)
        elif reply.status != 200:
            self._send_body(reply, {"type": "error", "error": {"message": reply.text}})
        elif request.body.get("stream"):
            self._send_stream(request, reply)
        else:
            self._send_body(
                reply, request.dialect.whole(request, provider.complete(request, reply))
            )

    def _send_body(self, reply, body):
        self.server.provider.wait_for(reply.hold)
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self._start(reply, {"content-type": "application/json", "content-length": len(content)})
        self.wfile.write(content[: len(content) // 2] if reply.cut else content)

    def _send_stream(self, request, reply):
        provider = self.server.provider
        answer, end = request.dialect.events(request, provider.complete(request, reply))
        self._start(reply, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for event in answer:
            self._send_event(event)
        provider.wait_for(reply.hold)
        if reply.cut:
            return
        for event in end:
            self._send_event(event)
        self.wfile.write(b"0\r\n\r\n")

    def _send_error(self, request, reply):
        error = {"type": reply.error, "code": reply.error, "message": reply.text}
        if not request.body.get("stream"):
            self._send_body(reply, {"type": "error", "error": error})
            return
        self._start(reply, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for event in request.dialect.failed_events(request, error):
            self._send_event(event)
        self.wfile.write(b"0\r\n\r\n")

    def _send_event(self, data):
        name = f"event: {data['type']}\n" if isinstance(data, dict) and "type" in data else ""
        event = f"{name}data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))

    def _start(self, reply, headers):
        self.send_response(reply.status)
        for name, value in {**headers, "connection": "close", **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
