"""Parts that are easy to reach from a unit test. Here ordinary C reaches each, and then runs."""

import pytest

from compiler.ir.debug_loc import DebugLoc
from compiler.mir.cse_builder import CSEBuilder
from compiler.mir.types import BankedType, RegisterClass
from compiler.passes import block_utils
from compiler.x86 import allocate
from tests.compiler.debuginfo.test_annotations import contributions
from tests.compiler.running import build, run


@pytest.fixture
def spy(monkeypatch):
    """Gives a list that collects the arguments and the result of each call of a function."""

    def install(owner, name):
        calls, original = [], getattr(owner, name)

        def recording(*arguments):
            calls.append((*arguments, original(*arguments)))
            return calls[-1][-1]

        monkeypatch.setattr(owner, name, recording)
        return calls

    return install


def output_of(directory, text):
    return run(build(directory, "int printf(const char *, ...);\n" + text, "-O2", "-g"))


DIGITS = """\
volatile int input = -4711;
int main(void) {
  for (int n = input; n;) {
    int digit = n % 10;
    n /= 10;
    printf("%d", digit);
  }
}
"""


def test_a_remainder_hoists_the_quotient_that_follows(tmp_path, spy):
    hoists = spy(CSEBuilder, "_hoist")
    assert output_of(tmp_path, DIGITS) == "-1-1-7-4"
    assert "G_SMULH" in [instr.opcode for _, instr, _ in hoists]
    assert {instr.loc.line for _, instr, _ in hoists} == {0}


OTHER_BANK = """\
volatile long whole = 7;
volatile float real = 1;
int main(void) {
  long value = whole, first, second;
  int bits;
  __asm__ volatile("movq %1, %0" : "=r"(first) : "x"(value));
  printf("%ld ", first);
  __asm__ volatile("movq %1, %0" : "=r"(second) : "x"(value));
  __asm__ volatile("movl %1, %0" : "=r"(bits) : "r"(real));
  printf("%ld %x", second, bits);
}
"""


@pytest.mark.parametrize("spills", [False, True])
def test_asm_operands_are_built_in_a_class_or_a_bank(tmp_path, spy, monkeypatch, spills):
    if spills:
        monkeypatch.setattr(allocate._Assignment, "_claim", lambda self, interval, reg: False)
    made = spy(CSEBuilder, "_register_for")
    assert output_of(tmp_path, OTHER_BANK) == "7 7 3f800000"
    kinds = [type(destination) for _, destination, _ in made]
    # The two statements with an "x" operand share one move.
    assert (kinds.count(RegisterClass), kinds.count(BankedType)) == (1, 1)


CHOICE = """\
volatile int input = 3;
int main(void) {
  int size;
  if (input < 2) size = printf("small"); else size = input;
  printf("%d", size);
}
"""


def test_a_phis_copy_falls_back_on_the_phis_location(tmp_path, spy):
    choices = spy(DebugLoc, "or_else")
    assert output_of(tmp_path, CHOICE) == "3"
    assert any(
        first.is_empty and result is second and result.line for first, second, result in choices
    )


UNKNOWN = """\
volatile int input = 3;
int main(void) {
  static void *const next[] = {&&even, &&odd};
  int n = input;
  while (n < 6)
    n += input;
  goto *next[n & 1];
even: printf("even");
  goto *next[1];
odd: printf("odd");
}
"""


def test_the_front_end_and_a_pass_say_unknown(tmp_path, spy):
    said = spy(DebugLoc, "unknown")
    assert output_of(tmp_path, UNKNOWN) == "evenodd"
    assert {loc.pass_name for (loc,) in said} == {"loop-rotate"}
    (unit,) = contributions(tmp_path / "a.out")
    reasons = {(item.reason, item.pass_name) for item in unit.code[0].explanations}
    assert ("unknown", "front-end") in reasons


ASM_GOTO = """\
int sign(int x) {
  int result = -4;
  if (x)
    __asm__ goto("testl %0, %0; js %l[out]" :: "r"(x) :: out);
  result = x + 1;
out:
  return result;
}
int (*volatile call)(int) = sign;
int main(void) { printf("%d %d %d", call(-2), call(0), call(2)); }
"""


def test_asm_goto_has_its_edges_split(tmp_path, spy):
    splits = spy(block_utils, "split_edge")
    assert output_of(tmp_path, ASM_GOTO) == "-4 1 3"
    assert "callbr" in [source.terminator.opcode for source, _, _ in splits]
