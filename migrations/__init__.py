"""Alembic migrations of the history database, installed as dlcov.migrations."""
