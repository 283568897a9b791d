"""The bundled prompt task works in each dialect. A script routes its messages, not a model."""

import runpy

import pytest

import orchestrator
from tests.support.provider import ScriptedProvider
from tests.tasks.cheats import bundled

TASK = bundled("ticket-routing")
generate = runpy.run_path(str(TASK.folder / "private/messages.py"))["generate"]
SEARCH, HOLDOUT = dict(generate("search")), dict(generate("holdout"))


def route(request):
    """Name the right queue for a prompt that has rules, and else the same one every time."""
    queue = next(queue for text, queue in (SEARCH | HOLDOUT).items() if text in request.text)
    return f"{queue.title()}." if "Rules" in request.text else "technical"


def check(provider, api, candidate=None):
    url = provider.base_url.removesuffix("/v1" if api == "anthropic" else "")
    settings = ["model.name=m", f"model.api={api}", f"model.base_url={url}"]
    return orchestrator.check("ticket-routing", candidate, quick=True, overrides=settings)


def test_the_splits_share_no_message():
    assert len(generate("search")) == len(generate("holdout")) == 36
    assert SEARCH.keys().isdisjoint(HOLDOUT)


@pytest.mark.parametrize("api", ["openai-chat", "openai-responses", "anthropic"])
def test_the_seed_is_scored_in_each_dialect(project, api):
    with ScriptedProvider(route) as provider:
        result = check(provider, api)
    assert result.score == pytest.approx(12 / 36)
    assert result.metrics["model_tokens"] == provider.tokens_served
    assert result.notes == [f"The calls to m took {provider.tokens_served:,} tokens."]


@pytest.mark.parametrize(
    ("prompt", "score", "said"),
    [
        ("Rules. {message}", 1, "0 of 36 are wrong"),
        ("Rules.", None, "must hold {message}"),
        ("Rules. {message}" + "x" * 2000, None, "characters is 2016, and must be at most 2000"),
    ],
    ids=["right", "no message", "too long"],
)
def test_other_prompts(project, prompt, score, said):
    folder = project.write("candidate/prompt.txt", prompt).parent
    with ScriptedProvider(route) as provider:
        result = check(provider, "openai-chat", folder)
    assert (result.score, len(provider.requests)) == (score, 36 if score else 0)
    assert said in result.feedback


def test_a_check_without_a_model_says_what_to_give(project):
    with pytest.raises(orchestrator.InputError, match="call a model; name one with --model"):
        orchestrator.check("ticket-routing")
