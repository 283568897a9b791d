"""Responses and Messages keep the promises that Chat Completions does."""

import json
import threading

import pytest

from orchestrator.gateway import CallFailed, Completion
from orchestrator.gateway.token_bound import IMAGE_TOKENS
from orchestrator.usage import Charge, Usage
from tests.gateway.rig import APIS, MESSAGES, QUESTION, in_turn, rig
from tests.gateway.test_budget import assert_the_reservation_stands
from tests.support.provider import Reply

pytestmark = pytest.mark.anyio

RESPONSES, ANTHROPIC = NEWER = APIS[1:]


def content(*blocks):
    return {"messages": [{"role": "user", "content": list(blocks)}]}


def events(*bodies):
    stream = "".join(f"data: {json.dumps(body)}\n\n" for body in bodies)
    return Reply(body=stream, headers={"content-type": "text/event-stream"})


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        (RESPONSES, {"model", "instructions", "input", "store", "max_output_tokens"}),
        (ANTHROPIC, {"model", "system", "messages", "max_tokens"}),
    ],
)
async def test_a_question_is_answered_and_carries_no_sampling_settings(api, fields):
    async with rig(in_turn("Hi.", "x" * 100), api=api, max_output_tokens=20) as r:
        assert await r.grant.ask(QUESTION) == Completion("Hi.", truncated=False)
        assert await r.grant.ask(QUESTION) == Completion("x" * 80, truncated=True)
    request = r.provider.requests[0]
    assert (request.body.keys(), request.text) == (fields | {"stream"}, "Be brief.\nHello?")
    assert request.body.get("store") is False or request.body["system"][0]["cache_control"]
    assert r.ledger.tokens == r.provider.tokens_served


@pytest.mark.parametrize("api", NEWER)
async def test_a_stream_passes_through_unbuffered(api):
    hold = threading.Event()
    async with rig(in_turn(Reply("abcd", hold=hold)), api=api) as r, r.stream() as response:
        async for line in response.aiter_lines():
            if '"cd"' in line:
                hold.set()
    assert r.ledger.tokens == r.provider.tokens_served


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("api", "reported", "usage"),
    [
        (
            RESPONSES,
            {
                "input_tokens": 1000,
                "input_tokens_details": {"cached_tokens": 300, "cache_write_tokens": 200},
                "output_tokens": 100,
                "output_tokens_details": {"reasoning_tokens": 60},
            },
            Usage(500, 300, 200, 100),
        ),
        (
            ANTHROPIC,
            {"input_tokens": 3, "cache_creation_input_tokens": 12_304, "output_tokens": 550},
            Usage(3, 0, 12_304, 550),
        ),
        (
            ANTHROPIC,
            {
                "input_tokens": 0,
                "cache_read_input_tokens": 40,
                "output_tokens": 5,
                "iterations": [
                    {"type": "compaction", "input_tokens": 900, "output_tokens": 70},
                    {"type": "message", "cache_read_input_tokens": 40, "output_tokens": 5},
                ],
            },
            Usage(900, 40, 0, 75),
        ),
    ],
)
async def test_usage_is_split_by_cache_state(api, reported, usage, stream):
    async with rig(in_turn(Reply("Hi.", usage=reported)), api=api) as r:
        await r.post(stream=stream)
    assert r.ledger.charges == [Charge(usage)]
    assert r.provider.tokens_served == usage.tokens


async def test_anthropics_deltas_overwrite_and_never_add():
    def delta(stop, **usage):
        return {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}

    first = {"input_tokens": 10, "cache_read_input_tokens": 7, "output_tokens": 1}
    reply = events(
        {"type": "message_start", "message": {"usage": first}},
        delta(None, output_tokens=20),
        delta("end_turn", output_tokens=50, input_tokens=12, cache_read_input_tokens=None),
    )
    async with rig(in_turn(reply), api=ANTHROPIC) as r:
        await r.post(stream=True)
    assert r.ledger.charges == [Charge(Usage(12, 7, 0, 50))]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", NEWER)
@pytest.mark.parametrize(
    ("reply", "failed"),
    [
        (Reply("Hi.", usage={}), False),
        (Reply(body={"output": [], "content": [], "status": "queued"}), True),
    ],
)
async def test_without_usage_the_reservation_stands(api, reply, failed, stream):
    async with rig(in_turn(reply), api=api) as r:
        response = await r.post(stream=stream)
    assert_the_reservation_stands(r)
    assert bool(r.grant.fault) == ("provider_error" in response.text) == failed


@pytest.mark.parametrize("api", NEWER)
@pytest.mark.parametrize(
    ("reply", "stream"), [(Reply("Hi.", cut=True), False), (events({"type": "ping"}), True)]
)
async def test_a_reply_that_is_cut_unseen_is_charged_at_the_reservation_and_retried(
    api, reply, stream
):
    async with rig(in_turn(reply, "Hi."), api=api) as r:
        await r.post(stream=stream)
    assert [charge.estimated for charge in r.ledger.charges] == [True, False, False]
    assert r.ledger.charges[0].usage.tokens > r.upstream.max_output_tokens + 1024
    assert r.grant.fault is None


@pytest.mark.parametrize("code", ["server_error", "context_length_exceeded"])
async def test_a_failed_response_is_diagnosed_by_its_error_alone(code):
    usage = {"input_tokens": 9, "output_tokens": 2}
    failed = {"instructions": "Mind the credit balance.", "error": {"code": code}, "usage": usage}
    opening = {"type": "response.created"}, {"type": "response.output_item.added"}
    reply = events(*opening, {"type": "response.failed", "response": failed})
    async with rig(in_turn(reply), api=RESPONSES) as r:
        assert "event: response.failed" in (await r.post(stream=True)).text
    assert r.grant.overflowed == (code == "context_length_exceeded")
    assert (r.ledger.tokens, r.halts) == (11, [])


def refused_by_responses(remote):
    search = {"type": "web_search"}
    return {
        "previous_response_id": {"previous_response_id": "resp_1"},
        "conversation": {"conversation": "conv_1"},
        "background": {"background": True},
        "store": {"store": True},
        "prompt": {"prompt": {"id": "stored"}},
        "context_management": {"context_management": [{"type": "compaction"}]},
        "mode": {"reasoning": {"mode": "pro"}},
        "mcp": {"tools": [{"type": "namespace", "tools": [{"type": "mcp", "server_url": remote}]}]},
        "execution": {"tools": [{"type": "tool_search"}]},
        "web_search": {"input": [{"type": "additional_tools", "tools": [search]}]},
        "item_reference": {"input": [{"id": "msg_1"}]},
        "input_file": content({"type": "input_file", "file_data": "JVBERi0="}),
        "inline": content({"type": "input_image", "image_url": remote}),
        "stored file": {
            "input": [
                {
                    "type": "function_call_output",
                    "output": [{"type": "input_image", "file_id": "f"}],
                }
            ]
        },
        "input": {"input": 5},
    }


def refused_by_anthropic(remote):
    image = {"type": "image", "source": {"type": "url", "url": remote}}
    return {
        "mcp_servers": {"mcp_servers": [{"url": remote}]},
        "container": {"container": "stored"},
        "thread": {"thread": {"id": "stored"}},
        "fallbacks": {"fallbacks": "default"},
        "speed": {"speed": "fast"},
        "web_search_20250305": {"tools": [{"type": "web_search_20250305"}]},
        "compact_20260112": {"context_management": {"edits": [{"type": "compact_20260112"}]}},
        "document": content({"type": "document", "source": {"type": "url", "url": remote}}),
        "inline": content({"type": "tool_result", "content": [image]}),
        "image": {"system": [image]},
        "thinking": {"thinking": "yes"},
    }


@pytest.mark.parametrize(
    ("api", "cases"), [(RESPONSES, refused_by_responses), (ANTHROPIC, refused_by_anthropic)]
)
async def test_what_could_break_the_bound_or_carry_data_out_is_refused_by_name(api, cases):
    async with rig(in_turn("Hi."), api=api) as r:
        for name, fields in cases(f"{r.provider.base_url}/remote").items():
            response = await r.post(**fields)
            assert response.status_code == 400, name
            assert name in response.json()["error"]["message"]
    assert r.provider.requests == r.ledger.charges == r.halts == []


@pytest.mark.parametrize("api", APIS)
async def test_a_user_can_let_a_named_field_through(api):
    async with rig(in_turn("Hi."), api=api, allow_fields=["novel", "x-novel"]) as r:
        r.client.headers.update({"x-novel": "1", "x-other": "1"})
        await r.post(novel=1, model="dearer", service_tier="priority")
        assert "model.allow_fields" in (await r.post(other=1)).text
    [request] = r.provider.requests
    assert (request.body["novel"], request.body["model"]) == (1, "scripted")
    assert "service_tier" not in request.body
    assert request.headers.keys() & {"x-novel", "x-other"} == {"x-novel"}


@pytest.mark.parametrize(
    ("api", "image"),
    [
        (RESPONSES, {"type": "input_image", "image_url": "data:image/png;base64," + "A" * 10**6}),
        (ANTHROPIC, {"type": "image", "source": {"type": "base64", "data": "A" * 10**6}}),
    ],
)
async def test_an_image_is_reserved_by_allowance(api, image):
    async with rig(in_turn("A cat."), api=api, max_output_tokens=100) as r:
        await r.post(**content(image))
    assert IMAGE_TOKENS < r.ledger.peak < IMAGE_TOKENS + 2000


async def test_what_claude_code_needs_is_passed_on_and_counting_is_free():
    mark = {"type": "ephemeral", "ttl": "1h"}
    body = content({"type": "text", "text": "x" * 4000, "cache_control": mark})
    async with rig(in_turn("Hi."), api=ANTHROPIC) as r:
        counted = await r.client.post("/messages/count_tokens?beta=true", json=body)
        assert r.ledger.charges == []
        await r.client.post("/messages?beta=true&x=1", json=body, headers={"anthropic-beta": "a,b"})
    [request] = r.provider.requests
    assert 1000 <= counted.json()["input_tokens"] < 1100
    assert (request.path, request.headers["anthropic-beta"]) == ("/v1/messages?beta=true", "a,b")
    assert request.body["messages"][0]["content"][0]["cache_control"] == mark


async def test_what_codex_needs_is_passed_on_and_it_is_turned_from_websockets():
    lite = "x-openai-internal-codex-responses-lite"
    async with rig(in_turn("Hi."), api=RESPONSES) as r:
        upgrade = {"connection": "upgrade", "upgrade": "websocket"}
        assert (await r.client.get("/responses", headers=upgrade)).status_code == 426
        assert r.grant.fault is None
        await r.client.post("/responses", json={"input": "Hi"}, headers={lite: "true"})
    assert r.provider.requests[0].headers[lite] == "true"


@pytest.mark.parametrize(
    ("cap", "budget"), [(9000, 8000), (8000, 4000), (1500, 1024), (1024, None)]
)
async def test_a_thinking_budget_stays_below_a_lowered_cap(cap, budget):
    edits = {"edits": [{"type": "clear_thinking_20251015"}]}
    async with rig(in_turn("Hi."), api=ANTHROPIC, max_output_tokens=cap) as r:
        await r.post(thinking={"type": "enabled", "budget_tokens": 8000}, context_management=edits)
    body = r.provider.requests[0].body
    assert body["thinking"].get("budget_tokens") == budget
    assert body.get("context_management") == (edits if budget else None)


@pytest.mark.parametrize(
    ("api", "field", "own", "sent"),
    [
        ("openai-chat", "reasoning_effort", "low", "high"),
        (RESPONSES, "reasoning", {"effort": "low"}, {"effort": "high"}),
        (ANTHROPIC, "output_config", {"effort": "low"}, {"effort": "high"}),
    ],
)
async def test_the_configured_effort_overrides_an_agents_own(api, field, own, sent):
    async with rig(in_turn("Hi."), api=api, reasoning_effort="high") as r:
        await r.grant.ask(QUESTION)
        await r.post(**{field: own})
    assert [request.body[field] for request in r.provider.requests] == [sent, sent]


async def test_effort_is_not_forced_on_a_call_that_turns_thinking_off():
    async with rig(in_turn("Hi."), api=ANTHROPIC, reasoning_effort="max") as r:
        await r.post(messages=MESSAGES, thinking={"type": "disabled"})
    assert "output_config" not in r.provider.requests[0].body


@pytest.mark.parametrize("api", NEWER)
async def test_a_bad_key_pauses_the_run_and_is_charged_nothing(api):
    async with rig(in_turn(Reply("invalid x-api-key", status=401)), api=api) as r:
        with pytest.raises(CallFailed, match="key was rejected"):
            await r.grant.ask(QUESTION)
    assert (r.ledger.tokens, [halt.kind for halt in r.halts]) == (0, ["fault"])
