from contextlib import closing

from orchestrator.runbook.state import initial_state
from orchestrator.store import runbooks
from orchestrator.store.database import Database
from orchestrator.store.user_sql import read_only_query
from tests.runbook.conftest import pinned
from tests.store.histories import Recorder


def test_a_runbook_can_belong_to_a_trial(db):
    state, event = initial_state(pinned("nodes: [a]"))
    with closing(Database(db, create=True)) as database:
        with Recorder(database).step() as step:
            trial = runbooks.TrialOwner(step.run_id, 7)
            assert runbooks.of_trial(step.connection, trial) is None
            id = runbooks.create(step.connection, trial, state, event)
        with database.reading() as connection:
            assert runbooks.of_trial(connection, trial) == id
            assert runbooks.state_of(connection, id) == state
            assert runbooks.standalone_runs(connection) == []
        for view in ("v_runbook_runs", "v_runbook_events"):
            found = read_only_query(database, f"SELECT name, run, trial, phase FROM {view}")
            assert found.as_dicts() == [{"name": None, "run": "r", "trial": 7, "phase": "a"}]
