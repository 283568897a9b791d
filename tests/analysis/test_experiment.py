"""Tests experiments: their budget, their forks, and stopping and resuming them."""

import json
import re
import signal
import threading

import pytest
import yaml

import orchestrator
from orchestrator.api.compare import compare
from orchestrator.api.experiments import experiment
from orchestrator.api.experiments.budget import Shortfall, funded
from orchestrator.api.run_process import RunProcessPool
from orchestrator.package_data import shipped_folder
from orchestrator.store.experiments import ExperimentSpend
from tests.support.projects import SHORT_PROMPTS, TASK, fenced, is_advisor, plan, wait_until
from tests.support.provider import Reply, ScriptedProvider

CALL = 10_000  # tokens; the limits below leave 2,000 more, for the last prompt's reservation
WORKERS = {"agent": "rewrite", "count": 1, "trials": 2, "briefing": False}
MODEL = {"max_output_tokens": CALL, "prices": {"input": 100, "output": 100}}  # $1 a call


def climb(request):
    """Reply so that each trial adds one to the value, or the amount in the model's name."""
    usage = {"prompt_tokens": 1000, "completion_tokens": 0}
    cap = request.body.get("max_completion_tokens") or request.body["max_tokens"]
    usage["completion_tokens"] = min(cap, CALL - 1000)
    if is_advisor(request):
        return Reply(plan("up"), usage=usage)
    value = int(re.search(r"return (-?\d+)", request.text)[1])
    return Reply(fenced(value + int(request.body["model"].strip("m") or 1)), usage=usage)


@pytest.fixture
def provider():
    with ScriptedProvider(climb) as provider:
        yield provider


def describe(project, **keys):
    return project.write("e.yaml", json.dumps(keys, indent=1))


@pytest.fixture
def unlaunched(monkeypatch):
    """Mark runs as launched without starting their processes."""
    monkeypatch.setattr(RunProcessPool, "launch", lambda self, run: self.launched.add(run))


def test_forks_are_compared_with_what_they_inherited(project_on_each_db, provider):
    project = project_on_each_db
    advised = {"advisor": {"agent": "builtin"}, "provider": provider, "model": MODEL}
    project.run(
        workers=WORKERS, search=SHORT_PROMPTS, budget={"tokens": 100_000, "epochs": 1}, **advised
    )
    file = describe(
        project,
        **{"from": {"run": "r", "epoch": 1}, "set": {"budget.epochs": None}},
        variants={"same": None, "bold": {"model": {"name": "m5"}, "advisor.agent": "none"}},
        budget={"tokens": 64_000},
        parallel=2,
    )
    status = experiment(file, db=project.db)
    assert (status.status, status.tokens) == ("finished", 60_000)
    assert status.usd == pytest.approx(6)
    assert provider.tokens_served == 90_000

    # Inherited: a plan and two trials, 30,000 tokens, score 2. Then a plan and two trials of
    # +1, or three of +5.
    (table,) = compare(
        experiments=["e"], at=["20k", "+10k", "100%"], target=4, db=project.db
    ).tables
    same, bold = table.runs
    assert [reading.value for reading in same.at.values()] == [1, 2, 4]
    assert [reading.value for reading in bold.at.values()] == [1, 7, 17]
    assert (same.tokens_to_target.value, bold.tokens_to_target.value) == (60_000, 40_000)
    assert (same.advisor_share, bold.advisor_share) == pytest.approx((2 / 6, 1 / 6))
    assert (bold.tokens, bold.fork_tokens, bold.usd) == (60_000, 30_000, pytest.approx(6))


def test_a_killed_experiment_resumes_and_stops_after_a_whole_repeat(project):
    held, arrived = threading.Event(), threading.Event()

    def hold_the_third_call(request):
        if len(provider.requests) == 3:
            arrived.set()
            held.wait(90)
        return climb(request)

    project.write("low/task.yaml", TASK.replace("maximize", "minimize"))
    for path in ("private/judge.py", "seed/solution.py"):
        project.write(f"low/{path}", (project.folder / "task" / path).read_text())
    with ScriptedProvider(hold_the_third_call) as provider:
        project.configure(
            workers=WORKERS, provider=provider, model=MODEL, search=SHORT_PROMPTS, budget={"usd": 9}
        )
        down = {"task": "low", "model.name": "m-3"}
        variants = {"up": {}, "down": down}
        describe(
            project,
            config="run.yaml",
            variants=variants,
            repeats=2,
            each={"tokens": 22_000},
            budget={"tokens": 70_000},
        )
        process = project.start("experiment", "e.yaml")
        assert arrived.wait(90)
        process.send_signal(signal.SIGKILL)
        process.communicate()  # the run's process holds the pipes, so it has ended too
        held.set()
        first = project.rows("select * from v_trials where run = 'e.up.1'")

        paused = json.loads(project.sla("experiment", "e.yaml", "--json", status=3).stdout)
        assert paused["runs"][1]["stop_reason"] == "estimated"  # the lost call is most of its spend
        [lost] = project.column("select sum(tokens) from v_calls where estimated")
        project.sla("reconcile", "e.down.1", "--estimated", lost)
        status = json.loads(project.sla("experiment", "e.yaml", "--json").stdout)
        assert [run["status"] for run in status["runs"]] == ["finished"] * 2 + ["waiting"] * 2
        assert (status["status"], status["stop_reason"]) == ("finished", "tokens")
        assert f"budget.tokens to {status['tokens'] + 44_000:,}" in status["stop_detail"]
        assert status["tokens"] == sum(project.column("select tokens from v_calls")) <= 44_000
        assert project.rows("select * from v_trials where run = 'e.up.1'") == first
        high, low = status["comparison"]["tables"]
        assert high["groups"][0]["at"]["100%"]["mean"] == 2
        assert low["groups"][0]["at"]["100%"]["mean"] == -3  # the lost call was paid for

        calls = len(provider.requests)
        assert experiment(project.folder / "e.yaml", db=project.db).status == "finished"
        assert len(provider.requests) == calls
        more = ["budget.tokens=88k", "parallel=2"]
        assert experiment(project.folder / "e.yaml", overrides=more, db=project.db).tokens <= 88_000
    text = project.sla("compare", "--variant", "up", "--target", "2").stdout
    assert re.search(r"up +2 +0 ± 0 +2 ± 0 +2 ± 0 +20,000 ± 0 +20,000 ± 0 +\$2.00", text), text


def test_ctrl_c_pauses_the_live_run_and_starts_no_other(project):
    worker = project.agent("w", "time.sleep(0.2); submit(current() + 1)", count=1)
    project.configure(workers=worker, budget={"trials": 10_000})
    describe(project, config="run.yaml", variants={"a": {}, "b": {}})
    process = project.start("experiment", "e.yaml", "--json")
    wait_until(lambda: project.has_rows("select 1 from v_trials"))
    process.send_signal(signal.SIGINT)
    runs = json.loads(process.communicate()[0])["runs"]
    assert process.returncode == 3
    assert [(r["status"], r["stop_reason"]) for r in runs] == [
        ("paused", "signal"),
        ("waiting", None),
    ]
    assert set(project.column("select outcome from v_trials")) == {"kept"}


def test_a_run_that_cannot_start_is_named_with_its_cause(project):
    project.write("task/private/judge.py", "def evaluate(candidate): raise KeyError('oops')")
    project.configure(workers=project.agent("w", ""), budget={"trials": 1})
    status = experiment(describe(project, config="run.yaml", variants={"a": {}}), db=project.db)
    assert status.status == "paused"
    assert "oops" in status.runs[0].stop_detail


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"variants": {"a": {}, "b": {"workers.cuont": 2}}}, r"e.yaml:\d+: variants.b.*'count'"),
        ({"variants": {"a": {"task": "nowhere"}}}, "no folder"),
        ({"variants": {}}, "variants"),
        ({"budget": {}}, "needs a total"),
        ({"budget": {"tokens": "150k"}}, "may spend 200,000, more than the total"),
        ({"budget": {"usd": 5}}, "price"),
        ({"from": {"run": "r"}}, "either `config`"),
        ({"repeats": "1M"}, "the limit is 1,000"),
        ({"repaets": 2}, "'repeats'"),
    ],
)
def test_bad_input_stores_nothing(project, provider, keys, cause):
    project.configure(workers=WORKERS, provider=provider, budget={"tokens": "100k"})
    usual = {"config": "run.yaml", "variants": {"a": {}, "b": {}}, "budget": {"tokens": "1M"}}
    with pytest.raises(orchestrator.InputError, match=cause):
        experiment(describe(project, **usual | keys), db=project.db)
    assert not project.has_rows("select 1 from runs union select 1 from experiments")


def test_an_experiment_may_grow_but_not_change(project, provider, unlaunched):
    project.configure(workers=WORKERS, provider=provider, model=MODEL)
    file = describe(project, config="run.yaml", variants={"a": {}, "b": {}}, budget={"usd": 10})
    experiment(file, db=project.db)
    grown = ["repeats=2", "variants.c={workers.trials: 1}"]
    experiment(file, overrides=grown, db=project.db)
    budgets = [json.loads(text)["budget"] for text in project.column("select config from v_runs")]
    assert budgets == [{"usd": 5}] * 6
    for change in ["variants.a={workers.count: 2}", "variants.b=null", "repeats=1", "each.usd=1"]:
        with pytest.raises(orchestrator.InputError, match="began with something else"):
            experiment(file, overrides=[*grown, change], db=project.db)


def test_the_ready_ablations_fork_any_run(project, unlaunched):
    advisor = project.agent("a", "plan('up')")
    project.run(
        workers=project.agent("w", "", count=1, trials=1), advisor=advisor, budget={"epochs": 1}
    )
    ready = shipped_folder("configs") / "experiments" / "ablations.yaml"
    variants = len(yaml.safe_load(ready.read_text())["variants"])
    overrides = ["from.run=r", f"budget.tokens={3 * variants}M"]
    experiment("ablations", overrides=overrides, db=project.db)
    forks = project.rows("select variant, config from v_runs where parent_run = 'r'")
    assert len(forks) == 3 * variants
    assert len({config for _, config in forks}) == variants
    assert {json.loads(config)["budget"]["tokens"] for _, config in forks} == {1_000_000}


def test_what_finished_runs_leave_pays_for_later_repeats():
    def account(repeat, status, spent, limit=10):
        room = {"tokens": limit - spent} if limit else {}
        return ExperimentSpend("r", "v", repeat, status, None, None, {"tokens": spent}, room, True)

    second = [account(2, "waiting", 0)] * 2
    live = [account(1, "finished", 2), account(1, "paused", 3)]
    assert funded(live + second, {"tokens": 25}) == (live[1:], Shortfall(2, "tokens", 32))
    done = [account(1, "finished", 2), account(1, "finished", 3)]
    assert funded(done + second, {"tokens": 25}) == (second, None)
    assert funded([account(1, "paused", 3, limit=None)], {"tokens": 25})[0] == []
