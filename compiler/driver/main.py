"""The `dlcc` command."""

import atexit
import gc
import os
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from compiler import __version__
from compiler.driver.arguments import Invocation, Mode, Source, parse
from compiler.driver.macros import undefining_flags
from compiler.driver.tools import ToolFailed, Tools
from compiler.errors import CompileError, InputError, InternalError, UnsupportedError

_HELP = """\
usage: dlcc [cc's options] FILE...
       dlcc opt --help

A C compiler for x86-64 Linux in which every byte of code has a source line or a recorded reason.

  -c, -S, -E          stop at the object, the assembly or the preprocessed source
  -S -emit-llvm       write the optimized IR, with its annotations
  -o FILE             name the output
  -O0, -O1, -O2       optimize; -O3, -Os and -Oz are -O2, and -Og is -O1
  -g                  write DWARF 5, and the annotations that dlcov reads

  --load-pass FILE    run the pass in a Python file
  --track-origins     record the Python stack behind each unexplained location
  --verify-each       verify the code after every pass
  --print-after PASS  print the code after a pass, or after 'all', to stderr
  --skip-pass PASS    leave a pass out
  --pass-limit N      run only the first N optional passes
  --no-tracking       run no checker and write no annotations

Other options go to clang, which parses the source, or to the C compiler that links.
DLCC_CLANG and DLCC_LINKER choose those two programs.
"""
_QUERIES = ("-dump", "-print-", "--print-")
# With this, a build system asks clang whether an option takes effect, and goes by the exit code.
_IGNORING_IS_AN_ERROR = "-Werror=unused-command-line-argument"
# Expressions and types of the source nest, and the code that walks them recurses.
_RECURSION_LIMIT = 20_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Without `arguments`, the process is taken to be dlcc's own, and to end on return."""
    if arguments is None:
        # Nothing is worth collecting: on the way out, that would scan all of the IR once more.
        gc.disable()
        atexit.register(gc.freeze)
        arguments = sys.argv[1:]
    if arguments and arguments[0] == "opt":
        from compiler.driver import opt

        return opt.main(list(arguments[1:]))
    try:
        _run(parse(arguments))
    except ToolFailed as error:
        return error.status
    except CompileError as error:
        kind = "internal error" if isinstance(error, InternalError) else "error"
        print(f"dlcc: {kind}: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"dlcc: error: {error.filename or 'output'}: {error.strerror}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _producer() -> str:
    return f"dlcc {__version__}"


def _run(invocation: Invocation) -> None:
    tools = Tools(is_verbose=invocation.has("-v"))
    _warn_of_ignored_options(invocation)
    has_input = bool(invocation.sources) or invocation.has_linker_input
    if any(source.language != "ir" for source in invocation.sources) or (
        has_input and invocation.mode is Mode.FRONT_END
    ):
        hidden = undefining_flags(tools, invocation.front_end_flags)
        # Preprocessed C has no use for them, and clang would say so.
        quiet = ["--start-no-unused-arguments", *hidden, "--end-no-unused-arguments"]
        invocation.front_end_flags[:0] = quiet
    if invocation.has("--help"):
        print(_HELP, end="")
    elif invocation.has("--version") or (invocation.has("-v") and not has_input):
        front_end = tools.run([*tools.clang, "--version"], capture=True).partition("\n")[0]
        print(f"{_producer()}\nfront end: {front_end}")
    elif any(flag.startswith(_QUERIES) for flag in invocation.front_end_flags):
        tools.run([*tools.clang, *invocation.front_end_flags])
    elif not has_input:
        raise InputError("no input files")
    elif invocation.mode is Mode.FRONT_END:
        _run_front_end(invocation, tools)
    elif invocation.has("-emit-llvm") and invocation.mode is not Mode.ASSEMBLY:
        raise InputError("-emit-llvm needs -S: dlcc writes IR only as text")
    elif invocation.mode is Mode.LINK and not _has_only_headers(invocation):
        _link(invocation, tools)
    else:
        _compile_each(invocation, tools)


def _warn_of_ignored_options(invocation: Invocation) -> None:
    flags = invocation.front_end_flags
    for warning in invocation.warnings:
        if _IGNORING_IS_AN_ERROR in flags:
            raise UnsupportedError(f"{warning} [{_IGNORING_IS_AN_ERROR}]")
        if "-w" not in flags:
            print(f"dlcc: warning: {warning}", file=sys.stderr)


def _has_only_headers(invocation: Invocation) -> bool:
    return not invocation.has_linker_input and all(item.is_header for item in invocation.sources)


def _run_front_end(invocation: Invocation, tools: Tools) -> None:
    command = [*tools.clang, *invocation.front_end_flags]
    if invocation.output is not None:
        command += ["-o", invocation.output]
    for item in invocation.link_line:
        if isinstance(item, Source):
            command += ["-x", item.language, item.path]
        elif Path(item).is_file():
            command += ["-x", "none", item]
    tools.run(command)


def _compile_each(invocation: Invocation, tools: Tools) -> None:
    sources = invocation.sources
    if not sources:
        raise InputError("no source files to compile; name the language of others with -x")
    if invocation.output is not None and len(sources) > 1:
        raise InputError("-o names one output, but -c and -S make one for each source")
    suffix = ".o" if invocation.mode is Mode.OBJECT else ".s"
    suffix = ".ll" if invocation.has("-emit-llvm") else suffix
    for source in sources:
        default = f"{source.path}.pch" if source.is_header else Path(source.path).stem + suffix
        output = invocation.output or default
        _build(invocation, tools, source, output, output)


def _link(invocation: Invocation, tools: Tools) -> None:
    output = invocation.output or "a.out"
    command = [*tools.linker, "-o", output, *(["-v"] if tools.is_verbose else [])]
    with tempfile.TemporaryDirectory(prefix="dlcc-") as directory:
        for number, item in enumerate(invocation.link_line):
            if not isinstance(item, Source):
                command.append(item)
                continue
            _refuse_overwriting(item, output)
            if item.is_header:
                _build(invocation, tools, item, f"{item.path}.pch", f"{item.path}.pch")
                continue
            stem = Path(item.path).stem
            command.append(f"{directory}/{number}-{stem}.o")
            _build(invocation, tools, item, command[-1], invocation.output or f"{stem}.o")
        tools.run(command)


def _refuse_overwriting(source: Source, output: str) -> None:
    if source.path != "-" and os.path.exists(output) and os.path.samefile(source.path, output):
        raise InputError(f"the output would overwrite the source {source.path}")


def _build(invocation: Invocation, tools: Tools, source: Source, output: str, target: str) -> None:
    """Write an assembly file, object or precompiled header. `target` names it for make."""
    _refuse_overwriting(source, output)
    dependency_flags = _dependency_flags(invocation.front_end_flags, target)
    if source.is_header:
        flags = [*invocation.parsing_flags, *dependency_flags, "-o", output]
        tools.run([*tools.clang, *flags, "-x", source.language, source.path])
        return
    assemble = ["-c", *invocation.assembler_flags, "-o", output]
    if source.language.startswith("assembler"):
        flags = [*invocation.front_end_flags, *dependency_flags, "-Qunused-arguments"]
        flags += ["-g"] if invocation.debug_flag else []
        flags += ["-S"] if invocation.mode is Mode.ASSEMBLY else []
        tools.run([*tools.clang, *flags, *assemble, "-x", source.language, source.path])
        return

    # Imported late, so that linking and preprocessing don't wait for it.
    from compiler.driver.compile import Compilation

    if len(invocation.sources) > 1:
        gc.collect()  # the IR of the source before
    # The IR is one large cyclic graph, which the collector would scan over and over for nothing.
    was_collecting = gc.isenabled()
    gc.disable()
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        compilation = Compilation(invocation, tools, source, dependency_flags)
        listing = compilation.run(_producer())
    finally:
        sys.setrecursionlimit(limit)
        if was_collecting:
            gc.enable()
    if invocation.mode is not Mode.ASSEMBLY:
        includes = [flag for flag in invocation.front_end_flags if flag[:2] == "-I" and flag[2:]]
        command = [*tools.clang, *assemble, *includes, "-x", "assembler", "-"]
        tools.run(command, listing.text, reword=partial(compilation.name_source_lines, listing))
    elif output == "-":
        sys.stdout.buffer.write(listing.text.encode("utf-8", "surrogateescape"))
    else:
        Path(output).write_text(listing.text, "utf-8", "surrogateescape")


def _dependency_flags(flags: list[str], target: str) -> list[str]:
    """The front end writes to a pipe, so it can't derive these from the name of its output."""
    names_file = ("-Wp,-MD,", "-Wp,-MMD,")
    if not any(flag in ("-MD", "-MMD") or flag.startswith(names_file) for flag in flags):
        return []
    added = []
    if not any(flag.startswith(("-MF", *names_file)) for flag in flags):
        added += ["-MF", os.path.splitext(target)[0] + ".d"]
    if not any(flag.startswith(("-MT", "-MQ")) for flag in flags):
        added += ["-MQ", target]
    return added
