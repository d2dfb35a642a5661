"""A RunFilter as conditions on the table of runs."""

from sqlalchemy import ColumnElement, exists

from dlcov.model.history import NO_PROJECT, RunFilter
from dlcov.store.rows import stored_time
from dlcov.store.tables import commits, runs


def conditions(which: RunFilter) -> list[ColumnElement[bool]]:
    found: list[ColumnElement[bool]] = []
    if which.projects:
        found.append(_of_projects(which.projects))
    if which.series is not None:
        found.append(runs.c.series == which.series)
    if which.scope is not None:
        found.append(runs.c.scope == which.scope)
    if which.branches:
        found.append(runs.c.branch.in_(which.branches))
    for branch, moment in which.forks.items():
        found.append((runs.c.branch != branch) | (runs.c.created <= stored_time(moment)))
    if which.since is not None:
        found.append(runs.c.created >= stored_time(which.since))
    if which.until is not None:
        found.append(runs.c.created <= stored_time(which.until))
    return found


def _of_projects(projects: tuple[str, ...]) -> ColumnElement[bool]:
    unnamed: ColumnElement[bool] = runs.c.project.is_(None)
    if NO_PROJECT not in projects:
        unnamed &= exists().where(
            commits.c.project.in_(projects), commits.c.sha == runs.c.commit_sha
        )
    return runs.c.project.in_(projects) | unnamed
