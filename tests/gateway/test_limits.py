"""A trial's cap, the limit on concurrent calls, and bounds from prompts already counted."""

import threading

import anyio
import pytest

from orchestrator.gateway.token_bound import OVERHEAD_TOKENS, PromptBounds, PromptSegment
from tests.gateway.rig import APIS, QUESTION, in_turn, rig, until
from tests.support.provider import Reply

pytestmark = pytest.mark.anyio


def user(text):
    return {"role": "user", "content": text}


def parts(*texts):
    return tuple(PromptSegment.of(user(text)) for text in texts)


@pytest.mark.parametrize("api", APIS)
async def test_a_cap_refuses_only_its_own_grant_and_is_no_fault(api):
    async with rig(in_turn("x" * 10**5), api=api, tokens=10**6, cap=5000) as r:
        await r.post()
        assert not r.grant.capped
        refusal = await r.post()
        assert 3000 < r.grant.spent_tokens == r.ledger.tokens <= r.ledger.peak <= 5000
        async with r.gateway.grant(2, r.upstream) as other:
            await other.ask(QUESTION)
    assert (refusal.status_code, refusal.headers["x-should-retry"]) == (429, "false")
    assert refusal.json()["error"]["code"] == "insufficient_quota"
    assert (r.grant.capped, r.grant.fault, other.capped, r.halts) == (True, None, False, [])


async def test_the_runs_end_is_not_mistaken_for_a_cap():
    async with rig(in_turn("Hi."), tokens=100, cap=10**6) as r:
        assert (await r.post()).status_code == 429
    assert not r.grant.capped
    assert [halt.kind for halt in r.halts] == ["tokens"]


async def test_calls_beyond_the_concurrency_wait_and_reserve_nothing():
    hold = threading.Event()
    async with rig(in_turn(Reply("Hi.", hold=hold)), concurrency=2) as r:
        async with anyio.create_task_group() as tasks:
            for _ in range(5):
                tasks.start_soon(r.grant.ask, QUESTION)
            await until(lambda: len(r.provider.requests) >= 2)
            reserved = len(r.ledger.charges)
            hold.set()
        assert (reserved, len(r.provider.requests)) == (2, 5)


@pytest.mark.parametrize("api", APIS)
async def test_a_growing_conversation_uses_its_cap_to_within_one_prompt(api):
    messages = []
    async with rig(in_turn("Hi."), api=api, cap=300_000, max_output_tokens=600) as r:
        while not r.grant.capped:
            messages.append(user("code " * 3000))
            await r.post(messages=messages)
    last_prompt = r.ledger.charges[-1].usage.prompt
    assert 300_000 - r.grant.spent_tokens < last_prompt + 15_000 + 2000
    assert r.ledger.peak <= 300_000
    assert r.halts == []


@pytest.mark.parametrize("change", [{"messages": [user("y" * 40_000)]}, {"tool_choice": "none"}])
async def test_a_changed_prompt_is_reserved_by_its_bytes_again(change):
    first = {"messages": [user("x" * 40_000)]}
    async with rig(in_turn("Hi.", Reply("Hi.", usage={}))) as r:
        for fields in (first, first, first | change):
            await r.post(**fields)
    _, same, changed = (charge.usage.prompt for charge in r.ledger.charges)
    assert same == 10_000 + OVERHEAD_TOKENS
    assert changed > 40_000


def test_a_cache_mark_that_moves_leaves_the_prefix_unchanged():
    block = {"type": "text", "text": "x" * 4000, "cache_control": {"type": "ephemeral"}}
    bounds = PromptBounds()
    bounds.learn((PromptSegment.of(user([block])),), 1000, 0)
    assert bounds.bound(parts("x" * 4000)) == 1000 + OVERHEAD_TOKENS


def test_encrypted_reasoning_is_bounded_by_the_output_that_it_came_from():
    sealed = PromptSegment.of({"type": "reasoning", "encrypted_content": "short"}, sealed=True)
    bounds = PromptBounds()
    bounds.learn(parts("Go."), 5, 2000)
    bounds.output = 11_000
    assert 9000 < bounds.bound((*parts("Go."), sealed)) - OVERHEAD_TOKENS < 9100
    assert bounds.bound((*parts("Other."), sealed)) - OVERHEAD_TOKENS > 11_000


def test_counts_that_may_leave_something_out_are_not_relied_on():
    long, deferred = parts("x" * 40_000), (PromptSegment.of({"tools": [{"defer_loading": True}]}),)
    bounds = PromptBounds()
    bounds.learn(long, 100, 0)
    bounds.learn(deferred, 5, 0)
    assert bounds.bound(long) > 40_000
    assert bounds.bound(deferred) == deferred[0].text_bytes + OVERHEAD_TOKENS
    bounds.learn(long, 10_000, 0)
    bounds.learn((*long, *parts("more")), 9000, 0)
    assert bounds.bound((*long, *parts("more"))) > 10_000 + OVERHEAD_TOKENS
