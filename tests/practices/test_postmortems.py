"""From recurring failures to a proposal, its trial on paired forks, and a person's decision."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

import orchestrator
from evaluators.settings import InputError
from orchestrator.api import postmortem, practices
from orchestrator.runbook.spec import parse_runbook
from orchestrator.search.practices.review import PairedRun, review
from tests.runbook import in_process
from tests.support.projects import fenced, wait_until
from tests.support.provider import Reply, ScriptedProvider

RULE = "Return a number, never text."
JUDGE = """
print("SECRET-LOG")  # SECRET-SOURCE
if candidate.split == "holdout":
    return {"score": 987654, "feedback": "SECRET-HOLDOUT", "metrics": {"SECRET-METRIC": 1}}
if value == "text 1.1":
    raise ValueError("SECRET-TRACEBACK")
if isinstance(value, str):
    return {"valid": False, "feedback": "not a number"}
return value
"""


def finding(trials, **changes):
    entry = {"gap": "lesson", "name": "numbers", "cause": "They gave text.", "practice": RULE}
    return entry | {"trials": trials} | changes


class Script:
    """Workers fail unless they are told the rule. Epoch 2's first repeats a file of epoch 1."""

    def __init__(self):
        self.answers = iter(["1.1", "1.2", "1.1", "2.2", "3.1", "3.2"])
        self.reply = ""

    def __call__(self, request):
        if "holding a postmortem" in request.text:
            return self.reply
        return fenced(5 if RULE in request.text else repr(f"text {next(self.answers, 'more')}"))

    def finds(self, *findings):
        self.reply = "Here it is: " + json.dumps({"findings": findings})


def failing_run(project, provider, epochs=3):
    project.judge(JUDGE, python="private/judge.py", holdout=True)
    project.write("task/private/data.txt", "SECRET-FILE")
    workers, budget = (
        {"agent": "rewrite", "count": 1, "trials": 2},
        {"epochs": epochs, "tokens": "1M"},
    )
    return project.run(
        workers=workers, provider=provider, budget=budget, search={"stall_epochs": 9}
    )


def test_a_postmortem_is_blind_metered_and_verified(project_on_each_db):
    project, db, script = project_on_each_db, project_on_each_db.db, Script()
    with ScriptedProvider(script) as provider:
        failing_run(project, provider, epochs=2)
        calls = len(provider.requests)
        assert "the run has 2" in postmortem.postmortem("r", db=db).refusals[0]
        status = project.resume("budget.epochs=3")
        with pytest.raises(InputError, match="raise --tokens"):
            postmortem.postmortem("r", tokens=2000, db=db)
        assert len(provider.requests) == calls + 2

        check = {"gap": "procedure", "practice": None, "check": "test -s solution.py # a: 'b'"}
        script.finds(
            finding([1, 2, 4, 5, 5], golden=True, phase="made-up"),
            finding([1, 2, 4]),  # two of one assignment
            finding([1, 3, 5]),  # two with the same files
            finding([2, 4, 5, 99]),
            finding([2, 4, 6], **check),
        )
        served = provider.tokens_served
        result = postmortem.postmortem("r", tokens="9k", db=db)
        request, served = provider.requests[-1], provider.tokens_served - served

        script.finds(finding([1, 4, 5], practice="\x1b[2Jx"), finding([1, 4, 5], check="x"), 7)
        refused = postmortem.postmortem("r", db=db)
        assert (refused.proposals, len(refused.refusals)) == ([], 3)
        assert RULE in provider.requests[-1].text  # proposed already
        script.reply = Reply("no such key", status=401)
        with pytest.raises(ConnectionError, match="no postmortem"):
            postmortem.postmortem("r", db=db)

    assert [(p.gap, p.trials) for p in result.proposals] == [
        ("lesson", [1, 4, 5]),
        ("procedure", [2, 4, 6]),
    ]
    assert [re.findall(r"cites (\w+)", why) for why in result.refusals] == [["2"], ["2"], ["trial"]]

    planted = str(project.rows("SELECT log, feedback, metrics, score FROM v_measurements"))
    for secret in ("SECRET-LOG", "SECRET-HOLDOUT", "SECRET-METRIC", "SECRET-TRACEBACK", "987654"):
        assert secret in planted
    assert not re.search("SECRET|987654", request.text)
    assert "not a number" in request.text
    assert "text 3.2" in request.text

    stored = project.column("SELECT text FROM v_contexts WHERE role = 'postmortem'")
    assert request.text.split() in [text.split() for text in stored]
    spend = project.rows("SELECT tokens, reserved_tokens FROM v_calls WHERE role = 'postmortem'")
    assert result.tokens == served
    assert any(row[0] == served < row[1] <= 9000 for row in spend)
    assert project.column("SELECT tokens FROM v_runs") == [status.tokens]

    assert practices.practices(db=db) == []
    practices.add("numbers", "A person's rule.", db=db)
    with pytest.raises(InputError, match="give --name"):
        postmortem.accept(1, db=db)
    assert postmortem.accept(1, name="no-text", db=db).accepted_as == "no-text@1"
    [accepted] = practices.versions("no-text", db=db)
    assert (accepted.text, accepted.task, accepted.golden) == (RULE, "number", False)
    assert accepted.phase is None
    assert "trials 1, 4, 5 of run r" in accepted.evidence
    with pytest.raises(InputError, match="accepted already"):
        postmortem.reject(1, db=db)

    gates = yaml.safe_load(postmortem.snippet(result.proposals[1]))["nodes"]["verify"]
    assert gates["before_transfer"][0]["run"] == check["check"]
    listed = project.write("book.yaml", "nodes: [verify, done]\nedges: [{from: verify, to: done}]")
    for base, gates in (("thin", 2), (listed, 1)):
        book = parse_runbook(postmortem.runbook_with(2, base, db=db), "printed")
        runs = [gate.run for gate in book.nodes["verify"].before_transfer]
        assert (len(runs), runs[-1]) == (gates, check["check"])


def test_a_postmortem_on_a_live_run_keeps_to_its_dollars_and_shows_only_workers_changes(project):
    judge = """
    if isinstance(value, str):
        return {"valid": False, "feedback": "not a number"}
    return {"score": value, "files": {"state.txt": "CARRIED"}}
    """
    project.judge(judge, top="carry: [state.txt]")
    script, results = Script(), []
    script.finds(finding([1, 2, 4]))

    def hold_postmortems():
        with pytest.raises(InputError, match="--usd needs the prices of m"):
            postmortem.postmortem("r", usd=1, db=project.db)
        model = {"name": "m", "base_url": provider.base_url, "prices": {"input": 10, "output": 50}}
        with pytest.raises(InputError, match="no postmortem"):
            postmortem.postmortem("r", model=model, usd=0.01, db=project.db)
        assert len(provider.requests) == 5
        results.append(postmortem.postmortem("r", model=model, usd=0.2, db=project.db))

    in_fifth_trial, go_on = threading.Event(), threading.Event()

    def answer(request):
        if len(provider.requests) == 5:
            in_fifth_trial.set()
            go_on.wait()
        return script(request)

    with ScriptedProvider(answer) as provider, ThreadPoolExecutor() as pool:
        running = pool.submit(
            project.run,
            workers={"agent": "rewrite", "count": 1, "trials": 1},
            provider=provider,
            budget={"epochs": 5, "tokens": "1M"},
            search={"stall_epochs": 9},
        )
        try:
            wait_until(lambda: in_fifth_trial.is_set() or running.done())
            hold_postmortems()
        finally:
            go_on.set()
        status = running.result()

    [result], request = results, provider.requests[5]
    assert (result.failures, len(result.proposals)) == (4, 1)
    assert "text 1.2" in request.text
    assert "CARRIED" not in request.text
    assert (status.status, status.tokens + result.tokens) == ("finished", provider.tokens_served)
    spend = "SELECT usd, reserved_tokens FROM v_calls WHERE role = 'postmortem'"
    [(usd, reserved)] = project.rows(spend)
    assert 0 < usd < reserved * 10 / 1e6 <= 0.2


def test_an_experiment_tries_a_proposal_on_paired_forks_and_another_task(project):
    script = Script()
    with ScriptedProvider(script) as provider:
        failing_run(project, provider)
        script.finds(finding([1, 4, 5]))
        assert RULE in project.sla("practices", "postmortem", "r").stdout
        experiment = {
            "from": {"run": "r"},
            "set": {"budget.epochs": 4, "workers.trials": 1},
            "variants": {"without": {}, "with": {"practices.proposals": [1]}},
            "budget": {"tokens": "200k"},
        }
        orchestrator.experiment(project.write("try.yaml", json.dumps(experiment)), db=project.db)

        task = project.folder / "task/task.yaml"
        task.write_text(task.read_text().replace("name: number", "name: another"))
        changes = ["practices.proposals=1", "budget.epochs=1"]
        config = project.folder / "run.yaml"
        orchestrator.run(config, name="elsewhere", overrides=changes, db=project.db)

    scores = dict(project.rows("SELECT run, best_score FROM v_runs"))
    assert scores == {"r": 0, "try.without.1": 0, "try.with.1": 5, "elsewhere": 5}
    assert practices.practices(db=project.db) == []
    review_command = "practices", "review", "--json", "--db", project.db
    [tried] = json.loads(in_process.sla(*review_command, cwd=project.folder, env={}))
    assert tried["pairs"] == [["try.with.1", "try.without.1"]]
    assert (tried["verdict"], tried["wins"], tried["failure_rate_without"]) == ("untested", 1, 1)
    postmortem.accept(1, db=project.db)
    assert [(r.practice, r.wins) for r in practices.reviews(db=project.db)] == [("numbers@1", 1)]


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [
        ([-1, -1], "untested"),
        ([1, 1, 1, 1], "unclear"),
        ([1] * 5, "helps"),
        ([1, -1, 0], "no help"),
        ([1] * 20 + [0] * 10, "no help"),
    ],
)
def test_the_latest_pairs_decide_on_retirement(gains, verdict):
    def arm(conditions, merit, in_force=(), held=()):
        return PairedRun("run", conditions, frozenset(in_force), frozenset(held), merit, 4, 1)

    # None of these can be paired: other settings, another practice too, and never held.
    arms = [arm("other", 9), arm(0, 9, ["q@1"]), arm(0, -9, ["p@1"])]
    for n, gain in enumerate(gains):
        arms += [arm(n, 0), arm(n, gain, ["p@1"], ["p@1"])]
    result = review("p@1", ["p@1"], arms)
    assert (result.verdict, result.wins) == (verdict, gains[-10:].count(1))
