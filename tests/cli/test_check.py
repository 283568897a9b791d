"""Tests `sla check` and `sla tasks`."""

import json
from itertools import cycle
from textwrap import dedent

import anyio
import pytest
from structlog.testing import capture_logs

import orchestrator
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.result import Evaluation
from evaluators.task import bundled_tasks
from tests.support.projects import TASK, solution

POINTS = "def points(): return 1.0, [[0.25, 0.5], [0.75, 0.5]]"
POINTS_JUDGE = """
def evaluate(candidate):
    claimed, points = candidate.call("solution.py:points")
    if {test}:
        return {{"valid": False}}
    return len(points)
"""


@pytest.fixture
def check(project):
    def check(judge=None, evaluator="", settings="", **options):
        head = TASK.partition("evaluator:")[0]
        project.write("task/task.yaml", f"{head}evaluator: {{{evaluator}}}\n{settings}")
        if judge:
            project.write("task/private/judge.py", dedent(judge))
        return orchestrator.check(project.folder / "task", **options)

    return check


def warned(result, words):
    return any(words in warning for warning in result.warnings)


def test_a_sound_task_has_no_warnings(project):
    project.write("task/task.yaml", TASK + "seed_score: 0\nbest_known: {score: 9, source: me}\n")
    report = json.loads(project.sla("check", "task", "--json").stdout)
    assert (report["valid"], report["score"], report["integrity"]) == (True, 0, "sealed")
    assert (report["warnings"], report["seed_score"], report["best_known"]) == ([], 0, 9)
    assert set(report["noise"]["scores"]) == {0}
    assert report["evaluations_per_hour"] > 0
    assert [each["outcome"] for each in report["broken"]] == ["failed"] * 2 + ["invalid"] * 3


def test_a_long_check_says_what_it_is_doing(check, monkeypatch):
    monkeypatch.setattr("orchestrator.engine.long_jobs.FIRST_LINE_SECONDS", 0)
    with capture_logs() as lines:
        check("def evaluate(candidate): return 1")
    assert any("testing the judge" in line.get("on", "") for line in lines)


def test_a_judge_that_passes_anything_is_reported_in_words(project):
    project.write("task/private/judge.py", "def evaluate(candidate): return 1")
    printed = project.sla("check", "task").stdout
    assert "refused 0 of 2 broken candidates" in printed
    assert "passed a broken candidate, the seed with garbled files" in printed
    assert "evaluations an hour" in printed


@pytest.mark.parametrize(
    ("test", "sound"),
    [
        ("any(x < 0 or x > 1 for point in points for x in point)", False),
        ("not all(0 <= x <= 1 for point in points for x in point)", True),
    ],
)
def test_a_judge_that_searches_for_faults_lets_nan_through(project, check, test, sound):
    project.write("task/seed/solution.py", POINTS)
    result = check(POINTS_JUDGE.format(test=test))
    assert warned(result, "one NaN") != sound
    assert bool(result.warnings) != sound


def test_stages_do_not_excuse_a_judge_that_ignores_the_answer(check):
    judge = """
        def evaluate(candidate):
            answer = candidate.call("solution.py:value")
            return {"valid": answer == 0} if candidate.stage else 1
    """
    assert warned(check(judge, "stages: [{name: right}]"), "None for each answer")


def test_noise_must_be_declared_and_not_overlap(check):
    judge = "def evaluate(candidate): return candidate.seed + candidate.call('solution.py:value')"
    result = check(judge)
    assert result.noise.deviation > 0
    assert warned(result, "not marked noisy")
    (warning,) = check(judge, "noisy: true, concurrency: 2").warnings
    assert "concurrency" in warning


def test_the_smallest_gain_follows_the_noise_and_a_quieter_measure_is_named(check, monkeypatch):
    wobble = cycle([1, -1])

    async def evaluate(self, tree, measure="wall", **options):
        if measure not in noise:
            return Evaluation("error", log="no Valgrind")
        return Evaluation("valid", 100 + noise[measure] * next(wobble), seconds=0.5)

    monkeypatch.setattr(Evaluator, "evaluate", evaluate)
    noise = {"wall": 4, "cpu": 1}
    found = check(evaluator="noisy: true, max_repeats: 8, measure: wall").smallest_gain
    assert 0.06 < found.gain < 0.12
    assert (found.rounds, found.seconds, found.better_measure) == (8, 8, "cpu")
    assert "By instructions: not available (no Valgrind)" in found.advice

    noise["cpu"] = 4
    longer = check(evaluator="noisy: true, max_repeats: 32, measure: wall").smallest_gain
    assert longer.gain < found.gain / 2
    assert longer.better_measure is None
    assert "cpu_seconds" in check(evaluator="noisy: true").smallest_gain.advice
    assert check().smallest_gain is None


def test_a_measure_that_is_too_slow_to_try_is_not_said_to_be_worse(check, monkeypatch):
    wobble = cycle([4, -4])

    async def evaluate(self, tree, measure="wall", **options):
        if measure != "wall":
            await anyio.sleep_forever()
        return Evaluation("valid", 100 + next(wobble), seconds=0.5)

    monkeypatch.setattr(Evaluator, "evaluate", evaluate)
    monkeypatch.setattr("orchestrator.api.smallest_gain._SECONDS_FOR_A_MEASURE", 0)
    advice = check(evaluator="max_repeats: 8, measure: wall").smallest_gain.advice
    assert "By cpu: unknown, since 3 repeats take over 0 s." in advice
    assert "No better measure was found." in advice


def test_the_holdout_and_the_stated_scores(check):
    judge = "def evaluate(c): return c.call('solution.py:value') + len(c.split)"
    result = check(judge, "holdout: true", "seed_score: 3\nbest_known: {score: 5, source: me}")
    assert (result.score, result.holdout_score) == (6, 7)
    assert warned(result, "seed_score says 3")
    assert warned(result, "beats the best known 5")


def test_private_data_that_agents_could_read(project, check):
    project.write("task/private/answers.txt", "2 3 5 7 11 13 17 19\n")
    project.write("task/public/notes.md", "The answers: 2 3 5 7 11 13 17 19.")
    result = check("def evaluate(c): return 1", "show_output: true, holdout: true", sandbox="none")
    assert result.integrity == "shared"
    assert warned(result, "private/answers.txt is also in public/notes.md")
    assert warned(result, "show_output")
    assert warned(result, "Without a sandbox")
    assert warned(result, "the same on both splits")


def test_a_candidate_is_only_scored_and_held_to_the_bound(project, check):
    folder = project.write("mine/solution.py", solution(11)).parent
    result = check(settings="bound: 10", candidate=folder)
    assert (result.score, result.past_bound, result.noise, result.broken) == (11, True, None, [])
    assert warned(result, "past the task's bound")
    result = check(settings="bound: 0", quick=True)
    assert (result.score, result.past_bound, result.noise, result.broken) == (0, False, None, [])


def test_a_judge_that_crashes_on_the_seed_shows_its_traceback(project):
    project.write("task/private/judge.py", "def evaluate(candidate): return 1 / 0")
    assert "ZeroDivisionError" in project.sla("check", "task", status=2).stdout


def test_the_bundled_tasks_are_listed(project):
    listed = {row["task"]: row for row in json.loads(project.sla("tasks", "--json").stdout)}
    assert listed.keys() == bundled_tasks().keys()
    circles = listed["circle-packing"]
    assert circles["direction"] == "maximize"
    assert circles["seed_score"] < circles["best_known"]
    assert circles["source"]
    assert str(circles["best_known"])[:5] in project.sla("tasks").stdout
