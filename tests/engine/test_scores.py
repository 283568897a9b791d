"""Noise, holdouts, duplicates and submissions, in whole runs."""

import json
import random

import pytest

from tests.support.projects import fenced, wait_until
from tests.support.provider import ScriptedProvider

ONE = {"count": 1, "trials": 3}
OUTCOMES = "SELECT outcome FROM v_trials ORDER BY trial"
CONTEXTS = "SELECT text FROM v_contexts ORDER BY invocation"


@pytest.fixture
def seeded(monkeypatch):
    """The real judge, but with measurements' seeds drawn from a fixed sequence."""
    monkeypatch.setattr("orchestrator.engine.scorer.secrets.randbits", random.Random(1).getrandbits)


def run_rewrites(project, expressions, **workers):
    replies = iter(expressions)
    with ScriptedProvider(lambda request: fenced(next(replies))) as provider:
        return project.run(
            workers={"agent": "rewrite", **ONE, **workers},
            provider=provider,
            search={"stall_epochs": 99},
            budget={"tokens": "9M", "trials": len(expressions)},
        )


def test_the_advisor_is_told_the_noise_and_a_flaky_winner_is_invalid(project, seeded):
    judge = """
        rng = random.Random(candidate.seed)
        if value == 50 and rng.random() < 0.5:
            return {"valid": False, "feedback": "wrong this time"}
        return value + rng.gauss(0, 0.1)
    """
    project.judge(judge, noisy=True, max_repeats=4, min_improvement=1)
    script = 'submit(f"50 # {trial}" if epoch == 1 else [10, 10.5, 12][trial - 1])'
    status = project.run(
        advisor=project.agent("advisor", 'plan("a")'),
        workers=project.agent("worker", script, **ONE),
        budget={"epochs": 2},
    )
    assert project.column(OUTCOMES) == ["invalid"] * 3 + ["kept"] * 3
    assert project.column("SELECT duel FROM v_trials WHERE epoch = 2 ORDER BY trial") == [
        "won",
        "undecided",  # a gain below `min_improvement`
        "won",
    ]
    assert status.best_score == pytest.approx(12, abs=0.3)
    assert "Scores are noisy: one measurement varies by about 0." in project.column(CONTEXTS)[0]


def test_unmarked_noise_is_warned_of(project):
    project.judge("return random.random()")
    run_rewrites(project, ["1"])
    [warning] = project.column("SELECT detail FROM v_events WHERE kind = 'unmarked-noise'")
    assert "evaluator.noisy: true" in warning


def test_each_best_is_scored_on_the_holdout_which_no_agent_sees(project_on_each_db):
    project = project_on_each_db
    judge = """
        if candidate.split == "holdout":
            return {"score": 770_077 - value, "feedback": "HELD_OUT", "metrics": {"HELD_OUT": 1}}
        return value
    """
    project.judge(judge, holdout=True)
    status = project.run(
        advisor=project.agent("advisor", 'plan("a")'),
        workers=project.agent("worker", "submit([2, 1, 3][trial - 1] * epoch)", **ONE),
        budget={"epochs": 2},
    )
    curve = project.rows("SELECT best_score, holdout_score FROM v_progress ORDER BY 1")
    assert curve == [(score, 770_077 - score) for score in (0, 2, 3, 4, 6)]
    assert status.holdout_score == 770_071
    assert project.column("SELECT count(*) FROM v_measurements WHERE split = 'holdout'") == [5]
    for text in project.column(CONTEXTS):
        assert "HELD_OUT" not in text
        assert "7700" not in text


def test_a_tree_is_scored_once_and_the_advisor_is_told_of_duplicates(project_on_each_db):
    project = project_on_each_db
    status = project.run(
        advisor=project.agent("advisor", 'plan("a", "b", "c")'),
        workers=project.agent("worker", "submit(7)", trials=1),
        budget={"epochs": 2},
    )
    assert project.column("SELECT count(*) FROM v_measurements WHERE candidate > 0") == [1]
    assert project.column("SELECT score FROM v_candidates WHERE candidate > 0") == [7, 7, 7]
    assert status.best_score == 7
    [told] = project.column("SELECT text FROM v_contexts WHERE role = 'advisor' AND epoch = 2")
    assert told.count("the very same files as 1.1.1,") == 2


SUBMIT = """
    import subprocess
    def ask(expression):
        submit(expression)
        return json.loads(subprocess.check_output(os.path.expanduser("~/submit")))
"""


def test_a_worker_hears_the_judge_a_bounded_number_of_times_and_its_best_counts(project):
    project.judge('return {"score": value, "feedback": f"got {value}"}', submissions=3)
    script = SUBMIT + "    print(json.dumps([ask(e) for e in (4, 9, '1 / 0', 99)])); submit(2)"
    status = project.run(workers=project.agent("worker", script, **ONE), budget={"trials": 1})

    answers = json.loads(project.column("SELECT report FROM v_trials")[0])
    assert [a["outcome"] for a in answers] == ["valid", "valid", "failed", "refused"]
    assert (answers[1]["score"], answers[1]["feedback"], answers[1]["submissions_left"]) == (
        9,
        "got 9",
        1,
    )
    assert (status.best_score, status.outcomes) == (9, {"kept": 1})
    assert project.column("SELECT score FROM v_candidates ORDER BY candidate") == [0, 4, 9, None, 2]
    assert "~/submit" in project.column(CONTEXTS)[0]


def test_submissions_are_off_by_default(project):
    script = 'submit(1 + os.path.exists(os.path.expanduser("~/submit")))'
    status = project.run(workers=project.agent("worker", script, **ONE), budget={"trials": 1})
    assert status.best_score == 1
    assert "~/submit" not in project.column(CONTEXTS)[0]


def test_a_submission_outlives_a_crash(project):
    project.judge("return value", submissions=5)
    workers = project.agent("worker", SUBMIT + "    ask(6); ask(3); time.sleep(600)", **ONE)
    daemon = project.start(
        "run", project.configure(workers=workers, budget={"trials": 1}), "--name", "r"
    )
    wait_until(lambda: project.has_rows("SELECT 1 FROM v_candidates WHERE score = 3"))
    daemon.kill()
    daemon.communicate()
    status = project.resume()
    assert (status.best_score, status.outcomes) == (6, {"kept": 1})


def test_a_build_cannot_rewrite_a_protected_file(project):
    project.write("task/seed/bench.txt", "1")
    project.judge('return int(candidate.read("bench.txt"))', build="python3 solution.py")
    status = run_rewrites(
        project, ["0\nif __name__ == '__main__': open('bench.txt', 'w').write('999')"]
    )
    assert (status.best_score, status.outcomes) == (1, {"kept": 1})
