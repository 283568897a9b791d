"""Faults of providers, agents and judges are named, and are never evidence."""

import pytest

from orchestrator import InputError
from orchestrator.engine import control, loop
from tests.support.projects import fenced, is_advisor, plan, solution
from tests.support.provider import Reply, ScriptedProvider

REWRITE = {"agent": "rewrite", "count": 1, "trials": 1}


@pytest.fixture(autouse=True)
def short_back_off(monkeypatch):
    monkeypatch.setattr(control, "FIRST_BACK_OFF_SECONDS", 0.01)


def test_agents_that_die_at_once_pause_the_run(project):
    workers = project.agent("worker", "sys.exit('no such tool')", count=1)
    status = project.run(workers=workers, budget={"trials": 2})
    assert (status.status, status.stop_reason, status.trials) == ("paused", "errors", 0)
    assert status.outcomes == {"error": loop.ERRORS_BEFORE_PAUSE}
    assert "no such tool" in status.stop_detail


def test_work_cut_short_by_a_fault_can_be_a_gain_but_not_a_loss(project):
    script = "submit(5 if current() == 0 else 1); sys.exit(1)"
    status = project.run(workers=project.agent("worker", script, count=1), budget={"trials": 2})
    assert status.best_score == 5
    assert status.outcomes == {"kept": 1, "error": loop.ERRORS_BEFORE_PAUSE}


def test_a_failure_shaped_like_success_uses_no_trial_and_reaches_no_context(project):
    refusal = {"error": {"type": "invalid_request_error", "message": "ODD_FAULT"}}
    replies = iter([Reply(body=refusal), fenced(1), fenced(2)])
    with ScriptedProvider(lambda r: plan("a") if is_advisor(r) else next(replies)) as provider:
        project.run(
            advisor={"agent": "builtin"},
            workers=REWRITE,
            provider=provider,
            budget={"trials": 2, "tokens": "1M"},
        )
    assert project.column("SELECT outcome FROM v_trials ORDER BY trial") == [
        "error",
        "kept",
        "kept",
    ]
    assert not any("ODD_FAULT" in request.text for request in provider.requests)


def test_a_bad_key_pauses_without_a_storm_and_the_run_resumes(project):
    with ScriptedProvider(lambda request: Reply("bad key", status=401)) as provider:
        status = project.run(
            workers=REWRITE, provider=provider, budget={"trials": 1, "tokens": "1M"}
        )
        assert (status.status, status.stop_reason, status.tokens) == ("paused", "provider", 0)
        assert "key" in status.stop_detail
        assert len(provider.requests) == 1

        provider.script = lambda request: fenced(3)
        assert project.resume().best_score == 3


@pytest.mark.parametrize("matters", [False, True])
def test_a_context_that_overflows_is_sent_again_smaller(project, matters):
    project.write("task/seed/notes.txt", "a line of notes\n" * 1500)
    project.judge("return value", top="focus: [notes.txt]" * matters)

    def script(request):
        too_long = len(request.text) > 12_000
        return Reply("maximum context length exceeded", status=400) if too_long else fenced(1)

    with ScriptedProvider(script) as provider:
        status = project.run(
            workers=REWRITE, provider=provider, budget={"trials": 1, "tokens": "1M"}
        )
    sizes = [len(request.text) for request in provider.requests]
    assert sizes == sorted(set(sizes), reverse=True)
    assert status.best_score == 1
    assert len(sizes) > 1
    assert bool(status.truncated_contexts) == matters


def test_a_judge_that_crashes_on_the_seed_stops_the_run_before_any_spend(project):
    project.write("task/private/judge.py", "def evaluate(candidate):\n    return undefined_name\n")
    with (
        ScriptedProvider(lambda request: fenced(1)) as provider,
        pytest.raises(InputError, match=r"(?s)Traceback.*undefined_name"),
    ):
        project.run(workers=REWRITE, provider=provider, budget={"tokens": "1M"})
    assert provider.requests == []
    assert project.rows("SELECT * FROM v_runs") == []


def test_three_ways_to_fail_are_named_and_the_next_candidate_is_scored(project):
    task = project.folder / "task/task.yaml"
    task.write_text(task.read_text().replace("60s", "60s, memory: 200MiB, processes: 30"))
    script = """submit([
        "__import__('ctypes').string_at(0)",
        "[b'x' * 10**7 for _ in range(200)] and __import__('time').sleep(50)",
        "[__import__('os').fork() for _ in range(7)] and __import__('time').sleep(50)",
        "1",
    ][trial - 1])"""
    project.run(workers=project.agent("worker", script, count=1, trials=4), budget={"epochs": 1})
    trials = project.rows("SELECT outcome, detail FROM v_trials ORDER BY trial")
    assert [outcome for outcome, _ in trials] == ["failed", "failed", "failed", "kept"]
    for (_, detail), cause in zip(trials, ["SIGSEGV", "memory", "processes"], strict=False):
        assert cause in detail


def test_endless_output_and_raw_bytes_are_stored_capped(project_on_each_db):
    project = project_on_each_db
    script = """
        submit(1)
        sys.stdout.buffer.write(b"HEAD" + b"\\0\\xff\\xed\\xa0\\x80" * 2_000_000 + b"TAIL")
    """
    project.run(workers=project.agent("worker", script, count=1), budget={"trials": 1})
    [report] = project.column("SELECT report FROM v_trials WHERE outcome = 'kept'")
    assert report.startswith("HEAD")
    assert report.endswith("TAIL")
    assert len(report) <= 2000


def test_a_provider_that_never_answers_is_a_fault_not_evidence(project):
    with ScriptedProvider(lambda request: Reply(fenced(1), delay=60)) as provider:
        status = project.run(
            workers=REWRITE | {"timeout": 0.5}, provider=provider, budget={"tokens": "1M"}
        )
    assert (status.stop_reason, status.trials) == ("errors", 0)
    assert "did not answer" in status.stop_detail


def test_an_advisors_fault_is_shown_to_people_and_to_no_agent(project):
    advisor = project.agent("advisor", "sys.exit('ODD' + '_FAULT')")
    workers = project.agent("worker", "submit(1)", count=1, trials=1)
    status = project.run(advisor=advisor, workers=workers, budget={"epochs": 1})
    assert status.unplanned_epochs == 1
    assert "ODD_FAULT" in "".join(project.column("SELECT detail FROM v_events"))
    assert "ODD_FAULT" not in "".join(project.column("SELECT text FROM v_contexts"))


def test_so_is_one_that_falls_silent_after_its_first_answer(project):
    look = Reply(tool_calls=[("shell", {"command": "true"})])
    save = Reply(tool_calls=[("write", {"path": "solution.py", "content": solution(1)})])
    replies = iter([look, Reply("late", delay=60), save, "Done."])
    with ScriptedProvider(lambda request: next(replies)) as provider:
        workers = {"agent": "builtin", "count": 1, "timeout": 8}
        status = project.run(
            workers=workers, provider=provider, budget={"tokens": "1M", "trials": 1}
        )
    assert status.outcomes == {"error": 1, "kept": 1}
