"""This module checks `model.headers` and `model.extra_body`, which are added to every request."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")  # in a header's value
KEY_HEADERS = {"authorization", "x-api-key", "api-key"}

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_TRANSPORT_HEADERS = {
    *("host", "connection", "upgrade", "transfer-encoding", "proxy-authorization"),
    *("content-type", "content-length", "content-encoding"),
}
# Servers take these at various depths, as in `options.num_predict`.
_OUTPUT_FIELDS = {
    *("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"),
    *("max_new_tokens", "max_gen_len", "max_tokens_to_sample", "n_predict", "num_predict"),
    *("n", "n_cmpl", "best_of", "num_return_sequences", "candidate_count", "candidateCount"),
    "use_beam_search",
}
_REFUSED_FIELDS = {
    "the gateway sets it": {"model", "stream", "stream_options", "cache_control"},
    "it is the agent's to send": {
        *("messages", "input", "instructions", "system", "prompt", "tools", "functions"),
    },
    "it could call another model": {"models", "route", "fallbacks", "preset"},
    "it keeps or uses state at the provider": {
        *("store", "background", "previous_response_id", "conversation", "container", "thread"),
        *("cached_content", "prompt_cache_options", "prompt_cache_retention"),
    },
    "the provider would do work that no reservation covers": {
        *("mcp_servers", "plugins", "web_search_options", "search_parameters", "enable_search"),
        *("data_sources", "prediction", "modalities", "audio", "context_management", "compaction"),
    },
}
_HARMLESS_VALUES = {"n": 1, "store": False, "background": False}
# The values of each field that cost no more than the listed prices.
_LISTED_RATES = {
    "service_tier": ("default", "flex", "standard_only"),
    "speed": ("standard",),
    "inference_geo": ("global",),
}


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Return the headers with their names in lower case, or raise ValueError."""
    checked: dict[str, str] = {}
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError(f"{name!r} is not a header's name")
        if name.lower() in _TRANSPORT_HEADERS:
            raise ValueError(f"cannot hold `{name}`, which the gateway sets itself")
        if name.lower() in checked:
            raise ValueError(f"holds `{name}` twice")
        if not (value.isascii() and value.isprintable()):
            raise ValueError(f"`{name}` may hold only printable ASCII characters")
        if "${" in VARIABLE.sub("", value):
            raise ValueError(f"`{name}` must name a variable as in ${{MY_TOKEN}}")
        checked[name.lower()] = value.strip()
    return checked


def check_extra_body(body: Mapping[str, Any], *, has_own_prices: bool) -> None:
    """Raise ValueError for a field with which a call could cost more than its reservation."""
    try:
        json.dumps(body, allow_nan=False)
    except ValueError:
        raise ValueError("extra_body cannot hold infinity or NaN") from None
    for path, value in _fields(body):
        if cause := _objection(path, value, has_own_prices):
            raise ValueError(f"extra_body cannot hold `{'.'.join(path)}`, since {cause}")


def _objection(path: tuple[str, ...], value: Any, has_own_prices: bool) -> str | None:
    name = path[-1]
    if name in _HARMLESS_VALUES and value == _HARMLESS_VALUES[name]:
        return None
    if name in _OUTPUT_FIELDS and path != ("reasoning", "max_tokens"):  # a part of the output
        return "the budget needs one reply, within model.max_output_tokens"
    if name == "cached_content" or len(path) == 1 or path[-2] == "extra_body":
        for cause, names in _REFUSED_FIELDS.items():
            if name in names:
                return cause
    if path == ("reasoning", "mode") and value != "standard":
        return "the provider would make several passes"
    if name in _LISTED_RATES and value not in _LISTED_RATES[name] and not has_own_prices:
        return "it may cost more than the listed prices; give the model's `prices` with it"
    return None


def _fields(
    body: Mapping[str, Any], above: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, value in body.items():
        yield (*above, name), value
        if isinstance(value, Mapping) and name != "properties":  # those are a schema's own names
            yield from _fields(value, (*above, name))
