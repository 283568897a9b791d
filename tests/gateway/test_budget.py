"""The budget is hard: reservations, settlement and the ledger."""

import threading
from contextlib import suppress

import anyio
import pytest

from orchestrator.gateway import CallFailed, ContextOverflow, Prompt
from orchestrator.gateway.budget import SMALLEST_USEFUL_OUTPUT, Budget
from orchestrator.gateway.token_bound import IMAGE_TOKENS
from orchestrator.usage import Charge, Usage
from tests.gateway.rig import QUESTION, MemoryLedger, in_turn, rig, until
from tests.support.provider import Reply

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def spend_everything(r, callers, question):
    async def caller(invocation):
        async with r.gateway.grant(invocation, r.upstream) as grant:
            with suppress(CallFailed):
                while True:
                    await grant.ask(question)

    async with anyio.create_task_group() as tasks:
        for invocation in range(callers):
            tasks.start_soon(caller, invocation)


async def test_16_callers_use_97_percent_of_a_million_tokens_and_never_more():
    async with rig(in_turn("word " * 800), tokens=1_000_000) as r:
        await spend_everything(r, 16, Prompt("s", "code " * 1600))
    assert r.ledger.tokens == r.gateway.spent_tokens == r.provider.tokens_served >= 970_000
    assert r.ledger.peak <= 1_000_000
    assert [halt.kind for halt in r.halts] == ["tokens"]


async def test_8_calls_of_4000_stay_within_10000_across_a_restart():
    class Crashing(MemoryLedger):
        async def settle(self, call, charge):
            raise OSError("killed before the write")

    async def first_life():
        async with rig(script, tokens=10_000, ledger=crashed, max_output_tokens=4000) as r:
            providers.append(r.provider)
            await spend_everything(r, 8, QUESTION)

    script, crashed, providers = in_turn("x" * 10**5), Crashing(), []
    with pytest.raises(OSError, match="killed"):
        await first_life()
    resumed = MemoryLedger()
    resumed.tokens = crashed.tokens
    async with rig(script, tokens=10_000, ledger=resumed, max_output_tokens=4000) as r:
        await spend_everything(r, 8, QUESTION)
    assert providers[0].tokens_served > 4000
    assert providers[0].tokens_served + r.provider.tokens_served <= resumed.peak <= 10_000
    assert r.provider.requests


async def test_the_reservation_is_recorded_before_the_call_is_forwarded():
    def script(request):
        seen.extend(ledger.charges)
        return "Hi."

    ledger, seen, text = MemoryLedger(), [], "素数" * 2000
    async with rig(script, ledger=ledger, max_output_tokens=700) as r:
        await r.grant.ask(Prompt("s", text))
    [reservation] = seen
    assert reservation.estimated
    assert reservation.usage.output == 700
    assert len(text.encode()) < reservation.usage.uncached < len(text.encode()) + 2000


async def test_an_image_is_reserved_by_allowance_not_by_its_size():
    part = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 10**6}}
    async with rig(in_turn("A cat."), max_output_tokens=100) as r:
        await r.post(messages=[{"role": "user", "content": [part, part]}])
    assert 2 * IMAGE_TOKENS < r.ledger.peak < 2 * IMAGE_TOKENS + 2000


async def test_the_last_call_gets_a_smaller_cap_and_the_next_the_refusal_that_stops_agents():
    async with rig(in_turn("x" * 10**5), tokens=3000, max_output_tokens=4000) as r:
        assert (await r.grant.ask(QUESTION)).truncated
        assert r.halts == []
        refusal = await r.post()
        assert (await r.post(max_tokens=1)).status_code == 429
    [request] = r.provider.requests
    assert SMALLEST_USEFUL_OUTPUT <= request.body["max_tokens"] < 2000
    assert refusal.status_code == 429
    assert refusal.headers["x-should-retry"] == "false"
    assert "retry-after" not in refusal.headers
    error = {"type": "insufficient_quota", "code": "insufficient_quota", "message": r.grant.fault}
    assert refusal.json() == {"type": "error", "error": error}
    assert [halt.kind for halt in r.halts] == ["tokens"]


async def test_a_call_that_does_not_fit_waits_and_is_not_overtaken():
    async def reserve(name, wanted):
        granted[name] = await budget.reserve(wanted)

    halts, granted = [], {}
    budget = Budget(10_000, 0, halts.append)
    first = await budget.reserve(Usage(uncached=2000, output=4000))
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(reserve, "large", Usage(uncached=2000, output=4000))
        await anyio.wait_all_tasks_blocked()
        tasks.start_soon(reserve, "small", Usage(uncached=10, output=10))
        await anyio.wait_all_tasks_blocked()
        assert granted == {}
        budget.settle(first, Charge(Usage(uncached=500)))
    assert list(granted) == ["large", "small"]
    assert granted["large"].usage.output == 4000
    assert halts == []


async def test_one_absurd_request_does_not_end_the_run():
    async with rig(in_turn("Hi."), tokens=100_000, context_tokens=4096) as r:
        with pytest.raises(ContextOverflow):
            await r.grant.ask(Prompt("s", "x" * 200_000))
        await r.grant.ask(QUESTION)
    assert r.halts == []


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("details", "usage"),
    [
        (
            {
                "prompt_tokens_details": {"cached_tokens": 800},
                "completion_tokens_details": {"reasoning_tokens": 60},
            },
            Usage(uncached=200, cached=800, output=100),
        ),
        (
            {"prompt_tokens_details": {"cached_tokens": 300, "cache_write_tokens": 200}},
            Usage(uncached=500, cached=300, cache_write=200, output=100),
        ),
        ({"prompt_cache_hit_tokens": 900}, Usage(uncached=100, cached=900, output=100)),
        ({"total_tokens": 1500, "prompt_tokens_details": None}, Usage(uncached=1000, output=500)),
    ],
)
async def test_usage_is_split_without_counting_a_token_twice(details, usage, stream):
    reported = {"prompt_tokens": 1000, "completion_tokens": 100, **details}
    async with rig(in_turn(Reply("Hi.", usage=reported))) as r:
        await r.post(stream=stream)
    assert r.ledger.charges == [Charge(usage)]


def assert_the_reservation_stands(r):
    [charge] = r.ledger.charges
    assert charge.estimated
    assert charge.usage.tokens == r.ledger.peak == r.gateway.spent_tokens > 1000
    assert r.ledger.settled == {0}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "usage",
    [
        {},
        {"prompt_tokens": 0, "completion_tokens": 0},
        {"prompt_tokens": 9, "completion_tokens": -5},
    ],
)
async def test_unknown_usage_is_charged_at_the_reservation(usage, stream):
    async with rig(in_turn(Reply("Hi.", usage=usage))) as r:
        assert (await r.post(stream=stream)).status_code == 200
    assert_the_reservation_stands(r)
    assert r.grant.fault is None


async def test_a_cut_stream_is_charged_at_the_reservation_and_is_a_failure():
    async with rig(in_turn(Reply("Hi.", cut=True))) as r:
        response = await r.post(stream=True)
    assert_the_reservation_stands(r)
    assert "broke off" in r.grant.fault
    assert "broke off" in response.text
    assert "[DONE]" not in response.text


async def test_a_running_count_in_an_unfinished_stream_is_believed_only_for_the_prompt():
    usage = '"usage": {"prompt_tokens": 5, "completion_tokens": 1}'
    body = f'data: {{"choices": [{{"delta": {{"content": "a"}}}}], {usage}}}\n\n'
    async with rig(in_turn(Reply(body=body, headers={"content-type": "text/event-stream"}))) as r:
        await r.post(stream=True)
    [charge] = r.ledger.charges
    assert (charge.usage.prompt, charge.usage.output) == (5, r.upstream.max_output_tokens)
    assert charge.estimated
    assert "ended before" in r.grant.fault


async def test_an_agent_that_hangs_up_has_its_call_cut_and_settled():
    async with rig(in_turn(Reply("Hi.", hold=threading.Event()))) as r:
        async with r.stream():
            pass
        await until(lambda: r.gateway.spent_tokens)
        assert_the_reservation_stands(r)


async def test_a_cancelled_invocation_has_its_calls_settled_before_its_grant_ends():
    async with rig(in_turn(Reply("Hi.", hold=threading.Event()))) as r:
        with anyio.CancelScope() as invocation:
            async with r.gateway.grant(2, r.upstream) as grant:
                request = r.client.build_request(
                    "POST",
                    "/chat/completions",
                    json={"messages": [{"role": "user", "content": "Hi"}], "stream": True},
                    headers={"authorization": f"Bearer {grant.token}"},
                )
                response = await r.client.send(request, stream=True)
                invocation.cancel()
                await anyio.sleep_forever()
        assert_the_reservation_stands(r)
        assert b"invocation has ended" in await response.aread()
        assert grant.fault is None
        with pytest.raises(CallFailed, match="has ended"):
            await grant.ask(QUESTION)


async def test_a_cancelled_question_is_settled():
    async with rig(in_turn(Reply("Hi.", hold=threading.Event()))) as r:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(r.grant.ask, QUESTION)
            await until(lambda: r.provider.requests)
            tasks.cancel_scope.cancel()
        assert_the_reservation_stands(r)


async def test_usage_above_the_reservation_is_recorded_and_pauses_the_run():
    usage = {"prompt_tokens": 10, "completion_tokens": 90_000}
    async with rig(in_turn(Reply("Hi.", usage=usage)), tokens=10**6) as r:
        assert (await r.grant.ask(QUESTION)).text == "Hi."
        assert (await r.post()).status_code == 429
    assert r.ledger.tokens == r.gateway.spent_tokens == 90_010
    assert [halt.kind for halt in r.halts] == ["fault"]
    assert "90,010" in r.halts[0].message


@pytest.mark.parametrize("over_http", [False, True])
@pytest.mark.parametrize(("method", "forwarded"), [("reserve", 0), ("settle", 1)])
async def test_an_error_of_the_ledger_comes_out_of_the_gateway(method, forwarded, over_http):
    async def fail(*arguments):
        raise OSError("disk full")

    async def run():
        async with rig(lambda request: seen.append(request) or "Hi.", ledger=ledger) as r:
            with suppress(CallFailed):
                await (r.post() if over_http else r.grant.ask(QUESTION))
            await anyio.sleep_forever()

    ledger, seen = MemoryLedger(), []
    setattr(ledger, method, fail)
    with pytest.raises(OSError, match="disk full"):
        await run()
    assert len(seen) == forwarded
