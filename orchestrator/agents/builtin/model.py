"""This module lets the built-in Worker call its model through the gateway, with pydantic-ai."""

import json
import threading
from collections.abc import Sequence

import httpx2
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.exceptions import ModelAPIError, ModelContextWindowExceededError
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from orchestrator.agents.base import AgentFault
from orchestrator.agents.builtin.tools import TOOLS, ToolCall
from orchestrator.gateway import ContextOverflow, Upstream
from orchestrator.gateway.dialects.base import AgentClientOptions
from orchestrator.gateway.dialects.chat_quirks import in_standard_form
from orchestrator.gateway.json_body import Json
from orchestrator.text import clip

_HEADERS = {"host", "accept", "content-type", "content-length", "anthropic-version"}
# A dialect imports its SDK on first use, and threads that import at once can see half a module.
_IMPORT_LOCK = threading.Lock()


def _definition(name: str, tool: type[ToolCall]) -> ToolDefinition:
    """Describe a tool to the model, from the tool's docstring and fields."""
    schema = tool.model_json_schema()
    description = " ".join(schema.pop("description").split())
    return ToolDefinition(
        name=name, description=description, parameters_json_schema=schema, strict=False
    )


DEFINITIONS = [_definition(name, tool) for name, tool in TOOLS.items()]


class _StandardRepliesTransport(httpx2.AsyncHTTPTransport):
    """Puts a chat server's reply in standard form, before the SDK can refuse it."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = await super().handle_async_request(request)
        if not (response.is_success and request.url.path.endswith("/chat/completions")):
            return response
        reply = in_standard_form(json.loads(await response.aread()))
        headers = {"content-type": "application/json"}
        return httpx2.Response(200, headers=headers, content=json.dumps(reply))


class ModelClient:
    """Sends a conversation and the tools' definitions to the gateway, in the model's dialect.

    Create it in a thread, since it imports the vendor's SDK, which is slow.
    """

    def __init__(self, upstream: Upstream, port: int, token: str, stable: str) -> None:
        self._token = token
        transport = _StandardRepliesTransport(
            trust_env=False,
            verify=False,  # plain HTTP on loopback; loading certificates is slow
            limits=httpx2.Limits(max_keepalive_connections=0),  # idle ones expire during a command
        )
        self._http = httpx2.AsyncClient(
            transport=transport,
            trust_env=False,
            timeout=None,  # a call may queue in the gateway for long; the trial has a time limit
            event_hooks={"request": [self._set_headers]},
        )
        options = AgentClientOptions(
            gateway_url=f"http://127.0.0.1:{port}",
            token=token,
            http_client=self._http,
            provider_url=upstream.base_url,
            max_output_tokens=upstream.max_output_tokens,
            stable_prompt=stable,
        )
        with _IMPORT_LOCK:
            self._model = upstream.dialect.agent_model(options)
        self._streams = upstream.dialect.agent_streams

    async def aclose(self) -> None:
        await self._http.aclose()

    async def reply_to(
        self, messages: Sequence[ModelMessage], tool_choice: Json | None = None
    ) -> ModelResponse:
        """Return the model's next reply, or raise ContextOverflow or AgentFault."""
        settings = ModelSettings(extra_body={"tool_choice": tool_choice}) if tool_choice else None
        try:
            return await self._request(messages, settings)
        except ModelAPIError as error:
            overflowed = isinstance(error, ModelContextWindowExceededError)
            if overflowed or ContextOverflow.code in str(error.body):
                raise ContextOverflow("the conversation does not fit the model's context") from None
            detail = str(error).replace("`OpenAIResponsesModel`", "`model.api: openai-responses`")
            raise AgentFault(clip(f"the model call failed: {detail}", 600)) from None
        except Exception as error:  # the SDKs raise anything on a reply of an unforeseen shape
            raise AgentFault(clip(f"the model's reply could not be read: {error!r}", 600)) from None

    async def _request(
        self, messages: Sequence[ModelMessage], settings: ModelSettings | None
    ) -> ModelResponse:
        tools = ModelRequestParameters(function_tools=DEFINITIONS)
        if not self._streams:
            return await model_request(
                self._model,
                messages,
                model_settings=settings,
                model_request_parameters=tools,
                instrument=False,
            )
        async with model_request_stream(
            self._model,
            messages,
            model_settings=settings,
            model_request_parameters=tools,
            instrument=False,
        ) as stream:
            async for _ in stream:
                pass
            return stream.get()

    async def _set_headers(self, request: httpx2.Request) -> None:
        """Drop all but the known headers, and add the grant's token.

        The SDKs add headers from the run process's environment, and no argument stops them.
        """
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        request.headers["authorization"] = f"Bearer {self._token}"
