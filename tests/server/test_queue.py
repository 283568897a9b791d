"""Tests the queue and the scheduler's rules, without starting any run."""

import os
import signal
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from types import SimpleNamespace

import anyio
import pytest
from sqlalchemy import update

from evaluators.machine.slots import Slots, shared_slots, slot
from evaluators.settings import InputError
from orchestrator.api import control
from orchestrator.api.run import resubmit, run_spec_of, submit
from orchestrator.api.run_process import ChildExit, RunProcess
from orchestrator.config.load import load_run_spec
from orchestrator.errors import RunBusy
from orchestrator.server import scheduler
from orchestrator.server.capacity import Capacity, ResourceRequest
from orchestrator.server.notifications import Notifier
from orchestrator.store import queue as run_queue
from orchestrator.store.database import Database
from orchestrator.store.lease import LEASE_SECONDS, Owner, take_lease
from orchestrator.store.schema.queue import queue
from orchestrator.store.schema.search import runs
from tests.support.projects import Project

DISTANT = Owner("elsewhere", 1, "another boot", "1", "/nowhere")


@pytest.fixture
def project(project_on_each_db):
    return project_on_each_db


@pytest.fixture
def database(project):
    with closing(Database(project.db, create=True)) as database:
        yield database


@pytest.fixture
def children(monkeypatch):
    """Replace the run processes with fakes, whose exits a test decides."""
    started = []

    class FakeProcess(RunProcess):
        status, error = None, "it fell over"

        def __init__(self, args, gpus):
            self.args, self.gpus, self.signals = args, gpus, set()
            started.append(self)

        def send_signal(self, sent):
            self.signals.add(sent)

        def close(self):
            pass

    monkeypatch.setattr(scheduler, "RunProcess", FakeProcess)
    monkeypatch.setattr(scheduler, "RETRY_SECONDS", (0, 0))
    return started


def add(project, name, **workers):
    config = project.configure(workers=project.agent("w", "", **workers), budget={"trials": 1})
    submit(config, name=name, db=project.db)


def daemon(project, database, runs=4, gpus=None):
    return scheduler.QueueScheduler(database, Capacity(runs, gpus), {}, project.folder)


def waiting(database):
    with database.reading() as connection:
        return run_queue.queue_entries(connection)


def age(database, table):
    with database.writing() as connection:
        connection.execute(update(table).values(heartbeat=table.c.heartbeat - LEASE_SECONDS - 1))


def test_a_distant_daemon_keeps_a_run_until_its_claim_and_its_lease_expire(
    project, database, children
):
    add(project, "r")
    theirs = run_queue.claim(database, "r", DISTANT)
    take_lease(database, "r", DISTANT)
    ours = daemon(project, database)
    assert run_queue.claim(database, "r", replace(DISTANT, pid=2)) is None
    age(database, queue)
    ours.tick()
    assert not children
    age(database, runs)
    ours.tick()
    assert list(ours.children) == ["r"]

    run_queue.dequeue(database, theirs, DISTANT, "a late word from one that was only asleep")
    assert waiting(database)[0].daemon.pid == os.getpid()
    assert project.column("SELECT status FROM v_runs") == ["queued"]


def test_nothing_is_taken_over_just_after_an_outage(project, database, children, monkeypatch):
    add(project, "r")
    clock = SimpleNamespace(time=lambda: now, monotonic=lambda: now)
    monkeypatch.setattr(scheduler, "time", clock)
    now = 1000
    ours = daemon(project, database)
    now += 60
    ours.tick()
    assert not children
    now += 11
    ours.tick()
    assert children


def test_a_pause_takes_a_run_out_of_the_queue_until_it_is_resumed(project, database, children):
    for name in ("started", "waiting"):
        add(project, name)
    ours = daemon(project, database, runs=1)
    ours.tick()
    for name in ("started", "waiting"):
        control.pause(name, db=project.db)
    ours.tick()
    assert (waiting(database), children[0].signals) == ([], {signal.SIGINT})

    resubmit("started", db=project.db)  # before its process has ended
    children[0].status = ChildExit.PAUSED
    ours.tick(), ours.tick()
    assert [child.args.run for child in children] == ["started", "started"]

    children[1].status = ChildExit.FAILED
    ours.is_draining = True
    ours.tick()
    with suppress(InputError):  # it is paused already, but must not start again
        control.pause("started", db=project.db)
    assert waiting(database) == []


def test_a_run_that_keeps_failing_is_paused_and_told_of_once(project, database, children):
    add(project, "r")
    ours = daemon(project, database)
    while waiting(database):
        ours.tick()
        children[-1].status = ChildExit.FAILED
    assert len(children) == 3
    cause = "it failed 3 times in a row. The last: it fell over"
    assert project.rows("SELECT status, stop_detail FROM v_runs") == [("paused", cause)]

    told = project.folder / "told"

    async def three_daemons_tell():
        async with anyio.create_task_group() as tasks:
            for command in (None, f"cat >> {told}", f"cat >> {told}"):
                tasks.start_soon(Notifier(database, None, command).tell)

    anyio.run(three_daemons_tell)
    anyio.run(three_daemons_tell)
    (message,) = told.read_text().splitlines()
    assert cause in message


def test_runs_start_in_order_on_gpus_of_their_own(project, database, children):
    for name, count, gpus in [("a", 2, 1), ("b", 1, 2), ("c", 1, 0), ("d", 1, 0)]:
        add(project, name, count=count, gpus=gpus)
    ours = daemon(project, database, runs=2, gpus=["x", "y", "z"])

    def shares():
        ours.tick(), ours.tick()
        return {run: child.process.gpus for run, child in ours.children.items()}

    assert shares() == {"a": ["x", "y"]}
    children[0].status = ChildExit.FINISHED
    assert shares() == {"b": ["x", "y"], "c": []}


def test_a_run_with_exclusive_evaluations_has_the_daemon_to_itself():
    capacity = Capacity(4, None)
    usual, alone = (capacity.allocate(ResourceRequest(alone=alone), []) for alone in (False, True))
    assert capacity.allocate(ResourceRequest(), [usual])
    assert not capacity.allocate(ResourceRequest(alone=True), [usual])
    assert not capacity.allocate(ResourceRequest(), [alone])


def test_what_is_not_sent_to_a_cluster_needs_the_daemons_hardware(tmp_path):
    project = Project(tmp_path, None, None)
    project.judge("return value", gpus=2, exclusive=True)

    def need(**send):
        workers = project.agent("w", "", count=3, gpus=1)
        cluster = {"address": "tcp://127.0.0.1:1", **send}
        config = project.configure(workers=workers, budget={"trials": 1}, cluster=cluster)
        return ResourceRequest.of(load_run_spec(config, ()))

    assert need() == ResourceRequest()
    assert need(send="trials") == ResourceRequest(2, 2, alone=True)
    assert need(send="evaluations") == ResourceRequest(1, 3)


def test_resuming_through_the_queue(project, database, children, monkeypatch):
    add(project, "r")
    monkeypatch.chdir(project.folder)
    resubmit("r", db=project.db, overrides=["workers.read=[task/seed]"])
    assert run_spec_of(database, "r").config.workers.read == [f"{project.folder}/task/seed"]

    take_lease(database, "r", DISTANT)
    with database.writing() as connection:
        connection.execute(update(runs).values(status="running"))
    with pytest.raises(RunBusy, match="elsewhere"):
        resubmit("r", db=project.db)


def test_a_resumed_run_is_queued_until_it_starts_or_is_called_off(project, database):
    def status():
        with project.records() as records:
            return records.status("r").status

    add(project, "r")
    control.pause("r", db=project.db)
    assert status() == "paused"
    resubmit("r", db=project.db)
    assert status() == "queued"
    with suppress(InputError):
        control.pause("r", db=project.db)
    assert status() == "paused"


def test_a_run_is_stored_and_queued_together(project, database):
    with database.writing() as connection:
        queue.drop(connection)
    with pytest.raises(Exception, match="queue"):
        add(project, "r")
    assert project.rows("SELECT run FROM v_runs") == []


@pytest.mark.anyio
async def test_a_freed_slot_goes_to_the_process_that_waited(tmp_path):
    order = []

    async def take(name, times):
        shared_slots.set({"workers": Slots(tmp_path, "workers", 1)})  # as another process has
        for _ in range(times):
            async with slot("workers"):
                order.append(name)
                await anyio.wait_all_tasks_blocked()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(take, "eager", 3)
        tasks.start_soon(take, "patient", 1)
    assert order == ["eager", "patient", "eager", "eager"]

    with ExitStack() as holder, anyio.fail_after(60):
        await Slots(tmp_path, "workers", 1).take(holder, lambda: True)
        await Slots(tmp_path, "workers", 1).take(holder, iter([True, True, False]).__next__)
