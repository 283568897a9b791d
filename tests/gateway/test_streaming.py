"""Every call is streamed from the provider, and put together for a caller that wants it whole."""

import json
import socket

import pytest

from orchestrator.gateway import connections, http_client
from orchestrator.gateway.dialects.assembly import whole_chat, whole_message
from tests.gateway.rig import APIS, QUESTION, in_turn, rig
from tests.support.provider import Reply

pytestmark = pytest.mark.anyio

WHOLE = {
    "choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 9, "completion_tokens": 2},
}


def message_of(*deltas):
    return whole_chat({"choices": [{"delta": delta}]} for delta in deltas)["choices"][0]["message"]


def call(arguments, name=None, **labels):
    function = {"arguments": arguments, **({"name": name} if name else {})}
    return {"tool_calls": [{**labels, "function": function}]}


@pytest.mark.parametrize("api", APIS)
async def test_an_agent_that_does_not_stream_gets_the_reply_that_it_would_have(api):
    reply = Reply("Looking.", tool_calls=[("shell", {"command": "ls"}), ("read", {"path": "é"})])
    async with rig(in_turn(reply), api=api) as r:
        assembled = (await r.post()).json()
        r.provider._ids = iter([1])
        r.upstream.streams = False
        plain = (await r.post()).json()
    assert [request.body.get("stream") for request in r.provider.requests] == [True, None]
    for each in plain.get("choices", [{}])[0].get("message", {}).get("tool_calls", []):
        del each["index"]
    assert assembled == {name: value for name, value in plain.items() if name in assembled}
    assert set(plain) - set(assembled) <= {"stop_sequence"}
    assert r.ledger.tokens == r.provider.tokens_served


@pytest.mark.parametrize(
    "deltas",
    [
        [
            *(call("", "f", index=0, id="a"), call("", "g", index=1, id="b")),
            *(call('{"x"', index=0), call("{}", index=1), call(":1}", index=0)),
        ],
        [call('{"x":1}', "f", index=0, id="a"), call("{}", "g", index=0, id="b")],
        [call('{"x":1}', "f"), call("{}", "g")],
        [call('{"x"', "f", index=0, id="a"), call(":1}", "f", index=0, id="a"), call("{}", "g")],
    ],
    ids=["interleaved", "all numbered 0", "not numbered", "names repeated"],
)
def test_tool_calls_are_told_apart_however_a_server_labels_their_pieces(deltas):
    functions = [each["function"] for each in message_of(*deltas)["tool_calls"]]
    assert functions == [{"name": "f", "arguments": '{"x":1}'}, {"name": "g", "arguments": "{}"}]


def test_reasoning_and_its_signatures_survive():
    text = {"type": "reasoning.text", "index": 0}
    signed = {"google": {"thought_signature": "s"}}
    message = message_of(
        {"role": "assistant", "reasoning_content": "a\r", "content": None},
        {
            "role": "assistant",
            "reasoning_content": "\nb",
            "reasoning_details": [{**text, "text": "a"}],
        },
        {"reasoning_details": [{**text, "text": "b", "signature": "s"}]},
        call("{}", "f", id="a", extra_content=signed),
    )
    assert (message["role"], message["reasoning_content"]) == ("assistant", "a\r\nb")
    assert message["reasoning_details"] == [{**text, "text": "ab", "signature": "s"}]
    assert message["tool_calls"][0]["extra_content"] == signed

    deltas = [{"type": "thinking_delta", "thinking": each} for each in "ab"]
    deltas.append({"type": "signature_delta", "signature": "s"})
    start = {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking"}}
    rest = [{"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas]
    thinking = {"type": "thinking", "thinking": "ab", "signature": "s"}
    assert whole_message([start, *rest])["content"] == [thinking]


async def test_a_server_may_answer_with_plain_json():
    async with rig(in_turn(Reply(body=WHOLE))) as r:
        assert (await r.grant.ask(QUESTION)).text == "Hi."
    assert r.ledger.tokens == 11


@pytest.mark.parametrize(
    ("to_a_stream", "estimated"),
    [
        (Reply("Your organization must be verified to stream this model", status=400), 0),
        (Reply(json.dumps({"loc": ["body", "stream_options"]}), status=422), 0),
        (Reply("Hi.", usage={}), 1),
    ],
)
async def test_a_server_that_streams_badly_is_asked_for_whole_replies(to_a_stream, estimated):
    async with rig(lambda request: to_a_stream if request.body.get("stream") else "Hi.") as r:
        assert [(await r.grant.ask(QUESTION)).text for _ in range(3)] == ["Hi."] * 3
    assert sum("stream" in request.body for request in r.provider.requests) == 1
    assert sum(charge.estimated for charge in r.ledger.charges) == estimated


async def test_a_connection_is_kept_alive(monkeypatch):
    seen = []

    async def watch(event, details):
        await connections.keep_connection_alive(event, details)
        if event.endswith("connect_tcp.complete"):
            connection = details["return_value"].get_extra_info("socket")
            seen.append(connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))
            seen.append(connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE))

    monkeypatch.setattr(http_client, "keep_connection_alive", watch)
    async with rig(in_turn("Hi.")) as r:
        await r.grant.ask(QUESTION)
    assert seen == [1, 60]


async def test_a_refusal_that_only_quotes_the_stream_field_does_not_end_streaming():
    refusal = Reply('A bad tool in {"stream": true}', status=400)
    async with rig(in_turn(refusal, refusal, "Hi.")) as r:
        assert [(await r.post()).status_code for _ in range(2)] == [400, 200]
    assert [request.body.get("stream") for request in r.provider.requests] == [True, None, True]
