"""This module looks up what pydantic-ai knows of a model: whether it reasons, and its limit."""

import pkgutil
import re
from dataclasses import dataclass
from functools import cache

from orchestrator.config.model import ModelConfig

# How the names of each family start, and its profile in pydantic-ai. That library takes a second
# to import, so a model of no such family is not looked up.
_FAMILIES = {
    r"claude-": "anthropic",
    r"gpt-\d|o\d\b": "openai",
    r"gemini-": "google",
    r"deepseek-": "deepseek",
    r"grok-": "grok",
    r"kimi-": "moonshotai",
    r"glm-": "zai",
    r"minimax-": "minimax",
}
# As in `openai/` on OpenRouter, or `us.anthropic.` on Bedrock.
_VENDOR = re.compile(r"^(.*/)?(([a-z-]+\.)?(anthropic|openai)\.)?")


@dataclass(frozen=True)
class ModelData:
    """What is known of a model."""

    reasons: bool = False  # so its reasoning takes a part of the output cap
    output_limit: int | None = None


def model_data(model: ModelConfig) -> ModelData:
    """Return what is known of a model. One that is given an effort is taken to reason."""
    if model.api == "local":
        return ModelData()
    listed = _listed(_plain_name(model).lower())
    if not listed.reasons and model.reasoning_effort not in (None, "none"):
        return ModelData(reasons=True)
    return listed


def known_name(model: ModelConfig) -> str:
    """Return the name that an agent's client is given, by which it chooses what to send.

    The gateway puts the configured name in its place.
    """
    return _plain_name(model) if has_known_family(model) else model.base_model or model.name


def _plain_name(model: ModelConfig) -> str:
    return _VENDOR.sub("", model.base_model or model.name)


def has_known_family(model: ModelConfig) -> bool:
    return _family(_plain_name(model).lower()) is not None


def _family(name: str) -> str | None:
    return next((family for start, family in _FAMILIES.items() if re.match(start, name)), None)


@cache
def _listed(name: str) -> ModelData:
    if not (family := _family(name)):
        return ModelData()
    if family == "anthropic":
        name = name.replace(".", "-")  # OpenRouter writes `claude-sonnet-4.6`
    profile = pkgutil.resolve_name(f"pydantic_ai.profiles.{family}:{family}_model_profile")(name)
    # Claude's older models have lower limits, which the library does not give.
    if not profile or profile.get("anthropic_rejects_max_tokens_beyond_context_window"):
        return ModelData()
    reasons = profile.get("supports_thinking") or profile.get("thinking_always_enabled")
    return ModelData(bool(reasons), profile.get("anthropic_max_output_tokens"))
