"""`dlcov lines`."""

import json
import shutil

import pytest
from elftools.dwarf.lineprogram import LineProgram
from typer.testing import CliRunner

from dlcov.binary.containers import open_object
from dlcov.binary.discover import discover
from dlcov.binary.survey import survey
from dlcov.cli.main import app
from dlcov.errors import MeasureError, UsageError
from dlcov.measure import inspection
from tests.binary.writer import TEXT, Function, debug_info, program, row, sequence, unit
from tests.measure.support import measure, run
from tests.measure.test_annotations import code, section


def lines(*arguments):
    result = CliRunner().invoke(app, ["lines", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def document(*arguments):
    return json.loads(lines(*arguments, "--format", "json"))["artifacts"]


@pytest.fixture
def written(tmp_path):
    rows = sequence(row(TEXT + 1, 2), row(TEXT + 2, 0), row(TEXT + 8, 1), end=TEXT + 16)
    sections = {".debug_dlcov": section(code(TEXT, 9, (2, 5, 4, 0))), **debug_info(unit())}
    elf = program(rows, sections=sections, functions=[Function("f\x1b[2J", TEXT, 9)])
    elf.code = b"\x55\x90\xe8\0\0\0\0\x5d\xc3".ljust(16, b"\x90")
    (tmp_path / "prog").write_bytes(bytes(elf))
    (tmp_path / "a.c").write_bytes(b"\xef\xbb\xbfint first;\r\n\tint second;\r\n")
    return tmp_path / "prog", "--path-map", f"/src={tmp_path}", "--source-root", tmp_path


def test_text(written):
    assert lines(*written, "--disassemble").splitlines() == [
        r"f\x1b[2J  a.c:2",
        "  2 lines, 9 bytes (22.2% located, 66.7% line 0, 11.1% unmapped), 1 call at line 0,"
        " 1 backward step",
        "  0x1000    1  no row        unexplained",
        "        1000:  push rbp",
        "  0x1001    1  2       stmt  int second;",
        "        1001:  nop",
        "  0x1002    6  line 0  stmt  merged (dce) at 0x1002; unexplained at 0x1007",
        "        1002:  call 0x1007    <- call at line 0",
        "        1007:  pop rbp",
        "  0x1008    1  1       stmt  int first;",
        "        1008:  ret",
        "",
        "prog: 2 lines, 9 bytes (22.2% located, 66.7% line 0, 11.1% unmapped)",
        "  bytes without a line:",
        "           5  merged (dce)",
        "           2  unexplained",
        "  calls at line 0: 1",
        r"           1  f\x1b[2J  a.c",
        "  backward steps: 1",
        r"           1  f\x1b[2J  a.c",
    ]


@pytest.fixture
def pyelftools_runs(monkeypatch):
    """The line programs that pyelftools itself has decoded."""
    runs = []
    decode = LineProgram.get_entries
    monkeypatch.setattr(LineProgram, "get_entries", lambda self: runs.append(self) or decode(self))
    return runs


@pytest.mark.parametrize(
    ("limit", "flags", "reader"),
    [
        (None, [], "pyelftools"),
        (None, ["--reader", "fast"], "fast"),
        (10, [], "fast"),
        (10, ["--reader", "pyelftools"], "pyelftools"),
    ],
)
def test_which_reader_runs(written, pyelftools_runs, monkeypatch, limit, flags, reader):
    if limit is not None:
        monkeypatch.setattr(inspection, "MAX_PYELFTOOLS_BYTES", limit)
    (artifact,) = document(*written, *flags)
    assert artifact["reader"] == reader
    assert len(pyelftools_runs) == (reader == "pyelftools")
    assert artifact["totals"]["lines"] == 2


def test_the_limit_holds_for_an_archive_as_a_whole(forms, monkeypatch):
    archive = forms("ar-bsd") / "lib.a"
    sizes = [survey(open_object(member.extent)).line_bytes for member in discover([archive])]
    for limit, reader in [(sum(sizes), "pyelftools"), (sum(sizes) - 1, "fast")]:
        monkeypatch.setattr(inspection, "MAX_PYELFTOOLS_BYTES", limit)
        assert [member["reader"] for member in document(archive)] == [reader] * len(sizes)


def test_a_whole_build_goes_to_pyelftools_only_when_asked(written, pyelftools_runs):
    measure(written[0])
    assert pyelftools_runs == []
    measure(written[0], reader="pyelftools")
    assert len(pyelftools_runs) == 1


def test_json(written):
    (artifact,) = document(*written)
    (function,) = artifact["functions"]
    assert [(each["address"] - TEXT, each["line"]) for each in function["rows"]] == [
        (0, None),
        (1, 2),
        (2, 0),
        (8, 1),
    ]
    merged = {"address": TEXT + 2, "size": 5, "reason": "merged", "pass": "dce"}
    assert function["rows"][2]["annotations"][0] == merged
    assert function["totals"] == artifact["totals"]


@pytest.mark.parametrize(
    "file", ["gc-lld/prog", "clang-samenames/a.o", "ar-bsd/lib.a", "debuglink/prog"]
)
def test_the_rows_add_up_to_the_figures(forms, file):
    form, name = file.split("/")
    for artifact in document(forms(form) / name):
        for function in artifact["functions"]:
            rows, totals = function["rows"], function["totals"]
            assert sum(each["size"] for each in rows if each["line"]) == totals["located_bytes"]
            assert sum(each["size"] for each in rows) == totals["code_bytes"]
            statements = (each for each in rows if each["line"] and "is_stmt" in each["flags"])
            assert len({(each["file"], each["line"]) for each in statements}) == totals["lines"]


@pytest.mark.parametrize(
    "form",
    [
        "aarch64-be",
        "arm",
        "thumb",
        "riscv64",
        "ppc64",
        "ppc64le",
        "s390x",
        "mips",
        "x32",
        "sparc64",
    ],
)
def test_calls_are_recognized_on_each_machine(forms, form):
    (artifact,) = document(forms(form) / "prog", "-f", "twin_one", "-d")
    instructions = [
        each for row in artifact["functions"][0]["rows"] for each in row["instructions"]
    ]
    assert (
        sum(each["size"] for each in instructions)
        == artifact["functions"][0]["totals"]["code_bytes"]
    )
    assert sum(each["is_call"] for each in instructions) == 1, instructions


@pytest.mark.parametrize("name", ["grow", "Box<int>::grow", "_ZN3BoxIiE4growEi", "*::gr*"])
def test_a_function_answers_to_each_of_its_names(forms, name):
    (artifact,) = document(forms("comdat-lld") / "prog", "-f", name)
    assert [each["name"] for each in artifact["functions"]] == ["Box<int>::grow(int)"]


def test_variables_and_their_histogram(forms):
    text = lines(forms("clang-dwarf5") / "a.o", "-f", "walk", "--variables")
    assert " bytes  r in mix" in text
    assert "[90%,100%)" in text


def test_sources_that_are_missing_or_changed(forms, tmp_path):
    forms("pie")
    shutil.copytree(forms.sources, tmp_path, dirs_exist_ok=True)
    run(tmp_path, "clang-22", "-g", "-c", "a.c")
    assert document(tmp_path / "a.o")[0]["source_problems"] == []
    (tmp_path / "inc/mix.h").unlink()
    (tmp_path / "a.c").write_text("edited\n" * 30)
    assert document(tmp_path / "a.o", "--source-root", tmp_path)[0]["source_problems"] == [
        {"file": "a.c", "fault": "checksum-mismatch"},
        {"file": "inc/mix.h", "fault": "missing"},
    ]
    assert "edited" not in lines(tmp_path / "a.o")


@pytest.mark.parametrize(
    ("form", "arguments", "error", "message"),
    [
        ("stripped", ["prog"], MeasureError, "prog: its code has no line table"),
        ("partial", ["cut.o"], MeasureError, "cut.o: truncated"),
        ("coff", ["codeview.obj"], MeasureError, "codeview.obj: its debug info is CodeView"),
        ("hexagon", ["a.o", "-d"], MeasureError, "cannot disassemble"),
        ("pie", ["prog", "-f", "mix"], UsageError, "has no function mix"),
        ("pie", ["."], UsageError, "is a directory"),
    ],
)
def test_errors(forms, form, arguments, error, message):
    with pytest.raises(error, match=message):
        lines(forms(form) / arguments[0], *arguments[1:])
