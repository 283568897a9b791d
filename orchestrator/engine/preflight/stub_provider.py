"""Stands in for a provider during a rehearsal: it asks for one tool call, then gives one reply."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from orchestrator.gateway.json_body import Json, encode, event

REPLY = "The rehearsal is over."
ToolCall = tuple[str, dict[str, Any]]

_CALL_ID = "call_rehearsal"
_BYTES_PER_TOKEN = 4  # the gateway warns of a count that does not suit its request


@contextmanager
def stub_provider(api: str, call: ToolCall | None) -> Iterator[str]:
    """Serve on loopback, and give the base URL."""
    word = {"openai-responses": _responses, "anthropic": _messages}.get(api, _chat)
    calls = iter([call])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            with suppress(ConnectionError):  # a rehearsal may be cut short
                request = self.rfile.read(int(self.headers["content-length"]))
                content_type, body = word(next(calls, None), len(request) // _BYTES_PER_TOKEN)
                self.send_response(200)
                self.send_header("content-type", content_type)
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def _chat(call: ToolCall | None, prompt: int) -> tuple[str, bytes]:
    """Whole, since no agent that is rehearsed streams this dialect."""
    message: Json = {"role": "assistant", "content": None if call else REPLY}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        message["tool_calls"] = [{"id": _CALL_ID, "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    head = {"id": "rehearsal", "object": "chat.completion", "created": 0, "model": "rehearsal"}
    usage = {"prompt_tokens": prompt, "completion_tokens": 1, "total_tokens": prompt + 1}
    return "application/json", encode({**head, "choices": [choice], "usage": usage})


def _responses(call: ToolCall | None, prompt: int) -> tuple[str, bytes]:
    item: Json
    if call:
        item = {"type": "function_call", "id": "fc_1", "call_id": _CALL_ID, "name": call[0]}
        item["arguments"] = json.dumps(call[1])
        begun, deltas = item, []
    else:
        begun = {"type": "message", "id": "msg_1", "role": "assistant", "content": []}
        item = {**begun, "content": [{"type": "output_text", "text": REPLY, "annotations": []}]}
        deltas = [{"type": "response.output_text.delta", "item_id": "msg_1", "delta": REPLY}]
    head = {"id": "rehearsal", "created_at": 0, "model": "rehearsal", "output": []}
    usage = {"input_tokens": prompt, "output_tokens": 1, "total_tokens": prompt + 1}
    end = {**head, "status": "completed", "output": [item], "usage": usage}
    return _stream(
        {"type": "response.created", "response": head},
        {"type": "response.output_item.added", "output_index": 0, "item": begun},
        *deltas,
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": end},
    )


def _messages(call: ToolCall | None, prompt: int) -> tuple[str, bytes]:
    block: Json
    if call:
        block = {"type": "tool_use", "id": _CALL_ID, "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": REPLY}
    head = {"id": "rehearsal", "type": "message", "role": "assistant", "model": "rehearsal"}
    usage = {"input_tokens": prompt, "output_tokens": 1}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return _stream(
        {"type": "message_start", "message": {**head, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    )


def _stream(*events: Json) -> tuple[str, bytes]:
    return "text/event-stream", b"".join(map(event, events))
