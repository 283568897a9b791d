"""Constraints and tie-breaks, from task.yaml to the best. A solution returns its own result."""

import json
import random
import re
from collections import Counter

import pytest

import orchestrator
from evaluators.evaluator_spec import Margin
from evaluators.judge.constraints import within_constraints
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.result import Evaluation, read_judge_result
from evaluators.settings import Document, InputError
from evaluators.task_spec import TaskSpec, TieBreak
from orchestrator.search.duel import Duel
from orchestrator.search.objective import Objective
from tests.support.projects import fenced, is_advisor, plan, solution
from tests.support.provider import ScriptedProvider

MEMORY = "constraints: {memory: {max: 512}}"
LINES = "tie_breaks: [{metric: lines, direction: minimize}]"
OUTCOMES = "SELECT outcome FROM v_trials ORDER BY trial"
BESTS = "SELECT candidate FROM v_progress ORDER BY tokens, candidate"


def spec_with(text):
    task = f"name: t\ndescription: d\ndirection: maximize\n{text}\n"
    return Document.from_bytes(task.encode(), "task.yaml").parse(TaskSpec)


def result(score, **metrics):
    return repr({"score": score, "metrics": metrics})


@pytest.fixture
def task(project, monkeypatch):
    """Return a function that writes the task. Its solutions are run without a sandbox."""
    rng, times = random.Random(1), Counter()

    def write(top, seed, noise=0.0, **settings):
        async def run_stages(self, tree, slot, inputs):
            times[tree.digest] += 1
            scope = {"split": inputs.split, "repeat": inputs.repeat, "times": times[tree.digest]}
            exec("".join(file.text for _, file in sorted(tree.items())), scope)
            given = scope["value"]()
            return read_judge_result(given | {"score": given["score"] * rng.gauss(1, noise)})

        monkeypatch.setattr(Evaluator, "_run_stages", run_stages)
        project.judge("return value", top, **settings)
        project.write("task/seed/solution.py", solution(seed))

    return write


def run(project, results):
    """Run one lane, whose trials give these results in turn. Return the prompts."""
    replies = (fenced(f"{each} # {number}") for number, each in enumerate(results))
    with ScriptedProvider(lambda r: plan("a") if is_advisor(r) else next(replies)) as provider:
        project.run(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 1, "trials": len(results)},
            budget={"tokens": "1M", "epochs": 1},
            provider=provider,
        )
    return [request.text for request in provider.requests]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("constraints: {memory: 512}", "give min, max or both"),
        ("constraints: {memory: {}}", "give min, max or both"),
        ("constraints: {memory: {maximum: 1}}", "did you mean 'max'"),
        ("constraints: {memory: {min: 2, max: 1}}", "min is above max"),
        ("constraints: {memory: {max: true}}", "constraints.memory.max"),
        ("tie_breaks: [{metric: lines}]", "direction"),
        ("tie_breaks: [{metric: score, direction: min}]", "is the score itself"),
        ("tie_breaks: [{metric: a, direction: min}, {metric: a, direction: max}]", "named twice"),
    ],
)
def test_a_mistake_in_the_task_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        spec_with(text)


@pytest.mark.parametrize(
    ("metrics", "found"),
    [
        ({"memory": 600}, "600"),
        ({"memory": 512.0000000001}, "512.0000000001"),
        ({}, "missing from the judge's metrics"),
        *[({"memory": odd}, "not a finite number") for odd in ("12", True, [1], float("nan"))],
    ],
)
def test_a_breach_names_the_metric_its_value_and_the_bound(metrics, found):
    given = read_judge_result({"score": 1, "metrics": metrics, "feedback": "Fine."})
    checked = within_constraints(given, spec_with(MEMORY), repeat=False)
    assert (checked.status, checked.score, checked.metrics) == ("invalid", None, given.metrics)
    assert f"memory is {found}, and must be at most 512. Fine." in checked.feedback


def test_what_breaches_no_constraint():
    spec = spec_with("constraints: {memory: {min: 1, max: 512}, score: {min: 1}}")
    crowded = {str(number): number for number in range(999)} | {"memory": 512}
    for evaluation, repeat in [
        (Evaluation("valid", 1, {"memory": 1}), False),
        (Evaluation("valid", 1), True),
        (Evaluation("failed", feedback="It crashed."), False),
        (read_judge_result({"score": 1, "metrics": crowded}, keep=spec.deciding_metrics), False),
    ]:
        assert within_constraints(evaluation, spec, repeat=repeat) == evaluation


def test_tie_breaks_count_in_order_and_only_between_equal_scores():
    order = (TieBreak(metric="a", direction="minimize"), TieBreak(metric="b", direction="maximize"))
    better = Objective("score", False, tie_breaks=order).better
    ranked = [(0, {"a": 0}), (1, {"a": "x", "b": 9}), (1, {"a": 2, "b": 9}), (1, {"a": 1})]
    ranked += [(1, {"a": 1, "b": 0}), (1, {"a": 1, "b": 1}), (2, {})]
    for i, (score, metrics) in enumerate(ranked):
        for j, (other, its) in enumerate(ranked):
            assert better(score, other, (metrics, its)) == (i > j)


@pytest.mark.slow
def test_a_run_and_its_revisions_go_by_both(project, task):
    task(f"{MEMORY}\n{LINES}", result(1, memory=100, lines=50), holdout=True)
    breach_on_holdout = result(5, memory="M", lines=7).replace("'M'", "len(split) * 80")
    trials = [result(5, memory=200, lines=9), result(9, memory=600, lines=1), breach_on_holdout]
    trials += [result(5, memory=1, lines=7), result(5, memory=1, lines=8), result(4, lines=1)]
    prompts = run(project, trials)
    assert project.column(OUTCOMES) == ["kept", "invalid", "kept", *["discarded"] * 2, "invalid"]
    assert project.column(BESTS) == [0, 1, 3]
    holdouts = "SELECT status FROM v_measurements WHERE split = 'holdout' ORDER BY candidate"
    assert project.column(holdouts) == ["valid", "valid", "invalid"]

    for prompt in prompts:
        assert "unless the judge finds that `memory` is at most 512" in prompt
        assert "Between equal scores, the better candidate has the lower `lines`" in prompt
        assert re.search(r"The best.*: memory 100 \(must be at most 512\); lines 50\.", prompt)
        assert "560" not in prompt
    assert "memory is 600, and must be at most 512" in prompts[3]
    assert "Your files: memory 200 (must be at most 512); lines 9." in prompts[3]

    orchestrator.disqualify("r", 3, db=project.db)
    assert project.column(BESTS) == [0, 1]
    task("constraints: {memory: {max: 999}}", result(1, memory=100, lines=50))
    orchestrator.rescore("r", db=project.db)
    assert project.column(BESTS) == [0, 1, 2]


@pytest.mark.slow
def test_new_tie_breaks_rank_a_run_again_without_measuring(project, task):
    task("", result(1, lines=50))
    run(project, [result(5, lines=9), result(5, lines=3), result(5, lines=4)])
    measured = project.column("SELECT count(*) FROM v_measurements")
    assert project.column(BESTS) == [0, 1]
    task(LINES, result(1, lines=50))
    orchestrator.rescore("r", db=project.db)
    assert project.column(BESTS) == [0, 1, 2]
    assert project.column("SELECT count(*) FROM v_measurements") == measured


@pytest.mark.slow
def test_a_seed_may_breach_but_a_metric_that_the_judge_lacks_is_refused(project, task):
    task(MEMORY, result(1, memory_mb=100))
    with pytest.raises(InputError, match=r"name memory, which its judge did not give.*memory_mb"):
        run(project, [result(1)])
    task(MEMORY, result(9, memory=900))
    prompts = run(project, [result(1, memory=5)])
    assert "Your files: memory 900 (must be at most 512)." in prompts[1]
    assert project.column(BESTS) == [1]


@pytest.mark.slow
@pytest.mark.parametrize("noisy", [False, True])
def test_a_seed_that_passes_only_once_outranks_no_valid_candidate(project, task, noisy):
    task(MEMORY, result(9, memory="M").replace("'M'", "511 + times"), noisy=noisy)
    prompts = run(project, [result(1, memory=5)])
    assert "Your files: memory 513 (must be at most 512)." in prompts[1]
    assert (project.column(OUTCOMES), project.column(BESTS)) == (["kept"], [1])
    with project.records() as records:
        assert records.candidate("r", "seed").caveats == ["the seed has no valid score"]


@pytest.mark.slow
@pytest.mark.parametrize(("later", "status"), [("513", "finished"), ("None", "paused")])
def test_a_best_that_is_close_to_a_bound_is_no_broken_judge(project, task, later, status):
    task(MEMORY, result(1, memory=1))
    close = result(2, memory="M").replace("'M'", f"512 if times == 1 else {later}")
    run(project, [close, result(9, memory=600), result(3, memory=5)])
    assert project.column("SELECT status FROM v_runs") == [status]


@pytest.mark.slow
def test_a_gain_on_a_tie_break_is_merged_into_the_best(project, task):
    source = "SCORE = {}\n\n\nLINES = {}\n\n\n" + solution(result("S", lines="L"))
    source = source.replace("'S'", "SCORE").replace("'L'", "LINES").replace("{}", "%s")
    task(LINES, "")
    project.write("task/seed/solution.py", source % (1, 9))

    def script(request):
        if is_advisor(request):
            return plan("higher", "shorter")
        return f"```python\n{source % ((2, 9) if 'try higher' in request.text else (1, 3))}```"

    with ScriptedProvider(script) as provider:
        project.run(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 2, "trials": 1},
            budget={"tokens": "1M", "epochs": 1},
            provider=provider,
        )
    best = "SELECT score, metrics FROM v_measurements JOIN v_runs ON candidate = best_candidate"
    assert project.rows(best) == [(2, '{"lines": 3}')]
    assert project.column("SELECT outcome FROM v_merges") == ["kept"]


@pytest.mark.slow
def test_the_tuner_keeps_to_constraints_and_breaks_ties(project, task):
    task(f"{MEMORY}\n{LINES}", "")
    tuned = "{'score': min(N, 3) + 9 * (N > 5), 'metrics': {'memory': 100 * N, 'lines': -N}}"
    project.write("task/seed/solution.py", f"N = 3  # sla-tune: 1..7\n{solution(tuned)}")
    project.run(
        workers=project.agent("idle", "", count=1, trials=1),
        budget={"epochs": 1},
        search={"tune": 9},
    )
    steps = project.rows("SELECT setting, status FROM v_tuning")
    invalid = {
        value for s, status in steps if status != "valid" for value in json.loads(s).values()
    }
    assert invalid == {6, 7}
    best = "SELECT metrics FROM v_measurements JOIN v_runs ON candidate = best_candidate"
    assert json.loads(project.column(best)[0]) == {"memory": 500, "lines": -5}


@pytest.mark.slow
def test_noisy_ties_cannot_walk_the_score_down(project, task):
    task(LINES, result(100, lines=50), noise=0.001, noisy=True, max_repeats=12)
    walk = [result(100, lines=40), result(99.3, lines=30), result(98.6, lines=20)]
    walk += [result(90, lines=1), result(105, lines=99), result(104.4, lines=98)]
    prompts = run(project, walk)
    assert project.column(OUTCOMES) == ["kept", "kept", "discarded", "discarded", "kept", "kept"]
    assert project.column(BESTS) == [0, 1, 2, 5, 6]
    assert "Between scores that are within 1% of each other" in prompts[0]
    assert "it ties on the score and is better by the tie-breaks" in prompts[2]
    orchestrator.disqualify("r", 5, db=project.db)
    assert project.column(BESTS) == [0, 1, 2]


@pytest.mark.slow
def test_a_breach_in_a_repeat_is_invalid(project, task):
    task(MEMORY, result(1, memory=1), noisy=True, max_repeats=2)
    run(project, [result(5, memory="M").replace("'M'", "600 if repeat else 1")])
    [(outcome, detail)] = project.rows("SELECT outcome, detail FROM v_trials")
    assert outcome == "invalid"
    assert "memory is 600" in detail


@pytest.mark.parametrize(
    ("loss", "noise", "least", "most"),
    [(0, 0.01, 85, 100), (0.02, 0.01, 0, 1), (0.02, 0.05, 0, 3)],
)
def test_how_often_a_challenger_is_found_level(loss, noise, least, most):
    rng, level = random.Random(0), 0
    for _ in range(100):
        duel = Duel(Objective("score", False), 50, 100 * noise, Margin(amount=0.01, relative=True))
        while not duel.is_tie_settled:
            duel = duel.after(
                (rng.gauss(100 * (1 - loss), 100 * noise), rng.gauss(100, 100 * noise))
            )
        level += duel.is_level
    assert least <= level <= most
