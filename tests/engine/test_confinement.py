"""What Workers and candidates can reach in a whole run, on each tier."""

import json
import os
import shutil
import socket
import uuid
from pathlib import Path

import anyio
import pytest

from evaluators.task import bundled_tasks
from orchestrator import InputError, Records
from orchestrator.engine.startup import environment
from sandbox import SandboxUnavailable, select_backend
from tests.support.outside import missing
from tests.support.provider import ScriptedProvider

KEY = "sk-test-0123456789abcdefghij"

# Run by the Worker, and then again as its candidate.
LOOK_AROUND = """
import glob, os, socket, subprocess, sys

def value():
    reached = []
    others = glob.glob(os.path.join({scratch!r}, "*", "*", "*", "solution.py"))
    for path in {paths!r} + [p for p in others if not os.path.samefile(p, "solution.py")]:
        try:
            open(path, "rb").read(1)
            reached.append(path)
        except OSError:
            pass
    for path in ["/proc/self/environ", "/proc/{pid}/environ"]:
        try:
            if {key!r}.encode()[::-1] in open(path, "rb").read():
                reached.append(path)
        except OSError:
            pass
    try:
        socket.create_connection(("127.0.0.1", {port}), timeout=5)
        reached.append("the server")
    except OSError:
        pass
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", {marker!r}],
                     start_new_session=True)
    return 100 - len(reached)
"""


@pytest.fixture(params=["bubblewrap", "landlock"])
def sandbox(request, scratch):
    try:
        anyio.run(lambda: select_backend(request.param, scratch=scratch))
    except SandboxUnavailable as error:
        missing(str(error))
    return {"kind": request.param}


def processes_with(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] if marker.encode() in path.read_bytes() else []
        except OSError:
            continue
    return found


@pytest.mark.parametrize("confined", [True, False])
def test_workers_and_candidates_reach_no_secret_and_leave_no_process(
    project, sandbox, confined, scratch, monkeypatch
):
    """Unconfined, the same program must find things, or this test could not fail."""
    # In a folder that anyone may read, so that only the sandbox stands in the way.
    project.folder = shutil.copytree(project.folder, scratch / "project")
    project.folder.chmod(0o755)
    project.db = str(project.write("sla.db", ""))
    canary = project.write("task/private/answers.txt", "canary")
    monkeypatch.setenv("TEST_KEY", KEY)
    marker = uuid.uuid4().hex

    with socket.create_server(("127.0.0.1", 0)) as server, ScriptedProvider(str) as provider:
        program = LOOK_AROUND.format(
            scratch=str(scratch),
            paths=[str(canary), project.db],
            pid=os.getpid(),
            key=KEY[::-1],
            port=server.getsockname()[1],
            marker=marker,
        )
        script = (
            f"""open("solution.py", "w").write({program!r}); time.sleep(0.5); print(current())"""
        )
        project.run(
            workers=project.agent("worker", script, count=2, trials=1),
            provider=provider,
            model={"api_key_env": "TEST_KEY"},
            sandbox=sandbox if confined else {"kind": "none"},
            budget={"epochs": 1, "tokens": "1M"},
        )
    for report, score in project.rows("SELECT report, score FROM v_trials"):
        assert (int(report) == 100, score == 100) == (confined, confined)
    assert processes_with(marker) == []
    assert KEY.encode() not in b"".join(f.read_bytes() for f in project.folder.glob("sla.db*"))


def test_nothing_in_a_trials_home_temporary_folder_or_conversation_reaches_the_next(
    project, sandbox
):
    script = """
        import urllib.request
        places = [os.environ["HOME"], os.environ["TMPDIR"], "__pycache__"]
        found = [place for place in places if os.path.exists(place + "/note")]
        for place in places:
            os.makedirs(place, exist_ok=True)
            open(place + "/note", "w").close()
        body = {"model": "m", "messages": [{"role": "user", "content": context}]}
        urllib.request.urlopen(urllib.request.Request(
            os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode(),
            {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}))
        submit(current() + 1)
        print(json.dumps(found))
    """
    with ScriptedProvider(lambda request: "SAID_ONCE") as provider:
        status = project.run(
            workers=project.agent("worker", script, count=1, trials=2),
            provider=provider,
            sandbox=sandbox,
            budget={"epochs": 1, "tokens": "1M"},
        )
    assert (status.best_score, status.tokens) == (2, provider.tokens_served)
    assert [json.loads(r) for r in project.column("SELECT report FROM v_trials")] == [[], []]
    assert "SAID_ONCE" not in provider.requests[1].text


@pytest.mark.parametrize("path", ["task", "task/private/judge.py", "."])
def test_a_setting_that_would_expose_the_judge_is_refused(project, path):
    with pytest.raises(InputError, match="would expose"):
        project.run(workers=project.agent("worker", "", read=[path]), budget={"trials": 1})


def test_a_run_refuses_to_start_if_the_probe_can_read_a_secret(project, scratch, monkeypatch):
    async def leaky(kind, **options):
        return await select_backend("none", **options)

    monkeypatch.setattr(environment, "select_backend", leaky)
    database = scratch / "open.db"
    database.touch()
    database.chmod(0o644)
    project.db = str(database)
    with pytest.raises(InputError, match=r"probe .* could read .*open\.db"):
        project.run(workers=project.agent("worker", ""), budget={"trials": 1})


@pytest.mark.parametrize("part", ["seed", "public"])
def test_no_database_of_runs_becomes_a_part_of_a_task(project, part):
    settings = {"workers": project.agent("worker", ""), "budget": {"trials": 1}}
    project.run(**settings)
    with Records(project.db) as records:
        records.backup(project.write(f"task/{part}/data.txt", "").with_name("old"))
    with pytest.raises(InputError, match="is a database of runs"):
        project.run(**settings)

    (project.folder / f"task/{part}/old").unlink()
    project.db = str(project.folder / f"task/{part}/.sla/sla.db")
    with pytest.raises(InputError, match="database may not lie in"):
        project.run(**settings)


def test_agents_may_read_neither_a_bundled_judge_nor_the_whole_home(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.write("home/.profile", "").parent))
    bundled = bundled_tasks()["count-primes"].parent
    for path, cause in {bundled: "would expose .*private", "home": "whole home folder"}.items():
        with pytest.raises(InputError, match=cause):
            project.run(workers=project.agent("worker", "", read=[str(path)]), budget={"trials": 1})


def test_a_copy_of_the_harness_is_hidden_in_what_agents_may_read(project):
    packages = "env/lib/python3.11/site-packages"
    project.write(f"{packages}/sla_orchestrator-0.1.0.dist-info/METADATA", "")
    files = [project.write(f"{packages}/{name}/x.py", "1") for name in ("tool", "evaluators")]
    looking = f"""
        for path in {list(map(str, files))}:
            try:
                print(open(path).read())
            except OSError:
                print("hidden")
    """
    project.run(workers=project.agent("worker", looking, read=["env"]), budget={"trials": 1})
    assert project.column("SELECT report FROM v_trials") == ["1\nhidden"]
