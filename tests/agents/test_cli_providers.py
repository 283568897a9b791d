"""What real providers do to the real Codex and Claude Code, played by the scripted one."""

import pytest

from orchestrator.gateway.dialects.anthropic import AnthropicDialect
from tests.gateway.test_causes import REFUSAL
from tests.support.agent_clis import KEY, Cli, sent
from tests.support.provider import Reply, ScriptedProvider

PDF = "%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("SLA_TEST_KEY", KEY)


def test_claude_code_goes_on_after_a_pdf_and_asks_for_no_other_model_after_a_refusal(
    project, monkeypatch
):
    paper, asked_for = project.write("notes/paper.pdf", PDF), set()
    validate = AnthropicDialect.validate

    def noting_the_model(dialect, body):
        asked_for.add(body["model"])
        return validate(dialect, body)

    def script(request):
        if request.tool_results:
            return REFUSAL
        is_first = len(provider.requests) == 1
        return Reply(tool_calls=[("Read", {"file_path": str(paper)})]) if is_first else "Done."

    monkeypatch.setattr(AnthropicDialect, "validate", noting_the_model)
    with ScriptedProvider(script) as provider:
        model = {"name": "claude-opus-5-5"}
        Cli("claude").run(project, provider, model=model, workers={"read": ["notes"]})
    assert provider.requests[0].body["max_tokens"] == 64_000
    assert "This PDF was left out" in sent(provider.requests[1])
    assert asked_for == {"claude-opus-5-5"}
    [detail] = project.column("select detail from v_trials where outcome = 'error'")
    assert "category frontier_llm" in detail


def test_codexs_trials_share_one_cache_key_also_after_a_resume(project):
    with ScriptedProvider(lambda request: "Done.") as provider:
        Cli("codex").run(project, provider)
        project.resume("budget.epochs=2")
    first, second = (request.body["prompt_cache_key"] for request in provider.requests)
    assert first == second
