"""Tests the HTTP API and who may use it, on one finished run."""

import io
import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from urllib.parse import quote

import pytest
from prometheus_client.parser import text_string_to_metric_families
from starlette.testclient import TestClient

import orchestrator
from orchestrator.server.app import create_app
from orchestrator.server.routes import monitor
from orchestrator.store.database import Database
from tests.support.projects import Project, solution

pytestmark = pytest.mark.slow

TOKEN = "the-token-of-these-tests"
BEARER = {"authorization": f"Bearer {TOKEN}"}
HERE = "http://127.0.0.1:8765"
RUN = 'secret/../"run" <b>?&'


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    project = Project(folder, str(folder / "sla.db"), None)
    workers = project.agent("w", "submit(current() + 1)", count=1, trials=1)
    orchestrator.run(
        project.configure(
            workers=workers, advisor=project.agent("a", "plan('up')"), budget={"trials": 2}
        ),
        name=RUN,
        db=project.db,
    )
    return project


@pytest.fixture
def app(finished, tmp_path):
    with closing(Database(shutil.copy(finished.db, tmp_path / "sla.db"))) as database:
        app = create_app(database, TOKEN, ["Lab.example"])
        yield app
        app.state.records.close()


@pytest.fixture
def client(app):
    return TestClient(app, HERE, headers=BEARER)


@pytest.fixture
def browser(app):
    browser = TestClient(app, HERE)
    browser.get("/api/runs", params={"token": TOKEN})
    return browser


def contents(app):
    with closing(sqlite3.connect(app.state.database.file)) as connection:
        return list(connection.iterdump())


def post(client, route, status=200, **body):
    answer = client.post(f"/api/{route}", json=body, headers={"origin": HERE})
    assert answer.status_code == status, answer.text
    return answer.json()


def test_no_token_or_another_origin_changes_and_reveals_nothing(app, client, browser, finished):
    paths = client.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    routes.remove(("get", "/healthz"))
    routes += [
        ("get", path) for path in ("/", "/openapi.json", "/static/x", "/healthz/", "/nothing")
    ]
    routes += [("options", "/api/submit"), ("head", "/api/runs")]
    bodies = {
        "/api/submit": {"config": str(finished.folder / "run.yaml")},
        "/api/resume": {"run": RUN, "overrides": ["budget.trials=9"]},
        "/api/steer": {"run": RUN, "text": "look elsewhere"},
        "/api/withdraw": {"run": RUN, "number": 1},
        "/api/set": {"run": RUN, "overrides": ["budget.trials=8"]},
        "/api/fork": {"run": RUN, "name": "copy"},
        "/api/disqualify": {"run": RUN, "candidate": "best"},
        "/api/stop": {"run": "copy"},
    }
    stranger = TestClient(app, HERE)
    ((cookie_name, cookie),) = browser.cookies.items()
    attempts = [
        (stranger, {}, 401),
        (stranger, {"authorization": "Bearer "}, 401),
        (stranger, {"authorization": f"Bearer {TOKEN[:-1]}"}, 401),
        (stranger, {"authorization": f"Bearer {cookie}"}, 401),
        (stranger, {"cookie": f"{cookie_name}=", "origin": HERE}, 401),
        *(
            (who, headers, 403)
            for who in (client, browser)
            for headers in (
                {"origin": "http://elsewhere.example"},
                {"origin": "http://127.0.0.1:8766"},
                {"origin": "null"},
                {"sec-fetch-site": "same-site", "sec-fetch-dest": "script"},
                {"sec-fetch-site": "cross-site", "sec-fetch-dest": "iframe"},
                {"host": "rebound.example:8765", "origin": "http://rebound.example:8765"},
                {"host": "127.0.0.1.rebound.example"},
                {"host": "["},
            )
        ),
    ]
    before = contents(app)
    for who, headers, status in attempts:
        answers = set()
        for method, path in routes:
            body = bodies.get(path, {"run": RUN})
            answer = who.request(method, path, params={"run": RUN}, json=body, headers=headers)
            assert answer.status_code == status, (method, path, headers)
            assert not {"set-cookie", "access-control-allow-origin"} & set(answer.headers)
            answers.add(answer.text)
        (refusal,) = answers - {""}  # the same for every route, and for those that do not exist
        assert "secret" not in refusal
    assert contents(app) == before
    assert stranger.get("/healthz").json() == {"status": "ok"}

    for path, body in bodies.items():  # with the token, each would have changed something
        before = contents(app)
        assert client.post(path, json=body).status_code == 200
        assert contents(app) != before


@pytest.mark.parametrize("host", ["localhost:1", "x7.localhost", "[::1]:8765", "lab.example"])
def test_its_own_names_are_answered(client, host):
    answer = client.get("/api/queue", headers={"host": host, "origin": f"https://{host}"})
    assert answer.json() == []
    assert "script-src 'self';" in answer.headers["content-security-policy"]


def test_the_link_becomes_a_cookie_that_cannot_execute_code(app, browser):
    visitor = TestClient(app, HERE, follow_redirects=False)
    assert visitor.get("/?token=wrong").status_code == 401
    assert visitor.post(f"/api/fork?token={TOKEN}").status_code == 401
    signed_in = visitor.get(f"{HERE}//elsewhere.example/?a=1&token={TOKEN}")
    assert signed_in.headers["location"] == "/elsewhere.example/?a=1"
    assert "HttpOnly" in signed_in.headers["set-cookie"]
    assert TOKEN not in signed_in.headers["set-cookie"]

    before = contents(app)
    assert browser.post("/api/fork", json={"run": RUN, "name": "f"}).status_code == 403
    post(browser, "submit", 403, config="demo")
    post(browser, "sql", 403, query="SELECT 1")
    post(browser, "rescore", 403, run=RUN)
    post(browser, "resume", 403, run=RUN, overrides=["budget.trials=9", "sandbox.kind=none"])
    post(browser, "fork", 403, run=RUN, name="f", overrides=['workers.command=["true"]'])
    assert contents(app) == before
    post(browser, "fork", run=RUN, name="f", overrides=["workers.count=2", "budget.trials=9"])


def test_reading(client):
    def get(route, **query):
        return client.get(f"/api/{route}", params={"run": RUN, **query}).raise_for_status()

    assert get("runs").json() == [get("status").json()]
    assert [step["score"] for step in get("lineage").json()] == [0, 1, 2]
    assert get("candidate").json()["measurements"][0]["feedback"] == "a fine number"
    assert get("file", path="solution.py", candidate="seed").text == solution(0)
    assert "+    return 2" in get("diff").text
    assert "+    return 2" in get("patch").text
    assert "larger number" in get("invocations", trial=1).json()[0]["context"]
    assert get("compare").json()["tables"]
    with tarfile.open(fileobj=io.BytesIO(get("export").content)) as tar:
        assert tar.extractfile("candidate/solution.py").read().decode() == solution(2)
    assert post(client, "sql", query="-- best\nSELECT best_score FROM v_runs") == [
        {"best_score": 2}
    ]
    assert "readonly" in post(client, "sql", 400, query="DELETE FROM runs")["detail"]

    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert samples["sla_run_best_score", RUN] == 2
    assert samples["sla_run_status", RUN, "finished"] == 1
    assert samples["sla_run_trials_total", "kept", RUN] == 2


def test_a_query_that_never_ends_is_cut_off(client, monkeypatch):
    monkeypatch.setattr("orchestrator.server.routes.sql.QUERY_SECONDS", 1)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    assert "took more than 1 s" in post(client, "sql", 400, query=endless)["detail"]


def test_the_stream_goes_on_from_the_last_event(app, client, monkeypatch):
    def read_once(feed, read=monitor.EventFeed.read):
        app.state.is_closing = True  # this client returns only whole answers
        return read(feed)

    def stream(headers=None, **query):
        app.state.is_closing = False
        lines = client.get("/api/events", params=query, headers=headers).text.splitlines()
        return [json.loads(line[5:]) for line in lines if line.startswith("data:")], lines

    monkeypatch.setattr(monitor.EventFeed, "read", read_once)
    monkeypatch.setattr(monitor, "_POLL_SECONDS", 0)
    events, lines = stream(run=RUN, after=0)
    assert [e["score"] for e in events if e["kind"] == "best"] == [1, 2]
    assert [e["kind"] for e in events][-2:] == ["finished", "progress"]
    last = events[-1]["step"]
    assert f"id: {last}" in lines
    assert stream()[0] == events[-1:]

    post(client, "disqualify", run=RUN, candidate="best")
    later, _ = stream({"last-event-id": str(last)}, run=RUN, after=0)
    kinds = [(e["kind"], e.get("score")) for e in later]
    assert kinds == [("best", 1), ("disqualify", None), ("progress", None)]


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("status?run=nobody", None, "no run named 'nobody'"),
        ("status?run=%00", None, "printable"),
        ("status", None, "run: Field required"),
        ("events?run=nobody", None, "no run named"),
        ("events?after=1", None, "needs `run`"),
        (f"invocations?run={quote(RUN)}&trial=99999999999999999999", None, "no trial"),
        ("submit", {"config": {"task": "count-primes", "budgte": {}}}, "budget"),
        ("submit", {"config": "no\0file"}, "NUL"),
        ("submit", {"config": "no-such.yaml"}, "no-such.yaml"),
        ("submit", {"config": {"task": "\ud800"}}, ""),
        ("resume", {"run": RUN}, "a larger budget extends it"),
        ("resume", {"run": RUN, "overides": []}, "overides"),
        ("resume", {"run": RUN, "overrides": ["budget.trials=many"]}, "whole number"),
        ("fork", {"run": RUN, "name": RUN}, "exists"),
        ("fork", {"run": RUN, "name": "f", "at_epoch": 9}, "at epoch 0 to 2"),
        ("fork", {"run": RUN, "name": "f", "at_tokens": 9}, "spent only 0 tokens"),
        ("fork", {"run": RUN, "name": "f", "at_epoch": 1, "at_tokens": 0}, "not both"),
        ("reconcile", {"run": RUN, "estimated": "lots"}, "give a count"),
        ("approve", {"run": RUN, "candidate": 1}, "not held"),
        ("rescore", {"run": RUN}, "has already"),
        ("rescore", {"run": RUN, "failed": True, "task": "other"}, "does not go with"),
        ("sql", {"query": "SELECT '\0'"}, "query"),
    ],
)
def test_bad_input_is_answered_with_its_cause(client, route, body, cause):
    content = body and json.dumps(body)
    headers = {"content-type": "application/json"}
    answer = client.request(
        "POST" if body else "GET", f"/api/{route}", content=content, headers=headers
    )
    assert answer.status_code == 400
    assert cause in answer.json()["detail"]
    assert "--" not in answer.json()["detail"]  # the dashboard shows these
