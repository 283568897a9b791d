"""This module speaks Anthropic's Messages API, which Claude Code uses."""

import copy
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from orchestrator.config.model import ModelConfig
from orchestrator.gateway.dialects.assembly import whole_message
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
from orchestrator.gateway.dialects.validation import (
    RequestValidator,
    objects,
    options,
    own_cap,
    shorten_caching,
)
from orchestrator.gateway.errors import BadRequest, CallFailed, ContentFiltered
from orchestrator.gateway.json_body import Json, count, event, is_count, parse_object, text_of
from orchestrator.gateway.log import warn
from orchestrator.gateway.model_data import known_name
from orchestrator.gateway.token_bound import PromptSegment
from orchestrator.usage import Usage

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_FORWARDED = {
    *("messages", "system", "stream", "stop_sequences", "thinking", "output_config"),
    *("tools", "tool_choice", "cache_control", "context_management", "compaction"),
    *("temperature", "top_p", "top_k"),
}
# The gateway sets these itself, or they label or price a call without changing its answer.
_DROPPED = {"model", "max_tokens", "metadata", "service_tier", "diagnostics"}
_ONLY_AS = {"speed": "standard", "inference_geo": "global"}
_HEADERS = {"anthropic-version", "anthropic-beta"}
# The edit that compacts is left out: it makes a second pass, which no reservation covers.
_EDITS = {"clear_thinking_20251015", "clear_tool_uses_20250919"}
_SEALED = ("thinking", "redacted_thinking", "compaction")
_RESULT_BLOCKS = {"text", "image", "tool_reference"}
_BLOCKS = {*_RESULT_BLOCKS, *_SEALED, "tool_use", "tool_result"}
_SMALLEST_THINKING_BUDGET = 1024
# A PDF's size says nothing of its tokens, so no reservation could cover it.
_INSTEAD_OF_A_PDF = (
    "[This PDF was left out, since PDFs cannot be sent to you here. Extract its text with a shell "
    "command, such as pdftotext or a Python library, and read that.]"
)


class AnthropicDialect:
    """The `Dialect` for `api: anthropic`."""

    default_base_url = "https://api.anthropic.com"
    default_key_env = "ANTHROPIC_API_KEY"
    route = "/messages"
    counting_route = "/messages/count_tokens"
    agent_streams = True
    takes_cache_key = False
    keep_alive = event({"type": "ping"})

    def __init__(self, model: ModelConfig) -> None:
        self.stream_fields: Mapping[str, Any] = {"stream": True}
        self._model = model
        self._validator = RequestValidator(model)

    def url(self, base_url: str) -> str:
        """Return the URL, whether or not `base_url` ends in /v1.

        Anthropic's clients leave /v1 out of an address, and people often put it in.
        """
        return f"{base_url.removesuffix('/v1')}/v1{self.route}"

    def headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01", **({"x-api-key": key} if key else {})}

    def passed_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return self._validator.headers(headers, _HEADERS)

    def variables(self, gateway_url: str, token: str) -> dict[str, str]:
        return {"ANTHROPIC_BASE_URL": gateway_url, "ANTHROPIC_API_KEY": token}

    def validate(self, body: Json) -> ProviderRequest:
        sent = self._validator.fields(
            body, forwarded=_FORWARDED, dropped=_DROPPED, only_as=_ONLY_AS
        )
        long_cache = any(mark.get("ttl") == "1h" for mark in _cache_marks(sent))
        shorten_caching(sent)
        for tool in objects(sent.get("tools"), "tools"):
            self._validator.kind(tool, {"custom"}, "tool", "custom")
            shorten_caching(tool)
        for edit in _edits(sent):
            self._validator.kind(edit, _EDITS, "context_management edit")
        # The agent decides whether to think, since its history must agree with that.
        thinks = options(sent, "thinking").get("type") != "disabled"
        if thinks and (effort := self._model.reasoning_effort):
            sent["output_config"] = {**options(sent, "output_config"), "effort": effort}
        self._images(sent.get("system"), {"text"})
        segments = map(self._segment, objects(sent.get("messages"), "messages", at_least_one=True))
        return ProviderRequest(
            sent,
            (PromptSegment.before("messages", sent), *segments),
            own_cap(body, "max_tokens"),
            long_cache=long_cache,
        )

    def capped(self, request: ProviderRequest, output_cap: int) -> Json:
        """Set the output cap, and lower or turn off thinking to stay below it.

        A thinking budget must lie below the cap, which the gateway may have lowered.
        """
        body = {**request.body, "max_tokens": output_cap}
        if request.long_cache:
            body = copy.deepcopy(body)
            for mark in _cache_marks(body):
                mark["ttl"] = "1h"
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

    def response_parser(self) -> "AnthropicResponseParser":
        return AnthropicResponseParser()

    def assemble(self, events: Iterable[Json]) -> Json:
        return whole_message(events)

    def failure_event(self, failure: CallFailed) -> bytes:
        body = failure.body()
        if failure.status >= 500:  # Claude Code carries on only after a type that it knows
            body["error"]["type"] = "api_error"
        return event(body)

    def build_request(self, prompt: Prompt) -> Json:
        body: Json = {"messages": [{"role": "user", "content": prompt.user}]}
        if prompt.system:
            mark = {"type": "ephemeral"}
            body["system"] = [{"type": "text", "text": prompt.system, "cache_control": mark}]
        if self._model.reasoning_effort:
            body["thinking"] = {"type": "adaptive"}
        return body

    def parse_completion(self, prompt: Prompt, body: str) -> Completion:
        message = json.loads(body)
        if (refusal := _refusal(message)) is not None:
            raise ContentFiltered(refusal)
        cut = message["stop_reason"] in ("max_tokens", "model_context_window_exceeded")
        return Completion(text_of(message["content"]), truncated=cut)

    def agent_model(self, client_options: AgentClientOptions) -> "Model[Any]":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
        from pydantic_ai.providers.anthropic import AnthropicProvider

        sdk = AsyncAnthropic(
            api_key=client_options.token,
            base_url=client_options.gateway_url,
            http_client=client_options.http_client,
            timeout=None,
            max_retries=0,
            open_telemetry=False,
        )
        settings = AnthropicModelSettings(
            max_tokens=client_options.max_output_tokens,
            anthropic_cache_instructions=True,
            anthropic_cache_messages=True,
        )
        if self._model.reasoning_effort:  # the gateway sets it on requests that think
            settings["anthropic_thinking"] = {"type": "adaptive"}
        provider = AnthropicProvider(anthropic_client=sdk)
        return AnthropicModel(known_name(self._model), provider=provider, settings=settings)

    @staticmethod
    def stub_reply(text: str, call: tuple[str, Json] | None, prompt_tokens: int) -> StubReply:
        block: Json
        if call:
            block = {"type": "tool_use", "id": STUB_CALL_ID, "name": call[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
        head = {"id": STUB_NAME, "type": "message", "role": "assistant", "model": STUB_NAME}
        usage = {"input_tokens": prompt_tokens, "output_tokens": 1}
        stop = {"stop_reason": "tool_use" if call else "end_turn"}
        return StubReply.stream(
            {"type": "message_start", "message": {**head, "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        )

    def _segment(self, message: Json) -> PromptSegment:
        content = message.get("content")
        images = self._images(content, _BLOCKS)
        sealed = isinstance(content, list) and any(b.get("type") in _SEALED for b in content)
        return PromptSegment.of(message, images, sealed=sealed)

    def _images(self, content: Any, known: set[str]) -> list[str]:
        """Check each block, and return the data of those that are images."""
        images = []
        for block in [] if isinstance(content, str) else objects(content, "content"):
            shorten_caching(block)
            if block.get("type") == "document" and "document" not in self._model.allow_fields:
                _turn_into_text(block)
            match self._validator.kind(block, known, "content"), block.get("source"):
                case "tool_result", _:
                    images += self._images(block.get("content"), _RESULT_BLOCKS)
                case "image", {"type": "base64", "data": str(data)}:
                    images.append(data)
                case "image", _:
                    raise BadRequest("the gateway forwards only inline (base64) images")
        return images


class AnthropicResponseParser:
    """The `ResponseParser` for Messages."""

    def __init__(self) -> None:
        self.usage: Usage | None = None
        self.usage_so_far: Usage | None = None
        self.begun = False
        self.ending = Ending()
        self.complete = False
        self._counts: Json = {}

    def take_body(self, body: str) -> bool:
        message = parse_object(body) or {}
        self.usage = _usage(message.get("usage"))
        self.begun = bool(message.get("content"))
        self._note_end(message, message.get("usage"))
        blocks = message.get("content")
        self.ending.has_content = isinstance(blocks, list) and any(map(_is_content, blocks))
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
                self.usage_so_far = _usage({**counts, "output_tokens": 0})
                self._note_end({}, counts)
            case {"type": "message_delta", "delta": dict(delta)} as update:
                # The counts are cumulative, and one that is absent or null has not changed.
                if isinstance(newer := update.get("usage"), dict):
                    self._counts |= {name: n for name, n in newer.items() if n is not None}
                self.usage_so_far = _usage(self._counts) or self.usage_so_far
                self._note_end(delta, self._counts)
                self.begun = True
                self.complete = self.complete or bool(delta.get("stop_reason"))
                if self.complete:
                    self.usage = _usage(self._counts)
            case {"type": "error"} | {"error": dict() | str()}:
                self.complete = False
                return False
            case {"type": "content_block_start", "content_block": {"type": "text", "text": ""}}:
                pass
            case {"type": kind} as other if kind not in ("message_start", "ping"):
                self.begun = True
                self.ending.has_content |= _is_content(
                    other.get("content_block", other.get("delta"))
                )
        return True

    def _note_end(self, message: Json, counts: Any) -> None:
        if reason := message.get("stop_reason"):
            self.ending.is_cut, self.ending.refusal = reason == "max_tokens", _refusal(message)
        match counts:
            case {"cache_creation": {"ephemeral_1h_input_tokens": int()} as parts}:
                short = count(parts, "ephemeral_5m_input_tokens")
                if short or count(parts, "ephemeral_1h_input_tokens"):
                    written = count(counts, "cache_creation_input_tokens")
                    self.ending.long_cache_writes = max(written - short, 0)


def _is_content(block: Any) -> bool:
    return isinstance(block, dict) and bool(block.get("text") or block.get("type") == "tool_use")


def _refusal(message: Json) -> str | None:
    """Return the category and explanation of a refusal, or None if the message is none."""
    if message.get("stop_reason") != "refusal":
        return None
    details = message.get("stop_details")
    details = details if isinstance(details, dict) else {}
    category = details.get("category") and f"category {details['category']}"
    return ": ".join(str(part) for part in (category, details.get("explanation")) if part)


def _cache_marks(holder: Any) -> Iterator[Json]:
    """Yield the cache marks of a request, or of a part of one."""
    if isinstance(holder, dict):
        if isinstance(mark := holder.get("cache_control"), dict):
            yield mark
        for name in ("tools", "system", "messages", "content"):
            for part in holder[name] if isinstance(holder.get(name), list) else ():
                yield from _cache_marks(part)


def _turn_into_text(document: Json) -> None:
    """Replace an inline document by its text, or a PDF by a note. Any other stays as it is."""
    match document.get("source"):
        case {"type": "text", "data": str(text)}:
            pass
        case {"type": "base64"}:
            text = _INSTEAD_OF_A_PDF
            warn("a PDF was left out of a prompt, since its tokens cannot be bounded")
        case _:
            return
    for name in set(document) - {"cache_control"}:
        del document[name]
    document |= {"type": "text", "text": text}


def _edits(body: Json) -> list[Json]:
    return objects(options(body, "context_management").get("edits"), "context_management.edits")


def _usage(reported: Any) -> Usage | None:
    """Return the reported usage, or None unless its counts are credible.

    The top-level counts leave out the passes that compact the context, so those are added.
    """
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
