"""Lost gains: merged at no token cost, shown to the Advisor, and ported by Workers."""

import pytest

from orchestrator.api.run import fork
from tests.support.projects import is_advisor, plan
from tests.support.provider import ScriptedProvider

TASK = """\
name: parts
description: Raise the sum of the numbers in the files.
direction: {direction}
evaluator: {{noisy: {noisy}}}
"""
JUDGE = """\
def evaluate(candidate):
    parts = {{n: sum(map(int, candidate.read(n).split())) for n in "abc"}}
    {rule}
    return {sign} * sum(parts.values())
"""
MERGES = "SELECT outcome FROM v_merges ORDER BY epoch, onto, gain"


def parts(project, rule="pass", sign=1, noisy=False):
    direction = "maximize" if sign > 0 else "minimize"
    project.write("task/task.yaml", TASK.format(direction=direction, noisy=noisy))
    project.write("task/private/judge.py", JUDGE.format(rule=rule, sign=sign))
    for name in "abc":
        project.write(f"task/seed/{name}", "0\n00\n000\n0000\n00000\n")


def lanes_and_best(project):
    with project.records() as records:
        status = records.status("r")
    return [lane.score for lane in status.lanes], status.best_score


@pytest.mark.parametrize(("sign", "noisy"), [(1, False), (-1, True)])
def test_independent_gains_add_up_without_a_model_call(project, sign, noisy):
    parts(project, sign=sign, noisy=noisy)

    def answer(request):
        if is_advisor(request):
            return plan("a", "b", "c")
        name = request.text.split("Direction: ")[1][0]
        return f"FILE: {name}\n```\n{10 ** 'abc'.index(name)}\n```"

    with ScriptedProvider(answer) as provider:
        workers = {"agent": "rewrite", "count": 3, "trials": 1}
        budget = {"epochs": 1, "tokens": "1M"}
        project.run(advisor={"agent": "builtin"}, workers=workers, provider=provider, budget=budget)

    assert lanes_and_best(project) == ([sign, sign * 10, sign * 100], sign * 111)
    assert project.column("SELECT count(*) FROM v_calls") == [4]
    ancestors = """SELECT c.score, c.worker, l.depth FROM v_lineage l
        JOIN v_runs r ON r.best_candidate = l.candidate
        JOIN v_candidates c ON c.candidate = l.ancestor ORDER BY l.depth, abs(c.score)"""
    assert project.rows(ancestors) == [
        (sign, 1, 1),
        (sign * 110, None, 1),  # the larger gain was merged first
        (0, None, 2),
        (sign * 10, 2, 2),
        (sign * 100, 3, 2),
    ]


EDIT = """
def put(name, line, value):
    lines = open(name).read().split()
    lines[line] = str(value)
    open(name, "w").write("\\n".join(lines) + "\\n")
"""


def test_a_conflicting_or_worse_merge_changes_nothing_and_the_advisor_is_told(project_on_each_db):
    project = project_on_each_db
    parts(project, rule='parts["c"] -= 50 * bool(parts["a"] and parts["b"])')
    script = EDIT + 'put(*[("a", 0, 9), ("a", 0, 5), ("b", 0, 3), ("a", 4, 1)][worker - 1])'
    advisor = project.agent("advisor", 'plan(*"wxyz") if epoch == 1 else plan("w")')
    workers = project.agent("w", script, count=4, trials=1)
    project.run(advisor=advisor, workers=workers, budget={"epochs": 2})

    assert sorted(project.column(MERGES)) == ["conflict", "discarded", "kept"]
    assert lanes_and_best(project) == ([10, 5, 3, 1], 10)  # other lines of one file do merge
    [second] = project.column("SELECT text FROM v_contexts WHERE role = 'advisor' AND epoch = 2")
    lost = second.split("## Measured gains that the best lacks\n\n")[1].split("\n\n")[0]
    assert lost.splitlines() == [
        '- 1.2.1, "x": 5, from 0. Its diff conflicts with the best\'s files, so it would have '
        "to be ported.",
        '- 1.3.1, "y": 3, from 0. Merged into the best, it was not better.',
    ]
    assert "- 1.0.3, a merge of 1.4.1 into 1.1.1: measured 10, from 9." in second

    fork("r", name="f", at_epoch=1, db=project.db)
    project.sla("resume", "f")
    again = "SELECT text FROM v_contexts WHERE run = 'f' AND role = 'advisor' AND epoch = 2"
    assert project.column(again) == [second]


def test_merges_are_bounded_and_a_best_that_moves_on_gets_them_back(project):
    parts(project)
    script = (
        EDIT
        + 'put("abc"[worker - 1], epoch, 100 * epoch if worker == 1 else worker * (epoch == 1))'
    )
    workers = project.agent("w", script, count=3, trials=1)
    project.run(workers=workers, search={"max_merges": 1, "catch_up": False}, budget={"epochs": 1})
    assert lanes_and_best(project)[1] == 103

    assert project.resume("budget.epochs=2", "search.max_merges=3").best_score == 305
    # Worker 1 went on from its own 100; one merge then brought back both of the others' gains.
    assert project.rows("SELECT epoch, outcome FROM v_merges ORDER BY candidate") == [
        (1, "kept"),
        (1, "kept"),
        (2, "kept"),
    ]
    [cheat] = project.column("SELECT candidate FROM v_candidates WHERE score = 2 AND epoch = 1")
    project.sla("disqualify", "r", cheat)
    assert lanes_and_best(project)[1] == 300


def test_an_assignment_starts_from_a_named_candidate_or_ports_its_change(project):
    parts(project)
    advisor = """
    def entry(worker, **more):
        return {"worker": worker, "direction": f"d{epoch}", "proposal": f"p{worker}", **more}
    if epoch == 1:
        entries = [entry(1), entry(2)]
    elif "named no candidate" not in context:
        entries = [entry(1, start="9.9.9")]
    else:
        entries = [entry(1, start="1.2.2"), entry(2, port="1.2.2")]
    print(json.dumps({"assignments": entries}))
    """
    script = EDIT + 'put("abc"[worker - 1 if epoch == 1 else 2], trial, 100 // worker**4 + trial)'
    workers = project.agent("w", script, count=2, trials=2)
    sections = {"search": {"merge": False}, "budget": {"epochs": 2}}
    project.run(advisor=project.agent("advisor", advisor), workers=workers, **sections)

    assert project.column(MERGES) == []
    parents = """SELECT c.score FROM v_trials t JOIN v_candidates c ON c.candidate = t.parent
        WHERE t.epoch = 2 ORDER BY t.worker, t.trial"""
    assert project.column(parents)[::2] == [15, 203]
    ported = "SELECT text FROM v_contexts WHERE epoch = 2 AND worker = 2 ORDER BY trial"
    first, second = project.column(ported)
    assert "+++ b/b" in first
    assert "+7\n+8\n" in first  # both steps of the gain
    assert "+++ b/b" not in second
    edges = """SELECT count(*) FROM v_lineage JOIN v_candidates USING (run, candidate)
        WHERE epoch = 2 AND worker = 2 AND depth = 1 GROUP BY candidate ORDER BY candidate"""
    assert project.column(edges) == [2, 1]
