"""Whole runs in which the provider fails for a while."""

import signal
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest

from orchestrator.engine import loop
from orchestrator.engine.startup import models
from orchestrator.gateway import OUTAGE_MESSAGE, RetryPolicy, server
from tests.support.agent_clis import for_each_cli
from tests.support.projects import fenced, is_advisor, plan, solution, wait_until
from tests.support.provider import Reply, ScriptedProvider
from tests.support.storm import run_through_a_storm

cli = for_each_cli()

OVERLOADED = Reply("Overloaded", status=529)
REWRITE = {"agent": "rewrite", "count": 1, "trials": 1}
TWO_TRIALS = {"tokens": "1M", "trials": 2}


@pytest.fixture
def short_back_off(monkeypatch):
    policy = partial(RetryPolicy, first_delay=0.01, longest_delay=0.05)
    monkeypatch.setattr(models, "RetryPolicy", policy)


def down_for(seconds, script, failure=OVERLOADED):
    """Return a script that answers once, fails for that long, and then answers again."""
    times = []

    def failing(request):
        times.append(time.monotonic())
        is_down = len(times) > 1 and times[-1] - times[1] < seconds
        return failure if is_down else script(request)

    return failing


def down_after_one_answer():
    return down_for(float("inf"), lambda request: fenced(1))


@pytest.mark.usefixtures("short_back_off")
def test_an_outage_counts_against_neither_an_advisors_timeout_nor_a_trials(project):
    def script(request):
        if len(provider.requests) == 1:
            return "An answer, but no plan."
        role = is_advisor(request)
        if time.monotonic() - first_asked.setdefault(role, time.monotonic()) < 2.2:
            return OVERLOADED
        return plan("a") if role else fenced(1)

    first_asked = {}
    with ScriptedProvider(script) as provider:
        status = project.run(
            advisor={"agent": "builtin", "timeout": 2, "retries": 1},
            workers=REWRITE | {"timeout": 2},
            provider=provider,
            budget={"tokens": "1M", "trials": 1},
        )
    assert (status.outcomes, status.unplanned_epochs) == ({"kept": 1}, 0)
    assert status.tokens == provider.tokens_served


@pytest.mark.usefixtures("short_back_off")
def test_a_model_that_answered_before_a_resume_is_waited_for_at_that_address(project_on_each_db):
    project = project_on_each_db
    with ScriptedProvider(down_after_one_answer()) as provider:
        gateway = {"outage_timeout": 0.2}
        first = project.run(workers=REWRITE, provider=provider, gateway=gateway, budget=TWO_TRIALS)
        second = project.resume()
    with ScriptedProvider(lambda request: OVERLOADED) as other:
        moved = project.resume(f"model.base_url={other.base_url}")
    assert {each.stop_reason for each in (first, second, moved)} == {"provider"}
    assert first.stop_detail.startswith(OUTAGE_MESSAGE)
    assert second.stop_detail.startswith(OUTAGE_MESSAGE)
    assert "Check model.base_url" in moved.stop_detail


@pytest.mark.parametrize("how", ["ctrl-c", "pause"])
def test_a_pause_does_not_wait_for_the_provider(project, how):
    with ScriptedProvider(down_after_one_answer()) as provider:
        config = project.configure(workers=REWRITE, provider=provider, budget=TWO_TRIALS)
        process = project.start("run", config, "--name", "r")
        wait_until(lambda: len(provider.requests) > 1)
        if how == "pause":
            project.sla("pause", "r")
        else:
            process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 3
    reason = "user" if how == "pause" else "signal"
    assert project.rows("SELECT stop_reason, trials FROM v_runs") == [(reason, 1)]


@pytest.mark.usefixtures("short_back_off")
def test_an_advisor_that_gives_up_on_an_outage_uses_none_of_its_retries(project):
    script = """
        from urllib.request import Request, urlopen
        body = json.dumps({"messages": [{"role": "user", "content": "hi"}]}).encode()
        key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
        request = Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key)
        urlopen(request).read()
        urlopen(request, timeout=0.7).read()
        plan("a")
    """
    with ScriptedProvider(down_for(2, lambda request: fenced(1))) as provider:
        status = project.run(
            advisor=project.agent("advisor", script, retries=0),
            workers=REWRITE,
            provider=provider,
            budget={"tokens": "1M", "trials": 1},
        )
    assert (status.outcomes, status.unplanned_epochs) == ({"kept": 1}, 0)
    assert any(request.is_probe for request in provider.requests)


@pytest.mark.usefixtures("short_back_off")
def test_a_worker_that_gives_up_on_an_outage_goes_on_from_its_files(project):
    script = """
        from urllib.request import Request, urlopen
        if current() == -1:
            submit(5)
            sys.exit()
        submit(-1)
        body = json.dumps({"messages": [{"role": "user", "content": "hi"}]}).encode()
        key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
        request = Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key)
        urlopen(request).read()
        urlopen(request, timeout=0.7).read()
    """
    with ScriptedProvider(down_for(2, lambda request: "Hello.")) as provider:
        workers, budget = project.agent("w", script, count=1), {"tokens": "1M", "trials": 1}
        project.run(workers=workers, provider=provider, budget=budget)
    outcomes = project.rows("SELECT outcome, score FROM v_trials ORDER BY trial")
    assert outcomes == [("interrupted", None), ("kept", 5)]


@pytest.mark.usefixtures("short_back_off")
def test_a_coding_agent_that_gives_up_goes_on_from_its_checkpoint(cli, project):
    def script(request):
        is_resumed = "unfinished work" in request.text
        if request.is_probe or (is_resumed and request.tool_results):
            return "Done."
        if request.tool_results:
            refused.append(request)
            if len(refused) == 2:  # its program ends while the gateway waits
                for process in psutil.Process().children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        if process.name() == cli.name:
                            process.kill()
            return OVERLOADED
        return cli.shell(f"sed -i 's/{'-1/5' if is_resumed else '0/-1'}/' solution.py")

    refused = []
    with ScriptedProvider(script) as provider:
        cli.run(project, provider)
    outcomes = project.rows("SELECT outcome, score FROM v_trials ORDER BY trial")
    assert outcomes == [("interrupted", None), ("kept", 5)]


@pytest.mark.usefixtures("short_back_off")
def test_a_coding_agent_keeps_its_conversation_through_an_outage(cli, project, monkeypatch):
    def script(request):
        if request.is_probe or request.tool_results:
            return "Done."
        return cli.shell(f"printf '{solution(2)}' > solution.py")

    monkeypatch.setattr(server, "KEEP_ALIVE_SECONDS", 0.1)
    with ScriptedProvider(down_for(1, script, Reply(error="overloaded_error"))) as provider:
        cli.run(project, provider)
    assert project.rows("SELECT outcome, report FROM v_trials") == [("kept", "Done.")]
    assert project.column("SELECT tokens FROM v_runs") == [provider.tokens_served]


ASKING = """
from urllib.request import Request, urlopen
def ask(text, **options):
    body = json.dumps({"messages": [{"role": "user", "content": text}]}).encode()
    key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    urlopen(Request(url, body, key), **options).read()
"""
BOOK = "name: b\ninitial: work\nnodes: {work: {next: done}, done: {}}"


def refusing_one_request(request):
    return OVERLOADED if "REFUSED" in request.text else "Hello."


@pytest.mark.usefixtures("short_back_off")
@pytest.mark.parametrize("runbook", [None, "book.yaml"])
def test_a_worker_that_alone_is_always_refused_pauses_the_run(project, monkeypatch, runbook):
    monkeypatch.setattr(loop, "OUTAGES_BEFORE_ERROR", 2)
    monkeypatch.setattr(loop, "ERRORS_BEFORE_PAUSE", 1)
    project.write("book.yaml", BOOK)
    code = ASKING + "ask('hi'); ask('REFUSED', timeout=0.15)"
    with ScriptedProvider(refusing_one_request) as provider:
        workers = project.agent("w", code, count=1, runbook=runbook)
        status = project.run(workers=workers, provider=provider, budget=TWO_TRIALS)
    assert status.stop_reason == "errors"
    assert len(project.rows("SELECT 1 FROM v_contexts")) <= 3


def test_a_runbook_trial_that_a_pause_suspended_is_scored_if_the_run_then_ends(project):
    project.write("book.yaml", BOOK)
    code = ASKING + "time.sleep(600 * (worker == 2)); submit(7); ask('hi'); ask('REFUSED')"
    with ScriptedProvider(refusing_one_request) as provider:
        workers = project.agent("w", code, count=2, runbook="book.yaml")
        config = project.configure(workers=workers, provider=provider, budget=TWO_TRIALS)
        process = project.start("run", config, "--name", "r")
        wait_until(lambda: len(provider.requests) > 1)
        project.sla("pause", "r")
        assert any("go on from its runbook" in line for line in process.stderr)
        project.sla("stop", "r")
        process.communicate()
    assert project.rows("SELECT status, best_score FROM v_runs") == [("finished", 7)]


@pytest.mark.timeout(600)
def test_a_short_storm_loses_no_trial(project, monkeypatch):
    monkeypatch.setattr(models, "RetryPolicy", partial(RetryPolicy, first_delay=0.05))
    result = run_through_a_storm(project, agent="builtin", seed=1, trials=16, pace=0.03, steps=6)
    assert sum(result.outcomes.values()) == 16
    assert result.storm.faults
