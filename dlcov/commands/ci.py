"""`ci`: build a change and check it. If no baseline fits, build the commit that it starts from."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from dlcov.commands.accept import accept as accept_run
from dlcov.commands.check import check
from dlcov.commands.measure import Measurer, as_paths
from dlcov.commands.records import open_records
from dlcov.commands.settings import load_settings
from dlcov.commands.workers import open_workers
from dlcov.errors import MeasureError, ServerError, UsageError
from dlcov.gate.baselines import baseline_query, scope_of
from dlcov.gate.measurable import require_debug_info
from dlcov.gate.outcome import new_run
from dlcov.model.paths import top_level
from dlcov.model.result import Result
from dlcov.model.run import Run
from dlcov.settings import Settings
from dlcov.source.base import Base, checked_out, find_base, is_ancestor
from dlcov.source.git import Checkout, read_checkout
from dlcov.store.export import write_export
from dlcov.text import PathLike, path_text

_TARGET_VARIABLES = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME")


def ci(
    paths: PathLike | Sequence[PathLike],
    build: str,
    settings: Settings | None = None,
    *,
    target: str | None = None,
    previous: str | None = None,
    require_baseline: bool = True,
    trace: PathLike | None = None,
    accept: bool = False,
    reason: str | None = None,
) -> Result:
    """Run the bash script `build`, and check the paths that it makes.

    `target` is the branch that the change goes to, and `previous` that branch's commit before a
    push. With `require_baseline`, a change that is not merged yet must be compared with something.
    `trace` is a file to which the script writes the JSON of `dlcov trace`. With `accept`, a run
    that fails is accepted, for this `reason`.
    """
    settings = settings or load_settings()
    job = _Job(_checkout_holding(as_paths(paths)), as_paths(paths), build, trace, settings)
    named = target or next(filter(None, map(os.environ.get, _TARGET_VARIABLES)), None)
    targets = [named] if named else job.checkout().default_branches
    base = find_base(job.top, targets, previous)
    warnings: list[str] = []
    with TemporaryDirectory(prefix="dlcov-base-") as scratch:
        try:
            stored = job.stored_baseline()
            if settings.baseline is None and not _fits(stored, base, job.top):
                settings = job.provide_baseline(base, Path(scratch).resolve())
        except ServerError:
            pass  # `check` keeps the run for later, and reports the outage.
        except MeasureError as error:
            problem = f"the base of this change gives no baseline: {error}"
            if stored is None and require_baseline and not base.is_merged:
                raise MeasureError(f"{problem}\n--no-require-baseline lets it pass") from error
            warnings.append(problem)
        _run(build, Path.cwd(), dict(os.environ))
        result = check(job.paths, settings, trace=trace)
    if settings is not job.settings:
        result.baseline_name = "built for this job"
    # A cached history is out of the user's reach, so `dlcov accept` must not be suggested for it.
    result.recorded = settings.server is not None
    result.warnings += warnings
    if accept and not result.passed:
        result.run.info = accept_run(result.run.info.id, settings, reason=reason).info
    return result


def _checkout_holding(paths: list[Path]) -> Path:
    top = top_level(Path.cwd())
    if top is None:
        raise UsageError("`dlcov ci` needs a git checkout; elsewhere, build and run `dlcov check`")
    for path in paths:
        if not Path(os.path.abspath(path)).is_relative_to(top):
            raise UsageError(
                f"{path_text(path)} is outside the checkout, where a build of the base would"
                " overwrite it; build into a directory of the checkout"
            )
    return top


def _fits(stored: Run | None, base: Base, top: Path) -> bool:
    """A branch answers for all since its last good run, but a pull request only for itself."""
    if base.commit is None:
        return True
    if stored is None:
        return False
    return base.is_merged or is_ancestor(top, base.commit, stored.info.commit or base.commit)


@dataclass(frozen=True)
class _Job:
    top: Path
    paths: list[Path]
    script: str
    trace: PathLike | None
    settings: Settings

    def checkout(self) -> Checkout:
        return read_checkout(
            Path(self.settings.paths.root), self.settings.default_branch, self.settings.project
        )

    def stored_baseline(self) -> Run | None:
        query = baseline_query(self.settings.series, self._scope(), self.checkout())
        with open_records(self.settings) as records:
            return records.baseline(query)

    def provide_baseline(self, base: Base, scratch: Path) -> Settings:
        """Build the base, and return the settings under which `check` compares with it."""
        assert base.commit is not None
        print(f"dlcov: no run at {base.commit[:8]} to compare with; building it", file=sys.stderr)
        copy = scratch / self.top.name
        with checked_out(self.top, base.commit, copy):
            job = self._moved_to(copy)
            run = job._build_and_measure(self.top, base.branch)
            if base.is_merged:
                with open_records(job.settings) as records:
                    records.record(run)
                return self.settings
        # A pull request must not make baselines: it may have changed the script, or its base may
        # have failed against an older run.
        export = scratch / f"base-{base.commit[:8]}.json"
        write_export(run, export)
        return structs.replace(self.settings, baseline=str(export))

    def _moved_to(self, copy: Path) -> "_Job":
        def moved(path: PathLike) -> str:
            return _renamed(os.path.abspath(path), self.top, copy)

        reference = self.settings.reference
        settings = structs.replace(
            self.settings,
            source_root=moved(self.settings.paths.root),
            reference=reference and moved(reference),
        )
        paths = [Path(moved(path)) for path in self.paths]
        script = _renamed(self.script, self.top, copy)
        return _Job(copy, paths, script, self.trace and moved(self.trace), settings)

    def _build_and_measure(self, original: Path, branch: str) -> Run:
        # Each CI service has its own variable for where the checkout is.
        environment = {
            name: str(self.top) if value == str(original) else value
            for name, value in os.environ.items()
        }
        checkout = replace(self.checkout(), branch=branch)
        _run(self.script, self.top / Path.cwd().relative_to(original), environment)
        with open_workers(self.settings) as workers:
            snapshot = Measurer(self.settings, workers, trace=self.trace).measure(self.paths)
        require_debug_info(snapshot, self.paths)
        return new_run(snapshot, self.settings.series, self._scope(), checkout)

    def _scope(self) -> str:
        return scope_of(self.paths, Path(self.settings.paths.root))


def _renamed(text: str, old: Path, new: Path) -> str:
    """Replace a directory's path, but not where it is only part of another's."""
    whole = re.compile(rf"(?<![\w./])(?P<flag>-\w|){re.escape(str(old))}(?![\w.-])")
    return whole.sub(lambda found: f"{found['flag']}{new}", text)


def _run(script: str, directory: Path, environment: dict[str, str]) -> None:
    if not directory.is_dir():
        raise MeasureError(f"it has no directory {directory.name} to build in")
    sys.stderr.flush()
    command = ["bash", "-e", "-o", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=directory, env=environment, stdout=2, check=False)
    if done.returncode != 0:
        raise MeasureError(f"the build failed with exit code {done.returncode}")
