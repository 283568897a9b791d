"""`sla statem`, deadline checks, and practices in runbooks that stand alone."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from orchestrator.api import practices
from orchestrator.runbook.deadline import Deadline
from tests.runbook import in_process

BOOK = """\
owner: a key that sla does not know
nodes:
  plan:
    before_transfer: [{items: [The task was read]}, {type: manual, prompt: The plan is sound.}]
  work:
    in_hook: {run: 'cp "$STATEM_STATE_DIR/runs/$STATEM_RUN_ID/state.json" seen.json'}
    dynamic_before_transfer: {required: true}
  done: Report.
edges:
  - {from: plan, to: work, condition: The plan is ready.}
  - {from: work, to: done, max_attempts: 3}
"""
LATE = """\
nodes:
  work:
    next:
      - {to: more, condition: {type: deadline, mode: normal, min_remaining: 10m}}
      - {to: done, condition: {type: deadline, mode: [handoff_due, expired]}}
  more: {next: work}
  done: Report.
"""


@pytest.fixture
def sla(tmp_path):
    (tmp_path / "book.yaml").write_text(BOOK)
    (tmp_path / "late.yaml").write_text(LATE)

    def sla(line, status=0, **env):
        env |= {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}
        said = in_process.sla(*line.split(), cwd=tmp_path, env=env, status=status)
        return json.loads(said) if "--json" in line else said

    return sla


def test_a_run_with_statems_commands_and_defaults(sla, tmp_path):
    assert "statem start SPEC" in sla("statem cur", status=1)
    assert "unknown key 'owner'" in sla("statem start book.yaml --strict", status=1)
    assert "ignored an unknown key 'owner'" in sla("statem start book.yaml --run-id demo")
    assert sla("statem next --json")["next"][0]["condition"][0]["text"] == "The plan is ready."
    assert "statem goto work --yes" in sla("statem goto work", status=2)
    assert sla("statem goto work --json", status=2)["details"]["stage"] == "before_transfer"
    assert "its exits: work" in sla("statem goto done --json", status=1)["error"]

    moved = sla("statem transfer work --yes --run-id demo --json")
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert (seen["current"], seen["current_entry_id"]) == ("work", moved["current_entry_id"])
    assert sla("statem state").splitlines() == ["- plan -> work", "* work -> done", "- done"]
    assert "Report." in sla("statem ls done")
    assert f"--state-dir {tmp_path}/.statem" in sla("statem prompt")
    assert sla("statem compact-prompt").startswith("/compact ")

    assert "statem dynamic write FILE" in sla("statem cur")
    (tmp_path / "mine.json").write_text('{"checks": [{"path": "a"}]}')
    assert sla("statem dynamic --agent-id me write mine.json --json")["agent_id"] == "me"
    Path(sla("statem dynamic path").strip(), "checks.you.json").write_text('[{"path": "b"}]')
    (tmp_path / "a").touch()
    assert "FAILED [system] b" in sla("statem goto done --yes", status=2)
    assert sla("statem dynamic list").splitlines() == ["me: 1 check(s)", "you: 1 check(s)"]
    (tmp_path / "b").touch()
    assert sla("statem goto done --json")["status"] == "finished"
    [last] = sla("statem history --limit 1 --json")["history"]
    assert (last["event"], last["from"], last["to"]) == ("goto", "work", "done")


def test_start_resumes_takes_up_an_edit_or_begins_again(sla, tmp_path):
    elsewhere = {"STATEM_STATE_DIR": str(tmp_path / "state")}
    first = sla("statem start book.yaml --json", **elsewhere)["run_id"]
    sla("statem goto work --yes --state-dir state")
    (tmp_path / "book.yaml").write_text(BOOK.replace("Report.", "Sum up."))
    assert "Report." in sla("statem ls done", **elsewhere)
    resumed = sla("statem start book.yaml --json", **elsewhere)
    assert (resumed["run_id"], resumed["current"]) == (first, "work")
    assert "Sum up." in sla("statem ls done", **elsewhere)
    for _ in range(3):
        sla("statem goto done", status=2, **elsewhere)
    assert "all 3 attempts" in sla("statem goto done", status=2, **elsewhere)
    assert "Phase: plan" in sla(f"statem start book.yaml --fresh --run-id {first}", **elsewhere)
    assert sla("statem start book.yaml --fresh --json", **elsewhere)["run_id"] != first
    assert "another runbook" in sla(f"statem start late.yaml --run-id {first}", 1, **elsewhere)
    assert not (tmp_path / ".statem").exists()


def test_yes_passes_no_check_that_names_a_person(sla, tmp_path):
    text = "nodes: {a: {before_transfer: {prompt: Ship., confirmation: person}, next: b}, b: End.}"
    (tmp_path / "book.yaml").write_text(text)
    sla("statem start book.yaml")
    assert sla("statem goto b --yes --json", status=2)["details"]["status"] == "waiting"


def test_sla_runbook_keeps_its_defaults_and_names_the_way_on(sla, tmp_path):
    sla("runbook start book.yaml", status=2)
    (tmp_path / "book.yaml").write_text(BOOK.partition("\n")[2])
    sla("runbook start book.yaml --run-id r")
    assert "sla statem start FILE" in sla("runbook goto work --attest read", status=2)
    assert "sla statem" in sla("runbook goto work --yes", status=2)
    sla("statem goto work --yes --state-dir .sla --run-id r", status=2)
    assert "another runbook" in sla("statem start book.yaml --state-dir .sla --run-id r", status=1)


@pytest.mark.parametrize("command", ["runbook", "statem"])
@pytest.mark.parametrize(
    ("option", "more", "done"),
    [("", 0, 2), ("--deadline 1h", 0, 2), ("--deadline 9m", 2, 2), ("--deadline 0.001", 2, 0)],
)
def test_a_deadline_opens_and_closes_exits(sla, command, option, more, done):
    sla(f"{command} start late.yaml {option}")
    sla(f"{command} goto more", status=more)
    if not more:
        sla(f"{command} goto work")
    sla(f"{command} goto done", status=done)


def test_statems_deadline_file_is_read_and_a_resume_keeps_the_deadline(sla, tmp_path):
    at = Deadline.after(100).deadline_at_epoch
    (tmp_path / "deadline.json").write_text(json.dumps({"version": 1, "deadline_at_epoch": at}))
    assert "hand off now" in sla("statem start late.yaml", STATEM_DEADLINE_FILE="deadline.json")
    assert "hand off now" in sla("statem start late.yaml")
    assert "deadline" in sla("statem start late.yaml --deadline soon", status=1)


@pytest.mark.parametrize("command", ["runbook", "statem"])
def test_practices_are_pinned_and_shown_in_their_phase(sla, tmp_path, command):
    db = tmp_path / ".sla" / "sla.db"
    practices.add("always", "Be brief.", golden=True, db=db)
    practices.add("late", "Look again.", phase="more", task="late", db=db)
    practices.add("other", "Not here.", task="other", db=db)
    started = sla(f"{command} start late.yaml --practices all")
    practices.revise("late", text="Changed.", db=db)
    moved = sla(f"{command} goto more")
    shown = ["Be brief.", "Look again.", "Not here."]
    assert [text in started for text in shown] == [True, False, False]
    assert [text in moved for text in shown] == [True, True, False]


@pytest.mark.slow
def test_a_hook_can_save_during_its_move(sla, tmp_path):
    save = f"{Path(sys.executable).with_name('statem')} save noted --skip-hooks"
    (tmp_path / "book.yaml").write_text(
        f"nodes: {{a: {{out_hook: {{run: {save}}}, next: b}}, b: E}}"
    )
    sla("statem start book.yaml")
    sla("statem goto b")
    assert sla("statem cur --json")["notes"] == ["noted"]


@pytest.mark.slow
def test_it_is_installed_as_statem(tmp_path):
    argv = [Path(sys.executable).with_name("statem"), "validate", "terminal", "--strict", "--json"]
    said = json.loads(subprocess.run(argv, cwd=tmp_path, capture_output=True, check=True).stdout)
    assert (said["initial"], said["warnings"]) == ("plan", [])
