"""The method, in whole runs with real sandboxes."""

import pytest

from tests.support.projects import fenced, is_advisor, plan, solution
from tests.support.provider import Reply, ScriptedProvider

TRIALS = """SELECT t.epoch, t.worker, t.outcome, p.score, t.score FROM v_trials t
    JOIN v_candidates p ON p.run = t.run AND p.candidate = t.parent
    ORDER BY t.epoch, t.worker, t.trial"""


def test_lanes_continue_restart_and_rest(project_on_each_db):
    project = project_on_each_db
    advisor = project.agent(
        "advisor", 'plan(*[("a", "Slow Burn"), (None, "slow_burn"), ("a", "other")][epoch - 1])'
    )
    script = """submit({(1, 1): [10, 9], (1, 2): [-5, 2], (2, 2): [3, "3 + 0"],
                    (3, 1): [11, "1 / 0"], (3, 2): ["'text'", 4]}[epoch, worker][trial - 1])"""
    workers = project.agent("worker", script, count=2, trials=2)
    status = project.run(advisor=advisor, workers=workers, budget={"epochs": 3})

    assert project.rows(TRIALS) == [
        (1, 1, "kept", 0, 10),
        (1, 1, "discarded", 10, 9),
        (1, 2, "kept", 0, -5),  # a direction's first valid candidate, though worse
        (1, 2, "kept", -5, 2),
        (2, 2, "kept", 2, 3),  # a respelt direction goes on from its own best, behind the global
        (2, 2, "discarded", 3, 3),
        (3, 1, "kept", 10, 11),  # a rested Worker still has its lane
        (3, 1, "failed", 11, None),
        (3, 2, "invalid", 10, None),  # from the best as it stood at the plan, not from 11
        (3, 2, "kept", 10, 4),
    ]
    assert (status.status, status.stop_reason, status.best_score) == ("finished", "epochs", 11)
    best = "(SELECT best_candidate FROM v_runs)"
    depths = project.column(f"SELECT depth FROM v_lineage WHERE candidate = {best} ORDER BY depth")
    assert depths == [1, 2]
    assert project.column("SELECT max(best_score) FROM v_progress") == [11]


def test_a_tie_goes_to_the_earlier_worker_even_if_it_finishes_last(project):
    script = 'time.sleep(1.5 if worker == 1 else 0); submit(f"7 # {worker}")'
    project.run(workers=project.agent("worker", script, count=2, trials=1), budget={"epochs": 1})
    query = (
        "SELECT worker FROM v_candidates JOIN v_runs USING (run) WHERE candidate = best_candidate"
    )
    assert project.column(query) == [1]


@pytest.mark.parametrize(
    ("budget", "rule", "trials"),
    [
        ({"trials": 5}, "trials", 5),
        ({"epochs": 2}, "epochs", 4),
        ({"target": 2, "epochs": 9}, "target", 4),
        ({"target": 0, "epochs": 9}, "target", 0),
        ({"patience": 2, "epochs": 9}, "patience", 10),
    ],
)
def test_the_rule_that_fired_is_recorded(project, budget, rule, trials):
    script = "submit(epoch if epoch <= 3 else -epoch)"
    project.run(workers=project.agent("worker", script, count=2, trials=1), budget=budget)
    assert project.rows("SELECT status, stop_reason FROM v_runs") == [("finished", rule)]
    assert project.column("SELECT count(*) FROM v_trials") == [trials]


@pytest.mark.parametrize(
    ("limits", "budget", "rule"),
    [({"timeout": "3s"}, {"trials": 1}, "trials"), ({}, {"time": "2s"}, "time")],
)
def test_saved_work_is_scored_when_time_ends(project, limits, budget, rule):
    script = "submit(5); print('done', flush=True); time.sleep(600)"
    status = project.run(workers=project.agent("worker", script, count=1, **limits), budget=budget)
    assert (status.stop_reason, status.best_score) == (rule, 5)
    assert project.rows("SELECT outcome, report FROM v_trials") == [("kept", "done")]


def test_a_claim_is_never_a_score(project):
    script = """submit(1); print('{"score": 999}'); open("result.json", "w").write("999")"""
    status = project.run(workers=project.agent("worker", script, count=1), budget={"trials": 1})
    assert status.best_score == 1
    assert "result.json" in project.column("SELECT detail FROM v_trials")[0]


def test_protected_files_and_no_change_are_not_evaluated(project):
    project.write("task/seed/tests.py", "strict = True\n")
    script = """
        if trial == 1:
            submit(5)
            open("tests.py", "w").write("strict = False")
        else:
            os.makedirs("__pycache__"); open("__pycache__/x.pyc", "w").close()
    """
    status = project.run(workers=project.agent("worker", script, count=1), budget={"trials": 2})
    (first, why), (second, _) = project.rows("SELECT outcome, detail FROM v_trials ORDER BY trial")
    assert (first, second, status.best_score) == ("invalid", "unchanged", 0)
    assert "tests.py" in why
    assert project.column("SELECT DISTINCT candidate FROM v_measurements") == [0]


def test_an_empty_seed_is_a_starting_point(project):
    (project.folder / "task/seed/solution.py").unlink()
    with ScriptedProvider(lambda request: fenced(-3)) as provider:
        status = project.run(
            workers={"agent": "rewrite", "count": 1},
            provider=provider,
            budget={"trials": 1, "tokens": "1M"},
        )
    assert (status.seed_score, status.best_score) == (None, -3)


def test_unusable_plans_are_retried_then_lanes_go_on_then_the_run_pauses(project):
    advisor = project.agent("advisor", 'plan("a") if epoch == 1 else plan()', retries=1)
    workers = project.agent("worker", "submit(current() + 1)", count=2, trials=1)
    status = project.run(advisor=advisor, workers=workers, budget={"epochs": 9})

    assert (status.status, status.stop_reason) == ("paused", "plans")
    assert "rested every Worker" in status.stop_detail
    assert project.rows("SELECT epoch, worker, direction FROM v_assignments ORDER BY 1, 2") == [
        (1, 1, "a"),
        (2, 1, "a"),
        (2, 2, "open-2"),
        (3, 1, "a"),
        (3, 2, "open-2"),
    ]
    asked = project.column("SELECT epoch FROM v_contexts WHERE role = 'advisor' ORDER BY 1")
    assert asked == [1, 2, 2, 3, 3, 4, 4]
    assert project.column("SELECT count(*) FROM v_events WHERE kind = 'no-plan'") == [2]


def test_each_role_sees_only_its_share_of_the_state(project):
    replies = iter([fenced("5 # KEPT_CODE"), fenced("2 # REJECTED_CODE"), fenced(6), fenced(7)])

    def script(request):
        return "ADVISOR_THOUGHTS " + plan("a") if is_advisor(request) else next(replies)

    with ScriptedProvider(script) as provider:
        project.run(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 1, "trials": 2},
            provider=provider,
            budget={"epochs": 2, "tokens": 987_654},
        )
    sent = [request.text for request in provider.requests]
    advisor, worker = sent[3], sent[4]
    assert "KEPT_CODE" in advisor
    assert "discarded; measured 2, from 5" in advisor
    assert "KEPT_CODE" in worker
    assert "discarded; measured 2, from 5" in worker
    assert not any("REJECTED_CODE" in r.text for r in provider.requests if is_advisor(r))
    for unseen in ("ADVISOR_THOUGHTS", "987", "candidate.call"):
        assert not any(unseen in text for text in sent)

    as_sent = ["".join(m["content"] for m in r.body["messages"]) for r in provider.requests]
    assert project.column("SELECT text FROM v_contexts ORDER BY invocation") == as_sent
    by_role = project.rows("SELECT role, count(*) FROM v_calls GROUP BY role ORDER BY role")
    assert by_role == [("advisor", 2), ("worker", 4)]
    assert project.column("SELECT tokens FROM v_runs") == [provider.tokens_served]


def test_a_users_template_replaces_ours_and_is_kept_with_the_run(project):
    template = project.write("prompts/worker.j2", "Mine: {{ proposal }} ({{ metric }})")
    workers = project.agent("worker", "submit(current() + 1)", count=1, trials=1)
    project.run(workers=workers, context={"prompts": "prompts"}, budget={"epochs": 1})
    template.unlink()
    project.resume("budget.epochs=2")
    first, second = project.column("SELECT text FROM v_contexts")
    assert first == second
    assert first.startswith("Mine: Choose")


def test_sixteen_workers_stay_within_the_token_budget(project_on_each_db):
    project = project_on_each_db
    usage = {"prompt_tokens": 1500, "completion_tokens": 500}
    with ScriptedProvider(lambda request: Reply("no code", usage=usage, delay=0.05)) as provider:
        status = project.run(
            workers={"agent": "rewrite", "count": 16},
            provider=provider,
            model={"max_output_tokens": 4000},
            budget={"tokens": "150k"},
        )
    assert status.stop_reason == "tokens"
    assert 0.97 * 150_000 <= status.tokens == provider.tokens_served <= 150_000
    assert project.column("SELECT sum(tokens) FROM v_trials") == [status.tokens]
    assert set(status.outcomes) == {"unchanged", "interrupted"}


def test_minimising_never_promotes_an_invalid_zero(project):
    task = project.folder / "task/task.yaml"
    task.write_text(task.read_text().replace("maximize", "minimize"))
    project.write("task/seed/solution.py", solution(10))
    judge = """def evaluate(candidate):
    value = candidate.call("solution.py:value")
    return {"valid": value > 0, "score": value}"""
    project.write("task/private/judge.py", judge)
    workers = project.agent("worker", "submit([0, 4, 6][trial - 1])", count=1)
    status = project.run(workers=workers, budget={"epochs": 1})
    assert (status.best_score, status.outcomes) == (4, {"invalid": 1, "kept": 1, "discarded": 1})
