"""This module connects to Postgres, and keeps nothing in a session that a pooler may share."""

from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError

from orchestrator.errors import InputError, install_command

# Each of our reads walks an index for a few rows. Postgres would rather read and sort a whole
# run whenever its statistics predate that run.
PLANNER_SETTINGS_OFF = ("enable_seqscan", "enable_bitmapscan", "enable_sort", "jit")
_INSUFFICIENT_PRIVILEGE = "42501"
_NO_USABLE_SCHEMA = "3F000"


def postgres_engine(url: URL) -> Engine:
    # Keepalives turn a silently dropped connection into an error that can be retried.
    options = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5}
    options["tcp_user_timeout"] = 30_000
    unset = {key: value for key, value in options.items() if key not in url.query}
    try:
        engine = create_engine(url, connect_args=unset)
    except ImportError:
        advice = install_command("postgres")
        raise InputError(f"Postgres needs the `postgres` extra: {advice}") from None

    @event.listens_for(engine, "connect")
    def prepare_only_in_own_session(connection: Any, _: Any) -> None:
        # A pooler greets its clients with a process id that it has made up.
        [process] = connection.execute("SELECT pg_backend_pid()").fetchone()
        connection.commit()
        if process != connection.info.backend_pid:
            connection.prepare_threshold = None

    return engine


def transaction_settings(**more: str) -> str:
    """Return a statement that applies the planner's settings, and `more`, to one transaction."""
    settings = dict.fromkeys(PLANNER_SETTINGS_OFF, "off") | more
    calls = (f"set_config('{name}', '{value}', true)" for name, value in settings.items())
    return f"SELECT {', '.join(calls)}"


def lacks_rights(error: DBAPIError) -> bool:
    return getattr(error.orig, "sqlstate", None) in (_INSUFFICIENT_PRIVILEGE, _NO_USABLE_SCHEMA)


def refuse_without_create(connection: Connection, where: str) -> None:
    """Raise `InputError` if the role may not create tables, as by default since Postgres 15."""
    role, schema, allowed = connection.exec_driver_sql(
        "SELECT quote_ident(current_user), quote_ident(coalesce(current_schema(), 'public')), "
        "has_schema_privilege(current_schema(), 'CREATE')"
    ).one()
    if not allowed:
        raise InputError(
            f"{where}: the role {role} may not create tables in the schema {schema}, which sla "
            "must do to set up or upgrade the database. Connect as the database's owner, or have "
            f"the owner run this in it: GRANT USAGE, CREATE ON SCHEMA {schema} TO {role}"
        )
