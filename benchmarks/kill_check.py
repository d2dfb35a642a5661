"""Kill `dlcov check` at random moments, and read the whole history after each.

python benchmarks/kill_check.py BUILD [--times 50]
"""

import argparse
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from dlcov.store.export import decode_run, encode_run
from dlcov.store.history import Store


def whole_runs(db: Path) -> int:
    with Store(db) as store:
        runs = [store.load(info.id) for info in store.list_runs() if info.id]
        for run in runs:
            decode_run(encode_run(run), f"run {run.info.id}")
    with closing(sqlite3.connect(db)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return len(runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build")
    parser.add_argument("--times", type=int, default=50)
    arguments = parser.parse_args()
    chance = random.Random(1)
    with tempfile.TemporaryDirectory() as directory:
        db = Path(directory, "history.db")
        journal = db.with_name(db.name + "-journal")
        command = [sys.executable, "-m", "dlcov", "check", arguments.build, "--db", str(db)]
        started = time.monotonic()
        subprocess.run(command, check=True, capture_output=True)
        duration = time.monotonic() - started
        killed = mid_write = 0
        for attempt in range(arguments.times):
            # Another path setting misses the cache, so that there is work to interrupt.
            fresh = [*command, "--path-map", f"/nowhere/{attempt}=."]
            check = subprocess.Popen(fresh, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            # Writing is brief, so every other kill waits for it to begin.
            while attempt % 2 and check.poll() is None and not journal.exists():
                time.sleep(0.0002)
            time.sleep(chance.uniform(0, 0.01 if attempt % 2 else duration))
            check.kill()
            killed += check.wait() < 0
            mid_write += journal.exists()
            whole_runs(db)
            # Reading rolled back any journal that mattered. SQLite leaves an unfinished one.
            journal.unlink(missing_ok=True)
        subprocess.run(command, check=True, capture_output=True)
        print(f"{killed} killed, {mid_write} inside the transaction; {whole_runs(db)} whole runs")


if __name__ == "__main__":
    main()
