import textwrap
from contextlib import closing

import pytest

from orchestrator.runbook.executor import LocalCheckExecutor
from orchestrator.runbook.runner import RunbookRunner
from orchestrator.runbook.state import PinnedRunbook, initial_state
from orchestrator.store import runbooks
from orchestrator.store.database import Database
from orchestrator.store.runbooks import DatabaseRunbookStore


class MemoryLedger:
    def __init__(self, state, event):
        self.state, self.events = state, [event]

    async def read(self):
        return self.state

    async def commit(self, state, event):
        if state.revision != self.state.revision + 1:
            return False
        self.state = state
        self.events += [event] if event else []
        return True


def pinned(text, **options):
    return PinnedRunbook(text=textwrap.dedent(text), source="book.yaml", **options)


@pytest.fixture
def start(tmp_path):
    def start(text, **options):
        return RunbookRunner(
            MemoryLedger(*initial_state(pinned(text, **options))), LocalCheckExecutor(tmp_path)
        )

    return start


@pytest.fixture
def stored(db, tmp_path):
    """Gives the ledger of a new run, on each kind of database."""
    with closing(Database(db, create=True)) as database:

        def stored(text):
            owner = runbooks.StandaloneOwner("one", str(tmp_path), str(tmp_path))
            with database.writing() as connection:
                id = runbooks.create(connection, owner, *initial_state(pinned(text)))
            return DatabaseRunbookStore(database, id)

        yield stored
