"""Options that change how a build is laid out, and must not change what is measured."""

import os
import shutil
import subprocess

import pytest

from dlcov.binary.extent import Extent
from dlcov.measure import artifact
from dlcov.model.snapshot import Status
from tests.measure.support import by_path, functions, lines, measure, run
from tests.tools import need

SOURCE = """\
#include "app.h"
#include "made.h"
void out(int);
int work(int n) {
  if (n > 3)
    out(from_header(n));
  out(generated(n));
  return n;
}
"""


@pytest.fixture
def project(tmp_path):
    helper = "static inline int {}(int x) {{\n  return x * x + {};\n}}\n"
    files = {
        "src/a.c": SOURCE,
        "include/app.h": helper.format("from_header", 1),
        "build/made.h": helper.format("generated", 2),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    return tmp_path


def build(root, compiler, *flags):
    arguments = ("-g", "-I../include", "-I.", *flags, "-c", "../src/a.c")
    run(root / "build", compiler, *arguments)
    return measure(root / "build/a.o", source_root=root)


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
@pytest.mark.parametrize("mapping", ["{}/build=.", "{}=.", "{}=/usr/src/app", "{}=app-1.0", "{}="])
def test_a_prefix_map_changes_no_key(project, compiler, mapping):
    plain = lines(build(project, compiler))
    assert {file for file, _ in plain} == {"src/a.c", "include/app.h", "build/made.h"}
    option = "-ffile-prefix-map=" + mapping.format(project)
    assert lines(build(project, compiler, option)) == plain
    assert lines(build(project, compiler, option, "-gsplit-dwarf")) == plain


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_a_library_source_is_not_taken_for_its_namesake(project, compiler):
    build(project, compiler, f"-ffile-prefix-map={project}=/library")
    (project / "src/a.c").write_text("int other;\n" * 20)
    found = lines(measure(project / "build/a.o", source_root=project))
    assert ("/library/src/a.c", 4) in found


def test_parts_without_a_symbol_type_belong_to_their_function(project):
    snapshot = build(project, "clang-22", "-O1", "-fbasic-block-sections=all")
    listing = subprocess.check_output([need("nm"), "-S", project / "build/a.o"], text=True)
    sizes = [int(line.split()[1], 16) for line in listing.splitlines() if " work" in line]
    assert len(sizes) > 1
    assert list(functions(snapshot)) == ["work"]
    assert snapshot.totals.code_bytes == sum(sizes)


def test_avr_gcc_objects_have_the_lines_that_objdump_finds(project):
    snapshot = build(project, "avr-gcc", "-mmcu=atmega328", "-O0", "-gdwarf-2", "-mrelax")
    command = [need("avr-objdump"), "--dwarf=decodedline", project / "build/a.o"]
    rows = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    expected = {(row[0], int(row[1])) for row in rows if len(row) == 3 and row[1].isdigit()}
    assert {(os.path.basename(file), line) for file, line in lines(snapshot)} == expected
    assert snapshot.totals.located_bytes == snapshot.totals.code_bytes
    assert snapshot.artifacts[0].readiness.unwind.missing == 0


def test_stabs_is_named_as_the_reason_for_having_no_rows(project):
    (found,) = build(project, "avr-gcc", "-mmcu=atmega328", "-gstabs").artifacts
    assert (found.status, found.detail) == (
        Status.NO_DEBUG_INFO,
        "its debug info is stabs, and only DWARF is read: build with -gdwarf",
    )


def test_gold_and_bfd_leave_the_same_variables(tmp_path):
    if shutil.which("ld.gold") is None:
        pytest.skip("binutils stopped including gold in 2.44")
    dead = "".join(f"int dead{n}(int unused) {{ return unused; }}\n" for n in range(400))
    (tmp_path / "dead.c").write_text(dead)
    (tmp_path / "main.c").write_text("int main(int argc, char **argv) { return argc; }\n")
    run(tmp_path, "gcc", "-g", "-c", "dead.c", "main.c")
    for linker in ("gold", "bfd"):
        run(tmp_path, "gcc", f"-fuse-ld={linker}", "-Wl,--gc-sections", "dead.o", "main.o")
        found = functions(measure(tmp_path / "a.out")).values()
        assert {each.name for function in found for each in function.variables} == {"argc", "argv"}


def test_an_rlib_has_its_variables_with_packed_debug_info(tmp_path):
    (tmp_path / "a.rs").write_text("pub fn mix(x: u32) -> u32 { let y = x ^ 7; y | x }\n")
    totals = []
    for mode in ("off", "packed"):
        run(tmp_path, "rustc", "-g", "--crate-type=lib", f"-Csplit-debuginfo={mode}", "a.rs")
        totals.append(measure(tmp_path / "liba.rlib").totals)
    assert totals[0] == totals[1]
    assert totals[0].variable_covered_bytes > 0


@pytest.mark.parametrize("refill", [False, True])
def test_a_file_that_is_truncated_while_it_is_read_is_damaged(project, monkeypatch, refill):
    build(project, "gcc")
    file, measure_shard = project / "build/a.o", artifact.measure_shard
    data = file.read_bytes()

    def truncate_first(*arguments):
        os.truncate(file, 0)
        try:
            return measure_shard(*arguments)
        finally:
            if refill:
                file.write_bytes(data)

    monkeypatch.setattr(artifact, "measure_shard", truncate_first)
    found = by_path(measure(file))["a.o"]
    assert found.status is Status.DAMAGED
    assert (
        found.detail == f"{file} was {'written' if refill else 'cut short'} while it was being read"
    )


def test_a_truncated_mapping_reads_as_zeros(tmp_path):
    (tmp_path / "file").write_bytes(b"x" * 100_000)
    mapped = Extent.of_file(tmp_path / "file").map()
    os.truncate(tmp_path / "file", 10)
    assert mapped[-1] == 0
