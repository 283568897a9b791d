"""The agent under the real `harbor run`, in Docker and with no network, and a job's postmortem."""

import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from orchestrator.api import practices
from tests.harbor_agent.job import HARBOR, PRICES
from tests.runbook import in_process
from tests.support.agent_clis import KEY, MODULES, ROOT
from tests.support.outside import missing
from tests.support.provider import ScriptedProvider

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]
GOLDEN, IN_VERIFY = "Read the task twice.", "Check from a new shell."


def run_job(folder):
    if not os.environ.get("SLA_TEST_DOCKER_HOST"):
        missing("SLA_TEST_DOCKER_HOST names no Docker engine: run `make test-docker`")
    if not (HARBOR / "harbor").exists() or not MODULES.exists():
        missing("Harbor or the coding agents are not installed: run `make harbor agent-clis`")
    db = folder / ".sla" / "sla.db"
    practices.add("twice", GOLDEN, golden=True, db=db)
    practices.add("shell", IN_VERIFY, phase="verify", task="task", db=db)
    practices.add("other", "For another task.", task="other", db=db)
    unshare = ["unshare", "--net", *["--map-root-user"] * bool(os.geteuid())]
    with_loopback = ["sh", "-c", 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"', "sh"]
    job = [sys.executable, "-m", "tests.harbor_agent.job", folder]
    subprocess.run([*unshare, *with_loopback, *job], cwd=ROOT, check=True)
    seen, trials = json.loads((folder / "providers.json").read_text()), {}
    for file in folder.glob("jobs/job/*/result.json"):
        result = json.loads(file.read_text())
        name = result["config"]["agent"]["kwargs"]["variables"]["CASE"]
        assert result["exception_info"] is None, (name, result["exception_info"])
        trials[name] = SimpleNamespace(
            folder=file.parent,
            reward=result["verifier_result"]["rewards"]["reward"],
            **result["agent_result"],
            **seen[name],
        )
    assert trials.keys() == seen.keys()
    return trials


def test_a_harbor_job_in_docker(tmp_path):
    """It is one test, so that the job runs once however the tests are shared out."""
    trials = run_job(tmp_path)
    for worker in ("builtin", "codex", "claude"):
        check_it_was_sent_back_and_finished(trials[worker])
    for name in trials.keys() - {"dawdling"}:  # whose last call may be cut off
        check_the_ledger(trials[name])

    builtin, others = trials["builtin"].requests, "".join(trials["codex"].requests)
    assert GOLDEN in builtin[0]
    assert [IN_VERIFY in text for text in builtin[:3]] == [False, False, True]
    assert "For another task." not in "".join(builtin)
    assert GOLDEN not in others

    spending = trials["spending"]
    assert spending.metadata["ended"] == "budget"
    assert 1000 < spending.tokens <= 8000

    assert trials["dawdling"].metadata["ended"] == "deadline"  # and not at Harbor's own timeout
    assert trials["dawdling"].reward == 0

    quitting = trials["quitting"]
    assert (quitting.metadata["ended"], quitting.metadata["resumes"]) == ("resumes", 1)
    assert quitting.reward == 0
    check_a_postmortem(tmp_path, quitting.folder)


def check_it_was_sent_back_and_finished(trial):
    assert trial.reward == 1
    assert trial.metadata == {"phase": "handoff", "ended": "finished", "resumes": 1} | {
        "estimated": False
    }
    first, second = [], []
    for text in trial.requests:
        (second if "An earlier agent stopped" in text else first).append(text)
    assert "status 2" in first[-1]
    assert "the mode is normal" in first[-1]
    assert "STATEM_RUN_ID=step-1" in first[-1]  # from `env`, which would show the key too
    assert KEY not in first[-1]
    assert "sla.db" not in first[-1]
    assert "the sum is 1 + ... + 100" in second[0]
    assert "Phase: verify" in second[0]
    assert "status 2" not in second[0]


def check_the_ledger(trial):
    lines = map(json.loads, (trial.folder / "sla" / "calls.jsonl").read_text().splitlines())
    calls = {line["call"]: line for line in lines}.values()
    reported = trial.n_input_tokens + trial.n_output_tokens
    assert reported == sum(call["tokens"] for call in calls)
    assert reported == trial.tokens > 0
    cost = trial.n_input_tokens * PRICES["input"] + trial.n_output_tokens * PRICES["output"]
    assert trial.cost_usd == pytest.approx(cost / 1e6)


def check_a_postmortem(folder, failed):
    job = failed.parent
    lesson = {"gap": "lesson", "name": "recount", "cause": "A wrong sum.", "practice": "Recount."}
    check = {"gap": "procedure", "name": "made", "cause": "No file.", "check": "test -s sum.txt"}
    findings = [
        lesson | {"trials": [1, 2, 3], "phase": "verify"},
        check | {"trials": [1, 2, 4]},
        lesson | {"trials": [1, 3, 4]},  # 3 and 4 are on one task
    ]
    with ScriptedProvider(lambda request: json.dumps({"findings": findings})) as provider:
        env = {"VLLM_BASE_URL": provider.base_url}
        command = "practices", "job-postmortem", str(job), "--model", "vllm/scripted"
        assert "and the job has 1" in in_process.sla(*command, cwd=folder, env=env)
        for name in ("a", "b"):
            copy = shutil.copytree(failed, job / name) / "result.json"
            copy.write_text(json.dumps(json.loads(copy.read_text()) | {"task_name": name}))
        said = in_process.sla(*command, cwd=folder, env=env)
    [request] = provider.requests
    assert "test $(cat sum.txt) = 5050" in request.text
    assert "HIDDEN-VERIFIER-OUTPUT" in (failed / "verifier" / "test-stdout.txt").read_text()
    assert "HIDDEN-VERIFIER-OUTPUT" not in request.text
    assert "finding 3: 3 independent failures are needed, and it cites 2" in said
    assert str(provider.tokens_served) in said.replace(",", "").split()

    db, proposed = folder / ".sla" / "sla.db", job / "sla" / "postmortem-1"
    assert "recount" not in {each.name for each in practices.practices(db=db)}
    [added] = practices.import_file(proposed / "practices.yaml", db=db)
    assert (added.text, added.phase, added.task) == ("Recount.", "verify", None)
    assert "test -s sum.txt" in (proposed / "checks.yaml").read_text()
