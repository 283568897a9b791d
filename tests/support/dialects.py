"""These classes let the scripted provider read a request and word a reply in each dialect."""

import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Completion:
    """A reply that has been counted, and cut at the request's cap."""

    id: int
    text: str
    tool_calls: list  # (id, name, arguments as text)
    truncated: bool
    usage: dict  # as on the wire; empty for none


def texts(content):
    """Return all text in a string, a block or a list of them, tool calls and results included."""
    if isinstance(content, str):
        return [content] if content else []
    if isinstance(content, list):
        return [text for block in content for text in texts(block)]
    if not isinstance(content, dict):
        return []
    if content.get("type") == "tool_use":
        return [json.dumps(content["input"])]
    holders = ("text", "content", "output", "tool_calls", "function", "arguments", "input")
    return texts([content.get(name) for name in holders])


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


class Chat:
    """OpenAI's Chat Completions API."""

    api = "openai-chat"
    counts = ("prompt_tokens", "completion_tokens")
    added_counts = ()

    def prompt(self, body):
        return body["messages"]

    def tool_results(self, body):
        return [message for message in body["messages"] if message.get("role") == "tool"]

    def tools(self, body):
        return [tool[tool["type"]] for tool in body.get("tools", [])]

    def whole(self, request, completion):
        """Return the body of a reply that is not streamed."""
        message = {"role": "assistant", "content": completion.text}
        if completion.tool_calls:
            message["tool_calls"] = self._calls(completion)
        choice = {"index": 0, "message": message, "finish_reason": self._finish(completion)}
        return self._envelope(request, "chat.completion", [choice], completion.usage)

    def events(self, request, completion):
        """Return the stream's events: those that carry the answer, and those that end it."""

        def chunk(delta=None, finish=None, usage=None):
            choices = [] if usage else [{"index": 0, "delta": delta, "finish_reason": finish}]
            return self._envelope(request, "chat.completion.chunk", choices, usage)

        first, second = halves(completion.text)
        answer = [chunk({"role": "assistant", "content": first}), chunk({"content": second})]
        if completion.tool_calls:
            answer.append(chunk({"tool_calls": self._calls(completion)}))
        end = [chunk({}, self._finish(completion))]
        if completion.usage and request.body.get("stream_options", {}).get("include_usage"):
            end.append(chunk(usage=completion.usage))
        return answer, [*end, "[DONE]"]

    def failed_events(self, request, error):
        """Return the events of a stream that opens, and fails before any of the answer."""
        opening = {"index": 0, "delta": {"role": "assistant", "content": ""}}
        return [self._envelope(request, "chat.completion.chunk", [opening], None), {"error": error}]

    def _calls(self, completion):
        return [
            {"index": i, "id": id, "type": "function", "function": {"name": name, "arguments": a}}
            for i, (id, name, a) in enumerate(completion.tool_calls)
        ]

    def _finish(self, completion):
        if completion.tool_calls:
            return "tool_calls"
        return "length" if completion.truncated else "stop"

    def _envelope(self, request, kind, choices, usage):
        head = {"id": "scripted", "object": kind, "created": 0, "model": request.body.get("model")}
        return {**head, "choices": choices, **({"usage": usage} if usage else {})}


class Responses:
    """OpenAI's Responses API."""

    api = "openai-responses"
    counts = ("input_tokens", "output_tokens")
    added_counts = ()

    def prompt(self, body):
        return [body.get("instructions"), body["input"]]

    def tool_results(self, body):
        return [item for item in self._items(body) if item.get("type", "").endswith("call_output")]

    def tools(self, body):
        offered = [tool for item in [body, *self._items(body)] for tool in item.get("tools", [])]
        return [inner for tool in offered for inner in tool.get("tools", [tool])]

    def whole(self, request, completion):
        custom = {t["name"] for t in self.tools(request.body) if t["type"] == "custom"}
        output = []
        if completion.text or not completion.tool_calls:
            part = {"type": "output_text", "text": completion.text, "annotations": []}
            message = {"type": "message", "id": f"msg_{completion.id}", "role": "assistant"}
            output.append({**message, "status": "completed", "content": [part]})
        for id, name, arguments in completion.tool_calls:
            call = {"id": f"fc_{id}", "call_id": id, "name": name, "status": "completed"}
            if name in custom:
                output.append({"type": "custom_tool_call", **call, "input": arguments})
            else:
                output.append({"type": "function_call", **call, "arguments": arguments})
        details = {
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        return {
            "id": f"resp_{completion.id}",
            "object": "response",
            "created_at": 0,
            "model": request.body.get("model"),
            "status": "incomplete" if completion.truncated else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if completion.truncated else None,
            "error": None,
            "output": output,
            "usage": {**details, **completion.usage} if completion.usage else None,
        }

    def events(self, request, completion):
        response = self.whole(request, completion)
        begun = {**response, "status": "in_progress", "output": [], "usage": None}
        answer = [{"type": "response.created", "response": begun}]
        for index, item in enumerate(response["output"]):
            answer += [{**event, "output_index": index} for event in self._item_events(item)]
        end = {"type": f"response.{response['status']}", "response": response}
        numbered = [{**event, "sequence_number": n} for n, event in enumerate([*answer, end])]
        return numbered[:-1], numbered[-1:]

    def failed_events(self, request, error):
        return [
            {"type": "response.created", "response": {"id": "failing"}},
            {"type": "response.in_progress", "response": {"id": "failing"}},
            {"type": "response.failed", "response": {"id": "failing", "error": error}},
        ]

    def _item_events(self, item):
        field, delta = {
            "message": ("content", "output_text"),
            "function_call": ("arguments", "function_call_arguments"),
            "custom_tool_call": ("input", "custom_tool_call_input"),
        }[item["type"]]
        place = {"item_id": item["id"], "content_index": 0}
        yield {"type": "response.output_item.added", "item": {**item, field: item[field][:0]}}
        if field == "content":
            part = {**item["content"][0], "text": ""}
            yield {"type": "response.content_part.added", **place, "part": part}
        for half in halves("".join(texts(item[field]))):
            yield {"type": f"response.{delta}.delta", **place, "delta": half}
        yield {"type": "response.output_item.done", "item": item}

    def _items(self, body):
        return [] if isinstance(body["input"], str) else body["input"]


class Messages:
    """Anthropic's Messages API."""

    api = "anthropic"
    counts = ("input_tokens", "output_tokens")
    added_counts = ("cache_read_input_tokens", "cache_creation_input_tokens")

    def prompt(self, body):
        return [body.get("system"), body["messages"]]

    def tool_results(self, body):
        contents = [m["content"] for m in body["messages"] if isinstance(m["content"], list)]
        return [block for blocks in contents for block in blocks if block["type"] == "tool_result"]

    def tools(self, body):
        return body.get("tools", [])

    def whole(self, request, completion):
        content = [
            {**block, "input": json.loads(text)} if "input" in block else {**block, "text": text}
            for block, text in self._blocks(completion)
        ]
        return {**self._head(request, completion), "content": content}

    def events(self, request, completion):
        head = self._head(request, completion)
        usage = {name: n for name, n in completion.usage.items() if name != "iterations"}
        begun = {**head, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
        answer = [{"type": "message_start", "message": begun}]
        for index, (block, text) in enumerate(self._blocks(completion)):
            kind, field = "text_delta", "text"
            if "input" in block:
                kind, field = "input_json_delta", "partial_json"
            answer.append({"type": "content_block_start", "index": index, "content_block": block})
            for half in halves(text):
                delta = {"type": kind, field: half}
                answer.append({"type": "content_block_delta", "index": index, "delta": delta})
            answer.append({"type": "content_block_stop", "index": index})
        late = {n: v for n, v in completion.usage.items() if n in ("output_tokens", "iterations")}
        stop = {"stop_reason": head["stop_reason"], "stop_sequence": None}
        end = [{"type": "message_delta", "delta": stop, "usage": late}, {"type": "message_stop"}]
        return answer, end

    def failed_events(self, request, error):
        usage = {"input_tokens": len(request.text) // 4, "output_tokens": 1}
        return [
            {"type": "message_start", "message": {"id": "failing", "content": [], "usage": usage}},
            {"type": "ping"},
            {"type": "error", "error": error},
        ]

    def _blocks(self, completion):
        """Yield each block while it is still empty, and the text that fills it."""
        if completion.text or not completion.tool_calls:
            yield {"type": "text", "text": ""}, completion.text
        for id, name, arguments in completion.tool_calls:
            yield {"type": "tool_use", "id": id, "name": name, "input": {}}, arguments

    def _head(self, request, completion):
        stop = "max_tokens" if completion.truncated else "end_turn"
        return {
            "id": f"msg_{completion.id}",
            "type": "message",
            "role": "assistant",
            "model": request.body.get("model"),
            "stop_reason": "tool_use" if completion.tool_calls else stop,
            "stop_sequence": None,
            "usage": completion.usage,
        }


DIALECTS = {
    "/v1/chat/completions": Chat(),
    "/v1/responses": Responses(),
    "/v1/messages": Messages(),
}
