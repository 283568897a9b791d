"""This module turns a model's settings into an `Upstream`, which is ready to call."""

import copy
import json
import os
from collections.abc import Mapping
from urllib.parse import urlencode, urlsplit

import anyio

from orchestrator.config.clouds import GOOGLE_CREDENTIALS
from orchestrator.config.model import ModelConfig
from orchestrator.config.request_extras import KEY_HEADERS, VARIABLE
from orchestrator.config.sdk_address import is_sdk_address, require_same_address, with_sdk_address
from orchestrator.errors import InputError
from orchestrator.gateway.cache_lifetime import CacheLifetime
from orchestrator.gateway.dialects.base import ProviderRequest, dialect_class
from orchestrator.gateway.endpoints import is_claude_on_vertex, key_header, vertex_request
from orchestrator.gateway.google_tokens import GoogleTokens
from orchestrator.gateway.json_body import Json
from orchestrator.gateway.output_cap import OutputCap

_SHORTEST_REAL_KEY = 16
_SHORTEST_SECRET = 4  # replacing a shorter value would garble an error's own numbers and words


class Upstream:
    """A model's address, dialect and limits.

    It is the only holder of the provider's key, and of the variables in `model.headers`.
    """

    def __init__(
        self, config: ModelConfig, base_url: str, key: str | None, context_tokens: int | None
    ) -> None:
        self.config = config
        self.base_url = base_url
        self.dialect = dialect_class(config.api)(config)
        self.output_cap = OutputCap(config, context_tokens)
        self.cache_lifetime = CacheLifetime(config)
        self.cache_key: str | None = None  # the run's, which sends its calls to the same cache
        # Whether a caller that wants a whole reply has it streamed from the provider all the same.
        self.streams = config.api != "local"
        self.streams_report_usage = False  # once one has
        self._key = key
        self._tokens: GoogleTokens | None = None
        self._headers: dict[str, str] = {}
        self._variables: dict[str, str] = {}

    @classmethod
    def from_config(cls, model: ModelConfig) -> "Upstream":
        """Return the upstream of a remote model, with its secrets read from the environment."""
        if model.api == "local":
            raise ValueError("a local model has no address until `serve_local` has started it")
        require_same_address(model := with_sdk_address(model))
        base_url = model.base_url or dialect_class(model.api).default_base_url
        upstream = cls(model, base_url, None, model.context_tokens)
        if (variable := _key_variable(model)) == GOOGLE_CREDENTIALS:
            upstream._tokens = GoogleTokens(_read(variable, "Vertex needs a credentials file"))
        elif variable:
            upstream._key = _read_secret(variable, "the model needs a key")
        headers = ({} if variable else _bearer_header(model)) | (model.headers or {})
        for name, value in headers.items():
            for each in VARIABLE.findall(value):
                upstream._variables[each] = _read_secret(each, f"the header {name} needs a value")
            upstream._headers[name] = VARIABLE.sub(lambda m: upstream._variables[m[1]], value)
        return upstream

    def without_key(self) -> "Upstream":
        """Return a copy that holds no secret, for an agent."""
        public = copy.copy(self)
        public._key, public._tokens, public._headers, public._variables = None, None, {}, {}
        return public

    def __repr__(self) -> str:
        return f"{self.config.name} at {self.base_url}"

    @property
    def context_tokens(self) -> int | None:
        """The model's window, from its settings or from a refusal that named it."""
        return self.output_cap.window

    @property
    def max_output_tokens(self) -> int:
        """The cap on one call's output, as agents are told it."""
        return min(self.output_cap.initial, self.output_cap.current)

    @property
    def input_tokens(self) -> int | None:
        """What the model's window leaves for a prompt, where the window is known."""
        return self.context_tokens - self.max_output_tokens if self.context_tokens else None

    async def renew_token(self) -> None:
        """Get a new token if the provider's expire, and the last one is about to."""
        if self._tokens:
            self._key = await anyio.to_thread.run_sync(self._tokens.token, abandon_on_cancel=True)

    def url_and_body(self, request: ProviderRequest, output_cap: int) -> tuple[str, Json]:
        """Return where to send a request, and what to send."""
        body = self.dialect.capped(request, output_cap)
        if self.streams and request.may_stream:
            body |= self.dialect.stream_fields
        is_the_users = "prompt_cache_key" in (self.config.extra_body or {})
        takes_one = self.dialect.takes_cache_key or "prompt_cache_key" in body
        if self.cache_key and takes_one and not is_the_users:
            body["prompt_cache_key"] = self.cache_key
        if is_claude_on_vertex(self.base_url):
            return vertex_request(self.base_url, body)
        return self.url(self.dialect.route, request.query), body

    def url(self, route: str, query: Mapping[str, str] | None = None) -> str:
        """Return the URL of one of the API's routes, such as `/models`."""
        address, _, own_query = self.base_url.partition("?")
        if own_query:  # Azure shows its addresses with the route
            address = address.rstrip("/").removesuffix(self.dialect.route)
        url = self.dialect.url(address).removesuffix(self.dialect.route) + route
        whole_query = "&".join(filter(None, [own_query, urlencode(query or {})]))
        return f"{url}?{whole_query}" if whole_query else url

    def headers(self, passed: Mapping[str, str] | None = None) -> dict[str, str]:
        """Return a request's headers: the dialect's, then an agent's `passed`, then the user's."""
        special = key_header(self.config, self._key) if self._key else None
        own = self.dialect.headers(None if special else self._key) | (special or {})
        headers = {"content-type": "application/json", **own, **(passed or {}), **self._headers}
        betas = [each.get("anthropic-beta") for each in (passed or {}, self._headers)]
        return headers | ({"anthropic-beta": ",".join(map(str, betas))} if all(betas) else {})

    def redact_error(self, text: str) -> str:
        return self._redact(text, 1, _SHORTEST_SECRET)

    def redact_answer(self, text: str) -> str:
        """Remove the secrets from an answer.

        A short placeholder key such as `ollama` is left alone, since an answer may well use that
        word.
        """
        return self._redact(text, _SHORTEST_REAL_KEY, _SHORTEST_REAL_KEY)

    def _redact(self, text: str, shortest_key: int, shortest_value: int) -> str:
        labels = {v: f"[{name}]" for name, v in self._variables.items() if len(v) >= shortest_value}
        if self._key and len(self._key) >= shortest_key:
            labels[self._key] = "[key]"
        for secret in sorted(labels, key=len, reverse=True):  # one may hold another
            for spelling in (secret, json.dumps(secret)[1:-1], secret.replace("/", "\\/")):
                text = text.replace(spelling, labels[secret])
        return text


def _key_variable(model: ModelConfig) -> str | None:
    """Return the variable that holds the key, if the model takes one.

    The dialect's default key goes only to the dialect's default host, or to the address that the
    SDK's own variable gives.
    """
    if model.api_key_env or KEY_HEADERS.intersection(model.headers or ()):
        return model.api_key_env
    dialect = dialect_class(model.api)
    host = urlsplit(model.base_url or dialect.default_base_url)[:2]
    if host == urlsplit(dialect.default_base_url)[:2]:
        return dialect.default_key_env
    # A server at the variable's address may need no key.
    has_key = os.environ.get(dialect.default_key_env, "").strip()
    return dialect.default_key_env if has_key and is_sdk_address(model) else None


def _bearer_header(model: ModelConfig) -> dict[str, str]:
    """Return the header for the token that Anthropic's SDK sends to a company's gateway."""
    applies = model.api == "anthropic" and not KEY_HEADERS.intersection(model.headers or ())
    if applies and is_sdk_address(model) and os.environ.get("ANTHROPIC_AUTH_TOKEN", "").strip():
        return {"authorization": "Bearer ${ANTHROPIC_AUTH_TOKEN}"}
    return {}


def _read(variable: str, need: str) -> str:
    if not (value := os.environ.get(variable, "").strip()):
        raise InputError(f"{need}: set the environment variable {variable}")
    return value


def _read_secret(variable: str, need: str) -> str:
    if not ((value := _read(variable, need)).isascii() and value.isprintable()):
        raise InputError(f"the value of {variable} has characters that a header cannot have")
    return value
