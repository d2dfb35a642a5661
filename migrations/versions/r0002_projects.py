"""Projects, the graph of commits, who accepted a run, and traces."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for column in (
        sa.Column("project", sa.Text),
        sa.Column("checkout", sa.String(32)),
        sa.Column("modified", sa.JSON),
        sa.Column("accepted_by", sa.Text),
        sa.Column("accepted_at", sa.DateTime),
        sa.Column("accepted_reason", sa.Text),
        sa.Column("undone_by", sa.Text),
        sa.Column("rests_on_undone", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("ran_lines", sa.BigInteger),
        sa.Column("stopping_lines", sa.BigInteger),
    ):
        op.add_column("runs", column)
    op.add_column("files", sa.Column("stops", sa.String(32)))
    for count in ("ran_lines", "stopping_lines"):
        op.add_column("files", sa.Column(count, sa.BigInteger, nullable=False, server_default="0"))
    op.create_index("runs_by_project", "runs", ["project", "series", "created"])
    op.create_table(
        "commits",
        sa.Column("project", sa.Text, primary_key=True),
        sa.Column("sha", sa.String(64), primary_key=True),
        sa.Column("parents", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
