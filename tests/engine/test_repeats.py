"""What a run tells its judge of earlier measurements holds after a resume."""

import orchestrator
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.result import Evaluation


def test_repeat_is_true_once_files_have_passed_this_judge(project):
    judge = "return {'score': value, 'feedback': str(candidate.repeat)}"
    project.judge(judge)
    project.run(workers=project.agent("w", "submit(1)", count=1), budget={"trials": 1})
    query = "SELECT candidate, purpose, feedback FROM measurements WHERE seq > {} ORDER BY seq"
    expected = [(0, "first", "False"), (0, "repeat", "True"), (1, "first", "False")]
    assert project.rows(query.format(0)) == expected

    [last] = project.column("SELECT max(seq) FROM measurements")
    project.judge(f"{judge}  # another version")
    orchestrator.rescore("r", db=project.db)
    again = project.rows(query.format(last))
    assert {(purpose, told) for _, purpose, told in again} <= {
        ("first", "False"),
        ("repeat", "True"),
    }
    assert (1, "first", "False") in again


def test_a_resumed_run_keeps_to_the_counter_of_its_stored_scores(project, monkeypatch):
    preferred = "valgrind"

    async def counting(evaluator, tree, counted_by=None, **options):
        return Evaluation("valid", 1.0, {"counted_by": counted_by or preferred})

    monkeypatch.setattr(Evaluator, "evaluate", counting)
    workers = project.agent("w", "submit(epoch)", count=1, trials=1)
    project.run(workers=workers, budget={"trials": 1})
    preferred = "hardware"
    project.resume("budget.trials=2")
    assert project.column("SELECT max(candidate) FROM measurements") == [2]
    [metrics] = project.column("SELECT DISTINCT metrics FROM measurements")
    assert "valgrind" in metrics
