"""Mach-O, COFF and wasm: rows beside llvm-dwarfdump's, counting code once, and the gate."""

import json
import subprocess
import sys

import pytest

import dlcov
from dlcov.model.snapshot import Status
from dlcov.settings import Settings
from tests.binary.cross import TOOLCHAINS, llvm_rows, make_dsym, our_rows
from tests.binary.project import WORK, Project
from tests.measure.oracle import output_of
from tests.measure.support import functions, measure, run

ONE_OF_EACH = ["macos-arm64", "mingw-gcc", "windows-x86_64", "wasm"]


@pytest.fixture
def project(tmp_path, request):
    return Project(tmp_path, request.param)


@pytest.mark.parametrize("project", TOOLCHAINS, indirect=True)
@pytest.mark.parametrize(("level", "stripped"), [("-O0", True), ("-O2", False)])
def test_live_rows_are_those_of_llvm_dwarfdump(project, level, stripped):
    program = project.build("build", level, stripped=stripped)
    work = program.with_name("work.o")
    assert our_rows(work) == llvm_rows(work)
    rows = our_rows(program)
    assert rows == llvm_rows(program, make_dsym(program) if project.is_apple else None)
    # GNU ld keeps every function that has an entry in .pdata.
    is_kept = not stripped or "gcc" in project.toolchain.linker[0]
    assert any(row[1:3] == ("work.c", 8) for row in rows) == is_kept


@pytest.mark.parametrize("project", TOOLCHAINS, indirect=True)
def test_a_build_counts_as_its_program(project):
    program = project.build("build", "-O2", stripped=True)
    alone = project.measure(program)
    run(program.parent, "llvm-ar-22", "rc", "libwork.a", "work.o")
    if project.is_apple:
        make_dsym(program)
    whole = project.measure(program.parent)
    assert [artifact.path for artifact in whole.counted()] == [program.name]
    assert len(whole.artifacts) == 4 + project.is_apple
    assert whole.totals == alone.totals
    assert {"work", "sink"} <= functions(whole).keys()


@pytest.mark.parametrize("project", ONE_OF_EACH, indirect=True)
def test_the_gate(project):
    assert project.check(project.build("build", "-O0")).passed
    assert project.check(project.build("build", "-O0")).passed
    edited = WORK.replace("  sink(value);\n", "").replace("extern", "// Scales.\n\nextern")
    (project.root / "work.c").write_text(edited)
    assert project.check(project.build("build", "-O0")).passed
    bare = project.build("build", "-O0", work_flags=["-g0"])
    assert "no-debug-info" in project.failing_rules(bare)
    assert "lost-lines" in project.failing_rules(project.build("build", "-O2"))


@pytest.mark.parametrize(
    "project", [name for name in TOOLCHAINS if name not in ("wasm", "mingw-gcc")], indirect=True
)
def test_unwind_information(project):
    def without_unwind(path):
        found = functions(project.measure(path)).values()
        return {function.name for function in found if function.has_unwind is False}

    flags = ("-O2", "-gline-tables-only", "-fno-exceptions")
    with_tables = project.build("with", *flags, "-fasynchronous-unwind-tables")
    bare_flags = ("-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
    without = project.build("without", *flags, "-funwind-tables", work_flags=bare_flags)
    for name in (with_tables.name, "work.o"):
        assert without_unwind(with_tables.with_name(name)) == set()
        assert without_unwind(without.with_name(name)) == {"work", "never_called"}


@pytest.mark.parametrize("project", ONE_OF_EACH, indirect=True)
def test_locate_agrees_with_llvm_symbolizer(project):
    program = project.build("build", "-O2", stripped=True)
    addresses = sorted({row[0] for row in our_rows(program) if row[1] == "work.c"})
    located = dlcov.locate(program, addresses, settings=Settings(source_root=str(project.root)))
    oracle = make_dsym(program) if project.is_apple else program
    # Short names are the DWARF's. It would take others from wasm's symbols, at the wrong offset.
    listing = output_of(
        "llvm-symbolizer-22",
        "--output-style=JSON",
        "--functions=short",
        "-e",
        oracle,
        *map(hex, addresses),
    )
    assert [
        [(frame.function, frame.line or 0) for frame in found.frames] for found in located.addresses
    ] == [
        [(frame["FunctionName"], frame["Line"]) for frame in found["Symbol"]]
        for found in json.loads(listing)
    ]


@pytest.mark.parametrize("project", ["macos-arm64", "windows-x86_64", "wasm"], indirect=True)
def test_passes_and_bisect_with_a_cross_compiler(project, monkeypatch):
    monkeypatch.chdir(project.root)
    command = [*project.toolchain.compiler, "-O2", "-g", "-c", "work.c"]
    dead = WORK.splitlines().index("    sink(bias);") + 1
    assert dlcov.bisect(f"work.c:{dead}", command=command).status == "lost"
    (traced,) = dlcov.trace_passes(command=command).ledgers
    assert traced.ledger.unit == "work.c"


@pytest.mark.parametrize(
    ("project", "with_id", "without_id"),
    [
        ("macos-arm64", [], ["-no_uuid"]),
        ("mingw-gcc", ["-Wl,--build-id"], []),
        ("wasm", ["--build-id"], []),
    ],
    indirect=["project"],
)
def test_losing_the_build_id_fails(project, with_id, without_id):
    directory = project.build("build", "-O2").parent
    assert project.check(project.toolchain.link(directory, "main.o", "work.o", *with_id)).passed
    program = project.toolchain.link(directory, "main.o", "work.o", *without_id)
    assert project.failing_rules(program) == {"no-build-id"}


@pytest.mark.parametrize("project", ["macos-arm64", "windows-x86_64"], indirect=True)
def test_losing_unwind_tables_fails(project):
    assert project.check(project.build("build", "-O2")).passed
    flags = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fno-exceptions")
    program = project.build("build", "-O2", work_flags=flags)
    if not project.is_apple:
        # With -g, clang writes .debug_frame instead, which serves a debugger as well.
        run(program.parent, "llvm-objcopy-22", "--remove-section=.debug_frame", program.name)
    assert "no-unwind" in project.failing_rules(program)


def test_an_elf_build_imports_no_other_parser(forms):
    script = (
        "import sys, dlcov; dlcov.measure_paths(sys.argv[1], dlcov.load_settings(jobs=1));"
        "print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, forms("pie")]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "dlcov.binary.elf.file" in modules
    others = ("macholib", *(f"dlcov.binary.{name}.file" for name in ("macho", "coff", "wasm")))
    assert not set(others) & set(modules)


AS_ON_MACOS = """
import multiprocessing, os, signal, sys

def refuse(event, arguments):
    is_kernel_file = event == "open" and str(arguments[0]).startswith(("/proc/", "/sys/"))
    assert not is_kernel_file and event != "os.fork", (event, arguments)

for name in ("sched_getaffinity", "posix_fadvise", "memfd_create", "pidfd_open", "O_TMPFILE"):
    vars(os).pop(name, None)
del signal.sigtimedwait, signal.sigwaitinfo
sys.addaudithook(refuse)
multiprocessing.set_start_method("spawn")
import dlcov, dlcov.measure.schedule
dlcov.measure.schedule._SMALLEST_BATCH = 1  # so that small files go to workers too
result = dlcov.check(sys.argv[1], dlcov.load_settings(db=sys.argv[2], jobs=2))
print(len(result.snapshot.counted()), *sys.modules)
"""


def test_check_needs_nothing_that_only_linux_has(forms, tmp_path):
    command = [sys.executable, "-c", AS_ON_MACOS, forms("macho"), tmp_path / "history.db"]
    counted, *modules = output_of(*command).split()
    assert counted == "1"
    assert "multiprocessing.popen_spawn_posix" in modules
    assert "dlcov.runtime.ptrace" not in modules


@pytest.mark.parametrize(
    "file",
    [
        "macho/a.o",
        "macho/prog",
        "macho-fat/fat",
        "coff/dwarf.o",
        "pe-gnu/prog.exe",
        "wasm/a.o",
        "wasm/prog.wasm",
    ],
)
@pytest.mark.parametrize("kept", [20, 0.5])
def test_a_truncated_file_is_damaged(forms, tmp_path, file, kept):
    form, name = file.split("/")
    data = (forms(form) / name).read_bytes()
    (tmp_path / name).write_bytes(data[: kept if kept > 1 else int(kept * len(data))])
    (artifact,) = measure(tmp_path).artifacts
    assert artifact.status is Status.DAMAGED
    assert artifact.detail.startswith("truncated")
