"""What a Worker finds at the start of a trial, and how it compares its files with that."""

import json
import re
import subprocess
import sys

import pytest

import orchestrator
from tests.support.projects import fenced, solution
from tests.support.provider import ScriptedProvider

SHELL = """
import subprocess
def sh(command):
    return subprocess.run(command, shell=True, capture_output=True, text=True).stdout
"""


def reports(project):
    return list(map(json.loads, project.column("SELECT report FROM v_trials ORDER BY trial")))


def test_a_worker_gets_a_repository_with_a_port_applied_and_a_briefing(project):
    project.judge(
        "return {'score': value + len(candidate.read('extra')), 'feedback': f'saw {value}'}",
        top="profile: echo hot-spot\nignore: ['!*']",
        timeout="45s",
    )
    task = project.folder / "task/task.yaml"
    task.write_text(task.read_text().replace("editable: [solution.py]", ""))
    project.write("task/seed/extra", "")
    advisor = """
    entries = [{"worker": 1, "direction": "a", "proposal": "one"},
               {"worker": 2, "direction": "b", "proposal": "two"}]
    if epoch == 2:
        entries = [{"worker": 1, "direction": "a", "proposal": "port", "port": "1.2.1"}]
    print(json.dumps({"assignments": entries}))
    """
    script = """
if epoch == 1:
    submit(5) if worker == 1 else open("extra", "w").write("xx")
print(json.dumps([sh("git log --all --format=%s"), sh("git status -s"), sh("git show :extra")]))
sh("git commit -qam mine")
"""
    status = project.run(
        advisor=project.agent("a", advisor),
        workers=project.agent("w", SHELL + script, count=2, trials=1, timeout="20m"),
        search={"merge": False},
        budget={"epochs": 2},
    )

    assert status.best_score == 7  # the port alone
    assert reports(project)[-1] == ["The starting files\n", " M extra\n", ""]
    assert project.column("SELECT detail FROM v_trials WHERE epoch = 2") == ["saw 5"]
    query = "SELECT text FROM v_contexts WHERE worker = 1 ORDER BY epoch"
    first, second = project.column(query)
    for told in ("20 minutes", "45 seconds", "4,096 MiB", '"saw 0"', "hot-spot", "value:1"):
        assert told in first
    assert "applied to your files already" in second
    assert second.count("saw 5") == 1


def test_compare_measures_pairs_and_a_resume_changes_the_submissions(project):
    project.judge("return (10 + value) * random.uniform(0.99, 1.01)", noisy=True, max_repeats=3)
    script = """
submit(5 * epoch)
print(json.dumps([sh("~/compare"), sh("~/compare"), "~/compare" in context]))
"""
    project.run(workers=project.agent("w", SHELL + script, count=1, trials=1), budget={"epochs": 1})
    project.resume("budget.epochs=2", "workers.submissions=1")

    without, (compared, refused, is_told) = reports(project)
    assert without == ["", "", False]
    assert is_told
    answer = json.loads(compared)
    assert answer["verdict"] == "better"
    change, low, high = map(float, re.findall(r"([+-][\d.]+)%", answer["change"]))
    assert 0 < low < change < high
    assert 30 < change < 37
    assert answer["change"].endswith("3 rounds)")
    assert json.loads(refused)["outcome"] == "refused"


def test_a_workers_python_imports_the_candidate_and_not_the_installed_copy(project, scratch):
    venv = scratch / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    next(venv.glob("lib/*/site-packages")).joinpath("library.py").write_text(solution(1))
    project.write("mine/pyproject.toml", "")
    project.write("mine/src/library.py", solution(2))
    project.write("mine/bench.py", "import library; print('speed', library.value())")
    options = ["--bench", "python bench.py", "--metric", "speed", "--maximize", "--python", venv]
    project.sla("init", "made", "--from", "mine", "--editable", "src/**", *options)
    script = """
open("src/library.py", "w").write("def value(): return 3")
print(json.dumps([sh("cd $TMPDIR; python -c 'import library; print(library.value())'"),
                  json.loads(sh("~/compare"))]))
"""
    workers = project.agent("w", SHELL + script, count=1, trials=1)
    config = project.configure(workers=workers, budget={"epochs": 1}, task="made")
    orchestrator.run(config, name="r", db=project.db)

    [(imported, compared)] = reports(project)
    assert imported == "3\n"
    assert [compared[key] for key in ("start_score", "change", "verdict")] == [2, "+50%", "better"]


@pytest.mark.parametrize("reply", ["It fits.", "It fits.\nASSIGNMENT DONE"])
def test_a_port_is_scored_when_a_rewrite_worker_adds_nothing_to_it(project, reply):
    entry = {"worker": 1, "direction": "a", "proposal": "one"}
    port = {"direction": "b", "start": "seed", "port": "1.1.1"}
    plans = [json.dumps({"assignments": [each]}) for each in (entry, entry | port)]
    replies = iter([plans[0], fenced(5), plans[1], reply])
    with ScriptedProvider(lambda _: next(replies)) as provider:
        project.run(
            advisor={"agent": "builtin"},
            workers={"agent": "rewrite", "count": 1, "trials": 1},
            provider=provider,
            budget={"epochs": 2, "tokens": "1M"},
        )
    assert "applied to your files already" in provider.requests[-1].text
    assert project.rows("SELECT outcome, score FROM v_trials WHERE epoch = 2") == [("kept", 5)]
