"""This module makes the local server keep to a request's `tool_choice`."""

import json

from orchestrator.config.model import ModelConfig
from orchestrator.gateway.dialects.base import ProviderRequest
from orchestrator.gateway.dialects.openai_chat import OpenAIChatDialect
from orchestrator.gateway.json_body import Json


class LocalDialect(OpenAIChatDialect):
    """Chat Completions for llama.cpp's server, which can require a call but not choose its tool.

    `adds_tools` says that the model's template has no tools, so that `tools.jinja` comes before it.
    Such a model gets the opening of a required call written for it: the tag, any chosen tool, and
    as much of its `arguments` as the choice gives.
    """

    def __init__(self, model: ModelConfig, adds_tools: bool) -> None:
        super().__init__(model)
        self._adds_tools = adds_tools

    def capped(self, request: ProviderRequest, output_cap: int) -> Json:
        body = super().capped(request, output_cap)
        opening = "<tool_call>"
        match body.get("tool_choice"):
            case {"function": {"name": str(name)} as function}:
                body["tool_choice"] = "required"
                opening += f'[{{"name": {json.dumps(name)}, "arguments":'
                opening += f" {function.get('arguments', '')}".rstrip()
        if self._adds_tools and body.get("tools"):
            # Such a model lists call after call, and guesses what the earlier ones returned.
            body.setdefault("parallel_tool_calls", False)
            # The grammar allows prose before a required call, and such a model never ends it.
            if body.get("tool_choice") == "required":
                body["messages"] = [*body["messages"], {"role": "assistant", "content": opening}]
        return body
