"""Practices for a phase, and a postmortem's check, in trials that follow a runbook."""

import json
import re

import orchestrator
from orchestrator.api import postmortem, practices
from orchestrator.api.run import fork
from tests.support.projects import TASK
from tests.support.provider import ScriptedProvider

# It reports the practices that it met, and where.
WORKER = """
import subprocess
submit(repr(f"text {worker}"))
moves = ["sla runbook goto verify", "sla runbook goto handoff"]
said = [subprocess.run(m, shell=True, capture_output=True, text=True).stdout for m in moves]
print([[p for p in ("FIRST", "SECOND", "NEVER") if p in text] for text in (context, said[0])])
"""
PUBLIC = "echo public-$((6*7)); false"


def test_a_phase_has_its_practices_and_a_proposed_check_can_be_tried(project):
    db = project.db
    for text, phase in (("FIRST", "implement"), ("SECOND", "verify"), ("NEVER", "repair")):
        practices.add(text.lower(), text, phase=phase, db=db)
    practices.add("typo", "NEVER", phase="verfy", db=db)
    practices.add("not-ours", "NEVER", phase="ship", task="another", db=db)
    project.write("task/task.yaml", f"{TASK}checks: {json.dumps(PUBLIC)}\n")
    team = {"count": 3, "trials": 1, "runbook": "thin", "runbook_retries": 0}
    project.run(
        workers=project.agent("worker", WORKER, **team),
        practices={"use": "all"},
        budget={"epochs": 1},
    )
    assert project.column("SELECT report FROM v_trials") == ["[['FIRST'], ['SECOND']]"] * 3
    [warning] = project.column("SELECT detail FROM v_events WHERE kind = 'practice-unused'")
    assert re.fullmatch(r"typo@1 reaches nobody: .*'verfy'; did you mean .?verify.*", warning)
    assert "typo@1" not in project.column("SELECT practice FROM v_context_practices")

    check = {"gap": "procedure", "name": "no-text", "cause": "Text.", "trials": [1, 2, 3]}
    check |= {"check": "! grep text solution.py", "phase": "verify"}
    with ScriptedProvider(lambda _: json.dumps({"findings": [check]})) as provider:
        model = {"name": "m", "base_url": provider.base_url}
        [proposal] = postmortem.postmortem("r", model=model, db=db).proposals
    assert provider.requests[0].text.count("public-42") == 3
    assert proposal.phase == "verify"

    book = project.write("checked.yaml", postmortem.runbook_with(1, db=db))
    changes = [f"workers.runbook={book}", "workers.count=1", "budget.epochs=2"]
    fork("r", name="checked", overrides=changes, db=db)
    orchestrator.resume("checked", db=db)
    stopped = "SELECT run FROM v_runbook_checks WHERE NOT passed AND output LIKE '%text 1%'"
    assert set(project.column(stopped)) == {"checked"}
