"""What reaches the provider, and what comes back."""

import json
import signal
import threading

import pytest

from orchestrator.gateway import Completion, Prompt, Upstream
from orchestrator.gateway.server import MAX_REQUEST_BYTES
from tests.gateway.rig import KEY, MESSAGES, QUESTION, in_turn, rig
from tests.support.provider import Reply

pytestmark = pytest.mark.anyio

STREAM = {"stream": True, "stream_options": {"include_usage": True}}


def content(*parts):
    return {"messages": [{"role": "user", "content": list(parts)}]}


def image(url):
    return {"type": "image_url", "image_url": {"url": url}}


async def test_a_call_goes_out_with_the_real_key_and_only_the_configured_model():
    async with rig(in_turn("Hi."), max_output_tokens=700) as r:
        response = await r.post(model="dearer", user="u", service_tier="priority", n=1, store=False)
    assert response.json()["choices"][0]["message"]["content"] == "Hi."
    [request] = r.provider.requests
    assert request.body == {"model": "scripted", "messages": MESSAGES, "max_tokens": 700, **STREAM}
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert r.grant.token not in str(request.headers)
    assert r.ledger.tokens == r.gateway.spent_tokens == r.provider.tokens_served > 0


async def test_sampling_settings_are_sent_only_when_configured():
    async with rig(in_turn("Hi.")) as plain, rig(in_turn("Hi."), temperature=0.3) as warm:
        await plain.grant.ask(QUESTION)
        await warm.post(temperature=2)
    assert plain.provider.requests[0].body.keys() == {"model", "messages", "max_tokens", *STREAM}
    assert warm.provider.requests[0].body["temperature"] == 0.3


async def test_an_agent_can_lower_the_output_cap_but_not_raise_it():
    async with rig(in_turn("Hi."), max_output_tokens=700) as r:
        await r.post(max_completion_tokens=50)
        await r.post(max_tokens=10**6)
    assert [request.body["max_tokens"] for request in r.provider.requests] == [50, 700]
    assert "max_completion_tokens" not in r.provider.requests[0].body


async def test_a_server_that_rejects_max_tokens_gets_its_successor():
    def script(request):
        if "max_tokens" in request.body:
            return Reply("Unsupported parameter. Use 'max_completion_tokens' instead.", status=400)
        return "Hi."

    async with rig(script, max_output_tokens=700) as r:
        await r.grant.ask(QUESTION)
        await r.grant.ask(QUESTION)
    caps = [request.body.get("max_completion_tokens") for request in r.provider.requests]
    assert caps == [None, 700, 700]


async def test_a_stream_passes_through_unbuffered_and_always_reports_usage():
    hold = threading.Event()
    async with rig(in_turn(Reply("abcd", hold=hold))) as r:
        async with r.stream() as response:
            lines = response.aiter_lines()
            first = json.loads((await anext(lines)).removeprefix("data: "))
            hold.set()
            rest = [line async for line in lines if line]
        await r.post(stream=True, stream_options={"include_usage": False})
    assert first["choices"][0]["delta"]["content"] == "ab"
    assert rest[-1] == "data: [DONE]"
    assert r.ledger.tokens == r.provider.tokens_served
    assert not any(charge.estimated for charge in r.ledger.charges)


async def test_a_tool_loop_passes_through():
    tools = [{"type": "function", "function": {"name": "shell", "parameters": {}}}]
    async with rig(in_turn(Reply(tool_calls=[("shell", {"cmd": "ls"})]), "Done.")) as r:
        message = (await r.post(tools=tools)).json()["choices"][0]["message"]
        result = {"role": "tool", "tool_call_id": "call_1_0", "content": "a.py"}
        messages = [*MESSAGES, {**message, "audio": None, "annotations": []}, result]
        assert (await r.post(tools=tools, messages=messages)).status_code == 200
    assert message["tool_calls"][0]["function"] == {"name": "shell", "arguments": '{"cmd": "ls"}'}
    assert r.provider.requests[1].body["messages"] == messages


async def test_what_could_break_the_bound_or_carry_data_out_is_refused():
    async with rig(in_turn("Hi.")) as r:
        remote = f"{r.provider.base_url}/picture.png"
        for fields in [
            {"n": 2},
            {"best_of": 4},
            {"n_predict": 10**6},
            {"store": True},
            {"modalities": ["text", "audio"]},
            {"prediction": {"type": "content", "content": "x"}},
            {"web_search_options": {}},
            {"models": ["dearer"]},
            {"tools": [{"type": "web_search"}]},
            {"tools": [{"type": "function", "function": {}, "google_search": {}}]},
            {"tools": "all"},
            {"max_tokens": -1},
            {"max_tokens": "9"},
            {"stream": "yes"},
            {"messages": []},
            {"messages": ["text"]},
            {"messages": [{"role": "assistant", "audio": {"id": "stored"}}]},
            {"messages": [{"role": "user", "content": image(remote)}]},
            content(image(remote)),
            content({"type": "file", "file": {"file_id": "stored"}}),
            content({"type": "text", "text": "x", "image_url": remote}),
        ]:
            response = await r.post(**fields)
            assert response.status_code == 400, fields
            assert r.grant.fault == response.json()["error"]["message"]
    assert r.provider.requests == r.ledger.charges == r.halts == []


async def test_bodies_that_are_malformed_or_huge_are_refused():
    not_a_number = b'{"messages": [{"role": "user"}], "seed": NaN}'
    huge = json.dumps(content({"type": "text", "text": "x" * MAX_REQUEST_BYTES})).encode()
    async with rig(in_turn("Hi.")) as r:
        for body in [b"", b"[]", b"\xff\xfe{", b"[" * 100_000, not_a_number, huge]:
            response = await r.client.post("/chat/completions", content=body)
            assert response.status_code == 400
    assert r.provider.requests == []


async def test_only_the_dialects_route_is_served():
    async with rig(in_turn("Hi.")) as r:
        assert (await r.client.post("/embeddings", json={"messages": MESSAGES})).status_code == 404
        assert (await r.client.get("/chat/completions")).status_code == 404
    assert r.provider.requests == []


async def test_a_token_dies_with_its_invocation():
    async with rig(in_turn("Hi.")) as r:
        async with r.gateway.grant(2, r.upstream) as other:
            r.client.headers["authorization"] = f"Bearer {other.token}"
            assert (await r.post()).status_code == 200
        assert (await r.post()).status_code == 401
        del r.client.headers["authorization"]
        assert (await r.post()).status_code == 401
    assert len(r.provider.requests) == 1


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("status", [200, 400, 403, 500])
async def test_a_provider_that_echoes_the_key_does_not_leak_it(status, stream):
    reply = Reply(f"{KEY} and {KEY}", status=status, headers={"x-echo": KEY})
    async with rig(in_turn(reply)) as r:
        response = await r.post(stream=stream)
    assert "[key]" in response.text
    assert KEY not in f"{response.text} {response.headers} {r.grant.fault} {r.halts} {r.upstream!r}"


async def test_a_placeholder_key_is_left_in_answers():
    async with rig(in_turn("import ollama"), key="ollama") as r:
        assert (await r.grant.ask(QUESTION)).text == "import ollama"


async def test_redirects_are_not_followed():
    async with rig(in_turn("Hi.")) as other:
        elsewhere = {"location": f"{other.provider.base_url}/chat/completions"}
        async with rig(in_turn(Reply(status=307, headers=elsewhere))) as r:
            await r.post()
    assert other.provider.requests == []
    assert "model.base_url" in r.halts[0].message


async def test_a_loopback_provider_is_not_reached_through_a_proxy(monkeypatch):
    async with rig(in_turn("Hi.")) as proxy, rig(in_turn("Direct.")) as r:
        monkeypatch.setenv("http_proxy", proxy.provider.base_url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert (await r.grant.ask(QUESTION)).text == "Direct."


async def test_a_remote_provider_is_reached_through_the_proxy(monkeypatch):
    async with rig(in_turn("Relayed.")) as r:
        monkeypatch.setenv("http_proxy", r.provider.base_url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        remote = Upstream(r.upstream.config, "http://provider.invalid/v1", None, None)
        async with r.gateway.grant(2, remote) as grant:
            assert (await grant.ask(QUESTION)).text == "Relayed."
    assert r.provider.requests[0].path == "http://provider.invalid/v1/chat/completions"


async def test_hints_are_withheld_from_servers_that_may_reject_them():
    async with rig(in_turn("Hi.")) as r:
        answer = await r.grant.ask(Prompt("s", "u", {"type": "object"}, "```", ("```",)))
    assert answer == Completion("Hi.", truncated=False)
    body = r.provider.requests[0].body
    assert body.keys() == {"model", "messages", "max_tokens", *STREAM}
    assert body["messages"][-1]["role"] == "user"


@pytest.mark.parametrize("served", ["x = 1", "```python\nx = 1"])
async def test_a_local_answer_holds_its_prefill_once(served):
    async with rig(in_turn(served), api="local") as r:
        answer = await r.grant.ask(Prompt("s", "u", prefill="```python\n", stop=("\n```",)))
    assert answer.text == "```python\nx = 1"
    assert r.provider.requests[0].body["stop"] == ["\n```"]


async def test_an_answer_that_hit_the_cap_says_so():
    async with rig(in_turn("x" * 100), max_output_tokens=5) as r:
        assert await r.grant.ask(QUESTION) == Completion("x" * 20, truncated=True)


async def test_the_gateway_leaves_signals_and_the_terminal_alone(capfd):
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    async with rig(in_turn(Reply(status=500), "Hi.")) as r:
        await r.post()
        assert [signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM)] == handlers
    assert capfd.readouterr().out == ""
