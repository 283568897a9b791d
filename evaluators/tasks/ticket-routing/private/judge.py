"""Scores a prompt by the share of messages that the model routes to the right queue with it."""

import json
import os
import re
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from messages import generate

QUEUES = {"billing", "shipping", "technical", "security"}
MOST_CHARACTERS = 2000
MISTAKES_SHOWN = 4


def evaluate(candidate: Any) -> object:
    prompt = candidate.read("prompt.txt").decode(errors="replace")
    metrics = {"characters": len(prompt)}
    if prompt.count("{message}") != 1:
        return {"valid": False, "feedback": "The prompt must hold {message} exactly once."}
    if len(prompt) > MOST_CHARACTERS:  # the constraint refuses it, so spend nothing on it
        return {"score": 0, "metrics": metrics}
    cases = generate(candidate.split)
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(ask, [prompt.replace("{message}", text) for text, _ in cases]))
    mistakes = [
        f"{text!r} belongs to {queue}, but the reply was {reply[:60]!r}."
        for (text, queue), reply in zip(cases, replies, strict=True)
        if QUEUES.intersection(re.findall("[a-z]+", reply.lower())) != {queue}
    ]
    feedback = " ".join([f"{len(mistakes)} of {len(cases)} are wrong.", *mistakes[:MISTAKES_SHOWN]])
    return {"score": 1 - len(mistakes) / len(cases), "metrics": metrics, "feedback": feedback}


def ask(text: str) -> str:
    """Return the model's reply, in whichever API it speaks."""
    api, messages = os.environ["SLA_MODEL_API"], [{"role": "user", "content": text}]
    if api == "anthropic":
        parts = post("ANTHROPIC", "/v1/messages", messages=messages, max_tokens=1024)["content"]
    elif api == "openai-responses":
        output = post("OPENAI", "/responses", input=messages, max_output_tokens=1024)["output"]
        parts = [part for item in output if item["type"] == "message" for part in item["content"]]
    else:
        reply = post("OPENAI", "/chat/completions", messages=messages, max_tokens=1024)
        return reply["choices"][0]["message"].get("content") or ""
    return "".join(part.get("text", "") for part in parts)


def post(vendor: str, route: str, **body: object) -> Any:
    request = urllib.request.Request(
        os.environ[f"{vendor}_BASE_URL"] + route,
        json.dumps({"model": os.environ["SLA_MODEL"], **body}).encode(),
        {"authorization": f"Bearer {os.environ[f'{vendor}_API_KEY']}"},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)
