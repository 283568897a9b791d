"""This module has a single call's system prompt cached, where OpenAI's dialects need a mark."""

import hashlib
import re
from typing import Any
from urllib.parse import urlsplit

from orchestrator.config.model import ModelConfig

# These models cache a prompt only up to a breakpoint, and the implicit one is at its very end.
_WITH_BREAKPOINTS = re.compile(r"gpt-(5\.[6-9]|[6-9])")


def cached_opening(
    model: ModelConfig, kind: str, text: str
) -> tuple[list[dict[str, Any]] | None, dict[str, str]]:
    """Return a system prompt as marked content of this kind, and the request's cache fields.

    The content is None if the model caches any prefix unasked.
    """
    is_routed = urlsplit(model.base_url or "").hostname == "openrouter.ai"
    if text and is_routed and model.name.startswith("anthropic/"):
        return [{"type": kind, "text": text, "cache_control": {"type": "ephemeral"}}], {}
    if text and _WITH_BREAKPOINTS.match(model.name):
        marked = {"type": kind, "text": text, "prompt_cache_breakpoint": {"mode": "explicit"}}
        return [marked], {"prompt_cache_key": hashlib.sha256(text.encode()).hexdigest()[:32]}
    return None, {}
