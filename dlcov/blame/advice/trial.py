"""One trial: a file compiled with extra flags, outside the build, and measured."""

import os
import time
from dataclasses import dataclass

from msgspec import Struct

from dlcov.binary.companions import Companions
from dlcov.binary.extent import Extent
from dlcov.binary.survey import code_hash
from dlcov.blame import cache
from dlcov.blame.advice.candidates import ADVISED_FAMILIES
from dlcov.blame.advice.results import Flags
from dlcov.blame.commands import CompileCommand
from dlcov.blame.compilers import open_driver
from dlcov.blame.driver import Driver
from dlcov.blame.errors import TraceError, Untraceable
from dlcov.blame.toolchain import Family
from dlcov.errors import MeasureError
from dlcov.measure.code import Code
from dlcov.measure.options import MeasureOptions
from dlcov.measure.units import UnitMeter
from dlcov.model.counts import DEFINITIONS
from dlcov.model.unit import Unit
from dlcov.settings import Settings
from dlcov.text import path_text


@dataclass(frozen=True)
class Trial:
    command: CompileCommand
    flags: Flags
    settings: Settings
    use_cache: bool


class Measured(Struct):
    units: list[Unit]
    code: str  # a hash of the machine code
    seconds: float  # that the compile took when it was not cached
    family: Family
    compiler: str
    has_debug_info: bool  # without the -g that a trial adds
    options: list[str]
    source: str
    output: str | None  # relative to where the command runs
    notes: list[str]

    @property
    def code_bytes(self) -> int:
        return sum(function.code_bytes for unit in self.units for function in unit.functions)


@dataclass(frozen=True)
class TrialFailure:
    reason: str
    is_error: bool  # otherwise this kind of compile is just not advised on


def run_trial(trial: Trial) -> Measured | TrialFailure:
    try:
        with open_driver(trial.command, trial.settings) as driver:
            if driver.context.toolchain.family not in ADVISED_FAMILIES:
                raise Untraceable("dlcov knows flags only for clang, GCC, zig cc and rustc")
            key = cache.key_of("trial", DEFINITIONS, driver.fingerprint(), trial.flags)
            if trial.use_cache and (kept := cache.load(key, Measured)):
                return kept
            started = time.time()
            measured = _measure(driver, trial.flags)
            cache.save(key, measured, driver.inputs(), started)
            return measured
    except Untraceable as reason:
        return TrialFailure(str(reason), is_error=False)
    except (TraceError, MeasureError) as error:
        return TrialFailure(str(error), is_error=True)


def _measure(driver: Driver, flags: Flags) -> Measured:
    started = time.monotonic()
    options = MeasureOptions(driver.context.paths, variables=True)
    units, hashes = [], []
    for path in driver.objects_with(flags):
        with Code.open(Extent.of_file(path), Companions(), options) as code:
            meter = UnitMeter(code)
            units += [meter.measure(index).unit for index in range(len(code.dwarf.units))]
            hashes.append(code_hash(code.image))
    directory = driver.runner.directory
    return Measured(
        units=units,
        code=cache.key_of(sorted(hashes)),
        seconds=time.monotonic() - started,
        family=driver.context.toolchain.family,
        compiler=str(driver.context.toolchain),
        has_debug_info=driver.has_debug_info,
        options=driver.options,
        source=path_text(driver.source),
        output=path_text(os.path.relpath(driver.output, directory)) if driver.output else None,
        notes=driver.notes,
    )
