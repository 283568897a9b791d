"""This module defines the settings of one model, and the `provider/name` shorthand for them."""

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator, model_validator

from evaluators.settings import Count, InputError, SettingsModel, suggestion
from orchestrator.config import clouds
from orchestrator.config.request_extras import check_extra_body, checked_headers

# Each value of `model.api`, and the class that speaks it. The gateway is a higher layer, so the
# classes are named and not imported. `gateway/dialects/base.py` says how to add one.
DIALECTS = {
    "openai-chat": "orchestrator.gateway.dialects.openai_chat:OpenAIChatDialect",
    "openai-responses": "orchestrator.gateway.dialects.openai_responses:OpenAIResponsesDialect",
    "anthropic": "orchestrator.gateway.dialects.anthropic:AnthropicDialect",
    "local": "orchestrator.gateway.dialects.openai_chat:OpenAIChatDialect",
}

if TYPE_CHECKING:  # mypy cannot read a Literal that is computed
    ApiName = str
else:
    ApiName = Literal[tuple(DIALECTS)]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

_OLLAMA_PORT = 11434
_SET_BY_THE_GATEWAY = {
    *("model", "max_tokens", "max_completion_tokens", "max_output_tokens", "stream_options"),
    *("authorization", "x-api-key", "host", "content-type", "content-length"),
}


# The settings that `provider/name` stands for. They are functions, since some read the environment.
_PROVIDERS: dict[str, Callable[[], dict[str, str]]] = {
    "openai": lambda: {"api": "openai-responses"},
    "anthropic": lambda: {"api": "anthropic"},
    "gemini": lambda: _chat(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        _first_set("GEMINI_API_KEY", "GOOGLE_API_KEY") or "GEMINI_API_KEY",
    ),
    "deepseek": lambda: _chat("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    "openrouter": lambda: _chat("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "ollama": lambda: _chat(_ollama_address(), _first_set("OLLAMA_API_KEY")),
    "vllm": lambda: _chat(
        os.environ.get("VLLM_BASE_URL") or "http://127.0.0.1:8000/v1", _first_set("VLLM_API_KEY")
    ),
    "local": lambda: {"api": "local"},
}
# These depend on the model's name too.
_CLOUDS = {"azure": clouds.azure, "bedrock": clouds.bedrock, "vertex": clouds.vertex}


class Rates(SettingsModel):
    """Prices in US dollars for a million tokens.

    A cache rate that is left out is the same as `input`, but that for an hour is twice `input`.
    """

    input: float = Field(ge=0, description="The price of a million input tokens, in US dollars.")
    output: float = Field(ge=0, description="The price of a million output tokens.")
    cached: float | None = Field(
        default=None,
        ge=0,
        description="The price of a million tokens that are read from the cache. The default is "
        "`input`.",
    )
    cache_write: float | None = Field(
        default=None,
        ge=0,
        description="The price of a million tokens that are written to the cache. The default is "
        "`input`.",
    )
    cache_write_1h: float | None = Field(
        default=None,
        ge=0,
        description="The price of a million tokens that are cached for an hour. The default is "
        "twice `input`.",
    )


class PriceTier(Rates):
    """The rates for a call with a long prompt."""

    above: Count = Field(
        description="A prompt of more than this many tokens puts the whole call at this tier's "
        "prices."
    )


class Prices(Rates):
    """A model's base rates, and its tiers for long prompts."""

    tiers: tuple[PriceTier, ...] = Field(
        default=(), description="Other prices for calls with a long prompt."
    )
    listed_for: str | None = Field(
        default=None,
        description="`sla` writes this key into prices that it looked up, so that a change of "
        "model looks them up again. Leave it out of your own prices.",
    )


class ModelConfig(SettingsModel):
    """A `model` section: which model to call, through which API, and within which limits."""

    api: ApiName = Field(
        default="openai-chat",
        description="The API that the provider speaks. `openai-chat` suits any server with Chat "
        "Completions. `local` serves the model on this machine with llama.cpp.",
    )
    name: str = Field(
        min_length=1,
        description="The model's name. It is the only model that is called, whatever an agent "
        "asks for.",
    )
    base_model: str | None = Field(
        default=None,
        min_length=1,
        description="The model's usual name, if `name` is a deployment's or a proxy's own name "
        "for it.",
    )
    base_url: str | None = Field(
        default=None,
        description="The provider's address without the route, and for `anthropic` with or "
        "without `/v1`. The default is `OPENAI_BASE_URL` or `ANTHROPIC_BASE_URL` if that is set, "
        "or else OpenAI's or Anthropic's own address.",
    )
    base_url_from: str | None = Field(
        default=None,
        description="`sla` writes this key when an environment variable gave the address. Leave "
        "it out of your own files.",
    )
    api_key_env: str | None = Field(
        default=None,
        description="The environment variable that holds the key. By default, OpenAI's address "
        "and `OPENAI_BASE_URL` get `OPENAI_API_KEY`, and Anthropic's address and "
        "`ANTHROPIC_BASE_URL` get `ANTHROPIC_API_KEY`. Any other address gets no key.",
    )
    max_output_tokens: Count | None = Field(
        default=None,
        gt=0,
        description="The cap on each call's output, reasoning included. The default is 64,000 for "
        "a model that reasons, 1,024 for `api: local` and 16,384 for any other. A cap that you "
        "set is never raised.",
    )
    context_tokens: Count | None = Field(
        default=None,
        gt=0,
        description="The model's context window, which holds the prompt and the output together. "
        "Set it for a server with a small window. By default it is unknown, or up to 8,192 for "
        "`api: local`.",
    )
    temperature: float | None = Field(
        default=None,
        ge=0,
        description="The sampling temperature. It is sent only if you set it, and then it "
        "overrides an agent's own.",
    )
    reasoning_effort: Effort | None = Field(
        default=None,
        description="How much the model reasons. Not every model has every level, and with `api: "
        "anthropic` the lowest is `low`. It is sent only if you set it, and then it overrides an "
        "agent's own.",
    )
    allow_fields: tuple[str, ...] = Field(
        default=(),
        description="The names of request fields, types and headers that the gateway forwards "
        "although it does not know them. The budget holds only if they add no cost beyond their "
        "bytes.",
    )
    prices: Prices | None = Field(
        default=None,
        description="What the model costs. By default the prices are looked up by the provider's "
        "address and the model's name, so a model at an address of your own has none.",
    )
    cache_lifetime: Literal["auto", "5m", "1h"] | None = Field(
        default=None,
        description="How long Anthropic caches a prompt. The default is `auto`, which asks for "
        "the hour while that is cheaper.",
    )
    headers: dict[str, str] | None = Field(
        default=None,
        description="Extra headers for each request. `${NAME}` in a value is read from the "
        "environment at each start, and is never stored.",
    )
    extra_body: dict[str, JsonValue] | None = Field(
        default=None,
        description="Extra fields that are merged into each request, and that override the "
        "agent's. Fields with which a call could cost more than its reservation are refused.",
    )

    def __hash__(self) -> int:
        return hash((self.api, self.name, self.base_url))  # dictionaries have none

    @model_validator(mode="before")
    @classmethod
    def _may_be_a_shorthand(cls, data: Any) -> Any:
        return expand_shorthand(data) if isinstance(data, str) else data

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_address(cls, base_url: str | None) -> str | None:
        if base_url is None:
            return None
        url = urlsplit(base_url)
        well_formed = base_url.isprintable() and " " not in base_url and url.port != 0
        if url.scheme not in ("http", "https") or not url.hostname or not well_formed:
            raise ValueError("must be an address such as http://127.0.0.1:8000/v1")
        harmless_query = re.fullmatch(r"(api-version=[\w.-]+)?", url.query)
        if "@" in url.netloc or url.fragment or not harmless_query:
            raise ValueError(
                "is stored with the run, so it may hold no password, and no query but Azure's "
                "api-version; use api_key_env or headers"
            )
        return base_url.rstrip("/")

    @field_validator("headers")
    @classmethod
    def _are_valid_headers(cls, headers: dict[str, str] | None) -> dict[str, str] | None:
        return headers and checked_headers(headers)

    @field_validator("api_key_env")
    @classmethod
    def _is_a_variable_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError("must be the name of an environment variable, not the key itself")
        return name

    @field_validator("allow_fields")
    @classmethod
    def _excludes_gateway_fields(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if own := _SET_BY_THE_GATEWAY.intersection(names):
            raise ValueError(f"cannot hold `{min(own)}`, which the gateway sets itself")
        return names

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.api == "local" and (self.base_url or self.api_key_env):
            raise ValueError(
                "`api: local` starts its own server, so it takes no base_url or api_key_env; "
                "for a server of yours use `api: openai-chat`"
            )
        if self.context_tokens and (self.max_output_tokens or 0) >= self.context_tokens:
            raise ValueError("max_output_tokens must be below context_tokens, which includes it")
        if self.api == "anthropic" and self.reasoning_effort in ("none", "minimal"):
            raise ValueError("the lowest reasoning_effort of `api: anthropic` is `low`")
        if self.api == "local" and self.headers:
            raise ValueError("`api: local` starts its own server, so it takes no headers")
        has_own_prices = bool(self.prices and not self.prices.listed_for)
        check_extra_body(self.extra_body or {}, has_own_prices=has_own_prices)
        return self


def model_settings(shorthand: str) -> dict[str, str]:
    """Expand the value of `--model` into settings, or raise InputError."""
    try:
        return expand_shorthand(shorthand)
    except ValueError as error:
        raise InputError(f"--model: {error}") from None


def expand_shorthand(shorthand: str) -> dict[str, str]:
    """Expand `provider/name` into a model's settings, or raise ValueError."""
    provider, _, name = (word.strip() for word in shorthand.partition("/"))
    if provider.lower() not in (known := [*_PROVIDERS, *_CLOUDS]):
        raise ValueError(f"expected provider/name; {suggestion(provider, known)}")
    if not name:
        raise ValueError(f"expected provider/name, but no name follows {provider!r}")
    if cloud := _CLOUDS.get(provider.lower()):
        return {**cloud(name), "name": name}
    return {**_PROVIDERS[provider.lower()](), "name": name}


def _chat(base_url: str, key_variable: str | None) -> dict[str, str]:
    key = {"api_key_env": key_variable} if key_variable else {}
    return {"api": "openai-chat", "base_url": base_url, **key}


def _first_set(*variables: str) -> str | None:
    """Return the name of the first of these environment variables that is set."""
    return next((variable for variable in variables if os.environ.get(variable)), None)


def _ollama_address() -> str:
    """Return Ollama's base URL.

    OLLAMA_HOST is often a bare host, or the address that the server binds.
    """
    address = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/") or "127.0.0.1"
    if "://" not in address:
        has_port = ":" in address.rpartition("]")[2]
        address = f"http://{address}" if has_port else f"http://{address}:{_OLLAMA_PORT}"
    address = address.replace("://0.0.0.0", "://127.0.0.1").replace("://:", "://127.0.0.1:")
    return f"{address.removesuffix('/v1')}/v1"
