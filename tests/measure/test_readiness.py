"""What crash reports need: unwind tables, a build id, inlined calls, and rows for every source."""

import subprocess

import pytest

from dlcov.gate.inlining import still_inlines
from dlcov.measure.bare_sources import _cargo_targets
from dlcov.model.snapshot import Unwind
from tests.measure.support import by_path, functions, measure, run
from tests.tools import need

CALLS = "void out(int);\nint NAME(int x) { out(x); return x + 1; }\n"
INLINES = """\
void out(int);
int twice(int x) { out(x); return 2 * x; }
int first(int x) { return twice(x) + 1; }
int second(int x) { return twice(x + 5) * x; }
"""
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
LLD = ("ld.lld-22", "--unresolved-symbols=ignore-all", "-e", "0")


def write(directory, **sources):
    for name, text in sources.items():
        path = directory / name.replace("__", "/").replace("_", ".")
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


def defining(name):
    return CALLS.replace("NAME", name)


def unwinds(snapshot):
    return {name: function.has_unwind for name, function in functions(snapshot).items() if name}


@pytest.mark.parametrize(
    "target",
    [
        *("x86_64", "i386", "aarch64", "aarch64_be", "riscv32", "riscv64", "loongarch64"),
        *("powerpc", "powerpc64le", "s390x", "mips", "mips64el", "sparcv9", "hexagon"),
    ],
)
def test_eh_frame_covers_only_the_functions_built_with_it(tmp_path, target):
    write(tmp_path, a_c=defining("kept") + CALLS.replace("NAME", "also"), b_c=defining("bare"))
    clang = ("clang-22", f"--target={target}-linux-gnu", "-O2", "-c")
    run(tmp_path, *clang, "-fasynchronous-unwind-tables", "-ffunction-sections", "a.c")
    run(tmp_path, *clang, *NO_TABLES, "b.c")
    expected = {"kept": True, "also": True, "bare": False}
    assert unwinds(measure(tmp_path)) == expected
    if target != "sparcv9":  # which lld links only in part
        run(tmp_path, *LLD, "b.o", "a.o", "-o", "prog")
        linked = measure(tmp_path / "prog")
        assert expected.items() <= unwinds(linked).items()


@pytest.mark.parametrize("mode", ["-marm", "-mthumb"])
def test_arm_index_entries_that_cannot_unwind_do_not_count(tmp_path, mode):
    write(tmp_path, a_c=defining("kept") + defining("merged"), b_c=defining("bare"))
    clang = ("clang-22", "--target=armv7-linux-gnueabi", mode, "-O2", "-c")
    run(tmp_path, *clang, "-funwind-tables", "a.c")
    run(tmp_path, *clang, *NO_TABLES, "b.c")
    run(tmp_path, *LLD, "a.o", "b.o", "-o", "prog")
    expected = {"kept": True, "merged": True, "bare": False}
    assert unwinds(measure(tmp_path / "a.o", tmp_path / "b.o")) == expected
    assert unwinds(measure(tmp_path / "prog")) == expected


def test_debug_frame_counts_but_not_that_of_discarded_code(tmp_path):
    dead = "int dead(volatile int *v) {" + "v[1] += v[2] * 3;" * 2000 + "return 0; }\n"
    write(tmp_path, a_c=defining("kept") + dead, b_c=defining("bare"))
    run(tmp_path, "gcc", "-O0", "-g", "-ffunction-sections", *NO_TABLES, "-c", "a.c")
    run(tmp_path, "gcc", "-O2", *NO_TABLES, "-c", "b.c")
    link = ("-pie", "--gc-sections", "-e", "kept", "-u", "bare", "--defsym=out=kept")
    run(tmp_path, "ld", *link, "a.o", "b.o", "-o", "prog")
    found = unwinds(measure(tmp_path / "prog"))
    assert found.pop("bare") is False
    assert list(found.values()) == [True]


@pytest.fixture
def program(tmp_path):
    write(
        tmp_path, a_c=INLINES + 'void out(int x) { __asm__(""); }\nint main(void) { return 0; }\n'
    )
    run(tmp_path, "gcc", "-O2", "-g", "a.c", "-Wl,--build-id=0xc0ffee01", "-o", "prog")
    return tmp_path / "prog"


def test_a_program_with_its_debug_file_is_as_ready_as_before(program):
    whole = measure(program).artifacts[0].readiness
    assert (whole.build_id, whole.unwind) == ("c0ffee01", Unwind(functions=6, missing=0))
    run(program.parent, "objcopy", "--only-keep-debug", "prog", "prog.debug")
    run(program.parent, "strip", "prog")
    assert measure(program).artifacts[0].readiness == whole
    assert measure(program.with_suffix(".debug")).artifacts[0].readiness.unwind is None


def test_removed_tables_and_build_id(program):
    sections = ("-R", ".eh_frame", "-R", ".eh_frame_hdr", "-R", ".note.gnu.build-id")
    run(program.parent, "objcopy", *sections, "prog")
    snapshot = measure(program)
    readiness = snapshot.artifacts[0].readiness
    assert (readiness.build_id, readiness.unwind) == ("", Unwind(functions=6, missing=6))
    assert [ref.without_unwind for ref in snapshot.contents(snapshot.artifacts[0]).units] == [5, 1]


def test_inlined_calls_are_counted_as_llvm_dwarfdump_does(program):
    dump = subprocess.check_output([need("llvm-dwarfdump-22"), program], text=True)
    counted = measure(program).artifacts[0].readiness.inlined_calls
    assert counted == dump.count("DW_TAG_inlined_subroutine") > 0


@pytest.mark.parametrize(
    ("flags", "inlines"),
    [
        (["-gno-inline-line-tables"], True),
        (["-gno-inline-line-tables", "-Os", "-fno-omit-frame-pointer"], True),
        (["-gline-directives-only"], True),
        (["-fno-inline"], False),
        (["-O0"], False),
    ],
)
def test_a_unit_that_describes_no_inlined_calls_may_still_have_them(tmp_path, flags, inlines):
    write(tmp_path, a_c=INLINES)
    run(tmp_path, "clang-22", "-O2", "-g", "-c", "a.c", "-o", "old.o")
    run(tmp_path, "clang-22", "-O2", "-g", *flags, "-c", "a.c", "-o", "new.o")
    old, new = measure(tmp_path / "old.o"), measure(tmp_path / "new.o")
    assert [each.artifacts[0].readiness.inlined_calls for each in (old, new)] == [2, 0]
    pairs = [(function, functions(new)[name]) for name, function in functions(old).items()]
    pairs = [pair for pair in pairs if pair[0].inlined]
    assert still_inlines(pairs) is inlines


def bare_sources(root, artifact="prog"):
    readiness = by_path(measure(root / artifact, source_root=root))[artifact].readiness
    return {source.path: source.functions for source in readiness.bare_sources}


@pytest.mark.parametrize("link", [[], ["-Wl,-x"], ["-flto"], ["-flto=thin"]], ids=str)
def test_project_sources_without_rows_are_named(tmp_path, link):
    root, outside = tmp_path / "project", tmp_path / "library"
    root.mkdir()
    outside.mkdir()
    write(outside, io_c=defining("from_library"))
    write(
        root,
        src__main_c=defining("described"),
        src__util_cc="namespace n { struct S { int get(int) const; };\n"
        "int S::get(int x) const noexcept(false) { return x; } }\n"
        "int more(int (*f)(int)) { return f(2); }\n",
        src__table_c="int from_library(int); int (*table[])(int) = {from_library};\n",
        unused__util_cc=defining("never_built"),
        unused__io_c="int from_library(int);\nint other(void) { return from_library(1); }\n",
    )
    lto = [flag for flag in link if flag.startswith("-flto")]
    clang = ("clang-22", "-O2", "-fPIC", "-c")
    run(root, *clang, *lto, "-g", "src/main.c")
    run(root, *clang, *lto, "src/util.cc", "src/table.c", outside / "io.c")
    objects = ("main.o", "util.o", "table.o", "io.o")
    run(
        root, "clang-22", "-shared", f"--ld-path={need('ld.lld-22')}", *link, *objects, "-o", "prog"
    )
    assert bare_sources(root) == {"src/util.cc": 2}


def test_a_namesake_with_rows_does_not_hide_a_source_without(tmp_path):
    assembly = ".globl fast\n.type fast,@function\nfast: ret\nlocal: ret\n.size fast,.-fast\n"
    write(tmp_path, a__util_c=defining("first"), b__util_c=defining("second"), fast_s=assembly)
    run(tmp_path, "gcc", "-g", "-c", "a/util.c", "-o", "a.o")
    run(tmp_path, "gcc", "-c", "b/util.c", "fast.s")
    run(tmp_path, "ld", "-shared", "-znoexecstack", "a.o", "util.o", "fast.o", "-o", "prog")
    assert bare_sources(tmp_path) == {"b/util.c": 1, "fast.s": 1}


@pytest.mark.parametrize("mangling", [[], ["-Csymbol-mangling-version=v0"]], ids=str)
def test_a_crate_without_rows_is_named_by_its_main_file(tmp_path, mangling):
    write(
        tmp_path,
        Cargo_toml='[package]\nname = "my-codec"\n',
        src__lib_rs="#![no_std]\npub fn pack(x: u32) -> u32 { x ^ 7 }\n",
    )
    crate = ("--crate-name=my_codec", "--crate-type=lib", "--emit=obj", *mangling)
    run(tmp_path, "rustc", *crate, "src/lib.rs", "-o", "prog")
    assert bare_sources(tmp_path) == {"src/lib.rs": 1}


@pytest.mark.parametrize("manifest", ["[workspace]", "package = 3", "[package", "lib=1\n[package]"])
def test_a_manifest_without_a_package_has_no_crates(manifest):
    assert _cargo_targets(manifest) == []
