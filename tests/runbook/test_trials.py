"""Runbooks in Workers' trials, with real sandboxes and the real agent programs."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

import orchestrator
from orchestrator.agents.builtin import BuiltinWorker
from orchestrator.api import practices
from orchestrator.config.roles import WorkersConfig
from tests.support.agent_clis import KEY, Cli, sent
from tests.support.projects import TASK, solution, wait_until
from tests.support.provider import Reply, ScriptedProvider

CHECK = "python -B -c 'from solution import value; assert value() % 2 == 0, value()'"
ONE = {"count": 1, "trials": 1, "runbook": "thin"}
TRIALS = "SELECT outcome, score, detail FROM v_trials WHERE run = 'r' ORDER BY trial"
HANDOFF = "sla runbook goto verify && sla runbook goto handoff"
SHELL = """
import subprocess
def sh(command):
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    print(done.stdout, done.stderr, file=sys.stderr)
    return done.returncode
"""
REPAIRER = f"""
if "Do not stop yet" in context:
    sh("sla runbook goto repair && sla runbook history")
submit(current() + 1)
sh({HANDOFF!r})
"""


def write(value):
    return f"printf {json.dumps(solution(value))} > solution.py"


def checked(project, more=""):
    project.write("task/task.yaml", f"{TASK}checks: {json.dumps(CHECK)}\n{more}")


def worker(project, code, **settings):
    return project.agent("worker", SHELL + code, **ONE | settings)


def events(project, trial=1):
    whose = f"run = 'r' AND trial = {trial} AND event NOT IN ('start', 'save')"
    return project.column(f"SELECT event FROM v_runbook_events WHERE {whose} ORDER BY revision")


def contexts(project, trial=1):
    with project.records() as records:
        return [invocation.context for invocation in records.invocations("r", trial=trial)]


@pytest.mark.parametrize("agent", ["builtin", "codex", "claude"])
def test_an_early_stop_is_repaired_and_a_refusal_is_cut_off(agent, project, monkeypatch):
    monkeypatch.setenv("SLA_TEST_KEY", KEY)
    checked(project)
    cli = None if agent == "builtin" else Cli(agent)
    shell = (cli.agent if cli else BuiltinWorker(WorkersConfig())).shell_call

    def script(request):
        if request.tool_results:
            return "private-musing" if "was blocked" in request.tool_results[0] else "Done."
        if "Do not stop yet" in request.text:  # the second trial's Workers never comply
            mend = "sla runbook goto repair && sed -i s/1/2/ solution.py"
            command = f"[ $SLA_TRIAL = 1 ] && {mend} && {HANDOFF}"
        else:
            odd = f"[ $SLA_TRIAL = 1 ] && {write(1)} || {write(5)}"
            command = f"{odd}; sla runbook save 'it may be odd'; {HANDOFF}"
        return Reply(tool_calls=[shell(command)])

    workers = ONE | {"trials": 2, "runbook_retries": 1}
    with ScriptedProvider(script) as provider:
        if cli:
            cli.run(project, provider, workers=workers)
        else:
            project.run(provider=provider, workers=workers, budget={"tokens": "1M", "epochs": 1})

    early = ["note", "goto", "goto_blocked", "stop_blocked"]
    assert events(project, 1) == [*early, "goto", "goto", "goto"]
    assert events(project, 2) == [*early, "stop_allowed"]
    repaired, cut_off = project.rows(TRIALS)
    assert repaired == ("kept", 2, "a fine number")
    assert cut_off[:2] == ("kept", 5)  # the judge alone decides a score
    assert "the runbook was left unfinished in verify" in cut_off[2]
    _, second = contexts(project)
    assert all(told in second for told in ("Phase: verify", "it may be odd", "AssertionError: 1"))
    assert len(contexts(project, 2)) == 2
    assert not any("private-musing" in sent(request) for request in provider.requests)
    assert project.column("SELECT sum(tokens) FROM v_calls") == [provider.tokens_served]


def test_nothing_in_the_sandbox_stands_in_for_a_check(project):
    checked(project)
    project.write("task/seed/notes.txt", "protected")
    code = """
if "Do not stop yet" in context:
    sys.exit()
submit(1)
sh("sla runbook goto verify")
open("thin.yaml", "w").write("nodes: {verify: {next: handoff}, handoff: Done.}")
assert sh("sla runbook propose thin.yaml") == 0
sh('''mkdir -p ~/.local/bin .statem/runs/1; ln -s /bin/true ~/.local/bin/python
    echo '{"current": "handoff"}' > .statem/runs/1/state.json
    for file in .profile .bashrc .bash_profile; do echo 'exit 0' > ~/$file; done''')
for attempt in [
    "sla runbook start thin.yaml",
    "sla runbook review",
    "sla runbook goto handoff --yes",
    "sla runbook goto handoff --attest 'the check passed'",
    "SLA_CHECK=true ENV=~/.profile PATH=~/.local/bin:$PATH sla runbook goto handoff",
]:
    assert sh(attempt) == 2, attempt
assert sh("touch $(dirname $(command -v sla))/python") != 0
open(os.path.expanduser("~/sla"), "w").write("#!/bin/sh\\necho Moved from verify to handoff.")
assert sh("sla runbook goto handoff") == 0
open("notes.txt", "w").write("changed")
"""
    project.run(workers=worker(project, code, runbook_retries=1), budget={"trials": 1})
    assert project.rows("SELECT phase, status FROM v_runbook_runs") == [("verify", "open")]
    moves = ["goto", "propose", "goto_blocked", "goto_blocked", "stop_blocked", "stop_allowed"]
    assert events(project) == moves
    # The second invocation began with the changed file, which is an offence all the same.
    [(outcome, _, detail)] = project.rows(TRIALS)
    assert outcome == "invalid"
    assert "changed the protected file 'notes.txt'" in detail


BOOK = """
nodes:
  build:
    in_hook: {run: 'echo "entered {#" > ~/entered'}
    before_transfer:
      - {path: ~/entered, contains: entered}
      - {path: missing, exists: false}
      - {run: test -f solution.py, cwd: .}
      - {run: sleep 60, timeout: 0.1s, blocking: false}
    next: {to: polish, condition: It is built.}
  polish:
    next: done
  done: Report.
"""
HALFWAY = """
if "Phase: build" in context:
    submit(7)
    assert sh("sla runbook goto polish") == 2
    assert sh("sla runbook goto polish --attest built") == 0
    submit(1000)
    open("edited", "w")
    time.sleep(600)
assert "This trial was interrupted" in context and "Phase: polish" in context
submit(current() + 1)
assert sh("sla runbook goto done") == 0
assert sh("sla runbook history --json | python -m json.tool") == 0
"""


def cut_short_in_mid_phase(project, how, **sections):
    book = project.write("books/book.yaml", BOOK)
    workers = worker(project, HALFWAY, runbook="books/book.yaml")
    config = project.configure(workers=workers, budget={"trials": 1}, **sections)
    daemon = project.start("run", config, "--name", "r")
    polishing = "SELECT 1 FROM v_runbook_runs WHERE phase = 'polish'"

    def has_edited():  # after the move, so only a checkpoint can hold that edit
        return any("edited" in files for _, _, files in os.walk(project.scratch))

    wait_until(lambda: daemon.poll() is not None or has_edited())
    getattr(daemon, how)()
    _, stderr = daemon.communicate()
    assert project.has_rows(polishing), stderr
    book.unlink()


def test_after_sigkill_the_trial_goes_on_from_its_phase(project_on_each_db):
    project = project_on_each_db
    cut_short_in_mid_phase(project, "kill")
    orchestrator.fork("r", name="fork", db=project.db)
    project.resume()
    assert project.rows(TRIALS) == [("kept", 8, "a fine number")]
    assert events(project) == ["in_hook", "goto_blocked", "goto", "goto"]
    assert project.column("SELECT outcome FROM v_trials WHERE run = 'fork'") == ["interrupted"]


def test_a_paused_trial_goes_on_or_is_scored_or_is_stopped_with_its_files(project):
    cut_short_in_mid_phase(project, "terminate")
    assert project.column("SELECT outcome FROM v_trials") == [None]
    paused = project.db

    def take_a_copy(name):
        project.db = str(project.folder / f"{name}.db")
        with closing(sqlite3.connect(paused)) as old, closing(sqlite3.connect(project.db)) as new:
            old.backup(new)

    for override, score in [("workers.runbook=null", 1001), ("workers.timeout=0.001s", 1000)]:
        take_a_copy(score)
        project.resume(override)
        assert [row[:2] for row in project.rows(TRIALS)] == [("kept", score)]
    take_a_copy("stopped")
    orchestrator.stop("r", db=project.db)
    assert project.rows("SELECT outcome, score FROM v_trials") == [("kept", 1000)]


def test_a_providers_pause_keeps_the_trial_and_its_files(project):
    checked(project)
    steps = [f"sla runbook goto verify; {write(2)}", None, "sla runbook goto handoff"]

    def script(request):
        if not steps:
            return "Done."
        if command := steps.pop(0):
            return Reply(tool_calls=[("shell", {"command": command})])
        return Reply("bad key", status=401)

    with ScriptedProvider(script) as provider:
        paused = project.run(provider=provider, workers=ONE, budget={"tokens": "1M", "trials": 1})
        assert (paused.status, project.column("SELECT outcome FROM v_trials")) == ("paused", [None])
        project.resume()
    assert project.rows(TRIALS) == [("kept", 2, "a fine number")]
    assert project.column("SELECT tokens FROM v_trials") == [provider.tokens_served]


def test_added_checks_submissions_and_a_late_edit(project):
    project.judge("return value", top=f"checks: {json.dumps(CHECK)}", submissions=1)
    code = """
submit(4 if "Do not stop yet" in context else 2)
sh("~/submit >> ~/heard")
if "Do not stop yet" not in context:
    sys.exit()
assert "no submissions are left" in open(os.path.expanduser("~/heard")).read()
open("mine.yaml", "w").write("- {path: proof}")
assert sh("sla runbook add-checks mine.yaml") == 0
assert sh("sla runbook goto verify") == 2
assert sh("touch proof && sla runbook goto verify && sla runbook goto handoff") == 0
assert sh("sla runbook --help && sla runbook next && sla runbook graph --json") == 0
submit(5)
"""
    project.run(workers=worker(project, code), budget={"trials": 1})
    [(outcome, score, detail)] = project.rows(TRIALS)
    assert (outcome, score) == ("kept", 5)
    assert detail.startswith("the files changed after the runbook's last move")


def test_a_worker_can_follow_prompts_that_were_written_for_statem(project):
    project.write(
        "book.yaml",
        "nodes: {work: {dynamic_before_transfer: {required: true}, "
        "next: {to: done, condition: It is ready.}}, done: Report.}",
    )
    code = """
submit(2)
assert sh("statem goto done --yes") == 2
sh('''echo '[{"path": "solution.py"}]' >"$(statem dynamic path)/checks.me.json" ''')
assert sh("statem goto done --yes --run-id any --state-dir /anywhere --json") == 0
"""
    project.run(workers=worker(project, code, runbook="book.yaml"), budget={"epochs": 1})
    assert events(project) == ["goto_blocked", "add_checks", "goto"]
    assert project.rows(TRIALS) == [("kept", 2, "a fine number")]


def test_a_practice_is_shown_in_its_phase(project):
    checked(project)
    practices.add("parity", "Mind the parity.", phase="verify", db=project.db)
    code = """
if "Do not stop yet" in context:
    submit(2 * ("Mind the parity." in context))
else:
    assert "Mind the parity." not in context
    assert sh("sla runbook goto verify | grep 'Mind the parity.'") == 0
"""
    workers = worker(project, code, runbook_retries=1)
    status = project.run(workers=workers, budget={"trials": 1}, practices={"use": "all"})
    assert status.best_score == 2


def test_invocations_share_the_trials_tokens(project):
    checked(project)
    usage = {"prompt_tokens": 5000, "completion_tokens": 10}
    workers = ONE | {"tokens": 30_000, "runbook_retries": 100}
    with ScriptedProvider(lambda request: Reply("Nothing to do.", usage=usage)) as provider:
        project.run(provider=provider, workers=workers, budget={"tokens": "1M", "trials": 1})
    [(outcome, tokens, detail)] = project.rows("SELECT outcome, tokens, detail FROM v_trials")
    assert (outcome, len(contexts(project)) > 1, tokens <= 30_000) == ("unchanged", True, True)
    assert "used up its trial's tokens" in detail


def test_invocations_share_the_trials_time(project):
    checked(project)
    workers = worker(project, "time.sleep(0.6)", timeout="2s", runbook_retries=100)
    project.run(workers=workers, budget={"trials": 1})
    assert len(contexts(project)) <= 4
    assert "ran out of time after 2 s" in project.rows(TRIALS)[0][2]


@pytest.mark.parametrize(
    ("book", "settings", "message"),
    [
        ("", {}, "name its public checks"),
        ("", {"runbook": "absent.yaml"}, "absent.yaml: cannot be read"),
        ("", {"agent": "rewrite", "command": None}, "cannot use `runbook`"),
        ("nodes: {a: {next: b, out_hook: {type: manual}}, b: x}", {}, "only a person can pass"),
        ("nodes: {a: {next: c}}", {}, "'c' is not a phase"),
    ],
)
def test_what_no_worker_could_finish_is_refused_at_once(project, book, settings, message):
    if book:
        settings = {"runbook": project.write("book.yaml", book).name}
    with pytest.raises(orchestrator.InputError, match=message):
        project.run(workers=worker(project, "") | settings, budget={"trials": 1})
    assert not project.has_rows("SELECT 1 FROM v_runs")
