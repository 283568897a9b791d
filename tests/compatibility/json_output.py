"""Runs every command that has `--json`, and describes the fields that it prints."""

import json
import re
import shlex
import shutil
from contextlib import chdir
from itertools import count

from typer.main import get_command
from typer.testing import CliRunner

from orchestrator.cli import app
from tests.compatibility.comparison import group
from tests.support.projects import JUDGE, fenced, is_advisor, plan, solution
from tests.support.provider import Reply, ScriptedProvider

# Each line builds on those before it. Stored descriptions use the lines as keys, so never edit one.
COMMANDS = """\
init made
tasks
check task
doctor run.yaml
practices add brief "Be brief."
practices revise brief "Be very brief."
practices import practices.yaml
practices list
practices show brief
run run.yaml --name r
status
status r
lineage r
show r
show r --trial 1
show r --epoch 1
diff r
sql "SELECT run, status FROM v_runs"
export r exported
backup backup.db
report r -o report.html
fork r --name f --at-epoch 3 --set practices.without=brief
practices refresh f
steer f "Be bold."
steer f
steer f --withdraw 1
steer f --set budget.epochs=4
resume f
compare r f
practices review
practices postmortem r
practices proposals
practices proposals 1
practices accept 1
practices reject 2
practices retire brief --reason "It did not help."
approve r 5
disqualify r 5 --reason "It cheats."
rescore r --task mended
steer r --candidate offered
reconcile r --estimated 10
submit run.yaml --name queued
pause queued
stop queued
experiment experiment.yaml
demo --name demo --set task=task --set model=MODEL --set budget.trials=1 --set workers.count=1
runbook validate runbook.yaml
runbook start runbook.yaml
runbook cur
runbook next
runbook graph
runbook add-checks checks.yaml
runbook save "A note."
runbook propose proposed.yaml --reason "It is shorter."
runbook goto done
runbook history
statebench sample integer-code--periodic
statebench run sweep.yaml --name sweep
statebench resume sweep
statebench report sweep
statebench study study.yaml -o study
verify f
summary f
schema task
""".splitlines()
# A study that has ended, so that describing it trains nothing.
_STUDY = {"seeds": 0, "architectures": "hybrid", "tiers": "periodic", "test_assignments": 8}
_TRAINED = {"seed": 0, "tier": "periodic", "architecture": "hybrid", "device": "cpu"}
_TRAINED |= {"parameters": 1, "loss": 1, "cpu_seconds": 1}
_TRAINED["scores"] = [
    {"form": form, "assignments": 8, "whole_state": 0, "per_variable": 0}
    for form in ("integer-code", "spreadsheet-cells")
]
_FILES = {
    "study.yaml": json.dumps(_STUDY),
    "study/results.json": json.dumps({"config": _STUDY, "models": [_TRAINED]}),
    "practices.yaml": "practices: [{name: careful, text: Be careful.}]",
    "offered/solution.py": solution(50),
    "experiment.yaml": """\
name: e
config: run.yaml
set: {budget.epochs: 1}
budget: {tokens: 10M}
variants: {a: {}}
""",
    "runbook.yaml": "nodes: {build: {before_transfer: {run: 'true'}, next: done}, done: Report.}",
    "proposed.yaml": "nodes: {build: {next: done}, done: Report.}",
    "checks.yaml": "checks: [{run: 'true'}]",
}
_SWEEP = {"forms": ["integer-code"], "variables": [2], "assignments": [4, 8], "samples": 1}


def commands_with_json(command=None, path=()):
    command = command or get_command(app)
    if any("--json" in parameter.opts for parameter in command.params):
        yield " ".join(path)
    for name, child in getattr(command, "commands", {}).items():
        yield from commands_with_json(child, (*path, name))


def describe_json_output(project):
    project.judge("return {'valid': value > -1, 'score': value + 1}", top="bound: 100")
    shutil.copytree(project.folder / "task", project.folder / "mended")
    project.write("mended/private/judge.py", JUDGE)
    for name, text in _FILES.items():
        project.write(name, text)
    with ScriptedProvider(_script()) as provider, chdir(project.folder):
        workers = {"agent": "rewrite", "count": 1, "trials": 1}
        config = project.configure(
            advisor={"agent": "builtin"},
            workers=workers,
            provider=provider,
            budget={"tokens": "1M", "epochs": 5},
            practices={"use": "all"},
        )
        model = json.loads(config.read_text())["model"]
        project.write(
            "sweep.yaml", json.dumps(_SWEEP | {"model": model, "budget": {"tokens": "1M"}})
        )
        return group({line: describe_value(_output(line, model, project.db)) for line in COMMANDS})


def _script():
    """Return a script whose trials fail three times, gain, pass the task's bound, and then gain."""
    values, later = iter([-1, -2, -3, 1, 1000]), count(2)
    usages = iter([{}])  # the first plan reports none, which leaves a charge to reconcile

    def script(request):
        if "holding a postmortem" in request.text:
            trials = [int(number) for number in re.findall(r"## Trial (\d+)", request.text)]
            finding = {"gap": "lesson", "cause": "Too low.", "trials": trials}
            names = ("positive", "larger")
            found = [finding | {"name": name, "practice": f"Keep it {name}."} for name in names]
            return json.dumps({"findings": found})
        if is_advisor(request):
            return Reply(plan("climb"), usage=next(usages, None))
        return fenced(next(values, None) or next(later)) if "value()" in request.text else "1"

    return script


def _output(line, model, db):
    words = [word.replace("MODEL", json.dumps(model)) for word in shlex.split(line)]
    result = CliRunner().invoke(app, [*words, "--json"], env={"SLA_DB": db})
    assert result.stdout, f"sla {line} --json: {result.exception!r} {result.stderr}"
    return json.loads(result.stdout)


def describe_value(value):
    """Describe the keys of a JSON value. Those of a list are those of any of its items."""
    return _fields([value])


def _fields(values):
    members = {}
    objects = [value for value in values if isinstance(value, dict)]
    for key in dict.fromkeys(key for each in objects for key in each):
        members[key] = _fields([each[key] for each in objects if key in each])
    if items := [item for value in values if isinstance(value, list) for item in value]:
        members["each item"] = _fields(items)
    return group(members)
