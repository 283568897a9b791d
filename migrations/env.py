"""Alembic's entry point. `orchestrator.store.migrate` hands it a connection in a transaction."""

from alembic import context

context.configure(**context.config.attributes, transactional_ddl=True)
context.run_migrations()
