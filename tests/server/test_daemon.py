"""Tests `sla serve` as a process of its own."""

import json
import os
import signal
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from orchestrator.api.run import submit
from orchestrator.store.database import Database
from orchestrator.store.lease import find_run, live_owner
from orchestrator.store.queue import queue_entries
from tests.support.projects import Project, wait_until
from tests.support.provider import ScriptedProvider

NAMES = ["one", "two/../2", "drei ü"]
# It tells the provider its value, so that a test can hold it there.
ASKS_THEN_STEPS_UP = """
    from urllib.request import Request, urlopen
    body = {"model": "m", "messages": [{"role": "user", "content": str(current())}]}
    headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    urlopen(Request(url, json.dumps(body).encode(), headers)).read()
    submit(current() + 1)
"""


class Gate:
    """A provider script that holds each Worker that starts from a value of `at` or more."""

    def __init__(self):
        self.at, self.arrivals = 1, 0
        self._changed = threading.Condition()

    def __call__(self, request):
        value = int(request.text)
        with self._changed:
            self.arrivals += value >= self.at
            self._changed.wait_for(lambda: value < self.at)
        return "go on"

    def move_to(self, at):
        with self._changed:
            self.at = at
            self._changed.notify_all()


@pytest.fixture
def gate():
    gate = Gate()
    with ScriptedProvider(gate) as gate.provider:
        yield gate
        gate.move_to(10**6)


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["content-length"])))
            is_first, server.was_asked = not server.was_asked, True
            if not is_first:
                server.told.append(message)
            self.send_response(503 if is_first else 204)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.told, server.was_asked = [], False
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def gated(project, gate, trials):
    return project.configure(
        workers=project.agent("w", ASKS_THEN_STEPS_UP, count=1, trials=trials),
        provider=gate.provider,
        budget={"trials": trials, "tokens": "1M"},
    )


def statuses(project):
    return project.column("SELECT status FROM v_runs")


def owner_of(project, run):
    with closing(Database(project.db)) as database, database.reading() as connection:
        return live_owner(find_run(connection, run))


def outcomes(project, run):
    return project.column(f"SELECT outcome FROM v_trials WHERE run = '{run}' ORDER BY trial")


def most_at_once(spans):
    return max(sum(start <= moment < end for start, end in spans) for moment, _ in spans)


def test_three_runs_outlive_a_killed_daemon_and_share_its_limits(project, serve, gate, webhook):
    project.judge(
        """
        import time
        start = time.time()
        time.sleep(0.2)
        return {"score": value, "metrics": {"start": start, "end": time.time()}}
    """,
        python="private/judge.py",
    )
    config = gated(project, gate, trials=3)
    for name in NAMES:
        submit(config, name=name, db=project.db)
    first = serve(project)
    wait_until(lambda: gate.arrivals == 3)
    finished_work = "SELECT * FROM v_trials WHERE outcome = 'kept'", "SELECT * FROM v_measurements"
    before = [set(project.rows(query)) for query in finished_work]
    assert len(before[0]) == 3

    first.process.kill()
    wait_until(lambda: not any(owner_of(project, name) for name in NAMES))
    second = serve(project, "--workers", 2, "--evaluations", 1, "--webhook", webhook.url)
    restarted = "SELECT run FROM v_trials WHERE outcome = 'interrupted'"
    wait_until(lambda: gate.arrivals >= 5 and len(project.rows(restarted)) == 3)
    gate.move_to(3)
    wait_until(lambda: statuses(project) == ["finished"] * 3)

    after = [set(project.rows(query)) for query in finished_work]
    assert before[0] < after[0]
    assert before[1] < after[1]
    for name in NAMES:
        assert outcomes(project, name) == ["kept", "interrupted", "kept", "kept"]
    assert project.column("SELECT best_score FROM v_runs") == [3] * 3
    calls = "SELECT count(*), sum(estimated) FROM v_calls GROUP BY run"
    assert project.rows(calls) == [(4, 1)] * 3  # the call in flight is charged too

    later_trials = project.rows("SELECT started_at, ended_at FROM v_trials WHERE trial > 2")
    assert most_at_once(later_trials) == 2
    measured = project.column("SELECT metrics FROM v_measurements WHERE score > 1")
    assert most_at_once([(m["start"], m["end"]) for m in map(json.loads, measured)]) == 1

    wait_until(lambda: second.get("queue") == [])
    wait_until(lambda: sum(message["kind"] == "finished" for message in webhook.told) == 3)
    second.process.terminate()
    assert second.process.wait() == 0
    for name in NAMES:
        told = [(m["kind"], m["score"]) for m in webhook.told if m["run"] == name]
        assert told[-2:] == [("best", 3), ("finished", None)]
        assert len(set(told)) == len(told)
    assert os.listdir(project.scratch) == []


def test_daemons_on_postgres_drain_and_take_over(
    tmp_path, postgres, scratch, fork_server, serve, gate
):
    with closing(Project(tmp_path, postgres.new_database(), scratch, fork_server)) as project:
        submit(gated(project, gate, trials=4), name="r", db=project.db)
        daemons = {d.process.pid: d for d in (serve(project) for _ in range(3))}

        def holder():
            (entry,) = next(iter(daemons.values())).get("queue")
            return daemons.pop(int(entry["daemon"].split()[1]))

        wait_until(lambda: gate.arrivals == 1)
        draining = holder()
        draining.process.terminate()
        wait_until(lambda: "pausing once" in draining.log.read_text())
        assert draining.get("status", run="r")["status"] == "running"
        gate.move_to(2)
        assert draining.process.wait() == 0

        wait_until(lambda: gate.arrivals == 2)
        assert outcomes(project, "r") == ["kept", "kept", None]
        holder().process.kill()

        wait_until(lambda: gate.arrivals == 3)
        (last,) = daemons.values()
        os.kill(owner_of(project, "r").pid, signal.SIGKILL)  # only the run's own process
        wait_until(lambda: gate.arrivals == 4)
        assert last.get("queue")[0]["failures"] == 1

        last.process.terminate()
        wait_until(lambda: "draining" in last.log.read_text())
        last.process.terminate()
        assert last.process.wait() == 0
        assert outcomes(project, "r") == ["kept", "kept", *["interrupted"] * 3]
        assert project.rows("SELECT status, stop_reason FROM v_runs") == [("paused", "signal")]
        assert project.rows("SELECT wanted, daemon FROM queue") == [(True, None)]


def test_a_live_run_is_paused_resumed_and_stopped_over_http(project, serve, gate):
    daemon = serve(project)
    daemon.post("submit", config=str(gated(project, gate, trials=3)), name="r")
    wait_until(lambda: gate.arrivals == 1)
    assert daemon.http.post("/api/resume", json={"run": "r"}).status_code == 409
    daemon.post("pause", run="r")
    wait_until(lambda: daemon.get("queue") == [])
    daemon.post("resume", run="r", overrides=["budget.trials=4"])  # while it is still pausing
    gate.move_to(3)
    wait_until(lambda: gate.arrivals == 2)
    assert outcomes(project, "r") == ["kept"] * 3 + [None]
    with closing(Database(project.db)) as database, database.reading() as connection:
        assert queue_entries(connection)[0].overrides == []  # a crash would not apply them again
    assert len(project.rows("SELECT * FROM v_events WHERE kind = 'paused'")) == 1

    with daemon.http.stream("GET", "/api/events?run=r") as stream:
        events = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        assert next(events)["trials"] == 3
        daemon.post("stop", run="r")
        wait_until(lambda: "stop" in project.column("SELECT kind FROM v_events"))
        gate.move_to(4)
        assert any(event["kind"] == "finished" for event in events)
        daemon.process.terminate()
        assert daemon.process.wait() == 0


def test_a_run_that_cannot_start_harms_no_other_and_workers_cannot_reach_the_daemon(project, serve):
    daemon = serve(
        project, "--notify", "cat >> told; env >> environment", token="a-lasting-token-0123"
    )
    worker = f"""
        from urllib.request import ProxyHandler, build_opener
        def answer(host, proxies):
            try:
                url = "{daemon.url}healthz".replace("127.0.0.1", host)
                return build_opener(ProxyHandler(proxies)).open(url, timeout=20).status
            except OSError as error:
                return getattr(error, "code", "unreachable")
        proxy = {{"http": os.environ["http_proxy"]}}
        os.environ.pop("no_proxy"), os.environ.pop("NO_PROXY", None)
        print(answer("127.0.0.1", {{}}), answer("127.0.0.1", proxy), answer("localhost", proxy))
        submit(1)
    """
    port = daemon.http.base_url.port
    workers = project.agent("w", worker, count=1, trials=1, hosts=[f"localhost:{port}"])
    config = project.configure(workers=workers, budget={"trials": 1})
    daemon.post("submit", config=str(config), name="sound")
    project.write("task/private/judge.py", "raise RuntimeError('$(touch owned) <b>')")
    assert project.sla("submit", config, "--name", "broken").stdout == "broken\n"
    wait_until(lambda: daemon.get("queue") == [])

    sound, broken = daemon.get("runs")
    assert (sound["status"], sound["best_score"]) == ("finished", 1)
    assert project.column("SELECT report FROM v_trials") == ["unreachable 403 403"]
    assert (broken["status"], broken["stop_reason"]) == ("paused", "fault")
    assert "the judge of number crashed on the seed" in broken["stop_detail"]

    daemon.process.send_signal(signal.SIGINT)
    assert daemon.process.wait() == 0
    told = [json.loads(line) for line in (project.folder / "told").read_text().splitlines()]
    (paused,) = (message for message in told if message["kind"] == "paused")
    assert "$(touch owned) <b>" in paused["detail"]
    assert "<b>" not in paused["text"]
    assert not (project.folder / "owned").exists()
    assert daemon.token not in (project.folder / "environment").read_text() + daemon.log.read_text()
