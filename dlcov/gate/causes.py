"""Likely causes of a regression: another compiler, other flags, an edit outside the functions."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from dlcov.gate.comparison import Comparison
from dlcov.gate.targets import Pair
from dlcov.gate.toolchain import ToolchainChange
from dlcov.model.finding import Finding
from dlcov.text import some

UNRECORDED = (
    "Unedited functions were compiled differently. Look for a flag that the debug info does not"
    " record, such as -DNDEBUG, or -O under clang and rustc"
)


def toolchain_changes(pairs: Iterable[Pair]) -> list[str]:
    changes = [pair.toolchain for pair in pairs if pair.toolchain]
    before = frozenset(name for change in changes for name in change.before)
    return ToolchainChange(
        before, frozenset(n for change in changes for n in change.after)
    ).sentences


class NearbyEdits:
    """The edited sources of the units that fail, since a macro can change any function."""

    def __init__(self, comparison: Comparison, findings: list[Finding]) -> None:
        self._comparison, self._edits = comparison, comparison.edits
        self._failing = {finding.file for finding in findings if finding.file is not None}
        self._artifacts = {path for finding in findings for path in finding.artifacts}

    def sentences(self, outside_functions_only: bool) -> list[str]:
        edited = self._outside_functions()
        if not edited and not outside_functions_only:
            edited = sorted(self._among(self._edits.forward.edited, self._edits.backward.edited))
        return [f"Edited in the same unit, which may be the cause: {some(edited)}"] * bool(edited)

    def _outside_functions(self) -> list[str]:
        """Return the files in which a macro, an #include or a declaration was edited."""
        forward, backward = self._edits.forward, self._edits.backward
        directives = self._among(forward.edited_directives, backward.edited_directives)
        others = self._among(forward.edited_outside_functions, backward.edited_outside_functions)
        # An edit of a header is what the findings of several files can have in common.
        return sorted(directives or others, key=lambda file: (file in self._failing, file))

    def _among(self, old: set[str], new: set[str]) -> set[str]:
        # A header that only one of the runs read was not edited: its includer was.
        old = {
            self._edits.forward.file_there(file) for file in old
        } & self._edits.new.digests.keys()
        known = self._edits.old.digests
        edited = old | {file for file in new if self._edits.backward.file_there(file) in known}
        return edited & self._sources if edited else set()

    @cached_property
    def _sources(self) -> set[str]:
        """The files of the failing units, and all that those include."""
        targets = (pair.new for pair in self._comparison.pairs if pair.new.path in self._artifacts)
        refs = {ref.digest: ref for target in targets for ref in target.units}
        units = map(self._comparison.new.unit, refs.values())
        found = {
            f for unit in units if not self._failing.isdisjoint(unit.files) for f in unit.files
        }
        texts = self._edits.new
        by_name = defaultdict(list)
        for file in texts.digests:
            by_name[posixpath.basename(file)].append(file)
        pending, followed = list(found & texts.digests.keys()), set[str]()
        while pending:
            tokens = texts.text(pending.pop()).tokens
            for name in set(tokens.includes if tokens else ()) - followed:
                followed.add(name)
                ending = "/" + posixpath.normpath(name).rpartition("../")[2]
                headers = (f for f in by_name[posixpath.basename(name)] if f"/{f}".endswith(ending))
                added = set(headers) - found
                found |= added
                pending += added
        return found
