"""Tests what comes of resuming or forking a run, through the routes that the dashboard uses."""

import json
import shutil
from contextlib import closing
from unittest.mock import patch

import pytest
from sqlalchemy import update
from starlette.testclient import TestClient
from structlog.testing import capture_logs
from typer.testing import CliRunner

import orchestrator
from orchestrator.api.run import run_spec_of
from orchestrator.cli import app
from orchestrator.server.app import create_app
from orchestrator.store.database import Database
from orchestrator.store.lease import Owner, take_lease
from orchestrator.store.queue import queue_entries
from orchestrator.store.schema.search import runs
from tests.support.projects import JUDGE, Project, fenced, is_advisor, plan, solution
from tests.support.provider import ScriptedProvider

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A run that ended on its three trials, one an epoch, which scored 1, 2 and 3."""
    folder, values = tmp_path_factory.mktemp("resuming"), iter(range(1, 9))
    project = Project(folder, str(folder / "sla.db"), None)
    with ScriptedProvider(lambda r: plan("up") if is_advisor(r) else fenced(next(values))) as model:
        project.run(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 1, "trials": 1},
            provider=model,
            budget={"trials": 3, "tokens": "1M"},
        )
    return project


class Client:
    def __init__(self, database):
        self.database, self.db = database, database.file
        self.app = create_app(database, "token")
        self.http = TestClient(
            self.app, "http://127.0.0.1", headers={"authorization": "Bearer token"}
        )

    def post(self, route, run="r", **body):
        answer = self.http.post(f"/api/{route}", json={"run": run, **body}).json()
        return answer.get("result") or answer["detail"]

    def get(self, route, run="r", **query):
        return self.http.get(f"/api/{route}", params={"run": run, **query}).json()

    def state(self):
        status = self.get("status")
        with self.database.reading() as connection:
            return status["status"], status["budget"]["trials"], len(queue_entries(connection))


@pytest.fixture
def client(finished, tmp_path):
    with closing(Database(shutil.copy(finished.db, tmp_path / "sla.db"))) as database:
        client = Client(database)
        yield client
        client.app.state.records.close()


def test_new_settings_show_while_queued_and_outlast_a_pause(client):
    assert client.post("resume", overrides=["budget.trials=9", "workers.timeout=7m"]) == "queued"
    assert client.state() == ("queued", 9, 1)
    assert client.post("resume", overrides=["workers.count=2"]) == "queued"
    assert client.post("pause") == "the run is paused"
    assert client.state() == ("paused", 9, 0)
    assert client.post("resume") == "queued"
    workers = run_spec_of(client.database, "r").config.workers
    assert (workers.timeout, workers.count, client.state()) == (420, 2, ("queued", 9, 1))


def test_new_settings_wait_for_an_owner_that_is_still_there(client):
    take_lease(client.database, "r", Owner("elsewhere", 1, "another boot", "1", "/nowhere"))
    assert client.post("resume", overrides=["budget.trials=9"]) == "queued"
    assert client.get("status")["pending"] == ["resume"]
    with client.database.writing() as connection:
        connection.execute(update(runs).values(owner=None, lease=None))
    assert client.post("pause") == "the run is paused"
    assert client.state() == ("paused", 9, 0)


@pytest.mark.parametrize(
    ("overrides", "binding"),
    [
        (["budget.tokens=2M"], "budget.trials (3 of 3 used) leaves no room"),
        (["workers.count=4"], "budget.trials (3 of 3 used) leaves no room"),
        (
            ["budget.trials=2", "budget.epochs=3"],
            "used) and budget.epochs (3 of 3 used) leave no room",
        ),
        (["budget.trials=9", "budget.target=2.5"], "budget.target (the best, 3, meets 2.5)"),
        (["budget.trials=9", "budget.time=0.001s"], "budget.time ("),
        (["budget.trials=9", "budget.tokens=10"], "of 10 used) leaves no room"),
        (["budget.trials=9", "budget.tokens={spent_and_one}"], "too little for a call"),
    ],
)
def test_a_change_that_cannot_extend_a_run_names_the_limit(client, overrides, binding):
    overrides = [
        each.format(spent_and_one=client.get("status")["tokens"] + 1) for each in overrides
    ]
    answer = client.post("resume", overrides=overrides)
    assert answer.startswith("not queued")
    assert binding in answer
    status, _, queued = client.state()
    assert (status, queued) == ("finished", 0)
    assert binding in client.post("resume")
    cure = ["budget={trials: 9, tokens: 1M}"]
    assert client.post("resume", overrides=cure) == "queued"


def test_steering_and_a_foreground_resume_name_the_limit_too(client):
    binding = "budget.trials (3 of 3 used) leaves no room"
    assert client.post("set", overrides=["budget.tokens=2M"]).endswith(f", but {binding}")
    assert client.state() == ("finished", 3, 0)
    with capture_logs() as logs:
        status = orchestrator.resume("r", db=client.db, overrides=["budget.tokens=3M"])
    assert (status.status, status.trials) == ("finished", 3)
    assert any(binding in line["event"] for line in logs)
    assert binding in client.post("resume", overrides=["search.tune=5"])
    assert client.state() == ("queued", 3, 1)  # tuning spends no trial


def test_a_fork_from_before_a_disqualification_warns_or_carries_it_over(client):
    assert "disqualified candidate 2" in client.post("disqualify", candidate="2.1.1")
    tokens = client.get("status")["tokens"]
    assert "Warning" not in client.post("fork", name="now", at_tokens=tokens)
    assert "Warning" not in client.post("fork", name="before-the-cheat", at_epoch=1)
    with capture_logs() as logs:
        status = orchestrator.fork("r", name="warned", at_epoch=2, db=client.db)
    warning = "r disqualified candidate 2 later, but in this fork it counts, and 2 is the best"
    assert warning in status.stop_detail
    assert warning in logs[0]["event"]
    assert warning in client.post("fork", name="warned-too", at_epoch=2)

    answer = client.post("fork", name="carried", at_epoch=2, carry_disqualifications=True)
    status = client.get("status", "carried")
    assert "Warning" not in answer
    assert (status["best_candidate"], status["lanes"][0]["candidate"]) == (1, 1)
    assert client.get("candidate", "carried", candidate=2)["disqualified"]


def test_a_carried_disqualification_bans_files_that_the_fork_has_yet_to_see(client, tmp_path):
    client.post("disqualify", candidate=2)
    client.post("fork", name="f", at_epoch=1, carry_disqualifications=True)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/solution.py").write_text(solution(2))
    orchestrator.offer("f", tmp_path / "mine", parent="1.1.1", db=client.db)
    assert client.get("candidate", "f", candidate="1.0.1")["disqualified"]
    assert client.get("status", "f")["best_candidate"] == 1


def test_the_fork_command_names_its_option(client):
    client.post("disqualify", candidate=2)
    words = ["fork", "r", "--at-epoch", "2", "--json", "--db", str(client.db), "--name"]
    with patch("orchestrator.cli.live_progress.log_plainly"):
        warned = CliRunner().invoke(app, [*words, "warned"])
        carried = CliRunner().invoke(app, [*words, "carried", "--carry-disqualifications"])
    assert "--carry-disqualifications" in warned.stderr
    assert [json.loads(each.stdout)["best_candidate"] for each in (warned, carried)] == [2, 1]


def test_the_summary_gives_the_spend(client):
    tokens = client.get("status")["tokens"]
    assert f"- Spend: {tokens:,} tokens of m" in client.http.get("/api/summary?run=r").text


def test_a_fork_from_before_a_rescore_warns(client, finished, tmp_path):
    mended = shutil.copytree(finished.folder / "task", tmp_path / "mended")
    (mended / "private/judge.py").write_text(f"{JUDGE}# mended\n")
    orchestrator.rescore("r", task=mended, db=client.db)
    assert "rescored with another judge later" in client.post("fork", name="f", at_epoch=1)


def test_labels_name_candidates_and_trials_in_routes(client):
    assert client.get("candidate", candidate="2.1.1") == client.get("candidate", candidate=2)
    assert [each["label"] for each in client.get("lineage", candidate="2.1.1")] == [
        *("seed", "1.1.1", "2.1.1")
    ]
    assert client.get("invocations", trial="3.1.1") == client.get("invocations", trial=3)
    assert client.get("invocations", trial=3)[0]["trial"] == 3
    assert "no candidate '2.2.1'" in client.get("candidate", candidate="2.2.1")["detail"]
    assert "no trial 2.0.1" in client.get("invocations", trial="2.0.1")["detail"]
