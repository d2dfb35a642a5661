import subprocess

import pytest

import dlcov
from dlcov.errors import DlcovError
from tests.blame.support import files_under, statement_lines, write_database
from tests.tools import need

SOURCES = {
    "part.cc": "export module m:part;\nexport int twice(int a) {\n  return a * 2;\n}\n",
    "m.cc": "export module m;\nexport import :part;\nexport int f(int a) {\n  return a + 3;\n}\n"
    "export inline int seventh(int a) {\n  return a / 7;\n}\n",
    "use.cc": 'import m;\nimport "h.h";\nint g(int a) {\n'
    "  return f(twice(a)) + seventh(seven());\n}\n",
    "plain.cc": "int module(int a) {\n  return a - 1;\n}\n",
}
MAPPER = "$root .\nm:part out/part.gcm\nm out/m.gcm\n./h.h out/h.gcm\n"


@pytest.mark.parametrize("mapper", [[], ["-fmodule-mapper=a.modmap"]])
def test_modules_are_traced_and_no_interface_is_written(here, mapper):
    for name, text in {**SOURCES, "a.modmap": MAPPER}.items():
        (here / name).write_text(text)
    (here / "h.h").write_text("int seven();\n")
    start = [need("g++"), "-std=c++20", "-O2", "-g", "-fmodules-ts", *mapper, "-c"]
    subprocess.run([*start, "-x", "c++-header", "h.h"], check=True)
    entries = [{"file": name, "arguments": [*start, name]} for name in SOURCES]
    for entry in entries:
        subprocess.run(entry["arguments"], check=True)
    write_database(here, *entries)
    before = files_under(here), [path.stat().st_mtime_ns for path in sorted(here.rglob("*"))]
    trace = dlcov.trace_passes(here)
    assert (trace.skipped, trace.notes) == ([], [])
    for unit in trace.ledgers:
        assert {line for _, line in unit.ledger.final_lines()} == statement_lines(unit.output)
    inline = dlcov.bisect("m.cc:7", here)
    assert (inline.status, inline.unit) == ("present", "use.cc")
    after = files_under(here), [path.stat().st_mtime_ns for path in sorted(here.rglob("*"))]
    assert after == before


def test_an_interface_that_was_never_built_makes_no_gcm_cache(here):
    (here / "part.cc").write_text(SOURCES["part.cc"])
    dlcov.trace_passes(command=[need("g++"), "-O2", "-g", "-fmodules-ts", "-c", "part.cc"])
    assert [path.name for path in here.iterdir()] == ["part.cc"]


def test_a_mapper_that_is_a_program_is_not_run(here):
    (here / "a.cc").write_text(SOURCES["plain.cc"])
    with pytest.raises(DlcovError, match="mapper is a server"):
        dlcov.trace_passes(command=[need("g++"), "-fmodules-ts", "-fmodule-mapper=|true", "a.cc"])
