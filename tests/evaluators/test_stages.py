"""A candidate must pass each stage before the full evaluation."""

import pytest

from evaluators.settings import InputError
from tests.evaluators.tasks import make_task, tree_of

pytestmark = pytest.mark.anyio

JUDGE = """
    def evaluate(candidate):
        print("judging", candidate.stage)
        answer = candidate.call("solution.py:f", candidate.stage)
        return answer if isinstance(answer, dict) else {"score": answer, "feedback": "measured"}
"""
STAGES = [{"name": "smoke"}, {"name": "small", "threshold": 5}]


def answering(smoke="{'valid': True}", small="5", full="1"):
    branches = f"{smoke} if stage == 'smoke' else {small} if stage == 'small' else {full}"
    return f"def f(stage): return {branches}"


async def test_a_candidate_that_passes_gets_only_the_full_score(evaluate):
    evaluation = await evaluate(JUDGE, answering(full="70"), stages=STAGES)
    assert (evaluation.status, evaluation.score, evaluation.feedback) == ("valid", 70, "measured")


@pytest.mark.parametrize(
    ("answers", "status", "stage", "feedback"),
    [
        ({"smoke": "{'valid': False, 'feedback': 'wrong'}"}, "invalid", "smoke", "wrong"),
        ({"smoke": "1 / 0"}, "failed", "smoke", "ZeroDivisionError"),
        ({"smoke": "float('nan')"}, "invalid", "smoke", "not a finite number"),
        ({"smoke": "{}"}, "invalid", "smoke", "score is missing"),
        ({"small": "{'valid': True}"}, "invalid", "small", "score is missing"),
        ({"small": "6"}, "invalid", "small", "scored 6 there and needs at most 5 to go on"),
    ],
)
async def test_a_stage_stops_a_candidate(evaluate, answers, status, stage, feedback):
    evaluation = await evaluate(JUDGE, answering(**answers), stages=STAGES)
    assert (evaluation.status, evaluation.score) == (status, None)
    assert evaluation.feedback.startswith(f"Stopped at stage '{stage}'.")
    assert feedback in evaluation.feedback
    assert f"judging {stage}" in evaluation.log


async def test_a_threshold_follows_the_direction_and_spares_the_holdout(evaluator_for):
    task = make_task(JUDGE, direction="maximize", evaluator={"stages": STAGES[1:]})
    evaluator = await evaluator_for(task)
    weak, strong = (tree_of({"solution.py": answering(small=score)}) for score in (4, 6))
    assert "needs at least 5" in (await evaluator.evaluate(weak, seed=1)).feedback
    assert (await evaluator.evaluate(strong, seed=1)).score == 1
    assert (await evaluator.evaluate(weak, split="holdout", seed=1)).score == 1


async def test_a_stage_has_its_own_timeout(evaluate):
    stages = [{"name": "smoke", "timeout": "2s"}]
    evaluation = await evaluate(JUDGE, "while True: pass", stages=stages, timeout="1h")
    assert evaluation.status == "failed"
    assert "the limit is 2 s" in evaluation.feedback


async def test_a_stage_warms_nothing(evaluate):
    solution = """
        import os, tempfile
        calls = []
        def f(stage):
            marks = [f"{d}/mark" for d in (".", tempfile.gettempdir(), os.getenv("HOME"))]
            found = len(calls) + sum(map(os.path.exists, marks))
            calls.extend(open(mark, "w") for mark in marks)
            return found
    """
    assert (await evaluate(JUDGE, solution, stages=STAGES[:1])).score == 0


def test_stages_are_distinct_and_part_of_the_judge():
    with pytest.raises(InputError, match="two stages are named 'smoke'"):
        make_task(evaluator={"stages": [{"name": "smoke"}, {"name": "smoke"}]})
    version = make_task().judge_version
    assert make_task(evaluator={"stages": STAGES}).judge_version != version
    assert make_task(seed_score=1, best_known={"score": 0, "source": "x"}).judge_version == version
