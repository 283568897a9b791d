"""These helpers make a user's folder, with a tiny task whose score is what a candidate returns."""

import json
import os
import subprocess
import sys
import textwrap
import time
from contextlib import closing

import pytest

import orchestrator
from tests.support.forks import ForkServer

TASK = """\
name: number
description: Make value() in solution.py return a larger number.
metric: value
direction: maximize
editable: [solution.py]
evaluator: {python: private/judge.py, timeout: 60s}
"""

JUDGE = """\
def evaluate(candidate):
    value = candidate.call("solution.py:value")
    if not isinstance(value, (int, float)):
        return {"valid": False, "feedback": "not a number"}
    return {"score": value, "feedback": "a fine number"}
"""

# Opens every `command` agent of the tests.
AGENT = """\
import json, os, sys, time
context = sys.stdin.read()
epoch, worker, trial = (int(os.environ.get(f"SLA_{k}", 0)) for k in ("EPOCH", "WORKER", "TRIAL"))
def submit(expression):
    with open("solution.py", "w") as file:
        file.write(f"def value():\\n    return {expression}\\n")
def current():
    scope = {}
    exec(open("solution.py").read(), scope)
    return scope["value"]()
def plan(*directions):
    entries = [{"worker": w, "direction": d, "proposal": f"try {d}"}
               for w, d in enumerate(directions, 1) if d]
    print(json.dumps({"assignments": entries}))
"""

# For tests whose budgets are cut to the size of a prompt: `search` without what lengthens one.
SHORT_PROMPTS = {"tune": 0, "reports": 0, "diffs": False, "early_finish": False}


def solution(expression):
    """Return the source of a solution whose value is `expression`."""
    return f"def value():\n    return {expression}\n"


def fenced(expression):
    """Return a `rewrite` Worker's reply with that solution."""
    return f"```python\n{solution(expression)}```"


def plan(*directions):
    """Return an Advisor's reply with one direction for each Worker; an empty one rests it."""
    entries = [
        {"worker": worker, "direction": direction, "proposal": f"try {direction}"}
        for worker, direction in enumerate(directions, 1)
        if direction
    ]
    return json.dumps({"assignments": entries})


def is_advisor(request):
    return "You are the Advisor" in request.text


def wait_until(condition, seconds=90):
    """Poll `condition`, and less often if it takes long, so that it leaves the cores to the run."""
    asked = time.monotonic()
    deadline = asked + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(min(0.05 + 5 * (time.monotonic() - asked), 0.25))
        asked = time.monotonic()
    return result


class Project:
    """A user's folder and database, with shortcuts to configure, run and query a run named `r`."""

    def __init__(self, folder, db, scratch, fork_server=None):
        self.folder, self.db, self.scratch = folder, db, scratch
        self.fork_server = fork_server
        self.processes = []
        self.is_noisy = False
        self.write("task/task.yaml", TASK)
        self.write("task/private/judge.py", JUDGE)
        self.write("task/seed/solution.py", solution(0))

    def write(self, path, text):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def judge(self, code, top="", **settings):
        """Write a judge whose body has `value`, and further settings for the task and evaluator.

        `top` is YAML for the top level of task.yaml, and `settings` are the evaluator's.
        """
        self.is_noisy = settings.get("noisy", False)
        opening = JUDGE[: JUDGE.index("    if not")]
        body = textwrap.indent(textwrap.dedent(code), "    ")
        self.write("task/private/judge.py", f"import random\n{opening}{body}\n")
        task = TASK[: TASK.index("evaluator")]
        self.write("task/task.yaml", f"{task}{top}\nevaluator: {json.dumps(settings)}\n")

    def agent(self, name, code, **settings):
        """Write a script that starts with `AGENT`, and return a role's settings to run it."""
        script = self.write(f"{name}.py", AGENT + textwrap.dedent(code))
        return {"agent": "command", "command": ["python3", str(script)], **settings}

    def configure(self, *, workers, advisor=None, provider=None, **sections):
        """Write run.yaml, and return its path."""
        config = {"task": "task", "advisor": advisor or {"agent": "none"}, "workers": workers}
        if self.is_noisy:  # it takes seconds, so only the tests of verification ask for it
            config["verify"] = {"auto": False}
        if provider:
            config["model"] = {"api": "openai-chat", "name": "m", "base_url": provider.base_url}
            config["model"] |= sections.pop("model", {})
        return self.write("run.yaml", json.dumps(config | sections, indent=1))

    def run(self, **sections):
        return orchestrator.run(self.configure(**sections), name="r", db=self.db)

    def resume(self, *overrides):
        return orchestrator.resume("r", db=self.db, overrides=overrides)

    def records(self):
        return orchestrator.Records(self.db)

    def rows(self, query):
        with self.records() as records:
            return records.sql(query).rows

    def column(self, query):
        return [row[0] for row in self.rows(query)]

    def has_rows(self, query):
        """Return whether a query gives any row. It can be polled before the database exists."""
        try:
            return bool(self.rows(query))
        except orchestrator.InputError:
            return False

    def start(self, *arguments, **options):
        """Start the `sla` command in the background."""
        words = list(map(str, arguments))
        env = {**os.environ, "SLA_DB": self.db, "SLA_SCRATCH": str(self.scratch)}
        if self.fork_server and self.fork_server.can_start(env, options):
            process = self.fork_server.start(words, self.folder, env, **options)
        else:
            process = subprocess.Popen(
                [sys.executable, "-m", "orchestrator", *words],
                cwd=self.folder,
                env=env,
                stdin=subprocess.DEVNULL,
                **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options},
            )
        self.processes.append(process)
        return process

    def sla(self, *arguments, status=0):
        """Run the `sla` command to its end, and assert its exit status."""
        process = self.start(*arguments)
        stdout, stderr = process.communicate()
        assert process.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def close(self):
        for process in self.processes:
            if process.poll() is None:
                process.kill()
                process.communicate()


@pytest.fixture(scope="session")
def fork_server():
    with closing(ForkServer()) as server:
        yield server


def _project(folder, db, scratch, monkeypatch, fork_server):
    monkeypatch.setenv("SLA_SCRATCH", str(scratch))
    project = Project(folder, db, scratch, fork_server)
    yield project
    project.close()


@pytest.fixture
def project(tmp_path, scratch, monkeypatch, fork_server):
    """Yield a project on SQLite."""
    yield from _project(tmp_path, str(tmp_path / "sla.db"), scratch, monkeypatch, fork_server)


@pytest.fixture
def project_on_each_db(tmp_path, db, scratch, monkeypatch, fork_server):
    yield from _project(tmp_path, db, scratch, monkeypatch, fork_server)
