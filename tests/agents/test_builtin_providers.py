"""What particular providers need sent back. The address only picks the provider's habits here:
the client calls the scripted provider's port, and the gateway's rules are applied to its requests.
"""

from contextlib import aclosing
from urllib.parse import urlsplit

import pytest
from pydantic_ai.messages import ModelResponse, ToolReturnPart, UserPromptPart

from orchestrator.agents.base import AgentFault
from orchestrator.agents.builtin.conversation import Conversation
from orchestrator.agents.builtin.model import ModelClient
from orchestrator.agents.builtin.replies import stand_in_for
from orchestrator.config.model import ModelConfig
from orchestrator.gateway import Upstream
from orchestrator.search.contexts.builder import Context
from tests.support.provider import Reply, ScriptedProvider

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

FUNCTION = {"name": "shell", "arguments": '{"command":"ls"}'}
CALL = {"id": "call_1", "type": "function", "function": FUNCTION}
SIGNED_CALL = {**CALL, "extra_content": {"google": {"thought_signature": "signed"}}}
DETAILS = [{"type": "reasoning.encrypted", "data": "sealed", "format": "google-gemini-v1"}]


async def second_request(reply, **settings):
    """As the gateway would forward it."""
    config = ModelConfig(**settings)
    upstream = Upstream(config, config.base_url, None, None)
    conversation = Conversation(Context("stable", "rest"), None)
    with ScriptedProvider(lambda request: reply) as provider:
        port = urlsplit(provider.base_url).port
        async with aclosing(ModelClient(upstream, port, "token", "stable")) as client:
            first = await client.reply_to(conversation.messages)
            result = ToolReturnPart("shell", "a file", first.tool_calls[0].tool_call_id)
            conversation.add(first, [result], [])
            await client.reply_to(conversation.messages)
    return upstream.dialect.validate(provider.requests[1].body).body


def completion(**fields):
    message = {"role": "assistant", "content": None, "tool_calls": [CALL], **fields}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
    envelope = {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "provider": "p"}
    return Reply(body={**envelope, "choices": [choice]})


@pytest.mark.parametrize(
    ("host", "name", "field", "value"),
    [
        ("api.deepseek.com", "deepseek-reasoner", "reasoning_content", "I wonder"),
        ("generativelanguage.googleapis.com", "gemini-3-pro", "tool_calls", [SIGNED_CALL]),
        ("127.0.0.1", "Qwen/Qwen3-32B", "reasoning", "I wonder"),
    ],
)
async def test_reasoning_is_sent_back(host, name, field, value):
    body = await second_request(completion(**{field: value}), name=name, base_url=f"https://{host}")
    assert body["messages"][2][field] == value


async def test_openrouter_gets_reasoning_details_and_cache_points():
    body = await second_request(
        completion(reasoning_details=DETAILS),
        name="anthropic/claude-sonnet-4.6",
        base_url="https://openrouter.ai/api/v1",
    )
    assert body["messages"][2]["reasoning_details"][0]["data"] == "sealed"
    assert "cache_control" in body["messages"][0]["content"][-1]


@pytest.mark.parametrize(
    ("api", "name"),
    [
        ("openai-chat", "gpt-4.1"),
        ("openai-responses", "gpt-6.1-sol"),
        ("openai-responses", "gpt-5.6"),
        ("anthropic", "claude-sonnet-4-6"),
        ("anthropic", "claude-opus-5-5"),
    ],
)
async def test_the_gateway_admits_what_is_sent_to_well_known_models(api, name):
    reply = Reply(tool_calls=[("shell", {"command": "ls"})])
    body = await second_request(reply, api=api, name=name, base_url="https://api.openai.com/v1")
    assert "a file" in str(body)


async def test_a_model_that_takes_tools_only_on_responses_says_so():
    with pytest.raises(AgentFault, match="api: openai-responses"):
        await second_request(completion(), name="gpt-6.1-sol", base_url="https://api.openai.com/v1")


async def test_deepseek_gets_reasoning_with_a_stand_in_though_none_came():
    config = ModelConfig(name="deepseek-reasoner", base_url="https://api.deepseek.com")
    conversation = Conversation(Context("stable", "rest"), None)
    conversation.add(stand_in_for(ModelResponse([]), [], config.api), [UserPromptPart("No.")], [])
    with ScriptedProvider(lambda request: completion()) as provider:
        upstream = Upstream(config, config.base_url, None, None)
        port = urlsplit(provider.base_url).port
        async with aclosing(ModelClient(upstream, port, "token", "s")) as client:
            await client.reply_to(conversation.messages)
    assert provider.requests[0].body["messages"][2]["reasoning_content"] == ""
