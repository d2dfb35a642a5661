"""`dlcc opt`: run passes on IR text, and print the result."""

import argparse
import io
import sys
from pathlib import Path

from compiler.errors import CompileError, InputError
from compiler.ir.parser import parse_module
from compiler.ir.printer import print_module
from compiler.ir.verifier import verify_module
from compiler.passes.pipeline import PipelineOptions, optimize
from compiler.passes.table import PASSES
from compiler.tracking.tracker import Tracker

_STANDARD_STREAM = "-"
# `opt -passes=verify` is a habit. Here the verifier always runs.
_VERIFY = "verify"


def main(argv: list[str]) -> int:
    """Return 0, or 1 after printing an error. Wrong usage exits with 2."""
    arguments = _parser().parse_args(argv)
    try:
        _run(arguments)
    except CompileError as error:
        print(f"dlcc opt: error: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"dlcc opt: error: {error.filename or 'output'}: {error.strerror}", file=sys.stderr)
        return 1
    return 0


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of passes")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dlcc opt",
        description="Run passes on LLVM IR text. Input and result are always verified.",
        epilog=f"passes: {', '.join(PASSES)}",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("input", nargs="?", default=_STANDARD_STREAM, help="IR text (default: standard input)")
    add("-o", dest="output", metavar="FILE", default=_STANDARD_STREAM, help="write the IR here")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--passes", "-passes", type=_names, metavar="A,B", help="run these, in order")
    what.add_argument("-O", dest="level", type=int, choices=range(4), help="run a level's pipeline")
    add("--load-pass", type=Path, action="append", metavar="FILE", help="add a Python pass")
    add("--skip-pass", type=_names, action="extend", metavar="NAME", help="leave a pass out")
    add("--pass-limit", type=_count, metavar="N", help="run only the first N optional passes")
    add("--print-after", type=_names, action="extend", metavar="NAME", help="a pass, or 'all'")
    add("--verify-each", action="store_true", help="verify after every pass")
    add("--track-origins", action="store_true", help="show the Python stack of each drop")
    add("--no-tracking", action="store_true", help="turn the checker off")
    add("--no-annotations", action="store_true", help="print IR that LLVM accepts")
    add("--print-lost", action="store_true", help="list each lost line, its pass and its fate")
    add("-S", action="store_true", help=argparse.SUPPRESS)
    return parser


def _options(arguments: argparse.Namespace) -> PipelineOptions:
    passes = [name for name in arguments.passes or () if name != _VERIFY]
    return PipelineOptions(
        level=arguments.level or 0,
        passes=passes if arguments.level is None else None,
        load_passes=arguments.load_pass or (),
        skip=arguments.skip_pass or (),
        limit=arguments.pass_limit,
        print_after=arguments.print_after or (),
        verify_each=arguments.verify_each,
    )


def _run(arguments: argparse.Namespace) -> None:
    from_stdin = arguments.input == _STANDARD_STREAM
    name = "<stdin>" if from_stdin else arguments.input
    data = sys.stdin.buffer.read() if from_stdin else Path(name).read_bytes()
    if data.startswith(b"BC\xc0\xde"):
        raise InputError(f"{name} is LLVM bitcode; make text with clang -S or llvm-dis")
    module = parse_module(data.decode("utf-8", "surrogateescape"), name)
    verify_module(module)
    tracker = Tracker(enabled=not arguments.no_tracking, track_origins=arguments.track_origins)
    optimize(module, _options(arguments), tracker)
    verify_module(module)
    text = print_module(module, annotations=not arguments.no_annotations)
    if arguments.output == _STANDARD_STREAM:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
        sys.stdout.write(text)
    else:
        Path(arguments.output).write_text(text, "utf-8", "surrogateescape")
    for fault in tracker.faults():
        print(f"warning: {fault}", file=sys.stderr)
    for lost in tracker.lost_so_far() if arguments.print_lost else ():
        place = f"{lost.line.path}:{lost.line.line}"
        print(f"{place}: {lost.fate.value} by {lost.pass_name} in {lost.function}", file=sys.stderr)
