"""This module notices a server that cuts a long prompt short and does not say so, as Ollama does.

The only sign is the number of prompt tokens that it reports.
"""

from orchestrator.gateway.dialects.base import ProviderRequest
from orchestrator.gateway.token_bound import MOST_BYTES_PER_TOKEN
from orchestrator.gateway.upstream import Upstream

_WINDOWS = [2**power for power in range(11, 19)]
_WINDOW_MARGIN = 8
_USUAL_BYTES_PER_TOKEN = 5  # at most


def truncation_in(
    upstream: Upstream, request: ProviderRequest, tokens: int, prefix_tokens: int
) -> str | None:
    """Return a warning if a count of `tokens` is too low for the request's prompt.

    `prefix_tokens` is the count of an earlier prompt that this one extends, or 0.
    """
    least = max(tokens, _WINDOWS[0])  # a prompt that fits any window was not cut
    is_absurd = request.text_bytes > MOST_BYTES_PER_TOKEN * least
    plain_bytes = sum(segment.text_bytes for segment in request.segments if not segment.sealed)
    is_low = upstream.config.api == "openai-chat" and plain_bytes > _USUAL_BYTES_PER_TOKEN * least
    window = next((size for size in _WINDOWS if abs(size - tokens) <= _WINDOW_MARGIN), None)
    if not (tokens and (is_absurd or (is_low and (window or tokens < prefix_tokens)))):
        return None
    to_size = f" to {window:,} tokens" if window else ""
    return (
        f"the server seems to have truncated a prompt{to_size}, so {upstream} did not see all of "
        "it. Enlarge the server's window (for Ollama, start it with OLLAMA_CONTEXT_LENGTH=32768), "
        "and set model.context_tokens to that window"
    )
