"""A trial or a candidate that writes too much ends alone."""

import json
import os
import subprocess
import sys

import pytest

import orchestrator
from tests.support.projects import TASK
from tests.support.provider import Reply, ScriptedProvider

TRIALS = "SELECT outcome, score, detail FROM v_trials ORDER BY worker, trial"
FILL = """
def fill(how):
    import itertools, os
    os.makedirs("junk")
    for number in itertools.count():
        with open(f"junk/{number}", "wb", buffering=0) as file:
            while how == "bytes":
                file.write(bytes(1 << 16))
"""


def test_a_trial_past_its_limit_counts_and_keeps_its_gain(project):
    project.write("task/task.yaml", TASK.replace("editable: [solution.py]\n", ""))
    worker = """
        if trial == 1:
            open("helper.py", "w").write("")
            submit(5)
        assert not os.path.exists("dump.bin") and os.path.exists("helper.py")
        open("dump.bin", "wb").write(bytes(3 << 20))
        time.sleep(100) if trial == 1 else sys.exit("and it failed, too")
    """
    workers = project.agent("worker", worker, disk="2MiB", count=1, trials=2)
    assert project.run(workers=workers, budget={"epochs": 1}).outcomes == {
        "kept": 1,
        "unchanged": 1,
    }
    for _, _, detail in project.rows(TRIALS):
        assert "more than workers.disk allows (2 MiB). Largest: 'dump.bin'" in detail
        assert "What it wrote to 1 of the workspace's files was dropped" in detail


def test_a_builtin_worker_is_held_to_the_limit_and_a_swollen_file_is_put_back(project):
    project.write("task/seed/log", "protected")
    command = "echo 'def value(): return 7' > solution.py; head -c 3M /dev/zero >> log; sleep 100"
    reply = Reply(tool_calls=[("shell", {"command": command})])
    with ScriptedProvider(lambda request: reply) as provider:
        workers = {"disk": "2MiB", "count": 1}
        project.run(workers=workers, provider=provider, budget={"tokens": "1M", "trials": 1})
    [(outcome, score, detail)] = project.rows(TRIALS)
    assert (outcome, score, "workers.disk" in detail) == ("kept", 7, True)


def test_a_limit_that_leaves_no_room_to_start_is_explained(project):
    script = project.write("worker.sh", "#!/bin/sh\n")
    workers = {"agent": "command", "command": [str(script)], "disk": 20}
    with pytest.raises(orchestrator.InputError, match=r"workers\.disk allows \(20 bytes\)"):
        project.run(workers=workers, budget={"trials": 1})


@pytest.fixture
def run_on_small_disk(project, small_disk):
    def run(worker, **settings):
        prefix, point, _ = small_disk
        workers = project.agent("worker", worker, **settings)
        config = project.configure(workers=workers, budget={"epochs": 1})
        argv = [*prefix, sys.executable, "-m", "orchestrator", "run", config]
        env = os.environ | {"SLA_DB": project.db, "SLA_SCRATCH": f"{point}/here"}
        done = subprocess.run(argv, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return [row for row in project.rows(TRIALS) if row[0] != "error"]

    return run


@pytest.mark.parametrize("how", ["bytes", "files"])
def test_only_the_worker_that_fills_the_disk_ends(run_on_small_disk, how):
    worker = f"""{FILL}
submit(10 * worker + trial)
time.sleep(0.3 * worker)
if (worker, trial) == (1, 1):
    fill({how!r})
"""
    filler, *others = run_on_small_disk(worker, count=2, trials=2)
    assert filler[:2] == ("kept", 11)
    assert "filled the scratch disk before it reached workers.disk. Largest: 'junk/" in filler[2]
    assert others == [("kept", score, "a fine number") for score in (12, 21, 22)]


def test_a_candidate_that_fills_the_disk_fails_alone(run_on_small_disk):
    source = json.dumps(f"{FILL}\ndef value(): fill('bytes')")
    worker = f"open('solution.py', 'w').write({source}) if worker == 1 else submit(2)"
    assert run_on_small_disk(worker, count=2, trials=1) == [
        ("failed", None, "The candidate filled the disk."),
        ("kept", 2, "a fine number"),
    ]
