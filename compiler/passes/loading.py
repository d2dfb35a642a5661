"""A user's pass, from a Python file.

The file defines `run(function)` or `run_on_module(module)`. It may set `NAME`, which defaults to
the file's stem, and `AFTER`, the pass whose last run it follows; by default it goes at the end.
"""

import runpy
import sys
import traceback
from pathlib import Path
from typing import NamedTuple

from compiler.errors import InputError
from compiler.passes.table import PASSES, Pass


class LoadedPass(NamedTuple):
    entry: Pass
    after: str | None


def load_pass(path: Path) -> LoadedPass:
    if not path.is_file():
        raise InputError(f"cannot load the pass {path}: no such file")
    source = str(path.resolve())
    # As when Python runs the file, it may import the modules beside it.
    if (directory := str(Path(source).parent)) not in sys.path:
        sys.path.append(directory)
    try:
        names = runpy.run_path(source, run_name=f"dlcc_pass_{path.stem}")
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load the pass {path}: {describe(error, source)}") from error
    on_function, on_module = names.get("run"), names.get("run_on_module")
    if callable(on_function) == callable(on_module):
        raise InputError(f"{path} must define either run(function) or run_on_module(module)")
    name, after = names.get("NAME", path.stem), names.get("AFTER")
    if not isinstance(name, str) or not name or not isinstance(after, str | None):
        raise InputError(f"{path}: NAME and AFTER must be the names of passes")
    if name in PASSES:
        raise InputError(f"{path}: '{name}' is a built-in pass; set NAME to something else")
    if callable(on_function):
        return LoadedPass(Pass(name, on_function=on_function, source=source), after)
    return LoadedPass(Pass(name, on_module=on_module, source=source), after)


def describe(error: BaseException, source: str) -> str:
    """An exception, and the last line of the user's file that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == source]
    place = f" (at {source}:{lines[-1]})" if lines else ""
    return f"{type(error).__name__}: {error}{place}"
