"""Real gdb: where it puts breakpoints, and which of them stop."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from tests.tools import need

_SCRIPT = """
import json
import gdb

class Once(gdb.Breakpoint):
    def stop(self):
        stopped.add(self.location)
        return True

asked = json.load(open(folder + "/asked.json"))
stopped, locations, breakpoints = set(), {}, {}
for place in asked["places"]:
    breakpoint = breakpoints[place] = Once(place, internal=True)
    locations[place] = [at.source[1] for at in breakpoint.locations if at.source]
    if not asked["run"]:
        breakpoint.delete()
if asked["run"]:
    gdb.execute("set breakpoint always-inserted on")
    gdb.execute("handle all nostop noprint pass", to_string=True)
    gdb.execute("run", to_string=True)
    while gdb.selected_inferior().pid:
        for place in stopped & breakpoints.keys():
            breakpoints.pop(place).delete()
        gdb.execute("continue", to_string=True)
version = int(gdb.VERSION.split(".")[0])
said = {"locations": locations, "stopped": sorted(stopped), "version": version}
json.dump(said, open(folder + "/said.json", "w"))
"""


def _ask(command, places, run, stdin=os.devnull):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "asked.json").write_text(json.dumps({"places": places, "run": run}))
        Path(folder, "script.py").write_text(f"folder = {folder!r}\n{_SCRIPT}")
        gdb = [need("gdb"), "--batch", "--nx", "-x", f"{folder}/script.py", "--args", *command]
        with open(stdin, "rb") as given:
            subprocess.run(gdb, capture_output=True, stdin=given, check=True)
        return json.loads(Path(folder, "said.json").read_text())


def gdb_landings(program, places):
    """Return, for each FILE:LINE, the lowest line that gdb reports for it, or None."""
    return _lowest_lines(_ask([program], places, run=False))


def _lowest_lines(said):
    return {place: min(lines, default=None) for place, lines in said["locations"].items()}


def wrong_landings(program, ours):
    """Return those of our landings, by FILE:LINE, that are not gdb's.

    Newer versions of gdb refuse a line above the function that it would slide into. With such a
    gdb, a refusal of a line that slides is no disagreement.
    """
    said = _ask([program], list(ours), run=False)
    theirs = _lowest_lines(said)

    def is_refused_slide(place):
        slides = not place.endswith(f":{ours[place]}")
        return said["version"] > 13 and theirs[place] is None and slides

    differing = (place for place in ours if ours[place] != theirs[place])
    return {place: theirs[place] for place in differing if not is_refused_slide(place)}


def gdb_stops(command, places, stdin=os.devnull):
    """Run a program with a breakpoint on each FILE:LINE. Return those that stopped."""
    return set(_ask(command, places, run=True, stdin=stdin)["stopped"])
