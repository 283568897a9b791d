"""Each release's templates still render as a user's own, in real runs that reach every branch."""

import json
import re
import threading
from itertools import count

import pytest
from typer.testing import CliRunner

import orchestrator
from orchestrator.cli import app
from tests.compatibility import databases
from tests.compatibility.stored import FOLDER, RELEASES
from tests.compatibility.template_coverage import TemplateCoverage
from tests.support.projects import Project, fenced, plan, solution
from tests.support.provider import Reply, ScriptedProvider

JUDGE = """
bonus = len(candidate.read("bonus.txt"))
if value == "crash":
    candidate.call("solution.py:absent")
if isinstance(value, str):
    return {"valid": False, "feedback": "not a number"}
return {"score": value + bonus, "feedback": "a fine number", "metrics": {"bonus": bonus}}
"""
RUNBOOK = """\
nodes:
  build: {in_hook: {run: "true"}, before_transfer: {run: "false"}, next: done}
  done: Report.
"""
BLOCKED_AGENT = """
submit(repr(f"text {epoch}"))
os.system("sla runbook start; sla runbook goto done")
"""


def edit(value):
    return f"FILE: solution.py\n{fenced(value)}"


# For each epoch: Worker 1's assignment and replies, and then Worker 2's.
EPOCHS = [
    [({"direction": "a"}, [edit("'text'"), edit("'crash'")])],
    [
        ({"direction": "a"}, [edit(5), edit(1000)]),
        ({"direction": "b"}, [edit(2), edit(2000)]),
    ],
    [
        ({"direction": "a"}, [edit(9), edit(2)]),
        ({"direction": "c", "port": "2.2.1"}, ["FILE: bonus.txt\n```\nx\n```", edit("'text'")]),
    ],
    [({"direction": "a"}, [edit(9), edit(9)])],
    [({"direction": "a"}, [edit(0), edit(60)])],
    [({"direction": "d"}, [edit(1), edit(1)])],
]


def is_advisor(request):
    return '{"assignments": [' in request.text


def script_of(epochs):
    """Return a script that follows `epochs`, after one plan that cannot be used."""
    plans, replies = ["No plan."], {}
    for epoch, entries in enumerate(epochs, 1):
        assignments = []
        for worker, (assignment, answers) in enumerate(entries, 1):
            proposal = f"Take step {epoch}-{worker}."
            assignments.append({"worker": worker, "proposal": proposal, **assignment})
            replies[proposal] = list(answers)
        plans.append(json.dumps({"assignments": assignments}))

    def script(request):
        if is_advisor(request):
            return plans.pop(0)
        return replies[re.search(r"Take step \S+", request.text)[0]].pop(0)

    return script


def run(project, provider, epochs, context=(), workers=(), **sections):
    status = project.run(
        advisor={"agent": "builtin"},
        workers={"agent": "rewrite", "count": 2, "trials": 2, **dict(workers)},
        provider=provider,
        budget={"tokens": "10M", "epochs": epochs},
        context={"prompts": "prompts", **dict(context)},
        **sections,
    )
    assert status.status == "finished", status


def two_files(project):
    project.judge(JUDGE, top="bound: 100")
    task = project.folder / "task/task.yaml"
    task.write_text(task.read_text().replace("editable: [solution.py]", ""))
    project.write("task/seed/bonus.txt", "")


def varied_search(project, form="full"):
    """Reach each outcome, a merge, a lost gain, a port, a stall, guidance and a person's change."""
    two_files(project)
    with ScriptedProvider(script_of(EPOCHS)) as provider:
        run(project, provider, 4, {"form": form}, search={"isolation": False, "stall_epochs": 9})
        orchestrator.steer("r", "Be bold.", db=project.db)
        project.write("mine/solution.py", solution(50))
        project.write("mine/bonus.txt", "")
        orchestrator.offer("r", project.folder / "mine", db=project.db)
        assert project.resume(f"budget.epochs={len(EPOCHS)}").status == "finished"


def compact_search(project):
    varied_search(project, "compact")


def more_directions_than_are_shown(project):
    many = [({"direction": f"idea {n}"}, [fenced(0.0)]) for n in range(31)]
    with ScriptedProvider(script_of([many, many[:1]])) as provider:
        run(project, provider, 2, workers={"count": len(many), "trials": 1})


def raw_record(project, form="full"):
    with ScriptedProvider(script_of([[({"direction": "a"}, [fenced(1)])]] * 2)) as provider:
        run(project, provider, 2, {"form": form}, {"trials": 1}, search={"evidence": "record"})


def compact_record(project):
    raw_record(project, "compact")


def invalid_seed_in_a_small_context(project):
    project.write("task/seed/solution.py", solution("'text'"))
    with ScriptedProvider(script_of([[({"direction": "a"}, [fenced(1)])]])) as provider:
        run(project, provider, 1, {"form": "full", "size": 4000}, {"trials": 1})


def noisy_scores(project):
    project.judge("return value + random.gauss(0, 0.001)", noisy=True, max_repeats=3)
    with ScriptedProvider(script_of([[({"direction": "a"}, [fenced(1)])]] * 2)) as provider:
        run(project, provider, 2, workers={"trials": 1})


def rolling_epochs(project):
    """Keep Worker 1 in its first trial while two more plans are made."""
    epochs, values, planned = count(1), count(1), threading.Event()

    def script(request):
        if not is_advisor(request):
            return Reply(fenced(next(values)), hold=planned if "try slow" in request.text else None)
        if (epoch := next(epochs)) == 3:
            planned.set()
        return plan("slow" if epoch == 1 else "other", "fast")

    with ScriptedProvider(script) as provider:
        run(project, provider, 3, workers={"trials": 1}, search={"schedule": "rolling"})


def tools_and_a_postmortem(project):
    """Give Workers every facility and a runbook that blocks them, and then review the failures."""
    top = "setup: 'true'\nchecks: ['true']\ncarry: [state.txt]"
    judge = "return dict(valid=value == 0, score=0, feedback='checked', files={'state.txt': ''})"
    project.judge(judge, top=top, build="true", submissions=1)
    project.write("task/public/notes.txt", "Notes.")
    project.write("runbook.yaml", RUNBOOK)
    workers = project.agent("agent", BLOCKED_AGENT + "print('I tried.')", count=1, trials=1)
    workers |= {"runbook": "runbook.yaml", "runbook_retries": 1, "hosts": ["unused.invalid"]}

    def sla(*words):
        result = CliRunner().invoke(app, [*words, "--db", project.db])
        assert result.exit_code == 0, (result.exception, result.output)

    sla("practices", "add", "brief", "Be brief.")
    with ScriptedProvider(lambda r: plan("a") if is_advisor(r) else '{"findings": []}') as provider:
        run(project, provider, 3, workers=workers, practices={"use": "all"})
        sla("practices", "postmortem", "r")


SCENARIOS = [
    varied_search,
    compact_search,
    more_directions_than_are_shown,
    raw_record,
    compact_record,
    invalid_seed_in_a_small_context,
    noisy_scores,
    rolling_epochs,
    tools_and_a_postmortem,
]


@pytest.mark.parametrize("release", RELEASES)
def test_every_branch_of_a_releases_templates_renders(release, project, monkeypatch):
    coverage = TemplateCoverage(monkeypatch)
    templates = {f.name: f.read_text("utf-8") for f in (FOLDER / release / "prompts").iterdir()}
    for scenario in SCENARIOS:
        folder = project.folder / scenario.__name__
        fresh = Project(folder, str(folder / "sla.db"), project.scratch)
        for name, text in templates.items():
            fresh.write(f"prompts/{name}", text)
        scenario(fresh)

    # This stored run has the same templates, and was killed in the middle of a runbook.
    databases.load(release, project.db)
    with ScriptedProvider(databases.script) as provider:
        databases.resume("runbook", project.db, provider)

    assert coverage.templates == set(templates)
    assert not coverage.missed(), "never evaluated:\n" + "\n".join(coverage.missed())


def test_coverage_names_an_attribute_that_was_never_read(project, monkeypatch):
    coverage = TemplateCoverage(monkeypatch)
    project.write("prompts/task.j2", "{{ metric }}\n{{ search.unread if minimize }}")
    raw_record(project)
    assert [part.partition(" (")[0] for part in coverage.missed()] == [
        "task.j2, line 2: .unread",
        "task.j2, line 2: search",
    ]


def test_an_attribute_that_is_gone_is_an_error(project, monkeypatch):
    TemplateCoverage(monkeypatch)
    project.write("prompts/task.j2", "{% set unused = search.gone %}")
    with pytest.raises(orchestrator.InputError, match="gone"):
        raw_record(project)
