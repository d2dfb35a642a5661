"""Every form of forms.sh: its status, and its rows beside llvm-dwarfdump's."""

import re

import pytest

from dlcov.model.snapshot import Kind, Status
from tests.measure.oracle import Llvm, disagreements, elf_files
from tests.measure.support import FORMS_SCRIPT, by_path, byte_counts, functions, lines, stored

LINKERS = ("bfd", "gold", "lld")
GENERATED = [
    *(f"{compiler}-dwarf{version}" for compiler in ("gcc", "clang") for version in (2, 3, 4, 5)),
    *(
        f"{form}-{linker}"
        for form in ("comdat", "comdat-diff", "emit-relocs")
        for linker in LINKERS
    ),
    *(f"{form}-{linker}" for form in ("gc", "gc-v4") for linker in LINKERS),
    *(f"{form}{version}" for form in ("split-gcc", "split-clang") for version in (4, 5)),
    *(f"{form}{version}" for form in ("types-gcc", "types-clang") for version in (4, 5)),
    *("icf-gold", "icf-lld", "gz-gcc-zlib", "gz-gcc-zlib-gnu", "gz-clang-zlib", "gz-clang-zstd"),
    *("avr", "msp430", "bpf"),
]
ALL_FORMS = [*re.findall(r"^form (\S+)", FORMS_SCRIPT.read_text(), re.MULTILINE), *GENERATED]

#: The artifacts that are not `measured`, by form. Files that hold only DWARF are `no-code`.
OTHER_STATUSES = {
    "asm": {"nog.o": Status.NO_DEBUG_INFO},
    # lld puts its code above 64 KiB, where the table's 16-bit addresses cannot point.
    "avr-linked": {"prog": Status.NO_DEBUG_INFO},
    "coff": {"codeview.obj": Status.UNSUPPORTED},
    "data-only": dict.fromkeys(["clang.o", "gcc.o"], Status.NO_CODE),
    "mixed-nodebug": {"a.o": Status.NO_DEBUG_INFO},
    "partial": dict.fromkeys(["cut.o", "empty.o", "tail.o"], Status.DAMAGED),
    "rust-lto": {"libl.rlib": Status.NO_CODE},
    "rust-nog": {"libl.rlib": Status.NO_DEBUG_INFO},
    **{
        form: {"prog": Status.NO_DEBUG_INFO}
        for form in ("debuglink-missing", "debuglink-stale", "no-shdrs", "stripped")
    },
    **{
        form: dict.fromkeys(["a.o", "m.o", "prog"], Status.NO_DEBUG_INFO)
        for form in ("no-g", "strip-debug")
    },
    **{
        form: dict.fromkeys(["a.o", "m.o"], Status.NO_CODE)
        for form in ("lto-gcc-slim", "lto-clang", "lto-clang-thin")
    },
}
ONLY_DWARF = re.compile(r".*(\.dwo|\.dwp|common\.debug|\.rmeta(-link)?\))")
#: These take seconds. benchmarks/reader_agreement.py leaves nothing out.
NOT_WITH_LLVM = ("gz-lld-zstd-large", "rust-nog")


@pytest.mark.parametrize("form", ALL_FORMS)
def test_form(forms, form, tmp_path):
    snapshot = forms.measure(form)
    assert snapshot.artifacts or form == "pch"
    for artifact in snapshot.artifacts:
        expected = OTHER_STATUSES.get(form, {}).get(
            artifact.path.partition("(")[0], Status.MEASURED
        )
        assert artifact.status is (Status.NO_CODE if ONLY_DWARF.match(artifact.path) else expected)
        assert bool(artifact.detail) == (artifact.status is not Status.MEASURED)
        assert artifact.defects == []
    assert len(lines(snapshot)) == snapshot.totals.lines
    assert stored(forms.measure(form, reader="pyelftools")) == stored(snapshot)
    if form not in (*NOT_WITH_LLVM, "partial"):
        for file in elf_files(forms(form), tmp_path):
            assert disagreements(file, tmp_path) == [], file


@pytest.mark.parametrize(
    "form",
    ["clang-dwarf5", "gc-bfd", "gc-gold", "icf-lld", "thumb", "micromips", "riscv64", "static"],
)
def test_bytes_agree_with_a_count_from_llvms_listings(forms, form):
    totals = forms.measure(form, "prog").totals
    mask = -2 if form in ("thumb", "micromips") else -1
    expected = Llvm(forms(form) / "prog").byte_counts(mask)
    assert (totals.code_bytes, totals.located_bytes, totals.line_zero_bytes) == expected


@pytest.mark.parametrize(
    ("form", "file"),
    [
        *((f"{cc}-dwarf{version}", "prog") for cc in ("gcc", "clang") for version in (2, 4, 5)),
        *((f"split-{cc}{version}", "prog") for cc in ("gcc", "clang") for version in (4, 5)),
        *((form, "prog") for form in ("gcc-dwarf64", "clang-dwarf64", "lto-gcc-fat", "lto-clang")),
        *((form, "onetext.o") for form in ("riscv64", "aarch64-be", "thumb", "mips64el", "i386")),
        ("comdat-clang", "x.o"),
    ],
)
def test_variables_agree_with_llvm_dwarfdump(forms, form, file):
    totals = forms.measure(form, file).totals
    scope, covered = totals.variable_scope_bytes, totals.variable_covered_bytes
    assert (scope, covered, totals.variable_entry_value_bytes) == Llvm(
        forms(form) / file
    ).variables()
    assert 0 < covered <= scope


def test_the_histogram_agrees_with_llvm_dwarfdump(forms):
    # With one unit each, since it misses left-out variables in later units.
    for form, file in (("gcc-hotcold", "cold.so"), ("shared", "liba.so.1.0"), ("crel", "a.o")):
        assert forms.measure(form, file).summary.histogram == Llvm(forms(form) / file).histogram()


@pytest.mark.parametrize(
    ("form", "like"),
    [
        *((form, "gcc-dwarf5") for form in ("gcc-dwarf64", "build-tree")),
        *((form, "gcc-dwarf5") for form in ("debuglink", "debuglink-subdir", "eu-strip", "pie")),
        *((form, "gcc-dwarf5") for form in ("gz-gcc-zlib-gnu", "gz-bfd-zstd", "emit-relocs-bfd")),
        *((form, "ld-r-bfd") for form in ("ar-gnu", "ar-thin", "ar-dupnames")),
        *((form, "clang-dwarf5") for form in ("split-clang4", "split-single", "gz-clang-zstd")),
        *((form, "clang-funcsec") for form in ("clang-samenames", "crel", "ar-bsd", "ld-r-lld")),
        ("dwz-sup", "dwz-multi"),
        ("dwz-parent", "dwz-abs"),
        ("types-clang5", "comdat-clang"),
        ("comdat-lld", "comdat-bfd"),
        ("gc-gold", "gc-lld"),
    ],
)
def test_packaging_does_not_change_the_figures(forms, form, like):
    assert forms.measure(form).totals == forms.measure(like).totals


def test_firmware_at_address_zero_measures_as_it_does_elsewhere(forms):
    assert forms.measure("thumb-rom0").totals == forms.measure("thumb", "prog").totals


@pytest.mark.parametrize("form", ["ppc64", "riscv64-norelax", "loongarch64-norelax", "micromips"])
def test_a_function_measures_the_same_in_its_object_and_in_the_program(forms, form):
    compiled, linked = (functions(forms.measure(form, file))["walk"] for file in ("a.o", "prog"))
    assert compiled.located_bytes > 0
    assert compiled.unmapped_bytes == 0
    assert (compiled.code_bytes, compiled.lines) == (linked.code_bytes, linked.lines)
    assert compiled.variables == linked.variables


def test_a_unit_is_stored_once_for_its_object_and_its_program(forms):
    snapshot = forms.measure("gcc-dwarf5")
    units = {path: snapshot.contents(each).units for path, each in by_path(snapshot).items()}
    assert set(units["a.o"] + units["m.o"]) < set(units["prog"])


@pytest.mark.parametrize("form", ["dwz-multi", "dwz-sup", "dwz-single", "types-clang5"])
def test_declarations_in_other_units_and_files_are_resolved(forms, form):
    origins = {
        (each.name, unit.files[each.file], each.line)
        for unit in forms.measure(form).units()
        for each in unit.origins
    }
    assert {("_ZN3BoxIiE4growEi", "box.h", 4), ("_Z4lefti", "x.cc", 2)} <= origins


def test_after_lto_a_function_still_has_its_own_file(forms):
    (unit,) = (each for each in forms.measure("lto-gcc-slim").units() if each.name)
    places = {each.name: (unit.files[each.file], each.line) for each in unit.origins}
    assert (places["walk"], places["mix"], places["main"]) == (
        ("a.c", 8),
        ("inc/mix.h", 1),
        ("m.c", 6),
    )


def test_a_cold_part_in_another_section_belongs_to_its_function(forms):
    compiled, linked = (forms.measure("gcc-hotcold", file) for file in ("cold.o", "cold.so"))
    assert list(functions(compiled)) == ["pick"]
    assert compiled.totals == linked.totals


def test_many_sections_and_several_zstd_frames(forms):
    assert byte_counts(forms.measure("many-sections").totals) == (1, 0, 0)
    assert forms.measure("gz-lld-zstd-large").totals.lines == 50_000


def test_rusts_standard_library_is_apart_from_the_project(forms):
    def own_files(form):
        return [file.path for file in forms.measure(form).files if not file.path.startswith("/")]

    assert [file for file in own_files("rust") if file in ("l.rs", "r.rs")] == ["l.rs", "r.rs"]
    assert not {"l.rs", "r.rs"} & set(own_files("rust-nog"))


def test_a_missing_debug_file_is_told_from_a_stale_one(forms):
    assert "prog.debug is missing" in forms.measure("debuglink-missing", "prog").artifacts[0].detail
    assert "prog.debug is stale" in forms.measure("debuglink-stale", "prog").artifacts[0].detail


def test_kinds(forms):
    kinds = [forms.measure(form).artifacts[0].kind for form in ("pie", "no-pie", "shared", "crel")]
    assert kinds == [Kind.PROGRAM, Kind.PROGRAM, Kind.SHARED_LIBRARY, Kind.OBJECT]
