"""The output cap: its default, its floor, cut replies, and servers with a small window."""

import pytest

from orchestrator.config.model import ModelConfig
from orchestrator.gateway import CallFailed, ContextOverflow, CutReplies, Prompt, Upstream
from tests.gateway.rig import APIS, QUESTION, in_turn, rig
from tests.support.provider import Reply

pytestmark = pytest.mark.anyio

OPUS = {"api": "anthropic", "name": "claude-opus-5-5"}
ONLY_REASONING = {
    "anthropic": {
        "content": [{"type": "thinking", "thinking": "Hmm", "signature": "s"}],
        "stop_reason": "max_tokens",
        "usage": {"input_tokens": 9, "output_tokens": 100},
    },
    "openai-responses": {
        "output": [{"type": "reasoning", "summary": []}],
        "status": "incomplete",
        "incomplete_details": {"reason": "max_output_tokens"},
        "usage": {"input_tokens": 9, "output_tokens": 100},
    },
    "openai-chat": {
        "choices": [{"message": {"reasoning_content": "Hmm"}, "finish_reason": "length"}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 100},
    },
}


def caps(r):
    return [each.body["max_tokens"] for each in r.provider.requests]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "cap"),
    [
        (OPUS, 64_000),
        ({**OPUS, "context_tokens": 200_000}, 64_000),
        ({**OPUS, "context_tokens": 32_000}, 8000),
        ({**OPUS, "max_output_tokens": 500}, 500),
        ({"name": "us.anthropic.claude-haiku-4-5"}, 64_000),
        ({"name": "anthropic/claude-sonnet-4.6"}, 64_000),
        ({"name": "claude-opus-4-1"}, 16_384),
        ({"name": "gpt-5.5"}, 64_000),
        ({"name": "o3"}, 64_000),
        ({"name": "gpt-4o"}, 16_384),
        ({"name": "gemini-2.5-pro"}, 64_000),
        ({"name": "deepseek-reasoner"}, 64_000),
        ({"name": "prod", "base_model": "gpt-5.5"}, 64_000),
        ({"name": "prod", "reasoning_effort": "high"}, 64_000),
        *(({"name": name, "max_output_tokens": 9}, 9) for name in ("grok-4", "kimi-k2", "glm-5")),
        ({"name": "minimax-m2", "max_output_tokens": 9}, 9),
    ],
)
def test_the_default_fits_the_model(settings, cap):
    config = ModelConfig(**settings)
    assert Upstream(config, "", None, config.context_tokens).max_output_tokens == cap


@pytest.mark.parametrize("limit", ["tokens", "cap"])
async def test_a_reasoning_model_is_not_called_with_no_room_to_reason(limit):
    async with rig(in_turn("Hi."), reasoning_effort="high", **{limit: 5000}) as r:
        assert (await r.post()).status_code == 429
    async with rig(in_turn("Hi."), reasoning_effort="high", **{limit: 20_000}) as roomy:
        await roomy.post()
    assert r.provider.requests == []
    assert 8192 < caps(roomy)[0] < roomy.ledger.peak <= 20_000


async def test_a_cut_reply_raises_the_default_cap_and_is_never_asked_for_again_unchanged():
    cut = Reply(body=ONLY_REASONING["anthropic"])
    async with rig(in_turn(cut), **OPUS, cut_replies=CutReplies()) as r:
        statuses = [(await r.post(max_tokens=64_000)).status_code for _ in range(3)]
    assert (statuses, caps(r)) == ([200, 200, 400], [64_000, 128_000])
    assert "not sent again unchanged" in r.grant.fault
    assert r.ledger.peak > 128_000
    assert r.ledger.tokens == 218


@pytest.mark.parametrize("api", APIS)
async def test_replies_that_are_all_reasoning_pause_the_run_and_the_users_cap_stands(api):
    script = in_turn(Reply(body=ONLY_REASONING[api]))
    async with rig(script, api=api, max_output_tokens=100, cut_replies=CutReplies()) as r:
        for number in range(3):
            assert r.halts == []
            await r.grant.ask(Prompt("", f"Question {number}"))
    assert "Raise model.max_output_tokens, or lower model.reasoning_effort" in r.halts[0].message
    assert r.upstream.output_cap.current == 100


@pytest.mark.parametrize("api", APIS)
async def test_samples_that_are_cut_in_their_answer_go_on(api):
    sampling = CutReplies(allow_repeats=True)
    async with rig(in_turn("x" * 99), api=api, max_output_tokens=5, cut_replies=sampling) as r:
        assert all([(await r.grant.ask(QUESTION)).truncated for _ in range(4)])
    assert r.halts == []


async def test_a_cap_that_the_agent_chose_is_its_own_affair():
    async with rig(in_turn("x" * 99), cut_replies=CutReplies()) as r:
        assert [(await r.post(max_tokens=5)).status_code for _ in range(2)] == [200, 200]
    assert r.upstream.output_cap.current == 16_384


async def test_a_raised_cap_that_is_refused_is_taken_back():
    script = in_turn(Reply(body=ONLY_REASONING["openai-chat"]), Reply("No.", status=400), "Hi.")
    async with rig(script, cut_replies=CutReplies()) as r:
        await r.grant.ask(QUESTION)
        assert (await r.grant.ask(Prompt("", "Another?"))).text == "Hi."
    assert caps(r) == [16_384, 64_000, 16_384]


@pytest.mark.parametrize(
    ("message", "limit"),
    [
        ("max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens", 32_000),
        ("max_tokens is too large: 64000. This model supports at most 32768 completion", 32_768),
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", 8192),
        ("max_tokens is too large", 16_384),
    ],
)
async def test_a_default_above_the_models_limit_is_lowered_but_the_users_is_not(message, limit):
    async with rig(in_turn(Reply(message, status=400), "Hi."), reasoning_effort="high") as r:
        await r.grant.ask(QUESTION)
    async with rig(in_turn(Reply(message, status=400)), max_output_tokens=64_000) as own:
        await own.post()
    assert caps(r) == [64_000, limit]
    assert "Lower model.max_output_tokens" in own.halts[0].message


@pytest.mark.parametrize(
    "wording",
    [
        "This model's maximum context length is 8192 tokens. However, you requested {cap} output "
        "tokens and your prompt contains at least {least} input tokens, for a total of at least "
        "8193 tokens.",
        "This model's maximum context length is 8192 tokens. However, you requested {total} tokens "
        "({prompt} in the messages, {cap} in the completion).",
        "'max_tokens' or 'max_completion_tokens' is too large: {cap}. This model's maximum context "
        "length is 8192 tokens and your request has {prompt} input tokens",
    ],
)
async def test_a_small_window_lowers_the_cap_and_not_the_prompt(wording):
    def vllm(request):
        prompt, cap = len(request.text) // 4, request.body["max_tokens"]
        said = wording.format(prompt=prompt, cap=cap, total=prompt + cap, least=max(8193 - cap, 0))
        return Reply(said, status=400) if prompt + cap > 8192 else "Hi."

    async with rig(vllm) as r:
        for tokens in (3000, 3000, 7000):
            assert (await r.grant.ask(Prompt("", "word" * tokens))).text == "Hi."
        assert caps(r)[:3] == [16_384, 2048, 2048]
        assert (r.upstream.context_tokens, r.upstream.input_tokens) == (8192, 6144)
        with pytest.raises(ContextOverflow):
            await r.grant.ask(Prompt("", "word" * 8000))
    assert r.ledger.tokens == r.provider.tokens_served
    assert r.halts == []


async def test_a_window_that_no_cap_fits_ends_the_attempts():
    said = "max_tokens=16384 cannot be greater than max_model_len=max_total_tokens=4096"
    async with rig(in_turn(Reply(said, status=400))) as r:
        with pytest.raises(CallFailed, match="does not fit"):
            await r.grant.ask(QUESTION)
    assert caps(r) == [16_384, 1024, 512]
