"""Tests the judge that `sla init` writes with `--same-output` and `--measure`."""

import json
import re

import pytest

from evaluators.files.tree import Tree
from evaluators.settings import InputError
from evaluators.task import Task
from orchestrator.scaffold import ProjectOptions
from orchestrator.scaffold.project import draft_project
from tests.evaluators.conftest import evaluator_for  # noqa: F401
from tests.evaluators.tasks import make_task, tree_of

pytestmark = pytest.mark.anyio

SQUARE = "echo $(($1 * $1))"
COMMANDS = {
    "editable": ["square.sh"],
    "test": "test $(sh square.sh 3) = 9",
    "bench": "sh square.sh $SLA_SEED",
    "same_output": True,
}


@pytest.fixture
def draft(tmp_path):
    (tmp_path / "square.sh").write_text(SQUARE)
    return lambda **options: draft_project("t", ProjectOptions(tmp_path, **COMMANDS | options))


@pytest.fixture
def judged(draft, evaluator_for):  # noqa: F811
    async def judged(varying=None, **options):
        files = draft(**options).files
        commands = json.loads(files["private/commands.json"].text) | {"varying": varying}
        edited = tree_of({"private/commands.json": json.dumps(commands)})
        evaluator = await evaluator_for(Task.from_files(Tree({**files, **edited})))
        return lambda code=SQUARE, seed=12, **more: evaluator.evaluate(
            tree_of({"square.sh": code}), seed=seed, **more
        )

    return judged


async def test_a_remembered_answer_and_skipped_work_are_invalid(judged):
    evaluate = await judged()
    assert (await evaluate("expr $1 '*' $1")).status == "valid"
    remembered = await evaluate("test $1 = 3 && echo 9 || echo 144", seed=13)
    assert remembered.status == "invalid"
    assert "SLA_SEED=13" in remembered.feedback
    assert r"line 1 has '144\n' in place of '169\n'" in remembered.feedback
    skipped = await evaluate(f'test -n "$SLA_SEED" || {SQUARE}')
    assert (skipped.status, skipped.judge_crashed) == ("invalid", False)
    assert "differs from the seed's" in skipped.feedback


@pytest.mark.parametrize(
    ("bench", "cause"),
    [
        ("sh square.sh $SLA_SEED; echo took $(date +%N)", "output varies for one SLA_SEED: line 2"),
        ("sh square.sh $SLA_SEED >/dev/null", "prints no result"),
        ("exit 3", "exited with 3 for SLA_SEED=12"),
    ],
)
async def test_a_seed_that_cannot_be_compared_with_blames_no_candidate(judged, bench, cause):
    evaluation = await (await judged(bench=bench, test=None))()
    assert evaluation.status == "error"
    assert cause in evaluation.log


async def test_a_metric_and_what_is_declared_to_vary_are_not_compared(judged):
    bench = "echo $(sh square.sh $SLA_SEED) speed=1$(date +%N); echo at $(date +%N); date +%N >&2"
    options = {"bench": bench, "test": None, "metric": "speed", "maximize": True}
    evaluate = await judged(varying=r"at \d+", **options)
    assert (await evaluate()).score >= 1e9
    assert (await evaluate("echo 1")).status == "invalid"


async def test_tests_are_left_out_of_a_repeat_and_the_measure_can_be_overridden(judged):
    evaluate = await judged(test="false", bench="sleep 0.3", same_output=False, measure="cpu")
    assert "The tests failed" in (await evaluate()).feedback
    assert (await evaluate(repeat=True)).score < 0.3
    assert (await evaluate(repeat=True, measure="wall")).score >= 0.3


def test_a_noisy_metric_gets_the_settings_of_wall_time(draft):
    def settings(**options):
        evaluator = Task.from_files(draft(same_output=False, **options).files).spec.evaluator
        assert "max_repeats" not in evaluator.model_fields_set
        return evaluator.noisy, evaluator.exclusive, evaluator.min_improvement.amount

    assert settings(metric="loss", minimize=True, noisy=True) == settings() == (True, True, 0.01)
    assert settings(measure="instructions") == (True, False, 0.005)


def test_a_counted_task_is_noisy_unless_it_says_otherwise():
    counted = make_task(evaluator={"measure": "instructions"}).spec.evaluator
    assert (counted.noisy, counted.min_improvement.of(1000)) == (True, 5)
    exact = make_task(evaluator={"measure": "instructions", "noisy": False}).spec.evaluator
    assert (exact.noisy, exact.min_improvement) == (False, None)


def test_same_output_is_recommended_and_a_benchmark_that_ignores_its_seed_is_named(draft):
    for options in ({}, {"metric": "speed", "maximize": True}):
        assert "--same-output" in " ".join(draft(same_output=False, **options).loopholes)
    assert "mentions SLA_SEED" not in " ".join(draft().warnings)
    assert "mentions SLA_SEED" in " ".join(draft(bench="sh square.sh 5").warnings)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"measure": "instruction"}, "'instructions'"),
        ({"measure": "cpu", "metric": "x", "minimize": True}, "--measure or --metric"),
    ],
)
def test_a_measure_that_cannot_be_taken_is_refused(draft, options, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        draft(**options)
