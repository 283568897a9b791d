"""A budget that went on estimated charges, and `sla reconcile`."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import pytest
from sqlalchemy import update
from typer.testing import CliRunner

import orchestrator
from orchestrator import InputError, reconcile
from orchestrator.cli import app
from orchestrator.engine import requests
from orchestrator.engine.control import Stop
from orchestrator.engine.reconcile import paused_if_estimated
from orchestrator.store.database import Database
from orchestrator.store.experiments import Member, StoredExperiment, enrol, spend_of_members
from orchestrator.store.read.progress import progress
from orchestrator.store.read.run import RunBrowser
from orchestrator.store.run.requests import add_request
from orchestrator.store.run.spend import by_role
from orchestrator.store.schema.search import runs
from tests.support.projects import SHORT_PROMPTS, fenced, wait_until
from tests.support.provider import Reply, ScriptedProvider

WORKER = {"agent": "rewrite", "count": 1, "trials": 9, "briefing": False}
MODEL = {"prices": {"input": 10, "output": 10}, "max_output_tokens": 10_000}
USAGE = {"prompt_tokens": 900, "completion_tokens": 100}


def unreported(*calls, held=None, release=None):
    """Return a script whose calls each gain and take 1,000 tokens, but some report no usage."""
    numbers = count(1)

    def script(request):
        number = next(numbers)
        hold = release if number == held else None
        return Reply(fenced(number), usage={} if number in calls else USAGE, hold=hold)

    return script


def run(project, provider, **budget):
    return project.run(
        workers=WORKER, provider=provider, model=MODEL, search=SHORT_PROMPTS, budget=budget
    )


def sla(project, *words):
    return CliRunner().invoke(app, [*words, "--db", project.db])


def consistent_status(project, name):
    """Assert that every account of a run's spend agrees, and return its status."""
    with closing(Database(project.db)) as database, database.reading() as connection:
        browser = RunBrowser(connection, database.content, name)
        status, series = browser.report.status(), progress(browser)
        roles = by_role(connection, browser.run.id, with_open=False)
    where = f"WHERE run = '{name}'"
    parts = "uncached_tokens + cached_tokens + cache_write_tokens + output_tokens"
    calls = project.rows(f"SELECT tokens, {parts}, usd FROM v_calls {where}")
    [(tokens, inherited)] = project.rows(f"SELECT tokens, fork_tokens FROM v_runs {where}")
    assert all(n == whole and usd == pytest.approx(n / 1e5) for n, whole, usd in calls)
    assert status.tokens == tokens == (inherited or 0) + sum(call[0] for call in calls)
    assert status.tokens == sum(role.tokens for role in roles) == series.end.tokens
    assert status.estimated_tokens == sum(role.estimated for role in roles)
    assert status.usd == pytest.approx(tokens / 1e5) == sum(role.usd for role in roles)
    assert series.trials[-1].tokens == series.bests[-1].tokens == tokens
    assert series.trials[-1].usd == pytest.approx(status.usd)
    return status


def test_a_budget_of_estimates_pauses_until_it_is_reconciled(project_on_each_db):
    project = project_on_each_db
    with ScriptedProvider(unreported(2, 3, 5)) as provider:
        paused = run(project, provider, tokens=26_000, trials=5)
        assert (paused.status, paused.stop_reason, paused.trials) == ("paused", "estimated", 3)
        assert "`sla reconcile r --estimated TOKENS`" in paused.stop_detail

        again = sla(project, "resume", "r", "--set", "workers.timeout=5m")
        assert (again.exit_code, len(provider.requests)) == (3, 3)
        assert "sla stop r" in again.stdout
        for nonsense, words in [(-1, "give a count"), ("lots", "give a count"), ("1M", "more")]:
            with pytest.raises(InputError, match=words):
                reconcile("r", nonsense, db=project.db)

        orchestrator.fork("r", name="before", db=project.db)
        answer = json.loads(sla(project, "reconcile", "r", "--estimated", "2k", "--json").stdout)
        assert f"{paused.estimated_tokens:,} estimated tokens by 2,000" in answer["result"]
        status = consistent_status(project, "r")
        assert (status.tokens, status.estimated_tokens) == (3000, 0)
        assert project.column("SELECT detail FROM v_events WHERE kind = 'reconcile'") == [
            answer["result"]
        ]
        with pytest.raises(InputError, match="no estimated charges"):
            reconcile("r", 0, db=project.db)

        orchestrator.fork("r", name="early", at_tokens=2500, db=project.db)
        early = consistent_status(project, "early")
        assert (early.trials, early.tokens) == (2, pytest.approx(2000, abs=50))
        assert consistent_status(project, "before").tokens == paused.tokens
        reconcile("before", 0, db=project.db)
        assert consistent_status(project, "before").tokens == 1000

        assert project.resume().stop_reason == "trials"
    reconcile("r", 7, db=project.db)
    status = consistent_status(project, "r")
    assert (status.status, status.tokens) == ("finished", 4007)
    with closing(Database(project.db)) as database, database.writing() as connection:
        enrol(connection, StoredExperiment("e", "", None, 1, 1), [Member("r", "e", "v", 1, "")])
        [member] = spend_of_members(connection, "e")
    assert (member.spent["tokens"], member.room["tokens"]) == (4007, 26_000 - 4007)


def test_a_dollar_budget_pauses_too_and_a_person_may_end_or_extend_it(project):
    with ScriptedProvider(unreported(1)) as provider:
        assert run(project, provider, usd=0.13).stop_reason == "estimated"
        orchestrator.change_settings("r", ["budget.trials=9"], db=project.db)
        assert (project.resume().stop_reason, len(provider.requests)) == ("estimated", 1)
        orchestrator.change_settings("r", ["budget.usd=0.131"], db=project.db)
        assert project.column("SELECT stop_reason FROM v_runs") == ["extended"]

    [estimated] = project.column("SELECT estimated_tokens FROM v_runs")
    for tokens, reason in [(20 * estimated, "tokens"), (20 * estimated - 1, "estimated")]:
        orchestrator.change_settings("r", [f"budget.tokens={tokens}"], db=project.db)
        with closing(Database(project.db)) as database, database.reading() as connection:
            history = RunBrowser(connection, database.content, "r").history
            end = paused_if_estimated(history, Stop("finished", "tokens", ""), "r")
        assert end.reason == reason
    orchestrator.stop("r", db=project.db)
    reconcile("r", 1000, db=project.db)
    assert project.rows("SELECT status, stop_reason FROM v_runs") == [("finished", "user")]


def test_a_run_that_has_finished_on_estimates_is_reconciled_and_resumed(project, monkeypatch):
    monkeypatch.setattr("orchestrator.engine.reconcile._MOST_ESTIMATED", 0.99)
    with ScriptedProvider(unreported(1)) as provider:
        status = run(project, provider, tokens=13_000, trials=2)
        assert (status.status, status.stop_reason, status.trials) == ("finished", "tokens", 1)
        with closing(Database(project.db)) as database:  # the resume itself serves it
            add_request(database, "r", "reconcile", {"tokens": 1000})
        assert project.resume().stop_reason == "trials"
    assert consistent_status(project, "r").tokens == 2000


def test_a_live_budget_follows_and_the_call_in_flight_is_left_alone(project, monkeypatch):
    monkeypatch.setattr(requests, "_POLL_SECONDS", 0.05)
    release = threading.Event()
    script = unreported(1, 2, held=2, release=release)
    with ThreadPoolExecutor() as pool, ScriptedProvider(script) as provider:
        running = pool.submit(run, project, provider, tokens=25_000, trials=3)
        wait_until(lambda: len(provider.requests) == 2 or running.done())
        _, in_flight = project.column("SELECT tokens FROM v_calls")
        reconcile("r", 1000, db=project.db)
        calls = project.rows("SELECT tokens, estimated FROM v_calls")
        release.set()
        assert calls == [(1000, False), (in_flight, True)]
        assert running.result().stop_reason == "trials"
    assert consistent_status(project, "r").estimated_tokens == in_flight

    with closing(Database(project.db)) as database, database.writing() as connection:
        # As a kill leaves it: the last call is open, and not yet in the totals.
        connection.exec_driver_sql(
            "UPDATE calls SET settled_seq = NULL WHERE seq = (SELECT max(seq) FROM calls)"
        )
        connection.exec_driver_sql("UPDATE calls SET estimated = 1 WHERE settled_seq IS NULL")
        connection.execute(update(runs).values(status="running"))
    assert f"replaced {in_flight + 1000:,} " in reconcile("r", 0, db=project.db)
    assert project.rows("SELECT tokens, estimated_tokens FROM v_runs") == [(1000, 0)]
