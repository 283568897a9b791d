"""The parts of the agent for Harbor that need neither Harbor nor a container."""

import pytest

from evaluators.settings import Document, InputError
from orchestrator.agents.base import AgentRequest, LocalEngineClient
from orchestrator.config.roles import WorkersConfig
from orchestrator.gateway import Upstream
from orchestrator.harbor.options import HarborOptions
from orchestrator.harbor.session import ContainerSession
from orchestrator.runbook.deadline import Deadline
from orchestrator.search.contexts.builder import Context
from orchestrator.store.call_file import CallFile
from orchestrator.usage import Charge, Usage


@pytest.mark.parametrize(
    ("given", "model", "cause"),
    [
        ({}, "openai/m", "needs a budget"),
        ({"tokens": "1M"}, None, "needs --model"),
        ({"tokens": "1M", "worker": "claude"}, "openai/m", "api: anthropic"),
        ({"tokens": "1M", "model_settings": {"price": 1}}, "openai/m", "prices"),
        ({"usd": 3}, "vllm/unlisted", "needs the prices"),
    ],
)
def test_bad_options_are_refused_with_their_cause(given, model, cause):
    with pytest.raises(InputError, match=cause):
        Document.from_data(given, "--ak").parse(HarborOptions).role(model)


def test_no_variable_takes_the_key_into_the_container(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-" + "dummy" * 8)
    (book := tmp_path / "book.yaml").write_text("variables: [OPENAI_API_KEY]\nnodes: {a: End.}")

    def check(agent_env, task_env=None, **given):
        model = {"base_url": "http://127.0.0.1:9/v1", "api_key_env": "OPENAI_API_KEY"}
        given |= {"tokens": "1M", "model_settings": model}
        options = Document.from_data(given, "--ak").parse(HarborOptions)
        upstream = Upstream.from_config(options.role("openai/m").model)
        options.refuse_key_in_container(upstream, agent_env, task_env or {})

    check({"A": "plain"}, variables={"B": "plain"})
    with pytest.raises(InputError, match="--agent-env A would"):
        check({"A": key})
    with pytest.raises(InputError, match="task's C would"):
        check({}, {"C": key})
    with pytest.raises(InputError, match="runbook's B would"):
        check({}, variables={"B": f"review --key {key}"})
    with pytest.raises(InputError, match="runbook's OPENAI_API_KEY would"):
        check({}, runbook=str(book))


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("heavy", "handoff", "warning"),
    [(10, 5, ""), (9000, 5, "Start nothing slow"), (9000, 8000, "hand off now")],
)
async def test_a_worker_is_warned_by_the_runbooks_deadline(tmp_path, heavy, handoff, warning):
    buffers = {"heavy_work_buffer_seconds": heavy, "handoff_buffer_seconds": handoff}
    deadline = Deadline.after(3600).model_copy(update=buffers)
    request = AgentRequest(WorkersConfig(), Context("", ""))
    session = ContainerSession(request, LocalEngineClient(), None, tmp_path, deadline)
    said = (await session.allowance()).warning
    assert warning in said
    assert bool(said) == bool(warning)


@pytest.mark.anyio
async def test_spend_is_reported_at_each_change_and_for_each_step(tmp_path):
    ledger, reports = CallFile(tmp_path / "calls.jsonl"), []
    ledger.report_to(reports.append)
    call = await ledger.reserve(0, "m", Charge(Usage(900, output=100), 2.0, estimated=True))
    await ledger.settle(call, Charge(Usage(10, 20, output=5), 0.5))
    ledger.report_to(reports.append)
    await ledger.reserve(0, "m", Charge(Usage(70), 1.0, estimated=True))
    totals = [(each.usage.tokens, each.usd, each.estimated) for each in (*reports, ledger.total)]
    assert totals == [(1000, 2.0, True), (35, 0.5, False), (70, 1.0, True), (105, 1.5, True)]
