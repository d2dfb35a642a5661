"""The history: SQLAlchemy tables and queries, and the file form of one run."""
