"""This module turns a model's settings into an `Upstream`, which is ready to call."""

import os
from urllib.parse import urlsplit

from orchestrator.config.model import ModelConfig
from orchestrator.errors import InputError
from orchestrator.gateway.dialects.base import dialect_class

_DEFAULT_OUTPUT_TOKENS = 16_384
_DEFAULT_LOCAL_OUTPUT_TOKENS = 1024
_SHORTEST_REAL_KEY = 16


class Upstream:
    """A model's address, dialect and limits. It is the only holder of the provider's key."""

    def __init__(
        self, config: ModelConfig, base_url: str, key: str | None, context_tokens: int | None
    ) -> None:
        self.config = config
        self.base_url = base_url
        self.context_tokens = context_tokens
        self.dialect = dialect_class(config.api)(config)
        # Whether a caller that wants a whole reply has it streamed from the provider all the same.
        self.streams = config.api != "local"
        self._key = key

    @classmethod
    def from_config(cls, model: ModelConfig) -> "Upstream":
        """Return the upstream of a remote model, with its key read from the environment.

        The dialect's default key is sent only to the dialect's default host.
        """
        if model.api == "local":
            raise ValueError("a local model has no address until `serve_local` has started it")
        dialect = dialect_class(model.api)
        base_url = model.base_url or dialect.default_base_url
        variable = model.api_key_env
        if variable is None and urlsplit(base_url)[:2] == urlsplit(dialect.default_base_url)[:2]:
            variable = dialect.default_key_env
        return cls(model, base_url, _read_key(variable) if variable else None, model.context_tokens)

    def without_key(self) -> "Upstream":
        return Upstream(self.config, self.base_url, None, self.context_tokens)

    def __repr__(self) -> str:
        return f"{self.config.name} at {self.base_url}"

    @property
    def max_output_tokens(self) -> int:
        """The cap on one call's output."""
        if self.config.max_output_tokens:
            return self.config.max_output_tokens
        local = self.config.api == "local"
        default = _DEFAULT_LOCAL_OUTPUT_TOKENS if local else _DEFAULT_OUTPUT_TOKENS
        return min(default, self.context_tokens // 4 or 1) if self.context_tokens else default

    @property
    def input_tokens(self) -> int | None:
        """What the model's window leaves for a prompt, where the window is known."""
        return self.context_tokens - self.max_output_tokens if self.context_tokens else None

    def headers(self) -> dict[str, str]:
        return {"content-type": "application/json", **self.dialect.headers(self._key)}

    def redact_error(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text

    def redact_answer(self, text: str) -> str:
        """Remove the key from an answer.

        A short placeholder key such as `ollama` is left alone, since an answer may well use that
        word.
        """
        return self.redact_error(text) if len(self._key or "") >= _SHORTEST_REAL_KEY else text


def _read_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise InputError(f"the model needs a key: set the environment variable {variable}")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"the key in {variable} has characters that a key cannot have")
    return key
