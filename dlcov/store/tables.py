"""The tables, as the newest migration leaves them."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    false,
)

from dlcov.model.counts import Reason, Totals

#: The newest migration. Knowing it here spares every run the import of Alembic.
REVISION = "0002"
VERSION_TABLE = "dlcov_version"

TOTALS: tuple[str, ...] = Totals.__struct_fields__

metadata = MetaData()


def _counts(*names: str) -> list[Column[int]]:
    return [Column(name, BigInteger, nullable=False) for name in names]


def _run_key() -> Column[int]:
    return Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)


blobs = Table(
    "blobs",
    metadata,
    Column("digest", String(32), primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("uuid", String(36), nullable=False, unique=True),
    Column("created", DateTime, nullable=False),  # UTC
    Column("series", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("commit_sha", String(64)),
    Column("branch", Text),
    Column("subject", Text),
    Column("dirty", Boolean, nullable=False),
    Column("status", String(16), nullable=False),
    Column("baseline_id", Integer),
    Column("definitions", Integer, nullable=False),
    *_counts(*TOTALS),
    Column("reference_lines", BigInteger),
    Column("kept_lines", BigInteger),
    Column("ledgers", Integer, nullable=False),  # how many units were traced
    Column("compilers", String(32), nullable=False),  # a blob
    Column("manifest", String(32), nullable=False),  # a blob
    Column("project", Text),
    Column("checkout", String(32)),
    Column("modified", JSON(none_as_null=True)),
    Column("accepted_by", Text),
    Column("accepted_at", DateTime),  # UTC
    Column("accepted_reason", Text),
    Column("undone_by", Text),
    # It inherits the losses of a run whose acceptance was undone.
    Column("rests_on_undone", Boolean, nullable=False, server_default=false()),
    Column("ran_lines", BigInteger),
    Column("stopping_lines", BigInteger),
    Index("runs_by_project", "project", "series", "created"),
    Index("runs_by_commit", "series", "commit_sha"),
    Index("runs_by_time", "series", "created"),
    Index("runs_by_creation", "created"),
    Index("runs_by_status", "series", "status"),
    sqlite_autoincrement=True,
)

NEWEST_FIRST = (runs.c.created.desc(), runs.c.id.desc())

# The commits that lead up to the runs, so that a server can relate them without a clone.
commits = Table(
    "commits",
    metadata,
    Column("project", Text, primary_key=True),  # empty for runs without one
    Column("sha", String(64), primary_key=True),
    Column("parents", Text, nullable=False),  # separated by spaces
    sqlite_with_rowid=False,
)

# A run's source files are stored in groups that runs share. The view `run_files` joins them.
run_file_groups = Table(
    "run_file_groups",
    metadata,
    _run_key(),
    Column("file_group", String(32), primary_key=True),
    Index("runs_by_file_group", "file_group"),
    sqlite_with_rowid=False,
)

files = Table(
    "files",
    metadata,
    Column("file_group", String(32), primary_key=True),
    Column("path", Text, primary_key=True),
    *_counts(*TOTALS, "reference_lines", "kept_lines"),
    Column("text", String(32)),  # a blob
    Column("reference", String(32)),  # a blob
    Column("stops", String(32)),  # a blob
    Column("ran_lines", BigInteger, nullable=False, server_default="0"),
    Column("stopping_lines", BigInteger, nullable=False, server_default="0"),
    Index("files_by_path", "path"),
    sqlite_with_rowid=False,
)

findings = Table(
    "findings",
    metadata,
    _run_key(),
    Column("position", Integer, primary_key=True),
    Column("finding_id", Text, nullable=False),
    Column("rule", String(32), nullable=False),
    Column("fails", Boolean, nullable=False),
    Column("file", Text),
    Column("function", Text),
    Column("pass_name", Text),
    Column("amount", BigInteger, nullable=False),
    Column("message", Text, nullable=False),
    Column("finding", String(32), nullable=False),  # a blob
)

pass_figures = Table(
    "pass_figures",
    metadata,
    # The pass comes first, so that its rows of all runs lie together.
    Column("pass_name", Text, primary_key=True),
    _run_key(),
    *_counts("position", "lines_lost", "suspect_drops"),
    *_counts(*(f"{reason}_bytes" for reason in Reason)),
    Index("passes_by_run", "run_id"),
    sqlite_with_rowid=False,
)

# The full text of sources that were uploaded to a server, by the digest in `files.text`.
sources = Table(
    "sources",
    metadata,
    Column("text", String(32), primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

cache = Table(
    "cache",
    metadata,
    Column("key", Text, primary_key=True),
    Column("series", Text, nullable=False),
    Column("run_id", Integer, nullable=False),  # the last run that used it
    Column("entry", LargeBinary, nullable=False),
)

RUN_FILES_VIEW = (
    "CREATE VIEW run_files AS SELECT run_file_groups.run_id, files.*"
    " FROM run_file_groups JOIN files ON files.file_group = run_file_groups.file_group"
)
