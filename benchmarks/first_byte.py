"""Measure what the gateway adds to a reply's first byte, while 64 other replies are streaming.

The same clients run twice: straight to the provider, and as sandboxed Workers of a real run.
From the project's folder: python -m benchmarks.first_byte
"""

import json
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.measuring import SLA, cost_of, new_project

EVENTS_A_SECOND = 20  # in each stream

CLIENT = """
import json, os, socket, statistics, time
host, port = os.environ["OPENAI_BASE_URL"].split("/")[2].split(":")
def ask(text):
    messages = [{"role": "user", "content": text}]
    body = json.dumps({"model": "m", "stream": True, "messages": messages})
    stream = socket.create_connection((host, int(port)))
    stream.sendall(f"POST /v1/chat/completions HTTP/1.1\\r\\nHost: {host}:{port}\\r\\n"
        f"Connection: close\\r\\nAuthorization: Bearer {os.environ['OPENAI_API_KEY']}\\r\\n"
        f"Content-Length: {len(body)}\\r\\n\\r\\n{body}".encode())
    seen = b""
    while b"data:" not in seen:
        more = stream.recv(65536)
        assert more, seen
        seen += more
    return stream
def drain(streams):
    while streams := [stream for stream in streams if stream.recv(65536)]:
        pass
if int(os.environ["SLA_WORKER"]) < 5:  # one invocation may have 16 calls in flight
    drain([ask("endless") for _ in range(16)])
else:
    times = []
    for _ in range(200):
        began = time.perf_counter()
        stream = ask("brief " * 1000)
        times.append(time.perf_counter() - began)
        drain([stream])
        time.sleep(0.05)
    drain([ask("enough")])
    print(1000 * statistics.median(times))
"""


class Provider(ThreadingHTTPServer):
    """A provider that keeps streams open until a client says "enough"."""

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Streamer)
        self.base_url = f"http://127.0.0.1:{self.server_port}/v1"
        self.streams, self.enough = [], threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Streamer(BaseHTTPRequestHandler):
    """The handler of one request. A brief one waits until all 64 endless streams are open."""

    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        asked, provider = self.rfile.read(int(self.headers["content-length"])), self.server
        if is_endless := b"endless" in asked:
            provider.streams.append(self)
        elif b"enough" in asked:
            provider.enough.set()
        while not is_endless and len(provider.streams) < 64:
            time.sleep(0.01)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        with suppress(ConnectionError):
            self.send({"choices": [{"index": 0, "delta": {"content": "word "}}]})
            while is_endless and not provider.enough.wait(1 / EVENTS_A_SECOND):
                self.send({"choices": [{"index": 0, "delta": {"content": "word "}}]})
            self.send({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
            self.send({"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 1}})
            self.wfile.write(b"data: [DONE]\n\n")

    def send(self, event: dict) -> None:
        self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *arguments) -> None:
        pass


def directly(provider: Provider) -> float:
    """Return the median time to the first byte, in ms, with no gateway."""
    variables = {"OPENAI_BASE_URL": provider.base_url, "OPENAI_API_KEY": "unused"}
    clients = [
        subprocess.Popen(
            [sys.executable, "-c", CLIENT],
            env=variables | {"SLA_WORKER": str(worker)},
            stdout=subprocess.PIPE,
        )
        for worker in range(1, 6)
    ]
    return float(b"".join(client.communicate()[0] for client in clients))


def through_the_gateway(provider: Provider) -> float:
    """Return the median time to the first byte, in ms, for a Worker of a real run."""
    with new_project() as project:
        config = project.configure(
            workers=project.agent("client", CLIENT, count=5, trials=1),
            provider=provider,
            budget={"trials": 5, "tokens": "1B"},
        )
        cost_of([*SLA, "run", config, "--db", project.db])
        return float(*project.column("SELECT report FROM v_trials WHERE worker = 5"))


def main() -> None:
    direct, through = directly(Provider()), through_the_gateway(Provider())
    print(f"Median first byte: {direct:.1f} ms direct, {through:.1f} ms through the gateway")
    print(f"  {through - direct:.1f} ms added; the target is at most 10")


if __name__ == "__main__":
    main()
