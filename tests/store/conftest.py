"""These fixtures give the store's tests a database of each kind, and a run in it."""

from contextlib import closing

import pytest

from orchestrator.store.database import Database
from orchestrator.store.user_sql import read_only_query
from tests.store.histories import Recorder


@pytest.fixture
def database(db):
    with closing(Database(db, create=True)) as database:
        yield database


@pytest.fixture
def recorder(database):
    return Recorder(database)


@pytest.fixture
def rows(database):
    return lambda query: read_only_query(database, query).rows
