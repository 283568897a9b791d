"""This module warns of a server that does not show the tools' definitions to its model."""

from orchestrator.gateway import Upstream
from orchestrator.search.contexts.builder import Context
from orchestrator.text import size_of

_FEWEST_BYTES_PER_TOKEN = 3.4  # in a prompt that is mostly prose
_LARGEST_TELLING_PROMPT = 12_000  # bytes; in a larger one, the definitions are lost in the margin


def dropped_tools_warning(upstream: Upstream, context: Context, prompt_tokens: int) -> str | None:
    """Return the warning for a Worker that called no tool, unless the tools were surely sent on.

    `prompt_tokens` is the server's count of the first request, which would include them.
    """
    size = size_of(context.text)
    if size < _LARGEST_TELLING_PROMPT and prompt_tokens > size / _FEWEST_BYTES_PER_TOKEN:
        return None
    return (
        f"a Worker made no tool call, and {upstream} may be dropping the tool definitions: its "
        "token count does not show them. Turn on the server's tool calling (llama.cpp: --jinja; "
        "vLLM: --enable-auto-tool-choice) with a chat template that has tools, or set "
        "`workers.agent: rewrite`"
    )
