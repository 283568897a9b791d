"""Another client holds SQLite's write lock."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import anyio
import pytest

import orchestrator
from orchestrator.errors import RunBusy, StorageError
from orchestrator.store import database as database_module
from orchestrator.store import lease, leased_store
from orchestrator.store.database import Database, DatabaseLocked
from orchestrator.store.lease import Owner, find_run, live_owner, take_lease
from orchestrator.store.run_store import RunStore
from tests.engine.test_resume import REWRITE, holding
from tests.support.projects import wait_until
from tests.support.provider import ScriptedProvider


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(database_module, "_LOCK_WAIT_SECONDS", 0)
    monkeypatch.setattr(database_module, "_QUIET_LOCK_SECONDS", 0)
    monkeypatch.setattr(leased_store, "LOCK_ATTEMPT_SECONDS", 0.01)


@contextmanager
def write_lock(db):
    with closing(sqlite3.connect(db, isolation_level=None, timeout=60)) as client:
        client.execute("BEGIN IMMEDIATE")
        yield client


def test_a_run_outwaits_the_lock_and_keeps_its_lease(project, monkeypatch):
    release = threading.Event()

    def owner():
        with database.reading() as connection:
            row = find_run(connection, "r")
        return lease.live_holder(row.owner, row.heartbeat - 70, row.now)

    with ThreadPoolExecutor() as pool, ScriptedProvider(holding(1, release)) as provider:
        budget = {"tokens": "1M", "trials": 2}
        running = pool.submit(project.run, workers=REWRITE, provider=provider, budget=budget)
        wait_until(lambda: provider.requests or running.done())
        with closing(Database(project.db)) as database:
            assert owner() is None  # a lease of that age has expired
            with write_lock(project.db):
                release.set()
                wait_until(owner)
                with pytest.raises(DatabaseLocked, match="another client"), database.writing(0.2):
                    pass
                assert owner()
                assert not running.done()
        status = running.result()
    assert (status.status, status.outcomes) == ("finished", {"kept": 2})
    assert status.tokens == provider.tokens_served


@pytest.mark.anyio
async def test_a_wait_leaves_the_event_loop_free_and_ends_on_an_interrupt(project, monkeypatch):
    monkeypatch.setattr(RunStore, "_SHORT_RETRY_SECONDS", 0)
    config = project.configure(workers=project.agent("w", ""), budget={"trials": 1})
    await anyio.to_thread.run_sync(lambda: orchestrator.submit(config, name="r", db=project.db))
    owner = Owner.this_process(project.folder)

    async def once_waiting(then):
        while not owner.is_waiting:
            await anyio.sleep(0.01)
        then()

    async def write_while_locked(then):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(once_waiting, then)
            await store.write(lambda tx: tx.add_event("note", ""))

    def expire_the_lease_and_unlock():
        client.execute("UPDATE runs SET heartbeat = heartbeat - 70")
        with database.reading() as connection:
            assert live_owner(find_run(connection, "r")) == owner
        client.execute("COMMIT")

    with closing(Database(project.db)) as database:
        store = RunStore(database, take_lease(database, "r", owner))
        with write_lock(project.db) as client:
            await write_while_locked(expire_the_lease_and_unlock)
        with pytest.raises(RunBusy):
            take_lease(database, "r", owner)
        assert not owner.is_waiting

        with write_lock(project.db), store, pytest.RaisesGroup(StorageError):
            await write_while_locked(store.shorten_retries)
        store.require_disk_space()  # a lock is not taken for a full disk
    assert project.column("SELECT kind FROM v_events") == ["note"]
