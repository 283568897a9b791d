"""Whole runs on a real scheduler and two workers."""

import itertools
import json
import pickle
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from http.server import ThreadingHTTPServer

import anyio
import pytest
from distributed import Client

import orchestrator
from orchestrator.cluster.remote import RemoteEvaluator
from orchestrator.cluster.scheduler import DaskClient
from orchestrator.cluster.server import NodeServer, RemoteJob
from orchestrator.cluster.service import Cluster
from orchestrator.cluster.work import EvaluationWork, TrialWork
from tests.cluster.rig import cut_jobs
from tests.engine.test_checkpoints import transcript
from tests.engine.test_judge_model import ASK, Model, judge_asks
from tests.engine.test_tuner import TUNED, marker, program
from tests.gateway.test_hosts import Site
from tests.support.agent_clis import KEY, Cli
from tests.support.projects import SHORT_PROMPTS, fenced, solution, wait_until
from tests.support.provider import Reply, ScriptedProvider

ADVISOR = 'plan("steady", f"new-{epoch}", "steady" if epoch == 1 else None)'
WORKER = """
if (worker, trial) == (2, 2):
    submit("1 / 0")
elif (worker, trial) == (3, 2):
    os.remove("notes.txt")
else:
    submit(current() + (worker * 7 + epoch * 3 + trial) % 5 - 1)
"""
LINEAGE = """
    SELECT t.epoch, t.worker, t.direction, t.outcome, t.score, t.detail,
        p.epoch, p.worker, p.score,
        (SELECT count(*) FROM v_lineage l WHERE l.run = t.run AND l.candidate = t.candidate)
    FROM v_trials t JOIN v_candidates p ON p.run = t.run AND p.candidate = t.parent
    WHERE t.run = '{}' ORDER BY t.epoch, t.worker, t.trial"""


@pytest.fixture
def sent(monkeypatch):
    """All that the run process sends to nodes, before it is encrypted."""
    data, call, files, notify = bytearray(), RemoteJob.call, RemoteJob.files, RemoteJob.notify

    def recorded(response):
        data.extend(response.body)
        return response

    async def recording_call(*arguments):
        return recorded(await call(*arguments))

    def recording_notify(job, *event):
        data.extend(json.dumps(event).encode())
        notify(job, *event)

    def recording_submit(client, *arguments, **options):
        data.extend(pickle.dumps((arguments, options)))
        return submit(client, *arguments, **options)

    submit = Client.submit
    monkeypatch.setattr(Client, "submit", recording_submit)
    monkeypatch.setattr(RemoteJob, "call", recording_call)
    monkeypatch.setattr(RemoteJob, "files", lambda *arguments: recorded(files(*arguments)))
    monkeypatch.setattr(RemoteJob, "notify", recording_notify)
    return data


def nodes_of(project, run="r"):
    nodes = project.column(f"SELECT DISTINCT node FROM v_measurements WHERE run = '{run}'")
    return {node.rpartition("/")[2] for node in nodes}


def events(project, kind):
    return project.column(f"SELECT detail FROM events WHERE kind = '{kind}' ORDER BY id")


def test_hosts_the_disk_limit_the_baseline_and_the_profile_work_on_a_node(project, cluster):
    judge = """
        told = f"{candidate.baseline.call('solution.py:value')} {candidate.repeat}"
        return {"score": value, "feedback": told}
    """
    project.judge(judge, top="profile: echo $((6 * 7))-profiled")
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        site.requests, host = [], f"127.0.0.1:{site.server_port}"
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        code = f"""
            from urllib.request import urlopen
            del os.environ["no_proxy"], os.environ["NO_PROXY"]
            submit(len(urlopen("http://{host}", bytes(3_000_000)).read()))
            open("core", "wb").truncate(600 << 20)
            open("log", "wb").write(bytes(2 << 20))
            time.sleep(100)
        """
        workers = project.agent("worker", code, count=1, hosts=[host], disk="1MiB")
        project.run(workers=workers, budget={"trials": 1}, cluster=cluster.settings())
        site.shutdown()

    assert f"reached {host}" in transcript(project)
    [(outcome, score, detail)] = project.rows("SELECT outcome, score, detail FROM v_trials")
    assert (outcome, score) == ("kept", 3_000_000)
    assert "workers.disk allows (1 MiB). Largest: 'log'" in detail
    assert "dropped 'core': not editable" in detail
    measured = project.rows("SELECT score, feedback FROM measurements ORDER BY seq")
    assert measured == [(0, "0 False"), (0, "0 True"), (3_000_000, "0 False")]
    assert "42-profiled" in project.column("SELECT text FROM v_contexts")[0]


def test_a_run_on_two_nodes_has_the_lineage_of_a_local_one(project_on_postgres, cluster, sent):
    project = project_on_postgres
    project.write("task/seed/notes.txt", "protected")
    settings = {
        "advisor": project.agent("advisor", ADVISOR),
        "workers": project.agent("worker", WORKER, count=3, trials=2),
        "budget": {"epochs": 2},
    }
    orchestrator.run(project.configure(**settings), name="local", db=project.db)
    project.run(**settings, cluster=cluster.settings())

    local = project.rows(LINEAGE.format("local"))
    assert project.rows(LINEAGE.format("r")) == local
    assert {row[3] for row in local} == {"kept", "discarded", "failed", "invalid", "unchanged"}
    assert len(set(project.column("SELECT best_score FROM v_runs"))) == 1
    assert nodes_of(project) <= {"a", "b"}
    assert len(events(project, "node-joined")) == 2
    assert b"def evaluate" in sent
    assert project.db.encode() not in sent
    wait_until(lambda: all(node.is_clear for node in cluster.nodes.values()))


def test_a_model_and_the_judge_answer_a_worker_on_a_node(project, cluster, sent, monkeypatch):
    """Four trials wait for the judge at once, and hold every slot as they do."""
    monkeypatch.setenv("MY_KEY", key := "sk-only-the-daemon-has-this")
    project.judge("return value", python="private/judge.py", submissions=1)
    port = cluster.address.rpartition(":")[2]
    command = f"""
        printf 'def value():\\n    return 4%s\\n' $SLA_WORKER > solution.py; ~/submit
        python -c "import socket; socket.create_connection(('127.0.0.1', {port}))" 2>&1 | tail -1
        ls {cluster.nodes["a"].scratch}/*/*/workspace/private 2>&1"""

    def script(request):
        return (
            "done" if request.tool_results else Reply(tool_calls=[("shell", {"command": command})])
        )

    with ScriptedProvider(script) as provider:
        project.run(
            workers={"agent": "builtin", "count": 4, "trials": 1},
            provider=provider,
            model={"api_key_env": "MY_KEY", "headers": {"x-proxy-key": f"{key}-too"}},
            budget={"tokens": "1M", "epochs": 1},
            cluster=cluster.settings(),
        )

    results = [result for request in provider.requests for result in request.tool_results]
    heard = [json.loads(next(x for x in each.splitlines() if "outcome" in x)) for each in results]
    assert sorted(answer["score"] for answer in heard) == [41, 42, 43, 44]
    assert all("Error" in each and "judge.py" not in each for each in results)
    assert {request.headers["authorization"] for request in provider.requests} == {f"Bearer {key}"}
    assert {request.headers["x-proxy-key"] for request in provider.requests} == {f"{key}-too"}
    assert project.column("SELECT tokens FROM v_runs") == [provider.tokens_served]
    assert b"def evaluate" in sent
    assert key.encode() not in sent
    assert project.db.encode() not in sent


def test_a_coding_agent_streams_through_a_node_and_a_rescore_uses_one(
    project, cluster, monkeypatch
):
    monkeypatch.setenv("SLA_TEST_KEY", KEY)
    cli = Cli("codex")
    edit = cli.shell(f"printf {json.dumps(solution(3))} > solution.py")
    with ScriptedProvider(lambda request: "Done." if request.tool_results else edit) as provider:
        cli.run(project, provider, cluster=cluster.settings())
    assert project.rows("SELECT best_score, tokens FROM v_runs") == [(3, provider.tokens_served)]

    project.judge("return 2 * value", python="private/judge.py")
    orchestrator.rescore("r", db=project.db)
    assert project.column("SELECT best_score FROM v_runs") == [6]
    assert nodes_of(project) <= {"a", "b"}


def test_the_budget_is_hard_and_timed_scores_keep_to_one_kind_of_node(
    project, cluster, monkeypatch
):
    project.judge("return value", python="private/judge.py", exclusive=True)
    values = iter(range(1, 1000))
    with ScriptedProvider(lambda request: fenced(next(values))) as provider:
        project.run(
            workers={"agent": "rewrite", "count": 3, "briefing": False},
            search=SHORT_PROMPTS,
            provider=provider,
            model={"max_output_tokens": 100},
            budget={"tokens": 5000},
            cluster=cluster.settings(evaluate_on="timing"),
        )
        assert nodes_of(project) == {"a"}
        # Any node may now be asked, but the first scores have decided the kind.
        project.resume("budget.tokens=8000", "cluster.evaluate_on=null")
        assert len(set(project.column("SELECT hardware FROM v_measurements"))) == 1
        monkeypatch.setattr(
            "orchestrator.engine.scorer.local_hardware_kind", lambda with_gpus: "an abacus"
        )
        project.resume("budget.tokens=8001", "cluster.address=null")

    assert project.rows("SELECT stop_reason, tokens FROM v_runs") == [
        ("tokens", provider.tokens_served)
    ]
    assert 5000 < provider.tokens_served <= 8001
    assert ["an abacus" in each for each in events(project, "hardware-changed")] == [True]


def test_nodes_that_only_work_get_no_judge_and_save_what_time_cuts_short(project, cluster, sent):
    workers = project.agent("worker", "submit(current() + 5); time.sleep(600)", count=1, timeout=5)
    project.run(workers=workers, budget={"trials": 1}, cluster=cluster.settings(send="trials"))
    [(outcome, score, detail)] = project.rows("SELECT outcome, score, detail FROM v_trials")
    assert (outcome, score) == ("kept", 5)
    assert "ran out of time" in detail
    assert b"def value" in sent
    assert b"def evaluate" not in sent


def test_the_end_of_the_budget_stops_an_agent_on_a_node_and_keeps_its_work(project, cluster):
    code = """
        from urllib.request import Request, urlopen
        submit(7)
        body = json.dumps({"messages": [{"role": "user", "content": "word " * 9000}]}).encode()
        key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
        try:
            urlopen(Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key))
        finally:
            time.sleep(600)"""
    with ScriptedProvider(lambda request: "unaffordable") as provider:
        project.run(
            workers=project.agent("worker", code, count=1),
            provider=provider,
            budget={"tokens": 5000},
            cluster=cluster.settings(),
        )
    assert project.rows("SELECT stop_reason, tokens, best_score FROM v_runs") == [("tokens", 0, 7)]


def test_an_evaluation_whose_node_is_lost_is_made_again_and_stored_once(
    project, cluster, monkeypatch
):
    cut = cut_jobs(monkeypatch, EvaluationWork, {1, 2})
    workers = project.agent("worker", "submit(5)", count=1)
    project.run(workers=workers, budget={"trials": 1}, cluster=cluster.settings(send="evaluations"))
    assert len(cut) == 2
    assert project.column(
        "SELECT score FROM v_measurements WHERE purpose = 'first' ORDER BY 1"
    ) == [0, 5]
    assert nodes_of(project) <= {"a", "b"}


def test_nodes_that_reach_dask_but_not_the_gateway_are_lost_and_come_back(
    project, cluster, monkeypatch
):
    """As the first trial starts, the open streams fall silent in both directions."""
    stream_events, run, opened, cut = RemoteJob.stream_events, RemoteJob.run, [], []

    def unreliable(job, keep_alive):
        async def respond(scope, receive, send):
            async def maybe_receive():
                message = await receive()
                if job in cut:
                    await anyio.sleep_forever()
                return message

            async def maybe_send(message):
                if job not in cut:
                    await send(message)

            await stream_events(job, keep_alive)(scope, maybe_receive, maybe_send)

        opened.append(job)
        return respond

    def both_have_joined():
        return len(events(project, "node-joined")) == 2

    async def cutting(job, work, *arguments):
        if isinstance(work, TrialWork) and not cut:
            await anyio.to_thread.run_sync(wait_until, both_have_joined)
            cut.extend(opened)
        return await run(job, work, *arguments)

    monkeypatch.setattr(RemoteJob, "stream_events", unreliable)
    monkeypatch.setattr(RemoteJob, "run", cutting)
    with ScriptedProvider(lambda request: Reply(fenced(5), delay=next(delays, 0))) as provider:
        delays = iter([10])
        project.run(
            workers={"agent": "rewrite", "count": 1},
            provider=provider,
            budget={"tokens": "1M", "trials": 1},
            cluster=cluster.settings(patience="4s"),
        )
    lost, *_, kept = project.rows("SELECT outcome, detail FROM v_trials ORDER BY trial")
    assert (lost[0], kept[0]) == ("interrupted", "kept")
    assert "its task ended without a result" in lost[1]
    assert any("lost its connection to the run" in each for each in events(project, "node-lost"))


def test_tasks_that_dask_runs_again_spend_and_record_nothing(project, cluster, monkeypatch):
    task, claim, job = DaskClient.task, NodeServer._claim, Cluster.job
    tasks, claims = {}, Counter()

    @contextmanager
    def noting_task(dask, kind, function, ticket, **placement):
        with task(dask, kind, function, ticket, **placement) as future:
            tasks[anyio.get_current_task().id] = dask._client, function, ticket, placement
            yield future

    async def noting_claim(server, request):
        claims[request.headers["authorization"].split()[1]] += 1
        return await claim(server, request)

    @asynccontextmanager
    async def twice(*arguments, **options):
        async with job(*arguments, **options) as claimed:  # while the first is under way
            client, function, ticket, placement = tasks[anyio.get_current_task().id]
            await client.submit(function, ticket, workers=placement["workers"], pure=False)
            repeated.append(claims[ticket.secret])
            yield claimed

    repeated = []
    monkeypatch.setattr(DaskClient, "task", noting_task)
    monkeypatch.setattr(NodeServer, "_claim", noting_claim)
    monkeypatch.setattr(Cluster, "job", twice)
    with ScriptedProvider(lambda request: fenced(5)) as provider:
        project.run(
            workers={"agent": "rewrite", "count": 1},
            provider=provider,
            budget={"tokens": "1M", "trials": 1},
            cluster=cluster.settings(),
        )
    assert project.rows("SELECT outcome, score FROM v_trials") == [("kept", 5)]
    assert len(provider.requests) == len(project.rows("SELECT 1 FROM v_calls")) == 1
    assert repeated == [2] * (1 + len(project.rows("SELECT 1 FROM v_measurements")))


def test_a_pause_does_not_wait_for_ever_for_a_node_that_can_evaluate(project, cluster):
    def paused_while_waiting(start, times):
        with ThreadPoolExecutor() as threads:
            running = threads.submit(start)
            waits = "SELECT 1 FROM events WHERE kind = 'waiting-for-nodes' LIMIT 1 OFFSET {}"
            wait_until(lambda: running.done() or project.has_rows(waits.format(times - 1)))
            orchestrator.pause("r", db=project.db)
            running.result(90)
        assert project.rows("SELECT status, stop_reason FROM v_runs") == [("paused", "user")]

    settings = {
        "workers": project.agent("worker", "submit(5)", count=1),
        "budget": {"trials": 1},
        "cluster": cluster.settings(send="evaluations", evaluate_on="nobody", patience="5s"),
    }
    paused_while_waiting(lambda: project.run(**settings), 1)  # for the seed
    project.resume("cluster.address=null")
    project.agent("worker", "submit(6)")
    back = f"cluster.address={cluster.address}"
    paused_while_waiting(lambda: project.resume(back, "budget.trials=2"), 2)  # for a snapshot
    assert project.column("SELECT best_score FROM v_runs") == [5]
    project.agent("worker", "submit(7)")
    project.resume("cluster.address=null")
    assert project.column("SELECT score FROM v_trials ORDER BY trial") == [5, 6]


def test_nodes_that_fail_their_check_get_no_work_and_the_run_says_why(project, cluster):
    workers = {"agent": "command", "command": ["no-such-program"]}
    config = project.configure(
        workers=workers, budget={"trials": 1}, cluster=cluster.settings(send="trials")
    )
    daemon = project.start("run", config, "--name", "r")
    wait_until(lambda: project.has_rows("SELECT 1 FROM events WHERE kind = 'waiting-for-nodes'"))
    daemon.send_signal(signal.SIGINT)
    said = daemon.communicate()[1]
    assert daemon.returncode == 3
    assert "waiting for a node for trials" in said
    assert ["no-such-program" in each for each in events(project, "node-refused")] == [True] * 2
    assert set(project.column("SELECT outcome FROM v_trials")) == {"interrupted"}


def test_a_nodes_checkpoints_reach_the_database(project, cluster):
    code = "submit(7); time.sleep(1.5); submit('('); time.sleep(600)"
    workers = project.agent("w", code, count=1, checkpoint=0.2, timeout=4)
    project.run(workers=workers, budget={"trials": 1}, cluster=cluster.settings())
    assert project.rows("SELECT outcome, score FROM v_trials") == [("kept", 7)]


def test_an_outage_stops_the_clock_of_a_trial_on_a_node(project_on_postgres, cluster):
    def script(request):
        times.append(time.monotonic())
        if len(times) == 2:
            return Reply(status=429, headers={"retry-after": "4"})
        return fenced(len(times))

    times = []
    with ScriptedProvider(script) as provider:
        status = project_on_postgres.run(
            workers={"agent": "rewrite", "count": 1, "timeout": 3},
            provider=provider,
            budget={"tokens": "1M", "trials": 2},
            cluster=cluster.settings(),
        )
    assert status.outcomes == {"kept": 2}


def test_a_lanes_tools_and_warnings_reach_a_worker_on_a_node(project, cluster):
    def script(request):
        if request.tool_results:
            return request.tool_results[0]
        tool = "echo $SLA_TRIAL >> $SLA_TOOLBOX/log; cat $SLA_TOOLBOX/log"
        edit = "echo 'def value(): return' $SLA_TRIAL > solution.py; ~/compare"
        call = ("shell", {"command": f"{tool}; git log --format=%s; {edit}"})
        return Reply(tool_calls=[call], usage={"prompt_tokens": 2500, "completion_tokens": 50})

    with ScriptedProvider(script) as provider:
        project.run(
            workers={"count": 1, "trials": 2, "submissions": 1, "tokens": 11_000},
            provider=provider,
            budget={"tokens": "1M", "epochs": 1},
            cluster=cluster.settings(),
        )
    [report] = project.column("SELECT report FROM v_trials WHERE score = 2")
    assert report.startswith("1\n2\nThe starting files\n")
    assert '"change": "+100%"' in report
    assert "[sla: " in report


def test_a_submission_that_needs_its_trials_gpus_is_evaluated_on_its_node(
    project, cluster, monkeypatch
):
    init, job, asked, working = RemoteEvaluator.__init__, Cluster.job, [], []

    @asynccontextmanager
    async def noting(self, kind, *arguments, machine=""):
        async with job(self, kind, *arguments, machine=machine) as (node, claimed):
            if kind == "trial":
                working.append(node.machine.name)
            else:
                asked.append(machine)
            yield node, claimed

    monkeypatch.setattr(Cluster, "job", noting)
    monkeypatch.setattr(RemoteEvaluator, "__init__", lambda *a, **_: init(*a, lends_gpus=True))
    code = "submit(3); os.system('~/submit'); submit(4)"
    workers = project.agent("worker", code, count=1, submissions=1)
    project.run(workers=workers, budget={"trials": 1}, cluster=cluster.settings())
    assert asked == ["", "", *working, ""]  # the seed twice, the submission and the snapshot


def test_the_tuner_has_nodes_score_its_settings(project, cluster):
    workers = marker(project, program("0..3", 1))
    project.run(
        workers=workers, search={"tune": 4}, budget={"epochs": 1}, cluster=cluster.settings()
    )
    assert project.column(TUNED) == [3]
    assert nodes_of(project) <= {"a", "b"}


def test_both_sides_of_each_round_of_a_duel_and_a_verification_are_on_one_node(
    project, cluster, monkeypatch
):
    task, turns = DaskClient.task, itertools.count()

    def alternating(dask, kind, function, ticket, workers, **placement):
        """Dask alone would choose the same idle node each time."""
        if workers and len(workers) > 1:
            workers = [sorted(workers)[next(turns) % 2]]
        return task(dask, kind, function, ticket, workers=workers, **placement)

    monkeypatch.setattr(DaskClient, "task", alternating)
    project.judge("return 10 + value", python="private/judge.py", noisy=True, max_repeats=2)
    project.run(
        workers=project.agent("worker", "submit(5)", count=1),
        budget={"trials": 1},
        verify={"auto": True, "rounds": 6},
        cluster=cluster.settings(send="evaluations", hardware="any"),
    )
    assert orchestrator.verify("r", rounds=6, db=project.db).change == pytest.approx(0.5)
    rounds = project.rows(
        "SELECT min(purpose), count(DISTINCT node) FROM measurements GROUP BY seed "
        "HAVING count(*) = 2"
    )
    assert set(map(tuple, rounds)) == {("repeat", 1), ("verify", 1)}
    assert rounds.count(("verify", 1)) == 12
    assert nodes_of(project) == {"a", "b"}


def test_a_judge_and_a_candidate_on_a_node_call_their_model(project, cluster, sent, monkeypatch):
    monkeypatch.setenv("MY_KEY", key := "sk-only-the-run-process-has-this")
    limits = "constraints: {model_tokens: {max: 1500}}"
    body = "return ask(value)"
    project.judge(ASK + body, limits, model_access="both", timeout="8s")
    model = Model([fenced(3), f"```python\n{ASK}{solution('ask(9)')}```"])
    slow = Reply("3", delay=8.5, usage=model.usage)  # which takes none of the timeout
    model.trouble = lambda number: slow if number == 3 else None
    with ScriptedProvider(model) as provider:
        project.run(
            workers={"agent": "rewrite", "count": 1},
            provider=provider,
            model={"api_key_env": "MY_KEY"},
            budget={"tokens": "1M", "trials": 2},
            cluster=cluster.settings(),
        )
    outcomes = project.rows("SELECT outcome, score FROM v_trials ORDER BY trial")
    assert outcomes == [("kept", 3), ("invalid", None)]
    assert sum(request.text == "ask 9" for request in provider.requests) == 2
    asked = sum(request.text.startswith("ask ") for request in provider.requests)
    assert project.column("SELECT tokens FROM v_calls WHERE role = 'judge'") == [1000] * asked
    assert project.column("SELECT tokens FROM v_runs") == [provider.tokens_served]
    assert nodes_of(project) <= {"a", "b"}
    assert key.encode() not in sent


def test_a_node_blames_no_candidate_when_the_budget_cannot_pay_for_the_judge(project, cluster):
    judge_asks(project, "return min(ask(value) for _ in range(1 + 20 * value))")
    with ScriptedProvider(Model()) as provider:
        project.run(
            workers={"agent": "rewrite", "count": 1},
            provider=provider,
            budget={"tokens": 15_000, "trials": 1},
            cluster=cluster.settings(send="evaluations"),
        )
    assert project.rows("SELECT status, stop_reason FROM v_runs") == [("paused", "unscored")]
    assert not project.rows("SELECT 1 FROM v_trials WHERE outcome IS NOT NULL")
    assert provider.tokens_served <= 15_000
