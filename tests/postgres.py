"""A throw-away PostgreSQL cluster: one per test process, started on first use."""

import atexit
import functools
import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.tools import missing

_numbers = itertools.count()


@contextmanager
def fresh_database():
    """Give the URL of a new, empty database."""
    try:
        import psycopg
    except ImportError:
        missing("the postgres extra is not installed")
    directory = _cluster()
    name = f"test_{next(_numbers)}"
    with psycopg.connect(host=directory, user="dlcov", dbname="postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield f"postgresql://dlcov@/{name}?host={directory}"
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _programs():
    """Debian keeps the server's programs off PATH."""
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        missing("PostgreSQL is not installed")
    return found[-1].resolve().parent


@functools.cache
def _cluster():
    programs = _programs()
    # Not under pytest's own directory, which only we may enter and whose path is too long for
    # a socket. The server listens on that socket alone.
    directory = tempfile.mkdtemp(prefix="dlcov-pg-", dir="/tmp")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    if user is not None:
        shutil.chown(directory, user)

    def run(program, *arguments):
        command = [programs / program, "-D", f"{directory}/data", *arguments]
        done = subprocess.run(command, user=user, cwd=directory, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    run("initdb", "--no-sync", "--auth=trust", "--username=dlcov", "--encoding=UTF8", "--locale=C")
    options = f"-c listen_addresses='' -c fsync=off -k {directory}"
    run("pg_ctl", "--wait", "--log", f"{directory}/log", "-o", options, "start")
    atexit.register(run, "pg_ctl", "--mode=immediate", "stop")
    return directory
