"""Nodes in network namespaces of their own, with TLS, and what a run survives there."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from distributed import Client

from tests.cluster.rig import running_cluster
from tests.cluster.test_runs import events
from tests.engine.test_checkpoints import transcript
from tests.support.projects import wait_until
from tests.support.provider import Reply, ScriptedProvider

WORKER = """
from urllib.request import Request, urlopen
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "a number"}]}).encode()
key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
reply = json.load(urlopen(Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key)))
submit(reply["choices"][0]["message"]["content"])
"""
SCORED = "SELECT candidate, score FROM v_candidates WHERE score IS NOT NULL"


class Numbers:
    """The provider's script: ever larger numbers, which it can keep the Workers waiting for."""

    def __init__(self):
        self._numbers = itertools.count(1)
        self._gate, self._held = threading.Event(), []

    def __call__(self, request):
        gate = self._gate
        if not gate.is_set():
            self._held.append(request)
        usage = {"prompt_tokens": 10, "completion_tokens": 5}
        return Reply(str(next(self._numbers)), usage=usage, hold=gate)

    def hold_both_workers(self):
        self._held = []
        self._gate = threading.Event()
        wait_until(lambda: len(self._held) == 2)

    def release(self):
        self._gate.set()


def test_a_run_outlives_a_killed_node_a_cut_one_and_a_killed_run_process(project_on_postgres):
    project, numbers, scored = project_on_postgres, Numbers(), set()

    def trials(*outcomes):
        return sum(each in outcomes for (each,) in records.sql("SELECT outcome FROM v_trials").rows)

    def work_until_both_wait():
        enough = trials("kept") + 2
        numbers.release()
        wait_until(lambda: trials("kept") >= enough)
        numbers.hold_both_workers()
        scored.update(map(tuple, project.rows(SCORED)))

    with (
        running_cluster(tls=True, namespaces=True) as cluster,
        ScriptedProvider(numbers) as provider,
        ExitStack() as stack,
    ):
        config = project.configure(
            workers=project.agent("worker", WORKER, count=2, trials=1000),
            provider=provider,
            model={"max_output_tokens": 50},
            budget={"tokens": "10M"},
            cluster=cluster.settings(patience="8s"),
        )
        daemon = project.start("run", config, "--name", "r", stdout=None, stderr=None)
        wait_until(
            lambda: project.has_rows("SELECT 1 FROM events WHERE kind = 'waiting-for-nodes'")
        )
        records = stack.enter_context(project.records())  # once, since it is polled
        a, b = (cluster.add(name, resources="slots=1") for name in "ab")

        work_until_both_wait()
        a.kill()
        wait_until(lambda: trials("interrupted") == 1)
        c = cluster.add("c", resources="slots=1")

        work_until_both_wait()
        assert b.workspaces
        cluster.network.cut("b")
        wait_until(lambda: trials("interrupted") == 2 and b.is_clear)
        cluster.network.mend("b")

        work_until_both_wait()
        assert b.workspaces
        assert c.workspaces
        daemon.kill()
        wait_until(lambda: b.is_clear and c.is_clear)

        numbers.release()
        total = trials("kept") + 2
        project.resume(f"budget.trials={total}")

    assert scored <= set(map(tuple, project.rows(SCORED)))
    outcomes = project.column("SELECT outcome FROM v_trials")
    assert sorted(outcomes) == ["interrupted"] * 4 + ["kept"] * total
    details = project.column(
        "SELECT detail FROM v_trials WHERE outcome = 'interrupted' ORDER BY trial"
    )
    assert any("/a was lost" in each for each in details)
    assert any("/b was lost: it was silent for 8 s" in each for each in details)
    assert len(events(project, "node-lost")) >= 2

    # One call for each trial, one charge for each call; those cut short cost their reservation.
    calls = project.rows("SELECT trial, tokens, estimated FROM v_calls")
    assert (
        len({trial for trial, _, _ in calls}) == len(calls) == len(provider.requests) == total + 4
    )
    assert [tokens for _, tokens, estimated in calls if not estimated] == [15] * total
    assert project.column("SELECT tokens FROM v_runs") == [sum(tokens for _, tokens, _ in calls)]
    measured = project.column("SELECT candidate FROM v_measurements WHERE purpose = 'first'")
    assert len(measured) == len(set(measured)) == total + 1


def test_checkpoints_outlive_a_killed_node_a_retired_one_and_a_lost_scheduler(project):
    code = """
        value = current() + 7
        print("trying", value, flush=True); time.sleep(0.5); submit(value); time.sleep(600)
    """

    def checkpointed(trial):
        query = f"SELECT 1 FROM checkpoint_files WHERE trial = {trial}"
        return project.has_rows(query)

    with running_cluster() as cluster:
        node = cluster.add("a")
        workers = project.agent("w", code, count=1, checkpoint=0.2)
        settings = cluster.settings(send="trials")
        config = project.configure(workers=workers, budget={"trials": 3}, cluster=settings)
        process = project.start("run", config, "--name", "r", stdout=None, stderr=None)
        wait_until(lambda: checkpointed(1))
        node.kill()

        cluster.add("b")
        wait_until(lambda: checkpointed(2))
        cluster.restart_scheduler()

        node = cluster.add("c")
        wait_until(lambda: checkpointed(3))
        with Client(cluster.address, set_as_default=False) as client:
            assert client.retire_workers(list(client.nthreads()))
        node.process.wait()
        assert node.is_clear
        assert process.wait() == 0
    scores = project.rows("SELECT outcome, score FROM v_trials ORDER BY trial")
    assert scores == [("kept", 7), ("kept", 14), ("kept", 21)]
    assert "trying 7" in transcript(project)


def test_an_adaptive_cluster_grows_from_nothing_for_a_search_and_shrinks_again(project):
    """Each trial lasts until all three have begun, which takes two workers of two threads."""
    numbers = Numbers()
    with (
        running_cluster(adapt_to=2) as cluster,
        Client(cluster.address, set_as_default=False) as client,
        ScriptedProvider(numbers) as provider,
        ThreadPoolExecutor() as threads,
    ):
        assert not client.nthreads()
        running = threads.submit(
            project.run,
            workers=project.agent("worker", WORKER, count=3, trials=1),
            provider=provider,
            budget={"tokens": "1M", "epochs": 1},
            cluster=cluster.settings(),
        )
        try:
            wait_until(lambda: len(provider.requests) == 3 or running.done(), 150)
            assert len(client.nthreads()) == 2
        finally:
            numbers.release()
        assert running.result().best_score == 3
        wait_until(lambda: not client.nthreads() and not list(cluster.scratch.iterdir()))
    assert project.column("SELECT outcome FROM v_trials") == ["kept"] * 3
