"""This package declares every table and view of a database."""

from sqlalchemy import Connection

from orchestrator.store.schema import (
    changes,
    contexts,
    experiments,
    practices,
    queue,
    runbooks,
    search,
    statebench,
    tuning,
    verifications,
    views,
)

metadata = search.runs.metadata  # complete, now that each part has been imported
_WITH_VIEWS = (changes, experiments, practices, queue, runbooks, statebench, tuning, verifications)


def views_for(dialect: str) -> dict[str, str]:
    found = views.VIEWS | {"v_lineage": views.LINEAGE[dialect]}
    for part in _WITH_VIEWS:
        found |= part.VIEWS
    now, context = views.CLOCKS[dialect], contexts.context_text(dialect)
    return {
        name: query.replace(":now", now).replace(":context", context)
        for name, query in found.items()
    }


def drop_views(connection: Connection) -> None:
    """Drop the views before a migration, since SQLite cannot alter a table under a view.

    Postgres can, so its views are kept: users' own views may depend on them.
    """
    if connection.dialect.name == "sqlite":
        for name in views_for("sqlite"):
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")


def create_views(connection: Connection) -> None:
    dialect = connection.dialect.name
    create = "CREATE VIEW" if dialect == "sqlite" else "CREATE OR REPLACE VIEW"
    for name, query in views_for(dialect).items():
        connection.exec_driver_sql(f"{create} {name} AS {query}")
