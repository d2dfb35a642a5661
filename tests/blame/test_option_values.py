import re
import subprocess

import pytest

import dlcov
from dlcov.blame import flags
from dlcov.blame.option_values import grouped
from tests.blame.support import files_under
from tests.tools import need


@pytest.mark.parametrize("program", ["clang-22", "gcc"])
@pytest.mark.parametrize(
    "options",
    [
        "--include p.h -c a.c",
        "--imacros p.h --compile a.c --output out.o",
        "--include=body.c --include p.h --language c -c a.c --write-dependencies",
        "-c a.c --include-directory lib.a --define-macro SEVEN=7",
    ],
)
def test_a_value_is_not_taken_for_an_input(here, program, options):
    (here / "p.h").write_text("#define SEVEN 7\n")
    (here / "body.c").write_text("extern int other;\n")
    (here / "a.c").write_text("int f(int a) {\n  return a * SEVEN;\n}\n")
    before = files_under(here)
    trace = dlcov.trace_passes(command=[need(program), "-O2", "-g", *options.split()])
    assert [unit.ledger.unit for unit in trace.ledgers] == ["a.c"]
    assert files_under(here) == before


def test_a_header_after_an_option_of_a_later_compiler_is_kept():
    assert flags.parse(["-fnovel", "p.h", "-c", "a.c", "-o", "a.o"]).options == ["-fnovel", "p.h"]


def test_options_take_as_many_words_as_clang_gives_them(here):
    """Clang complains of each word that it takes for an input, since none of them exists."""
    clang = need("clang-22")
    listing = subprocess.check_output([clang, "--autocomplete=-"], text=True)
    ends_early = re.compile(r"-W.|-+($|help|version|print|dump[mv]|config|driver-mode|ccc-print)")
    names = [name for name in re.findall(r"^-\S*", listing, re.M) if not ends_early.match(name)]
    names = [name for name in names if name[-1] != "=" and name != "-validator-version"]
    words = [word for number, name in enumerate(names) for word in (name, f"word{number}")]
    said = subprocess.run([clang, "-###", *words], capture_output=True, text=True).stderr
    inputs = set(re.findall(r"no such file or directory: '(word\d+)'", said))
    assert len(inputs) > 1000
    assert {group[0] for group in grouped(words) if group[0].startswith("word")} == inputs
