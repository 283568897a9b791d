"""Dollars, caps and several models, in whole runs."""

import pytest

from orchestrator import InputError
from orchestrator.config.load import read_config
from tests.support.projects import fenced, is_advisor, plan
from tests.support.provider import Reply, ScriptedProvider

REWRITE = {"agent": "rewrite", "count": 4}
USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}
CALL_UNTIL_REFUSED = """
    import urllib.request
    submit(current() + 1)
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "hi"}]}).encode()
    while True:
        urllib.request.urlopen(urllib.request.Request(
            os.environ["OPENAI_BASE_URL"] + "/chat/completions", body,
            {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}))
"""


def test_a_dollar_budget_is_hard_across_a_resume(project_on_each_db):
    project = project_on_each_db
    model = {"prices": {"input": 10, "output": 100}, "max_output_tokens": 500}
    with ScriptedProvider(lambda request: Reply("no code", usage=USAGE)) as provider:
        first = project.run(
            workers=REWRITE, provider=provider, model=model, budget={"usd": "$0.30"}
        )
        second = project.resume("budget.usd=0.6")
    assert (first.stop_reason, second.stop_reason) == ("usd", "usd")
    assert 0.2 < first.usd <= 0.3 < 0.5 < second.usd <= 0.6
    assert second.usd == pytest.approx(0.02 * len(provider.requests))
    assert project.column("SELECT sum(usd) FROM v_calls") == [pytest.approx(second.usd)]


def test_a_model_without_a_price_runs_on_tokens_but_not_on_dollars(project):
    with ScriptedProvider(lambda request: fenced(1)) as provider:
        with pytest.raises(InputError, match="needs the prices of m"):
            project.run(workers=REWRITE, provider=provider, budget={"usd": 5})
        status = project.run(
            workers=REWRITE, provider=provider, budget={"tokens": "1M", "trials": 1}
        )
    assert (status.usd, project.column("SELECT usd FROM v_runs")) == (None, [None])


def test_a_trials_cap_ends_that_trial_and_its_work_counts(project):
    with ScriptedProvider(lambda request: Reply("ok", usage=USAGE)) as provider:
        status = project.run(
            workers=project.agent("worker", CALL_UNTIL_REFUSED, count=1, tokens=10_000),
            provider=provider,
            budget={"tokens": "1M", "trials": 2},
        )
    assert status.outcomes == {"kept": 2}
    for tokens, detail in project.rows("SELECT tokens, detail FROM v_trials"):
        assert 7000 < tokens <= 10_000
        assert "used up its trial's tokens" in detail


def test_a_cap_too_small_for_any_call_pauses_the_run(project):
    with ScriptedProvider(lambda request: fenced(1)) as provider:
        workers = {"agent": "rewrite", "count": 1, "tokens": 100}
        status = project.run(workers=workers, provider=provider, budget={"tokens": "1M"})
    assert (status.status, provider.requests) == ("paused", [])
    assert "workers.tokens" in status.stop_detail


def test_the_advisor_and_each_worker_may_have_a_model_of_its_own(project):
    def script(request):
        return plan("a", "b", "c") if is_advisor(request) else fenced(1)

    with ScriptedProvider(script) as provider:
        big, one, two = (
            {"api": api, "name": name, "base_url": provider.base_url}
            for api, name in [
                ("anthropic", "big"),
                ("openai-chat", "one"),
                ("openai-responses", "two"),
            ]
        )
        project.run(
            advisor={"model": big},
            workers={"agent": "rewrite", "count": 3, "trials": 1, "models": [one, two]},
            gateway={"concurrency": 1},
            budget={"tokens": "1M", "epochs": 1},
        )
    query = (
        """SELECT coalesce(worker, 0), model FROM v_calls LEFT JOIN v_trials USING (run, trial)"""
    )
    assert sorted(project.rows(query)) == [(0, "big"), (1, "one"), (2, "two"), (3, "one")]
    assert project.column("SELECT tokens FROM v_runs") == [provider.tokens_served]


def test_an_option_can_add_to_a_model_that_is_named_in_short():
    config = {"task": "count-primes", "model": "anthropic/x", "budget": {"tokens": 1}}
    model = read_config(config, ["model.temperature=0"])[0].model
    assert (model.api, model.name, model.temperature) == ("anthropic", "x", 0)
