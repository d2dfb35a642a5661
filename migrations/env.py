"""Alembic's entry point. dlcov.store.database gives it a connection, inside a transaction."""

from alembic import context

from dlcov.store.tables import VERSION_TABLE, metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
    render_as_batch=True,
)
context.run_migrations()
