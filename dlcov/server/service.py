"""What the routes share: the history, and the work that is worth keeping between requests."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from dlcov.commands.diff import compare_runs
from dlcov.commands.report import causes_of, report_on
from dlcov.errors import StoreError
from dlcov.model.history import LineHistory, RunFilter
from dlcov.model.report import RunReport
from dlcov.model.result import Result
from dlcov.model.run import Run, RunInfo
from dlcov.model.snapshot import SourceFile
from dlcov.remote.messages import Receipt
from dlcov.server.access import Access
from dlcov.server.checkout import SourceIndex
from dlcov.settings import Settings
from dlcov.source.committed import read_committed_source
from dlcov.source.git import Checkout, default_branches_of
from dlcov.store import sources, trends
from dlcov.store.branches import BranchKey, extent, known_branches
from dlcov.store.export import decode_run
from dlcov.store.history import Store
from dlcov.store.validation import validate_run
from dlcov.trends.figures import find_file
from dlcov.trends.line import track_line
from dlcov.trends.moments import parse_moment

#: An upload may unpack to this many times the limit on its size. Real ones take about 3.
_INFLATION = 8
_REPORTS_KEPT = 4
_UPLOADS_AT_ONCE = 2


@dataclass
class Service:
    settings: Settings
    access: Access
    max_upload_bytes: int

    def __post_init__(self) -> None:
        self.store = Store(self.settings.db)
        self.store.database.exists()  # Refuse a foreign or unreachable one now.
        self._checkout = SourceIndex(Path(self.settings.paths.root))
        self.default_branches = default_branches_of(None, self.settings.default_branch)
        self._unpacking = threading.Semaphore(_UPLOADS_AT_ONCE)
        self._reports = lru_cache(_REPORTS_KEPT)(self._report)
        self._branches = lru_cache(1)(lambda _extent: known_branches(self.store))

    def branches(self) -> list[BranchKey]:
        """Listing them reads every run, so that is done only when the runs have changed."""
        return self._branches(extent(self.store))

    def info(self, number: int) -> RunInfo:
        found = trends.run_infos(self.store, [number])
        if number not in found:
            raise HTTPException(HTTPStatus.NOT_FOUND, f"there is no run {number}")
        return found[number]

    def load(self, number: int) -> Run:
        self.info(number)
        return self.store.load(number)

    def report(self, number: int) -> RunReport:
        """Return a run's report, without a history. Only its status and baseline can change."""
        info = self.info(number)
        report = self._reports(number, info.baseline)
        return replace(report, run=replace(report.run, info=info))

    def _report(self, number: int, baseline: int | None) -> RunReport:
        old = None if baseline is None else self.load(baseline)
        run = self.load(number)
        return report_on(run, old, None, self.settings_of(run).exclude)

    def recorded(self, number: int) -> Result:
        """Return what a run's check said."""
        run = self.load(number)
        baseline = None if run.info.baseline is None else self.load(run.info.baseline)
        return replace(Result.of_recorded(run, baseline), causes=causes_of(run, baseline))

    def compare(self, old: int, new: int) -> Result:
        """Give a run and its baseline the check's verdict. Judge others as that check would."""
        if self.info(new).baseline == old:
            return self.recorded(new)
        run = self.load(new)
        result = compare_runs(self.load(old), run, self.settings_of(run))
        for finding in result.findings:
            finding.next_command = []  # It would name the server's directories.
        return result

    def settings_of(self, run: Run) -> Settings:
        """Return the settings that a run was judged by, or the server's if it kept none."""
        if run.explanation is None:
            return self.settings
        return Settings.from_verdict(run.explanation.settings)

    def track_line(self, file: str, line: int, which: RunFilter) -> LineHistory:
        key = find_file(self.store, file.strip(), None, which.projects)
        return track_line(
            self.store, key, line, which, Checkout(default_branches=self.default_branches)
        )

    def source(self, file: SourceFile, commit: str | None) -> bytes | None:
        """Return the text that a run saw: as uploaded, in the server's checkout, or in its git."""
        if file.text is None:
            return None
        text = sources.load_source(self.store, file.text) or self._checkout.read(file.text)
        if text is None and self._checkout.lists(file.path):
            return read_committed_source(self.settings.paths, file, commit)
        return text

    def receive(self, body: bytes) -> Receipt:
        with self._unpacking:
            try:
                run = decode_run(body, "the upload", _INFLATION * self.max_upload_bytes)
                validate_run(run, "the upload")
            except StoreError as error:
                raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from error
        # A run that has a number was recorded elsewhere, and so was the baseline that it names.
        known = trends.run_infos(self.store, [run.info.baseline or 0])
        if run.info.id is not None or run.info.baseline not in known:
            run.info.baseline = None
        number = self.store.record(run)
        shown = sources.shown_sources(run.snapshot)
        return Receipt(number, sources.lacking_sources(self.store, shown))


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]


async def reader(request: Request, service: Served) -> None:
    await service.access.reader(request)


async def writer(request: Request, service: Served) -> None:
    await service.access.writer(request)


def run_filter(asked: Mapping[str, str | None]) -> RunFilter:
    """Read a filter from parameters. A form sends its empty fields too."""
    branch, since, until = (asked.get(name) for name in ("branch", "since", "until"))
    project = asked.get("project")
    return RunFilter(
        projects=() if project is None else (project,),
        series=asked.get("series") or None,
        branches=(branch,) if branch else (),
        since=parse_moment(since) if since else None,
        until=parse_moment(until, end_of_day=True) if until else None,
    )
