"""Anthropic's Messages, which Claude Code speaks."""

import json
from collections.abc import Mapping
from typing import Any

from orchestrator.config.model import ModelConfig
from orchestrator.gateway.dialects.base import Completion, Prompt, ProviderRequest
from orchestrator.gateway.dialects.validation import (
    RequestValidator,
    objects,
    options,
    own_cap,
    shorten_caching,
)
from orchestrator.gateway.errors import BadRequest, CallFailed, ContentFiltered
from orchestrator.gateway.json_body import Json, count, event, is_count, parse_object, text_of
from orchestrator.gateway.token_bound import PromptSegment
from orchestrator.usage import Usage

_FORWARDED = {
    *("messages", "system", "stream", "stop_sequences", "thinking", "output_config"),
    *("tools", "tool_choice", "cache_control", "context_management", "compaction"),
    *("temperature", "top_p", "top_k"),
}
# The gateway sets these itself, or they label or price a call without changing its answer.
_DROPPED = {"model", "max_tokens", "metadata", "service_tier", "diagnostics"}
_ONLY_AS = {"speed": "standard", "inference_geo": "global"}
_HEADERS = {"anthropic-version", "anthropic-beta"}
# Not the edit that compacts, which makes a second pass that no reservation covers.
_EDITS = {"clear_thinking_20251015", "clear_tool_uses_20250919"}
_SEALED = ("thinking", "redacted_thinking", "compaction")
_RESULT_BLOCKS = {"text", "image", "tool_reference"}
_BLOCKS = {*_RESULT_BLOCKS, *_SEALED, "tool_use", "tool_result"}
_SMALLEST_THINKING_BUDGET = 1024


class AnthropicDialect:
    default_base_url = "https://api.anthropic.com"
    default_key_env = "ANTHROPIC_API_KEY"
    route = "/messages"
    counting_route = "/messages/count_tokens"

    def __init__(self, model: ModelConfig) -> None:
        self._model = model
        self._screen = RequestValidator(model)

    def url(self, base_url: str) -> str:
        """Anthropic's clients leave /v1 out of an address, and people often put it in."""
        return f"{base_url.removesuffix('/v1')}/v1{self.route}"

    def headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01", **({"x-api-key": key} if key else {})}

    def passed_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return self._screen.headers(headers, _HEADERS)

    def variables(self, gateway_url: str, token: str) -> dict[str, str]:
        return {"ANTHROPIC_BASE_URL": gateway_url, "ANTHROPIC_API_KEY": token}

    def validate(self, body: Json) -> ProviderRequest:
        sent = self._screen.fields(body, forwarded=_FORWARDED, dropped=_DROPPED, only_as=_ONLY_AS)
        shorten_caching(sent)
        for tool in objects(sent.get("tools"), "tools"):
            self._screen.kind(tool, {"custom"}, "tool", "custom")
            shorten_caching(tool)
        for edit in _edits(sent):
            self._screen.kind(edit, _EDITS, "context_management edit")
        # The agent decides whether to think, since its history must agree with that.
        thinks = options(sent, "thinking").get("type") != "disabled"
        if thinks and (effort := self._model.reasoning_effort):
            sent["output_config"] = {**options(sent, "output_config"), "effort": effort}
        self._images(sent.get("system"), {"text"})
        parts = map(self._part, objects(sent.get("messages"), "messages", at_least_one=True))
        return ProviderRequest(
            sent, (PromptSegment.before("messages", sent), *parts), own_cap(body, "max_tokens")
        )

    def capped(self, request: ProviderRequest, output_cap: int) -> Json:
        """A thinking budget must lie below the cap, which the gateway may have lowered."""
        body = {**request.body, "max_tokens": output_cap}
        thinking = options(body, "thinking")
        if count(thinking, "budget_tokens") < output_cap:
            return body
        if output_cap > _SMALLEST_THINKING_BUDGET:
            budget = max(_SMALLEST_THINKING_BUDGET, output_cap // 2)
            return {**body, "thinking": {**thinking, "budget_tokens": budget}}
        # The edit that clears thinking is rejected when there is none.
        edits = [edit for edit in _edits(body) if "thinking" not in str(edit["type"])]
        body.pop("context_management", None)
        body["thinking"] = {"type": "disabled"}
        return {**body, "context_management": {"edits": edits}} if edits else body

    def adapt(self, sent: Json, error: str) -> bool:
        return False

    def reading(self) -> "AnthropicResponseParser":
        return AnthropicResponseParser()

    def failure_event(self, failure: CallFailed) -> bytes:
        body = failure.body()
        if failure.status >= 500:  # Claude Code carries on only after a type that it knows
            body["error"]["type"] = "api_error"
        return event(body)

    def build_request(self, question: Prompt) -> Json:
        body: Json = {"messages": [{"role": "user", "content": question.user}]}
        if question.system:
            mark = {"type": "ephemeral"}
            body["system"] = [{"type": "text", "text": question.system, "cache_control": mark}]
        if self._model.reasoning_effort:
            body["thinking"] = {"type": "adaptive"}
        return body

    def answer(self, question: Prompt, body: str) -> Completion:
        message = json.loads(body)
        if message["stop_reason"] == "refusal":
            raise ContentFiltered
        cut = message["stop_reason"] in ("max_tokens", "model_context_window_exceeded")
        return Completion(text_of(message["content"]), truncated=cut)

    def _part(self, message: Json) -> PromptSegment:
        content = message.get("content")
        images = self._images(content, _BLOCKS)
        sealed = isinstance(content, list) and any(b.get("type") in _SEALED for b in content)
        return PromptSegment.of(message, images, sealed=sealed)

    def _images(self, content: Any, known: set[str]) -> list[str]:
        """Check each block, and give the data of those that are images."""
        images = []
        for block in [] if isinstance(content, str) else objects(content, "content"):
            shorten_caching(block)
            match self._screen.kind(block, known, "content"), block.get("source"):
                case "tool_result", _:
                    images += self._images(block.get("content"), _RESULT_BLOCKS)
                case "image", {"type": "base64", "data": str(data)}:
                    images.append(data)
                case "image", _:
                    raise BadRequest("the gateway forwards only inline (base64) images")
        return images


class AnthropicResponseParser:
    def __init__(self) -> None:
        self.usage: Usage | None = None
        self.complete = False
        self._counts: Json = {}

    def take_body(self, body: str) -> bool:
        message = parse_object(body) or {}
        self.usage = _usage(message.get("usage"))
        match message:
            case {"content": list(), "stop_reason": str()}:
                self.complete = not message.get("error")
        return self.complete

    def take_event(self, data: str) -> bool:
        match parse_object(data):
            case None:
                return not data.strip() or (self.complete and data.strip() == "[DONE]")
            case {"type": "message_start", "message": {"usage": dict(counts)}}:
                self._counts = {**counts, "output_tokens": None}  # a placeholder, at this point
            case {"type": "message_delta", "delta": dict(delta)} as update:
                # The counts are cumulative, and one that is absent or null has not changed.
                if isinstance(newer := update.get("usage"), dict):
                    self._counts |= {name: n for name, n in newer.items() if n is not None}
                self.complete = self.complete or bool(delta.get("stop_reason"))
                if self.complete:
                    self.usage = _usage(self._counts)
            case {"type": "error"} | {"error": dict() | str()}:
                self.complete = False
                return False
        return True


def _edits(body: Json) -> list[Json]:
    return objects(options(body, "context_management").get("edits"), "context_management.edits")


def _usage(reported: Any) -> Usage | None:
    """None unless the counts are credible. They leave out the passes that compact the context."""
    if not isinstance(reported, dict) or not is_count(reported.get("output_tokens")):
        return None
    passes = [reported]
    if isinstance(iterations := reported.get("iterations"), list):
        passes += [i for i in iterations if isinstance(i, dict) and i.get("type") == "compaction"]
    usage = Usage(
        uncached=sum(count(one, "input_tokens") for one in passes),
        cached=sum(count(one, "cache_read_input_tokens") for one in passes),
        cache_write=sum(count(one, "cache_creation_input_tokens") for one in passes),
        output=sum(count(one, "output_tokens") for one in passes),
    )
    return usage if usage.prompt else None
