"""Picks the module that knows a command's compiler."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from dlcov.blame import flags
from dlcov.blame.clang import Clang
from dlcov.blame.commands import CompileCommand, absolute, unwrap
from dlcov.blame.dlcc import Dlcc
from dlcov.blame.driver import Driver, open_context, untraced_lto
from dlcov.blame.gcc import Gcc
from dlcov.blame.llc import Llc
from dlcov.blame.lto.link import LtoLink
from dlcov.blame.opt import Opt
from dlcov.blame.rustc import Rustc
from dlcov.blame.toolchain import Family
from dlcov.blame.zig import Zig
from dlcov.settings import Settings

_DRIVERS: dict[Family, type[Driver]] = {
    Family.CLANG: Clang,
    Family.ZIG: Zig,
    Family.OPT: Opt,
    Family.LLC: Llc,
    Family.GCC: Gcc,
    Family.RUSTC: Rustc,
    Family.DLCC: Dlcc,
}


@contextmanager
def open_driver(command: CompileCommand, settings: Settings) -> Iterator[Driver]:
    """Give the driver for a command. All that it writes is removed afterwards."""
    with open_context(command, settings) as context:
        family = context.toolchain.family
        if command.feeds is not None and family is not Family.CLANG:
            raise untraced_lto(context.toolchain)
        yield _DRIVERS[family](context) if command.feeds is None else LtoLink(context)


def one_per_source(command: CompileCommand) -> list[CompileCommand]:
    """Split a typed command such as `cc a.c b.c` into one for each source."""
    inputs = flags.parse(unwrap(command).arguments).inputs
    if len(inputs) < 2:
        return [command]
    return [replace(command, source=absolute(command.directory, name)) for name in inputs]
