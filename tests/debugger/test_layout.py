"""Which function a line belongs to."""

import subprocess

import pytest

import dlcov
from dlcov.debugger.layout import Layout
from dlcov.source.scope import GatedSources
from tests.tools import need

SOURCE = """\
void use(int);
void later(int (*)(int));
int outer(int n) {
  use(n);
  auto times = [&](int x) {
    use(x);
    return x * n;
  };
  use(times(1));  // outer
  struct Local {
    int run(int y) {
      use(y + 2);  // nested
      return y;
    }
  };
  use(Local().run(n));  // outer
  later([](int z) {
    use(z);  // nested
    return z + 1;
  });
  use(9);  // outer
  return n;
}
void after() {
  use(4);  // after
}
"""


@pytest.mark.parametrize("compiler", ["g++", "clang++-22"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_lambda_or_local_class_leaves_the_lines_after_it_to_its_function(
    tmp_path, compiler, level
):
    (tmp_path / "a.cc").write_text(SOURCE)
    subprocess.run([need(compiler), "-g", level, "-c", "a.cc"], cwd=tmp_path, check=True)
    settings = dlcov.load_settings(source_root=str(tmp_path), jobs=1, db=str(tmp_path / "db"))
    snapshot = dlcov.measure_paths([tmp_path / "a.o"], settings)
    layout = Layout(list(snapshot.units()), GatedSources([snapshot], ()))
    names = {"_Z5outeri": "outer", "_Z5afterv": "after"}
    for line, text in enumerate(SOURCE.splitlines(), 1):
        if "// " in text:
            owner = names.get(layout.span_at("a.cc", line).name, "nested")
            assert owner == text.partition("// ")[2], line
