"""What each way that a provider fails costs, and what it does to the run."""

import socket
import time
from email.utils import formatdate

import anyio
import pytest
import structlog

from orchestrator.gateway import CallFailed, ContextOverflow, Prompt, RetryPolicy, Upstream
from orchestrator.gateway.errors import Unavailable
from orchestrator.gateway.json_body import event
from orchestrator.gateway.retries import retry_after
from tests.gateway.rig import QUESTION, in_turn, rig, until
from tests.support.provider import Reply

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

EVENTS = {"content-type": "text/event-stream"}


async def test_an_outright_refusal_is_charged_nothing_and_the_next_success_clears_the_fault():
    async with rig(in_turn(Reply("bad\x1b[2J tool schema", status=400), "Hi.")) as r:
        assert (await r.post()).status_code == 400
        assert r.ledger.tokens == r.gateway.spent_tokens == 0
        assert "bad [2J tool schema" in r.grant.fault
        await r.post()
        assert r.grant.fault is None
    assert r.halts == []


@pytest.mark.parametrize("stream", [False, True])
async def test_a_rate_limit_is_waited_out_and_the_agent_never_sees_it(stream):
    def script(request):
        times.append(time.monotonic())
        return Reply(status=429, headers={"retry-after": "0.2"}) if len(times) == 1 else "Hi."

    times = []
    async with rig(script) as r:
        assert (await r.post(stream=stream)).status_code == 200
    assert times[1] - times[0] >= 0.2
    assert r.grant.fault is None
    assert r.ledger.tokens == r.provider.tokens_served


def stream_of(*bodies):
    return Reply(body=b"".join(map(event, bodies)).decode(), headers=EVENTS)


OPENING = [{"type": "response.created"}, {"type": "response.in_progress"}]
LIMITED = {"type": "response.failed", "response": {"error": {"code": "rate_limit_exceeded"}}}


@pytest.mark.parametrize(
    ("api", "limit"),
    [
        ("openai-responses", stream_of(*OPENING, LIMITED)),
        ("openai-responses", stream_of(*OPENING, {"type": "error", "code": "rate_limit_exceeded"})),
        ("anthropic", stream_of({"type": "error", "error": {"type": "rate_limit_error"}})),
        ("openai-chat", Reply(body={"error": {"code": 429}})),
    ],
)
async def test_a_rate_limit_under_status_200_is_waited_out_too(api, limit):
    async with rig(in_turn(limit, "Hi."), api=api) as r:
        response = await r.post(stream=True)
    assert (response.status_code, len(r.provider.requests)) == (200, 2)
    assert response.text.count("event: response.created") == (api == "openai-responses")
    assert r.grant.fault is None
    assert r.ledger.tokens == r.provider.tokens_served


@pytest.mark.parametrize(
    "ending",
    [
        [{"type": "response.output_item.added"}, LIMITED],
        [{"type": "error", "code": "invalid_prompt"}],
        [{"type": "response.output_item.added"}, {"type": "error", "code": "insufficient_quota"}],
    ],
)
async def test_a_later_rate_limit_or_another_error_ends_the_stream_and_is_charged(ending):
    async with rig(in_turn(stream_of(*OPENING, *ending), "Hi."), api="openai-responses") as r:
        assert "event: response.failed" in (await r.post(stream=True)).text
    assert [charge.estimated for charge in r.ledger.charges] == [True]


@pytest.mark.parametrize(
    ("api", "body"),
    [
        ("openai-chat", {"choices": [{"message": {}, "finish_reason": "content_filter"}]}),
        ("openai-responses", {"output": [], "incomplete_details": {"reason": "content_filter"}}),
        ("anthropic", {"content": [], "stop_reason": "refusal"}),
    ],
)
async def test_a_filtered_reply_is_no_answer_to_a_question(api, body):
    async with rig(in_turn(Reply(body=body)), api=api) as r:
        with pytest.raises(CallFailed, match="content filter"):
            await r.grant.ask(QUESTION)


async def test_an_invocation_that_ends_while_rate_limited_has_a_fault():
    async with rig(in_turn(Reply(status=429, headers={"retry-after": "600"}))) as r:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(r.grant.ask, QUESTION)
            await until(lambda: r.grant.fault)
            tasks.cancel_scope.cancel()
        assert "rate" in r.grant.fault
    assert r.ledger.tokens == 0


async def test_a_halt_wakes_calls_that_are_backing_off_and_other_providers_do_not_wait():
    async def ask(grant):
        with pytest.raises(CallFailed, match="key was rejected"):
            await grant.ask(QUESTION)

    script = in_turn(Reply(status=429, headers={"retry-after": "600"}))
    async with (
        rig(in_turn(Reply(status=401))) as other,
        rig(script) as r,
        r.gateway.grant(2, r.upstream) as same,
        r.gateway.grant(3, other.upstream) as elsewhere,
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(ask, r.grant)
        await until(lambda: r.grant.fault)
        tasks.start_soon(ask, same)
        await until(lambda: same.fault)
        await ask(elsewhere)
    assert len(r.provider.requests) == len(other.provider.requests) == 1


async def test_one_workers_rate_limit_holds_back_the_others():
    def script(request):
        times.append(time.monotonic())
        return Reply(status=429, headers={"retry-after": "0.3"}) if len(times) == 1 else "Hi."

    times = []
    async with rig(script) as r, r.gateway.grant(2, r.upstream) as second:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(r.grant.ask, QUESTION)
            await until(lambda: r.grant.fault or len(times) > 1)
            await second.ask(QUESTION)
        assert r.grant.fault is second.fault is None
    assert min(times[1:]) - times[0] >= 0.3


async def test_server_errors_are_retried_and_only_a_time_out_is_charged():
    async with rig(in_turn(Reply(status=500), Reply(status=529), Reply(status=504), "Hi.")) as r:
        assert (await r.grant.ask(QUESTION)).text == "Hi."
    assert [charge.usage.tokens for charge in r.ledger.charges[:2]] == [0, 0]
    assert [charge.estimated for charge in r.ledger.charges] == [False, False, True, False, False]
    assert r.provider.requests[3].is_probe


@pytest.mark.parametrize(
    ("reply", "attempts", "advice"),
    [
        (Reply("Incorrect API key provided: sk-re***cdef", status=401), 1, "model.api_key_env"),
        (Reply("API key not valid. Please pass a valid API key.", status=400), 1, "valid key"),
        (Reply(status=402), 1, "Add credit"),
        (Reply(status=429, body={"error": {"code": "insufficient_quota"}}), 1, "Add credit"),
        (Reply("Your credit balance is too low", status=400), 1, "Add credit"),
        (Reply("The model does not exist", status=404), 1, "model.name"),
        (Reply("max_tokens is too large: 16384", status=400), 1, "model.max_output_tokens"),
        (Reply("Request too large for m: Limit 9, Requested 10", status=429), 1, "that limit"),
        (Reply(status=503), RetryPolicy.attempts, "provider's status"),
        (Reply(status=429), RetryPolicy.attempts_when_rate_limited, "limiting the rate"),
        (Reply(status=429, headers={"retry-after": "86400"}), 1, "86,400 s"),
    ],
)
async def test_a_lasting_fault_pauses_the_run_without_a_retry_storm(reply, attempts, advice):
    async with rig(in_turn(reply)) as r:
        assert [(await r.post()).status_code for _ in range(3)] == [429] * 3
    [halt] = r.halts
    assert halt.kind == "fault"
    assert advice in halt.message
    assert "cdef" not in halt.message
    assert r.grant.fault == halt.message
    assert len(r.provider.requests) == attempts
    assert r.ledger.tokens == 0


async def test_a_failed_connection_is_charged_nothing_and_pauses_the_run():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        async with rig(in_turn("Hi.")) as r:
            address = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
            async with r.gateway.grant(2, Upstream(r.upstream.config, address, None, None)) as g:
                with pytest.raises(CallFailed, match="no connection"):
                    await g.ask(QUESTION)
    assert address in r.halts[0].message
    assert len(r.ledger.charges) == RetryPolicy.attempts_when_never_reached
    assert r.ledger.tokens == 0


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "reply",
    [
        Reply(body={"choices": []}),
        Reply(body="<html>Welcome</html>"),
        Reply(body=""),
        Reply(body="data: [DONE]\n\n", headers=EVENTS),
    ],
)
async def test_a_failure_shaped_like_success_is_a_failure(reply, stream):
    async with rig(in_turn(reply)) as r:
        assert (await r.post(stream=stream)).status_code == 502
    assert "no answer" in r.grant.fault
    assert [charge.estimated for charge in r.ledger.charges] == [True]


@pytest.mark.parametrize(
    ("reply", "stream"),
    [
        (Reply(body={"error": {"message": "upstream fell over"}}), False),
        (Reply(body={"error": {"message": "upstream fell over"}}), True),
        (Reply(body={"choices": [{"message": {"content": ""}, "finish_reason": "error"}]}), False),
        (
            Reply(body='data: {"error": {"message": "upstream fell over"}}\n\n', headers=EVENTS),
            True,
        ),
    ],
)
async def test_an_error_shaped_like_success_is_retried_for_free(reply, stream):
    async with rig(in_turn(reply, "Hi.")) as r:
        assert (await r.post(stream=stream)).status_code == 200
    assert (len(r.provider.requests), r.ledger.tokens) == (2, r.provider.tokens_served)


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 8192 tokens. Reduce max_tokens: it is too large",
        "request (9015 tokens) exceeds the available context size (8192 tokens)",
        "prompt is too long: 210000 tokens > 200000 maximum",
    ],
)
async def test_an_overflow_is_named_and_never_sent_again(message):
    async with rig(in_turn(Reply(message, status=400))) as r:
        with pytest.raises(ContextOverflow):
            await r.grant.ask(QUESTION)
        assert (await r.post()).json()["error"]["code"] == "context_length_exceeded"
        assert r.grant.overflowed
        await r.post(n=2)
        assert not r.grant.overflowed
    assert len(r.provider.requests) == 2
    assert r.halts == []


async def test_a_server_that_truncates_the_prompt_is_reported():
    truncated = Reply("Hi.", usage={"prompt_tokens": 2048, "completion_tokens": 1})
    question = Prompt("s", "word " * 10_000)
    with structlog.testing.capture_logs() as logs:
        async with rig(in_turn("Hi.", truncated)) as r:
            await r.grant.ask(question)
            assert logs == []
            await r.grant.ask(question)
    assert "truncated" in logs[0]["event"]


def test_back_off_doubles_up_to_a_limit():
    retries = RetryPolicy(attempts=20, first_delay=1, longest_delay=10)
    for attempt, least in enumerate([1, 2, 4, 8, 10, 10], start=1):
        assert least <= retries.delay(Unavailable(""), attempt, ever_reached=True) <= least * 1.25


def test_retry_after_is_seconds_or_a_date():
    assert retry_after({"retry-after": "7"}) == 7
    assert 0 < retry_after({"retry-after": formatdate(time.time() + 600, usegmt=True)}) <= 600
    assert [retry_after({"retry-after": value}) for value in ("", "soon", "-1", "nan")] == [
        None
    ] * 4
