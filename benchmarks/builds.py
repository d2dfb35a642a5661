"""Ask `dlcov bisect` about random lines that a real program lost, under LTO or Cargo.

    python benchmarks/builds.py BUILD PROGRAM REFERENCE SOURCES [--count N]

PROGRAM is what BUILD made, and REFERENCE the same program without optimization. A line is lost if
llvm-dwarfdump shows an is_stmt row for it in REFERENCE only. SOURCES is a pattern for the paths of
the files to ask about, such as '*/lua/*.c'.
"""

import argparse
import fnmatch
import os
import random
import re
import statistics
import subprocess
from collections import Counter

from passes import dlcov

UNIT = re.compile(r'DW_AT_stmt_list\t\((\w+)\)\n +DW_AT_comp_dir\t\("(.*)"\)')
DIRECTORY = re.compile(r'include_directories\[ *(\d+)\] = "(.*)"')
FILE = re.compile(r'file_names\[ *(\d+)\]:\n +name: "(.*)"\n +dir_index: (\d+)')
ROW = re.compile(r"^0x([0-9a-f]{16}) +(\d+) +\d+ +(\d+) .*is_stmt(.*)", re.MULTILINE)


def statement_lines(program, pattern):
    command = ["llvm-dwarfdump-22", "--debug-info", "--recurse-depth=0", "--debug-line", program]
    dump = subprocess.check_output(command, text=True)
    homes = dict(UNIT.findall(dump))
    lines = set()
    for table in dump.split("debug_line[")[1:]:
        home = homes.get(table.partition("]")[0], "")
        directories = dict(DIRECTORY.findall(table))
        files = {
            number: os.path.abspath(os.path.join(home, directories.get(directory, ""), name))
            for number, name, directory in FILE.findall(table)
        }
        is_live = None  # a linker moves the code that it discards to address 0
        for address, line, file, rest in ROW.findall(table):
            is_live = int(address, 16) > 0 if is_live is None else is_live
            if "end_sequence" in rest:
                is_live = None
            elif is_live and line != "0" and fnmatch.fnmatch(files[file], pattern):
                lines.add((files[file], int(line)))
    return lines


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name in ("build", "program", "reference", "sources"):
        parser.add_argument(name)
    parser.add_argument("--count", type=int, default=20)
    options = parser.parse_args()
    kept = statement_lines(options.program, options.sources)
    lost = sorted(statement_lines(options.reference, options.sources) - kept)
    print(f"{len(kept):,} lines kept, {len(lost):,} lost")
    statuses, costs = Counter(), []
    for file, line in random.Random(1).sample(lost, options.count):
        seconds, answer = dlcov(".", "bisect", f"{file}:{line}", "-p", options.build)
        print(
            f"{file}:{line}: {answer['status']}, {answer['pass']}, {answer['reason']}", flush=True
        )
        statuses[answer["status"]] += 1
        costs.append(seconds)
    print(f"{dict(statuses)}; median {statistics.median(costs):.1f} s of CPU")


if __name__ == "__main__":
    main()
