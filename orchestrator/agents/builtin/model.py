"""A model as pydantic-ai speaks to it, in the gateway's dialect and on the gateway's port."""

import gc
import hashlib
from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2
from anthropic import AsyncAnthropic
from openai import AsyncOpenAI
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.exceptions import ModelAPIError, ModelContextWindowExceededError
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.models.openai import OpenAIResponsesModelSettings as ResponsesSettings
from pydantic_ai.models.openrouter import OpenRouterModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.deepseek import DeepSeekProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.providers.openrouter import OpenRouterProvider
from pydantic_ai.tools import ToolDefinition

from orchestrator.agents.builtin.tools import TOOLS, ToolCall
from orchestrator.agents.session import AgentFault
from orchestrator.gateway import ContextOverflow, Upstream
from orchestrator.text import clip

_HEADERS = {"host", "accept", "content-type", "content-length", "anthropic-version"}


def _definition(name: str, tool: type[ToolCall]) -> ToolDefinition:
    schema = tool.model_json_schema()
    description = " ".join(schema.pop("description").split())
    return ToolDefinition(
        name=name, description=description, parameters_json_schema=schema, strict=False
    )


DEFINITIONS = [_definition(name, tool) for name, tool in TOOLS.items()]


@cache
def _hide_imports_from_the_collector() -> None:
    """Walking the SDKs' classes would hold up the event loop, and with it the judge's clock."""
    gc.freeze()


class ModelClient:
    """Make it in a thread, since the SDKs import much of themselves on first use."""

    def __init__(self, upstream: Upstream, port: int, token: str, stable: str) -> None:
        self._url = f"http://127.0.0.1:{port}"
        self._token = token
        self._http = httpx2.AsyncClient(
            trust_env=False,
            verify=False,  # plain HTTP on loopback; loading certificates is slow
            timeout=None,  # a call may queue in the gateway for long; the trial has a time limit
            limits=httpx2.Limits(max_keepalive_connections=0),  # or a command outlasts them
            event_hooks={"request": [self._set_headers]},
        )
        self._model: Model[Any]
        match upstream.config.api:
            case "anthropic":
                self._model = self._anthropic(upstream)
            case "openai-responses":
                self._model = self._responses(upstream, stable)
            case _:
                self._model = self._chat(upstream)
        # Chat servers differ most in how they stream tool calls and usage, and none needs to.
        self._streams = not isinstance(self._model, OpenAIChatModel)
        _hide_imports_from_the_collector()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def reply_to(self, messages: Sequence[ModelMessage]) -> ModelResponse:
        try:
            return await self._request(messages)
        except ModelAPIError as error:
            overflowed = isinstance(error, ModelContextWindowExceededError)
            if overflowed or ContextOverflow.code in str(error.body):
                raise ContextOverflow("the conversation does not fit the model's context") from None
            said = str(error).replace("`OpenAIResponsesModel`", "`model.api: openai-responses`")
            raise AgentFault(clip(f"the model call failed: {said}", 600)) from None
        except Exception as error:  # the SDKs raise anything on a reply of an unforeseen shape
            raise AgentFault(clip(f"the model's reply could not be read: {error!r}", 600)) from None

    async def _request(self, messages: Sequence[ModelMessage]) -> ModelResponse:
        tools = ModelRequestParameters(function_tools=DEFINITIONS)
        if not self._streams:
            return await model_request(
                self._model, messages, model_request_parameters=tools, instrument=False
            )
        async with model_request_stream(
            self._model, messages, model_request_parameters=tools, instrument=False
        ) as stream:
            async for _ in stream:
                pass
            return stream.get()

    async def _set_headers(self, request: httpx2.Request) -> None:
        """The SDKs add headers from the daemon's variables, and no argument stops them."""
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        request.headers["authorization"] = f"Bearer {self._token}"

    def _anthropic(self, upstream: Upstream) -> AnthropicModel:
        sdk = AsyncAnthropic(
            api_key=self._token,
            base_url=self._url,
            http_client=self._http,
            timeout=None,
            max_retries=0,
            open_telemetry=False,
        )
        settings = AnthropicModelSettings(
            max_tokens=upstream.max_output_tokens,
            anthropic_cache_instructions=True,
            anthropic_cache_messages=True,
        )
        if upstream.config.reasoning_effort:  # the gateway sets it on requests that think
            settings["anthropic_thinking"] = {"type": "adaptive"}
        provider = AnthropicProvider(anthropic_client=sdk)
        return AnthropicModel(upstream.config.name, provider=provider, settings=settings)

    def _responses(self, upstream: Upstream, stable: str) -> OpenAIResponsesModel:
        settings = ResponsesSettings(
            cache=True,
            openai_store=False,
            openai_prompt_cache_key=hashlib.sha256(stable.encode()).hexdigest()[:32],
        )
        provider = OpenAIProvider(openai_client=self._openai())
        return OpenAIResponsesModel(upstream.config.name, provider=provider, settings=settings)

    def _chat(self, upstream: Upstream) -> OpenAIChatModel:
        """The provider decides how the model's reasoning is sent back to it."""
        name, sdk = upstream.config.name, self._openai()
        match urlsplit(upstream.base_url).hostname:
            case "api.openai.com":
                return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=sdk))
            case "api.deepseek.com":
                return OpenAIChatModel(name, provider=DeepSeekProvider(openai_client=sdk))
            case "openrouter.ai" if "/" in name:
                provider = OpenRouterProvider(openai_client=sdk)
                return OpenRouterModel(name, provider=provider, settings={"cache": True})
        return OpenAIChatModel(name, provider=OpenAICompatibleProvider("sla", openai_client=sdk))

    def _openai(self) -> AsyncOpenAI:
        return AsyncOpenAI(
            api_key=self._token,
            base_url=f"{self._url}/v1",
            http_client=self._http,
            timeout=None,
            max_retries=0,
        )
