"""This module makes a model call tools although its own chat template has no place for them."""

from orchestrator.gateway.dialects.base import ProviderRequest
from orchestrator.gateway.dialects.openai_chat import OpenAIChatDialect
from orchestrator.gateway.json_body import Json

_CALL_OPENING = "<tool_call>"


class AddedToolsDialect(OpenAIChatDialect):
    """Speaks to a server whose template starts with `tools.jinja`."""

    def capped(self, request: ProviderRequest, output_cap: int) -> Json:
        body = super().capped(request, output_cap)
        if body.get("tools"):
            # Such a model lists call after call, and guesses what the earlier ones returned.
            body.setdefault("parallel_tool_calls", False)
            # Even a required call may follow prose, which such a model never ends.
            if body.get("tool_choice") == "required":
                opening = {"role": "assistant", "content": _CALL_OPENING}
                body["messages"] = [*body["messages"], opening]
        return body
