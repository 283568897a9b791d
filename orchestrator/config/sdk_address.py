"""This module takes a model's address from OPENAI_BASE_URL or ANTHROPIC_BASE_URL, as the SDKs do.

The address is written into a new run's settings. A key in the environment belongs to the address
beside it, so a run with a stored address does not start while the two addresses disagree.
"""

import hashlib
import os

import structlog
from pydantic import ValidationError

from evaluators.settings import InputError
from orchestrator.config.model import ModelConfig

_PUBLIC_ADDRESSES = {"OPENAI": "https://api.openai.com", "ANTHROPIC": "https://api.anthropic.com"}
log = structlog.get_logger()


def with_sdk_address(model: ModelConfig) -> ModelConfig:
    """Return the model with the address in its SDK's variable, unless it has one of its own."""
    if model.base_url or not (address := sdk_address(model)):
        return model
    origin = f"{address_variable(model)}={address} {_key_checksum(model)}"
    return model.model_copy(update={"base_url": address, "base_url_from": origin})


def sdk_address(model: ModelConfig) -> str | None:
    """Return the address in the variable of the model's SDK, unless it is the public one."""
    variable = address_variable(model)
    if model.api == "local" or not (given := os.environ.get(variable, "").strip()):
        return None
    try:
        address = ModelConfig(name=model.name, base_url=given).base_url
    except ValidationError as error:  # whose own text would quote a password
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"the address in {variable} {cause}") from None
    return None if _same(address, _PUBLIC_ADDRESSES[_vendor(model)]) else address


def has_sdk_address(model: ModelConfig) -> bool:
    """Return whether the model's address was taken from its SDK's variable."""
    return (model.base_url_from or "").startswith(f"{address_variable(model)}={model.base_url} ")


def is_sdk_address(model: ModelConfig) -> bool:
    """Return whether the SDK's variable names the model's address, or did when the run began."""
    given = os.environ.get(address_variable(model), "").strip().rstrip("/")
    return has_sdk_address(model) or bool(given and _same(given, model.base_url))


def require_same_address(stored: ModelConfig) -> None:
    """Raise InputError if the SDK's variable has come to name another address than a run's."""
    variable, public = address_variable(stored), _PUBLIC_ADDRESSES[_vendor(stored)]
    follows_the_variable = stored.base_url is None or has_sdk_address(stored)
    if stored.api == "local" or not follows_the_variable:
        return
    if not os.environ.get(variable, "").strip():
        if stored.base_url and not (stored.base_url_from or "").endswith(_key_checksum(stored)):
            raise InputError(
                f"{stored.name} has been called at {stored.base_url}, but {variable} is not set "
                f"now and the key has changed. If the key is for that address, set {variable} to it"
            )
        return
    now, before = sdk_address(stored) or public, stored.base_url or public
    if stored.base_url is None and now != public:
        # Its settings name no address, so the key goes where the SDK would send it.
        log.warning(f"{stored.name} was called at {public}, and is now called at {variable}, {now}")
    elif not _same(now, before):
        raise InputError(
            f"{stored.name} has been called at {before}, but {variable} now names {now}, and the "
            f"key may belong to either. Set {variable} as it was, or move with "
            f"--set model.base_url={now}"
        )


def address_variable(model: ModelConfig) -> str:
    return f"{_vendor(model)}_BASE_URL"


def _vendor(model: ModelConfig) -> str:
    return "ANTHROPIC" if model.api == "anthropic" else "OPENAI"


def _key_checksum(model: ModelConfig) -> str:
    """Return 16 bits of a hash of the SDK's key: enough to notice another, and not to find it.

    A key that `api_key_env` names belongs to the run's settings, and not to the SDK's variable.
    """
    names = [f"{_vendor(model)}_API_KEY", f"{_vendor(model)}_AUTH_TOKEN"]
    keys = " ".join(os.environ.get(name, "").strip() for name in names)
    return "" if model.api_key_env else hashlib.sha256(os.fsencode(keys)).hexdigest()[:4]


def _same(one: str | None, other: str | None) -> bool:
    return (one or "").removesuffix("/v1") == (other or "").removesuffix("/v1")
