"""The .debug_dlcov section: from the example of its own page, and from dlcc."""

import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from dlcov.binary.annotations import read_annotations
from dlcov.binary.errors import DamagedError
from dlcov.model.counts import AnnotatedBytes, Reason
from dlcov.model.ledger import Drop, Fate, LostLine, Pass, Stage
from dlcov.model.snapshot import Status
from tests.binary.writer import (
    TEXT,
    Function,
    debug_info,
    program,
    row,
    sequence,
    unit,
    with_length,
)
from tests.measure.support import functions, lines, measure, measure_bytes, run
from tests.tools import need

PAGE = Path(__file__).parents[2] / "docs/annotation-section.md"
STRINGS = b"\0".join([b"", b"a.c", b"/src", b"dlcc", b"dce", b"f", b"add", b""])


def record(tag, *fields):
    payload = b"".join(each if isinstance(each, bytes) else bytes([each]) for each in fields)
    return bytes([tag, len(payload)]) + payload


def code(start, size, *ranges):
    return record(5, 5, struct.pack("<Q", start), size, len(ranges), *map(bytes, ranges))


def section(*records, version=1):
    opening = record(1, 7, STRINGS) + record(2, 1, 2, 3) + record(3, 1, 1) + record(4, 1, 4, 1)
    return with_length(struct.pack("<HBB", version, 8, 0) + opening + b"".join(records))


def annotated(tmp_path, data, **options):
    rows = sequence(row(TEXT, 2), row(TEXT + 8, 0), row(TEXT + 20, 3), end=TEXT + 30)
    sections = {".debug_dlcov": data, **debug_info(unit(producer="dlcc"))}
    return measure_bytes(tmp_path, program(rows, sections=sections, **options))


def test_the_example_of_the_page(tmp_path):
    example = re.search(r"```asm\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    function = '.file 1 "/src/a.c"\n.type f,@function\nf:\n.loc 1 2\n.rept 16\nnop\n.endr\n'
    function += ".loc 1 0\n.rept 16\nnop\n.endr\n.size f,32\n"
    (tmp_path / "a.s").write_text(function + example)
    run(tmp_path, "clang-22", "-c", "a.s")
    snapshot = measure(tmp_path / "a.o")
    assert snapshot.summary.annotated == [
        AnnotatedBytes(Reason.UNEXPLAINED, "", 12),
        AnnotatedBytes(Reason.COMPILER_GENERATED, "regalloc", 4),
    ]
    ledger = snapshot.ledger(snapshot.ledgers[0])
    assert ledger.passes[2] == Pass("regalloc", Stage.MACHINE)
    assert ledger.lost == [LostLine("a.c", 3, "f", "dce", Fate.DELETED, ("store",))]
    assert ledger.final_lines() == lines(snapshot) == {("a.c", 2)}


def test_a_range_explains_only_bytes_that_have_no_line(tmp_path):
    snapshot = annotated(tmp_path, section(code(TEXT, 32, (4, 6, 2, 0), (29, 2, 99, 0))))
    assert functions(snapshot)["f"].annotated == snapshot.artifacts[0].annotated
    assert {each.reason: each.size for each in snapshot.summary.annotated} == {
        Reason.DROPPED: 2,
        Reason.UNKNOWN: 1,
        Reason.UNEXPLAINED: 11,
    }


@pytest.mark.parametrize("start", [0, TEXT + 8])
def test_a_discarded_functions_record_explains_nothing(tmp_path, start):
    snapshot = annotated(tmp_path, section(code(start, 32, (0, 32, 1, 0))))
    assert snapshot.summary.annotated == [AnnotatedBytes(Reason.UNEXPLAINED, "", 14)]


def test_code_of_other_compilers_is_not_unexplained(tmp_path):
    both = [Function("f", TEXT, 30), Function("_start", TEXT + 64, 16)]
    snapshot = annotated(tmp_path, section(code(TEXT, 30, (8, 12, 4, 0))), functions=both)
    assert snapshot.summary.annotated == [AnnotatedBytes(Reason.MERGED, "dce", 12)]


def test_unknown_records_and_trailing_fields_are_skipped(tmp_path):
    drops = [record(9, 0, 5, 6, 0, 4, 0, b"newer"), record(9, 0, 5, 6, 0, 0, 0)]
    snapshot = annotated(tmp_path, section(record(100, b"other"), record(8, 0, 9, 5, 0), *drops))
    ledger = snapshot.ledger(snapshot.ledgers[0])
    assert ledger.added == {"a.c": [9]}
    assert ledger.drops == [
        Drop("dce", "f", "add", "a.c", 4, True),
        Drop("dce", "f", "add", None, None, True),
    ]


def test_another_version_is_reported_and_the_lines_are_still_measured(tmp_path):
    snapshot = annotated(tmp_path, section(version=2))
    (artifact,) = snapshot.artifacts
    assert (artifact.status, artifact.annotated, snapshot.ledgers) == (Status.MEASURED, [], [])
    assert "version 2 of .debug_dlcov" in artifact.detail


@pytest.mark.parametrize(
    "data",
    [
        section()[:-1],
        section(record(2, 99, 0, 0)),
        section(record(8, 0, 9, 5, 0), record(3, 1, 2)),
        section(record(3, b"\x80" * 8 + b"\x10")),
        section(code(TEXT, 8, (4, 5, 1, 0))),
        section(code(TEXT, 8, (0, 4, 1, 0), (3, 1, 1, 0))),
    ],
)
def test_damage(data):
    with pytest.raises(DamagedError):
        read_annotations(data, False)


def test_dlccs_ledgers_survive_linking_and_count_once(forms, tmp_path):
    forms("symbols-utf8")  # for the sources
    need("clang-22")
    dlcc = [sys.executable, "-c", "from compiler.driver.main import main; main()"]
    sources = [forms.sources / "a.c", forms.sources / "m.c"]
    subprocess.run(
        [*dlcc, "-O2", "-g", "-ffunction-sections", "-c", *sources], cwd=tmp_path, check=True
    )
    objects = measure(tmp_path, source_root=forms.sources)
    ledgers = [objects.ledger(each) for each in objects.ledgers]
    assert [ledger.unit for ledger in ledgers] == ["a.c", "m.c"]
    assert ledgers[0].final_lines() | ledgers[1].final_lines() == lines(objects)

    run(tmp_path, "gcc", "-Wl,--gc-sections", "a.o", "m.o", "-o", "prog")
    linked = measure(tmp_path, source_root=forms.sources)
    assert linked.ledgers == objects.ledgers
    assert "never_called" not in functions(linked)
    assert sum(each.size for each in linked.summary.annotated) == linked.totals.line_zero_bytes
    assert Reason.UNEXPLAINED not in {each.reason for each in linked.summary.annotated}
