import json
import os
import subprocess

import pytest

import dlcov
from dlcov.errors import DlcovError
from tests.blame.support import files_under, line_of, run
from tests.tools import need

UTIL = """\
#![no_std]
#[inline(never)]
pub fn mix(a: u32, k: u32) -> u32 {
    let _unused = a ^ 77;
    a ^ (k >> 3)
}
pub fn pick<T: Copy>(first: bool, a: T, b: &T) -> T {
    let other = *b;
    if first { a } else { other }
}
pub fn never<T: Copy>(a: &T) -> (T, T) {
    let copy = *a;
    (copy, copy)
}
"""
INNER = """\
#[inline(never)]
pub fn work(a: u32, b: &u32) -> u32 {
    let name = env!("CARGO_PKG_NAME").len() as u32;
    #[cfg(feature = "extra")]
    let a = util::mix(a, 99);
    util::mix(util::pick(a > 3, a, b), name)
}
include!(concat!(env!("OUT_DIR"), "/made.rs"));
"""
BUILD_SCRIPT = """\
fn main() {
    let text = "#[inline(never)] pub fn made(a: u32) -> u32 {\\n    a * 77\\n}\\n";
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made.rs", text).unwrap();
}
"""
FILES = {
    "Cargo.toml": '[package]\nname = "my-app"\nversion = "0.1.0"\nedition = "2018"\n'
    '[features]\nextra = []\n[dependencies]\nutil = { path = "util" }\n'
    "[workspace]\n[profile.release]\ndebug = true\n",
    "build.rs": BUILD_SCRIPT,
    "src/lib.rs": "#![no_std]\npub mod inner;\n",
    "src/inner.rs": INNER,
    "util/Cargo.toml": '[package]\nname = "util"\nversion = "0.1.0"\nedition = "2021"\n',
    "util/src/lib.rs": UTIL,
}


def write_project(top):
    for name, text in FILES.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    top = tmp_path_factory.mktemp("cargo")
    write_project(top)
    # The last build is an old one again, and the newest files are those of another.
    for features in ("extra", "", "extra"):
        command = [need("cargo"), "build", "-q", "-r", f"--features={features}"]
        subprocess.run(command, cwd=top, check=True)
    return top


@pytest.fixture
def project(built, monkeypatch):
    monkeypatch.chdir(built)
    before = files_under(built)
    yield built
    assert files_under(built) == before


def test_passes_traces_every_local_crate_with_the_features_of_the_build(project):
    trace = dlcov.trace_passes("target/release")
    app, util = (unit.ledger for unit in trace.ledgers)
    assert (app.unit, util.unit) == ("src/lib.rs", "util/src/lib.rs")
    assert ("src/inner.rs", line_of(INNER, "99")) in app.final_lines()
    assert not any("target/release" in note for note in trace.notes)


def test_a_member_s_directory_stands_for_that_member(project):
    assert [unit.ledger.unit for unit in dlcov.trace_passes("util").ledgers] == ["util/src/lib.rs"]


def test_a_generated_source_has_the_name_that_it_has_in_the_user_s_build(project):
    ledger = dlcov.trace_passes().ledgers[0].ledger
    (name,) = (file for file in ledger.front_end if file.endswith("made.rs"))
    assert name.startswith("target/release/build/") and (project / name).is_file()
    assert dlcov.bisect(f"{name}:2").status == "present"
    with pytest.raises(DlcovError, match="Build scripts and procedural macros are not traced"):
        dlcov.bisect("build.rs:2")


def test_sources_that_are_newer_than_the_build_are_mentioned(project):
    source = project / "util/src/lib.rs"
    written = source.stat().st_mtime
    os.utime(source)
    notes = dlcov.trace_passes().notes
    os.utime(source, (written, written))
    assert any("older than its sources" in note for note in notes)


def test_bisect_names_the_pass_in_a_dependency(project):
    answer = dlcov.bisect(f"util/src/lib.rs:{line_of(UTIL, 'let other')}")
    assert answer.status != "never-emitted"
    assert answer.unit == "src/lib.rs"  # the crate that instantiates it
    lost = dlcov.bisect(f"util/src/lib.rs:{line_of(UTIL, '_unused')}", project)
    assert lost.status == "lost" and lost.step is not None


def test_a_generic_that_nobody_uses_is_not_instantiated(project):
    said = run("bisect", f"util/src/lib.rs:{line_of(UTIL, 'let copy')}", "-p", "util/..").stdout
    assert "not instantiated here" in said and "never had code" not in said


def test_check_records_the_crates_ledgers(project, tmp_path):
    done = run("check", "target/release", "--passes", "--db", tmp_path / "db", "--format=json")
    assert sum(row["lines_lost"] for row in json.loads(done.stdout)["passes"]) > 0


def test_the_program_decides_whether_a_line_is_present(here):
    write_project(here)
    for name in ("build.rs", "src/lib.rs"):
        (here / name).unlink()
    (here / "src/main.rs").write_text(
        "fn main() {\n    std::process::exit(util::pick(std::process::id() > 3, 0, &1));\n}\n"
    )
    need("cargo")
    unused = dlcov.bisect(f"util/src/lib.rs:{line_of(UTIL, 'k >> 3')}")
    assert (unused.status, unused.step.name) == ("lost", "the linker's removal of unused code")


def test_advice_is_given_as_rustflags(here):
    write_project(here)
    manifest = here / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace("debug = true", "debug = 1"))
    before = files_under(here)
    advice = dlcov.advise(command=[need("cargo"), "build", "--release", "-p", "util"])
    assert files_under(here) == before  # not even a Cargo.lock
    assert advice.current.variable_coverage is None
    assert advice.recommended == ["-Cdebuginfo=2"] and advice.choice.same_code


def test_a_project_that_does_not_build_is_explained(here):
    write_project(here)
    (here / "util/src/lib.rs").write_text("fn (")
    need("cargo")
    with pytest.raises(DlcovError, match=r"cargo failed in .*\nerror"):
        dlcov.trace_passes(here)
    with pytest.raises(DlcovError, match="give a `cargo build` command"):
        dlcov.trace_passes(command=["cargo", "run"])
