"""Each ablation changes what it names in the stored contexts, and nothing else."""

import orchestrator
from orchestrator.api.run import fork
from orchestrator.search.plan import OPEN_PROPOSAL

ADVISOR = """
if "# The record" in context and epoch == 3 and "## Page 1" not in context:
    print('Let me look back. {"pages": [1, 99]}')
else:
    plan("left", "right")
"""
WORKER = 'submit(f"{10 * epoch + worker}  # by {worker}")'


def test_each_ablation_from_the_same_fork_point(project):
    # One Worker at a time would see the other's result, so the last epoch has a single trial.
    advisor = project.agent("advisor", ADVISOR.replace('"right"', '"right" * (epoch < 3)'))
    workers = project.agent("w", WORKER, count=2, trials=1)
    project.run(advisor=advisor, workers=workers, search={"merge": False}, budget={"epochs": 3})

    def contexts(run, *overrides):
        if overrides:
            fork("r", name=run, at_epoch=2, overrides=overrides, db=project.db)
            orchestrator.resume(run, db=project.db)
        query = f"""SELECT text FROM v_contexts WHERE run = '{run}' AND epoch = 3 AND role = '{{}}'
            ORDER BY worker, invocation"""
        return project.column(query.format("advisor")), project.column(query.format("worker"))

    [advised], [worked] = contexts("r")
    opening = advised[: advised.index("The best score as each recent epoch opened")]

    (latest, turned), [same] = contexts("record", "search.evidence=record")
    assert same == worked
    assert latest.startswith(opening)
    for heading in ("## Workers", "## Outcomes by direction", "## Measured gains"):
        assert heading in advised
        assert heading not in turned
    assert ["## Page 1" in latest, "## Page 2" in latest] == [False, True]
    assert "- Trial 1.2.1: kept; measured 12, from 0." in turned
    assert "- Trial 2.1.1: kept; measured 21, from 11." in turned

    [same], [in_company] = contexts("company", "search.isolation=false")
    assert same == advised
    own, others = in_company.split("\n# The other Workers")
    assert own == worked
    assert "+    return 22  # by 2" in others
    assert "- Trial 1.2.1: kept; measured 12, from 0." in others
    assert "by 2" not in worked

    none, unassigned = contexts("open", "advisor.agent=none", "advisor.command=null")
    assert none == []
    for worker, text in enumerate(unassigned, 1):
        assert text.split("Direction: ")[0] == worked.split("Direction: ")[0]
        assert f"Direction: open-{worker}\n\n{OPEN_PROPOSAL}" in text
    assert len(unassigned) == 2


def test_best_of_n_samples_from_one_context_and_one_parent(project):
    workers = project.agent("w", "submit(100 * epoch + 10 * worker - trial)", count=2, trials=2)
    status = project.run(workers=workers, search={"best_of_n": True}, budget={"epochs": 2})
    assert (status.trials, status.best_score) == (8, 219)
    assert project.column("SELECT DISTINCT parent FROM v_trials") == [0]
    assert len(project.column("SELECT DISTINCT text FROM v_contexts")) == 1
    assert project.rows("SELECT * FROM v_merges") == []


def test_duplicate_assignments_are_sent_back_once(project):
    advisor = """
    again = "Workers 1 and 2 had the same proposal" in context
    second = {1: "Cache it!" if not again else "Unroll it.", 2: "cache  it"}.get(epoch, "Cache it")
    entries = [{"worker": 1, "direction": "a", "proposal": "Cache it."},
               {"worker": 2, "direction": "b", "proposal": second}]
    print("" if again and epoch == 3 else json.dumps({"assignments": entries}))
    """
    workers = project.agent("w", "submit(epoch)", count=2, trials=1)
    project.run(advisor=project.agent("a", advisor), workers=workers, budget={"epochs": 3})
    proposals = project.column("SELECT proposal FROM v_assignments WHERE worker = 2 ORDER BY epoch")
    assert proposals == ["Unroll it.", "cache  it", "Cache it"]
    assert project.column("SELECT count(*) FROM v_contexts WHERE role = 'advisor'") == [6]
