"""The gateway waits out a provider that has answered before, and keeps the cost of that small."""

import threading
import time
from contextlib import aclosing
from dataclasses import replace
from itertools import pairwise

import anyio
import pytest
from pydantic_ai.messages import ModelRequest

from orchestrator.agents.builtin.model import ModelClient
from orchestrator.gateway import (
    OUTAGE_MESSAGE,
    CallFailed,
    ContextOverflow,
    Prompt,
    RetryPolicy,
    Upstream,
    availability,
    server,
)
from orchestrator.gateway.errors import BrokeOff, Unavailable
from orchestrator.gateway.json_body import event
from orchestrator.usage import Usage
from tests.gateway.rig import APIS, FAST_RETRIES, QUESTION, in_turn, rig, until
from tests.support.provider import Reply

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

each_api = pytest.mark.parametrize("api", APIS)
streamed_or_not = pytest.mark.parametrize("stream", [False, True])
EVENTS = {"content-type": "text/event-stream"}
OVERLOADED = Reply("Overloaded", status=529)
LONG = Prompt("Be brief.", "word " * 5000)


class Failing:
    """A script that gives one reply to every call until it is mended."""

    def __init__(self, reply):
        self.reply = reply

    def __call__(self, request):
        return self.reply

    def mend(self):
        self.reply = "Hi."


def probes(r):
    return [request.is_probe for request in r.provider.requests]


def full_calls(r):
    return probes(r).count(False)


async def ask_as(r, invocation):
    async with r.gateway.grant(invocation, r.upstream) as grant:
        assert (await grant.ask(LONG)).text == "Hi."
        assert grant.fault is None


@each_api
@streamed_or_not
async def test_errors_before_any_content_are_free_and_unseen_under_any_status(api, stream):
    failures = [
        Reply("fell over", status=500),
        Reply("fell over", status=502, cut=True),
        *(Reply("fell over", error=kind) for kind in ("overloaded_error", "api_error", "odd")),
        Reply(status=400, body={"error": {"type": "server_error", "message": "fell over"}}),
        *(
            Reply(status=status, body={"error": {"type": "overloaded_error"}})
            for status in (200, 400, 403, 429, 504)
        ),
        *[OVERLOADED] * RetryPolicy.attempts,
    ]
    async with rig(in_turn(*failures, "Hi."), api=api, answered=True) as r:
        response = await r.post(stream=stream)
    assert response.status_code == 200
    assert not any(word in response.text for word in ("fell over", "failing", "verloaded"))
    assert probes(r) == [False] * (len(failures) + 1)
    assert r.ledger.tokens == r.provider.tokens_served
    assert (r.halts, r.grant.fault, r.grant.lost_to_outage) == ([], None, False)


@each_api
async def test_a_refusal_under_status_200_is_not_waited_out(api):
    async with rig(in_turn(Reply("no", error="invalid_request_error")), api=api) as r:
        assert (await r.post()).status_code == 400
    assert (len(r.provider.requests), r.grant.lost_to_outage) == (1, False)


@pytest.mark.parametrize("reply", [OVERLOADED, Reply(status=429), Reply(status=504)])
async def test_the_outage_is_shown_for_as_long_as_a_call_waits(reply):
    script = Failing("Hi.")
    async with rig(script) as r:
        await r.grant.ask(QUESTION)
        assert r.gateway.outage is None
        script.reply = reply
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(r.grant.ask, QUESTION)
            await until(lambda: r.gateway.outage)
            first = r.gateway.outage
            await until(lambda: len(r.provider.requests) > 2 * RetryPolicy.attempts)
            assert r.gateway.outage == first
            script.mend()
        assert r.gateway.outage is None
    assert f"HTTP {reply.status}" in first.cause
    assert r.halts == []


@pytest.mark.parametrize(
    "reply", [OVERLOADED, Reply(status=504), Reply(status=429, headers={"retry-after": "9999"})]
)
async def test_an_outage_that_outlasts_its_timeout_pauses_the_run(reply):
    retries = replace(FAST_RETRIES, outage_timeout=0.1)
    async with rig(in_turn(reply), retries=retries, answered=True) as r:
        assert (await r.post()).status_code == 429
        assert r.gateway.outage is None
    [halt] = r.halts
    assert (halt.kind, r.grant.lost_to_outage) == ("fault", True)
    assert halt.message.startswith(OUTAGE_MESSAGE)
    assert "gateway.outage_timeout" in halt.message


@pytest.mark.parametrize(("api", "answered"), [("openai-chat", False), ("local", True)])
@pytest.mark.parametrize("reply", [OVERLOADED, Reply(status=504)])
async def test_a_new_provider_and_a_local_model_are_not_waited_for(api, answered, reply):
    async with rig(in_turn(reply), api=api, answered=answered) as r:
        assert (await r.post()).status_code == 429
    assert len(r.provider.requests) == RetryPolicy.attempts
    assert not r.halts[0].message.startswith(OUTAGE_MESSAGE)
    assert not r.grant.lost_to_outage


@pytest.mark.parametrize("answered", [False, True])
async def test_a_wait_of_zero_is_no_faster_than_the_back_off(answered):
    def script(request):
        times.append(time.monotonic())
        return Reply(status=429, headers={"retry-after": "0"}) if len(times) < 4 else "Hi."

    times, retries = [], RetryPolicy(outage_timeout=60, first_delay=0.03)
    async with rig(script, retries=retries, answered=answered) as r:
        await r.grant.ask(QUESTION)
    waits = [after - before for before, after in pairwise(times)]
    assert all(wait >= least for wait, least in zip(waits, [0.03, 0.06, 0.12], strict=True))


@pytest.mark.parametrize(
    "reply",
    [
        Reply(status=504),
        Reply(status=524),
        Reply("Hi.", reset=True),
        Reply("Hi.", cut=True),
        Reply(body="<html>Back soon</html>"),
    ],
)
@pytest.mark.parametrize("concurrency", [None, 2])
async def test_after_a_failure_of_unknown_cost_only_probes_are_sent(reply, concurrency):
    script = Failing(reply)
    async with (
        rig(script, answered=True, concurrency=concurrency, tokens=10**6) as r,
        anyio.create_task_group() as tasks,
    ):
        for invocation in range(2, 6):
            tasks.start_soon(ask_as, r, invocation)
        await until(lambda: sum(probes(r)) >= 3)
        tasks.start_soon(ask_as, r, 6)
        await until(lambda: sum(probes(r)) >= 6)
        in_flight = full_calls(r)
        script.mend()
    assert in_flight <= (concurrency or 4)
    assert full_calls(r) == in_flight + 5
    estimates = [charge.usage.tokens for charge in r.ledger.charges if charge.estimated]
    assert sum(tokens > 1200 for tokens in estimates) == in_flight
    assert r.provider.tokens_served <= r.ledger.tokens <= r.ledger.peak <= 10**6


async def test_one_call_goes_first_after_a_probe_and_then_all_do():
    def script(request):
        if len(r.provider.requests) == 1:
            return Reply(status=504)
        return "OK." if request.is_probe else Reply("Hi.", hold=holds.pop(0))

    first, rest = threading.Event(), threading.Event()
    holds = [first, rest, rest]
    async with rig(script, answered=True) as r, anyio.create_task_group() as tasks:
        tasks.start_soon(ask_as, r, 2)
        await until(lambda: len(holds) == 2)
        async with r.gateway.grant(3, r.upstream) as held, anyio.create_task_group() as others:
            others.start_soon(held.ask, QUESTION)
            others.start_soon(ask_as, r, 4)
            await until(lambda: held.outage)
            assert probes(r) == [False, True, False]
            first.set()
            await until(lambda: not holds)
            rest.set()
    assert sum(probes(r)) == 1


async def test_soon_after_a_failure_of_unknown_cost_any_failure_brings_probes():
    async with rig(in_turn(Reply(status=504), "OK.", "Hi.", OVERLOADED, "Hi.")) as r:
        await r.grant.ask(QUESTION)
        await r.grant.ask(QUESTION)
    assert probes(r) == [False, True, False] * 2


async def test_a_refused_probe_shows_that_the_provider_is_back():
    refused = Reply("max_tokens must be > 100", status=400)
    async with rig(in_turn(Reply(status=504), refused, "Hi."), answered=True) as r:
        assert (await r.grant.ask(QUESTION)).text == "Hi."
    assert r.halts == []


async def test_another_caller_probes_when_the_first_leaves():
    script = Failing(Reply(status=504))
    async with rig(script, answered=True) as r, anyio.create_task_group() as tasks:
        async with anyio.create_task_group() as leaving:
            leaving.start_soon(r.grant.ask, QUESTION)
            await until(lambda: any(probes(r)))
            tasks.start_soon(ask_as, r, 2)
            leaving.cancel_scope.cancel()
        assert r.grant.lost_to_outage
        script.mend()
    assert full_calls(r) == 2


async def test_after_an_agent_has_given_up_the_next_waits_until_the_provider_is_back():
    script = Failing(OVERLOADED)
    async with rig(script, answered=True) as r:
        async with r.gateway.grant(2, r.upstream) as gone, anyio.create_task_group() as tasks:
            tasks.start_soon(gone.ask, QUESTION)
            await until(lambda: gone.outage)
            tasks.cancel_scope.cancel()
        assert (gone.lost_to_outage, r.gateway.outage) == (True, None)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(r.grant.wait_for_provider)
            await until(lambda: sum(probes(r)) >= 2)
            script.mend()
    assert (r.grant.fault, r.grant.lost_to_outage) == (None, False)
    assert r.provider.tokens_served > 0


@pytest.mark.parametrize(("status", "free_attempts"), [(504, 0), (500, RetryPolicy.attempts - 1)])
async def test_a_request_that_always_fails_is_no_outage(status, free_attempts):
    def script(request):
        return Reply("it is too odd", status=status) if "Hello" in request.text else "Hi."

    async with rig(script, answered=True) as r:
        with pytest.raises(CallFailed, match=r"no outage explains it.*too odd"):
            await r.grant.ask(QUESTION)
        assert (await r.post()).status_code == 400
        assert full_calls(r) == free_attempts + RetryPolicy.unexplained_failures
        assert (r.grant.lost_to_outage, r.grant.broke_off) == (False, False)
        await ask_as(r, 2)
    assert r.halts == []


async def test_a_request_is_not_blamed_while_probes_fail_too():
    rounds = [Reply(status=504), OVERLOADED, "OK."] * (RetryPolicy.unexplained_failures + 1)
    async with rig(in_turn(*rounds, "Hi."), answered=True) as r:
        assert (await r.grant.ask(QUESTION)).text == "Hi."


async def test_a_trials_cap_that_an_estimate_uses_up_is_lost_to_the_outage():
    script = in_turn(*[Reply(status=504)] * 5, "Hi.")
    async with rig(script, answered=True, cap=3000) as r:
        assert (await r.post()).status_code == 429
    assert (r.grant.capped, r.grant.lost_to_outage, r.grant.spent_tokens) == (False, True, 3000)
    assert (r.halts, sum(probes(r))) == ([], 5)


async def test_a_time_without_calls_is_no_part_of_an_outage(monkeypatch):
    monkeypatch.setattr(availability, "_LONGEST_GAP_SECONDS", 0.1)
    retries = replace(FAST_RETRIES, outage_timeout=0.3)
    async with rig(in_turn(Reply("So", cut=True), "Hi."), retries=retries) as r:
        await r.post(stream=True)
        await anyio.sleep(0.4)
        assert (await r.post()).status_code == 200


@pytest.mark.slow
@pytest.mark.parametrize("api", APIS[1:])
async def test_the_builtin_worker_sees_an_overflow_that_follows_keep_alives(api, monkeypatch):
    monkeypatch.setattr(server, "KEEP_ALIVE_SECONDS", 0.01)
    overflow = Reply("prompt is too long", status=400, delay=0.1)
    async with (
        rig(in_turn(OVERLOADED, overflow), api=api) as r,
        aclosing(ModelClient(r.upstream, r.gateway.port, r.grant.token, "stable")) as client,
    ):
        with pytest.raises(ContextOverflow):
            await client.reply_to([ModelRequest.user_text_prompt("Go.")])


async def test_another_model_at_the_same_address_is_not_held():
    async with rig(
        lambda request: "Hi." if request.body["model"] == "other" else Reply(status=504),
        answered=True,
    ) as r:
        config = r.upstream.config.model_copy(update={"name": "other"})
        other = Upstream(config, r.upstream.base_url, None, None)
        async with r.gateway.grant(2, other) as grant, anyio.create_task_group() as tasks:
            tasks.start_soon(r.grant.ask, QUESTION)
            await until(lambda: r.gateway.outage)
            assert (await grant.ask(QUESTION)).text == "Hi."
            assert r.gateway.outage
            tasks.cancel_scope.cancel()


@streamed_or_not
async def test_a_reply_that_never_begins_is_retried_and_its_time_is_given_back(stream):
    async def report(waiting, seconds):
        reports.append((waiting, seconds))

    reports, retries = [], replace(FAST_RETRIES, idle_timeout=0.3)
    script = in_turn(Reply("Late.", delay=60), "Hi.")
    async with rig(script, retries=retries, answered=True) as r, anyio.create_task_group() as tasks:
        tasks.start_soon(r.grant.waits.follow, report)
        assert (await r.post(stream=stream)).status_code == 200
        tasks.cancel_scope.cancel()
    assert probes(r)[:2] == [False, True]
    assert (reports[0][0], reports[-1][0]) == (True, False)
    assert sum(seconds for _, seconds in reports) >= 0.3


@each_api
async def test_a_stream_that_falls_silent_is_ended_and_asking_again_waits_for_a_probe(api):
    script = in_turn(Reply("So", hold=threading.Event()), "Hi.")
    async with rig(script, api=api, retries=replace(FAST_RETRIES, idle_timeout=0.5)) as r:
        assert "gateway.idle_timeout" in (await r.post(stream=True)).text
        assert (r.grant.broke_off, r.grant.lost_to_outage) == (True, True)
        await r.post(stream=True)
    assert probes(r)[:2] == [False, True]
    assert r.grant.fault is None


@each_api
async def test_a_waiting_stream_is_kept_alive(api, monkeypatch):
    monkeypatch.setattr(server, "KEEP_ALIVE_SECONDS", 0.01)
    script = Failing(OVERLOADED)
    async with rig(script, api=api, answered=True) as r, r.stream() as response:
        script.mend()
        body = await response.aread()
    assert body.startswith(r.grant.dialect.keep_alive)
    assert (r.grant.fault, r.ledger.tokens) == (None, r.provider.tokens_served)


@pytest.mark.parametrize("ending", [[], [{"type": "error", "error": {"type": "api_error"}}]])
async def test_a_broken_stream_is_charged_the_prompt_that_it_reported_and_the_output_cap(ending):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 900, "output_tokens": 1}
    sent = [{"type": "message_start", "message": {"usage": usage}}, {"type": "content_block_delta"}]
    broken = Reply(body=b"".join(map(event, sent + ending)).decode(), headers=EVENTS)
    prices = {"input": 1e6, "cached": 1e5, "output": 2e6}
    script = in_turn(broken, "OK.", broken)
    async with rig(script, api="anthropic", max_output_tokens=600, prices=prices) as r:
        await r.post(stream=True)
        await r.post(stream=True, messages=[{"role": "user", "content": "word " * 5000}])
    charge, not_credible = r.ledger.charges[0], r.ledger.charges[-1]
    assert (charge.usage, charge.estimated) == (Usage(10, 900, 0, 600), True)
    assert charge.usd == pytest.approx(10 + 90 + 1200)
    assert not_credible.usage.prompt > 25_000


def test_a_long_outage_takes_few_charged_probes_and_fewer_whole_calls():
    policy, half_a_day = RetryPolicy(), 12 * 3600
    seconds, sent = 0, 0
    while seconds < half_a_day:
        sent += 1
        least = policy.delay_after_probe(BrokeOff("504"), seconds)
        seconds += max(policy.back_off(min(sent, 6)), least)
    assert sent < 130
    assert policy.delay_after_probe(Unavailable("529"), half_a_day) == 60
    assert sum(map(policy.delay_after_relapses, range(1, 20))) > half_a_day
    assert policy.back_off(10**6) <= 75
