"""What a Worker has saved outlives whatever cuts it off."""

import os
import re
import signal
from unittest.mock import patch

import pytest

import orchestrator
from evaluators.files.tree import digest_of
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.result import Evaluation
from orchestrator.engine.duel import DuelResult
from sandbox import remove_folder
from tests.support.projects import solution, wait_until
from tests.support.provider import Reply, ScriptedProvider

TRIALS = "SELECT outcome, score FROM v_trials ORDER BY trial"
CHECKPOINTS = "SELECT DISTINCT number FROM checkpoint_files"
BOOK = "name: b\ninitial: work\nnodes: {work: {next: done}, done: {}}"
RESUMED = "unfinished work"


def start(project, code, trials=1, **settings):
    workers = project.agent("w", code, count=1, **{"checkpoint": 0.2, **settings})
    config = project.configure(workers=workers, budget={"trials": trials})
    return project.start("run", config, "--name", "r")


def kill_after_checkpoints(project, process, count=1):
    wait_until(lambda: project.has_rows(f"{CHECKPOINTS} WHERE number >= {count}"))
    process.kill()
    process.communicate()
    for folder in project.scratch.iterdir():
        remove_folder(folder)


def transcript(project, trial=1):
    with project.records() as records:
        return records.invocations("r", trial=trial)[0].transcript


def write(expression):
    return Reply(tool_calls=[("write", {"path": "solution.py", "content": solution(expression)})])


def test_a_gain_and_its_transcript_outlive_sigkill_and_the_scratch_folder(project_on_each_db):
    project = project_on_each_db
    code = "print('trying 7', flush=True); time.sleep(0.3); submit(7); time.sleep(600)"
    kill_after_checkpoints(project, start(project, code))
    assert "trying 7" in transcript(project)

    assert project.resume().best_score == 7
    assert project.rows(TRIALS) == [("kept", 7)]
    assert "trying 7" in transcript(project)
    assert not project.has_rows(f"{CHECKPOINTS} UNION SELECT 1 FROM checkpoint_transcripts")


def test_sigterm_takes_a_checkpoint_at_once(project):
    code = """
    submit(7)
    print("saved", flush=True)
    os.system(os.path.expanduser("~/submit") + " >/dev/null")
    submit(8)
    os.system(os.path.expanduser("~/submit") + " >/dev/null")
    submit(9)
    open("done", "w")
    time.sleep(600)
    """
    project.judge("return value", submissions=2)
    process = start(project, code, checkpoint="1h")
    wait_until(lambda: any("done" in files for _, _, files in os.walk(project.scratch)))
    process.send_signal(signal.SIGTERM)
    process.communicate()
    assert process.returncode == 3
    project.resume()
    assert project.rows(TRIALS) == [("kept", 9)]
    assert "saved" in transcript(project)


@pytest.mark.parametrize("half_done", ["'not a number'", "-1"])
def test_without_a_gain_the_trial_runs_again_from_its_files_and_is_told_so(project, half_done):
    code = f"""
    if {RESUMED!r} in context:
        assert current() == {half_done} and "+    return {half_done}" in context
        submit(5)
    elif trial == 1:
        submit({half_done!r})
        time.sleep(600)
    else:
        submit(current() + 1)
    """
    kill_after_checkpoints(project, start(project, code, trials=2))
    project.resume()
    assert project.rows(TRIALS) == [("interrupted", None), ("kept", 5), ("kept", 6)]
    assert project.column("SELECT parent FROM v_trials ORDER BY trial") == [0, 0, 2]


def test_unfinished_files_outlive_a_second_interruption_that_adds_nothing(project):
    code = f"""
    if {RESUMED!r} not in context:
        submit(-1)
    print("waiting with", current(), flush=True)
    time.sleep(600)
    """
    kill_after_checkpoints(project, start(project, code))
    for attempt in (2, 3):
        process = project.start("resume", "r")
        query = f"SELECT 1 FROM checkpoint_transcripts, trials WHERE id = {attempt}"
        wait_until(lambda query=query: project.has_rows(query))
        process.kill()
        process.communicate()
        assert "waiting with -1" in transcript(project, attempt)
    assert project.column("SELECT count(*) FROM v_candidates") == [2]


def test_an_earlier_checkpoint_counts_when_the_last_one_is_broken(project):
    code = """
    for expression in (7, "'text'", "("):
        submit(expression)
        time.sleep(1.5)
    time.sleep(600)
    """
    kill_after_checkpoints(project, start(project, code), count=3)
    project.resume()
    assert project.rows(TRIALS) == [("kept", 7)]
    assert project.column("SELECT count(*) FROM v_candidates") == [
        3
    ]  # the seed, the last, the gain


@pytest.mark.parametrize(
    "last_edit",
    [write("("), write(0), Reply(tool_calls=[("shell", {"command": "echo 1 > data"})])],
    ids=["broken", "undone", "protected"],
)
def test_a_gain_counts_if_the_worker_runs_out_of_tokens_in_its_next_edit(project, last_edit):
    project.write("task/seed/data", "")
    usage = {"prompt_tokens": 2000, "completion_tokens": 500}

    def script(request):
        done = len(request.tool_results)
        calls = [write(7), last_edit][min(done, 1)].tool_calls
        return Reply(tool_calls=calls, usage=usage)

    with ScriptedProvider(script) as provider:
        project.run(
            workers={"count": 1, "tokens": 16_000},
            provider=provider,
            model={"max_output_tokens": 600},
            budget={"tokens": "1M", "trials": 1},
        )
    assert project.rows(TRIALS) == [("kept", 7)]
    [detail] = project.column("SELECT detail FROM v_trials")
    assert "used up its trial's tokens" in detail
    assert "an earlier checkpoint" in detail


def test_a_trial_that_was_cut_off_does_not_warn_the_next_off_its_idea(project):
    code = "submit('(' if trial == 1 else 1); time.sleep(600 * (trial == 1))"
    project.run(workers=project.agent("w", code, count=1, timeout=2), budget={"trials": 2})
    assert project.rows(TRIALS) == [("failed", None), ("kept", 1)]
    [context] = project.column("SELECT text FROM v_contexts WHERE trial = 2")
    assert "It was cut off" in context
    assert "do not try the same thing again" not in context


def test_a_worker_that_finishes_is_judged_on_its_last_files_alone(project):
    code = "submit(7); time.sleep(1); submit(-1)"
    project.run(workers=project.agent("w", code, count=1, checkpoint=0.1), budget={"trials": 1})
    assert project.column("SELECT score FROM v_trials") == [-1]
    assert project.column("SELECT count(*) FROM v_candidates") == [2]


def test_files_that_keep_crashing_the_agent_are_given_up(project):
    code = """
    if current() == 0:
        submit(-1)
    sys.exit(1)
    """
    workers = project.agent("w", code, count=1)
    project.run(workers=workers, budget={"trials": 1})
    project.resume('workers.command=[python3, -c, \'open("solution.py", "a").write("#")\']')
    told = [
        RESUMED in text for text in project.column("SELECT text FROM v_contexts ORDER BY trial")
    ]
    assert told == [False, True, True, True, False]


def test_stopping_a_paused_run_scores_its_checkpoint(project):
    kill_after_checkpoints(project, start(project, "submit(7); time.sleep(600)"))
    orchestrator.stop("r", db=project.db)
    assert project.rows("SELECT status, best_score FROM v_runs") == [("finished", 7)]
    assert project.rows(TRIALS) == [("kept", 7)]


def test_stopping_a_paused_run_scores_its_snapshot(project):
    project.judge("__import__('time').sleep(value); return value")
    process = start(project, "submit(2)")
    wait_until(lambda: project.has_rows("SELECT 1 FROM v_trials WHERE candidate = 1"))
    process.terminate()
    process.communicate()
    assert project.rows(TRIALS) == [(None, None)]
    orchestrator.stop("r", db=project.db)
    assert project.rows(TRIALS) == [("kept", 2)]


def test_a_fork_leaves_a_running_trials_checkpoints_with_its_parent(project):
    kill_after_checkpoints(project, start(project, "submit(7); time.sleep(600)"))
    orchestrator.fork("r", name="fork", db=project.db)
    project.resume()
    outcomes = dict(project.rows("SELECT run, outcome FROM v_trials"))
    assert outcomes == {"r": "kept", "fork": "interrupted"}


def test_a_runbook_goes_on_from_the_last_checkpoint(project):
    project.write("book.yaml", BOOK)
    code = """
    if current() == 0:
        submit(7)
        time.sleep(600)
    submit(current() + 1)
    os.system("sla runbook goto done")
    """
    kill_after_checkpoints(project, start(project, code, runbook="book.yaml"))
    project.resume()
    assert project.rows(TRIALS) == [("kept", 8)]


def test_a_trial_that_a_provider_pauses_goes_on_from_its_files(project):
    def script(request):
        if RESUMED in request.text:
            return "Done." if request.tool_results else write(3)
        return Reply("no credit", status=402) if request.tool_results else write(-1)

    with ScriptedProvider(script) as provider:
        budget = {"tokens": "1M", "trials": 1}
        status = project.run(workers={"count": 1}, provider=provider, budget=budget)
        assert status.stop_reason == "provider"
        project.resume()
    assert project.rows(TRIALS) == [("error", None), ("kept", 3)]


def test_a_small_submitted_gain_does_not_hide_a_larger_checkpoint(project):
    project.judge("return value", submissions=1)
    code = """
    submit(3)
    os.system(os.path.expanduser("~/submit") + " >/dev/null")
    for expression in (7, "("):
        submit(expression)
        time.sleep(1)
    time.sleep(600)
    """
    process = start(project, code)
    broken = digest_of(solution("(").encode())
    wait_until(lambda: project.has_rows(f"{CHECKPOINTS} WHERE digest = '{broken}'"))
    kill_after_checkpoints(project, process)
    project.resume()
    assert project.rows(TRIALS) == [("kept", 7)]


def test_a_trial_runs_again_from_its_last_files_though_an_earlier_checkpoint_was_scored(project):
    project.judge("return value", noisy=True, max_repeats=2)
    code = f"""
    if {RESUMED!r} in context:
        print("from", open("solution.py").read())
        sys.exit()
    for expression in (7, -1):
        submit(expression)
        time.sleep(1)
    time.sleep(600)
    """
    kill_after_checkpoints(project, start(project, code), count=2)
    # The earlier checkpoint looks better, but loses its duel.
    with patch("orchestrator.engine.outcome.run_duels", return_value=DuelResult()):
        project.resume()
    assert project.column("SELECT score FROM v_candidates ORDER BY candidate")[:3] == [0, -1, 7]
    assert "return -1" in transcript(project, trial=2)


def test_a_stopped_runbook_trial_gets_its_earlier_checkpoints_scored(project):
    project.write("book.yaml", BOOK)
    code = "submit(7); time.sleep(1); submit('('); time.sleep(600)"
    kill_after_checkpoints(project, start(project, code, runbook="book.yaml"), count=2)
    orchestrator.stop("r", db=project.db)
    assert project.rows(TRIALS) == [("kept", 7)]


def test_a_noisy_checkpoint_is_not_compared_with_an_old_score(project):
    project.write("task/seed/solution.py", solution(10))
    project.judge("return value", noisy=True, max_repeats=2)
    code = f"""
    if {RESUMED!r} not in context:
        submit(15); time.sleep(1); submit("("); time.sleep(600)
    """
    kill_after_checkpoints(project, start(project, code), count=2)

    async def at_half_speed(evaluator, tree, **options):
        number = re.search(r"return (\d+)", tree["solution.py"].text)
        return Evaluation("valid", int(number[1]) / 2) if number else Evaluation("failed")

    with patch.object(Evaluator, "evaluate", at_half_speed):
        project.resume()
    assert project.rows(TRIALS) == [("kept", 7.5)]
