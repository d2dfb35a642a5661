"""What counts as an edit of a function, and what is only a renaming."""

import pytest

from dlcov.gate.edits import SourceEdits, Texts
from tests.gate.builds import Build

C = """\
enum mode { FAST, SLOW };
struct list { int length; struct list *next; };
int push(int); int pop(int);
template <typename Visitor> void each(Visitor visit) { visit(1); }
int f(struct list *list, int a, int b) {
    int count = 0, step = 1;
    Table *table = find(list->length, FAST);
    for (int i = 0; i < a * LIMIT; i += step)
        count += push(b) & MASK;
    if (table) goto done;
done:
    return count;
}
"""
RUST = """\
pub struct Stack { depth: u32 }
fn push(x: u32) {} fn pop(x: u32) {}
fn f(stack: &Stack, n: u32) -> u32 {
    let mut total = stack.depth;
    for item in 0..LIMIT { push(item); }
    match find(n) { Some(found) => total += found, None => {} }
    if let Kind::Data(amount) = next() { push(amount); }
    match n { 0 => {} rest => pop(rest) }
    all().map(|each| each + total).sum()
}
"""


def edits_between(old, new):
    return SourceEdits(Texts(Build(old).snapshot), Texts(Build(new).snapshot))


def is_edit(source, *replacements):
    path, edited = "a.rs" if source is RUST else "a.c", source
    for old, new in replacements:
        assert old in edited
        edited = edited.replace(old, new)
    return edits_between({path: source}, {path: edited}).is_edited(path)


@pytest.mark.parametrize(
    ("source", "name"),
    [(C, name) for name in ("length", "push", "FAST", "count", "step", "table", "done", "list")]
    + [(RUST, name) for name in ("depth", "push", "stack", "total", "item", "found", "each")]
    + [(RUST, "amount"), (RUST, "rest"), (C, "Visitor")],
    ids=lambda value: value if len(value) < 10 else "",
)
def test_a_renaming_is_no_edit(source, name):
    assert not is_edit(source, (name, "other"))


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (C, "push(b)", "pop(b)"),
        (C, "push(b)", "push(a)"),
        (C, "FAST);", "SLOW);"),
        (C, "LIMIT", "OTHER_LIMIT"),
        (C, "MASK", "OTHER_MASK"),
        (C, "find(", "search("),
        (C, "list->length", "list->next"),
        (C, "int a, int b", "int b, int a"),
        (C, "int count", "long count"),
        (C, "step = 1", "step = 2"),
        (RUST, "push(item)", "pop(item)"),
        (RUST, "LIMIT", "OTHER_LIMIT"),
        (RUST, "each + total", "each + n"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_another_meaning_is_an_edit(source, old, new):
    assert is_edit(source, (old, new))


def test_a_renaming_in_a_header_holds_for_its_users_and_their_moved_files():
    old = {"a.h": "#define MOST 4\n", "a.c": "int f() { return MOST; }", "b.c": "int g() { h(1); }"}
    new = {"a.h": "#define TOP 4\n", "z.c": "int e() { return TOP; }", "b.c": "int g() { h(2); }"}
    edits = edits_between(old, new)
    assert (edits.forward.moved, edits.forward.edited) == ({"a.c": "z.c"}, {"b.c"})


def test_a_macro_that_changes_its_name_alone_is_a_switch():
    edits = edits_between({"a.h": "#define CHECKED\n"}, {"a.h": "#define NDEBUG\n"})
    assert edits.forward.edited_directives == {"a.h"}


def test_equal_files_move_to_their_namesakes():
    old = {f"old/{name}.c": "static int f() {}" for name in "ab"}
    new = {f"{top}/{name}.c": "static int f() {}" for top, name in ("yb", "za")}
    assert edits_between(old, new).forward.moved == {"old/a.c": "z/a.c", "old/b.c": "y/b.c"}
