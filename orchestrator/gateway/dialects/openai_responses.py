"""This module speaks OpenAI's Responses API, which Codex uses."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from orchestrator.config.model import ModelConfig
from orchestrator.gateway.dialects.assembly import whole_response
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
from orchestrator.gateway.dialects.openai_chat import openai_client
from orchestrator.gateway.dialects.validation import (
    RequestValidator,
    inline_image,
    objects,
    options,
    own_cap,
    shorten_caching,
)
from orchestrator.gateway.endpoints import is_azure, is_bedrock
from orchestrator.gateway.errors import CallFailed, ContentFiltered
from orchestrator.gateway.json_body import Json, count, event, is_count, parse_object, text_of
from orchestrator.gateway.model_data import has_known_family, known_name
from orchestrator.gateway.token_bound import PromptSegment
from orchestrator.usage import Usage

if TYPE_CHECKING:
    from pydantic_ai.models import Model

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
_EVENTS_WITHOUT_CONTENT = (
    *("response.created", "response.queued", "response.in_progress"),
    *("response.content_part.added", "keepalive", "ping"),
)


class OpenAIResponsesDialect:
    """The `Dialect` for `api: openai-responses`."""

    default_base_url = "https://api.openai.com/v1"
    default_key_env = "OPENAI_API_KEY"
    route = "/responses"
    counting_route = "/responses/input_tokens"
    agent_streams = True
    takes_cache_key = True
    keep_alive = b": waiting\n\n"

    def __init__(self, model: ModelConfig) -> None:
        self.stream_fields: Mapping[str, Any] = {"stream": True}
        self._model = model
        self._refused: set[str] = set()  # fields that the provider has said it does not take
        self._validator = RequestValidator(model)

    def url(self, base_url: str) -> str:
        return base_url + self.route

    def headers(self, key: str | None) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def passed_headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return self._validator.headers(headers, _HEADERS)

    def variables(self, gateway_url: str, token: str) -> dict[str, str]:
        return {"OPENAI_BASE_URL": f"{gateway_url}/v1", "OPENAI_API_KEY": token}

    def validate(self, body: Json) -> ProviderRequest:
        sent = self._validator.fields(
            body, forwarded=_FORWARDED, dropped=_DROPPED, only_as=_ONLY_AS
        )
        sent.setdefault("store", False)  # the provider's default is to store
        self._check_tools(sent.get("tools"))
        reasoning = options(sent, "reasoning")
        self._validator.names(reasoning, _REASONING_FIELDS, "reasoning field")
        self._validator.defaults(reasoning, {"mode": "standard"})  # others make several passes
        if self._model.reasoning_effort:
            sent["reasoning"] = {**reasoning, "effort": self._model.reasoning_effort}
        items = sent.get("input")
        if isinstance(items, str):
            items = [{"role": "user", "content": items}]
        segments = map(self._segment, objects(items, "input", at_least_one=True))
        cap = own_cap(body, "max_output_tokens")
        return ProviderRequest(sent, (PromptSegment.before("input", sent), *segments), cap)

    def capped(self, request: ProviderRequest, output_cap: int) -> Json:
        kept = {name: value for name, value in request.body.items() if name not in self._refused}
        return {**kept, "max_output_tokens": output_cap}

    def adapt(self, sent: Json, error: str) -> bool:
        # The name of a deployment did not show that its model does not reason.
        if "include" in sent and "Encrypted content is not supported" in error:
            self._refused.add("include")
            return True
        return False

    def response_parser(self) -> "OpenAIResponsesParser":
        return OpenAIResponsesParser()

    def assemble(self, events: Iterable[Json]) -> Json:
        return whole_response(events)

    def failure_event(self, failure: CallFailed) -> bytes:
        # Codex reads the error inside the response, and OpenAI's SDK the one beside it.
        error = failure.body()["error"]
        response = {"status": "failed", "error": error}
        return event({"type": "response.failed", "response": response, "error": error})

    def build_request(self, prompt: Prompt) -> Json:
        messages = [{"role": "user", "content": prompt.user}]
        marked, cache_fields = cached_opening(self._model, "input_text", prompt.system)
        if marked:  # `instructions` cannot carry a mark
            return {"input": [{"role": "system", "content": marked}, *messages], **cache_fields}
        return {"instructions": prompt.system or None, "input": messages}

    def parse_completion(self, prompt: Prompt, body: str) -> Completion:
        response = json.loads(body)
        if (refusal := _ending(response).refusal) is not None:
            raise ContentFiltered(refusal)
        texts = [
            text_of(item.get("content"))
            for item in response["output"]
            if isinstance(item, dict)
            and item.get("type") == "message"
            and item.get("phase") != "commentary"
        ]
        return Completion("".join(texts), truncated=response.get("status") == "incomplete")

    def agent_model(self, client_options: AgentClientOptions) -> "Model[Any]":
        from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
        from pydantic_ai.profiles.openai import OpenAIModelProfile
        from pydantic_ai.providers.openai import OpenAIProvider

        cache_key = hashlib.sha256(client_options.stable_prompt.encode()).hexdigest()[:32]
        settings = OpenAIResponsesModelSettings(
            cache=True,
            openai_store=False,
            openai_prompt_cache_key=cache_key,
        )
        provider = OpenAIProvider(openai_client=openai_client(client_options))
        model, profile = self._model, OpenAIModelProfile()
        may_reason = model.reasoning_effort or is_azure(client_options.provider_url)
        if may_reason and not has_known_family(model):  # or its reasoning is lost between calls
            profile["openai_supports_encrypted_reasoning_content"] = True
        if is_bedrock(model):  # it numbers the calls of each reply from 0
            profile["tool_call_ids_are_response_scoped"] = True
        name = known_name(model)
        return OpenAIResponsesModel(name, provider=provider, profile=profile, settings=settings)

    @staticmethod
    def stub_reply(text: str, call: tuple[str, Json] | None, prompt_tokens: int) -> StubReply:
        item: Json
        if call:
            item = {"type": "function_call", "id": "fc_1", "call_id": STUB_CALL_ID, "name": call[0]}
            item["arguments"] = json.dumps(call[1])
            begun, deltas = item, []
        else:
            begun = {"type": "message", "id": "msg_1", "role": "assistant", "content": []}
            item = {**begun, "content": [{"type": "output_text", "text": text, "annotations": []}]}
            deltas = [{"type": "response.output_text.delta", "item_id": "msg_1", "delta": text}]
        head = {"id": STUB_NAME, "created_at": 0, "model": STUB_NAME, "output": []}
        usage = {
            "input_tokens": prompt_tokens,
            "output_tokens": 1,
            "total_tokens": prompt_tokens + 1,
        }
        end = {**head, "status": "completed", "output": [item], "usage": usage}
        return StubReply.stream(
            {"type": "response.created", "response": head},
            {"type": "response.output_item.added", "output_index": 0, "item": begun},
            *deltas,
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": end},
        )

    def _check_tools(self, tools: Any, known: set[str] = _TOOLS) -> None:
        for tool in objects(tools, "tools"):
            kind = self._validator.kind(tool, known, "tool")
            if kind == "namespace":
                self._check_tools(tool.get("tools"), known - {"namespace"})
            elif kind == "tool_search":
                where = {"execution": tool.get("execution") or "server"}
                self._validator.defaults(where, {"execution": "client"})

    def _segment(self, item: Json) -> PromptSegment:
        # An item with neither a type nor a role stands for one that the provider has stored.
        untyped = "message" if "role" in item else "item_reference"
        self._validator.kind(item, _ITEMS, "input item", untyped)
        self._check_tools(item.get("tools"))
        images = []
        for name in ("content", "output"):
            if isinstance(item.get(name), str):
                continue
            for block in objects(item.get(name), name):
                shorten_caching(block)
                if self._validator.kind(block, _CONTENT, "content") == "input_image":
                    stored = block.get("file_id")
                    images.append(inline_image(None if stored else block.get("image_url")))
        return PromptSegment.of(item, images, sealed=bool(item.get("encrypted_content")))


class OpenAIResponsesParser:
    """The `ResponseParser` for Responses."""

    def __init__(self) -> None:
        self.usage: Usage | None = None
        self.usage_so_far: Usage | None = None  # this API counts only at the end
        self.begun = False
        self.ending = Ending()
        self.complete = False

    def take_body(self, body: str) -> bool:
        response = parse_object(body) or {}
        self.usage = _usage(response.get("usage"))
        self.begun = bool(response.get("output"))
        self.ending = _ending(response)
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
                had_content, self.ending = self.ending.has_content, _ending(response)
                self.ending.has_content |= had_content
                self.complete = kind != "response.failed" and not response.get("error")
                return self.complete
            case {"type": "error" | "response.failed"} | {"error": dict() | str()}:
                self.complete = False
                return False
            case {"type": "response.output_item.added", "item": {"type": "message", "content": []}}:
                pass
            case {"type": kind} if kind not in _EVENTS_WITHOUT_CONTENT:
                self.begun = True
                self.ending.has_content |= kind == "response.output_text.delta"
        return True


def _ending(response: Json) -> Ending:
    output, ending = response.get("output"), Ending()
    for item in output if isinstance(output, list) else ():
        match item:
            case {"type": "message", "content": [{"type": "refusal", "refusal": str(said)}]}:
                ending.refusal = said
            case {"type": "message"}:
                ending.has_content |= bool(text_of(item.get("content")))
            case {"type": str(kind)} if kind != "reasoning":
                ending.has_content = True
    match response:
        case {"incomplete_details": {"reason": "content_filter"}}:
            ending.refusal = ending.refusal or ""
        case {"incomplete_details": {"reason": "max_output_tokens"}}:
            ending.is_cut = True
    return ending


def _usage(reported: Any) -> Usage | None:
    """Return the reported usage, or None unless its counts are credible.

    Cache reads and writes are reported as parts of the input.
    """
    prompt = count(reported, "input_tokens")
    if not prompt or not is_count(reported.get("output_tokens")):
        return None
    details = reported.get("input_tokens_details")
    cached = min(count(details, "cached_tokens"), prompt)
    cache_write = min(count(details, "cache_write_tokens"), prompt - cached)
    return Usage(prompt - cached - cache_write, cached, cache_write, reported["output_tokens"])
