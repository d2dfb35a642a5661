"""The common way through a function takes few jumps."""

import re

from tests.compiler.running import dlcc


def code_of(directory, text):
    (directory / "a.c").write_text(text)
    dlcc("-O2", "-S", "--verify-each", directory / "a.c", "-o", directory / "a.s")
    return (directory / "a.s").read_text()


def test_unlikely_code_goes_behind_the_return(tmp_path):
    text = """void rare(void), usual(void), other(void);
    void f(int x, int y) {
      if (__builtin_expect(x, 0)) { rare(); if (y) rare(); }
      if (__builtin_expect(y, 1)) usual(); else other();
    }"""
    order = re.findall(r"\b(ret|rare|usual|other)\b", code_of(tmp_path, text).partition(".size")[0])
    assert order == ["usual", "ret", "rare", "rare", "other"]


def test_a_trip_through_a_loop_takes_one_jump(tmp_path):
    text = """long f(long *p, long n) {
      while (n-- > 1) {
        if (p[n] == 7)
          return n * n;
        p[n] = 0;
      }
      return 0;
    }"""
    code = code_of(tmp_path, text)
    loop = re.search(r"^(\S+):\n(.*)\n\t(j\w+) \1$", code, re.MULTILINE | re.DOTALL)
    assert loop[3] != "jmp" and "jmp" not in loop[2] and "imul" not in loop[2]


def test_each_computed_goto_has_its_own_jump_though_a_phi_needs_a_copy(tmp_path):
    text = """#define NEXT goto *table[*pc++]
    int f(const char *pc, int (*hook)(int)) {
      static void *const table[] = {&&one, &&two, &&done};
      NEXT;
      one: hook(*pc); NEXT;
      two: hook(2); NEXT;
      done: return *pc;
    }"""
    code = code_of(tmp_path, text)
    assert code.count("jmp *") >= 3 and "jmp ." not in code
