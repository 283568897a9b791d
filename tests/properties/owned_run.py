"""The base of the state machines: a run in a real database, whose owner can die."""

import uuid
from contextlib import ExitStack, closing
from pathlib import Path

import anyio
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis.stateful import RuleBasedStateMachine, run_state_machine_as_test
from sqlalchemy import update

from evaluators.files.tree import Tree
from orchestrator.errors import RunBusy
from orchestrator.store.database import Database
from orchestrator.store.lease import Owner, take_lease
from orchestrator.store.run.create import create_run
from orchestrator.store.run.history import StoredSettings
from orchestrator.store.run_store import RunStore
from orchestrator.store.schema.search import runs
from tests.store.histories import tree_of


def explore(machine, folder, *, examples, steps):
    effort = settings(
        phases=[Phase.generate],  # shrinking a whole run takes minutes
        max_examples=examples,
        stateful_step_count=steps,
        suppress_health_check=list(HealthCheck),
    )
    with closing(Database(folder / "sla.db", create=True)) as database:
        run_state_machine_as_test(lambda: machine(database), settings=effort)


class OwnedRun(RuleBasedStateMachine):
    def __init__(self, database):
        super().__init__()
        self.database, self.name, self.store = database, uuid.uuid4().hex, None
        self._stack = ExitStack()
        self.loop = self._stack.enter_context(anyio.from_thread.start_blocking_portal())

    def create(self, task):
        settings = StoredSettings("{}", task.files, Tree(), task.judge_version)
        create_run(self.database, self.name, settings, tree_of("seed"))

    def take_over(self):
        """The last owner's lease expires, after which it can write nothing."""
        with self.database.writing() as connection:
            connection.execute(update(runs).where(runs.c.name == self.name).values(heartbeat=0))
        lease = take_lease(self.database, self.name, Owner.this_process(Path("scratch")))
        if self.store:
            with pytest.raises(RunBusy):
                self.write(lambda step: step.add_event("stale", ""))
        self.store = self.loop.call(RunStore, self.database, lease)

    def read(self, look):
        return self.loop.call(self.store.read, look)

    def write(self, change):
        return self.loop.call(self.store.write, change)

    def rows(self, view, columns):
        with self.database.reading() as connection:
            query = f"SELECT {columns} FROM {view} WHERE run = '{self.name}'"
            return [tuple(row) for row in connection.exec_driver_sql(query)]

    def teardown(self):
        self.loop.call(self.loop.stop, True)
        self._stack.close()
