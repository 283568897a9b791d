"""From a model's settings to an address, a key and an output cap."""

import pytest
from pydantic import ValidationError

from evaluators.settings import InputError
from orchestrator.config.model import ModelConfig
from orchestrator.gateway import Upstream
from tests.gateway.rig import KEY, MESSAGES

OTHER = "http://127.0.0.1:8000/v1"


def upstream(**settings):
    return Upstream.from_config(ModelConfig(name="m", **settings))


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("MY_KEY", "mine\n")


def test_the_default_key_goes_only_to_the_default_host():
    assert upstream().headers()["authorization"] == f"Bearer {KEY}"
    for base_url in (OTHER, "https://api.openai.com.example/v1", "http://api.openai.com/v1"):
        assert "authorization" not in upstream(base_url=base_url).headers()
    assert (
        upstream(base_url=OTHER, api_key_env="MY_KEY").headers()["authorization"] == "Bearer mine"
    )


@pytest.mark.parametrize("value", ["", "two\nlines", "clé"])
def test_a_missing_or_mangled_key_names_its_variable(monkeypatch, value):
    monkeypatch.setenv("MY_KEY", value)
    with pytest.raises(InputError, match="MY_KEY"):
        upstream(api_key_env="MY_KEY")


@pytest.mark.parametrize(
    ("base_url", "field"), [(None, "max_completion_tokens"), (OTHER, "max_tokens")]
)
def test_each_server_gets_the_cap_that_it_honours(base_url, field):
    dialect = upstream(base_url=base_url).dialect
    body = dialect.capped(dialect.validate({"messages": MESSAGES}), 99)
    assert body == {"model": "m", "messages": MESSAGES, field: 99}


def test_the_default_cap_leaves_most_of_a_small_context_to_the_prompt():
    assert upstream().max_output_tokens == 16_384
    assert upstream(context_tokens=8192).max_output_tokens == 2048


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"base_url": "127.0.0.1:8000"}, "address such as"),
        ({"base_url": "http://127.0.0.1:port/v1"}, "Port"),
        ({"base_url": "http://me:secret@127.0.0.1/v1"}, "no password"),
        ({"api_key_env": "sk-abc"}, "not the key itself"),
        ({"allow_fields": ["max_tokens"]}, "sets itself"),
        ({"api": "anthropic", "reasoning_effort": "none"}, "lowest"),
        ({"api": "local", "base_url": OTHER}, "its own server"),
        ({"max_output_tokens": 4096, "context_tokens": 4096}, "below context_tokens"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        ModelConfig(name="m", **settings)
