"""A task's `environment.python`, `read` and `env`."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import orchestrator
from evaluators.environment import fingerprint
from evaluators.environment.fingerprint import Fingerprint
from evaluators.settings import InputError
from orchestrator.api.doctor import diagnose
from sandbox import SandboxError, remove_folder
from tests.evaluators.tasks import make_task
from tests.support.docker import BASE
from tests.support.outside import missing
from tests.support.projects import TASK, solution


@pytest.fixture
def home(monkeypatch):
    """One that any user can enter."""
    folder = Path(tempfile.mkdtemp(prefix="sla-home-"))
    folder.chmod(0o755)
    monkeypatch.setenv("HOME", str(folder))
    before = os.umask(0o022)
    (folder / "data").mkdir()
    (folder / "data" / "n").write_text("7")
    yield folder
    os.umask(before)
    remove_folder(folder)


def give(project, **environment):
    project.write("task/task.yaml", f"{TASK}environment: {json.dumps(environment)}\n")


def check(project, sandbox="auto"):
    return orchestrator.check(project.folder / "task", sandbox=sandbox, quick=True)


def virtualenv(folder):
    python = shutil.which("python3", path="/usr/local/bin:/usr/bin") or missing("no system Python")
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/python3*/site-packages"))


@pytest.mark.parametrize("sandbox", ["auto", "landlock"])
def test_an_interpreter_paths_and_variables_reach_the_candidate(project, home, sandbox):
    (virtualenv(home / "env") / "mine.py").write_text("N = 30")
    (home / "tools").mkdir()
    (home / "tools" / "greet").write_text("#!/bin/sh\npython -c 'import mine; print(mine.N)'")
    (home / "tools" / "greet").chmod(0o755)
    (home / "unlisted").write_text("x")
    env = {"PATH": "~/tools:$PATH", "DATA": "~/data/n", "OUT": "~/out", "N": 5, "PRICE": "$$1"}
    give(project, python="~/env/bin/python", read=["~/data", "~/tools"], env=env)
    code = f"""
import os, subprocess, mine
def opens(path, mode):
    try:
        return bool(open(path, mode))
    except OSError:
        return False
def value():
    env = os.environ
    assert (env["DATA"], env["PRICE"]) == ("{home}/data/n", "$1")
    assert env["OUT"] == env["HOME"] + "/out" and opens(env["OUT"], "w")
    assert not opens(env["DATA"], "a") and not opens("{home}/unlisted", "r")
    data = open(os.path.expanduser("~/data/n")).read()
    return mine.N + int(subprocess.check_output("greet")) + int(data) + int(env["N"])
"""
    project.write("task/seed/solution.py", code)
    result = check(project, sandbox)
    assert result.score == 72, result.log
    assert (home / "data" / "n").read_text() == "7"


def test_under_docker_paths_and_variables_work_and_an_interpreter_is_refused(project, home, engine):
    give(project, image=BASE, read=["~/data"], env={"PATH": "~/data:$PATH"})
    (home / "data" / "show").write_text("#!/bin/sh\ncat ~/data/n")
    (home / "data" / "show").chmod(0o755)
    project.write("task/seed/solution.py", solution("int(__import__('os').popen('show').read())"))
    assert check(project).score == 7
    virtualenv(home / "env")
    give(project, python="~/env")
    with pytest.raises(InputError, match="Python is the image's"):
        project.run(workers=project.agent("w", ""), budget={"trials": 1}, sandbox={"image": BASE})


def test_changed_data_is_reported_until_the_run_is_rescored(project, home, monkeypatch):
    (project.folder / "task" / "data").symlink_to(home / "data")
    give(project, read=["data"], env={"DATA": "./data"})
    reads = "int(open(__import__('os').environ['DATA'] + '/n').read())"
    project.write("task/seed/solution.py", solution(reads))
    for folder in (project.folder / "task", project.folder):
        folder.chmod(0o755)
    workers = project.agent("w", f"submit({reads!r} + f' + {{epoch}}')", count=1, trials=1)
    assert project.run(workers=workers, budget={"trials": 1}).best_score == 8
    with pytest.raises(InputError, match="has already"):
        orchestrator.rescore("r", db=project.db)

    (home / "data" / "n").write_text("70")
    monkeypatch.chdir(home)
    project.resume("budget.trials=2")
    changes = "SELECT detail FROM v_events WHERE kind = 'environment-changed'"
    assert ["`sla rescore r`" in detail for detail in project.column(changes)] == [True]
    recorded = project.column("SELECT detail FROM v_events WHERE kind = 'fingerprint'")
    assert len(set(recorded)) == 2

    orchestrator.rescore("r", db=project.db)
    assert project.column("SELECT score FROM v_candidates ORDER BY candidate") == [70, 71, 72]
    project.resume("budget.trials=3")
    assert len(project.column(changes)) == 1


def test_paths_that_would_expose_a_secret_are_refused(project, home, monkeypatch):
    monkeypatch.setenv("SLA_DB", str(home / "runs" / "sla.db"))
    (home / "runs").mkdir()
    (home / "alias").symlink_to(project.folder / "task" / "private")
    harness = Path(orchestrator.__file__).parents[1]
    paths = [".", "private/judge.py", "~/alias", "~/runs", "~", project.scratch, harness, "/proc/1"]
    for path in map(str, paths):
        give(project, read=[path])
        with pytest.raises(InputError, match=r"environment\.read: .* would expose"):
            check(project)
    give(project, read=["~/runs"])
    config = project.configure(workers=project.agent("w", ""), budget={"trials": 1})
    assert "would expose" in str(diagnose(config))


def test_unusable_interpreters_are_refused(project, home):
    packages = virtualenv(home / "env")
    (packages / "sla_orchestrator-1.dist-info").mkdir()
    (packages / "evaluators").mkdir()
    (home / "data" / "shim").write_text("#!/bin/sh\n")
    (home / "data" / "shim").chmod(0o755)
    causes = {"~/env": "is installed in", "~/data/shim": "wrapper", "~/none": "no program"}
    for python, cause in {**causes, sys.executable: "is installed in"}.items():
        give(project, python=python)
        with pytest.raises(InputError, match=rf"environment\.python: .*{cause}"):
            check(project)


def test_a_closed_home_works_or_names_the_remedy(project, home):
    home.chmod(0o700)
    give(project, read=["~/data"])
    project.write("task/seed/solution.py", solution(f"int(open('{home}/data/n').read())"))
    if os.geteuid() == 0:
        with pytest.raises(SandboxError, match=rf"chmod o\+x {home}`"):
            check(project, "landlock")
    if not shutil.which("bwrap"):
        missing("bubblewrap is not installed")
    assert check(project, "bubblewrap").score == 7


@pytest.mark.parametrize(
    ("environment", "cause"),
    [
        ({"python": "p", "requirements": ["numpy"]}, "used as it is"),
        ({"python": "p", "image": "python"}, "its own Python"),
        ({"env": {"PATH": "/opt/bin"}}, "must keep"),
        ({"env": {"HOME": "/"}}, "set by each sandbox"),
        ({"env": {"KEY": "$OPENAI_API_KEY"}}, "never the run process's"),
        ({"env": {"A=B": "1"}}, "not a variable's name"),
    ],
)
def test_settings_that_could_not_work_are_refused(environment, cause):
    with pytest.raises(InputError, match=cause):
        make_task(environment=environment)


def test_a_fingerprint_is_bounded_and_ignores_bytecode(tmp_path, monkeypatch):
    (tmp_path / "a").write_text("1")
    before = Fingerprint.of(tmp_path)
    (tmp_path / "__pycache__").mkdir()
    assert Fingerprint.of(tmp_path) == before
    os.utime(tmp_path / "a", (1, 1))
    assert Fingerprint.of(tmp_path) != before
    monkeypatch.setattr(fingerprint, "MAX_ENTRIES", 3)
    for name in "bcdef":
        (tmp_path / name).touch()
    assert "the first 3 entries" in str(Fingerprint.of(tmp_path))
