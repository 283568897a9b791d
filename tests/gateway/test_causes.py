"""Refusals, spend limits and quotas, in the providers' documented shapes, get their true cause."""

import json

import pytest

from orchestrator.gateway import CallFailed
from orchestrator.gateway.errors import RateLimited, diagnose
from orchestrator.gateway.json_body import event
from tests.gateway.rig import KEY, QUESTION, in_turn, rig
from tests.support.provider import Reply

pytestmark = pytest.mark.anyio

DETAILS = {"type": "refusal", "category": "frontier_llm", "explanation": "It speeds\nup AI."}
USAGE = {"input_tokens": 9, "output_tokens": 0}
REFUSAL = Reply(
    body=b"".join(
        map(
            event,
            [
                {"type": "message_start", "message": {"id": "m", "content": [], "usage": USAGE}},
                {
                    "type": "message_delta",
                    "delta": {"stop_reason": "refusal", "stop_details": DETAILS},
                    "usage": USAGE,
                },
                {"type": "message_stop"},
            ],
        )
    ).decode(),
    headers={"content-type": "text/event-stream"},
)


def error(status, message="", **fields):
    return Reply(status=status, body={"error": {"message": message, **fields}})


def gemini(message="You exceeded your current quota.", **violation):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37.5s"},
    ]
    said = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}
    return Reply(status=429, body=json.dumps([{"error": said}], indent=2))


def chat(**choice):
    return Reply(body={"choices": [{"message": {}, **choice}]})


@pytest.mark.parametrize("stream", [False, True])
async def test_an_agent_that_is_refused_has_the_category_as_its_fault(stream):
    async with rig(in_turn(REFUSAL, "Hi."), api="anthropic") as r:
        assert "frontier_llm" in (await r.post(stream=stream)).text
        assert "category frontier_llm: It speeds up AI." in r.grant.fault
        assert not r.grant.broke_off
        await r.post()
        assert r.grant.fault is None


@pytest.mark.parametrize(
    ("api", "reply", "said"),
    [
        ("anthropic", REFUSAL, "category frontier_llm"),
        (
            "openai-chat",
            chat(
                finish_reason="content_filter",
                content_filter_results={
                    "hate": {"filtered": False},
                    "violence": {"filtered": True},
                },
            ),
            "category violence",
        ),
        ("openai-chat", chat(finish_reason="content_filter: RECITATION"), "category RECITATION"),
        ("openai-chat", chat(finish_reason="stop", message={"refusal": "I can't."}), "I can't"),
        (
            "openai-responses",
            Reply(
                body={
                    "output": [
                        {"type": "message", "content": [{"type": "refusal", "refusal": "No"}]}
                    ]
                }
            ),
            "No",
        ),
        ("openai-responses", error(400, "Flagged.", code="bio_policy"), "bio_policy"),
    ],
)
async def test_a_refused_question_names_the_category_and_the_cure(api, reply, said):
    async with rig(in_turn(reply), api=api) as r:
        with pytest.raises(CallFailed, match=f"{said}.*Reword the task"):
            await r.grant.ask(QUESTION)
    assert len(r.provider.requests) == 1


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (error(400, "You have reached your specified API usage limits."), "spend limit"),
        (error(400, "You have reached your specified workspace API usage limits."), "spend limit"),
        (
            error(
                429, type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}
            ),
            "spend limit",
        ),
        (error(429, code="project_spend_limit_exceeded"), "spend limit"),
        (error(429, code="organization_usage_limit_exceeded"), "spend limit"),
        (error(429, code="credit_balance_exhausted"), "Add credit"),
        (error(429, code="billing_not_active"), "billing is not active"),
        (error(400, "The anthropic-workspace-id header is required"), "model.headers"),
        (gemini(quotaId="GenerateRequestsPerDayPerProject", quotaValue="0"), "this model is 0"),
        (gemini("* Quota exceeded for metric: requests, limit: 0, model: m"), "this model is 0"),
        (gemini(quotaId="GenerateRequestsPerDayPerProject", quotaValue="50"), "daily quota"),
    ],
)
async def test_a_limit_of_the_account_pauses_at_once_with_its_cure(reply, said):
    async with rig(in_turn(reply)) as r:
        await r.post()
    assert said in r.halts[0].message
    assert (len(r.provider.requests), r.ledger.tokens) == (1, 0)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("insufficient_quota", "Add credit"),
        ("project_spend_limit_exceeded", "spend limit"),
        ("context_length_exceeded", "does not fit"),
    ],
)
async def test_a_limit_that_comes_as_a_streams_first_event_costs_nothing(code, said, stream):
    async with rig(in_turn(Reply("No.", error=code)), api="openai-responses") as r:
        await r.post(stream=stream)
    assert said in r.grant.fault
    assert (len(r.provider.requests), r.ledger.tokens) == (1, 0)


async def test_a_refusal_that_quotes_the_key_is_recorded_without_it():
    async with rig(
        in_turn(chat(message={"refusal": f"Not for {KEY}."}, finish_reason="stop"))
    ) as r:
        await r.post()
    assert "Not for [key]." in r.grant.fault


def test_geminis_wait_is_read_from_the_body():
    failure = diagnose(429, gemini(quotaId="GenerateRequestsPerMinute", quotaValue="10").body)
    assert (type(failure), failure.retry_after) == (RateLimited, 37.5)
    assert str(failure).endswith("(HTTP 429: You exceeded your current quota.)")


async def test_a_pdf_becomes_a_note_and_a_text_document_its_text():
    pdf = {"type": "document", "source": {"type": "base64", "data": "JVBERi0="}}
    text = {"type": "document", "source": {"type": "text", "data": "Plain words."}}
    content = [{"type": "tool_result", "tool_use_id": "t", "content": [pdf]}, text]
    async with rig(in_turn("Hi."), api="anthropic") as r:
        assert (await r.post(messages=[{"role": "user", "content": content}])).status_code == 200
    [request] = r.provider.requests
    assert "pdftotext" in request.tool_results[0]
    assert request.text.endswith("Plain words.")
    assert "JVBERi0" not in str(request.body)
