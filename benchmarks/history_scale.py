"""Does a history stay small and quick as it grows?

Run it in Lua's source directory, on a build that has a compile_commands.json:

    python benchmarks/history_scale.py BUILD

The build is measured and traced once. Each further run inserts a line into one source, and
stores that source's text, unit and ledger anew, as a real edit would. One run in ten also loses
a line, with a finding. Then each command and page is timed on the first 50 runs and on all.
"""

import argparse
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from urllib.request import urlopen

from msgspec import structs

import dlcov
from dlcov.model.blobs import Blobs
from dlcov.model.finding import Finding, LineLoss, finding_id
from dlcov.model.run import RunStatus
from dlcov.report.html.pages import source_page_name
from dlcov.source.text import SourceText
from dlcov.store.export import referenced
from dlcov.store.history import Store

FEW = 50
DLCOV = [sys.executable, "-m", "dlcov"]
FILE, FUNCTION, PASS = "lgc.c", "luaC_step", "SROAPass"


def insert_line(run, path, rng):
    """Change a run as if a line had been inserted into a source."""
    snapshot, blobs = run.snapshot, run.snapshot.blobs
    file = next(file for file in snapshot.files if file.path == path)
    text = blobs.get(file.text, SourceText)
    hashes = text.hashes
    at = rng.randrange(len(hashes) // 4)

    def shift(lines):
        return [line + (line > at) for line in lines]

    edited = hashes[: 4 * at] + rng.randbytes(4) + hashes[4 * at :]
    file.text = blobs.add(structs.replace(text, hashes=edited))
    if file.reference is not None:
        file.reference = blobs.add(shift(blobs.get(file.reference, list[int])))
    for position, ref in enumerate(snapshot.ledgers):
        if ref.unit == path:
            ledger = snapshot.ledger(ref)
            ledger.front_end[path] = shift(ledger.front_end.get(path, []))
            ledger.lost = [
                structs.replace(lost, line=shift([lost.line])[0]) for lost in ledger.lost
            ]
            snapshot.ledgers[position] = structs.replace(ref, digest=blobs.add(ledger))
    lost = None
    loses = rng.random() < 0.1
    for artifact in snapshot.artifacts:
        if artifact.counted_in is not None and not artifact.path.endswith(f"{path}.o"):
            continue
        contents = snapshot.contents(artifact)
        contents.sources[path] = rng.randbytes(16).hex()
        for position, ref in enumerate(contents.units):
            if ref.name == path:
                unit = snapshot.unit(ref)
                lost = shift_unit(unit, shift, loses) or lost
                contents.units[position] = structs.replace(ref, digest=blobs.add(unit))
        artifact.contents = blobs.add(contents)
    run.findings = [] if lost is None else [lose_line(run, file, lost)]


def shift_unit(unit, shift, loses):
    """Renumber a unit's lines. If it is to lose one, return that."""
    unit.origins = [
        structs.replace(origin, line=shift([origin.line])[0]) for origin in unit.origins
    ]
    entries = [entry for function in unit.functions for entry in function.lines]
    for entry in entries:
        entry.statements, entry.others = shift(entry.statements), shift(entry.others)
    longest = max(entries, key=lambda entry: len(entry.statements))
    return longest.statements.pop() if loses and longest.statements else None


def lose_line(run, file, line):
    summary = run.snapshot.summary
    file.totals = structs.replace(file.totals, lines=file.totals.lines - 1)
    summary.totals = structs.replace(summary.totals, lines=summary.totals.lines - 1)
    return Finding(
        id=finding_id("lost-lines", file.path),
        rule="lost-lines",
        fails=False,
        message="lost 1 line",
        file=file.path,
        lines=[line],
        losses=[LineLoss(file.path, line)],
    )


def fill(build, small, large, count):
    settings = dlcov.load_settings(db=str(small.with_name("measured.db")), passes=True)
    run = dlcov.load_run(dlcov.check(build, settings).run.info.id, settings)
    sources = [ref.unit for ref in run.snapshot.ledgers]
    sources = [
        file.path for file in run.snapshot.files if file.path in sources and file.totals.lines
    ]
    rng = random.Random(1)
    values = run.snapshot.blobs
    for digest, _ in referenced(run.snapshot):
        values.packed(digest)
    run.info.created -= timedelta(hours=count)
    run.info.project, run.info.branch, run.info.dirty = "example.org/lua", "main", False
    with Store(large) as store:
        for number in range(1, count + 1):
            if number > 1:
                run.snapshot.blobs = Blobs(values.packed)
                insert_line(run, rng.choice(sources), rng)
                run.info.status, run.info.baseline = RunStatus.PASSED, number - 1
            parents = [run.info.commit] if number > 1 else []
            run.info.uuid, run.info.commit = str(uuid.uuid4()), rng.randbytes(20).hex()
            run.parents = {run.info.commit: parents}
            run.info.created += timedelta(hours=1)
            run.info.totals = run.snapshot.totals
            store.record(run)
            values.held.update(run.snapshot.blobs.held)
            if number == FEW:
                shutil.copy(large, small)


@contextmanager
def served(database):
    command = [*DLCOV, "serve", "--port=0", "--token=benchmark", f"--db={database}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def compare(label, actions, repeats):
    """Time the same thing on both histories in turn, so that both meet the same load."""
    times = [[], []]
    for attempt in range(repeats):
        for action, own in zip(actions, times, strict=True):
            started = time.perf_counter()
            action(attempt)
            own.append(1000 * (time.perf_counter() - started))
    few, many = map(statistics.median, times)
    print(f"| {label} | {few:,.0f} ms | {many:,.0f} ms | {many / few:.2f} |", flush=True)
    return many / few


def lost_line(database):
    """Return a line that no run ever had, which makes the search go all the way back."""
    marks = dlcov.show(FILE, 1, dlcov.load_settings(db=str(database))).marks
    return min(line for line, mark in marks.items() if mark.mark == "lost")


def time_commands(databases, repeats):
    def command(database, options):
        arguments = [*DLCOV, "history", f"--db={database}", *options]
        return lambda _: subprocess.run(arguments, check=True, capture_output=True)

    variants = [[], ["--format=json"], [f"--file={FILE}"], [f"--function={FUNCTION}"]]
    variants += [[f"--pass={PASS}"], [f"--line={FILE}:{lost_line(databases[0])}"]]
    for options in variants:
        label = " ".join(["history", *options])
        yield compare(f"`{label}`", [command(database, options) for database in databases], repeats)


def time_pages(databases, newest, repeats):
    def fetch(url, page, last):
        def action(attempt):
            # The server keeps its last few reports, so {cold} is another run each time.
            path = page.format(run=last, cold=last - 1 - attempt % (FEW - 2), before=last - 1)
            with urlopen(url + path) as response:
                response.read()

        return action

    pages = {
        "front page": "",
        "history page": "history",
        "history page of a file": f"history?file={FILE}",
        "history page of a function": f"history?function={FUNCTION}",
        "history page of a pass": f"history?pass={PASS}",
        "a line's page": f"runs/{{run}}/line.html?file={FILE}&line={lost_line(databases[0])}",
        "summary, first visit": "runs/{cold}/",
        "summary, again": "runs/{run}/",
        "functions": "runs/{run}/functions.html",
        "source": "runs/{run}/" + source_page_name(FILE),
        "comparison": "compare?old={before}&new={run}",
    }
    with ExitStack() as stack:
        urls = [stack.enter_context(served(database)) for database in databases]
        for label, page in pages.items():
            actions = [fetch(url, page, last) for url, last in zip(urls, newest, strict=True)]
            yield compare(label, actions, repeats)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("build", type=Path)
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--keep", type=Path, help="a directory in which to reuse the histories")
    parser.add_argument("--only", choices=["fill", "commands", "pages"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        directory = arguments.keep or Path(temporary)
        databases = [directory / "few.db", directory / "many.db"]
        if not databases[1].exists():
            fill(arguments.build, *databases, arguments.runs)
        megabytes = databases[1].stat().st_size / 1e6
        print(f"{arguments.runs:,} runs take {megabytes:,.0f} MB\n")
        print(f"| | {FEW} runs | {arguments.runs:,} runs | Ratio |\n| --- | ---: | ---: | ---: |")
        ratios = []
        if arguments.only in (None, "commands"):
            ratios += time_commands(databases, arguments.repeats)
        if arguments.only in (None, "pages"):
            ratios += time_pages(databases, [FEW, arguments.runs], arguments.repeats)
    sys.exit(megabytes >= 500 or any(ratio > 2 for ratio in ratios))


if __name__ == "__main__":
    main()
