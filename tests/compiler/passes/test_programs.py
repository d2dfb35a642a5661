"""The whole pipeline on C programs. Where LLVM compiles the result, only passes are on trial."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from compiler.ir.debug_records import VALUE
from compiler.ir.dominators import DominatorTree
from compiler.ir.instruction import Instruction
from compiler.ir.parser import parse_module
from compiler.ir.printer import print_module
from compiler.passes.pipeline import PipelineOptions, optimize
from compiler.tracking.tracker import Tracker
from tests.compiler.ir.support import assert_llvm_accepts, front_end, llvm_opt, run_with_llvm
from tests.tools import need

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.c"))
EVERYTHING = Path(__file__).parents[1] / "ir" / "everything.c"
each_source = pytest.mark.parametrize("source", [*PROGRAMS, EVERYTHING], ids=lambda path: path.stem)


def optimized(text, level=2, tracker=None):
    module = parse_module(text)
    optimize(module, PipelineOptions(level=level, verify_each=True), tracker or Tracker())
    return module


@pytest.mark.parametrize("source", PROGRAMS, ids=lambda path: path.stem)
@pytest.mark.parametrize(("clang", "level"), [("clang-22", 0), ("clang-19", 1), ("clang-22", 2)])
def test_the_program_prints_what_it_does_with_gcc(source, clang, level, tmp_path):
    subprocess.run([need("gcc"), "-w", source, "-o", tmp_path / "reference"], check=True)
    module = optimized(front_end(source, f"-O{level}", "-g", clang=clang), level)
    expected = subprocess.check_output([tmp_path / "reference"], text=True)
    assert run_with_llvm(module, tmp_path) == expected


@pytest.mark.parametrize("source", PROGRAMS, ids=lambda path: path.stem)
def test_our_back_end_gives_the_same_output(source, tmp_path):
    need("clang-22")
    outputs = []
    for compiler in ([need("gcc")], [Path(sys.executable).with_name("dlcc"), "-O2", "-g"]):
        subprocess.run([*compiler, "-w", source, "-o", tmp_path / "program"], check=True)
        outputs.append(subprocess.check_output([tmp_path / "program"]))
    assert outputs[0] == outputs[1]


@each_source
def test_no_pass_leaves_a_location_unexplained(source):
    tracker = Tracker()
    module = optimized(front_end(source, "-O2", "-g", "-fexceptions"), tracker=tracker)
    assert tracker.faults() == []
    assert "temporary(" not in print_module(module)
    assert_llvm_accepts(print_module(module, annotations=False))


@each_source
def test_every_record_has_its_value_computed(source):
    for function in optimized(front_end(source, "-O2", "-g")).definitions():
        tree = DominatorTree(function)
        seen = set()
        for inst in [inst for block in tree.blocks for inst in block]:
            for record in inst.records or ():
                if record.kind == VALUE and isinstance(record.value, Instruction):
                    assert record.value in seen
                    assert tree.dominates(record.value.block, inst.block)
            seen.add(inst)


@each_source
def test_debug_info_and_tracking_change_no_code(source):
    def code(text, tracker):
        printed = print_module(optimized(text, tracker=tracker), annotations=False)
        return re.sub(r", !.*|^!.*\n", "", llvm_opt(printed, "-strip-debug"), flags=re.MULTILINE)

    text = front_end(source, "-O2", "-g")
    expected = code(text, Tracker(track_origins=True))
    assert code(text, Tracker(enabled=False)) == expected
    assert code(llvm_opt(text, "-strip-debug"), Tracker()) == expected
