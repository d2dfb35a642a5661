from compiler.ir.parser import parse_module
from compiler.ir.verifier import verify_module
from compiler.passes.block_utils import delete_dead_blocks, detach_dead_blocks
from tests.compiler.ir.support import named
from tests.compiler.passes.file_tests import DIRECTORY


def dead_catchpad():
    module = parse_module((DIRECTORY / "blocks" / "dead-catchpad.ll").read_text())
    return module, module.functions[-1]


def test_every_exit_of_a_dead_pad_becomes_unreachable():
    module, function = dead_catchpad()
    exits = [named(function, name) for name in ("first", "second", "third", "left", "right")]
    detach_dead_blocks([named(function, name) for name in ("dispatch", "handler", "cleanup")])
    assert [block.terminator.opcode for block in exits] == ["unreachable"] * 5
    assert named(function, "r").blocks == [function.entry]
    verify_module(module)


def test_a_dead_block_whose_address_is_taken_stays_empty():
    module = parse_module("""
        define ptr @f(ptr %p) {
        entry:
          ret ptr blockaddress(@f, %label)
        label:
          store i8 0, ptr %p
          br label %gone
        gone:
          ret ptr null
        }""")
    (function,) = module.functions
    delete_dead_blocks(function, function.blocks[1:])
    assert [inst.opcode for inst in function.instructions()] == ["ret", "unreachable"]
    verify_module(module)
