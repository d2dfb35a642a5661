"""Which function a line belongs to."""

import subprocess

import pytest

import dlcov
from dlcov.binary.demangle import plain_name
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
static void brief() { later([](int z) {
    return z + 2; });
  use(5);  // brief
}
void (*kept)() = brief;
"""
RUST = """\
#![no_std]
extern "Rust" { fn used(n: u32); }
#[inline(never)]
pub unsafe fn outer(n: u32) {
    used(n); // outer
    #[inline(never)]
    unsafe fn helper(n: u32) {
        used(n + 1); // nested
    }
    helper(n); // outer
    struct Local;
    impl Drop for Local {
        #[inline(never)]
        fn drop(&mut self) {
            unsafe { used(7) } // nested
        }
    }
    drop(Local);
    let twice = |x: u32| {
        used(x); // nested
    };
    twice(2);
    used(9); // outer
}
#[inline(never)]
pub unsafe fn after() {
    used(4); // after
}
"""


def wrong_owners(root, name, source):
    """Return the lines of a.o's source whose comment does not name their function."""
    settings = dlcov.load_settings(source_root=str(root), jobs=1, db=str(root / "db"))
    snapshot = dlcov.measure_paths([root / "a.o"], settings)
    layout = Layout(list(snapshot.units()), GatedSources([snapshot], ()))
    wrong = {}
    for line, text in enumerate(source.splitlines(), 1):
        if expected := text.partition("// ")[2]:
            owner = plain_name(layout.span_at(name, line).name)
            if (owner if owner in ("outer", "after", "brief") else "nested") != expected:
                wrong[line] = owner
    return wrong


@pytest.mark.parametrize("compiler", ["g++", "clang++-22"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_lambda_or_local_class_leaves_the_lines_after_it_to_its_function(
    tmp_path, compiler, level
):
    (tmp_path / "a.cc").write_text(SOURCE)
    subprocess.run([need(compiler), "-g", level, "-c", "a.cc"], cwd=tmp_path, check=True)
    assert wrong_owners(tmp_path, "a.cc", SOURCE) == {}


@pytest.mark.parametrize("flags", [[], ["-O", "-Csymbol-mangling-version=v0"]], ids=str)
def test_so_does_a_closure_or_an_item_inside_a_rust_function(tmp_path, flags):
    (tmp_path / "a.rs").write_text(RUST)
    rustc = [need("rustc"), "-g", "--crate-type=lib", "--emit=obj", *flags]
    subprocess.run([*rustc, "a.rs"], cwd=tmp_path, check=True)
    assert wrong_owners(tmp_path, "a.rs", RUST) == {}
