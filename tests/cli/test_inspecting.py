"""Tests the commands that read runs, and the live display."""

import csv
import json
import os
import pty
import subprocess

import pytest

from tests.support.projects import solution

HOSTILE = "=cmd|x \x1b[2J [bold]<b>"


@pytest.fixture
def fork_server():
    """Use none, so that each command here shows that it imports all that it needs."""


@pytest.fixture
def finished(project):
    advisor = {"assignments": [{"worker": 1, "direction": "up", "proposal": HOSTILE}]}
    project.run(
        advisor=project.agent("advisor", f"print(json.dumps({advisor!r}))"),
        workers=project.agent("worker", f"submit(current() + 1); print({HOSTILE!r})", trials=2),
        budget={"epochs": 1},
    )
    return project


def test_reports_as_json(finished):
    def report(*arguments):
        return json.loads(finished.sla(*arguments, "--json").stdout)

    assert [(run["run"], run["best_score"]) for run in report("status")] == [("r", 2)]
    assert [step["score"] for step in report("lineage", "r")] == [0, 1, 2]
    assert report("show", "r", "best")["proposal"] == HOSTILE
    assert "You are the Advisor" in report("show", "r", "--epoch", "1")[0]["context"]
    assert "-    return 0\n+    return 2\n" in report("diff", "r", "seed", "best")["diff"]
    assert report("sql", "SELECT run, trial FROM v_trials LIMIT 1") == [{"run": "r", "trial": 1}]


def test_agents_text_stays_text(finished):
    query = "SELECT proposal, -1 AS n FROM v_assignments"
    for arguments in (["show", "r", "1"], ["show", "r", "--trial", "1"], ["sql", query]):
        assert "=cmd|x \\x1b[2J [bold]<b>" in finished.sla(*arguments).stdout
    _, row = csv.reader(finished.sla("sql", query, "--csv").stdout.splitlines())
    assert row == ["'=cmd|x \\x1b[2J [bold]<b>", "-1"]


def test_export_check_and_backup(finished):
    finished.sla("export", "r", "out dir", "--git")
    assert (finished.folder / "out dir/solution.py").read_text() == solution(2)
    log = ["git", "-C", finished.folder / "out dir", "log", "--format=%s"]
    assert subprocess.check_output(log, text=True) == "up: value 2\nup: value 1\nseed: value 0\n"
    assert "not empty" in finished.sla("export", "r", "out dir", status=2).stderr

    checked = json.loads(finished.sla("check", "task", "--candidate", "out dir", "--json").stdout)
    assert (checked["valid"], checked["score"], checked["integrity"]) == (True, 2, "sealed")

    exported = json.loads(finished.sla("export", "r", "--patch", "--json").stdout)
    assert exported["patch"].startswith("diff --git a/solution.py")

    assert json.loads(finished.sla("backup", "copy.db", "--json").stdout) == {"file": "copy.db"}
    assert "finished" in finished.sla("status", "r", "--db", "copy.db").stdout


def test_the_live_display_shows_budget_best_and_workers(project):
    workers = project.agent("worker", "time.sleep(0.7); submit(current() + 41)", count=1)
    config = project.configure(workers=workers, budget={"trials": 2})
    terminal, stderr = pty.openpty()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TERM", "xterm")
        daemon = project.start("run", config, "--json", stderr=stderr)
    os.close(stderr)
    screen = b""
    with pytest.raises(OSError, match="Input/output"):  # noqa: PT012 (how a terminal ends)
        while True:
            screen += os.read(terminal, 65536)
    os.close(terminal)
    assert json.loads(daemon.communicate()[0])["best_score"] == 82
    for expected in (b"best value 41", b"1 of 2", b"open-1", b"kept 41"):
        assert expected in screen
