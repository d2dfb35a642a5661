"""The fuzz targets, on a fixed sample of mutations. fuzz/run.sh explores far more."""

import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz.seeds import seeds
from fuzz.targets import TARGETS
from tests.binary.writer import TEXT, archive_member
from tests.measure.test_annotations import code, record, section

ELF_FORMS = ("gcc-dwarf4", "crel", "gz-clang-zstd", "riscv32", "split-clang5")
FORMS = {
    "macho": ("macho-dsym", "macho-fat"),
    "coff": ("coff", "pe-lld-i386", "pe-lld-arm64"),
    "wasm": ("wasm",),
}
WRITTEN = {
    "archive": [
        b"!<arch>\n" + archive_member("//", b"long.o/\n") + archive_member("/0", b"x"),
        b"!<arch>\n" + archive_member("#1/4", b"a.o\0x"),
        b"!<thin>\n" + archive_member("//", b"lib.a/\n") + archive_member("/0:8", b""),
    ],
    "annotations": [
        section(code(TEXT, 9, (1, 2, 3, 0)), record(6, 0, 5, 1, 2), record(7, 0, 2, 5, 0, 1, 1, 6))
    ],
    "ir": [b"define i32 @f(i32 %x) {\n  %y = add i32 %x, 1\n  ret i32 %y\n}\n"],
}
EXTREMES = [b"\xff" * 10, struct.pack("<Q", 2**60), bytes(8), b"\x80" * 10, b"\xff\xff\xff\x7f"]
BYTES = st.binary(min_size=1, max_size=2) | st.sampled_from(EXTREMES)


@pytest.mark.parametrize("target", TARGETS)
def test_a_mutated_input_is_read_or_refused(forms, target):
    files = (file for form in FORMS.get(target, ELF_FORMS) for file in forms(form).rglob("*"))
    inputs = WRITTEN.get(target) or seeds(target, files)
    assert inputs

    @settings(derandomize=True, database=None, deadline=None, max_examples=150)
    @given(st.sampled_from(range(len(inputs))), st.lists(BYTES, max_size=4), st.randoms())
    def check(index, patches, random):
        data = bytearray(inputs[index])
        for patch in patches:
            at = random.randrange(len(data))
            data[at : at + len(patch)] = patch
        TARGETS[target](bytes(data))

    check()
