"""A small project, built by a cross toolchain and checked as a user would."""

import dlcov
from dlcov.settings import Settings
from tests.binary.cross import TOOLCHAINS
from tests.measure.support import measure

WORK = """\
extern void sink(int);
static int scale(int value, int by) {
  int doubled = value * 2;
  int shifted = doubled + by;
  return shifted;
}
int never_called(int value) {
  sink(value);
  return value + 1;
}
int work(int *items, int count) {
  int total = 0;
  int limit = 100;
  int step = 3;
  int bias = limit / 2;
  int mask = limit - 1;
  int floor = bias - step;
  for (int i = 0; i < count; i++) {
    int item = items[i];
    int scaled = scale(item, step);
    if (scaled > limit)
      sink(scaled & mask);
    total += scaled + floor;
  }
  if (step < 0) {
    sink(limit);
    sink(step);
    sink(bias);
    sink(mask);
    sink(floor);
    sink(total);
    sink(count);
  }
  return total;
}
"""
MAIN = """\
int work(int *, int);
volatile int seen;
void __main(void) {}
__attribute__((noinline)) void sink(int value) { seen += value; }
int main(int argc, char **argv) {
  return work((int *)argv, argc) == 7;
}
"""


class Project:
    def __init__(self, root, name):
        self.root = root
        self.toolchain = TOOLCHAINS[name]
        self.is_apple = name.startswith("macos")
        has_startup = name == "mingw-gcc"
        (root / "work.c").write_text(WORK)
        (root / "main.c").write_text(
            MAIN.replace("void __main(void) {}", "") if has_startup else MAIN
        )

    def build(self, name, *flags, work_flags=(), stripped=False):
        directory = self.root / name
        directory.mkdir(exist_ok=True)
        common = ("-g", "-fno-stack-protector", *flags)
        self.toolchain.compile(directory, *common, "../main.c")
        self.toolchain.compile(directory, *common, *work_flags, "../work.c")
        return self.toolchain.link(directory, "main.o", "work.o", stripped=stripped)

    def measure(self, *paths):
        return measure(*paths, source_root=self.root)

    def check(self, program):
        settings = Settings(source_root=str(self.root), jobs=1, db=str(self.root / "history.db"))
        return dlcov.check(program.parent, settings)

    def failing_rules(self, program):
        return {finding.rule for finding in self.check(program).findings if finding.fails}
