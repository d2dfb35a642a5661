"""`advise`: which flags bring lines and variables back, and at what cost."""

import math
import os
import re
import shlex
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from dlcov.blame import cache as result_cache
from dlcov.blame.advice.candidates import debug_flags
from dlcov.blame.advice.focus import Focus
from dlcov.blame.advice.lab import Lab
from dlcov.blame.advice.results import Advice, AdvisedFile
from dlcov.blame.advice.sampling import Sample, screening_files, take_sample
from dlcov.blame.advice.search import Search
from dlcov.blame.advice.timing import Clock, Stopwatch
from dlcov.blame.build import source_name
from dlcov.blame.commands import CompileCommand, find_database
from dlcov.blame.inputs import Build, open_build, without_lto
from dlcov.blame.targets import AskedLine, compiles_of
from dlcov.commands.settings import Settings, load_settings
from dlcov.commands.workers import open_workers
from dlcov.errors import UsageError
from dlcov.model.paths import matches_any
from dlcov.source.files import read_file
from dlcov.text import PathLike, text_of
from dlcov.workers import Workers

_LANGUAGES = {".rs": "rust", ".c": "c", ".i": "c"}
_CMAKE_HOME = re.compile(rb"^CMAKE_HOME_DIRECTORY:INTERNAL=(.+)", re.MULTILINE)


def advise(
    build: PathLike | None = None,
    *,
    command: Sequence[str] | None = None,
    files: Sequence[PathLike] = (),
    functions: Sequence[str] = (),
    rebuild: str | Sequence[str] | None = None,
    benchmark: str | Sequence[str] | None = None,
    max_slowdown: float | None = None,
    cpu_time: bool = False,
    time_budget: float = 300,
    timing_budget: float = 900,
    thorough: bool = False,
    cache: bool = True,
    settings: Settings | None = None,
    workers: Workers | None = None,
    announce: Callable[[str], None] = lambda _: None,
) -> Advice:
    """Try flags on a build's compile commands, or on one command, and recommend a set.

    The set leaves the code identical, unless `rebuild` and `benchmark` show that a better one
    costs at most `max_slowdown` percent, by default 5. The budgets are in seconds.
    """
    settings = settings or load_settings()
    if not (0 < time_budget < math.inf and 0 < timing_budget < math.inf):
        raise UsageError("a time budget must be a positive number of seconds")
    stopwatch = _stopwatch(rebuild, benchmark, max_slowdown, timing_budget)
    asked = [AskedLine.parse(f"{os.fspath(file)}:1", settings.paths) for file in files]
    focus = Focus(settings, asked, list(functions))
    with open_workers(settings, workers) as workers:
        opened = open_build(build, command, dependencies=bool(files))
        commands = _relevant(opened, focus, workers)
        if stopwatch is not None:
            stopwatch.clock, stopwatch.announce = Clock.CPU if cpu_time else Clock.WALL, announce
            stopwatch.check()
        lab = Lab(focus, workers, cache, time_budget)
        sample = take_sample(lab, commands, thorough)
        lab.baseline = sample.files
        has_lto = not set(commands) <= set(opened.commands)
        search = Search(lab, list(sample.files) if thorough else screening_files(lab), has_lto)
        search.try_candidates()
        advice = _describe(opened, sample, search)
        _choose(advice, search, stopwatch)
    result_cache.prune()
    return advice


def _stopwatch(
    rebuild: str | Sequence[str] | None,
    benchmark: str | Sequence[str] | None,
    max_slowdown: float | None,
    seconds: float,
) -> Stopwatch | None:
    if rebuild is None and benchmark is None and max_slowdown is None:
        return None
    if rebuild is None or benchmark is None:
        raise UsageError("timing needs both --rebuild SCRIPT and --benchmark COMMAND")
    if max_slowdown is not None and not 0 <= max_slowdown < math.inf:
        raise UsageError("--max-slowdown must be a percentage of 0 or more, such as 5%")
    budget = 5 if max_slowdown is None else max_slowdown
    return Stopwatch(
        _words("--rebuild", rebuild), _words("--benchmark", benchmark), budget, seconds
    )


def _words(option: str, command: str | Sequence[str]) -> list[str]:
    try:
        words = shlex.split(command) if isinstance(command, str) else list(map(str, command))
    except ValueError as error:
        raise UsageError(f"{option}: {error}") from error
    if not words:
        raise UsageError(f"{option} is empty")
    if "/" not in words[0] and not shutil.which(words[0]) and os.path.isfile(words[0]):
        words[0] = f"./{words[0]}"
    return words


def _relevant(build: Build, focus: Focus, workers: Workers) -> list[CompileCommand]:
    settings = focus.settings
    commands = [
        without_lto(command)
        for command in build.commands
        if not matches_any(source_name(command, settings), settings.exclude)
    ]
    if not focus.files:
        return commands
    found = [compiles_of(file, commands, settings, workers, False) for file in focus.files]
    users = {command for compiles in found for command in compiles.commands}
    return [command for command in commands if command in users]


def _describe(build: Build, sample: Sample, search: Search) -> Advice:
    lab = search.lab
    files = list(sample.files.values())
    languages = {_LANGUAGES.get(Path(file.source).suffix, "c++") for file in files}
    notes = [*build.notes, *sorted({note for file in files for note in file.notes}), *search.notes]
    if search.has_lto:
        notes.append("the build uses LTO; the figures are for its compiles without it")
    return Advice(
        compiler=files[0].compiler,
        languages=sorted(languages),
        current=lab.figures(files),
        files=[AdvisedFile(file.source, file.output) for file in files],
        total_files=len(files) + sample.unmeasured,
        screened_files=len(search.screening),
        time_budget=lab.time_budget,
        focus=str(lab.focus) or None,
        debug_flags=() if files[0].has_debug_info else debug_flags(files[0].family),
        warnings_fail=any("-Werror" in file.options for file in files),
        cmake_source=_cmake_source(build),
        skipped=sample.skipped,
        notes=notes,
    )


def _cmake_source(build: Build) -> str | None:
    database = build.path and find_database(build.path)
    settings = database and read_file(database.with_name("CMakeCache.txt"))
    home = settings and _CMAKE_HOME.search(settings.data)
    return text_of(home[1]) if home else None


def _choose(advice: Advice, search: Search, stopwatch: Stopwatch | None) -> None:
    advice.choice = search.free
    if stopwatch is None:
        advice.alternative = search.mildest_set()
    else:
        try:
            advice.choice = search.fastest_enough(stopwatch) or search.free
        finally:
            stopwatch.restore()
        advice.notes += stopwatch.notes()
        advice.max_slowdown, advice.clock = stopwatch.max_slowdown, stopwatch.clock
        advice.alternative = search.likely_enough(advice.choice, stopwatch.max_slowdown)
    advice.options = sorted(search.options.values(), key=lambda option: -option.gain.score)
    advice.untried = [*search.lab.untried, *(stopwatch.untried if stopwatch else ())]
