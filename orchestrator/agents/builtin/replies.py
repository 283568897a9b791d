"""This module reads a model's reply, and makes a stand-in for one that cannot be sent back."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ThinkingPart

from orchestrator.gateway.dialects.chat_quirks import MALFORMED_CALL
from orchestrator.search.replies.reasoning import without_reasoning
from orchestrator.text import clean, clip

_STAND_IN_SIZE = 1000


def answer_of(reply: ModelResponse) -> str:
    """Return a reply's text, without any reasoning that the server has left in it."""
    return without_reasoning(clean(reply.text or "")).strip()


def lost_its_call(reply: ModelResponse) -> bool:
    """Return whether the provider says that the model made a call which it has not passed on."""
    if (reply.provider_details or {}).get("finish_reason") == MALFORMED_CALL:
        return True
    return reply.finish_reason == "tool_call" and not reply.tool_calls and not answer_of(reply)


def stand_in_for(reply: ModelResponse, earlier: Sequence[ModelMessage], api: str) -> ModelResponse:
    """Return what the conversation keeps of a malformed reply.

    Providers refuse half a call, and signed reasoning without its call. DeepSeek, though, wants
    `reasoning_content` in every turn.
    """
    text = TextPart(clip(answer_of(reply), _STAND_IN_SIZE) or "(nothing usable)")
    if api != "openai-chat":
        return ModelResponse([text])
    parts = (part for message in (reply, *earlier) for part in message.parts)
    for part in parts:
        if isinstance(part, ThinkingPart) and part.id == "reasoning_content":  # names its field
            reasoning = clip(reply.thinking or "", _STAND_IN_SIZE)
            return ModelResponse([replace(part, content=reasoning), text])
    return ModelResponse([ThinkingPart(""), text])
