"""llvm-symbolizer, as the oracle for `locate`."""

import json
import posixpath
import subprocess

import dlcov
from tests.tools import need


def differences_from_llvm(program, addresses, settings):
    """Return each address whose frames differ in a linkage name, a file or a line, with both."""
    command = [need("llvm-symbolizer-22"), "--inlines", "--no-demangle", "--output-style=JSON"]
    asked = "".join(f"{address:#x}\n" for address in addresses)
    answers = subprocess.check_output([*command, f"--obj={program}"], input=asked, text=True)
    located = dlcov.locate(program, addresses, settings=settings).addresses
    aliases = _aliases(program)
    differences = []
    for answer, found in zip(answers.splitlines(), located, strict=True):
        theirs = [
            (frame["FunctionName"], frame["FileName"] if frame["Line"] else "", frame["Line"])
            for frame in json.loads(answer)["Symbol"]
        ]
        ours = [
            (
                frame.linkage_name or "",
                str(settings.paths.on_disk(frame.file)) if frame.line else "",
                frame.line or 0,
            )
            for frame in found.frames
        ]
        if _comparable(ours or [("", "", 0)], aliases) != _comparable(theirs, aliases):
            differences.append((hex(found.address), ours, theirs))
    return differences


def _aliases(program):
    """Of several names for the same code, such as a constructor's two, either is right."""
    listing = subprocess.run([need("llvm-nm-22"), program], capture_output=True, text=True).stdout
    symbols = (line.split(maxsplit=2) for line in listing.splitlines())
    return {fields[2]: fields[0] for fields in symbols if len(fields) == 3}


def _comparable(frames, aliases):
    *inlined, (name, file, line) = frames
    named = [*inlined, (aliases.get(name, name), file, line)]
    return [(name, posixpath.normpath(file), line) for name, file, line in named]
