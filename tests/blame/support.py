import json
import re
import subprocess
import sys

import pytest

from tests.tools import missing, need

LOOP = """\
void ext(int);
static int square(int a) {
  int product = a * a;
  return product;
}
int sum(int *p, int n, int k) {
  int s = 0;
  int unused = n * 3;
  for (int i = 0; i < n; i++) {
    int invariant = k ^ (k >> 3);
    if (p[i] > 3)
      s += square(p[i]) / invariant;
    else
      continue;
    ext(s);
  }
  // Nothing happens here.
  return s;
  ext(-1);
}
"""

# Both calls become one, late in code generation.
TAILS = """\
void ext(int), other(void);
int tails(int a) {
  if (a > 0) {
    ext(a);
    other();
    ext(5);
  } else {
    other();
    other();
    ext(5);
  }
  return 1;
}
"""


def line_of(source, text):
    (number,) = (n for n, line in enumerate(source.splitlines(), 1) if text in line)
    return number


def compiler(name):
    """Return the words that start a compiler."""
    if name != "zig":
        return [need(name)]
    try:
        import ziglang  # noqa: F401
    except ImportError:
        missing("ziglang is not installed")
    return [sys.executable, "-m", "ziglang", "cc"]


def write_database(directory, *entries):
    directory.mkdir(exist_ok=True)
    complete = [{"directory": str(directory), **entry} for entry in entries]
    (directory / "compile_commands.json").write_text(json.dumps(complete))


def entry(program, source, *flags, output=None):
    output = output or source.rpartition("/")[2].replace(".c", ".o")
    arguments = [need(program), "-O2", "-g", *flags, "-c", source, "-o", output]
    return {"file": source, "arguments": arguments}


def statement_lines(path):
    """Return the lines of an object with an is_stmt row, as llvm-dwarfdump reads them."""
    command = [need("llvm-dwarfdump-22"), "--debug-line", path]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = re.findall(r"^0x[0-9a-f]{16} +(\d+) (.*)", table, re.MULTILINE)
    kept = (line for line, rest in rows if "is_stmt" in rest and "end_sequence" not in rest)
    return set(map(int, kept)) - {0}


def files_under(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def run(*arguments):
    command = [sys.executable, "-m", "dlcov", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


each_c_compiler = pytest.mark.parametrize("name", ["clang-19", "clang-22", "gcc", "zig"])
