"""`sla serve` resumes a run by itself after trouble that may pass."""

import errno
import io
import json
import os
from contextvars import copy_context
from types import SimpleNamespace

import anyio
import pytest
from sqlalchemy import update
from typer.testing import CliRunner

from orchestrator.api import control, run_process
from orchestrator.api.run_process import ChildExit
from orchestrator.cli import app
from orchestrator.errors import OUTAGE_MESSAGE, RunSuspended
from orchestrator.server import scheduler
from orchestrator.server.notifications import Notifier
from orchestrator.server.routes import monitor
from orchestrator.store import queue as run_queue
from orchestrator.store.lease import find_run
from orchestrator.store.schema.queue import queue
from orchestrator.store.schema.search import runs
from tests.server import test_queue
from tests.server.test_queue import add, daemon, waiting

project, database, children = test_queue.project, test_queue.database, test_queue.children
OUTAGE = ("provider", f"{OUTAGE_MESSAGE} for 12 h")
NO_KEY = ("provider", "the key was refused")


def run_until(database, *pause, outage=False):
    """Store what a run's process would: its start, and a pause if one is given."""
    with database.writing() as connection:

        def next_transaction():
            return run_queue.next_transaction(database, connection, find_run(connection, "r"))

        tx = next_transaction()
        tx.set_running("none")
        tx.add_event("running", "")
        if outage:
            next_transaction().add_event("outage", "529")
        if pause:
            next_transaction().set_stopped("paused", *pause)


def make_due(database):
    with database.writing() as connection:
        connection.execute(update(queue).values(not_before=1))


def delay(database):
    with database.reading() as connection:
        return run_queue.queue_entries(connection)[0].not_before - find_run(connection, "r").now


def status(project):
    with project.records() as records:
        return records.status("r")


def test_retries_back_off_outlive_daemons_and_notify_once(project, database, children, monkeypatch):
    monkeypatch.setattr(scheduler, "POSTPONE_SECONDS", (1000, 2000, 3000))
    add(project, "r")
    told, delays = project.folder / "told", []

    def try_once(pause, exit_status=ChildExit.POSTPONED):
        make_due(database)
        ours = daemon(project, database)  # a new one each time
        ours.tick()
        run_until(database, *pause, outage=pause == OUTAGE)
        children[-1].status = exit_status
        ours.tick(), ours.tick()
        anyio.run(Notifier(database, None, f"cat >> {told}").tell)

    for _ in range(5):
        try_once(OUTAGE)
        delays.append(round(delay(database), -3))
    assert (delays, len(children)) == ([1000, 2000, 3000, 3000, 3000], 5)
    paused = status(project)
    assert (paused.status, paused.stop_reason) == ("paused", "provider")
    assert monitor.queue(database)[0].retry_at == paused.retry_at is not None
    for words in (["status"], ["status", "r"]):
        assert (
            "try it again by itself" in CliRunner().invoke(app, [*words, "--db", project.db]).stdout
        )

    try_once(("judge", "its data is missing"))
    try_once(NO_KEY, ChildExit.PAUSED)
    assert (waiting(database), status(project).retry_at) == ([], None)
    assert [json.loads(line)["text"] for line in told.read_text().splitlines()] == [
        f"r has paused, and will be tried again: provider: {OUTAGE[1]}",
        "r has paused, and will be tried again: judge: its data is missing",
        "r has paused: provider: the key was refused",
    ]


def test_a_run_whose_database_was_gone_is_retried_even_if_it_cannot_start(
    project, database, children
):
    add(project, "r")
    ours = daemon(project, database)
    ours.tick()
    run_until(database)
    for exit_status in [ChildExit.POSTPONED, ChildExit.REFUSED, *[ChildExit.FAILED] * 3]:
        children[-1].status, children[-1].error = exit_status, exit_status.name
        ours.tick()
        now = status(project)
        assert (now.stop_reason, now.stop_detail) == ("storage", exit_status.name)
        assert now.retry_at
        make_due(database)
        ours.tick()
    assert len(children) == 6

    with database.writing() as connection:  # a trial has counted, so the back-off starts again
        connection.execute(update(runs).values(counted_trials=1))
    children[-1].status = ChildExit.POSTPONED
    ours.tick()
    assert waiting(database)[0].retries == 1


@pytest.mark.parametrize("person", ["pause", "stop", "resume"])
def test_a_person_takes_a_run_out_of_its_retries(project, database, children, person):
    add(project, "r")
    ours = daemon(project, database)
    ours.tick()
    run_until(database, "storage", "the disk is full")
    children[0].status = ChildExit.POSTPONED
    ours.tick()
    if person == "resume":  # in the foreground, and then Ctrl-C
        run_until(database, "signal", "it was sent SIGINT")
    else:
        getattr(control, person)("r", db=project.db)
    make_due(database)
    ours.tick()
    assert (len(children), waiting(database), status(project).retry_at) == (1, [], None)


@pytest.mark.parametrize(
    ("end", "exit_status"),
    [
        (OUTAGE, ChildExit.POSTPONED),
        (("storage", "full"), ChildExit.POSTPONED),
        (("judge", "no data"), ChildExit.POSTPONED),
        (RunSuspended("the database is gone"), ChildExit.POSTPONED),
        (OSError(errno.ENOSPC, "No space left on device"), ChildExit.POSTPONED),
        (NO_KEY, ChildExit.PAUSED),
        (("user", OUTAGE_MESSAGE), ChildExit.PAUSED),
        (("estimated", ""), ChildExit.PAUSED),
        (("stalled", ""), ChildExit.PAUSED),
    ],
)
def test_only_trouble_that_may_pass_is_postponed(end, exit_status, monkeypatch):
    def resume(*arguments, **options):
        if isinstance(end, Exception):
            raise end
        return SimpleNamespace(status="paused", stop_reason=end[0], stop_detail=end[1])

    line = json.dumps({"db": "", "run": "r", "parent": "daemon"})
    monkeypatch.setattr("sys.stdin", io.StringIO(line))
    monkeypatch.setattr("orchestrator.api.run.resume", resume)
    monkeypatch.setattr("structlog.configure", lambda processors: None)
    monkeypatch.setattr(run_process, "_stop_with_parent", lambda args: None)
    with open(os.devnull, "wb") as devnull:
        monkeypatch.setattr(run_process, "_reserve_stdout", devnull.fileno)
        assert copy_context().run(run_process.run_child) == exit_status
