"""This module puts a stream's events together, for a caller that asked for a whole reply.

Each function takes the events of a stream that its dialect's parser found complete.
"""

from collections.abc import Iterable
from io import StringIO
from typing import Any

from orchestrator.gateway.json_body import Json, parse_object

# Chat servers send these in pieces. Any other text, such as a role or an id, they may repeat.
_CHAT_PIECES = {
    *("content", "refusal", "reasoning", "reasoning_content", "arguments", "input"),
    *("text", "summary"),
}
_MESSAGE_PIECES = {"text_delta": "text", "thinking_delta": "thinking"}


def whole_chat(events: Iterable[Json]) -> Json:
    """Return the chat completion that these chunks make up."""
    reply: Json = {}
    choice: Json = {"index": 0, "finish_reason": "stop"}
    message: Json = {"role": "assistant", "content": None}
    calls: list[Json] = []
    details: list[Json] = []
    for chunk in events:
        reply |= {name: value for name, value in chunk.items() if value or name not in reply}
        for part in _objects(chunk.get("choices"))[:1]:
            delta = part.pop("delta", None) or part.pop("message", None)
            delta = delta if isinstance(delta, dict) else {}
            for piece in _objects(delta.pop("tool_calls", None)):
                _extend(_call_of(piece, calls), piece)
            for piece in _objects(delta.pop("reasoning_details", None)):
                _extend(_detail_of(piece, details), piece)
            _extend(message, delta)
            _extend(choice, part)
    if calls:
        message["tool_calls"] = [_finished_call(call) for call in calls]
    if details:
        message["reasoning_details"] = details
    choices = [_joined({**choice, "message": message})]
    return {**reply, "object": "chat.completion", "choices": choices}


def whole_message(events: Iterable[Json]) -> Json:
    """Return the message of Anthropic's API that these events make up."""
    message: Json = {}
    usage: Json = {}
    blocks: dict[int, Json] = {}
    for event in events:
        match event:
            case {"type": "message_start", "message": dict(opening)}:
                message = opening
                usage = {**_object(opening.get("usage")), "output_tokens": None}  # a placeholder
            case {"type": "content_block_start", "index": int(index), "content_block": dict(block)}:
                blocks[index] = block
            case {"type": "content_block_delta", "index": int(index), "delta": dict(delta)}:
                _extend_block(blocks.setdefault(index, {"type": "text"}), delta)
            case {"type": "message_delta", "delta": dict(delta)}:
                for whole, newer in (message, delta), (usage, _object(event.get("usage"))):
                    whole |= {name: value for name, value in newer.items() if value is not None}
                if "context_management" in event:
                    message["context_management"] = event["context_management"]
    content = _joined(list(blocks.values()))
    for block in content:
        if arguments := block.pop("partial_json", None):
            block["input"] = parse_object(arguments) or {}  # the cap may have cut it
    return {**message, "content": content, "usage": usage}


def whole_response(events: Iterable[Json]) -> Json:
    """Return the response of OpenAI's Responses API that ends these events."""
    response: Json = {}
    items: list[Json] = []
    for event in events:
        match event:
            case {"type": "response.output_item.done", "item": dict(item)}:
                items.append(item)
            case {"type": "response.completed" | "response.incomplete", "response": dict(last)}:
                response = {"status": event["type"].removeprefix("response."), **last}
    return {**response, "output": response.get("output") or items}  # some do not repeat them


def _call_of(piece: Json, calls: list[Json]) -> Json:
    """Return the tool call that a piece continues, or else a new one.

    Some servers number no call, or give every call the same number.
    """
    index, id = piece.get("index"), piece.get("id")
    call = next((call for call in reversed(calls) if index in (None, call.get("index"))), None)
    if call is None or (id and call.get("id") not in (None, "", id)) or _starts_over(call, piece):
        calls.append(call := {})
    return call


def _starts_over(call: Json, piece: Json) -> bool:
    """Return whether a piece brings a name and arguments, though the call's are complete."""
    earlier, later = _object(call.get("function")), _object(piece.get("function"))
    if not (earlier.get("name") and later.get("name") and later.get("arguments")):
        return False
    arguments = _joined(earlier.get("arguments"))
    return parse_object(arguments) is not None if isinstance(arguments, str) else bool(arguments)


def _finished_call(call: Json) -> Json:
    if isinstance(function := call.get("function"), dict):
        function.setdefault("arguments", "")
    return {"type": "function", **{name: call[name] for name in call if name != "index"}}


def _detail_of(piece: Json, details: list[Json]) -> Json:
    """Return the part of OpenRouter's reasoning that a piece continues, or else a new one."""
    same = details and all(details[-1].get(name) == piece.get(name) for name in ("type", "index"))
    if not same or "data" in piece:
        details.append({})
    return details[-1]


def _extend(whole: Json, piece: Json) -> None:
    for name, value in piece.items():
        if isinstance(value, str) and name in _CHAT_PIECES:
            _append(whole, name, value)
        elif isinstance(value, dict) and isinstance(whole.setdefault(name, {}), dict):
            _extend(whole[name], value)
        elif isinstance(value, list) and isinstance(whole.get(name), list):
            whole[name] += value
        elif value or (value is not None and whole.get(name) is None):
            whole[name] = value


def _extend_block(block: Json, delta: Json) -> None:
    kind = str(delta.pop("type", ""))
    name = "partial_json" if kind == "input_json_delta" else _MESSAGE_PIECES.get(kind)
    if name:
        _append(block, name, str(delta.get(name) or ""))
    elif kind == "citations_delta":
        block["citations"] = [*_objects(block.get("citations")), delta.get("citation")]
    else:
        block |= delta


def _append(whole: Json, name: str, text: str) -> None:
    """Add to a text in a buffer, since a reply may come in 100,000 pieces."""
    if not isinstance(start := whole.get(name), StringIO):
        whole[name] = StringIO(newline="")
        whole[name].write(start if isinstance(start, str) else "")
    whole[name].write(text)


def _joined(value: Any) -> Any:
    """Return a value with each buffer in it replaced by its text."""
    if isinstance(value, dict):
        return {name: _joined(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_joined(each) for each in value]
    return value.getvalue() if isinstance(value, StringIO) else value


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
