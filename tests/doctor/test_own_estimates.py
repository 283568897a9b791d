"""Once a run has had trials, estimates of what a budget buys come from them."""

import pytest
from structlog.testing import capture_logs

import orchestrator
from orchestrator.api.doctor import diagnose
from orchestrator.errors import StorageError
from tests.support.projects import fenced, is_advisor, plan
from tests.support.provider import Reply, ScriptedProvider


@pytest.fixture
def only_the_budget(monkeypatch):
    async def skipped(*arguments, **options):
        pass

    for check in ("machine", "environment", "key"):
        monkeypatch.setattr(f"orchestrator.doctor.checks._check_{check}", skipped)


def test_doctor_and_resume_go_by_the_runs_own_trials(project_on_each_db, only_the_budget):
    project, trials = project_on_each_db, iter([(1, 700), (2, 1100), (3, 900), (4, 900)])

    def answer(request):
        if is_advisor(request):
            return Reply(plan("up"), usage={"prompt_tokens": 450, "completion_tokens": 50})
        value, tokens = next(trials)
        return Reply(fenced(value), usage={"prompt_tokens": tokens, "completion_tokens": 100})

    with ScriptedProvider(answer) as provider:
        project.run(
            provider=provider,
            model={"prices": {"input": 1, "output": 10}},
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 1, "trials": 2},
            budget={"tokens": "100k", "epochs": 1},
        )
        config, more = project.folder / "run.yaml", ["budget.epochs=1000"]
        for name, left in ((config, None), ("r", 39)):
            estimate = diagnose(name, overrides=more, db=project.db).estimate
            assert (estimate.tokens_per_epoch, estimate.epochs) == (2 * 1000 + 500, 40)
            assert estimate.usd_per_epoch == pytest.approx((2 * 1900 + 950) / 1e6)
            assert estimate.epochs_left == left
            assert "the mean of 2 in run r" in estimate.assumptions[0]

        project.write("other/task.yaml", (project.folder / "task/task.yaml").read_text())
        project.write("other/private/judge.py", "")
        for change in ("workers.agent=builtin", "model.name=m2", f"task={project.folder}/other"):
            estimate = diagnose(config, overrides=[change], db=project.db).estimate
            assert "the mean" not in estimate.assumptions[0]

        with capture_logs() as logs:
            project.resume("budget.epochs=1000", "budget.target=2")
    assert "budget.tokens buys about 40 epochs (39 left)" in [entry["event"] for entry in logs]


@pytest.mark.parametrize(
    ("budget", "advice"),
    [
        ({"epochs": 1}, "Raise budget.epochs."),
        ({"trials": 9}, "Raise budget.trials, or lower workers.count or workers.trials."),
        ({"tokens": "20k"}, "or cap each trial with workers.tokens."),
    ],
)
def test_advice_on_a_short_budget_suits_its_limit(project, only_the_budget, budget, advice):
    with ScriptedProvider(lambda request: "") as provider:
        config = project.configure(
            provider=provider, workers={"agent": "rewrite"}, budget={"tokens": "1B"} | budget
        )
        diagnosis = diagnose(config, db=project.db)
    [finding] = [each for each in diagnosis.findings if each.check == "budget"]
    assert finding.detail.endswith(advice)


def test_doctor_says_that_a_ready_configuration_hides_a_run(project, only_the_budget):
    config = project.configure(workers=project.agent("worker", ""), budget={"trials": 1})
    orchestrator.run(config, name="demo", db=project.db)
    without_a_model = ["model=null", "advisor.agent=none", "workers.agent=command"]
    with capture_logs() as logs:
        diagnose("demo", overrides=[*without_a_model, "workers.command=[sh]"], db=project.db)
    warning = "checking the ready configuration demo, and not the run of that name"
    assert warning in [entry["event"] for entry in logs]


def test_a_ready_configuration_is_checked_without_the_database(tmp_path, only_the_budget):
    db = f"postgresql://sla@/runs?host={tmp_path}"  # no server has its socket there
    settings = ["model=null", "advisor.agent=none", "workers.agent=command", "workers.command=[sh]"]
    assert diagnose("demo", overrides=settings, db=db).ok
    with pytest.raises(StorageError):
        diagnose("a-run", db=db)
