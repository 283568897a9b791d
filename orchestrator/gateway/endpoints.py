"""This module knows how Azure, Bedrock and Vertex differ from the APIs that they serve."""

import re
from urllib.parse import quote, urlsplit

from orchestrator.config.clouds import BEDROCK_KEY
from orchestrator.config.model import ModelConfig
from orchestrator.gateway.json_body import Json

_AZURE_HOSTS = (".azure.com", ".azure-api.net")
_BEDROCK_HOST = re.compile(r"bedrock-(mantle|runtime)\.[a-z0-9-]+\.(api\.aws|amazonaws\.com)")
_VERTEX_VERSION = "vertex-2023-10-16"


def is_azure(base_url: str) -> bool:
    url = urlsplit(base_url)
    in_its_form = url.query or url.path.endswith("/openai/v1")
    return bool(in_its_form) or (url.hostname or "").endswith(_AZURE_HOSTS)


def is_bedrock(model: ModelConfig) -> bool:
    host = urlsplit(model.base_url or "").hostname or ""
    return model.api_key_env == BEDROCK_KEY or bool(_BEDROCK_HOST.fullmatch(host))


def is_claude_on_vertex(base_url: str) -> bool:
    return base_url.endswith("/publishers/anthropic")


def key_header(model: ModelConfig, key: str) -> dict[str, str] | None:
    """Return the header for the key, if the endpoint does not take the dialect's own."""
    base_url = model.base_url or ""
    if is_bedrock(model) or is_claude_on_vertex(base_url):
        return {"authorization": f"Bearer {key}"}
    # Azure's routes with an `api-version` take only Entra's tokens as bearer tokens.
    return {"api-key": key} if urlsplit(base_url).query else None


def vertex_request(base_url: str, body: Json) -> tuple[str, Json]:
    """Return the URL and the body of a call to Claude on Vertex, where the URL names the model."""
    method = "streamRawPredict" if body.get("stream") else "rawPredict"
    url = f"{base_url}/models/{quote(body['model'], safe='@')}:{method}"
    rest = {name: value for name, value in body.items() if name != "model"}
    return url, {**rest, "anthropic_version": _VERTEX_VERSION}
