"""What a lane remembers, whom that reaches, and how its Worker finishes early."""

import itertools
import json
import signal
import threading

import orchestrator
from orchestrator.api.run import fork
from tests.support.projects import fenced, is_advisor, plan, solution, wait_until
from tests.support.provider import ScriptedProvider

# Each trial leaves one tool, and reports those that it found. Names are `epoch-worker-trial`.
TOOLS = """
box, name = os.environ["SLA_TOOLBOX"], f"{epoch}-{worker}-{trial}"
found = sorted(os.listdir(box))
open(f"{box}/tool-{name}", "w").write(f"content-of-{name}")
print(f"report-{name}", json.dumps(found))
"""


def contexts(project, run="r"):
    """Return the Workers' latest contexts by `epoch-worker-trial`."""
    rows = project.rows(f"""SELECT t.epoch, t.worker, t.number, c.text FROM v_contexts c
        JOIN runs r ON r.name = c.run JOIN trials t ON t.run_id = r.id AND t.id = c.trial
        WHERE c.run = '{run}' ORDER BY c.invocation""")
    return {f"{epoch}-{worker}-{number}": text for epoch, worker, number, text in rows}


def tools_found(project):
    """Return the trials whose tools each trial found in its toolbox."""
    reports = project.column("SELECT report FROM v_trials WHERE run = 'r' AND report <> ''")
    parts = (report.splitlines()[0].removeprefix("report-").split(" ", 1) for report in reports)
    return {name: [t.removeprefix("tool-") for t in json.loads(found)] for name, found in parts}


def test_memory_stays_in_its_lane_and_contexts_follow_from_the_database(project_on_each_db):
    project = project_on_each_db
    # Worker 1 makes the best in its first trial, and fails in its second.
    values = {"1-1-1": "9", "1-1-2": "'failed-idea'", "1-2-1": "4", "1-2-2": "5"}
    workers = project.agent("w", f"{TOOLS}submit({values}.get(name, '1'))", count=2, trials=2)
    advisor = project.agent("a", 'plan("a", "b" if epoch == 1 else "c")')
    budget = {"epochs": 2}
    project.run(advisor=advisor, workers=workers, search={"merge": False}, budget=budget)

    found, seen = tools_found(project), contexts(project)
    assert found["1-2-2"] == ["1-2-1"]
    assert found["2-1-1"] == ["1-1-1", "1-1-2"]  # a failed trial's tools stay too
    assert found["2-2-1"] == ["1-1-1"]  # only what came with the best, and none of its own
    shown = {"report-1-1-1": ["1-1-2", "2-1-1", "2-1-2"], "report-1-2-1": ["1-2-2"]}
    for words, trials in (shown | {"failed-idea": ["2-1-1"]}).items():
        assert sorted(name for name, text in seen.items() if words in text) == trials
    assert '"tool-1-1-1" (16 bytes)' in seen["2-2-1"]
    carried_out = seen["1-1-2"].split("Do not make them again")[1]
    assert "-    return 0\n+    return 9" in carried_out
    everything = project.column("SELECT text FROM v_contexts")
    assert not any("content-of" in text for text in everything)
    assert not any("failed-idea" in text for text in everything if "You are the Advisor" in text)
    with project.records() as records:
        assert list(records.files("r")) == ["solution.py"]

    fork("r", name="f", at_epoch=1, overrides=["budget.trials=6"], db=project.db)
    orchestrator.resume("f", db=project.db)
    again = contexts(project, "f")
    assert len(again) == 6
    assert again == {name: seen[name] for name in again}


def test_a_runbook_trial_hands_its_tools_to_its_next_invocation(project):
    project.write("runbook.yaml", "nodes:\n  work: {next: done}\n  done: Report.\n")
    script = TOOLS + "if found: submit(1); os.system('sla runbook goto done >&2')"
    workers = project.agent("w", script, count=1, trials=1, runbook="runbook.yaml")
    assert project.run(workers=workers, budget={"epochs": 1}).best_score == 1
    assert '"tool-1-1-1"' in contexts(project)["1-1-1"]


def test_an_idle_worker_that_says_done_frees_trials_and_stalls_as_soon(project):
    script = TOOLS + "if epoch == 1: submit(1)\nprint('**ASSIGNMENT DONE.**')"
    workers = project.agent("w", script, count=1, trials=3)
    status = project.run(
        advisor=project.agent("a", 'plan("a")'), workers=workers, budget={"epochs": 4}
    )

    assert (status.stop_reason, status.trials) == ("epochs", 4)
    directions = project.column("SELECT direction FROM v_assignments ORDER BY epoch")
    assert directions == ["a", "a", "a", "open-1-4"]
    seen = contexts(project)
    assert "tool-2-1-1" in seen["3-1-1"]
    assert "report-2-1-1" in seen["3-1-1"]
    assert "tool-" not in seen["4-1-1"]  # although it starts from the best, which had one
    assert "report-" not in seen["4-1-1"]


def test_done_needs_working_files_and_a_rolling_worker_waits_for_the_next_plan(project):
    replies = iter([fenced("'broken'"), fenced(1), "Nothing is left."])

    def script(request):
        return plan("a") if is_advisor(request) else f"{next(replies)}\nASSIGNMENT DONE"

    with ScriptedProvider(script) as provider:
        project.run(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 1, "trials": 20},
            provider=provider,
            search={"schedule": "rolling"},
            budget={"trials": 3, "tokens": "1M"},
        )
    trials = project.rows("SELECT epoch, outcome FROM v_trials ORDER BY trial")
    assert trials == [(1, "invalid"), (1, "kept"), (2, "unchanged")]
    second_plan = list(filter(is_advisor, provider.requests))[1].text
    assert second_plan.count("gave up its other trials") == 1


def test_a_lane_catches_up_only_once_the_best_contains_it(project):
    """Worker 1 finds 5, Worker 2 starts from that and finds 8, and Worker 3 holds a 2 apart."""
    values = {"try a": 5, "try b": 1, "try c": 2, "try d": 8}
    plans = iter([plan("a", "b", "c"), plan("", "d"), plan("a", "", "c")])

    def script(request):
        if is_advisor(request):
            return next(plans)
        return "I tried.\n" + fenced(next(v for k, v in values.items() if k in request.text))

    with ScriptedProvider(script) as provider:
        project.run(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 3, "trials": 1},
            provider=provider,
            budget={"epochs": 3, "tokens": "1M"},
        )
    starts = "SELECT parent_score FROM trials WHERE epoch = 3 ORDER BY worker"
    assert project.column(starts) == [8, 2]
    assert "it goes on from the global best" in provider.requests[0].text
    moved = contexts(project)["3-1-1"]
    assert "moved onto a better candidate" in moved
    assert "I tried." in moved
    assert solution(8) in moved


def test_tools_outlive_a_kill_and_not_a_disqualification(project):
    script = TOOLS + "if not found: sys.stdout.flush(); time.sleep(600)\nsubmit(epoch)"
    workers = project.agent("w", script, count=1, trials=1, checkpoint="0.1s")
    config = project.configure(workers=workers, budget={"epochs": 1})
    process = project.start("run", config, "--name", "r")
    wait_until(lambda: project.has_rows("SELECT 1 FROM toolboxes"))
    process.send_signal(signal.SIGKILL)
    process.communicate()

    project.resume()
    assert tools_found(project) == {"1-1-1": ["1-1-1"]}
    orchestrator.disqualify("r", 1, db=project.db)
    project.agent("w", TOOLS)
    project.resume("budget.epochs=2")
    assert tools_found(project)["2-1-1"] == []
    assert "report-" not in contexts(project)["2-1-1"]


def test_a_lane_keeps_a_mechanism_that_a_merge_of_its_later_gain_left_out(project):
    """Worker 1 loses 3 to a new mechanism and then gains 1 apart from it, which is merged."""
    project.judge("return value + int(candidate.read('cost')) + int(candidate.read('gain'))")
    task = project.folder / "task/task.yaml"
    task.write_text(task.read_text().replace("editable: [solution.py]", ""))
    project.write("task/seed/cost", "0")
    project.write("task/seed/gain", "0")
    script = """
if epoch == 1 and worker == 1:
    open("cost", "w").write("-3") if trial == 1 else open("gain", "w").write("1")
elif epoch == 1:
    submit(5)
"""
    status = project.run(
        advisor=project.agent("a", 'plan("a", "b")'),
        workers=project.agent("w", script, count=2, trials=2),
        budget={"epochs": 2},
    )
    assert status.best_score == 6
    starts = "SELECT parent_score FROM trials WHERE epoch = 2 AND number = 1 ORDER BY worker"
    assert project.column(starts) == [-2, 6]


def test_a_rolling_plan_made_during_the_trial_does_not_renew_a_finished_assignment(project):
    finishing = threading.Event()
    plans = itertools.count(1)

    def script(request):
        if is_advisor(request):
            return plan("a", "b") if next(plans) == 1 else plan("", "b")
        if "Direction: a" not in request.text:
            finishing.wait(60)
            return fenced(1)
        if not finishing.is_set():
            finishing.set()
            wait_until(lambda: project.has_rows("SELECT 1 FROM epochs WHERE epoch = 2"))
            return f"I found it.\n{fenced(2)}\nASSIGNMENT DONE"
        return fenced(3)

    with ScriptedProvider(script) as provider:
        project.run(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 2, "trials": 1},
            provider=provider,
            search={"schedule": "rolling", "stall_epochs": 1000},
            budget={"target": 3, "tokens": "10M"},
        )
    first, second, *_ = (r.text for r in provider.requests if "Direction: a" in r.text)
    assert "try a" in first
    assert "try a" not in second
    [remembered] = [line for line in second.splitlines() if "I found it." in line]
    assert "DONE" not in remembered
