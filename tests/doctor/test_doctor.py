import json
import socket

import pytest
from structlog.testing import capture_logs

from orchestrator.api.doctor import diagnose
from tests.doctor.conftest import KEY
from tests.support.agent_clis import MODELS, for_each_cli

cli = for_each_cli()
LISTING = ("GET", "/v1/models", True)
PRICES = {"input": 10, "output": 50, "cached": 1}


def configure(project, provider, model=(), **sections):
    defaults = {"workers": {"agent": "rewrite"}, "budget": {"tokens": "50M"}}
    model = {"api_key_env": "SLA_TEST_KEY", "prices": PRICES, **dict(model)}
    return project.configure(provider=provider, model=model, **defaults | sections)


def found(diagnosis, check):
    (finding,) = [finding for finding in diagnosis.findings if finding.check == check]
    return f"{finding.status}: {finding.detail}"


def test_without_a_configuration_it_checks_the_machine(project, backend):
    report = json.loads(project.sla("doctor", "--json").stdout)
    details = {finding["check"]: finding["detail"] for finding in report["findings"]}
    assert report["ok"]
    assert list(details) == ["extras", "scratch", "sandbox"]
    assert all(words in details["sandbox"] for words in [backend.name, *backend.gaps])


@pytest.mark.parametrize("api", ["openai-chat", "openai-responses", "anthropic"])
def test_builtin_workers_run_a_command_and_the_provider_only_lists(project, provider, api):
    roles = {"advisor": {"agent": "builtin"}, "workers": {"agent": "builtin"}}
    diagnosis = diagnose(configure(project, provider, {"api": api}, **roles))
    assert diagnosis.ok, diagnosis
    assert found(diagnosis, "workers").startswith("ok: builtin: ran a shell command")
    assert found(diagnosis, "judge").startswith("ok: the seed scores 0 (value)")
    assert provider.requests == [LISTING]


def test_coding_agents_are_rehearsed_in_both_roles(project, provider, cli):
    config = configure(project, provider, MODELS[cli.name], advisor=cli.role, workers=cli.role)
    with capture_logs() as logs:
        diagnosis = diagnose(config)
    assert [entry for entry in logs if "gaps" not in entry] == []
    assert found(diagnosis, "advisor").startswith(f"ok: {cli.name}: passed on a reply")
    assert found(diagnosis, "workers").startswith(f"ok: {cli.name}: ran a shell command")
    assert [request[:2] for request in provider.requests] == [LISTING[:2]]


def test_every_failure_is_reported_with_its_remedy_and_nothing_is_stored(project, provider):
    project.write("task/private/judge.py", "raise RuntimeError('a slip in the judge')")
    project.write("prompts/rewrite.j2", "{{ no_such_variable }}")
    config = configure(
        project,
        provider,
        {"api": "openai-responses", "api_key_env": "SLA_UNSET_KEY", "prices": None},
        advisor={"agent": "codex", "executable": "nowhere/codex"},
        context={"prompts": "prompts"},
        budget={"usd": 100},
    )
    lines = project.sla("doctor", config, status=1).stdout
    failed = [line.split()[1] for line in lines.splitlines() if line.startswith("failed")]
    assert failed == ["advisor", "judge", "key", "prices", "prompts"]
    for words in ["npm install", "a slip in the", "SLA_UNSET_KEY", "prices: {", "no_such_variable"]:
        assert words in lines
    assert "skipped  budget" in lines
    assert provider.requests == []
    assert not list(project.folder.glob("*.db*"))
    assert not list(project.scratch.glob("sla-run-*"))


def test_a_bad_configuration_exits_2(project):
    assert "budget" in project.sla("doctor", "--task", "task", "--tokens", "lots", status=2).stderr


def test_checks_that_need_a_sandbox_are_skipped_without_a_scratch_folder(
    project, provider, monkeypatch
):
    monkeypatch.setenv("SLA_SCRATCH", str(project.write("a-file", "")))
    diagnosis = diagnose(configure(project, provider))
    assert "failed: no scratch folder (set SLA_SCRATCH" in found(diagnosis, "scratch")
    skipped = [finding.check for finding in diagnosis.findings if finding.status == "skipped"]
    assert skipped == ["sandbox", "environment", "judge", "workers"]
    assert found(diagnosis, "key").startswith("ok")


@pytest.mark.parametrize(("status", "ok"), [(401, False), (403, False), (404, True), (500, True)])
def test_only_a_refusal_counts_against_the_key(project, provider, status, ok):
    provider.status = status
    diagnosis = diagnose(configure(project, provider))
    assert diagnosis.ok == ok
    assert f"status {status}" in found(diagnosis, "key")
    assert KEY not in repr(diagnosis)


def test_a_server_that_is_down_fails(project, provider):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        diagnosis = diagnose(configure(project, provider, {"base_url": address}))
    assert found(diagnosis, "key").startswith(f"failed: m at {address} cannot be reached")


def test_an_unusable_proxy_variable_is_a_finding(project, provider, monkeypatch):
    monkeypatch.setattr("orchestrator.gateway.connections.is_this_machine", lambda host: False)
    monkeypatch.setenv("https_proxy", provider.base_url.replace("http:", "unknown:"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    diagnosis = diagnose(configure(project, provider))
    assert found(diagnosis, "key").startswith("failed: the proxy or certificate variables")


def test_tokens_and_dollars_are_turned_into_epochs(project, provider):
    workers = {"agent": "builtin", "count": 2, "trials": 2, "tokens": "500k"}
    config = configure(project, provider, workers=workers, budget={"tokens": "20M", "usd": 1000})
    diagnosis = diagnose(config)
    assert found(diagnosis, "budget").startswith("ok: budget.tokens buys about 10 epochs")
    # 1.8M cached tokens at $1, 160k written at $10, and 40k of output at $50.
    assert diagnosis.estimate.usd_per_epoch == pytest.approx(5.4)

    diagnosis = diagnose(config, overrides=["budget.usd=10.8"])
    assert found(diagnosis, "budget").startswith("warning: budget.usd buys about 2 epochs")
    assert diagnosis.ok


def test_one_call_agents_are_estimated_by_their_real_contexts(project, provider):
    config = configure(project, provider, budget={"tokens": "50M", "trials": 45})
    small = diagnose(config).estimate
    assert (small.limit, small.epochs, small.is_short) == ("budget.trials", 5, False)
    project.write("task/seed/solution.py", "def value():\n    return 0\n" + "# padding\n" * 4000)
    growth = diagnose(config).estimate.tokens_per_epoch - small.tokens_per_epoch
    assert growth == pytest.approx(9 * 40_000 / 4, rel=0.01)


def test_a_dollar_budget_that_nothing_draws_on_fails(project, provider):
    config = configure(project, provider, {"prices": {"input": 0, "output": 0}}, budget={"usd": 5})
    assert found(diagnose(config), "budget").startswith("failed: budget.usd cannot end a run")
