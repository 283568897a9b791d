"""This module speaks OpenAI's Chat Completions, as most other providers and local servers do."""

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from orchestrator.config.model import ModelConfig
from orchestrator.gateway.dialects.assembly import whole_chat
from orchestrator.gateway.dialects.base import (
    STUB_CALL_ID,
    STUB_NAME,
    AgentClientOptions,
    Completion,
    Ending,
    Prompt,
    ProviderRequest,
    StubReply,
)
from orchestrator.gateway.dialects.cache_marks import cached_opening
from orchestrator.gateway.dialects.chat_quirks import MALFORMED_CALL, finish_reason_of
from orchestrator.gateway.dialects.validation import (
    CACHE_MARKS,
    RequestValidator,
    inline_image,
    objects,
    options,
    own_cap,
    shorten_caching,
)
from orchestrator.gateway.errors import SERVER_GAVE_UP, CallFailed, ContentFiltered
from orchestrator.gateway.json_body import Json, count, encode, is_count, parse_object, text_of
from orchestrator.gateway.token_bound import PromptSegment
from orchestrator.usage import Usage

if TYPE_CHECKING:
    from openai import AsyncOpenAI
    from pydantic_ai.models import Model

_FORWARDED = {
    *("messages", "stream", "stop", "response_format", "reasoning_effort", "verbosity"),
    *("tools", "tool_choice", "parallel_tool_calls", "functions", "function_call"),
    *("temperature", "top_p", "top_k", "min_p", "seed", "frequency_penalty", "presence_penalty"),
    *("logit_bias", "logprobs", "top_logprobs", "prompt_cache_key"),
}
_CAPS = ("max_tokens", "max_completion_tokens")
# The gateway sets these itself, or they label or price a call without changing its answer.
_DROPPED = {
    *("model", "stream_options", *_CAPS),
    *("user", "metadata", "safety_identifier", "service_tier"),
    *("prompt_cache_options", "prompt_cache_retention"),
}
_ONLY_AS = {"n": 1, "store": False, "modalities": ["text"]}
_MESSAGE_FIELDS = {
    *("role", "name", "content", "refusal", "tool_calls", "tool_call_id", "function_call"),
    *("reasoning", "reasoning_content", "reasoning_details", "extra_content", "cache_control"),
}
# Where Gemini and OpenRouter hand back encrypted reasoning.
_SEALED = ("extra_content", "reasoning_details")


class OpenAIChatDialect:
    """The `Dialect` for `api: openai-chat` and `api: local`."""

    default_base_url = "https://api.openai.com/v1"
    default_key_env = "OPENAI_API_KEY"
    route = "/chat/completions"
    counting_route = None
    # Chat servers differ most in how they stream tool calls, so the gateway puts them together.
    agent_streams = False
    keep_alive = b": waiting\n\n"

    def __init__(self, model: ModelConfig) -> None:
        self.stream_fields: Mapping[str, Any] = {
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        self._model = model
        self._validator = RequestValidator(model)
        self._enforces_hints = model.api == "local"
        # OpenAI's reasoning models reject max_tokens, while many compatible servers silently
        # ignore its successor, which would leave the output unbounded.
        host = urlsplit(model.base_url or self.default_base_url).hostname or ""
        is_openai = model.api != "local" and host.endswith((".openai.com", ".openai.azure.com"))
        self._cap_field = "max_completion_tokens" if is_openai else "max_tokens"
        self.takes_cache_key = is_openai and host.endswith(".openai.com")  # others may refuse it

    def url(self, base_url: str) -> str:
        return base_url + self.route

    def headers(self, key: str | None) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def passed_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return self._validator.headers(headers, set())

    def variables(self, gateway_url: str, token: str) -> dict[str, str]:
        return {"OPENAI_BASE_URL": f"{gateway_url}/v1", "OPENAI_API_KEY": token}

    def validate(self, body: Json) -> ProviderRequest:
        sent = self._validator.fields(
            body, forwarded=_FORWARDED, dropped=_DROPPED, only_as=_ONLY_AS
        )
        for tool in objects(sent.get("tools"), "tools"):
            kind = self._validator.kind(tool, {"function", "custom"}, "tool")
            self._validator.names(tool, {"type", kind, "cache_control"}, "tool field")
            shorten_caching(tool)
        if self._model.reasoning_effort:
            sent["reasoning_effort"] = self._model.reasoning_effort
        if sent.get("stream"):
            sent |= self.stream_fields
        segments = map(self._segment, objects(sent.get("messages"), "messages", at_least_one=True))
        return ProviderRequest(
            sent, (PromptSegment.before("messages", sent), *segments), own_cap(body, *_CAPS)
        )

    def capped(self, request: ProviderRequest, output_cap: int) -> Json:
        return {**request.body, self._cap_field: output_cap}

    def adapt(self, sent: Json, error: str) -> bool:
        # This is OpenAI behind a proxy, whose address did not give it away.
        if "max_tokens" in sent and "Use 'max_completion_tokens' instead" in error:
            self._cap_field = "max_completion_tokens"
            return True
        return False

    def response_parser(self) -> "ChatResponseParser":
        return ChatResponseParser()

    def assemble(self, events: Iterable[Json]) -> Json:
        return whole_chat(events)

    def failure_event(self, failure: CallFailed) -> bytes:
        return b"data: " + encode(failure.body()) + b"\n\n"

    def build_request(self, prompt: Prompt) -> Json:
        marked, cache_fields = cached_opening(self._model, "text", prompt.system)
        messages = [{"role": "system", "content": marked or prompt.system}] if prompt.system else []
        messages.append({"role": "user", "content": prompt.user})
        body: Json = {"messages": messages, **cache_fields}
        if self._enforces_hints:
            if prompt.prefill:
                messages.append({"role": "assistant", "content": prompt.prefill})
            if prompt.stop:
                body["stop"] = list(prompt.stop)
            if prompt.schema is not None:
                schema = {"name": "answer", "schema": dict(prompt.schema)}
                body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body

    def parse_completion(self, prompt: Prompt, body: str) -> Completion:
        choice = json.loads(body)["choices"][0]
        if finish_reason_of(choice) == MALFORMED_CALL:
            raise CallFailed("the provider dropped the model's reply, as a malformed function call")
        if (refusal := _refusal(choice)) is not None:
            raise ContentFiltered(refusal)
        text = text_of(choice["message"].get("content"))
        if self._enforces_hints and prompt.prefill:
            # Some releases of llama.cpp repeat the prefill and some do not.
            text = prompt.prefill + text.removeprefix(prompt.prefill)
        return Completion(text, truncated=finish_reason_of(choice) == "length")

    def agent_model(self, client_options: AgentClientOptions) -> "Model[Any]":
        """Return the model for this provider, which decides how reasoning is sent back to it."""
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.models.openrouter import OpenRouterModel
        from pydantic_ai.providers.deepseek import DeepSeekProvider
        from pydantic_ai.providers.openai import OpenAIProvider
        from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
        from pydantic_ai.providers.openrouter import OpenRouterProvider

        name, sdk = self._model.base_model or self._model.name, openai_client(client_options)
        match urlsplit(client_options.provider_url).hostname:
            case "api.openai.com":
                return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=sdk))
            case "api.deepseek.com":
                return OpenAIChatModel(name, provider=DeepSeekProvider(openai_client=sdk))
            case "openrouter.ai" if "/" in name:
                provider = OpenRouterProvider(openai_client=sdk)
                return OpenRouterModel(name, provider=provider, settings={"cache": True})
        return OpenAIChatModel(name, provider=OpenAICompatibleProvider("sla", openai_client=sdk))

    @staticmethod
    def stub_reply(text: str, call: tuple[str, Json] | None, prompt_tokens: int) -> StubReply:
        """Return a whole reply, since no agent in a dry run streams this dialect."""
        message: Json = {"role": "assistant", "content": None if call else text}
        if call:
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            message["tool_calls"] = [{"id": STUB_CALL_ID, "type": "function", "function": function}]
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
        head = {"id": STUB_NAME, "object": "chat.completion", "created": 0, "model": STUB_NAME}
        usage = {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": 1,
            "total_tokens": prompt_tokens + 1,
        }
        return StubReply("application/json", encode({**head, "choices": [choice], "usage": usage}))

    def _segment(self, message: Json) -> PromptSegment:
        given = [name for name in message if message[name]]
        self._validator.names(given, _MESSAGE_FIELDS, "message field")
        shorten_caching(message)
        content = message.get("content")
        images = []
        for block in [] if isinstance(content, str) else objects(content, "content"):
            kind = self._validator.kind(block, {"text", "refusal", "image_url"}, "content")
            self._validator.names(block, {"type", kind, *CACHE_MARKS}, "content field")
            shorten_caching(block)
            if kind == "image_url":
                images.append(inline_image(options(block, "image_url").get("url")))
        holders = [message, *objects(message.get("tool_calls"), "tool_calls")]
        sealed = any(holder.get(name) for holder in holders for name in _SEALED)
        return PromptSegment.of(message, images, sealed=sealed)


class ChatResponseParser:
    """The `ResponseParser` for Chat Completions."""

    def __init__(self) -> None:
        self.usage: Usage | None = None
        self.complete = False
        self.usage_so_far: Usage | None = None  # some servers count in every chunk
        self.begun = False
        self.ending = Ending()
        self._has_choices = False

    def take_body(self, body: str) -> bool:
        reply = parse_object(body) or {}
        self.usage = _usage(reply.get("usage"))
        match reply:
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                self.begun = _has_content(message)
                self._note_choice(choice, message)
                failed = choice.get("finish_reason") in ("error", *SERVER_GAVE_UP)
                self.complete = not (reply.get("error") or failed)
            case {"choices": [dict(choice), *_]}:
                self.complete = finish_reason_of(choice) == MALFORMED_CALL
        return self.complete

    def take_event(self, data: str) -> bool:
        if data.strip() == "[DONE]":
            self.complete = self._has_choices
            self.usage = self.usage or self.usage_so_far
            return self.complete
        chunk = parse_object(data)
        if chunk is None:
            return not data.strip()
        finish_reason = None
        match chunk:
            case {"choices": [dict(choice), *_]}:
                self._has_choices = True
                self.begun = self.begun or _has_content(choice.get("delta"))
                finish_reason = choice.get("finish_reason")
                self._note_choice(choice, choice.get("delta"))
        if chunk.get("error") or finish_reason == "error":
            self.complete = False
            return False
        self.complete = self.complete or bool(finish_reason)
        if usage := _usage(chunk.get("usage")):
            self.usage_so_far = usage
            if self.complete:
                self.usage = usage
        return True

    def _note_choice(self, choice: Json, message: Any) -> None:
        if isinstance(message, dict) and (message.get("content") or message.get("tool_calls")):
            self.ending.has_content = True
        if choice.get("finish_reason"):
            self.ending.is_cut = finish_reason_of(choice) == "length"
            self.ending.refusal = _refusal(choice)


def _refusal(choice: Json) -> str | None:
    """Return what a choice says of a refusal, or None if it is none."""
    match choice:
        case {"finish_reason": "content_filter", "content_filter_results": dict(results)}:
            hit = [n for n, r in results.items() if isinstance(r, dict) and r.get("filtered")]
            return f"category {', '.join(hit)}" if hit else ""
        case {"message": {"refusal": str(said)}} if said:
            return said
        case {"finish_reason": str(reason)} if finish_reason_of(choice) == "content_filter":
            category = reason.removeprefix("content_filter").strip(": ")  # as Gemini names it
            return category and f"category {category}"
    return None


def openai_client(client_options: AgentClientOptions) -> "AsyncOpenAI":
    """Return a client of OpenAI's SDK that calls the gateway."""
    from openai import AsyncOpenAI

    return AsyncOpenAI(
        api_key=client_options.token,
        base_url=f"{client_options.gateway_url}/v1",
        http_client=client_options.http_client,
        timeout=None,
        max_retries=0,
    )


def _has_content(message: Any) -> bool:
    """Return whether a message, or a part of one, holds more than its role."""
    return isinstance(message, dict) and any(message[name] for name in message if name != "role")


def _usage(reported: Any) -> Usage | None:
    """Return the reported usage, or None unless its counts are credible.

    Servers that do not count report zeros.
    """
    if not isinstance(reported, dict):
        return None
    prompt = count(reported, "prompt_tokens")
    if not prompt or not is_count(reported.get("completion_tokens")):
        return None
    details = reported.get("prompt_tokens_details")
    cached = count(details, "cached_tokens") or count(reported, "prompt_cache_hit_tokens")
    cached = min(cached, prompt)
    cache_write = min(count(details, "cache_write_tokens"), prompt - cached)
    # Some providers count reasoning only in the total.
    output = max(reported["completion_tokens"], count(reported, "total_tokens") - prompt)
    return Usage(prompt - cached - cache_write, cached, cache_write, output)
