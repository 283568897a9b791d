"""A judge that breaks in mid-run pauses it, and `rescore --failed` measures failures again."""

import json
import threading

import pytest
from structlog.testing import capture_logs

import orchestrator
from evaluators.judge.evaluator import Evaluator
from evaluators.judge.result import Evaluation
from orchestrator import InputError
from tests.support.projects import fenced, solution, wait_until
from tests.support.provider import Reply, ScriptedProvider

OUTCOMES = "SELECT outcome FROM v_trials ORDER BY trial"
BLAMED = "SELECT candidate FROM v_measurements WHERE status IN ('invalid', 'failed')"
LOSE = "lose the data"
RESTORE = "restore the data"


class Lab:
    """A project whose task reads a file, and whose Worker writes the given values in turn."""

    def __init__(self, project, provider, monkeypatch):
        self.project, self.provider, self.steps = project, provider, []
        self.data = project.scratch / "data" / "hidden-name"
        self.data.parent.mkdir()
        self.data.parent.chmod(0o755)
        self.restore()
        self.read = f"int(open({str(self.data)!r}).read())"
        self.evaluations, self.after_evaluation = [], lambda evaluation: evaluation
        evaluate = Evaluator.evaluate

        async def counted(*arguments, **options):
            self.evaluations.append(await evaluate(*arguments, **options))
            return self.after_evaluation(self.evaluations[-1])

        monkeypatch.setattr(Evaluator, "evaluate", counted)

    def restore(self):
        self.data.write_text("1")
        self.data.chmod(0o644)

    def judge(self, code, top="", **settings):
        top += f"\nenvironment: {{read: [{self.data.parent}]}}"
        self.project.judge(code.replace("DATA", self.read), top=top, **settings)

    def reply(self):
        while (step := self.steps.pop(0)) in (LOSE, RESTORE):
            self.data.unlink() if step == LOSE else self.restore()
        return step if isinstance(step, Reply) else fenced(str(step).replace("DATA", self.read))

    def run(self, *steps):
        self.steps = list(steps)
        trials = sum(step not in (LOSE, RESTORE) for step in steps)
        return self.project.run(
            workers={"agent": "rewrite", "count": 1, "trials": trials},
            provider=self.provider,
            budget={"tokens": "9M", "trials": trials},
        )

    def rescore_failed(self):
        return orchestrator.rescore("r", failed=True, db=self.project.db)


def _lab(project, monkeypatch):
    with ScriptedProvider(lambda request: lab.reply()) as provider:
        lab = Lab(project, provider, monkeypatch)
        yield lab


@pytest.fixture
def lab(project, monkeypatch):
    yield from _lab(project, monkeypatch)


@pytest.fixture
def lab_on_each_db(project_on_each_db, monkeypatch):
    yield from _lab(project_on_each_db, monkeypatch)


def is_paused_for_the_judge(status):
    return (status.status, status.stop_reason) == ("paused", "judge")


CATCHES = "try:\n    return value * DATA\nexcept OSError:\n    return {'valid': False}"


def test_a_judge_that_loses_its_data_pauses_the_run_until_it_is_back(lab):
    lab.judge("return value * DATA")
    status, project = lab.run(1, LOSE, 2, 3), lab.project
    assert is_paused_for_the_judge(status)
    assert all(part in status.stop_detail for part in ("FileNotFoundError", "`sla resume`"))
    assert project.column(OUTCOMES) == ["kept", None]

    assert "FileNotFoundError" in project.sla("resume", "r", status=3).stderr
    assert len(lab.provider.requests) == 2
    lab.restore()
    assert project.resume().outcomes == {"kept": 3}
    assert project.column(BLAMED) == []
    assert project.column("SELECT count(*) FROM v_measurements WHERE candidate = 1") == [1]
    assert not any("hidden-name" in text for text in project.column("SELECT text FROM v_contexts"))


@pytest.mark.parametrize(
    ("judge", "values", "settings"),
    [
        pytest.param(CATCHES, [1, LOSE, 2], {}, id="judge-says-invalid"),
        pytest.param("return value", ["DATA", LOSE, "2 * DATA"], {}, id="candidate's-data"),
        pytest.param("return value", [LOSE, 2], {"build": "cat FILE"}, id="build"),
        pytest.param("", [LOSE, 2], {"command": ["sh", "private/judge.sh"]}, id="command"),
    ],
)
def test_other_losses_blame_no_candidate(lab, judge, values, settings):
    script = f"set -e; cat {lab.data} >&2; echo $(sla-candidate call solution.py:value)"
    lab.project.write("task/private/judge.sh", script)
    lab.judge(judge, **json.loads(json.dumps(settings).replace("FILE", str(lab.data))))
    assert is_paused_for_the_judge(lab.run(*values))
    lab.restore()
    assert lab.project.resume().best_score == 2
    assert lab.project.column(BLAMED) == []


def test_a_judge_that_hangs_is_checked_against_an_invalid_seed(lab):
    lab.project.write("task/seed/solution.py", solution(None))
    waits = f"while not __import__('os').path.exists({str(lab.data)!r}):\n"
    lab.judge(f"{waits}    __import__('time').sleep(9)\nreturn value", timeout="1s")
    status = lab.run(LOSE, 2)
    assert is_paused_for_the_judge(status)
    assert "cannot score the seed" in status.stop_detail
    assert lab.project.column(BLAMED) == [0]


def test_an_interpreter_that_does_not_start_loses_no_trial(lab, monkeypatch):
    monkeypatch.setattr("orchestrator.engine.scorer._TRIES_ON_MACHINE_FAULT", 1)
    lab.judge("return value")
    gone = Evaluation("error", log="The task's Python did not start.")
    lab.after_evaluation = lambda evaluation: evaluation if lab.data.exists() else gone
    assert "Python did not start" in lab.run(LOSE, 2).stop_detail
    lab.restore()
    assert lab.project.resume().outcomes == {"kept": 1}


def test_crashes_on_bad_answers_are_the_candidates_and_share_checks(lab):
    lab.judge("return value + 1")
    status = lab.run(*(f"'text' # {n}" for n in range(8)))
    assert (status.status, status.outcomes) == ("finished", {"invalid": 8})
    stored = len(lab.project.rows("SELECT 1 FROM v_measurements"))
    assert stored == 2 + 8
    assert len(lab.evaluations) - stored <= 7


def test_failures_before_the_check_are_withdrawn_and_scored_on_resume(lab):
    lab.judge(CATCHES)
    status = lab.run("1 / 0", "2 / 0", "3 / 0", LOSE, 7, 5, 6)
    assert is_paused_for_the_judge(status)
    assert status.outcomes["invalid"] >= 1
    lab.restore()
    status = lab.project.resume()
    assert (status.best_score, status.outcomes["failed"]) == (7, 3)
    assert "invalid" not in status.outcomes


@pytest.mark.parametrize("request_", [orchestrator.pause, orchestrator.stop])
def test_withdrawn_failures_are_scored_though_a_person_pauses_or_stops_the_run(lab, request_):
    lab.judge(CATCHES)
    assert is_paused_for_the_judge(lab.run("1 / 0", "2 / 0", "3 / 0", LOSE, 7, 5, 6))
    lab.restore()
    request_("r", db=lab.project.db)
    if request_ is orchestrator.pause:
        lab.project.resume()
    assert lab.project.rows("SELECT status, best_score FROM v_runs") == [("finished", 7)]


def test_a_fault_that_passes_is_not_blamed_and_a_flaky_candidate_gains_nothing(lab):
    lab.judge("return value * DATA + 0")

    def restore_after_a_crash(evaluation):
        if evaluation.judge_crashed:
            lab.restore()
        return evaluation

    lab.after_evaluation = restore_after_a_crash
    flaky = f"9 if __import__('os').path.exists({str(lab.data)!r}) else 'text'"
    status = lab.run(LOSE, 2, LOSE, flaky)
    assert (status.best_score, lab.project.column(OUTCOMES)) == (2, ["kept", "invalid"])


def test_a_judge_that_breaks_in_a_duel_leaves_the_challenger_undecided(lab):
    lab.judge("return value * DATA + random.gauss(0, 0.01)", noisy=True, max_repeats=2)

    def lose_after_the_first_score(evaluation):
        if (evaluation.score or 0) > 4:
            lab.data.unlink()
        return evaluation

    lab.after_evaluation = lose_after_the_first_score
    assert is_paused_for_the_judge(lab.run(5))
    assert lab.project.column("SELECT repeats FROM v_candidates ORDER BY candidate") == [4, 0]
    lab.after_evaluation = lambda evaluation: evaluation
    lab.restore()
    assert lab.project.resume().best_candidate == 1
    assert lab.project.column(BLAMED) == []


def test_lost_holdout_data_and_a_persons_candidate_wait_for_the_judge(lab):
    lab.judge("return value * (DATA if candidate.split == 'holdout' else 1)", holdout=True)
    assert "holdout split" in lab.run(LOSE, 2).stop_detail
    lab.restore()
    assert lab.project.resume().holdout_score == 2

    lab.data.unlink()
    own = lab.project.write("own/solution.py", solution(3)).parent
    orchestrator.offer("r", own, db=lab.project.db)
    assert lab.project.rows("SELECT status, stop_reason FROM v_runs") == [("paused", "judge")]
    lab.restore()
    assert lab.project.resume().holdout_score == 3
    assert lab.project.column(BLAMED) == []


def test_a_worker_that_submits_hears_nothing_private_and_its_files_are_scored_later(lab):
    project = lab.project
    lab.judge("return value * DATA", submissions=1)

    def lose_after_the_seed(evaluation):
        if len(lab.evaluations) == 2:
            lab.data.unlink()
        return evaluation

    lab.after_evaluation = lose_after_the_seed
    script = "submit(9); os.system('~/submit'); submit(worker)"
    workers = project.agent("worker", script, count=2, trials=1)
    assert is_paused_for_the_judge(project.run(workers=workers, budget={"epochs": 1}))
    reports = project.column("SELECT report FROM v_trials")
    assert [json.loads(report)["outcome"] for report in reports] == ["error", "error"]
    assert "hidden-name" not in str(reports)
    lab.restore()
    status = project.resume()
    assert (status.best_score, status.outcomes) == (9, {"kept": 2})


def test_rescoring_failed_candidates_gives_them_their_places(lab_on_each_db):
    lab, project = lab_on_each_db, lab_on_each_db.project
    lab.judge("return value", top="bound: 100")
    steps = [1, LOSE, "7 * DATA", "0 * DATA", "1 / 0", "50 * DATA", "500 * DATA"]
    assert lab.run(*steps).outcomes == {"kept": 1, "failed": 5}
    orchestrator.disqualify("r", 5, db=project.db)
    lab.restore()

    said = lab.rescore_failed()
    assert "4 failed or invalid candidates again, of which 3 now score" in said
    assert project.rows("SELECT outcome, score FROM v_trials WHERE trial > 1 ORDER BY trial") == [
        ("kept", 7),
        ("discarded", 0),
        ("failed", None),
        ("failed", None),
        ("held", None),
    ]
    lab.steps = [8]
    with project.records() as records:
        assert [lane.score for lane in records.status("r").lanes] == [7]
    status = project.resume("budget.trials=7")
    assert status.outcomes == {"kept": 3, "discarded": 1, "failed": 2, "held": 1}
    assert project.column("SELECT best_score FROM v_progress ORDER BY 1") == [0, 1, 7, 8]


def test_a_rescore_of_failures_is_refused_or_interrupted_without_loss(lab):
    lab.judge("return value + random.gauss(0, 0.01)", noisy=True, max_repeats=2)
    lab.run(LOSE, "3 * DATA", "9 * DATA")
    with pytest.raises(InputError, match="does not go with a task"):
        orchestrator.rescore("r", failed=True, task="task", db=lab.project.db)
    lab.restore()

    lab.after_evaluation = lambda evaluation: Evaluation("invalid", feedback="no data")
    with pytest.raises(InputError, match=r"stay as they are.*no data"):
        lab.rescore_failed()

    lab.after_evaluation = lambda evaluation: 1 / 0 if evaluation.score > 8 else evaluation
    with pytest.raises(ZeroDivisionError):
        lab.rescore_failed()
    lab.after_evaluation = lambda evaluation: evaluation
    assert "best is now candidate 2" in lab.rescore_failed()
    firsts = "SELECT candidate FROM v_measurements WHERE purpose = 'first' AND score > 1 ORDER BY 1"
    assert lab.project.column(firsts) == [1, 2]
    assert lab.project.resume().best_repeats == 4  # against the seed, and then the runner-up
    assert "no failed or invalid" in lab.project.sla("rescore", "r", "--failed", status=2).stderr


def test_a_live_run_measures_its_failures_again_between_trials(lab):
    lab.judge("return value")
    release, said = threading.Event(), []

    def ask():
        try:
            wait_until(lambda: len(lab.provider.requests) == 2)
            said.append(lab.rescore_failed())
            wait_until(lambda: any("measured again" in entry["event"] for entry in logged))
        finally:
            release.set()

    with capture_logs() as logged:
        asking = threading.Thread(target=ask)
        asking.start()
        status = lab.run(LOSE, "7 * DATA", RESTORE, Reply(fenced(2), hold=release), 3)
        asking.join()
    assert "is live" in said[0]
    assert (status.status, status.best_score) == ("finished", 7)
    assert lab.project.column("SELECT parent FROM v_trials ORDER BY trial") == [0, 0, 1]
