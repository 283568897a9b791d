"""From `provider/name` and the environment to an address and a key. Nothing is called."""

import pytest

from evaluators.settings import Document, InputError, SettingsModel
from orchestrator.config.model import ModelConfig, model_settings
from orchestrator.gateway import Upstream
from tests.gateway.rig import KEY

GEMINI = "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions"


class Holder(SettingsModel):
    model: ModelConfig


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in ("GEMINI", "GOOGLE", "OLLAMA", "VLLM"):
        for suffix in ("API_KEY", "HOST", "BASE_URL"):
            monkeypatch.delenv(f"{name}_{suffix}", raising=False)


@pytest.mark.parametrize(
    ("provider", "variable", "url"),
    [
        ("openai", "OPENAI_API_KEY", "https://api.openai.com/v1/responses"),
        ("anthropic", "ANTHROPIC_API_KEY", "https://api.anthropic.com/v1/messages"),
        ("gemini", "GEMINI_API_KEY", GEMINI),
        ("gemini", "GOOGLE_API_KEY", GEMINI),
        ("deepseek", "DEEPSEEK_API_KEY", "https://api.deepseek.com/chat/completions"),
        ("openrouter", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1/chat/completions"),
        ("ollama", "OLLAMA_API_KEY", "http://127.0.0.1:11434/v1/chat/completions"),
        ("vllm", "VLLM_API_KEY", "http://127.0.0.1:8000/v1/chat/completions"),
    ],
)
def test_a_shorthand_and_the_usual_key_are_enough(provider, variable, url, monkeypatch):
    monkeypatch.setenv(variable, KEY)
    model = ModelConfig(**model_settings(f"{provider}/org/name:tag"))
    upstream = Upstream.from_config(model)
    assert (model.name, upstream.dialect.url(upstream.base_url)) == ("org/name:tag", url)
    assert KEY in str(upstream.headers())
    assert Document.from_data({"model": f"{provider}/org/name:tag"}).parse(Holder).model == model


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9000", "http://127.0.0.1:9000"),
        ("[::1]", "http://[::1]:11434"),
        ("https://box.example/", "https://box.example"),
    ],
)
def test_ollama_is_found_by_its_own_variable_and_needs_no_key(host, address, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", host)
    expected = {"api": "openai-chat", "base_url": f"{address}/v1", "name": "m"}
    assert model_settings("ollama/m") == expected


@pytest.mark.parametrize(
    ("shorthand", "cause"),
    [("antropic/m", "did you mean 'anthropic'"), ("openai/", "no name"), ("m", "choose from")],
)
def test_a_wrong_shorthand_is_explained(shorthand, cause):
    with pytest.raises(InputError, match=f"--model: .*{cause}"):
        model_settings(shorthand)
    with pytest.raises(InputError, match=f"model: .*{cause}"):
        Document.from_data({"model": shorthand}).parse(Holder)
