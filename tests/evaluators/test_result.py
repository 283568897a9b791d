"""What a judge returns becomes an evaluation."""

import json
import math

import pytest

from evaluators.judge.channel import BadMessage
from evaluators.judge.result import MAX_FEEDBACK, MAX_METRICS, read_judge_result


@pytest.mark.parametrize("score", [0, -3, 2.5])
def test_any_finite_number_is_a_score(score):
    for result in [score, {"score": score}]:
        assert (read_judge_result(result).status, read_judge_result(result).score) == (
            "valid",
            score,
        )


@pytest.mark.parametrize("score", [math.nan, math.inf, None, True, "1.5", [1], 10**400])
def test_anything_else_is_invalid_with_the_reason(score):
    evaluation = read_judge_result({"score": score})
    assert (evaluation.status, evaluation.score) == ("invalid", None)
    assert "not a finite number" in evaluation.feedback


def test_a_rejected_candidate_has_no_score():
    evaluation = read_judge_result({"valid": False, "score": 0, "feedback": "wrong"})
    assert (evaluation.status, evaluation.score, evaluation.feedback) == ("invalid", None, "wrong")


@pytest.mark.parametrize("mistake", [{"vaild": False}, {"valid": "no"}, {"metrics": [1]}])
def test_a_malformed_result_is_never_taken_as_valid(mistake):
    with pytest.raises(BadMessage, match=r"valid|metrics"):
        read_judge_result({"score": 1, **mistake})


def test_feedback_and_metrics_are_bounded_and_storable():
    metrics = {"a\0": [math.nan, "\ud800", True], "long": list(range(9999)), "calls": 3}
    evaluation = read_judge_result(
        {"score": 1, "metrics": metrics, "feedback": "\0\ud800" * 99_999}
    )
    assert evaluation.metrics == {"a\ufffd": [None, "?", True], "calls": 3, "metrics_left_out": 1}
    assert len(evaluation.feedback) <= MAX_FEEDBACK
    assert b"\0" not in evaluation.feedback.encode()
    many = read_judge_result({"score": 1, "metrics": {str(n): n for n in range(9999)}})
    assert len(json.dumps(many.metrics)) <= MAX_METRICS
