"""Runs, with their files, findings and per-pass figures, over a store of values by content."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_TOTALS = (
    "code_bytes",
    "located_bytes",
    "line_zero_bytes",
    "unmapped_bytes",
    "lines",
    "variable_scope_bytes",
    "variable_covered_bytes",
    "variable_entry_value_bytes",
)
_REASONS = ("compiler_generated", "dropped", "unknown", "merged", "unexplained")


def _counts(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.BigInteger, nullable=False) for name in names]


def _run_key() -> sa.Column[int]:
    run = sa.ForeignKey("runs.id", ondelete="CASCADE")
    return sa.Column("run_id", sa.Integer, run, primary_key=True)


def upgrade() -> None:
    op.create_table(
        "blobs",
        sa.Column("digest", sa.String(32), primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("uuid", sa.String(36), nullable=False, unique=True),
        sa.Column("created", sa.DateTime, nullable=False),
        sa.Column("series", sa.Text, nullable=False),
        sa.Column("scope", sa.Text, nullable=False),
        sa.Column("commit_sha", sa.String(64)),
        sa.Column("branch", sa.Text),
        sa.Column("subject", sa.Text),
        sa.Column("dirty", sa.Boolean, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("baseline_id", sa.Integer),
        sa.Column("definitions", sa.Integer, nullable=False),
        *_counts(*_TOTALS),
        sa.Column("reference_lines", sa.BigInteger),
        sa.Column("kept_lines", sa.BigInteger),
        sa.Column("ledgers", sa.Integer, nullable=False),
        sa.Column("compilers", sa.String(32), nullable=False),
        sa.Column("manifest", sa.String(32), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("runs_by_commit", "runs", ["series", "commit_sha"])
    op.create_index("runs_by_time", "runs", ["series", "created"])
    op.create_index("runs_by_creation", "runs", ["created"])
    op.create_index("runs_by_status", "runs", ["series", "status"])
    op.create_table(
        "run_file_groups",
        _run_key(),
        sa.Column("file_group", sa.String(32), primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "files",
        sa.Column("file_group", sa.String(32), primary_key=True),
        sa.Column("path", sa.Text, primary_key=True),
        *_counts(*_TOTALS, "reference_lines", "kept_lines"),
        sa.Column("text", sa.String(32)),
        sa.Column("reference", sa.String(32)),
        sqlite_with_rowid=False,
    )
    op.create_index("runs_by_file_group", "run_file_groups", ["file_group"])
    op.create_index("files_by_path", "files", ["path"])
    op.execute(
        "CREATE VIEW run_files AS SELECT run_file_groups.run_id, files.*"
        " FROM run_file_groups JOIN files ON files.file_group = run_file_groups.file_group"
    )
    op.create_table(
        "findings",
        _run_key(),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("finding_id", sa.Text, nullable=False),
        sa.Column("rule", sa.String(32), nullable=False),
        sa.Column("fails", sa.Boolean, nullable=False),
        sa.Column("file", sa.Text),
        sa.Column("function", sa.Text),
        sa.Column("pass_name", sa.Text),
        sa.Column("amount", sa.BigInteger, nullable=False),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("finding", sa.String(32), nullable=False),
    )
    op.create_table(
        "pass_figures",
        sa.Column("pass_name", sa.Text, primary_key=True),
        _run_key(),
        *_counts("position", "lines_lost", "suspect_drops"),
        *_counts(*(f"{reason}_bytes" for reason in _REASONS)),
        sqlite_with_rowid=False,
    )
    op.create_index("passes_by_run", "pass_figures", ["run_id"])
    op.create_table(
        "sources",
        sa.Column("text", sa.String(32), primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "cache",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("series", sa.Text, nullable=False),
        sa.Column("run_id", sa.Integer, nullable=False),
        sa.Column("entry", sa.LargeBinary, nullable=False),
    )
