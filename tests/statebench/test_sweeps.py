"""These tests run whole sweeps against a scripted provider."""

import json
import signal
import subprocess
import sys
import threading
from collections import Counter

import psycopg
import pytest
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

from evaluators.settings import InputError
from orchestrator import Records, RunBusy
from orchestrator.api import statebench
from orchestrator.cli.statebench import print_report
from tests.statebench.interpreter import solve, statements
from tests.support.provider import Reply, ScriptedProvider

pytestmark = pytest.mark.slow


def forgetful(request):
    """Answer correctly for up to six updates of three registers, and then get `a` wrong."""
    state = solve(request.text)
    state["a"] += len(statements(request.text)) > 9
    if options := [line for line in request.text.split("\n") if line.endswith(json.dumps(state))]:
        return options[0][0]
    return json.dumps(state)


def settings(provider, **changes):
    model = {"name": "scripted", "base_url": provider.base_url, "max_output_tokens": 2000}
    given = {"model": model, "variables": 2, "assignments": [6, 18], "samples": 1}
    given |= {"tiers": ["solvable", "periodic"], "budget": {"tokens": "1M"}, **changes}
    return [f"{key}={json.dumps(value)}" for key, value in given.items()]


def rows(db, query):
    with Records(db) as records:
        return [tuple(row) for row in records.sql(query).rows]


def test_the_harness_holds_what_one_prompt_cannot(db, capsys):
    with ScriptedProvider(forgetful) as provider:
        overrides = [*settings(provider), "model.prices={input: 1, output: 1}"]
        name = statebench.run(None, overrides=overrides, db=db)
        statebench.resume(name, db=db)
        with pytest.raises(InputError, match="exists"):
            statebench.run(None, overrides=overrides, db=db)
        with pytest.raises(InputError, match=r"keeps its stretch, model\.name"):
            statebench.resume(name, overrides=["stretch=3", "model.name=other"], db=db)
    assert len(provider.requests) == 2 * (2 + 1 + 3)
    report = statebench.report(db=db)
    assert [(c.condition, c.limit.holds_to, c.limit.falls_at) for c in report.curves] == [
        ("history", 6, 18),
        ("harness", 18, None),
    ] * 2
    assert report.conditions["history"].per_variable.value == pytest.approx(5 / 6)
    served = provider.tokens_served
    assert sum(score.tokens for score in report.conditions.values()) == served
    sweeps = "SELECT status, planned, finished, tokens, usd FROM v_statebench_sweeps"
    assert rows(db, sweeps) == [("finished", 8, 8, served, pytest.approx(served / 1e6))]
    assert rows(db, "SELECT variable FROM v_statebench_answers WHERE correct = 0") == [("a",)] * 2
    assert len(rows(db, "SELECT * FROM v_statebench_replies")) == 12
    assert len(rows(db, "SELECT * FROM v_statebench_cases WHERE outcome = 'wrong'")) == 2
    capsys.readouterr()
    print_report(report, as_json=False)
    assert "| periodic | holds to 6, below at 18 | holds to 18 |" in capsys.readouterr().out


def test_the_harness_carries_a_mistake_and_a_choice_is_judged(tmp_path):
    def slips_once(request):
        return (
            '{"a": 777, "b": 777, "tmp": 777}' if len(provider.requests) == 1 else "a=0 b=0 tmp=0"
        )

    db = str(tmp_path / "sla.db")
    with ScriptedProvider(slips_once) as provider:
        one = {"tiers": "periodic", "conditions": "harness", "assignments": 12}
        statebench.run(None, overrides=settings(provider, **one), db=db)
        assert "a <- 777\nb <- 777\ntmp <- 777" in provider.requests[1].text
        provider.script = forgetful
        choosing = settings(provider, conditions="choice", assignments=6)
        statebench.run(None, name="choosing", overrides=choosing, db=db)
    assert statebench.report(db=db).conditions["choice"].outcomes["correct"] == 2


def test_what_is_no_answer_is_not_wrong_and_a_failed_call_is_left_for_later(tmp_path):
    replies = iter(
        [
            "No idea.\x00",
            "thinking " * 2000,
            Reply("maximum context length exceeded", status=400),
            Reply("something else", status=400),
        ]
    )
    db = str(tmp_path / "sla.db")
    with ScriptedProvider(lambda request: next(replies, None) or forgetful(request)) as provider:
        overrides = settings(provider, assignments=[6, 2000], conditions="history", concurrency=1)
        overrides += ["model.context_tokens=4000", "tiers=[r-trivial,aperiodic,solvable,periodic]"]
        name = statebench.run(None, overrides=overrides, db=db)
        status = statebench.report(db=db).status
        assert (status.status, status.finished) == ("paused", 7)
        assert "something else" in status.stop_detail
        statebench.resume(name, db=db)
    assert len(provider.requests) == 5
    outcomes = statebench.report(db=db).conditions["history"].outcomes
    assert outcomes == {"correct": 1, "wrong": 0, "unreadable": 1, "too_long": 5, "cut_off": 1}


def test_the_budget_is_hard_and_its_end_spoils_no_case(tmp_path):
    db = str(tmp_path / "sla.db")
    with ScriptedProvider(lambda request: " " * 6000 + forgetful(request)) as provider:
        name = statebench.run(None, overrides=settings(provider, budget={"tokens": 5600}), db=db)
        status = statebench.report(db=db).status
        assert (status.status, status.tokens) == ("paused", provider.tokens_served)
        assert status.tokens <= 5600
        assert min(request.body["max_tokens"] for request in provider.requests) < 1500
        dollars = ["budget.usd=1", "model.prices={input: 1, output: 1}"]
        with pytest.raises(InputError, match="unknown cost"):
            statebench.resume(name, overrides=dollars, db=db)
        statebench.resume(name, overrides=["budget.tokens=1M"], db=db)
    outcomes = Counter(rows(db, "SELECT outcome FROM v_statebench_cases"))
    assert outcomes == {("correct",): 6, ("wrong",): 2}


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_sweep_has_one_owner_and_outlives_it(tmp_path, ending):
    db, reached = str(tmp_path / "sla.db"), threading.Event()

    def hangs_in_mid_case(request):
        if len(provider.requests) != 7:  # the second of three stretches
            return forgetful(request)
        reached.set()
        return Reply(hold=threading.Event())

    with ScriptedProvider(hangs_in_mid_case) as provider:
        options = [f"--set={setting}" for setting in settings(provider, concurrency=1)]
        command = [sys.executable, "-m", "orchestrator", "statebench", "run", "--db", db, *options]
        with subprocess.Popen(command) as owner:
            try:
                assert reached.wait(120)
                with pytest.raises(RunBusy, match=f"process {owner.pid}"):
                    statebench.resume("statebench", db=db)
            finally:
                owner.send_signal(ending)
        assert owner.returncode == (3 if ending == signal.SIGTERM else -ending)
        status = statebench.report(db=db).status
        assert (status.status, status.finished) == ("paused", 5)
        [(lost,)] = rows(db, "SELECT tokens FROM v_statebench_calls WHERE estimated")
        assert lost > 2000
        statebench.resume("statebench", overrides=[f"budget.tokens={status.tokens + 100}"], db=db)
        assert len(provider.requests) == 7
        statebench.resume("statebench", overrides=["budget.tokens=1M"], db=db)
    assert len(provider.requests) == 12 + 1
    assert provider.requests[6].text == provider.requests[7].text
    assert statebench.report(db=db).conditions["harness"].whole_state.value == 1


@pytest.mark.parametrize(
    ("launcher", "cause"), [([], "it was sent SIGHUP"), (["nohup"], None)], ids=["plain", "nohup"]
)
def test_a_hangup_pauses_a_sweep_except_under_nohup(tmp_path, launcher, cause):
    db, reached, release = str(tmp_path / "sla.db"), threading.Event(), threading.Event()

    def slow(request):
        reached.set()
        return Reply(forgetful(request), hold=release)

    # The tests may themselves run under nohup, which the child would inherit.
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    with ScriptedProvider(slow) as provider:
        options = [f"--set={setting}" for setting in settings(provider, assignments=6)]
        command = [sys.executable, "-m", "orchestrator", "statebench", "run", "--db", db, *options]
        with subprocess.Popen([*launcher, *command], stdout=subprocess.DEVNULL) as owner:
            try:
                signal.signal(signal.SIGHUP, before)
                assert reached.wait(120)
                owner.send_signal(signal.SIGHUP)
                if cause:
                    owner.wait(120)
            finally:
                release.set()
    status = statebench.report(db=db).status
    assert status.stop_detail == cause
    assert (owner.returncode, status.status) == ((3, "paused") if cause else (0, "finished"))


def test_ctrl_c_keeps_the_reply_in_flight(tmp_path):
    db, reached, release = str(tmp_path / "sla.db"), threading.Event(), threading.Event()

    def slow(request):
        reached.set()
        return Reply(forgetful(request), hold=release)

    with ScriptedProvider(slow) as provider:
        options = [f"--set={setting}" for setting in settings(provider, concurrency=1)]
        command = [sys.executable, "-m", "orchestrator", "statebench", "run", "--db", db, *options]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as owner:
            try:
                assert reached.wait(120)
                owner.send_signal(signal.SIGINT)
                assert any("pausing" in line for line in owner.stderr)
            finally:
                release.set()
            assert "statebench resume" in owner.stderr.read()
    status = statebench.report(db=db).status
    assert (owner.returncode, len(provider.requests)) == (3, 1)
    assert (status.status, status.finished, status.tokens) == ("paused", 1, provider.tokens_served)


def test_lost_connections_lose_no_reply_and_store_nothing_twice(postgres, monkeypatch):
    db, commit, commits = postgres.new_database(), PGDialect_psycopg.do_commit, []

    def drops_connections(request):
        with psycopg.connect(db) as connection:
            connection.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )
        return forgetful(request)

    def loses_every_other_reply(dialect, connection):
        commit(dialect, connection)
        if provider.requests:
            commits.append(connection)
            if len(commits) % 2:
                raise psycopg.OperationalError("lost")

    monkeypatch.setattr(PGDialect_psycopg, "do_commit", loses_every_other_reply)
    with ScriptedProvider(drops_connections) as provider:
        statebench.run(None, overrides=settings(provider, assignments=6, concurrency=1), db=db)
    monkeypatch.undo()
    sweeps = rows(db, "SELECT status, finished, tokens FROM v_statebench_sweeps")
    assert sweeps == [("finished", 4, provider.tokens_served)]
    assert len(rows(db, "SELECT * FROM v_statebench_calls")) == len(provider.requests) == 4


def test_cases_that_always_fail_do_not_block_the_rest(tmp_path):
    def refuses_additions(request):
        if len(provider.requests) == 10:  # a pause, with five refusals behind it
            return Reply(status=401)
        return Reply("refused", status=400) if " mod " in request.text else forgetful(request)

    db = str(tmp_path / "sla.db")
    with ScriptedProvider(refuses_additions) as provider:
        plan = {"assignments": 6, "samples": 6, "conditions": "history", "concurrency": 1}
        name = statebench.run(None, overrides=settings(provider, **plan), db=db)
        assert statebench.report(db=db).status.finished == 4
        statebench.resume(name, db=db)
    assert statebench.report(db=db).status.finished == 6
    failed = rows(db, "SELECT detail FROM v_statebench_cases WHERE outcome IS NULL")
    assert all("refused" in detail for (detail,) in failed)


@pytest.mark.parametrize("api", ["openai-responses", "anthropic"])
def test_the_other_dialects_are_scored_and_charged_alike(tmp_path, api):
    db, replies = str(tmp_path / "sla.db"), iter(["thinking " * 2000])
    with ScriptedProvider(lambda request: next(replies, None) or forgetful(request)) as provider:
        overrides = [*settings(provider, assignments=6), f"model.api={api}"]
        statebench.run(None, overrides=overrides, db=db)
    assert {request.api for request in provider.requests} == {api}
    assert statebench.report(db=db).status.tokens == provider.tokens_served
    outcomes = Counter(rows(db, "SELECT outcome FROM v_statebench_cases"))
    assert outcomes == {("correct",): 3, ("cut_off",): 1}
