"""Writes a database with a run of each kind, none of them finished, and reads it as a user would.

Every Worker adds 1 to the value that it is given.
"""

import hashlib
import json
import re
import tempfile
import threading
from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import orchestrator
from tests.compatibility.stored import FOLDER
from tests.formats.folders import openevolve, program
from tests.store.dumps.write import connected, database_kind, load_dump, views_of
from tests.support.projects import Project, fenced, is_advisor, plan, solution, wait_until
from tests.support.provider import Reply, ScriptedProvider

_RUNBOOK = """\
nodes:
  build:
    before_transfer: {run: grep -q 1 solution.py}
    next: polish
  polish: {next: done}
  done: Report.
"""
EVALUATOR = "def evaluate(path): return {'combined_score': load(path).value()}"
_LONGEST_TEXT = 200


def script(request):
    if is_advisor(request):
        return plan("left", "right")
    if "sla runbook" in request.text:
        return "Done." if request.tool_results else _next_phase(request)
    value = max(map(int, re.findall(r"return (\d+)", request.text))) + 1
    return f"```python\n{program(value)}```" if "EVOLVE-BLOCK" in request.text else fenced(value)


def _next_phase(request):
    if "Phase: polish" in request.text:  # gives 2 only with the files of the first phase
        command = "sed -i s/1/2/ solution.py && sla runbook goto done"
    else:
        write = f"printf {json.dumps(solution(1))} > solution.py"
        command = f"{write} && sla runbook save 'it is built' && sla runbook goto polish"
    return Reply(tool_calls=[("shell", {"command": command})])


class _Interruptions:
    """Follow `script`, but leave the call with a given number unanswered."""

    def __init__(self):
        self.stop_at(None)

    def stop_at(self, call):
        self.calls, self.last, self.reached = 0, call, threading.Event()

    def __call__(self, request):
        self.calls += 1
        if self.calls != self.last:
            return script(request)
        self.reached.set()
        return Reply("never sent", hold=threading.Event())


def write_runs(release, folder, db, dump):
    """Return the SQL dump, with nothing in it that names this machine."""
    project, calls = Project(folder, db, folder / "scratch"), _Interruptions()
    one = {"agent": "rewrite", "count": 1, "trials": 3}

    def interrupted(name, how, call, workers=one, trials=3, **sections):
        calls.stop_at(call)
        budget = {"tokens": "1M", "trials": trials}
        config = project.configure(workers=workers, provider=provider, budget=budget, **sections)
        process = project.start("run", config, "--name", name)
        wait_until(lambda: calls.reached.is_set() or process.poll() is not None)
        getattr(process, how)()
        output = process.communicate()
        assert calls.reached.is_set(), output

    with ScriptedProvider(calls) as provider, closing(project):
        project.judge("return {'score': value, 'files': {'value.txt': str(value)}}")
        two = {"agent": "rewrite", "count": 2, "trials": 1}
        interrupted("parent", "terminate", 7, two, trials=6, advisor={"agent": "builtin"})
        project.sla("fork", "parent", "--name", "fork", "--at-epoch", 1)
        project.sla("steer", "parent", "Keep it simple.")
        interrupted("killed", "kill", 2)

        project.write("runbook.yaml", _RUNBOOK)
        for template in (FOLDER / release / "prompts").iterdir():
            project.write(f"prompts/{template.name}", template.read_text(encoding="utf-8"))
        workers = {"agent": "builtin", "count": 1, "trials": 1, "runbook": "runbook.yaml"}
        interrupted("runbook", "kill", 2, workers, trials=1, context={"prompts": "prompts"})

        openevolve(folder / "imported", EVALUATOR, seed=program(0))
        interrupted("imported", "terminate", 2, task="imported")

        project.judge("return value + random.Random(candidate.seed).gauss(0, 0.001)", noisy=True)
        interrupted("noisy", "terminate", 3)

    _forget_the_machine(db)
    text = dump(db).replace(str(folder), "/project")
    return text.replace(provider.base_url, "http://provider.invalid/v1")


def _forget_the_machine(db):
    """Give the killed runs an owner on another machine, whose lease has run out."""
    with connected(db) as connection:
        connection.execute("UPDATE measurements SET node = 'node'")
        owned = connection.execute("SELECT id, owner FROM runs WHERE owner IS NOT NULL").fetchall()
        for id, owner in owned:
            elsewhere = json.dumps(json.loads(owner) | {"host": "node", "machine": "node"})
            connection.execute(
                f"UPDATE runs SET owner = '{elsewhere}', heartbeat = 1 WHERE id = {id}"
            )
        connection.commit()


def load(release, db):
    load_dump(FOLDER / release / f"{database_kind(db)}.sql", db)


def read_views(db, columns=None):
    """Read the given columns of the given views, or else all of each."""
    with connected(db) as connection:
        found = {}
        for view in columns or sorted(views_of(connection, db)):
            names = ", ".join(f'"{name}"' for name in columns[view]) if columns else "*"
            cursor = connection.execute(f"SELECT {names} FROM {view}")
            rows = sorted(_plain(cursor.fetchall()), key=json.dumps)
            found[view] = {"columns": [column[0] for column in cursor.description], "rows": rows}
        return found


def read_runs(db):
    """Read all that the Python API shows of each run."""
    with orchestrator.Records(db) as records:
        return {run: _plain(_read_run(records, run)) for run in records.runs()}


def _read_run(records, run):
    def numbers(column, view):
        query = f"SELECT DISTINCT {column} FROM {view} WHERE run = '{run}' ORDER BY 1"
        return [number for (number,) in records.sql(query).rows]

    def contexts(**which):
        return dict(enumerate(map(asdict, records.invocations(run, **which))))

    def candidate(number):
        with tempfile.TemporaryDirectory() as folder:
            records.export(run, folder, number)
            files = [file for file in sorted(Path(folder).rglob("*")) if file.is_file()]
            exported = {file.relative_to(folder): file.read_text("utf-8") for file in files}
        return {
            "details": asdict(records.candidate(run, number)),
            "files": {name: data.decode() for name, data in records.files(run, number).items()},
            "outputs": {name: data.decode() for name, data in records.outputs(run, number).items()},
            "exported": exported,
            "diff": records.diff(run, "seed", number),
        }

    advised = numbers("epoch", "(SELECT * FROM v_contexts WHERE role = 'advisor') AS advised")
    return {
        "status": asdict(records.status(run)),
        "lineage": [step.candidate for step in records.lineage(run)],
        "guidance": [asdict(each) for each in records.guidance(run)],
        "candidates": {n: candidate(n) for n in numbers("candidate", "v_candidates")},
        "trials": {n: contexts(trial=n) for n in numbers("trial", "v_trials")},
        "plans": {n: contexts(epoch=n) for n in advised},
    }


def _plain(value):
    """Convert to JSON's types, with a digest in the place of long text."""
    match value:
        case dict():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case datetime():
            return (value.astimezone(UTC) if value.tzinfo else value).isoformat()
        case str() if len(value) > _LONGEST_TEXT:
            return f"sha256:{hashlib.sha256(value.encode()).hexdigest()[:16]}"
        case None | bool() | int() | float() | str():
            return value
    return str(value)


def resume(run, db, provider):
    return orchestrator.resume(run, db=db, overrides=[f"model.base_url={provider.base_url}"])
