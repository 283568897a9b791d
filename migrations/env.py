"""Alembic runs this file, on a connection and in a transaction from `store/migrate.py`."""

from alembic import context

context.configure(**context.config.attributes, transactional_ddl=True)
context.run_migrations()
