"""Ordinary edits of C, C++ and Rust, for gate_matrix.py.

An edit works on text alone, so it may not compile. Each therefore yields attempts, in an order that
the seed decides, and the first that builds is taken.
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

#: From a head that starts in the first column to the brace that closes there.
_FUNCTION = re.compile(
    r"^(?!(?:class|struct|enum|impl|mod|namespace|typedef)\b)[a-zA-Z][^\n;=]*?(\w+) ?\("
    r"[^;{}#]*\{\n.*?^\}\n",
    re.MULTILINE | re.DOTALL,
)
_NOT_PLAIN = re.compile(r"""["'#\\]|//|/\*|\*/|^\s*\*""")


@dataclass(frozen=True)
class Tree:
    """A project's files, and the one that is edited and harmed."""

    files: dict[str, str]
    target: str
    program: str = "program"
    split_from: str | None = None  # the file that the target was a part of
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return self.files[self.target]

    def with_text(self, text: str) -> "Tree":
        return replace(self, files={**self.files, self.target: text})

    def renamed(self, names: dict[str, str]) -> "Tree":
        words = re.compile(rf"\b({'|'.join(names)})\b")
        files = {path: words.sub(lambda m: names[m[1]], text) for path, text in self.files.items()}
        return replace(self, files=files)


Edit = Callable[[Tree, random.Random], Iterator[Tree]]
EDITS: list[Edit] = []


def edit(function: Edit) -> Edit:
    EDITS.append(function)
    return function


def _shuffled(
    pattern: str | re.Pattern[str], text: str, chance: random.Random
) -> list[re.Match[str]]:
    matches = list(re.finditer(pattern, text))
    return chance.sample(matches, len(matches))


def _replace_any(tree: Tree, chance: random.Random, pattern: str, by: str) -> Iterator[Tree]:
    bodies = [range(*function.span()) for function in _FUNCTION.finditer(tree.text)]
    for match in _shuffled(pattern, tree.text, chance):
        if any(match.start() in body for body in bodies):
            yield tree.with_text(
                tree.text[: match.start()] + match.expand(by) + tree.text[match.end() :]
            )


def _each_plain_line(tree: Tree, change: Callable[[str], str]) -> Tree:
    lines = tree.text.splitlines(keepends=True)
    is_in_macro = [False, *(line.endswith("\\\n") for line in lines)]
    return tree.with_text(
        "".join(
            line if in_macro or _NOT_PLAIN.search(line) else change(line)
            for line, in_macro in zip(lines, is_in_macro, strict=False)
        )
    )


@edit
def add_comments(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    yield _each_plain_line(tree, lambda line: re.sub(r"\{\n", "{ // why\n// and how\n", line))


@edit
def break_lines(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    yield _each_plain_line(tree, lambda line: re.sub(r"(?<=,) | (?=\{$|&&|\|\| )", "\n", line))


@edit
def join_lines(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    joined = _each_plain_line(tree, lambda line: re.sub(r"(?<=[,&|)=])\n", "\0", line))
    yield tree.with_text(re.sub(r"\0(?= +[^#\s]) +", " ", joined.text).replace("\0", "\n"))


@edit
def rename_functions(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    names = sorted({match[1] for match in _FUNCTION.finditer(tree.text)})
    for count in (len(names), len(names) // 2, len(names) // 4, 2, 1, 1, 1):
        yield tree.renamed({name: f"new_{name}" for name in chance.sample(names, max(count, 1))})


@edit
def rename_field(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    uses = Counter(re.findall(r"(?:->|\w\.)([a-z]\w{2,})\b(?!\()|\b([a-z]\w+_)\b", tree.text))
    for names, _ in uses.most_common():
        yield tree.renamed({max(names): f"the_{max(names)}"})


@edit
def rename_locals(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    def rename(function: re.Match[str]) -> str:
        declared = re.findall(r"(?m)^ +(?:const )?(?:let(?: mut)?|\w+\*?) \**(\w+) =", function[0])
        if not declared:
            return function[0]
        return re.sub(rf"(?<![.>])\b({'|'.join(declared)})\b(?![(!])", r"my_\1", function[0])

    yield tree.with_text(_FUNCTION.sub(rename, tree.text))
    for function in _shuffled(_FUNCTION, tree.text, chance):
        if rename(function) != function[0]:
            yield tree.with_text(tree.text.replace(function[0], rename(function)))


@edit
def rename_file(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    directory, slash, name = tree.target.rpartition("/")
    stem = name.partition(".")[0]
    files = {
        path: text.replace(f"mod {stem};", f'#[path = "new_{name}"]\nmod {stem};')
        for path, text in tree.files.items()
    }
    moved = f"{directory}{slash}new_{name}"
    files[moved] = files.pop(tree.target)
    yield replace(tree, files=files, target=moved)


@edit
def move_program(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    yield replace(tree, program="bin/tool")


@edit
def move_function(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    last = list(_FUNCTION.finditer(tree.text))[-1]
    for function in _shuffled(_FUNCTION, tree.text[: last.start()], chance):
        prototype = function[0].partition("{")[0] + ";\n" if tree.target.endswith(".c") else ""
        moved = tree.text.replace(function[0], prototype)
        yield tree.with_text(moved.replace(last[0], f"{last[0]}\n{function[0]}"))


@edit
def split_file(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    """Move a function to a new file. A harm then befalls both parts, as it did the whole."""
    stem, _, suffix = tree.target.rpartition(".")
    new = f"{stem}_part.{suffix}"
    functions = _shuffled(_FUNCTION, tree.text, chance)
    public = [function for function in functions if not function[0].startswith("static")]
    for function in sorted(public, key=lambda function: function[0].count("\n") < 15):
        rest = tree.text.replace(function[0], "")
        if suffix == "rs":
            rest += f'#[path = "{new.rpartition("/")[2]}"]\nmod part;\npub(crate) use part::*;\n'
            part = "use super::*;\n" + re.sub(r"^fn", "pub(crate) fn", function[0])
        else:
            top = tree.text[: next(_FUNCTION.finditer(tree.text)).start()]
            opened = re.findall(r"(?m)^namespace \w+ \{\n", top)
            directives = re.findall(r"(?m)^#(?:include|define) .*[^\\\n]\n", top.split("#if")[0])
            part = "".join([*directives, *opened, function[0], "}\n" * len(opened)])
        files = {**tree.files, tree.target: rest, new: part}
        yield replace(tree, files=files, target=new, split_from=tree.target)


@edit
def add_function(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    """Add a copy of one, so that all which it calls gets another caller."""
    for function in _shuffled(_FUNCTION, tree.text, chance):
        copy = function[0].replace(function[1], f"{function[1]}_copy").removeprefix("static ")
        yield tree.with_text(tree.text.replace(function[0], function[0] + copy))


@edit
def add_parameter(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    declared = "_flags: u32, " if tree.target.endswith(".rs") else "int flags_, "
    for function in _shuffled(_FUNCTION, tree.text, chance):
        if function[0].startswith(("static ", "fn ")):
            text = re.sub(rf"\b{function[1]} ?\(", r"\g<0>0, ", tree.text)
            head = rf"(?m)^([a-z][^\n(]*\b{function[1]} ?\()0, "
            yield tree.with_text(re.sub(head, rf"\g<1>{declared}", text))


@edit
def edit_macro(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    """Double the value of a macro or a constant."""
    for match in _shuffled(r"(?m)^(?:#define \w+\s+|.*const .* = )(\d+);?$", tree.text, chance):
        doubled = str(2 * int(match[1]))
        yield tree.with_text(tree.text[: match.start(1)] + doubled + tree.text[match.end(1) :])


@edit
def delete_function(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    """Delete it with the lines of its file that name it."""
    for function in _shuffled(_FUNCTION, tree.text, chance):
        yield tree.with_text(
            re.sub(rf".*\b{function[1]}\b.*\n", "", tree.text.replace(function[0], ""))
        )


@edit
def delete_statement(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    return _replace_any(tree, chance, r"(?m)^ +(?!let )[\w>.:-]+(\(.*\)| [-+]?= .*);$", ";")


@edit
def add_call(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    return _replace_any(tree, chance, r"(?m)^ +(let \w+ = )?[\w>.:-]+\(.*\)\??;$", r"\g<0> \g<0>")


@edit
def constant_condition(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    never = r"\g<0>false && " if tree.target.endswith(".rs") else r"\g<0>0 && "
    return _replace_any(tree, chance, r"(?m)^ +if (\(|(?!let)(?=\w))(?=.*\{$)", never)


@edit
def constant_argument(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    names = "|".join({match[1] for match in _FUNCTION.finditer(tree.text)})
    return _replace_any(
        tree, chance, rf"(?m)^( +.*\b(?:{names})\((?:[^()\n]*, )?)\w+\)", r"\g<1>0)"
    )


@edit
def new_version(tree: Tree, chance: random.Random) -> Iterator[Tree]:
    """It changes the hash in every Rust symbol."""
    if tree.target.endswith(".rs"):
        yield replace(tree, settings={"version": "0.2.0"})
