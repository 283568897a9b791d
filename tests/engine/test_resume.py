"""Crashes, signals and resumes of the real command."""

import json
import shutil
import signal
import threading
from itertools import count

from tests.support.projects import JUDGE, fenced, wait_until
from tests.support.provider import Reply, ScriptedProvider

REWRITE = {"agent": "rewrite", "count": 1, "trials": 3}
OUTCOMES = "SELECT outcome FROM v_trials ORDER BY trial"


def holding(call, release):
    """Each call brings a better candidate; one waits to be released."""
    calls = count(1)

    def script(request):
        number = next(calls)
        return Reply(fenced(number), hold=release if number == call else None)

    return script


def start_run(project, provider, workers=REWRITE, **budget):
    config = project.configure(
        workers=workers, provider=provider, budget={"tokens": "1M", **budget}
    )
    return project.start("run", config, "--name", "r")


def wait_for_line(process, words):
    assert any(words in line for line in process.stderr)


def test_sigkill_in_the_eighth_of_ten_trials(project_on_each_db):
    project = project_on_each_db
    with ScriptedProvider(holding(8, threading.Event())) as provider:
        daemon = start_run(project, provider, trials=10)
        wait_until(lambda: len(provider.requests) == 8)
        scored = project.rows("SELECT candidate, score FROM v_candidates ORDER BY 1")
        daemon.kill()
        daemon.communicate()
        status = json.loads(project.sla("status", "r", "--json").stdout)
        assert (status["status"], status["stop_reason"]) == ("paused", "crash")
        assert 'had saved, if anything" trials=[8]' in project.sla("resume", "r").stderr

    assert project.column(OUTCOMES) == ["kept"] * 7 + ["interrupted"] + ["kept"] * 3
    assert project.rows("SELECT candidate, score FROM v_candidates ORDER BY 1")[:8] == scored
    calls = project.rows("SELECT trial, tokens, estimated FROM v_calls ORDER BY trial")
    assert [(trial, bool(e)) for trial, _, e in calls] == [(n, n == 8) for n in range(1, 12)]
    [total] = project.column("SELECT tokens FROM v_runs")
    assert provider.tokens_served <= total == sum(tokens for _, tokens, _ in calls)
    assert list(project.scratch.iterdir()) == []


def test_a_snapshot_is_scored_on_resume_without_another_call(project_on_each_db):
    project = project_on_each_db
    slow = JUDGE.replace("    if not", "    __import__('time').sleep(3 * value)\n    if not")
    project.write("task/private/judge.py", slow)
    with ScriptedProvider(lambda request: fenced(1)) as provider:
        daemon = start_run(project, provider, trials=1)
        wait_until(lambda: project.has_rows("SELECT 1 FROM v_trials WHERE candidate = 1"))
        daemon.kill()
        daemon.communicate()
        assert project.column(OUTCOMES) == [None]
        status = project.resume()
    assert (status.best_score, status.outcomes, len(provider.requests)) == (1, {"kept": 1}, 1)


def test_ctrl_c_lets_the_running_trial_finish(project):
    release = threading.Event()
    with ScriptedProvider(holding(2, release)) as provider:
        daemon = start_run(project, provider, trials=4)
        wait_until(lambda: len(provider.requests) == 2)
        daemon.send_signal(signal.SIGINT)
        wait_for_line(daemon, "pausing")
        release.set()
        assert "sla resume r" in daemon.communicate()[0]
        assert daemon.returncode == 3
        assert project.column(OUTCOMES) == ["kept", "kept"]
        assert project.resume().outcomes == {"kept": 4}


def test_ctrl_c_is_a_clean_pause_even_if_it_ends_the_reader_of_the_output(project):
    with ScriptedProvider(lambda request: Reply(fenced(1), delay=2)) as provider:
        daemon = start_run(project, provider)
        wait_until(lambda: provider.requests)
        daemon.stdout.close()
        daemon.stderr.close()
        daemon.send_signal(signal.SIGINT)
        assert daemon.wait() == 3
    assert set(project.column(OUTCOMES)) == {"kept"}


def test_a_second_ctrl_c_interrupts(project):
    with ScriptedProvider(holding(1, threading.Event())) as provider:
        daemon = start_run(project, provider)
        wait_until(lambda: provider.requests)
        daemon.send_signal(signal.SIGINT)
        wait_for_line(daemon, "pausing")
        daemon.send_signal(signal.SIGINT)
        daemon.communicate()
    assert (daemon.returncode, project.column(OUTCOMES)) == (3, ["interrupted"])


def test_sigterm_pauses_and_the_same_command_with_resume_goes_on(project):
    with ScriptedProvider(holding(2, threading.Event())) as provider:
        budget = {"tokens": "1M", "trials": 3}
        config = project.configure(workers=REWRITE, provider=provider, budget=budget)
        daemon = project.start("run", config, "--resume")
        wait_until(lambda: len(provider.requests) == 2)
        daemon.terminate()
        daemon.communicate()
        assert daemon.returncode == 3
        assert project.rows("SELECT status, stop_reason FROM v_runs") == [("paused", "signal")]

        shutil.rmtree(project.folder / "task")
        assert "stored copy" in project.sla("run", config, "--resume").stderr
    assert project.column(OUTCOMES) == ["kept", "interrupted", "kept", "kept"]


def test_a_second_process_is_refused_and_told_of_the_first(project_on_each_db):
    project, release = project_on_each_db, threading.Event()
    with ScriptedProvider(holding(1, release)) as provider:
        daemon = start_run(project, provider, trials=1)
        wait_until(lambda: provider.requests)
        assert f"process {daemon.pid}" in project.sla("resume", "r", status=2).stderr
        release.set()
        daemon.communicate()
    assert (daemon.returncode, project.column(OUTCOMES)) == (0, ["kept"])


def test_a_finished_run_resumes_to_nothing_until_its_budget_grows(project_on_each_db):
    project = project_on_each_db
    views = ("runs", "trials", "measurements", "calls", "contexts", "events")
    with ScriptedProvider(holding(0, None)) as provider:
        project.run(workers=REWRITE, provider=provider, budget={"tokens": "1M", "trials": 2})
        before = [project.rows(f"SELECT * FROM v_{view}") for view in views]
        assert project.resume().status == project.resume("budget.trials=2").status == "finished"
        assert [project.rows(f"SELECT * FROM v_{view}") for view in views] == before
        assert len(provider.requests) == 2

        # An edited judge must not score a part of the run.
        project.write("task/private/judge.py", "def evaluate(candidate):\n    return 99\n")
        assert project.resume("budget.trials=4").best_score == 4
    assert project.column("SELECT epoch FROM v_trials ORDER BY trial") == [1, 1, 1, 2]
    assert project.column("SELECT count(DISTINCT judge_version) FROM v_measurements") == [1]
