"""OpenAI's Responses, which Codex speaks."""

import json
from collections.abc import Mapping
from typing import Any

from orchestrator.config.model import ModelConfig
from orchestrator.gateway.dialects.base import Completion, Prompt, ProviderRequest
from orchestrator.gateway.dialects.validation import (
    RequestValidator,
    inline_image,
    objects,
    options,
    own_cap,
    shorten_caching,
)
from orchestrator.gateway.errors import CallFailed, ContentFiltered
from orchestrator.gateway.json_body import Json, count, event, is_count, parse_object, text_of
from orchestrator.gateway.token_bound import PromptSegment
from orchestrator.usage import Usage

_FORWARDED = {
    *("input", "instructions", "stream", "text", "reasoning", "include", "truncation"),
    *("tools", "tool_choice", "parallel_tool_calls", "temperature", "top_p", "top_logprobs"),
    *("prompt_cache_key", "client_metadata"),
}
# The gateway sets these itself, or they label or price a call without changing its answer.
_DROPPED = {
    *("model", "max_output_tokens", "stream_options", "max_tool_calls"),
    *("user", "metadata", "safety_identifier", "service_tier"),
    *("prompt_cache_options", "prompt_cache_retention"),
}
_ONLY_AS = {"store": False, "background": False}
_HEADERS = {
    *("x-openai-internal-codex-responses-lite", "x-codex-beta-features", "x-codex-exclude"),
    *("session-id", "thread-id"),
}
_REASONING_FIELDS = {"effort", "summary", "generate_summary", "context", "mode"}
_TOOLS = {"function", "custom", "namespace", "tool_search", "apply_patch", "local_shell"}
_ITEMS = {
    *("message", "reasoning", "compaction", "compaction_trigger"),
    *("additional_tools", "tool_search_call", "tool_search_output"),
    *("function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output"),
    *("apply_patch_call", "apply_patch_call_output", "local_shell_call", "local_shell_call_output"),
}
_CONTENT = {"input_text", "output_text", "text", "reasoning_text", "refusal", "input_image"}


class OpenAIResponsesDialect:
    default_base_url = "https://api.openai.com/v1"
    default_key_env = "OPENAI_API_KEY"
    route = "/responses"
    counting_route = "/responses/input_tokens"

    def __init__(self, model: ModelConfig) -> None:
        self._model = model
        self._screen = RequestValidator(model)

    def url(self, base_url: str) -> str:
        return base_url + self.route

    def headers(self, key: str | None) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def passed_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return self._screen.headers(headers, _HEADERS)

    def variables(self, gateway_url: str, token: str) -> dict[str, str]:
        return {"OPENAI_BASE_URL": f"{gateway_url}/v1", "OPENAI_API_KEY": token}

    def validate(self, body: Json) -> ProviderRequest:
        sent = self._screen.fields(body, forwarded=_FORWARDED, dropped=_DROPPED, only_as=_ONLY_AS)
        sent.setdefault("store", False)  # the provider's default is to store
        self._check_tools(sent.get("tools"))
        reasoning = options(sent, "reasoning")
        self._screen.names(reasoning, _REASONING_FIELDS, "reasoning field")
        self._screen.defaults(reasoning, {"mode": "standard"})  # others make several passes
        if self._model.reasoning_effort:
            sent["reasoning"] = {**reasoning, "effort": self._model.reasoning_effort}
        items = sent.get("input")
        if isinstance(items, str):
            items = [{"role": "user", "content": items}]
        parts = map(self._part, objects(items, "input", at_least_one=True))
        cap = own_cap(body, "max_output_tokens")
        return ProviderRequest(sent, (PromptSegment.before("input", sent), *parts), cap)

    def capped(self, request: ProviderRequest, output_cap: int) -> Json:
        return {**request.body, "max_output_tokens": output_cap}

    def adapt(self, sent: Json, error: str) -> bool:
        return False

    def reading(self) -> "OpenAIResponsesParser":
        return OpenAIResponsesParser()

    def failure_event(self, failure: CallFailed) -> bytes:
        # Codex reads the error inside the response, and OpenAI's SDK the one beside it.
        error = failure.body()["error"]
        response = {"status": "failed", "error": error}
        return event({"type": "response.failed", "response": response, "error": error})

    def build_request(self, question: Prompt) -> Json:
        messages = [{"role": "user", "content": question.user}]
        return {"instructions": question.system or None, "input": messages}

    def answer(self, question: Prompt, body: str) -> Completion:
        response = json.loads(body)
        match response:
            case {"incomplete_details": {"reason": "content_filter"}}:
                raise ContentFiltered
        texts = [
            text_of(item.get("content"))
            for item in response["output"]
            if isinstance(item, dict)
            and item.get("type") == "message"
            and item.get("phase") != "commentary"
        ]
        return Completion("".join(texts), truncated=response.get("status") == "incomplete")

    def _check_tools(self, tools: Any, known: set[str] = _TOOLS) -> None:
        for tool in objects(tools, "tools"):
            kind = self._screen.kind(tool, known, "tool")
            if kind == "namespace":
                self._check_tools(tool.get("tools"), known - {"namespace"})
            elif kind == "tool_search":
                where = {"execution": tool.get("execution") or "server"}
                self._screen.defaults(where, {"execution": "client"})

    def _part(self, item: Json) -> PromptSegment:
        # An item with neither a type nor a role stands for one that the provider has stored.
        untyped = "message" if "role" in item else "item_reference"
        self._screen.kind(item, _ITEMS, "input item", untyped)
        self._check_tools(item.get("tools"))
        images = []
        for name in ("content", "output"):
            if isinstance(item.get(name), str):
                continue
            for block in objects(item.get(name), name):
                shorten_caching(block)
                if self._screen.kind(block, _CONTENT, "content") == "input_image":
                    stored = block.get("file_id")
                    images.append(inline_image(None if stored else block.get("image_url")))
        return PromptSegment.of(item, images, sealed=bool(item.get("encrypted_content")))


class OpenAIResponsesParser:
    def __init__(self) -> None:
        self.usage: Usage | None = None
        self.complete = False

    def take_body(self, body: str) -> bool:
        response = parse_object(body) or {}
        self.usage = _usage(response.get("usage"))
        self.complete = (
            isinstance(response.get("output"), list)
            and response.get("status", "completed") in ("completed", "incomplete")
            and not response.get("error")
        )
        return self.complete

    def take_event(self, data: str) -> bool:
        match parse_object(data):
            case None:
                return not data.strip() or (self.complete and data.strip() == "[DONE]")
            case {
                "type": "response.completed" | "response.incomplete" | "response.failed" as kind,
                "response": dict(response),
            }:
                self.usage = _usage(response.get("usage"))
                self.complete = kind != "response.failed" and not response.get("error")
                return self.complete
            case {"type": "error" | "response.failed"} | {"error": dict() | str()}:
                self.complete = False
                return False
        return True


def _usage(reported: Any) -> Usage | None:
    """None unless the counts are credible. Cache reads and writes are parts of the input."""
    prompt = count(reported, "input_tokens")
    if not prompt or not is_count(reported.get("output_tokens")):
        return None
    details = reported.get("input_tokens_details")
    cached = min(count(details, "cached_tokens"), prompt)
    cache_write = min(count(details, "cache_write_tokens"), prompt - cached)
    return Usage(prompt - cached - cache_write, cached, cache_write, reported["output_tokens"])
