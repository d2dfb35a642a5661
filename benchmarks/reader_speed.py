"""Time `dlcov check` beside `llvm-dwarfdump --statistics` on the same files.

    python benchmarks/reader_speed.py DIRECTORY [--repeat 3] [OPTIONS OF dlcov check]

llvm-dwarfdump gets every file and archive that has a line table in one command, so that it
starts only once. Memory is the peak, over time, of the sum over all of a command's processes.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dlcov.binary.containers import open_object
from dlcov.binary.discover import discover
from dlcov.binary.survey import survey

SAMPLE_SECONDS = 0.05


@dataclass
class Timing:
    wall: float
    cpu: float
    memory: int


def resident_bytes(pid):
    """Return the resident size of a process and its descendants. Shared pages count each time."""
    with suppress(OSError):
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for file in lists for child in file.read_text().split()]
        return pages * os.sysconf("SC_PAGE_SIZE") + sum(map(resident_bytes, children))
    return 0


def run(command, directory, allowed=(0,)):
    started = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, cwd=directory, stdout=quiet, stderr=quiet)
    before, memory = os.times(), 0
    while process.poll() is None:
        memory = max(memory, resident_bytes(process.pid))
        with suppress(subprocess.TimeoutExpired):
            process.wait(SAMPLE_SECONDS)
    wall, after = time.perf_counter() - started, os.times()
    if process.returncode not in allowed:
        sys.exit(f"{' '.join(map(str, command[:3]))} exited with {process.returncode}")
    cpu = after.children_user + after.children_system
    return Timing(wall, cpu - before.children_user - before.children_system, memory)


def inputs_of(directory):
    """Return the files with line tables, and the size of their debug sections once inflated."""
    files, debug_bytes = set(), 0
    for candidate in discover([directory]):
        found = None if candidate.problem else survey(open_object(candidate.extent))
        if found is not None and found.has_line_section:
            files.add(candidate.extent.file)
            debug_bytes += found.weight
    return sorted(files), debug_bytes


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--dwarfdump", default="llvm-dwarfdump-22")
    parser.add_argument("--without-llvm", action="store_true")
    arguments, check_options = parser.parse_known_args()
    directory = arguments.directory.resolve()
    files, debug_bytes = inputs_of(directory)
    file_bytes = sum(map(os.path.getsize, files))
    print(f"{len(files):,} files, {file_bytes / 1e6:,.0f} MB, {debug_bytes / 1e6:,.0f} MB of DWARF")

    timings = {"llvm-dwarfdump": [], "check, empty database": [], "check again": []}
    for _ in range(arguments.repeat):
        with tempfile.TemporaryDirectory() as scratch:
            if not arguments.without_llvm:
                dwarfdump = [arguments.dwarfdump, "--statistics", *files]
                # It exits 1, having read everything, if any relocation was not to its liking.
                timings["llvm-dwarfdump"].append(run(dwarfdump, scratch, allowed=(0, 1)))
            check = [sys.executable, "-m", "dlcov", "check", directory, *check_options]
            timings["check, empty database"].append(run(check, scratch))
            timings["check again"].append(run(check, scratch))

    walls = {
        name: statistics.median(t.wall for t in runs) for name, runs in timings.items() if runs
    }
    print(f"{'median':<24}{'wall s':>8}{'ratio':>7}{'CPU s':>8}{'peak MB':>9}{'ns/byte':>9}")
    for name, wall in walls.items():
        ratio = f"{wall / walls['llvm-dwarfdump']:.2f}" if "llvm-dwarfdump" in walls else "-"
        cpu = statistics.median(timing.cpu for timing in timings[name])
        memory = max(timing.memory for timing in timings[name]) / 1e6
        per_byte = 1e9 * wall / file_bytes
        print(f"{name:<24}{wall:>8.2f}{ratio:>7}{cpu:>8.2f}{memory:>9.0f}{per_byte:>9.1f}")


if __name__ == "__main__":
    main()
