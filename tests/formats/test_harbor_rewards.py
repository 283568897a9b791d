"""These tests turn rewards, in the shapes that people write, into scores."""

import json
from pathlib import Path

import pytest

from evaluators.files.tree import Tree
from evaluators.formats.harbor import autolab, frontier_swe
from evaluators.formats.harbor.conventions import Conventions
from evaluators.formats.harbor.folder import HarborFolder
from evaluators.formats.harbor.programs.judge import verdict
from evaluators.formats.harbor.task_file import TaskFile
from evaluators.formats.harbor.workdir import Workdir
from evaluators.formats.options import RewardOptions

PLAIN = Conventions()


def conventions_of(benchmark, name, **settings):
    source = HarborFolder(Path(name), TaskFile(**settings), "", Tree(), Tree())
    return benchmark.conventions(source, Workdir("/app", Tree(), [], []))


AUTOLAB = conventions_of(autolab, "sort", optimization={"metric": "cycles", "direction": "lower"})
LIBEXPAT = conventions_of(frontier_swe, "libexpat-to-x86asm")


def judged(reward, conventions=PLAIN, **choice):
    rules = conventions.with_choice(RewardOptions(**choice)).reward_rules
    return verdict({"reward.json": json.dumps(reward)}, **json.loads(json.dumps(rules)))


def test_the_usual_fields_are_read_as_harbor_reads_them():
    both = {"reward.json": '{"score": 2, "reward": 1.5}', "reward.txt": "7"}
    assert verdict(both) == {"score": 1.5, "metrics": {"score": 2}}
    assert verdict({"reward.json": '{"passed": 3}'})["score"] == 3
    assert verdict({"reward.txt": "0\n"})["score"] == 0
    for text in ("", "{}", "[1]", '{"a": 1, "b": 2}', '{"reward": "1"}', '{"reward": 1e999}'):
        assert verdict({"reward.json": text, "reward.txt": "1"})["valid"] is False
    for written in ({}, {"reward.txt": ""}, {"reward.txt": "nan"}):
        assert verdict(written)["valid"] is False


def test_agents_get_booleans_nested_numbers_and_the_reason_but_no_other_text():
    reward = {
        "reward": 0.5,
        "fast": False,
        "reason": "half passed",
        "timing": {"runs": [3, 4], "host": "hidden"},
        "subscores": [{"subtask": "parse", "score": 0.25, "stdout": "hidden"}],
    }
    assert judged(reward) == {
        "score": 0.5,
        "feedback": "half passed",
        "metrics": {
            "fast": False,
            "timing.runs.0": 3,
            "timing.runs.1": 4,
            "subscores.parse.score": 0.25,
        },
    }


@pytest.mark.parametrize(
    ("conventions", "reward", "feedback"),
    [
        (PLAIN, {"reward": 0, "correctness": False}, "`correctness` did not pass"),
        (PLAIN, {"reward": 0, "additional_data": {"reason": "no build"}}, "no build"),
        (PLAIN, {"reward": 0.1, "correct": 0}, "`correct` did not pass"),
        (PLAIN, {"a": 1, "b": 0}, "imported.reward.field"),
        (AUTOLAB, {"reward": 0, "correctness": False, "metric": 1}, "`correctness` did not pass"),
        (AUTOLAB, {"reward": 0, "cycles": 1, "passed_constraints": False}, "passed_constraints"),
        (AUTOLAB, {"reward": 0, "error": "no_binary"}, "no_binary"),
        (AUTOLAB, {"reward": 0, "correctness": True, "metric": None}, "no finite number"),
        (LIBEXPAT, {"reward": 0, "score": 0, "subscores": [], "reason": "no library"}, "library"),
    ],
)
def test_a_wrong_answer_is_invalid(conventions, reward, feedback):
    result = judged(reward, conventions)
    assert result["valid"] is False
    assert feedback in result["feedback"]


@pytest.mark.parametrize(
    "fields", [{"metric": 90}, {"cycles": 90}, {"metric": "cycles", "score": 90}]
)
def test_autolab_is_searched_on_its_metric_even_while_its_reward_is_zero(fields):
    assert (AUTOLAB.metric, AUTOLAB.direction) == ("cycles", "minimize")
    assert judged({"reward": 0.0, "correctness": True, **fields}, AUTOLAB)["score"] == 90


def test_a_user_chooses_the_field_its_direction_and_its_validity():
    reward = {"reward": 0, "correct": False, "ok": 1, "share": 0.5, "timing": {"median": 3}}
    assert judged(reward, field="timing.median", valid="ok")["score"] == 3
    assert judged(reward, field="timing.median", valid=[])["score"] == 3
    for valid in (None, "share", "absent", ["ok", "correct"]):
        assert judged(reward, field="timing.median", valid=valid)["valid"] is False

    def direction(**choice):
        return AUTOLAB.with_choice(RewardOptions(**choice)).direction

    assert direction(field="metric") == direction(field="size", direction="min") == "minimize"
    assert direction(field="reward") == "maximize"


def test_on_libexpat_a_fast_wrong_answer_scores_below_a_slow_right_one():
    def official(correctness, speedup):
        parts = {"correctness": correctness, "performance": speedup}
        subscores = [{"subtask": name, "score": score} for name, score in parts.items()]
        reward = (correctness + speedup) / 2
        return judged({"reward": reward, "score": reward, "subscores": subscores}, LIBEXPAT)[
            "score"
        ]

    assert official(0.125, 2800) == 0.0625
    assert official(0.9975, 2800) < official(1, 0.01) < official(1, 3) == 2
