"""These tests check how StateBench reads a model's replies and scores them."""

import pytest

from evaluators.statebench.case import Case, Recipe
from evaluators.statebench.forms import FORMS
from evaluators.statebench.metrics import Accuracy, CaseResult, Limit, Rate
from evaluators.statebench.parse import read_choice, read_state


@pytest.mark.parametrize(
    ("form", "reply", "values"),
    [
        ("integer-code", '```json\n{\n "a": "1",\n "b": 2.0,\n "tmp": 03\n}\n```', "1 2 3"),
        ("integer-code", "a ?= 1\r\nb ?= 2\r\nTMP ?= 3.", "1 2 3"),
        ("integer-code", "a=9, b=9, tmp=9. In the end **a** is 1, `b` = 2 and tmp: 3", "1 2 3"),
        ("integer-code", "a = (96 + 5) mod 100 = 1\nb <- 2\n\\text{tmp} = 103", "1 2 103"),
        ("integer-code", "| a | 1 |\n| b | 2 |\n| tmp | 3 |", "1 2 3"),
        ("integer-code", "a = 5 -> 1, b = 2, tmp = 3", "1 2 3"),
        ("integer-code", "[1, 2, 3]", "1 2 3"),
        ("integer-code", '{"a": 1, "b": 2, "tmp": 3}\nNote that a = 9 at first.', "1 2 3"),
        ("integer-code", '{"a": 9, "b": 9, "tmp": 9} No: a=1, b=2, tmp=3', "1 2 3"),
        ("integer-code", 'a=9 b=8 tmp=7\n{"a": null, "b": 2, "tmp": 3}', None),
        ("integer-code", "a <- 9\nb <- 8\ntmp <- 7\ntmp <- a\na <- b", None),
        ("integer-code", "a <- 9\nb <- 8\ntmp <- 7\nFinal: [1, 2, 3]", "1 2 3"),
        ("integer-code", "a=9 b=8 tmp=7\ntmp = a = 9\na = b = 8\nb = tmp = 9", "8 9 9"),
        ("integer-code", "a = 1 b = 2 tmp = 3", "1 2 3"),
        ("integer-code", "|step|tmp|a|b|\n|-|-|-|-|\n|1|7|8|9|\n|2|3|1|2|", "1 2 3"),
        ("people-in-rooms", "Ada: living room, Bruno: gym, porter: lab", "living room gym lab"),
        ("integer-code", "<think>a=1 b=2 tmp=3</think>I cannot tell.", None),
        ("integer-code", "a = 1, b = 2", None),
        ("integer-code", "a = 1.5, b = 2, tmp = 3", None),
        ("integer-code", "a = 1, b = 2, tmp = " + "9" * 5000, None),
        ("spreadsheet-cells", "A1 contains 1; B1 holds 2; Z9: 3", "1 2 3"),
        ("cube-painting", "Cube A is Red, B: gray, test_cube: mauve.", "red grey mauve"),
        ("status-lights", "The pump light is now red\n- fan - blue\nstandby → red", "red blue red"),
        ("people-in-rooms", "Ada is in the lab, Bruno: the gym, porter = hall", "lab gym hall"),
    ],
    ids=lambda given: str(given)[:20],
)
def test_replies_are_read_as_meant(form, reply, values):
    state = read_state(reply, Case(Recipe(form, "periodic", 2, 6)))
    assert (state and " ".join(state.values())) == values


@pytest.mark.parametrize("form", FORMS)
def test_the_completion_and_each_choice_can_be_read(form):
    case = Case(Recipe(form, "periodic", 26, 60))
    assert read_state(case.written(case.answer), case) == case.answer
    for reply in ("2", "**2.**", "The answer is option 2.", case.written(case.choices[1])):
        assert read_choice(reply, case) == case.choices[1]
    assert read_choice("7", case) is None


@pytest.mark.parametrize(
    "reply",
    [
        "The answer is 2. Option 3 is wrong about b.",
        "Option 2 is correct, and option 3 is not.",
        "Option 1 is wrong. So is option 4.\n\n2",
        "a = 5\nb = 6\ntmp = 7\n\n\\boxed{2}",
        "1. tmp <- a\n2. a <- b\nAnswer:\n2\nDone.",
        "2\n\nOption 5 has them reversed.",
    ],
)
def test_a_choice_is_told_from_the_reasoning_around_it(reply):
    case = Case(Recipe("integer-code", "periodic", 2, 6))
    assert read_choice(reply, case) == case.choices[1]


def test_cases_without_an_answer_are_counted_apart():
    right = CaseResult("correct", {"a": True, "b": True}, 10)
    wrong = CaseResult("wrong", {"a": True, "b": False}, 10)
    unreadable = CaseResult("unreadable", {}, 5)
    score = Accuracy.of([right] * 8 + [wrong] * 2 + [unreadable, CaseResult("too_long", {}, 0)])
    assert list(score.outcomes.values()) == [8, 2, 1, 1, 0]
    assert score.whole_state == Rate(0.8, *(pytest.approx(x, abs=1e-4) for x in (0.4902, 0.9433)))
    assert (score.per_variable.value, score.by_variable["a"].value, score.tokens) == (0.9, 1, 105)
    scores = {8: Accuracy.of([right]), 16: score, 32: Accuracy.of([unreadable])}
    assert Limit.of(scores, 0.9) == Limit(8, 16, None)
    assert Limit.of(scores, 0.8) == Limit(16, None, 32)
    assert Limit.of({8: Accuracy.of([right, unreadable, unreadable])}, 0.5) == Limit(None, None, 8)
