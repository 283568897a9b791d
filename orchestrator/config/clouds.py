"""This module expands `azure/NAME`, `bedrock/NAME` and `vertex/NAME` into a model's settings.

It reads the variables that the vendors' SDKs read, and raises ValueError if one is missing.
"""

import os
import re
from urllib.parse import urlsplit

BEDROCK_KEY = "AWS_BEARER_TOKEN_BEDROCK"
GOOGLE_CREDENTIALS = "GOOGLE_APPLICATION_CREDENTIALS"  # holds a file's path, and not a key


def azure(name: str) -> dict[str, str]:
    if name.startswith("claude"):
        address = _variable("ANTHROPIC_FOUNDRY_BASE_URL") or "https://{}/anthropic".format(
            f"{_label('ANTHROPIC_FOUNDRY_RESOURCE')}.services.ai.azure.com"
        )
        return _settings("anthropic", address, "ANTHROPIC_FOUNDRY_API_KEY")
    endpoint = _required("AZURE_OPENAI_ENDPOINT").rstrip("/")
    if not urlsplit(endpoint).query:
        endpoint = endpoint.removesuffix("/v1").removesuffix("/openai") + "/openai/v1"
    api = "openai-chat" if "/deployments/" in endpoint else "openai-responses"
    return _settings(api, endpoint, "AZURE_OPENAI_API_KEY")


def bedrock(name: str) -> dict[str, str]:
    if "anthropic." in name:
        api, variable, path = "anthropic", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "anthropic"
    elif "openai." in name:
        api, variable = "openai-responses", "AWS_BEDROCK_BASE_URL"
        path = "v1" if "gpt-oss" in name else "openai/v1"
    else:
        raise ValueError("a model on Bedrock is named anthropic.NAME or openai.NAME")
    address = _variable(variable) or "https://bedrock-mantle.{}.api.aws/{}".format(
        _label("AWS_REGION", "AWS_DEFAULT_REGION"), path
    )
    return _settings(api, address, BEDROCK_KEY)


def vertex(name: str) -> dict[str, str]:
    project = _label("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT")
    region = _label("CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION")
    host = f"{region}-aiplatform"
    if region in ("global", "us", "eu"):
        host = "aiplatform" if region == "global" else f"aiplatform.{region}.rep"
    root, place = f"https://{host}.googleapis.com/v1", f"projects/{project}/locations/{region}"
    if name.startswith("claude"):
        root = (_variable("ANTHROPIC_VERTEX_BASE_URL") or root).rstrip("/")
        return _settings("anthropic", f"{root}/{place}/publishers/anthropic", GOOGLE_CREDENTIALS)
    return _settings("openai-chat", f"{root}/{place}/endpoints/openapi", GOOGLE_CREDENTIALS)


def _settings(api: str, base_url: str, key_variable: str) -> dict[str, str]:
    return {"api": api, "base_url": base_url, "api_key_env": key_variable}


def _variable(*names: str) -> str | None:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), None)


def _required(*names: str) -> str:
    if value := _variable(*names):
        return value
    raise ValueError(f"this provider needs the environment variable {' or '.join(names)}")


def _label(*names: str) -> str:
    """Return a variable that becomes a part of an address, such as a region."""
    if not re.fullmatch(r"[A-Za-z0-9-]+", value := _required(*names)):
        raise ValueError(f"{' or '.join(names)} may hold only letters, digits and hyphens")
    return value
