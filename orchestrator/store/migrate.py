"""These functions check a database's schema and migrate it to this release's."""

import threading

from sqlalchemy import Connection, inspect

from orchestrator.errors import InputError
from orchestrator.package_data import shipped_folder

REVISION = "0005"  # the newest in migrations/versions; knowing it spares importing Alembic
VERSION_TABLE = "sla_version"
_MIGRATION_LOCK = 0x736C61
_alembic_in_use = threading.Lock()  # it keeps its context in module globals


def is_current(connection: Connection, where: str) -> bool:
    """Return whether the schema is up to date, without writing anything.

    A database that belongs to another program or to a newer release raises `InputError`.
    """
    present = set(inspect(connection).get_table_names())
    if VERSION_TABLE not in present:
        if present:
            raise InputError(
                f"{where} belongs to another program: it has a table `{min(present)}`. "
                "It was left untouched; give sla a database of its own"
            )
        return False
    found = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar() or "0"
    if not found.isdigit() or int(found) > int(REVISION):
        raise InputError(
            f"{where} was written by a newer release of sla (schema {found}; this one knows "
            f"{REVISION}). It was left untouched; upgrade sla to open it"
        )
    return found == REVISION


def upgrade(connection: Connection) -> None:
    """Run the pending migrations and recreate the views, in the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    from orchestrator.store.changes import add_changes_of_stored_runs
    from orchestrator.store.schema import create_views, drop_views

    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
    config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", str(shipped_folder("migrations")).replace("%", "%%"))
    had_changes = inspect(connection).has_table("changes")
    drop_views(connection)
    with _alembic_in_use:
        command.upgrade(config, "head")
    if not had_changes:
        add_changes_of_stored_runs(connection)
    create_views(connection)
