"""LLVM's textual pass pipelines, as `-print-pipeline-passes` writes and `-passes=` reads them."""

import re

_TOKEN = re.compile(r"([\w-]+(?:<[^>]*>)?)(\(?)|\)")
_LOOP_ADAPTORS = ("loop", "loop-mssa")


def ways_to_run(option: str, pipeline: str) -> list[str]:
    """Return each form in which a pipeline runs a pass, as a pipeline of that pass alone.

    For "licm", that may be "loop-mssa(licm<allowspeculation>)".
    """
    found = []
    adaptors: list[str] = []
    for token in _TOKEN.finditer(pipeline):
        if token[2]:
            adaptors.append(token[1])
        elif token[1] is None:
            del adaptors[-1:]
        elif token[1].partition("<")[0] == option:
            in_loop = adaptors and adaptors[-1] in _LOOP_ADAPTORS
            found.append(f"{adaptors[-1]}({token[1]})" if in_loop else token[1])
    return list(dict.fromkeys(found))
