"""These fixtures spare each test's new database the time of working out the same SQL again.

The databases get the statements that they would get anyway. An `sla` process reuses nothing.
"""

from unittest.mock import patch

import pytest
from sqlalchemy import Engine, event, inspect

from orchestrator.store import migrate

real_upgrade = migrate.upgrade
_schemas = {}  # by dialect: the statements with which the migrations filled an empty database


def upgrade_by_replay(connection):
    """Act as `migrate.upgrade`, but send an empty database what it sent to the first one."""
    dialect = connection.dialect.name
    if dialect == "postgresql":  # another process may be filling it
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({migrate._MIGRATION_LOCK})")
    if inspect(connection).get_table_names():
        real_upgrade(connection)
    elif dialect in _schemas:
        for statement, parameters in _schemas[dialect]:
            connection.exec_driver_sql(statement, parameters).close()
    else:
        sent = []

        @event.listens_for(connection, "before_cursor_execute", named=True)
        def record(statement, parameters, **_):
            sent.append((statement, parameters))

        real_upgrade(connection)
        _schemas[dialect] = list(sent)


class CompiledStatements(dict):
    """A `compiled_cache` for all engines. SQLAlchemy's keys start with one engine's dialect."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


@pytest.fixture(scope="session", autouse=True)
def reused_sql():
    cache = CompiledStatements()

    @event.listens_for(Engine, "engine_connect")
    def share_cache(connection):
        connection.execution_options(compiled_cache=cache)

    with patch.object(migrate, "upgrade", upgrade_by_replay):
        yield
    event.remove(Engine, "engine_connect", share_cache)


@pytest.fixture
def real_migrations(monkeypatch):
    """Run the migrations themselves, for a test of how a database is made."""
    monkeypatch.setattr(migrate, "upgrade", real_upgrade)
