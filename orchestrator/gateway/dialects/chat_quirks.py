"""This module reads the replies of chat servers that depart from OpenAI's form."""

import json
import secrets
from typing import Any

from orchestrator.gateway.json_body import Json

MALFORMED_CALL = "malformed_function_call"
_CUT_OFF = ("max_tokens", "model_length", "max_output_tokens")
_FILTERED = ("content_filter", "safety", "recitation", "prohibited_content", "sensitive")


def finish_reason_of(choice: Json) -> str:
    """Return why a reply ended, in OpenAI's word if it has one."""
    reason = str(choice.get("finish_reason") or "stop").lower()
    if reason.endswith(MALFORMED_CALL):  # Gemini puts `function_call_filter: ` before it
        return MALFORMED_CALL
    if reason.startswith(_FILTERED):
        return "content_filter"
    return "length" if reason in _CUT_OFF else reason


def in_standard_form(reply: Json) -> Json:
    """Return a whole reply with its finish reason and tool calls as OpenAI would send them."""
    choice = reply["choices"][0]
    message = {**(choice.get("message") or {}), "role": "assistant"}
    calls = message.pop("tool_calls", None) or message.get("function_call") or []
    message.pop("function_call", None)
    ids: set[str] = set()
    if calls:
        listed = calls if isinstance(calls, list) else [calls]
        message["tool_calls"] = [_standard_call(call, ids) for call in listed]
    choice = {**choice, "index": 0, "message": message, "finish_reason": finish_reason_of(choice)}
    labels = {name: str(reply.get(name) or "") for name in ("id", "model")}
    return {**reply, **labels, "object": "chat.completion", "choices": [choice]}


def _standard_call(given: Any, ids: set[str]) -> Json:
    """Return a call with an id of its own. What it lacks besides is left for the tool to refuse."""
    call = given if isinstance(given, dict) else {}
    function = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = function.get("arguments", function.get("parameters"))
    if not isinstance(arguments, str):
        arguments = json.dumps({} if arguments is None else arguments)
    id = str(call.get("id") or "")
    if not id or id in ids:
        id = secrets.token_hex(5)[:9]  # Mistral's templates take only nine letters or digits
    ids.add(id)
    signature = {"extra_content": call["extra_content"]} if "extra_content" in call else {}
    function = {"name": str(function.get("name") or "unnamed"), "arguments": arguments}
    return {"id": id, "type": "function", "function": function, **signature}
